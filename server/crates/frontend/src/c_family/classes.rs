//! Structs, unions and classes: their members, and what is known of their copies and sizes.

use std::sync::Arc;

use looplens_ir::{Expr, Field, Name};
use tree_sitter::Node;

use super::emit::{Val, deref};
use super::functions::Special;
use super::scope::{Entity, ScopeId, ScopeKind};
use super::syntax::Syntax;
use super::types::{ClassId, DeclId, Kind, Type};
use super::{Lower, Lowerer, unsupported};

/// Types nest no deeper than this, unless they are recursive.
pub(super) const MAX_NESTING: u32 = 10;

#[derive(Clone)]
pub(super) struct Member<'t> {
    pub field: Arc<Field>,
    pub ty: Type,
    pub initializer: Option<Node<'t>>,
    /// Why it shares its bytes with other members.
    pub sharing: Option<&'static str>,
    pub is_mutable: bool,
}

#[derive(Default)]
pub(super) struct Class<'t> {
    pub name: Name,
    pub scope: ScopeId,
    pub members: Vec<Member<'t>>,
    pub bases: Vec<ClassId>,
    pub constructors: Vec<DeclId>,
    pub destructor: Option<DeclId>,
    /// Its body was seen, and all of it was understood.
    pub is_known: bool,
    /// A library type whose operators touch only their operands.
    pub is_plain: bool,
    /// With those that are nested in it, up to the limit.
    pub fields: usize,
    /// Private fields, each with the public call that reads it.
    getters: Vec<(Name, Name)>,
    /// For an instance of a template: which, and with what.
    pub instance_of: Option<(super::types::TemplateId, Vec<Type>)>,
}

impl<'t> Lowerer<'t> {
    pub(super) fn new_class(&mut self, name: Name) -> ClassId {
        let id = ClassId(self.classes.len());
        let scope = self.new_scope(Some(self.current), ScopeKind::Class(id));
        self.scope_mut(scope).prefix = format!("{name}::");
        self.classes.push(Class { name, scope, ..Class::default() });
        id
    }

    /// A `typedef` names a struct that has no name, so that all units call it the same.
    pub(super) fn name_class(&mut self, id: ClassId, name: &str) {
        let class = &mut self.classes[id.0];
        if class.name.starts_with('{') {
            class.name = name.into();
            class
                .members
                .iter_mut()
                .for_each(|member| Arc::make_mut(&mut member.field).owner = name.into());
        }
    }

    pub(super) fn class_specifier(&mut self, node: Node<'t>) -> Type {
        let name = node.field("name").map(|name| self.simple_name(name));
        let tag = name.as_ref().map(|name| format!("struct {name}"));
        let known = tag.as_ref().and_then(|tag| {
            if node.field("body").is_some() {
                self.scope(self.current).names.get(&**tag).cloned()
            } else {
                self.lookup(tag)
            }
        });
        let id = match (known, &name) {
            (Some(Entity::Type(Type { kind: Kind::Class(id), .. })), _) => id,
            (_, Some(name))
                if node.field("body").is_none()
                    && let Some(ty) = self.library_type(name, &[]) =>
            {
                return ty;
            }
            (_, Some(name)) => {
                self.new_class(format!("{}{name}", self.scope(self.current).prefix).into())
            }
            (_, None) => self.new_class(format!("{{{}}}", self.display(node)).into()),
        };
        // A struct that a C struct mentions belongs to the scope around it.
        let home = self.enclosing(self.current).find(|scope| {
            self.is_cpp && node.field("body").is_some()
                || !matches!(self.scope(*scope).kind, ScopeKind::Class(_))
        });
        for name in tag.into_iter().chain(name.filter(|_| self.is_cpp)) {
            self.scope_mut(home.unwrap_or_default())
                .names
                .insert(name.into(), Entity::Type(Kind::Class(id).into()));
        }
        self.define_class(id, node);
        Kind::Class(id).into()
    }

