//! The user's own `build` and `run` commands, from looplens.toml.

use std::path::Path;
use std::process::Command;

use looplens_host::{ForcedRebuild, View};

use crate::build::{BuildCache, BuildTarget, Builder, BuiltProgram, Result};
use crate::record::{BuildDescription, journal};
use crate::system::{About, BuildSystem};

const CURE: &str = "Mend the error, or the `build` command in looplens.toml";

pub struct Commands {
    pub build: String,
    pub run: String,
}

impl BuildSystem for Commands {
    fn about(&self) -> About {
        About { name: "looplens.toml", ..About::default() }
    }

    fn programs(&self, folder: &Path, _: &mut Builder) -> Result<Vec<BuildTarget>> {
        let program = BuiltProgram::script(&self.run, folder);
        Ok(vec![BuildTarget::only(program)])
    }

    fn cache(&self) -> BuildCache<'_> {
        BuildCache::InTree { command: &self.build }
    }

    /// A survey leaves the flags to the user. A changed build must add its own.
    fn build(
        &self,
        folder: &Path,
        target: BuildTarget,
        builder: &mut Builder,
    ) -> Result<BuiltProgram> {
        self.run_build(folder, builder).map(|()| target.program)
    }

    /// A survey's build leaves out what the user has compiled already, and then tells too little.
    /// One that is run only in order to ask compiles everything.
    fn describe(&self, folder: &Path, builder: &mut Builder) -> Result<Option<BuildDescription>> {
        let is_whole = |view: &View| {
            let recorder = journal::recorder(view);
            !recorder.has_foreign_object && !recorder.record.compiles.is_empty()
        };
        let view = builder.view()?;
        if !view.is_confined() || view.journal().has_run && !is_whole(view) {
            return Ok(None);
        } else if !is_whole(view) {
            view.force_rebuild(ForcedRebuild::OldObjects { hidden: None });
            self.run_build(folder, builder)?;
        }
        Ok(Some(journal::describe(builder.view()?, [])))
    }
}

impl Commands {
    fn run_build(&self, folder: &Path, builder: &mut Builder) -> Result<()> {
        let mut command = Command::new("sh");
        command.args(["-c", &self.build]).current_dir(folder);
        if builder.is_for_change() {
            let output = builder.output().to_owned();
            builder.wrap_compilers(&mut command, &output, &[])?;
            builder.wrap_rustc(&mut command, &output)?;
        }
        builder.step(command, CURE)
    }
}
