//! The table of macros, in which one name can have several meanings.

use std::rc::Rc;

use looplens_ir::Unsettled;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Surroundings;
use super::words::{
    PASTE, UNKNOWN, Word, essence, inside, is_name, is_number, lists, spans, word, words,
};
use crate::c_family::text::marker;

/// Beyond these, a macro could be anything.
const MAX_WAYS: usize = 12;
/// Whoever defines one of these means the same by it.
const CUSTOMARY: &str = "MIN MAX ABS min max TRUE FALSE true false bool NULL PI M_PI M_E M_SQRT2 \
    EXIT_SUCCESS EXIT_FAILURE offsetof";
/// The names that belong to compilers and platforms, beside those with two underscores.
const SYSTEM_PREFIXES: [&str; 14] = [
    "__", "_WIN", "WIN32", "WIN64", "_MSC_", "_MSVC_", "_M_", "_AIX", "_OPENMP", "_OPENACC",
    "_CRAY", "_POSIX_", "_GLIBCXX", "_LIBCPP",
];

#[derive(PartialEq)]
pub struct Definition {
    pub parameters: Option<Vec<Word>>,
    pub body: Vec<Word>,
}

/// One thing that a macro may be.
#[derive(Clone, PartialEq)]
pub enum Way {
    Undefined,
    Defined(Rc<Definition>),
    /// Defined, although nothing says as what.
    Unknown,
}

pub struct Macro {
    /// The first is what the compiler saw.
    pub ways: Vec<Way>,
    /// Why there is more than that.
    pub cause: Option<Unsettled>,
}

/// What a branch has made of the macros that it changed.
pub type Changes = FxHashMap<Word, Rc<Macro>>;

pub struct Macros<'e> {
    surroundings: &'e dyn Surroundings,
    own: FxHashMap<Word, Rc<Macro>>,
    /// The directives of the compiler and of the system headers, which are read only when needed.
    system: FxHashMap<&'e [u8], &'e [u8]>,
    /// What each change has replaced.
    log: Vec<(Word, Option<Rc<Macro>>)>,
    /// A header that could not be read has been passed, and may have defined anything.
    pub unread: Option<Unsettled>,
    has_doubts: bool,
    /// The meaning for which each name stands as a number.
    numbers: FxHashMap<Word, Rc<Macro>>,
}

impl Definition {
    /// The name and the definition in a `#define`.
    pub fn parse(directive: &[u8]) -> Option<(Word, Self)> {
        let text = inside(directive);
        let spans = spans(&text);
        let (name, rest) = spans.get(1..)?.split_first()?;
        let mut body = Vec::from_iter(rest.iter().map(|span| word(&text, *span)));
        let parameters = (text.get(name.end) == Some(&b'(')).then(|| {
            let past = body.iter().position(|it| &**it == ")").map_or(body.len(), |at| at + 1);
            body.drain(..past).filter(|it| !lists("( , )", it)).collect()
        });
        Some((word(&text, *name), Self { parameters, body }))
    }
}

impl Way {
    fn of_text(text: &str) -> Self {
        Self::Defined(Rc::new(Definition { parameters: None, body: words(text.as_bytes()) }))
    }

    /// The build defines it, as something that it computes.
    fn is_computed(&self) -> bool {
        matches!(self, Self::Defined(it) if it.body == [UNKNOWN.into()])
    }

    /// What kind of literal it is, if it is one: whether it is whole, and its suffix.
    fn literal_kind(&self) -> Option<(bool, &str)> {
        let Self::Defined(definition) = self else { return None };
        let mut words = definition.body.iter().filter(|it| !lists("( )", it));
        let (None, Some(literal), None) = (&definition.parameters, words.next(), words.next())
        else {
            return None;
        };
        let suffix = &literal[literal.trim_end_matches(['u', 'U', 'l', 'L']).len()..];
        is_number(literal).then(|| (!literal.contains(['.', 'e', 'E', 'x', 'X']), suffix))
    }
}

impl Macro {
    pub fn sure(way: Way) -> Self {
        Self { ways: vec![way], cause: None }
    }

