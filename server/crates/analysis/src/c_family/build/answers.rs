//! Finds what a build has said, for its files as they are or as an edit would leave them.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_project::{Answer, BuildIndex, BuildRecord, BuildState, CompileDatabase, Recorded};
use looplens_source::{ContentHash, FileEdit, is_translation_unit};

use crate::c_family::source_tree::SourceTree;
use crate::error::Error;
use crate::files::{FileCache, Inputs, MAX_DATA_BYTES, read_saved};

#[derive(Default)]
pub struct AnswerCaches {
    /// By the index and the edits.
    holding: FileCache<Vec<(BuildState, Answer)>>,
    records: FileCache<BuildRecord>,
    pub databases: FileCache<CompileDatabase>,
}

/// Those that concern one file, the newest first.
#[derive(Default)]
pub struct Answers {
    pub records: Vec<Recorded>,
    /// Each with its project and its system.
    pub failures: Vec<(BuildState, String)>,
}

impl Answers {
    pub fn of(tree: &SourceTree, edits: &[FileEdit]) -> Self {
        let (SourceTree { inputs, file, .. }, caches) = (tree, &tree.caches.answers);
        let outside = Some(inputs.files.root()).filter(|root| !file.starts_with(root));
        let indexes = file.ancestors().skip(1).chain(outside).map(BuildIndex::path_in);
        let changes = Vec::from_iter(edits.iter().map(|it| (it.source.hash(), &it.edits)));
        let name = ContentHash::of(format!("{changes:?}").as_bytes()).to_string();
        let mut found = Self::default();
        for index in indexes.filter(|index| inputs.watch(index)) {
            let compute = |inputs: &Inputs| {
                inputs.watch(&index);
                let parsed = BuildIndex::parse(&read_saved(&index, MAX_DATA_BYTES)?);
                let answers = parsed.answers(&index, inputs, edits);
                Ok(answers.map(|(state, answer)| (state.clone(), answer)).collect())
            };
            let holding = caches.holding.get_or_compute(inputs, &index.join(&name), compute);
            for (state, answer) in holding.iter().flat_map(|it| it.iter()) {
                found.take_in(tree, state, answer);
            }
        }
        found
    }

    fn take_in(&mut self, tree: &SourceTree, state: &BuildState, answer: &Answer) {
        // A project that was copied with its `.looplens/` has the answers of the original.
        let is_related =
            state.project.starts_with(tree.root) || tree.file.starts_with(&state.project);
        if !is_related || chosen_system(tree).is_some_and(|it| it != state.system) {
            return;
        }
        match answer {
            Answer::Failed(why) => self.failures.push((state.clone(), why.clone())),
            Answer::Record(path) => {
                let compute = |inputs: &Inputs| read_record(inputs, path);
                let record = tree.caches.answers.records.get_or_compute(tree.inputs, path, compute);
                let (system, project) = (state.system.clone(), state.project.clone());
                let recorded = |record| Recorded { system, project, path: path.clone(), record };
                self.records.extend(record.ok().map(recorded));
            }
        }
    }

    /// The record that compiles the file, or else that of the innermost project around it.
    pub fn record_for(&self, file: &Path) -> Option<&Recorded> {
        let own = self.records.iter().find(|it| it.record.compiles_of(file).next().is_some());
        let rank =
            |it: &&Recorded| (file.starts_with(&it.project), it.project.components().count());
        own.or(self.records.iter().rev().max_by_key(rank))
    }

    /// Asking again would tell nothing new. A build that lists its sources by a pattern may have
    /// gained a file that is newer than its record.
    pub fn settle(&self, file: &Path) -> bool {
        let date = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let settles = |Recorded { record, path, project, .. }: &Recorded| {
            record.compiles_of(file).next().is_some()
                || !is_translation_unit(file)
                || file.starts_with(project) && date(file) <= date(path)
        };
        self.record_for(file).is_some_and(settles) || self.failure_for(file).is_some()
    }

    pub fn failure_for(&self, file: &Path) -> Option<&str> {
        let has_record = |project: &PathBuf| self.records.iter().any(|it| it.project == *project);
        let mut failures = self.failures.iter().filter(|(state, _)| !has_record(&state.project));
        let is_compiled = |it: &Recorded| it.record.compiles_of(file).next().is_some();
        let failure =
            failures.find(|(state, _)| file.starts_with(&state.project) || self.records.is_empty());
        failure.filter(|_| !self.records.iter().any(is_compiled)).map(|(_, why)| &**why)
    }
}

/// The build system that the user has named.
pub fn chosen_system<'a>(tree: &'a SourceTree) -> Option<&'a str> {
    tree.inputs.settings.build_system.as_deref().or(tree.config.build_system.as_deref())
}

fn read_record(inputs: &Inputs, path: &Path) -> Result<BuildRecord, Error> {
    inputs.watch(path);
    let mut record = BuildRecord::parse(&read_saved(path, MAX_DATA_BYTES)?).map_err(|cause| {
        Error::InvalidConfig { path: path.to_owned(), cause: cause.to_string() }
    })?;
    record.compiles.iter_mut().for_each(|step| step.file = inputs.files.resolve(&step.file));
    Ok(record)
}
