//! Entry points, with their attributes and what the host can ask about their arguments.

use cleat_llvm::{Function, Module, Type, TypeKind, Value};
use spirv::FunctionParameterAttribute::NoWrite;
use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op};

use crate::Writer;
use crate::sections::{Id, Section, string};

/// The functions that construct C++'s variables.
fn constructors(module: &Module<'_>) -> Vec<Function> {
    let list = module.variable("llvm.global_ctors").and_then(Value::initializer);
    let entries = list.map(Value::operands).unwrap_or_default();
    entries.into_iter().filter_map(|entry| entry.operand(1).as_function()).collect()
}

/// One of the `kernel_arg_…` lists.
fn column(kernel: Function, name: &str) -> Vec<String> {
    let nodes = kernel.metadata(&format!("kernel_arg_{name}")).unwrap_or_default();
    nodes.into_iter().filter_map(Value::metadata_string).collect()
}

impl Writer<'_> {
    pub(crate) fn entry_points(&mut self, module: &Module<'_>, kernels: &[Function]) {
        let constructors = constructors(module);
        let kernels = kernels.iter().filter(|kernel| !constructors.contains(kernel));
        let all: Vec<_> = kernels.chain(&constructors).map(|&f| (f, self.out.fresh())).collect();
        if all.is_empty() {
            self.out.need(Capability::Linkage);
        }
        for &(function, id) in &all {
            let pointees: Vec<_> =
                column(function, "base_type").iter().map(|name| self.pointee(name)).collect();
            let parameters = self.define(function, id, &pointees);
            self.describe_arguments(function, &parameters);
            self.attributes(function, id);
            if constructors.contains(&function) {
                self.mode(id, ExecutionMode::Initializer, &[]);
            }
        }
        while let Some(function) = self.waiting.pop() {
            self.define(function, self.functions[&function], &[]);
        }
        for (function, id) in all {
            let head = vec![ExecutionModel::Kernel as u32, id];
            let operands = [head, string(&function.name()), self.variables.clone()].concat();
            self.out.add(Section::EntryPoints, Op::EntryPoint, &operands);
        }
    }

    /// What an argument of a type such as `float*` points to, if that is a number or a vector.
    fn pointee(&self, type_name: &str) -> Option<Type> {
        let (element, rest) = type_name.split_once([' ', '*'])?;
        let element = match element.trim_start_matches('u') {
            "char" => self.context.int(8),
            "short" => self.context.int(16),
            "int" => self.context.int(32),
            "long" => self.context.int(64),
            "half" => self.context.half(),
            "float" => self.context.float(),
            "double" => self.context.double(),
            _ => return None,
        };
        match rest.strip_prefix("__attribute__((ext_vector_type(") {
            Some(lanes) => Some(element.vector(lanes.strip_suffix(")))*")?.parse().ok()?)),
            None => rest.is_empty().then_some(element),
        }
    }

    fn describe_arguments(&mut self, kernel: Function, parameters: &[Id]) {
        for (&id, name) in parameters.iter().zip(column(kernel, "name")) {
            self.out.name(id, &name);
        }
        for (&id, qualifiers) in parameters.iter().zip(column(kernel, "type_qual")) {
            if qualifiers.contains("const") {
                self.out.decorate(id, Decoration::FuncParamAttr, &[NoWrite as u32]);
            }
            if qualifiers.contains("volatile") {
                self.out.decorate(id, Decoration::Volatile, &[]);
            }
        }
        // SPIR-V has no place for the types' names, so this is where `llvm-spirv` keeps them.
        let types: String = column(kernel, "type").iter().map(|name| format!("{name},")).collect();
        let text = string(&format!("kernel_arg_type.{}.{types}", kernel.name()));
        let id = self.out.fresh();
        self.out.add(Section::Strings, Op::String, &[vec![id], text].concat());
    }

    fn mode(&mut self, id: Id, mode: ExecutionMode, operands: &[u32]) {
        self.out.add(Section::Modes, Op::ExecutionMode, &[&[id, mode as u32], operands].concat());
    }

    fn attributes(&mut self, kernel: Function, id: Id) {
        // Clang has already chosen what may be fused, and that is written as `mad`.
        self.mode(id, ExecutionMode::ContractionOff, &[]);
        for (name, mode) in [
            ("reqd_work_group_size", ExecutionMode::LocalSize),
            ("work_group_size_hint", ExecutionMode::LocalSizeHint),
            ("intel_reqd_sub_group_size", ExecutionMode::SubgroupSize),
        ] {
            let Some(sizes) = kernel.metadata(name) else { continue };
            let sizes: Vec<_> =
                sizes.iter().filter_map(|size| Some(size.as_int()? as u32)).collect();
            self.mode(id, mode, &sizes);
            if mode == ExecutionMode::SubgroupSize {
                self.out.need(Capability::SubgroupDispatch);
            }
        }
        if let Some(ty) = kernel.metadata("vec_type_hint").map(|nodes| nodes[0].ty()) {
            let element = match ty.element().kind() {
                TypeKind::Int(bits @ 8..=64) => bits.ilog2() - 3,
                TypeKind::Float(bits) => bits.ilog2(),
                _ => return,
            };
            self.mode(
                id,
                ExecutionMode::VecTypeHint,
                &[ty.vector_len().unwrap_or(1) << 16 | element],
            );
        }
    }
}
