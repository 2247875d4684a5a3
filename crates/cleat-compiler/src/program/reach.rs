//! Walks what each kernel can reach, to learn what it needs and whether it can run.
//!
//! Each function and constant is examined once, however many kernels use it. Code that no kernel
//! reaches may be anything that Clang accepts, since libraries of helpers often have loose ends.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use cleat_abi::features::Family;
use cleat_llvm::{Function, Layout, Module, Opcode, Value};

use super::{Problem, is_built_in, source_name, space, variables};

/// What a function needs, with all that it calls.
#[derive(Default)]
pub struct Needs {
    pub local_variables: HashSet<Value>,
    /// Along the chain of calls that has the most.
    pub private_bytes: u64,
    pub asks_about_groups: bool,
}

pub struct Reach<'m> {
    family: Family,
    layout: Layout<'m>,
    /// `None` while the function is on the current chain of calls.
    functions: HashMap<Function, Option<Rc<Needs>>>,
    checked_variables: HashSet<Value>,
}

impl<'m> Reach<'m> {
    pub fn new(module: &'m Module<'_>, family: Family) -> Self {
        Self {
            family,
            layout: module.layout(),
            functions: HashMap::new(),
            checked_variables: HashSet::new(),
        }
    }

    pub fn has_seen(&self, function: Function) -> bool {
        self.functions.contains_key(&function)
    }

    pub fn needs_of(&mut self, function: Function, problems: &mut Vec<Problem>) -> Rc<Needs> {
        if let Some(Some(known)) = self.functions.get(&function) {
            return Rc::clone(known);
        }
        self.functions.insert(function, None);
        let needs = Rc::new(if function.is_declaration() {
            Needs { asks_about_groups: asks_about_groups(function), ..Needs::default() }
        } else {
            self.examine(function, problems)
        });
        self.functions.insert(function, Some(Rc::clone(&needs)));
        needs
    }

    fn examine(&mut self, function: Function, problems: &mut Vec<Problem>) -> Needs {
        let mut needs = Needs::default();
        let mut frame_bytes = 0u64;
        for instruction in function.instructions() {
            let mut complain = |reason| problems.push(Problem::new(instruction.position(), reason));
            unsupported(instruction, self.family).map(String::from).map(&mut complain);
            // Inline PTX can read the IDs of its thread, and exchange values with others.
            needs.asks_about_groups |=
                assembly_of(instruction).is_some_and(|text| !text.is_empty());
            if instruction.is_a(Opcode::LLVMAlloca) {
                let count = instruction.operand(0).as_int().unwrap_or(0) as u64;
                let bytes = self.layout.size(instruction.allocated_type()).saturating_mul(count);
                frame_bytes = frame_bytes.saturating_add(bytes);
            }
            let mut functions = Vec::new();
            for operand in instruction.operands() {
                self.follow(operand, &mut needs, &mut functions, &mut complain);
            }
            for callee in functions {
                if let Some(reason) = self.fault_of_call(instruction, callee) {
                    problems.push(Problem::new(instruction.position(), reason));
                    continue;
                }
                let inner = self.needs_of(callee, problems);
                needs.local_variables.extend(&inner.local_variables);
                needs.private_bytes = needs.private_bytes.max(inner.private_bytes);
                needs.asks_about_groups |= inner.asks_about_groups;
            }
        }
        needs.private_bytes = needs.private_bytes.saturating_add(frame_bytes);
        needs
    }

    /// Collects the functions and checks the variables that `value` mentions.
    fn follow(
        &mut self,
        value: Value,
        needs: &mut Needs,
        functions: &mut Vec<Function>,
        complain: &mut impl FnMut(String),
    ) {
        if !value.is_constant() {
            return;
        }
        let mut parts = Vec::new();
        if let Some(function) = value.as_function() {
            functions.push(function);
        } else if value.is_compound_constant() || value.is_alias() {
            parts = value.operands();
        } else if value.is_global_variable() {
            if value.ty().address_space() == Some(space::LOCAL) {
                needs.local_variables.insert(value);
            }
            if self.checked_variables.insert(value) {
                fault_of_variable(value, self.family).map(&mut *complain);
                parts.extend(value.initializer());
            }
        }
        for part in parts {
            self.follow(part, needs, functions, complain);
        }
    }

