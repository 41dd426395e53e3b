//! One module for each request.

pub mod code_action;
pub mod code_lens;
pub mod hover;
pub mod inlay_hint;
