//! Programs, and their builds for each device. A build has ended when its call returns.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_abi::features::Family;
use cleat_abi::kernel::ArgInfo;
use cleat_client::{Built, Compiler, Failure, FailureKind, Header};
use opencl_sys::*;

use crate::context::Context;
use crate::device::{DeviceKernel, Executable};
use crate::il::Il;
use crate::kernel::{Definition, Instance, Kernel};
use crate::object::{Identity, lock};
use crate::platform::LogicalDevice;
use crate::{Error, Result, ensure, error};

type Devices = [Arc<LogicalDevice>];

pub struct Program {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<LogicalDevice>>,
    origin: Origin,
    /// One for each device.
    builds: Mutex<Vec<Build>>,
    /// Each kernel object holds a share.
    attachment: Arc<()>,
}

enum Origin {
    Source(Vec<u8>),
    Il(Il),
    /// One for each device.
    Binaries(Vec<Arc<Module>>),
    Link,
}

/// The last build, compilation or link for one device.
#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: Arc<str>,
    pub log: Arc<str>,
    module: Option<Arc<Module>>,
    /// Whether `-cl-kernel-arg-info` was given, here or for an input of the link.
    has_arg_info: bool,
}

/// A binary of any kind, with what has been made from it.
struct Module {
    executable: Arc<Executable>,
    kernel_indices: HashMap<String, usize>,
    /// For each kernel, then for each device of the context.
    device_kernels: Vec<OnceLock<Arc<dyn DeviceKernel>>>,
}

/// The codes that one of the three building calls has for a failure.
#[derive(Clone, Copy)]
struct Codes {
    options: cl_int,
    failure: cl_int,
}

const BUILD: Codes = Codes { options: CL_INVALID_BUILD_OPTIONS, failure: CL_BUILD_PROGRAM_FAILURE };
const COMPILE: Codes =
    Codes { options: CL_INVALID_COMPILER_OPTIONS, failure: CL_COMPILE_PROGRAM_FAILURE };
const LINK: Codes = Codes { options: CL_INVALID_LINKER_OPTIONS, failure: CL_LINK_PROGRAM_FAILURE };

impl Codes {
    fn error(self, failure: &Failure) -> Error {
        let code = if failure.kind == FailureKind::Options { self.options } else { self.failure };
        let first_error = failure.log.lines().find(|line| line.contains("error"));
        error!(code, "{}", first_error.unwrap_or(failure.log.trim_end()))
    }
}

impl Build {
    fn new(status: cl_build_status, options: &str, log: &str, module: Option<Arc<Module>>) -> Self {
        let words = cleat_options::split(options).unwrap_or_default();
        let has_arg_info = words.iter().any(|word| word == "-cl-kernel-arg-info");
        Self { status, options: options.into(), log: log.into(), module, has_arg_info }
    }

    fn none() -> Self {
        Self::new(CL_BUILD_NONE, "", "", None)
    }

    /// Records the compiler's answer.
    fn from(
        context: &Context,
        options: &str,
        answer: Result<Built, Failure>,
        codes: Codes,
    ) -> (Self, Result) {
        match answer {
            Ok(Built { binary, log }) => {
                let module = Some(Module::new(context, binary));
                (Self::new(CL_BUILD_SUCCESS, options, &log, module), Ok(()))
            }
            Err(failure) => {
                (Self::new(CL_BUILD_ERROR, options, &failure.log, None), Err(codes.error(&failure)))
            }
        }
    }

    pub fn binary(&self) -> Option<&Binary> {
        self.module.as_deref().map(Module::binary)
    }

    fn executable(&self) -> Option<&Arc<Module>> {
        let built = self.module.as_ref().filter(|_| self.status == CL_BUILD_SUCCESS);
        built.filter(|module| module.binary().kind() == BinaryKind::Executable)
    }
}

impl Module {
    fn new(context: &Context, binary: Binary) -> Arc<Self> {
        let names = binary.kernels().iter().map(|kernel| kernel.name.clone());
        Arc::new(Self {
            kernel_indices: names.zip(0..).collect(),
            device_kernels: vec![OnceLock::new(); binary.kernels().len() * context.devices().len()],
            executable: Arc::new(Executable {
                binary,
                compiler: context.compiler.clone(),
                variables: OnceLock::new(),
            }),
        })
    }

