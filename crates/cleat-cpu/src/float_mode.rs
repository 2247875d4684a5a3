//! The floating-point mode that kernels run in: round to nearest, denormals kept, no traps.

use std::arch::asm;

/// Holds the default mode on this thread. Dropping it restores the host's mode and status flags.
pub struct DefaultFloatMode(Mode);

impl DefaultFloatMode {
    pub fn enter() -> Self {
        let host = Mode::current();
        Mode::DEFAULT.install();
        Self(host)
    }

    /// Reads and writes denormal numbers as zero until this is dropped.
    pub fn flush_denormals(&self) {
        Mode::FLUSHING.install();
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        self.0.install();
    }
}

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Mode {
    sse: u32,
    /// Kernels have no x87 code, but the C library rounds `printf`'s digits by this word.
    x87: u16,
}

#[cfg(target_arch = "x86_64")]
impl Mode {
    const DEFAULT: Self = Self { sse: 0x1f80, x87: 0x037f };
    /// Adds "flush to zero" and "denormals are zeros".
    const FLUSHING: Self = Self { sse: 0x9fc0, ..Self::DEFAULT };

    fn current() -> Self {
        let mut mode = Self::DEFAULT;
        // SAFETY: Each instruction writes one field.
        unsafe {
            asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &mut mode.sse, in(reg) &mut mode.x87, options(nostack));
        }
        mode
    }

    fn install(&self) {
        // SAFETY: The mode is one of the constants, or one that this thread had before.
        unsafe {
            asm!("ldmxcsr [{}]", "fldcw [{}]", in(reg) &self.sse, in(reg) &self.x87, options(nostack));
        }
    }
}

#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Mode {
    control: u64,
    status: u64,
}

#[cfg(target_arch = "aarch64")]
impl Mode {
    const DEFAULT: Self = Self { control: 0, status: 0 };
    const FLUSHING: Self = Self { control: 1 << 24, status: 0 };

    fn current() -> Self {
        let (control, status);
        // SAFETY: Reading these registers has no effect.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack))
        };
        Self { control, status }
    }

    fn install(&self) {
        // SAFETY: The mode is one of the constants, or one that this thread had before.
        unsafe {
            asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status, options(nostack));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_mode_comes_back() {
        #[cfg(target_arch = "x86_64")]
        let upward = Mode { sse: 0x5f80, x87: 0x0b7f };
        #[cfg(target_arch = "aarch64")]
        let upward = Mode { control: 1 << 22, status: 0 };

        let _restore = DefaultFloatMode::enter();
        upward.install();
        let guard = DefaultFloatMode::enter();
        assert_eq!(Mode::current(), Mode::DEFAULT);
        drop(guard);
        assert_eq!(Mode::current(), upward);
    }
}
