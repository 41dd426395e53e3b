//! Adds rayon to a package's manifest, and to its workspace's where the package inherits from that.

use std::sync::Arc;

use looplens_rewrite::{FileEdit, Refusal};
use looplens_source::{Edit, SourceFile, apply_edits};
use toml_edit::Item;

use super::manifest::{Manifest, is_inherited};
use super::project::Project;

const NAME: &str = "rayon";
const ENTRY: &str = "rayon = \"1\"";
const INHERITED_ENTRY: &str = "rayon.workspace = true";

#[derive(Clone, Default)]
pub(super) struct Change {
    pub files: Vec<FileEdit>,
    pub follow_up: Option<String>,
}

pub(super) fn add_rayon(project: &Project) -> Result<Change, Refusal> {
    let by_hand = || Change {
        files: Vec::new(),
        follow_up: Some(format!("Add `{ENTRY}` under [{}] in Cargo.toml.", project.table)),
    };
    let Some(package) = &project.package else { return Ok(by_hand()) };
    let general =
        package.get(&["dependencies", NAME]).filter(|_| project.table != "build-dependencies");
    if let Some(entry) = package.get(&[project.table, NAME]).or(general) {
        return match entry.get("optional").and_then(Item::as_bool) {
            Some(true) => Err(Refusal(
                "rayon is an optional dependency, so the crate must build without it".into(),
            )),
            _ => Ok(Change::default()),
        };
    }
    let shared = ["workspace", "dependencies"];
    let workspace = project.workspace.as_ref();
    let is_shared =
        workspace.is_some_and(|root| root.get(&["workspace", "dependencies", NAME]).is_some());
    let inherits = package.entries("dependencies").any(|(_, entry)| is_inherited(entry));
    let workspace = workspace.filter(|_| inherits && !is_shared);
    let entry = if is_shared || workspace.is_some() { INHERITED_ENTRY } else { ENTRY };
    let mut files = Vec::new();
    let table = [project.table];
    let insertions = [(package, &table[..], entry)]
        .into_iter()
        .chain(workspace.map(|root| (root, &shared[..], ENTRY)));
    for (manifest, table, entry) in insertions {
        let Some(edit) = insertion(manifest, table, entry) else { return Ok(by_hand()) };
        match files
            .iter_mut()
            .find(|file: &&mut FileEdit| file.source.path() == manifest.source.path())
        {
            Some(file) => file.edits.push(edit),
            None => files.push(FileEdit { source: manifest.source.clone(), edits: vec![edit] }),
        }
    }
    Ok(Change { files, follow_up: None })
}

/// One new line in the table, after the last entry that sorts before it.
fn insertion(manifest: &Manifest, keys: &[&str], entry: &str) -> Option<Edit> {
    let source = &manifest.source;
    let (end, newline) = (source.bytes().len(), source.line_end(0));
    let unended = if source.bytes().ends_with(b"\n") { "" } else { newline };
    let table = manifest.get(keys).and_then(Item::as_table).filter(|table| !table.is_implicit());
    let edit = match table {
        Some(table) => {
            let values = table.get_values();
            let earlier = values.iter().filter(|(keys, _)| keys[0].get() < NAME);
            let after = earlier
                .filter_map(|(_, value)| Some(value.span()?.end))
                .max()
                .or(Some(table.span()?.start))?;
            let first = values.first().and_then(|(keys, _)| keys[0].span());
            let indentation =
                String::from_utf8_lossy(first.map_or(&[][..], |key| source.indentation(key.start)));
            let line = source.line(source.position(after).line)?;
            Edit::insert(line.end, format!("{newline}{indentation}{entry}"))
        }
        None => Edit::insert(
            end,
            format!("{unended}{newline}[{}]{newline}{entry}{newline}", keys.join(".")),
        ),
    };
    let edited = SourceFile::new(
        source.path(),
        apply_edits(source.bytes(), std::slice::from_ref(&edit)).ok()?,
    );
    Manifest::parse(Arc::new(edited)).ok()?.get(keys)?.get(NAME).map(|_| edit)
}
