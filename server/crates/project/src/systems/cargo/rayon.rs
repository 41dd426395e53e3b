//! Adds rayon to a package's manifest, and to its workspace's where the package inherits from that.

use std::path::Path;
use std::sync::Arc;

use looplens_source::{Edit, SourceFile, apply_edits};
use toml_edit::Item;

use super::manifest::{Manifest, is_inherited};
use super::package::Package;
use crate::change::{BuildChange, RayonChange, RayonIsOptional};

const NAME: &str = "rayon";
const ENTRY: &str = "rayon = \"1\"";
const INHERITED_ENTRY: &str = "rayon.workspace = true";

/// `root` is the first file of the crate that needs it.
pub fn add(package: &Package, root: &Path) -> RayonChange {
    let (manifest, table) = (&package.manifest, dependency_table(&package.manifest, root));
    let general = manifest.get(&["dependencies", NAME]).filter(|_| table != "build-dependencies");
    match manifest.get(&[table, NAME]).or(general) {
        Some(entry) if entry.get("optional").and_then(Item::as_bool) == Some(true) => {
            Err(RayonIsOptional)
        }
        Some(_) => Ok(BuildChange::default()),
        None => Ok(new_entries(package, table).unwrap_or_else(|| by_hand(table))),
    }
}

pub fn by_hand(table: &str) -> BuildChange {
    BuildChange::by_hand(format!("Add `{ENTRY}` under [{table}] in Cargo.toml."))
}

/// The table that the crate takes its own dependencies from.
fn dependency_table(manifest: &Manifest, root: &Path) -> &'static str {
    let is_under = |folder| root.starts_with(manifest.folder().join(folder));
    if is_under("build.rs") {
        "build-dependencies"
    } else if ["tests", "benches", "examples"].into_iter().any(is_under) {
        "dev-dependencies"
    } else {
        "dependencies"
    }
}

/// `None` if a table is written in a way that one more line cannot extend.
fn new_entries(package: &Package, table: &str) -> Option<BuildChange> {
    let Package { manifest, workspace } = package;
    let is_shared = package.in_workspace(&["workspace", "dependencies", NAME]).is_some();
    let inherits = manifest.entries("dependencies").any(|(_, entry)| is_inherited(entry));
    let lacking = workspace.as_ref().filter(|_| inherits && !is_shared);
    let entry = if is_shared || lacking.is_some() { INHERITED_ENTRY } else { ENTRY };
    let mut change = BuildChange::default();
    change.edit(&manifest.source, insertion(manifest, &[table], entry)?);
    if let Some(workspace) = lacking {
        change
            .edit(&workspace.source, insertion(workspace, &["workspace", "dependencies"], ENTRY)?);
    }
    Some(change)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::systems::add_rayon;
    use crate::testing::Texts;

    const MANIFEST: &str = "/p/a/Cargo.toml";

    fn change(texts: &Texts, root: &str) -> RayonChange {
        let root = Path::new("/p/a").join(root);
        add_rayon(texts, &root, &root)
    }

    /// `before` and `after` follow the `[package]` line.
    #[track_caller]
    fn check(root: &str, before: &str, after: &str) {
        let texts = Texts(&[(MANIFEST, &format!("[package]\n{before}"))]);
        let change = change(&texts, root).unwrap();
        assert_eq!(texts.after(&change, MANIFEST), format!("[package]\n{after}"));
    }

    #[test]
    fn the_entry_keeps_the_order_and_the_indentation_of_its_table() {
        check(
            "src/main.rs",
            "[dependencies]\n  log = '1' # why\n  serde = '1'\n",
            "[dependencies]\n  log = '1' # why\n  rayon = \"1\"\n  serde = '1'\n",
        );
    }

    #[test]
    fn the_kind_of_target_chooses_the_table() {
        check("src/lib.rs", "", "\n[dependencies]\nrayon = \"1\"\n");
        check("benches/b.rs", "", "\n[dev-dependencies]\nrayon = \"1\"\n");
        let has_it = "[dependencies]\nrayon = '1'\n";
        check("benches/b.rs", has_it, has_it);
        check("build.rs", has_it, &format!("{has_it}\n[build-dependencies]\nrayon = \"1\"\n"));
    }

    #[test]
    fn a_package_that_inherits_gets_rayon_through_its_workspace() {
        let top = "[workspace.dependencies]\nlog = '1'\n";
        let own = "[package]\n[dependencies]\nlog.workspace = true\n";
        let texts = Texts(&[("/p/Cargo.toml", top), (MANIFEST, own)]);
        let change = change(&texts, "src/lib.rs").unwrap();
        assert_eq!(texts.after(&change, "/p/Cargo.toml"), format!("{top}rayon = \"1\"\n"));
        assert_eq!(texts.after(&change, MANIFEST), format!("{own}rayon.workspace = true\n"));
    }

    #[test]
    fn an_optional_rayon_cannot_be_relied_on() {
        let text = "[package]\n[dependencies]\nrayon = { version = '1', optional = true }\n";
        assert_eq!(change(&Texts(&[(MANIFEST, text)]), "src/lib.rs").err(), Some(RayonIsOptional));
    }

    #[test]
    fn an_inline_table_is_left_to_the_user() {
        let texts = Texts(&[(MANIFEST, "dependencies = { log = '1' }\n[package]\n")]);
        let change = change(&texts, "src/lib.rs").unwrap();
        assert!(change.files.is_empty() && change.follow_up.unwrap().contains("[dependencies]"));
    }
}
