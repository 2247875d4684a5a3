//! The processor that code is made for.

use cleat_llvm::{Function, Machine};
use cleat_spmd::Target;

/// Features that change which instructions appear in kernels, so the host must have them too.
const SIGNIFICANT: &[&str] = &[
    "ssse3",
    "sse4.1",
    "sse4.2",
    "avx",
    "avx2",
    "fma",
    "f16c",
    "bmi2",
    "avx512f",
    "avx512bw",
    "avx512dq",
    "avx512vl",
    "avx512vbmi",
    "avx512vbmi2",
    "avx512fp16",
    "gfni",
    "sve",
];

pub struct Processor {
    pub machine: Machine,
    pub target: Target,
    pub has_fma: bool,
    pub is_x86: bool,
    /// The processor whose timings guide the code.
    pub tuning: String,
}

impl Processor {
    /// A request that names a processor and lists no features is for another machine than the host.
    pub fn new(wanted: &cleat_abi::code::Processor) -> Result<Processor, String> {
        let (triple, name, mut features) = match &wanted.name {
            Some(name) => {
                let (triple, features) = look_up(name, wanted.features.is_empty())?;
                let is_missing = |feature: &&String| {
                    !wanted.features.is_empty()
                        && SIGNIFICANT.contains(&feature.as_str())
                        && !wanted.features.contains(feature)
                };
                if let Some(missing) = features.iter().find(is_missing) {
                    return Err(format!(
                        "CLEAT_CPU={name} needs {missing}, which this processor lacks"
                    ));
                }
                (triple, name.as_str(), features)
            }
            None if cfg!(target_arch = "x86_64") => (X86, "x86-64", wanted.features.clone()),
            None => (ARM, "generic", wanted.features.clone()),
        };
        let has = |feature: &str| features.iter().any(|known| known == feature);
        let target = match triple {
            ARM => Target { vector_bits: 128, registers: 32, ..PLAIN },
            _ if ["avx512f", "avx512bw", "avx512dq", "avx512vl"].into_iter().all(has) => AVX512,
            _ if has("avx2") => AVX2,
            _ if has("avx") => Target { gather: false, permute: None, ..AVX2 },
            _ => PLAIN,
        };
        let has_fma = triple == ARM || has("fma");
        if wanted.name.is_some() {
            features.clear();
        }
        if target.gather {
            // Otherwise LLVM turns a masked gather into a branch for each lane.
            features.push("fast-gather".into());
        }
        let features: Vec<_> = features.iter().map(|feature| format!("+{feature}")).collect();
        let machine = Machine::new(triple, name, &features.join(","))?;
        let tuning = wanted.name.clone().unwrap_or_else(cleat_llvm::host_processor);
        Ok(Processor { machine, target, has_fma, is_x86: triple == X86, tuning })
    }

    /// A forced width of 16 gets AVX-512's plan, so that any processor can test it.
    pub fn plan_for(&self, width: Option<u32>) -> Target {
        let plan = if width == Some(AVX512.lanes()) { AVX512 } else { self.target };
        Target { permute: self.target.permute, ..plan }
    }

    /// Takes from a function what was meant for another target, and tunes it for this one.
    pub fn configure(&self, function: Function) {
        // Without a least width, LLVM keeps 512-bit vectors whole on processors that prefer 256.
        for option in ["target-cpu", "target-features", "min-legal-vector-width", "frame-pointer"] {
            function.remove_option(option);
        }
        function.set_option("tune-cpu", &self.tuning);
    }
}

const X86: &str = "x86_64-unknown-linux-gnu";
const ARM: &str = "aarch64-unknown-linux-gnu";

const PLAIN: Target = Target {
    vector_bits: 128,
    registers: 16,
    mask_registers: false,
    masked_bytes: None,
    gather: false,
    scatter: false,
    permute: None,
};
const AVX2: Target = Target {
    vector_bits: 256,
    masked_bytes: Some(4),
    gather: true,
    permute: Some(("llvm.x86.avx2.permd", 8)),
    ..PLAIN
};
const AVX512: Target = Target {
    vector_bits: 512,
    registers: 32,
    mask_registers: true,
    masked_bytes: Some(1),
    gather: true,
    scatter: true,
    permute: Some(("llvm.x86.avx512.permvar.si.512", 16)),
};

/// Finds a processor's triple and features.
fn look_up(name: &str, any_architecture: bool) -> Result<(&'static str, Vec<String>), String> {
    let triples = if cfg!(target_arch = "x86_64") { [X86, ARM] } else { [ARM, X86] };
    let known = |triple: &'static str| {
        let features = cleat_llvm::processor_features(triple, name)?;
        (triple == ARM || features.iter().any(|feature| feature == "64bit"))
            .then_some((triple, features))
    };
    let found = triples.into_iter().take(if any_architecture { 2 } else { 1 }).find_map(known);
    found.ok_or_else(|| {
        format!("{name:?} is not a 64-bit processor that LLVM knows for this machine")
    })
}
