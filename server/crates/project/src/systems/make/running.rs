//! Runs make in a view, and finds the programs that it has built or could build.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use looplens_host::{View, is_program};
use looplens_source::{SourceFile, is_translation_unit};

use super::MAKEFILES;
use super::dry_run::{DryRun, Tree};
use super::pinned::PinnedCompiler;
use crate::build::wrappers::{prepend, step_with_journal};
use crate::build::{
    BuildError, BuildTarget, Builder, BuiltProgram, IN_TREE_REBUILD, Result, files_error,
    is_named_like_a_test,
};
use crate::files::FileReader;
use crate::record::{BuildDescription, journal};

const LARGEST_MAKEFILE: u64 = 8 << 20;
/// With fewer commands, running them side by side gains nothing.
const FEWEST_IN_PARALLEL: usize = 4;
const SIDE_FOLDERS: [&str; 6] = ["test", "tests", "testsuite", "example", "examples", "doc"];

/// How make is run for one project.
pub struct MakeCall<'a> {
    pub folder: &'a Path,
    pub arguments: Vec<String>,
    pub cure: &'static str,
    /// Its rules seem to tell all that they need, so that they may run side by side.
    pub is_orderly: bool,
    /// The default goal is known to link no program.
    pub builds_no_program: bool,
    /// Each rule names all its sources, so a program that is not built again is none of make's.
    pub names_its_sources: bool,
    /// A file that the makefile includes is not there.
    pub misses_a_file: bool,
    /// The programs that the default goal leaves out.
    pub others: Vec<OtherProgram>,
    /// The makefiles, as far as their text tells.
    pub files: Vec<PathBuf>,
    /// The patterns by which they look for more.
    pub sought: Vec<PathBuf>,
    /// Those of the files that the first one includes.
    pub included: Vec<PathBuf>,
}

pub struct OtherProgram {
    pub path: PathBuf,
    /// The arguments that make `make` build it.
    pub goal: Vec<String>,
}

/// The files as they are saved, or as a view has them.
pub struct SavedFiles<'a>(pub Option<&'a View>);

impl SavedFiles<'_> {
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.0.map_or(Some(path.to_owned()), |view| view.locate(path))
    }
}

impl FileReader for SavedFiles<'_> {
    fn exists(&self, path: &Path) -> bool {
        self.locate(path).is_some_and(|real| real.is_file())
    }

    fn read(&self, path: &Path) -> Result<Arc<SourceFile>, String> {
        let is_fit = |real: &PathBuf| {
            real.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_MAKEFILE)
        };
        let bytes = self.locate(path).filter(is_fit).and_then(|real| fs::read(real).ok());
        let bytes = bytes.ok_or_else(|| format!("cannot read {}", path.display()))?;
        Ok(Arc::new(SourceFile::new(path, bytes)))
    }

    fn display_path(&self, path: &Path) -> String {
        path.display().to_string()
    }
}

/// Makes the build that follows compile everything. A changed build's view does so already.
pub fn start_afresh(folder: &Path, builder: &mut Builder) -> Result<()> {
    if !builder.is_for_change() {
        builder.view()?.force_rebuild(IN_TREE_REBUILD);
        builder.view()?.copy_if_unconfined(&[folder.to_owned()]);
    }
    Ok(())
}

pub fn has_compiled(builder: &mut Builder) -> Result<bool> {
    Ok(!journal::recorder(builder.view()?).record.compiles.is_empty())
}

impl<'a> MakeCall<'a> {
    /// For makefiles of which nothing is known.
    pub fn new(folder: &'a Path, arguments: Vec<String>, cure: &'static str) -> Self {
        let (is_orderly, builds_no_program, misses_a_file, others, files) = Default::default();
        Self {
            folder,
            arguments,
            cure,
            names_its_sources: false,
            included: Vec::new(),
            sought: Vec::new(),
            is_orderly,
            builds_no_program,
            misses_a_file,
            others,
            files,
        }
    }

