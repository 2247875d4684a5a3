//! Tells a kernel's author what the compiler did with a line, and what would make it faster.

use std::collections::BTreeSet;

use cleat_llvm::{Function, Module, Opcode, TypeKind, Value};

use crate::report::Remark;

/// A copy of so many bytes is no longer a few moves.
const LARGE_COPY: i64 = 128;

const REORDER: &str = "Neighbouring work-items are far apart in memory. Make get_global_id(0) the \
    index that moves fastest, by swapping the indices or transposing the data, and this becomes one \
    contiguous access.";
const INDIRECT: &str = "The address comes from data, so each work-item is served by itself. If the \
    index is really regular, compute it from the ID; otherwise store the data in the order of use.";

/// What the vectorizer says, the kind that it is, and the advice. The first match counts.
const DECISIONS: &[(&str, &str, &str)] = &[
    ("scattered load", "gather", REORDER),
    ("scattered store", "scatter", REORDER),
    (
        "strided",
        "strided_access",
        "Neighbouring work-items are a fixed distance apart, which takes shuffles or single accesses. \
         An array for each field, in place of an array of structs, would be contiguous.",
    ),
    (
        "divergent loop",
        "divergent_loop",
        "Work-items that have finished wait for the slowest of their vector. Give neighbours like \
         amounts of work, or make the trip count the same for all.",
    ),
    ("divergent branch", "divergent_branch", ""),
    (
        "take turns",
        "serial_loop",
        "Lay the data out so that neighbouring work-items read neighbouring elements in each \
         iteration, and the loop can run in vectors.",
    ),
    (
        "one work-item at a time",
        "serial_operation",
        "This has no vector form. Do it less often, such as once for each group.",
    ),
    (
        "address escapes",
        "escaping_address",
        "Every access to it is a gather or a scatter. Do not store its address or make an integer of it.",
    ),
    ("width 1", "not_vectorized", ""),
    ("contiguous", "contiguous_access", ""),
    ("uniform", "uniform_access", ""),
];

#[derive(Default)]
pub struct Remarks {
    found: BTreeSet<Remark>,
    pub private_bytes: u64,
    /// Lines that mix a `float` with a constant of type `double`.
    widened: BTreeSet<u32>,
    /// Lines with an access at an address that was loaded, and those that read a built-in's table.
    indirect: BTreeSet<u32>,
    tabular: BTreeSet<u32>,
    own_variables: BTreeSet<String>,
}

impl Remarks {
    /// `program` is as the front end left it, and holds no built-in's code.
    pub fn new(program: &Module<'_>) -> Self {
        let widens = instructions(program).into_iter().filter(|&value| is_needless_double(value));
        Self {
            widened: widens.map(Value::outer_line).collect(),
            own_variables: program.variables().into_iter().map(Value::name).collect(),
            ..Self::default()
        }
    }

    /// `module` has the optimized code of one work-item.
    pub fn observe(&mut self, module: &Module<'_>) {
        self.private_bytes = 0;
        for instruction in instructions(module) {
            let line = instruction.outer_line();
            if is_double(instruction) && self.widened.remove(&line) {
                let advice = "A constant without a suffix is a double, which is at least twice as \
                    slow. Write 0.5f for 0.5, and M_PI_F for M_PI.";
                self.add(line, "accidental_double", "computes in double precision", advice);
            }
            match instruction.opcode() {
                Some(Opcode::LLVMAlloca) => self.observe_array(module, instruction),
                Some(Opcode::LLVMCall) => self.observe_call(instruction),
                Some(Opcode::LLVMLoad) => self.observe_address(instruction.operand(0), line),
                Some(Opcode::LLVMStore) => self.observe_address(instruction.operand(1), line),
                _ => {}
            }
        }
    }

