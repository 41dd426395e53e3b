//! Puts on each construct what its attributes and pragmas say, and what was left over in it.
//!
//! A refusal climbs from its token to the nearest statement or declaration. That of a global then
//! spreads to every place that names it, since a later declaration need not repeat an attribute:
//!
//! ```c
//! extern int b[9] __attribute__((alias("a")));    // refused, and `a` has uses that are not seen
//! extern int b[9];                                // so this is refused,
//! void f(void) { b[0] = 1; a[0] = 2; }            // and the first statement, but not the second
//! ```

use std::collections::{BTreeMap, BTreeSet};

use looplens_ir::Name;
use looplens_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::Meaning;
use super::lexer::{self, TokenKind};
use super::{ParsedText, pragmas};
use crate::c_family::syntax::{CNode, LeftOver, NodeKind::*, Reach, is_own_name, left_over};

/// An attribute that was taken out of the text.
pub(super) struct Attribute {
    pub span: Span,
    pub name: String,
    pub meaning: Meaning,
    pub text: Vec<u8>,
}

/// All offsets are those of tokens in the parsed text.
#[derive(Default)]
pub(crate) struct Marks {
    refusals: BTreeMap<usize, Refusal>,
    /// The refused names, and the keywords of the refused classes and enumerations.
    declarations: BTreeSet<usize>,
    pub weak: FxHashSet<Name>,
    pub thread_private: FxHashSet<Name>,
    /// Functions and globals of these names may be reached by other means than their names.
    pub used_unseen: Vec<Name>,
}

struct Refusal {
    /// A clause: "has the attribute `cleanup`".
    why: Name,
    /// Where the body of the lambda around it begins. Making the lambda does not run that.
    floor: usize,
}

impl Marks {
    pub(super) fn of(
        text: &ParsedText,
        root: CNode,
        is_cpp: bool,
        attributes: &[Attribute],
        running_types: &[(usize, Vec<u8>)],
    ) -> Self {
        let mut placer = Placer { root, marks: Self::default(), globals: FxHashMap::default() };
        attributes.iter().for_each(|attribute| placer.attribute(text, attribute));
        for (offset, all) in BTreeMap::from_iter(&text.pragmas) {
            all.iter().for_each(|pragma| placer.pragma(*offset, &pragma.words));
        }
        left_over(root).into_iter().for_each(|found| placer.left_over(found));
        if !is_cpp {
            placer.lengths_of_parameters(text);
            placer.lengths_of_members();
        }
        running_types.iter().for_each(|(offset, code)| placer.running_type(*offset, code));
        if root.has_error() {
            root.descendants().filter(|it| it.has_error()).for_each(|it| placer.broken_head(it));
        }
        placer.spread();
        placer.marks
    }

    /// Why some token of the node is refused.
    pub fn refusal_in(&self, node: CNode) -> Option<&str> {
        let mut within = self.refusals.range(node.byte_range()).map(|(_, refusal)| refusal);
        within.find(|refusal| refusal.floor <= node.start_byte()).map(|refusal| &*refusal.why)
    }

    /// Why the node's first token is refused, which for a statement means all of it.
    pub fn refusal_at(&self, node: CNode) -> Option<&str> {
        self.refusals.get(&node.start_byte()).map(|refusal| &*refusal.why)
    }

    /// The node is a declared name, a class or an enumeration, and is refused.
    pub fn is_refused(&self, node: CNode) -> bool {
        self.declarations.contains(&node.start_byte())
    }

    pub(super) fn has_refused_declaration(&self, span: Span) -> bool {
        self.declarations.range(span.range()).next().is_some()
    }
}

struct Placer<'t> {
    root: CNode<'t>,
    marks: Marks,
    /// The refused names that other declarations may have too.
    globals: FxHashMap<Name, Name>,
}

