//! Reads structs, unions and classes: their bases and their members.

use std::mem;
use std::sync::Arc;

use looplens_ir::{Field, Name, Site};
use looplens_source::Span;

use super::declarators::Declared;
use super::scopes::{Entity, NameScopeId, ScopeKind};
use super::{Resolver, SymbolTable};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{ClassId, DeclId, Kind, TemplateId, Type, field_of};

#[derive(Clone)]
pub struct Member<'t> {
    pub field: Arc<Field>,
    pub ty: Type,
    pub initializer: Option<CNode<'t>>,
    /// Why it shares its bytes with other members.
    pub sharing: Option<&'static str>,
    pub is_mutable: bool,
}

#[derive(Default)]
pub struct ClassDecl<'t> {
    pub name: Name,
    pub scope: NameScopeId,
    pub members: Vec<Member<'t>>,
    pub bases: Vec<ClassId>,
    pub constructors: Vec<DeclId>,
    pub destructor: Option<DeclId>,
    /// Its body was seen, and all of it was understood.
    pub is_known: bool,
    /// A library type whose operators touch only their operands.
    pub is_plain: bool,
    /// It is the library's: a pair, a tuple, a span or a complex number.
    pub is_of_library: bool,
    /// It has a constructor or an assignment that is not understood.
    pub has_unknown_makers: bool,
    /// It has one that is not public.
    pub(super) has_hidden_makers: bool,
    /// It has a base that is not public.
    pub(super) has_hidden_bases: bool,
    /// Some code casts a base to it.
    pub(super) is_cast_to: bool,
    pub(super) definition: Option<Site>,
    /// Destroying one through a pointer may run the destructor of a derived class.
    pub has_virtual_destructor: bool,
    /// It has an `operator T()`, or inherits one.
    pub has_conversions: bool,
    /// The scopes of the bases that depend on the parameters of a template around it.
    pub(super) dependent_bases: Vec<NameScopeId>,
    /// How many fields it has, with those that are nested in it, up to the limit.
    pub(super) fields: usize,
    /// Private fields, each with the public call that reads it.
    getters: Vec<(Name, Name)>,
    /// For an instance of a template: which, and with what.
    pub(super) instance_of: Option<(TemplateId, Vec<Type>)>,
}

impl<'t> SymbolTable<'t> {
    pub(super) fn class_mut(&mut self, id: ClassId) -> &mut ClassDecl<'t> {
        &mut self.classes[id.0]
    }

    pub(super) fn new_class(&mut self, outer: NameScopeId, name: Name) -> ClassId {
        let id = ClassId(self.classes.len());
        let scope = self.new_scope(outer, ScopeKind::Class(id));
        self.scope_mut(scope).prefix = format!("{name}::");
        self.classes.push(ClassDecl { name, scope, ..ClassDecl::default() });
        id
    }

    /// A `typedef` names a struct that has no name, so that all units call it the same.
    pub(super) fn name_class(&mut self, id: ClassId, name: &str) {
        let class = self.class_mut(id);
        if class.name.starts_with('{') {
            class.name = name.into();
            for member in &mut class.members {
                Arc::make_mut(&mut member.field).owner = name.into();
            }
        }
    }

    pub(super) fn add_member(&mut self, id: ClassId, member: Member<'t>) {
        self.bind_in(self[id].scope, &member.field.name, Entity::Field(id, self[id].members.len()));
        self.class_mut(id).members.push(member);
    }

    /// The scope of a member's default value, where `this` is the new object.
    pub fn default_member_scope(&mut self, class: ClassId, this: Entity) -> NameScopeId {
        let scope = self.new_scope(self[class].scope, ScopeKind::Block);
        self.bind_in(scope, "this", this);
        scope
    }

    /// The members of an anonymous struct or union are those of the class around it.
    fn adopt_members(&mut self, id: ClassId, inner: ClassId, sharing: Option<&'static str>) {
        for mut member in self[inner].members.clone() {
            Arc::make_mut(&mut member.field).owner = self[id].name.clone();
            self.add_member(id, Member { sharing: sharing.or(member.sharing), ..member });
        }
    }

    /// Remembers `int rows() const { return rows_; }`, so that a guard outside the class can read
    /// the field.
    fn note_getter(&mut self, id: ClassId, method: CNode<'t>) {
        let Some((declarator, body)) = method.field("declarator").zip(method.field("body")) else {
            return;
        };
        let text = self.file.text;
        let words = |node: CNode| {
            Vec::from_iter(text.tokens(node.span()).map(|it| String::from_utf8_lossy(it.1)))
        };
        let (head, body) = (words(declarator), words(body));
        if let ([name, open, close, constant, ..], [_, keyword, field, _, _]) =
            (&head[..], &body[..])
            && [open, close, constant, keyword].map(|word| &**word) == ["(", ")", "const", "return"]
            && self
                .declared_functions(self[id].scope, name)
                .iter()
                .all(|it| self[*it].result.referent().is_integer())
        {
            self.class_mut(id).getters.push((field.as_ref().into(), format!("{name}()").into()));
        }
    }

    /// How many classes have been made from the template of this name.
    pub fn count_instances(&self, template: &str) -> usize {
        let names = self
            .classes
            .iter()
            .filter_map(|it| it.instance_of.as_ref().and(it.name.split('<').next()));
        names.filter(|it| it.rsplit("::").next() == Some(template)).count()
    }

    fn publish_getters(&mut self, id: ClassId) {
        let ClassDecl { members, getters, .. } = self.class_mut(id);
        for Member { field, ty, .. } in members {
            if field.public_spelling.is_none() && ty.is_integer() {
                let getter = getters.iter().find(|(read, _)| *read == field.name);
                Arc::make_mut(field).public_spelling = getter.map(|(_, call)| call.clone());
            }
        }
    }
}

