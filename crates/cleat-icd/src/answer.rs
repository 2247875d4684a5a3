//! The results of the `clGet…Info` calls.

use std::ffi::c_void;

use cleat_runtime::{Error, Result, ensure, error};
use opencl_sys::*;

use crate::handle::{Handle, Object};
use crate::pointer::Out;

/// The bytes of one result.
pub struct Answer(Vec<u8>);

/// A value with a C form.
pub trait Encode {
    fn encode(&self, bytes: &mut Vec<u8>);
}

pub fn answer(value: impl Encode) -> Answer {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    Answer(bytes)
}

/// A C string, from bytes that need not be UTF-8.
pub fn text(text: impl AsRef<[u8]>) -> Answer {
    Answer([text.as_ref(), b"\0"].concat())
}

pub fn bytes(bytes: impl Into<Vec<u8>>) -> Answer {
    Answer(bytes.into())
}

pub const NOTHING: Answer = Answer(Vec::new());

pub fn unknown_query(name: cl_uint) -> Error {
    error!(CL_INVALID_VALUE, "param_name {name:#x} is not a query for this kind of object")
}

impl Answer {
    pub fn deliver(self, room: usize, value: Out<c_void>, size_ret: Out<usize>) -> Result {
        check_room(self.0.len(), room, value)?;
        size_ret.set(self.0.len());
        value.cast().set_all(self.0);
        Ok(())
    }
}

pub fn check_room(needed: usize, room: usize, value: Out<c_void>) -> Result {
    ensure!(
        value.is_null() || needed <= room,
        CL_INVALID_VALUE,
        "param_value_size is {room}, and the value has {needed} bytes"
    );
    Ok(())
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Encode for $number {
            fn encode(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_ne_bytes());
            }
        }
    )*};
}

numbers!(i32 u32 u64 isize usize);

impl Encode for bool {
    fn encode(&self, bytes: &mut Vec<u8>) {
        cl_bool::from(*self).encode(bytes);
    }
}

impl<T: Object> Encode for Handle<T> {
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.raw().addr().encode(bytes);
    }
}

impl<T: Encode> Encode for &[T] {
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|item| item.encode(bytes));
    }
}

impl<T: Encode, const N: usize> Encode for [T; N] {
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.as_slice().encode(bytes);
    }
}

pub fn list<T: Encode>(items: impl IntoIterator<Item = T>) -> Answer {
    answer(items.into_iter().collect::<Vec<_>>().as_slice())
}

pub const fn version(major: u32, minor: u32) -> cl_version {
    major << (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS) | minor << CL_VERSION_PATCH_BITS
}

/// A `cl_name_version`.
pub struct Versioned(pub &'static str, pub cl_version);

impl Encode for Versioned {
    fn encode(&self, bytes: &mut Vec<u8>) {
        self.1.encode(bytes);
        bytes
            .extend(self.0.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
    }
}
