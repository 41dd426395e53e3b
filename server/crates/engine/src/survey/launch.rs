//! Builds a target, and puts together the command that runs it.

use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::{Builder, Built, Input, quote};

use super::target::Recipe;
use super::{SurveyError, SurveyRequest};
use crate::{Config, Workspace};

pub(super) struct Launch {
    pub command: Command,
    pub input: Input,
    /// The command as the user would know it.
    pub label: String,
}

impl Launch {
    pub fn prepare(
        workspace: &Workspace,
        request: &SurveyRequest,
        config: &Config,
        builder: &mut Builder,
    ) -> Result<Self, SurveyError> {
        let own_folder = config.folder.as_deref().unwrap_or(workspace.root());
        let (name, mut built) = match Recipe::of(workspace, &request.target, config, builder)? {
            Recipe::Executable(executable) => {
                let name = executable.file_name().unwrap_or_default().to_string_lossy();
                (quote(&[name]), Built { executable, ..Built::default() })
            }
            Recipe::Project { project, name } => {
                let (program, built) = builder.build(&project, name.as_deref())?;
                (quote(&[program.name]), built)
            }
            Recipe::Commands { build, run } => {
                build.map(|script| builder.run_script(&script, own_folder)).transpose()?;
                (run.clone(), shell(&run, own_folder))
            }
        };
        let arguments =
            if request.arguments.is_empty() { &config.args } else { &request.arguments };
        // Paths among typed arguments must mean what they did where they were typed.
        if config.run.is_none() && request.arguments.iter().any(|a| names_file(workspace, a)) {
            built.directory = None;
        }
        let directory = config.directory.as_ref().map(|directory| own_folder.join(directory));
        let directory = directory.or(built.directory).unwrap_or(workspace.root().to_owned());
        if !directory.is_dir() {
            return Err(SurveyError::NoDirectory(directory));
        }

        let mut words = request.launcher.iter().map(PathBuf::from).chain([built.executable]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).args(built.arguments).args(arguments).current_dir(directory);
        command.envs(built.environment).envs(&config.env);
        let input = config.stdin.as_ref().map(|file| Input::File(own_folder.join(file)));
        let label = format!("{} {name} {}", quote(&request.launcher), quote(arguments));
        Ok(Self {
            command,
            input: input.unwrap_or(request.input.clone()),
            label: label.trim().into(),
        })
    }
}

fn shell(script: &str, folder: &Path) -> Built {
    Built {
        executable: "sh".into(),
        arguments: vec!["-c".into(), format!("{} \"$@\"", script.trim_end()), "sh".into()],
        environment: Vec::new(),
        directory: Some(folder.to_owned()),
    }
}

/// It is a relative path that exists, alone or as an option's value.
fn names_file(workspace: &Workspace, argument: &str) -> bool {
    let path = Path::new(argument.rsplit('=').next().unwrap_or(argument));
    path.is_relative() && path != "" && workspace.root().join(path).exists()
}
