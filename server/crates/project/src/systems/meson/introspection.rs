//! Reads what Meson says of a build folder, in its files for tools.

use std::path::{Path, PathBuf};

use looplens_host::outside_copy;
use looplens_source::without_dots;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::build::Result;
use crate::systems::configuring::read_json;

pub const INFO: &str = "meson-info/meson-info.json";

#[derive(Deserialize)]
pub struct MesonTarget {
    pub name: String,
    pub r#type: String,
    pub defined_in: PathBuf,
    pub filename: Vec<PathBuf>,
    pub build_by_default: bool,
    #[serde(default)]
    pub target_sources: Vec<Sources>,
}

#[derive(Deserialize)]
pub struct Sources {
    #[serde(default)]
    pub sources: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub struct MesonOption {
    pub name: String,
    pub section: String,
    pub value: serde_json::Value,
}

impl MesonOption {
    /// As a command line would give it. A list has no one spelling.
    pub fn text(&self) -> Option<String> {
        let plain = || (!self.value.is_array()).then(|| self.value.to_string());
        self.value.as_str().map(str::to_owned).or_else(plain)
    }
}

#[derive(Deserialize)]
struct Info {
    directories: Directories,
}

#[derive(Deserialize)]
struct Directories {
    source: PathBuf,
}

pub fn targets(build: &Path) -> Result<Vec<MesonTarget>> {
    read(build, "targets")
}

pub fn options(build: &Path) -> Result<Vec<MesonOption>> {
    read(build, "buildoptions")
}

/// The files that Meson has read.
pub fn build_files(build: &Path) -> Result<Vec<PathBuf>> {
    let files: Vec<PathBuf> = read(build, "buildsystem_files")?;
    Ok(files.iter().map(|file| users_path(file)).collect())
}

/// The project that a build folder is for.
pub fn source_folder(build: &Path) -> Option<PathBuf> {
    let info: Info = read_json("meson", &build.join(INFO)).ok()?;
    info.directories.source.canonicalize().ok()
}

pub fn users_path(path: &Path) -> PathBuf {
    outside_copy(&without_dots(path))
}

fn read<T: DeserializeOwned>(build: &Path, topic: &str) -> Result<T> {
    read_json("meson", &build.join(format!("meson-info/intro-{topic}.json")))
}
