use cleat_abi::print::{FLOAT, INTEGER, POINTER};

use super::*;

fn vector<const N: usize>(class: u32, elements: &[[u8; N]]) -> PrintArg {
    let mut data = [0xee; 128];
    data[..N * elements.len()].copy_from_slice(elements.as_flattened());
    PrintArg { class, element_bytes: N as u16, elements: elements.len() as u16, data }
}

fn int(value: i32) -> PrintArg {
    vector(INTEGER, &[value.to_le_bytes()])
}

fn long(value: i64) -> PrintArg {
    vector(INTEGER, &[value.to_le_bytes()])
}

fn double(value: f64) -> PrintArg {
    vector(FLOAT, &[value.to_le_bytes()])
}

fn text(value: &'static CStr) -> PrintArg {
    vector(POINTER, &[value.as_ptr().expose_provenance().to_le_bytes()])
}

#[track_caller]
fn check(format: &str, args: &[PrintArg], expected: &str, complete: bool) {
    // SAFETY: Pointers come from `text`, or are null.
    let printed = unsafe { render(format.as_bytes(), args) };
    assert_eq!((str::from_utf8(&printed.bytes).unwrap(), printed.complete), (expected, complete));
}

#[test]
fn integers() {
    check("%d %u %x %#o 100%%", &[int(-1); 4], "-1 4294967295 ffffffff 037777777777 100%", true);
    check("%hhd %hhu %hd %hX", &[int(0x1_80fe); 4], "-2 254 -32514 80FE", true);
    check(
        "%ld %lu",
        &[long(i64::MIN), long(-1)],
        "-9223372036854775808 18446744073709551615",
        true,
    );
    check(
        "[%+5d|%-5d|%05d|% .3d|%.d]",
        &[42, 42, -42, 7, 0].map(int),
        "[  +42|42   |-0042| 007|]",
        true,
    );
}

#[test]
fn floats() {
    check("%f %.2e %g %a", &[double(1.5); 4], "1.500000 1.50e+00 1.5 0x1.8p+0", true);
    check(
        "%.0f %#.0f %G %08.2f",
        &[2.5, 3.0, 1e-10, -1.0].map(double),
        "2 3. 1E-10 -0001.00",
        true,
    );
    check(
        "%f %F %05f",
        &[f64::NAN, f64::INFINITY, f64::INFINITY].map(double),
        "nan INF   inf",
        true,
    );
    check("%.300f", &[double(0.5)], &format!("0.5{}", "0".repeat(299)), true);
}

#[test]
fn vectors() {
    let floats = vector(FLOAT, &[1f32, 2.0, 3.0, 4.0].map(f32::to_le_bytes));
    check("f4 = %2.2v4hlf", &[floats], "f4 = 1.00,2.00,3.00,4.00", true);
    let bytes = vector(INTEGER, &[[0xfa], [0xfb], [0xfc]]);
    check("%#v3hhx %v3hhd", &[bytes; 2], "0xfa,0xfb,0xfc -6,-5,-4", true);
    check("%v2hg", &[vector(FLOAT, &[[0, 0x3c], [0, 0xb8]])], "1,-0.5", true);
    check("%v16lg", &[vector(FLOAT, &[2f64.to_le_bytes(); 16])], &["2"; 16].join(","), true);
}

#[test]
fn characters_strings_and_pointers() {
    check("%c%3c%c", &[int(0x141), int(66), int(0)], "A  B\0", true);
    check("%s|%5s|%-4.2s|é", &[text(c"%d"), text(c"ab"), text(c"xyz")], "%d|   ab|xy  |é", true);
    let pointer = |address: u64| vector(POINTER, &[address.to_le_bytes()]);
    check("%p %s", &[pointer(0x1230), pointer(0)], "0x1230 (null)", true);
}

#[test]
fn habits_from_c() {
    check("%zu %lld %d", &[long(1 << 40), long(-2), long(3), int(4)], "1099511627776 -2 3", true);
    check("%*d|%.*f", &[int(-3), int(1), int(1), double(0.25)], "1  |0.2", true);
}

#[test]
fn mistakes_show_and_are_reported() {
    check("%d and %d", &[int(1)], "1 and %d", false);
    check("%s %f %d", &[int(1), int(2), int(3)], "%s %f 3", false);
    check("%n %v4d 5%", &[text(c""), int(1)], "%n %v4d 5%", false);
    check(
        "%99999999999999999999d %.2000000000f",
        &[int(1), double(1.0)],
        "%99999999999999999999d %.2000000000f",
        false,
    );
}
