//! Wraps a kernel in the function that the vectorizer takes.
//!
//! All that a work-item can ask about becomes a parameter, with its range. After the vectorizer's
//! own come the [`Fact`]s, then the kernel's arguments, then its local variables.

use cleat_abi::code::SMALL_LIMIT;
use cleat_abi::kernel::ArgKind;
use cleat_abi::launch::MAX_GROUP_SIZE;
use cleat_llvm::{Builder, Function, Module, Opcode, Place, Value};
use cleat_spmd::body::{GLOBAL, Param};

use super::Job;
use crate::lowering::primitive::Primitive;
use crate::lowering::query::Query;
use crate::lowering::{arguments_with_constants, locals};

/// Groups that are shorter than this in every dimension are merged, if their work-items never meet.
const LEAST_ROW: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    GlobalOffset(usize),
    GlobalSize(usize),
    LocalSize(usize),
    /// The local size of the groups that are not at an edge.
    EnqueuedSize(usize),
    /// The global ID of the group's first work-item.
    First(usize),
    GroupCount(usize),
    Dimensions,
    /// The address of the [`cleat_abi::launch::Launch`].
    Launch,
    /// The address of the scratch memory, as a number.
    Scratch,
    /// The address of the program's variables.
    Variables,
}

impl Fact {
    pub fn all() -> impl Iterator<Item = Fact> {
        let kinds = [
            Fact::GlobalOffset,
            Fact::GlobalSize,
            Fact::LocalSize,
            Fact::EnqueuedSize,
            Fact::First,
            Fact::GroupCount,
        ];
        let others = [Fact::Dimensions, Fact::Launch, Fact::Scratch, Fact::Variables];
        kinds.into_iter().flat_map(|kind| (0..3).map(kind)).chain(others)
    }

    fn index(self) -> usize {
        Param::COUNT + Fact::all().position(|fact| fact == self).expect("all facts are listed")
    }
}

pub struct Body {
    pub function: Function,
    /// For each of the kernel's parameters, whether it is a pointer to a value in the argument block.
    pub by_value: Vec<bool>,
    pub locals: Vec<locals::Local>,
    /// Whether tiles ignore groups. The kernel's local and group IDs then come from its global ones.
    pub merges_groups: bool,
    /// The size of a sub-group, if the kernel has any use for one.
    pub sub_group: Option<u32>,
    local_size: Option<[u32; 3]>,
}

impl Body {
    pub fn wrap(
        module: &Module<'_>,
        kernel: Function,
        sub_group: Option<u32>,
        job: Job<'_>,
    ) -> Body {
        let (context, locals) = (module.context(), locals::lay_out(module));
        let fact_type = |fact| match fact {
            Fact::Launch => context.pointer(0),
            Fact::Variables => context.pointer(GLOBAL),
            _ => context.int(64),
        };
        let mut types = Param::types(context);
        types.extend(Fact::all().map(fact_type));
        let first_argument = types.len();
        types.extend(kernel.params().into_iter().map(Value::ty));
        let first_local = types.len();
        types.extend(locals.iter().map(|local| local.variable.ty()));
        let function = module.add_function("body", context.void().function(&types, false));
        function.add_attribute(Place::Function, "nounwind", 0);
        function.add_attribute(Place::Function, "convergent", 0);
        function.take_debug_info(kernel);
        kernel.value().internalize();

        let by_value =
            (0..kernel.params().len()).map(|p| kernel.by_value_type(p).is_some()).collect();
        let local_size = job.variant.local_size.or(job.kernel.required_local_size);
        let local_size = local_size.filter(|_| job.kernel.uses_groups && !job.variant.partial);
        let cooperates = !locals.is_empty()
            || sub_group.is_some()
            || job.kernel.args.iter().any(|arg| arg.kind == ArgKind::Local)
            || Query::Barrier.is_made_in(module);
        let is_small = local_size.is_some_and(|size| size.iter().all(|&n| n < LEAST_ROW));
        let merges_groups = !job.kernel.uses_groups || (is_small && !cooperates);
        let body = Body { function, by_value, locals, merges_groups, sub_group, local_size };
        body.bound_ids(job.variant.large);
        // A variable may hold a second pointer to a buffer.
        let disjoint = job.variant.disjoint && !Primitive::Variables.is_called_in(module);
        for (index, info) in job.kernel.args.iter().enumerate() {
            let place = Place::Param(first_argument + index);
            let is_apart = match info.kind {
                ArgKind::Global | ArgKind::Constant => info.is_restrict || disjoint,
                ArgKind::Local => true,
                ArgKind::Value | ArgKind::Sampler => false,
                ArgKind::Image(..) => {
                    describe_read_only(
                        function,
                        place,
                        size_of::<cleat_abi::image::ImageDescriptor>() as u64,
                        8,
                    );
                    false
                }
            };
            if let Some(ty) = kernel.by_value_type(index) {
                describe_read_only(
                    function,
                    place,
                    module.layout().size(ty),
                    module.layout().alignment(ty),
                );
            } else if is_apart {
                function.add_attribute(place, "noalias", 0);
            }
        }
        (first_local..types.len())
            .for_each(|p| function.add_attribute(Place::Param(p), "noalias", 0));

        let b = Builder::new(module);
        b.at_end(function.append_block());
        let arguments = &function.params()[first_argument..first_local];
        b.call(kernel, &arguments_with_constants(module, arguments, job.variant));
        b.ret(None);
        body
    }

