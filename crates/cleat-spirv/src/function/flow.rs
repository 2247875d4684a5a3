//! Blocks, branches and phis.
//!
//! Blocks are translated in reverse post-order, since not every front end writes a block before
//! those that it dominates. One that cannot be reached is dropped.

use std::fmt::Write;
use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{LoopControl, Op};

use super::Builder;
use crate::binary::{Instruction, Words};
use crate::program::{Block, literal};
use crate::types::Type;
use crate::value::{Value, list};
use crate::{Id, Result};

/// What is known of a function's blocks, by their places in it.
struct Graph<'m> {
    places: FxHashMap<Id, usize>,
    /// Once for each edge.
    predecessors: Vec<Vec<Id>>,
    /// For the loop headers that have been translated, the metadata of their back edges.
    loops: FxHashMap<Id, String>,
    phis: Vec<(usize, Value, Instruction<'m>)>,
}

impl<'m> Builder<'_, 'm> {
    pub(super) fn body(&mut self) -> Result<String> {
        let blocks = &self.function.blocks;
        let mut graph = Graph {
            places: blocks.iter().map(|block| block.label).zip(0..).collect(),
            predecessors: vec![Vec::new(); blocks.len()],
            loops: FxHashMap::default(),
            phis: Vec::new(),
        };
        let id = self.function.id;
        ensure!(graph.places.len() == blocks.len(), "the function %{id} has one label twice");
        let mut texts = vec![String::new(); blocks.len()];
        for place in self.order(&graph) {
            self.block(&blocks[place], place, &mut graph)?;
            texts[place] = mem::take(&mut self.text);
        }
        let mut phis = vec![String::new(); blocks.len()];
        for (place, value, phi) in &graph.phis {
            let incoming = self.incoming(value, phi.operands.skip(2), &graph.predecessors[*place]);
            let incoming = incoming.map_err(|error| phi.locate(error))?;
            _ = writeln!(phis[*place], "  {} = phi {} {incoming}", value.text, value.ty);
        }
        let mut body = format!("{}  br label %b{}\n", self.prologue, blocks[0].label);
        for ((block, phis), text) in blocks.iter().zip(phis).zip(texts) {
            if !text.is_empty() {
                _ = write!(body, "b{}:\n{phis}{text}", block.label);
            }
        }
        Ok(body)
    }

    /// The reachable blocks, each after those that dominate it.
    fn order(&self, graph: &Graph<'_>) -> Vec<usize> {
        let blocks = &self.function.blocks;
        let wide = self.wide_values();
        let successors = |place: usize| {
            let (Instruction { op, operands, .. }, _) =
                blocks[place].instructions.last().expect("a block has its terminator");
            let labels: Vec<_> = match (op, operands.0) {
                (Op::Branch, &[target, ..]) => vec![target],
                (Op::BranchConditional, &[_, yes, no, ..]) => vec![yes, no],
                (Op::Switch, [selector, default, cases @ ..]) => {
                    let step = if wide.contains(selector) { 3 } else { 2 };
                    let targets = cases.chunks_exact(step).map(|case| case[step - 1]);
                    targets.chain([*default]).collect()
                }
                _ => Vec::new(),
            };
            labels.into_iter().filter_map(|label| graph.places.get(&label).copied())
        };
        let (mut order, mut seen) = (Vec::new(), vec![false; blocks.len()]);
        seen[0] = true;
        let mut path = vec![(0, successors(0))];
        while let Some((place, rest)) = path.last_mut() {
            match rest.find(|&next| !mem::replace(&mut seen[next], true)) {
                Some(next) => path.push((next, successors(next))),
                None => {
                    order.push(*place);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// The selectors of switches whose literals take two words.
    fn wide_values(&self) -> FxHashSet<Id> {
        let is_wide = |ty: &Type| matches!(ty, Type::Int(33..));
        let mut wide = FxHashSet::default();
        wide.extend(self.function.parameters.iter().filter(|p| is_wide(&p.ty)).map(|p| p.id));
        for (instruction, _) in self.function.blocks.iter().flat_map(|block| &block.instructions) {
            match (instruction.op, instruction.operands.0) {
                (Op::Switch, &[id, ..]) if self.program.type_of(id).is_some_and(is_wide) => {
                    wide.insert(id);
                }
                (_, &[ty, id, ..]) if self.program.ty(ty).is_ok_and(|ty| is_wide(&ty)) => {
                    wide.insert(id);
                }
                _ => {}
            }
        }
        wide
    }

    fn block(&mut self, block: &Block<'m>, place: usize, graph: &mut Graph<'m>) -> Result {
        for (index, &(instruction, line)) in block.instructions.iter().enumerate() {
            if line != self.line {
                self.move_to(line);
            }
            let words = instruction.operands;
            let done = match instruction.op {
                _ if index + 1 == block.instructions.len() => {
                    self.terminator(instruction, block.label, graph)
                }
                Op::Phi => words.first().and_then(|[ty, id]| {
                    ensure!(place > 0, "the first block cannot have one");
                    let value = self.fresh(self.program.ty(ty)?.sized()?);
                    graph.phis.push((place, value.clone(), instruction));
                    self.bind(id, value)
                }),
                Op::LoopMerge | Op::LoopControlINTEL => {
                    let skipped = if instruction.op == Op::LoopMerge { 2 } else { 0 };
                    let hint = unrolling(words.skip(skipped)).map(|hint| {
                        self.output.new_node(|own| format!("distinct !{{{own}, !{{{hint}}}}}"))
                    });
                    graph.loops.extend(hint.map(|node| (block.label, node)));
                    Ok(())
                }
                Op::SelectionMerge => Ok(()),
                _ => self.instruction(instruction),
            };
            done.map_err(|error| instruction.locate(error))?;
        }
        Ok(())
    }

    fn terminator(&mut self, end: Instruction<'_>, from: Id, graph: &mut Graph<'_>) -> Result {
        let (words, result) = (end.operands, &self.function.result);
        let mut attached = String::new();
        let mut edge = |label: Id| {
            match graph.places.get(&label) {
                None => bail!("%{label} is not a block of this function"),
                Some(0) => bail!("it branches to the function's first block"),
                Some(&place) => graph.predecessors[place].push(from),
            }
            // A header comes before the rest of its loop, and after all that enters it.
            if let Some(node) = graph.loops.get(&label) {
                attached = format!(", !llvm.loop {node}");
            }
            Ok(format!("label %b{label}"))
        };
        let text = match end.op {
            Op::Branch => format!("br {}", edge(words.get(0)?)?),
            Op::BranchConditional => {
                let [condition, yes, no] = words.first()?;
                let condition = self.value(condition)?.check(&Type::Bool)?;
                format!("br {condition}, {}, {}", edge(yes)?, edge(no)?)
            }
            Op::Switch => {
                let selector = self.value(words.get(0)?)?;
                ensure!(matches!(selector.ty, Type::Int(_)), "its selector is not an integer");
                let mut text = format!("switch {selector}, {} [", edge(words.get(1)?)?);
                let (mut cases, mut seen) = (words.skip(2), FxHashSet::default());
                while !cases.0.is_empty() {
                    let (bits, rest) = literal(&selector.ty, cases)?;
                    let case = Value::constant(&selector.ty, bits);
                    ensure!(seen.insert(case.bits()), "it has the case {} twice", case.text);
                    _ = write!(text, " {case}, {}", edge(rest.get(0)?)?);
                    cases = rest.skip(1);
                }
                text + " ]"
            }
            Op::Return => {
                ensure!(*result == Type::Void, "the function must return {result}");
                "ret void".into()
            }
            Op::ReturnValue => format!("ret {}", self.value(words.get(0)?)?.check(result)?),
            _ => "unreachable".into(),
        };
        self.statement(text + &attached);
        Ok(())
    }

    /// SPIR-V has a value for each block that leads to a phi, and LLVM one for each edge.
    fn incoming(&mut self, phi: &Value, pairs: Words<'_>, edges: &[Id]) -> Result<String> {
        let values: FxHashMap<Id, Id> =
            pairs.0.as_chunks().0.iter().map(|&[value, from]| (from, value)).collect();
        let mut entries = Vec::new();
        for from in edges {
            let Some(&id) = values.get(from) else {
                bail!("it has no value for the block %{from}")
            };
            entries.push(format!("[{}, %b{from}]", self.value(id)?.check(&phi.ty)?.text));
        }
        Ok(list(entries))
    }
}

/// What a loop control says about unrolling, as the operands of LLVM's metadata.
fn unrolling(words: Words<'_>) -> Option<String> {
    let control = LoopControl::from_bits_retain(words.optional(0)?);
    if control.contains(LoopControl::DONT_UNROLL) {
        return Some("!\"llvm.loop.unroll.disable\"".into());
    }
    if control.contains(LoopControl::PARTIAL_COUNT) {
        // Each control from DependencyLength on has one operand.
        let earlier = LoopControl::PARTIAL_COUNT.bits() - LoopControl::DEPENDENCY_LENGTH.bits();
        let count = words.optional(1 + (control.bits() & earlier).count_ones() as usize)?;
        return (count > 0).then(|| format!("!\"llvm.loop.unroll.count\", i32 {count}"));
    }
    control.contains(LoopControl::UNROLL).then(|| "!\"llvm.loop.unroll.enable\"".into())
}
