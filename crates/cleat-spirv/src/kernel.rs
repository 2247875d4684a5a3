//! Gives each entry point a kernel that calls it, with the metadata that Clang would attach.

use spirv::FunctionParameterAttribute::{NoAlias, NoWrite, Zext};
use spirv::{AccessQualifier, Decoration, ExecutionMode, Op};

use crate::function::{ATTRIBUTES, subprogram};
use crate::output::Output;
use crate::program::{Function, Parameter, Program};
use crate::types::{Pointee, Space, Type};
use crate::value::{list, quoted};
use crate::{Error, Id, Result};

/// One argument, as the host sees it and as the entry point takes it.
struct Argument {
    declaration: String,
    /// The instruction that makes the one from the other.
    conversion: String,
    space: Space,
    access: &'static str,
    type_name: String,
    qualifiers: String,
}

pub fn define_all(program: &Program<'_>, output: &mut Output) -> Result {
    let mut constructors = Vec::new();
    for (id, name) in &program.annotations.entry_points {
        let has = |mode| program.annotations.mode(*id, mode).is_some();
        let defined = program.function(*id).and_then(|function| {
            ensure!(function.result == Type::Void, "it returns a value");
            if has(ExecutionMode::Initializer) {
                ensure!(function.parameters.is_empty(), "an initializer cannot have parameters");
                let symbol = &function.symbol.text;
                constructors
                    .push(format!("{{i32, ptr, ptr}} {{i32 65535, ptr {symbol}, ptr null}}"));
            } else if !has(ExecutionMode::Finalizer) {
                define(program, function, name, output)?;
            }
            Ok(())
        });
        defined.map_err(|error| Error(format!("Op{:?} {name:?}: {error}", Op::EntryPoint)))?;
    }
    if !constructors.is_empty() {
        output.line(format_args!(
            "@llvm.global_ctors = appending global [{} x {{i32, ptr, ptr}}] [{}]",
            constructors.len(),
            list(&constructors)
        ));
    }
    Ok(())
}

fn define(
    program: &Program<'_>,
    function: &Function<'_>,
    name: &str,
    output: &mut Output,
) -> Result {
    let parameters = function.parameters.iter().enumerate();
    let arguments = parameters.clone().map(|(index, parameter)| {
        argument(program, parameter, &format!("%a{index}"))
            .map_err(|error| Error(format!("argument {index}: {error}")))
    });
    let arguments = arguments.collect::<Result<Vec<_>>>()?;

    let strings = |texts: Vec<&str>| list(texts.iter().map(|text| format!("!{}", quoted(text))));
    let column = |field: fn(&Argument) -> &str| strings(arguments.iter().map(field).collect());
    let stated = |prefix| stated(program, prefix, name, arguments.len());
    let mut metadata = vec![
        (
            "kernel_arg_addr_space",
            list(arguments.iter().map(|a| format!("i32 {}", a.space as u32))),
        ),
        ("kernel_arg_access_qual", column(|a| a.access)),
        ("kernel_arg_type", stated("type").map_or_else(|| column(|a| &a.type_name), strings)),
        ("kernel_arg_base_type", column(|a| &a.type_name)),
        ("kernel_arg_type_qual", column(|a| &a.qualifiers)),
        ("kernel_arg_name", strings(names(program, function))),
    ];
    metadata.extend(attributes(program, function.id)?);
    let mut attached = String::new();
    for (kind, operands) in metadata {
        attached += &format!(" !{kind} {}", output.node(format!("!{{{operands}}}")));
    }
    let mut location = String::new();
    if let Some(scope) = subprogram(program, function, name, output) {
        attached += &format!(" !dbg {scope}");
        location = format!(", !dbg !DILocation(line: 0, scope: {scope})");
    }

    let declarations = list(arguments.iter().map(|argument| &argument.declaration));
    output.line(format_args!(
        "define dso_local spir_kernel void @{}({declarations}) {ATTRIBUTES}{attached} {{",
        quoted(name)
    ));
    for (index, argument) in arguments.iter().enumerate() {
        output.line(format_args!("  %p{index} = {}", argument.conversion));
    }
    let passed = list(parameters.map(|(index, parameter)| format!("{} %p{index}", parameter.text)));
    let callee = &function.symbol.text;
    output.line(format_args!("  call spir_func void {callee}({passed}){location}\n  ret void\n}}"));
    Ok(())
}

