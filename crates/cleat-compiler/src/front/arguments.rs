//! The command line of `clang -cc1`.

use cleat_abi::features::{Family, Language};
use cleat_abi::limits;
use cleat_options::{CompileOptions, Macro, Standard};

use super::files::{HEADER_FOLDER, MAIN_FILE, PRELUDE_FILE};

const ALWAYS: &[&str] = &[
    "-triple=spir64",
    "-xcl",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-fdeclare-opencl-builtins",
    // No pass runs here. The level only makes Clang emit lifetimes and leave out `optnone`.
    "-O2",
    "-cl-kernel-arg-info",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    // Real kernels pun types, and pass values that they have not set yet.
    "-relaxed-aliasing",
    "-no-enable-noundef-analysis",
    "-fdebug-compilation-dir=.",
    "-fno-ident",
    "-discard-value-names",
    "-ferror-limit",
    "20",
    // Hosts often count the NUL of each string in its length.
    "-Wno-null-character",
    "-Wno-stack-exhausted",
    "-D__CLEAT__=1",
    "-D__IMAGE_SUPPORT__=1",
    "-D__OPENCL_VERSION__=300",
    // Before OpenCL C 2.0, Clang would declare only the sub-group functions that extensions add.
    "-D__opencl_subgroup_builtins=1",
];

/// Errors in today's Clang that were warnings when most kernels were written.
const ONCE_WARNINGS: [&str; 5] = [
    "implicit-int",
    "incompatible-pointer-types",
    "int-conversion",
    "return-mismatch",
    "return-type",
];

pub fn for_clang(family: Family, options: &CompileOptions, has_headers: bool) -> Vec<String> {
    let mut words: Vec<String> = ALWAYS.iter().map(|&word| word.into()).collect();
    words.extend(["-main-file-name", MAIN_FILE, "-include", PRELUDE_FILE].map(String::from));
    words.extend(["-fbracket-depth".into(), limits::NESTING.to_string()]);
    words.extend(language(family, options.standard));

    words.extend(debug_information(family, options).iter().map(|&word| word.into()));

    let math = options.math;
    let flags = [
        (math.mad_enable, "-cl-mad-enable"),
        (math.no_signed_zeros, "-cl-no-signed-zeros"),
        (math.unsafe_optimizations, "-cl-unsafe-math-optimizations"),
        (math.finite_only, "-cl-finite-math-only"),
        (math.fast_relaxed, "-cl-fast-relaxed-math"),
        (options.uniform_groups, "-cl-uniform-work-group-size"),
        (options.single_precision_constants, "-cl-single-precision-constant"),
    ];
    words.extend(flags.iter().filter(|(is_set, _)| *is_set).map(|&(_, flag)| flag.into()));

    if !options.warnings.iter().any(|option| option == "-Werror") {
        words.extend(ONCE_WARNINGS.map(|name| format!("-Wno-error={name}")));
    }
    words.extend(options.warnings.iter().cloned());

    for change in &options.macros {
        words.push(match change {
            Macro::Define(definition) => format!("-D{definition}"),
            Macro::Undefine(name) => format!("-U{name}"),
        });
    }
    let folders = has_headers.then_some(HEADER_FOLDER).into_iter();
    for folder in folders.chain(options.include_folders.iter().map(String::as_str)).chain(["."]) {
        words.extend(["-I".into(), folder.into()]);
    }
    words
}

pub fn shows_variables(family: Family, options: &CompileOptions) -> bool {
    family == Family::Cpu && options.debug && !options.optimization_requested
}

fn debug_information(family: Family, options: &CompileOptions) -> &'static [&'static str] {
    match (options.embeds_source, shows_variables(family, options)) {
        (true, _) => &["-debug-info-kind=limited", "-dwarf-version=5", "-gembed-source"],
        (false, true) => &["-debug-info-kind=limited", "-dwarf-version=4"],
        (false, false) => &["-debug-info-kind=line-tables-only", "-dwarf-version=4"],
    }
}

/// `spir64` would otherwise claim every extension that Clang knows.
fn language(family: Family, standard: Standard) -> Vec<String> {
    let &Language { extensions, features, .. } = family.language();
    let enabled: String =
        extensions.iter().chain(features).map(|name| format!(",+{name}")).collect();
    let mut words = vec![format!("-cl-std={}", standard.name()), format!("-cl-ext=-all{enabled}")];
    // Clang defines macros only for the names that it knows.
    let is_visible = |feature: &&&str| {
        standard >= Standard::Cl20 || feature.starts_with("__opencl_c_integer_dot_product")
    };
    let features = features.iter().filter(is_visible);
    words.extend(extensions.iter().chain(features).map(|name| format!("-D{name}=1")));
    if family == Family::Nvidia {
        // Inline PTX is written with a plain `asm`.
        words.push("-fgnu-keywords".into());
    }
    if standard >= Standard::Cpp10 {
        // Both would call the C++ runtime.
        words
            .extend(["-fc++-static-destructors=none", "-fno-threadsafe-statics"].map(String::from));
    }
    words
}