impl<'t> Placer<'t> {
    fn attribute(&mut self, text: &ParsedText, attribute: &Attribute) {
        let next = text.next_token(attribute.span.end);
        if attribute.meaning != Meaning::Refused {
            let around = self.root.nodes_at(next);
            let declaration =
                around.iter().rfind(|it| it.field("declarator").is_some() && declares(**it));
            let names = declaration.into_iter().flat_map(|it| declared_names(*it));
            let names = names.map(|name| Name::from(name.simple_name()));
            return match attribute.meaning {
                Meaning::Weak => self.marks.weak.extend(names),
                _ => self.marks.used_unseen.extend(names),
            };
        }
        let why = format!("has the attribute `{}`", attribute.name).into();
        self.note_names_in(&attribute.text);
        self.refuse_construct(next, &why);
        // After the body of a class or an enumeration, it is on that type.
        let before = text.previous_byte(attribute.span.start);
        if let [.., ty, _, last] = self.root.nodes_at(before)[..]
            && last.kind_name() == "}"
            && is_tagged_type(ty)
        {
            self.refuse_declared(ty, &why);
        }
    }

    fn pragma(&mut self, next: usize, words: &[String]) {
        let why = || {
            let opening = words[..words.len().min(3)].iter().take_while(|word| *word != "(");
            let opening = Vec::from_iter(opening.cloned()).join(" ");
            Name::from(format!("has `#pragma {opening}`"))
        };
        let names = |words: &[String]| Vec::from_iter(words.iter().map(|it| Name::from(&**it)));
        match pragmas::meaning(words) {
            pragmas::Meaning::Understood => {}
            pragmas::Meaning::Weak(name) => _ = self.marks.weak.insert(name.into()),
            pragmas::Meaning::ThreadPrivate(words) => {
                self.marks.thread_private.extend(names(words))
            }
            pragmas::Meaning::Renames(words) => {
                self.marks.used_unseen.extend(names(words));
                self.globals.extend(words.first().map(|name| (Name::from(&**name), why())));
            }
            pragmas::Meaning::Refused => {
                self.marks.used_unseen.extend(names(words));
                self.refuse_construct(next, &why());
            }
        }
    }

    fn left_over(&mut self, LeftOver { node, reach }: LeftOver<'t>) {
        let what = match node.is_named() {
            true => node.kind_name().replace('_', " "),
            false => format!("`{}`", node.kind_name()),
        };
        let why = format!("has a construct that is not modelled ({what})").into();
        match reach {
            Reach::Itself => self.refuse_token(node.start_byte(), &why),
            Reach::Parent if node.is(GnuAsmExpression) => {
                self.note_names_in(node.bytes());
                self.refuse_construct(node.start_byte(), &"has an `asm` label".into());
            }
            Reach::Parent => self.refuse_construct(node.start_byte(), &why),
            Reach::Function => {
                let around = self.root.nodes_at(node.start_byte());
                let body =
                    around.iter().rfind(|it| it.is_function()).and_then(|it| it.field("body"));
                self.refuse_token(body.unwrap_or(node).start_byte(), &"is in a coroutine".into());
            }
        }
    }

    /// A function computes the `n++` of `double a[n++]` when it is entered, and nothing lowers that.
    fn lengths_of_parameters(&mut self, text: &ParsedText) {
        for function in self.root.parts().into_iter().filter(|it| it.is(FunctionDefinition)) {
            let Some(body) = function.field("body") else { continue };
            let head = &text.bytes[function.start_byte()..body.start_byte()];
            let mut parts = function.descendants().take_while(|it| *it != body);
            if head.contains(&b'[') && parts.any(|it| has_running_length(it)) {
                let why = "is in a function that runs code for the length of a parameter";
                self.note_names_in(head);
                self.refuse_token(body.start_byte(), &why.into());
            }
        }
    }

