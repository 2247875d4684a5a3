//! Which of a kernel's variants serves a launch.

use std::sync::OnceLock;

use cleat_abi::code::Variant;

/// The variants that get code of their own. A program that tries many, such as local sizes, shares
/// general code among the rest, and does not wait for the compiler each time.
const OWN_VARIANTS: usize = 4;

/// Finding code takes no lock and allocates nothing.
pub struct Variants<T> {
    own: [(OnceLock<Variant>, OnceLock<Box<T>>); OWN_VARIANTS],
    /// For small launches and for large ones.
    general: [OnceLock<Box<T>>; 2],
}

impl<T> Default for Variants<T> {
    fn default() -> Self {
        Self { own: Default::default(), general: Default::default() }
    }
}

impl<T> Variants<T> {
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
            None => (Variant::general(large), &self.general[usize::from(large)]),
        };
        if let Some(made) = slot.get() {
            return Ok(made);
        }
        let made = Box::new(make(&variant)?);
        Ok(slot.get_or_init(|| made))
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
                Ok::<_, ()>(variant.local_size.map(|size| size[0]))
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
        assert_eq!(variants.get(of(false), |_| Err("killed")), Err("killed"));
        for large in [false, true, false] {
            assert_eq!(variants.get(of(large), |variant| Ok::<_, ()>(variant.large)), Ok(&large));
        }
    }
}
