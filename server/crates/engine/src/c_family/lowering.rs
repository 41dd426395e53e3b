//! From a file's text to its IR, through the preprocessor wherever that can run.

use looplens_frontend::c_family;
use looplens_host::{Expansion, PreprocessError, Preprocessor};
use looplens_ir::{Storage, Unit};
use looplens_source::c_text::{Token, tokens};
use looplens_source::{Language, SourceFile};

use super::compile_commands;
use super::project::Project;
use crate::sources::is_translation_unit;
use crate::{Error, Trust};

/// Each missing header costs a run of the preprocessor.
const MAX_MISSING_HEADERS: usize = 24;
const WITHOUT_PREPROCESSOR: &str = "Macros and headers were not read, so more loops are unknown";

pub struct Translation {
    pub unit: Unit,
    pub language: Language,
    pub is_built_with_openmp: bool,
    pub notes: Vec<String>,
}

impl Translation {
    pub fn of(project: &Project, source: &SourceFile) -> Result<Self, Error> {
        let (language, mut notes) = (project.language(), Vec::new());
        let mut flags = compile_commands::flags(project, language, &mut notes);
        let is_built_with_openmp = flags.enables_openmp;
        flags.enables_openmp |= has_openmp_pragma(source);
        let expansion = if project.inputs.settings.trust == Trust::Untrusted {
            notes.push(format!(
                "{WITHOUT_PREPROCESSOR}: trust the workspace to let the compiler run."
            ));
            None
        } else {
            let preprocessor = Preprocessor::new(source.path(), language == Language::Cpp, flags);
            expand(project, preprocessor, source, &mut notes)
                .inspect_err(|error| notes.push(format!("{WITHOUT_PREPROCESSOR}: {error}.")))
                .ok()
        };
        let lowered = c_family::lower(source, language, expansion.as_ref().map(|it| &it.text[..]));
        if let Some(error) = lowered.syntax_errors.first() {
            let line = source.position(error.start).line;
            notes.push(format!(
                "The code on line {line} could not be parsed. Loops that it affects are unknown."
            ));
        }
        let mut unit = lowered.unit;
        if !is_translation_unit(source.path()) {
            expose_to_includers(&mut unit);
        }
        Ok(Self { unit, language, is_built_with_openmp, notes })
    }
}

fn has_openmp_pragma(source: &SourceFile) -> bool {
    tokens(source.bytes()).any(|(token, span)| {
        token == Token::Directive
            && source.text(span)[1..].split_whitespace().take(2).eq(["pragma", "omp"])
    })
}

/// A missing header is looked for in the project. One that is not there is read as empty, unless
/// it may hold the build's configuration, without which `#if` would choose the wrong code.
fn expand(
    project: &Project,
    mut preprocessor: Preprocessor,
    source: &SourceFile,
    notes: &mut Vec<String>,
) -> Result<Expansion, PreprocessError> {
    let (mut missing, mut emptied) = (Vec::new(), Vec::new());
    let expansion = loop {
        match preprocessor.expand(source.bytes()) {
            Err(PreprocessError::MissingHeader(name))
                if !missing.contains(&name) && missing.len() < MAX_MISSING_HEADERS =>
            {
                if let Some(folder) = project.find_header(&name) {
                    preprocessor.flags.add_include_folder(&folder);
                } else if !(name.to_lowercase().contains("config") || name.ends_with("conf.h"))
                    && preprocessor.substitute_empty(&name).is_ok()
                {
                    emptied.push(name.clone());
                } else {
                    return Err(PreprocessError::MissingHeader(name));
                }
                missing.push(name);
            }
            Err(PreprocessError::Rejected(_)) if !emptied.is_empty() => {
                return Err(PreprocessError::MissingHeader(emptied.swap_remove(0)));
            }
            Err(error) => {
                project.watch_headers();
                return Err(error);
            }
            Ok(expansion) => break expansion,
        }
    };
    for header in &expansion.headers {
        project.inputs.watch(&project.inputs.workspace.resolve(header));
    }
    if !emptied.is_empty() {
        notes.push(format!(
            "Not found, and read as empty: {}. Loops that use a name from there are unknown. \
             Add the folder with -I in --cflags or looplens.toml.",
            emptied.join(", ")
        ));
    }
    Ok(expansion)
}

/// The files that include a header can call its functions and change its variables, static or not.
fn expose_to_includers(unit: &mut Unit) {
    unit.functions.iter_mut().for_each(|function| function.has_unknown_callers = true);
    let statics = unit.variables.iter().filter(|it| matches!(it.storage, Storage::Static(_)));
    unit.unseen_names.extend(statics.map(|variable| variable.name.clone()));
}
