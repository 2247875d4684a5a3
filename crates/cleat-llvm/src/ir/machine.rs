//! Target machines: running passes and emitting code.

use std::ptr;
use std::sync::Once;

use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;

use super::module::take_buffer;
use super::{Function, Module, c_string, take_message};

pub struct Machine(pub(super) LLVMTargetMachineRef);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Object,
    Assembly,
}

pub fn host_triple() -> String {
    take_message(ffi!(LLVMGetDefaultTargetTriple()))
}

pub fn host_processor() -> String {
    take_message(ffi!(LLVMGetHostCPUName()))
}

/// Sets options of LLVM's own for the whole process, as on `opt`'s command line.
pub fn set_options(options: &[&str]) {
    let words: Vec<_> = ["cleat"].iter().chain(options).map(|word| c_string(word)).collect();
    let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    let count = argv.len() as i32;
    ffi!(llvm_sys::support::LLVMParseCommandLineOptions(count, argv.as_ptr(), super::UNNAMED));
}

/// Gives all of LLVM's options their defaults again.
pub fn reset_options() {
    ffi!(reset_all_option_occurrences());
}

// `llvm-sys` does not declare this.
unsafe extern "C" {
    #[link_name = "_ZN4llvm2cl25ResetAllOptionOccurrencesEv"]
    fn reset_all_option_occurrences();
}

pub(crate) fn register_targets() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        ffi!({
            LLVMInitializeX86TargetInfo();
            LLVMInitializeX86Target();
            LLVMInitializeX86TargetMC();
            LLVMInitializeX86AsmPrinter();
            LLVMInitializeX86AsmParser();
            LLVMInitializeAArch64TargetInfo();
            LLVMInitializeAArch64Target();
            LLVMInitializeAArch64TargetMC();
            LLVMInitializeAArch64AsmPrinter();
            LLVMInitializeAArch64AsmParser();
            LLVMInitializeNVPTXTargetInfo();
            LLVMInitializeNVPTXTarget();
            LLVMInitializeNVPTXTargetMC();
            LLVMInitializeNVPTXAsmPrinter();
            LLVMInitializeAMDGPUTargetInfo();
            LLVMInitializeAMDGPUTarget();
            LLVMInitializeAMDGPUTargetMC();
            LLVMInitializeAMDGPUAsmPrinter();
            LLVMInitializeAMDGPUAsmParser();
        })
    });
}

impl Machine {
    /// A machine that makes position-independent code. `features` is like `+avx2,+fma`.
    pub fn new(triple: &str, processor: &str, features: &str) -> Result<Machine, String> {
        register_targets();
        let [triple, processor, features] = [triple, processor, features].map(c_string);
        let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
        if ffi!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)) != 0 {
            return Err(take_message(message));
        }
        Ok(Machine(ffi!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            processor.as_ptr(),
            features.as_ptr(),
            LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelDefault,
        ))))
    }

    /// Gives a module this machine's triple and data layout.
    pub fn adopt(&self, module: &Module<'_>) {
        let triple = c_string(&take_message(ffi!(LLVMGetTargetMachineTriple(self.0))));
        ffi!(llvm_sys::core::LLVMSetTarget(module.raw, triple.as_ptr()));
        let layout = ffi!(LLVMCreateTargetDataLayout(self.0));
        ffi!(LLVMSetModuleDataLayout(module.raw, layout));
        ffi!(LLVMDisposeTargetData(layout));
    }

    /// Runs a pipeline, written as for `opt -passes`, on a module.
    pub fn run(&self, module: &Module<'_>, passes: &str) {
        let text = c_string(passes);
        with_options(|options| ffi!(LLVMRunPasses(module.raw, text.as_ptr(), self.0, options)));
    }

    pub fn run_on(&self, function: Function, passes: &str) {
        let (raw, text) = (function.0, c_string(passes));
        with_options(|options| ffi!(LLVMRunPassesOnFunction(raw, text.as_ptr(), self.0, options)));
    }

    pub fn emit(&self, module: &Module<'_>, output: Output) -> Result<Vec<u8>, String> {
        let kind = match output {
            Output::Object => LLVMCodeGenFileType::LLVMObjectFile,
            Output::Assembly => LLVMCodeGenFileType::LLVMAssemblyFile,
        };
        let (raw, mut message, mut buffer) = (module.raw, ptr::null_mut(), ptr::null_mut());
        if ffi!(LLVMTargetMachineEmitToMemoryBuffer(self.0, raw, kind, &mut message, &mut buffer))
            != 0
        {
            return Err(take_message(message));
        }
        let mut bytes = take_buffer(buffer);
        if take_message(ffi!(LLVMGetTargetMachineTriple(self.0))).starts_with("nvptx") {
            bytes = super::ptx::mend(&String::from_utf8_lossy(&bytes)).into();
        }
        module.context.check(false).map(|()| bytes)
    }
}

/// Panics if the pipeline does not parse, since no pipeline comes from a user.
fn with_options(run: impl FnOnce(LLVMPassBuilderOptionsRef) -> LLVMErrorRef) {
    let options = ffi!(LLVMCreatePassBuilderOptions());
    let error = run(options);
    ffi!(LLVMDisposePassBuilderOptions(options));
    if !error.is_null() {
        let raw = ffi!(LLVMGetErrorMessage(error));
        let message = ffi!(std::ffi::CStr::from_ptr(raw)).to_string_lossy().into_owned();
        ffi!(LLVMDisposeErrorMessage(raw));
        panic!("bad pass pipeline: {message}");
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        ffi!(LLVMDisposeTargetMachine(self.0));
    }
}
