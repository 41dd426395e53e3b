//! Holds a tree to the table of [`super::decisions`], and gives what nothing would read.
//!
//! In `struct B : virtual A {};` the row of `base_class_clause` has `:` and `type_identifier` as
//! read, and `virtual` as refused. So `virtual` is left over. A child that the row does not name
//! would be left over too.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use tree_sitter::Language;

use super::CNode;
use super::decisions::{
    CHILDREN, GROUPS, HARMLESS, PUNCTUATION, READ_AS_TEXT, REFUSED, REFUSED_WITH_FUNCTION,
};

pub struct LeftOver<'t> {
    pub node: CNode<'t>,
    pub reach: Reach,
}

/// How much is not understood because of a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The node alone, which is an expression or a statement.
    Itself,
    /// The construct that it is a part of.
    Parent,
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Decision {
    /// Each of its children has a decision of its own.
    TakenApart,
    /// It is read from its text, or is harmless.
    Settled,
    Refused(Reach),
}

/// The decisions, by the names or by the ids of one grammar. A child in no field has the default.
#[derive(Default)]
struct Table<Key> {
    kinds: FxHashMap<Key, Decision>,
    /// By the parent, the field and the child. One that is read has the decision of its kind.
    children: FxHashMap<[Key; 3], Option<Decision>>,
}

/// In the order of the text. A syntax error is not among them, since its node says so itself.
pub fn left_over<'t>(root: CNode<'t>) -> Vec<LeftOver<'t>> {
    let table = table_by_id(&root.language());
    let (mut cursor, mut parents, mut found) = (root.walk(), Vec::new(), Vec::new());
    loop {
        let node = CNode { raw: cursor.node(), ..root };
        let field = cursor.field_id().map_or(0, u16::from);
        let decision = table.decide(parents.last().copied(), field, node);
        if let Decision::Refused(reach) = decision {
            found.push(LeftOver { node, reach });
        }
        if decision == Decision::TakenApart && cursor.goto_first_child() {
            parents.push(node.kind_id());
            continue;
        }
        while !cursor.goto_next_sibling() {
            if parents.pop().is_none() || !cursor.goto_parent() {
                return found;
            }
        }
    }
}

impl Table<u16> {
    fn decide(&self, parent: Option<u16>, field: u16, node: CNode) -> Decision {
        let of_kind = self.kinds.get(&node.kind_id()).copied();
        let as_child = match parent {
            _ if node.is_error() => Some(Some(Decision::Settled)),
            _ if node.is_extra() || !node.is_named() && of_kind.is_some() => Some(None),
            Some(parent) => self.children.get(&[parent, field, node.kind_id()]).copied(),
            None => Some(None),
        };
        let decision = as_child.and_then(|own| match node.is_named() {
            true => own.or(of_kind),
            false => own.or(Some(Decision::Settled)),
        });
        decision.unwrap_or(Decision::Refused(Reach::Parent))
    }
}

fn table_by_name() -> Table<&'static str> {
    let mut table = Table::default();
    for (kinds, decision) in [
        (READ_AS_TEXT, Decision::Settled),
        (HARMLESS, Decision::Settled),
        (PUNCTUATION, Decision::Settled),
        (REFUSED, Decision::Refused(Reach::Itself)),
        (REFUSED_WITH_FUNCTION, Decision::Refused(Reach::Function)),
    ] {
        table.kinds.extend(kinds.split_whitespace().map(|kind| (kind, decision)));
    }
    for (kind, row) in CHILDREN {
        table.kinds.insert(kind, Decision::TakenApart);
        let mut field = "";
        for word in without_groups(row) {
            let (child, decision) = match word.split_at(1) {
                _ if word.ends_with(':') && !word.starts_with(':') => {
                    field = word.trim_end_matches(':');
                    continue;
                }
                (_, "" | "=") => (word, None),
                ("~", child) => (child, Some(Decision::Settled)),
                ("!", child) => (child, Some(Decision::Refused(Reach::Parent))),
                _ => (word, None),
            };
            table.children.insert([kind, field, child], decision);
        }
    }
    table
}

