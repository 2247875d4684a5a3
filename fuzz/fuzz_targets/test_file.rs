#![no_main]

use cleat_test::file::{Argument, TestFile};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let files = [TestFile::from_source(data), TestFile::from_description(data)];
    for test in files.into_iter().flatten().flat_map(|file| file.tests) {
        for (_, argument) in test.inputs {
            if let Argument::Value(data) | Argument::Buffer(data) | Argument::Image(_, data) =
                argument
                && data.bytes() < 1 << 16
            {
                assert_eq!(data.to_memory().len(), data.bytes());
            }
        }
    }
});
