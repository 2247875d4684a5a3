//! Types. They are displayed as LLVM spells them, and laid out as `spir64` does.

use std::fmt;
use std::rc::Rc;

use spirv::{AccessQualifier, Dim, StorageClass};

use crate::{Error, Id, Result};

/// Of aggregates within aggregates, as SPIR-V limits it.
const DEEPEST: u32 = 255;
/// LLVM counts a type's size in bits.
const MOST_BYTES: u64 = 1 << 60;

pub const INT: Type = Type::Int(32);
pub const LONG: Type = Type::Int(64);

#[derive(Clone, PartialEq)]
pub enum Type {
    Void,
    Bool,
    Int(u32),
    Float(u32),
    Vector(Rc<Type>, u32),
    Aggregate(Rc<Aggregate>),
    Pointer(Space, Pointee),
    Image(Image),
    Sampler,
    SampledImage(Image),
    Event,
    /// One that has no values: an opaque structure, a function, a pipe or a queue.
    Opaque,
}

/// `spir64`'s address spaces.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

/// What a typed pointer points to. As in LLVM, that does not tell two pointer types apart.
#[derive(Clone, Copy)]
pub struct Pointee(pub Option<Id>);

#[derive(Clone, Copy, PartialEq)]
pub struct Image {
    pub dim: Dim,
    pub is_depth: bool,
    pub is_array: bool,
    pub access: AccessQualifier,
}

/// An array or a structure.
pub struct Aggregate {
    pub shape: Shape,
    size: u64,
    alignment: u64,
    depth: u32,
}

pub enum Shape {
    Array(Type, u64),
    Struct { id: Id, members: Vec<Type>, is_packed: bool },
}

impl PartialEq for Pointee {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PartialEq for Aggregate {
    fn eq(&self, other: &Self) -> bool {
        match (&self.shape, &other.shape) {
            (Shape::Array(a, m), Shape::Array(b, n)) => m == n && a == b,
            (Shape::Struct { id: a, .. }, Shape::Struct { id: b, .. }) => a == b,
            _ => false,
        }
    }
}

impl Space {
    pub fn of(class: StorageClass) -> Result<Self> {
        use StorageClass::*;
        Ok(match class {
            Function | Private | Input => Self::Private,
            CrossWorkgroup | DeviceOnlyALTERA | HostOnlyALTERA => Self::Global,
            UniformConstant => Self::Constant,
            Workgroup => Self::Local,
            Generic => Self::Generic,
            _ => bail!("OpenCL has no storage class {class:?}"),
        })
    }

    pub fn pointer(self) -> Type {
        Type::Pointer(self, Pointee(None))
    }
}

impl Image {
    /// The number of axes, without an array's layers.
    pub fn axes(self) -> u32 {
        match self.dim {
            Dim::Dim2D => 2,
            Dim::Dim3D => 3,
            _ => 1,
        }
    }

    /// The name in OpenCL C, without `_t`.
    pub fn name(self) -> String {
        let suffixes = [
            (self.dim == Dim::DimBuffer, "_buffer"),
            (self.is_array, "_array"),
            (self.is_depth, "_depth"),
        ];
        let suffix: String = suffixes.iter().filter(|s| s.0).map(|s| s.1).collect();
        format!("image{}d{suffix}", self.axes())
    }
}

impl Type {
    pub fn aggregate(shape: Shape) -> Result<Self> {
        let (members, count, is_packed) = match &shape {
            Shape::Array(element, count) => (std::slice::from_ref(element), *count, false),
            Shape::Struct { members, is_packed, .. } => (&members[..], 1, *is_packed),
        };
        let (mut size, mut alignment, mut depth) = (0u64, 1, 1);
        for member in members {
            let own = if is_packed { 1 } else { member.sized()?.alignment() };
            size = (size.next_multiple_of(own) + member.sized()?.size()).min(MOST_BYTES);
            alignment = alignment.max(own);
            if let Self::Aggregate(inner) = member {
                depth = depth.max(inner.depth + 1);
            }
        }
        let size = size.next_multiple_of(alignment).saturating_mul(count);
        ensure!(size < MOST_BYTES, "the type is larger than memory");
        ensure!(depth <= DEEPEST, "types are nested over {DEEPEST} deep");
        Ok(Self::Aggregate(Rc::new(Aggregate { shape, size, alignment, depth })))
    }

    pub fn sized(&self) -> Result<&Self> {
        ensure!(!matches!(self, Self::Void | Self::Opaque), "a void or opaque type has no values");
        Ok(self)
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Void | Self::Opaque | Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => u64::from(bits.div_ceil(8)).next_power_of_two(),
            Self::Vector(..) => self.bits().div_ceil(8).next_power_of_two(),
            Self::Aggregate(aggregate) => aggregate.size,
            Self::Pointer(..) | Self::Image(_) | Self::Sampler | Self::Event => 8,
            Self::SampledImage(_) => 16,
        }
    }

