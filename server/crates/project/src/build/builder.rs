//! Runs the tools of one build in a view, and keeps what they wrote for the next.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use looplens_host::{Cancel, ForcedRebuild, Input, Stream, Temporary, View, ViewSettings, run};
use looplens_source::ContentHash;

use super::cached_compilers::{CACHE, HiddenCache};
use super::error::{BuildError, Result, files_error};
use super::wrappers;

/// A build in the tree may run CMake there. The user's cache names the compiler by its full path,
/// which would get round the scripts that add our flags.
pub const IN_TREE_REBUILD: ForcedRebuild = ForcedRebuild::OldObjects { hidden: Some(CACHE) };

/// What the user asks of every build.
#[derive(Default)]
pub struct BuildOptions {
    /// More flags for C and C++, with absolute paths.
    pub cflags: Vec<String>,
    /// More arguments for the build system's own tool.
    pub arguments: Vec<String>,
    /// What will start the program, which tells the MPI library to build it with.
    pub launcher: Vec<String>,
    /// The files that a record rests on besides those that the build names, such as each place
    /// where the looplens.toml is, or could come to be, that gives these options.
    pub config_files: Vec<PathBuf>,
    /// looplens adds nothing of its own to the build. That tells whose fault a failure is.
    pub is_plain: bool,
}

/// What a build of a changed program has that a survey's has not.
pub struct ChangedBuild {
    /// It holds the edits.
    pub view: View,
    /// The folder for the results.
    pub output: PathBuf,
    /// It outlives the job, so that Rust dependencies are built once.
    pub dependency_cache: PathBuf,
    /// More flags for the workspace's own crates.
    pub rustflags: Vec<String>,
    /// If it differs from the user's build only in build files: their hashes in the view.
    pub build_edits: Option<BTreeMap<PathBuf, ContentHash>>,
}

/// Where a build system keeps its state, and so what a build can take over from the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum BuildCache<'a> {
    /// In a folder for each version of the program. A build goes on where the last one ended.
    OwnFolder,
    /// In one folder for all versions. A survey goes on where the last one ended, but a changed
    /// build must be told that its sources are new.
    SharedFolder,
    /// Among the user's files, where it goes by their dates. A survey starts from what the last one
    /// wrote only if that ran the same command, and read nothing that has changed since.
    InTree { command: &'a str },
    /// It compiles everything each time, and its files may include any in the workspace.
    None,
}

pub struct Builder<'a> {
    options: BuildOptions,
    settings: ViewSettings,
    output: PathBuf,
    /// What the tools see, and where their writes go.
    view: Option<View>,
    mode: BuildPurpose,
    build_edits: Option<BTreeMap<PathBuf, ContentHash>>,
    started: SystemTime,
    wanted_program: Option<String>,
    wrappers: Option<Temporary>,
    cancel: &'a Cancel,
    on_output: &'a mut dyn FnMut(&[u8]),
}

enum BuildPurpose {
    Survey { is_up_to_date: bool },
    Changed { dependency_cache: PathBuf, rustflags: Vec<String> },
}

impl<'a> Builder<'a> {
    /// For the user's program as it is.
    pub fn new(
        options: BuildOptions,
        settings: ViewSettings,
        cancel: &'a Cancel,
        on_output: &'a mut dyn FnMut(&[u8]),
    ) -> Self {
        let (output, mode) =
            (settings.own.join("build"), BuildPurpose::Survey { is_up_to_date: false });
        Self {
            options,
            settings,
            output,
            view: None,
            mode,
            build_edits: Some(BTreeMap::new()),
            started: SystemTime::now(),
            wanted_program: None,
            wrappers: None,
            cancel,
            on_output,
        }
    }

    pub fn for_change(self, change: ChangedBuild) -> Self {
        let ChangedBuild { view, output, dependency_cache, rustflags, build_edits } = change;
        let mode = BuildPurpose::Changed { dependency_cache, rustflags };
        Self { view: Some(view), output, mode, build_edits, ..self }
    }

    /// Puts a line of ours among the tools' output.
    pub fn say(&mut self, line: &str) {
        (self.on_output)(format!("looplens: {line}\n").as_bytes());
    }

    /// The files as the last build left them, in which its program must run.
    pub fn into_view(mut self) -> Result<View> {
        self.take_view()
    }

    pub(crate) fn view(&mut self) -> Result<&mut View> {
        let view = self.take_view()?;
        Ok(self.view.insert(view))
    }

    fn take_view(&mut self) -> Result<View> {
        let empty = || View::for_build(&self.settings, &self.output.join("nothing"));
        Ok(self.view.take().map_or_else(empty, Ok)?)
    }

    /// `.looplens/`.
    pub(crate) fn own_folder(&self) -> &Path {
        &self.settings.own
    }

    pub(crate) fn options(&self) -> &BuildOptions {
        &self.options
    }

    pub(crate) fn is_for_change(&self) -> bool {
        matches!(self.mode, BuildPurpose::Changed { .. })
    }

    /// `None` if more is changed than build files, so that the build tells nothing of the user's.
    pub(crate) fn build_edits(&self) -> Option<&BTreeMap<PathBuf, ContentHash>> {
        self.build_edits.as_ref()
    }

    pub fn want_program(&mut self, name: Option<&str>) {
        self.wanted_program = name.map(str::to_owned);
    }

    /// The one that the user has named, which the project may build only with an option.
    pub(crate) fn wanted_program(&self) -> Option<&str> {
        self.wanted_program.as_deref()
    }

    pub(crate) fn started(&self) -> SystemTime {
        self.started
    }

    /// The view holds an earlier job's build, and nothing that it read has changed.
    pub(crate) fn is_up_to_date(&self) -> bool {
        matches!(self.mode, BuildPurpose::Survey { is_up_to_date: true })
    }