    pub fn by_dry_run(
        folder: &'a Path,
        arguments: Vec<String>,
        cure: &'static str,
        view: &View,
    ) -> Self {
        let files = SavedFiles(Some(view));
        let run =
            DryRun::of(&Tree::new(&files, Vec::new()), folder, &arguments).unwrap_or_default();
        let (plain, rest): (Vec<_>, Vec<_>) = run.commands.iter().partition(|it| it.goal.is_none());
        let mut known = BTreeSet::from_iter(plain.iter().filter_map(|it| run.program_of(it)));
        let builds_no_program = known.is_empty();
        let others = rest.into_iter().filter_map(|command| {
            let path = run.program_of(command).filter(|it| known.insert(it.clone()))?;
            let (makefile, goal) = command.goal.clone()?;
            let start = if makefile == 0 {
                Vec::new()
            } else {
                run.makefiles[makefile].invocation.arguments(folder)
            };
            Some(OtherProgram { path, goal: [start, vec![goal]].concat() })
        });
        let others = Vec::from_iter(others);
        let sources = run.makefiles.iter().flat_map(|it| &it.sources);
        Self {
            is_orderly: !run.has_side_effects && plain.len() >= FEWEST_IN_PARALLEL,
            builds_no_program: builds_no_program && !others.is_empty(),
            misses_a_file: run.makefiles.first().is_some_and(|it| it.misses_a_file),
            others,
            included: run
                .makefiles
                .iter()
                .take(1)
                .flat_map(|it| &it.sources[1..])
                .map(|it| it.path().to_owned())
                .collect(),
            sought: run.makefiles.iter().flat_map(|it| it.sought.clone()).collect(),
            files: sources.map(|it| it.path().to_owned()).collect(),
            ..Self::new(folder, arguments, cure)
        }
    }

    pub fn make_default(&self, builder: &mut Builder) -> Result<()> {
        let is_wanted = |builder: &mut Builder| {
            let (name, built) =
                (builder.wanted_program().map(String::from), self.written(builder)?);
            Ok::<_, BuildError>(
                name.is_some() && built.iter().any(|it| it.answers_to(name.as_deref())),
            )
        };
        match self.make(&[], builder) {
            // Such a goal may only say which others there are.
            Err(BuildError::Failed { .. }) if self.builds_no_program && !has_compiled(builder)? => {
            }
            // Another program may need a library that is not installed.
            Err(cause @ BuildError::Failed { .. }) if builder.wanted_program().is_some() => {
                let _ = self.run(&["--keep-going".into()], builder);
                return if is_wanted(builder)? { Ok(()) } else { Err(cause) };
            }
            made => made?,
        }
        // A rule that names no source finds the user's own program good enough.
        if !self.builds_no_program && !self.names_its_sources && self.written(builder)?.is_empty() {
            self.run(&["--always-make".into()], builder)?;
        }
        Ok(())
    }

    /// Those of the default goal were built in order to list them.
    pub fn build(&self, target: BuildTarget, builder: &mut Builder) -> Result<BuiltProgram> {
        let find = |builder: &mut Builder| {
            Ok::<_, BuildError>(
                self.written(builder)?.into_iter().find(|it| it.name == target.name),
            )
        };
        if find(builder)?.is_none() {
            start_afresh(self.folder, builder)?;
            self.make(&target.selection, builder)?;
        }
        if find(builder)?.is_none() && !self.names_its_sources {
            self.run(&[&["--always-make".into()], &target.selection[..]].concat(), builder)?;
        }
        remove_generated_sources(builder)?;
        Ok(find(builder)?.ok_or_else(|| BuildError::NoProgram(self.folder.to_owned()))?.program)
    }

    /// `also` are build files that the build may not have read.
    pub fn describe(
        &self,
        also: Vec<PathBuf>,
        builder: &mut Builder,
    ) -> Result<Option<BuildDescription>> {
        if !has_compiled(builder)? {
            let mut programs = self.programs(builder)?.into_iter();
            let wanted = builder.wanted_program().map(String::from);
            if let Some(first) = programs.find(|it| it.answers_to(wanted.as_deref())) {
                self.build(first, builder)?;
            }
        }
        remove_generated_sources(builder)?;
        let sought = self.sought.iter().filter(|it| !journal::is_by_product(it)).cloned();
        let files = also.into_iter().chain(self.files.clone()).chain(sought);
        Ok(Some(journal::describe(builder.view()?, files)))
    }

    pub fn programs(&self, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let mut programs = self.written(builder)?;
        let others = Vec::from_iter(self.others.iter().map(|other| BuildTarget {
            selection: other.goal.clone(),
            ..self.target(&other.path, BuiltProgram::default())
        }));
        let is_other = |it: &BuildTarget| others.iter().any(|other| other.name == it.name);
        programs.retain(|it| !is_other(it));
        let has_usual = programs.iter().any(|it| it.is_default);
        programs.extend(
            others
                .into_iter()
                .map(|it| BuildTarget { is_default: it.is_default && !has_usual, ..it }),
        );
        // Tests and examples count only where there is nothing else.
        let is_aside = |it: &BuildTarget| {
            it.name.split('/').rev().skip(1).any(|it| SIDE_FOLDERS.contains(&it))
        };
        if programs.iter().any(|it| it.is_default && !is_aside(it)) {
            programs.iter_mut().for_each(|it| it.is_default &= !is_aside(it));
        }
        programs.sort_by_key(|target| !target.is_default);
        let mut names = BTreeSet::new();
        programs.retain(|target| names.insert(target.name.clone()));
        Ok(programs)
    }