    pub fn any_of(all: impl IntoIterator<Item = Way>, cause: Option<Unsettled>) -> Self {
        let mut ways = Vec::new();
        for way in all {
            let way = if ways.len() < MAX_WAYS { way } else { Way::Unknown };
            if !ways.contains(&way) {
                ways.push(way);
            }
        }
        Self { cause: cause.filter(|_| ways.len() > 1), ways }
    }

    /// It is a literal of one type, whose value is in doubt.
    fn is_some_number(&self) -> bool {
        let kind = self.ways[0].literal_kind();
        let agrees = |way: &Way| {
            !matches!(way, Way::Defined(_)) || way.is_computed() || way.literal_kind() == kind
        };
        self.cause.is_some() && kind.is_some() && self.ways.iter().all(agrees)
    }

    /// It is an attribute, a calling convention or a string, wherever it is defined. Code that uses
    /// it does not compile without it.
    pub fn is_decoration(&self) -> bool {
        let decorates = |way: &Way| match way {
            Way::Defined(it) => {
                it.parameters.is_none() && matches!(essence(&it.body)[..], [] | ["\"\""])
            }
            _ => true,
        };
        matches!(self.ways[0], Way::Defined(_)) && self.ways.iter().all(decorates)
    }
}

impl<'e> Macros<'e> {
    /// `preamble` is the output before the first file of the user's.
    pub fn new(preamble: &'e [u8], surroundings: &'e dyn Surroundings) -> Self {
        let (own, system, log, numbers, unread, has_doubts) = Default::default();
        let mut macros = Self { surroundings, own, system, log, numbers, unread, has_doubts };
        macros.add_system(preamble);
        for (name, value) in surroundings.definitions() {
            let before = macros.get(&name).map_or(vec![Way::Undefined], |it| it.ways.clone());
            let ways =
                before.into_iter().chain([Way::of_text(value.as_deref().unwrap_or(UNKNOWN))]);
            if !lists(CUSTOMARY, &name) {
                macros.set(
                    name.as_str().into(),
                    Macro::any_of(ways, Some(Unsettled::Macro(name.into()))),
                );
            }
        }
        // What the user's own flags say is settled.
        let mut is_given = false;
        for line in preamble.split(|byte| *byte == b'\n') {
            match marker(line) {
                Some(marker) => is_given = marker.name.starts_with(b"<command"),
                None if is_given => macros.apply(line),
                None => {}
            }
        }
        macros
    }

    /// Takes in a `#define` or an `#undef`.
    pub fn apply(&mut self, directive: &[u8]) {
        let is_definition =
            directive.get(1..).is_some_and(|it| it.trim_ascii_start().starts_with(b"define"));
        let is_removal =
            directive.get(1..).is_some_and(|it| it.trim_ascii_start().starts_with(b"undef"));
        if (is_definition || is_removal)
            && let Some((name, definition)) = Definition::parse(directive)
        {
            let way = if is_definition { Way::Defined(definition.into()) } else { Way::Undefined };
            self.set(name, Macro::sure(way));
        }
    }

    /// Takes in the directives of a part of the output.
    pub fn add_system(&mut self, output: &'e [u8]) {
        for line in output.split(|byte| *byte == b'\n') {
            if let Some(rest) = line.strip_prefix(b"#define ") {
                let name = rest.split(|byte| b" (".contains(byte)).next().unwrap_or(rest);
                self.system.insert(name, line);
            } else if let Some(name) = line.strip_prefix(b"#undef ") {
                self.system.remove(name);
            }
        }
    }

    pub fn set(&mut self, name: Word, meaning: Macro) {
        self.has_doubts |= meaning.cause.is_some();
        let before = self.own.insert(name.clone(), Rc::new(meaning));
        self.log.push((name, before));
    }

