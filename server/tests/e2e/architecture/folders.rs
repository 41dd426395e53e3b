//! No folder of a crate is part of a cycle of imports.
//!
//! The children of each module, folders and files alike, form a graph. `a/x.rs` naming `b::y::Z` is an
//! edge from `a` to `b`. Files of one folder may need one another, but no cycle may pass through a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::modules::{ItemPath, Modules};
use crate::scratch::Scratch;

/// For each module, its siblings that it imports.
type Graph = BTreeMap<ItemPath, BTreeSet<ItemPath>>;

/// The shortest cycle through each folder that has one.
fn cycles(source: &Path) -> Vec<String> {
    let (modules, mut graph) = (Modules::read(source), Graph::new());
    for (user, used) in modules.imports() {
        if let Some(fork) = user.iter().zip(&used).position(|(a, b)| a != b) {
            graph.entry(user[..=fork].to_vec()).or_default().insert(used[..=fork].to_vec());
        }
    }
    let folders = graph.keys().filter(|module| modules.is_folder(module));
    let show = |way: Vec<&ItemPath>| Vec::from_iter(way.iter().map(|it| it.join("/"))).join(" -> ");
    folders.filter_map(|folder| way_back(&graph, folder)).map(show).collect()
}

fn way_back<'a>(graph: &'a Graph, start: &'a ItemPath) -> Option<Vec<&'a ItemPath>> {
    let (mut ways, mut seen, mut next) = (vec![vec![start]], BTreeSet::new(), 0);
    while let Some(way) = ways.get(next).cloned() {
        for used in graph.get(way[way.len() - 1]).into_iter().flatten() {
            let longer = [&way[..], &[used]].concat();
            if used == start {
                return Some(longer);
            }
            ways.extend(seen.insert(used).then_some(longer));
        }
        next += 1;
    }
    None
}

#[test]
fn no_two_folders_of_a_crate_import_each_other() {
    let server = Path::new(env!("CARGO_MANIFEST_DIR"));
    let crates =
        ["crates", "crates/probe/runtimes"].map(|it| fs::read_dir(server.join(it)).unwrap());
    let crates = crates.into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut found = Vec::new();
    for folder in crates.chain([server.to_owned()]).filter(|it| it.join("Cargo.toml").exists()) {
        let name = folder.file_name().unwrap().display().to_string();
        found.extend(cycles(&folder.join("src")).iter().map(|cycle| format!("{name}: {cycle}")));
    }
    assert!(found.is_empty(), "these import one another:\n{}", found.join("\n"));
}

#[test]
fn a_cycle_is_found_however_its_import_is_written() {
    let cycles_with = |import: &str| {
        let scratch = Scratch::new();
        scratch.write("lib.rs", "mod a; mod b; mod c; pub use a::A;");
        scratch.write("a/mod.rs", "mod x; pub use self::x::A;");
        scratch.write("a/x.rs", "use crate::c::C; pub struct A;");
        scratch.write("c.rs", "use crate::b::{self, y::{B, Other as O},}; pub struct C;");
        scratch.write("b/mod.rs", "pub mod y;");
        scratch.write("b/y.rs", import);
        cycles(scratch.path())
    };
    for import in [
        "use crate::a::A;",
        "use crate::A;",
        "use super::super::{a::*};",
        "fn f() { assert!(crate::a::A::holds()) }",
    ] {
        assert_eq!(cycles_with(import), ["a -> c -> b -> a", "b -> a -> c -> b"], "{import}");
    }
    for harmless in ["// crate::a::A", "use other::a::A;", "mod tests { use crate::a::A; }"] {
        assert_eq!(cycles_with(harmless), [""; 0], "{harmless}");
    }
}
