//! Finds where the preprocessor's output would differ under flags or headers that are not known.
//!
//! The compiler has run once, and its output shows one possibility. The directives of the user's
//! files are followed again here, with a table in which a macro can be several things at once.
//! Suppose that the build might set `LAGGED` and `N`:
//!
//! ```text
//! #ifndef N
//! #define N 100                  N is 100, or whatever the build says
//! #endif
//! #ifdef LAGGED
//! #define AT(i) a[i - 1]
//! #else
//! #define AT(i) a[i]             AT is either, for LAGGED
//! #endif
//! for (i = 1; i < N; i++)        `100` is some number, the same wherever N stands
//!     a[i] = AT(i);              `a[i]` is shown, and `a[i - 1]` is hidden
//! #ifdef LAGGED
//! puts("lagged");                nothing is shown, and the call is hidden
//! #endif
//! ```

mod condition;
mod expansion;
mod macros;
mod outline;
mod output;
mod uses;
mod walk;
mod words;

use std::path::Path;
use std::sync::Arc;

use looplens_ir::Unsettled;
use looplens_source::{SourceFile, Span};

pub(super) use self::words::{Word, essence, is_name, words};

/// What is known of the build and of the other files.
pub trait Surroundings {
    /// A header that the compiler has read, by the name in its line markers.
    fn read(&self, path: &Path) -> Option<Arc<SourceFile>>;

    /// The macros that the build may define, each with its text if that is known.
    fn definitions(&self) -> Vec<(String, Option<String>)>;

    /// Why a macro that is tested may not be as the compiler saw it. `is_systems` says that it
    /// belongs to the compiler or to a system header.
    fn might_set(&self, name: &str, is_systems: bool) -> Option<Unsettled>;

    /// The other values that a macro of the compiler might have.
    fn values_of(&self, name: &str) -> Vec<String>;

    /// The other files, or their templates, that an `#include` might bring. `None` if it brings
    /// one of which nothing is known.
    fn rivals(&self, include: &Include) -> Option<Vec<Arc<SourceFile>>>;
}

pub struct Include<'a> {
    pub name: &'a str,
    pub is_quoted: bool,
    pub includer: &'a Path,
    pub outcome: IncludeOutcome<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IncludeOutcome<'a> {
    /// The compiler did not come to the directive.
    Skipped,
    /// It read a system header, or a stand-in.
    System,
    Read(&'a Path),
}

/// A stretch of the output that may not be there, and what may stand in its place.
pub(super) struct Variation {
    pub cause: Unsettled,
    /// It may be empty.
    pub shown: Span,
    pub hidden: Hidden,
    /// It is the call of a macro, and not a conditional group or a header.
    pub is_macro: bool,
}

#[derive(Default)]
pub(super) struct Hidden {
    /// Each other possibility, with its macros expanded.
    pub texts: Vec<Vec<Word>>,
    /// What the macros in those could also expand to.
    pub extra: Vec<Word>,
    /// It may also be text of which nothing is known.
    pub is_open: bool,
    /// The words of the OpenMP pragmas in it.
    pub pragmas: Vec<Word>,
}

/// All spans and offsets are in the preprocessor's output.
#[derive(Default)]
pub(super) struct Variations {
    pub all: Vec<Variation>,
    /// The literals whose values may differ, each with its macro.
    pub numbers: Vec<(usize, Word, Unsettled)>,
    /// The `restrict` keywords that may be absent.
    pub restricts: Vec<usize>,
}

impl Variations {
    pub fn find(source: &SourceFile, expanded: &[u8], surroundings: &dyn Surroundings) -> Self {
        walk::walk(source, expanded, surroundings)
    }
}
