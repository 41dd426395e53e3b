//! Has clang, rustc or Cargo compile the user's code to LLVM text, each file or package once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use looplens_host::{Input, Temporary, capture, find_installed, installed_tool, outside_copy};
use looplens_llvm::Module;
use looplens_project::{BuildError, Builder, Project, RUSTC_LLVM_FLAGS};
use looplens_source::{Language, without_dots};

use super::CrosscheckError;
use crate::run::{Job, JobLock, OnProgress, Progress, RunError, RunRequest, RunTarget, Texts};
use crate::store;

/// They follow the file's own. No pass runs, so that even `always_inline` leaves a call.
const CLANG_FLAGS: &str = "-O0 -gline-tables-only -gcolumn-info -Wno-everything -Xclang -disable-llvm-passes -S -emit-llvm -o -";
const CLANG_VERSIONS: std::ops::Range<u32> = 10..40;

/// The text of each module, or the compiler's first error.
type Printed = Result<Vec<Vec<u8>>, String>;
/// There are none if the code does not compile.
type Modules = Result<Vec<Rc<Module>>, CrosscheckError>;

pub struct Compiler<'a> {
    job: &'a Job<'a>,
    /// By the file, or by the package's manifest.
    compiled: BTreeMap<PathBuf, Vec<Rc<Module>>>,
    /// What did not compile, each with the first error.
    pub failures: Vec<String>,
}

impl<'a> Compiler<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, compiled: BTreeMap::new(), failures: Vec::new() }
    }

    /// A translation unit, or the first file of a crate that no package has.
    pub fn file(&mut self, file: &Path, progress: OnProgress) -> Modules {
        self.once(file, progress, |this, _| match Language::of(file) {
            Some(Language::Rust) => Ok(this.rustc(file)?),
            _ => this.clang(file),
        })
    }

    pub fn package(&mut self, package: &Project, progress: OnProgress) -> Modules {
        let manifest = package.path().join(package.about().build_files[0]);
        self.once(&manifest, progress, |this, progress| Ok(this.cargo(package, progress)?))
    }

    fn once(
        &mut self,
        key: &Path,
        progress: OnProgress,
        compile: impl FnOnce(&Self, OnProgress) -> Result<Printed, CrosscheckError>,
    ) -> Modules {
        if !self.compiled.contains_key(key) {
            let name = self.job.workspace.display_path(key);
            progress(Progress::Stage(&format!("Compiling {name}")));
            let printed = compile(self, progress)?;
            self.failures.extend(printed.as_ref().err().map(|error| format!("{name}: {error}")));
            let texts = printed.iter().flatten().map(|text| String::from_utf8_lossy(text));
            let modules = texts.map(|text| Rc::new(Module::read(&text, &real_path)));
            self.compiled.insert(key.to_owned(), modules.collect());
        }
        Ok(self.compiled[key].clone())
    }

    fn cargo(&self, package: &Project, progress: OnProgress) -> Result<Printed, RunError> {
        let target = RunTarget { path: package.path().to_owned(), name: None };
        let request = RunRequest { target, ..self.job.request.clone() };
        let job = Job::new(self.job.workspace, request, self.job.cancel)?;
        let _lock = JobLock::wait(&job.root, job.cancel, progress)?;
        let build = |builder: &mut Builder| Ok(package.llvm_modules(builder)?);
        match job.apart(package, job.build_options(), &Texts::new(), build) {
            Err(RunError::Build(BuildError::Failed { first_error, .. })) => {
                Ok(Err(format!("`cargo build` failed. {}", first_error.unwrap_or_default())))
            }
            texts => texts.map(Ok),
        }
    }

    fn rustc(&self, root: &Path) -> Result<Printed, RunError> {
        let folder = Temporary::folder().map_err(store::unwritable(&std::env::temp_dir()))?;
        let mut command = installed_tool("rustc");
        command.args(["--edition=2021", "--crate-type=lib", "--crate-name=program", "-o", "-"]);
        command.args(RUSTC_LLVM_FLAGS).arg(root).current_dir(folder.path());
        self.run(&mut command)
    }

    /// Each installed clang is tried, since one may lack a header that another has.
    fn clang(&self, file: &Path) -> Result<Printed, CrosscheckError> {
        let workspace = self.job.workspace;
        let lowered = match workspace.read(file).and_then(|source| workspace.lower(&source)) {
            Ok(lowered) => lowered,
            Err(cause) => return Ok(Err(cause.to_string())),
        };
        let words = lowered.into_iter().flat_map(|it| it.flags).flat_map(|group| group.words);
        let flags = for_clang(words, Language::of(file) == Some(Language::Cpp));
        let versions = CLANG_VERSIONS.rev().map(|version| format!("clang-{version}"));
        let mut first_error = None;
        for name in ["clang".to_owned()].into_iter().chain(versions) {
            match find_installed(&name)
                .map(|_| self.run_clang(&name, flags.clone(), file))
                .transpose()?
            {
                Some(Ok(texts)) => return Ok(Ok(texts)),
                failure => first_error = first_error.or(failure),
            }
        }
        first_error.ok_or(CrosscheckError::NoClang)
    }

    fn run_clang(
        &self,
        clang: &str,
        mut flags: Vec<String>,
        file: &Path,
    ) -> Result<Printed, RunError> {
        let mut has_mpi = false;
        loop {
            let mut command = installed_tool(clang);
            let printed = self.run(command.args(&flags).args(CLANG_FLAGS.split(' ')).arg(file))?;
            let Err(error) = &printed else { return Ok(printed) };
            if let Some(at) = flags.iter().position(|flag| error.contains(&format!("'{flag}'"))) {
                // It is one of gcc's own.
                flags.remove(at);
            } else if error.contains("'mpi.h'") && !std::mem::replace(&mut has_mpi, true) {
                flags.extend(self.mpi_folders());
            } else {
                return Ok(printed);
            }
        }
    }

    fn mpi_folders(&self) -> Vec<String> {
        let shown = capture(installed_tool("mpicc").arg("-show"), Input::None, self.job.cancel);
        let line =
            shown.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
        line.split_whitespace().filter(|it| it.starts_with("-I")).map(str::to_owned).collect()
    }

    fn run(&self, command: &mut Command) -> Result<Printed, RunError> {
        let ended = capture(command, Input::None, self.job.cancel).map_err(BuildError::from)?;
        if ended.exit.status.success() {
            return Ok(Ok(vec![ended.stdout]));
        }
        let errors = String::from_utf8_lossy(&ended.stderr);
        let first = errors.lines().find(|line| line.contains("error"));
        Ok(Err(first.unwrap_or("the compiler failed").to_owned()))
    }
}

/// The one path by which both sides know a file.
pub fn real_path(path: &Path) -> PathBuf {
    let path = outside_copy(path);
    path.canonicalize().unwrap_or_else(|_| without_dots(&path))
}

/// OpenMP keeps its macro and loses its pragmas, so that each loop stays in its function.
fn for_clang(words: impl Iterator<Item = String>, is_cpp: bool) -> Vec<String> {
    // These make clang take what gcc does. Only in C does it also compile the functions that nothing
    // calls, which in C++ would be all those of the standard library.
    let first =
        if is_cpp { "-std=gnu++17" } else { "-fdouble-square-bracket-attributes -femit-all-decls" };
    let own = words.filter_map(|word| match word.as_str() {
        "-fopenmp" => Some("-D_OPENMP=201511".to_owned()),
        _ if word.starts_with("-std=") && word.contains("++") != is_cpp => None,
        _ => Some(word),
    });
    first.split(' ').map(str::to_owned).chain(own).collect()
}
