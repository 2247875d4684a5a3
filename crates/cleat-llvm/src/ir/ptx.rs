//! Mends what can be mended only in the text of LLVM's PTX.

pub fn mend(ptx: &str) -> String {
    narrow_before_stores(&keep_subnormal_halves(ptx))
}

/// NVPTX flushes `half` along with `float`, which `-cl-denorms-are-zero` does not allow.
fn keep_subnormal_halves(ptx: &str) -> String {
    let mut is_authors = false;
    let mend = |line: &str| {
        match line.trim() {
            "// begin inline asm" => is_authors = true,
            "// end inline asm" => is_authors = false,
            _ => {}
        }
        if is_authors { line.to_owned() } else { line.replace(".ftz.f16", ".f16") }
    };
    ptx.split_inclusive('\n').map(mend).collect()
}

/// Gives each store that is narrower than its registers a `cvt` to take their low bits.
///
/// The PTX manual says that such a store keeps the low bits. If a floating-point instruction has
/// written the register, `ptxas` 12.9 and driver 580 store its value converted to an integer instead.
fn narrow_before_stores(ptx: &str) -> String {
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
