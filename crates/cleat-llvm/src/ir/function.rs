//! Functions, their attributes and their blocks.

use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMGetSubprogram, LLVMSetSubprogram};
use llvm_sys::prelude::*;

use super::{Opcode, Type, UNNAMED, Value, list};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub(crate) LLVMValueRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(crate) LLVMBasicBlockRef);

/// What an attribute is attached to.
#[derive(Clone, Copy)]
pub enum Place {
    Function,
    Param(usize),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Place::Function => llvm_sys::LLVMAttributeFunctionIndex,
            Place::Param(index) => index as u32 + 1,
        }
    }
}

pub(crate) fn attribute_kind(name: &str) -> u32 {
    let kind = ffi!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
    assert!(kind != 0, "LLVM has no attribute `{name}`");
    kind
}

impl Function {
    pub fn value(self) -> Value {
        Value(self.0)
    }

    pub fn name(self) -> String {
        self.value().name()
    }

    pub fn ty(self) -> Type {
        self.value().value_type()
    }

    fn context(self) -> LLVMContextRef {
        ffi!(LLVMGetValueContext(self.0))
    }

    pub fn is_declaration(self) -> bool {
        self.value().is_declaration()
    }

    /// An intrinsic's name without its type suffixes, such as `llvm.fabs`.
    pub fn intrinsic(self) -> Option<String> {
        let id = ffi!(LLVMGetIntrinsicID(self.0));
        let mut len = 0;
        (id != 0).then(|| super::text(ffi!(LLVMIntrinsicGetName(id, &mut len)), len))
    }

    pub fn params(self) -> Vec<Value> {
        list(ffi!(LLVMGetFirstParam(self.0)), LLVMGetNextParam).into_iter().map(Value).collect()
    }

    pub fn blocks(self) -> Vec<Block> {
        let first = ffi!(LLVMGetFirstBasicBlock(self.0));
        list(first, LLVMGetNextBasicBlock).into_iter().map(Block).collect()
    }

    pub fn entry(self) -> Block {
        Block(ffi!(LLVMGetEntryBasicBlock(self.0)))
    }

    /// The reachable blocks, each after those that dominate it.
    pub fn reverse_post_order(self) -> Vec<Block> {
        let enter = |block: Block| (block, block.terminator().successors());
        let mut seen = std::collections::HashSet::from([self.entry()]);
        let (mut path, mut order) = (vec![enter(self.entry())], Vec::new());
        while let Some((block, rest)) = path.last_mut() {
            match rest.pop() {
                Some(next) if seen.insert(next) => path.push(enter(next)),
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    pub fn instructions(self) -> Vec<Value> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    pub fn append_block(self) -> Block {
        Block(ffi!(LLVMAppendBasicBlockInContext(self.context(), self.0, UNNAMED)))
    }

    pub fn erase(self) {
        ffi!(LLVMDeleteFunction(self.0));
    }

    pub fn calling_convention(self) -> u32 {
        ffi!(LLVMGetFunctionCallConv(self.0))
    }

    pub fn set_calling_convention(self, convention: u32) {
        ffi!(LLVMSetFunctionCallConv(self.0, convention));
    }

    fn attribute(self, place: Place, name: &str) -> Option<LLVMAttributeRef> {
        let found = ffi!(LLVMGetEnumAttributeAtIndex(self.0, place.index(), attribute_kind(name)));
        (!found.is_null()).then_some(found)
    }

    pub fn has_attribute(self, place: Place, name: &str) -> bool {
        self.attribute(place, name).is_some()
    }

    /// The type that a parameter passes by value, through a pointer.
    pub fn by_value_type(self, param: usize) -> Option<Type> {
        let found = self.attribute(Place::Param(param), "byval")?;
        Some(Type(ffi!(LLVMGetTypeAttributeValue(found))))
    }

    /// Adds an attribute. `value` is 0 for one that takes none.
    pub fn add_attribute(self, place: Place, name: &str, value: u64) {
        let made = ffi!(LLVMCreateEnumAttribute(self.context(), attribute_kind(name), value));
        ffi!(LLVMAddAttributeAtIndex(self.0, place.index(), made));
    }

    pub fn remove_attribute(self, place: Place, name: &str) {
        ffi!(LLVMRemoveEnumAttributeAtIndex(self.0, place.index(), attribute_kind(name)));
    }

    /// Promises that a 64-bit parameter lies in `range`.
    pub fn add_range(self, param: usize, range: std::ops::Range<u64>) {
        let (context, kind) = (self.context(), attribute_kind("range"));
        let made =
            ffi!(LLVMCreateConstantRangeAttribute(context, kind, 64, &range.start, &range.end));
        ffi!(LLVMAddAttributeAtIndex(self.0, Place::Param(param).index(), made));
    }

    pub fn option(self, key: &str) -> Option<String> {
        let (index, mut len) = (Place::Function.index(), key.len() as u32);
        let found = ffi!(LLVMGetStringAttributeAtIndex(self.0, index, key.as_ptr().cast(), len));
        (!found.is_null())
            .then(|| super::text(ffi!(LLVMGetStringAttributeValue(found, &mut len)), len as usize))
    }

    pub fn set_option(self, key: &str, value: &str) {
        let (key, value) = (super::c_string(key), super::c_string(value));
        ffi!(LLVMAddTargetDependentFunctionAttr(self.0, key.as_ptr(), value.as_ptr()));
    }

    pub fn remove_option(self, key: &str) {
        let (index, len) = (Place::Function.index(), key.len() as u32);
        ffi!(LLVMRemoveStringAttributeAtIndex(self.0, index, key.as_ptr().cast(), len));
    }

    /// Makes this function the one that the source locations of `from` belong to.
    pub fn take_debug_info(self, from: Function) {
        let subprogram = ffi!(LLVMGetSubprogram(from.0));
        ffi!(LLVMSetSubprogram(from.0, std::ptr::null_mut()));
        ffi!(LLVMSetSubprogram(self.0, subprogram));
    }

    /// The operands of the metadata node attached under `name`.
    pub fn metadata(self, name: &str) -> Option<Vec<Value>> {
        let context = self.context();
        let kind = ffi!(LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32));
        let mut count = 0;
        let entries = ffi!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let node = (0..count as u32)
            .find(|&index| ffi!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind)
            .map(|index| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        Some(Value(ffi!(LLVMMetadataAsValue(context, node?))).metadata_operands())
    }
}

impl Block {
    pub fn value(self) -> Value {
        Value(ffi!(LLVMBasicBlockAsValue(self.0)))
    }

    pub fn function(self) -> Function {
        Function(ffi!(LLVMGetBasicBlockParent(self.0)))
    }

    pub fn instructions(self) -> Vec<Value> {
        let first = ffi!(LLVMGetFirstInstruction(self.0));
        list(first, LLVMGetNextInstruction).into_iter().map(Value).collect()
    }

    pub fn first_instruction(self) -> Option<Value> {
        Value::optional(ffi!(LLVMGetFirstInstruction(self.0)))
    }

    pub fn phis(self) -> Vec<Value> {
        std::iter::successors(self.first_instruction(), |inst| inst.next_instruction())
            .take_while(|inst| inst.is_a(Opcode::LLVMPHI))
            .collect()
    }

    pub fn terminator(self) -> Value {
        Value::optional(ffi!(LLVMGetBasicBlockTerminator(self.0))).expect("the block is finished")
    }
}
