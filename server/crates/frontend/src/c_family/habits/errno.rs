//! Finds what may have set `errno` last, at each read of it and at each call.
//!
//! ```c
//! for (i = 0; i < n; i++) a[i] = log(b[i]);
//! if (!(f = fopen(path, "w"))) perror(path);  // its own: the failure is tested
//! perror("log");                              // a loop's
//! ```
//!
//! The scan follows a function's statements by their tokens, so it serves for code that is opaque
//! or is never parsed. A call that it does not know may run a loop.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use looplens_ir::ErrnoSource::{self, Caller, Loop, Own};
use looplens_ir::{ErrnoFlow, ThreadState};
use rustc_hash::{FxHashMap, FxHashSet};

use super::failure::Failure;
use super::tokens::{
    Tokens, bracket_length, callee, header_length, is_literal, is_name, label_length, plain_length,
    statement_length,
};
use crate::c_family::models::thread_state::{
    self, CALLS_NOTHING, EXECUTES, EXITS, FAILS_WITH_ERRNO, FILE_STREAMS, PRINTS_ERRNO,
};
use crate::c_family::models::{self, lists};

/// Statements nested deeper than this are read as one expression.
const MAX_DEPTH: u32 = 200;

/// What a call means for `errno`. A function is the last of these that one of its calls is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    LeavesAlone,
    /// Its result says whether it has set `errno`.
    Fails,
    /// It may set `errno`, and may stand in a parallel loop.
    Computes,
    Unknown,
}

impl Callee {
    pub fn in_library(name: &str) -> Self {
        static LISTED: LazyLock<FxHashMap<&str, Callee>> = LazyLock::new(|| {
            let named = |kind| move |list: &'static str| list.split(' ').map(move |it| (it, kind));
            let quiet = [CALLS_NOTHING, EXITS, PRINTS_ERRNO].map(named(Callee::LeavesAlone));
            let failing = [FAILS_WITH_ERRNO, EXECUTES].map(named(Callee::Fails));
            quiet.into_iter().flatten().chain(failing.into_iter().flatten()).collect()
        });
        match (LISTED.get(name), models::functions::find(name)) {
            (Some(listed), _) => *listed,
            // It may be that of a complex number.
            _ if name == "abs" => Self::Computes,
            (None, Some(_)) if thread_state::uses(name, ThreadState::Errno) => Self::Computes,
            (None, Some(_)) => Self::LeavesAlone,
            (None, None) => Self::Unknown,
        }
    }
}

/// The flows of the functions, given in the order of the text, and of the library's that they call.
pub fn flows(functions: &[(&str, &Tokens)]) -> Vec<ErrnoFlow> {
    let (mut flows, mut known) = (Vec::new(), FxHashMap::default());
    for &(name, body) in functions {
        let mut scan = Scan::new(body, &known);
        while !scan.rest.is_empty() {
            scan.statement();
        }
        let Scan { reads, calls, kind, .. } = scan;
        let calls = calls.into_iter().map(|(name, source)| (name.into(), source)).collect();
        flows.push(ErrnoFlow { function: name.into(), is_library: false, reads, calls });
        known.entry(name).and_modify(|it: &mut Callee| *it = kind.max(*it)).or_insert(kind);
    }
    let called = flows.iter().flat_map(|flow| &flow.calls).map(|(name, _)| name);
    let printers = FxHashSet::from_iter(called.filter(|it| lists(PRINTS_ERRNO, it)).cloned());
    let flow = |function| ErrnoFlow { function, is_library: true, reads: Caller, calls: vec![] };
    flows.extend(printers.into_iter().map(flow));
    flows
}

struct Scan<'s, 't> {
    body: &'s Tokens<'t>,
    rest: &'s Tokens<'t>,
    /// The functions that stand earlier in the text.
    known: &'s FxHashMap<&'t str, Callee>,
    depth: u32,
    /// It is `Own` where control cannot get.
    source: ErrnoSource,
    /// The names that hold the results of the latest calls that may have failed.
    results: FxHashMap<&'t [u8], Failure>,
    /// The last statement returned unless a call failed: `if (p) return p;`
    follows_success: bool,
    at_labels: FxHashMap<&'t [u8], ErrnoSource>,
    reads: ErrnoSource,
    calls: BTreeMap<&'t str, ErrnoSource>,
    /// What a call of this function means.
    kind: Callee,
}

impl<'s, 't> Scan<'s, 't> {
    fn new(body: &'s Tokens<'t>, known: &'s FxHashMap<&'t str, Callee>) -> Self {
        let (depth, results, follows_success, at_labels, calls) = Default::default();
        Self {
            body,
            rest: body,
            known,
            depth,
            source: Caller,
            results,
            follows_success,
            at_labels,
            reads: Own,
            calls,
            kind: Callee::LeavesAlone,
        }
    }

