#![no_main]

use cleat_spirv::{Math, Module};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(mut module) = Module::parse(data) else { return };
    if let Some(size) = module.constant_size(1) {
        module.specialize(1, &vec![0xff; size]);
        assert_eq!(Module::parse(&module.to_bytes()).unwrap().constant_size(1), Some(size));
    }
    cleat_spirv::translate(&module, Math::default()).ok();
});
