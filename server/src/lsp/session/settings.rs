//! What the editor tells the server: the `looplens.*` settings, and whether the folder is trusted.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EditorSettings {
    /// After a survey, what takes less of the time gets no lens and no hints.
    pub cold_loop_percent: f64,
    pub time_hints: bool,
    pub variable_hints: bool,
    pub stride_hints: bool,
    /// In a trusted workspace, the build is asked in the background how it compiles the open files.
    pub ask_build: bool,
    /// Jobs build and run without confinement.
    pub unconfined: bool,
}

impl Default for EditorSettings {
    fn default() -> Self {
        Self {
            cold_loop_percent: 1.0,
            time_hints: true,
            variable_hints: true,
            stride_hints: true,
            ask_build: true,
            unconfined: false,
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct InitializationOptions {
    /// Absent for an editor that has no notion of trust, which counts as trusted.
    pub trusted: Option<bool>,
    /// Read apart, so that a bad setting cannot hide `trusted`.
    pub settings: serde_json::Value,
}
