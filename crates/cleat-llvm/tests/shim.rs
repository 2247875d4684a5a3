//! The linker and the processor tables.

use cleat_llvm::lld::link_shared;
use cleat_llvm::{Context, Machine, Output, processor_features};

const X86: &str = "x86_64-unknown-linux-gnu";
const CALLER: &str =
    "declare i32 @helper()\n define i32 @entry() { %v = call i32 @helper()\n ret i32 %v }";
const HELPER: &str = "define hidden i32 @helper() { ret i32 7 }";

fn object(triple: &str, text: &str) -> Vec<u8> {
    let context = Context::default();
    let module = context.read_text(text).unwrap();
    let machine = Machine::new(triple, "generic", "").unwrap();
    machine.adopt(&module);
    machine.emit(&module, Output::Object).unwrap()
}

#[test]
fn links_again_and_again_and_names_undefined_symbols() {
    for triple in [X86, "aarch64-unknown-linux-gnu"] {
        let [caller, helper] = [CALLER, HELPER].map(|text| object(triple, text));
        let first = link_shared(&[&caller, &helper]).unwrap();
        assert_eq!((&first[..4], first[16]), (&b"\x7fELF"[..], 3), "an ELF shared object");
        let error = link_shared(&[&caller]).unwrap_err();
        assert!(error.contains("undefined symbol: helper"), "{error}");
        assert_eq!(link_shared(&[&caller, &helper]).unwrap(), first);
    }
}

#[test]
fn knows_what_a_processor_has() {
    let has =
        |name, feature: &str| processor_features(X86, name).unwrap().contains(&feature.into());
    assert!(has("x86-64-v3", "avx2") && has("x86-64-v3", "sse2") && !has("x86-64-v3", "avx512f"));
    assert!(has("znver4", "avx512f") && !has("x86-64", "fma"));
    assert_eq!(processor_features(X86, "cortex-a53"), None);
    assert_eq!(processor_features("nonsense", "x86-64"), None);
}
