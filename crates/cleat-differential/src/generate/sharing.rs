//! What work-items do together: barriers, exchanges through memory, and atomics.
//!
//! An array that a group shares may be read anywhere. It changes only between the two barriers of
//! an exchange, where each item keeps to its own slots or all use atomics that commute.

use super::memory::{Access, Array};
use super::{Generator, Spread};
use crate::marks::optional;
use crate::types::{Element, INT, UINT};

/// The global counters have this many elements for each of [`OPERATIONS`], then two for tickets.
pub const COUNTERS: i64 = 4 * OPERATIONS.len() as i64 + 2;

const OPERATIONS: [&str; 6] = ["add", "and", "or", "xor", "min", "max"];

fn barrier_for(array: &Array) -> String {
    format!("barrier(CLK_{}_MEM_FENCE);\n", array.space.to_uppercase())
}

impl Generator {
    pub fn barrier(&mut self) -> Option<String> {
        self.scope.together.then(|| "barrier(CLK_LOCAL_MEM_FENCE);\n".into())
    }

    pub fn exchange(&mut self) -> Option<String> {
        let group = self.group.clone().filter(|_| self.scope.together)?;
        let is_shared = |it: &Array| !it.is_passable() && matches!(it.access, Access::Read);
        let arrays = self.scope.arrays.iter().enumerate();
        let (number, array) = self.dice.any(arrays.filter(|(_, it)| is_shared(it)))?;
        let (array, item) = (array.clone(), &group.item);
        let (name, barrier) = (&array.name, barrier_for(&array));
        let body = self.nested(|this| {
            this.scope.exits.clear();
            let first = match (this.dice.below(8), &array.element) {
                (0 | 1, Element::Value(ty)) => {
                    // A tree reduction: the items below `step` write, and read only at or above it.
                    let (step, sign) = (this.fresh("step"), if ty.is_float() { '+' } else { '^' });
                    let (ty, size) = (this.index_type(), &group.size);
                    return format!(
                        "for ({ty} {step} = {size} / 2; {step} > 0; {step} /= 2) {{\n\
                         if ({item} < {step}) {name}[{item}] {sign}= {name}[{item} + {step}];\n\
                         {barrier}}}\n"
                    );
                }
                (2, _) => {
                    let chosen = this.dice.pick(&[0, 0, item.most / 2, item.most]);
                    this.scope.arrays[number].access = Access::Private;
                    this.scope.together = false;
                    let own = this.scope.arrays[number].clone();
                    let read = this.read_into_variable(&own);
                    let write = optional(this.store_to(&own)) + &this.statements(1);
                    let factor = this.parameter(2);
                    // Two tests that the compiler cannot merge, so that it may move the read.
                    return format!(
                        "if ({item} == {chosen}) {{\n{read}}}\n\
                         if ({item} * {factor} + {item} == {chosen} * {factor} + {chosen}) {{\n{write}}}\n"
                    );
                }
                (3..6, &Element::Value(ty @ (INT | UINT))) => {
                    this.scope.arrays[number].access = Access::Atomic;
                    let slot = this.index_below(array.len, this.some_spread());
                    let (operation, value) =
                        (this.dice.pick(&OPERATIONS), this.value(ty, this.some_spread(), 1));
                    let guard = optional(format!("if {} ", this.condition(Spread::Varying, 0)));
                    format!("{guard}atomic_{operation}(&{name}[{slot}], {value});\n")
                }
                _ => {
                    let owners =
                        std::iter::repeat_with(|| this.owner(item, this.dice.between(1, 3)));
                    let mut fitting = owners.filter(|(_, len)| *len <= array.len);
                    let access = Access::Owned(fitting.next().expect("one slot each fits").0);
                    this.scope.arrays[number].access = access;
                    this.store_to(&this.scope.arrays[number])
                }
            };
            optional(first) + &this.statements(this.dice.below(3))
        });
        Some(format!("{barrier}{body}{barrier}{}", self.read_into_variable(&array)))
    }

    fn read_into_variable(&self, array: &Array) -> String {
        self.some_variable(Spread::Varying).map_or(String::new(), |it| {
            optional(format!("{} = {};\n", it.name, self.load_from(array, it.ty, Spread::Varying)))
        })
    }

    /// An atomic whose outcome does not depend on the order of work-items.
    pub fn atomic(&mut self) -> Option<String> {
        let ty = self.counters.filter(|_| self.scope.is_kernel)?;
        let (dice, value) = (&self.dice, self.value(ty, self.some_spread(), 1));
        let number = dice.below(OPERATIONS.len());
        let slot = format!("&counters[{}]", self.index_below(4, self.some_spread()));
        let is_own =
            |it: &&Array| matches!(it.access, Access::Owned(_)) && it.element == Element::Value(ty);
        let own = dice.any(self.scope.arrays.iter().filter(is_own));
        Some(match (dice.below(10), own, self.some_variable(Spread::Varying)) {
            (0, ..) => format!("atomic_{}({slot});\n", dice.pick(&["inc", "dec"])),
            (1, ..) => format!("atomic_sub({slot}, {value});\n"),
            (2, ..) => format!(
                "{{\nvolatile global {ty} *at = {slot};\n{ty} more = {value}, seen = 0, old;\n\
                 do old = seen; while ((seen = atomic_cmpxchg(at, old, ({ty})((uint)old + more))) != old);\n}}\n"
            ),
            // Whoever draws them, the tickets are the same.
            (3 | 4, ..) => format!(
                "{{\nuint ticket = atomic_add(&counters[{}], 3);\n\
                 atomic_add(&counters[{}], ticket * ticket);\n}}\n",
                COUNTERS - 2,
                COUNTERS - 1
            ),
            (5 | 6, Some(array), Some(variable)) => {
                let at = self.element_of(array, Spread::Varying);
                let operation = dice.pick(&["xchg", OPERATIONS[number]]);
                let old = format!("atomic_{operation}(&{}, {value})", at.text);
                let (guard, old) =
                    (at.guard.unwrap_or("1".into()), self.convert(old, ty, variable.ty));
                format!("if ({guard}) {} = {old};\n", variable.name)
            }
            _ => format!("atomic_{}({slot} + {}, {value});\n", OPERATIONS[number], 4 * number),
        })
    }
}
