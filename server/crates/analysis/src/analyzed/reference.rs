//! Handles on a loop or a fix that keep their analysis alive, for jobs to pass around.

use std::sync::Arc;

use looplens_rewrite::Fix;
use looplens_source::{Language, SourceFile, Span};

use super::FileAnalysis;
use super::loops::AnalyzedLoop;

/// One loop of an analysis, which it keeps alive.
#[derive(Clone, Debug)]
pub struct LoopRef {
    pub analysis: Arc<FileAnalysis>,
    pub index: usize,
}

/// A fix, with the loop or the call that it is for.
#[derive(Clone, Debug)]
pub struct PlacedFix {
    pub analysis: Arc<FileAnalysis>,
    pub span: Span,
    pub fix: Fix,
}

impl PartialEq for LoopRef {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.source().path() == other.source().path()
    }
}

impl LoopRef {
    pub fn get(&self) -> &AnalyzedLoop {
        &self.analysis.loops[self.index]
    }

    pub fn source(&self) -> &Arc<SourceFile> {
        &self.analysis.source
    }

    pub fn line(&self) -> u32 {
        self.source().position(self.get().span.start).line
    }

    pub fn is_rust(&self) -> bool {
        Language::of(self.source().path()) == Some(Language::Rust)
    }
}

impl PlacedFix {
    pub fn new(found: &LoopRef, fix: &Fix) -> Self {
        Self { analysis: found.analysis.clone(), span: found.get().span, fix: fix.clone() }
    }

    pub fn line(&self) -> u32 {
        self.analysis.source.position(self.span.start).line
    }

    pub fn found(&self) -> Option<LoopRef> {
        let index = self.analysis.loops.iter().position(|found| found.span == self.span)?;
        Some(LoopRef { analysis: self.analysis.clone(), index })
    }
}
