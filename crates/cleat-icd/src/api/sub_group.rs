//! What devices and kernels say about sub-groups.
//!
//! A kernel's sub-groups have one size whatever its launch, and only a group's last may be short.

use cleat_runtime::device::Properties;

use super::prelude::*;
use crate::answer::Answer;

pub fn device_info(device: &Properties, name: cl_device_info) -> Option<Answer> {
    let sizes = device.family.language().sub_group_sizes.iter().map(|&size| size as usize);
    Some(match name {
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            answer(sizes.min().map_or(0, |least| device.max_group_size / least) as u32)
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            answer(device.family.language().has("cl_khr_subgroups"))
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if sizes.len() > 0 => list(sizes),
        _ => return None,
    })
}

pub fn clGetKernelSubGroupInfo(
    handle: Handle<Kernel>,
    device: Handle<LogicalDevice>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<c_void>,
    room: usize,
    value: Out<c_void>,
    size_ret: Out<usize>,
) -> Result {
    const WORD: usize = size_of::<usize>();
    let kernel = handle.get()?;
    let instance = kernel.on_queried(device.optional()?.as_ref())?;
    let (info, most_items) = (instance.info(), instance.code.max_group_size());
    let Some(size) = info.sub_group_size(instance.family()).map(|size| size as usize) else {
        return Err(error!(CL_INVALID_OPERATION, "the device has no sub-groups"));
    };
    let product_of_input = |most_words: usize| {
        let words = input_size / WORD;
        ensure!(
            input_size.is_multiple_of(WORD) && (1..=most_words).contains(&words),
            CL_INVALID_VALUE,
            "input_value_size is {input_size}, and the query takes 1 to {most_words} size_t"
        );
        let items = input.cast::<usize>().items(words);
        let items = items.ok_or_else(|| error!(CL_INVALID_VALUE, "input_value is NULL"))?;
        Ok(items.fold(1, usize::saturating_mul))
    };
    let required = info.required_local_size.map(|size| size.map(|items| items as usize));
    let required_count = required.map(|local| local.iter().product::<usize>().div_ceil(size));
    let result = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => answer(product_of_input(3).map(|_| size)?),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => answer(product_of_input(3)?.div_ceil(size)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let items = product_of_input(1)?.saturating_mul(size);
            let dimensions = if value.is_null() { 3 } else { (room / WORD).clamp(1, 3) };
            let local = &required.unwrap_or([items, 1, 1])[..dimensions];
            let fits =
                (1..=most_items).contains(&items) && local.iter().product::<usize>() == items;
            list(local.iter().map(|&items| if fits { items } else { 0 }))
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => answer(required_count.unwrap_or(most_items.div_ceil(size))),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => answer(0usize),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            answer(info.required_sub_group_size.unwrap_or(0) as usize)
        }
        _ => return Err(unknown_query(name)),
    };
    result.deliver(room, value, size_ret)
}
