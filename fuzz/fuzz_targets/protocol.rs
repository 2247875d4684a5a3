#![no_main]

use cleat_abi::protocol::{Hello, Request, Response, encode, receive};

macro_rules! round_trip {
    ($message:ty, $data:expr) => {
        if let Ok(message) = receive::<$message>(&mut &$data[..], &mut Vec::new()) {
            let again: $message = receive(&mut &encode(&message)[..], &mut Vec::new()).unwrap();
            assert_eq!(again, message);
        }
    };
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // With a right length, the input reaches the decoder.
    let framed = [&[0][..], &(data.len() as u64).to_le_bytes(), data].concat();
    for stream in [data, &framed] {
        round_trip!(Hello, stream);
        round_trip!(Request, stream);
        round_trip!(Response, stream);
    }
});
