//! Which statement of the source a loop in optimized IR came from.

use cleat_llvm::{Block, Opcode, Type, Value};

use super::graph::Graph;
use super::values::lanes_left;

/// A loop that does not name its statement has the line of the test that ends it.
/// The vectorizer's loops over work-items have none,
/// and end by a count of 64 bits. Neither have loops that were rebuilt, around barriers or for a
/// GPU's masks, which take the first line that branches in them.
pub fn line_of(blocks: &[Block], graph: &Graph, id: usize) -> u32 {
    let header = blocks[graph.loops[id].blocks[0]];
    if is_retry(header) || header.phis().into_iter().any(|phi| lanes_left(phi).is_some()) {
        return 0;
    }
    let latches = graph.predecessors[graph.loops[id].blocks[0]].iter();
    let mut latches = latches.filter(|&&from| graph.innermost[from] == Some(id));
    if let Some(line) = latches.find_map(|&from| blocks[from].terminator().loop_line()) {
        return line;
    }
    let first_line = |values: &mut dyn Iterator<Item = Value>| {
        values.map(Value::outer_line).filter(|&line| line != 0).min()
    };
    let mut exits = graph.exits(id);
    exits.retain(|&(_, to)| !blocks[to].terminator().is_a(Opcode::LLVMUnreachable));
    let counts = |&(from, _): &(usize, usize)| {
        let test = blocks[from].terminator().condition().filter(|it| it.is_a(Opcode::LLVMICmp));
        let is_long = |ty: Type| ty.int_bits().is_none_or(|bits| bits == 64);
        graph.innermost[from] == Some(id) && test.is_some_and(|it| is_long(it.operand(0).ty()))
    };
    let inside = || graph.loops[id].blocks.iter().flat_map(|&block| blocks[block].instructions());
    // The jump into a loop has the line of its statement, as has the step of its counter.
    let entering = || {
        let before = graph.predecessors[graph.loops[id].blocks[0]].iter();
        let jumps =
            before.filter(|&&from| !graph.contains(id, from)).map(|&it| blocks[it].terminator());
        first_line(
            &mut jumps.filter(|jump| inside().any(|it| it.outer_line() == jump.outer_line())),
        )
    };
    let mut tests = inside().filter(|it| it.is_a(Opcode::LLVMBr) || it.is_a(Opcode::LLVMICmp));
    // The guard of an inner loop may lead out of this one too.
    let inner = (0..graph.loops.len()).filter(|&other| graph.loops[other].parent == Some(id));
    let inner: Vec<_> = inner
        .flat_map(|it| graph.exits(it))
        .map(|it| blocks[it.0].terminator().outer_line())
        .collect();
    let ends = || exits.iter().map(|&(from, _)| blocks[from].terminator());
    first_line(&mut ends().filter(|end| !inner.contains(&end.outer_line())))
        .or_else(|| entering().filter(|_| !exits.iter().any(counts)))
        .or_else(|| first_line(&mut ends()))
        .or_else(|| first_line(&mut tests).filter(|_| !exits.iter().any(counts)))
        .unwrap_or(0)
}

/// Whether the code generator made this loop, to try an atomic operation again. It runs once.
pub fn is_retry(header: Block) -> bool {
    ["atomicrmw.", "cmpxchg."].iter().any(|name| header.value().name().starts_with(name))
}
