//! The files as a dry run sees them, and what it has to guess.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_source::{Edit, FileEdit, SourceFile, Span, apply_edits, without_dots};

use crate::files::FileReader;
use crate::systems::make::syntax::{LogicalLine, lines_of};

/// Stands for text that only running a command would give.
pub const UNKNOWN: &str = "\u{1}";
/// The bytes that one dry run may expand. A makefile that takes more is not understood.
const MOST_WORK: usize = 12 << 20;

/// What all the dry runs of one project share.
pub struct Tree<'a> {
    pub files: &'a dyn FileReader,
    /// These exist, though perhaps only in an editor.
    pub sources: Vec<PathBuf>,
    /// If `configure` writes each `X` from `X.in`, what it puts for each `@NAME@`.
    pub substitutions: Option<Vec<(&'static str, String)>>,
    listings: RefCell<HashMap<PathBuf, BTreeSet<String>>>,
    found: RefCell<HashMap<OsString, bool>>,
    /// The bytes that all of them have expanded.
    pub work: Cell<usize>,
}

pub struct World<'a> {
    pub tree: &'a Tree<'a>,
    edits: &'a [FileEdit],
    /// Its two bits answer the conditions in doubt, in turn.
    guesses: u8,
    pub doubts: RefCell<Vec<String>>,
    /// Each pattern that files were sought by.
    pub patterns: RefCell<Vec<PathBuf>>,
    work_before: usize,
}

/// A line's place in a file as it is without the edits.
#[derive(Clone)]
pub struct Site {
    pub source: Arc<SourceFile>,
    pub span: Span,
}

impl<'a> Tree<'a> {
    pub fn new(files: &'a dyn FileReader, sources: Vec<PathBuf>) -> Self {
        let (listings, found, work) = Default::default();
        Self { files, sources, substitutions: None, listings, found, work }
    }

    /// What a build has made does not count, so that a built tree gives the same dry run.
    pub fn exists(&self, path: &Path) -> bool {
        *self.found.borrow_mut().entry(path.into()).or_insert_with(|| {
            let path = without_dots(path);
            let is_built = path.extension().is_some_and(|it| it == "o" || it == "lo");
            self.sources.contains(&path) || !is_built && self.files.exists(&path)
        })
    }

    pub fn read(&self, path: &Path) -> Option<Arc<SourceFile>> {
        let path = without_dots(path);
        let template = self.substitutions.as_ref().map(|_| path.with_added_extension("in"));
        template.into_iter().chain([path]).find_map(|path| self.files.read(&path).ok())
    }

    pub fn names_in(&self, folder: &Path) -> BTreeSet<String> {
        let folder = without_dots(folder);
        let list = || {
            let saved = fs::read_dir(&folder).into_iter().flatten().flatten();
            let known = self.sources.iter().filter_map(|it| it.strip_prefix(&folder).ok());
            let known = known.filter_map(|rest| Some(rest.iter().next()?.to_owned()));
            let names = saved.map(|entry| entry.file_name()).chain(known);
            names.filter_map(|name| name.into_string().ok()).collect()
        };
        self.listings.borrow_mut().entry(folder.clone()).or_insert_with(list).clone()
    }
}

impl<'a> World<'a> {
    pub fn new(tree: &'a Tree<'a>, edits: &'a [FileEdit], guesses: u8) -> Self {
        let (doubts, patterns) = Default::default();
        Self { tree, edits, guesses, doubts, patterns, work_before: tree.work.get() }
    }

    /// Says whether there is work left to spend.
    pub fn spend(&self, bytes: usize) -> bool {
        self.tree.work.set(self.tree.work.get().saturating_add(bytes));
        self.tree.work.get() - self.work_before < MOST_WORK
    }

    /// The same question always gets the same answer.
    pub fn guess(&self, question: &str) -> bool {
        let mut doubts = self.doubts.borrow_mut();
        let at = doubts.iter().position(|it| it == question).unwrap_or(doubts.len());
        if at == doubts.len() {
            doubts.push(question.to_owned());
        }
        self.guesses >> (at % 2) & 1 == 1
    }

    /// The file's lines once it is edited and configured, each with its place as it is.
    pub fn lines(&self, source: &Arc<SourceFile>) -> Vec<(LogicalLine, Option<Site>)> {
        let file = self.edits.iter().find(|it| it.source.path() == source.path());
        let mut edits = file.map(|it| it.edits.clone()).unwrap_or_default();
        edits.sort_by_key(|edit| edit.span);
        let bytes = apply_edits(source.bytes(), &edits).unwrap_or_default();
        self.spend(bytes.len());
        let lines = lines_of(&SourceFile::new(source.path(), bytes)).into_iter();
        let placed = lines.map(|mut line| {
            if let Some(values) = &self.tree.substitutions {
                line.text = substitute(&line.text, values);
            }
            let span =
                Span::new(unedited(line.span.start, &edits), unedited(line.span.end, &edits));
            (line, Some(Site { source: source.clone(), span }))
        });
        placed.collect()
    }

    /// The paths that match a shell's pattern, spelled as it spells them.
    pub fn glob(&self, folder: &Path, pattern: &str) -> Vec<String> {
        self.patterns.borrow_mut().push(without_dots(&folder.join(pattern)));
        let mut found = vec![String::new()];
        for part in pattern.split_inclusive('/') {
            let (name, slash) = part.split_at(part.trim_end_matches('/').len());
            let below = |start: &String| match name.contains(['*', '?', '[']) {
                true => {
                    let names = self.tree.names_in(&folder.join(start));
                    let is_allowed = self.spend(64 * names.len());
                    let fits = |it: &String| is_allowed && !it.starts_with('.') && fits(name, it);
                    names.into_iter().filter(fits).map(|it| format!("{start}{it}{slash}")).collect()
                }
                false => vec![format!("{start}{part}")],
            };
            found = found.iter().flat_map(below).collect();
        }
        let was_listed = pattern.rsplit('/').next().is_some_and(|it| it.contains(['*', '?', '[']));
        found.retain(|it| {
            was_listed || folder.join(it).is_dir() || self.tree.exists(&folder.join(it))
        });
        found
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    glob::Pattern::new(&pattern.replace("**", "*")).is_ok_and(|it| it.matches(name))
}

/// Where an offset of the edited text was. The edits are in order.
fn unedited(mut offset: usize, edits: &[Edit]) -> usize {
    let (mut added, mut removed) = (0, 0);
    for Edit { span, replacement } in edits {
        let start = span.start + added - removed;
        if offset <= start {
            break;
        }
        offset = offset.max(start + replacement.len());
        (added, removed) = (added + replacement.len(), removed + span.range().len());
    }
    offset + removed - added
}

fn substitute(text: &str, values: &[(&str, String)]) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('@') {
        let is_name =
            |it: &str| !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || c == '_');
        result += before;
        match after.split_once('@').filter(|(name, _)| is_name(name)) {
            Some((name, after)) => {
                result += values.iter().find(|it| it.0 == name).map_or(UNKNOWN, |it| &it.1);
                rest = after;
            }
            None => {
                result.push('@');
                rest = after;
            }
        }
    }
    result + rest
}
