//! Atomic instructions, fences and barriers.

use spirv::Op::{self, *};
use spirv::{MemorySemantics, Scope};

use super::emit::{Argument, argument, pointer};
use super::{Builder, Outcome};
use crate::binary::Words;
use crate::mangle::Parameter;
use crate::program::Operation;
use crate::types::{INT, Space, Type};
use crate::value::Value;
use crate::{Id, Result};

/// OpenCL C's `memory_order`.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Relaxed = 0,
    Acquire = 2,
    Release = 3,
    AcquireRelease = 4,
    Sequential = 5,
}

/// OpenCL C's `memory_scope`.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    WorkItem,
    WorkGroup,
    Device,
    AllDevices,
    SubGroup,
}

impl Order {
    fn of(semantics: MemorySemantics) -> Self {
        let has = |flags| semantics.contains(flags);
        match () {
            () if has(MemorySemantics::SEQUENTIALLY_CONSISTENT) => Self::Sequential,
            () if has(MemorySemantics::ACQUIRE_RELEASE) => Self::AcquireRelease,
            () => match (has(MemorySemantics::ACQUIRE), has(MemorySemantics::RELEASE)) {
                (true, true) => Self::AcquireRelease,
                (true, false) => Self::Acquire,
                (false, true) => Self::Release,
                (false, false) => Self::Relaxed,
            },
        }
    }

    /// The nearest order that a load, or a store, can have.
    fn one_way(self, own: Self) -> Self {
        if matches!(self, Self::Relaxed | Self::Sequential) { self } else { own }
    }

    fn at_least_acquire_release(self) -> Self {
        if self == Self::Sequential { self } else { Self::AcquireRelease }
    }

    fn argument(self) -> Argument {
        (Value::int(self as u32), Parameter::named("memory_order"))
    }
}

impl Reach {
    fn argument(self) -> Argument {
        (Value::int(self as u32), Parameter::named("memory_scope"))
    }
}

/// The `CLK_…_MEM_FENCE` flags.
fn fence_flags(semantics: MemorySemantics) -> Result<Argument> {
    let kinds = [
        MemorySemantics::WORKGROUP_MEMORY,
        MemorySemantics::CROSS_WORKGROUP_MEMORY,
        MemorySemantics::IMAGE_MEMORY,
    ];
    let bit = |(index, &kind): (usize, _)| u32::from(semantics.contains(kind)) << index;
    argument(&Value::int(kinds.iter().enumerate().map(bit).sum()), false)
}

/// The operands that every atomic instruction starts with.
struct Target {
    object: Argument,
    reach: Reach,
    order: Order,
}

impl Builder<'_, '_> {
    pub(super) fn atomic(&mut self, operation: &Operation<'_>) -> Outcome {
        let Operation { op, ref ty, operands, .. } = *operation;
        let (name, is_signed) = match op {
            AtomicLoad => ("load", true),
            AtomicExchange => ("exchange", true),
            AtomicCompareExchange | AtomicCompareExchangeWeak => ("compare_exchange_strong", true),
            AtomicIAdd | AtomicIIncrement | AtomicFAddEXT => ("fetch_add", true),
            AtomicISub | AtomicIDecrement => ("fetch_sub", true),
            AtomicSMin | AtomicFMinEXT => ("fetch_min", true),
            AtomicSMax | AtomicFMaxEXT => ("fetch_max", true),
            AtomicUMin => ("fetch_min", false),
            AtomicUMax => ("fetch_max", false),
            AtomicAnd => ("fetch_and", true),
            AtomicOr => ("fetch_or", true),
            AtomicXor => ("fetch_xor", true),
            AtomicFlagTestAndSet => ("flag_test_and_set", true),
            _ => return Ok(None),
        };
        let held = if op == AtomicFlagTestAndSet { &INT } else { ty };
        let Target { object, reach, mut order } = self.target(operands, held, is_signed)?;
        let name = format!("atomic_{name}_explicit");
        let mut arguments = vec![object];
        match op {
            AtomicLoad => order = order.one_way(Order::Acquire),
            AtomicFlagTestAndSet => {}
            AtomicIIncrement | AtomicIDecrement => {
                super::expect_int(ty)?;
                arguments.push(argument(&Value::constant(ty, 1), is_signed)?);
            }
            AtomicCompareExchange | AtomicCompareExchangeWeak => {
                let new = self.operand(operation, 4)?.check(ty)?;
                let expected = self.operand(operation, 5)?.check(ty)?;
                let found = self.spill(&expected);
                let order = order.at_least_acquire_release();
                arguments.extend([
                    pointer(&found, Parameter::of(ty, true)?, "")?,
                    argument(&new, true)?,
                    order.argument(),
                    order.one_way(Order::Acquire).argument(),
                    reach.argument(),
                ]);
                self.built_in(&name, &Type::Bool, &arguments);
                return Ok(Some(self.emit(ty, format_args!("load {ty}, {found}"))));
            }
            _ => arguments.push(argument(&self.operand(operation, 3)?.check(ty)?, is_signed)?),
        }
        // OpenCL C 1.x's exchanges arrive with no order, and kernels lock with them.
        if op == AtomicExchange {
            order = order.at_least_acquire_release();
        }
        arguments.extend([order.argument(), reach.argument()]);
        Ok(Some(self.built_in(&name, ty, &arguments)))
    }

