//! Pointers from the host.
//!
//! Only an entry point makes these, from the arguments of its call. OpenCL has the host promise
//! that each is null or valid for the length that the other arguments give. The methods rest on it.

use std::ffi::{CStr, c_char, c_void};

use cleat_runtime::memory::Address;
use cleat_runtime::{Result, ensure, error};
use opencl_sys::*;

use crate::entry::Param;

/// What the host passes in.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

/// Where the host wants a result, if anywhere.
pub struct Out<T>(*mut T);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

/// The host's `user_data`, which is only handed back.
#[derive(Clone, Copy)]
pub struct UserData(*mut c_void);

// SAFETY: the pointer is never followed, and OpenCL lets callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

impl<T> Param for In<T> {
    type Raw = *const T;

    unsafe fn wrap(raw: *const T) -> Self {
        Self(raw)
    }
}

impl<T> Param for Out<T> {
    type Raw = *mut T;

    unsafe fn wrap(raw: *mut T) -> Self {
        Self(raw)
    }
}

impl Param for UserData {
    type Raw = *mut c_void;

    unsafe fn wrap(raw: *mut c_void) -> Self {
        Self(raw)
    }
}

fn null_argument(name: &str) -> cleat_runtime::Error {
    error!(CL_INVALID_VALUE, "{name} is NULL")
}

impl<T> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn addr(&self) -> usize {
        self.0.addr()
    }

    pub fn cast<U>(&self) -> In<U> {
        In(self.0.cast())
    }

    pub fn address(&self, name: &str) -> Result<Address> {
        Out(self.0.cast_mut()).address(name)
    }
}

impl<T: Copy> In<T> {
    pub fn read(&self) -> Option<T> {
        // SAFETY: the host vouches for a pointer that is not null.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn required(&self, name: &str) -> Result<T> {
        self.read().ok_or_else(|| null_argument(name))
    }

    /// The first `count` elements, unless the pointer is null.
    pub fn items(self, count: usize) -> Option<impl Iterator<Item = T>> {
        // SAFETY: the host vouches for `count` elements.
        let item = move |index| unsafe { self.0.add(index).read_unaligned() };
        (!self.is_null()).then(|| (0..count).map(item))
    }

    /// A list that is either null with a count of 0, or neither.
    pub fn list(
        self,
        count: cl_uint,
        name: &str,
    ) -> Result<Option<impl Iterator<Item = T> + use<T>>> {
        let state = if self.is_null() { "NULL" } else { "not NULL" };
        ensure!(
            self.is_null() == (count == 0),
            CL_INVALID_VALUE,
            "{name} is {state}, and its length is {count}"
        );
        Ok(self.items(count as usize))
    }

    /// A list of at least one element.
    pub fn filled_list(
        self,
        count: cl_uint,
        name: &str,
    ) -> Result<impl Iterator<Item = T> + use<T>> {
        self.list(count, name)?.ok_or_else(|| null_argument(name))
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// Reads groups of `step` elements up to one that starts with 0. The 0 is included, and a null
    /// pointer gives nothing.
    pub fn terminated(self, step: usize) -> Vec<T> {
        let mut list = Vec::new();
        for (index, item) in self.items(usize::MAX).into_iter().flatten().enumerate() {
            list.push(item);
            if index % step == 0 && item == T::default() {
                break;
            }
        }
        list
    }
}

impl In<c_void> {
    pub fn bytes(&self, len: usize, name: &str) -> Result<&[u8]> {
        ensure!(len <= isize::MAX as usize, CL_INVALID_VALUE, "{name} cannot have {len} bytes");
        let start = self.address(name)?.pointer();
        // SAFETY: the host vouches for `len` bytes until the call returns.
        Ok(unsafe { std::slice::from_raw_parts(start, len) })
    }
}

impl In<c_char> {
    pub fn c_str(&self) -> Option<&CStr> {
        // SAFETY: the host vouches for a string until the call returns.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub fn text(&self) -> Option<String> {
        self.c_str().map(|text| text.to_string_lossy().into_owned())
    }

    pub fn required_text(&self, name: &str) -> Result<String> {
        self.text().ok_or_else(|| null_argument(name))
    }
}

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// For an argument that C declares as writable, though it is read.
    pub fn as_input(&self) -> In<T> {
        In(self.0)
    }

    pub fn cast<U>(&self) -> Out<U> {
        Out(self.0.cast())
    }

    pub fn pointer(&self) -> *mut T {
        self.0
    }

    pub fn host(&self) -> Option<Address> {
        // SAFETY: the host vouches for the memory as OpenCL requires.
        unsafe { Address::from_host(self.0.cast()) }
    }

    pub fn address(&self, name: &str) -> Result<Address> {
        self.host().ok_or_else(|| null_argument(name))
    }

    pub fn require(&self, name: &str) -> Result {
        self.address(name).map(drop)
    }

    pub fn set(&self, value: T) {
        self.set_all([value]);
    }

    /// Takes nothing from `values` if the pointer is null.
    pub fn set_all(&self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            for (index, value) in values.into_iter().enumerate() {
                // SAFETY: the host vouches for the room, and the caller has checked its size.
                unsafe { self.0.add(index).write_unaligned(value) };
            }
        }
    }
}

impl In<*mut u8> {
    /// The host's places for `count` results.
    pub fn destinations(self, count: usize) -> impl Iterator<Item = Out<u8>> {
        self.items(count).into_iter().flatten().map(Out)
    }
}

impl<T> In<*const T> {
    /// For a list of pointers, which the host vouches for too.
    pub fn nested(&self) -> In<In<T>> {
        self.cast()
    }
}

impl UserData {
    pub fn get(self) -> *mut c_void {
        self.0
    }

    pub fn check_has_callback<F>(self, callback: &Option<F>) -> Result {
        let alone = callback.is_none() && !self.0.is_null();
        ensure!(!alone, CL_INVALID_VALUE, "user_data is {:?}, and pfn_notify is NULL", self.0);
        Ok(())
    }
}

pub fn required_callback<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| null_argument("the callback"))
}

/// The pairs of a list from [`In::terminated`]. A repeated name is an error with `code`.
pub fn property_pairs<T>(list: &[T], code: cl_int) -> Result<&[[T; 2]]>
where
    T: PartialEq + std::fmt::LowerHex,
{
    let pairs = list.as_chunks().0;
    for (index, [name, _]) in pairs.iter().enumerate() {
        let repeated = pairs[..index].iter().any(|[earlier, _]| earlier == name);
        ensure!(!repeated, code, "properties has {name:#x} more than once");
    }
    Ok(pairs)
}
