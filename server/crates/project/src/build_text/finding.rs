//! Finds the files that take part in a build: by their names, and then by what those name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use looplens_source::{Language, is_translation_unit};

use super::inclusions::{IfAbsent, Inclusion};
use super::text::Text;
use crate::files::FileReader;

/// Each describes the folder that it lies in.
const LEADING_FILES: &str = "Makefile makefile GNUmakefile Makefile.am Makefile.in CMakeLists.txt \
    meson.build configure configure.ac configure.in BUILD BUILD.bazel BUILD.gn BUCK SConstruct \
    SConscript wscript Jamfile Jamroot Kbuild Tupfile build.rs build.zig build.ninja setup.py \
    xmake.lua premake4.lua premake5.lua binding.gyp platformio.ini Makevars";
const OTHER_FILES: &str = "CMakePresets.json CMakeUserPresets.json meson_options.txt \
    meson.options compile_flags.txt conanfile.py justfile Justfile";
const EXTENSIONS: &str = "mk mak make cmake m4 am rsp bzl gni gypi pro pri vcxproj props cbp";
const SCRIPT_EXTENSIONS: &str = "sh bash bat cmd ps1";
/// A script is a part of the build only if it has one of these words.
const BUILDING_WORDS: &str = "cc gcc clang c++ g++ cl icc icx icpc mpicc mpicxx nvcc CC CXX \
    CFLAGS CXXFLAGS CPPFLAGS make cmake meson configure";
/// The tools' own files speak of every compiler and platform, and nothing of the project.
const BOILERPLATE: &str = "aclocal.m4 libtool.m4 ltoptions.m4 ltsugar.m4 ltversion.m4 \
    lt~obsolete.m4 ltmain.sh libtool config.guess config.sub config.status config.log install-sh \
    depcomp missing compile test-driver";
const DOCUMENTS: &str = "README LICENSE LICENCE COPYING NEWS AUTHORS INSTALL TODO CHANGELOG \
    CHANGES ChangeLog Doxyfile";
const DATA_EXTENSIONS: &str = "md rst html tex pdf png jpg svg csv dat out log o a so 1 3 f f90 cu";
const MAX_TEXT_BYTES: usize = 4 << 20;
/// A larger file that a build merely names is data.
const MAX_NAMED_BYTES: u64 = 64 << 10;

pub(super) fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn has_extension(path: &Path, list: &str) -> bool {
    path.extension().and_then(|it| it.to_str()).is_some_and(|it| lists(list, it))
}

pub(super) fn leads_a_folder(path: &Path) -> bool {
    lists(LEADING_FILES, name_of(path))
}

fn is_build_file(path: &Path) -> bool {
    let lowered = name_of(path).to_lowercase();
    leads_a_folder(path)
        || lists(OTHER_FILES, name_of(path))
        || has_extension(path, EXTENSIONS)
        || ["makefile", "make.", "makedef"].iter().any(|it| lowered.starts_with(it))
            && !has_extension(path, "pl py")
}

fn is_makefile(path: &Path) -> bool {
    let name = name_of(path).to_lowercase();
    name.starts_with("make") || name == "gnumakefile" || has_extension(path, "mk mak make am")
}

/// It cannot hold a flag, or it was generated from a file that is read in its place.
fn is_left_out(path: &Path, listing: &BTreeSet<&Path>) -> bool {
    let has_sibling = |name: &str| listing.contains(&*path.with_file_name(name));
    let (name, stem) = (name_of(path), name_of(path).split('.').next().unwrap_or_default());
    lists(BOILERPLATE, name)
        || lists(DOCUMENTS, stem)
        || has_extension(path, DATA_EXTENSIONS)
        || Language::of(path).is_some() && name != "build.rs"
        || name == "configure" && (has_sibling("configure.ac") || has_sibling("configure.in"))
        || name == "Makefile.in" && has_sibling("Makefile.am")
}

pub(super) fn read_all(
    files: &dyn FileReader,
    listing: &[PathBuf],
    command: Option<(&Path, &str)>,
) -> Vec<Text> {
    let listed = BTreeSet::from_iter(listing.iter().map(PathBuf::as_path));
    let mut by_name: BTreeMap<&str, Vec<&PathBuf>> = BTreeMap::new();
    listing.iter().for_each(|path| by_name.entry(name_of(path)).or_default().push(path));
    let content = |path: &Path| {
        let source = files.read(path).ok()?;
        let is_text = source.bytes().len() <= MAX_TEXT_BYTES && !source.bytes().contains(&0);
        is_text.then(|| String::from_utf8_lossy(source.bytes()).into_owned())
    };
    let read = |path: &Path| {
        (!is_left_out(path, &listed)).then(|| Some(Text::of(path, &content(path)?))).flatten()
    };
    let builds = |text: &Text| BUILDING_WORDS.split_ascii_whitespace().any(|it| text.names(it));
    let mut texts = Vec::from_iter(command.map(|(path, command)| Text::of(path, command)));
    texts.extend(listing.iter().filter(|it| is_build_file(it)).filter_map(|it| read(it)));
    let scripts = listing.iter().filter(|it| has_extension(it, SCRIPT_EXTENSIONS));
    texts.extend(scripts.filter_map(|it| read(it)).filter(builds));

    let mut seen = BTreeSet::from_iter(texts.iter().map(|text| text.path.clone()));
    // What such a script writes into a file is among its own words.
    let is_script = |it: &&Text| name_of(&it.path).starts_with("configure");
    let configured =
        BTreeSet::from_iter(texts.iter().filter(is_script).flat_map(|it| it.file_names.clone()));
    let is_readable = |path: &Path| !is_left_out(path, &listed) && content(path).is_some();
    let mut included = BTreeSet::new();
    let mut next = 0;
    while let Some(text) = texts.get_mut(next) {
        let (folder, mut named) = (text.folder().to_owned(), Vec::new());
        for name in std::mem::take(&mut text.file_names) {
            named.extend(by_name.get(&*name).into_iter().flatten().map(|it| (*it).clone()));
        }
        for inclusion in std::mem::take(&mut text.inclusions) {
            let template = Inclusion { pattern: format!("{}.in", inclusion.pattern), ..inclusion };
            let mut found = inclusion.files(&folder, listing, is_readable);
            if found.is_empty() {
                found = template.files(&folder, listing, is_readable);
            }
            let is_unseen = found.is_empty()
                && (is_makefile(&text.path) || included.contains(&text.path))
                && !configured.contains(name_of(inclusion.pattern.as_ref()));
            text.may_set_any |= is_unseen && inclusion.if_absent == IfAbsent::Needed;
            text.speaks_of_openmp |= is_unseen && inclusion.if_absent != IfAbsent::Nothing;
            text.included.extend(found);
        }
        included.extend(text.included.iter().cloned());
        let (mut forced, mut done) = (std::mem::take(&mut text.forced_names), BTreeSet::new());
        while let Some(name) = forced.pop() {
            let headers = by_name.get(&*name).into_iter().flatten();
            for header in headers.filter(|it| !is_translation_unit(it) && done.insert(*it)) {
                forced.extend(text.take_in_header(&content(header).unwrap_or_default()));
            }
        }
        let is_small = |path: &Path| !path.metadata().is_ok_and(|it| it.len() > MAX_NAMED_BYTES);
        named.retain(|path| is_small(path));
        named.extend(text.included.iter().cloned());
        named.retain(|path| seen.insert(path.clone()));
        texts.extend(named.iter().filter_map(|path| read(path)));
        next += 1;
    }
    texts
}