    pub(super) fn atomic_statement(&mut self, op: Op, words: Words<'_>) -> Result<bool> {
        match op {
            AtomicStore | AtomicFlagClear => {
                let value = match op {
                    AtomicStore => self.value(words.get(3)?)?,
                    _ => Value::int(0),
                };
                let Target { object, reach, order } = self.target(words, &value.ty, true)?;
                let order = order.one_way(Order::Release);
                let arguments =
                    [object, argument(&value, true)?, order.argument(), reach.argument()];
                self.built_in("atomic_store_explicit", &Type::Void, &arguments);
            }
            MemoryBarrier => {
                let (reach, semantics) =
                    (self.reach(words.get(0)?)?, self.semantics(words.get(1)?)?);
                // Older translators write `mem_fence` with no order.
                let order = match Order::of(semantics) {
                    Order::Relaxed => Order::AcquireRelease,
                    order => order,
                };
                let arguments = [fence_flags(semantics)?, order.argument(), reach.argument()];
                self.built_in("atomic_work_item_fence", &Type::Void, &arguments);
            }
            // Waiting at a split barrier's second half alone keeps every promise that it makes.
            ControlBarrierArriveINTEL => {}
            ControlBarrier | ControlBarrierWaitINTEL => {
                let [execution, memory, semantics] = words.first()?;
                let (flags, reach) =
                    (fence_flags(self.semantics(semantics)?)?, self.reach(memory)?);
                match (self.group_kind(execution)?, reach) {
                    ("work_group", Reach::WorkGroup) => {
                        self.built_in("barrier", &Type::Void, &[flags])
                    }
                    (kind, _) => {
                        let name = format!("{kind}_barrier");
                        self.built_in(&name, &Type::Void, &[flags, reach.argument()])
                    }
                };
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn target(&mut self, words: Words<'_>, ty: &Type, is_signed: bool) -> Result<Target> {
        ensure!(
            matches!(ty, Type::Int(32 | 64) | Type::Float(_)),
            "there are no atomic operations on {ty}"
        );
        let [address, scope, semantics] = words.first()?;
        let mut address = self.value(address)?;
        let space = address.ty.space()?;
        ensure!(space != Space::Constant, "constant memory has no atomic operations");
        if space == Space::Private {
            address = self.move_to_space(&address, Space::Generic)?;
        }
        // Translators give OpenCL C 1.x's atomic functions the work-group's scope, though on global
        // memory they have always had the device's.
        let reach = match self.reach(scope)? {
            Reach::AllDevices => Reach::AllDevices,
            _ if space == Space::Local => Reach::WorkGroup,
            _ => Reach::Device,
        };
        let object = pointer(&address, Parameter::of(ty, is_signed)?.atomic(), "V")?;
        Ok(Target { object, reach, order: Order::of(self.semantics(semantics)?) })
    }

    /// A scope that is only known at run time is taken as the widest.
    fn reach(&mut self, id: Id) -> Result<Reach> {
        let Some(bits) = self.value(id)?.bits() else { return Ok(Reach::AllDevices) };
        Ok(match u32::try_from(bits).ok().and_then(Scope::from_u32) {
            Some(Scope::CrossDevice) => Reach::AllDevices,
            Some(Scope::Device) => Reach::Device,
            Some(Scope::Workgroup) => Reach::WorkGroup,
            Some(Scope::Subgroup) => Reach::SubGroup,
            Some(Scope::Invocation) => Reach::WorkItem,
            _ => bail!("OpenCL has no memory scope {bits}"),
        })
    }

    /// Semantics that are only known at run time are taken as the strongest.
    fn semantics(&mut self, id: Id) -> Result<MemorySemantics> {
        let bits = self.value(id)?.bits();
        Ok(bits
            .map_or(MemorySemantics::all(), |bits| MemorySemantics::from_bits_retain(bits as u32)))
    }
}
