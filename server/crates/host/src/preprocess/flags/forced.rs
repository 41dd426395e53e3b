//! Finds the headers that a command has read ahead of the file, precompiled or not.

use std::path::{Component, Path, PathBuf};

use super::Reader;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forced {
    /// `-include` or `-imacros`.
    pub flag: &'static str,
    /// A whole path, or a name for the compiler to search for.
    pub path: PathBuf,
}

/// As the command names them.
#[derive(Default)]
pub(super) struct Headers {
    pub forced: Vec<(&'static str, PathBuf)>,
    pub precompiled: Vec<PathBuf>,
}

impl Reader<'_> {
    /// A precompiled header is never loaded. `common.h` is read in place of `common.h.pch`.
    pub(super) fn take_headers(&mut self, Headers { forced, precompiled }: Headers) {
        for binary in precompiled {
            let header = binary.with_extension("");
            let is_named = |name: &Path| {
                header
                    .file_name()
                    .is_some_and(|it| [name.file_name(), name.file_stem()].contains(&Some(it)))
            };
            if forced.iter().any(|(_, name)| is_named(name)) {
                continue;
            } else if (self.read)(&header).is_some() {
                self.take_header("-include", &header);
            } else {
                self.refuse(format!("{} is precompiled from an unknown header", binary.display()));
            }
        }
        forced.iter().for_each(|(flag, name)| self.take_header(flag, name));
    }

    fn take_header(&mut self, flag: &'static str, name: &Path) {
        let folders = [self.folder].into_iter().chain(self.flags.folders_of(&["-iquote"]));
        let folders = folders.chain(self.flags.folders_of(&["-I"]));
        let paths = Vec::from_iter(folders.map(|folder| folder.join(name)));
        let found = paths.iter().find_map(|path| Some((path, (self.read)(path)?)));
        let is_cmakes = name.file_stem().is_some_and(|stem| stem == "cmake_pch");
        match found {
            Some((_, text)) if is_cmakes => self.take_cmake_header(&String::from_utf8_lossy(&text)),
            Some((path, _)) => self.force(flag, path),
            None if is_cmakes || paths.iter().any(|path| is_precompiled(path)) => {
                self.refuse(format!("the precompiled header {} has no text", name.display()));
            }
            None if is_bare(name) => self.flags.forced.push(Forced { flag, path: name.into() }),
            None => self.force(flag, &paths[0]),
        }
    }

    /// CMake's header only includes the project's, but marks them as the system's, whose code the
    /// analysis does not read.
    fn take_cmake_header(&mut self, text: &str) {
        for name in text.lines().filter_map(|line| line.strip_prefix("#include ")) {
            let name = Path::new(name.trim().trim_matches(['"', '<', '>']));
            if name.file_stem().is_some_and(|stem| stem != "cmake_pch") {
                self.take_header("-include", name);
            }
        }
    }

    fn force(&mut self, flag: &'static str, path: &Path) {
        self.flags.forced.extend(std::path::absolute(path).map(|path| Forced { flag, path }));
    }
}

fn is_precompiled(header: &Path) -> bool {
    ["gch", "pch"].iter().any(|extension| header.with_added_extension(extension).exists())
}

/// No compiler takes it for a flag, or for a file of flags.
fn is_bare(name: &Path) -> bool {
    name.to_string_lossy().starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.components().all(|part| matches!(part, Component::Normal(_)))
}
