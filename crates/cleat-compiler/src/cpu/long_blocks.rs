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
            let next = b.new_block();
            b.jump(next);
            b.at_end(next);
            piece.iter().for_each(|&instruction| b.attach(instruction));
        }
        redirect_phis(&b, block, b.block());
        any = true;
    }
    any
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
