//! Carries a doubt from a declaration to every use of what it declares.
//!
//! Names are matched by their spelling, which errs on the side of doubt.

use std::rc::Rc;

use looplens_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::precision::Precision;
use super::{Doubt, Doubts};
use crate::c_family::syntax::{CNode, NodeKind::*, is_own_name};
use crate::c_family::text::ParsedText;
use crate::c_family::variations::Word;

/// Where a name means the thing that is in doubt.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reach {
    pub within: Span,
    pub except: Span,
    pub is_member: bool,
    pub is_local: bool,
}

impl Reach {
    pub const ALL: Self = Self {
        within: Span { start: 0, end: usize::MAX },
        except: Span { start: 0, end: 0 },
        is_member: false,
        is_local: false,
    };

    pub fn after(offset: usize) -> Self {
        Self { within: Span::new(offset, usize::MAX), ..Self::ALL }
    }

    pub fn local(within: Span) -> Self {
        Self { within, is_local: true, ..Self::ALL }
    }
}

pub struct Spreader<'t> {
    pub(super) text: &'t ParsedText,
    pub(super) root: CNode<'t>,
    pub(super) is_cpp: bool,
    pub(super) precision: Precision<'t>,
    pub(super) doubts: Doubts,
    pending: Vec<(Word, Reach, Rc<Doubt>)>,
    seen: FxHashSet<(Word, Reach)>,
}

impl<'t> Spreader<'t> {
    pub fn new(text: &'t ParsedText, root: CNode<'t>, is_cpp: bool) -> Self {
        let (doubts, pending, seen) = Default::default();
        let precision = Precision::new(text, root, is_cpp);
        Self { text, root, is_cpp, precision, doubts, pending, seen }
    }

    pub fn doubt_name(&mut self, name: &Word, reach: Reach, doubt: &Rc<Doubt>) {
        if self.seen.insert((name.clone(), reach)) {
            self.pending.push((name.clone(), reach, Doubt::bare(&doubt.cause)));
        }
    }

    pub fn doubt_span(&mut self, span: Span, doubt: &Rc<Doubt>) {
        let text = self.text;
        for (token, _) in text.tokens(span) {
            let known = self.doubts.tokens.entry(token.start).or_default();
            let is_new = known.is_empty();
            known.extend((is_new || !doubt.names.is_empty()).then(|| doubt.clone()));
            if is_new && let Some(leaf) = self.root.leaf_at(token.start) {
                self.spread_from(leaf, doubt);
            }
        }
    }

    pub fn finish(mut self) -> Doubts {
        let mut occurrences: FxHashMap<&[u8], Vec<Span>> = FxHashMap::default();
        if !self.pending.is_empty() {
            for (span, word) in self.text.tokens(Span::new(0, self.text.bytes.len())) {
                occurrences.entry(word).or_default().push(span);
            }
        }
        while let Some((name, reach, doubt)) = self.pending.pop() {
            for span in occurrences.get(name.as_bytes()).into_iter().flatten() {
                let is_reached =
                    reach.within.contains(span.start) && !reach.except.contains(span.start);
                if is_reached
                    && !self.doubts.tokens.contains_key(&span.start)
                    && self.may_mean(*span, reach)
                {
                    self.doubt_span(*span, &doubt);
                }
            }
        }
        self.doubts
    }

    fn may_mean(&self, span: Span, reach: Reach) -> bool {
        let Some(name) = self.root.leaf_at(span.start) else { return true };
        if name.is(FieldIdentifier) || reach.is_member && !self.is_cpp {
            return name.is(FieldIdentifier) && reach.is_member;
        }
        let function = name.ancestors().find(|it| it.is_function());
        reach.is_local || !function.is_some_and(|function| is_own_name(function, name))
    }

    /// Climbs from a token to what it helps to declare, if anything. A value or a length that is in
    /// doubt makes no type so: it is just not known.
    fn spread_from(&mut self, leaf: CNode<'t>, doubt: &Rc<Doubt>) {
        let mut child = leaf;
        for node in leaf.ancestors() {
            let is = |field: &str| node.fields(field).contains(&child);
            match node.kind() {
                _ if node.is_statement() && !node.is_loop()
                    || node.is(LambdaExpression) && is("body") =>
                {
                    return;
                }
                ForRangeLoop if !is("body") && (!is("right") || is_deduced(node)) => {
                    return self.doubt_declared(node, node.field("declarator"), doubt);
                }
                _ if node.is_loop() => return,
                ArrayDeclarator if !is("declarator") => return,
                InitDeclarator if !is("declarator") && !node.parent().is_some_and(is_deduced) => {
                    return;
                }
                FieldInitializerList | DeclarationList | FieldDeclarationList => return,
                // A constructor reads it, wherever an object is made.
                FieldDeclaration if is("default_value") && !node.says(&["static"]) => {
                    return node
                        .parent()
                        .and_then(CNode::parent)
                        .into_iter()
                        .for_each(|it| self.doubt_class(it, doubt));
                }
                FieldDeclaration if is("default_value") => return,
                ParameterDeclaration | OptionalParameterDeclaration => {
                    self.doubt_declared(node, Some(child), doubt)
                }
                Declaration
                | FieldDeclaration
                | TypeDefinition
                | AliasDeclaration
                | UsingDeclaration
                | NamespaceAliasDefinition => {
                    return self.doubt_declared(node, Some(child), doubt);
                }
                EnumSpecifier if node.field("body").is_some() => {
                    return self.doubt_declared(node, None, doubt);
                }
                StructSpecifier | ClassSpecifier | UnionSpecifier
                    if node.field("body").is_some() =>
                {
                    return self.doubt_class(node, doubt);
                }
                FunctionDefinition => return self.doubt_function(node, leaf, doubt),
                TemplateDeclaration => {
                    return self.doubt_span(node.span(), &Doubt::bare(&doubt.cause));
                }
                _ => {}
            }
            child = node;
        }
    }

