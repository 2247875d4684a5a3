//! Every function that Clang declares can be linked, and needs only what a back end provides.

use cleat_builtins::find;
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const FROM_THE_BACK_END: &str = "barrier work_group_barrier printf get_work_dim get_global_size \
    get_global_id get_local_size get_local_id get_num_groups get_group_id get_global_offset \
    get_enqueued_local_size get_global_linear_id get_local_linear_id \
    __cleat_has_fma __cleat_relaxed_math __cleat_address_space __cleat_group_scratch \
    __cleat_sub_group_width __cleat_sub_group_lane __cleat_sub_group_id \
    __cleat_sub_group_shuffle __cleat_sub_group_ballot __cleat_sub_group_barrier";

/// Those that x86 and AArch64 have as vector instructions, and `memcpy` for asynchronous copies.
const INTRINSICS: &str = "fabs sqrt fma fmuladd floor ceil trunc roundeven copysign minnum maxnum \
    smin smax umin umax abs bitreverse ctpop ctlz cttz fshl sadd.sat uadd.sat ssub.sat usub.sat \
    is.fpclass memcpy";

const LIBRARY_CALLS: &str = "memcpy memmove memset fma fmaf floor floorf ceil ceilf trunc truncf \
    rint rintf nearbyint nearbyintf roundeven roundevenf round roundf fmin fminf fmax fmaxf \
    __extendhfsf2 __truncsfhf2 __truncdfhf2 __translate_sampler_initializer \
    __to_global __to_local __to_private";

#[test]
fn every_declared_overload_links() {
    let folder = tempfile::tempdir().unwrap();
    let mut symbols: BTreeSet<_> = LIBRARY_CALLS.split(' ').map(String::from).collect();
    for standard in ["CL1.0", "CL1.2", "CL2.0", "CL3.0"] {
        symbols.extend(Clang { standard, folder: folder.path() }.declared_symbols());
    }
    assert!(symbols.len() > 13_000, "only {} overloads were found", symbols.len());

    let (mut modules, mut missing) = (BTreeSet::new(), BTreeSet::new());
    let mut linked = String::new();
    while !symbols.is_empty() {
        let mut files = Vec::new();
        for symbol in symbols {
            match find(&symbol) {
                Some(module) if modules.insert(module.as_ptr()) => {
                    files.push(folder.path().join(format!("{}.bc", modules.len())));
                    fs::write(files.last().unwrap(), module).unwrap();
                }
                Some(_) => {}
                None => _ = missing.insert(symbol),
            }
        }
        let text = disassemble(&files);
        symbols = declarations(&text).collect();
        linked += &text;
    }

    missing.retain(|symbol| {
        !FROM_THE_BACK_END.split(' ').any(|name| is_named(symbol, name))
            && !INTRINSICS.split(' ').any(|name| symbol.starts_with(&format!("llvm.{name}.")))
    });
    assert!(missing.is_empty(), "{} symbols are undefined: {missing:#?}", missing.len());
    for unwanted in ["alloca", "target(", "target-features", "target-cpu", " frem "] {
        let found = linked.lines().find(|line| line.contains(unwanted));
        assert_eq!(found, None);
    }
}

#[test]
fn other_names_are_not_found() {
    for symbol in ["", "sin", "_Z3sin", "_Z3sinff", "_Z13get_global_idj", "~"] {
        assert!(find(symbol).is_none(), "{symbol}");
    }
}

/// Clang as the front end configures it.
struct Clang<'a> {
    standard: &'a str,
    folder: &'a Path,
}

