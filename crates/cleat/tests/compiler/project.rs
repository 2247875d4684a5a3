//! `cleat.toml`, as the command line reads it.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{CLEAT, assert_has};

/// Runs `cleat build` in `folder`, and returns what it prints.
fn build(folder: &Path, words: &[&str]) -> String {
    let mut command = Command::new(CLEAT);
    command.current_dir(folder).env("CLEAT_CACHE_MEGABYTES", "0").arg("build").args(words);
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn the_narrowest_setting_wins() {
    let root = tempfile::tempdir().unwrap();
    let [kernels, headers] = ["kernels", "o'neill's \"headers\""].map(|it| root.path().join(it));
    let source = "#include \"h.h\"\nkernel void k(global int *p) { *p = BASE + N; }";
    for (folder, name, text) in [
        (&kernels, "a.cl", source),
        (&kernels, "b.cl", source),
        (&headers, "h.h", "#define BASE 7000"),
    ] {
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
    let settings = r#"target = ["x86-64", "sm_90"]
        options = "-Werror"
        define = ["N=(0 + 1)"]
        include = ["o'neill's \"headers\""]
        [files."./kernels/b.cl"]
        define = ["N=3"]
        target = "cortex-a53"
        [files.kernels]
        define = ["N=2"]
        [files.kern]
        define = ["N=9"]"#;
    let saved = [b"\xef\xbb\xbf# caf\xe9\r\n", settings.replace('\n', "\r\n").as_bytes()].concat();
    fs::write(root.path().join("cleat.toml"), saved).unwrap();

    assert_has(&build(&kernels, &["a.cl", "--emit=asm"]), "7002");
    let other = build(&headers, &["../kernels/b.cl", "--emit=ir"]);
    assert!(other.contains("7003") && other.contains("aarch64"), "{other}");
    let chosen = build(&kernels, &["b.cl", "--emit=ir", "-DN=4", "--target=x86-64"]);
    assert!(chosen.contains("7004") && chosen.contains("x86_64"), "{chosen}");
    assert_has(&build(&kernels, &["a.cl", "--no-config"]), "'h.h' file not found");
}

#[test]
fn a_mistake_is_named_in_one_line() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), "").unwrap();
    for (settings, cause) in [
        ("\ntarget = 3", "line 2: expected a target's name, or a list of names"),
        ("target = 'z80'", "there is no target \"z80\""),
        ("options = '-fast'", "unknown option \"-fast\""),
        ("local-size = [0]", "local-size must list one to three sizes"),
        ("local-size = [4096, 4096]", "local-size has more than 4096 work-items"),
        ("global-size = [9223372036854775807]", "global-size has a size above"),
        ("[arguments]\nn = 'many'", "line 2: expected a number"),
        ("[files", "line 1: "),
    ] {
        fs::write(folder.path().join("cleat.toml"), settings).unwrap();
        let printed = build(folder.path(), &["k.cl"]);
        assert_has(&printed, &format!("cleat.toml: {cause}"));
        assert_eq!(printed.lines().count(), 1, "{printed}");
    }
}