    /// GNU C computes the length of a member where its structure is declared.
    fn lengths_of_members(&mut self) {
        let has_keyword =
            |it: &CNode| it.bytes().windows(5).any(|it| it == b"struc" || it == b"union");
        let functions = self.root.parts().into_iter().filter(|it| it.is(FunctionDefinition));
        let bodies = functions.filter_map(|it| it.field("body")).filter(has_keyword);
        for member in bodies.flat_map(CNode::descendants).filter(|it| it.is(FieldDeclaration)) {
            if member.descendants().any(has_running_length) {
                self.running_type(member.start_byte(), member.bytes());
            }
        }
    }

    /// Nothing lowers the code within a type, and it may change any local.
    fn running_type(&mut self, offset: usize, code: &[u8]) {
        let around = self.root.nodes_at(offset);
        let function = around.iter().find(|it| it.is_function());
        if let Some(body) = function.and_then(|it| it.field("body")) {
            self.note_names_in(code);
            self.refuse_token(
                body.start_byte(),
                &"is in a function that runs code within a type".into(),
            );
        }
    }

    /// After the name of a function or a class, what was not parsed may be a parameter, a member's
    /// initialiser or a base. Before the name it is most likely a macro of a header that is missing.
    fn broken_head(&mut self, node: CNode<'t>) {
        let (Some(name), Some(body)) =
            (node.field("declarator").or(node.field("name")), node.field("body"))
        else {
            return;
        };
        let heads = name.declarators().filter(|it| it.is(FunctionDeclarator));
        let lists = heads.flat_map(|head| [Some(head), head.field("parameters")]).flatten();
        let between = name.start_byte()..body.start_byte();
        let mut parts = lists.chain([node]).flat_map(CNode::parts);
        if !parts.any(|it| it.is_error() && between.contains(&it.start_byte())) {
            return;
        }
        if node.is(FunctionDefinition) {
            self.refuse_token(body.start_byte(), &"is in a function with a syntax error".into());
        } else if is_tagged_type(node) {
            self.refuse_declared(node, &"has a syntax error".into());
        }
    }

    /// `cleanup(release)` and `alias("table")` use what they name.
    fn note_names_in(&mut self, text: &[u8]) {
        let unquoted = Vec::from_iter(text.iter().map(|it| if *it == b'"' { b' ' } else { *it }));
        let words = lexer::each_token(&unquoted).filter(|token| token.kind == TokenKind::Word);
        let names = words.map(|word| String::from_utf8_lossy(&unquoted[word.span.range()]).into());
        self.marks.used_unseen.extend(names);
    }

    fn refuse_token(&mut self, offset: usize, why: &Name) {
        let around = self.root.nodes_at(offset);
        let lambdas = around.iter().rev().filter(|it| it.is(LambdaExpression));
        let mut bodies = lambdas.filter_map(|it| Some(it.field("body")?.start_byte()));
        let floor = bodies.find(|start| *start <= offset).unwrap_or(0);
        self.marks.refusals.entry(offset).or_insert(Refusal { why: why.clone(), floor });
    }

    fn refuse_declared(&mut self, node: CNode<'t>, why: &Name) {
        self.marks.declarations.insert(node.start_byte());
        self.refuse_token(node.start_byte(), why);
    }

    /// Refuses a token, and the nearest construct that cannot be read without it.
    fn refuse_construct(&mut self, offset: usize, why: &Name) {
        self.refuse_token(offset, why);
        let around = self.root.nodes_at(offset);
        let is_in =
            |node: CNode, field| node.fields(field).iter().any(|it| it.span().contains(offset));
        // An expression is checked where it is lowered, but a default one is not.
        let is_default = around.iter().any(|node| is_in(*node, "default_value"));
        for (depth, &node) in around.iter().enumerate().rev().skip(1) {
            let is_function_body = depth > 0 && around[depth - 1].is(FunctionDefinition);
            match node.kind() {
                _ if node.kind_name().ends_with("_expression")
                    && !node.is(GnuAsmExpression)
                    && !is_default =>
                {
                    return;
                }
                InitDeclarator | Declaration if is_in(node, "value") => return,
                CompoundStatement | TryStatement if is_function_body => {}
                _ if node.is_statement() || node.is_loop() => {
                    return self.refuse_token(node.start_byte(), why);
                }
                // What stands before the keyword, or on a mere mention, is on the declaration too.
                _ if is_tagged_type(node) => {
                    self.refuse_declared(node, why);
                    if node.field("body").is_some() && offset > node.start_byte() {
                        return;
                    }
                }
                ParameterDeclaration | OptionalParameterDeclaration
                    if is_default || declared_names(node).is_empty() => {}
                _ if declares(node) => return self.refuse_declaration(node, &around[..depth], why),
                _ => {}
            }
        }
    }

