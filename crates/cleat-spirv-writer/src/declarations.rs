//! Types, constants and variables outside functions. Each is declared when it is first used.

use std::mem;

use cleat_llvm::{Type, TypeKind, Value};
use spirv::{AccessQualifier, Capability, Decoration, Dim, Op, StorageClass};

use crate::Writer;
use crate::sections::{Id, literal};

pub const PRIVATE: u32 = 0;
pub const LOCAL: u32 = 3;
pub const GENERIC: u32 = 4;

pub struct Image {
    pub dim: Dim,
    pub is_array: bool,
    /// Those of `OpTypeImage` from `dim` on.
    operands: Vec<u32>,
}

impl Image {
    /// Clang spells the type as `target("spirv.Image", void, …)`, with SPIR-V's own operands.
    pub fn of(ty: Type) -> Option<Self> {
        let text = format!("{ty:?}");
        let numbers = text.strip_prefix("target(\"spirv.Image\", void, ")?.strip_suffix(')')?;
        let operands: Vec<u32> =
            numbers.split(", ").map(|n| n.parse().ok()).collect::<Option<_>>()?;
        let [dim, _, arrayed, ..] = operands[..] else { return None };
        Some(Self { dim: Dim::from_u32(dim)?, is_array: arrayed == 1, operands })
    }
}

pub fn storage_class(pointer: Type) -> StorageClass {
    match pointer.address_space() {
        Some(PRIVATE) => StorageClass::Function,
        Some(2) => StorageClass::UniformConstant,
        Some(LOCAL) => StorageClass::Workgroup,
        Some(GENERIC) => StorageClass::Generic,
        _ => StorageClass::CrossWorkgroup,
    }
}

