//! Guards each access, and records it if it may race.

use cleat_abi::check::Action;

use cleat_llvm::IntPredicate::{LLVMIntUGE, LLVMIntULT};
use cleat_llvm::Opcode::*;
use cleat_llvm::{Builder, Function, Module, Value};

use super::PRIVATE;
use super::objects::{Id, Target, root};
use super::operation::{Len, Span, is_update, spans};
use super::origins::Origin;
use super::patterns::is_pattern;
use super::rewrite::{Details, Rewriter};

/// Two copies count as writing the same if this many of their first bytes agree.
const HASHED_BYTES: u64 = 128;

/// A span, with what is known of its place.
#[derive(Clone)]
pub struct Located {
    pub span: Span,
    pub target: Target,
    pub origin: Origin,
    pub len: Value,
}

impl Located {
    pub fn details(&self, value: Value) -> Details {
        Details { origin: self.origin, len: self.len, value }
    }
}

/// An access is bad if any of its offsets reaches its limit.
struct Test {
    offset: Value,
    limit: Value,
    /// The position of the span.
    of: usize,
}

/// Each pointer comes with its alignment.
pub fn copy(b: &Builder<'_>, to: (Value, u64), from: (Value, u64), len: Value) {
    let function = b.module.intrinsic("llvm.memcpy", &[to.0.ty(), from.0.ty(), len.ty()]);
    let call = b.call(function, &[to.0, from.0, len, b.bool(false)]);
    call.set_argument_alignment(0, to.1);
    call.set_argument_alignment(1, from.1);
}

pub fn fill(b: &Builder<'_>, to: (Value, u64), byte: Value, len: Value) {
    let function = b.module.intrinsic("llvm.memset", &[to.0.ty(), len.ty()]);
    b.call(function, &[to.0, byte, len, b.bool(false)]).set_argument_alignment(0, to.1);
}

/// Emits `instruction` as it would be if patterns held zeros. Gives its result, if it has one.
fn repeat(b: &Builder<'_>, instruction: Value, spans: &[Span]) -> Option<Value> {
    match spans {
        [from] if is_pattern(root(from.pointer)) => Some(instruction.ty().zero()),
        [to, from] if is_pattern(root(from.pointer)) => {
            fill(b, (to.pointer, to.alignment), b.context.int(8).zero(), instruction.operand(2));
            None
        }
        _ => Some(b.copy(instruction, &[])).filter(|copy| !copy.ty().is_void()),
    }
}

pub fn zero_patterns(module: &Module<'_>, function: Function) {
    let b = Builder::new(module);
    for instruction in function.instructions() {
        let spans = spans(module.layout(), instruction);
        if spans.iter().any(|span| is_pattern(root(span.pointer))) {
            b.before(instruction);
            repeat(&b, instruction, &spans).into_iter().for_each(|v| instruction.replace_uses(v));
            instruction.erase();
        }
    }
}