    /// `None` in a survey, which adds none.
    pub(crate) fn rustflags(&self) -> Option<&[String]> {
        match &self.mode {
            BuildPurpose::Survey { .. } => None,
            BuildPurpose::Changed { rustflags, .. } => Some(rustflags),
        }
    }

    /// The folder for the results of all projects.
    pub(crate) fn output(&self) -> &Path {
        &self.output
    }

    /// A folder under the output for one project, so that two never share a cache.
    pub(crate) fn folder_for(&self, kind: &str, project: &Path) -> Result<PathBuf> {
        let is_own = self.is_for_change() || self.output.ancestors().nth(2) == Some(project);
        let hash = ContentHash::of(project.as_os_str().as_encoded_bytes());
        let folder =
            self.output.join(if is_own { kind.to_owned() } else { format!("{kind}-{hash}") });
        std::fs::create_dir_all(&folder).map_err(files_error(&folder))?;
        Ok(folder)
    }

    pub(crate) fn dependency_cache(&self, project: &Path) -> Result<PathBuf> {
        match &self.mode {
            BuildPurpose::Survey { .. } => self.folder_for("cargo", project),
            BuildPurpose::Changed { dependency_cache, .. } => Ok(dependency_cache.clone()),
        }
    }

    /// Does `work` in a view with all that the project's last survey wrote and that is still good.
    /// A changed build has its own view.
    pub(crate) fn reusing<T>(
        &mut self,
        cache: BuildCache,
        project: &Path,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.is_for_change() {
            return work(self);
        }
        let BuildCache::InTree { command } = cache else {
            let folder = self.folder_for("beside", project)?;
            self.view = Some(View::for_build_continued(&self.settings, &folder)?);
            return work(self);
        };
        let (folder, key) = (self.folder_for("written", project)?, self.key(command, project));
        let (view, is_up_to_date) = View::for_build_again(&self.settings, &folder, &key)?;
        (self.view, self.mode) = (Some(view), BuildPurpose::Survey { is_up_to_date });
        let result = work(self);
        if let Ok(_) | Err(BuildError::Ambiguous(_) | BuildError::UnknownProgram { .. }) = result {
            self.view()?.keep(&key);
        }
        result
    }

    /// Stands for all that a build rests on besides files.
    fn key(&self, command: &str, project: &Path) -> String {
        let mut environment = BTreeMap::from_iter(std::env::vars_os());
        // A shell sets these afresh for each command.
        environment.retain(|name, _| ["_", "OLDPWD", "PWD", "SHLVL"].iter().all(|it| name != it));
        let inputs = (command, project, &self.options.cflags, &self.options.arguments, environment);
        ContentHash::of(format!("{inputs:?}").as_bytes()).to_string()
    }

    /// Puts scripts that add our flags ahead of the C and C++ compilers on the command's `PATH`.
    /// They are kept under `parent`. `others` are more scripts, each with the compiler that it runs.
    pub(crate) fn wrap_compilers(
        &mut self,
        command: &mut Command,
        parent: &Path,
        others: &[(String, &Path)],
    ) -> Result<()> {
        let mut bin = parent.join("bin");
        // `PATH` cannot name a folder with a colon in its path.
        if std::env::join_paths([parent]).is_err() {
            let folder = Temporary::folder().map_err(files_error(parent))?;
            bin = self.wrappers.insert(folder).path().to_owned();
        }
        // An unconfined build runs in a copy, where CMake would refuse the cache.
        let view = self.view()?;
        let folder = command.get_current_dir().filter(|_| view.is_confined());
        let caches = folder.map_or(Vec::new(), |folder| HiddenCache::all_under(folder, view));
        caches.iter().try_for_each(|cache| cache.restore(view, &bin))?;
        let scripts =
            Vec::from_iter(caches.iter().flat_map(HiddenCache::compilers).chain(others.to_vec()));
        command.env("PATH", wrappers::for_c(&bin, &self.options, &scripts)?);
        Ok(())
    }

    /// The same for rustc, with the script in `folder`. A survey needs none.
    pub(crate) fn wrap_rustc(&self, command: &mut Command, folder: &Path) -> Result<()> {
        if let Some(flags) = self.rustflags() {
            command.env("RUSTC_WORKSPACE_WRAPPER", wrappers::for_rust(folder, flags)?);
        }
        Ok(())
    }

    /// Runs a tool whose output is for the user. `cure` is the advice if it fails.
    pub(crate) fn step(&mut self, command: Command, cure: &'static str) -> Result<()> {
        self.run(command, cure, None)
    }

    /// Runs a tool whose standard output is for us.
    pub(crate) fn ask(&mut self, command: Command, cure: &'static str) -> Result<Vec<u8>> {
        let mut answer = Vec::new();
        self.run(command, cure, Some(&mut answer))?;
        Ok(answer)
    }

    fn run(
        &mut self,
        command: Command,
        cure: &'static str,
        mut answer: Option<&mut Vec<u8>>,
    ) -> Result<()> {
        let (mut log, tool) = (Vec::new(), command.get_program().to_string_lossy().into_owned());
        let view = self.take_view()?;
        let view = self.view.insert(view);
        let mut hear = |stream, bytes: &[u8]| match &mut answer {
            Some(answer) if stream == Stream::Stdout => answer.extend(bytes),
            _ => {
                log.extend(bytes);
                (self.on_output)(bytes);
            }
        };
        let exit =
            view.run(command, self.cancel, |it, halt| run(it, Input::None, halt, &mut hear))??;
        if exit.status.success() {
            return Ok(());
        }
        let log = String::from_utf8_lossy(&log);
        Err(BuildError::of_tool(tool, exit.status, &log, cure, &self.output))
    }
}
