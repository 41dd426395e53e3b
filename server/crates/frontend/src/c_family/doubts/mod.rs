//! Says which parts of the parsed file hang on the build, from the variations of its text.
//!
//! A variation that is made of whole statements leaves a *gap*, which is lowered as one opaque
//! effect, so the statements around it keep their meaning. Any other puts its tokens in doubt. What
//! a variation declares is in doubt wherever it is named, and so on from there:
//!
//! ```text
//! #ifdef SINGLE
//! typedef float real;      hidden, and it declares `real`
//! #else
//! typedef double real;
//! #endif
//! real a[99];              so `a` is in doubt,
//! a[i] = 0;                and this statement is opaque,
//! b[i] = 0;                but this one is not
//! ```

mod declarations;
mod hidden;
mod placing;
mod precision;
mod spreading;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use looplens_ir::Unsettled;
use looplens_source::Span;
use rustc_hash::FxHashSet;

use super::syntax::CNode;
use super::text::ParsedText;
use super::variations::{Variations, Word};

pub struct Doubt {
    pub cause: Unsettled,
    /// The names and keywords in the code that may run instead.
    pub names: Vec<Word>,
    /// That code changes no variable, and keeps no pointer.
    pub only_reads: bool,
}

impl Doubt {
    /// One with no code of its own.
    fn bare(cause: &Unsettled) -> Rc<Self> {
        Rc::new(Self { cause: cause.clone(), names: Vec::new(), only_reads: true })
    }
}

/// All offsets are in the parsed text.
#[derive(Default)]
pub struct Doubts {
    tokens: BTreeMap<usize, Vec<Rc<Doubt>>>,
    /// By the statement or the brace that follows them.
    gaps: BTreeMap<usize, Vec<Rc<Doubt>>>,
    /// The statements that may be absent, by the ids of their syntax.
    optional: FxHashSet<usize>,
    /// The loops that may have a pragma, and the functions that may be other than they seem.
    entries: BTreeMap<usize, Rc<Doubt>>,
    numbers: BTreeMap<usize, Word>,
    restricts: Vec<usize>,
    /// The names in hidden code outside the functions.
    pub unseen_names: Vec<Word>,
    pub hides_functions: bool,
}

impl Doubts {
    pub fn of(variations: Variations, text: &ParsedText, root: CNode, is_cpp: bool) -> Self {
        let Variations { all, numbers, restricts } = variations;
        let mut spreader = spreading::Spreader::new(text, root, is_cpp);
        all.into_iter().for_each(|variation| spreader.place(variation));
        numbers.into_iter().for_each(|(at, name, cause)| spreader.place_number(at, name, &cause));
        Self {
            restricts: restricts.into_iter().map(|at| text.parsed_offset(at)).collect(),
            ..spreader.finish()
        }
    }

    /// Those of the tokens in the span, and of the gaps between them.
    pub fn within(&self, span: Span) -> impl Iterator<Item = &Rc<Doubt>> {
        let gaps = self.gaps.range((span.start + 1).min(span.end)..span.end);
        self.tokens.range(span.range()).chain(gaps).flat_map(|(_, doubts)| doubts)
    }

    pub fn gaps_before(&self, offset: usize) -> &[Rc<Doubt>] {
        self.gaps.get(&offset).map_or(&[], Vec::as_slice)
    }

    pub fn is_optional(&self, statement: CNode) -> bool {
        self.optional.contains(&statement.id())
    }

    /// For a loop or a function.
    pub fn on_entry(&self, node: CNode) -> Option<&Rc<Doubt>> {
        self.entries.get(&node.start_byte())
    }

    /// The macro that a literal comes from, if the build may give it another value.
    pub fn number(&self, literal: CNode) -> Option<&Word> {
        self.numbers.range(literal.byte_range()).next().map(|(_, name)| name)
    }

    /// The macros of all such literals, in order.
    pub fn number_names(&self) -> BTreeSet<String> {
        self.numbers.values().map(|name| name.to_string()).collect()
    }

    pub fn may_lose_restrict(&self, declarator: CNode) -> bool {
        self.restricts.iter().any(|offset| declarator.span().contains(*offset))
    }
}
