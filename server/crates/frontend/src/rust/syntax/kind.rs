//! The kinds of node that the front end tells apart, named as in tree-sitter's grammar.

macro_rules! kinds {
    ($($kind:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Syntax {
            $($kind,)*
            SelfValue,
            Underscore,
            /// Punctuation, a keyword, or a construct that nothing here treats specially.
            Other,
        }

        const NAMES: &[(Syntax, &str)] = &[$((Syntax::$kind, stringify!($kind))),*];
    };
}

kinds! {
    AbstractType ArrayExpression ArrayType AssignmentExpression AsyncBlock AttributeItem
    AwaitExpression BaseFieldInitializer BinaryExpression Block BooleanLiteral BoundedType
    BracketedType BreakExpression CallExpression CapturedPattern CharLiteral ClosureExpression
    CompoundAssignmentExpr ConstBlock ConstItem ContinueExpression DynamicType EmptyStatement
    EnumItem EnumVariant Error ExpressionStatement ExternCrateDeclaration FieldDeclaration
    FieldExpression FieldIdentifier FieldInitializer FieldPattern FloatLiteral ForExpression
    ForeignModItem FunctionItem FunctionModifiers FunctionSignatureItem FunctionType GenericFunction
    GenericType GenericTypeWithTurbofish HigherRankedTraitBound Identifier IfExpression ImplItem
    IndexExpression InnerAttributeItem IntegerLiteral Label LetChain LetCondition LetDeclaration
    Lifetime LifetimeParameter LoopExpression MacroDefinition MacroInvocation MacroRule
    MatchExpression Metavariable ModItem MutPattern MutableSpecifier NeverType OrPattern Parameter
    ParenthesizedExpression PointerType PrimitiveType QualifiedType RangeExpression RawStringLiteral
    RefPattern ReferenceExpression ReferencePattern ReferenceType RemainingFieldPattern
    ReturnExpression ScopedIdentifier ScopedTypeIdentifier ScopedUseList SelfParameter Shebang
    ShorthandFieldIdentifier ShorthandFieldInitializer SlicePattern SourceFile StaticItem
    StringContent StringLiteral StructExpression StructItem StructPattern TokenTree TraitItem
    TryExpression TupleExpression TuplePattern TupleStructPattern TupleType TypeBinding
    TypeCastExpression TypeItem UnaryExpression UnionItem UnitExpression UnitType UnsafeBlock
    UseDeclaration UseList UseWildcard VisibilityModifier WhereClause WhileExpression
}

impl Syntax {
    /// `call_expression` is [`Self::CallExpression`].
    pub(super) fn named(name: &str) -> Self {
        let joined = name.replace('_', "");
        match NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(&joined)) {
            Some((kind, _)) => *kind,
            None if name == "self" => Self::SelfValue,
            None if name == "_" => Self::Underscore,
            None => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{NAMES, Syntax};

    #[test]
    fn the_grammar_has_each_kind() {
        let grammar = tree_sitter::Language::from(tree_sitter_rust::LANGUAGE);
        let names =
            (0..grammar.node_kind_count() as u16).flat_map(|it| grammar.node_kind_for_id(it));
        let found: Vec<Syntax> = names.chain(["ERROR"]).map(Syntax::named).collect();
        for (kind, name) in NAMES {
            assert!(found.contains(kind), "{name}");
        }
    }
}
