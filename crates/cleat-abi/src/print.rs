//! How a kernel hands `printf`'s arguments to the host.

/// One argument after the format, as the caller passed it. A scalar has had C's default promotions.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug)]
pub struct PrintArg {
    /// [`INTEGER`], [`FLOAT`] or [`POINTER`].
    pub class: u32,
    pub element_bytes: u16,
    /// 1 for a scalar.
    pub elements: u16,
    pub data: [u8; 128],
}

pub const INTEGER: u32 = 0;
pub const FLOAT: u32 = 1;
pub const POINTER: u32 = 2;