    fn fault_of_call(&self, call: Value, callee: Function) -> Option<String> {
        let name = || source_name(&callee.name()).to_owned();
        match self.functions.get(&callee) {
            Some(None) => {
                return Some(format!(
                    "this call to '{}' is recursive, which OpenCL forbids",
                    name()
                ));
            }
            None if callee.intrinsic().is_some() => {
                let name = callee.intrinsic()?;
                return (!is_supported_intrinsic(&name)).then(|| {
                    format!("this __builtin_ function is not supported: it needs '{name}'")
                });
            }
            None if callee.is_declaration() => {
                let symbol = callee.name();
                if !is_built_in(&symbol) {
                    let overload =
                        if symbol.starts_with("_Z") { " for these arguments" } else { "" };
                    return Some(format!("the function '{}' is not defined{overload}", name()));
                }
            }
            _ => {}
        }
        (call.callee() == Some(callee) && !self.is_called_as_defined(call, callee)).then(|| {
            format!("'{}' is defined with other types than it is declared with here", name())
        })
    }

    /// Objects that are compiled apart can disagree about a function.
    fn is_called_as_defined(&self, call: Value, callee: Function) -> bool {
        let size = |ty: Option<_>| ty.map(|ty| self.layout.size(ty));
        call.called_type() == callee.ty()
            && (callee.is_declaration()
                || (0..callee.params().len()).all(|index| {
                    size(call.by_value_argument(index as u32)) == size(callee.by_value_type(index))
                }))
    }
}

/// Every built-in that can tell groups apart says so in its name.
fn asks_about_groups(built_in: Function) -> bool {
    let symbol = built_in.name();
    ["group", "local", "barrier"].iter().any(|word| source_name(&symbol).contains(word))
}

fn fault_of_variable(variable: Value, family: Family) -> Option<String> {
    let name = variable.name();
    if variable.is_declaration() {
        return Some(format!("the variable '{name}' is not defined"));
    }
    (variables::is_writable(variable) && !family.language().has(variables::FEATURE)).then(|| {
        format!("'{name}' must be const: this device has no program-scope global variables")
    })
}

/// Whether every back end has code for an intrinsic. Others come from Clang's `__builtin_` functions,
/// and would call the C library, or end the host as `llvm.trap` does.
fn is_supported_intrinsic(name: &str) -> bool {
    const FAMILIES: &str = "abs annotation assume bitreverse bswap ceil convert copysign ctlz ctpop \
        cttz expect fabs floor fma fmuladd fshl fshr invariant is lifetime maximum maxnum memcpy \
        memmove memset minimum minnum nearbyint objectsize prefetch ptr ptrmask rint round roundeven \
        sadd smax smin smul sqrt ssub trunc uadd umax umin umul usub var vector";
    let family = name.split('.').nth(1);
    FAMILIES.split_whitespace().any(|supported| Some(supported) == family)
}

fn assembly_of(instruction: Value) -> Option<String> {
    instruction.is_a(Opcode::LLVMCall).then(|| instruction.operands().last()?.assembly())?
}

pub fn refusal_of_assembly(family: Family) -> Option<&'static str> {
    match family {
        Family::Cpu => Some("inline assembly is not supported on a CPU"),
        Family::Nvidia => None,
        Family::Amd => Some("inline assembly is not supported on AMD's GPUs"),
    }
}

/// Extensions of C that Clang accepts in OpenCL too.
fn unsupported(instruction: Value, family: Family) -> Option<&'static str> {
    match instruction.opcode()? {
        Opcode::LLVMIndirectBr | Opcode::LLVMCallBr => Some("a computed goto is not supported"),
        Opcode::LLVMFRem => Some("__builtin_fmod is not supported; use fmod"),
        Opcode::LLVMAlloca if instruction.operand(0).as_int().is_none() => {
            Some("private memory must have a constant size")
        }
        Opcode::LLVMCall if instruction.callee().is_none() => {
            match assembly_of(instruction) {
                // The usual way to write a compiler barrier.
                Some(text) if text.is_empty() && instruction.operands().len() == 1 => {
                    (!instruction.ty().is_void()).then_some("inline assembly cannot have outputs")
                }
                Some(_) => refusal_of_assembly(family),
                None => Some("a call through a pointer or an alias is not supported"),
            }
        }
        _ => None,
    }
}
