//! `looplens.toml`: what a project tells looplens about itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};

use crate::inputs::Inputs;
use crate::{Error, Workspace};

pub const CONFIG_FILE: &str = "looplens.toml";

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The folder that holds the file, from which its paths count. `None` if there is no file.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    /// Compiler flags for C and C++.
    #[serde(deserialize_with = "words")]
    pub cflags: Vec<String>,
    /// The compile database, or the folder that holds it.
    pub compile_commands: Option<PathBuf>,
    /// More arguments for Cargo, CMake or Make when looplens builds the project.
    #[serde(deserialize_with = "words")]
    pub build_args: Vec<String>,
    /// A shell command that builds the program.
    pub build: Option<String>,
    /// A shell command that runs it. With this set, looplens builds nothing by itself.
    pub run: Option<String>,
    /// Which of the project's programs to run.
    pub program: Option<String>,
    /// The program's arguments.
    #[serde(deserialize_with = "words")]
    pub args: Vec<String>,
    /// A file for its standard input.
    pub stdin: Option<PathBuf>,
    /// Variables to add to its environment.
    pub env: BTreeMap<String, String>,
    /// Its working folder.
    pub directory: Option<PathBuf>,
}

impl Config {
    /// The nearest `looplens.toml` in or above `path`, or the defaults.
    pub(crate) fn find(inputs: &Inputs, path: &Path) -> Result<Self, Error> {
        let mut candidates = path.ancestors().map(|folder| folder.join(CONFIG_FILE));
        let Some(file) = candidates.find(|file| inputs.watch(file)) else {
            return Ok(Self::default());
        };
        let text = inputs.read(&file)?;
        let config: Self = toml::from_slice(text.bytes()).map_err(|cause| {
            Error::InvalidConfig { path: file.clone(), cause: cause.to_string() }
        })?;
        Ok(Self { folder: file.parent().map(Path::to_owned), ..config })
    }
}

impl Workspace {
    /// The configuration that governs a file or a folder.
    pub fn config(&self, path: &Path) -> Result<Config, Error> {
        Config::find(&Inputs::new(self), &self.resolve(path))
    }
}

/// Splits a line into words as a shell does, without expanding anything.
pub fn split_words(line: &str) -> Result<Vec<String>, &'static str> {
    shlex::split(line).ok_or("a quotation mark is not closed")
}

/// Reads a list of words, or one string to be split.
fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Words {
        Line(String),
        List(Vec<String>),
    }
    match Words::deserialize(deserializer)? {
        Words::Line(line) => split_words(&line).map_err(serde::de::Error::custom),
        Words::List(words) => Ok(words),
    }
}
