//! The linker.

use std::ffi::c_char;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::Mutex;
use std::thread;

use crate::shim::{Sink, with_arguments};

unsafe extern "C" {
    fn cleat_lld(words: *const *const c_char, count: usize, printed: Sink<'_>) -> bool;
}

const OPTIONS: &str = "ld.lld -shared --no-undefined -Bsymbolic --gc-sections --eh-frame-hdr \
    --hash-style=gnu -z now -z norelro -z noexecstack --threads=1 -o";

/// Links ELF objects into a shared object with no imports. An undefined symbol is an error.
///
/// lld resets whatever [`crate::set_options`] has set.
pub fn link_shared(objects: &[&[u8]]) -> Result<Vec<u8>, String> {
    link(objects).map_err(|error| error.to_string())
}

/// lld knows files only by path, and replaces a plain output file by renaming another. So the
/// inputs are files in memory, and the output is a pipe.
fn link(objects: &[&[u8]]) -> io::Result<Vec<u8>> {
    let inputs: Vec<_> =
        objects.iter().map(|bytes| memory_file(bytes)).collect::<Result<_, _>>()?;
    let (mut reader, writer) = io::pipe()?;
    let descriptors = [writer.as_raw_fd()].into_iter().chain(inputs.iter().map(File::as_raw_fd));
    let paths = descriptors.map(|descriptor| format!("/proc/self/fd/{descriptor}"));
    let words: Vec<_> = OPTIONS.split_whitespace().map(String::from).chain(paths).collect();

    let reading = thread::Builder::new().spawn(move || {
        let mut output = Vec::new();
        reader.read_to_end(&mut output).map(|_| output)
    })?;
    let linked = run_lld(&words);
    drop(writer);
    linked.and(reading.join().expect("reading does not panic"))
}

fn run_lld(words: &[String]) -> io::Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut printed = Vec::new();
    // SAFETY: these are `count` C strings, and the lock guards lld's global state.
    let run = |words, count| unsafe { cleat_lld(words, count, Sink::new(&mut printed)) };
    let linked = with_arguments(words, run);
    linked
        .then_some(())
        .ok_or_else(|| io::Error::other(String::from_utf8_lossy(&printed).trim_end()))
}

fn memory_file(bytes: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    let mut file = unsafe {
        match libc::memfd_create(c"object".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    file.write_all(bytes)?;
    Ok(file)
}
