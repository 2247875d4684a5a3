//! The machine code of one kernel: which variant serves a launch, and what is loaded.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use cleat_abi::code::{Code, ENTRY_PREFIX, Variant};
use cleat_abi::kernel::KernelInfo;
use cleat_abi::launch::Entry;
use cleat_runtime::device::{Executable, Fault};
use crossbeam_utils::CachePadded;

use crate::linux::Library;
use crate::settings::Configuration;
use crate::specialize::Specializer;

/// The variants that get code of their own. A program that tries many, such as local sizes, shares
/// general code among the rest, and does not wait for the compiler each time.
const OWN_VARIANTS: usize = 4;

/// Finding code takes no lock and allocates nothing.
pub struct Variants<T> {
    own: [(OnceLock<Variant>, OnceLock<Box<T>>); OWN_VARIANTS],
    /// For small launches and for large ones.
    general: [OnceLock<Box<T>>; 2],
}

impl<T> Variants<T> {
    pub fn new() -> Self {
        Self { own: Default::default(), general: Default::default() }
    }

    /// The code for `wanted`, or for a more general variant. A failure of `make` is not kept, since
    /// its cause may pass. No thread waits for another's `make`, which a `fork` may have left behind.
    pub fn get<E>(
        &self,
        wanted: Variant,
        make: impl FnOnce(&Variant) -> Result<T, E>,
    ) -> Result<&T, E> {
        let own = self.own.iter().find(|(key, _)| *key.get_or_init(|| wanted.clone()) == wanted);
        let large = wanted.large;
        let (variant, slot) = match own {
            Some((_, slot)) => (wanted, slot),
            None => (Variant { large, ..Variant::default() }, &self.general[usize::from(large)]),
        };
        if let Some(made) = slot.get() {
            return Ok(made);
        }
        let made = Box::new(make(&variant)?);
        Ok(slot.get_or_init(|| made))
    }
}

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
        let Configuration { settings, dump, mistakes, .. } = &*self.configuration;
        if !mistakes.is_empty() {
            return Err(self.fault(mistakes.join("; ")));
        }
        let Executable { binary, compiler } = &*self.executable;
        let name = &self.info().name;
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
        let specializer = Arc::new(Specializer::new());
        Ok(Self {
            variant,
            specializer,
            code,
            entry,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn four_sizes_get_their_own_code_and_the_rest_share() {
        let (variants, mut compiled) = (Variants::new(), 0);
        let served = [1, 2, 1, 3, 4, 5, 6, 2].map(|size| {
            let wanted = Variant { local_size: Some([size, 1, 1]), ..Variant::default() };
            let make = |variant: &Variant| {
                compiled += 1;
                Ok::<_, ()>(variant.local_size.map(|size| size[0]))
            };
            *variants.get(wanted, make).unwrap()
        });
        assert_eq!(served, [Some(1), Some(2), Some(1), Some(3), Some(4), None, None, Some(2)]);
        assert_eq!(compiled, 5);
    }

    #[test]
    fn large_launches_have_their_own_code_and_failures_are_retried() {
        let variants = Variants::new();
        let of = |large| Variant { large, ..Variant::default() };
        assert_eq!(variants.get(of(false), |_| Err("killed")), Err("killed"));
        for large in [false, true, false] {
            assert_eq!(variants.get(of(large), |variant| Ok::<_, ()>(variant.large)), Ok(&large));
        }
    }
}
