//! What several requests show alike: which loop, call or kernel a cursor means, and its words.

pub mod calls;
pub mod explanation;
pub mod kernels;
pub mod loops;
pub mod times;
