//! The half of the analyzer that uses LLVM, and so runs in a worker.

use cleat_abi::protocol::{Job, Response};
use cleat_compiler::TokenLimit;

/// Does any job of a worker's.
pub fn perform(job: &Job, limit: TokenLimit) -> Response {
    cleat_compiler::perform(job, limit)
}
