//! Parses the text, and corrects what the grammars misread for want of knowing which names are types.
//!
//! `(n) - 1` is read as a cast and `vector<int> v(n);` as a function. Each is respelled in place.

use looplens_source::Language;
use rustc_hash::FxHashSet;
use tree_sitter::{Node, Parser, Tree};

use super::Text;
use crate::c_family::syntax::{Syntax, descendants};

pub(super) fn parse(text: &mut Text, language: Language) -> Tree {
    let mut parser = Parser::new();
    let grammar =
        if language == Language::C { tree_sitter_c::LANGUAGE } else { tree_sitter_cpp::LANGUAGE };
    parser.set_language(&grammar.into()).expect("the grammar is linked in");
    let mut tree = parser.parse(&text.bytes, None).expect("nothing cancels the parser");
    let respellings = misreadings(tree.root_node(), &text.bytes, language);
    if respellings.is_empty() {
        return tree;
    }
    for (offset, byte, point) in respellings {
        text.bytes[offset] = byte;
        if byte == b'{' {
            text.parenthesised.insert(offset);
        }
        let end = tree_sitter::Point { column: point.column + 1, ..point };
        let (start_byte, old_end_byte, new_end_byte) = (offset, offset + 1, offset + 1);
        tree.edit(&tree_sitter::InputEdit {
            start_byte,
            old_end_byte,
            new_end_byte,
            start_position: point,
            old_end_position: end,
            new_end_position: end,
        });
    }
    parser.parse(&text.bytes, Some(&tree)).expect("nothing cancels the parser")
}

fn misreadings(
    root: Node,
    bytes: &[u8],
    language: Language,
) -> Vec<(usize, u8, tree_sitter::Point)> {
    let (mut values, mut types, mut suspects) =
        (FxHashSet::default(), FxHashSet::default(), Vec::new());
    let spelling = |node: Node| &bytes[node.byte_range()];
    for node in descendants(root) {
        let names = |node| {
            descendants(node).filter(|inner: &Node| inner.kind() == "type_identifier").map(spelling)
        };
        match node.kind() {
            "declaration"
            | "field_declaration"
            | "parameter_declaration"
            | "optional_parameter_declaration"
            | "for_range_loop" => {
                values.extend(
                    node.fields("declarator").into_iter().filter_map(declared_name).map(spelling),
                );
                suspects.extend(
                    node.fields("declarator")
                        .into_iter()
                        .filter(|_| language == Language::Cpp && node.kind() == "declaration"),
                );
            }
            "enumerator" | "function_definition" => {
                values.extend(node.field("name").or_else(|| declared_name(node)).map(spelling))
            }
            "type_definition" => types.extend(
                node.fields("declarator").into_iter().filter_map(declared_name).map(spelling),
            ),
            "alias_declaration" => types.extend(node.field("name").map(spelling)),
            "struct_specifier" | "class_specifier" | "enum_specifier"
                if language == Language::Cpp =>
            {
                types.extend(node.field("name").map(spelling))
            }
            "type_parameter_declaration" | "optional_type_parameter_declaration" => {
                types.extend(names(node).take(1))
            }
            "cast_expression" => suspects.push(node),
            _ => {}
        }
    }
    let is_value = |ty: Option<Node>| {
        let mut last = ty;
        while let Some(inner) = last.filter(|node| node.kind() == "qualified_identifier") {
            last = inner.field("name");
        }
        last.is_some_and(|name| {
            name.kind() == "type_identifier"
                && values.contains(spelling(name))
                && !types.contains(spelling(name))
        })
    };
    let mut respellings = Vec::new();
    for node in suspects {
        let brackets = match (node.kind(), node.field("type"), node.field("parameters")) {
            ("cast_expression", Some(ty), _)
                if ty.field("declarator").is_none() && is_value(ty.field("type")) =>
            {
                node.child(0).zip(node.child(2)).zip(Some(*b"  "))
            }
            ("function_declarator", _, Some(list))
                if list.parts().iter().any(|parameter| {
                    is_value(parameter.field("type"))
                        || parameter
                            .field("type")
                            .is_some_and(|ty| spelling(ty).ends_with(b"::move"))
                }) =>
            {
                list.child(0).zip(list.all_parts().pop()).zip(Some(*b"{}"))
            }
            _ => None,
        };
        if let Some(((open, close), [left, right])) = brackets
            .filter(|((open, close), _)| spelling(*open) == b"(" && spelling(*close) == b")")
        {
            respellings.extend([
                (open.start_byte(), left, open.start_position()),
                (close.start_byte(), right, close.start_position()),
            ]);
        }
    }
    respellings
}

fn declared_name(mut declarator: Node) -> Option<Node> {
    while !declarator.kind().ends_with("identifier") {
        declarator = declarator.inner_declarator()?;
    }
    Some(declarator)
}
