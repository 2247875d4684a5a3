//! Contexts: the devices that share a set of objects.

use std::sync::Arc;

use cleat_client::Compiler;
use opencl_sys::*;

use crate::device::{ImageFormat, Properties};
use crate::discrete::{Discrete, Stream};
use crate::object::{Destructors, Identity};
use crate::platform::{LogicalDevice, Platform};
use crate::shared::Registry;
use crate::{Result, ensure, schedule};

/// Receives the reason for each error.
pub type Listener = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub identity: Identity,
    /// The list that the context was created with, for queries.
    pub properties: Vec<cl_context_properties>,
    devices: Vec<Arc<LogicalDevice>>,
    /// One for each discrete device.
    sites: Vec<Site>,
    pub(crate) compiler: Arc<Compiler>,
    pub(crate) shared: Registry,
    listener: Option<Listener>,
    pub destructors: Destructors,
}

/// Where contents can be: in the host's memory, or in that of one of a context's devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place(u32);

impl Place {
    pub const HOST: Self = Self(0);

    /// In a set of places.
    pub fn bit(self) -> u64 {
        1 << self.0
    }

    pub fn first_of(set: u64) -> Self {
        Self(set.trailing_zeros())
    }
}

pub(crate) struct Site {
    pub owner: Arc<LogicalDevice>,
    /// For moving contents, outside any queue.
    pub stream: Arc<dyn Stream>,
}

impl Site {
    pub fn device(&self) -> &dyn Discrete {
        self.owner.backend.discrete().expect("only a discrete device has a site")
    }
}

impl Context {
    pub fn new(
        platform: &Platform,
        listed: Vec<Arc<LogicalDevice>>,
        properties: Vec<cl_context_properties>,
        listener: Option<Listener>,
    ) -> Result<Arc<Self>> {
        ensure!(!listed.is_empty(), CL_INVALID_VALUE, "num_devices is 0");
        let mut devices = Vec::new();
        for device in listed {
            if !devices.iter().any(|known| Arc::ptr_eq(known, &device)) {
                devices.push(device);
            }
        }
        let site = |device: &Arc<LogicalDevice>| {
            let discrete = device.backend.discrete()?;
            discrete.warm_up();
            Some(Site { owner: device.clone(), stream: discrete.stream() })
        };
        let sites: Vec<_> = devices.iter().filter_map(site).collect();
        let most = u64::BITS as usize - 1;
        ensure!(sites.len() <= most, CL_OUT_OF_RESOURCES, "a context holds at most {most} GPUs");
        let (identity, shared, destructors) = Default::default();
        let compiler = platform.compiler.clone();
        Ok(Arc::new(Self {
            identity,
            properties,
            devices,
            sites,
            compiler,
            shared,
            listener,
            destructors,
        }))
    }

    /// At least one, without repeats.
    pub fn devices(&self) -> &[Arc<LogicalDevice>] {
        &self.devices
    }

    /// Whether contents may have to move.
    pub(crate) fn has_sites(&self) -> bool {
        !self.sites.is_empty()
    }

    /// Where one of the context's devices works.
    pub(crate) fn place_of(&self, device: &Arc<LogicalDevice>) -> Place {
        let found = self.sites.iter().position(|site| Arc::ptr_eq(&site.owner, device));
        found.map_or(Place::HOST, |index| Place(index as u32 + 1))
    }

    /// For any place but the host.
    pub(crate) fn site(&self, place: Place) -> &Site {
        &self.sites[place.0 as usize - 1]
    }

    pub fn check_device(&self, device: &Arc<LogicalDevice>) -> Result {
        ensure!(
            self.devices.iter().any(|own| Arc::ptr_eq(own, device)),
            CL_INVALID_DEVICE,
            "the device is not one of the context's"
        );
        Ok(())
    }

    /// Checks that the argument `name`, which belongs to `other`, belongs here.
    pub fn check_same(&self, other: &Self, name: &str) -> Result {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "{name} belongs to another context");
        Ok(())
    }

    /// The formats that at least one device supports.
    pub fn image_formats(&self) -> Vec<ImageFormat> {
        let mut formats = Vec::new();
        for format in self.device_properties().flat_map(|device| &device.image_formats) {
            if !formats.contains(format) {
                formats.push(*format);
            }
        }
        formats
    }

    pub(crate) fn max_allocation(&self) -> u64 {
        self.device_properties().map(|device| device.max_allocation).max().unwrap_or(0)
    }

    fn device_properties(&self) -> impl Iterator<Item = &Properties> {
        self.devices.iter().map(|device| device.properties())
    }

    pub(crate) fn notify(&self, message: String) {
        if let Some(listener) = self.listener.clone() {
            schedule::call_host(Box::new(move || listener(&message)));
        }
    }
}
