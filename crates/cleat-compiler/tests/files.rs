//! Checks what the compiler makes of kernels. Results are checked by `tests/cases` and the fuzzer.
//!
//! Each file in `files/` holds one kernel, and comments that say what it must become:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `// target: avx2, neon` | the targets, of `sse2`, `avx2`, `avx512` and `neon`; all by default |
//! | `// options: -cl-std=CL3.0` | the build's options |
//! | `// local: 16, 16` | the local size; any by default |
//! | `// variant: streams` | or `large`, or `aliased` |
//! | `// width: 32` | the widest vector; more than 1 by default |
//! | `// dimension: 1`, `// merges: true` | as in the code's description |
//! | `// asm: REGEX`, `// no-asm: REGEX` | and likewise `ir` and `no-ir` |
//! | `CODE // remark: TEXT` | a remark on that line holds the text |
//!
//! A key such as `asm(avx2)` applies to that target alone.

use std::path::{Path, PathBuf};

use cleat_abi::code::{Code, Processor, Settings, Variant};
use cleat_abi::features::Family;
use cleat_compiler::cpu::{Job, Listing, list};
use regex_lite::Regex;

const TARGETS: [(&str, &str); 4] =
    [("sse2", "x86-64"), ("avx2", "x86-64-v3"), ("avx512", "x86-64-v4"), ("neon", "neoverse-n1")];

/// A line with this remark is a failure, unless its comment expects it.
const BY_LANE: &str = "one work-item at a time";

fn compile(source: &str, target: &str, variant: &Variant, listing: Listing) -> (String, Code) {
    let options = source.lines().find_map(|line| line.strip_prefix("// options: ")).unwrap_or("");
    let built = cleat_compiler::build(Family::Cpu, source.as_bytes(), options)
        .unwrap_or_else(|f| panic!("{f}"));
    let kernel = &built.binary.kernels()[0];
    let name = TARGETS.iter().find(|known| known.0 == target).expect("a known target").1;
    let processor = Processor { name: Some(name.into()), ..Processor::default() };
    let settings = &Settings { processor, strict: true, ..Settings::default() };
    let local_size = variant.local_size.filter(|_| kernel.uses_groups);
    let variant = &Variant { local_size, ..variant.clone() };
    list(Job { bitcode: built.binary.bitcode(), kernel, variant, settings }, listing).unwrap()
}

