//! Finds the integer arguments that a hot kernel keeps getting, so that code can be made for them.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use cleat_abi::kernel::{ArgKind, KernelInfo};

/// A kernel is hot once it has run for several times as long as it takes to compile.
pub const HOT: Duration = Duration::from_millis(250);

/// Fewer launches say little about which arguments stay.
const LEAST_LAUNCHES: u32 = 4;

/// `CLEAT_SPECIALIZE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Never,
    /// In the background, once a kernel is hot.
    Hot,
    /// Before the first launch, for its arguments.
    Always,
}

impl When {
    /// Reads the variable's value.
    pub fn parse(text: Option<std::ffi::OsString>) -> Result<Self, String> {
        match text.filter(|text| !text.is_empty()) {
            Some(text) if text == "never" => Ok(Self::Never),
            Some(text) if text == "always" => Ok(Self::Always),
            Some(text) if text != "hot" => {
                Err(format!("CLEAT_SPECIALIZE is {text:?}, but must be never, hot or always"))
            }
            _ => Ok(Self::Hot),
        }
    }
}

/// Arguments by their index, with their bits.
pub type Constants = Vec<(u32, u64)>;

pub fn integer_arguments(info: &KernelInfo, args: &[u8]) -> Constants {
    let is_integer =
        |name: &str| matches!(name.trim_start_matches('u'), "char" | "short" | "int" | "long");
    let values = (0..)
        .zip(&info.args)
        .filter(|(_, arg)| arg.kind == ArgKind::Value && is_integer(&arg.type_name));
    values.map(|(index, _)| (index, bits(info, args, index))).collect()
}

fn bits(info: &KernelInfo, args: &[u8], index: u32) -> u64 {
    let arg = &info.args[index as usize];
    let bytes = &args[arg.offset as usize..][..arg.size as usize];
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// Watches the launches of one variant, and holds its one specialization.
pub struct Specializer<T> {
    history: Mutex<History>,
    made: OnceLock<(Constants, T)>,
}

#[derive(Default)]
struct History {
    /// The arguments that have never changed.
    stable: Constants,
    launches: u32,
    busy: Duration,
    decided: bool,
}

impl<T> Default for Specializer<T> {
    fn default() -> Self {
        Self { history: Mutex::default(), made: OnceLock::new() }
    }
}

impl<T> Specializer<T> {
    /// The specialization, if there is one and these arguments fit it.
    pub fn find(&self, info: &KernelInfo, args: &[u8]) -> Option<&T> {
        let (constants, made) = self.made.get()?;
        constants.iter().all(|&(index, value)| bits(info, args, index) == value).then_some(made)
    }

    pub fn is_filled(&self) -> bool {
        self.made.get().is_some()
    }

    pub fn fill(&self, constants: Constants, made: T) {
        _ = self.made.set((constants, made));
    }

    /// Records a launch. At most once, gives the arguments that are worth compiling for.
    pub fn observe(&self, info: &KernelInfo, args: &[u8], took: Duration) -> Option<Constants> {
        // Missing a launch costs nothing, and waiting for a lock would.
        let history = &mut *self.history.try_lock().ok().filter(|history| !history.decided)?;
        if history.launches == 0 {
            history.stable = integer_arguments(info, args);
        }
        history.stable.retain(|&(index, value)| bits(info, args, index) == value);
        history.launches = history.launches.saturating_add(1);
        history.busy += took;
        history.decided = history.launches >= LEAST_LAUNCHES && history.busy >= HOT;
        (history.decided && !history.stable.is_empty()).then(|| std::mem::take(&mut history.stable))
    }
}

#[cfg(test)]
mod tests {
    use cleat_abi::kernel::ArgInfo;

    use super::*;

    fn kernel(types: &[&str]) -> KernelInfo {
        let arg = |(index, name): (u32, &&str)| ArgInfo {
            name: String::new(),
            type_name: (*name).to_owned(),
            kind: ArgKind::Value,
            is_const: false,
            is_restrict: false,
            is_volatile: false,
            offset: 4 * index,
            size: 4,
        };
        KernelInfo { args: (0..).zip(types).map(arg).collect(), ..KernelInfo::default() }
    }

    #[test]
    fn only_integers_that_never_changed_are_chosen_and_only_once_hot() {
        let (info, specializer) = (kernel(&["int", "float", "uint"]), Specializer::default());
        let args = |size: u32, step: u32| [size, 7, step].map(u32::to_le_bytes).concat();
        let chosen =
            [0, 1, 2, 3, 4, 5].map(|step| specializer.observe(&info, &args(640, step), HOT / 5));
        assert_eq!(chosen, [None, None, None, None, Some(vec![(0, 640)]), None]);

        specializer.fill(vec![(0, 640)], "for 640");
        assert_eq!(specializer.find(&info, &args(640, 99)), Some(&"for 640"));
        assert_eq!(specializer.find(&info, &args(641, 99)), None);
    }
}