    fn binary(&self) -> &Binary {
        &self.executable.binary
    }
}

impl Program {
    fn new(
        context: Arc<Context>,
        devices: &Devices,
        origin: Origin,
        builds: Vec<Build>,
    ) -> Arc<Self> {
        let (identity, attachment) = Default::default();
        let (devices, builds) = (devices.to_vec(), Mutex::new(builds));
        Arc::new(Self { identity, context, devices, origin, builds, attachment })
    }

    pub fn with_source(context: Arc<Context>, mut source: Vec<u8>) -> Arc<Self> {
        source.retain(|&byte| byte != 0);
        let builds = vec![Build::none(); context.devices().len()];
        Self::new(context.clone(), context.devices(), Origin::Source(source), builds)
    }

    pub fn with_il(context: Arc<Context>, il: &[u8]) -> Result<Arc<Self>> {
        let builds = vec![Build::none(); context.devices().len()];
        Ok(Self::new(context.clone(), context.devices(), Origin::Il(Il::new(il)?), builds))
    }

    /// Checks one entry for [`Self::with_binaries`].
    pub fn parse_binary(device: &LogicalDevice, bytes: &[u8]) -> Result<Binary> {
        let binary =
            Binary::from_bytes(bytes).map_err(|reason| error!(CL_INVALID_BINARY, "{reason}"))?;
        let [built, wanted] = [binary.family(), device.properties().family].map(Family::name);
        ensure!(
            built == wanted,
            CL_INVALID_BINARY,
            "the binary is for {built}, not {wanted} devices"
        );
        Ok(binary)
    }

    /// There is one binary for each device, and the devices are the context's.
    pub fn with_binaries(
        context: Arc<Context>,
        devices: &Devices,
        binaries: Vec<Binary>,
    ) -> Arc<Self> {
        let modules: Vec<_> = binaries.into_iter().map(|one| Module::new(&context, one)).collect();
        let unbuilt =
            |module: &Arc<Module>| Build { module: Some(module.clone()), ..Build::none() };
        let builds = modules.iter().map(unbuilt).collect();
        Self::new(context, devices, Origin::Binaries(modules), builds)
    }

    pub fn source(&self) -> Option<&[u8]> {
        match &self.origin {
            Origin::Source(text) => Some(text),
            _ => None,
        }
    }

    pub fn il(&self) -> Option<&[u8]> {
        self.own_il().ok().map(|il| &il.bytes[..])
    }

    fn own_il(&self) -> Result<&Il> {
        match &self.origin {
            Origin::Il(il) => Ok(il),
            _ => Err(error!(CL_INVALID_PROGRAM, "program was not made by clCreateProgramWithIL")),
        }
    }

    /// The size of a specialization constant.
    pub fn constant_size(&self, id: u32) -> Result<usize> {
        self.own_il()?.constant_size(id)
    }

    /// `value` has the constant's size. Only later builds see it.
    pub fn specialize(&self, id: u32, value: &[u8]) -> Result {
        self.own_il().map(|il| il.specialize(id, value))
    }

