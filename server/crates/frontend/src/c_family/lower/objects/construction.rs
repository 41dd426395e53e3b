//! Gives new objects their first values: from arguments, from other objects or from nothing.

use looplens_ir::Place;

use super::copies::Transfer;
use super::parts::Fill;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::Dispatch;
use crate::c_family::lower::value::{CValue, Excerpt};
use crate::c_family::resolve::{Entity, Fit, Overload, Special};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{ClassId, DeclId, Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// `T x(1)` may call an `explicit` constructor, and `T x = 1` may not.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Explicit,
    Implicit,
}

impl<'t> Lowerer<'t> {
    /// A new object that is not yet initialised, and that lives to the end of the block.
    pub fn temporary_object(&mut self, ty: &Type, at: &Excerpt) -> CValue {
        let object =
            at.place(Place::Variable(self.temporary(ty, at)), ty.unqualified()).expiring(true);
        self.destroy_later(&object);
        object
    }

    /// A temporary that is initialised from a list, in braces or in parentheses.
    pub fn listed_object(
        &mut self,
        ty: &Type,
        list: Option<CNode<'t>>,
        at: &Excerpt,
    ) -> Result<CValue> {
        let object = self.temporary_object(ty, at);
        self.initialize(&object, list).map(|()| object)
    }

    /// A temporary that is initialised from a value.
    pub fn object_from(&mut self, ty: &Type, value: CValue, at: &Excerpt) -> Result<CValue> {
        let object = self.temporary_object(ty, at);
        self.initialize_from(&object, value).map(|()| object)
    }

    pub fn initialize(&mut self, object: &CValue, initializer: Option<CNode<'t>>) -> Result<()> {
        let _level = self.file.descend()?;
        let Some(node) = initializer else { return self.construct_default(object, None) };
        if node.is(InitializerList) && !self.file.text.parenthesised.contains(&node.start_byte()) {
            self.initialize_from_list(object, node)
        } else if node.is_list() {
            self.construct_from(object, node)
        } else {
            let value = self.expression(node)?;
            self.initialize_from(object, value)
        }
    }

    pub(super) fn construct_from(&mut self, object: &CValue, list: CNode<'t>) -> Result<()> {
        let constructors = object.ty.class().map(|class| self.symbols[class].constructors.clone());
        let arguments =
            self.arguments_for(list, &constructors.unwrap_or_default(), object.ty.element())?;
        self.construct(object, arguments)
    }

    pub fn initialize_from(&mut self, object: &CValue, value: CValue) -> Result<()> {
        match (&object.ty.kind, &value.ty.kind) {
            (Kind::Reference(target), _) => {
                let address = self.bind_reference(target, value)?;
                self.write(object, address)
            }
            _ if object.ty.is_scalar() => self.assign_scalar(object, value, &object.at),
            (Kind::Array(..), Kind::Pointer(_)) => self.overwrite(object, Fill::Unknown),
            (Kind::Class(base), Kind::Class(class)) if self.symbols.derives(*class, *base) => {
                // A temporary is built where it is wanted, so no copy is made of it.
                let is_elided = base == class && value.is_expiring && self.adopt(&value);
                let how = if is_elided { Transfer::Bytes } else { Transfer::Construct };
                self.transfer(object, value, how, 0)
            }
            (a, b) if a == b => self.transfer(object, value, Transfer::Construct, 0),
            (Kind::Class(_), _) if !self.file.is_cpp => self.overwrite(object, Fill::Unknown),
            _ => self.call_constructor(object, vec![value], None, Syntax::Implicit),
        }
    }

    /// `T(arguments)`, which with no arguments zeroes a scalar.
    pub fn construct(&mut self, object: &CValue, mut arguments: Vec<CValue>) -> Result<()> {
        let is_copy = |from: &CValue| match (&object.ty.kind, &from.ty.kind) {
            (Kind::Class(base), Kind::Class(class)) => self.symbols.derives(*class, *base),
            (a, b) => a == b || object.ty.is_scalar() || object.ty.is_reference(),
        };
        match &arguments[..] {
            [] => self.construct_default(object, Some(Fill::Zero)),
            [only] if is_copy(only) => self.initialize_from(object, arguments.remove(0)),
            _ => self.call_constructor(object, arguments, None, Syntax::Explicit),
        }
    }

    /// Makes an object without arguments. `fill` is for the scalars that no constructor sets.
    fn construct_default(&mut self, object: &CValue, fill: Option<Fill>) -> Result<()> {
        if !self.file.is_cpp || self.symbols.is_trivially_constructed(&object.ty) {
            return fill.map_or(Ok(()), |fill| self.overwrite(object, fill));
        }
        let (Kind::Array(_, length) | Kind::StdArray(_, length)) = object.ty.kind else {
            return self.call_constructor(object, Vec::new(), fill, Syntax::Explicit);
        };
        self.for_elements(length, &object.at, |lowerer, index| {
            let element = lowerer.element(object, index, &object.at)?;
            lowerer.construct_default(&element, fill)
        })
    }

