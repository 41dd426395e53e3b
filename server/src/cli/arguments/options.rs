//! The options that several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use looplens_analysis::{Settings, Workspace, split_words};
use looplens_host::Input;
use looplens_jobs::asking::AskOptions;
use looplens_jobs::run::{RunRequest, RunTarget, build_system_named};
use looplens_report::Reporter;

use crate::cli::output::Format;

/// What every command that reports on source code takes.
#[derive(Args)]
pub struct Common {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    flags: CompilerFlags,
}

impl Common {
    pub fn reporter(&self) -> Result<Reporter> {
        self.flags.reporter()
    }
}

#[derive(Args)]
pub struct MachineOption {
    /// The machine to model, from `looplens machine --output FILE` [default: this one]
    #[arg(long = "machine", id = "machine", value_name = "FILE")]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct CompilerFlags {
    /// Compiler flags for C and C++, such as "-Iinclude -DN=100"
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Vec<String>,
    /// Which to use where a folder has several: cargo, cmake, meson, autotools or make
    #[arg(long, value_name = "NAME", value_parser = build_system_named)]
    build_system: Option<&'static str>,
}

impl CompilerFlags {
    /// On the working directory, with these flags.
    pub fn reporter(&self) -> Result<Reporter> {
        let cflags = split_words(&self.cflags.join(" "))
            .map_err(|cause| anyhow!("cannot read --cflags: {cause}"))?;
        let root = std::env::current_dir().context("cannot find the working directory")?;
        let build_system = self.build_system.map(str::to_owned);
        Ok(Reporter::new(&root, Settings { cflags, build_system, ..Settings::default() }))
    }
}

/// Whether a command that only reads may run the build.
#[derive(Args)]
pub struct BuildOption {
    /// Run the project's build, confined, to learn its real flags and to prove an edit to it
    #[arg(long)]
    build: bool,
    /// With --build: build without confinement, so that your files can be changed
    #[arg(long, requires = "build")]
    unconfined: bool,
}

impl BuildOption {
    pub fn asking(&self) -> Option<AskOptions> {
        let is_unconfined = self.unconfined;
        self.build.then(|| AskOptions { is_unconfined, retries: true, ..AskOptions::default() })
    }
}

/// How to run the program that a loop belongs to.
#[derive(Args)]
pub struct LoopRunOptions {
    /// What to build and run [default: the project that owns the file, or else the file alone]
    #[arg(long, value_name = "TARGET")]
    target: Option<PathBuf>,
    #[command(flatten)]
    run: LaunchOptions,
}

impl LoopRunOptions {
    pub fn request(&self, workspace: &Workspace, file: &Path) -> Result<RunRequest> {
        let path = self.target.clone().unwrap_or_else(|| RunTarget::owning(workspace, file).path);
        Ok(RunRequest { file: Some(file.to_owned()), ..self.run.request(path, Input::recorded())? })
    }

    /// How to ask the build before a loop or a fix is chosen.
    pub fn asking(&self, workspace: &Workspace) -> Option<AskOptions> {
        let project = self.target.as_ref().map(|it| workspace.resolve(it));
        let is_unconfined = self.run.unconfined;
        Some(AskOptions { is_unconfined, retries: true, project, ..AskOptions::default() })
    }
}

/// A target, and how to run it.
#[derive(Args)]
pub struct TargetOptions {
    /// A source file, or the folder of a Cargo, CMake, Meson, autotools or Make project. `survey` and `scale` also take an executable
    #[arg(default_value = ".")]
    target: PathBuf,
    #[command(flatten)]
    run: LaunchOptions,
}

impl TargetOptions {
    pub fn request(&self, input: Input) -> Result<RunRequest> {
        self.run.request(self.target.clone(), input)
    }
}

#[derive(Args)]
struct LaunchOptions {
    /// Which of the project's programs to run
    #[arg(long, value_name = "NAME")]
    program: Option<String>,
    /// A command that starts the program, such as "mpirun -n 4"
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// Build and run without confinement, so that your files can be changed
    #[arg(long)]
    unconfined: bool,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

impl LaunchOptions {
    fn request(&self, path: PathBuf, input: Input) -> Result<RunRequest> {
        Ok(RunRequest {
            target: RunTarget { path, name: self.program.clone() },
            file: None,
            root: None,
            arguments: self.arguments.clone(),
            launcher: split_words(self.launcher.as_deref().unwrap_or_default())
                .map_err(|cause| anyhow!("cannot read --launcher: {cause}"))?,
            input,
            is_unconfined: self.unconfined,
        })
    }
}
