//! Sorts instructions into the kinds of the report's mix.

use cleat_llvm::mca::Facts;

use super::assembly::Instruction;
use crate::Architecture;

/// For each kind, words that its mnemonics hold. `^` and `$` mark their ends. The first match counts.
type Table = &'static [(&'static str, &'static str)];

const X86: Table = &[
    ("branch", "^j ^ret ^ud2"),
    ("call", "^call"),
    ("atomic", "^lock ^xchg fence"),
    ("gather", "gather"),
    ("scatter", "scatter"),
    ("memory", "mov broadcast ^push ^pop$ ^popq insr extr insert prefetch"),
    ("shuffle", "shuf perm unpck pack align"),
];
const ARM: Table = &[
    ("branch", "^b$ ^b. ^br$ ^cb ^tbz ^tbnz ^ret"),
    ("call", "^bl$ ^blr"),
    ("atomic", "^ldax ^ldx ^stlx ^stx ^cas ^swp ^ldadd ^ldset ^ldclr ^ldeor ^dmb"),
    ("load", "^ld ^prf"),
    ("store", "^st"),
    ("shuffle", "^zip ^uzp ^trn ^ext$ ^tbl ^tbx ^dup ^ins"),
];
const AMD: Table = &[
    ("branch", "branch ^s_endpgm ^s_setpc ^s_set_pc"),
    ("call", "^s_swap"),
    ("wait", "^s_wait ^s_nop ^s_barrier ^s_delay ^s_clause _inv _wb"),
    ("atomic", "atomic"),
    ("load", "_load ^ds_read"),
    ("store", "_store ^ds_write"),
    ("shuffle", "permute swizzle lane"),
    ("atomic", "^ds_"),
    ("vector", "^v_"),
];
const NVIDIA: Table = &[
    ("branch", "^bra ^brx ^ret ^exit ^trap"),
    ("call", "^call"),
    ("wait", "^bar ^membar ^fence"),
    ("atomic", "^atom. ^red."),
    ("load", "^ld. ^ldu. ^tex. ^suld."),
    ("store", "^st. ^sust."),
    ("shuffle", "^shfl ^vote"),
    ("vector", "^"),
];

pub fn kind(instruction: &Instruction<'_>, facts: &Facts, on: Architecture) -> &'static str {
    let table = match on {
        Architecture::X86 => X86,
        Architecture::Arm => ARM,
        Architecture::Amd => AMD,
        Architecture::Nvidia => NVIDIA,
    };
    let (text, mnemonic) = (&instruction.text, format!("^{}$", instruction.mnemonic()));
    let holds = |word: &str| mnemonic.contains(word);
    let found = table.iter().find(|(_, words)| words.split(' ').any(holds));
    let kind = match found.map(|(kind, _)| *kind) {
        Some("memory") if facts.stores => "store",
        Some("memory") if facts.loads => "load",
        Some("memory") if !holds("mov") => "shuffle",
        Some("memory") | None => {
            let registers: &[&str] = match on {
                Architecture::X86 => &["mm", "%k"],
                Architecture::Arm => &[" v", " z"],
                _ => &[],
            };
            let is_one_lane = on == Architecture::X86
                && !holds("^vp")
                && !holds("^p")
                && (holds("ss$") || holds("sd$"));
            let is_vector = !is_one_lane && registers.iter().any(|name| text.contains(name));
            if is_vector { "vector" } else { "scalar" }
        }
        Some(kind) => kind,
    };
    let is_spill = matches!(kind, "load" | "store") && spill(instruction).is_some();
    if is_spill { "spill" } else { kind }
}

#[derive(PartialEq, Eq)]
pub enum Spill {
    Store,
    Load,
}

/// Saving the caller's registers is not counted, though LLVM calls it spilling on AArch64.
pub fn spill(instruction: &Instruction<'_>) -> Option<Spill> {
    let Instruction { text, comment, .. } = instruction;
    let is_saving = || {
        let register = text.split([' ', ',']).nth(1).unwrap_or_default();
        let number =
            |prefix| register.strip_prefix(prefix).and_then(|n: &str| n.parse::<u8>().ok());
        matches!(instruction.mnemonic(), "stp" | "ldp")
            && (matches!(number('x'), Some(19..=30)) || matches!(number('d'), Some(8..=15)))
    };
    match comment.rsplit(' ').next()? {
        "Spill" if !is_saving() => Some(Spill::Store),
        "Reload" if !is_saving() => Some(Spill::Load),
        _ => None,
    }
}
