//! The extensions of the host's API: which a device has, their queries, and their functions by name.

use cleat_build_id::BUILD_ID;
use cleat_runtime::device::Sharing;

use super::prelude::*;
use super::{enqueue, il, platform, svm, usm};
use crate::answer::{Answer, Versioned, version};
use crate::entry::{creator, status};

const UUID_BYTES: usize = CL_UUID_SIZE as usize;

/// All of a device's, those that kernels can see included.
pub fn names(device: &LogicalDevice) -> Vec<&'static str> {
    let mut names = [platform::EXTENSIONS, &cleat_spirv::support::OPENCL_EXTENSIONS].concat();
    names.push("cl_khr_suggested_local_work_size");
    names.extend(device.uuid().map(|_| "cl_khr_device_uuid"));
    if device.sharing() >= Sharing::Addresses {
        names.extend([svm::DEVICE_ADDRESSES, usm::NAME]);
    }
    names.extend(device.properties().family.language().extensions);
    names
}

pub fn device_info(device: &LogicalDevice, name: cl_device_info) -> Option<Answer> {
    let uuid = device.uuid();
    Some(match name {
        CL_DEVICE_EXTENSIONS => text(names(device).join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => list(names(device).into_iter().map(versioned)),
        CL_DEVICE_SVM_CAPABILITIES => answer(svm::capabilities(device.sharing())),
        CL_DEVICE_UUID => bytes(uuid?),
        CL_DRIVER_UUID if uuid.is_some() => {
            bytes(BUILD_ID.bytes().cycle().take(UUID_BYTES).collect::<Vec<_>>())
        }
        // Only Windows has these.
        CL_DEVICE_LUID_VALID if uuid.is_some() => answer(false),
        CL_DEVICE_LUID if uuid.is_some() => bytes([0; CL_LUID_SIZE as usize]),
        CL_DEVICE_NODE_MASK if uuid.is_some() => answer(0u32),
        _ => return usm::device_info(device.sharing(), name),
    })
}

fn versioned(name: &'static str) -> Versioned {
    let (major, minor, patch) = match name {
        "cl_khr_integer_dot_product" => (2, 0, 0),
        svm::DEVICE_ADDRESSES => (1, 0, 2),
        usm::NAME => (1, 1, 0),
        _ => (1, 0, 0),
    };
    Versioned(name, version(major, minor) | patch)
}

/// What `clGetExtensionFunctionAddress` gives for a function that has no slot of its own.
pub fn function(name: &[u8]) -> Option<*mut c_void> {
    macro_rules! by_name {
        ($($name:literal => $entry:expr,)*) => {
            match name {
                $($name => $entry.map(|entry| entry as *mut c_void),)*
                _ => None,
            }
        };
    }
    by_name! {
        b"clCreateProgramWithILKHR" => creator(il::clCreateProgramWithIL),
        b"clGetKernelSuggestedLocalWorkSizeKHR" => status(enqueue::clGetKernelSuggestedLocalWorkSize),
        b"clSetKernelArgDevicePointerEXT" => status(svm::clSetKernelArgDevicePointerEXT),
        b"clHostMemAllocINTEL" => creator(usm::clHostMemAllocINTEL),
        b"clDeviceMemAllocINTEL" => creator(usm::clDeviceMemAllocINTEL),
        b"clSharedMemAllocINTEL" => creator(usm::clSharedMemAllocINTEL),
        b"clMemFreeINTEL" => status(usm::clMemFreeINTEL),
        b"clMemBlockingFreeINTEL" => status(usm::clMemBlockingFreeINTEL),
        b"clGetMemAllocInfoINTEL" => status(usm::clGetMemAllocInfoINTEL),
        b"clSetKernelArgMemPointerINTEL" => status(usm::clSetKernelArgMemPointerINTEL),
        b"clEnqueueMemFillINTEL" => status(usm::clEnqueueMemFillINTEL),
        b"clEnqueueMemsetINTEL" => status(usm::clEnqueueMemsetINTEL),
        b"clEnqueueMemcpyINTEL" => status(usm::clEnqueueMemcpyINTEL),
        b"clEnqueueMigrateMemINTEL" => status(usm::clEnqueueMigrateMemINTEL),
        b"clEnqueueMemAdviseINTEL" => status(usm::clEnqueueMemAdviseINTEL),
        // DPC++ looks this up by name, as it would an extension's.
        b"clSetProgramSpecializationConstant" => status(il::clSetProgramSpecializationConstant),
    }
}