    /// Whichever way the build goes, the macro is defined here, unless the compiler saw otherwise.
    pub fn note_defined(&mut self, name: &Word) {
        if let Some(meaning) = self.get(name).filter(|it| it.ways[0] != Way::Undefined) {
            let ways = meaning.ways.iter().filter(|way| **way != Way::Undefined).cloned();
            self.set(name.clone(), Macro::any_of(ways, meaning.cause.clone()));
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.own.contains_key(name) || self.system.contains_key(name.as_bytes())
    }

    pub fn has_doubts(&self) -> bool {
        self.has_doubts
    }

    pub fn get(&self, name: &str) -> Option<Rc<Macro>> {
        let system = || {
            let (_, definition) = Definition::parse(self.system.get(name.as_bytes())?)?;
            Some(Rc::new(Macro::sure(Way::Defined(definition.into()))))
        };
        self.own.get(name).cloned().or_else(system)
    }

    /// For a name in a condition, which is where a program expects the build to have its say.
    pub fn tested(&mut self, name: &Word) -> Rc<Macro> {
        if let Some(known) = self.own.get(name) {
            return known.clone();
        }
        let seen = self.get(name).map_or(Way::Undefined, |it| it.ways[0].clone());
        let is_systems =
            seen != Way::Undefined || SYSTEM_PREFIXES.iter().any(|it| name.starts_with(it));
        let cause = self
            .surroundings
            .might_set(name, is_systems)
            .or(self.unread.clone().filter(|_| !is_systems));
        let meaning = match cause.filter(|_| !lists(CUSTOMARY, name)) {
            // Only the language decides whether this one is defined.
            Some(cause) if &**name == "__cplusplus" => Macro::any_of(
                [seen.clone(), if seen == Way::Undefined { seen } else { Way::Unknown }],
                Some(cause),
            ),
            Some(cause) => Macro::any_of([seen, Way::Undefined, Way::Unknown], Some(cause)),
            None if seen == Way::Undefined => Macro::sure(seen),
            None => {
                let others =
                    self.surroundings.values_of(name).into_iter().map(|it| Way::of_text(&it));
                Macro::any_of(
                    [seen].into_iter().chain(others),
                    Some(Unsettled::Macro((**name).into())),
                )
            }
        };
        let meaning = Rc::new(meaning);
        if meaning.cause.is_some() {
            self.has_doubts = true;
            self.own.insert(name.clone(), meaning.clone());
        }
        meaning
    }

    /// The name can stand for its value as a constant would. It cannot once it is defined anew.
    pub fn is_constant(&mut self, name: &Word, meaning: &Rc<Macro>) -> bool {
        meaning.is_some_number()
            && self.numbers.entry(name.clone()).or_insert_with(|| meaning.clone()).ways
                == meaning.ways
    }

    /// The expansion of the name may come to a macro that is in doubt.
    pub fn may_vary(&self, name: &str) -> bool {
        let (mut pending, mut seen) = (Vec::from_iter(self.get(name)), FxHashSet::default());
        while let Some(meaning) = pending.pop() {
            if meaning.cause.is_some() {
                return true;
            }
            let Way::Defined(definition) = &meaning.ways[0] else { continue };
            for word in &definition.body {
                if &**word == PASTE {
                    return true;
                } else if is_name(word) && self.has(word) && seen.insert(word.clone()) {
                    pending.extend(self.get(word));
                }
            }
        }
        false
    }

    /// The point to which [`Self::take_back`] returns.
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn take_back(&mut self, mark: usize) -> Changes {
        let mut changes = Changes::default();
        for (name, before) in self.log.drain(mark..).rev() {
            let after = match before {
                Some(before) => self.own.insert(name.clone(), before),
                None => self.own.remove(&name),
            };
            if let Some(after) = after {
                changes.entry(name).or_insert(after);
            }
        }
        changes
    }

    /// Makes each macro whatever one of the branches leaves it. The compiler took the first.
    pub fn join(&mut self, branches: &[Changes], cause: &Unsettled) {
        for name in FxHashSet::from_iter(branches.iter().flat_map(Changes::keys)) {
            let before = self.get(name).unwrap_or_else(|| Macro::sure(Way::Undefined).into());
            let after = branches.iter().map(|changes| changes.get(name).unwrap_or(&before));
            let ways = Vec::from_iter(after.flat_map(|it| it.ways.clone()));
            self.set(name.clone(), Macro::any_of(ways, Some(cause.clone())));
        }
    }
}
