//! Follows the directives of the user's files, down every branch that the build might take.

use std::mem;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use looplens_ir::Unsettled;
use looplens_source::{SourceFile, Span, without_dots};
use rustc_hash::{FxHashMap, FxHashSet};

use super::condition::{Outcome, outcome};
use super::expansion::{Context, expand, words_of};
use super::macros::{Changes, Macro, Macros, Way};
use super::outline::{Branch, Directive, Item, Outline};
use super::output::{Child, Inclusion};
use super::uses::Text;
use super::words::{UNKNOWN, Word, lists};
use super::{Hidden, Include, IncludeOutcome, Surroundings, Variation, Variations};

/// Beyond these, a header that the compiler has not read counts as one that cannot be found.
const MAX_HIDDEN_HEADERS: usize = 400;
const MAX_HIDDEN_DEPTH: usize = 24;

struct Walker<'e> {
    output: &'e [u8],
    surroundings: &'e dyn Surroundings,
    macros: Macros<'e>,
    outlines: FxHashMap<PathBuf, Rc<Outline>>,
    /// The headers that the compiler has read somewhere.
    read: FxHashSet<PathBuf>,
    /// What the skipped branches of the innermost group in doubt hold, so far.
    hidden: Hidden,
    hidden_headers: usize,
    hidden_depth: usize,
    found: Variations,
}

/// Where the walk is.
#[derive(Clone, Copy)]
struct Place<'p> {
    file: &'p Outline,
    state: State<'p>,
}

