//! Seeded choices, through a shared reference so that they nest.

use std::cell::RefCell;

use crate::types::{Class, Element, Type};

pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(fastrand::Rng::with_seed(seed).fork().into())
    }

    /// Both ends are possible.
    pub fn between(&self, least: i64, most: i64) -> i64 {
        self.0.borrow_mut().i64(least..=most)
    }

    pub fn below(&self, count: usize) -> usize {
        self.0.borrow_mut().u64(..count as u64) as usize
    }

    pub fn percent(&self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn any<T>(&self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len())))
    }

    /// A scalar's bits: often small, or near a value at which something wraps or rounds.
    pub fn bits(&self, ty: Type) -> u64 {
        let (random, width) = (self.0.borrow_mut().u64(..), 8 * ty.bytes);
        let bits = if ty.class == Class::Float {
            let special = [0.0, -0.0, 1.0, 0.5, 1e-40, 3e38, 2147483648.0, f64::INFINITY, f64::NAN];
            let value = match self.below(12) {
                0 => self.pick(&special),
                1..4 => self.between(-16, 16) as f64 / 2.0,
                _ => random as i64 as f64 / 2f64.powi(self.between(50, 66) as i32),
            };
            if ty.bytes == 4 { (value as f32).to_bits().into() } else { value.to_bits() }
        } else {
            let near = |edge: u64| edge.wrapping_add_signed(self.between(-20, 2));
            match self.below(8) {
                0..2 => self.between(0, 9) as u64,
                2 => near(0),
                3 => near(1 << self.pick(&[7, 8, 15, 16, 31, 32, 63]).min(width - 1)),
                4 => 1 << self.below(width),
                5 => random >> self.below(64),
                _ => random,
            }
        };
        bits & (u64::MAX >> (64 - width))
    }

    pub fn data(&self, element: &Element, count: usize) -> Vec<u8> {
        let (size, cells) = element.layout();
        let mut data = vec![0; size * count];
        // Runs of equal elements make vectors in which all lanes go the same way.
        let run = self.pick(&[1, 1, 1, 1, 5, 24]);
        for elements in data.chunks_mut(size * run) {
            for cell in &cells {
                let bytes = &self.bits(cell.ty).to_le_bytes()[..cell.ty.bytes];
                for element in elements.chunks_mut(size) {
                    element[cell.offset..][..bytes.len()].copy_from_slice(bytes);
                }
            }
        }
        data
    }
}