impl Clang<'_> {
    /// Clang declares a built-in only once it is named, and mangles it only once it is called.
    fn declared_symbols(&self) -> Vec<String> {
        let mut source = String::from("#define _Atomic(type) atomic_##type\n");
        for (number, (name, parameters)) in self.overloads().iter().enumerate() {
            let declared = parameters.iter().enumerate().map(|(i, kind)| format!("{kind} a{i}"));
            let declared = declared.collect::<Vec<_>>().join(", ");
            let passed: Vec<_> = (0..parameters.len()).map(|i| format!("a{i}")).collect();
            source += &format!("void f{number}({declared}) {{ {name}({}); }}\n", passed.join(", "));
        }
        let text = succeeded(self.run(&source, &["-emit-llvm", "-disable-llvm-passes", "-o", "-"]));
        declarations(&text).collect()
    }

    /// Calls each name with too many arguments, and reads the candidates from the syntax tree.
    fn overloads(&self) -> BTreeSet<(String, Vec<String>)> {
        let header = fs::read_to_string(headers().join("opencl-c.h")).unwrap();
        let before_parentheses = header.split('(').map(|text| text.rsplit([' ', '\n', '*']).next());
        let names: BTreeSet<_> =
            before_parentheses.flatten().filter(|name| is_lowercase(name)).collect();
        let calls: String =
            names.iter().map(|name| format!("{name}({});\n", ["0"; 20].join(","))).collect();

        let options =
            ["-ast-dump=json", "-ast-dump-filter", "calls_everything", "-ferror-limit", "0"];
        let output = self.run(&format!("void calls_everything(void) {{\n{calls}}}"), &options);
        let mut overloads = BTreeSet::new();
        collect_overloads(&serde_json::from_slice(&output.stdout).unwrap(), &mut overloads);
        overloads
    }

    fn run(&self, source: &str, options: &[&str]) -> Output {
        let cleat_abi::features::Language { extensions, features, .. } = cleat_abi::features::CPU;
        let enabled: String =
            extensions.iter().chain(features).map(|name| format!(",+{name}")).collect();
        let path = self.folder.join("source.cl");
        fs::write(&path, format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}"))
            .unwrap();
        let mut clang = clang();
        clang.args(["-cc1", "-triple", "spir64-unknown-unknown", "-w", "-fno-caret-diagnostics"]);
        clang.args([format!("-cl-std={}", self.standard), format!("-cl-ext=-all{enabled}")]);
        clang.args(extensions.iter().map(|name| format!("-D{name}=1")));
        clang.arg("-D__opencl_subgroup_builtins=1");
        clang.args(["-finclude-default-header", "-fdeclare-opencl-builtins", "-isystem"]);
        clang.arg(headers()).args(options).arg(path).output().unwrap()
    }
}

fn collect_overloads(node: &Value, overloads: &mut BTreeSet<(String, Vec<String>)>) {
    let candidates = node["lookups"].as_array().into_iter().flatten();
    for function in candidates.chain(node.get("referencedDecl")) {
        let signature = respell(function["type"]["qualType"].as_str().unwrap());
        let Some((_, list)) = signature.split_once('(') else { continue };
        let (list, _) = list.rsplit_once(')').unwrap();
        if !list.ends_with("...") {
            let parameters =
                list.split(", ").filter(|kind| *kind != "void").map(with_size_in_place);
            overloads.insert((function["name"].as_str().unwrap().into(), parameters.collect()));
        }
    }
    for child in node["inner"].as_array().into_iter().flatten() {
        collect_overloads(child, overloads);
    }
}

/// Spells the types in a signature as a program can.
fn respell(signature: &str) -> String {
    let signature = signature.replace("unsigned ", "u").replace("__size_t", "size_t");
    let signature = signature.replace("__ptrdiff_t", "ptrdiff_t");
    signature.replace(" __attribute__((ext_vector_type(", "").replace(")))", "")
}

/// Clang prints a pointer to `float4` with the size last, as in `float __global *4`.
fn with_size_in_place(kind: &str) -> String {
    match kind.split_once('*') {
        Some((pointee, size)) if size.parse::<u8>().is_ok() => {
            pointee.replacen(' ', &format!("{size} "), 1) + "*"
        }
        _ => kind.to_owned(),
    }
}

fn is_lowercase(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(is_plain)
        && name.len() > 2
}

fn is_named(symbol: &str, name: &str) -> bool {
    symbol == name || symbol.starts_with(&format!("_Z{}{name}", name.len()))
}

fn declarations(text: &str) -> impl Iterator<Item = String> {
    let declarations = text.lines().filter(|line| line.starts_with("declare "));
    declarations.filter_map(|line| Some(line.split_once('@')?.1.split_once('(')?.0.to_owned()))
}

/// The text of all of the modules, each of which LLVM verifies.
fn disassemble(files: &[PathBuf]) -> String {
    if files.is_empty() {
        return String::new();
    }
    let options =
        ["-cc1", "-triple", "spir64-unknown-unknown", "-disable-llvm-passes", "-emit-llvm"];
    succeeded(clang().args(options).args(files).output().unwrap());
    files.iter().map(|file| fs::read_to_string(file.with_extension("ll")).unwrap()).collect()
}

fn headers() -> PathBuf {
    let resources = succeeded(clang().arg("-print-resource-dir").output().unwrap());
    Path::new(resources.trim()).join("include")
}

fn clang() -> Command {
    Command::new(Path::new(env!("LLVM_SYS_221_PREFIX")).join("bin/clang"))
}

fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
