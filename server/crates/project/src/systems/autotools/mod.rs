//! Projects that a `configure` script prepares for make, be that script autoconf's or written by hand.
//!
//! They are configured and built among their sources, in the view. So a tree that the user has
//! configured already is built as it is.

mod automake;
mod configuring;
mod openmp;

use std::path::{Path, PathBuf};

use looplens_source::Language;

use self::automake::{Automake, Kind};
use self::configuring::{Arguments, Freshness};
use super::make::MAKEFILES;
use super::make::running::{self, MakeCall, OtherProgram, SavedFiles};
use crate::build::{BuildCache, BuildError, BuildTarget, Builder, BuiltProgram, Result};
use crate::change::{BuildChange, OpenMpRequest};
use crate::files::FileReader;
use crate::record::BuildDescription;
use crate::system::{About, BuildSystem};

const BUILD_FILES: [&str; 4] = ["Makefile.am", "configure.ac", "configure.in", "configure"];
const CURE: &str = "Mend the error. If the project needs options for `configure`, or a goal for \
    `make`, give them as `build-args` in looplens.toml";

pub struct Autotools;

impl BuildSystem for Autotools {
    fn about(&self) -> About {
        About {
            name: "Autotools",
            build_files: &BUILD_FILES,
            languages: &[Language::C, Language::Cpp],
            tool: "autoreconf",
            how_to_install: "Install autoconf, automake and libtool, to build autotools projects that ship no `configure`.",
            ..About::default()
        }
    }

    fn is_subfolder(&self, folder: &Path) -> bool {
        !is_top(&SavedFiles(None), folder)
    }

    fn is_output(&self, folder: &Path) -> bool {
        [".libs", "autom4te.cache"].iter().any(|name| folder.ends_with(name))
            || folder.join("config.status").exists() && self.is_subfolder(folder)
    }

    fn source_trees(&self, folder: &Path, _: &mut Builder) -> Result<Vec<PathBuf>> {
        Ok(vec![top_of(folder).to_owned()])
    }

    fn programs(&self, folder: &Path, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let top = top_of(folder);
        if !builder.is_up_to_date() {
            running::start_afresh(top, builder)?;
            if !make_as_it_is(top, builder)? {
                configuring::configure(top, builder)?;
                call(top, builder)?.make_default(builder)?;
            }
        }
        call(top, builder)?.programs(builder)
    }

    /// Make only looks at the dates of the files from which the others are generated.
    fn describe(&self, folder: &Path, builder: &mut Builder) -> Result<Option<BuildDescription>> {
        let top = top_of(folder);
        let mut also = Vec::from_iter(BUILD_FILES.map(|name| top.join(name)));
        let makefiles = builder.view()?.steering_files().filter(|it| it.ends_with("Makefile"));
        also.extend(makefiles.map(|it| it.with_added_extension("in")).filter(|it| it.exists()));
        call(top, builder)?.describe(also, builder)
    }

    fn cache(&self) -> BuildCache<'_> {
        BuildCache::InTree { command: "configure" }
    }

    fn build(
        &self,
        folder: &Path,
        target: BuildTarget,
        builder: &mut Builder,
    ) -> Result<BuiltProgram> {
        call(top_of(folder), builder)?.build(target, builder)
    }

    fn openmp_edits(&self, request: &OpenMpRequest) -> Vec<BuildChange> {
        let top = request.file.folders().find(|folder| is_top(request.file.files, folder));
        top.map(|top| openmp::edits(request, top)).unwrap_or_default()
    }
}

fn is_top(files: &dyn FileReader, folder: &Path) -> bool {
    BUILD_FILES[1..].iter().any(|name| files.exists(&folder.join(name)))
}

fn top_of(folder: &Path) -> &Path {
    folder.ancestors().find(|it| is_top(&SavedFiles(None), it)).unwrap_or(folder)
}

/// Says whether the makefile that is there has done, so that nothing needs to be configured.
fn make_as_it_is(top: &Path, builder: &mut Builder) -> Result<bool> {
    let has_options = !Arguments::of(top, builder)?.for_configure.is_empty();
    let files = SavedFiles(Some(builder.view()?));
    let has_makefile = MAKEFILES.iter().any(|name| files.exists(&top.join(name)));
    let is_fresh = Freshness::of(&files, top) != Freshness::NeedsUs
        && !configuring::has_newer_template(&files, top);
    let call = call(top, builder)?;
    if !has_makefile || !is_fresh || has_options || call.misses_a_file {
        return Ok(false);
    }
    match call.make_default(builder) {
        Ok(()) | Err(BuildError::Failed { .. }) if !running::has_compiled(builder)? => Ok(false),
        made => made.map(|()| true),
    }
}

fn call<'a>(top: &'a Path, builder: &mut Builder) -> Result<MakeCall<'a>> {
    let mut arguments = Arguments::of(top, builder)?.for_make;
    let view = builder.view()?;
    let files = SavedFiles(Some(view));
    let Some(automake) = Automake::read(&files, top, []) else {
        return Ok(MakeCall::by_dry_run(top, arguments, CURE, view));
    };
    if Freshness::of(&files, top) != Freshness::MakeSeesToIt {
        // A checkout leaves the dates in any order, and make would call tools that may not be here.
        let tools = ["ACLOCAL", "AUTOCONF", "AUTOHEADER", "AUTOMAKE", "MAKEINFO"];
        arguments.splice(..0, tools.map(|tool| format!("{tool}=true")));
    }
    let others = automake.targets.iter().filter(|it| it.kind == Kind::OtherProgram).map(|target| {
        let folder = automake.files[target.file].folder();
        let inside = Path::new(".").join(folder.strip_prefix(top).unwrap_or(folder));
        let goal = vec!["-C".into(), inside.display().to_string(), target.name.clone()];
        OtherProgram { path: folder.join(&target.name), goal }
    });
    Ok(MakeCall {
        is_orderly: true,
        names_its_sources: true,
        others: others.collect(),
        files: automake.sources().map(Path::to_owned).collect(),
        ..MakeCall::new(top, arguments, CURE)
    })
}