impl Rewriter<'_> {
    pub fn locate(&self, span: Span) -> Located {
        let len = match span.len {
            Len::Fixed(bytes) => self.b.i64(bytes as i64),
            Len::Variable(bytes) => self.b.resize(bytes, 64, false),
        };
        let (target, origin) = (self.objects.target(span.pointer), self.origin(span.pointer));
        Located { span, target, origin, len }
    }

    /// Gives what replaces the instruction's result. A bad load gives zero.
    pub fn access(&mut self, instruction: Value, spans: &[Span]) -> Option<Value> {
        let places: Vec<_> = spans.iter().map(|&span| self.locate(span)).collect();
        for place in &places {
            let is_unset = self.is_unset(place.span.pointer);
            let details = place.details(self.b.i32(0));
            self.blame_if(
                is_unset,
                (instruction, place.span.pointer),
                Action::UnsetAddress,
                details,
            );
        }
        let mut results = self.guard(instruction, &places, || {
            let shadow = self.move_shadow(instruction, &places);
            repeat(self.b, instruction, spans).into_iter().chain(shadow).collect()
        });
        if let Some(shadow) = results.get(1) {
            self.shadows.insert(instruction, *shadow);
        }
        for place in &places {
            self.record_if_shared(instruction, place, || self.written_hash(instruction, &places));
        }
        results.truncate(1);
        results.pop()
    }

    fn guard(
        &self,
        instruction: Value,
        places: &[Located],
        perform: impl Fn() -> Vec<Value>,
    ) -> Vec<Value> {
        let b = self.b;
        let is_beyond = |test: &Test| b.icmp(LLVMIntUGE, test.offset, test.limit);
        let mut tests: Vec<_> = (0..).zip(places).flat_map(|(of, it)| self.tests(of, it)).collect();
        tests.retain(|test| {
            let is_constant = test.offset.is_constant() && test.limit.is_constant();
            !(is_constant && is_beyond(test).is_zero())
        });
        if tests.is_empty() {
            return perform();
        }
        let (mut arrivals, after) = (Vec::new(), b.new_block());
        let mut perform_unless = |condition: Value| {
            let (good, otherwise) = (b.new_block(), b.new_block());
            b.branch(condition, otherwise, good);
            b.at_end(good);
            arrivals.push((perform(), b.block()));
            b.jump(after);
            b.at_end(otherwise);
        };
        let any = |flags: Vec<Value>| flags.into_iter().fold(b.bool(false), |x, y| b.or(x, y));
        // Tests on private memory mostly fold once loops are unrolled, and a probe never does.
        let is_private =
            |test: &Test| places[test.of].span.pointer.ty().address_space() == Some(PRIVATE);
        if !tests.iter().all(is_private) {
            let probe = cleat_spmd::body::probe(b.module);
            perform_unless(any(tests
                .iter()
                .map(|t| b.call(probe, &[t.offset, t.limit]))
                .collect()));
        }
        perform_unless(any(tests.iter().map(is_beyond).collect()));

        for (of, place) in places.iter().enumerate().filter(|_| self.checks.bounds) {
            let own = tests.iter().filter(|test| test.of == of);
            let is_bad =
                if places.len() == 1 { b.bool(true) } else { any(own.map(is_beyond).collect()) };
            let Span { writes, alignment, .. } = place.span;
            let action = Action::BadAccess { writes, alignment };
            self.report_if(is_bad, instruction, action, place.details(b.i32(0)));
        }
        let zeros = arrivals[0].0.iter().map(|value| value.ty().zero()).collect();
        arrivals.push((zeros, b.block()));
        b.jump(after);
        b.at_end(after);
        let join = |index: usize| {
            let incoming: Vec<_> =
                arrivals.iter().map(|(values, from)| (values[index], *from)).collect();
            b.phi(incoming[0].0.ty(), &incoming)
        };
        (0..arrivals[0].0.len()).map(join).collect()
    }

    fn tests(&self, of: usize, place: &Located) -> Vec<Test> {
        let (b, Located { span, target, origin, len }) = (self.b, place);
        let size = self.choose(target, *origin, |id| match span.writes {
            true => self.limits[id as usize].writable,
            false => self.limits[id as usize].size,
        });
        let room = b.add(b.sub(size, *len), b.i64(1));
        let limit = b.select(b.icmp(LLVMIntULT, size, *len), b.i64(0), room);
        let mut tests = vec![Test { offset: origin.offset, limit, of }];
        if self.checks.bounds && span.alignment.ilog2() > target.zero_bits {
            let mask = b.i64(span.alignment as i64 - 1);
            let mut excess = b.and(origin.offset, mask);
            // A kernel that looks at addresses may have aligned this one itself.
            if target.objects.iter().any(|&id| self.objects.get(id).escapes) {
                excess =
                    b.intrinsic("llvm.umin", &[excess, b.and(self.address(span.pointer), mask)]);
            }
            tests.push(Test { offset: excess, limit: b.i64(1), of });
        }
        if let Len::Variable(_) = span.len {
            for test in &mut tests {
                test.offset = b.select(b.eq(*len, b.i64(0)), b.i64(0), test.offset);
                test.limit = b.select(b.eq(*len, b.i64(0)), b.i64(1), test.limit);
            }
        }
        tests
    }

    pub fn record_if_shared(&self, instruction: Value, place: &Located, hash: impl Fn() -> Value) {
        let Some(&sharing) = self.plan.recorded.get(&(instruction, place.span.writes)) else {
            return;
        };
        let property = |of: &dyn Fn(Id) -> Value| self.choose(&place.target, place.origin, of);
        self.when(property(&|id| self.limits[id as usize].is_recorded), || {
            let value = if sharing.writes { hash() } else { self.b.i32(0) };
            let epoch = property(&|id| self.epoch(self.objects.get(id).described.space));
            self.record(
                self.site(instruction, Action::Shared(sharing)),
                place.details(value),
                epoch,
            );
            Vec::new()
        });
    }

    /// Writes that are not known to be the same get a number that differs between work-items.
    fn written_hash(&self, instruction: Value, places: &[Located]) -> Value {
        let b = self.b;
        match (instruction.opcode(), places) {
            (Some(LLVMStore), _) => self.hash(instruction.operand(0)),
            (_, [_, from @ Located { span: Span { len: Len::Fixed(len @ 1..), .. }, .. }]) => {
                let unit = 1 << (len | from.span.alignment | 4).trailing_zeros();
                let count = (*len).min(HASHED_BYTES) / unit;
                let ty = b.context.int(8 * unit as u32).vector(count as u32);
                let is_inside = |test: &Test| b.icmp(LLVMIntULT, test.offset, test.limit);
                let is_good = self.tests(0, from).iter().map(is_inside).reduce(|x, y| b.and(x, y));
                let read = || vec![self.hash(b.load(ty, from.span.pointer, unit))];
                self.when(is_good.expect("an access has a test"), read)[0]
            }
            (_, [_]) if !is_update(instruction) => self.hash(instruction.operand(1)),
            _ => self.item_hash(),
        }
    }

    /// Zero for zeros, whatever their type.
    pub fn hash(&self, value: Value) -> Value {
        const ODD: i64 = 0x9e37_79b1;
        let (b, ty) = (self.b, value.ty());
        let mix = |sum, part| b.add(b.mul(sum, b.i32(ODD)), part);
        if !ty.is_scalar() {
            // Clang stores three elements as four.
            let sources = value.is_a(LLVMShuffleVector).then(|| value.shuffle_mask());
            let is_real = |&at: &usize| sources.as_ref().is_none_or(|mask| mask[at].is_some());
            let members =
                (0..ty.members().len()).filter(is_real).map(|at| b.member(value, at as u32));
            return members.filter(|v| !v.is_undefined()).map(|v| self.hash(v)).fold(b.i32(0), mix);
        }
        let bits = match ty.address_space() {
            Some(_) => self.address(value),
            None => b.bitcast(value, self.shadow_type(ty)),
        };
        let low = b.resize(bits, 32, false);
        b.freeze(match bits.ty().int_bits() {
            Some(64) => mix(b.resize(b.lshr(bits, b.i64(32)), 32, false), low),
            _ => low,
        })
    }
}
