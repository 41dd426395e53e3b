//! Finds the names that preprocessed headers declare in their namespaces, without parsing them.
//!
//! The text is cut into statements at each `;` and `{`, and all braces are skipped but those of
//! namespaces. In `namespace cv { template <class T> T max(T a, T b) {…} struct array; }` that
//! leaves a function `cv::max` of two arguments, and something else called `cv::array`.

use std::ops::RangeInclusive;

use looplens_source::c_text::{Token, tokens};
use rustc_hash::FxHashMap;

/// Stands for every namespace, as that of an argument whose type is not known.
pub const ANY_NAMESPACE: &str = "*";

pub struct Declaration {
    /// `std::chrono`. It is empty for the global one, and leaves out those that are inline.
    namespace: String,
    /// For a function, the numbers of arguments that it may take.
    arity: Option<RangeInclusive<usize>>,
    /// A template that deduces from an instance of a class template, which no number is.
    needs_object: bool,
    pub has_c_linkage: bool,
}

impl Declaration {
    pub fn is_function(&self) -> bool {
        self.arity.is_some()
    }

    pub fn may_take(&self, count: usize, are_scalars: bool) -> bool {
        self.arity.as_ref().is_none_or(|arity| arity.contains(&count))
            && !(are_scalars && self.needs_object)
    }
}

#[derive(Default)]
pub struct Declarations {
    by_name: FxHashMap<Box<[u8]>, Vec<Declaration>>,
    /// Each `using namespace`: where it stands, and the last word of what it names.
    directives: Vec<(String, String)>,
}

/// An open namespace or `extern "C"`.
#[derive(Clone, Default)]
struct Block {
    namespace: String,
    has_c_linkage: bool,
}

impl Declarations {
    pub fn of(runs: &[&[u8]]) -> Self {
        let mut words = runs.iter().flat_map(|run| {
            let code = tokens(run).filter(|(token, _)| *token != Token::Directive);
            code.map(|(_, span)| &run[span.range()])
        });
        let (mut found, mut open, mut statement) = (Self::default(), Vec::new(), Vec::new());
        let (global, mut parentheses) = (Block::default(), 0);
        while let Some(word) = words.next() {
            parentheses += depth_change(word, b"(", b")");
            if parentheses > 0 || !matches!(word, b"{" | b"}" | b";") {
                statement.push(word);
                continue;
            }
            let block = open.last().unwrap_or(&global);
            found.add_statement(&statement, block);
            match (word, block.opened_by(&statement)) {
                (b"{", Some(inner)) => open.push(inner),
                (b"{", None) => {
                    let mut depth = 1;
                    let body = words.by_ref().take_while(|word| {
                        depth += depth_change(word, b"{", b"}");
                        depth > 0
                    });
                    match statement.contains(&&b"enum"[..]) && !statement.contains(&&b"class"[..]) {
                        true => found.add_statement(&Vec::from_iter(body), block),
                        false => body.for_each(drop),
                    }
                }
                (b"}", _) => drop(open.pop()),
                _ => {}
            }
            statement.clear();
        }
        found
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name.as_bytes())
    }

    pub fn within(&self, name: &str, namespaces: &[String]) -> Vec<&Declaration> {
        let is_used = |outer: &String, own: &str| {
            let last = own.rsplit("::").next();
            self.directives.iter().any(|it| it.0 == *outer && Some(&*it.1) == last)
        };
        let is_searched = |own: &str| {
            namespaces.iter().any(|it| it == own || it == ANY_NAMESPACE || is_used(it, own))
        };
        let all = self.by_name.get(name.as_bytes()).into_iter().flatten();
        all.filter(|it| is_searched(&it.namespace)).collect()
    }

    fn add_statement(&mut self, statement: &[&[u8]], block: &Block) {
        let mut add = |name: &[u8], arity, needs_object| {
            let has_c_linkage = block.has_c_linkage || statement.contains(&&b"\"C\""[..]);
            let namespace = block.namespace.clone();
            let declaration = Declaration { namespace, arity, needs_object, has_c_linkage };
            self.by_name.entry(name.into()).or_default().push(declaration);
        };
        match statement {
            [b"using", b"namespace", .., last] => {
                let used = String::from_utf8_lossy(last).into();
                self.directives.push((block.namespace.clone(), used));
            }
            // The library's own name stays the library's.
            [b"using", b"std" | b":", ..] if !block.namespace.starts_with("std") => {}
            [b"using", .., b":", last] if !statement.contains(&&b"="[..]) => add(last, None, false),
            [b"namespace", first, ..] => add(first, None, false),
            // What is left of a constructor's list, after the braces of one member.
            [b",", ..] => {}
            _ => {
                let is_template = statement.first() == Some(&&b"template"[..]);
                for (name, list) in declared_names(statement) {
                    let has_instance = list.is_some_and(|it| it.contains(&&b"<"[..]));
                    add(name, list.map(arity), is_template && has_instance);
                }
            }
        }
    }
}

impl Block {
    /// The block that a brace opens after these words, if it holds declarations.
    fn opened_by(&self, head: &[&[u8]]) -> Option<Self> {
        match head {
            [b"extern", language] => {
                Some(Self { has_c_linkage: *language == b"\"C\"", ..self.clone() })
            }
            [b"inline", b"namespace", ..] => Some(self.clone()),
            [b"namespace", rest @ ..] => {
                let path = rest.split(|it| matches!(*it, b"__attribute__" | b"[")).next()?.concat();
                let parts = [&*self.namespace, &String::from_utf8_lossy(&path)];
                let parts = Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty()));
                Some(Self { namespace: parts.join("::"), ..self.clone() })
            }
            _ => None,
        }
    }
}

fn depth_change(word: &[u8], open: &[u8], close: &[u8]) -> i32 {
    i32::from(word == open) - i32::from(word == close)
}

/// A word, and for a function what follows its parenthesis.
type Declared<'s, 't> = (&'t [u8], Option<&'s [&'t [u8]]>);

/// The words that a statement may declare.
fn declared_names<'s, 't>(statement: &'s [&'t [u8]]) -> Vec<Declared<'s, 't>> {
    let (mut names, mut depth) = (Vec::new(), 0);
    for at in 0..statement.len() {
        let is_qualified = statement[..at].ends_with(&[b":", b":"]);
        match &statement[at..] {
            _ if depth > 0 || is_qualified => {}
            [b"(", name, b")", b"(", list @ ..] | [name, b"(", list @ ..] => {
                names.push((*name, Some(list)))
            }
            [_, b":", b":", ..] => {}
            [name] | [name, b"[" | b"=" | b"," | b":", ..] => names.push((*name, None)),
            _ => {}
        }
        depth += depth_change(statement[at], b"(", b")");
    }
    names
}

/// How many arguments a list of parameters takes. `list` begins after the parenthesis.
fn arity(list: &[&[u8]]) -> RangeInclusive<usize> {
    let (mut depth, mut angles) = (1, 0);
    let (mut count, mut optional) = (usize::from(!matches!(list, [b")", ..])), 0);
    for word in list {
        depth += depth_change(word, b"(", b")");
        angles += depth_change(word, b"<", b">");
        match *word {
            _ if depth == 0 => break,
            b"." => return 0..=usize::MAX,
            b"," if depth == 1 && angles <= 0 => count += 1,
            b"=" | b"void" => optional += 1,
            _ => {}
        }
    }
    count.saturating_sub(optional)..=count
}
