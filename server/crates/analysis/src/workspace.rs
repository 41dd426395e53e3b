//! The state behind every command and request: the files, and all that is cached about them.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use looplens_rewrite::Fix;
use looplens_source::{Language, SourceFile};

use crate::analyzed::FileAnalysis;
use crate::build_systems::BuildQuestion;
use crate::error::Error;
use crate::evidence::{Evidence, ReadEvidence};
use crate::files::{FileCache, Files, Inputs, Settings, Trust, Weight, is_kernel_file};
use crate::incremental::{JudgedFunctions, Need, Reuse};
use crate::lowered::LoweredFile;
use crate::rust::{self, ParsedFiles, formatted_edits};
use crate::{c_family, opencl};

/// For each of the three caches, unless one analysis needs more.
const CACHE_BYTES: usize = 48 << 20;
const BYTES_PER_LOOP: usize = 16 << 10;

/// Can be shared between threads. No lock is held while a file is analysed.
pub struct Workspace {
    files: Files,
    evidence: ReadEvidence,
    analyses: FileCache<LastAnalysis>,
    rust_files: ParsedFiles,
    c_family: c_family::Caches,
}

struct LastAnalysis {
    analysis: Arc<FileAnalysis>,
    judged: JudgedFunctions,
}

impl Weight for LastAnalysis {
    fn bytes(&self) -> usize {
        self.analysis.source.bytes().len() + self.analysis.loops.len() * BYTES_PER_LOOP
    }
}

impl Deref for Workspace {
    type Target = Files;

    fn deref(&self) -> &Files {
        &self.files
    }
}

impl Workspace {
    /// `root` is the editor's folder or the working directory. Files need not lie under it.
    pub fn new(root: &Path, settings: Settings) -> Self {
        Self::with_evidence(root, settings, |_, _, _| Evidence::default())
    }

    /// One whose fixes follow what runs have shown.
    pub fn with_evidence(root: &Path, settings: Settings, evidence: ReadEvidence) -> Self {
        let (analyses, rust_files, c_family) = Default::default();
        Self { files: Files::new(root, settings), evidence, analyses, rust_files, c_family }
    }

    pub fn close(&self, path: &Path) {
        self.files.drop_buffer(path);
        self.forget(path);
    }

    /// Frees the cached analysis of a file.
    pub fn forget(&self, path: &Path) {
        self.analyses.remove(&self.resolve(path));
    }

    /// The file's loops. The answer is kept until the file, or one that it rests on, changes.
    pub fn analyze(&self, path: &Path) -> Result<Arc<FileAnalysis>, Error> {
        self.analyze_for(path, &Need::All, None)
    }

    /// As [`Self::analyze`], but sooner after an edit. If other files must be read first, `interim`
    /// gets the verdicts of the file alone. The other files may change them, so they are for showing only.
    pub fn analyze_for(
        &self,
        path: &Path,
        need: &Need,
        interim: Option<&dyn Fn(FileAnalysis)>,
    ) -> Result<Arc<FileAnalysis>, Error> {
        let (path, inputs, started) = (self.resolve(path), Inputs::new(self), Instant::now());
        let last = self.analyses.entry(&path);
        let is_unchanged = last.as_ref().is_some_and(|last| last.holds(&inputs, |_| false));
        // Code bears on a function only through its fingerprint. Anything else may bear on all.
        let is_code = |path: &Path| Language::of(path).is_some() || path.is_dir();
        let last = last.filter(|last| is_unchanged || last.holds(&inputs, is_code));
        let (unchanged, none) =
            (last.as_ref().filter(|_| is_unchanged), JudgedFunctions::default());
        if let Some(last) = unchanged.filter(|last| last.value.judged.meet(need)) {
            tracing::debug!(file = %path.display(), "the cached analysis holds");
            return Ok(last.value.analysis.clone());
        }
        let earlier = last.as_ref().map_or(&none, |last| &last.value.judged);
        let analyzed = self.analyses.compute(&inputs, &path, |inputs| {
            // An edit that comes just now must not leave older fixes in a result that holds.
            unchanged.map(|last| last.pass_to(inputs));
            self.analyze_now(inputs, &path, Reuse { need, earlier, is_unchanged }, interim)
        });
        self.analyses.trim(CACHE_BYTES, started);
        self.rust_files.trim(CACHE_BYTES, started);
        self.c_family.ways.trim(CACHE_BYTES, started);
        let analysis = analyzed?.analysis.clone();
        let (loops, took) = (analysis.loops.len(), started.elapsed());
        tracing::info!(file = %self.display_path(&path), loops, ?took, "analysed");
        Ok(analysis)
    }

    fn analyze_now(
        &self,
        inputs: &Inputs,
        path: &Path,
        reuse: Reuse,
        interim: Option<&dyn Fn(FileAnalysis)>,
    ) -> Result<LastAnalysis, Error> {
        let source = inputs.read(path)?;
        let (analysis, judged) = match Language::of(path) {
            Some(Language::Rust) => {
                rust::analyze(inputs, &self.rust_files, &source, self.evidence, reuse)
            }
            Some(Language::C | Language::Cpp) => {
                c_family::analyze(inputs, &self.c_family, &source, self.evidence, reuse, interim)?
            }
            None if is_kernel_file(path) => {
                (opencl::analyze(inputs, source), JudgedFunctions::default())
            }
            None => return Err(Error::UnknownLanguage(path.to_owned())),
        };
        Ok(LastAnalysis { analysis: Arc::new(analysis), judged })
    }

    /// The IR of a file with the rest of its program. `None` if the file is not C, C++ or Rust, or
    /// if no crate has it.
    pub fn lower(&self, source: &SourceFile) -> Result<Option<LoweredFile>, Error> {
        Ok(self.lower_each_way(source)?.into_iter().next())
    }

    /// The same for each way in which the file is compiled and linked.
    pub(crate) fn lower_each_way(&self, source: &SourceFile) -> Result<Vec<LoweredFile>, Error> {
        let inputs = &Inputs::new(self);
        Ok(match Language::of(source.path()) {
            Some(Language::Rust) => {
                Vec::from_iter(rust::lower(inputs, &self.rust_files, source.path()))
            }
            Some(Language::C | Language::Cpp) => c_family::lower(inputs, &self.c_family, source)?,
            None => Vec::new(),
        })
    }

    /// What a run of the build could settle for a C or C++ file. Once that is recorded, there may be
    /// a next question.
    pub fn build_question(&self, path: &Path) -> Result<Option<BuildQuestion>, Error> {
        let (path, inputs) = (self.resolve(path), &Inputs::new(self));
        match Language::of(&path) {
            Some(Language::C | Language::Cpp) => {
                if !c_family::has_answer(inputs, &self.c_family, &path)? {
                    return Ok(Some(BuildQuestion::Flags));
                }
                let analysis = self.analyze_for(&path, &Need::Verdicts, None)?;
                Ok(analysis.unproved_edit.clone().map(BuildQuestion::Edit))
            }
            _ => Ok(None),
        }
    }

    /// The fix as it should be shown or applied. A fix in Rust is laid out by rustfmt's default rules,
    /// but only rustfmt knows the project's own, and how to break the lines that have grown.
    pub fn tidy(&self, fix: &Fix) -> Fix {
        let (mut fix, inputs) = (fix.clone(), Inputs::new(self));
        if let Some(file) = fix.files.first_mut()
            && Language::of(file.source.path()) == Some(Language::Rust)
            && inputs.settings.trust == Trust::Trusted
            && let Some(edits) = formatted_edits(&inputs, &self.rust_files, file)
        {
            file.edits = edits;
        }
        fix
    }
}