    /// Whether the group is run as one row of its linear IDs, since a sub-group may span its rows.
    pub fn is_flat(&self) -> bool {
        let keeps_rows =
            |lanes| self.local_size.is_some_and(|[x, y, z]| x % lanes == 0 || y * z == 1);
        self.sub_group.is_some_and(|lanes| !keeps_rows(lanes))
    }

    pub fn tile_size(&self) -> Option<[u32; 3]> {
        let size = self.local_size.filter(|_| !self.merges_groups)?;
        Some(if self.is_flat() { [size.iter().product(), 1, 1] } else { size })
    }

    pub fn global_id(&self, b: &Builder<'_>, dimension: usize) -> Value {
        if !self.is_flat() {
            return Param::GlobalId(dimension).of(self.function);
        }
        b.add(self.fact(b, Fact::First(dimension)), self.place_in_group(b, dimension)[0])
    }

    pub fn fact(&self, b: &Builder<'_>, fact: Fact) -> Value {
        match (fact, self.local_size) {
            (Fact::LocalSize(d) | Fact::EnqueuedSize(d), Some(size)) => b.i64(size[d].into()),
            _ => self.function.params()[fact.index()],
        }
    }

    pub fn uses(&self, fact: Fact) -> bool {
        self.function.params()[fact.index()].is_used()
    }

    /// The local ID and the group ID.
    pub fn place_in_group(&self, b: &Builder<'_>, dimension: usize) -> [Value; 2] {
        let param = |param: Param| param.of(self.function);
        let size = self.fact(b, Fact::LocalSize(dimension));
        if self.merges_groups {
            let offset = self.fact(b, Fact::GlobalOffset(dimension));
            let position = b.sub(param(Param::GlobalId(dimension)), offset);
            return [Opcode::LLVMURem, Opcode::LLVMUDiv]
                .map(|opcode| b.binary(opcode, position, size));
        }
        let local = if size.as_int() == Some(1) {
            b.i64(0)
        } else if self.is_flat() {
            let narrow = |value| b.resize(value, 32, false);
            let inner = (0..dimension).map(|d| narrow(self.fact(b, Fact::LocalSize(d))));
            let divide = |rest, size| b.binary(Opcode::LLVMUDiv, rest, size);
            let rest = inner.fold(narrow(param(Param::LocalId(0))), divide);
            b.resize(b.binary(Opcode::LLVMURem, rest, narrow(size)), 64, false)
        } else {
            param(Param::LocalId(dimension))
        };
        [local, param(Param::GroupId(dimension))]
    }

    /// The kernel's arguments, then its local variables.
    pub fn given(&self) -> Vec<Value> {
        self.function.params().split_off(Param::COUNT + Fact::all().count())
    }

    fn bound_ids(&self, large: bool) {
        let (function, limit) = (self.function, if large { 0 } else { SMALL_LIMIT + 1 });
        if let Some(lanes) = self.sub_group.map(u64::from) {
            let items =
                self.local_size.map_or(MAX_GROUP_SIZE, |size| size.map(u64::from).iter().product());
            function.add_range(Param::SubGroupLane.index(), 0..lanes);
            function.add_range(Param::SubGroupId.index(), 0..items.div_ceil(lanes));
        }
        for d in 0..3 {
            let tile = if self.merges_groups { limit } else { MAX_GROUP_SIZE };
            let group = self.tile_size().map_or(tile, |size| size[d].into());
            if group > 0 {
                function.add_range(Param::LocalId(d).index(), 0..group);
            }
            function.add_range(Fact::LocalSize(d).index(), 1..MAX_GROUP_SIZE + 1);
            function.add_range(Fact::EnqueuedSize(d).index(), 1..MAX_GROUP_SIZE + 1);
            for count in [Fact::GlobalSize(d), Fact::GroupCount(d)] {
                function.add_range(count.index(), 1..limit);
            }
            if !large {
                function.add_range(Param::GlobalId(d).index(), 0..limit);
                function.add_range(Fact::First(d).index(), 0..limit);
                function.add_range(Fact::GlobalOffset(d).index(), 0..limit);
                let least_group = self.local_size.map_or(1, |size| size[d].into());
                function.add_range(Param::GroupId(d).index(), 0..limit.div_ceil(least_group));
            }
        }
    }
}

fn describe_read_only(function: Function, place: Place, bytes: u64, alignment: u64) {
    function.add_attribute(place, "noalias", 0);
    function.add_attribute(place, "readonly", 0);
    function.add_attribute(place, "align", alignment);
    if bytes > 0 {
        function.add_attribute(place, "dereferenceable", bytes);
    }
}