    fn observe_array(&mut self, module: &Module<'_>, array: Value) {
        let users = array.users().into_iter().flat_map(|user| [vec![user], user.users()].concat());
        let first = users.map(Value::outer_line).filter(|&line| line != 0).min();
        let bytes = module.layout().size(array.allocated_type());
        self.private_bytes += bytes;
        if let Some(line) = first.filter(|_| bytes > 8) {
            let text = format!("a private variable of {bytes} bytes stays in memory");
            let advice = "Only a variable whose indices are all constant can live in registers. \
                Unroll the loops over it, or choose among its elements with select.";
            self.add(line, "private_array", &text, advice);
        }
    }

    fn observe_call(&mut self, call: Value) {
        let name = call.callee().and_then(Function::intrinsic).unwrap_or_default();
        if matches!(name.as_str(), "llvm.memcpy" | "llvm.memmove")
            && let Some(bytes @ LARGE_COPY..) = call.operand(2).as_int()
        {
            let text = format!("each work-item copies {bytes} bytes");
            let advice = "Work through a pointer to the struct, or copy only the members in use.";
            self.add(call.outer_line(), "large_copy", &text, advice);
        }
    }

    fn observe_address(&mut self, address: Value, line: u32) {
        let mut work = vec![address];
        // An index that is further from its load than this is left unexplained.
        for next in 0..24 {
            let Some(&value) = work.get(next) else { break };
            match value.opcode() {
                Some(Opcode::LLVMLoad) => _ = self.indirect.insert(line),
                Some(_) => work.extend(value.operands()),
                None if value.is_global_variable()
                    && !self.own_variables.contains(&value.name()) =>
                {
                    self.tabular.insert(line);
                }
                None => {}
            }
        }
    }

    /// One of the vectorizer's remarks.
    pub fn add_decision(&mut self, line: u32, text: &str) {
        let found = DECISIONS.iter().find(|(words, ..)| text.contains(words));
        match found.map_or(("decision", ""), |&(_, kind, advice)| (kind, advice)) {
            ("strided_access" | "gather" | "scatter", _) if self.has(line, "large_copy") => {}
            ("gather", _) if self.tabular.contains(&line) => {
                self.add(line, "table_lookup", "a built-in function gathers from its table", "");
            }
            (kind @ ("gather" | "scatter"), advice) => {
                let advice = if self.indirect.contains(&line) { INDIRECT } else { advice };
                self.add(line, kind, &format!("{text}: a {kind}"), advice);
            }
            (kind, advice) => self.add(line, kind, text, advice),
        }
    }

    fn has(&self, line: u32, kind: &str) -> bool {
        self.found.iter().any(|remark| remark.line == line && remark.kind == kind)
    }

    fn add(&mut self, line: u32, kind: &str, text: &str, advice: &str) {
        let advice = (!advice.is_empty()).then(|| advice.into());
        self.found.insert(Remark { line, kind: kind.into(), text: text.into(), advice });
    }

    pub fn finish(self) -> Vec<Remark> {
        self.found.into_iter().collect()
    }
}

fn instructions(module: &Module<'_>) -> Vec<Value> {
    module.defined_functions().into_iter().flat_map(Function::instructions).collect()
}

fn is_double(value: Value) -> bool {
    value.ty().element().kind() == TypeKind::Float(64)
}

/// Whether an operation is in double precision only for the sake of a constant.
fn is_needless_double(operation: Value) -> bool {
    let is_operation = operation.is_binary() || operation.is_a(Opcode::LLVMCall);
    if !is_operation || !is_double(operation) {
        return false;
    }
    let operands: Vec<_> = operation.operands().into_iter().filter(|&it| is_double(it)).collect();
    let is_narrowed = operation.users().iter().any(|user| user.is_a(Opcode::LLVMFPTrunc));
    let is_converted =
        |value: &Value| value.is_a(Opcode::LLVMFPExt) || (is_narrowed && value.is_cast());
    operands.iter().any(|value| value.is_constant())
        && operands.iter().any(is_converted)
        && operands.iter().all(|value| value.is_constant() || is_converted(value))
}
