//! The bytes of a buffer that neither the host nor a kernel has written yet.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use cleat_abi::check::EXCUSED;

use crate::linux::Pages;

/// A larger buffer counts as written, since its shadow would take as much memory again.
const MOST_BYTES: usize = 1 << 30;

/// A byte that is written stays so. Kernels and the host may therefore mark bytes at the same time.
pub struct Unwritten {
    size: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// All bytes before this one are written.
    first: usize,
    /// Made when more than `first` is to be known. Kernels use it until the buffer is gone.
    shadow: Option<Pages>,
}

impl Unwritten {
    /// For a buffer that is created without contents, if the checks care.
    pub fn of_new_buffer(size: usize) -> Option<Box<Self>> {
        let is_followed = crate::enabled().uninitialized && size <= MOST_BYTES;
        is_followed.then(|| Box::new(Self { size, state: Mutex::default() }))
    }

    pub fn mark_written(&self, bytes: Range<usize>) {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.shadow.is_none() && bytes.start <= state.first {
            state.first = state.first.max(bytes.end);
        } else if let Some(shadow) = state.shadow(self.size) {
            shadow.bytes()[bytes].iter().for_each(|byte| byte.store(0, Relaxed));
        }
    }

    pub fn mark_all_written(&self) {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut state.first, self.size) < self.size {
            state.shadow.iter().for_each(Pages::clear);
        }
    }

    /// The address of the shadow, unless all of `bytes` is known to be written.
    pub(crate) fn shadow_for(&self, bytes: Range<usize>) -> Option<u64> {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shadow) = state.shadow.as_ref().filter(|_| state.first < self.size) {
            let rest = shadow.bytes()[state.first..].iter();
            state.first += rest.take_while(|byte| byte.load(Relaxed) == 0).count();
            if state.first == self.size {
                shadow.clear();
            }
        }
        let shadow = (bytes.end > state.first).then(|| state.shadow(self.size))??;
        Some(shadow.bytes()[bytes].as_ptr().expose_provenance() as u64)
    }
}

impl State {
    /// Without memory for a shadow, the buffer counts as written.
    fn shadow(&mut self, size: usize) -> Option<&Pages> {
        if self.shadow.is_none() && self.first < size {
            self.shadow = Pages::filled(size, self.first, EXCUSED);
            self.first = if self.shadow.is_some() { self.first } else { size };
        }
        self.shadow.as_ref().filter(|_| self.first < size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shadow_is_needed_until_the_last_byte_is_written() {
        let unwritten = Unwritten { size: 100, state: Mutex::default() };
        unwritten.mark_written(0..10);
        assert_eq!(unwritten.shadow_for(0..10), None);
        unwritten.mark_written(11..100);
        let start = unwritten.shadow_for(0..100).unwrap();
        assert_eq!(unwritten.shadow_for(8..12), Some(start + 8));
        unwritten.mark_written(10..11);
        assert_eq!(unwritten.shadow_for(0..100), None);
    }
}
