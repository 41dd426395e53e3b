//! What a threading runtime charges.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ByThreads;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Runtime {
    /// What a parallel loop adds to its work, straight after another.
    pub fork_join: ByThreads,
    /// The same, once the threads have gone to sleep.
    pub wake: ByThreads,
    /// How long idle threads spin before they sleep.
    pub spin: f64,
    /// What one dynamically scheduled chunk costs the thread that takes it.
    pub chunk: ByThreads,
}

impl Runtime {
    pub(super) fn is_sound(&self) -> bool {
        self.spin >= 0.0 && [&self.fork_join, &self.wake, &self.chunk].iter().all(|f| f.is_sound())
    }
}