    fn take(&mut self, count: usize) -> &'s Tokens<'t> {
        self.rest.split_off(..count).unwrap_or_default()
    }

    fn statement(&mut self) {
        let follows_success = std::mem::take(&mut self.follows_success);
        self.depth += 1;
        match (self.rest, header_length(self.rest)) {
            _ if self.depth > MAX_DEPTH => {
                let all = self.take(statement_length(self.rest));
                self.source = Loop;
                self.expression(all, Loop);
            }
            ([b"{", ..], _) => self.block(),
            ([b"if" | b"switch", ..], Some(header)) => self.branches(header),
            ([b"for" | b"while" | b"do", ..], header) => self.repeat(header.unwrap_or(1)),
            ([b"catch", ..], Some(header)) => {
                self.take(header);
                self.source = Loop;
            }
            ([b"try" | b"else", ..], _) => _ = self.take(1),
            _ if let Some(length) = label_length(self.rest) => {
                // A label that no `goto` has named yet is reached from further on.
                let name = self.take(length)[0];
                self.source = self.source.max(*self.at_labels.get(name).unwrap_or(&Loop));
            }
            _ => self.simple(follows_success),
        }
        self.depth -= 1;
    }

    fn block(&mut self) {
        self.take(1);
        while !matches!(self.rest, [] | [b"}", ..]) {
            self.statement();
        }
        self.take(1);
    }

    fn simple(&mut self, follows_success: bool) {
        let tokens = self.take(plain_length(self.rest));
        self.expression(tokens, if follows_success { Own } else { self.source });
        match tokens {
            [b"goto", label, ..] => {
                let known = self.at_labels.entry(label).or_insert(Own);
                *known = self.source.max(*known);
            }
            [b"return" | b"throw", ..] => {}
            [_, ..] if callee(tokens, 0).is_some_and(|name| lists(EXITS, name)) => {}
            _ => return,
        }
        self.source = Own;
    }

    /// An `if` with its `else`, or a `switch`.
    fn branches(&mut self, header: usize) {
        let header = self.take(header);
        let shows_failure = self.expression(header, self.source);
        let (before, results) = (self.source, self.results.clone());
        let [inside, otherwise] =
            [true, false].map(|it| if shows_failure == Some(it) { Own } else { before });
        let returns = matches!(self.rest, [b"return", ..] | [b"{", b"return", ..]);
        if header[0] == b"switch" {
            self.at_labels.extend([(&b"case"[..], inside), (b"default", inside)]);
        }
        self.source = inside;
        self.statement();
        let mut after = before.max(self.source);
        if let [b"else", ..] = self.rest {
            self.take(1);
            (self.source, self.results) = (otherwise, results.clone());
            self.statement();
            after = after.max(self.source);
        }
        if header[0] == b"switch" {
            self.at_labels.extend([(&b"case"[..], after), (b"default", after)]);
        }
        self.results.extend(results.into_iter().filter(|_| after == before));
        (self.source, self.follows_success) = (after, shows_failure == Some(false) && returns);
    }

    fn repeat(&mut self, header: usize) {
        let whole = &self.rest[..statement_length(self.rest)];
        let may_set = |name| matches!(self.kind_of(name), Callee::Computes | Callee::Unknown);
        if (0..whole.len()).filter_map(|at| callee(whole, at)).any(may_set) {
            self.source = Loop;
            self.results.clear();
        }
        let header = &self.take(header)[1..];
        let shows_failure = self.expression(header, self.source);
        let before = self.source;
        self.source = if shows_failure == Some(true) { Own } else { before };
        self.statement();
        self.source = self.source.max(before);
        self.expression(header, self.source);
    }

    fn kind_of(&self, name: &str) -> Callee {
        match self.known.get(name) {
            Some(kind) => *kind,
            None => Callee::in_library(name),
        }
    }

