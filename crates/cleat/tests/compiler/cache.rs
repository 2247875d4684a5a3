//! The disk cache, and the faults that must not change a result.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use cleat_abi::code::{Settings, Variant};
use cleat_abi::features::Family::Cpu;
use cleat_client::{Compiler, Config};

use crate::workers::Logged;
use crate::{PLUS_ONE, config, generate, showing, shown};

fn cached(folder: &Path) -> Compiler {
    Compiler::new(config(Some(folder)))
}

/// Can answer from the cache alone.
fn without_worker(folder: &Path) -> Compiler {
    Compiler::new(Config { executable: folder.join("absent"), ..config(Some(folder)) })
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "entry")).collect()
}

#[test]
fn a_hit_needs_no_worker_and_any_other_input_misses() {
    let folder = tempfile::tempdir().unwrap();
    let (first, later) = (cached(folder.path()), without_worker(folder.path()));
    let source = format!("#warning kept\n{PLUS_ONE}");
    let built = first.build(Cpu, source.as_bytes(), "").unwrap();
    let code = generate(&first, &built).unwrap();
    assert_eq!(later.build(Cpu, source.as_bytes(), "").as_ref(), Ok(&built));
    assert_eq!(generate(&later, &built), Ok(code));

    assert!(later.build(Cpu, source.as_bytes(), "-DX").is_err());
    assert!(later.compile(Cpu, source.as_bytes(), "", &[]).is_err());
    let large = Variant { large: true, ..Variant::default() };
    assert!(later.generate(&built.binary, "k", &large, &Settings::default()).is_err());
    let narrow = Settings { width: Some(1), ..Settings::default() };
    assert!(later.generate(&built.binary, "k", &Variant::default(), &narrow).is_err());
    let other_build = Config { build_id: "other".into(), ..config(Some(folder.path())) };
    assert!(Compiler::new(other_build).build(Cpu, source.as_bytes(), "").is_err());
}

#[test]
fn headers_that_change_appear_or_go_are_noticed() {
    let root = tempfile::tempdir().unwrap();
    let [cache, early, late] = ["cache", "early", "late"].map(|name| root.path().join(name));
    let options = format!("-I{} -I{}", early.display(), late.display());
    let source =
        format!("#include <v.h>\n#if __has_include(<w.h>)\n#define V 9\n#endif\n{}", showing("V"));
    let compiler = cached(&cache);
    let expect = |value| {
        assert_eq!(shown(&compiler.build(Cpu, source.as_bytes(), &options).unwrap()), value);
        assert_eq!(
            shown(&without_worker(&cache).build(Cpu, source.as_bytes(), &options).unwrap()),
            value
        );
    };
    let define = |folder: &Path, value| {
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("v.h"), format!("#define V {value}")).unwrap();
        expect(value);
    };
    define(&late, 1);
    define(&late, 2);
    define(&early, 3);
    fs::remove_file(early.join("v.h")).unwrap();
    expect(2);
    define(&early, 4);
    fs::write(late.join("w.h"), "").unwrap();
    expect(9);
}

#[test]
fn a_source_that_reads_the_clock_is_not_cached() {
    let folder = tempfile::tempdir().unwrap();
    cached(folder.path()).build(Cpu, b"constant char made[] = __TIME__;", "").unwrap();
    assert_eq!(entries(folder.path()), [] as [PathBuf; 0]);
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let compiler = cached(folder.path());
    let source = showing("1");
    compiler.build(Cpu, source.as_bytes(), "").unwrap();
    let path = entries(folder.path()).remove(0);
    compiler.build(Cpu, showing("2").as_bytes(), "").unwrap();
    let other = entries(folder.path()).into_iter().find(|other| *other != path).unwrap();

    let sound = fs::read(&path).unwrap();
    let mut flipped = sound.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for damaged in [&[][..], &sound[..sound.len() / 2], &flipped, &fs::read(other).unwrap()] {
        fs::write(&path, damaged).unwrap();
        fs::write(folder.path().join("ledger"), damaged).unwrap();
        assert!(without_worker(folder.path()).build(Cpu, source.as_bytes(), "").is_err());
        assert_eq!(shown(&compiler.build(Cpu, source.as_bytes(), "").unwrap()), 1);
        assert_eq!(fs::read(&path).unwrap(), sound);
    }
}

#[test]
fn it_is_private_and_trusts_nothing_that_others_can_write() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("new/cache");
    cached(&folder).build(Cpu, PLUS_ONE.as_bytes(), "").unwrap();
    let entry = entries(&folder).remove(0);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&folder), mode(&entry)), (0o700, 0o600));
    fs::set_permissions(&entry, fs::Permissions::from_mode(0o666)).unwrap();
    assert!(without_worker(&folder).build(Cpu, PLUS_ONE.as_bytes(), "").is_err());
}

#[test]
fn a_folder_that_cannot_be_made_changes_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let built = cached(&file.path().join("cache")).build(Cpu, showing("5").as_bytes(), "").unwrap();
    assert_eq!(shown(&built), 5);
}

#[test]
fn it_stays_under_its_cap_and_removes_only_its_own_files() {
    const CAP: u64 = 40 << 10;
    let folder = tempfile::tempdir().unwrap();
    let (notes, partial) =
        (folder.path().join("notes.entry.txt"), folder.path().join(".tmp12.partial"));
    fs::write(&notes, "the user's").unwrap();
    fs::write(&partial, "left by a process that was killed").unwrap();
    let compiler = Compiler::new(Config { cache_bytes: CAP, ..config(Some(folder.path())) });
    for value in 1..40 {
        let source = showing(&value.to_string());
        compiler.build(Cpu, source.as_bytes(), "").unwrap();
        let sizes =
            entries(folder.path()).into_iter().map(|path| fs::metadata(path).unwrap().len());
        assert!(sizes.sum::<u64>() <= CAP);
        assert_eq!(
            shown(&without_worker(folder.path()).build(Cpu, source.as_bytes(), "").unwrap()),
            value
        );
    }
    assert!(notes.exists() && !partial.exists());
}

#[test]
fn clients_that_miss_together_compile_once() {
    let logged = Logged::new();
    let cache = logged.folder().join("cache");
    thread::scope(|scope| {
        for _ in 0..6 {
            let compiler = Compiler::new(logged.config(Some(&cache)));
            scope.spawn(move || compiler.build(Cpu, PLUS_ONE.as_bytes(), "").unwrap());
        }
    });
    assert_eq!(logged.started().len(), 1);
}
