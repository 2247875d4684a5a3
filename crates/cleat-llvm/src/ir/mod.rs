//! LLVM's IR as plain, copyable handles.
//!
//! A [`Context`] owns everything made in it. Like LLVM's own pointers, a handle is valid until its
//! context is dropped or its object is erased, and an accessor applies to the kinds of object that
//! its name implies. The type system cannot hold callers to that, since any pass may erase anything.
//! So this crate is only for the compiler's own process, where a slip costs a build log.

/// Calls the C API under the contract above.
macro_rules! ffi {
    ($call:expr) => {
        // SAFETY: handles are live and of the right kind, which is this module's contract. Every
        // other pointer is made from a slice, string or local that outlives the call.
        unsafe { $call }
    };
}

mod builder;
mod debug;
mod function;
mod gpu;
mod inspect;
mod instruction;
mod instrument;
mod liberties;
mod listing;
mod machine;
mod module;
mod ptx;
mod types;
mod value;

use std::ffi::{CStr, CString, c_char};

pub use builder::Builder;
pub use debug::{Declaration, SourceFile};
pub use function::{Block, Function, Place};
pub use inspect::Position;
pub use instruction::Location;
pub use liberties::FastMath;
pub use listing::keeping_names;
pub use llvm_sys::{
    LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode,
    LLVMRealPredicate as FloatPredicate,
};
pub(crate) use machine::register_targets;
pub use machine::{Machine, Output, host_processor, host_triple, reset_options, set_options};
pub use module::{Context, Layout, Module};
pub use types::{Type, TypeKind};
pub use value::Value;

const UNNAMED: *const c_char = c"".as_ptr();

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names given to LLVM hold no NUL")
}

/// Copies `len` bytes that LLVM owns.
fn text(bytes: *const c_char, len: usize) -> String {
    if len == 0 {
        return String::new();
    }
    String::from_utf8_lossy(ffi!(std::slice::from_raw_parts(bytes.cast(), len))).into_owned()
}

/// Copies and frees a message that LLVM allocated.
fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    let copy = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(llvm_sys::core::LLVMDisposeMessage(message));
    copy
}

/// Collects a null-terminated linked list, so that the caller may erase while it iterates.
fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> Vec<*mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), |&item| present(ffi!(next(item)))).collect()
}
