//! Showing a fix as a diff, and writing it to disk.

use std::path::Path;
use std::{fs, io};

use looplens_host::{Replacement, replace_together};
use looplens_rewrite::Fix;
use looplens_source::{Edit, FileEdit, Span, apply_edits};
use similar::{Algorithm, DiffTag, TextDiff, capture_diff_slices};

use crate::error::Error;
use crate::files::Files;

impl Files {
    /// A unified diff that `git apply` and `patch -p1` take in the root.
    pub fn diff(&self, fix: &Fix) -> Result<Vec<u8>, Error> {
        let mut diff = Vec::new();
        for file in &fix.files {
            let (path, edited) = (file.source.path(), edited(file)?);
            let name = self.display_path(path);
            let name = name.trim_start_matches('/');
            // `patch` ends a name at a space unless a tab follows it.
            let end = if name.contains(' ') { "\t" } else { "" };
            TextDiff::from_lines(file.source.bytes(), &edited)
                .unified_diff()
                .header(&format!("a/{name}{end}"), &format!("b/{name}{end}"))
                .to_writer(&mut diff)
                .map_err(|cause| Error::Unwritable { path: path.to_owned(), cause })?;
        }
        Ok(diff)
    }

    /// Changes all of the fix's files, or none.
    pub fn write(&self, fix: &Fix) -> Result<(), Error> {
        let mut files = Vec::new();
        for file in &fix.files {
            let (path, before) = (file.source.path(), file.source.bytes());
            if fs::read(path).ok().as_deref() != Some(before) {
                return Err(Error::Changed(path.to_owned()));
            }
            files.push(Replacement { path, before, after: edited(file)? });
        }
        replace_together(&files).map_err(|(path, cause)| unwritable(path, cause))
    }
}

pub fn edited(file: &FileEdit) -> Result<Vec<u8>, Error> {
    apply_edits(file.source.bytes(), &file.edits)
        .map_err(|cause| unwritable(file.source.path(), io::Error::other(cause)))
}

/// Edits of whole lines.
pub fn edits_between(before: &[u8], after: &[u8]) -> Vec<Edit> {
    let [old, new] =
        [before, after].map(|text| Vec::from_iter(text.split_inclusive(|it| *it == b'\n')));
    let offset = |line: usize| old[..line].iter().map(|line| line.len()).sum();
    let ops = capture_diff_slices(Algorithm::Myers, &old, &new);
    let changes = ops.iter().filter(|op| op.tag() != DiffTag::Equal).map(|op| {
        let span = Span::new(offset(op.old_range().start), offset(op.old_range().end));
        Edit::replace(span, new[op.new_range()].concat())
    });
    changes.collect()
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::Unwritable { path: path.to_owned(), cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edits_between_two_texts_make_the_second() {
        let lines = ["{\n", "}\n", "x\n"];
        let text = |number: usize| -> String {
            let digits = std::iter::successors(Some(number), |rest| (*rest > 2).then(|| rest / 3));
            digits.map(|rest| lines[rest % 3]).collect()
        };
        for (before, after) in (0..243).flat_map(|a| (0..81).map(move |b| (text(a), text(b)))) {
            let edits = edits_between(before.as_bytes(), after.as_bytes());
            assert_eq!(apply_edits(before.as_bytes(), &edits).unwrap(), after.as_bytes());
        }
    }
}
