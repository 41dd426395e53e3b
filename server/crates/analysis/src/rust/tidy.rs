//! Keeps a file that rustfmt leaves alone that way after a fix.

use std::path::{Path, PathBuf};

use looplens_host::{Cancel, Input, capture, installed_tool};
use looplens_source::{Edit, FileEdit, apply_edits};

use super::loader::{CachedLoader, ParsedFiles};
use crate::apply::edits_between;
use crate::files::Inputs;

/// The edits as rustfmt would leave them. `None` if it fails, or would change the file as it is.
pub(crate) fn formatted_edits(
    inputs: &Inputs,
    parsed: &ParsedFiles,
    file: &FileEdit,
) -> Option<Vec<Edit>> {
    let (path, before) = (file.source.path(), file.source.bytes());
    let edition =
        CachedLoader { inputs, parsed }.crate_of(path, &mut Vec::new())?.edition.to_string();
    let format = |text: Vec<u8>| {
        let mut rustfmt = installed_tool("rustfmt");
        // Otherwise a nightly rustfmt that panics writes a report.
        rustfmt.env("RUSTC_ICE", "0").args(["--edition", &edition]);
        if let Some(rules) = rules_for(path) {
            rustfmt.arg("--config-path").arg(rules);
        }
        let run = capture(&mut rustfmt, Input::Bytes(text), &Cancel::default()).ok()?;
        (run.exit.status.success() && !run.stdout.is_empty()).then_some(run.stdout)
    };
    (format(before.to_vec())? == before).then_some(())?;
    let after = format(apply_edits(before, &file.edits).ok()?)?;
    Some(edits_between(before, &after))
}

/// The file that rustfmt would find if it ran in the project, where `rust-toolchain.toml` would
/// choose the rustfmt.
fn rules_for(source: &Path) -> Option<PathBuf> {
    let in_folder = |folder: &Path| [".rustfmt.toml", "rustfmt.toml"].map(|name| folder.join(name));
    source.ancestors().skip(1).flat_map(in_folder).find(|file| file.is_file())
}
