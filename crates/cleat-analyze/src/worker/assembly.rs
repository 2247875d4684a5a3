//! Reads LLVM's commented assembly into functions, blocks and instructions with source lines.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Architecture;

/// What the compiler calls the main file.
pub const MAIN_FILE: &str = "<source>";

#[derive(Default)]
pub struct Assembly<'a> {
    pub functions: Vec<Function<'a>>,
    pub blocks: Vec<Block<'a>>,
    pub instructions: Vec<Instruction<'a>>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub blocks: Range<usize>,
}

pub struct Block<'a> {
    pub label: &'a str,
    /// The block of IR that it was made from.
    pub origin: Option<&'a str>,
    pub instructions: Range<usize>,
    pub successors: Vec<usize>,
}

pub struct Instruction<'a> {
    pub text: String,
    pub comment: &'a str,
    pub line: u32,
}

impl Instruction<'_> {
    /// Without PTX's predicate.
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').find(|word| !word.starts_with('@')).unwrap_or_default()
    }

    /// Whether the next instruction never follows it.
    pub fn ends_flow(&self) -> bool {
        const ENDS: &str = "jmp jmpq retq ud2 b br ret brk s_branch s_endpgm s_setpc_b64 \
            s_set_pc_i64 bra bra.uni brx.idx exit trap";
        !self.text.starts_with('@') && ENDS.split(' ').any(|end| end == self.mnemonic())
    }

    fn is_indirect_jump(&self) -> bool {
        self.text.starts_with("jmpq *") || matches!(self.mnemonic(), "br" | "brx.idx")
    }
}

impl<'a> Assembly<'a> {
    pub fn parse(text: &'a str, architecture: Architecture) -> Self {
        let marker = match architecture {
            Architecture::X86 => "#",
            Architecture::Amd => ";",
            Architecture::Arm | Architecture::Nvidia => "//",
        };
        let mut this = Self::default();
        let (mut is_in_function, mut line, mut table_entries) = (false, 0, Vec::new());
        let (mut is_in_table, mut is_unfinished, mut brace) = (false, false, None);
        for row in text.lines() {
            let (code, comment) = row.split_once(marker).unwrap_or((row, ""));
            let (code, comment) = (code.trim(), comment.trim());
            let label = code.strip_suffix(':');
            is_in_table =
                label.map_or(is_in_table, |l| l.starts_with(".LJTI") || l.contains("_brx_"));
            if is_in_table && label.is_none() {
                table_entries.extend(labels_in(code).take(1));
            } else if let Some((_, name)) = comment.split_once("-- Begin function ") {
                let first = this.blocks.len();
                this.functions.push(Function { name, blocks: first..first });
                (is_in_function, line, brace) = (true, 0, None);
            } else if comment == "-- End function" {
                is_in_function = false;
            } else if !is_in_function {
            } else if let Some(label) = label.filter(|label| is_block_label(label)) {
                this.add_block(label, comment);
            } else if let Some((label, rest)) =
                comment.split_once(':').filter(|_| code.is_empty() && comment.starts_with("%bb."))
            {
                this.add_block(&label[1..], rest.trim().trim_start_matches(marker).trim());
            } else if code.strip_prefix(".loc").is_some_and(|rest| rest.starts_with('\t')) {
                // A function's first place is its opening brace, which stands for its set-up.
                let is_brace = *brace.get_or_insert(comment) == comment;
                line = if is_brace { 0 } else { main_line(comment) };
            } else if label.is_none()
                && !code.is_empty()
                && !code.starts_with(['.', '{', '}'])
                && this.functions.last().is_some_and(|function| !function.blocks.is_empty())
            {
                let text = code.trim_end_matches(';').replace(" \t", " ").replace('\t', " ");
                match this.instructions.last_mut().filter(|_| is_unfinished) {
                    Some(start) => start.text = format!("{} {text}", start.text),
                    None => this.add_instruction(Instruction { text, comment, line }),
                }
                is_unfinished = architecture == Architecture::Nvidia && !code.ends_with(';');
            }
        }
        this.functions.retain(|function| !function.blocks.is_empty());
        this.connect(&table_entries);
        this
    }

    /// A block's instructions, but for a jump that only runs if the branch before it is not taken.
    pub fn usual_run(&self, block: usize) -> Range<usize> {
        let Range { start, end } = self.blocks[block].instructions;
        let jumps = |it: &Instruction<'_>| labels_in(&it.text).next().is_some();
        let has_two =
            self.instructions[start..end].last_chunk::<2>().is_some_and(|it| it.iter().all(jumps));
        start..end - usize::from(has_two)
    }

    fn add_block(&mut self, label: &'a str, comment: &'a str) {
        let (origin, next) = (comment.strip_prefix('%'), self.instructions.len());
        self.blocks.push(Block { label, origin, instructions: next..next, successors: Vec::new() });
        self.functions.last_mut().expect("a function is open").blocks.end += 1;
    }

    fn add_instruction(&mut self, instruction: Instruction<'a>) {
        self.instructions.push(instruction);
        self.blocks.last_mut().expect("a block is open").instructions.end += 1;
    }

    fn connect(&mut self, table_entries: &[&str]) {
        let numbers: FxHashMap<_, _> = self.blocks.iter().map(|b| b.label).zip(0..).collect();
        for function in &self.functions {
            for number in function.blocks.clone() {
                let code = &self.instructions[self.blocks[number].instructions.clone()];
                let mut labels: Vec<_> = code.iter().flat_map(|it| labels_in(&it.text)).collect();
                if code.last().is_some_and(Instruction::is_indirect_jump) {
                    labels.extend(table_entries);
                }
                let mut targets: Vec<usize> =
                    labels.iter().filter_map(|label| numbers.get(label).copied()).collect();
                targets.extend(
                    (!code.last().is_some_and(Instruction::ends_flow)).then_some(number + 1),
                );
                targets.retain(|target| function.blocks.contains(target));
                targets.sort_unstable();
                targets.dedup();
                self.blocks[number].successors = targets;
            }
        }
    }
}

fn is_block_label(word: &str) -> bool {
    word.starts_with(".LBB") || word.starts_with("$L__BB")
}

fn labels_in(code: &str) -> impl Iterator<Item = &str> {
    let words = code.contains("BB").then(|| code.split([' ', '\t', ',', ';', '(', ')', '-']));
    words.into_iter().flatten().filter(|word| is_block_label(word))
}

/// Reads `a.h:3:1 @[ <source>:12:5 ]`, in which each place was inlined at the next.
fn main_line(places: &str) -> u32 {
    let line = |place: &str| {
        let rest = place.trim().trim_start_matches("./").strip_prefix(MAIN_FILE)?;
        rest.split([':', ' ']).nth(1)?.parse().ok()
    };
    places.split("@[").find_map(line).unwrap_or(0)
}
