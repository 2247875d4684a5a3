//! The vectorizer's decisions. They affect speed, and never results.

mod body;
mod loops;
mod region;

pub use body::{BodyPlan, choose_dimension, packed_bits, width_limit};
pub use loops::{is_better_serial, parts_by_data};
pub use region::{RegionPlan, Version, plan_region};

use crate::analysis::flow::{BlockId, Flow};

/// How often a block is guessed to run for each work-item.
pub fn frequency(flow: &Flow, block: BlockId) -> f64 {
    8f64.powi(flow.loops_around(block).count() as i32)
}
