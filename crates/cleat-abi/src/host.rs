//! The processor as this process sees it, which under Valgrind is less than it is.

/// The features that the processor has, by LLVM's names.
pub fn features() -> Vec<String> {
    let present = detectable().into_iter().filter(|(_, is_present)| *is_present);
    present.map(|(name, _)| name.to_owned()).collect()
}

/// Asks `$detect` about features, by Rust's name or, after `=>`, by LLVM's.
macro_rules! detected {
    ($detect:ident: $($feature:tt $(=> $llvm:literal)?),* $(,)?) => {
        vec![$(([$($llvm,)? $feature][0], std::arch::$detect!($feature))),*]
    };
}

#[cfg(target_arch = "x86_64")]
pub fn detectable() -> Vec<(&'static str, bool)> {
    detected!(is_x86_feature_detected:
        "sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "sse4a", "popcnt", "lzcnt",
        "bmi1" => "bmi", "bmi2", "tbm", "adx", "movbe", "cmpxchg16b" => "cx16",
        "aes", "pclmulqdq" => "pclmul", "sha", "gfni", "vaes", "vpclmulqdq",
        "avx", "avx2", "fma", "f16c", "avxvnni", "avxvnniint8", "avxvnniint16", "avxifma",
        "avxneconvert", "avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl", "avx512ifma",
        "avx512vbmi", "avx512vbmi2", "avx512vnni", "avx512bitalg", "avx512vpopcntdq", "avx512bf16",
        "avx512fp16", "avx512vp2intersect",
    )
}

#[cfg(target_arch = "aarch64")]
pub fn detectable() -> Vec<(&'static str, bool)> {
    detected!(is_aarch64_feature_detected:
        "fp" => "fp-armv8", "neon", "fp16" => "fullfp16", "fhm" => "fp16fml", "bf16", "dotprod",
        "i8mm", "rdm", "fcma" => "complxnum", "frintts" => "fptoint", "jsconv", "lse", "lse2",
        "rcpc", "rcpc2" => "rcpc-immo", "crc", "aes", "sha2", "sha3", "sve", "sve2",
    )
}