    /// `part` is where the doubt lies. If that is one declarator, the others are not affected.
    fn doubt_declared(
        &mut self,
        declaration: CNode<'t>,
        part: Option<CNode<'t>>,
        doubt: &Rc<Doubt>,
    ) {
        let own = part.filter(|part| declaration.fields("declarator").contains(part));
        let names = own.map_or_else(|| declared_names(declaration), |own| names_of(own).collect());
        let is_parameter =
            matches!(declaration.kind(), ParameterDeclaration | OptionalParameterDeclaration);
        let is_scope = |it: &CNode| {
            it.is_function()
                || it.is_loop()
                || matches!(it.kind(), CompoundStatement | FieldDeclarationList)
                || is_parameter
                    && matches!(it.kind(), Declaration | FieldDeclaration | TypeDefinition)
        };
        let reach = match [declaration]
            .into_iter()
            .filter(|it| it.is_loop())
            .chain(declaration.ancestors())
            .find(is_scope)
        {
            Some(scope) if scope.is(FieldDeclarationList) => {
                Reach { is_member: self.is_cpp || declaration.is(FieldDeclaration), ..Reach::ALL }
            }
            Some(scope) => Reach::local(Span::new(declaration.start_byte(), scope.end_byte())),
            None => Reach::ALL,
        };
        names
            .into_iter()
            .for_each(|name| self.doubt_name(&name.simple_name().into(), reach, doubt));
    }

    /// With another base or another definition, its members may mean anything.
    fn doubt_class(&mut self, class: CNode<'t>, doubt: &Rc<Doubt>) {
        if let Some(name) = class.field("name") {
            self.doubt_name(&name.simple_name().into(), Reach::ALL, doubt);
        }
        if let Some(declaration) = class.parent().filter(|it| it.field("declarator").is_some()) {
            self.doubt_declared(declaration, None, doubt);
        }
        let methods = class.field("body").into_iter().flat_map(CNode::descendants);
        for body in methods.filter(|it| it.is(FunctionDefinition)).filter_map(|it| it.field("body"))
        {
            if !self.doubts.tokens.contains_key(&body.start_byte()) {
                self.doubt_span(body.span(), &Doubt::bare(&doubt.cause));
            }
        }
    }

    /// The doubt lies in the head of a definition, at `leaf`.
    fn doubt_function(&mut self, function: CNode<'t>, leaf: CNode<'t>, doubt: &Rc<Doubt>) {
        self.doubts.entries.entry(function.start_byte()).or_insert_with(|| doubt.clone());
        let Some(name) = function.field("declarator").and_then(|it| it.declarators().last()) else {
            return;
        };
        let is_its_class =
            name.field("scope").is_some_and(|scope| scope.span().encloses(leaf.span()));
        if let Some(body) = function.field("body").filter(|_| is_its_class) {
            self.doubt_span(body.span(), &Doubt::bare(&doubt.cause));
        }
        // A constructor has its class's name, and is reached through its entry alone.
        if function.field("type").is_some() {
            let is_member = name.is(QualifiedIdentifier) || name.is(FieldIdentifier);
            self.doubt_name(&name.simple_name().into(), Reach { is_member, ..Reach::ALL }, doubt);
        }
    }
}

fn is_deduced(declaration: CNode) -> bool {
    declaration
        .field("type")
        .is_some_and(|ty| matches!(ty.kind(), PlaceholderTypeSpecifier | Decltype))
}

/// A structured binding has several.
fn names_of(declarator: CNode<'_>) -> impl Iterator<Item = CNode<'_>> {
    let last = declarator.declarators().last();
    last.into_iter()
        .flat_map(|it| if it.is(StructuredBindingDeclarator) { it.parts() } else { vec![it] })
}

/// The names that a declaration brings into the scope around it.
pub fn declared_names(declaration: CNode<'_>) -> Vec<CNode<'_>> {
    match declaration.kind() {
        TemplateDeclaration | FriendDeclaration => {
            declaration.last_part().map(declared_names).unwrap_or_default()
        }
        NamespaceDefinition | LinkageSpecification => {
            declaration.field("body").map(declared_names).unwrap_or_default()
        }
        DeclarationList => declaration.parts().into_iter().flat_map(declared_names).collect(),
        UsingDeclaration if declaration.has("namespace") => Vec::new(),
        UsingDeclaration => {
            Vec::from_iter(declaration.last_part().filter(|it| !it.bytes().starts_with(b"std")))
        }
        AliasDeclaration | NamespaceAliasDefinition => Vec::from_iter(declaration.field("name")),
        StructSpecifier | ClassSpecifier | UnionSpecifier | EnumSpecifier => {
            let Some(body) = declaration.field("body") else { return Vec::new() };
            let enumerators = body.parts().into_iter().filter(|it| it.is(Enumerator));
            enumerators.chain([declaration]).filter_map(|it| it.field("name")).collect()
        }
        Declaration
        | FieldDeclaration
        | TypeDefinition
        | FunctionDefinition
        | ParameterDeclaration
        | OptionalParameterDeclaration => {
            let of_type = declaration.field("type").map(declared_names).unwrap_or_default();
            declaration.fields("declarator").into_iter().flat_map(names_of).chain(of_type).collect()
        }
        _ => Vec::new(),
    }
}

pub fn parts_in(list: CNode<'_>, span: Span) -> Vec<CNode<'_>> {
    if span.range().is_empty() {
        return Vec::new();
    }
    list.parts().into_iter().filter(|part| span.encloses(part.span())).collect()
}
