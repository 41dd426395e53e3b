//! Asks CMake for a project's targets, through the files that it writes when it configures.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::build::{BuildError, Result, files_error};

const API: &str = ".cmake/api/v1";

#[derive(Deserialize)]
struct CodeModel {
    configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Configuration {
    targets: Vec<TargetReference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TargetReference {
    json_file: PathBuf,
}

#[derive(Deserialize)]
pub struct CMakeTarget {
    pub name: String,
    pub r#type: String,
    #[serde(default)]
    pub artifacts: Vec<TargetFile>,
    #[serde(default)]
    pub sources: Vec<TargetFile>,
}

#[derive(Deserialize)]
pub struct TargetFile {
    pub path: PathBuf,
}

/// Makes CMake describe the targets when it next configures into `output`.
pub fn request_targets(output: &Path) -> Result<()> {
    let query = output.join(API).join("query");
    fs::create_dir_all(&query).map_err(files_error(&query))?;
    fs::write(query.join("codemodel-v2"), "").map_err(files_error(&query))
}

pub fn targets(output: &Path) -> Result<Vec<CMakeTarget>> {
    let reply = output.join(API).join("reply");
    let mut names =
        fs::read_dir(&reply).map_err(files_error(&reply))?.flatten().map(|e| e.file_name());
    let model = names.find(|name| name.as_encoded_bytes().starts_with(b"codemodel-v2"));
    let model: CodeModel = read(&reply.join(model.unwrap_or_default()))?;
    let references = model.configurations.iter().take(1).flat_map(|first| &first.targets);
    references.map(|target| read(&reply.join(&target.json_file))).collect()
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).map_err(files_error(path))?)
        .map_err(|cause| BuildError::Description { tool: "cmake", cause })
}
