//! The platform, its devices and their sub-devices.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cleat_client::Compiler;
use opencl_sys::*;

use crate::device::{Device, Properties};
use crate::object::Identity;
use crate::{Result, ensure, error};

/// Looks for GPUs. That is slow, so it waits until a program asks for one.
pub type GpuSearch = Box<dyn Fn() -> Vec<Arc<dyn Device>> + Send + Sync>;

pub struct Platform {
    pub identity: Identity,
    pub(crate) compiler: Arc<Compiler>,
    cpu: Option<Arc<LogicalDevice>>,
    search: GpuSearch,
    /// They come before the CPU, and the first device is the default.
    gpus: OnceLock<Vec<Arc<LogicalDevice>>>,
}

impl Platform {
    pub fn new(compiler: Compiler, cpu: Option<Arc<dyn Device>>, search: GpuSearch) -> Arc<Self> {
        let (identity, gpus) = Default::default();
        let cpu = cpu.map(|backend| LogicalDevice::new(backend, None));
        Arc::new(Self { identity, compiler: compiler.into(), cpu, search, gpus })
    }

    fn gpus(&self) -> &[Arc<LogicalDevice>] {
        let found = || (self.search)().into_iter().map(|one| LogicalDevice::new(one, None));
        self.gpus.get_or_init(|| found().collect())
    }

    /// The devices that match `device_type`, of which there is at least one.
    pub fn devices(&self, device_type: cl_device_type) -> Result<Vec<Arc<LogicalDevice>>> {
        const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        // Programs write "all" with 32 bits, with 64, and as all but some kinds.
        ensure!(
            device_type & KNOWN != 0,
            CL_INVALID_DEVICE_TYPE,
            "device_type {device_type:#x} names no type of device"
        );
        let mut wanted = device_type;
        let mut found = Vec::new();
        let may_be_gpu = wanted & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) != 0;
        for device in (if may_be_gpu { self.gpus() } else { &[] }).iter().chain(&self.cpu) {
            if wanted & (device.properties().kind | CL_DEVICE_TYPE_DEFAULT) != 0 {
                found.push(device.clone());
            }
            wanted &= !CL_DEVICE_TYPE_DEFAULT;
        }
        let advice = match may_be_gpu && cleat_check::enabled().any() {
            true => "; checks hide GPUs, but `cleat run --as-gpu` offers the CPU as one",
            false => "",
        };
        ensure!(
            !found.is_empty(),
            CL_DEVICE_NOT_FOUND,
            "no device has type {device_type:#x}{advice}"
        );
        Ok(found)
    }
}

/// A root device or a sub-device.
pub struct LogicalDevice {
    pub identity: Identity,
    pub(crate) backend: Arc<dyn Device>,
    origin: Option<(Arc<LogicalDevice>, Partition)>,
}

#[derive(Clone, Debug)]
pub enum Partition {
    /// As many parts as possible, each with this many compute units.
    Equally(isize),
    /// One part for each number of compute units.
    ByCounts(Vec<isize>),
}

impl LogicalDevice {
    fn new(backend: Arc<dyn Device>, origin: Option<(Arc<Self>, Partition)>) -> Arc<Self> {
        Arc::new(Self { identity: Identity::default(), backend, origin })
    }

    pub fn uuid(&self) -> Option<[u8; 16]> {
        self.backend.uuid()
    }

    pub fn properties(&self) -> &Properties {
        self.backend.properties()
    }

    pub fn parent(&self) -> Option<&Arc<Self>> {
        self.origin.as_ref().map(|(parent, _)| parent)
    }

    /// How the parent was divided to make this device.
    pub fn partition(&self) -> Option<&Partition> {
        self.origin.as_ref().map(|(_, partition)| partition)
    }

    /// Whether it has memory of its own.
    pub fn is_discrete(&self) -> bool {
        self.backend.discrete().is_some()
    }

    /// Only a CPU with several compute units can be divided.
    pub fn max_sub_devices(&self) -> u32 {
        let units = self.properties().compute_units;
        if units > 1 && !self.is_discrete() { units } else { 0 }
    }

    pub fn divide(self: &Arc<Self>, partition: &Partition) -> Result<Vec<Arc<Self>>> {
        let part = |units| {
            Self::new(self.backend.partition(units), Some((self.clone(), partition.clone())))
        };
        ensure!(!self.is_discrete(), CL_INVALID_VALUE, "in_device supports no scheme of partition");
        ensure!(
            self.max_sub_devices() > 0,
            CL_DEVICE_PARTITION_FAILED,
            "in_device has a single compute unit"
        );
        Ok(partition.ranges(self.properties().compute_units)?.into_iter().map(part).collect())
    }
}

impl Partition {
    fn ranges(&self, units: u32) -> Result<Vec<Range<u32>>> {
        match *self {
            Self::Equally(each) => {
                ensure!(each > 0, CL_INVALID_VALUE, "properties asks for parts of {each} units");
                ensure!(
                    each < units as isize,
                    if each == units as isize {
                        CL_DEVICE_PARTITION_FAILED
                    } else {
                        CL_INVALID_DEVICE_PARTITION_COUNT
                    },
                    "properties asks for parts of {each} compute units, and in_device has {units}"
                );
                let each = each as u32;
                Ok((0..units / each).map(|part| part * each..(part + 1) * each).collect())
            }
            Self::ByCounts(ref counts) => {
                ensure!(!counts.is_empty(), CL_INVALID_VALUE, "properties lists no counts");
                let mut start = 0u32;
                let ranges = counts.iter().map(|&count| {
                    let end = start.checked_add(count.try_into().ok()?)?;
                    (end <= units).then(|| std::mem::replace(&mut start, end)..end)
                });
                ranges.collect::<Option<_>>().ok_or_else(|| {
                    error!(
                        CL_INVALID_DEVICE_PARTITION_COUNT,
                        "properties asks for {counts:?} compute units, and in_device has {units}"
                    )
                })
            }
        }
    }
}
