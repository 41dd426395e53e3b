//! Holds each node against `grammar.txt`, so that no part of the text is passed over unawares.
//!
//! In `f(#[cfg(unix)] 1, 2)`, the row of `arguments` allows only an inert attribute. So the `cfg`
//! is left over. That is handed up to the nearest expression or statement, here the call, which
//! lowering then makes opaque.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::node::Ast;

/// They only group and separate, in any construct.
const PUNCTUATION: [&str; 19] = [
    "(", ")", "[", "]", "{", "}", "<", ">", ",", ";", ":", "::", ".", "=", "=>", "->", "#", "'",
    "\"",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Decision {
    Read,
    Harmless,
    HarmlessIfInert,
    Refused,
}

/// By a child's field and its kind. An empty field is none, and an empty kind is any.
type Row = FxHashMap<(&'static str, &'static str), Decision>;

const ANY: (&str, &str) = ("", "ANY");

static ROWS: LazyLock<FxHashMap<&str, Row>> = LazyLock::new(|| {
    let (mut rows, mut kind) = (FxHashMap::<&str, Row>::default(), "");
    for line in include_str!("grammar.txt").lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_whitespace();
        if !line.starts_with(' ') {
            let Some(first) = words.next() else { continue };
            kind = first;
        }
        let entries = Vec::from_iter(words.flat_map(|word| entries(word, &rows)));
        rows.entry(kind).or_default().extend(entries);
    }
    rows
});

/// What one word of a row decides.
fn entries(word: &'static str, rows: &FxHashMap<&str, Row>) -> Row {
    let (decision, child) = match word.split_at(1) {
        (_, "") => (Decision::Read, word),
        ("~", child) => (Decision::Harmless, child),
        ("?", child) => (Decision::HarmlessIfInert, child),
        ("!", child) => (Decision::Refused, child),
        _ => (Decision::Read, word),
    };
    let (field, kind) = child.split_once(':').unwrap_or(("", child));
    let Some(group) = rows.get(kind).filter(|_| kind.starts_with('@')) else {
        return Row::from_iter([((field, kind), decision)]);
    };
    let members = group.iter().map(|(&(own_field, kind), &own)| {
        let field = if field.is_empty() { own_field } else { field };
        ((field, kind), if decision == Decision::Read { own } else { decision })
    });
    members.collect()
}

fn decide(row: &Row, field: &'static str, kind: &'static str) -> Option<Decision> {
    if field.is_empty() && PUNCTUATION.contains(&kind) {
        return Some(Decision::Harmless);
    }
    [(field, kind), (field, ""), ANY].iter().find_map(|key| row.get(key).copied())
}

/// An expression or a statement, which answers for what is left over in its other parts.
fn is_construct(node: &Ast) -> bool {
    ["@expression", "@statement"].iter().any(|group| ROWS[group].contains_key(&("", node.name)))
}

impl Ast {
    /// The first part of this construct that nothing reads.
    pub fn leftover(&self) -> Option<&Ast> {
        let child = &self.children[usize::try_from(self.leftover?).ok()?];
        child.leftover().filter(|_| accepts(ROWS.get(self.name), child)).or(Some(child))
    }

    /// The index of the child that is left over, or that holds what is. A syntax error is reported
    /// as such.
    pub(super) fn find_leftover(&self) -> Option<u32> {
        if self.has_error || self.children.is_empty() {
            return None;
        }
        let row = ROWS.get(self.name);
        let holds = |child: &Ast| child.leftover.is_some() && !is_construct(child);
        self.children.iter().position(|child| !accepts(row, child) || holds(child))?.try_into().ok()
    }
}

fn accepts(row: Option<&Row>, child: &Ast) -> bool {
    match row.and_then(|row| decide(row, child.field.unwrap_or(""), child.name)) {
        Some(Decision::Read | Decision::Harmless) => true,
        Some(Decision::HarmlessIfInert) => child.first().is_some_and(Ast::is_inert),
        Some(Decision::Refused) | None => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::{ANY, PUNCTUATION, ROWS, decide};

    fn node_types() -> &'static [Value] {
        serde_json::from_str::<Vec<Value>>(tree_sitter_rust::NODE_TYPES).unwrap().leak()
    }

    fn name(entry: &'static Value) -> &'static str {
        entry["type"].as_str().unwrap()
    }

    /// With each supertype replaced by its members.
    fn kinds(grammar: &'static [Value], list: &'static Value) -> Vec<&'static str> {
        let members = |entry| {
            let is_supertype =
                |it: &&'static Value| name(it) == name(entry) && it["subtypes"].is_array();
            grammar
                .iter()
                .find(is_supertype)
                .map_or(vec![name(entry)], |it| kinds(grammar, &it["subtypes"]))
        };
        list.as_array().into_iter().flatten().flat_map(members).collect()
    }

    #[test]
    fn each_kind_and_each_child_of_the_grammar_has_a_decision() {
        let (grammar, mut undecided) = (node_types(), Vec::new());
        for entry in grammar.iter().filter(|it| it["named"] == true && it["subtypes"].is_null()) {
            let row = ROWS.get(name(entry)).unwrap_or_else(|| panic!("no row for {}", name(entry)));
            let fields = entry["fields"].as_object().into_iter().flatten();
            let fields = fields.map(|(field, children)| (field.as_str(), children));
            for (field, children) in fields.chain([("", &entry["children"])]) {
                let mut children = kinds(grammar, &children["types"]);
                children.retain(|child| decide(row, field, child).is_none());
                undecided
                    .extend(children.iter().map(|it| format!("{} {field}: {it}", name(entry))));
            }
        }
        assert_eq!(undecided, [""; 0]);
    }

    #[test]
    fn the_rows_name_just_the_words_of_the_grammar() {
        let words = Vec::from_iter(node_types().iter().map(name));
        let decided = ROWS.values().flat_map(|row| row.keys()).filter(|key| **key != ANY);
        let decided = Vec::from_iter(decided.map(|(_, kind)| *kind).filter(|it| !it.is_empty()));
        assert_eq!(Vec::from_iter(decided.iter().filter(|it| !words.contains(it))), [&""; 0]);
        let keywords = node_types().iter().filter(|it| it["named"] == false).map(name);
        let keywords = keywords.filter(|it| it.starts_with(char::is_alphabetic));
        let is_decided = |it: &&str| decided.contains(it) || PUNCTUATION.contains(it);
        assert_eq!(Vec::from_iter(keywords.filter(|it| !is_decided(it))), [""; 0]);
    }
}
