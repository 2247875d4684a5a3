//! An OpenCL error code with its reason, and where reasons go.

use std::any::Any;
use std::io::Write;
use std::sync::LazyLock;

use opencl_sys::*;

use crate::context::Context;
use crate::device::Fault;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {reason}", code_name(*.code))]
pub struct Error {
    pub code: cl_int,
    pub reason: String,
}

/// An [`Error`] from a code and a formatted reason.
#[macro_export]
macro_rules! error {
    ($code:expr, $($reason:tt)+) => { $crate::Error::new($code, format_args!($($reason)+)) };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error!($($error)+));
        }
    };
}

impl Error {
    #[cold]
    pub fn new(code: cl_int, reason: std::fmt::Arguments<'_>) -> Self {
        Self { code, reason: reason.to_string() }
    }

    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
        error!(CL_OUT_OF_RESOURCES, "internal error in Cleat: {text}")
    }

    /// Tells the context's callback, and standard error if `CLEAT_LOG` asks for it.
    #[cold]
    pub fn report(&self, origin: &str, context: Option<&Context>) {
        static LOGGING: LazyLock<bool> = LazyLock::new(|| {
            std::env::var_os("CLEAT_LOG").is_some_and(|level| !level.is_empty() && level != "off")
        });
        let message = format!("{origin}: {self}");
        cleat_check::host_mistake(cleat_check::Kind::FailedCall, || message.clone());
        if *LOGGING && !cleat_check::enabled().host {
            // The host may have closed standard error, which must not become a second failure.
            let _ = std::io::stderr().write_all(format!("cleat: {message}\n").as_bytes());
        }
        if let Some(context) = context {
            context.notify(message);
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::OutOfMemory(reason) => Self { code: CL_MEM_OBJECT_ALLOCATION_FAILURE, reason },
            Fault::OutOfResources(reason) => Self { code: CL_OUT_OF_RESOURCES, reason },
        }
    }
}

fn code_name(code: cl_int) -> &'static str {
    macro_rules! names {
        ($($name:ident)*) => { match code { $($name => stringify!($name),)* _ => "error" } };
    }
    names! {
        CL_BUILD_PROGRAM_FAILURE CL_COMPILE_PROGRAM_FAILURE CL_DEVICE_NOT_FOUND
        CL_DEVICE_PARTITION_FAILED CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        CL_IMAGE_FORMAT_MISMATCH CL_IMAGE_FORMAT_NOT_SUPPORTED CL_INVALID_ARG_INDEX
        CL_INVALID_ARG_SIZE CL_INVALID_ARG_VALUE CL_INVALID_BINARY CL_INVALID_BUFFER_SIZE
        CL_INVALID_BUILD_OPTIONS CL_INVALID_COMMAND_QUEUE CL_INVALID_COMPILER_OPTIONS
        CL_INVALID_CONTEXT CL_INVALID_DEVICE CL_INVALID_DEVICE_PARTITION_COUNT
        CL_INVALID_DEVICE_TYPE CL_INVALID_EVENT CL_INVALID_EVENT_WAIT_LIST CL_INVALID_GLOBAL_OFFSET
        CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_HOST_PTR CL_INVALID_IMAGE_DESCRIPTOR
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE CL_INVALID_KERNEL
        CL_INVALID_KERNEL_ARGS CL_INVALID_KERNEL_DEFINITION CL_INVALID_KERNEL_NAME
        CL_INVALID_LINKER_OPTIONS CL_INVALID_MEM_OBJECT CL_INVALID_OPERATION CL_INVALID_PLATFORM
        CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_PROPERTY
        CL_INVALID_QUEUE_PROPERTIES CL_INVALID_SAMPLER CL_INVALID_VALUE CL_INVALID_WORK_DIMENSION
        CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_KERNEL_ARG_INFO_NOT_AVAILABLE
        CL_LINK_PROGRAM_FAILURE CL_MEM_COPY_OVERLAP CL_MEM_OBJECT_ALLOCATION_FAILURE
        CL_MISALIGNED_SUB_BUFFER_OFFSET CL_OUT_OF_HOST_MEMORY CL_OUT_OF_RESOURCES
        CL_PROFILING_INFO_NOT_AVAILABLE
    }
}
