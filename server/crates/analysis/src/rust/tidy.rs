//! Keeps a file that rustfmt leaves alone that way after a fix.

use std::path::{Path, PathBuf};

use looplens_host::{Cancel, Input, capture, installed_tool};
use looplens_rewrite::{FileEdit, Fix};
use looplens_source::{Edit, Language, apply_edits};

use super::project::Project;
use crate::apply::edits_between;
use crate::workspace::inputs::Inputs;
use crate::{Trust, Workspace};

impl Workspace {
    /// The fix as it should be shown or applied. A fix in Rust is laid out by rustfmt's default rules,
    /// but only rustfmt knows the project's own, and how to break the lines that have grown.
    pub fn tidy(&self, fix: &Fix) -> Fix {
        let mut fix = fix.clone();
        let is_rust = fix
            .files
            .first()
            .is_some_and(|it| Language::of(it.source.path()) == Some(Language::Rust));
        let may_run = is_rust && self.settings().trust == Trust::Trusted;
        if let Some(file) = fix.files.first_mut().filter(|_| may_run)
            && let Some(edits) = self.formatted_edits(file)
        {
            file.edits = edits;
        }
        fix
    }

    fn formatted_edits(&self, file: &FileEdit) -> Option<Vec<Edit>> {
        let (path, before) = (file.source.path(), file.source.bytes());
        let edition = Project::of(&Inputs::new(self), path)?.code.edition.to_string();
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
}

/// The file that rustfmt would find if it ran in the project, where `rust-toolchain.toml` would
/// choose the rustfmt.
fn rules_for(source: &Path) -> Option<PathBuf> {
    let in_folder = |folder: &Path| [".rustfmt.toml", "rustfmt.toml"].map(|name| folder.join(name));
    source.ancestors().skip(1).flat_map(in_folder).find(|file| file.is_file())
}
