//! Functions, their blocks, and calls between them.

use cleat_llvm::{Block, Function, Opcode, Place, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::FunctionParameterAttribute::{ByVal, NoAlias, Sext, Zext};
use spirv::{Decoration, FunctionControl, LoopControl, Op, StorageClass};

use crate::Writer;
use crate::sections::{Id, literal};

/// The operands of `OpLoopMerge` for each header of a loop that says how to unroll it.
fn loop_merges(function: Function, labels: &FxHashMap<Block, Id>) -> FxHashMap<Block, Vec<u32>> {
    let blocks = function.blocks();
    let of_latch = |(place, &latch): (usize, &Block)| {
        let control = latch.terminator().loop_hints().into_iter().find_map(|(name, count)| {
            Some(match name.strip_prefix("llvm.loop.unroll.")? {
                "disable" => vec![LoopControl::DONT_UNROLL.bits()],
                "count" => vec![LoopControl::PARTIAL_COUNT.bits(), count? as u32],
                _ => vec![LoopControl::UNROLL.bits()],
            })
        })?;
        // Clang puts a loop's header first, and its exit right after its latch.
        let (header, exit) = (latch.terminator().successors()[0], blocks.get(place + 1)?);
        Some((header, [vec![*labels.get(exit)?, *labels.get(&latch)?], control].concat()))
    };
    blocks.iter().enumerate().filter_map(of_latch).collect()
}

impl Writer<'_> {
    /// Writes a function, whose pointers take the `pointees` that are given. Returns its parameters.
    pub(crate) fn define(
        &mut self,
        function: Function,
        id: Id,
        pointees: &[Option<Type>],
    ) -> Vec<Id> {
        let pointee = |at| function.by_value_type(at).or(pointees.get(at).copied().flatten());
        let parameters: Vec<_> = function.params().into_iter().zip((0..).map(pointee)).collect();
        let mut types = vec![self.ty(function.ty().return_type())];
        types.extend(parameters.iter().map(|&(value, pointee)| match pointee {
            Some(pointee) => self.pointer_type(value.ty(), pointee),
            None => self.ty(value.ty()),
        }));
        let signature = self.out.declare(Op::TypeFunction, None, &types);
        let hints =
            [("alwaysinline", FunctionControl::INLINE), ("noinline", FunctionControl::DONT_INLINE)];
        let control = hints.iter().find(|hint| function.has_attribute(Place::Function, hint.0));
        self.statement(
            Op::Function,
            &[types[0], id, control.map_or(0, |hint| hint.1.bits()), signature],
        );
        self.out.name(id, &function.name());
        let ids: Vec<_> =
            (0..parameters.len()).map(|at| self.parameter(function, at, types[at + 1])).collect();

        let order = function.reverse_post_order();
        let labels: FxHashMap<_, _> =
            order.iter().map(|&block| (block, self.out.fresh())).collect();
        self.statement(Op::Label, &[labels[&order[0]]]);
        // Variables must come first.
        let slots = function.instructions().into_iter().filter(|one| one.is_a(Opcode::LLVMAlloca));
        let slots: Vec<_> =
            slots.map(|slot| (slot, Some(slot.allocated_type()), self.slot(slot))).collect();
        let given =
            parameters.into_iter().zip(&ids).map(|((value, pointee), &id)| (value, pointee, id));
        for (value, pointee, id) in given.chain(slots) {
            let id = pointee.map_or(id, |pointee| self.pointer_to_bytes(value, pointee, id));
            self.values.insert(value, Some(id));
        }
        self.blocks(&order, &labels);
        self.statement(Op::FunctionEnd, &[]);
        ids
    }

    fn parameter(&mut self, function: Function, index: usize, ty: Id) -> Id {
        let id = self.op_of(Op::FunctionParameter, ty, &[]);
        for (name, attribute) in
            [("byval", ByVal), ("noalias", NoAlias), ("signext", Sext), ("zeroext", Zext)]
        {
            if function.has_attribute(Place::Param(index), name) {
                self.out.decorate(id, Decoration::FuncParamAttr, &[attribute as u32]);
            }
        }
        if function.by_value_type(index).is_some() {
            self.out.decorate(
                id,
                Decoration::Alignment,
                &[function.param_alignment(index as u32) as u32],
            );
        }
        id
    }

    fn slot(&mut self, slot: Value) -> Id {
        if slot.operand(0).as_int() != Some(1) {
            return self.out.refuse("a private array whose length is not a constant");
        }
        let ty = self.pointer_type(slot.ty(), slot.allocated_type());
        let id = self.op_of(Op::Variable, ty, &[StorageClass::Function as u32]);
        self.out.decorate(id, Decoration::Alignment, &[slot.alignment() as u32]);
        id
    }

    /// The first block has its label already.
    fn blocks(&mut self, order: &[Block], labels: &FxHashMap<Block, Id>) {
        let merges = loop_merges(order[0].function(), labels);
        // A phi's values may come later, so their places in the code are filled in at the end.
        let mut holes = Vec::new();
        for &block in order {
            if block != order[0] {
                self.statement(Op::Label, &[labels[&block]]);
            }
            for instruction in block.instructions() {
                let id = match instruction.opcode().expect("it is an instruction") {
                    Opcode::LLVMAlloca => continue,
                    _ if instruction == block.terminator() => break,
                    Opcode::LLVMPHI => {
                        let (mut incoming, mut seen) =
                            (instruction.incoming(), FxHashSet::default());
                        incoming
                            .retain(|(_, from)| labels.contains_key(from) && seen.insert(*from));
                        let pairs: Vec<_> =
                            incoming.iter().flat_map(|(_, from)| [0, labels[from]]).collect();
                        let id = self.op(Op::Phi, instruction.ty(), &pairs);
                        let places = (0..self.out.code().len().saturating_sub(1)).rev().step_by(2);
                        holes
                            .extend(places.zip(incoming.into_iter().rev().map(|(value, _)| value)));
                        id
                    }
                    opcode => self.operation(opcode, instruction),
                };
                self.values.insert(instruction, Some(id));
            }
            self.terminator(block.terminator(), labels, merges.get(&block));
        }
        for (place, value) in holes {
            let id = self.value(value);
            self.out.code()[place] = id;
        }
    }

    fn terminator(&mut self, end: Value, labels: &FxHashMap<Block, Id>, merge: Option<&Vec<u32>>) {
        let targets: Vec<_> = end.successors().iter().map(|block| labels[block]).collect();
        let (op, operands) = match (end.opcode(), end.condition()) {
            (_, Some(condition)) => {
                (Op::BranchConditional, [vec![self.value(condition)], targets].concat())
            }
            (Some(Opcode::LLVMBr), _) => (Op::Branch, targets),
            (Some(Opcode::LLVMSwitch), _) => {
                let mut operands = vec![self.value(end.operand(0)), targets[0]];
                for (case, &target) in end.switch_cases().into_iter().zip(&targets[1..]) {
                    let bits = case.ty().int_bits().map_or(64, |bits| bits.min(64));
                    operands.extend(literal(case.as_int().unwrap_or(0), bits));
                    operands.push(target);
                }
                (Op::Switch, operands)
            }
            (Some(Opcode::LLVMRet), _) if end.operands().is_empty() => (Op::Return, vec![]),
            (Some(Opcode::LLVMRet), _) => (Op::ReturnValue, vec![self.value(end.operand(0))]),
            (Some(Opcode::LLVMUnreachable), _) => (Op::Unreachable, vec![]),
            _ => (Op::Unreachable, vec![self.out.refuse("a computed jump")]),
        };
        if let Some(merge) = merge.filter(|_| matches!(op, Op::Branch | Op::BranchConditional)) {
            self.statement(Op::LoopMerge, merge);
        }
        self.statement(op, &operands);
    }

    pub(crate) fn call(&mut self, call: Value) -> Id {
        let Some(callee) = call.callee() else {
            return self.out.refuse("inline assembly, or a call through a pointer");
        };
        if callee.is_declaration() {
            return self.built_in(call, callee);
        }
        let id = *self.functions.entry(callee).or_insert_with(|| {
            self.waiting.push(callee);
            self.out.fresh()
        });
        let mut operands = vec![id];
        for (at, argument) in call.arguments().into_iter().enumerate() {
            operands.push(match callee.by_value_type(at) {
                Some(pointee) => self.pointer_to(argument, pointee),
                None => self.value(argument),
            });
        }
        self.op(Op::FunctionCall, call.ty(), &operands)
    }
}