    fn call_constructor(
        &mut self,
        object: &CValue,
        arguments: Vec<CValue>,
        fill: Option<Fill>,
        syntax: Syntax,
    ) -> Result<()> {
        if object.ty.class().is_none_or(|class| self.symbols[class].is_plain) {
            return self.construct_library(object, arguments);
        }
        let class = self.symbols.known_class(&object.ty)?;
        let constructors = self.symbols[class].constructors.clone();
        let is_allowed = |it: &DeclId| syntax == Syntax::Explicit || !self.symbols[*it].is_explicit;
        let allowed = Vec::from_iter(constructors.iter().copied().filter(is_allowed));
        let converts =
            |it: &CValue| it.ty.class().is_some_and(|it| self.symbols[it].has_conversions);
        let may_convert = matches!(&arguments[..], [only] if converts(only));
        match self.choose(&allowed, None, &[], &arguments)? {
            own if self.symbols[class].has_unknown_makers
                || may_convert
                    && (syntax == Syntax::Implicit
                        || own.as_ref().is_none_or(|it| it.fit != Fit::Best)) =>
            {
                unsupported(format!("constructs a {}", self.symbols.key(&object.ty)))
            }
            Some(Overload { decl, .. }) if self.symbols[decl].special == Special::None => self
                .invoke(decl, Some(object.clone()), Dispatch::Static, arguments, &object.at)
                .map(drop),
            _ if arguments.is_empty() => self.default_members(object, class, &[], fill),
            None if constructors.is_empty() => self.construct_members(object, arguments),
            _ => unsupported(format!("constructs a {}", self.symbols.key(&object.ty))),
        }
    }

    pub fn construct_members(&mut self, object: &CValue, arguments: Vec<CValue>) -> Result<()> {
        let (members, mut arguments) = (self.members_of(object)?, arguments.into_iter());
        members.iter().try_for_each(|it| self.construct(it, Vec::from_iter(arguments.next())))
    }

    /// Initialises each base and member from `listed`, from its own default, or from nothing.
    pub(super) fn default_members(
        &mut self,
        object: &CValue,
        class: ClassId,
        listed: &[(String, CNode<'t>)],
        fill: Option<Fill>,
    ) -> Result<()> {
        let bases = self.symbols[class].bases.len();
        let mut unused = listed.len();
        for (position, part) in self.members_of(object)?.iter().enumerate() {
            let member = position.checked_sub(bases).map(|at| &self.symbols[class].members[at]);
            let entry = listed.iter().find(|(name, _)| match member {
                Some(member) => *member.field.name == **name,
                None => self.names_class_of(name, part),
            });
            unused = unused.wrapping_sub(entry.is_some().into());
            match (entry, member.and_then(|member| member.initializer)) {
                (Some((_, value)), _) => self.initialize(part, Some(*value))?,
                (_, Some(value)) => {
                    let pointer = object.ty.unqualified().pointer();
                    let id = self.temporary(&pointer, &object.at);
                    self.write(
                        &object.at.place(Place::Variable(id), pointer.clone()),
                        object.address()?,
                    )?;
                    let scope = self
                        .symbols
                        .default_member_scope(class, Entity::Variable(id, pointer, None));
                    self.in_scope(scope, |lowerer| lowerer.initialize(part, Some(value)))?;
                }
                _ => self.construct_default(part, fill)?,
            }
        }
        if unused == 0 { Ok(()) } else { unsupported("initialises a base that is not understood") }
    }

    fn names_class_of(&self, name: &str, object: &CValue) -> bool {
        let own = object.ty.class().and_then(|class| self.symbols.class_member(class, name));
        let mut meanings = self.symbols.lookup(name).into_iter().chain(own);
        meanings.any(|it| matches!(it, Entity::Type(ty) if ty.kind == object.ty.kind))
    }

    /// What a constructor does before its body.
    pub fn initialize_members(
        &mut self,
        list: Option<CNode<'t>>,
        constructor: CNode<'t>,
    ) -> Result<()> {
        let at = Excerpt { site: self.file.site(list.unwrap_or(constructor)), text: "this".into() };
        let this = self.this(&at)?;
        let class = self.symbols.known_class(&this.ty)?;
        let entry = |it: CNode<'t>| it.first_part().map(CNode::simple_name).zip(it.last_part());
        let listed = Vec::from_iter(list.into_iter().flat_map(CNode::parts).filter_map(entry));
        match &listed[..] {
            [(name, value)] if self.names_class_of(name, &this) => {
                self.initialize(&this, Some(*value))
            }
            _ => self.default_members(&this, class, &listed, None),
        }
    }
}