fn kernels_in(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

/// The expectations that a file does not meet on one target.
fn unmet(source: &str, target: &str) -> Vec<String> {
    let directive = Regex::new(r"// ([a-z-]+)(?:\((\w+)\))?: (.*)").unwrap();
    let directives: Vec<(u32, &str, &str)> = (1..)
        .zip(source.lines())
        .filter_map(|(line, text)| Some((line, directive.captures(text)?)))
        .filter(|(_, found)| found.get(2).is_none_or(|only| only.as_str() == target))
        .map(|(line, found)| (line, found.get(1).unwrap().as_str(), found.get(3).unwrap().as_str()))
        .collect();
    let value = |key: &str| directives.iter().find(|found| found.1 == key).map(|found| found.2);
    if value("target").is_some_and(|targets| targets.split(", ").all(|one| one != target)) {
        return Vec::new();
    }
    let size = |text: &str, d| text.split(", ").nth(d).map_or(1, |n| n.parse().unwrap());
    let variant = Variant {
        local_size: value("local").map(|text| [0, 1, 2].map(|d| size(text, d))),
        large: value("variant") == Some("large"),
        streams: value("variant") == Some("streams"),
        disjoint: value("variant") != Some("aliased"),
        ..Variant::default()
    };
    let (ir, _) = compile(source, target, &variant, Listing::Ir);
    let (assembly, code) = compile(source, target, &variant, Listing::Assembly);

    let mut unmet = Vec::new();
    if value("width").is_none() && code.width == 1 {
        unmet.push(format!("width 1: {:?}", code.remarks));
    }
    let by_lane = code.remarks.iter().filter(|remark| remark.text.contains(BY_LANE));
    for remark in by_lane.filter(|r| !directives.contains(&(r.line, "remark", BY_LANE))) {
        unmet.push(format!("line {} {}", remark.line, remark.text));
    }
    for &(line, key, value) in &directives {
        let found_in = |text| Regex::new(value).unwrap().is_match(text);
        let holds = match key {
            "target" | "options" | "local" | "variant" => true,
            "width" => value == code.width.to_string(),
            "dimension" => value == code.dimension.to_string(),
            "merges" => value == code.merges_groups.to_string(),
            "asm" => found_in(&assembly),
            "no-asm" => !found_in(&assembly),
            "ir" => found_in(&ir),
            "no-ir" => !found_in(&ir),
            "remark" => code.remarks.iter().any(|r| r.line == line && r.text.contains(value)),
            _ => panic!("line {line} has the unknown key {key}"),
        };
        if !holds {
            let remarks: Vec<_> =
                code.remarks.iter().filter(|remark| remark.line == line).collect();
            unmet.push(format!("line {line}, {key}: {value} (width {}, {remarks:?})", code.width));
        }
    }
    unmet
}

#[test]
fn kernels_become_what_their_comments_say() {
    let mut failures = Vec::new();
    for path in kernels_in("tests/files") {
        let source = std::fs::read_to_string(&path).unwrap();
        for (target, _) in TARGETS {
            let name = path.file_name().unwrap().display();
            failures.extend(
                unmet(&source, target).iter().map(|what| format!("{name} on {target}: {what}")),
            );
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn the_benchmarks_use_whole_registers_on_every_target() {
    for path in kernels_in("../../bench/suite") {
        let source = std::fs::read_to_string(&path).unwrap();
        let local_size =
            Some(if source.contains("get_local_id(1)") { [16, 16, 1] } else { [256, 1, 1] });
        for (target, register) in
            [("sse2", "%xmm"), ("avx2", "%ymm"), ("avx512", "%zmm"), ("neon", ".4s")]
        {
            let variant = Variant { local_size, disjoint: true, ..Variant::default() };
            let (assembly, code) = compile(&source, target, &variant, Listing::Assembly);
            let by_lane = code.remarks.iter().any(|remark| remark.text.contains(BY_LANE));
            assert!(
                !by_lane || source.contains("atomic_"),
                "{path:?} on {target}: {:?}",
                code.remarks
            );
            assert!(code.width > 1 && assembly.contains(register), "{path:?} on {target}");
        }
    }
}

#[test]
fn math_functions_stay_vector_code() {
    const UNARY: &str = "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc exp exp10 exp2 \
        expm1 floor lgamma log log10 log1p log2 rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc";
    const BINARY: &str = "atan2 fdim fmax fmod hypot nextafter pow powr remainder";
    let unary = UNARY.split_whitespace().map(|name| format!("{name}(x)"));
    let calls: Vec<_> =
        unary.chain(BINARY.split(' ').map(|name| format!("{name}(x, y)"))).collect();
    // A widened function has its width at the end of its name.
    let call = Regex::new(r#"call [^@\n]*@"?([\w.]+)"#).unwrap();
    let is_wide = Regex::new(r"^llvm\.|\.x\d+(\.\d+)?$").unwrap();
    for ty in ["float", "double"] {
        for expression in &calls {
            let source = format!(
                "kernel void k(global {ty} *a, global {ty} *b) {{
                    size_t i = get_global_id(0); {ty} x = a[i], y = b[i]; a[i] = {expression};
                }}"
            );
            let (ir, code) = compile(&source, "avx2", &Variant::default(), Listing::Ir);
            let by_lane = code.remarks.iter().any(|remark| remark.text.contains(BY_LANE));
            assert!(code.width >= 8 && !by_lane, "{ty} {expression}: {:?}", code.remarks);
            for callee in call.captures_iter(&ir) {
                assert!(is_wide.is_match(&callee[1]), "{ty} {expression} calls {}", &callee[1]);
            }
        }
    }
}

#[test]
fn a_struct_copy_takes_the_same_small_code_at_any_size() {
    let source = include_str!("files/struct-copy-is-a-loop.cl");
    let built = |rows: &str| {
        cleat_compiler::build(Family::Cpu, source.replace("[12]", rows).as_bytes(), "").unwrap()
    };
    for (_, name) in TARGETS {
        let processor = Processor { name: Some(name.into()), ..Processor::default() };
        let settings = Settings { processor, strict: true, ..Settings::default() };
        for binary in [built("[12]").binary, built("[1200]").binary] {
            let kernel = &binary.kernels()[0];
            let code = cleat_compiler::cpu::generate(
                binary.bitcode(),
                kernel,
                &Variant::default(),
                &settings,
            );
            let size = code.unwrap().object.len();
            assert!(size <= 19_000, "{size} bytes for {name}");
        }
    }
}

/// These cases run only on the host's processor.
#[test]
fn the_optional_language_compiles_for_other_processors() {
    for path in kernels_in("../../tests/cases/language") {
        let source = std::fs::read_to_string(&path).unwrap();
        let options = source.lines().find_map(|line| line.strip_prefix("build_options: "));
        let built = cleat_compiler::build(Family::Cpu, source.as_bytes(), options.unwrap_or(""));
        let binary = built.unwrap().binary;
        for (_, name) in TARGETS.into_iter().filter(|(id, _)| ["avx512", "neon"].contains(id)) {
            let processor = Processor { name: Some(name.into()), ..Processor::default() };
            let settings = Settings { processor, strict: true, ..Settings::default() };
            for kernel in binary.kernels() {
                let variant = Variant::default();
                let code =
                    cleat_compiler::cpu::generate(binary.bitcode(), kernel, &variant, &settings);
                assert!(code.is_ok(), "{} of {path:?} for {name}: {code:?}", kernel.name);
            }
        }
    }
}
