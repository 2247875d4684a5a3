//! The types of `shim/shim.h`, and the Rust side of `shim/llvm.cpp`.

use std::ffi::{CString, c_char, c_void};
use std::marker::PhantomData;

use llvm_sys::prelude::LLVMModuleRef;

use crate::Module;

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Bytes<'a> {
    start: *const u8,
    size: usize,
    owner: PhantomData<&'a [u8]>,
}

impl<'a> Bytes<'a> {
    pub fn new(bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        Self { start: bytes.as_ptr(), size: bytes.len(), owner: PhantomData }
    }

    pub fn get(self) -> &'a [u8] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: both sides make these only from bytes that live for `'a`.
        unsafe { std::slice::from_raw_parts(self.start, self.size) }
    }
}

#[repr(C)]
pub(crate) struct Sink<'a> {
    vector: *mut c_void,
    append: unsafe extern "C" fn(*mut c_void, Bytes<'_>),
    owner: PhantomData<&'a mut Vec<u8>>,
}

impl<'a> Sink<'a> {
    pub fn new(vector: &'a mut Vec<u8>) -> Self {
        unsafe extern "C" fn append(vector: *mut c_void, bytes: Bytes<'_>) {
            // SAFETY: the shim passes back the vector that the sink has borrowed.
            unsafe { &mut *vector.cast::<Vec<u8>>() }.extend_from_slice(bytes.get());
        }
        Self { vector: std::ptr::from_mut(vector).cast(), append, owner: PhantomData }
    }
}

/// Calls `run` with `words` as C strings, and their number.
pub(crate) fn with_arguments<T>(
    words: &[impl AsRef<str>],
    run: impl FnOnce(*const *const c_char, usize) -> T,
) -> T {
    let c_string = |word: &str| CString::new(word).expect("arguments hold no NUL");
    let words: Vec<_> = words.iter().map(|word| c_string(word.as_ref())).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    run(pointers.as_ptr(), pointers.len())
}

unsafe extern "C" {
    safe fn cleat_processor_features(triple: Bytes<'_>, name: Bytes<'_>, out: Sink<'_>) -> bool;
    fn cleat_set_module_flag(module: LLVMModuleRef, name: Bytes<'_>, present: bool);
}

/// The features that a named processor has, tuning included, or `None` if LLVM does not know it.
pub fn processor_features(triple: &str, processor: &str) -> Option<Vec<String>> {
    crate::ir::register_targets();
    let mut list = Vec::new();
    cleat_processor_features(Bytes::new(triple), Bytes::new(processor), Sink::new(&mut list))
        .then(|| String::from_utf8_lossy(&list).split_terminator(',').map(String::from).collect())
}

impl Module<'_> {
    /// Sets or removes a flag that [`Module::has_flag`] reads. Linking keeps those of both sides.
    pub fn set_flag(&self, name: &str, present: bool) {
        // SAFETY: the module is live.
        unsafe { cleat_set_module_flag(self.raw, Bytes::new(name), present) }
    }
}
