#![no_main]

use cleat_options::{CompileOptions, LinkOptions, split};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = CompileOptions::parse(text);
    LinkOptions::parse(text).ok();
    let Ok(words) = split(text) else { return };
    assert!(words.iter().all(|word| !word.contains('\0')), "Clang takes C strings");

    let quote = |word: &String| format!("\"{}\" ", word.replace('\\', r"\\").replace('"', "\\\""));
    let quoted: String = words.iter().map(quote).collect();
    assert_eq!(split(&quoted), Ok(words));
    assert_eq!(CompileOptions::parse(&quoted), options);
});