fn argument(program: &Program<'_>, parameter: &Parameter, name: &str) -> Result<Argument> {
    let Parameter { id, ty, .. } = parameter;
    let annotations = &program.annotations;
    let is_signed = !annotations.has_attribute(*id, Zext);
    let mut argument = Argument {
        declaration: format!("{} {name}", parameter.text),
        conversion: format!("bitcast {ty} {name} to {ty}"),
        space: Space::Private,
        access: "none",
        type_name: type_name(program, parameter.type_id, is_signed),
        qualifiers: String::new(),
    };
    match *ty {
        Type::Int(_) | Type::Float(_) => {}
        Type::Vector(..) if !ty.is_bool() => {}
        Type::Sampler => argument.type_name = "sampler_t".into(),
        Type::Bool => {
            argument.declaration = format!("i8 {name}");
            argument.conversion = format!("icmp ne i8 {name}, 0");
        }
        Type::Aggregate(_) => {
            argument.declaration = format!("ptr byval({ty}) align {} {name}", ty.alignment());
            argument.conversion = format!("load {ty}, ptr {name}");
        }
        Type::Image(image) => {
            argument.space = Space::Global;
            argument.type_name = image.name() + "_t";
            argument.access = match image.access {
                AccessQualifier::ReadOnly => "read_only",
                AccessQualifier::WriteOnly => "write_only",
                AccessQualifier::ReadWrite => "read_write",
            };
        }
        Type::Pointer(Space::Private, _) if parameter.is_by_value => _ = argument.type_name.pop(),
        Type::Pointer(space, _) if space != Space::Private && !parameter.is_by_value => {
            argument.space = space;
            // The host can only give the address of global memory.
            if space == Space::Generic {
                argument.space = Space::Global;
                argument.declaration = format!("{} {name}", Space::Global.pointer());
                argument.conversion = format!("addrspacecast {} to {ty}", argument.declaration);
            }
            let has = |decoration| annotations.has(*id, decoration);
            let qualifiers = [
                (annotations.has_attribute(*id, NoWrite) || space == Space::Constant, "const "),
                (annotations.has_attribute(*id, NoAlias) || has(Decoration::Restrict), "restrict "),
                (has(Decoration::Volatile), "volatile "),
            ];
            argument.qualifiers = qualifiers.iter().filter(|q| q.0).map(|q| q.1).collect();
            argument.qualifiers.pop();
        }
        _ => bail!("the host cannot pass a private pointer, an event or a vector of bool"),
    }
    Ok(argument)
}

/// The nearest that OpenCL C has. SPIR-V's integers have no sign, and its types no other names.
fn type_name(program: &Program<'_>, id: Id, is_signed: bool) -> String {
    let plain = |id| match program.ty(id) {
        Ok(Type::Void | Type::Pointer(..)) | Err(_) => "void".into(),
        Ok(ty) => ty.source_name(is_signed).unwrap_or_else(|| {
            let name = program.annotations.names.get(&id).map_or("struct", String::as_str);
            match name.split_once('.') {
                Some((kind @ ("struct" | "union" | "class"), name)) => format!("{kind} {name}"),
                _ => name.into(),
            }
        }),
    };
    match program.ty(id) {
        Ok(Type::Pointer(_, Pointee(pointee))) => pointee.map_or("void".into(), plain) + "*",
        _ => plain(id),
    }
}

/// The list that `llvm-spirv` keeps in a string such as `kernel_arg_type.NAME.int*,float,`.
fn stated<'p>(
    program: &'p Program<'_>,
    what: &str,
    kernel: &str,
    count: usize,
) -> Option<Vec<&'p str>> {
    let prefix = format!("kernel_arg_{what}.{kernel}.");
    let text = program.annotations.strings.values().find_map(|text| text.strip_prefix(&prefix))?;
    Some(text.split_terminator(',').collect::<Vec<_>>()).filter(|items| items.len() == count)
}

/// An entry point that only wraps a function may leave it to that one to name the arguments.
fn names<'p>(program: &'p Program<'_>, function: &Function<'_>) -> Vec<&'p str> {
    let call = function.blocks.first().map(|block| block.instructions[0].0);
    let call = call.filter(|call| call.op == Op::FunctionCall).map(|call| call.operands);
    let name = |parameter: &Parameter| {
        let inner = || {
            let place = call?.skip(3).0.iter().position(|&passed| passed == parameter.id)?;
            let callee = program.function(call?.optional(2)?).ok()?;
            program.annotations.names.get(&callee.parameters.get(place)?.id)
        };
        program.annotations.names.get(&parameter.id).or_else(inner).map_or("", String::as_str)
    };
    function.parameters.iter().map(name).collect()
}

/// The execution modes that stand for a kernel's attributes.
fn attributes(program: &Program<'_>, function: Id) -> Result<Vec<(&'static str, String)>> {
    use ExecutionMode::*;
    let mut metadata = Vec::new();
    for (mode, kind, count) in [
        (LocalSize, "reqd_work_group_size", 3),
        (LocalSizeId, "reqd_work_group_size", 3),
        (LocalSizeHint, "work_group_size_hint", 3),
        (LocalSizeHintId, "work_group_size_hint", 3),
        (SubgroupSize, "intel_reqd_sub_group_size", 1),
    ] {
        let Some(words) = program.annotations.mode(function, mode) else { continue };
        let size = |index| {
            let size = match mode {
                LocalSizeId | LocalSizeHintId => program.integer(words.get(index)?)?,
                _ => words.get(index)?.into(),
            };
            ensure!((1..=i32::MAX as u64).contains(&size), "{mode:?} has the size {size}");
            Ok(format!("i32 {size}"))
        };
        metadata.push((kind, list((0..count).map(size).collect::<Result<Vec<_>>>()?)));
    }
    if let Some(words) = program.annotations.mode(function, VecTypeHint) {
        let (element, lanes) = (words.get(0)? & 0xffff, words.get(0)? >> 16);
        let element = match element {
            0..4 => Type::Int(8 << element),
            4..7 => Type::Float(1 << element),
            _ => bail!("VecTypeHint has the unknown type {element}"),
        };
        let (ty, is_signed) = (element.times(lanes.max(1)), u32::from(element.is_int()));
        metadata.push(("vec_type_hint", format!("{ty} poison, i32 {is_signed}")));
    }
    Ok(metadata)
}
