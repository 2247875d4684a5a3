//! What the host hears when a device fails. A real device cannot be made to fail on demand.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_abi::features::Family;
use cleat_abi::kernel::KernelInfo;
use cleat_client::{Compiler, Config};
use cleat_runtime::command::{Enqueued, Submission, WorkRange};
use cleat_runtime::context::Context;
use cleat_runtime::device::*;
use cleat_runtime::event::Event;
use cleat_runtime::platform::Platform;
use cleat_runtime::program::Program;
use cleat_runtime::queue::Queue;
use opencl_sys::*;

/// Its kernels go wrong in the way that their names say.
struct Failing(Properties);
struct Named(String);

impl Device for Failing {
    fn properties(&self) -> &Properties {
        &self.0
    }

    fn partition(&self, _: Range<u32>) -> Arc<dyn Device> {
        unreachable!("it has one compute unit")
    }

    fn allocate(&self, size: usize) -> Result<Box<dyn Allocation>, Fault> {
        Err(Fault::OutOfMemory(format!("no room for {size} bytes")))
    }

    fn kernel(&self, executable: &Arc<Executable>, index: usize) -> Arc<dyn DeviceKernel> {
        Arc::new(Named(executable.binary.kernels()[index].name.clone()))
    }

    unsafe fn copy(&self, _: *const u8, _: *mut u8, _: usize) {
        unreachable!("it has no memory")
    }

    unsafe fn fill(&self, _: *mut u8, _: usize, _: &[u8]) {
        unreachable!("it has no memory")
    }
}

impl Named {
    fn fail_if(&self, name: &str) -> Result<(), Fault> {
        if self.0 == name { Err(Fault::OutOfResources(format!("it {name}"))) } else { Ok(()) }
    }
}

impl DeviceKernel for Named {
    fn max_group_size(&self) -> usize {
        1
    }

    fn preferred_group_multiple(&self) -> usize {
        1
    }

    fn default_local_size(&self, _: &LaunchShape) -> [u64; 3] {
        [1; 3]
    }

    fn prepare(&self, _: &LaunchShape) -> Result<(), Fault> {
        self.fail_if("refuses")
    }

    unsafe fn run(&self, _: &LaunchShape, _: &mut [u8]) -> Result<(), Fault> {
        assert!(self.0 != "panics", "it panics");
        self.fail_if("faults")
    }
}

struct Host {
    queue: Arc<Queue>,
    program: Arc<Program>,
    heard: Arc<Mutex<Vec<String>>>,
}

impl Host {
    fn new() -> Self {
        let device = Failing(Properties {
            kind: CL_DEVICE_TYPE_CPU,
            name: String::new(),
            vendor: String::new(),
            vendor_id: 0,
            family: Family::Cpu,
            compute_units: 1,
            clock_mhz: 0,
            vector_bytes: 16,
            has_fma: false,
            max_group_size: 1,
            max_group_extent: [1; 3],
            corrects_errors: false,
            preferred_group_multiple: 1,
            global_memory: 0,
            max_allocation: 0,
            cache: 0,
            cache_line: 0,
            local_memory: 0,
            printf_buffer: 0,
            image_formats: Vec::new(),
        });
        let compiler = Compiler::new(Config::from_environment("unused"));
        let platform = Platform::new(compiler, Some(Arc::new(device)), Box::new(Vec::new));
        let devices = platform.devices(CL_DEVICE_TYPE_ALL).unwrap();
        let heard = Arc::new(Mutex::new(Vec::new()));
        let sink = heard.clone();
        let listener = Arc::new(move |reason: &str| sink.lock().unwrap().push(reason.to_owned()));
        let context = Context::new(&platform, devices.clone(), vec![], Some(listener)).unwrap();
        let kernels = ["works", "refuses", "faults", "panics"]
            .map(|name| KernelInfo { name: name.into(), ..KernelInfo::default() });
        let binary = Binary::new(Family::Cpu, BinaryKind::Executable, kernels.into(), &[]);
        let program = Program::with_binaries(context.clone(), &devices, vec![binary]);
        program.build(None, "").unwrap();
        Self { queue: Queue::new(context, devices[0].clone(), 0, vec![]).unwrap(), program, heard }
    }

    fn launch(&self, name: &str, after: &[Arc<Event>]) -> Enqueued {
        let range = WorkRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };
        let kernel = self.program.kernel(name)?;
        Submission::new(&self.queue, after, true)?.launch(CL_COMMAND_TASK, &kernel, range)
    }
}

#[test]
fn a_launch_that_cannot_be_prepared_is_refused_at_its_enqueue() {
    let host = Host::new();
    let error = host.launch("refuses", &[]).err().unwrap();
    assert_eq!(error.to_string(), "CL_OUT_OF_RESOURCES: it refuses");
    assert_eq!(host.queue.finish(), Ok(()));
}

#[test]
fn a_failure_while_running_reaches_the_event_the_next_finish_and_the_callback() {
    for name in ["faults", "panics"] {
        let host = Host::new();
        let failed = host.launch(name, &[]).unwrap().unwrap();
        let dependent = host.launch("works", std::slice::from_ref(&failed)).unwrap().unwrap();
        let unrelated = host.launch("works", &[]).unwrap().unwrap();
        assert_eq!(host.queue.finish().unwrap_err().code, CL_OUT_OF_RESOURCES);
        assert_eq!(host.queue.finish(), Ok(()));
        let expected = [CL_OUT_OF_RESOURCES, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, 0];
        assert_eq!([failed, dependent, unrelated].map(|event| event.poll()), expected);
        while host.heard.lock().unwrap().is_empty() {
            std::thread::yield_now();
        }
        assert!(host.heard.lock().unwrap()[0].ends_with(&format!("it {name}")));
    }
}

#[test]
fn waiting_for_a_later_command_tells_of_the_failure_too() {
    let host = Host::new();
    host.launch("faults", &[]).unwrap();
    let later = [host.launch("works", &[]).unwrap().unwrap()];
    assert_eq!(Event::wait_for_all(&later).unwrap_err().code, CL_OUT_OF_RESOURCES);
    assert_eq!(Event::wait_for_all(&later), Ok(()));
}
