//! What builds, what does not, and what the log says.

use std::fs;

use cleat_abi::features::Family::Cpu;
use cleat_client::FailureKind;

use crate::{PLUS_ONE, SHARED, assert_has, build, errors, showing, shown};

#[test]
fn an_error_has_line_column_and_excerpt() {
    let log = errors("\nkernel void k(global int *p) { *p = ; }", "");
    let expected = "\
<source>:2:37: error: expected expression
    2 | kernel void k(global int *p) { *p = ; }
      |                                     ^
";
    assert_eq!(log, expected);
}

#[test]
fn an_error_found_after_clang_looks_the_same() {
    let log =
        errors("int nowhere(int);\r\nkernel void k(global int *p) { *p = nowhere(1); }\r\n", "");
    let expected = "\
<source>:2:37: error: the function 'nowhere' is not defined
    2 | kernel void k(global int *p) { *p = nowhere(1); }
      |                                     ^
";
    assert_eq!(log, expected);
}

#[test]
fn what_could_not_run_does_not_build() {
    let cases = [
        ("extern constant int v;", "*p = v;", "2:6: error: the variable 'v' is not defined"),
        (
            "extern constant int v; constant int *constant w = &v;",
            "*p = *w;",
            "variable 'v' is not",
        ),
        (
            "int f(int n) { return n ? f(n - 1) : 0; }",
            "*p = f(*p);",
            "1:27: error: this call to 'f'",
        ),
        ("int f(); int g() { return f(); } int f() { return g(); }", "*p = f();", "is recursive"),
        ("", "k(p);", "2:1: error: this call to 'k' is recursive"),
        ("", r#"__asm__("nop");"#, "2:1: error: inline assembly is not supported"),
        ("", "*p = __builtin_sinf(*p);", "2:6: error: this __builtin_ function is not supported"),
        ("", "if (*p) __builtin_trap();", "it needs 'llvm.trap'"),
        ("", "*p = __builtin_fmodf(*p, 3);", "use fmod"),
        ("", "*p = *(int *)__builtin_alloca(*p);", "private memory must have a constant size"),
        ("", "local int a[1 << 30]; *p = a[0];", "4294967296 bytes of local variables"),
        ("", "int a[1L << 40]; *p = a[*p];", "bytes of private variables, and the limit is"),
    ];
    for (before, body, message) in cases {
        let source = format!("{before} kernel void k(global int *p) {{\n{body}\n}}");
        assert_has(&errors(source, ""), message);
    }
    let counter = "global int counts[1 << 29]; kernel void k() { counts[1]++; }";
    assert_has(&errors(counter, "-cl-std=CL2.0"), "bytes of variables, and the limit is");
    let odd = "__attribute__((intel_reqd_sub_group_size(12))) kernel void k() {}";
    assert_has(&errors(odd, ""), "requires sub-groups of 12, and this device has the sizes [4, 8,");
    let pipe = "kernel void k(read_only pipe int numbers) {}";
    assert_has(&errors(pipe, "-cl-std=CL2.0"), "the argument 'numbers' is of a kind");
}

#[test]
fn loose_ends_that_no_kernel_reaches_are_harmless() {
    let helpers = "int nowhere(); int a() { return nowhere(); } int b() { return b(); }\n";
    assert_eq!(build(helpers.to_owned() + PLUS_ONE, "").log, "");
}

#[test]
fn old_habits_are_warnings_unless_warnings_are_errors() {
    let habits = [
        "kernel void k(global float *p) { global int *q = p; *q = 1; }",
        "kernel void k(global long *p) { *p = p; }",
        "f() { return 1; } kernel void k(global int *p) { *p = f(); }",
        "int f() { return; } kernel void k() { f(); }",
    ];
    for source in habits {
        assert_has(&build(source, "").log, "warning: ");
        assert_eq!(build(source, "-w").log, "");
        assert_has(&errors(source, "-Werror"), "error: ");
    }
}

#[test]
fn inline_needs_no_second_definition() {
    let source =
        "inline int f(int x) { return x; } inline kernel void k(global int *p) { *p = f(1); }";
    assert!(build(source, "-cl-opt-disable").binary.kernel("k").is_some());
}

#[test]
fn an_own_overload_leaves_the_built_in_ones_in_sight() {
    let source = "typedef struct { int a; } box;
        __attribute__((overloadable)) box min(box x, box y) { return (box){min(x.a, y.a)}; }
        __attribute__((overloadable)) char max(char x, char y) { return 0; }
        _Static_assert(sizeof(max(1L, 2L)) == 8 && sizeof(max((char)1, (char)2)) == 1, \"\");
        kernel void k(global box *p) { *p = min(p[0], p[1]); }";
    assert_eq!(build(source, "").log, "");
}

#[test]
fn macros_describe_the_language_and_the_device() {
    for (option, version) in [("", 120), ("1.0", 100), ("1.1", 110), ("2.0", 200), ("3.0", 300)] {
        let option = if option.is_empty() { String::new() } else { format!("-cl-std=CL{option}") };
        assert_eq!(shown(&build(showing("__OPENCL_C_VERSION__"), &option)), version);
    }
    let language = cleat_abi::features::CPU;
    let offered = || language.extensions.iter().chain(language.features).copied();
    let others = ["__ENDIAN_LITTLE__", "__IMAGE_SUPPORT__", "__OPENCL_VERSION__", "CL_VERSION_3_0"];
    let known_to_clang =
        ["cl_khr_subgroups", "cl_intel_subgroups", "__opencl_c_pipes", "cl_amd_media_ops"];
    for name in offered().chain(others).chain(known_to_clang) {
        let source = format!("#ifdef {name}\n{}\n#else\n{}\n#endif", showing("2"), showing("1"));
        let is_expected = offered().chain(others).any(|offered| offered == name);
        assert_eq!(shown(&build(source, "-cl-std=CL3.0")) == 2, is_expected, "{name}");
    }
}

#[test]
fn options_reach_the_source() {
    let cases = [
        ("V", r#"-D V="3 + 4""#, 7),
        ("sizeof(V)", r#"-DV=\"abcdef\""#, 7),
        ("V - 'a'", "-DV='h'", 7),
        ("F(3)", "-DF(x)=x+4 -DV -UV", 7),
        ("sizeof(1.0)", "", 8),
        ("sizeof(1.0)", "-cl-single-precision-constant", 4),
        ("__FAST_RELAXED_MATH__", "-cl-fast-relaxed-math", 1),
    ];
    for (expression, options, value) in cases {
        assert_eq!(shown(&build(showing(expression), options)), value, "{options}");
    }
    let all = "-cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt -cl-opt-disable -g -O3 \
        -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp -cl-mad-enable \
        -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only -cl-kernel-arg-info";
    assert_eq!(build(PLUS_ONE, all).log, "");
    let failure = SHARED.build(Cpu, PLUS_ONE.as_bytes(), "-w -fast").unwrap_err();
    assert_eq!(
        (failure.kind, &*failure.log),
        (FailureKind::Options, "error: unknown option \"-fast\"\n")
    );
}

#[test]
fn sources_and_headers_work_as_people_save_them() {
    let folder = tempfile::Builder::new().prefix("my en-têtes ").tempdir().unwrap();
    let options = format!("-I \"{}\"", folder.path().display());
    let definitions: [&[u8]; 5] = [
        b"\xef\xbb\xbf#define V 7\n",
        b"#define V 3 + \\\r\n 4\r\n// text\r\n",
        b"/* \xa9 caf\xe9 */\n// \xfc\xff\xc3\n#define V 7\n",
        b"#define V 7\r// only carriage returns\r",
        b"#define V 7\n\0",
    ];
    for definition in definitions {
        fs::write(folder.path().join("v.h"), definition).unwrap();
        for start in [definition, b"#include \"v.h\"\n"] {
            for end in ["", "\n", "\n\0", " // no final newline"] {
                let built =
                    build([start, showing("V").as_bytes(), end.as_bytes()].concat(), &options);
                assert_eq!((shown(&built), &*built.log), (7, ""), "{}", start.escape_ascii());
            }
        }
    }

    let units = || "\u{feff}int f();".encode_utf16();
    let little: Vec<_> = units().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = units().flat_map(u16::to_be_bytes).collect();
    for text in [&little, &big, &little[2..], &big[2..]] {
        assert_eq!(errors(text, ""), "<source>: error: the text is in UTF-16; save it as UTF-8\n");
        fs::write(folder.path().join("v.h"), text).unwrap();
        assert_has(&errors("#include <v.h>", &options), "v.h: error: the text is in UTF-16");
    }
}

#[test]
fn a_header_is_read_once_under_any_name_and_quoted_in_errors() {
    let folder = tempfile::tempdir().unwrap();
    let header = "#pragma once\nint nowhere();\nint f() { return nowhere(); }\n";
    fs::write(folder.path().join("a.h"), header).unwrap();
    std::os::unix::fs::symlink("a.h", folder.path().join("b.h")).unwrap();
    let source = "#include \"a.h\"\n#include \"b.h\"\nkernel void k() { f(); }";
    let log = errors(source, &format!("-I{}", folder.path().display()));
    assert_has(&log, "a.h:3:18: error: the function 'nowhere' is not defined\n    3 | int f() {");
    assert_eq!(log.matches("error").count(), 1, "{log}");
}

#[test]
fn an_endless_file_is_not_read() {
    assert_has(&errors("#include \"/dev/zero\"", ""), "/dev/zero: error: this is not a plain file");
}

#[test]
fn nesting_has_a_limit() {
    let nested = |open: &str, close: &str, depth| {
        let (open, close) = (open.repeat(depth), close.repeat(depth));
        format!("kernel void k(global int *p) {{ *p = {open}1{close}; }}")
    };
    build(nested("(", ")", 2000), "");
    build(nested("~", "", 5000), "");
    build(nested("*p + ", "", 20_000), "");
    assert_has(&errors(nested("(", ")", 100_000), ""), "nesting level exceeded maximum of 2048");
    for open in ["~", "(int)", "*p = "] {
        assert_has(
            &errors(nested(open, "", 1_000_000), ""),
            "error: the source is nested too deeply",
        );
    }
}

#[test]
fn a_source_past_the_size_limit_is_refused() {
    let source = vec![0; cleat_abi::limits::SOURCE_BYTES as usize + 1];
    assert_has(&errors(source, ""), "the source has 268435457 bytes, and the limit is 268435456");
}
