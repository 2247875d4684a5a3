//! Separate compilation.

use cleat_abi::binary::{Binary, BinaryKind};
use cleat_abi::features::Family::Cpu;
use cleat_client::{FailureKind, Header};

use crate::{PLUS_ONE, SHARED, assert_has, build, generate, showing, shown};

const CALLER: &str =
    "int f(int); extern constant int v;\nkernel void k(global int *p) { *p = f(v); }";

fn object(source: &str) -> Binary {
    SHARED.compile(Cpu, source.as_bytes(), "", &[]).unwrap().binary
}

fn link_errors(sources: &[&str]) -> String {
    let objects: Vec<_> = sources.iter().map(|source| object(source)).collect();
    let failure = SHARED.link(&objects.iter().collect::<Vec<_>>(), "").unwrap_err();
    assert_eq!(failure.kind, FailureKind::Program);
    failure.log
}

#[test]
fn objects_and_libraries_link_into_a_program_that_runs() {
    let shared = "inline int same(int x) { return x; } static int own() { return 1; }";
    let function = object(&format!("{shared} int f(int x) {{ return same(x) + own(); }}"));
    let rest = format!(
        "{shared} constant int v = 3; kernel void k(global int *);
        kernel void outer(global int *p) {{ k(p); *p += same(own()); }}"
    );
    let library = SHARED.link(&[&function, &object(&rest)], "-create-library").unwrap().binary;
    assert_eq!((function.kind(), library.kind()), (BinaryKind::Object, BinaryKind::Library));

    let program = SHARED.link(&[&object(CALLER), &library], "").unwrap();
    let names: Vec<_> = program.binary.kernels().iter().map(|kernel| &kernel.name).collect();
    assert_eq!(names, ["k", "outer"]);
    generate(&SHARED, &program).unwrap();
}

#[test]
fn link_errors_have_source_lines() {
    let log = link_errors(&[CALLER]);
    assert_has(&log, "<source>:2:37: error: the function 'f' is not defined");
    assert_has(&log, "error: the variable 'v' is not defined");
    let twice = "<source>:1: error: 'k' is defined more than once\n";
    assert_eq!(link_errors(&[PLUS_ONE, PLUS_ONE]), twice);
    let other_type = "constant int v = 1; float f(float x) { return x; }";
    assert_has(&link_errors(&[CALLER, other_type]), "2:37: error: 'f' is defined with other types");
    let circle =
        "constant int v = 1; kernel void k(global int *); int f(int x) { k(0); return x; }";
    assert_has(&link_errors(&[CALLER, circle]), "is recursive");
}

#[test]
fn an_executable_cannot_be_linked_again() {
    let failure = SHARED.link(&[&build(PLUS_ONE, "").binary], "").unwrap_err();
    assert_eq!(failure.log, "error: cannot link input 0: it is an executable\n");
}

#[test]
fn bitcode_that_is_none_gives_a_log() {
    let forged = Binary::new(Cpu, BinaryKind::Object, Vec::new(), b"not bitcode");
    assert_has(&SHARED.link(&[&forged], "").unwrap_err().log, "cannot link input 0");
}

#[test]
fn given_headers_come_before_folders_and_the_first_of_a_name_counts() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.h"), "#error the disk's").unwrap();
    let headers = [
        ("a.h", "#include <lib/b.h>\n#define A 1"),
        ("a.h", "#error the second"),
        ("lib/b.h", "#include \"c.h\"\n#include \"../d.h\""),
        ("./lib/c.h", "#define C 2"),
        ("d.h", "#define D 4"),
        ("../e.h", "#define E 8"),
    ]
    .map(|(name, text)| Header { name: name.into(), text: text.into() });
    let source = format!("#include \"a.h\"\n#include \"../e.h\"\n{}", showing("A + C + D + E"));
    let options = format!("-I {}", folder.path().display());
    let object = SHARED.compile(Cpu, source.as_bytes(), &options, &headers).unwrap().binary;
    assert_eq!(shown(&SHARED.build_binary(&object, "").unwrap()), 15);
}

#[test]
fn denormals_are_flushed_only_if_every_part_allows_it() {
    let flushing = |source: &str| {
        SHARED.compile(Cpu, source.as_bytes(), "-cl-denorms-are-zero", &[]).unwrap().binary
    };
    let flushes = |other: &Binary| {
        SHARED.link(&[&flushing(PLUS_ONE), other], "").unwrap().binary.kernels()[0]
            .flushes_denormals
    };
    assert!(flushes(&flushing("")) && !flushes(&object("")));
}
