//! Builds a project optimised, with debug information and frame pointers. Every build tool runs in
//! a view, so the user's files are left as they are. Building knows nothing of sampling.

mod cargo;
mod cmake;
mod make;
mod mpi;
mod sources;
mod wrappers;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_source::ContentHash;

pub use self::mpi::is_mpi_launcher;
pub(crate) use self::sources::compiler;
use crate::{Bounds, Cancel, ConfineError, Input, ProcessError, Stream, Temporary, View, run};

/// Frame pointers let the kernel walk past a frame too large to copy.
const DEBUG_FLAGS: [&str; 2] = ["-g", "-fno-omit-frame-pointer"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Project {
    /// Compiled into one program, named after the first.
    Sources(Vec<PathBuf>),
    Cargo(PathBuf),
    CMake(PathBuf),
    Make(PathBuf),
}

/// One of the programs that a project can build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// Unique in its project.
    pub name: String,
    /// "Cargo example", "CMake target".
    pub kind: &'static str,
    /// It may be chosen without being named, if it is the only one that may.
    pub is_default: bool,
    /// Its first source file, where the build system tells.
    pub source: Option<PathBuf>,
}

/// A program, and what it needs to start.
#[derive(Clone, Debug, Default)]
pub struct Built {
    pub executable: PathBuf,
    pub arguments: Vec<String>,
    pub environment: Vec<(&'static str, OsString)>,
    /// Where its build system would run it.
    pub directory: Option<PathBuf>,
    /// Not even a plain survey's run may change what is in that folder.
    pub spares_directory: bool,
}

pub struct Builder<'a> {
    /// The folder for a build's results.
    pub output: PathBuf,
    /// More flags for C and C++, with absolute paths.
    pub cflags: Vec<String>,
    /// More arguments for `cargo build`, for `make`, or for CMake when it configures.
    pub arguments: Vec<String>,
    /// What will start the program, which tells the MPI library to build it with.
    pub launcher: Vec<String>,
    scratch: Option<InScratch>,
    bounds: Bounds,
    /// What the tools see, and where their writes go.
    view: Option<View>,
    /// The view holds an earlier job's build, and nothing that it read has changed.
    is_up_to_date: bool,
    wrappers: Option<Temporary>,
    cancel: &'a Cancel,
    on_output: &'a mut dyn FnMut(&[u8]),
}

/// As gcc, its linker, make and Cargo say it.
const SIGNS_OF_A_KILL: [&str; 4] =
    ["Killed signal terminated", "terminated with signal 9", "] Killed", "signal: 9, SIGKILL"];

