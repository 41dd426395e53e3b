//! Finds traced instructions in the user's source.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use looplens_analysis::{LoopRef, Workspace};
use looplens_depend::ObservedAccess;
use looplens_host::trace::TraceServer;
use looplens_profile::SourceFrame;
use looplens_source::Position;
use rustc_hash::FxHashMap;

use super::observation::CallStep;
use crate::store;
use crate::survey::is_library;

/// An access or a call, with the calls that lead to it from the loop.
pub(super) struct CallPath {
    /// The user's frames, from the loop's own on. Never empty.
    pub steps: Vec<CallStep>,
    columns: Vec<u32>,
    /// The last step that is in the loop itself. Under recursion it is not the first.
    pub own: usize,
    /// The frames of library code, each with whether one of the user's comes after it.
    pub library: Vec<(SourceFrame, bool)>,
    /// It is in a closure of an iterator chain, and not in the chain's own machinery.
    pub is_in_closure: bool,
}

pub(super) struct CallPaths<'a> {
    workspace: &'a Workspace,
    found: &'a LoopRef,
    is_chain: bool,
    /// The user's file for each path in the debug information.
    files: FxHashMap<PathBuf, Option<PathBuf>>,
}

pub(super) fn lines_of(found: &LoopRef) -> RangeInclusive<u32> {
    let (source, span) = (found.source(), found.get().span);
    source.position(span.start).line..=source.position(span.end).line
}

impl<'a> CallPaths<'a> {
    pub fn new(workspace: &'a Workspace, found: &'a LoopRef, is_chain: bool) -> Self {
        Self { workspace, found, is_chain, files: FxHashMap::default() }
    }

    pub fn user_file(&mut self, recorded: &Path) -> Option<PathBuf> {
        let find = || {
            let path = looplens_host::outside_copy(recorded).canonicalize().ok()?;
            let is_ours = path.components().any(|part| part.as_os_str() == store::FOLDER);
            (!is_ours && !is_library(recorded) && !is_library(&path)).then_some(path)
        };
        self.files.entry(recorded.to_owned()).or_insert_with(find).clone()
    }

    pub fn of(&mut self, trace: &mut TraceServer, instructions: &[u32]) -> CallPath {
        let codes: Vec<_> = instructions.iter().filter_map(|it| trace.code(*it)).collect();
        let mut frames: Vec<(&SourceFrame, Option<(PathBuf, Position)>)> = Vec::new();
        for frame in codes.iter().flat_map(|code| &code.frames) {
            let file = frame.file.as_ref().and_then(|file| self.user_file(file));
            frames.push((frame, file.zip(frame.position)));
        }
        let (own_file, lines) = (self.found.source().path(), lines_of(self.found));
        let is_in_loop = |at: &Option<(PathBuf, Position)>| {
            at.as_ref().is_some_and(|(file, at)| file == own_file && lines.contains(&at.line))
        };
        // Before it come the callers into which the loop's function was inlined.
        let inlined = codes.first().map_or(0, |code| code.frames.len());
        let own = frames[..inlined].iter().position(|(_, at)| is_in_loop(at));
        let function = self.found.get().function.clone();
        let start = own
            .and_then(|own| frames[own].1.clone())
            .map_or(Position { line: *lines.start(), column: 0 }, |it| it.1);
        let mut call_path = CallPath {
            steps: vec![CallStep { function, file: own_file.to_owned(), line: start.line }],
            columns: vec![start.column],
            own: 0,
            library: Vec::new(),
            is_in_closure: false,
        };
        let own_function = own.map(|own| frames[own].0.function.clone());
        for (frame, at) in frames.drain(own.map_or(inlined, |own| own + 1)..) {
            let is_own_closure = self.is_chain
                && call_path.steps.len() == 1
                && is_in_loop(&at)
                && Some(&frame.function) != own_function.as_ref();
            if is_in_loop(&at) && Some(&frame.function) == own_function.as_ref() {
                call_path.own = call_path.steps.len();
            }
            let Some((file, at)) = at else {
                call_path.library.push((frame.clone(), false));
                continue;
            };
            call_path.library.iter_mut().for_each(|(_, calls_back)| *calls_back = true);
            call_path.is_in_closure = true;
            if is_own_closure {
                (call_path.steps[0].line, call_path.columns[0]) = (at.line, at.column);
            } else {
                call_path.steps.push(CallStep {
                    function: frame.function.clone(),
                    file,
                    line: at.line,
                });
                call_path.columns.push(at.column);
            }
        }
        call_path
    }

    /// The text of the line that holds the access, and the access's offset in it.
    pub fn line_of(&self, call_path: &CallPath) -> Option<(String, usize)> {
        let (step, column) = (call_path.steps.last()?, call_path.columns.last()?);
        let source = self.workspace.read(&step.file).ok()?;
        Some((source.text(source.line(step.line)?).into_owned(), column.saturating_sub(1) as usize))
    }

    pub fn end(&self, call_path: &CallPath, writes: bool) -> ObservedAccess {
        let line = call_path.steps[call_path.own].line;
        let start = self.found.source().line(line).map_or(0, |line| line.start);
        ObservedAccess {
            writes,
            line,
            offset: start + call_path.columns[call_path.own].saturating_sub(1) as usize,
            callee_line: self
                .line_of(call_path)
                .filter(|_| call_path.steps.len() > call_path.own + 1)
                .map(|(text, _)| text),
        }
    }
}
