//! Make projects. A makefile writes where it likes and fixes its own flags, so it runs in a copy of
//! the tree, with scripts ahead of the compilers on `PATH` that add ours.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use super::mirror::{self, Mirror};
use super::{BuildError, Builder, Built, DEBUG_FLAGS, Program, cmake, files_error, quote};
use crate::symbols::Binary;

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const COMPILERS: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];
/// In files and folders.
const LARGEST_PARENT: usize = 5000;
const CURE: &str = "Mend the error. If a plain `make` will not do, give its goal and variables as \
    `build-args` in looplens.toml, or your own `build` and `run` commands";

pub fn programs(builder: &mut Builder, folder: &Path) -> Result<Vec<(Program, Built)>, BuildError> {
    let output = builder.folder_for("make", folder)?;
    let mirror = Mirror::new(output.join("tree"), &trees(folder));
    let copy = mirror.path_of(folder);
    let (stamp_file, flags) = (output.join("stamp"), builder.cflags.clone());
    let stamp = format!("{} {flags:?} {:?}", mirror.fingerprint(), builder.arguments);
    if !fs::read_to_string(&stamp_file).is_ok_and(|last| last == stamp) {
        fs::write(&stamp_file, "").map_err(files_error(&stamp_file))?;
        mirror.copy(builder.cancel)?;
        let path = write_wrappers(&output.join("bin"), &mirror.root, &flags)?;
        let mut command = Command::new("make");
        command.args(&builder.arguments).current_dir(&copy).env("PATH", path);
        let built = builder.step(&mut command, CURE);
        mirror.remove_sources()?;
        built?;
        fs::write(&stamp_file, stamp).map_err(files_error(&stamp_file))?;
    }

    let files = WalkDir::new(&mirror.root).sort_by_file_name().into_iter().flatten();
    let binaries =
        files.filter(|entry| entry.file_type().is_file()).map(|e| Binary::open(e.path()));
    let (programs, others): (Vec<_>, Vec<_>) = binaries.partition(Binary::is_program);
    let libraries = others.iter().filter(|binary| binary.name().contains(".so"));
    let folders: BTreeSet<_> = libraries.filter_map(|library| library.path.parent()).collect();
    let environment = vec![("LD_LIBRARY_PATH", prepend(folders, "LD_LIBRARY_PATH"))];
    let described = programs.into_iter().map(|binary| {
        let name =
            binary.path.strip_prefix(&copy).map_or(binary.name(), |p| p.display().to_string());
        let program = Program {
            is_default: !cmake::is_test(&name),
            name,
            kind: "Make program",
            source: None,
        };
        let (environment, directory) = (environment.clone(), Some(copy.clone()));
        (program, Built { executable: binary.path, arguments: Vec::new(), environment, directory })
    });
    Ok(described.collect())
}

/// The folder, and what its makefiles name outside it by a path that starts with `..`.
fn trees(folder: &Path) -> Vec<PathBuf> {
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

/// Returns the `PATH` that finds them first.
fn write_wrappers(
    bin: &Path,
    mirror: &Path,
    flags: &[String],
) -> Result<std::ffi::OsString, BuildError> {
    fs::create_dir_all(bin).map_err(files_error(bin))?;
    let path = env::var_os("PATH").unwrap_or_default();
    let prefix_map = format!("-fdebug-prefix-map={}/=/", mirror.display());
    let added = format!("{} {}", quote(&DEBUG_FLAGS), quote(&[&[prefix_map], flags].concat()));
    // A source may include a file from outside the copy.
    let original_headers =
        format!("-idirafter \"${{PWD#{}}}\"", quote(&[mirror.to_string_lossy()]));
    let restore = format!("PATH={}", quote(&[path.to_string_lossy()]));
    let tools = env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten();
    for name in tools.filter_map(|tool| tool.file_name().into_string().ok()) {
        let plain = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        let script = match plain {
            "strip" => "#!/bin/sh\n".to_owned(),
            _ if COMPILERS.contains(&plain) => format!(
                "#!/bin/sh\n{restore}\n\
                 for word; do shift; case $word in -O0|-Og|-s) ;; *) set -- \"$@\" \"$word\";; esac; done\n\
                 exec {name} -O2 \"$@\" {added} {original_headers}\n"
            ),
            _ => continue,
        };
        let wrapper = bin.join(name);
        fs::write(&wrapper, script).map_err(files_error(&wrapper))?;
        fs::set_permissions(&wrapper, Permissions::from_mode(0o755))
            .map_err(files_error(&wrapper))?;
    }
    Ok(prepend([bin], "PATH"))
}

fn prepend<'a>(folders: impl IntoIterator<Item = &'a Path>, variable: &str) -> std::ffi::OsString {
    let inherited = env::var_os(variable).unwrap_or_default();
    let rest = env::split_paths(&inherited).filter(|folder| !folder.as_os_str().is_empty());
    env::join_paths(folders.into_iter().map(Path::to_owned).chain(rest))
        .unwrap_or(inherited.clone())
}
