//! Asks CMake about a project, through the files that it writes when it configures.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_host::outside_copy;
use looplens_source::without_dots;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::syntax::parse;
use crate::build::{Result, files_error};
use crate::systems::configuring::{BuildFolder, read_json};

const API: &str = ".cmake/api/v1";
const QUERIES: [&str; 3] = ["codemodel-v2", "cmakeFiles-v1", "toolchains-v1"];

/// What CMake has said of one build folder.
pub struct Reply {
    pub build: PathBuf,
    source: PathBuf,
    /// Only a generator such as Ninja Multi-Config has several.
    pub configurations: Vec<(String, Vec<CMakeTarget>)>,
    inputs: Vec<Input>,
    toolchains: Vec<Toolchain>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    json_file: PathBuf,
    #[serde(default)]
    kind: String,
}

#[derive(Deserialize)]
struct Index {
    objects: Vec<Reference>,
}

#[derive(Deserialize)]
struct CodeModel {
    paths: Paths,
    configurations: Vec<Configuration>,
}

#[derive(Default, Deserialize)]
pub struct Paths {
    pub source: PathBuf,
}

#[derive(Deserialize)]
struct Configuration {
    name: String,
    targets: Vec<Reference>,
}

#[derive(Default, Deserialize)]
struct Toolchains {
    toolchains: Vec<Toolchain>,
}

#[derive(Deserialize)]
struct Toolchain {
    language: String,
    compiler: Compiler,
}

#[derive(Deserialize)]
struct Compiler {
    target: Option<String>,
}