    pub(super) fn define_class(&mut self, id: ClassId, node: Node<'t>) {
        let Some(body) = node.field("body") else { return };
        let scope = self.classes[id.0].scope;
        let mut is_known = self.classes[id.0].members.is_empty()
            && (self.classes[id.0].instance_of.is_some()
                || node.field("name").is_none_or(|name| name.kind() == "type_identifier"));
        for base in node
            .part("base_class_clause")
            .map(Syntax::parts)
            .unwrap_or_default()
            .into_iter()
            .filter(|base| base.kind() != "access_specifier")
        {
            match self.specifier(base).kind {
                Kind::Class(base) if base != id && self.classes[base.0].is_known => {
                    self.classes[id.0].bases.push(base);
                    let inherited = self.classes[base.0].scope;
                    self.scope_mut(scope).imports.push(inherited);
                }
                _ => is_known = false,
            }
        }
        self.scope_mut(scope).is_uncertain = !is_known;
        let outer_frame = std::mem::take(&mut self.frame);
        self.in_scope(scope, |lowerer| {
            if let Some(name) = node.field("name").filter(|_| lowerer.is_cpp) {
                lowerer.bind(&lowerer.simple_name(name), Entity::Type(Kind::Class(id).into()));
            }
            let mut is_public = node.kind() != "class_specifier";
            for member in body.parts() {
                let head = member
                    .field("body")
                    .map_or(member, |_| member.field("declarator").unwrap_or(member));
                is_known &=
                    lowerer.check_text(head).is_ok() || member.kind() == "template_declaration";
                match member.kind() {
                    "access_specifier" => is_public = lowerer.spelling(member) == "public",
                    "field_declaration" => {
                        is_known &= lowerer.field_declaration(
                            id,
                            member,
                            is_public,
                            node.kind() == "union_specifier",
                        )
                    }
                    "friend_declaration" => member
                        .part("function_definition")
                        .into_iter()
                        .for_each(|friend| lowerer.function_definition(friend, None)),
                    _ => is_known &= lowerer.any_declaration(member),
                }
                if is_public {
                    lowerer.note_getter(id, member);
                }
            }
            lowerer.publish_getters(id);
        });
        self.frame = outer_frame;
        self.count_fields(id);
        is_known &= !self.has_too_many_fields(id);
        self.classes[id.0].is_known = is_known;
        self.scope_mut(scope).is_uncertain |= !is_known;
    }

    /// False if the declaration is not understood.
    fn field_declaration(
        &mut self,
        id: ClassId,
        node: Node<'t>,
        is_public: bool,
        in_union: bool,
    ) -> bool {
        let base = self.base_type(node);
        let declarators = node.fields("declarator");
        let sharing = in_union
            .then_some("the members of a union share their bytes")
            .or(node.part("bitfield_clause").map(|_| "neighbouring bit-fields share a word"));
        if let (Kind::Class(inner), [], None) =
            (&base.kind, &declarators[..], node.field("type").and_then(|ty| ty.field("name")))
        {
            for member in self.classes[inner.0].members.clone() {
                let field =
                    Field { owner: self.classes[id.0].name.clone(), ..(*member.field).clone() };
                self.add_member(
                    id,
                    Member {
                        field: Arc::new(field),
                        sharing: sharing.or(member.sharing),
                        ..member
                    },
                );
            }
        }
        let values = node.fields("default_value");
        for (position, declarator) in declarators.iter().enumerate() {
            let mut declared = self.declarator(base.clone(), Some(*declarator));
            let end = declarators.get(position + 1).map_or(usize::MAX, Node::start_byte);
            declared.initializer = values
                .iter()
                .copied()
                .find(|value| (declarator.end_byte()..end).contains(&value.start_byte()));
            declared.ty.is_const |= declared.function.is_none() && self.says(node, &["constexpr"]);
            let Some(name) = declared.name.map(|name| Name::from(self.simple_name(name))) else {
                return false;
            };
            if declared.function.is_some() {
                self.declare_function(node, &declared, None);
            } else if self.says(node, &["static"]) {
                self.static_variable(node, declared);
            } else {
                let field = Field {
                    owner: self.classes[id.0].name.clone(),
                    public_spelling: is_public.then(|| name.clone()),
                    name,
                    is_length: false,
                    elements: if let Kind::Array(_, length) = declared.ty.kind {
                        length
                    } else {
                        None
                    },
                    owner_bytes: None,
                };
                self.add_member(
                    id,
                    Member {
                        field: Arc::new(field),
                        ty: declared.ty,
                        initializer: declared.initializer,
                        sharing,
                        is_mutable: self.says(node, &["mutable"]),
                    },
                );
            }
        }
        true
    }