fn without_groups(row: &'static str) -> Vec<&'static str> {
    let members = |word| match GROUPS.iter().find(|(name, _)| *name == word) {
        Some((_, members)) => without_groups(members),
        None => vec![word],
    };
    row.split_whitespace().flat_map(members).collect()
}

fn table_by_id(grammar: &Language) -> &'static Table<u16> {
    static TABLES: [OnceLock<Table<u16>>; 2] = [const { OnceLock::new() }; 2];
    TABLES[usize::from(*grammar == tree_sitter_c::LANGUAGE.into())].get_or_init(|| {
        // A keyword and a kind can have one name, and an alias gives one kind several ids.
        let mut ids = FxHashMap::<_, Vec<u16>>::default();
        for id in 0..grammar.node_kind_count() as u16 {
            ids.entry(grammar.node_kind_for_id(id).unwrap_or_default()).or_default().push(id);
        }
        let ids = |name| ids.get(name).into_iter().flatten().copied();
        let (named, mut table) = (table_by_name(), Table::default());
        for (kind, decision) in named.kinds {
            let is_meant = |id: &u16| grammar.node_kind_is_named(*id) || kind.len() == 1;
            table.kinds.extend(ids(kind).filter(is_meant).map(|id| (id, decision)));
        }
        for ([kind, field, child], decision) in named.children {
            let field = if field.is_empty() {
                Some(0)
            } else {
                grammar.field_id_for_name(field).map(u16::from)
            };
            for (parent, field) in ids(kind).filter_map(|parent| Some((parent, field?))) {
                table.children.extend(ids(child).map(|child| ([parent, field, child], decision)));
            }
        }
        table
    })
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;
    use serde_json::Value;

    use super::*;

    fn node_types() -> [Vec<Value>; 2] {
        [tree_sitter_c::NODE_TYPES, tree_sitter_cpp::NODE_TYPES]
            .map(|json| serde_json::from_str(json).unwrap())
    }

    fn name(entry: &Value) -> &str {
        entry["type"].as_str().unwrap()
    }

    /// The kinds and tokens of a list, with each supertype replaced by its members.
    fn concrete<'g>(grammar: &'g [Value], list: &'g Value) -> Vec<&'g str> {
        let members = |entry: &'g Value| {
            let is_supertype = |it: &&Value| name(it) == name(entry) && it["subtypes"].is_array();
            match grammar.iter().find(is_supertype) {
                Some(supertype) => concrete(grammar, &supertype["subtypes"]),
                None => vec![name(entry)],
            }
        };
        list.as_array().into_iter().flatten().flat_map(members).collect()
    }

    #[test]
    fn every_kind_and_child_of_the_grammars_has_a_decision() {
        let (table, mut undecided) = (table_by_name(), Vec::new());
        for grammar in &node_types() {
            for entry in grammar.iter().filter(|it| it["named"] == true && it["subtypes"].is_null())
            {
                let (kind, fields) = (name(entry), entry["fields"].as_object());
                match table.kinds.get(kind) {
                    Some(Decision::TakenApart) => {}
                    Some(_) => continue,
                    None => undecided.push(kind.to_owned()),
                }
                let fields = fields.into_iter().flatten().map(|(field, it)| (&**field, it));
                for (field, children) in fields.chain([("", &entry["children"])]) {
                    let mut children = concrete(grammar, &children["types"]);
                    children.retain(|it| !table.children.contains_key(&[kind, field, it]));
                    undecided.extend(children.iter().map(|it| format!("{kind} {field}: {it}")));
                }
            }
        }
        assert_eq!(undecided, [""; 0]);
    }

    #[test]
    fn every_token_of_the_grammars_has_a_decision() {
        // These stand only within kinds that are decided whole.
        const ENCLOSED: &str = r#"
            " "" ' L" L' LR" R" U" U' UR" u" u' u8" u8' u8R" uR" () [] [[ ]] ->* NULL nullptr
            #define #elif #elifdef #elifndef #else #endif #if #ifdef #ifndef #include defined
            _Alignas alignas _Alignof __alignof __alignof__ _alignof alignof _Generic offsetof
            asm __asm __asm__ __volatile__ __attribute __attribute__ __declspec __based __cdecl
            __clrcall __fastcall __stdcall __thiscall __vectorcall __unaligned _unaligned __try
            __except __finally __leave co_await co_return co_yield concept requires explicit
            final override private protected public static_assert"#;
        let table = table_by_name();
        let decided =
            table.children.keys().map(|[.., child]| *child).chain(table.kinds.keys().copied());
        let decided =
            FxHashSet::from_iter(decided.chain(ENCLOSED.split_whitespace()).chain(["\n"]));
        let grammars = node_types();
        let tokens = grammars.iter().flatten().filter(|it| it["named"] == false).map(name);
        assert_eq!(Vec::from_iter(tokens.filter(|it| !decided.contains(it))), [""; 0]);
    }

    #[test]
    fn the_table_names_only_what_the_grammars_have() {
        let (table, grammars) = (table_by_name(), node_types());
        let known = FxHashSet::from_iter(grammars.iter().flatten().map(name));
        let named = table.children.keys().map(|[.., child]| child).chain(table.kinds.keys());
        assert_eq!(Vec::from_iter(named.filter(|it| !known.contains(**it))), [&""; 0]);
    }
}