    /// A failure side by side may come from a rule that leaves a need out, so all is then done again in turn.
    fn make(&self, goal: &[String], builder: &mut Builder) -> Result<()> {
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        if self.is_orderly && jobs > 1 && builder.view()?.is_confined() {
            match self.run(&[&[format!("--jobs={jobs}")], goal].concat(), builder) {
                Err(BuildError::Failed { .. } | BuildError::Killed(_)) => {}
                made => return made,
            }
        }
        self.run(goal, builder)
    }

    fn run(&self, words: &[String], builder: &mut Builder) -> Result<()> {
        let files = SavedFiles(Some(builder.view()?));
        let makefile = MAKEFILES.iter().find_map(|name| files.read(&self.folder.join(name)).ok());
        let sources =
            makefile.into_iter().chain(self.included.iter().flat_map(|it| files.read(it)));
        let texts = sources.map(|it| format!("{}\n", String::from_utf8_lossy(it.bytes())));
        let pinned = PinnedCompiler::in_makefile(&String::from_iter(texts));
        let scripts = Vec::from_iter(pinned.iter().map(PinnedCompiler::script));
        let mut command = Command::new("make");
        builder.wrap_compilers(
            &mut command,
            &builder.folder_for("make", self.folder)?,
            &scripts,
        )?;
        command.args(pinned.iter().map(PinnedCompiler::argument));
        // The user's goals are of no use in another folder.
        let is_elsewhere = words.iter().any(|it| it == "-C");
        command.args(self.arguments.iter().filter(|it| !is_elsewhere || it.contains('=')));
        command.args(words).current_dir(self.folder);
        step_with_journal(builder, command, self.cure)
    }

    /// libtool keeps the real program in `.libs`, and a script in its place.
    fn target(&self, path: &Path, program: BuiltProgram) -> BuildTarget {
        let path = PathBuf::from_iter(path.iter().filter(|it| *it != ".libs"));
        let file_name = path.file_name().unwrap_or_default().display().to_string();
        let name =
            path.strip_prefix(self.folder).map_or(file_name.clone(), |it| it.display().to_string());
        let program = BuiltProgram { label: looplens_host::quote(&[&name]), ..program };
        let is_default = !is_named_like_a_test(&name) && !is_named_like_a_test(&file_name);
        BuildTarget { name, kind: "Make program", is_default, program, ..BuildTarget::default() }
    }

    fn written(&self, builder: &mut Builder) -> Result<Vec<BuildTarget>> {
        let file_name = |file: &Path| file.file_name().unwrap_or_default().display().to_string();
        let files =
            builder.view()?.changes().written.into_iter().filter(|(_, real)| !real.is_symlink());
        let (programs, others): (Vec<_>, Vec<_>) = files.partition(|(_, real)| is_program(real));
        let libraries =
            others.iter().map(|(_, real)| real).filter(|it| file_name(it).contains(".so"));
        let folders: BTreeSet<_> = libraries.filter_map(|library| library.parent()).collect();
        let environment = vec![("LD_LIBRARY_PATH".into(), prepend(folders, "LD_LIBRARY_PATH"))];
        // One elsewhere is then a copy that it installs, or a tool that it needs.
        let has_own = programs.iter().any(|(path, _)| path.starts_with(self.folder));
        let is_relinked = |path: &Path| {
            path.with_file_name("").ends_with(".libs") && file_name(path).starts_with("lt-")
        };
        let described = programs.into_iter().filter(|(path, _)| !is_relinked(path)).map(
            |(path, executable)| {
                let program = BuiltProgram {
                    executable,
                    environment: environment.clone(),
                    directory: Some(self.folder.to_owned()),
                    spares_directory: true,
                    ..BuiltProgram::default()
                };
                let target = self.target(&path, program);
                BuildTarget {
                    is_default: target.is_default && (path.starts_with(self.folder) || !has_own),
                    ..target
                }
            },
        );
        let mut described = Vec::from_iter(described);
        described.sort_by_key(|target| !target.is_default);
        Ok(described)
    }
}

/// They would stay inside the project, where a makefile that uses `find` would compile them twice.
fn remove_generated_sources(builder: &mut Builder) -> Result<()> {
    let written =
        if builder.is_for_change() { Vec::new() } else { builder.view()?.changes().written };
    let mut sources = written.iter().map(|(_, real)| real).filter(|it| is_translation_unit(it));
    sources.try_for_each(|file| fs::remove_file(file).map_err(files_error(file)))
}