#[derive(Clone, Copy)]
enum State<'p> {
    /// The compiler came here.
    Kept(&'p Inclusion),
    /// It did not, but for this it might.
    Hidden(&'p Unsettled),
}

/// One of the things that can happen at a conditional group or at an `#include`.
enum Possibility<'p> {
    Branch(&'p [Item]),
    Child(Option<&'p Child>),
    Header(Arc<SourceFile>),
}

pub fn walk(source: &SourceFile, output: &[u8], surroundings: &dyn Surroundings) -> Variations {
    let (preamble, main) = Inclusion::both_of(output);
    let forced = preamble.forced();
    let given_end = forced.first().map_or(main.span.start, |first| first.span().start);
    let folder = source.path().parent().unwrap_or(source.path());
    let mut walker = Walker {
        output,
        surroundings,
        macros: Macros::new(&output[..given_end], surroundings),
        outlines: FxHashMap::default(),
        read: main.headers().iter().map(|it| without_dots(&folder.join(&it.path))).collect(),
        hidden: Hidden::default(),
        hidden_headers: 0,
        hidden_depth: 0,
        found: Variations::default(),
    };
    forced.into_iter().for_each(|header| walker.child(Some(header)));
    let file = Outline::of(Arc::new(SourceFile::new(source.path(), source.bytes())));
    walker.file(Place { file: &file, state: State::Kept(&main) });
    walker.found
}

impl Place<'_> {
    fn span_of(&self, lines: Range<u32>) -> Span {
        match self.state {
            State::Kept(inclusion) if self.file.is_irregular => inclusion.span,
            State::Kept(inclusion) => inclusion.span_of(lines),
            State::Hidden(_) => Span::default(),
        }
    }

    fn shows(&self, lines: &Range<u32>) -> bool {
        !self.file.is_irregular && !self.span_of(lines.clone()).range().is_empty()
    }
}

impl Walker<'_> {
    fn outline(&mut self, source: Arc<SourceFile>) -> Rc<Outline> {
        let entry = self.outlines.entry(source.path().to_owned());
        entry.or_insert_with(|| Rc::new(Outline::of(source))).clone()
    }

    fn file(&mut self, place: Place) {
        let items = match (place.file.guarded(), place.state) {
            (Some(_), State::Kept(_))
                if !place.file.is_irregular && !place.shows(&(0..u32::MAX)) =>
            {
                &[]
            }
            (Some((guard, _)), State::Hidden(_)) if self.is_surely_defined(guard) => &[],
            (Some((_, items)), _) => items,
            (None, _) => &place.file.items[..],
        };
        self.items(place, items);
    }

    fn is_surely_defined(&self, name: &str) -> bool {
        self.macros.get(name).is_some_and(|it| !it.ways.contains(&Way::Undefined))
    }

    fn items(&mut self, place: Place, items: &[Item]) {
        for item in items {
            match item {
                Item::Text(span) => self.text(place, *span),
                Item::Directive(directive) => self.directive(place, directive),
                Item::Group(branches) => self.group(place, branches),
            }
        }
    }

    fn text(&mut self, place: Place, span: Span) {
        let Self { macros, output, found, hidden, .. } = self;
        let source = &place.file.source;
        let asserts = || source.slice(span).windows(6).any(|it| it == b"assert");
        if let State::Hidden(_) = place.state {
            Text::new(source, span, macros).hide(macros, hidden);
        } else if macros.has_doubts() || asserts() {
            let text = Text::new(source, span, macros);
            text.find_variations(macros, output, |lines| place.span_of(lines), found);
        }
    }

    fn directive(&mut self, place: Place, directive: &Directive) {
        let Directive { keyword, words, span, .. } = directive;
        let is_template = place.file.source.path().extension().is_some_and(|it| it == "in");
        let is_filled_in = lists("cmakedefine cmakedefine01 mesondefine", keyword)
            || &**keyword == "undef" && is_template
            || &**keyword == "define" && words.iter().any(|it| lists("@ $", it));
        match (&**keyword, words.first(), place.state) {
            (_, Some(name), State::Hidden(cause)) if is_filled_in => {
                let meaning = Macro::any_of([Way::Undefined, Way::Unknown], Some(cause.clone()));
                self.macros.set(name.clone(), meaning);
            }
            ("define" | "undef", ..) => self.macros.apply(place.file.source.slice(*span)),
            ("include" | "include_next" | "import", ..) => self.include(place, directive),
            ("pragma", Some(first), State::Hidden(_)) if &**first == "omp" => {
                self.hidden.pragmas.extend(words.iter().cloned());
            }
            _ => {}
        }
    }

    fn group(&mut self, place: Place, branches: &[Branch]) {
        let taken = branches.iter().position(|branch| place.shows(&branch.lines));
        let (mut possible, mut cause, mut is_closed) = (Vec::new(), None, false);
        for (index, branch) in branches.iter().enumerate() {
            let outcome = match self.outcome(place, &branch.head) {
                Outcome::Open(cause) => Outcome::Open(cause),
                // What the compiler did at a test that is not in doubt, it always does.
                _ if taken.is_some_and(|taken| index <= taken) => {
                    Outcome::Always(taken == Some(index))
                }
                Outcome::Fixed if cause.is_none() && would_show(place, branch) => {
                    Outcome::Always(false)
                }
                outcome => outcome,
            };
            possible.extend((!matches!(outcome, Outcome::Always(false))).then_some(index));
            match outcome {
                Outcome::Always(true) => is_closed = true,
                Outcome::Open(own) => cause = cause.or(Some(own)),
                _ => {}
            }
            if is_closed {
                break;
            }
        }
        let is_decided = possible.len() + usize::from(!is_closed) == 1;
        let inherited =
            if let State::Hidden(cause) = place.state { Some(cause.clone()) } else { None };
        let Some(cause) = cause.or(inherited).filter(|_| !is_decided) else {
            return possible.iter().for_each(|index| self.items(place, &branches[*index].items));
        };
        // A branch that left nothing in the output is as good as skipped.
        let others = possible
            .iter()
            .filter(|index| Some(**index) != taken)
            .map(|it| &branches[*it].items[..]);
        let others = others.chain(
            (!is_closed && (taken.is_some() || matches!(place.state, State::Hidden(_))))
                .then_some(&[][..]),
        );
        let first = matches!(place.state, State::Kept(_))
            .then(|| taken.map_or(&[][..], |it| &branches[it].items));
        let all = Vec::from_iter(first.into_iter().chain(others).map(Possibility::Branch));
        let lines = branches[0].lines.start..branches[branches.len() - 1].lines.end;
        self.fork(place, all, cause, place.span_of(lines), false);
        if let Some(name) = branches[0].defaulted() {
            self.macros.note_defined(name);
        }
    }

    /// `__has_include` may find a header of the project under other flags.
    fn outcome(&mut self, place: Place, head: &Directive) -> Outcome {
        let starts = (0..head.words.len()).filter(|at| &*head.words[*at] == "__has_include");
        for (name, is_quoted) in starts.filter_map(|at| header_name(head.words.get(at + 2..)?)) {
            let includer = place.file.source.path();
            let include =
                Include { name: &name, is_quoted, includer, outcome: IncludeOutcome::System };
            if self.surroundings.rivals(&include).is_none_or(|rivals| !rivals.is_empty()) {
                return Outcome::Open(Unsettled::Header(name.into()));
            }
        }
        outcome(&mut self.macros, head)
    }

    fn include(&mut self, place: Place, directive: &Directive) {
        let (child, is_kept) = match place.state {
            State::Kept(inclusion) => (inclusion.child_at(directive.lines.clone()), true),
            State::Hidden(_) => (None, false),
        };
        let computed = header_name(&directive.words)
            .is_none()
            .then(|| expand(&mut self.macros, &directive.words, Context::Code));
        let texts = match &computed {
            Some(computed) => Vec::from_iter(computed.all.iter().map(|it| words_of(it))),
            None => vec![directive.words.clone()],
        };
        let mut all = Vec::from_iter(is_kept.then_some(Possibility::Child(child)));
        let (mut cause, mut is_open) = (computed.and_then(|it| it.cause), false);
        for (index, words) in texts.iter().enumerate() {
            let outcome = match child {
                _ if index > 0 || !is_kept => IncludeOutcome::Skipped,
                Some(Child::User(header)) => IncludeOutcome::Read(&header.path),
                Some(Child::System(_)) => IncludeOutcome::System,
                // It has been read before.
                None => continue,
            };
            let (name, is_quoted) = header_name(words).unwrap_or((UNKNOWN.into(), true));
            let includer = place.file.source.path();
            let rivals =
                self.surroundings.rivals(&Include { name: &name, is_quoted, includer, outcome });
            let own = if rivals.is_some() { Unsettled::Header } else { Unsettled::MissingHeader };
            if rivals.as_ref().is_none_or(|rivals| !rivals.is_empty()) {
                cause = cause.or(Some(own(name.into())));
            }
            is_open |= rivals.is_none();
            all.extend(rivals.into_iter().flatten().map(Possibility::Header));
        }
        match cause {
            Some(cause) => {
                let cause =
                    if let State::Hidden(outer) = place.state { outer.clone() } else { cause };
                self.macros.unread = self.macros.unread.take().or(is_open.then(|| cause.clone()));
                let shown =
                    child.map_or_else(|| place.span_of(directive.lines.clone()), Child::span);
                self.fork(place, all, cause, shown, is_open);
            }
            None => self.child(child),
        }
    }

    fn child(&mut self, child: Option<&Child>) {
        match child {
            Some(Child::User(inclusion))
                if let Some(source) = self.surroundings.read(&inclusion.path) =>
            {
                let file = self.outline(source);
                self.file(Place { file: &file, state: State::Kept(inclusion) });
            }
            Some(child) => self.macros.add_system(&self.output[child.span().range()]),
            None => {}
        }
    }

    fn hidden_header(&mut self, source: Arc<SourceFile>, cause: &Unsettled) {
        let file = self.outline(source);
        let path = file.source.path();
        // What it declares is there anyway.
        if self.read.contains(path) && (file.guarded().is_some() || file.says_once()) {
            return;
        }
        if self.hidden_headers == MAX_HIDDEN_HEADERS || self.hidden_depth == MAX_HIDDEN_DEPTH {
            self.hidden.is_open = true;
            self.macros.unread = Some(cause.clone());
            return;
        }
        let once = Word::from(path.to_string_lossy());
        if file.says_once() && self.is_surely_defined(&once) {
            return;
        }
        self.macros.set(once, Macro::sure(Way::Unknown));
        (self.hidden_headers, self.hidden_depth) = (self.hidden_headers + 1, self.hidden_depth + 1);
        self.file(Place { file: &file, state: State::Hidden(cause) });
        self.hidden_depth -= 1;
    }

    /// Follows each possibility from the same table of macros, and joins the results. Where the
    /// compiler came, the first is what it did, and `shown` is its output.
    fn fork(
        &mut self,
        place: Place,
        all: Vec<Possibility>,
        cause: Unsettled,
        shown: Span,
        is_open: bool,
    ) {
        let is_kept = matches!(place.state, State::Kept(_));
        let outer = is_kept.then(|| mem::take(&mut self.hidden));
        let mut changes = Vec::new();
        for (index, possibility) in all.into_iter().enumerate() {
            let is_seen = is_kept && index == 0;
            let state = if is_seen { place.state } else { State::Hidden(&cause) };
            self.hidden.texts.extend((is_kept && !is_seen).then(Vec::new));
            let mark = self.macros.mark();
            match possibility {
                Possibility::Branch(items) => self.items(Place { state, ..place }, items),
                Possibility::Child(child) => self.child(child),
                Possibility::Header(source) => self.hidden_header(source, &cause),
            }
            changes.push(self.macros.take_back(mark));
        }
        if is_open {
            // The header that is not known may define the same macros in its own way.
            let unknown = Rc::new(Macro::sure(Way::Unknown));
            let names = changes.iter().flat_map(Changes::keys);
            changes.push(names.map(|name| (name.clone(), unknown.clone())).collect());
        }
        self.macros.join(&changes, &cause);
        self.hidden.is_open |= is_open;
        if let Some(outer) = outer {
            let hidden = mem::replace(&mut self.hidden, outer);
            self.found.all.push(Variation { cause, shown, hidden, is_macro: false });
        }
    }
}

/// The branch would have left something in the output, had the compiler taken it.
fn would_show(place: Place, branch: &Branch) -> bool {
    let shows = |item: &Item| match item {
        Item::Text(_) => true,
        Item::Directive(it) => lists("define undef include error", &it.keyword),
        Item::Group(_) => false,
    };
    matches!(place.state, State::Kept(_))
        && !place.file.is_irregular
        && branch.items.iter().any(shows)
}

/// The name that the words begin with, and whether it is in quotation marks.
fn header_name(words: &[Word]) -> Option<(String, bool)> {
    let (first, rest) = words.split_first()?;
    if &**first == "<" {
        return Some((rest.iter().map(|it| &**it).take_while(|it| *it != ">").collect(), false));
    }
    Some((first.strip_prefix('"')?.strip_suffix('"')?.to_owned(), true))
}
