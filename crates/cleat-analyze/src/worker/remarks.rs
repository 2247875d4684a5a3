//! Tells a kernel's author what the compiler did with a line, and what would make it faster.

use std::collections::BTreeSet;

use cleat_abi::code::Code;
use cleat_llvm::{Function, Module, Opcode, TypeKind, Value};
use cleat_spmd::body::Param;

use super::habits::{Access, Habits, Loop, Memory};
use super::motion::{Motion, UNIFORM};
use crate::Architecture;
use crate::report::Remark;

/// A copy of so many bytes is no longer a few moves.
const LARGE_COPY: i64 = 128;

/// About what the registers of one work-item can hold.
const REGISTER_BYTES: u64 = 256;

/// On a GPU, a smaller stride still leaves neighbours in one sector of the cache.
const FAR_ON_GPU: u64 = 32;

const REORDER: &str = "Make get_global_id(0) the index that moves fastest, by swapping the indices \
    or transposing the data, and this becomes one contiguous access.";
const INDIRECT: &str = "If the index is really regular, compute it from the ID. Otherwise store the \
    data in the order of use.";
const IRREGULAR: &str = "Only an index of the form base + ID is one contiguous access. If you can, \
    deal the work out so that neighbouring work-items take neighbouring elements.";
const STRIDED: &str = "Let the work-item's ID be the index that moves fastest: swap the array's \
    indices, or keep an array for each field in place of an array of structs.";
const BANKS: &str = "Work-items that share a bank take turns. Pad each row by one element, or swap \
    the array's indices.";
const DIVERGENT: &str = "Work-items that have finished wait for the slowest of their neighbours. Give \
    neighbours like amounts of work, or make the trip count the same for all.";

/// What the vectorizer says, the kind that it is, and the advice. The first match counts.
const DECISIONS: &[(&str, &str, &str)] = &[
    ("scattered load", "gather", ""),
    ("scattered store", "scatter", ""),
    ("strided", "strided_access", ""),
    ("divergent loop", "divergent_loop", DIVERGENT),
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
        "This has no vector form. If the line is costly, do it less often: combine values in a private \
         variable first, or let one work-item act for its group.",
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
    /// For neighbours along each dimension.
    habits: [Habits; 3],
    own_variables: BTreeSet<String>,
    /// The lines with a `printf`, whose arguments lie in a private array of the compiler's.
    printing: BTreeSet<u32>,
    /// The sizes of the private variables, and the lines that declare them.
    declarations: BTreeSet<(u64, u32)>,
}

impl Remarks {
    /// `program` is as the front end left it, and holds no built-in's code.
    pub fn new(program: &Module<'_>) -> Self {
        let widens = program.instructions().filter(|&value| is_needless_double(value));
        let declared = |call: Value| {
            call.intrinsic().filter(|name| name == "llvm.lifetime.start")?;
            let variable = call.arguments().into_iter().find(|it| it.is_a(Opcode::LLVMAlloca))?;
            Some((program.layout().size(variable.allocated_type()), call.outer_line()))
        };
        let prints =
            program.function("__cleat_print").into_iter().flat_map(|it| it.value().users());
        Self {
            printing: prints.map(Value::outer_line).collect(),
            widened: widens.map(Value::outer_line).collect(),
            own_variables: program.variables().into_iter().map(Value::name).collect(),
            declarations: program.instructions().filter_map(declared).collect(),
            ..Self::default()
        }
    }

    /// `module` has the optimized code of one work-item.
    pub fn observe(&mut self, module: &Module<'_>) {
        self.private_bytes = 0;
        for dimension in 0..3 {
            if let Some((function, ids)) = ids_of(module, dimension) {
                self.habits[dimension] = Habits::new(module, function, &ids, &self.own_variables);
            }
        }
        for instruction in module.instructions() {
            let line = instruction.outer_line();
            if is_double(instruction) && self.widened.remove(&line) {
                let advice = "A constant without a suffix is a double, which is at least twice as \
                    slow. Write 0.5f for 0.5, and M_PI_F for M_PI.";
                self.add(line, "accidental_double", "computes in double precision", advice);
            }
            match instruction.opcode() {
                Some(Opcode::LLVMAlloca) => self.observe_array(module, instruction),
                Some(Opcode::LLVMCall) => self.observe_call(instruction),
                _ => {}
            }
        }
    }

    fn observe_array(&mut self, module: &Module<'_>, array: Value) {
        let users = array.users().into_iter().flat_map(|user| [vec![user], user.users()].concat());
        let mut lines: Vec<_> = users.map(Value::outer_line).filter(|&line| line != 0).collect();
        lines.sort_unstable();
        let bytes = module.layout().size(array.allocated_type());
        self.private_bytes += bytes;
        // Optimizing may have dropped the mark of its declaration, which then precedes a use.
        let alike = |until| self.declarations.range((bytes, 1)..=(bytes, until));
        let declared = lines.iter().find_map(|&line| alike(line).next_back()).map(|it| it.1);
        let first = lines.first().copied().filter(|line| !self.printing.contains(line));
        if let Some(line) = declared.or(first).filter(|_| bytes > 8) {
            let text = format!("a private variable of {bytes} bytes stays in memory");
            let advice = if bytes <= REGISTER_BYTES {
                "Only a variable whose indices are all constant can live in registers. Unroll the \
                 loops over it, or choose among its elements with select."
            } else {
                "It is too large for registers. Work on a part of it at a time, or directly in the \
                 buffer, or spread it over more work-items."
            };
            self.add(line, "private_array", &text, advice);
        }
    }

