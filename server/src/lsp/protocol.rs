//! What the server offers beyond standard LSP. The other half is vscode-extension/src/protocol.ts.

pub const PARALLELIZE: &str = "looplens.parallelize";
pub const EXPLAIN: &str = "looplens.explain";
pub const SHOW_FOLLOW_UP: &str = "looplens.showFollowUp";
pub const COMMANDS: &[&str] = &[PARALLELIZE, EXPLAIN, SHOW_FOLLOW_UP];
