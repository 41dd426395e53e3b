//! Adds rayon to a package's manifest, and to its workspace's where the package inherits from that.

mod insertion;
#[cfg(test)]
mod tests;
mod versions;

use looplens_source::{Edit, Span};
use toml_edit::Item;

use self::insertion::insertion;
use self::versions::Releases;
use super::manifest::{Manifest, is_inherited};
use super::package::{Dependency, Package, Table};
use crate::change::BuildChange;
use crate::files::FileReader;
use crate::rayon::{NoRayon, RayonChange, RayonRequest};

const NAME: &str = "rayon";
const CORE: &str = "rayon-core";
const SHARED_TABLE: [&str; 2] = ["workspace", "dependencies"];

/// The lines for the package's table, and for the workspace's.
#[derive(Default)]
struct NewEntries {
    own: Vec<String>,
    shared: Vec<String>,
}

pub fn add(package: &Package, files: &dyn FileReader, request: &RayonRequest) -> RayonChange {
    let (all, releases) = (package.dependencies(), Releases::of(package, files, request.need));
    let present = Vec::from_iter(all.iter().filter(|it| it.package() == NAME));
    if let Some(other) = all.iter().find(|it| it.key == NAME && present.is_empty()) {
        return Err(NoRayon::NameIsTaken(other.package().to_owned()));
    }
    let mut lacking = tables_for(package, files, request);
    lacking.retain(|table| !present.iter().any(|it| serves(it, *table)));
    if present.iter().any(|it| is_optional(it.entry) && lacking.contains(&it.table)) {
        return Err(NoRayon::Optional);
    }
    let mut change = BuildChange::default();
    let entries = match present.first() {
        Some(first) => {
            let requirement = renew(first.definition, &releases, &mut change)?;
            NewEntries { own: vec![same_again(first, requirement)], shared: Vec::new() }
        }
        None => first_entries(package, &all, &releases, &mut change)?,
    };
    if !lacking.is_empty() {
        change.follow_up = releases.follow_up();
    }
    let tables = Vec::from_iter(lacking.iter().map(|table| table.name()));
    Ok(insert(package, &tables, &entries, change).unwrap_or_else(|| by_hand(tables[0])))
}

pub fn by_hand(table: &str) -> BuildChange {
    BuildChange::by_hand(format!("Add `rayon = \"1\"` under [{table}] in Cargo.toml."))
}

/// The tables from which the crates that have the file take their dependencies.
fn tables_for(package: &Package, files: &dyn FileReader, request: &RayonRequest) -> Vec<Table> {
    let (crates, folder) = (package.crates(), package.manifest.folder());
    let is_under = |name| request.root.starts_with(folder.join(name));
    let own = match crates.iter().find(|(root, _)| root == request.root) {
        Some((_, table)) => *table,
        None if ["tests", "benches", "examples"].into_iter().any(is_under) => Table::Development,
        None => Table::Normal,
    };
    let name = request.file.file_name().unwrap_or_default().to_string_lossy();
    let includes_file = |root| {
        files.read(root).is_ok_and(|source| {
            let text = String::from_utf8_lossy(source.bytes());
            let mut calls = text.split("include!").skip(1).flat_map(|rest| rest.split(';').next());
            calls.any(|call| call.contains(&format!("{name}\"")))
        })
    };
    let has_file = |table| {
        let mut roots = crates.iter().filter(|it| it.1 == table).map(|it| &*it.0);
        own == table || roots.any(|root| (request.is_in_crate)(root) || includes_file(root))
    };
    // Tests and examples have the normal dependencies too.
    let usual = [Table::Normal, Table::Development].into_iter().find(|table| has_file(*table));
    usual.into_iter().chain(has_file(Table::Build).then_some(Table::Build)).collect()
}

/// The crates of this table always have the dependency.
fn serves(dependency: &Dependency, table: Table) -> bool {
    let reaches = dependency.table == table
        || (dependency.table, table) == (Table::Normal, Table::Development);
    reaches && !dependency.is_for_some_targets && !is_optional(dependency.entry)
}