    /// If it tests the result of a call, whether it is true when that has failed. Its reads see
    /// `seen`, since the calls around a read run after it, until an operator puts them in order.
    fn expression(&mut self, tokens: &'s Tokens<'t>, mut seen: ErrnoSource) -> Option<bool> {
        let (mut tested, mut shows_failure, mut operand, mut arguments_end) = (None, None, 0, 0);
        let judge = |tested: Option<Failure>, test: &Tokens, so_far: Option<bool>| {
            tested.map(|it| it.is_shown_by(test)).max(so_far)
        };
        for at in 0..tokens.len() {
            match tokens[at..] {
                [b"errno" | b"__errno_location", ..] => self.use_errno(tokens, at, seen),
                [text, ..] if is_literal(text) && formats_errno(text, &tokens[..at]) => {
                    self.reads = self.reads.max(seen)
                }
                [b"&", b"&", ..] | [b"|", b"|", ..] | [b"?", ..] => {
                    shows_failure = judge(tested.take(), &tokens[operand..at], shows_failure);
                    seen =
                        if shows_failure == Some(tokens[at] != b"|") { Own } else { self.source };
                    operand = at;
                }
                // The body of a lambda, or a statement within an expression.
                [b"for" | b"while", ..] if at > 0 => (seen, self.source) = (Loop, Loop),
                [ty, name, b"(", ..] if lists(FILE_STREAMS, &String::from_utf8_lossy(ty)) => {
                    self.results.insert(name, Failure::Null);
                    arguments_end = tokens.len();
                }
                _ if let Some(name) = callee(tokens, at) => match self.call(name, seen) {
                    Callee::Fails if at >= arguments_end => {
                        tested = Some(self.keep_result(name, &tokens[operand..at]));
                        arguments_end = at + 1 + bracket_length(&tokens[at + 1..]);
                    }
                    Callee::Unknown if at >= arguments_end => {
                        self.results.clear();
                        (tested, shows_failure) = (None, None);
                    }
                    _ => {}
                },
                [name, ..] => tested = tested.or(self.results.get(name).copied()),
                [] => {}
            }
        }
        judge(tested, &tokens[operand..], shows_failure)
    }

    /// The names before a call may hold its result, or be the stream that it opens.
    fn keep_result(&mut self, function: &str, before: &Tokens<'t>) -> Failure {
        let failure = match before {
            _ if self.known.contains_key(function) => Failure::Count,
            [.., b"."] => Failure::Null,
            _ => Failure::of_library(function),
        };
        self.results
            .extend(before.iter().filter(|it| may_hold_result(it)).map(|it| (*it, failure)));
        failure
    }

    fn call(&mut self, name: &'t str, seen: ErrnoSource) -> Callee {
        let (kind, worst) = (self.kind_of(name), self.calls.entry(name).or_insert(Own));
        *worst = seen.max(*worst);
        // A function that computes may do so in a loop. One that prints is not made for its errno.
        self.kind = self.kind.max(match kind {
            Callee::Computes => Callee::Unknown,
            Callee::Fails if name.contains("printf") || name == "puts" => Callee::LeavesAlone,
            _ => kind,
        });
        if kind == Callee::Unknown {
            self.source = Loop;
        }
        kind
    }

    fn use_errno(&mut self, tokens: &Tokens, at: usize, seen: ErrnoSource) {
        let is_bracket = |it: &&&[u8]| matches!(**it, b"(" | b")" | b"*");
        let after = &tokens[at + 1..];
        let after = &after[after.iter().take_while(is_bracket).count()..];
        let before = &tokens[..at - tokens[..at].iter().rev().take_while(is_bracket).count()];
        match (before, after) {
            (_, [b"=", value, ..]) if *value != b"=" => {
                if value[0].is_ascii_digit() || value[0] == b'E' {
                    self.source = Own;
                }
            }
            ([.., copy, b"="], [b";"]) if self.only_puts_back(copy) => {}
            _ => self.reads = self.reads.max(seen),
        }
    }

    /// As in `int saved = errno; ...; errno = saved;`
    fn only_puts_back(&self, copy: &[u8]) -> bool {
        let uses = Vec::from_iter((1..self.body.len()).filter(|at| self.body[*at] == copy));
        let is_put_back = |at: usize| {
            matches!(
                self.body[..at],
                [.., b"errno", b"="] | [.., b"__errno_location", b"(", b")", b")", b"="]
            )
        };
        matches!(uses[..], [_, _, ..]) && uses[1..].iter().copied().all(is_put_back)
    }
}

fn may_hold_result(token: &[u8]) -> bool {
    is_name(token) && !matches!(token, b"if" | b"while" | b"switch" | b"for" | b"return")
}

/// The literal has a `%m`, and follows the name of something that prints.
fn formats_errno(literal: &[u8], before: &Tokens) -> bool {
    let prints = |name: &str| name.contains("print") || name.to_lowercase().contains("log");
    let mut formats = literal.split(|byte| *byte == b'%').skip(1);
    let mut has_it = false;
    while let Some(format) = formats.next() {
        has_it |= format.starts_with(b"m");
        // `%%` is no format, and what follows it is plain text.
        if format.is_empty() {
            formats.next();
        }
    }
    has_it && (0..before.len()).rev().find_map(|at| callee(before, at)).is_some_and(prints)
}