impl<'t> Resolver<'_, 't> {
    pub(super) fn class_specifier(&mut self, node: CNode<'t>) -> Type {
        let (current, is_cpp, has_body) =
            (self.current, self.file.is_cpp, node.field("body").is_some());
        let name = node.field("name").map(CNode::simple_name);
        let tag = name.as_ref().map(|name| format!("struct {name}"));
        let known = tag.as_deref().and_then(|tag| {
            if has_body { self[current].names.get(tag).cloned() } else { self.lookup(tag) }
        });
        let id = match (known, &name) {
            (Some(Entity::Type(Type { kind: Kind::Class(id), .. })), _) => id,
            (_, Some(name)) if !has_body && let Some(ty) = self.library_type(name, &[]) => {
                return ty;
            }
            (_, name) => {
                let name = match name {
                    Some(name) => format!("{}{name}", self[current].prefix),
                    None => format!("{{{}}}", self.file.display(node)),
                };
                self.new_class(current, name.into())
            }
        };
        // A struct that a C struct mentions belongs to the scope around it.
        let home =
            self.enclosing(current).find(|it| is_cpp && has_body || self[*it].class().is_none());
        for name in tag.into_iter().chain(name.filter(|_| is_cpp)) {
            self.bind_in(home.unwrap_or_default(), &name, Entity::Type(id.into()));
        }
        self.define_class(id, node);
        id.into()
    }

    pub(super) fn define_class(&mut self, id: ClassId, node: CNode<'t>) {
        let Some(body) = node.field("body") else { return };
        let (scope, name) = (self[id].scope, node.field("name"));
        let mut is_known = self[id].members.is_empty()
            && (self[id].instance_of.is_some() || name.is_none_or(|name| name.is(TypeIdentifier)));
        is_known &= !self.file.text.has_doubt(Span::new(node.start_byte(), body.start_byte()));
        is_known &= self.read_bases(id, node);
        self.class_mut(id).definition = Some(self.file.site(node));
        self.scope_mut(scope).is_uncertain = !is_known;
        if let Some(name) = name.filter(|_| self.file.is_cpp) {
            self.bind_in(scope, &name.simple_name(), Entity::Type(id.into()));
        }
        let outer = mem::take(&mut self.body);
        is_known &= self.in_scope(scope, |resolver| resolver.read_members(id, node, body));
        self.body = outer;
        self.publish_getters(id);
        self.count_fields(id);
        is_known &= !self.has_too_many_fields(id);
        self.class_mut(id).is_known = is_known;
        self.scope_mut(scope).is_uncertain |= !is_known;
    }

    /// False if some base is not known.
    fn read_bases(&mut self, id: ClassId, class: CNode<'t>) -> bool {
        let bases = class.part(BaseClassClause).into_iter().flat_map(CNode::parts);
        let mut are_known = true;
        for base in bases.filter(|base| !base.is(AccessSpecifier)) {
            let access = base.prev_sibling().filter(|it| it.is(AccessSpecifier));
            self.class_mut(id).has_hidden_bases |=
                access.map_or(class.is(ClassSpecifier), |it| it.spelling() != "public");
            let is_dependent = self.names_parameter(self[id].scope, base);
            match self.specifier(base).kind {
                Kind::Class(base) if base != id && self[base].is_known => {
                    let (scope, inherited) = (self[id].scope, self[base].scope);
                    self.class_mut(id).bases.push(base);
                    self.class_mut(id).has_virtual_destructor |= self[base].has_virtual_destructor;
                    self.class_mut(id).has_conversions |= self[base].has_conversions;
                    self.class_mut(id).dependent_bases.extend(is_dependent.then_some(inherited));
                    self.scope_mut(scope).imports.push(inherited);
                }
                _ => are_known = false,
            }
        }
        are_known
    }

    /// An instance's parameters are bound in the scope just around it.
    fn names_parameter(&self, within: NameScopeId, node: CNode<'t>) -> bool {
        let is_instance =
            |it: &NameScopeId| self[*it].class().is_some_and(|it| self[it].instance_of.is_some());
        let parameters =
            self.enclosing(within).filter(is_instance).filter_map(|it| self[it].parent);
        parameters.flat_map(|it| self[it].names.keys()).any(|name| self.file.mentions(node, name))
    }

    /// False if some member is not understood.
    fn read_members(&mut self, id: ClassId, class: CNode<'t>, body: CNode<'t>) -> bool {
        let sharing =
            class.is(UnionSpecifier).then_some("the members of a union share their bytes");
        let (mut is_public, mut are_known) = (!class.is(ClassSpecifier), true);
        for member in body.parts() {
            let head = member.field("body").and(member.field("declarator")).unwrap_or(member);
            are_known &= self.file.is_reliable(head) || member.is(TemplateDeclaration);
            let makers = |it: &Self| it[id].constructors.len() + it.assignments(id).len();
            let earlier_makers = makers(self);
            match member.kind() {
                AccessSpecifier => is_public = member.spelling() == "public",
                FieldDeclaration => are_known &= self.read_fields(id, member, is_public, sharing),
                FriendDeclaration => self.friend(member, None),
                _ if is_conversion(member) => self.class_mut(id).has_conversions = true,
                _ => are_known &= self.declare(member),
            }
            if is_public {
                self.note_getter(id, member);
            } else if makers(self) > earlier_makers {
                self.class_mut(id).has_hidden_makers = true;
            }
        }
        are_known
    }

    /// Declares a friend that is a function, unless it is one that has its own declaration.
    pub(super) fn friend(&mut self, node: CNode<'t>, template: Option<Vec<CNode<'t>>>) {
        let Some(inner) = node.part(FunctionDefinition).or(node.part(Declaration)) else { return };
        let name = inner.field("declarator").and_then(|it| it.declarators().last());
        if name.is_some_and(|it| !matches!(it.kind(), QualifiedIdentifier | TemplateFunction)) {
            self.function_definition(inner, template);
        }
    }

    /// False if the declaration is not understood.
    fn read_fields(
        &mut self,
        id: ClassId,
        node: CNode<'t>,
        is_public: bool,
        sharing: Option<&'static str>,
    ) -> bool {
        let (base, declarators) = (self.base_type(node), node.fields("declarator"));
        let sharing =
            sharing.or(node.part(BitfieldClause).map(|_| "neighbouring bit-fields share a word"));
        let is_anonymous =
            declarators.is_empty() && node.field("type").and_then(|ty| ty.field("name")).is_none();
        if let Some(inner) = base.class().filter(|_| is_anonymous) {
            self.adopt_members(id, inner, sharing);
        }
        let values = node.fields("default_value");
        for (position, declarator) in declarators.iter().enumerate() {
            let mut declared = self.declarator(base.clone(), Some(*declarator));
            let end = declarators.get(position + 1).map_or(usize::MAX, |next| next.start_byte());
            let is_own = |value: &CNode| (declarator.end_byte()..end).contains(&value.start_byte());
            declared.initializer = values.iter().copied().find(is_own);
            declared.ty.is_const |= declared.function.is_none() && node.says(&["constexpr"]);
            let Some(name) = declared.name.map(CNode::simple_name) else { return false };
            if declared.function.is_some() {
                self.declare_function(node, &declared, None);
            } else if node.says(&["static"]) {
                self.evaluator.define_variable(node, *declarator, declared);
            } else {
                let Declared { ty, initializer, .. } = declared;
                let elements = if let Kind::Array(_, length) = ty.kind { length } else { None };
                let field = Field { elements, ..field_of(&self[id].name, &name, is_public) };
                let is_mutable = node.says(&["mutable"]);
                self.add_member(
                    id,
                    Member { field: field.into(), ty, initializer, sharing, is_mutable },
                );
            }
        }
        true
    }
}

/// `operator double() const`, or a template of one.
fn is_conversion(member: CNode) -> bool {
    match member.kind() {
        TemplateDeclaration => member.last_part().is_some_and(is_conversion),
        _ => member.field("declarator").is_some_and(|it| it.kind_name() == "operator_cast"),
    }
}