    /// The source or the SPIR-V.
    fn text(&self) -> Result<Cow<'_, [u8]>> {
        match &self.origin {
            Origin::Source(text) => crate::debugging::source(text),
            Origin::Il(il) => Ok(il.specialized().into()),
            _ => Err(error!(CL_INVALID_OPERATION, "program has no source or IL")),
        }
    }

    fn position(&self, device: &Arc<LogicalDevice>) -> Result<usize> {
        let found = self.devices.iter().position(|own| Arc::ptr_eq(own, device));
        found.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    fn family(&self, position: usize) -> Family {
        self.devices[position].properties().family
    }

    pub fn build_for(&self, device: &Arc<LogicalDevice>) -> Result<Build> {
        let builds = lock(&self.builds);
        let begun = self.lineage(&builds, device).find(|build| build.status != CL_BUILD_NONE);
        match begun {
            Some(build) => Ok(build.clone()),
            None => Ok(builds[self.position(device)?].clone()),
        }
    }

    /// The device's build, then its ancestors', since a sub-device without one uses its parent's.
    fn lineage<'a>(
        &'a self,
        builds: &'a [Build],
        device: &'a Arc<LogicalDevice>,
    ) -> impl Iterator<Item = &'a Build> {
        let devices = std::iter::successors(Some(device), |device| device.parent());
        devices.filter_map(|device| Some(&builds[self.position(device).ok()?]))
    }

    /// One for each device.
    pub fn builds(&self) -> Vec<Build> {
        self.devices.iter().flat_map(|device| self.build_for(device)).collect()
    }

    /// `None` stands for all of the program's devices.
    pub fn build(&self, devices: Option<&Devices>, options: &str) -> Result {
        let compiler = &self.context.compiler;
        match &self.origin {
            Origin::Source(_) | Origin::Il(_) => {
                let text = self.text()?;
                self.rebuild(devices, options, BUILD, |position| {
                    compiler.build(
                        self.family(position),
                        &text,
                        &crate::debugging::options(options),
                    )
                })
            }
            Origin::Binaries(modules) => self.rebuild(devices, options, BUILD, |position| {
                compiler.build_binary(modules[position].binary(), options)
            }),
            Origin::Link => Err(error!(CL_INVALID_OPERATION, "program was made by clLinkProgram")),
        }
    }

    pub fn compile(
        &self,
        devices: Option<&Devices>,
        options: &str,
        headers: Vec<(String, Arc<Program>)>,
    ) -> Result {
        let header = |(name, program): (String, Arc<Self>)| {
            self.context.check_same(&program.context, "a program in input_headers")?;
            let text = program.source().map(<[u8]>::to_vec);
            let text =
                text.ok_or_else(|| error!(CL_INVALID_OPERATION, "header {name} has no source"))?;
            Ok(Header { name, text })
        };
        let headers = headers.into_iter().map(header).collect::<Result<Vec<_>>>()?;
        let text = self.text()?;
        self.rebuild(devices, options, COMPILE, |position| {
            self.context.compiler.compile(
                self.family(position),
                &text,
                &crate::debugging::options(options),
                &headers,
            )
        })
    }

    /// Replaces the builds for `devices` with what `make` gives for each one's position.
    fn rebuild(
        &self,
        devices: Option<&Devices>,
        options: &str,
        codes: Codes,
        make: impl Fn(usize) -> Result<Built, Failure>,
    ) -> Result {
        let chosen = devices.unwrap_or(&self.devices).iter().map(|device| self.position(device));
        let chosen = chosen.collect::<Result<Vec<_>>>()?;
        let before = self.begin(&chosen)?;
        let mut outcome = Ok(());
        let mut shared: Option<(Family, Build)> = None;
        for &position in &chosen {
            let same = shared.take().filter(|(family, _)| *family == self.family(position));
            let build = same.map(|(_, build)| build).unwrap_or_else(|| {
                let (mut build, result) =
                    Build::from(&self.context, options, make(position), codes);
                // Refused options leave the binary as it was.
                if result.as_ref().is_err_and(|error| error.code == codes.options) {
                    build.module = before[position].module.clone();
                }
                outcome = outcome.clone().and(result);
                build
            });
            // The devices of one family get the same from one source.
            shared = self.source().or(self.il()).map(|_| (self.family(position), build.clone()));
            lock(&self.builds)[position] = build;
        }
        outcome
    }

    /// Marks builds as under way, and returns all builds as they were.
    fn begin(&self, positions: &[usize]) -> Result<Vec<Build>> {
        let mut builds = lock(&self.builds);
        let attached = Arc::strong_count(&self.attachment) > 1;
        ensure!(!attached, CL_INVALID_OPERATION, "program still has kernel objects");
        let busy = positions.iter().any(|&at| builds[at].status == CL_BUILD_IN_PROGRESS);
        ensure!(!busy, CL_INVALID_OPERATION, "program is being built by another thread");
        let before = builds.clone();
        for &position in positions {
            builds[position].status = CL_BUILD_IN_PROGRESS;
        }
        Ok(before)
    }

    /// A link that fails still gives a program, which holds the log.
    pub fn link(
        context: &Arc<Context>,
        devices: Option<&Devices>,
        options: &str,
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result)> {
        for input in inputs {
            context.check_same(&input.context, "a program in input_programs")?;
        }
        let devices = devices.unwrap_or(context.devices());
        let mut builds = Vec::new();
        let mut outcome = Ok(());
        for device in devices {
            context.check_device(device)?;
            let parts: Vec<_> = inputs.iter().map(|input| input.build_for(device).ok()).collect();
            let (mut build, result) = match link_parts(&context.compiler, &parts, options)? {
                Some(answer) => Build::from(context, options, answer, LINK),
                None => (Build::none(), Ok(())),
            };
            outcome = match result {
                Err(error) if error.code == LINK.options => return Err(error),
                result => outcome.and(result),
            };
            build.has_arg_info |= parts.iter().flatten().any(|part| part.has_arg_info);
            builds.push(build);
        }
        ensure!(
            builds.iter().any(|build| build.status != CL_BUILD_NONE),
            CL_INVALID_OPERATION,
            "input_programs holds no compiled object or library"
        );
        Ok((Self::new(context.clone(), devices, Origin::Link, builds), outcome))
    }

    /// The kernels of the first device that has an executable.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let module = first_executable(&lock(&self.builds))?.clone();
        Ok(module.binary().kernels().iter().map(|kernel| kernel.name.clone()).collect())
    }

    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<Arc<Kernel>> {
        let builds = lock(&self.builds);
        let first = first_executable(&builds)?;
        let Some(&index) = first.kernel_indices.get(name) else {
            return Err(error!(CL_INVALID_KERNEL_NAME, "the program has no kernel named {name:?}"));
        };
        let all = self.context.devices();
        let mut instances = Vec::new();
        for (slot, device) in all.iter().enumerate() {
            let built = self.lineage(&builds, device).find_map(Build::executable);
            let Some(module) = built else { continue };
            let wanted = &first.binary().kernels()[index].args;
            let same = |&own: &usize| same_types(&module.binary().kernels()[own].args, wanted);
            let Some(own) = module.kernel_indices.get(name).copied().filter(same) else {
                return Err(error!(
                    CL_INVALID_KERNEL_DEFINITION,
                    "kernel {name} differs between devices"
                ));
            };
            let code = module.device_kernels[own * all.len() + slot]
                .get_or_init(|| device.backend.kernel(&module.executable, own));
            let (device, executable) = (device.clone(), module.executable.clone());
            instances.push(Instance { device, executable, index: own, code: code.clone() });
        }
        let has_arg_info = self.il().is_some() || builds.iter().any(|build| build.has_arg_info);
        let definition =
            Definition { instances, has_arg_info, _attachment: self.attachment.clone() };
        Ok(Kernel::new(self.clone(), definition))
    }
}

