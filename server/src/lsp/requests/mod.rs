//! One module for each request.

pub mod code_action;
pub mod code_lens;
pub mod heat;
pub mod hotspots;
pub mod hover;
pub mod inlay_hint;
pub mod targets;
