//! How a C or C++ file is compiled, and who says so.

use std::fmt;
use std::path::{Path, PathBuf};

use looplens_host::Flags;

use crate::files::FileReader;

/// One of the ways in which a file is compiled.
#[derive(Clone, Default)]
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
    /// The same for a command of a build that looplens has run.
    Build { system: String, entry: PathBuf, target: Option<String> },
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
    /// Adds flags whose paths count from `folder`.
    pub fn add(
        &mut self,
        origin: FlagOrigin,
        words: &[String],
        folder: &Path,
        files: &dyn FileReader,
    ) {
        if words.is_empty() {
            return;
        }
        let read = |path: &Path| files.read(path).ok().map(|source| source.bytes().to_vec());
        let mut alone = Flags::default();
        alone.extend_reading(words, folder, &read);
        self.flags.extend_reading(words, folder, &read);
        self.groups.push(FlagGroup::new(origin, &alone));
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
            Self::Build { system, entry, target } => {
                write!(f, "{system}'s command for {}", entry.display())?;
                target.iter().try_for_each(|name| write!(f, " in {name}"))
            }
            Self::BuildFile(path) => write!(f, "the text of {}", path.display()),
            Self::Config(path) => write!(f, "`cflags` in {}", path.display()),
            Self::Settings => write!(f, "--cflags or the editor's settings"),
            Self::GuessedFor { header } => write!(f, "a guess at where {header} is"),
        }
    }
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
