//! Analyses a file, from whatever is left of its last analysis, and keeps the caches small.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use looplens_source::Language;

use super::cache::Weight;
use super::inputs::Inputs;
use crate::analysis::parts::{Brief, Parts};
use crate::analysis::{c_family, rust};
use crate::{Error, FileAnalysis, Need, Workspace, opencl, roofline, scaling};

/// For each of the three caches, unless one analysis needs more.
const CACHE_BYTES: usize = 48 << 20;
const BYTES_PER_LOOP: usize = 16 << 10;

pub(super) struct Analyzed {
    analysis: Arc<FileAnalysis>,
    parts: Parts,
}

impl Weight for Analyzed {
    fn bytes(&self) -> usize {
        self.analysis.source.bytes().len() + self.analysis.loops.len() * BYTES_PER_LOOP
    }
}

impl Workspace {
    /// The file's loops. The answer is kept until the file, or one that it rests on, changes.
    pub fn analyze(&self, path: &Path) -> Result<Arc<FileAnalysis>, Error> {
        self.analyze_for(path, &Need::All, None)
    }

    /// As [`Self::analyze`], but sooner after an edit. If other files must be read first, `interim`
    /// gets the verdicts of the file alone, which are right but may be weaker.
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
        let (unchanged, none) = (last.as_ref().filter(|_| is_unchanged), Parts::default());
        if let Some(last) = unchanged.filter(|last| last.value.parts.meet(need)) {
            return Ok(last.value.analysis.clone());
        }
        let earlier = last.as_ref().map_or(&none, |last| &last.value.parts);
        let analyzed = self.analyses.compute(&inputs, &path, |inputs| {
            // An edit that comes just now must not leave older fixes in a result that holds.
            unchanged.map(|last| last.pass_to(inputs));
            analyze(inputs, &path, Brief { need, earlier, is_unchanged }, interim)
        });
        self.analyses.trim(CACHE_BYTES, started);
        self.rust_files.trim(CACHE_BYTES, started);
        self.c_family.translations.trim(CACHE_BYTES, started);
        Ok(analyzed?.analysis.clone())
    }
}

fn analyze(
    inputs: &Inputs,
    path: &Path,
    brief: Brief,
    interim: Option<&dyn Fn(FileAnalysis)>,
) -> Result<Analyzed, Error> {
    let source = inputs.read(path)?;
    let with_results = |mut analysis| {
        roofline::attach(inputs, &mut analysis);
        scaling::attach(inputs, &mut analysis);
        analysis
    };
    let interim = interim.map(|show| |analysis| show(with_results(analysis)));
    let (analysis, parts) = match Language::of(path) {
        Some(Language::Rust) => rust::analyze(inputs, source, brief),
        Some(Language::C | Language::Cpp) => {
            c_family::analyze(inputs, source, brief, interim.as_ref().map(|show| show as _))?
        }
        None if opencl::is_kernel_file(path) => (opencl::analyze(inputs, source), Parts::default()),
        None => return Err(Error::UnknownLanguage(path.to_owned())),
    };
    Ok(Analyzed { analysis: Arc::new(with_results(analysis)), parts })
}
