//! One kernel's code for one variant, and the specializations that are made from it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use cleat_abi::code::{Code, Variant};
use cleat_abi::kernel::KernelInfo;
use cleat_backend::specialize::{self, Constants, HOT, Specializer, When};
use cleat_runtime::device::{Executable, Fault};
use cleat_runtime::object::lock;
use cleat_runtime::system;

use crate::gpu::Gpu;
use crate::module::Module;

/// Launches are not timed, so a kernel counts as hot after this many: large ones, or small ones.
const HOT_LAUNCHES: [u32; 2] = [8, 1000];

/// What one kernel's code is made from.
#[derive(Clone)]
pub struct Source {
    pub gpu: Arc<Gpu>,
    pub executable: Arc<Executable>,
    pub info: Arc<KernelInfo>,
}

pub struct Loaded {
    variant: Variant,
    /// Without the PTX, which the module has replaced.
    pub code: Code,
    pub module: Module,
    /// For the arguments of the first launch, for those that turn out to stay, and for any.
    specializers: [Arc<Specializer<Loaded>>; 3],
    has_guessed: AtomicBool,
    /// Whether better code for any arguments is still to be asked for.
    is_provisional: AtomicBool,
}

impl Source {
    /// The code for a first launch. Several work-items to a thread take several times as long to
    /// compile, so that is left to the background.
    #[cold]
    pub fn load_first(&self, variant: &Variant) -> Result<Loaded, Fault> {
        let defers = variant.streams && self.gpu.specialize == When::Hot;
        let quick =
            self.load(&Variant { streams: variant.streams && !defers, ..variant.clone() })?;
        Ok(Loaded { variant: variant.clone(), is_provisional: defers.into(), ..quick })
    }

    #[cold]
    pub fn load(&self, variant: &Variant) -> Result<Loaded, Fault> {
        let (Executable { binary, compiler, .. }, name) = (&*self.executable, &self.info.name);
        let mut code = compiler
            .generate(binary, name, variant, &self.gpu.settings)
            .map_err(|failure| self.fault(failure.log.trim_end()))?;
        let module = Module::load(&self.gpu, name, std::mem::take(&mut code.object))
            .map_err(|fault| self.fault(fault))?;
        let (specializers, has_guessed, is_provisional) = Default::default();
        let variant = variant.clone();
        Ok(Loaded { variant, code, module, specializers, has_guessed, is_provisional })
    }

    #[cold]
    pub fn fault(&self, reason: impl std::fmt::Display) -> Fault {
        Fault::OutOfResources(format!("kernel {} cannot run: {reason}", self.info.name))
    }

    /// The best code for these arguments. The host has little to do while a GPU works, so a launch
    /// that `is_large` has code made for its arguments at once, in case they stay.
    pub fn specialized<'a>(
        &self,
        general: &'a Loaded,
        args: &[u8],
        is_large: bool,
    ) -> Result<&'a Loaded, Fault> {
        let ([guess, stable, any], when) = (&general.specializers, self.gpu.specialize);
        let guesses = when == When::Always || (when == When::Hot && is_large);
        if guesses && !general.has_guessed.swap(true, Ordering::Relaxed) {
            self.specialize(general, guess, specialize::integer_arguments(&self.info, args))?;
        }
        if let Some(found) = guess.find(&self.info, args).or_else(|| stable.find(&self.info, args))
        {
            return Ok(found);
        }
        let weight = HOT / HOT_LAUNCHES[usize::from(!is_large)];
        if when == When::Hot
            && let Some(constants) = stable.observe(&self.info, args, weight)
            // The guess may be on its way.
            && !(guesses && constants == specialize::integer_arguments(&self.info, args))
        {
            self.specialize(general, stable, constants)?;
        }
        if guess.is_filled() && general.is_provisional.load(Ordering::Relaxed) {
            self.specialize(general, any, Constants::new())?;
            general.is_provisional.store(false, Ordering::Relaxed);
        }
        Ok(any.find(&self.info, args).unwrap_or(general))
    }

    #[cold]
    fn specialize(
        &self,
        general: &Loaded,
        slot: &Arc<Specializer<Loaded>>,
        constants: Constants,
    ) -> Result<(), Fault> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        if constants.is_empty() && !general.is_provisional.load(Ordering::Relaxed) {
            return Ok(());
        }
        let (source, slot) = (self.clone(), Arc::downgrade(slot));
        let variant = Variant { constants, ..general.variant.clone() };
        let make = move || {
            let _turn = lock(&ONE_AT_A_TIME);
            let Some(slot) = slot.upgrade() else { return Ok(()) };
            source.load(&variant).map(|made| slot.fill(variant.constants, made))
        };
        if self.gpu.specialize == When::Always {
            return make();
        }
        // The general code goes on serving if either step fails.
        _ = system::spawn("cleat-compile", || _ = make());
        Ok(())
    }
}
