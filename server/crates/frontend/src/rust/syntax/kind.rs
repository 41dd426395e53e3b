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
    AbstractType ArrayExpr ArrayType AssignmentExpr AsyncBlock AttributeItem
    AwaitExpr BaseFieldInitializer BinaryExpr Block BooleanLiteral BoundedType
    BracketedType BreakExpr CallExpr CapturedPat CharLiteral ClosureExpr
    CompoundAssignmentExpr ConstBlock ConstItem ConstParameter ContinueExpr DynamicType EmptyStatement
    EnumItem EnumVariant Error ExprStatement ExternCrateDeclaration FieldDeclaration
    FieldExpr FieldIdentifier FieldInitializer FieldPat FloatLiteral ForExpr
    ForeignModItem FunctionItem FunctionModifiers FunctionSignatureItem FunctionType GenericFunction
    GenericType GenericTypeWithTurbofish HigherRankedTraitBound Identifier IfExpr ImplItem
    IndexExpr InnerAttributeItem IntegerLiteral Label LetChain LetCondition LetDeclaration
    Lifetime LifetimeParameter LoopExpr MacroDefinition MacroInvocation MacroRule
    MatchExpr Metavariable ModItem MutPat MutableSpecifier NeverType OrPat Parameter
    ParenthesizedExpr PointerType PrimitiveType QualifiedType RangeExpr RawStringLiteral
    RefPat ReferenceExpr ReferencePat ReferenceType RemainingFieldPat
    ReturnExpr ScopedIdentifier ScopedTypeIdentifier ScopedUseList SelfParameter Shebang
    ShorthandFieldIdentifier ShorthandFieldInitializer SlicePat SourceFile StaticItem
    StringContent StringLiteral StructExpr StructItem StructPat TokenTree TraitItem
    TryExpr TupleExpr TuplePat TupleStructPat TupleType TypeBinding
    TypeCastExpr TypeItem UnaryExpr UnionItem UnitExpr UnitType UnsafeBlock
    UseDeclaration UseList UseWildcard VisibilityModifier WhereClause WhileExpr
}

impl Syntax {
    /// `call_expression` is [`Self::CallExpr`], and `tuple_pattern` is [`Self::TuplePat`].
    pub(super) fn named(name: &str) -> Self {
        let joined = name.replace("expression", "expr").replace("pattern", "pat").replace('_', "");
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
