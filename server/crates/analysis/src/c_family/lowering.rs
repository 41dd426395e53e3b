//! From a file's text to its IR, through the preprocessor wherever that can run.

use std::sync::{Arc, OnceLock};

use looplens_frontend::c_family::{self, Externals, OpenMpPragma, Surroundings};
use looplens_host::{PreprocessError, Preprocessed, Preprocessor};
use looplens_ir::{FunctionId, Node, Statement, Storage, Unit};
use looplens_project::{Compilation, FlagGroup};
use looplens_source::{ContentHash, Language, SourceFile, is_translation_unit};

use super::source_tree::SourceTree;
use super::surroundings::{HeaderGuesses, Project, is_configuration};
use crate::error::Error;
use crate::files::{Trust, Weight};

/// Each missing header costs a run of the preprocessor.
const MAX_MISSING_HEADERS: usize = 24;
const BYTES_PER_NODE: usize = 120;
const MPI_HEADER: &str = "mpi.h";
/// The front end has a model of MPI, so it needs no installation, and none of its macros.
const MPI_STAND_IN: &str = "#define MPI_VERSION 3\n#define MPI_SUBVERSION 1\n";
const WITHOUT_PREPROCESSOR: &str = "Macros and headers were not read, so more loops are unknown";

pub struct Translation {
    pub unit: Arc<Unit>,
    pub flags: Vec<FlagGroup>,
    pub language: Language,
    /// Two translations with the same one differ at most in their pragmas.
    pub code: Option<ContentHash>,
    pub openmp_pragmas: Vec<OpenMpPragma>,
    pub uses_mpi: bool,
    pub notes: Vec<String>,
    pub text: ContentHash,
    called_elsewhere: OnceLock<Vec<FunctionId>>,
}

impl Weight for Translation {
    fn bytes(&self) -> usize {
        let mut nodes = self.unit.variables.len() + self.unit.functions.len();
        for body in self.unit.functions.iter().flat_map(|function| &function.body) {
            Node::walk_block(body, &mut |_| nodes += 1);
        }
        nodes * BYTES_PER_NODE
    }
}

impl Translation {
    /// For one of the ways in which the file is compiled.
    pub fn under(
        tree: &SourceTree,
        source: &SourceFile,
        language: Language,
        compilation: Compilation,
    ) -> Result<Self, Error> {
        let Compilation { flags, mut groups, mut notes, is_known, .. } = compilation;
        let mut preprocessor = Preprocessor::new(source.path(), language == Language::Cpp, flags);
        let mut guesses = HeaderGuesses::default();
        let expansion = if tree.inputs.settings.trust == Trust::Untrusted {
            notes.push(format!(
                "{WITHOUT_PREPROCESSOR}: trust the workspace to let the compiler run."
            ));
            None
        } else {
            expand(tree, &mut preprocessor, source, &mut guesses)
                .inspect_err(|error| notes.push(format!("{WITHOUT_PREPROCESSOR}: {error}.")))
                .ok()
        };
        groups.extend(guesses.found.iter().map(|(name, folder)| FlagGroup::guessed(name, folder)));
        if expansion.is_some() && !guesses.emptied.is_empty() {
            notes.push(format!(
                "Not found, and read as empty: {}. Loops that use a name from there are unknown. \
                 Add the folder with -I in --cflags or looplens.toml.",
                guesses.emptied.join(", ")
            ));
            let generated =
                guesses.emptied.iter().filter(|name| !is_known && is_configuration(name));
            notes.extend(generated.map(|name| {
                format!(
                    "{name} was not found. If the build makes it, pass --build or run a survey."
                )
            }));
        }
        for FlagGroup { origin, words } in &groups {
            tracing::info!(file = %source.path().display(), ?words, "flags from {origin}");
        }
        let (flags, texts) = (&preprocessor.flags, (!is_known).then(|| tree.build_texts()));
        let possible = texts.as_ref().map(|it| it.for_file(source.path())).unwrap_or_default();
        let project = Project::new(tree, flags, possible, &guesses);
        let surroundings = project.as_ref().map(|it| it as &dyn Surroundings);
        let expanded = expansion.as_ref().map(|it| &it.text[..]);
        let externals = Externals {
            has_missing_headers: !guesses.emptied.is_empty(),
            replaced: &tree.replaced,
        };
        let lowered =
            c_family::lower(source, language, flags.semantics, expanded, surroundings, externals)
                .map_err(|excess| Error::PastLimit(source.path().to_owned(), excess))?;
        if let Some(error) = lowered.syntax_errors.first() {
            let line = source.position(error.start).line;
            notes.push(format!(
                "The code on line {line} could not be parsed. Loops that it affects are unknown."
            ));
        }
        let mut unit = lowered.unit;
        // A macro of a header that is missing looks like a call.
        unit.hidden_stores.anywhere |= !notes.is_empty();
        if !lowered.unsettled_numbers.is_empty() {
            notes.push(format!(
                "The value of {} is not settled, so loops are judged for any value. Pass --build or \
                 run a survey, or give it with -D in `cflags`.",
                lowered.unsettled_numbers.join(" and of ")
            ));
        }
        if !is_translation_unit(source.path()) {
            expose_to_includers(&mut unit);
        }
        let uses_mpi = expansion.is_some_and(|it| it.includes(MPI_HEADER))
            || source.bytes().windows(4).any(|word| word == b"MPI_");
        Ok(Self {
            unit: Arc::new(unit),
            flags: groups,
            language,
            code: lowered.code,
            openmp_pragmas: lowered.openmp_pragmas,
            uses_mpi,
            notes,
            text: source.hash(),
            called_elsewhere: OnceLock::new(),
        })
    }

