//! `looplens.toml`: what a project tells looplens about itself.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use looplens_model::Device;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::Files;
use super::inputs::Inputs;
use crate::error::Error;

pub const CONFIG_FILE: &str = "looplens.toml";
const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
const DEFAULT_OUTPUT_MEBIBYTES: u64 = 2048;

/// What a project tells looplens about itself. Paths count from the folder of this file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[schemars(title = "looplens.toml")]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The folder that holds the file, from which its paths count. `None` if there is no file.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    /// Compiler flags for C and C++.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    pub cflags: Vec<String>,
    /// The compile database, or the folder that holds it.
    pub compile_commands: Option<PathBuf>,
    /// Which build system to use where a folder has several: cargo, cmake, meson, autotools or make.
    #[serde(deserialize_with = "build_system")]
    pub build_system: Option<String>,
    /// More arguments for Cargo, CMake, `meson setup`, `configure` or Make when looplens builds the project.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    pub build_args: Vec<String>,
    /// A shell command that builds the program.
    pub build: Option<String>,
    /// A shell command that runs the program. With this set, looplens builds nothing by itself.
    pub run: Option<String>,
    /// Which of the project's programs to run.
    pub program: Option<String>,
    /// A command that starts the program, such as `mpirun -n 4`.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    pub launcher: Vec<String>,
    /// The program's arguments.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    pub args: Vec<String>,
    /// A file for the program's standard input.
    pub stdin: Option<PathBuf>,
    /// Variables to add to the program's environment.
    pub env: BTreeMap<String, String>,
    /// The program's working folder.
    pub directory: Option<PathBuf>,
    /// The seconds that any run but a plain survey's may take.
    pub timeout: Option<NonZeroU32>,
    /// The MiB that such a run may write, to its streams and its files together.
    pub output_limit: Option<NonZeroU32>,
    /// A shell command that judges a changed program, in place of a comparison of its output.
    pub test: Option<String>,
    /// How far a number may move, relative to its size, under a fix that changes rounding.
    #[serde(deserialize_with = "fraction")]
    #[schemars(with = "Option<f64>", range(min = 0, max = 1))]
    pub tolerance: Option<f64>,
    /// The file of the device that offloading is modelled for, or `generic`.
    pub device: Option<PathBuf>,
    /// The file of the machine to predict and size tiles for, in place of this one.
    pub machine: Option<PathBuf>,
}

impl Config {
    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.timeout.map_or(DEFAULT_TIMEOUT_SECONDS, |it| it.get().into()))
    }

    /// In bytes.
    pub fn output_limit(&self) -> u64 {
        self.output_limit.map_or(DEFAULT_OUTPUT_MEBIBYTES, |it| it.get().into()) << 20
    }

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

    /// The device that the `device` key names.
    pub(crate) fn device(&self, inputs: &Inputs) -> Result<Option<Device>, Error> {
        let (Some(name), Some(folder)) = (&self.device, &self.folder) else { return Ok(None) };
        if name.as_os_str() == "generic" {
            return Ok(Some(Device::default()));
        }
        let path = folder.join(name);
        let file = inputs.read(&path)?;
        Device::from_json(file.bytes())
            .map(Some)
            .map_err(|cause| Error::InvalidDevice { path, cause })
    }
}

impl Files {
    /// The configuration that governs a file or a folder.
    pub fn config(&self, path: &Path) -> Result<Config, Error> {
        Config::find(&Inputs::new(self), &self.resolve(path))
    }
}

/// Splits a line into words as a shell does, without expanding anything.
pub fn split_words(line: &str) -> Result<Vec<String>, &'static str> {
    shlex::split(line).ok_or("a quotation mark is not closed")
}

/// A list of words, or one string that is split as a shell would.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Words {
    Line(String),
    List(Vec<String>),
}

fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Words::deserialize(deserializer)? {
        Words::Line(line) => split_words(&line).map_err(serde::de::Error::custom),
        Words::List(words) => Ok(words),
    }
}

fn build_system<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let name = looplens_project::build_system_named(&String::deserialize(deserializer)?);
    name.map(|name| Some(name.to_owned())).map_err(serde::de::Error::custom)
}

/// From 1 on, a relative tolerance would admit any number of the same sign.
fn fraction<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(deserializer)? {
        value if (0.0..1.0).contains(&value) => Ok(Some(value)),
        _ => Err(serde::de::Error::custom("it must be at least 0 and less than 1, such as 1e-4")),
    }
}