fn same_types(one: &[ArgInfo], other: &[ArgInfo]) -> bool {
    let [one, other] = [one, other]
        .map(|args| args.iter().map(|arg| (&arg.type_name, arg.kind, arg.offset, arg.size)));
    one.eq(other)
}

fn first_executable(builds: &[Build]) -> Result<&Arc<Module>> {
    let unbuilt = || error!(CL_INVALID_PROGRAM_EXECUTABLE, "program has no successful build");
    builds.iter().find_map(Build::executable).ok_or_else(unbuilt)
}

/// Links each input's build for one device. `None` if no input has anything to link.
fn link_parts(
    compiler: &Compiler,
    inputs: &[Option<Build>],
    options: &str,
) -> Result<Option<Result<Built, Failure>>> {
    let busy = inputs.iter().flatten().any(|build| build.status == CL_BUILD_IN_PROGRESS);
    ensure!(!busy, CL_INVALID_OPERATION, "a program in input_programs is still being compiled");
    let binaries = inputs.iter().flatten().filter_map(Build::binary);
    let binaries: Vec<_> = binaries.filter(|one| one.kind() != BinaryKind::Executable).collect();
    ensure!(
        [0, inputs.len()].contains(&binaries.len()),
        CL_INVALID_OPERATION,
        "only {} of the {} input_programs are compiled objects or libraries for the device",
        binaries.len(),
        inputs.len()
    );
    Ok((!binaries.is_empty()).then(|| compiler.link(&binaries, options)))
}