    fn observe_call(&mut self, call: Value) {
        let name = call.intrinsic().unwrap_or_default();
        if matches!(name.as_str(), "llvm.memcpy" | "llvm.memmove")
            && let Some(bytes @ LARGE_COPY..) = call.operand(2).as_int()
        {
            let text = format!("each work-item copies {bytes} bytes");
            let advice = "Work through a pointer to the struct, or copy only the members in use.";
            self.add(call.outer_line(), "large_copy", &text, advice);
        }
    }

    /// One of the vectorizer's remarks.
    fn add_decision(&mut self, line: u32, text: &str, habits: &Habits) {
        let found = DECISIONS.iter().find(|(words, ..)| text.contains(words));
        match found.map_or(("decision", ""), |&(_, kind, advice)| (kind, advice)) {
            (kind @ ("strided_access" | "gather" | "scatter"), _) => {
                let is_meant = |it: &&Access| {
                    it.line == line
                        && it.is_store == text.ends_with("store")
                        && matches!(it.motion, Motion::Step(_)) == (kind == "strided_access")
                };
                let before = self.found.len();
                habits.accesses.iter().filter(is_meant).for_each(|it| self.add_access(it));
                if self.found.len() == before {
                    self.add(line, kind, text, "");
                }
            }
            (kind @ ("divergent_loop" | "serial_loop"), advice) => {
                let is_meant = |it: &&Loop| it.exit != UNIFORM && it.branches.contains(&line);
                let found = habits.loops.iter().rfind(is_meant).filter(|it| it.line != 0);
                let matters = kind == "serial_loop" || found.is_none_or(Loop::is_uneven);
                let advice = if matters { advice } else { "" };
                self.add(found.map_or(line, |it| it.line), kind, text, advice);
            }
            ("escaping_address", _) if self.printing.contains(&line) => {}
            ("serial_operation", _) if self.has(line, "large_copy") => {}
            (kind, advice) => self.add(line, kind, text, advice),
        }
    }

    /// Says why an access is not contiguous, if it is not.
    fn add_access(&mut self, access: &Access) {
        let &Access { line, is_store, motion, bytes, memory } = access;
        let (what, kind) = if is_store { ("store", "scatter") } else { ("load", "gather") };
        let (reason, advice) = match (memory, motion) {
            // The copy or the array has a remark of its own.
            _ if self.has(line, "large_copy") || memory == Memory::Private => return,
            (_, Motion::Step(step)) if step.unsigned_abs() <= bytes => return,
            (Memory::Table, _) => {
                return self.add(line, "table_lookup", "a built-in function reads its table", "");
            }
            (_, Motion::Step(step)) => {
                let apart = step.unsigned_abs();
                let text =
                    format!("strided {what}: neighbouring work-items are {apart} bytes apart");
                return self.add(line, "strided_access", &text, STRIDED);
            }
            (_, Motion::Scaled) => ("the ID is multiplied by a variable", REORDER),
            (_, Motion::Computed) => ("the index does not grow evenly with the ID", IRREGULAR),
            (_, Motion::Loaded) => ("the address comes from data", INDIRECT),
        };
        self.add(line, kind, &format!("{kind}: {reason}"), advice);
    }

    /// A GPU's lanes are its hardware's, so no vectorizer has remarked on them.
    fn add_for_gpu(&mut self, habits: &Habits) {
        for access in &habits.accesses {
            match (access.memory, access.motion) {
                (Memory::Local, Motion::Step(step)) if access.bytes <= 4 && step != 0 => {
                    // There are 32 banks of 4 bytes.
                    let ways = 1 << step.trailing_zeros().saturating_sub(2).min(5);
                    if ways >= 4 {
                        let text =
                            format!("32 neighbouring work-items use {} of 32 banks", 32 / ways);
                        self.add(access.line, "bank_conflict", &text, BANKS);
                    }
                }
                (Memory::Local, _) | (_, Motion::Computed) => {}
                (_, Motion::Step(step)) if step.unsigned_abs() < FAR_ON_GPU => {}
                _ => self.add_access(access),
            }
        }
        for found in habits.loops.iter().filter(|it| it.is_uneven() && it.line != 0) {
            self.add(found.line, "divergent_loop", "divergent loop", DIVERGENT);
        }
    }

    fn has(&self, line: u32, kind: &str) -> bool {
        self.found.iter().any(|remark| remark.line == line && remark.kind == kind)
    }

    fn add(&mut self, line: u32, kind: &str, text: &str, advice: &str) {
        let advice = (!advice.is_empty()).then(|| advice.into());
        self.found.insert(Remark { line, kind: kind.into(), text: text.into(), advice });
    }

    pub fn finish(mut self, code: &Code, on: Architecture) -> Vec<Remark> {
        let habits = std::mem::take(&mut self.habits);
        if on.is_cpu() {
            let habits = &habits[usize::from(code.dimension)];
            code.remarks.iter().for_each(|it| self.add_decision(it.line, &it.text, habits));
        } else {
            self.add_for_gpu(&habits[0]);
        }
        self.found.into_iter().collect()
    }
}

/// The function that holds a kernel's work, and the values in it that are its IDs in a dimension.
fn ids_of(module: &Module<'_>, dimension: usize) -> Option<(Function, Vec<Value>)> {
    let is_body = |it: &Function| it.name().starts_with("body") && it.params().len() > Param::COUNT;
    if let Some(body) = module.defined_functions().into_iter().rfind(is_body) {
        let ids = [Param::GlobalId, Param::LocalId].map(|id| id(dimension).of(body));
        return ids.iter().any(|id| id.is_used()).then(|| (body, ids.into()));
    }
    let names = ["llvm.nvvm.read.ptx.sreg.tid.x", "llvm.amdgcn.workitem.id.x"];
    let query = names.into_iter().find_map(|name| module.function(name)).filter(|_| dimension == 0);
    let calls = query?.value().users();
    Some((calls.first()?.block().function(), calls))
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
