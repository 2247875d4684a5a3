//! Which of a kernel's variants serves a launch.

use std::sync::{Arc, OnceLock};

use cleat_abi::code::Variant;
use cleat_runtime::device::Fault;

use crate::ahead::Ahead;

/// The variants that get code of their own. A program that tries many, such as local sizes, shares
/// general code among the rest, and does not wait for the compiler each time.
const OWN_VARIANTS: usize = 4;

/// Finding code takes no lock and allocates nothing.
pub struct Variants<T> {
    own: [(OnceLock<Variant>, Slot<T>); OWN_VARIANTS],
    /// For small launches and for large ones.
    general: [Slot<T>; 2],
}

struct Slot<T> {
    ahead: OnceLock<Arc<Ahead<T>>>,
    made: OnceLock<Box<T>>,
}

impl<T> Default for Variants<T> {
    fn default() -> Self {
        Self { own: Default::default(), general: Default::default() }
    }
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self { ahead: OnceLock::new(), made: OnceLock::new() }
    }
}

impl<T> Slot<T> {
    fn ready(&self) -> Option<&T> {
        self.ahead.get().and_then(|ahead| ahead.made()).or_else(|| self.made.get().map(|it| &**it))
    }
}

impl<T> Variants<T> {
    fn slot(&self, wanted: Variant) -> (Variant, &Slot<T>) {
        let own = self.own.iter().find(|(key, _)| *key.get_or_init(|| wanted.clone()) == wanted);
        match own {
            Some((_, slot)) => (wanted, slot),
            None => (Variant::general(wanted.large), &self.general[usize::from(wanted.large)]),
        }
    }

    /// The code for `wanted`, or for a more general variant. A failure of `make` is not kept, since
    /// its cause may pass. No thread waits for another's `make`, which a `fork` may have left behind.
    pub fn get(
        &self,
        wanted: Variant,
        make: impl FnOnce(&Variant) -> Result<T, Fault>,
    ) -> Result<&T, Fault> {
        let (variant, slot) = self.slot(wanted);
        if let Some(outcome) = slot.ready().map(Ok).or_else(|| slot.ahead.get()?.wait()) {
            return outcome;
        }
        let made = Box::new(make(&variant)?);
        Ok(slot.made.get_or_init(|| made))
    }

    /// Has another thread make what [`Self::get`] will give, with what `maker` returns. Returns
    /// whether the code is there or on its way.
    pub fn order<F>(&self, wanted: Variant, maker: impl FnOnce() -> F) -> bool
    where
        T: Send + Sync + 'static,
        F: FnOnce(&Variant) -> Result<T, Fault> + Send + 'static,
    {
        let (variant, slot) = self.slot(wanted);
        if slot.ready().is_some() {
            return true;
        }
        if let Some(ahead) = slot.ahead.get() {
            return ahead.is_under_way();
        }
        let make = maker();
        Ahead::start(move || make(&variant)).map(|ahead| slot.ahead.set(ahead)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn four_sizes_get_their_own_code_and_the_rest_share() {
        let (variants, mut compiled) = (Variants::default(), 0);
        let served = [1, 2, 1, 3, 4, 5, 6, 2].map(|size| {
            let wanted = Variant { local_size: Some([size, 1, 1]), ..Variant::default() };
            let make = |variant: &Variant| {
                compiled += 1;
                Ok(variant.local_size.map(|size| size[0]))
            };
            *variants.get(wanted, make).unwrap()
        });
        assert_eq!(served, [Some(1), Some(2), Some(1), Some(3), Some(4), None, None, Some(2)]);
        assert_eq!(compiled, 5);
    }

    #[test]
    fn large_launches_have_their_own_code_and_failures_are_retried() {
        let variants = Variants::default();
        let of = |large| Variant { large, ..Variant::default() };
        assert_eq!(variants.get(of(false), |_| Err(killed())), Err(killed()));
        for large in [false, true, false] {
            assert_eq!(variants.get(of(large), |variant| Ok(variant.large)), Ok(&large));
        }
    }

    #[test]
    fn ordered_code_is_made_once_and_awaited_and_its_failure_is_told_once() {
        let (variants, (go, gate)) = (Variants::default(), std::sync::mpsc::channel());
        let of = |large| Variant { large, ..Variant::default() };
        assert!(variants.order(of(false), || move |_: &Variant| Ok(gate.recv().unwrap())));
        assert!(variants.order(of(false), || |_: &Variant| Ok("twice")));
        go.send("ahead").unwrap();
        assert_eq!(variants.get(of(false), |_| Ok("here")), Ok(&"ahead"));

        assert!(variants.order(of(true), || |_: &Variant| Err(killed())));
        assert_eq!(variants.get(of(true), |_| Ok("here")), Err(killed()));
        assert!(!variants.order(of(true), || |_: &Variant| Ok("ahead")));
        assert_eq!(variants.get(of(true), |_| Ok("here")), Ok(&"here"));
    }

    fn killed() -> Fault {
        Fault::OutOfResources("killed".into())
    }
}
