//! How a C or C++ file is compiled, and who says so.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use looplens_host::Flags;
use looplens_source::Language;

use crate::database::CompileDatabase;
use crate::files::{CFile, nearness};
use crate::systems;

/// A database can be large and serves many files, so the caller keeps it. The error is for the user.
type ReadDatabase<'a> = &'a dyn Fn(&Path) -> Result<Arc<CompileDatabase>, String>;

#[derive(Default)]
pub struct Compilation {
    pub flags: Flags,
    /// The same flags by their origins, in the order in which they apply.
    pub groups: Vec<FlagGroup>,
    /// The build has said so. Otherwise the flags are at best a part of the real ones.
    pub is_known: bool,
    /// For the user, on a database that could not be used.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlagGroup {
    pub origin: FlagOrigin,
    /// Only the flags that shape preprocessing or the meaning of the code, with whole paths.
    pub words: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlagOrigin {
    /// `entry` is the file whose command was taken. It is another for a header or a new file.
    Database { path: PathBuf, entry: PathBuf },
    /// The text of a build file, where there is no database. The flags may be for other files.
    BuildFile(PathBuf),
    /// `cflags` in this looplens.toml.
    Config(PathBuf),
    /// `--cflags`, or the editor's setting.
    Settings,
    /// No flag led to this header, and the project has a file of its name.
    GuessedFor { header: String },
}

impl Compilation {
    /// What the build says. `database` is the one that the user has named, or its folder.
    pub fn of(file: &CFile, database: Option<PathBuf>, read: ReadDatabase) -> Self {
        let named = database.map(|path| match path.is_dir() {
            true => path.join(CompileDatabase::FILE_NAME),
            false => path,
        });
        let mut compilation = Self::default();
        match named.or_else(|| find_database(file)) {
            Some(path) => {
                if let Err(fault) = compilation.add_database(file, path, read) {
                    compilation.notes.push(format!("{fault}. Its flags were not used."));
                }
            }
            None => compilation.add_build_files(file),
        }
        compilation
    }

    /// Adds flags whose paths count from `folder`.
    pub fn add(&mut self, origin: FlagOrigin, words: &[String], folder: &Path) {
        if !words.is_empty() {
            self.add_with(origin, |flags| flags.extend(words, folder));
        }
    }

    fn add_with(&mut self, origin: FlagOrigin, add: impl Fn(&mut Flags)) {
        let mut alone = Flags::default();
        add(&mut alone);
        add(&mut self.flags);
        let group = FlagGroup::new(origin, &alone);
        // A build file that names no flag of interest is not worth a mention.
        if !group.words.is_empty() || !matches!(group.origin, FlagOrigin::BuildFile(_)) {
            self.groups.push(group);
        }
    }

    /// A header or a new file borrows the flags of the nearest file, preferably of its own name.
    fn add_database(
        &mut self,
        file: &CFile,
        path: PathBuf,
        read: ReadDatabase,
    ) -> Result<(), String> {
        let likeness = |other: &Path| {
            let same_stem = other.file_stem() == file.path.file_stem();
            (nearness(file.path, other), same_stem, Language::of(other) == Some(file.language))
        };
        let database = read(&path)?;
        let Some(entry) = database.best_entry(likeness) else { return Ok(()) };
        let words = entry.words().ok_or_else(|| {
            let (path, file) = (path.display(), entry.file.display());
            format!("In {path}, the command for {file} is wrong: a quotation mark is not closed")
        })?;
        self.is_known = true;
        let origin = FlagOrigin::Database { path, entry: entry.file.clone() };
        self.add(origin, &words, &entry.directory);
        Ok(())
    }

    /// Their text does not tell which files a flag reaches, so only those count that take an
    /// assumption away from the proofs.
    fn add_build_files(&mut self, file: &CFile) {
        for build_file in systems::c_build_files().flat_map(|names| file.build_files(names)) {
            self.add_with(FlagOrigin::BuildFile(build_file.path().to_owned()), |flags| {
                let lines = build_file.bytes().split(|byte| *byte == b'\n');
                let code = lines.filter_map(|line| line.split(|byte| *byte == b'#').next());
                code.for_each(|code| flags.semantics.weaken_by(code));
            });
        }
    }
}

impl FlagGroup {
    fn new(origin: FlagOrigin, flags: &Flags) -> Self {
        Self { origin, words: flags.words() }
    }

    pub fn guessed(header: &str, folder: &Path) -> Self {
        let mut flags = Flags::default();
        flags.add_include_folder(folder);
        Self::new(FlagOrigin::GuessedFor { header: header.to_owned() }, &flags)
    }
}

impl fmt::Display for FlagOrigin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Database { path, entry } => {
                write!(f, "the command for {} in {}", entry.display(), path.display())
            }
            Self::BuildFile(path) => write!(f, "the text of {}", path.display()),
            Self::Config(path) => write!(f, "`cflags` in {}", path.display()),
            Self::Settings => write!(f, "--cflags or the editor's settings"),
            Self::GuessedFor { header } => write!(f, "a guess at where {header} is"),
        }
    }
}

