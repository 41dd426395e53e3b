//! Make projects. A Makefile fixes its own flags, so scripts ahead of the compilers on `PATH` add
//! ours. Its programs are those that it writes, and those that a dry run shows under other goals.

mod dry_run;
mod goals;
pub mod openmp;
mod pinned;
pub mod running;
pub mod syntax;

use std::path::Path;

use looplens_source::Language;

use self::dry_run::{DryRun, Tree};
use self::running::{MakeCall, SavedFiles};
use crate::build::{BuildCache, BuildTarget, Builder, BuiltProgram, Result};
use crate::change::{BuildChange, OpenMpRequest};
use crate::record::BuildDescription;
use crate::system::{About, BuildSystem};

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const CURE: &str = "Mend the error. If a plain `make` will not do, give its goal and variables as \
    `build-args` in looplens.toml, or your own `build` and `run` commands";
/// How far up a makefile is looked for that starts this one.
const FARTHEST_PARENT: usize = 3;

pub struct Make;

impl BuildSystem for Make {
    fn about(&self) -> About {
        About {
            name: "Make",
            build_files: &MAKEFILES,
            languages: &[Language::C, Language::Cpp],
            tool: "make",
            how_to_install: "Install make, to build Make and CMake projects.",
            ..About::default()
        }
    }

    /// A make further up starts this one, which gets variables from it or builds no program.
    fn is_subfolder(&self, folder: &Path) -> bool {
        let tree = Tree::new(&SavedFiles(None), Vec::new());
        let above = folder.ancestors().skip(1).take(FARTHEST_PARENT);
        above.filter_map(|top| DryRun::of_default_goal(&tree, top)).any(|run| {
            let is_here = |at: usize| run.makefiles[at].invocation.folder == folder;
            let mut here = run.commands.iter().filter(|it| is_here(it.makefile));
            let Some(first) = here.clone().next() else { return false };
            let given = &run.makefiles[first.makefile].invocation;
            !(given.command_line.is_empty() && given.environment.is_empty())
                || here.all(|command| run.program_of(command).is_none())
        })
    }

    fn programs(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let call = call(folder, builder)?;
        if !builder.is_up_to_date() {
            running::start_afresh(folder, builder)?;
            call.make_default(builder)?;
        }
        call.programs(builder)
    }

    fn describe(&self, folder: &Path, builder: &mut Builder) -> Result<Option<BuildDescription>> {
        let call = call(folder, builder)?;
        let mut found = call.describe(MAKEFILES.map(|name| folder.join(name)).into(), builder)?;
        // A user who names a goal builds with that one.
        let names_goal = call.arguments.iter().any(|it| !it.contains('=') && !it.starts_with('-'));
        if let Some(BuildDescription { record, .. }) = found.as_mut().filter(|_| !names_goal) {
            let files = SavedFiles(Some(builder.view()?));
            goals::add_steps(record, &Tree::new(&files, Vec::new()), folder);
        }
        Ok(found)
    }

    fn cache(&self) -> BuildCache<'_> {
        BuildCache::InTree { command: "make" }
    }

    fn build(
        &self,
        folder: &Path,
        target: BuildTarget,
        builder: &mut Builder,
    ) -> Result<BuiltProgram> {
        call(folder, builder)?.build(target, builder)
    }

    fn openmp_edits(&self, request: &OpenMpRequest) -> Vec<BuildChange> {
        openmp::edits(request, None)
    }
}

fn call<'a>(folder: &'a Path, builder: &mut Builder) -> Result<MakeCall<'a>> {
    let arguments = builder.options().arguments.clone();
    Ok(MakeCall::by_dry_run(folder, arguments, CURE, builder.view()?))
}
