//! Making instructions. Operations on constants fold, so a result need not be an instruction.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{
    Block, Context, Function, IntPredicate, Location, Module, Opcode, Type, UNNAMED, Value,
};

pub struct Builder<'m> {
    pub(super) raw: LLVMBuilderRef,
    pub module: &'m Module<'m>,
    pub context: &'m Context,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.raw));
    }
}

macro_rules! binary {
    ($($name:ident $opcode:ident,)*) => {$(
        pub fn $name(&self, a: Value, b: Value) -> Value {
            self.binary(Opcode::$opcode, a, b)
        }
    )*};
}

impl<'m> Builder<'m> {
    pub fn new(module: &'m Module<'m>) -> Builder<'m> {
        let raw = ffi!(LLVMCreateBuilderInContext(module.context.raw));
        Builder { raw, module, context: module.context }
    }

    pub fn at_end(&self, block: Block) {
        ffi!(LLVMPositionBuilderAtEnd(self.raw, block.0));
    }

    /// Inserts before `instruction` from now on, with its source location.
    pub fn before(&self, instruction: Value) {
        ffi!(LLVMPositionBuilderBefore(self.raw, instruction.0));
        self.locate(instruction.location());
    }

    pub fn locate(&self, location: Option<Location>) {
        ffi!(LLVMSetCurrentDebugLocation2(
            self.raw,
            location.map_or(std::ptr::null_mut(), |l| l.0)
        ));
    }

    pub fn block(&self) -> Block {
        Block(ffi!(LLVMGetInsertBlock(self.raw)))
    }

    /// Appends a block to the current function, without moving there.
    pub fn new_block(&self) -> Block {
        self.block().function().append_block()
    }

    pub fn bool(&self, value: bool) -> Value {
        self.context.int(1).constant(value.into())
    }

    pub fn i32(&self, value: i64) -> Value {
        self.context.int(32).constant(value)
    }

    pub fn i64(&self, value: i64) -> Value {
        self.context.int(64).constant(value)
    }

    /// Inserts a copy of `instruction`, with its flags and metadata, and the given operands.
    pub fn copy(&self, instruction: Value, operands: &[Value]) -> Value {
        let copy = Value(ffi!(LLVMInstructionClone(instruction.0)));
        for (index, &operand) in operands.iter().enumerate() {
            copy.set_operand(index, operand);
        }
        ffi!(LLVMInsertIntoBuilder(self.raw, copy.0));
        copy
    }

    /// Inserts an instruction that is in no block, with the source location that it has.
    pub fn attach(&self, instruction: Value) {
        self.locate(instruction.location());
        ffi!(LLVMInsertIntoBuilder(self.raw, instruction.0));
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildBinOp(self.raw, opcode, a.0, b.0, UNNAMED)))
    }

    binary! {
        add LLVMAdd, sub LLVMSub, mul LLVMMul, and LLVMAnd, or LLVMOr, xor LLVMXor,
        shl LLVMShl, lshr LLVMLShr,
    }

    /// An addition that is known not to overflow, as signed numbers.
    pub fn add_nsw(&self, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildNSWAdd(self.raw, a.0, b.0, UNNAMED)))
    }

    pub fn not(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildNot(self.raw, value.0, UNNAMED)))
    }

    pub fn fneg(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFNeg(self.raw, value.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFreeze(self.raw, value.0, UNNAMED)))
    }

    pub fn icmp(&self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildICmp(self.raw, predicate, a.0, b.0, UNNAMED)))
    }

    pub fn eq(&self, a: Value, b: Value) -> Value {
        self.icmp(IntPredicate::LLVMIntEQ, a, b)
    }

    pub fn ne(&self, a: Value, b: Value) -> Value {
        self.icmp(IntPredicate::LLVMIntNE, a, b)
    }

    /// Compares `a` and `b` as the `fcmp` instruction `model` does.
    pub fn fcmp_like(&self, model: Value, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildFCmp(self.raw, model.float_predicate(), a.0, b.0, UNNAMED)))
    }

    pub fn select(&self, condition: Value, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildSelect(self.raw, condition.0, a.0, b.0, UNNAMED)))
    }

    /// Gives back `value` itself if it has the type already.
    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildCast(self.raw, opcode, value.0, to.0, UNNAMED)))
    }

    pub fn bitcast(&self, value: Value, to: Type) -> Value {
        self.cast(Opcode::LLVMBitCast, value, to)
    }

    /// Truncates or extends integers to `bits`.
    pub fn resize(&self, value: Value, bits: u32, signed: bool) -> Value {
        let to = value.ty().with_element(self.context.int(bits));
        Value(ffi!(LLVMBuildIntCast2(self.raw, value.0, to.0, signed.into(), UNNAMED)))
    }

    pub fn gep(&self, ty: Type, pointer: Value, indices: &[Value]) -> Value {
        let (list, count) = (indices.as_ptr().cast_mut().cast(), indices.len() as u32);
        Value(ffi!(LLVMBuildGEP2(self.raw, ty.0, pointer.0, list, count, UNNAMED)))
    }

    /// Adds a number of bytes to a pointer.
    pub fn offset(&self, pointer: Value, bytes: Value) -> Value {
        if bytes.as_int() == Some(0) {
            return pointer;
        }
        self.gep(self.context.int(8), pointer, &[bytes])
    }

    pub fn offset_by(&self, pointer: Value, bytes: i64) -> Value {
        self.offset(pointer, self.i64(bytes))
    }

    /// Allocates in the function's entry block, wherever the builder stands.
    pub fn alloca(&self, ty: Type, alignment: u64) -> Value {
        let (entry, top) = (self.block().function().entry(), Builder::new(self.module));
        match entry.first_instruction() {
            Some(first) => top.before(first),
            None => top.at_end(entry),
        }
        let slot = Value(ffi!(LLVMBuildAlloca(top.raw, ty.0, UNNAMED)));
        slot.set_alignment(alignment);
        slot
    }

    pub fn load(&self, ty: Type, pointer: Value, alignment: u64) -> Value {
        let load = Value(ffi!(LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED)));
        load.set_alignment(alignment);
        load
    }

    pub fn store(&self, value: Value, pointer: Value, alignment: u64) -> Value {
        let store = Value(ffi!(LLVMBuildStore(self.raw, value.0, pointer.0)));
        store.set_alignment(alignment);
        store
    }

    /// A sequentially consistent `cmpxchg`. Gives the old value, and whether it was `expected`.
    pub fn compare_exchange(&self, pointer: Value, expected: Value, new: Value) -> Value {
        let order = llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent;
        Value(ffi!(LLVMBuildAtomicCmpXchg(self.raw, pointer.0, expected.0, new.0, order, order, 0)))
    }

    /// A phi, `select` or `getelementptr` like `model`, but of the pointer type `ty`. The caller
    /// gives it its edges, or its pointer operands.
    pub fn retyped(&self, model: Value, ty: Type) -> Value {
        if model.is_a(Opcode::LLVMPHI) {
            return self.phi(ty, &[]);
        }
        // With a constant in its place, the builder would fold the instruction away.
        let pointer = self.freeze(ty.poison());
        if model.is_a(Opcode::LLVMSelect) {
            return self.select(model.operand(0), pointer, pointer);
        }
        let mut indices: Vec<_> = model.operands()[1..].iter().map(|index| index.0).collect();
        let (source, flags) = (model.gep_source_type().0, ffi!(LLVMGEPGetNoWrapFlags(model.0)));
        let (list, count) = (indices.as_mut_ptr(), indices.len() as u32);
        Value(ffi!(LLVMBuildGEPWithNoWrapFlags(
            self.raw, source, pointer.0, list, count, UNNAMED, flags
        )))
    }

    pub fn extract_element(&self, vector: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildExtractElement(self.raw, vector.0, index.0, UNNAMED)))
    }

    pub fn insert_element(&self, vector: Value, element: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildInsertElement(self.raw, vector.0, element.0, index.0, UNNAMED)))
    }

    /// Takes a member from a vector, array or struct.
    pub fn member(&self, whole: Value, index: u32) -> Value {
        if whole.ty().vector_len().is_some() {
            return self.extract_element(whole, self.i32(index.into()));
        }
        Value(ffi!(LLVMBuildExtractValue(self.raw, whole.0, index, UNNAMED)))
    }

    /// Makes a vector, array or struct of type `ty` from its members.
    pub fn compose(&self, ty: Type, members: impl IntoIterator<Item = Value>) -> Value {
        let insert = |whole: Value, (index, member): (u32, Value)| match ty.vector_len() {
            Some(_) => self.insert_element(whole, member, self.i32(index.into())),
            None => Value(ffi!(LLVMBuildInsertValue(self.raw, whole.0, member.0, index, UNNAMED))),
        };
        (0..).zip(members).fold(ty.poison(), insert)
    }

    /// Picks elements from `a` followed by `b`.
    pub fn shuffle(&self, a: Value, b: Value, sources: impl IntoIterator<Item = u32>) -> Value {
        let mask: Vec<_> = sources.into_iter().map(|index| self.i32(index.into())).collect();
        let mask = Value::vector(&mask);
        Value(ffi!(LLVMBuildShuffleVector(self.raw, a.0, b.0, mask.0, UNNAMED)))
    }

    pub fn permute(&self, vector: Value, sources: impl IntoIterator<Item = u32>) -> Value {
        self.shuffle(vector, vector.ty().poison(), sources)
    }

    pub fn splat(&self, value: Value, len: u32) -> Value {
        let first = self.compose(value.ty().vector(len), [value]);
        self.permute(first, (0..len).map(|_| 0))
    }

    pub fn call(&self, callee: Function, arguments: &[Value]) -> Value {
        self.call_pointer(callee.ty(), callee.value(), arguments)
    }

    pub fn call_pointer(&self, ty: Type, callee: Value, arguments: &[Value]) -> Value {
        let (list, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        Value(ffi!(LLVMBuildCall2(self.raw, ty.0, callee.0, list, count, UNNAMED)))
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument alone.
    pub fn intrinsic(&self, name: &str, arguments: &[Value]) -> Value {
        self.call(self.module.intrinsic(name, &[arguments[0].ty()]), arguments)
    }

    pub fn phi(&self, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let phi = Value(ffi!(LLVMBuildPhi(self.raw, ty.0, UNNAMED)));
        for &(value, from) in incoming {
            phi.add_incoming(value, from);
        }
        phi
    }

    pub fn jump(&self, to: Block) {
        ffi!(LLVMBuildBr(self.raw, to.0));
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) {
        ffi!(LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0));
    }

    /// A loop over the offsets below `len`, a 64-bit multiple of `step`. The builder ends after it.
    pub fn for_each_offset(&self, len: Value, step: i64, body: impl FnOnce(Value)) {
        let (before, [test, turn, after]) = (self.block(), [(); 3].map(|()| self.new_block()));
        self.jump(test);
        self.at_end(test);
        let offset = self.phi(len.ty(), &[(self.i64(0), before)]);
        self.branch(self.eq(offset, len), after, turn);
        self.at_end(turn);
        body(offset);
        offset.add_incoming(self.add_nsw(offset, self.i64(step)), self.block());
        self.jump(test);
        self.at_end(after);
    }

    pub fn unreachable(&self) {
        ffi!(LLVMBuildUnreachable(self.raw));
    }

    pub fn ret(&self, value: Option<Value>) {
        match value {
            Some(value) => ffi!(LLVMBuildRet(self.raw, value.0)),
            None => ffi!(LLVMBuildRetVoid(self.raw)),
        };
    }
}
