#![no_main]

use cleat_abi::binary::Binary;

const CHECKSUM: std::ops::Range<usize> = 12..44;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    Binary::from_bytes(data).ok();

    // With a right checksum, the input reaches the sections and the metadata.
    let mut sealed = data.to_vec();
    if let Some(body) = data.get(CHECKSUM.end..) {
        sealed[CHECKSUM].copy_from_slice(blake3::hash(body).as_bytes());
    }
    if let Ok(binary) = Binary::from_bytes(sealed) {
        let again = Binary::new(binary.family(), binary.kind(), binary.kernels().to_vec(), binary.bitcode());
        let again = Binary::from_bytes(again.as_bytes()).unwrap();
        assert_eq!((again.kernels(), again.bitcode()), (binary.kernels(), binary.bitcode()));
    }
});
