//! What a reader must know about the sampled files to trust a survey, each with its cause and cure.

use std::path::{Path, PathBuf};

use looplens_analysis::Workspace;
use looplens_host::SampledBinary;
use looplens_profile::Times;

/// What can be known only while the binaries and the sources are as they were in the run.
pub(super) fn about_files(
    workspace: &Workspace,
    times: &Times,
    binaries: &[SampledBinary],
    missing: &[PathBuf],
) -> Vec<String> {
    let name = |path: &Path| workspace.display_path(path);
    let mut notes = Vec::new();
    for binary in binaries.iter().filter(|binary| !binary.has_lines) {
        notes.push(format!(
            "{} has no debug information, so its time is known only by function. Build it with -g \
             (in Cargo, debug = 1), or survey its source file or its project's folder.",
            name(&binary.identity.path)
        ));
    }
    let is_mostly_unplaced = times.percent(times.quality.unplaced) >= 20.0;
    if let Some(file) = missing.first().filter(|_| is_mostly_unplaced) {
        notes.push(format!(
            "The source file {} was not found. If the tree has moved, survey from its top folder.",
            file.display()
        ));
    } else if is_mostly_unplaced && notes.is_empty() {
        notes.push(format!(
            "{:.0}% of the time has no frame in your source. If that is your code, build it with -g \
             (in Cargo, debug = 1) and do not strip it.",
            times.percent(times.quality.unplaced)
        ));
    }
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let built = binaries.iter().filter_map(|binary| modified(&binary.identity.path)).max();
    if let Some(file) = times.files.iter().find(|f| built.is_some() && modified(&f.path) > built) {
        notes.push(format!(
            "{} is newer than the program, so times may stand on the wrong lines. Build again.",
            name(&file.path)
        ));
    }
    notes
}
