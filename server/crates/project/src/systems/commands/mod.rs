//! The user's own `build` and `run` commands, from looplens.toml.

use std::path::Path;
use std::process::Command;

use crate::build::{BuildCache, BuildTarget, Builder, BuiltProgram, Result};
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
        let mut command = Command::new("sh");
        command.args(["-c", &self.build]).current_dir(folder);
        if builder.is_for_change() {
            let output = builder.output().to_owned();
            builder.wrap_compilers(&mut command, &output, &[])?;
            builder.wrap_rustc(&mut command, &output)?;
        }
        builder.step(command, CURE)?;
        Ok(target.program)
    }
}
