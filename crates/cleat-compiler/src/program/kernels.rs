//! Describes a kernel for the runtime, from the metadata that Clang attaches to it.

use cleat_abi::features::Family;
use cleat_abi::kernel::{Access, ArgInfo, ArgKind, ImageKind, KernelInfo};
use cleat_abi::launch::ALIGNMENT;
use cleat_abi::limits;
use cleat_llvm::{Function, Module, TypeKind};

use super::reach::Needs;
use super::space;
use crate::flag;

pub fn describe(
    module: &Module<'_>,
    family: Family,
    kernel: Function,
    needs: &Needs,
) -> Result<KernelInfo, String> {
    let name = kernel.name();
    let within = |bytes: u64, limit: u64, what: &str| {
        (bytes <= limit).then_some(bytes).ok_or_else(|| {
            format!("kernel '{name}' has {bytes} bytes of {what}, and the limit is {limit}")
        })
    };
    let local_bytes = (needs.local_variables.iter())
        .map(|variable| module.layout().size(variable.value_type()))
        .fold(0, u64::saturating_add);
    let (args, args_size) = arguments(module, kernel)?;
    let uses_groups = needs.asks_about_groups
        || !needs.local_variables.is_empty()
        || args.iter().any(|arg| arg.kind == ArgKind::Local);
    let (language, required_sub_group_size) = (family.language(), sub_group_size(kernel));
    if let Some(size) = required_sub_group_size.filter(|n| !language.sub_group_sizes.contains(n)) {
        let sizes = language.sub_group_sizes;
        return Err(format!(
            "kernel '{name}' requires sub-groups of {size}, and this device has the sizes {sizes:?}"
        ));
    }
    Ok(KernelInfo {
        required_sub_group_size,
        allows_partial_groups: language.has_partial_groups
            && kernel.option("uniform-work-group-size").is_none_or(|value| value != "true"),
        variable_bytes: 0,
        args,
        args_size: within(args_size, limits::argument_bytes(family), "arguments")? as u32,
        attributes: attributes(kernel),
        required_local_size: sizes(kernel, "reqd_work_group_size"),
        local_bytes: within(local_bytes, limits::LOCAL_BYTES, "local variables")?,
        private_bytes: within(needs.private_bytes, limits::PRIVATE_BYTES, "private variables")?,
        uses_groups,
        flushes_denormals: module.has_flag(flag::DENORMALS_ARE_ZERO),
        name,
    })
}

/// The arguments, and the size of the block that holds them.
fn arguments(module: &Module<'_>, kernel: Function) -> Result<(Vec<ArgInfo>, u64), String> {
    let layout = module.layout();
    let [names, types, base_types, qualifiers, accesses] =
        ["name", "type", "base_type", "type_qual", "access_qual"].map(|column| {
            let values = kernel.metadata(&format!("kernel_arg_{column}")).unwrap_or_default();
            move |index: usize| {
                values.get(index).and_then(|v| v.metadata_string()).unwrap_or_default()
            }
        });
    let (mut args, mut end) = (Vec::new(), 0u64);
    for (index, param) in kernel.params().into_iter().enumerate() {
        let (name, qualifiers) = (names(index), qualifiers(index));
        let has = |qualifier| qualifiers.split(' ').any(|word| word == qualifier);
        let by_value = kernel.by_value_type(index);
        let kind = match param.ty().address_space().filter(|_| by_value.is_none()) {
            None => Some(ArgKind::Value),
            Some(_) if has("pipe") => None,
            Some(space) => pointer_kind(space, &base_types(index), &accesses(index)),
        };
        let kind = kind.ok_or_else(|| {
            format!("the argument '{name}' is of a kind that this device does not support")
        })?;
        let size = layout.size(by_value.unwrap_or(param.ty()));
        let alignment = match by_value {
            Some(_) => kernel.param_alignment(index as u32),
            None => layout.alignment(param.ty()),
        };
        let offset = end.next_multiple_of(alignment.min(ALIGNMENT as u64));
        end = offset.saturating_add(size).min(u64::MAX / 2);
        args.push(ArgInfo {
            name,
            type_name: types(index),
            kind,
            is_const: has("const"),
            is_restrict: has("restrict"),
            is_volatile: has("volatile"),
            offset: offset as u32,
            size: size as u32,
        });
    }
    Ok((args, end))
}

/// The kind of an argument that the IR has as a pointer.
fn pointer_kind(space: u32, base_type: &str, access: &str) -> Option<ArgKind> {
    let access = match access {
        "write_only" => Access::WriteOnly,
        "read_write" => Access::ReadWrite,
        _ => Access::ReadOnly,
    };
    let image = |kind| Some(ArgKind::Image(kind, access));
    match (base_type, space) {
        ("sampler_t", _) => Some(ArgKind::Sampler),
        ("image1d_t", _) => image(ImageKind::Image1d),
        ("image1d_array_t", _) => image(ImageKind::Image1dArray),
        ("image1d_buffer_t", _) => image(ImageKind::Image1dBuffer),
        ("image2d_t", _) => image(ImageKind::Image2d),
        ("image2d_array_t", _) => image(ImageKind::Image2dArray),
        ("image3d_t", _) => image(ImageKind::Image3d),
        _ if !base_type.contains('*') => None,
        (_, space::GLOBAL) => Some(ArgKind::Global),
        (_, space::CONSTANT) => Some(ArgKind::Constant),
        (_, space::LOCAL) => Some(ArgKind::Local),
        _ => None,
    }
}

fn sizes(kernel: Function, attribute: &str) -> Option<[u32; 3]> {
    let [x, y, z] = kernel.metadata(attribute)?.try_into().ok()?;
    Some([x.as_int()? as u32, y.as_int()? as u32, z.as_int()? as u32])
}

fn sub_group_size(kernel: Function) -> Option<u32> {
    Some(kernel.metadata("intel_reqd_sub_group_size")?.first()?.as_int()? as u32)
}

/// The kernel's attributes as the source could have written them, with no spaces inside one.
fn attributes(kernel: Function) -> String {
    let with_sizes = |name| sizes(kernel, name).map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let written = [
        with_sizes("reqd_work_group_size"),
        with_sizes("work_group_size_hint"),
        sub_group_size(kernel).map(|size| format!("intel_reqd_sub_group_size({size})")),
        hinted_type(kernel).map(|name| format!("vec_type_hint({name})")),
    ];
    written.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn hinted_type(kernel: Function) -> Option<String> {
    let [example, is_signed] = kernel.metadata("vec_type_hint")?.try_into().ok()?;
    let sign = if is_signed.is_zero() { "u" } else { "" };
    let (sign, element) = match example.ty().element().kind() {
        TypeKind::Int(8) => (sign, "char"),
        TypeKind::Int(16) => (sign, "short"),
        TypeKind::Int(32) => (sign, "int"),
        TypeKind::Int(64) => (sign, "long"),
        TypeKind::Float(16) => ("", "half"),
        TypeKind::Float(32) => ("", "float"),
        TypeKind::Float(64) => ("", "double"),
        _ => return None,
    };
    let len = example.ty().vector_len().map(|len| len.to_string()).unwrap_or_default();
    Some(format!("{sign}{element}{len}"))
}
