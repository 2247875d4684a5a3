//! Cuts long blocks into pieces, since LLVM selects and schedules a block in quadratic time.

use cleat_llvm::{Block, Builder, Module, Opcode, Value};

/// A block this long has more parallel work than any processor can look ahead to.
const PIECE: usize = 1000;

/// Returns whether there were any.
pub fn cut(module: &Module<'_>) -> bool {
    let (b, mut any) = (Builder::new(module), false);
    for block in module.defined_functions().into_iter().flat_map(|function| function.blocks()) {
        let mut instructions = block.instructions();
        // Phis must stay first, and allocas in the entry block.
        let stays = |inst: &Value| inst.is_a(Opcode::LLVMPHI) || inst.is_a(Opcode::LLVMAlloca);
        let fixed = instructions.iter().rposition(stays).map_or(0, |last| last + 1);
        if instructions.len() < fixed + 2 * PIECE {
            continue;
        }
        let moved = instructions.split_off(fixed + PIECE);
        moved.iter().for_each(|instruction| instruction.detach());
        b.at_end(block);
        for piece in moved.chunks(PIECE) {
            go_on_in_new_block(&b);
            piece.iter().for_each(|&instruction| b.attach(instruction));
        }
        redirect_phis(&b, block, b.block());
        any = true;
    }
    any
}

/// The code generator would undo a plain jump, so this one tests a flag that it cannot see through.
fn go_on_in_new_block(b: &Builder<'_>) {
    let (next, never, yes) = (b.new_block(), b.new_block(), b.bool(true));
    let memory = b.alloca(yes.ty(), 1);
    b.store(yes, memory, 1);
    let flag = b.load(yes.ty(), memory, 1);
    flag.set_volatile(true);
    b.branch(flag, next, never);
    b.at_end(never);
    b.unreachable();
    b.at_end(next);
}

fn redirect_phis(b: &Builder<'_>, old: Block, new: Block) {
    for successor in new.terminator().successors() {
        for phi in successor.phis() {
            let mut incoming = phi.incoming();
            incoming.iter_mut().filter(|edge| edge.1 == old).for_each(|edge| edge.1 = new);
            b.before(phi);
            phi.replace_and_erase(b.phi(phi.ty(), &incoming));
        }
    }
}