/// The nearest in a folder or in its build folders.
fn find_database(file: &CFile) -> Option<PathBuf> {
    let users = file.folders().flat_map(|folder| {
        [folder.to_owned(), folder.join("build")].into_iter().chain(other_build_folders(folder))
    });
    let mut candidates = users.map(|folder| folder.join(CompileDatabase::FILE_NAME));
    candidates.find(|path| file.files.exists(path))
}

fn other_build_folders(folder: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let beside = entries(folder).filter(|it| it.file_name().to_string_lossy().contains("build"));
    let mut folders: Vec<_> =
        beside.chain(entries(&folder.join("build"))).map(|it| it.path()).collect();
    folders.retain(|path| path.is_dir());
    folders.sort();
    folders
}

/// Makes the paths among flags absolute, for a compiler that runs in some other folder.
pub fn anchor_paths(flags: &[String], folder: &Path) -> Vec<String> {
    let anchor = |flag: &String| {
        let mut options = ["-I", "-L", "-isystem", "-iquote"].into_iter();
        let option = options.find(|option| flag.starts_with(option)).unwrap_or("");
        let path = folder.join(&flag[option.len()..]);
        let is_path = flag.len() > option.len() && path.exists();
        if is_path { format!("{option}{}", path.display()) } else { flag.clone() }
    };
    flags.iter().map(anchor).collect()
}

#[cfg(test)]
mod tests {
    use looplens_source::without_dots;

    use super::*;
    use crate::files::FileReader;
    use crate::testing::Texts;

    const DATABASE: &str = r#"[
        {"directory": "..", "file": "src/a.c", "command": "cc -Iinc -DA -O2 -fwrapv -c src/a.c"},
        {"directory": "/p", "file": "src/b.c", "arguments": ["cc", "-DB", "-fopenmp"]},
        {"directory": "/p", "file": "lib/c.c", "command": "cc '-DC"}
    ]"#;

    fn compilation(texts: &[(&str, &str)], file: &str) -> Compilation {
        let texts = Texts(texts);
        Compilation::of(&texts.c_file(file), None, &|path| {
            let database = CompileDatabase::parse(path, texts.read(path)?.bytes(), without_dots);
            Ok(Arc::new(database.unwrap()))
        })
    }

    /// A line for each group of flags, and then the notes.
    fn described(compilation: &Compilation) -> Vec<String> {
        let line = |group: &FlagGroup| format!("{}: {}", group.origin, group.words.join(" "));
        compilation.groups.iter().map(line).chain(compilation.notes.clone()).collect()
    }

    #[track_caller]
    fn check(texts: &[(&str, &str)], file: &str, expected: &[&str]) {
        assert_eq!(described(&compilation(texts, file)), expected);
    }

    #[test]
    fn a_file_takes_its_own_command_from_the_database() {
        check(
            &[("/p/build/compile_commands.json", DATABASE)],
            "/p/src/a.c",
            &["the command for /p/src/a.c in /p/build/compile_commands.json: \
               -I /p/build/../inc -DA -fwrapv"],
        );
    }

    #[test]
    fn a_header_borrows_the_command_of_the_source_with_its_name() {
        check(
            &[("/p/build/compile_commands.json", DATABASE)],
            "/p/src/b.h",
            &["the command for /p/src/b.c in /p/build/compile_commands.json: -DB -fopenmp"],
        );
    }

    #[test]
    fn a_command_that_cannot_be_split_leaves_a_note() {
        check(
            &[("/p/compile_commands.json", DATABASE)],
            "/p/lib/c.c",
            &["In /p/compile_commands.json, the command for /p/lib/c.c is wrong: \
               a quotation mark is not closed. Its flags were not used."],
        );
    }

    #[test]
    fn without_a_database_a_build_file_can_only_weaken_the_proofs() {
        check(
            &[
                ("/p/src/Makefile", "CFLAGS = -DA -fwrapv # -fno-strict-aliasing\n"),
                ("/p/meson.build", "add_project_arguments('-fno-strict-aliasing')\n"),
            ],
            "/p/src/a.c",
            &[
                "the text of /p/src/Makefile: -fwrapv",
                "the text of /p/meson.build: -fno-strict-aliasing",
            ],
        );
    }

    #[test]
    fn later_flags_have_their_way() {
        let mut compilation = compilation(&[("/p/Makefile", "CFLAGS = -fwrapv\n")], "/p/a.c");
        let words = ["-fno-wrapv".into(), "-Iinc".into()];
        compilation.add(FlagOrigin::Settings, &words, Path::new("/w"));
        assert_eq!(compilation.flags.words(), ["-I", "/w/inc"]);
    }
}
