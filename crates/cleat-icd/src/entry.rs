//! Makes C entry points from the functions in [`crate::api`].
//!
//! An entry point's C signature follows from the function's own, so the dispatch table's types
//! check every one of them against the Khronos headers.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cleat_runtime::context::Context;
use cleat_runtime::{Error, Result, error};
use opencl_sys::*;

use crate::handle::{Handle, Object};
use crate::pointer::Out;

/// The Rust form of one argument.
pub trait Param {
    type Raw: Copy;

    /// # Safety
    /// `raw` is an argument of an OpenCL call that is under way, and is as OpenCL requires.
    unsafe fn wrap(raw: Self::Raw) -> Self;

    /// The context that hears of an error, if this is the call's first argument.
    fn context(_: Self::Raw) -> Option<Arc<Context>> {
        None
    }
}

/// Numbers and callbacks are passed as they are.
trait Plain: Copy {}

impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}
impl<F: Copy> Plain for Option<F> {}

impl<T: Plain> Param for T {
    type Raw = T;

    unsafe fn wrap(raw: T) -> T {
        raw
    }
}

/// What a call that has an `errcode_ret` returns. An error may come with an object.
pub trait Made {
    fn split(self) -> (*mut c_void, Result);
}

impl Made for *mut c_void {
    fn split(self) -> (*mut c_void, Result) {
        (self, Ok(()))
    }
}

impl<T: Object> Made for Arc<T> {
    fn split(self) -> (*mut c_void, Result) {
        Handle::give(self).raw().split()
    }
}

impl<T: Object> Made for (Handle<T>, Result) {
    fn split(self) -> (*mut c_void, Result) {
        (self.0.raw(), self.1)
    }
}

/// Does the work of the function `F`.
fn contained<F, T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let run = || catch_unwind(AssertUnwindSafe(body));
    cleat_profile::record::call(std::any::type_name::<F>(), run)
        .unwrap_or_else(|panic| Err(Error::from_panic(panic)))
}

/// The code for the outcome of a call to the function `F`, whose first argument is `subject`.
fn code_of<F, P: Param>(outcome: Result, subject: P::Raw) -> cl_int {
    let Err(error) = outcome else { return CL_SUCCESS };
    let path = std::any::type_name::<F>();
    report(&error, path, P::context(subject))
}

#[cold]
fn report(error: &Error, function: &str, context: Option<Arc<Context>>) -> cl_int {
    error.report(function.rsplit("::").next().unwrap_or(function), context.as_deref());
    error.code
}

/// The function that has the type `F`, since C leaves no place to pass it.
fn function<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "only a function's own type names it") };
    // SAFETY: `F` has no bytes, and `status` or `creator` was given a value of it.
    unsafe { std::mem::zeroed() }
}

/// A function whose C form returns an error code.
pub trait ReturnsStatus<Params> {
    type Entry;
    const ENTRY: Self::Entry;
}

/// A function whose C form returns a pointer, and has a last argument for the error code.
pub trait ReturnsPointer<Params> {
    type Entry;
    const ENTRY: Self::Entry;
}

pub const fn status<Params, F: ReturnsStatus<Params> + Copy>(_: F) -> Option<F::Entry> {
    Some(F::ENTRY)
}

pub const fn creator<Params, F: ReturnsPointer<Params> + Copy>(_: F) -> Option<F::Entry> {
    Some(F::ENTRY)
}

/// An entry point of an extension that Cleat lacks.
pub trait Absent {
    const ENTRY: Self;
}

pub const fn absent<Entry: Absent>() -> Option<Entry> {
    Some(Entry::ENTRY)
}

fn refuse() -> cl_int {
    let error = error!(CL_INVALID_OPERATION, "Cleat does not have this function's extension");
    report(&error, "an extension function", None)
}

macro_rules! entries {
    () => {};
    ($first:ident: $First:ident $($arg:ident: $Arg:ident)*) => {
        const _: () = {
            unsafe extern "C" fn status<Call, $First: Param, $($Arg: Param),*>(
                $first: $First::Raw, $($arg: $Arg::Raw),*
            ) -> cl_int
            where
                Call: Fn($First, $($Arg),*) -> Result + Copy,
            {
                // SAFETY: these are the arguments of the call.
                let call = || unsafe {
                    function::<Call>()($First::wrap($first), $($Arg::wrap($arg)),*)
                };
                code_of::<Call, $First>(contained::<Call, _>(call), $first)
            }

            impl<Call, $First: Param, $($Arg: Param),*> ReturnsStatus<($First, $($Arg),*)> for Call
            where
                Call: Fn($First, $($Arg),*) -> Result + Copy,
            {
                type Entry = unsafe extern "C" fn($First::Raw, $($Arg::Raw),*) -> cl_int;
                const ENTRY: Self::Entry = status::<Call, $First, $($Arg),*>;
            }

            unsafe extern "C" fn pointer<Call, Value: Made, $First: Param, $($Arg: Param),*>(
                $first: $First::Raw, $($arg: $Arg::Raw,)* errcode_ret: *mut cl_int
            ) -> *mut c_void
            where
                Call: Fn($First, $($Arg),*) -> Result<Value> + Copy,
            {
                // SAFETY: these are the arguments of the call.
                let call = || unsafe {
                    function::<Call>()($First::wrap($first), $($Arg::wrap($arg)),*)
                };
                let (made, outcome) = contained::<Call, _>(|| call().map(Made::split))
                    .unwrap_or_else(|error| (std::ptr::null_mut(), Err(error)));
                // SAFETY: as above.
                unsafe { Out::wrap(errcode_ret) }.set(code_of::<Call, $First>(outcome, $first));
                made
            }

            impl<Call, Value: Made, $First: Param, $($Arg: Param),*>
                ReturnsPointer<($First, $($Arg),*)> for Call
            where
                Call: Fn($First, $($Arg),*) -> Result<Value> + Copy,
            {
                type Entry =
                    unsafe extern "C" fn($First::Raw, $($Arg::Raw,)* *mut cl_int) -> *mut c_void;
                const ENTRY: Self::Entry = pointer::<Call, Value, $First, $($Arg),*>;
            }

            extern "C" fn no_status<$First, $($Arg),*>(_: $First, $(_: $Arg),*) -> cl_int {
                refuse()
            }

            impl<$First, $($Arg),*> Absent for unsafe extern "C" fn($First, $($Arg),*) -> cl_int {
                const ENTRY: Self = no_status;
            }

            unsafe extern "C" fn no_pointer<$First, $($Arg),*>(
                _: $First, $(_: $Arg,)* errcode_ret: *mut cl_int
            ) -> *mut c_void {
                // SAFETY: it is an argument of the call.
                unsafe { Out::wrap(errcode_ret) }.set(refuse());
                std::ptr::null_mut()
            }

            impl<$First, $($Arg),*> Absent
                for unsafe extern "C" fn($First, $($Arg,)* *mut cl_int) -> *mut c_void
            {
                const ENTRY: Self = no_pointer;
            }
        };
        entries!($($arg: $Arg)*);
    };
}

entries!(a: A b: B c: C d: D e: E f: F g: G h: H i: I j: J k: K l: L m: M n: N);
