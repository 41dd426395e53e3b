//! Hands the analysis what stored predictions and checks say about its fixes.

use std::path::Path;

use looplens_analysis::{Evidence, Settings, Workspace};

use crate::check::StoredChecks;
use crate::predict::stored_tunings;

/// A workspace whose fixes follow the results that jobs have stored.
pub fn open_workspace(root: &Path, settings: Settings) -> Workspace {
    Workspace::with_evidence(root, settings, |inputs, source, spans| Evidence {
        tunings: stored_tunings(inputs, source, spans),
        checks: StoredChecks::around(inputs, source).outcomes(spans),
    })
}