    pub(super) fn add_member(&mut self, id: ClassId, member: Member<'t>) {
        let entity = Entity::Field(id, self.classes[id.0].members.len());
        self.scope_mut(self.classes[id.0].scope).names.insert(member.field.name.clone(), entity);
        self.classes[id.0].members.push(member);
    }

    /// Remembers `int rows() const { return rows_; }`, so that a guard outside the class can read the field.
    fn note_getter(&mut self, id: ClassId, method: Node<'t>) {
        let Some((declarator, body)) = method.field("declarator").zip(method.field("body")) else {
            return;
        };
        let words = |node: Node<'t>| {
            self.text
                .tokens(node.span())
                .map(|(_, token)| String::from_utf8_lossy(token))
                .collect::<Vec<_>>()
        };
        let (head, body) = (words(declarator), words(body));
        if let ([name, open, close, constant, ..], [_, keyword, field, _, _]) =
            (&head[..], &body[..])
            && [open, close, constant, keyword].map(|word| &**word) == ["(", ")", "const", "return"]
        {
            self.classes[id.0].getters.push((field.as_ref().into(), format!("{name}()").into()));
        }
    }

    fn publish_getters(&mut self, id: ClassId) {
        let Class { members, getters, .. } = &mut self.classes[id.0];
        for member in members
            .iter_mut()
            .filter(|member| member.field.public_spelling.is_none() && member.ty.is_integer())
        {
            Arc::make_mut(&mut member.field).public_spelling = getters
                .iter()
                .find(|(field, _)| *field == member.field.name)
                .map(|(_, getter)| getter.clone());
        }
    }

    pub(super) fn derives(&self, class: ClassId, base: ClassId) -> bool {
        class == base || self.classes[class.0].bases.iter().any(|next| self.derives(*next, base))
    }

    /// The member as a place of its own type: a reference member is the reference itself.
    pub(super) fn member_cell(&self, object: &Val, class: ClassId, position: usize) -> Lower<Val> {
        let member = &self.classes[class.0].members[position];
        let place = match member.sharing {
            Some(why) => object.place()?.part(why),
            None => {
                let owner_bytes = self.approximate_size(&Kind::Class(class).into(), 0);
                object.place()?.field(Arc::new(Field { owner_bytes, ..(*member.field).clone() }))
            }
        };
        let ty = if member.is_mutable { member.ty.clone() } else { member.ty.within(&object.ty) };
        Ok(Val { is_expiring: object.is_expiring, ..object.at.place(place, ty) })
    }

    /// Follows a cell that holds a reference.
    pub(super) fn through_reference(&self, cell: Val) -> Lower<Val> {
        let Kind::Reference(target) = &cell.ty.kind else { return Ok(cell) };
        Ok(cell.at.place(
            deref(Expr::load(cell.at.access(cell.place()?, self.value_type(&cell.ty)))),
            (**target).clone(),
        ))
    }

    /// The bases and then the members of a class, in the order in which they are made.
    pub(super) fn members_of(&self, object: &Val) -> Lower<Vec<Val>> {
        let class = self.known_class(&object.ty)?;
        self.parts
            .count(self.classes[class.0].members.len() + self.classes[class.0].bases.len())?;
        let bases = self.classes[class.0].bases.iter().map(|base| {
            Ok(Val { ty: Type::from(Kind::Class(*base)).within(&object.ty), ..object.clone() })
        });
        bases
            .chain(
                (0..self.classes[class.0].members.len())
                    .map(|position| self.member_cell(object, class, position)),
            )
            .collect()
    }

    pub(super) fn known_class(&self, ty: &Type) -> Lower<ClassId> {
        match ty.kind {
            Kind::Class(class) if self.classes[class.0].is_known => Ok(class),
            _ => unsupported(format!("uses the type {}", self.key(ty))),
        }
    }

    /// Holds for the type and for all that it contains by value.
    pub(super) fn throughout(&self, ty: &Type, depth: u32, test: &impl Fn(&Type) -> bool) -> bool {
        let inner = match &ty.kind {
            Kind::Class(class) if self.has_too_many_fields(*class) => return false,
            Kind::Class(class) => {
                let Class { members, bases, .. } = &self.classes[class.0];
                members
                    .iter()
                    .map(|member| member.ty.clone())
                    .chain(bases.iter().map(|base| Kind::Class(*base).into()))
                    .collect()
            }
            Kind::Table(key, entry) => vec![(**key).clone(), (**entry).clone()],
            _ => ty.element().into_iter().collect::<Vec<_>>(),
        };
        // Only a recursive type gets this deep, and all of it has been tested by then.
        depth > MAX_NESTING / 2 && matches!(ty.kind, Kind::Vector(_))
            || test(ty)
                && depth < MAX_NESTING
                && inner.iter().all(|inner| self.throughout(inner, depth + 1, test))
    }

    pub(super) fn is_immutable(&self, ty: &Type) -> bool {
        self.throughout(ty, 0, &|inner| match inner.kind {
            Kind::Class(class) => {
                self.classes[class.0].members.iter().all(|member| !member.is_mutable)
            }
            Kind::Unknown(_) => false,
            _ => true,
        })
    }

    /// OpenMP can make, copy and drop one without running anything that matters.
    pub(super) fn is_copyable(&self, ty: &Type) -> bool {
        self.throughout(ty, 0, &|inner| match inner.kind {
            Kind::Class(class) => {
                let Class { constructors, destructor, is_known, members, scope, .. } =
                    &self.classes[class.0];
                let is_idle = |decl: &DeclId| {
                    let decl = &self.decls[decl.0];
                    let body = decl.definition.and_then(|(definition, _)| definition.field("body"));
                    decl.parameters.iter().all(|parameter| parameter.default.is_some())
                        && (decl.special == Special::Defaulted
                            || body.is_some_and(|body| body.named_child_count() == 0))
                };
                // It may be abstract, or stand for an object of a derived class.
                let is_virtual = |named: &Entity| {
                    matches!(named, Entity::Functions(all) if all.iter().any(|it| self.decls[it.0].is_virtual))
                };
                *is_known
                    && !self.scope(*scope).names.values().any(is_virtual)
                    && destructor.is_none()
                    && !self.has_own_copy(class)
                    && constructors
                        .iter()
                        .chain(&self.assignments(class))
                        .all(|decl| self.decls[decl.0].special != Special::Deleted)
                    && (constructors.is_empty() || constructors.iter().any(is_idle))
                    && members.iter().all(|member| !member.ty.is_const && !member.ty.is_reference())
            }
            Kind::Unknown(_) | Kind::Smart(_) | Kind::Stream | Kind::Closure(_) => false,
            _ => !inner.is_volatile,
        })
    }

    /// Close enough to judge what fits on a stack.
    pub(super) fn approximate_size(&self, ty: &Type, depth: u32) -> Option<u64> {
        match &ty.kind {
            Kind::Bool => Some(1),
            Kind::Int(int) => Some(u64::from(int.bits / 8)),
            Kind::Float(bits) => Some(u64::from(bits / 8)),
            Kind::Pointer(_) | Kind::Iterator(_) | Kind::Reference(_) => Some(8),
            Kind::Vector(_) => Some(24),
            Kind::String | Kind::Table(..) | Kind::Smart(_) => Some(48),
            Kind::Array(element, length) | Kind::StdArray(element, length) => {
                self.approximate_size(element, depth)?.checked_mul((*length)?)
            }
            Kind::Class(class) if depth < MAX_NESTING && !self.has_too_many_fields(*class) => {
                let Class { members, bases, .. } = &self.classes[class.0];
                let mut parts = members
                    .iter()
                    .map(|member| member.ty.clone())
                    .chain(bases.iter().map(|base| Kind::Class(*base).into()));
                let (size, alignment) = parts.try_fold((0u64, 1), |(end, widest), part| {
                    let size = self.approximate_size(&part, depth + 1)?;
                    let alignment = 1 << size.trailing_zeros().min(3);
                    let start = end.checked_next_multiple_of(alignment)?;
                    Some((start.checked_add(size)?, alignment.max(widest)))
                })?;
                size.checked_next_multiple_of(alignment)
            }
            _ => None,
        }
    }
}
