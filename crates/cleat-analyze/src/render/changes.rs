//! Compares two reports, kernel by kernel and target by target.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::{Change, KernelReport, Report};

/// The figures that differ, for the targets that both reports have.
pub fn changes(before: &Report, after: &Report) -> Vec<Change> {
    let mut changes = Vec::new();
    for new in &after.targets {
        let Some(old) = before.targets.iter().find(|old| old.target == new.target) else {
            continue;
        };
        let names: BTreeSet<_> =
            old.kernels.iter().chain(&new.kernels).map(|it| &it.name).collect();
        for name in names {
            let [old_figures, new_figures] = [old, new].map(|target| {
                target
                    .kernels
                    .iter()
                    .find(|kernel| kernel.name == *name)
                    .map(figures)
                    .unwrap_or_default()
            });
            let is_in_both = !old_figures.is_empty() && !new_figures.is_empty();
            for figure in old_figures.keys().chain(new_figures.keys()).collect::<BTreeSet<_>>() {
                // What is counted is absent where there is none of it.
                let none = figure.starts_with("mix.") || figure.starts_with("remarks.");
                let [before, after] = [&old_figures, &new_figures]
                    .map(|figures| figures.get(figure).copied().or(none.then_some(0.0)));
                if before != after && (is_in_both || figure == "instructions") {
                    let (target, kernel) = (new.target.clone(), name.clone());
                    changes.push(Change { target, kernel, figure: figure.clone(), before, after });
                }
            }
        }
    }
    changes
}

fn figures(kernel: &KernelReport) -> BTreeMap<String, f64> {
    let fixed = [
        ("cycles_per_item", kernel.cycles_per_item),
        ("cycles_per_iteration", kernel.hottest_loop().and_then(|it| it.cycles_per_iteration)),
        ("instructions", Some(kernel.instructions.len() as f64)),
        ("code_bytes", kernel.code_bytes.map(|bytes| bytes as f64)),
        ("width", Some(kernel.width.into())),
        ("registers.scalar", kernel.registers.map(|it| it.scalar.into())),
        ("registers.vector", kernel.registers.map(|it| it.vector.into())),
        ("spills.stores", kernel.spills.map(|it| it.stores.into())),
        ("spills.loads", kernel.spills.map(|it| it.loads.into())),
        ("private_bytes", Some(kernel.private_bytes as f64)),
        ("local_bytes", Some(kernel.local_bytes as f64)),
        ("scratch_bytes", kernel.scratch_bytes.map(|bytes| bytes as f64)),
        ("occupancy.waves", kernel.occupancy.as_ref().map(|it| it.waves.into())),
    ];
    let known = fixed.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    let mix = kernel.mix.iter().map(|(kind, &count)| (format!("mix.{kind}"), count.into()));
    let mut figures: BTreeMap<_, _> = known.chain(mix).collect();
    for remark in kernel.remarks.iter().filter(|remark| remark.advice.is_some()) {
        *figures.entry(format!("remarks.{}", remark.kind)).or_default() += 1.0;
    }
    figures
}
