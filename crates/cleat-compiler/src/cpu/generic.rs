//! Finds the address space behind generic pointers.
//!
//! Once calls are inlined, nearly every generic pointer comes from casts out of one space. It is
//! computed in that space instead, so that private variables can be split or interleaved, and local
//! and global accesses are known for what they are. LLVM's own pass does nothing on a CPU.

use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Function, Module, Value};
use cleat_spmd::body::GENERIC;
use rustc_hash::FxHashMap;

use crate::lowering::primitive::Primitive;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    /// Null or undefined, as far as is known.
    Any,
    Named(u32),
    Mixed,
}

impl Space {
    fn join(self, other: Space) -> Space {
        match (self, other) {
            (Space::Any, rest) | (rest, Space::Any) => rest,
            _ if self == other => self,
            _ => Space::Mixed,
        }
    }
}

/// Returns whether it changed anything. Pointers that went through memory take another round, once
/// that memory has been promoted.
pub fn infer(module: &Module<'_>) -> bool {
    let b = Builder::new(module);
    let in_function = |function| {
        let has_moved = move_arithmetic(&b, function);
        function
            .instructions()
            .into_iter()
            .fold(has_moved, |any, user| bypass_casts(&b, user) | any)
    };
    module.defined_functions().into_iter().map(in_function).fold(false, |any, this| any | this)
}

pub fn is_used_in(module: &Module<'_>) -> bool {
    module.instructions().any(|instruction| instruction.operands().into_iter().any(is_generic))
}

fn is_generic(value: Value) -> bool {
    value.ty().address_space() == Some(GENERIC)
}

/// The pointer that a generic one is a cast of.
fn origin(pointer: Value) -> Option<Value> {
    let opcode = pointer.is_constant_expression().then(|| pointer.constant_opcode());
    (is_generic(pointer) && opcode.or(pointer.opcode()) == Some(LLVMAddrSpaceCast))
        .then(|| pointer.operand(0))
}

fn is_spaceless(pointer: Value) -> bool {
    pointer.is_constant() && (pointer.is_zero() || pointer.is_undefined())
}

/// The pointers from which an instruction computes a generic one.
fn sources(instruction: Value) -> Option<Vec<Value>> {
    let range = match instruction.opcode().filter(|_| is_generic(instruction))? {
        LLVMGetElementPtr => 0..1,
        LLVMSelect => 1..3,
        LLVMPHI => 0..instruction.operands().len(),
        _ => return None,
    };
    Some(instruction.operands()[range].to_vec())
}

fn solve(nodes: &[Value]) -> FxHashMap<Value, Space> {
    let mut spaces: FxHashMap<_, _> = nodes.iter().map(|&node| (node, Space::Any)).collect();
    // What is still open after the first pass is made of null alone, and stays generic.
    for is_final in [false, true] {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &node in nodes {
                let of = |source: Value| match (spaces.get(&source), origin(source)) {
                    (Some(&space), _) => space,
                    (_, Some(origin)) => Space::Named(origin.ty().address_space().unwrap_or(0)),
                    _ if is_spaceless(source) => Space::Any,
                    _ => Space::Mixed,
                };
                let all = sources(node).into_iter().flatten().map(of).fold(of(node), Space::join);
                let all = if is_final && all == Space::Any { Space::Mixed } else { all };
                changed |= spaces.insert(node, all) != Some(all);
            }
        }
    }
    spaces
}

/// Replaces arithmetic on generic pointers by a cast of the same arithmetic in a named space.
fn move_arithmetic(b: &Builder<'_>, function: Function) -> bool {
    let mut nodes = function.instructions();
    nodes.retain(|&instruction| sources(instruction).is_some());
    let spaces = solve(&nodes);
    // All twins exist before any gets its pointers, since they may form cycles.
    let twin = |node: Value| {
        let Space::Named(space) = spaces[&node] else { return None };
        let ty = b.context.pointer(space);
        b.before(node);
        Some((node, b.retyped(node, ty)))
    };
    let twins: Vec<_> = nodes.into_iter().filter_map(twin).collect();
    let by_node: FxHashMap<_, _> = twins.iter().copied().collect();
    for &(node, twin) in &twins {
        let named = |source: Value| {
            by_node.get(&source).copied().or(origin(source)).unwrap_or_else(|| twin.ty().zero())
        };
        for (index, operand) in node.operands().into_iter().enumerate() {
            if node.is_a(LLVMPHI) {
                twin.add_incoming(named(operand), node.incoming_block(index));
            } else if is_generic(operand) {
                twin.set_operand(index, named(operand));
            }
        }
    }
    for &(node, twin) in &twins {
        let mut after = std::iter::successors(Some(node), |inst| inst.next_instruction());
        b.before(after.find(|inst| !inst.is_a(LLVMPHI)).expect("a block has a terminator"));
        node.replace_and_erase(b.cast(LLVMAddrSpaceCast, twin, node.ty()));
    }
    !twins.is_empty()
}

/// Gives an instruction the pointers that its generic operands were cast from, if it can take them.
fn bypass_casts(b: &Builder<'_>, user: Value) -> bool {
    // This is how Clang writes `NULL` in a named space.
    for (index, operand) in user.operands().into_iter().enumerate() {
        let is_cast =
            operand.is_constant_expression() && operand.constant_opcode() == LLVMAddrSpaceCast;
        if is_cast && operand.operand(0).is_zero() {
            user.set_operand(index, operand.ty().zero());
        }
    }
    let origins: Vec<_> = user.operands().into_iter().map(origin).collect();
    let Some(first) = origins.iter().flatten().next().copied() else { return false };
    let replace = |index: usize| origins[index].map(|to| user.set_operand(index, to)).is_some();
    match user.opcode() {
        Some(LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg) => return replace(0),
        Some(LLVMStore) => return replace(1),
        Some(LLVMAddrSpaceCast) if first.ty() == user.ty() => user.replace_and_erase(first),
        Some(LLVMICmp) => {
            let side = |index: usize| match origins[index] {
                None => is_spaceless(user.operand(index)).then(|| first.ty().zero()),
                Some(origin) => (origin.ty() == first.ty()).then_some(origin),
            };
            let (Some(left), Some(right)) = (side(0), side(1)) else { return false };
            user.set_operand(0, left);
            user.set_operand(1, right);
        }
        _ if Primitive::called_by(user) == Some(Primitive::AddressSpace) => {
            let space = first.ty().address_space().unwrap_or(0);
            user.replace_and_erase(user.ty().constant(space.into()));
        }
        _ => return retarget_intrinsic(b, user, &origins),
    }
    true
}

fn retarget_intrinsic(b: &Builder<'_>, call: Value, origins: &[Option<Value>]) -> bool {
    let Some(name) = call.intrinsic() else { return false };
    let overloaded: &[usize] = match name.as_str() {
        "llvm.memcpy" | "llvm.memmove" => &[0, 1, 2],
        "llvm.memset" => &[0, 2],
        _ => return false,
    };
    let arguments = call.arguments().into_iter().zip(origins);
    let arguments: Vec<_> = arguments.map(|(given, origin)| origin.unwrap_or(given)).collect();
    let types: Vec<_> = overloaded.iter().map(|&index| arguments[index].ty()).collect();
    b.before(call);
    let new = b.call(b.module.intrinsic(&name, &types), &arguments);
    for pointer in 0..overloaded.len() as u32 - 1 {
        new.set_argument_alignment(pointer, call.argument_alignment(pointer));
    }
    call.erase();
    true
}
