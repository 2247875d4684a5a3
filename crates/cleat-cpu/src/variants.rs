//! The machine code of one kernel: what it is made from, and what is loaded.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use cleat_abi::check::{TABLE_SYMBOL, Table};
use cleat_abi::code::{Code, ENTRY_PREFIX, Variant};
use cleat_abi::kernel::{INITIALIZER, KernelInfo};
use cleat_abi::launch::Entry;
use cleat_backend::specialize::Specializer;
use cleat_runtime::device::{Executable, Fault};
use crossbeam_utils::CachePadded;

use crate::linux::Library;
use crate::settings::Configuration;

/// What one kernel's code is made from.
#[derive(Clone)]
pub struct Source {
    pub executable: Arc<Executable>,
    pub index: usize,
    pub configuration: Arc<Configuration>,
}

impl Source {
    pub fn info(&self) -> &KernelInfo {
        &self.executable.binary.kernels()[self.index]
    }

    #[cold]
    pub fn load(&self, variant: &Variant) -> Result<Loaded, Fault> {
        self.load_kernel(&self.info().name, variant)
    }

    /// Loads any kernel of the same program.
    pub fn load_kernel(&self, name: &str, variant: &Variant) -> Result<Loaded, Fault> {
        let Configuration { settings, dump, mistakes, .. } = &*self.configuration;
        if !mistakes.is_empty() {
            return Err(self.fault(mistakes.join("; ")));
        }
        let Executable { binary, compiler, .. } = &*self.executable;
        let code = compiler
            .generate(binary, name, variant, settings)
            .map_err(|failure| self.fault(failure.log.trim_end()))?;
        Loaded::new(name, variant.clone(), code, dump.as_deref()).map_err(|error| match dump {
            Some(folder) => self.fault(format_args!("CLEAT_DUMP is {folder:?}: {error}")),
            None => self.fault(format_args!("its machine code does not load: {error}")),
        })
    }

    #[cold]
    pub fn fault(&self, reason: impl std::fmt::Display) -> Fault {
        Fault::OutOfResources(format!("kernel {} cannot run: {reason}", self.info().name))
    }
}

pub struct Loaded {
    pub variant: Variant,
    pub specializer: Arc<Specializer<Loaded>>,
    /// Without the object, which the library has replaced.
    pub code: Code,
    /// Valid as long as this value.
    pub entry: Entry,
    /// What the checks in the code report about, if it has any.
    pub checks: Option<Table>,
    /// The bits of an `f32`, or 0 before the first measurement.
    item_cost: CachePadded<AtomicU32>,
    _library: Library,
}

impl Loaded {
    pub fn new(
        kernel: &str,
        variant: Variant,
        mut code: Code,
        dump: Option<&Path>,
    ) -> io::Result<Self> {
        let name = format!("{ENTRY_PREFIX}{kernel}");
        let library = Library::load(&name, &std::mem::take(&mut code.object), dump)?;
        if let Some(folder) = dump {
            let remarks = code.remarks.iter().map(|it| format!("line {}: {}\n", it.line, it.text));
            let text = format!("width {}\n{}", code.width, remarks.collect::<String>());
            std::fs::write(folder.join(format!("{name}.txt")), text)?;
        }
        // SAFETY: The compiler exports an `Entry` under this name.
        let entry: Entry = unsafe { std::mem::transmute(library.symbol(&name)?) };
        let is_checked = cleat_check::checks_kernels() && kernel != INITIALIZER;
        let table = is_checked.then(|| library.symbol(TABLE_SYMBOL)).transpose()?;
        // SAFETY: The compiler exports a length and that many bytes under this name.
        let checks = table.and_then(|start| unsafe {
            let len = u32::from_le_bytes(start.cast().read());
            Table::decode(std::slice::from_raw_parts(
                start.cast::<u32>().add(1).cast().as_ptr(),
                len as usize,
            ))
        });
        let specializer = Arc::new(Specializer::default());
        Ok(Self {
            variant,
            specializer,
            code,
            entry,
            checks,
            item_cost: CachePadded::default(),
            _library: library,
        })
    }

    /// The nanoseconds that a work-item took when last measured.
    pub fn item_cost(&self) -> Option<f32> {
        Some(f32::from_bits(self.item_cost.load(Ordering::Relaxed))).filter(|&cost| cost > 0.0)
    }

    pub fn set_item_cost(&self, cost: f32) {
        self.item_cost.store(cost.to_bits(), Ordering::Relaxed);
    }
}
