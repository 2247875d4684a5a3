//! What all of the runtime's objects have in common.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::schedule;

/// The number by which the layer above knows an object. It lasts exactly as long as the object.
#[derive(Default)]
pub struct Identity(OnceLock<(usize, fn(usize))>);

impl Identity {
    /// The first call takes the number from `assign`. It goes to `retire` when the object ends.
    pub fn get_or_assign(&self, assign: impl FnOnce() -> usize, retire: fn(usize)) -> usize {
        self.0.get_or_init(|| (assign(), retire)).0
    }
}

impl Drop for Identity {
    fn drop(&mut self) {
        if let Some(&(number, retire)) = self.0.get() {
            retire(number);
        }
    }
}

pub type Callback = Box<dyn FnOnce() + Send>;

/// Callbacks that run, last first, when their object ends.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    pub fn push(&self, callback: Callback) {
        lock(&self.0).push(callback);
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let callbacks = std::mem::take(self.0.get_mut().unwrap_or_else(PoisonError::into_inner));
        if !callbacks.is_empty() {
            schedule::call_host(Box::new(|| callbacks.into_iter().rev().for_each(|call| call())));
        }
    }
}

/// Ignores poisoning: a panic fails the one call, and must not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
