//! Keeps a file that rustfmt leaves alone that way after a fix.

use std::process::Command;

use looplens_host::{Cancel, Input, capture};
use looplens_rewrite::{FileEdit, Fix, FixKind};
use looplens_source::{Edit, Span, apply_edits};
use similar::{DiffTag, TextDiff};

use super::project::Project;
use crate::inputs::Inputs;
use crate::{Trust, Workspace};

impl Workspace {
    /// The fix as it should be shown or applied. A rayon fix is laid out by rustfmt's default rules,
    /// but only rustfmt knows the project's own, and how to break the lines that have grown.
    pub fn tidy(&self, fix: &Fix) -> Fix {
        let mut fix = fix.clone();
        let may_run = fix.kind == FixKind::Rayon && self.settings().trust == Trust::Trusted;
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
            let mut rustfmt = Command::new("rustfmt");
            rustfmt.args(["--edition", &edition]).current_dir(path.parent()?);
            let run = capture(&mut rustfmt, Input::Bytes(text), &Cancel::default()).ok()?;
            (run.exit.status.success() && !run.stdout.is_empty()).then_some(run.stdout)
        };
        (format(before.to_vec())? == before).then_some(())?;
        let after = format(apply_edits(before, &file.edits).ok()?)?;
        let diff = TextDiff::from_lines(before, &after[..]);
        let offset = |line: usize| diff.old_slices()[..line].iter().map(|line| line.len()).sum();
        let changes = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal).map(|op| {
            let span = Span::new(offset(op.old_range().start), offset(op.old_range().end));
            Edit::replace(span, diff.new_slices()[op.new_range()].concat())
        });
        Some(changes.collect())
    }
}