    fn refuse_declaration(&mut self, node: CNode<'t>, around: &[CNode<'t>], why: &Name) {
        let inner = match node.kind() {
            TemplateDeclaration => Vec::from_iter(node.last_part()),
            NamespaceDefinition | LinkageSpecification => Vec::from_iter(node.field("body")),
            DeclarationList => node.parts(),
            AliasDeclaration => {
                Vec::from_iter(node.field("name").into_iter().chain(node.field("type")))
            }
            _ if declares(node) => Vec::new(),
            _ => return self.refuse_declared(node, why),
        };
        inner.into_iter().for_each(|inner| self.refuse_declaration(inner, around, why));
        let is_inner = |it: &CNode| matches!(it.kind(), CompoundStatement | FieldDeclarationList);
        let is_global = matches!(node.kind(), Declaration | FunctionDefinition)
            && (node.says(&["extern"]) || !around.iter().any(is_inner));
        for name in declared_names(node) {
            self.refuse_declared(name, why);
            if is_global && name.is(Identifier) {
                self.globals.entry(name.spelling().into()).or_insert(why.clone());
            }
        }
        if let Some(body) = node.field("body").filter(|_| node.is(FunctionDefinition)) {
            self.refuse_token(body.start_byte(), &format!("is in a function that {why}").into());
        }
    }

    fn spread(&mut self) {
        let globals = std::mem::take(&mut self.globals);
        if globals.is_empty() {
            return;
        }
        let why = |name: CNode| globals.get(&*name.spelling()).filter(|_| name.is(Identifier));
        let mut function = None;
        for node in self.root.descendants() {
            function = Some(node).filter(|it| it.is(FunctionDefinition)).or(function);
            let is_own = || function.is_some_and(|function| is_own_name(function, node));
            if let Some(why) = why(node).filter(|_| !is_own()) {
                self.refuse_declared(
                    node,
                    &format!("uses {}, which {why}", node.spelling()).into(),
                );
            } else if node.is(FunctionDefinition)
                && let Some(why) = declared_names(node).into_iter().find_map(why)
            {
                self.refuse_declaration(node, &[], why);
            }
        }
    }
}

fn has_running_length(node: CNode) -> bool {
    let has_effect =
        |it: CNode| matches!(it.kind(), CallExpression | UpdateExpression | AssignmentExpression);
    node.is(ArrayDeclarator)
        && node.field("size").is_some_and(|size| size.descendants().any(has_effect))
}

fn is_tagged_type(node: CNode) -> bool {
    matches!(node.kind(), StructSpecifier | ClassSpecifier | UnionSpecifier | EnumSpecifier)
}

fn declares(node: CNode) -> bool {
    matches!(
        node.kind(),
        Declaration
            | FieldDeclaration
            | ParameterDeclaration
            | OptionalParameterDeclaration
            | FunctionDefinition
            | TypeDefinition
            | AliasDeclaration
            | TemplateDeclaration
            | NamespaceDefinition
            | LinkageSpecification
    )
}

fn declared_names(declaration: CNode) -> Vec<CNode> {
    let declarators = declaration.fields("declarator").into_iter();
    let names = declarators.filter_map(|declarator| declarator.declarators().last());
    let is_name =
        |it: &CNode| it.is(StructuredBindingDeclarator) || !it.kind_name().ends_with("declarator");
    names.filter(|name| is_name(name) && !name.is(GnuAsmExpression)).collect()
}