    /// The initialiser of a global calls something.
    pub fn runs_code_at_start(&self) -> bool {
        let mut runs = false;
        Node::walk_block(self.unit.initializers(), &mut |node| {
            runs |= matches!(node, Node::Statement(Statement::Call(_) | Statement::Effect(..)))
        });
        runs
    }

    /// The functions that it calls and does not define, in the order of the calls.
    pub fn called_elsewhere(&self) -> &[FunctionId] {
        self.called_elsewhere.get_or_init(|| {
            let mut callees = Vec::new();
            for body in self.unit.functions.iter().flat_map(|function| &function.body) {
                Node::walk_block(body, &mut |node| {
                    if let Node::Statement(Statement::Call(call)) = node {
                        callees.push(call.callee);
                    }
                });
            }
            callees.retain(|id| self.unit.function(*id).body.is_none());
            callees
        })
    }
}

/// A missing header is looked for in the project, and one that is not there is read as empty.
fn expand(
    tree: &SourceTree,
    preprocessor: &mut Preprocessor,
    source: &SourceFile,
    guesses: &mut HeaderGuesses,
) -> Result<Preprocessed, PreprocessError> {
    let mut missing = Vec::new();
    let expansion = loop {
        let result = preprocessor.expand(source.bytes());
        let wants_mpi = match &result {
            Ok(expansion) => expansion.includes(MPI_HEADER),
            Err(error) => {
                matches!(error, PreprocessError::MissingHeader(name) if name == MPI_HEADER)
            }
        };
        if wants_mpi && preprocessor.override_header(MPI_HEADER, MPI_STAND_IN) {
            guesses.replaced.push(MPI_HEADER);
            continue;
        }
        match result {
            Err(PreprocessError::MissingHeader(name))
                if !missing.contains(&name) && missing.len() < MAX_MISSING_HEADERS =>
            {
                if let Some(folder) = tree.find_header(&name) {
                    preprocessor.flags.add_include_folder(&folder);
                    guesses.found.push((name.clone(), folder));
                } else if preprocessor.substitute_empty(&name).is_ok() {
                    guesses.emptied.push(name.clone());
                } else {
                    return Err(PreprocessError::MissingHeader(name));
                }
                missing.push(name);
            }
            Err(PreprocessError::Rejected(_)) if !guesses.emptied.is_empty() => {
                return Err(PreprocessError::MissingHeader(guesses.emptied.swap_remove(0)));
            }
            Err(error) => {
                tree.watch_headers();
                return Err(error);
            }
            Ok(expansion) => break expansion,
        }
    };
    with_unsaved_headers(tree, preprocessor, source, expansion)
}

/// Makes the result rest on the headers, and expands the text again if one has unsaved changes.
fn with_unsaved_headers(
    tree: &SourceTree,
    preprocessor: &Preprocessor,
    source: &SourceFile,
    mut expansion: Preprocessed,
) -> Result<Preprocessed, PreprocessError> {
    // The answer changes when a file appears, and a listing of the folder tells that.
    if memchr::memmem::find(source.bytes(), b"__has_include").is_some() {
        tree.watch_headers();
    }
    let unsaved = tree.inputs.unsaved(expansion.headers.iter().cloned());
    if !unsaved.is_empty() {
        let texts = Vec::from_iter(unsaved.iter().map(|(path, it)| (&**path, it.bytes())));
        expansion = preprocessor.expand_with(source.bytes(), &expansion, &texts)?;
        tree.inputs.unsaved(expansion.headers.iter().cloned());
    }
    tree.watch_rivals(&expansion.headers, preprocessor.flags.include_folders());
    Ok(expansion)
}

/// The files that include a header can call its functions and change its variables, static or not.
fn expose_to_includers(unit: &mut Unit) {
    unit.functions.iter_mut().for_each(|function| function.has_unknown_callers = true);
    let statics = unit.variables.iter().filter(|it| matches!(it.storage, Storage::Static(_)));
    unit.unseen_names.extend(statics.map(|variable| variable.name.clone()));
}
