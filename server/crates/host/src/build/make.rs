//! Make projects. A makefile writes where it likes and fixes its own flags, so it runs in a copy of
//! the tree, with scripts ahead of the compilers on `PATH` that add ours.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use super::wrappers::{self, Pinned, prepend};
use super::{BuildError, Builder, Built, Program, cmake, files_error};
use crate::scratch::{Mirror, Reach, mirror};
use crate::symbols::Binary;

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// In files and folders.
const LARGEST_PARENT: usize = 5000;
const CURE: &str = "Mend the error. If a plain `make` will not do, give its goal and variables as \
    `build-args` in looplens.toml, or your own `build` and `run` commands";

pub fn programs(builder: &mut Builder, folder: &Path) -> Result<Vec<(Program, Built)>, BuildError> {
    let output = builder.folder_for("make", folder)?;
    if let Some(root) = builder.scratch.as_ref().map(|scratch| scratch.mirror.clone()) {
        make(builder, &output, &root, folder)?;
        return Ok(built_programs(&root, folder));
    }
    let mut mirror = Mirror::new(output.join("tree"));
    trees(folder).iter().for_each(|tree| mirror.include(tree, Reach::Project));
    let (copy, stamp_file) = (mirror.path_of(folder), output.join("stamp"));
    let stamp = format!("{} {:?} {:?}", mirror.fingerprint(), builder.cflags, builder.arguments);
    if !fs::read_to_string(&stamp_file).is_ok_and(|last| last == stamp) {
        fs::write(&stamp_file, "").map_err(files_error(&stamp_file))?;
        mirror.copy(builder.cancel)?;
        let built = make(builder, &output, &mirror.root, &copy);
        mirror.remove_sources()?;
        built?;
        fs::write(&stamp_file, stamp).map_err(files_error(&stamp_file))?;
    }
    Ok(built_programs(&mirror.root, &copy))
}

fn make(builder: &mut Builder, output: &Path, root: &Path, copy: &Path) -> Result<(), BuildError> {
    let makefile = MAKEFILES.iter().find_map(|name| fs::read(copy.join(name)).ok());
    let pinned = Pinned::in_makefile(&String::from_utf8_lossy(&makefile.unwrap_or_default()));
    let path = wrappers::for_c(&output.join("bin"), root, &builder.cflags, &pinned)?;
    let mut command = Command::new("make");
    command.args(pinned.iter().map(Pinned::argument));
    command.args(&builder.arguments).current_dir(copy).env("PATH", path);
    builder.step(&mut command, CURE)
}

fn built_programs(root: &Path, copy: &Path) -> Vec<(Program, Built)> {
    let files = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
    let binaries =
        files.filter(|entry| entry.file_type().is_file()).map(|e| Binary::open(e.path()));
    let (programs, others): (Vec<_>, Vec<_>) = binaries.partition(Binary::is_program);
    let libraries = others.iter().filter(|binary| binary.name().contains(".so"));
    let folders: BTreeSet<_> = libraries.filter_map(|library| library.path.parent()).collect();
    let environment = vec![("LD_LIBRARY_PATH", prepend(folders, "LD_LIBRARY_PATH"))];
    let described = programs.into_iter().map(|binary| {
        let name =
            binary.path.strip_prefix(copy).map_or(binary.name(), |p| p.display().to_string());
        let program = Program {
            is_default: !cmake::is_test(&name),
            name,
            kind: "Make program",
            source: None,
        };
        let (environment, directory) = (environment.clone(), Some(copy.to_owned()));
        (program, Built { executable: binary.path, arguments: Vec::new(), environment, directory })
    });
    described.collect()
}

/// The folder, and what its makefiles name outside it by a path that starts with `..`.
pub fn trees(folder: &Path) -> Vec<PathBuf> {
    let mut trees = vec![folder.to_owned()];
    let mut unread: Vec<_> = MAKEFILES.iter().map(|name| folder.join(name)).collect();
    let mut seen = BTreeSet::new();
    while let Some(makefile) = unread.pop() {
        let bytes = fs::read(makefile).unwrap_or_default();
        for line in String::from_utf8_lossy(&bytes).lines().filter(|line| !line.starts_with('#')) {
            let words = line.split(|c: char| c.is_whitespace() || "=,;()\"'$%*".contains(c));
            let outside = words.filter_map(|word| Some(folder.join(&word[word.find("..")?..])));
            for (tree, named) in outside.filter_map(|path| tree_of(folder, &path).zip(Some(path))) {
                if line.contains("include ") && seen.insert(named.clone()) {
                    unread.push(named);
                }
                if !trees.iter().any(|known| tree.starts_with(known)) {
                    trees.retain(|inner| !inner.starts_with(&tree));
                    trees.push(tree);
                }
            }
        }
    }
    trees
}

/// What to copy for a path outside the folder: a file comes with its neighbours. One of the
/// folder's own parents comes only if it is named itself, as in `TOP = ..`, and is small.
fn tree_of(folder: &Path, named: &Path) -> Option<PathBuf> {
    let is_parent = |path: &Path| folder.starts_with(path);
    match named.canonicalize() {
        Ok(file) if file.is_file() => {
            Some(file.parent().filter(|parent| !is_parent(parent)).unwrap_or(&file).to_owned())
        }
        Ok(top) if is_parent(&top) => {
            let entries = WalkDir::new(&top).into_iter().filter_entry(mirror::is_copied);
            (entries.take(LARGEST_PARENT).count() < LARGEST_PARENT).then_some(top)
        }
        Ok(tree) => Some(tree),
        Err(_) => named.parent()?.canonicalize().ok().filter(|parent| !is_parent(parent)),
    }
}
