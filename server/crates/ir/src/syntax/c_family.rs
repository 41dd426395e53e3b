//! The text of a C or C++ loop. A part that comes from inside a macro has a site that is not `verbatim`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Name, Site};

#[derive(Debug, Serialize)]
pub struct LoopForm {
    pub is_cpp: bool,
    /// The build takes declarations only at the start of a block.
    pub is_c89: bool,
    pub warns_of_shadows: bool,
    /// The loop's text opens with the loop itself, or with a macro that does, so a pragma can go before it.
    pub opens_its_text: bool,
    /// The loop is a statement of a `{}` block, so statements can be put beside it without new braces.
    pub in_block: bool,
    /// An attribute such as `[[likely]]` stands before the loop, and no pragma can come next to it.
    pub follows_attribute: bool,
    pub header: Header,
    pub body: Site,
    pub body_has_braces: bool,
    /// A `continue` belongs to this loop.
    pub has_continue: bool,
    /// The text has a jump out of the loop, which OpenMP forbids even where it cannot run.
    pub has_exit: bool,
    /// It has a label or a static local, of which a copy of its text would make two.
    pub has_unique_names: bool,
    /// The body is one loop and nothing else, as `collapse` needs.
    pub is_perfect_nest: bool,
    /// The words that macros bring into the loop.
    pub words_from_macros: Vec<Name>,
    /// The structured bindings from outside it that it names, which clang's OpenMP cannot capture.
    pub bindings: Vec<Name>,
    /// The program has its own `uint64_t` or the like, with which `<stdint.h>` would clash.
    pub defines_exact_integers: bool,
    /// The counter's type, as the code here can spell it.
    pub counter_type: Option<Name>,
    /// The updates in the loop's text that `omp atomic` accepts.
    pub atomic_updates: Vec<AtomicUpdate>,
    /// Why no pragma may stand here, as a clause: "the function is constexpr".
    pub obstacle: Option<Name>,
    /// It is in a `constexpr` function, which can call no runtime.
    pub is_constant_code: bool,
}

#[derive(Debug, Serialize)]
pub enum Header {
    /// `for (i = a; i < b; i += c)` as OpenMP wants it.
    Canonical(Counting),
    /// A counted loop in another shape: a `while`, or a `for` with more or fewer parts.
    Irregular(Counting, Irregularities),
    /// `for (x : range)`, over something with random access.
    Range {
        range: Site,
        /// The `int k = 0;` of `for (int k = 0; auto &x : range)`.
        initialisation: Option<Site>,
    },
    Uncounted,
}

#[derive(Debug, Serialize)]
pub struct Counting {
    /// From the keyword to the closing parenthesis.
    pub header: Site,
    /// The counter's first value, if the header gives it one.
    pub start: Option<Site>,
    pub declares_counter: bool,
    /// The comparison alone.
    pub condition: Site,
    /// The side of it that is not the counter.
    pub bound: Site,
    /// The start, and the bound, binds less tightly than `+`, though a macro may hide that.
    pub is_loose: [bool; 2],
    /// The counter's step alone, without a semicolon.
    pub step: Site,
}

#[derive(Debug, Default, Serialize)]
pub struct Irregularities {
    /// The header's whole initialisation without its semicolon, if it does more than set the counter.
    pub initialisation: Option<Site>,
    /// What else the header does each time round.
    pub other_steps: Vec<Site>,
    /// The statement that steps the counter at the end of a `while` loop's body.
    pub step_statement: Option<Site>,
    /// The bound is not written as an integer, and has this value: `1e6`, the 0 of `while (n--)`.
    pub whole_bound: Option<i128>,
    /// What the comparison sees beyond the counter's value in the body: 1 in `i + 1 < n` and `i-- > 0`.
    pub lead: i128,
    /// The step that the comparison itself takes, and so takes once before the first iteration too.
    pub step_in_test: i128,
    /// The step may call a function, as `v.size()` and `v[0]` do, which g++ does not always take.
    pub computes_step: bool,
    /// The counter is declared outside the lambda that holds the loop.
    pub is_captured: bool,
}

#[derive(Debug, Serialize)]
pub struct AtomicUpdate {
    /// The statement with its semicolon.
    pub statement: Site,
    pub in_block: bool,
}

/// A pointer or an array of the language, which the IR does not tell from an iterator or a `std::array`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BuiltIn {
    /// Its elements are objects.
    Outermost,
    Throughout,
}

pub type Macros = BTreeMap<Name, MacroKind>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MacroKind {
    Object,
    /// It is expanded only before a parenthesis.
    Function,
}
