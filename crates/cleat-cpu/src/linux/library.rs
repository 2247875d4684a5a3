//! Loads a shared object from memory.
//!
//! The system's loader does the work, so debuggers and profilers see the code as any other library.

use std::ffi::{CStr, CString, c_void};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

/// `memfd_create` refuses longer names.
const MAX_NAME_BYTES: usize = 200;

pub struct Library {
    handle: NonNull<c_void>,
    /// A debugger reads parts of the object when it needs them, so its path must stay valid.
    for_debugger: Option<[File; 2]>,
}

// SAFETY: The loader's functions take a handle from any thread.
unsafe impl Send for Library {}
// SAFETY: As above.
unsafe impl Sync for Library {}

impl Library {
    /// Loads `object` under `name`. With a `folder` it goes through a file that stays there, for
    /// tools that read it later. Otherwise it needs no file system that allows writing or running.
    pub fn load(name: &str, object: &[u8], folder: Option<&Path>) -> io::Result<Self> {
        static LOADED: AtomicU64 = AtomicU64::new(0);
        let serial = LOADED.fetch_add(1, Ordering::Relaxed);
        let name: String = name
            .chars()
            .filter(|c| c.is_ascii_graphic() && *c != '/')
            .take(MAX_NAME_BYTES)
            .collect();

        if let Some(folder) = folder {
            fs::create_dir_all(folder)?;
            let path = folder.join(format!("{name}.{}.{serial}.so", std::process::id()));
            fs::write(&path, object)?;
            return Self::open(&path.canonicalize()?);
        }

        if let Some(library) = Self::load_for_perf(&name, object) {
            return Ok(library);
        }

        let name = CString::new(name)?;
        // SAFETY: The name is a C string.
        let descriptor = unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: The descriptor is new, and nothing else owns it.
        let mut file = unsafe { File::from_raw_fd(descriptor) };
        file.write_all(object)?;

        // A debugger opens this path too, so it cannot say "self". It passes through a folder's
        // descriptor, so that once the numbers are reused it leads nowhere, not to a host's pipe.
        let descriptors = Path::new("/proc").join(fs::read_link("/proc/thread-self")?).join("fd");
        let folder = File::open(&descriptors)?;
        // The loader takes equal paths for one library, so the serial number is spelled in each.
        let spelling: String =
            format!("{serial:b}").chars().map(|bit| if bit == '1' { "./" } else { "/" }).collect();
        let tail = format!("{}/{spelling}{}", folder.as_raw_fd(), file.as_raw_fd());
        let mut library = Self::open(&descriptors.join(tail))?;
        library.for_debugger = is_traced().then_some([folder, file]);
        Ok(library)
    }

    /// `perf report` reads symbols after the process has ended, so they must be in a file. `perf` tells
    /// the programs that it starts where it keeps the binaries of its recordings.
    fn load_for_perf(name: &str, object: &[u8]) -> Option<Self> {
        let folder = Path::new(&std::env::var_os("PERF_BUILDID_DIR")?).join("cleat");
        fs::create_dir_all(&folder).ok()?;
        let file = format!("{name}.{}.so", &blake3::hash(object).to_hex()[..16]);
        let path = folder.canonicalize().ok()?.join(file);
        if !fs::read(&path).is_ok_and(|kept| kept == object) {
            // Another process may be running the file, or about to load it.
            let partial = path.with_extension(format!(
                "{}.{:?}",
                std::process::id(),
                std::thread::current().id()
            ));
            fs::write(&partial, object).and_then(|()| fs::rename(partial, &path)).ok()?;
        }
        Self::open(&path).ok()
    }

    fn open(path: &Path) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: The path is a C string, and Cleat's objects run no code when loaded.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        Ok(Self { handle: NonNull::new(handle).ok_or_else(loader_error)?, for_debugger: None })
    }

    pub fn symbol(&self, name: &str) -> io::Result<NonNull<c_void>> {
        let name = CString::new(name)?;
        // SAFETY: The handle is open and the name is a C string.
        NonNull::new(unsafe { libc::dlsym(self.handle.as_ptr(), name.as_ptr()) })
            .ok_or_else(loader_error)
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: The handle is open, and is closed only here.
        unsafe { libc::dlclose(self.handle.as_ptr()) };
    }
}

fn is_traced() -> bool {
    fs::read_to_string("/proc/self/status").is_ok_and(|status| !status.contains("TracerPid:\t0\n"))
}

fn loader_error() -> io::Error {
    // SAFETY: The message is null or a C string that lasts until this thread's next loader call.
    let message = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
    io::Error::other(message.unwrap_or(c"the symbol is null").to_string_lossy())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn object_returning(value: i32) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("f.c"), format!("int f(void) {{ return {value}; }}")).unwrap();
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-nostdlib", "-fPIC", "f.c", "-o", "f.so"]);
        assert!(compiler.current_dir(&folder).status().unwrap().success());
        fs::read(folder.path().join("f.so")).unwrap()
    }

    fn call(library: &Library) -> i32 {
        // SAFETY: `f` has this type.
        let f: extern "C" fn() -> i32 =
            unsafe { std::mem::transmute(library.symbol("f").unwrap()) };
        f()
    }

    #[test]
    fn libraries_stay_apart_hold_no_descriptor_and_unload() {
        let objects = [object_returning(0), object_returning(1)];
        let load = |i: usize| Library::load("short-lived", &objects[i % 2], None).unwrap();
        let libraries: Vec<_> = (0..9).map(load).collect();
        assert_eq!(libraries.iter().map(call).collect::<Vec<_>>(), [0, 1, 0, 1, 0, 1, 0, 1, 0]);

        let targets = fs::read_dir("/proc/self/fd").unwrap().flat_map(|e| fs::read_link(e?.path()));
        assert!(!format!("{:?}", targets.collect::<Vec<_>>()).contains("short-lived"));
        let mapped = || fs::read_to_string("/proc/self/maps").unwrap().contains("short-lived");
        assert!(mapped());
        drop(libraries);
        assert!(!mapped());
    }

    #[test]
    fn a_folder_keeps_the_object() {
        let (folder, object) = (tempfile::tempdir().unwrap(), object_returning(7));
        assert_eq!(call(&Library::load("kept", &object, Some(folder.path())).unwrap()), 7);
        let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap();
        assert_eq!(fs::read(file.path()).unwrap(), object);
    }

    #[test]
    fn other_bytes_are_refused() {
        let error = Library::load("junk", &[1; 4096], None).err().unwrap();
        assert!(error.to_string().contains("ELF"), "{error}");
    }
}
