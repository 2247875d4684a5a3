//! Listing and dividing devices, and their clocks.

use cleat_runtime::platform::Partition;
use cleat_runtime::system;

pub use super::device_info::clGetDeviceInfo;
use super::platform::{check_listing, platform_of};
use super::prelude::*;

pub fn clGetDeviceIDs(
    platform: Handle<Platform>,
    device_type: cl_device_type,
    room: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result {
    let platform = platform_of(platform)?;
    check_listing(room, devices, count)?;
    // Programs read the count without checking for `CL_DEVICE_NOT_FOUND`.
    let found = platform.devices(device_type).inspect_err(|_| count.set(0))?;
    devices.set_all(found.iter().take(room as usize).map(|device| Handle::of(device).raw()));
    count.set(found.len() as cl_uint);
    Ok(())
}

fn partition(properties: In<cl_device_partition_property>) -> Result<Partition> {
    let scheme = properties.required("properties")?;
    match properties.terminated(1)[..] {
        [CL_DEVICE_PARTITION_EQUALLY, each, 0] => Ok(Partition::Equally(each)),
        [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ .., 0] => {
            Ok(Partition::ByCounts(counts.into()))
        }
        ref all => Err(error!(
            CL_INVALID_VALUE,
            "properties {all:x?} is not a valid use of a supported scheme ({scheme:#x})"
        )),
    }
}

pub fn clCreateSubDevices(
    device: Handle<LogicalDevice>,
    properties: In<cl_device_partition_property>,
    room: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result {
    let parts = device.get()?.divide(&partition(properties)?)?;
    ensure!(
        devices.is_null() || parts.len() <= room as usize,
        CL_INVALID_VALUE,
        "num_devices is {room}, and the partition has {} parts",
        parts.len()
    );
    count.set(parts.len() as cl_uint);
    devices.set_all(parts.into_iter().map(|part| Handle::give(part).raw()));
    Ok(())
}

/// Root devices are not counted.
pub fn clRetainDevice(device: Handle<LogicalDevice>) -> Result {
    device.get()?.parent().map_or(Ok(()), |_| device.retain())
}

pub fn clReleaseDevice(device: Handle<LogicalDevice>) -> Result {
    device.get()?.parent().map_or(Ok(()), |_| device.release())
}

pub fn clGetDeviceAndHostTimer(
    device: Handle<LogicalDevice>,
    device_time: Out<cl_ulong>,
    host_time: Out<cl_ulong>,
) -> Result {
    device.get()?;
    device_time.require("device_timestamp")?;
    host_time.require("host_timestamp")?;
    let now = system::nanoseconds();
    device_time.set(now);
    host_time.set(now);
    Ok(())
}

pub fn clGetHostTimer(device: Handle<LogicalDevice>, host_time: Out<cl_ulong>) -> Result {
    clGetDeviceAndHostTimer(device, host_time, host_time)
}
