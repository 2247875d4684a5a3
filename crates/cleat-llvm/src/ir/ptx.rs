//! Steers LLVM's PTX around a fault of NVIDIA's assembler.
//!
//! The PTX manual says that a store from a wider register keeps its low bits. If a floating-point
//! instruction has written that register, `ptxas` 12.9 and driver 580 store its value converted to
//! an integer instead. LLVM's registers have no types, so only the text can avoid that.

/// Gives each store that is narrower than its registers a `cvt` to take their low bits.
pub fn narrow_before_stores(ptx: &str) -> String {
    let has_halves = ptx.contains(".f16");
    let repair = |line: &str| repaired(line, has_halves).unwrap_or_else(|| line.to_owned());
    ptx.split_inclusive('\n').map(repair).collect()
}

fn repaired(line: &str, has_halves: bool) -> Option<String> {
    let mnemonic = line.strip_prefix("\tst.")?.split_whitespace().next()?;
    let stored: u32 = mnemonic.rsplit_once(".b")?.1.parse().ok()?;
    let (head, rest) = line.split_once("], ")?;
    let (values, tail) = rest.split_once(';')?;
    let (mut conversions, mut narrowed) = (String::new(), Vec::new());
    for (index, value) in values.trim_matches(['{', '}']).split(", ").enumerate() {
        let held = match value.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "%rs" if has_halves => 16,
            "%r" => 32,
            "%rd" => 64,
            _ => 0,
        };
        if held <= stored {
            narrowed.push(value.to_owned());
            continue;
        }
        let (low, bits) = (format!("%low{index}"), stored.max(16));
        conversions +=
            &format!("\t.reg .b{bits} {low};\n\tcvt.u{stored}.u{held} \t{low}, {value};\n");
        narrowed.push(low);
    }
    let (open, close) = if values.starts_with('{') { ("{", "}") } else { ("", "") };
    let store = format!("{head}], {open}{}{close};{tail}", narrowed.join(", "));
    (!conversions.is_empty()).then(|| format!("\t{{\n{conversions}{store}\t}}\n"))
}

#[cfg(test)]
mod tests {
    use super::narrow_before_stores;

    #[test]
    fn only_stores_from_wider_registers_change() {
        let kept = "\tst.global.b32 \t[%rd1], %r2;\n\tst.local.v2.b8 \t[%rd1+2], {%rs1, 7};\n";
        assert_eq!(narrow_before_stores(kept), kept);
        assert_eq!(
            narrow_before_stores("\tst.global.v2.b16 \t[%rd1], {1, %r30};\n"),
            "\t{\n\t.reg .b16 %low1;\n\tcvt.u16.u32 \t%low1, %r30;\n\
             \tst.global.v2.b16 \t[%rd1], {1, %low1};\n\t}\n"
        );
    }
}
