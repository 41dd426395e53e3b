//! The ways in which the user may well configure a project: its presets, the options of their own
//! build folders, or neither.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_source::without_dots;
use serde::Deserialize;

use super::cache::{CACHE, Variable, is_false, parse_cache, value_of};
use crate::build::{Builder, Result};
use crate::files::FileReader;
use crate::systems::configuring::{in_build_folders, unless_failed};

pub const BUILD_TYPE: &str = "CMAKE_BUILD_TYPE";
const PRESET_FILES: [&str; 2] = ["CMakeUserPresets.json", "CMakePresets.json"];
const MOST_PRESETS_READ: usize = 32;
const MOST_PRESET_FILES: usize = 64;
/// In a flag or in the name of an option. Such a build is too slow to be worth timing.
const SIGNS_OF_CHECKS: [&str; 7] =
    ["sanitiz", "asan", "tsan", "coverage", "clang_tidy", "cppcheck", "include_what"];
const CURE: &str = "Mend the presets, or choose another with `build-args` in looplens.toml";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    /// Stands for it in the name of its build folder.
    pub name: String,
    pub origin: Origin,
    pub arguments: Vec<String>,
    /// What those arguments set.
    pub variables: Vec<Variable>,
    pub environment: Vec<Variable>,
}

/// In the order of preference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Preset,
    UsersFolder,
    #[default]
    Defaults,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PresetFile {
    include: Vec<PathBuf>,
    configure_presets: Vec<Preset>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preset {
    cache_variables: serde_json::Map<String, serde_json::Value>,
}

impl PresetFile {
    /// CMake tells the user of one that is wrong.
    fn parse(bytes: Option<Vec<u8>>) -> Self {
        let bytes = bytes.unwrap_or_default();
        let json = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
        serde_json::from_slice(json).unwrap_or_default()
    }
}

/// All of them, with the best for a timed build first. `build-args` may choose a preset.
pub fn find(project: &Path, builder: &mut Builder) -> Result<Vec<Setup>> {
    if let Some(name) = chosen_preset(&builder.options().arguments) {
        return Ok(vec![Setup::of_preset(&name, project, builder)?]);
    }
    let mut setups = Vec::<Setup>::new();
    for name in preset_names(project, builder)?.iter().take(MOST_PRESETS_READ) {
        let preset = unless_failed(Setup::of_preset(name, project, builder))?;
        setups.extend(preset.filter(|new| !setups.iter().any(|known| known.is_like(new))));
    }
    let has_presets = !setups.is_empty();
    for (path, cache) in users_caches(project) {
        let setup = Setup::of_cache(&path, cache);
        setups.extend((!has_presets && !setup.is_optimised()).then(|| setup.in_release()));
        setups.push(setup);
    }
    setups.push(Setup { name: "defaults".into(), ..Setup::default() });
    setups.sort_by_key(|setup| (setup.has_checks(), setup.origin, !setup.is_optimised()));
    Ok(setups)
}

/// [`find`] may have left some out. Hidden ones are counted too.
pub fn has_too_many_presets(project: &Path, builder: &Builder) -> bool {
    let read = |path: &Path| fs::read(path).ok();
    let count = |path: &PathBuf| PresetFile::parse(read(path)).configure_presets.len();
    chosen_preset(&builder.options().arguments).is_none()
        && preset_files(project, &read).iter().map(count).sum::<usize>() > MOST_PRESETS_READ
}

/// The files that decide what [`find`] gives. Some are absent.
pub fn files(project: &Path) -> Vec<PathBuf> {
    let caches = users_caches(project).map(|(path, _)| path);
    let presets = preset_files(project, &|path| fs::read(path).ok());
    presets.into_iter().chain(caches).chain([project.join("build").join(CACHE)]).collect()
}

/// Every value that a preset or one of the user's build folders gives a variable. Nothing is started.
pub fn given_values(project: &Path, files: &dyn FileReader) -> Vec<Variable> {
    let read = |path: &Path| Some(files.read(path).ok()?.bytes().to_vec());
    let mut given = Vec::from_iter(users_caches(project).flat_map(|(_, cache)| cache));
    for path in preset_files(project, &read) {
        let presets = PresetFile::parse(read(&path)).configure_presets;
        for (name, value) in presets.into_iter().flat_map(|preset| preset.cache_variables) {
            let value = value.get("value").unwrap_or(&value);
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            given.push(Variable { name, kind: String::new(), value });
        }
    }
    given
}

/// The two usual files, and all that they include.
pub fn preset_files(project: &Path, read: &dyn Fn(&Path) -> Option<Vec<u8>>) -> Vec<PathBuf> {
    let (mut files, mut next) = (PRESET_FILES.map(|name| project.join(name)).to_vec(), 0);
    while let Some(file) = files.get(next).filter(|_| next < MOST_PRESET_FILES).cloned() {
        for name in PresetFile::parse(read(&file)).include {
            let path = without_dots(&file.with_file_name("").join(name));
            files.extend((!files.contains(&path)).then_some(path));
        }
        next += 1;
    }
    files
}

fn chosen_preset(arguments: &[String]) -> Option<String> {
    let at = arguments.iter().rposition(|it| it == "--preset" || it.starts_with("--preset="))?;
    let joined = arguments[at].strip_prefix("--preset=").map(str::to_owned);
    joined.or_else(|| arguments.get(at + 1).cloned())
}

/// CMake leaves out those that are hidden, or whose condition is false here.
fn preset_names(project: &Path, builder: &mut Builder) -> Result<Vec<String>> {
    if !PRESET_FILES.iter().any(|name| project.join(name).exists()) {
        return Ok(Vec::new());
    }
    let mut command = Command::new("cmake");
    command.arg("-S").arg(project).arg("--list-presets");
    let answer = unless_failed(builder.ask(command, CURE))?.unwrap_or_default();
    let name = |line: &str| Some(line.strip_prefix("  \"")?.split_once('"')?.0.to_owned());
    Ok(String::from_utf8_lossy(&answer).lines().filter_map(name).collect())
}

fn users_caches(project: &Path) -> impl Iterator<Item = (PathBuf, Vec<Variable>)> {
    in_build_folders(project, CACHE).into_iter().filter_map(move |path| {
        let cache = parse_cache(&fs::read(&path).ok()?);
        let home = fs::canonicalize(value_of(&cache, "CMAKE_HOME_DIRECTORY")?).ok()?;
        (home == project).then_some((path, cache))
    })
}

impl Setup {
    /// CMake prints what the preset comes to, once it has inherited and its macros are expanded.
    fn of_preset(name: &str, project: &Path, builder: &mut Builder) -> Result<Self> {
        let argument = format!("--preset={name}");
        let mut command = Command::new("cmake");
        command.arg("-S").arg(project).arg("-B").arg(builder.output()).args([&argument, "-N"]);
        let answer = String::from_utf8_lossy(&builder.ask(command, CURE)?).into_owned();
        let (variables, environment) =
            answer.split_once("Preset environment variables:").unwrap_or((&answer, ""));
        let parse = |text: &str| {
            let lines = text.lines().filter_map(|it| it.strip_prefix("  ")?.strip_suffix('"'));
            lines.filter_map(|line| Variable::parse(&line.replacen("=\"", "=", 1))).collect()
        };
        Ok(Self {
            name: format!("preset {name}"),
            origin: Origin::Preset,
            arguments: vec![argument],
            variables: parse(variables),
            environment: parse(environment),
        })
    }

    /// Keeps what the user could have set, but nothing that belongs to their folder or its generator.
    fn of_cache(path: &Path, mut variables: Vec<Variable>) -> Self {
        let folder = value_of(&variables, "CMAKE_CACHEFILE_DIR").unwrap_or_default().to_owned();
        let is_in_source = value_of(&variables, "CMAKE_HOME_DIRECTORY") == Some(&folder);
        variables.retain(|Variable { name, kind, value }| {
            let is_found = name.starts_with("OpenMP_") || value.ends_with("NOTFOUND");
            let is_folders_own = match is_in_source {
                true => name.starts_with("FETCHCONTENT_") || name.contains("OUTPUT_"),
                false => Path::new(value).starts_with(&folder),
            };
            let is_generators =
                ["CMAKE_MAKE_PROGRAM", "CMAKE_CONFIGURATION_TYPES"].contains(&&**name);
            !(["INTERNAL", "STATIC"].contains(&&**kind)
                || is_found
                || is_folders_own
                || is_generators)
        });
        let arguments = variables.iter().map(Variable::as_argument).collect();
        let name = path.display().to_string();
        Self { name, origin: Origin::UsersFolder, arguments, variables, environment: Vec::new() }
    }

    /// With more variables, and so in another folder.
    pub fn with(&self, more: Vec<Variable>) -> Self {
        let mut setup = self.clone();
        setup.name.extend(more.iter().map(Variable::as_argument));
        setup.arguments.extend(more.iter().map(Variable::as_argument));
        setup.variables.extend(more);
        setup
    }

    fn in_release(&self) -> Self {
        self.with(Vec::from_iter(Variable::parse(&format!("{BUILD_TYPE}:STRING=Release"))))
    }

    fn is_optimised(&self) -> bool {
        value_of(&self.variables, BUILD_TYPE).is_some_and(|it| it.to_lowercase().starts_with("rel"))
    }

    fn has_checks(&self) -> bool {
        self.variables.iter().chain(&self.environment).any(|Variable { name, value, .. }| {
            let text = if name.contains("FLAGS") { value } else { name }.to_lowercase();
            !is_false(value) && SIGNS_OF_CHECKS.iter().any(|sign| text.contains(sign))
        })
    }

    /// They compile alike.
    fn is_like(&self, other: &Self) -> bool {
        let matters = |it: &&Variable| {
            !["CMAKE_INSTALL_PREFIX", "CMAKE_EXPORT_COMPILE_COMMANDS"].contains(&&*it.name)
        };
        self.variables.iter().filter(matters).eq(other.variables.iter().filter(matters))
            && self.environment == other.environment
    }
}