fn is_optional(entry: &Item) -> bool {
    entry.get("optional").and_then(Item::as_bool) == Some(true)
}

fn version_of(entry: &Item) -> Option<&Item> {
    Some(entry).filter(|it| it.is_str()).or(entry.get("version"))
}

/// Raises an entry's requirement if the lock file would keep too old a rayon under it, and gives
/// the requirement as it will be.
fn renew(
    (manifest, entry): (&Manifest, &Item),
    releases: &Releases,
    change: &mut BuildChange,
) -> Result<Option<String>, NoRayon> {
    let version = version_of(entry).and_then(|it| Some((it.as_str()?, it.span()?)));
    let Some((asked, span)) = version else { return Ok(None) };
    releases.allowed_by(asked)?;
    if !releases.is_lock_too_old() {
        return Ok(Some(asked.to_owned()));
    }
    let requirement = releases.requirement()?;
    let inside_quotes = Span::from(span.start + 1..span.end - 1);
    change.edit(&manifest.source, Edit::replace(inside_quotes, requirement.as_str()));
    Ok(Some(requirement))
}

/// Cargo wants one name and one source for a dependency, in whichever tables it stands.
fn same_again(dependency: &Dependency, requirement: Option<String>) -> String {
    let Dependency { key, entry, .. } = dependency;
    let field = |name: &&str| Some(format!("{name} = {:?}", entry.get(name)?.as_str()?));
    let names = ["package", "registry", "git", "branch", "tag", "rev", "path"];
    let mut fields = Vec::from_iter(names.iter().filter_map(field));
    match requirement {
        _ if is_inherited(entry) => format!("{key}.workspace = true"),
        Some(requirement) if fields.is_empty() => format!("{key} = \"{requirement}\""),
        _ => {
            fields.extend(requirement.map(|it| format!("version = \"{it}\"")));
            format!("{key} = {{ {} }}", fields.join(", "))
        }
    }
}

fn first_entries(
    package: &Package,
    all: &[Dependency],
    releases: &Releases,
    change: &mut BuildChange,
) -> Result<NewEntries, NoRayon> {
    let inherited = || vec![format!("{NAME}.workspace = true")];
    let plain = vec![format!("{NAME} = \"{}\"", releases.requirement()?)];
    let inherits = all.iter().any(|it| is_inherited(it.entry));
    let shared = package.shared(NAME).filter(|_| inherits || package.is_surely_a_member());
    let asked = shared.and_then(|(_, entry)| version_of(entry)?.as_str()).unwrap_or("*");
    let (allowed, held) = (releases.allowed_by(asked)?, releases.held()?);
    // One workspace has one rayon, so its own requirement stands if it leaves no room for ours.
    let held = held.filter(|(rayon, _)| allowed[0] <= *rayon);
    let is_too_wide = held.is_some_and(|(rayon, _)| allowed.contains(&(rayon + 1)));
    let mut entries = match shared {
        Some(shared) if shared.1.get("package").is_none() && !is_too_wide => {
            renew(shared, releases, change)?;
            NewEntries { own: inherited(), shared: Vec::new() }
        }
        None if inherits && package.workspace.is_some() && held.is_none() => {
            NewEntries { own: inherited(), shared: plain }
        }
        _ => NewEntries { own: plain, shared: Vec::new() },
    };
    if let Some((_, core)) = held.filter(|_| all.iter().all(|it| it.package() != CORE)) {
        entries.own.push(format!("{CORE} = \"~1.{core}\""));
    }
    Ok(entries)
}

/// `None` if a table is written in a way that cannot be extended.
fn insert(
    package: &Package,
    tables: &[&str],
    entries: &NewEntries,
    mut change: BuildChange,
) -> Option<BuildChange> {
    let Package { manifest, workspace } = package;
    for table in tables {
        change.edit(&manifest.source, insertion(manifest, &[table], &entries.own)?);
    }
    if let Some(workspace) = workspace.as_ref().filter(|_| !entries.shared.is_empty()) {
        change.edit(&workspace.source, insertion(workspace, &SHARED_TABLE, &entries.shared)?);
    }
    Some(change)
}
