//! Lowers C and C++ to the IR. Each layer uses only those above it in this list:
//!
//! | Layer | Job |
//! |---|---|
//! | `syntax` | Typed nodes of the syntax tree |
//! | `text` | Makes the text that is parsed, and maps it back to the file as saved |
//! | `types`, `models` | The language's types, and tables of what libraries declare and do |
//! | `headers` | The names that the headers which are not parsed declare |
//! | `variations`, `doubts` | What the text might be under the real build, and which code hangs on that |
//! | `hazards`, `habits`, `file`, `target` | The parsed file, which the next two layers share and never change |
//! | `resolve` | What names and types mean: scopes, classes, templates, overloads |
//! | `lower` | Writes the IR |

mod doubts;
mod file;
mod habits;
mod hazards;
mod headers;
mod lower;
mod models;
mod resolve;
pub(crate) mod syntax;
mod target;
mod text;
mod types;
mod unsupported;
mod variations;

use looplens_ir::{self as ir, Unit};
use looplens_source::{ContentHash, Language, Semantics, SourceFile, Span};

use self::file::TranslationUnit;
use self::headers::Headers;
use self::text::ParsedText;
use self::unsupported::Result;
use self::variations::Variations;

pub use habits::habits_of_text;
pub use headers::{Externals, specialisation_of};
pub use models::declarations::ALLOCATORS;
pub use text::Excess;
pub(crate) use text::attributes;
pub use variations::{Include, IncludeOutcome, Surroundings};

pub struct Lowered {
    /// Its first file is the source.
    pub unit: Unit,
    pub syntax_errors: Vec<Span>,
    /// Of the user's tokens, without the pragmas. Only the preprocessor's output has one.
    pub code: Option<ContentHash>,
    /// In the user's headers too.
    pub openmp_pragmas: Vec<OpenMpPragma>,
    /// The macros that were taken for constants of unknown value, since the build may set them.
    pub unsettled_numbers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OpenMpPragma {
    pub site: ir::Site,
    /// What follows `omp`.
    pub words: Vec<String>,
}

/// Lowers a file from the compiler's `-E` output, or from its own text if there is none. Without
/// `surroundings`, that output is what the real build gives.
pub fn lower(
    source: &SourceFile,
    language: Language,
    semantics: Semantics,
    expanded: Option<&[u8]>,
    surroundings: Option<&dyn Surroundings>,
    externals: Externals,
) -> Result<Lowered, Excess> {
    let (text, tree) = ParsedText::parse(source, language, expanded)?;
    let find = |(expanded, surroundings)| Variations::find(source, expanded, surroundings);
    let variations = expanded.zip(surroundings).map(find).unwrap_or_default();
    let mut file = TranslationUnit::new(source, &text, &tree, language, semantics, variations);
    file.headers = Headers::of(source, expanded, externals);
    let (mut unit, syntax_errors) = lower::file(&file);
    habits::record(&text, &mut unit);
    debug_assert_eq!(ir::verify(&unit), Ok(()));
    let mut openmp_pragmas = Vec::from_iter(text.pragmas.values().flatten().filter_map(|it| {
        let words = it.words.strip_prefix(&["omp".to_owned()])?;
        Some(OpenMpPragma { site: it.site, words: words.to_vec() })
    }));
    openmp_pragmas.sort_by_key(|it| (it.site.file, it.site.line));
    let code = expanded.map(|_| ContentHash::of(&text.bytes));
    let unsettled_numbers = Vec::from_iter(file.doubts.number_names());
    Ok(Lowered { unit, syntax_errors, code, openmp_pragmas, unsettled_numbers })
}

/// Lowers a text that needs no preprocessor, as tests do: it has no macros, and the library needs
/// no `#include`. The result is what a compiler's `-E` output of it would give.
///
/// # Panics
///
/// If the text is past the limits of [`Excess`].
pub fn lower_text(language: Language, text: &str) -> Unit {
    let name = if language == Language::Cpp { "test.cpp" } else { "test.c" };
    let (source, expanded) = (SourceFile::new(name, text), format!("# 1 \"{name}\"\n{text}"));
    let lowered = lower(
        &source,
        language,
        Semantics::default(),
        Some(expanded.as_bytes()),
        None,
        Externals::default(),
    );
    lowered.expect("the text is within the limits").unit
}