#[derive(Deserialize)]
struct CMakeFiles {
    inputs: Vec<Input>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Input {
    path: PathBuf,
    is_generated: bool,
    is_external: bool,
    is_c_make: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CMakeTarget {
    pub name: String,
    pub r#type: String,
    pub name_on_disk: Option<String>,
    pub paths: Paths,
    pub artifacts: Vec<TargetFile>,
    pub sources: Vec<TargetFile>,
    pub compile_groups: Vec<CompileGroup>,
    pub link: Option<Link>,
    backtrace: Option<usize>,
    backtrace_graph: BacktraceGraph,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetFile {
    pub path: PathBuf,
    pub compile_group_index: Option<usize>,
    /// Of an include folder.
    pub is_system: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompileGroup {
    pub language: String,
    pub compile_command_fragments: Vec<Fragment>,
    pub includes: Vec<TargetFile>,
    pub defines: Vec<Define>,
    pub sysroot: Option<TargetFile>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Link {
    pub language: String,
    pub command_fragments: Vec<Fragment>,
}

#[derive(Deserialize)]
pub struct Fragment {
    /// In a shell's quoting.
    pub fragment: String,
}

#[derive(Deserialize)]
pub struct Define {
    pub define: String,
}

#[derive(Default, Deserialize)]
struct BacktraceGraph {
    files: Vec<PathBuf>,
    nodes: Vec<Frame>,
}

#[derive(Deserialize)]
struct Frame {
    file: usize,
    line: Option<u32>,
    parent: Option<usize>,
}

impl CMakeTarget {
    /// The command in a folder's own list that makes it, itself or through what it calls.
    pub fn definition(&self) -> Option<(&Path, Option<u32>)> {
        let BacktraceGraph { files, nodes } = &self.backtrace_graph;
        let first = nodes.get(self.backtrace?);
        let frames = std::iter::successors(first, |frame| nodes.get(frame.parent?));
        let frame = frames.take(nodes.len()).filter(|frame| frame.line.is_some()).last()?;
        Some((files.get(frame.file)?, frame.line))
    }
}

impl Reply {
    /// Makes CMake reply when it next configures into `build`.
    pub fn request(build: &Path) -> Result<()> {
        let query = build.join(API).join("query");
        QUERIES.iter().try_for_each(|name| BuildFolder::write(&query.join(name), b""))
    }

    pub fn read(build: &Path) -> Result<Self> {
        let folder = build.join(API).join("reply");
        let names = fs::read_dir(&folder).map_err(files_error(&folder))?.flatten();
        let names = names.map(|entry| entry.file_name());
        let newest = names.filter(|name| name.as_encoded_bytes().starts_with(b"index-")).max();
        let index: Index = read(&folder, newest.unwrap_or_default().as_ref())?;
        let file_of = |kind: &str| {
            let object = index.objects.iter().find(|object| object.kind == kind);
            object.map_or(kind.into(), |object| object.json_file.clone())
        };
        let model: CodeModel = read(&folder, &file_of("codemodel"))?;
        let CMakeFiles { inputs } = read(&folder, &file_of("cmakeFiles"))?;
        // CMake tells of them from version 3.20.
        let Toolchains { toolchains } = read(&folder, &file_of("toolchains")).unwrap_or_default();
        let configurations = model.configurations.into_iter().map(|it| {
            let targets = it.targets.iter().map(|target| read(&folder, &target.json_file));
            Ok((it.name, targets.collect::<Result<_>>()?))
        });
        let configurations = configurations.collect::<Result<_>>()?;
        let (build, source) = (build.to_owned(), model.paths.source);
        Ok(Self { build, source, configurations, inputs, toolchains })
    }

    /// The configuration that is built, with its targets.
    pub fn optimised(&self) -> (&str, &[CMakeTarget]) {
        let best = self.configurations.iter().min_by_key(|(name, _)| !name.starts_with("Rel"));
        best.map_or(("", &[]), |(name, targets)| (name, targets))
    }

    /// The user's path for one that counts from the top source folder.
    pub fn source_path(&self, path: &Path) -> PathBuf {
        outside_copy(&without_dots(&self.source.join(path)))
    }

    /// The files that CMake has read, but for its own and those of installed packages.
    pub fn build_files(&self) -> Vec<PathBuf> {
        let is_installed =
            |it: &Input| it.is_c_make || it.is_external && it.path.starts_with("/usr");
        let own = self.inputs.iter().filter(|it| !it.is_generated && !is_installed(it));
        own.map(|input| self.source_path(&input.path)).collect()
    }

    /// The compiler of a language, with the arguments that belong to it.
    pub fn compiler(&self, language: &str) -> Vec<String> {
        let file = format!("CMake{language}Compiler.cmake");
        let setting = |part: &str| self.setting(&file, &format!("CMAKE_{language}_COMPILER{part}"));
        let mut words = vec![setting("").unwrap_or("cc".into())];
        words.extend(setting("_ARG1").and_then(|it| shlex::split(&it)).unwrap_or_default());
        words.extend(self.cross_target(language).map(|target| format!("--target={target}")));
        words
    }

    /// Only Clang is told its target. Any other compiler has one.
    fn cross_target(&self, language: &str) -> Option<String> {
        let file = format!("CMake{language}Compiler.cmake");
        let id = self.setting(&file, &format!("CMAKE_{language}_COMPILER_ID"))?;
        let toolchain = self.toolchains.iter().find(|it| it.language == language)?;
        toolchain.compiler.target.clone().filter(|_| id.contains("Clang"))
    }

    /// Its programs are for another machine.
    pub fn is_cross(&self) -> bool {
        let setting = |name| self.setting("CMakeSystem.cmake", name).unwrap_or_default();
        let processor = setting("CMAKE_SYSTEM_PROCESSOR");
        // A cross compiler may be named without a word of the system that it is for.
        let is_foreign = |language: &str| {
            let name = format!("CMAKE_{language}_LIBRARY_ARCHITECTURE");
            let triple = self.setting(&format!("CMake{language}Compiler.cmake"), &name);
            triple.is_some_and(|it| it.contains('-') && !it.starts_with(std::env::consts::ARCH))
        };
        is_foreign("C")
            || is_foreign("CXX")
            || setting("CMAKE_SYSTEM_NAME") != setting("CMAKE_HOST_SYSTEM_NAME")
            || !processor.is_empty() && processor != setting("CMAKE_HOST_SYSTEM_PROCESSOR")
    }

    /// A variable in one of the files in which CMake keeps what it has found out about the tools.
    fn setting(&self, file: &str, name: &str) -> Option<String> {
        let input = self.inputs.iter().find(|it| it.is_generated && it.path.ends_with(file))?;
        let commands = parse(&fs::read(self.source_path(&input.path)).ok()?);
        let setter = commands.iter().find(|it| it.name == "set" && it.word(0) == name)?;
        Some(setter.word(1).to_owned())
    }
}

fn read<T: DeserializeOwned>(folder: &Path, name: &Path) -> Result<T> {
    read_json("cmake", &folder.join(name))
}