    pub fn alignment(&self) -> u64 {
        match self {
            Self::Aggregate(aggregate) => aggregate.alignment,
            Self::SampledImage(_) => 8,
            _ => self.size(),
        }
    }

    /// The bits of a value, without padding.
    pub fn bits(&self) -> u64 {
        match self {
            Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => u64::from(*bits),
            Self::Vector(element, len) => element.bits() * u64::from(*len),
            _ => self.size() * 8,
        }
    }

    /// A vector's element, or any other type itself.
    pub fn element(&self) -> &Self {
        match self {
            Self::Vector(element, _) => element,
            _ => self,
        }
    }

    /// A vector's length, or 1.
    pub fn lanes(&self) -> u32 {
        match self {
            Self::Vector(_, len) => *len,
            _ => 1,
        }
    }

    /// A vector of this type, or the type itself for one lane.
    pub fn times(&self, lanes: u32) -> Self {
        if lanes == 1 { self.clone() } else { Self::Vector(Rc::new(self.clone()), lanes) }
    }

    /// As many lanes, of another element.
    pub fn with_element(&self, element: &Self) -> Self {
        element.times(self.lanes())
    }

    pub fn is_int(&self) -> bool {
        matches!(self.element(), Self::Int(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self.element(), Self::Float(_))
    }

    pub fn is_bool(&self) -> bool {
        *self.element() == Self::Bool
    }

    pub fn space(&self) -> Result<Space> {
        match self {
            Self::Pointer(space, _) => Ok(*space),
            _ => bail!("an operand is {self}, and must be a pointer"),
        }
    }

    pub fn shape(&self) -> Option<&Shape> {
        match self {
            Self::Aggregate(aggregate) => Some(&aggregate.shape),
            _ => None,
        }
    }

    /// The number of a composite's members.
    pub fn member_count(&self) -> Result<u64> {
        Ok(match (self, self.shape()) {
            (Self::Vector(_, len), _) => u64::from(*len),
            (_, Some(Shape::Array(_, len))) => *len,
            (_, Some(Shape::Struct { members, .. })) => members.len() as u64,
            _ => bail!("{self} is not a vector, an array or a structure"),
        })
    }

    pub fn member(&self, index: u64) -> Result<&Self> {
        if index >= self.member_count()? {
            return Err(Error(format!("{self} has no member {index}")));
        }
        Ok(match self.shape() {
            Some(Shape::Array(element, _)) => element,
            Some(Shape::Struct { members, .. }) => &members[index as usize],
            None => self.element(),
        })
    }

    /// The name in OpenCL C of a scalar or a vector.
    pub fn source_name(&self, is_signed: bool) -> Option<String> {
        let element = match self.element() {
            Self::Bool => "bool",
            Self::Int(8) => "char",
            Self::Int(16) => "short",
            Self::Int(32) => "int",
            Self::Int(64) => "long",
            Self::Float(16) => "half",
            Self::Float(32) => "float",
            Self::Float(64) => "double",
            _ => return None,
        };
        let sign = if self.is_int() && !is_signed { "u" } else { "" };
        Some(format!("{sign}{element}{}", self.lanes_suffix()))
    }

    /// The `4` of `float4`.
    pub fn lanes_suffix(&self) -> String {
        if self.lanes() > 1 { self.lanes().to_string() } else { String::new() }
    }

    /// As an overloaded intrinsic's name has it.
    pub fn overload(&self) -> String {
        match self {
            Self::Vector(element, len) => format!("v{len}{}", element.overload()),
            Self::Float(bits) => format!("f{bits}"),
            Self::Pointer(space, _) => format!("p{}", *space as u32),
            _ => format!("i{}", self.bits()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Opaque => f.write_str("opaque"),
            Self::Bool => f.write_str("i1"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(16) => f.write_str("half"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(_) => f.write_str("double"),
            Self::Vector(element, len) => write!(f, "<{len} x {element}>"),
            Self::Aggregate(aggregate) => match &aggregate.shape {
                Shape::Array(element, len) => write!(f, "[{len} x {element}]"),
                Shape::Struct { id, .. } => write!(f, "%struct.{id}"),
            },
            Self::Pointer(Space::Private, _) => f.write_str("ptr"),
            Self::Pointer(space, _) => write!(f, "ptr addrspace({})", *space as u32),
            Self::Image(_) | Self::Sampler | Self::Event => Space::Global.pointer().fmt(f),
            Self::SampledImage(_) => write!(f, "{{ {0}, {0} }}", Space::Global.pointer()),
        }
    }
}
