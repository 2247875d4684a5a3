//! Writes Clang's unoptimized `spir64` IR as SPIR-V 1.4. Optimizing is left to the driver that reads it.
//!
//! LLVM 22's own SPIR-V target is not used, since it miscompiles common code without a word: it
//! ignores the source's sign in `convert_int4`, for one.
//!
//! LLVM's pointers have no pointee, and SPIR-V's do. So every pointer value points to bytes, and is
//! cast where it is used. Only what the kernels reach is written.

#![forbid(unsafe_code)]

mod builtins;
mod declarations;
mod function;
mod instruction;
mod kernel;
mod sections;

use cleat_llvm::{Builder, Context, Function, Layout, Module, Type, TypeKind, Value};
use rustc_hash::FxHashMap;
use spirv::{Capability, Op};

use crate::sections::{Id, Section, Sections};

struct Writer<'m> {
    context: &'m Context,
    layout: Layout<'m>,
    /// Only folds constants.
    folder: Builder<'m>,
    out: Sections,
    types: FxHashMap<Type, Id>,
    /// `None` for a variable whose initializer is being written.
    values: FxHashMap<Value, Option<Id>>,
    /// The pointers that were made with a pointee, before they were cast to bytes.
    typed: FxHashMap<(Value, Type), Id>,
    functions: FxHashMap<Function, Id>,
    /// The functions that are called, and not written yet.
    waiting: Vec<Function>,
    /// All that are outside functions, which entry points must list.
    variables: Vec<Id>,
    built_in_variables: FxHashMap<spirv::BuiltIn, Id>,
    /// Whether operations belong to a constant expression, not to a block.
    is_constant: bool,
}

/// Fails with what the module has that SPIR-V cannot say.
pub fn write(module: &Module<'_>, kernels: &[Function]) -> Result<Vec<u8>, String> {
    let mut writer = Writer {
        context: module.context(),
        layout: module.layout(),
        folder: Builder::new(module),
        out: Sections::new(),
        types: FxHashMap::default(),
        values: FxHashMap::default(),
        typed: FxHashMap::default(),
        functions: FxHashMap::default(),
        waiting: Vec::new(),
        variables: Vec::new(),
        built_in_variables: FxHashMap::default(),
        is_constant: false,
    };
    writer.entry_points(module, kernels);
    writer.out.finish()
}

impl Writer<'_> {
    fn op(&mut self, op: Op, ty: Type, operands: &[u32]) -> Id {
        if ty.element().kind() == TypeKind::Float(16) {
            self.out.need(Capability::Float16);
        }
        let ty = self.ty(ty);
        self.op_of(op, ty, operands)
    }

    fn op_of(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        if self.is_constant {
            return self.out.declare(
                Op::SpecConstantOp,
                Some(ty),
                &[&[op as u32], operands].concat(),
            );
        }
        let id = self.out.fresh();
        self.statement(op, &[&[ty, id], operands].concat());
        id
    }

    fn statement(&mut self, op: Op, operands: &[u32]) {
        self.out.add(Section::Code, op, operands);
    }

    fn values_of(&mut self, values: &[Value]) -> Vec<Id> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// A 32-bit constant.
    fn word(&mut self, word: u32) -> Id {
        self.value(self.context.int(32).constant(word.into()))
    }

    /// `pointer` as one to `pointee`.
    fn pointer_to(&mut self, pointer: Value, pointee: Type) -> Id {
        let bytes = self.value(pointer);
        if pointee == self.context.int(8) {
            return bytes;
        }
        self.typed.get(&(pointer, pointee)).copied().unwrap_or_else(|| {
            let ty = self.pointer_type(pointer.ty(), pointee);
            self.op_of(Op::Bitcast, ty, &[bytes])
        })
    }

    /// The reverse: `typed` is `pointer` as one to `pointee`.
    fn pointer_to_bytes(&mut self, pointer: Value, pointee: Type, typed: Id) -> Id {
        self.typed.insert((pointer, pointee), typed);
        if pointee == self.context.int(8) {
            typed
        } else {
            self.op(Op::Bitcast, pointer.ty(), &[typed])
        }
    }

    /// As many `bool`s as `ty` has lanes.
    fn bools(&self, ty: Type) -> Type {
        ty.with_element(self.context.int(1))
    }

    /// An integer that is `yes` where `truth` holds, and 0 elsewhere.
    fn number_of(&mut self, truth: Id, ty: Type, yes: i64) -> Id {
        let (yes, no) = (self.value(ty.constant(yes)), self.value(ty.zero()));
        self.op(Op::Select, ty, &[truth, yes, no])
    }

    fn truth_of(&mut self, number: Id, ty: Type) -> Id {
        let zero = self.value(ty.zero());
        self.op(Op::INotEqual, self.bools(ty), &[number, zero])
    }
}