/// What a changed build has that a survey's has not.
pub struct InScratch {
    /// Cargo's target folder, which outlives the job, so that dependencies are built once.
    pub cargo_target: PathBuf,
    /// More flags for the workspace's own crates.
    pub rustflags: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("the build failed in {tool}{}\n{cure}", first_error.as_ref().map_or(".".into(), |line| format!(": {line}")))]
    Failed { tool: String, first_error: Option<String>, cure: &'static str },
    #[error("the build was killed in {0}, perhaps for lack of memory. Run it again")]
    Killed(String),
    #[error(
        "the project in {} builds no program. Add one that calls its code, or name its goal \
         with `build-args` in looplens.toml",
        .0.display()
    )]
    NoProgram(PathBuf),
    #[error(
        "the project has several programs. Choose one with --program, or `program` in looplens.toml: {}",
        .0.join(", ")
    )]
    Ambiguous(Vec<String>),
    #[error("the project has no program named {name}. It has: {}", known.join(", "))]
    UnknownProgram { name: String, known: Vec<String> },
    #[error("cannot understand what {tool} says of the project: {cause}. Update {tool}")]
    Description { tool: &'static str, cause: serde_json::Error },
    #[error("cannot prepare {} for the build: {cause}. Check its permissions and the free space", path.display())]
    Files { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Confine(#[from] ConfineError),
    #[error(transparent)]
    Process(#[from] ProcessError),
}

impl Built {
    /// A shell command, which gets the arguments at its end.
    pub fn script(script: &str, folder: &Path) -> Self {
        Self {
            executable: "sh".into(),
            arguments: vec!["-c".into(), format!("{} \"$@\"", script.trim_end()), "sh".into()],
            directory: Some(folder.to_owned()),
            ..Self::default()
        }
    }
}

impl Project {
    /// The project whose build file lies in this folder.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let has = |name: &str| folder.join(name).is_file();
        if has("Cargo.toml") {
            Some(Self::Cargo(folder.to_owned()))
        } else if has("CMakeLists.txt") {
            Some(Self::CMake(folder.to_owned()))
        } else {
            make::MAKEFILES.into_iter().any(has).then(|| Self::Make(folder.to_owned()))
        }
    }
}

impl<'a> Builder<'a> {
    pub fn new(bounds: Bounds, cancel: &'a Cancel, on_output: &'a mut dyn FnMut(&[u8])) -> Self {
        Self {
            output: bounds.own.join("build"),
            cflags: Vec::new(),
            arguments: Vec::new(),
            launcher: Vec::new(),
            scratch: None,
            bounds,
            view: None,
            is_up_to_date: false,
            wrappers: None,
            cancel,
            on_output,
        }
    }

    /// For a changed build, whose edits are in the view.
    pub fn in_scratch(self, view: View, scratch: InScratch) -> Self {
        Self { view: Some(view), scratch: Some(scratch), ..self }
    }

    /// The files as the last build left them, in which its program must run.
    pub fn into_view(mut self) -> Result<View, BuildError> {
        self.view().cloned()
    }

    /// CMake must configure the project to tell, and Make must build it.
    pub fn programs(&mut self, project: &Project) -> Result<Vec<Program>, BuildError> {
        fn only<T>(found: Vec<(Program, T)>) -> Vec<Program> {
            found.into_iter().map(|(program, _)| program).collect()
        }
        match project {
            Project::Sources(files) => Ok(vec![sources::program(files)]),
            Project::Cargo(folder) => cargo::programs(self, folder).map(only),
            Project::CMake(folder) => {
                self.continue_build(folder)?;
                cmake::programs(self, folder).map(only)
            }
            Project::Make(folder) => {
                self.on_earlier_build(folder, project, |it| make::programs(it, folder).map(only))
            }
        }
    }

    /// Without a name, the project must have one obvious program.
    pub fn build(
        &mut self,
        project: &Project,
        name: Option<&str>,
    ) -> Result<(Program, Built), BuildError> {
        match project {
            Project::Make(folder) => {
                return self.on_earlier_build(folder, project, |it| it.build_now(project, name));
            }
            Project::Cargo(folder) | Project::CMake(folder) => self.continue_build(folder)?,
            Project::Sources(files) => self.continue_build(&files[0])?,
        }
        self.build_now(project, name)
    }

    fn build_now(
        &mut self,
        project: &Project,
        name: Option<&str>,
    ) -> Result<(Program, Built), BuildError> {
        Ok(match project {
            Project::Sources(files) => (sources::program(files), sources::build(self, files)?),
            Project::Cargo(folder) => {
                let (program, target) = choose(cargo::programs(self, folder)?, name, folder)?;
                (program, cargo::build(self, folder, &target)?)
            }
            Project::CMake(folder) => {
                let (program, built) = choose(cmake::programs(self, folder)?, name, folder)?;
                let built = cmake::build(self, folder, &program, built)?;
                (program, built)
            }
            Project::Make(folder) => choose(make::programs(self, folder)?, name, folder)?,
        })
    }

    /// A survey's build by a tool that has a folder of its own goes on where the last one ended.
    fn continue_build(&mut self, project: &Path) -> Result<(), BuildError> {
        if self.scratch.is_none() {
            let folder = self.folder_for("beside", project)?;
            self.view = Some(View::for_build_continued(&self.bounds, &folder)?);
        }
        Ok(())
    }

    /// Any other starts from what the last one wrote only if nothing that it rests on has changed.
    fn on_earlier_build<T>(
        &mut self,
        project: &Path,
        recipe: &dyn Debug,
        work: impl FnOnce(&mut Self) -> Result<T, BuildError>,
    ) -> Result<T, BuildError> {
        if self.scratch.is_some() {
            return work(self);
        }
        let mut environment = BTreeMap::from_iter(std::env::vars_os());
        // A shell sets these afresh for each command.
        environment.retain(|name, _| ["_", "OLDPWD", "PWD", "SHLVL"].iter().all(|it| name != it));
        let inputs = format!("{recipe:?} {:?} {:?} {environment:?}", self.cflags, self.arguments);
        let key = ContentHash::of(inputs.as_bytes()).to_string();
        let folder = self.folder_for("written", project)?;
        let (view, is_up_to_date) = View::for_build_again(&self.bounds, &folder, &key)?;
        (self.view, self.is_up_to_date) = (Some(view), is_up_to_date);
        let result = work(self);
        if let Ok(_) | Err(BuildError::Ambiguous(_) | BuildError::UnknownProgram { .. }) = result {
            self.view()?.keep(&key);
        }
        result
    }

    fn view(&mut self) -> Result<&mut View, BuildError> {
        let empty = || View::for_build(&self.bounds, &self.output.join("nothing"));
        let view = self.view.take().map_or_else(empty, Ok)?;
        Ok(self.view.insert(view))
    }

    /// The folders that hold a project's sources.
    pub fn trees(&mut self, project: &Project) -> Result<Vec<PathBuf>, BuildError> {
        Ok(match project {
            Project::Sources(files) => {
                files.iter().flat_map(|it| it.parent()).map(Into::into).collect()
            }
            Project::Cargo(folder) => vec![cargo::metadata(self, folder)?.workspace_root.into()],
            Project::CMake(folder) | Project::Make(folder) => vec![folder.clone()],
        })
    }

    pub fn cargo_target(&self, project: &Path) -> Result<PathBuf, BuildError> {
        match &self.scratch {
            Some(scratch) => Ok(scratch.cargo_target.clone()),
            None => self.folder_for("cargo", project),
        }
    }

    /// Runs the user's own build command.
    pub fn run_script(&mut self, script: &str, folder: &Path) -> Result<(), BuildError> {
        let cure = "Mend the error, or the `build` command in looplens.toml";
        let mut command = Command::new("sh");
        let bin = self.folder_for_wrappers(self.output.clone())?;
        if let Some(scratch) = &self.scratch {
            command.env("PATH", wrappers::for_c(&bin, &self.cflags, &[])?);
            command.env(
                "RUSTC_WORKSPACE_WRAPPER",
                wrappers::for_rust(&self.output, &scratch.rustflags)?,
            );
        }
        command.args(["-c", script]).current_dir(folder);
        self.on_earlier_build(folder, &script, |builder| builder.step(command, cure))
    }

    fn step(&mut self, command: Command, cure: &'static str) -> Result<(), BuildError> {
        self.run(command, cure, None)
    }

    /// Runs a tool whose standard output is for us.
    fn ask(&mut self, command: Command, cure: &'static str) -> Result<Vec<u8>, BuildError> {
        let mut answer = Vec::new();
        self.run(command, cure, Some(&mut answer))?;
        Ok(answer)
    }

    fn run(
        &mut self,
        command: Command,
        cure: &'static str,
        mut answer: Option<&mut Vec<u8>>,
    ) -> Result<(), BuildError> {
        let (mut log, tool) = (Vec::new(), command.get_program().to_string_lossy().into_owned());
        self.view()?;
        let Self { view: Some(view), cancel, on_output, .. } = self else { unreachable!() };
        let mut hear = |stream, bytes: &[u8]| match &mut answer {
            Some(answer) if stream == Stream::Stdout => answer.extend(bytes),
            _ => {
                log.extend(bytes);
                on_output(bytes);
            }
        };
        let exit =
            view.run(command, cancel, |it, halt| run(it, Input::None, halt, &mut hear))??;
        if exit.status.success() {
            return Ok(());
        }
        // The code is not at fault, and a trial must not be told that its fix does not build.
        let words = String::from_utf8_lossy(&log);
        if words.contains("No space left on device") {
            return Err(files_error(&self.output)(io::Error::from_raw_os_error(libc::ENOSPC)));
        }
        if exit.status.code().is_none() || SIGNS_OF_A_KILL.iter().any(|it| words.contains(it)) {
            return Err(BuildError::Killed(tool));
        }
        Err(BuildError::Failed { tool, first_error: first_error(&log), cure })
    }

    /// `PATH` cannot name a folder with a colon in its path.
    fn folder_for_wrappers(&mut self, parent: PathBuf) -> Result<PathBuf, BuildError> {
        if std::env::join_paths([&parent]).is_ok() {
            return Ok(parent.join("bin"));
        }
        let folder = Temporary::folder().map_err(files_error(&parent))?;
        Ok(self.wrappers.insert(folder).path().to_owned())
    }

    /// A folder under the output for one project, so that two never share a cache.
    fn folder_for(&self, kind: &str, project: &Path) -> Result<PathBuf, BuildError> {
        let is_own = self.scratch.is_some() || self.output.ancestors().nth(2) == Some(project);
        let hash = ContentHash::of(project.as_os_str().as_encoded_bytes());
        let folder =
            self.output.join(if is_own { kind.to_owned() } else { format!("{kind}-{hash}") });
        std::fs::create_dir_all(&folder).map_err(files_error(&folder))?;
        Ok(folder)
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

fn choose<T>(
    mut found: Vec<(Program, T)>,
    name: Option<&str>,
    folder: &Path,
) -> Result<(Program, T), BuildError> {
    let known: Vec<_> = found.iter().map(|(program, _)| program.name.clone()).collect();
    if found.len() > 1 || name.is_some() {
        found.retain(|(program, _)| name.map_or(program.is_default, |name| program.name == name));
    }
    match (found.pop(), name) {
        (Some(only), _) if found.is_empty() => Ok(only),
        _ if known.is_empty() => Err(BuildError::NoProgram(folder.to_owned())),
        (_, Some(name)) => Err(BuildError::UnknownProgram { name: name.to_owned(), known }),
        (_, None) => Err(BuildError::Ambiguous(known)),
    }
}

fn first_error(log: &[u8]) -> Option<String> {
    let log = String::from_utf8_lossy(log);
    let signs = [
        "error:",
        "error[",
        "undefined reference",
        "CMake Error",
        ": *** ",
        "not found",
        "No such file",
    ];
    let line = log.lines().find(|line| signs.iter().any(|sign| line.contains(sign)))?;
    Some(line.trim().chars().take(400).collect())
}

pub(crate) fn files_error(path: &Path) -> impl Fn(io::Error) -> BuildError {
    move |cause| BuildError::Files { path: path.to_owned(), cause }
}

/// Words as a shell would read them back.
pub fn quote<S: AsRef<str>>(words: &[S]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