impl Writer<'_> {
    pub(crate) fn ty(&mut self, ty: Type) -> Id {
        self.types.get(&ty).copied().unwrap_or_else(|| {
            let id = self.new_type(ty);
            self.types.insert(ty, id);
            id
        })
    }

    fn new_type(&mut self, ty: Type) -> Id {
        use Capability::*;
        let (op, operands, capability) = match ty.kind() {
            TypeKind::Void => (Op::TypeVoid, vec![], Kernel),
            TypeKind::Int(1) => (Op::TypeBool, vec![], Kernel),
            TypeKind::Int(8) => (Op::TypeInt, vec![8, 0], Int8),
            TypeKind::Int(16) => (Op::TypeInt, vec![16, 0], Int16),
            TypeKind::Int(32) => (Op::TypeInt, vec![32, 0], Kernel),
            TypeKind::Int(64) => (Op::TypeInt, vec![64, 0], Int64),
            TypeKind::Int(bits) => return self.out.refuse(format!("an integer of {bits} bits")),
            TypeKind::Float(16) => (Op::TypeFloat, vec![16], Float16Buffer),
            TypeKind::Float(32) => (Op::TypeFloat, vec![32], Kernel),
            TypeKind::Float(bits) => (Op::TypeFloat, vec![bits], Float64),
            TypeKind::Pointer(_) => return self.pointer_type(ty, self.context.int(8)),
            TypeKind::Vector(element, len @ (2 | 3 | 4 | 8 | 16)) => (
                Op::TypeVector,
                vec![self.ty(element), len],
                if len > 4 { Vector16 } else { Kernel },
            ),
            TypeKind::Array(element, len @ 1..) => {
                let len = self.value(self.context.int(64).constant(len as i64));
                (Op::TypeArray, vec![self.ty(element), len], Kernel)
            }
            TypeKind::Array(..) => return self.out.refuse("an array without elements"),
            TypeKind::Struct => return self.structure(ty),
            TypeKind::Vector(..) | TypeKind::Other => match (Image::of(ty), &*format!("{ty:?}")) {
                (Some(image), _) => return self.image_type(&image),
                (_, "target(\"spirv.Sampler\")") => (Op::TypeSampler, vec![], ImageBasic),
                (_, "target(\"spirv.Event\")") => (Op::TypeEvent, vec![], Kernel),
                (_, other) => return self.out.refuse(format!("the type {other}")),
            },
        };
        self.out.need(capability);
        self.out.declare(op, None, &operands)
    }

    fn structure(&mut self, ty: Type) -> Id {
        let members = ty.members();
        let ids: Vec<_> = members.iter().map(|&member| self.ty(member)).collect();
        let id = self.out.declare_another(Op::TypeStruct, None, &ids);
        self.out.name(id, &ty.struct_name().unwrap_or_default());
        if members.iter().any(|&member| self.layout.alignment(member) > self.layout.alignment(ty)) {
            self.out.decorate(id, Decoration::CPacked, &[]);
        }
        id
    }

    fn image_type(&mut self, image: &Image) -> Id {
        self.out.need(Capability::ImageBasic);
        match image.dim {
            Dim::Dim1D => self.out.need(Capability::Sampled1D),
            Dim::DimBuffer => self.out.need(Capability::SampledBuffer),
            _ => {}
        }
        if image.operands.last() == Some(&(AccessQualifier::ReadWrite as u32)) {
            self.out.need(Capability::ImageReadWrite);
        }
        let void = self.ty(self.context.void());
        self.out.declare(Op::TypeImage, None, &[&[void], &image.operands[..]].concat())
    }

    /// The type of a pointer to `pointee`, in the address space of `pointer`.
    pub(crate) fn pointer_type(&mut self, pointer: Type, pointee: Type) -> Id {
        if pointer.address_space() == Some(GENERIC) {
            self.out.need(Capability::GenericPointer);
        }
        let pointee = self.ty(pointee);
        self.out.declare(Op::TypePointer, None, &[storage_class(pointer) as u32, pointee])
    }

    pub(crate) fn value(&mut self, value: Value) -> Id {
        match self.values.get(&value) {
            Some(&Some(id)) => id,
            Some(None) => self.out.refuse(format!(
                "the variable '{}', whose initializer leads back to its own address",
                value.name()
            )),
            None => {
                self.values.insert(value, None);
                let was_constant = mem::replace(&mut self.is_constant, true);
                let id = self.constant(value);
                self.is_constant = was_constant;
                self.values.insert(value, Some(id));
                id
            }
        }
    }

    fn constant(&mut self, value: Value) -> Id {
        let ty = value.ty();
        let (op, operands) = match ty.kind() {
            _ if value.is_global_variable() => return self.variable(value),
            _ if value.is_constant_expression() => {
                return self.operation(value.constant_opcode(), value);
            }
            _ if value.is_undefined() => (Op::Undef, vec![]),
            TypeKind::Int(1) if value.is_zero() => (Op::ConstantFalse, vec![]),
            TypeKind::Int(1) => (Op::ConstantTrue, vec![]),
            TypeKind::Int(bits @ ..=64) | TypeKind::Float(bits) => {
                let number = self.folder.bitcast(value, self.context.int(bits)).as_int();
                (Op::Constant, literal(number.expect("a constant's bits are known"), bits))
            }
            _ if value.is_zero() => (Op::ConstantNull, vec![]),
            TypeKind::Int(_) => return self.ty(ty),
            TypeKind::Vector(..) | TypeKind::Array(..) | TypeKind::Struct => {
                let members: Vec<_> = (0..).map_while(|at| value.constant_member(at)).collect();
                let op = match members.iter().any(|&member| is_computed(member)) {
                    true => Op::SpecConstantComposite,
                    false => Op::ConstantComposite,
                };
                (op, self.values_of(&members))
            }
            _ => return self.out.refuse(format!("the address of '{}'", value.name())),
        };
        if ty.kind() == TypeKind::Float(16) {
            self.out.need(Capability::Float16);
        }
        let ty = self.ty(ty);
        self.out.declare(op, Some(ty), &operands)
    }

    fn variable(&mut self, variable: Value) -> Id {
        let (name, contents) = (variable.name(), variable.value_type());
        let initializer = match (variable.initializer(), variable.ty().address_space()) {
            (None, _) | (_, Some(PRIVATE)) => {
                return self.out.refuse(format!("the variable '{name}'"));
            }
            (_, Some(LOCAL)) => None,
            (Some(value), _) => Some(self.value(value)),
        };
        let ty = self.pointer_type(variable.ty(), contents);
        let operands = [&[storage_class(variable.ty()) as u32], initializer.as_slice()].concat();
        let id = self.out.declare_another(Op::Variable, Some(ty), &operands);
        self.variables.push(id);
        self.out.name(id, &name);
        self.out.decorate(id, Decoration::Alignment, &[variable.alignment().max(1) as u32]);
        if variable.is_read_only_variable() {
            self.out.decorate(id, Decoration::Constant, &[]);
        }
        self.pointer_to_bytes(variable, contents, id)
    }
}

/// Whether a constant needs `OpSpecConstantOp`.
fn is_computed(constant: Value) -> bool {
    constant.is_global_variable()
        || constant.is_constant_expression()
        || (constant.is_compound_constant() && constant.operands().into_iter().any(is_computed))
}
