//! Finds the elements of a result that are not as expected.

use crate::file::{Expectation, Tolerance};
use crate::number::{Class, Type};

const MOST_SHOWN: usize = 8;

/// A line for each of the first differences, under one that counts them. Empty if there are none.
pub fn differences(expectation: &Expectation, found: &[u8], is_strict: bool) -> Vec<String> {
    let Expectation { data: expected, tolerance, .. } = expectation;
    let ty = expected.ty;
    let scalars = found.chunks(ty.bytes()).flat_map(|element| {
        let little_endian =
            |bytes: &[u8]| bytes.iter().rfold(0, |bits, &b| bits << 8 | u64::from(b));
        element.chunks(ty.scalar_bytes).take(ty.components).map(little_endian)
    });
    let mut wrong = (expected.scalars().zip(scalars).enumerate())
        .filter(|&(_, (expected, found))| !is_within(ty, expected, found, *tolerance))
        .filter(|&(_, (expected, found))| is_strict || !is_overlooked(ty, expected, found));
    let describe = |(index, (expected, found))| describe(ty, index, expected, found);
    let mut lines: Vec<_> = wrong.by_ref().take(MOST_SHOWN).map(describe).collect();
    if !lines.is_empty() {
        let (count, total) = (lines.len() + wrong.count(), expected.len * ty.components);
        lines.insert(0, format!("{count} of {total} values differ"));
    }
    lines
}

fn is_within(ty: Type, expected: u64, found: u64, tolerance: Tolerance) -> bool {
    let steps = ty.rank(expected).abs_diff(ty.rank(found));
    let [expected, found] = [expected, found].map(|bits| ty.to_float(bits));
    match tolerance {
        _ if ty.class == Class::Float && !(expected.is_finite() && found.is_finite()) => {
            expected == found || (expected.is_nan() && found.is_nan())
        }
        Tolerance::Steps(most) => steps <= most.into(),
        Tolerance::Absolute(most) => (expected - found).abs() <= most,
    }
}

/// Piglit takes any number where an infinity or NaN is expected, and some of its tests rely on that.
fn is_overlooked(ty: Type, expected: u64, found: u64) -> bool {
    ty.class == Class::Float && !ty.to_float(expected).is_finite() && !ty.to_float(found).is_nan()
}

fn describe(ty: Type, index: usize, expected: u64, found: u64) -> String {
    let component = match ty.components {
        1 => String::new(),
        len => format!(".s{:x}", index % len),
    };
    let are_finite = [expected, found].iter().all(|&bits| ty.to_float(bits).is_finite());
    let distance = match ty.rank(expected).abs_diff(ty.rank(found)) {
        steps @ ..1_000_000 if ty.class == Class::Float && are_finite => {
            format!(" ({steps} ulp off)")
        }
        _ => String::new(),
    };
    let (index, expected, found) = (index / ty.components, ty.show(expected), ty.show(found));
    format!("  [{index}]{component} is {found}, not {expected}{distance}")
}

#[cfg(test)]
mod tests {
    use crate::file::{Argument, TestFile};

    /// What is said about a buffer that holds `found`, when `expected` is its `arg_out`.
    fn report(shape: &str, found: &str, expected: &str) -> String {
        let text = format!(
            "/*![config]\n[test]\narg_in: 0 buffer {shape} {found}\narg_out: 0 buffer {shape} {expected}!*/"
        );
        let test = TestFile::from_source(text.as_bytes()).unwrap().tests.remove(0);
        let (Argument::Buffer(found), expected) = (&test.inputs[0].1, &test.outputs[0].1) else {
            unreachable!()
        };
        super::differences(expected, &found.to_memory(), true).join("\n")
    }

    #[test]
    fn values_within_the_tolerance_pass() {
        let cases = [
            ("char[2]", "-1 127", "0xff 0177"),
            ("int[2]", "-1 5", "1 3 tolerance 2"),
            ("float[4]", "nan inf -0.0 0.5", "-NAN INF 0 0x1p-1"),
            ("float[2]", "0x1.000004p0 -0x1p-149", "1 0x1p-149 tolerance 2 ulp"),
            ("half[1]", "1.001", "1 tolerance 1 ulp"),
            ("double[1]", "1.05", "1 tolerance 0.1"),
        ];
        for (shape, found, expected) in cases {
            assert_eq!(report(shape, found, expected), "", "{found}");
        }
    }

    #[test]
    fn others_are_listed() {
        let cases = [
            ("uchar[2]", "1 255", "1 0 tolerance 1", "[1] is 255, not 0"),
            ("long3[2]", "1 2 3 4 5 -6", "1 2 3 4 5 6", "[1].s2 is -6, not 6"),
            (
                "float[1]",
                "0x1.000006p0",
                "1 tolerance 2 ulp",
                "[0] is 1.0000004, not 1.0 (3 ulp off)",
            ),
            ("float[1]", "3", "nan tolerance 9 ulp", "[0] is 3.0, not NaN"),
            ("float[1]", "inf", "0x1.fffffep127 tolerance 9 ulp", "[0] is inf, not 3.4028235e38"),
            ("double[1]", "1.2", "1 tolerance 0.1", "[0] is 1.2, not 1.0"),
        ];
        for (shape, found, expected, line) in cases {
            assert_eq!(report(shape, found, expected).lines().nth(1).map(str::trim), Some(line));
        }
        let many = report("int[100]", "repeat 1 2", "repeat 1");
        assert_eq!(
            (many.lines().next(), many.lines().count()),
            (Some("50 of 100 values differ"), 9)
        );
    }
}
