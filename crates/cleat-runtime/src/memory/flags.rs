//! The rules for `cl_mem_flags`.

use opencl_sys::*;

use crate::{Result, ensure};

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const STORAGE: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Flags that are known and do not contradict each other.
#[derive(Clone, Copy, Debug)]
pub struct Flags(cl_mem_flags);

impl Flags {
    pub fn new(flags: cl_mem_flags) -> Result<Self> {
        let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | STORAGE);
        ensure!(unknown == 0, CL_INVALID_VALUE, "flags {flags:#x} has unknown bits {unknown:#x}");
        for (group, names) in [
            (KERNEL_ACCESS, "CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY and CL_MEM_READ_ONLY"),
            (
                HOST_ACCESS,
                "CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY and CL_MEM_HOST_NO_ACCESS",
            ),
            (STORAGE & !CL_MEM_COPY_HOST_PTR, "CL_MEM_USE_HOST_PTR and CL_MEM_ALLOC_HOST_PTR"),
            (STORAGE & !CL_MEM_ALLOC_HOST_PTR, "CL_MEM_USE_HOST_PTR and CL_MEM_COPY_HOST_PTR"),
        ] {
            let count = (flags & group).count_ones();
            ensure!(count <= 1, CL_INVALID_VALUE, "flags {flags:#x} has more than one of {names}");
        }
        Ok(Self(flags))
    }

    pub fn bits(self) -> cl_mem_flags {
        self.0
    }

    pub(crate) fn has(self, any: cl_mem_flags) -> bool {
        self.0 & any != 0
    }

    pub(super) fn check_host_ptr(self, given: bool) -> Result {
        let needed = self.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        let (pointer, verb) = if given { ("not NULL", "lacks") } else { ("NULL", "has") };
        ensure!(
            given == needed,
            CL_INVALID_HOST_PTR,
            "host_ptr is {pointer}, and flags {:#x} {verb} CL_MEM_USE_HOST_PTR or \
             CL_MEM_COPY_HOST_PTR",
            self.0
        );
        Ok(())
    }

    /// The flags of a sub-buffer or image that shares the storage of `parent`.
    pub(super) fn inherit(self, parent: Self) -> Result<Self> {
        let (own, parent) = (self.0, parent.0);
        ensure!(
            own & STORAGE == 0,
            CL_INVALID_VALUE,
            "flags {own:#x} has a HOST_PTR flag, but the storage is the parent's"
        );
        let narrows = |group: cl_mem_flags, widest, narrowest| {
            [0, widest].contains(&(parent & group))
                || [0, narrowest, parent & group].contains(&(own & group))
        };
        ensure!(
            narrows(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0)
                && narrows(HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS),
            CL_INVALID_VALUE,
            "flags {own:#x} allows an access that the parent's flags {parent:#x} forbid"
        );
        let pick = |group| if own & group == 0 { parent & group } else { own & group };
        Ok(Self(pick(KERNEL_ACCESS) | pick(HOST_ACCESS) | pick(STORAGE)))
    }

    pub(crate) fn check_host_read(self) -> Result {
        let forbidden = self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
        ensure!(!forbidden, CL_INVALID_OPERATION, "flags {:#x} forbid the host to read", self.0);
        Ok(())
    }

    pub(crate) fn check_host_write(self) -> Result {
        let forbidden = self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
        ensure!(!forbidden, CL_INVALID_OPERATION, "flags {:#x} forbid the host to write", self.0);
        Ok(())
    }
}
