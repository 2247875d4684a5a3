//! The parts of instructions.

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMGEPFlagInBounds, LLVMRealPredicate};

use super::function::attribute_kind;
use super::{AtomicOp, Block, Function, IntPredicate, Opcode, Type, Value};

/// A place in the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location(pub(crate) LLVMMetadataRef);

impl Location {
    pub fn line(self) -> u32 {
        ffi!(LLVMDILocationGetLine(self.0))
    }

    pub fn column(self) -> u32 {
        ffi!(LLVMDILocationGetColumn(self.0))
    }
}

impl Value {
    /// `None` for anything but an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        self.is(LLVMIsAInstruction).then(|| ffi!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn is_a(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn constant_opcode(self) -> Opcode {
        ffi!(LLVMGetConstOpcode(self.0))
    }

    pub fn is_binary(self) -> bool {
        self.is(LLVMIsABinaryOperator)
    }

    pub fn is_cast(self) -> bool {
        self.is(LLVMIsACastInst)
    }

    pub fn block(self) -> Block {
        Block(ffi!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next_instruction(self) -> Option<Value> {
        Value::optional(ffi!(LLVMGetNextInstruction(self.0)))
    }

    pub fn erase(self) {
        ffi!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Takes an instruction out of its block, for [`super::Builder::attach`].
    pub fn detach(self) {
        ffi!(LLVMInstructionRemoveFromParent(self.0));
    }

    pub fn replace_and_erase(self, with: Value) {
        self.replace_uses(with);
        self.erase();
    }

    pub fn location(self) -> Option<Location> {
        let raw = ffi!(LLVMInstructionGetDebugLoc(self.0));
        (!raw.is_null()).then_some(Location(raw))
    }

    /// The source line, or 0.
    pub fn line(self) -> u32 {
        self.location().map_or(0, Location::line)
    }

    pub fn incoming(self) -> Vec<(Value, Block)> {
        let edge = |index| {
            let value = Value(ffi!(LLVMGetIncomingValue(self.0, index)));
            (value, Block(ffi!(LLVMGetIncomingBlock(self.0, index))))
        };
        (0..ffi!(LLVMCountIncoming(self.0))).map(edge).collect()
    }

    pub fn incoming_block(self, index: usize) -> Block {
        Block(ffi!(LLVMGetIncomingBlock(self.0, index as u32)))
    }

    pub fn add_incoming(self, mut value: Value, mut from: Block) {
        ffi!(LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1));
    }

    /// A terminator's targets. A conditional branch takes the first when its condition holds.
    pub fn successors(self) -> Vec<Block> {
        let count = ffi!(LLVMGetNumSuccessors(self.0));
        (0..count).map(|index| Block(ffi!(LLVMGetSuccessor(self.0, index)))).collect()
    }

    /// The condition of a conditional branch.
    pub fn condition(self) -> Option<Value> {
        let conditional = self.is_a(Opcode::LLVMBr) && ffi!(LLVMIsConditional(self.0)) != 0;
        conditional.then(|| Value(ffi!(LLVMGetCondition(self.0))))
    }

    /// Gives a conditional branch the `opposite` of its condition, and exchanges its targets.
    pub fn invert(self, opposite: Value) {
        ffi!(LLVMSetCondition(self.0, opposite.0));
        for (target, index) in self.successors().into_iter().zip([1, 0]) {
            ffi!(LLVMSetSuccessor(self.0, index, target.0));
        }
    }

    /// The function that this instruction calls directly.
    pub fn callee(self) -> Option<Function> {
        self.is_a(Opcode::LLVMCall)
            .then(|| Value(ffi!(LLVMGetCalledValue(self.0))).as_function())?
    }

    /// The name of the intrinsic that this instruction calls, as [`Function::intrinsic`] gives it.
    pub fn intrinsic(self) -> Option<String> {
        self.callee()?.intrinsic()
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..ffi!(LLVMGetNumArgOperands(self.0))).map(|index| self.operand(index as usize)).collect()
    }

    pub fn argument_alignment(self, index: u32) -> u64 {
        let found = ffi!(LLVMGetCallSiteEnumAttribute(self.0, index + 1, attribute_kind("align")));
        if found.is_null() { 1 } else { ffi!(LLVMGetEnumAttributeValue(found)) }
    }

    pub fn set_argument_alignment(self, index: u32, bytes: u64) {
        ffi!(LLVMSetInstrParamAlignment(self.0, index + 1, bytes as u32));
    }

    /// Gives a call the C calling convention, and leaves inlining to the callee's attributes.
    pub fn make_plain_call(self) {
        ffi!(LLVMSetInstructionCallConv(self.0, 0));
        for name in ["noinline", "alwaysinline", "convergent"] {
            ffi!(LLVMRemoveCallSiteEnumAttribute(self.0, u32::MAX, attribute_kind(name)));
        }
    }

    /// Makes `loop-unroll` repeat the body of the loop whose latch ends with this branch.
    pub fn ask_to_unroll(self, times: u32) {
        const HINT: &str = "llvm.loop.unroll.count";
        let context = ffi!(LLVMGetValueContext(self.0));
        let node = |operands: &mut [LLVMMetadataRef]| {
            ffi!(LLVMMDNodeInContext2(context, operands.as_mut_ptr(), operands.len()))
        };
        let name = ffi!(LLVMMDStringInContext2(context, HINT.as_ptr().cast(), HINT.len()));
        let times = Type(ffi!(LLVMInt32TypeInContext(context))).constant(times.into());
        // A loop's node names itself first.
        let itself = ffi!(LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0));
        let hints = node(&mut [itself, node(&mut [name, ffi!(LLVMValueAsMetadata(times.0))])]);
        ffi!(LLVMMetadataReplaceAllUsesWith(itself, hints));
        let kind = self.metadata_kind("llvm.loop");
        ffi!(LLVMSetMetadata(self.0, kind, LLVMMetadataAsValue(context, hints)));
    }

    pub fn int_predicate(self) -> IntPredicate {
        ffi!(LLVMGetICmpPredicate(self.0))
    }

    pub fn float_predicate(self) -> LLVMRealPredicate {
        ffi!(LLVMGetFCmpPredicate(self.0))
    }

    pub fn allocated_type(self) -> Type {
        Type(ffi!(LLVMGetAllocatedType(self.0)))
    }

    pub fn gep_source_type(self) -> Type {
        Type(ffi!(LLVMGetGEPSourceElementType(self.0)))
    }

    pub fn is_in_bounds(self) -> bool {
        ffi!(LLVMGEPGetNoWrapFlags(self.0)) & LLVMGEPFlagInBounds != 0
    }

    /// Whether an `or` is marked as having no bit set in both operands.
    pub fn is_disjoint(self) -> bool {
        ffi!(LLVMGetIsDisjoint(self.0)) != 0
    }

    /// Whether a `uitofp` or `zext` is marked as having no negative operand.
    pub fn is_non_negative(self) -> bool {
        ffi!(LLVMGetNNeg(self.0)) != 0
    }

    /// Whether an `icmp` is marked as having operands of the same sign.
    pub fn is_same_sign(self) -> bool {
        ffi!(LLVMGetICmpSameSign(self.0)) != 0
    }

    pub fn is_volatile(self) -> bool {
        ffi!(LLVMGetVolatile(self.0)) != 0
    }

    pub fn set_volatile(self, volatile: bool) {
        ffi!(LLVMSetVolatile(self.0, volatile.into()));
    }

    pub fn set_non_temporal(self) {
        let context = ffi!(LLVMGetValueContext(self.0));
        let one = Type(ffi!(LLVMInt32TypeInContext(context))).constant(1).0;
        let node = ffi!(LLVMMDNodeInContext2(context, &mut LLVMValueAsMetadata(one), 1));
        ffi!(LLVMSetMetadata(
            self.0,
            self.metadata_kind("nontemporal"),
            LLVMMetadataAsValue(context, node)
        ));
    }

    pub fn is_non_temporal(self) -> bool {
        !ffi!(LLVMGetMetadata(self.0, self.metadata_kind("nontemporal"))).is_null()
    }

    pub(crate) fn metadata_kind(self, name: &str) -> u32 {
        ffi!(LLVMGetMDKindIDInContext(
            LLVMGetValueContext(self.0),
            name.as_ptr().cast(),
            name.len() as u32
        ))
    }

    /// Whether a load or store is atomic.
    pub fn is_atomic(self) -> bool {
        ffi!(LLVMGetOrdering(self.0)) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }

    pub fn atomic_op(self) -> AtomicOp {
        ffi!(LLVMGetAtomicRMWBinOp(self.0))
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let len = ffi!(LLVMGetNumIndices(self.0)) as usize;
        ffi!(std::slice::from_raw_parts(LLVMGetIndices(self.0), len)).to_vec()
    }

    /// The sources of a `shufflevector`'s elements; `None` stands for poison.
    pub fn shuffle_mask(self) -> Vec<Option<u32>> {
        let count = ffi!(LLVMGetNumMaskElements(self.0));
        (0..count).map(|index| ffi!(LLVMGetMaskValue(self.0, index)).try_into().ok()).collect()
    }

    /// Gives this value the fast-math flags of `model`, if both can have them.
    pub fn with_fast_math_of(self, model: Value) -> Value {
        let can = |v: Value| v.opcode().is_some() && ffi!(LLVMCanValueUseFastMathFlags(v.0)) != 0;
        if can(self) && can(model) {
            ffi!(LLVMSetFastMathFlags(self.0, LLVMGetFastMathFlags(model.0)));
        }
        self
    }
}
