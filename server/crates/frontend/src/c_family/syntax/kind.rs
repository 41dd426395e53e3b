//! The kinds of syntax that lowering tells apart. Each is the grammar's name, in camel case.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use tree_sitter::Language;

macro_rules! node_kinds {
    ($($kind:ident)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum NodeKind {
            $($kind,)*
            /// A keyword, punctuation, or a construct that nothing asks for by name.
            Other,
        }

        const KINDS: &[(&str, NodeKind)] = &[$((stringify!($kind), NodeKind::$kind)),*];
    };
}

node_kinds! {
    AccessSpecifier AliasDeclaration ArrayDeclarator AssignmentExpression
    BaseClassClause BinaryExpression BitfieldClause
    BreakStatement CallExpression CaseStatement CastExpression CatchClause CharLiteral Character
    ClassSpecifier CommaExpression CompoundLiteralExpression CompoundStatement ConcatenatedString
    ConceptDefinition ConditionClause ConditionalExpression ContinueStatement Declaration
    DeclarationList Decltype DefaultMethodClause DeleteExpression DeleteMethodClause DependentName
    DependentType DoStatement ElseClause EnumSpecifier Enumerator ExpressionStatement
    ExtensionExpression False FieldDeclaration FieldDeclarationList FieldExpression FieldIdentifier
    FieldInitializerList ForRangeLoop ForStatement FriendDeclaration FunctionDeclarator
    FunctionDefinition GnuAsmExpression GotoStatement Identifier IfStatement InitDeclarator
    InitStatement InitializerList InitializerPair LabeledStatement LambdaCaptureInitializer
    LambdaDefaultCapture LambdaExpression LinkageSpecification MsPointerModifier
    NamespaceAliasDefinition NamespaceDefinition NewDeclarator NewExpression Null NumberLiteral
    OptionalParameterDeclaration OptionalTypeParameterDeclaration ParameterDeclaration
    ParameterPackExpansion ParenthesizedDeclarator ParenthesizedExpression PlaceholderTypeSpecifier
    PointerDeclarator PointerExpression PrimitiveType PureVirtualClause QualifiedIdentifier
    RawStringLiteral ReferenceDeclarator ReturnStatement SizedTypeSpecifier SizeofExpression
    StatementIdentifier StaticAssertDeclaration StorageClassSpecifier StringLiteral StructSpecifier
    StructuredBindingDeclarator SubscriptExpression SwitchStatement TemplateArgumentList
    TemplateDeclaration TemplateFunction TemplateInstantiation TemplateMethod TemplateType This
    ThrowStatement TrailingReturnType True TryStatement TypeDefinition TypeDescriptor TypeIdentifier
    TypeParameterDeclaration TypeQualifier UnaryExpression UnionSpecifier UpdateExpression
    UsingDeclaration Virtual VirtualSpecifier WhileStatement
}

/// A declarator has other kinds where it has no name, or where the name is a type's.
const ALIASES: &[(&str, NodeKind)] = &[
    ("abstract_array_declarator", NodeKind::ArrayDeclarator),
    ("abstract_function_declarator", NodeKind::FunctionDeclarator),
    ("abstract_parenthesized_declarator", NodeKind::ParenthesizedDeclarator),
    ("abstract_pointer_declarator", NodeKind::PointerDeclarator),
    ("abstract_reference_declarator", NodeKind::ReferenceDeclarator),
    ("pointer_type_declarator", NodeKind::PointerDeclarator),
];

/// The kind for each id in the grammar, which is that of C or of C++.
pub(super) fn kinds_by_id(grammar: &Language) -> &'static [NodeKind] {
    static TABLES: [OnceLock<Vec<NodeKind>>; 2] = [const { OnceLock::new() }; 2];
    TABLES[usize::from(*grammar == tree_sitter_c::LANGUAGE.into())].get_or_init(|| {
        let named =
            FxHashMap::from_iter(KINDS.iter().chain(ALIASES).map(|it| (snake_case(it.0), it.1)));
        let kind = |id| named.get(grammar.node_kind_for_id(id as u16)?).copied();
        (0..grammar.node_kind_count()).map(|id| kind(id).unwrap_or(NodeKind::Other)).collect()
    })
}

fn snake_case(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        words.extend((letter.is_ascii_uppercase() && !words.is_empty()).then_some('_'));
        words.push(letter.to_ascii_lowercase());
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_is_in_the_grammar_of_cpp() {
        let grammar = Language::from(tree_sitter_cpp::LANGUAGE);
        for name in KINDS.iter().chain(ALIASES).map(|(name, _)| snake_case(name)) {
            let ids = [true, false].map(|is_named| grammar.id_for_node_kind(&name, is_named));
            assert_ne!(ids, [0, 0], "{name}");
        }
    }
}
