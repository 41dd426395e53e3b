//! Gives new objects their first values: from lists, arguments, other objects or nothing.

use looplens_ir::{Expr, Statement, ValueType};
use tree_sitter::Node;

use super::emit::{At, Val};
use super::functions::Special;
use super::objects::Transfer;
use super::syntax::{Syntax, descendants};
use super::types::{ClassId, Kind};
use super::{Lower, Lowerer, required, unsupported};

/// A longer list of plain numbers is one write of values that are not followed.
const MAX_LISTED: usize = 32;

impl<'t> Lowerer<'t> {
    pub(super) fn initialize(&mut self, object: &Val, initializer: Option<Node<'t>>) -> Lower<()> {
        self.deeper(|lowerer| match initializer {
            None => lowerer.construct(object, Vec::new(), false),
            Some(list)
                if list.kind() == "initializer_list"
                    && !lowerer.text.parenthesised.contains(&list.start_byte()) =>
            {
                lowerer.initialize_from_list(object, list)
            }
            Some(list) if list.kind().ends_with("_list") => lowerer.construct_from(object, list),
            Some(value) => {
                let value = lowerer.expression(value)?;
                lowerer.initialize_from(object, value)
            }
        })
    }

    fn construct_from(&mut self, object: &Val, list: Node<'t>) -> Lower<()> {
        let constructors = if let Kind::Class(class) = object.ty.kind {
            self.classes[class.0].constructors.clone()
        } else {
            Vec::new()
        };
        let element = object.ty.element();
        let arguments = self.arguments(list, |lowerer, position| {
            lowerer.agreed_type(&constructors, position).or(element.clone())
        })?;
        self.construct(object, arguments, true)
    }

    pub(super) fn initialize_from(&mut self, object: &Val, value: Val) -> Lower<()> {
        match (&object.ty.kind, &value.ty.kind) {
            (Kind::Reference(target), _) => {
                let address = self.bind_reference(target, value)?;
                self.store(object.place()?, self.value_type(&object.ty), address, &object.at);
                Ok(())
            }
            _ if object.ty.is_scalar() => self.assign_scalar(object, value, &object.at),
            (Kind::Array(..), Kind::Pointer(_)) => self.overwrite(object, false, 0),
            (Kind::Class(base), Kind::Class(class)) if self.derives(*class, *base) => {
                // A temporary is built where it is wanted, so no copy is made of it.
                let is_elided = base == class && value.is_expiring && self.adopt(&value);
                self.transfer(
                    object,
                    value,
                    if is_elided { Transfer::Bytes } else { Transfer::Construct },
                    0,
                )
            }
            (a, b) if a == b => self.transfer(object, value, Transfer::Construct, 0),
            (Kind::Class(_), _) if !self.is_cpp => self.overwrite(object, false, 0),
            _ => self.construct(object, vec![value], true),
        }
    }

    /// Takes over a whole temporary, which then needs no destructor.
    fn adopt(&mut self, value: &Val) -> bool {
        let Ok(place @ looplens_ir::Place::Variable(id)) = value.place() else { return false };
        let is_temporary = self.unit.variable(id).storage == looplens_ir::Storage::Temporary;
        self.frame
            .cleanups
            .pop_if(|last| is_temporary && last.place().is_ok_and(|last| last == place));
        is_temporary
    }

    /// With no arguments, a scalar is zeroed only if `has_brackets`.
    pub(super) fn construct(
        &mut self,
        object: &Val,
        mut arguments: Vec<Val>,
        has_brackets: bool,
    ) -> Lower<()> {
        let is_copy = |lowerer: &Self, from: &Val| match (&object.ty.kind, &from.ty.kind) {
            (Kind::Class(base), Kind::Class(class)) => lowerer.derives(*class, *base),
            (a, b) => a == b || object.ty.is_scalar() || object.ty.is_reference(),
        };
        if matches!(&arguments[..], [only] if is_copy(self, only)) {
            return self.initialize_from(object, arguments.remove(0));
        }
        let is_inert = |ty: &super::types::Type| match ty.kind {
            Kind::Class(class) => {
                self.classes[class.0].is_known
                    && self.classes[class.0].constructors.is_empty()
                    && self.classes[class.0]
                        .members
                        .iter()
                        .all(|member| member.initializer.is_none())
            }
            _ => {
                ty.is_scalar()
                    || ty.is_reference()
                    || matches!(
                        ty.kind,
                        Kind::Array(..) | Kind::StdArray(..) | Kind::Plain(_) | Kind::Closure(_)
                    )
            }
        };
        if arguments.is_empty() && (!self.is_cpp || self.throughout(&object.ty, 0, &is_inert)) {
            return if has_brackets { self.overwrite(object, true, 0) } else { Ok(()) };
        }
        match &object.ty.kind {
            Kind::Array(_, length) | Kind::StdArray(_, length) if arguments.is_empty() => self
                .for_elements(*length, &object.at, |lowerer, index| {
                    let element = lowerer.element(object, index, &object.at)?;
                    lowerer.construct(&element, Vec::new(), has_brackets)
                }),
            Kind::Class(class) if !self.classes[class.0].is_plain => {
                let class = self.known_class(&object.ty)?;
                match self.choose(
                    &self.classes[class.0].constructors.clone(),
                    None,
                    &[],
                    &arguments,
                )? {
                    Some(choice) if self.decls[choice.decl.0].special == Special::None => self
                        .invoke(choice.decl, Some(object.clone()), true, arguments, &object.at)
                        .map(drop),
                    _ if arguments.is_empty() => {
                        self.default_members(object, class, &[], has_brackets)
                    }
                    None if self.classes[class.0].constructors.is_empty() => {
                        self.construct_members(object, arguments)
                    }
                    _ => unsupported(format!("constructs a {}", self.key(&object.ty))),
                }
            }
            _ => self.construct_library(object, arguments),
        }
    }

    pub(super) fn construct_members(&mut self, object: &Val, arguments: Vec<Val>) -> Lower<()> {
        let mut arguments = arguments.into_iter();
        self.members_of(object)?.iter().try_for_each(|member| {
            self.construct(member, arguments.next().into_iter().collect(), true)
        })
    }

    /// Initialises each base and member from `listed`, from its own default, or from nothing.
    fn default_members(
        &mut self,
        object: &Val,
        class: ClassId,
        listed: &[(String, Node<'t>)],
        has_brackets: bool,
    ) -> Lower<()> {
        let bases = self.classes[class.0].bases.clone();
        for (position, part) in self.members_of(object)?.iter().enumerate() {
            let member = position
                .checked_sub(bases.len())
                .map(|position| self.classes[class.0].members[position].clone());
            let names_part = |name: &str| match (&member, self.lookup(name)) {
                (Some(member), _) => *member.field.name == *name,
                (None, Some(super::scope::Entity::Type(ty))) => ty.kind == part.ty.kind,
                _ => false,
            };
            match (
                listed.iter().find(|(name, _)| names_part(name)),
                member.and_then(|member| member.initializer),
            ) {
                (Some((_, value)), _) => self.initialize(part, Some(*value))?,
                (_, Some(value)) => {
                    // A default is written in the class, where `this` is the new object.
                    let scope = self.new_scope(
                        Some(self.classes[class.0].scope),
                        super::scope::ScopeKind::Block,
                    );
                    let this = object.ty.unqualified().pointer();
                    let id = self.temporary(&this, &object.at);
                    self.store(
                        looplens_ir::Place::Variable(id),
                        self.value_type(&this),
                        Expr::address_of(object.place()?),
                        &object.at,
                    );
                    self.scope_mut(scope)
                        .names
                        .insert("this".into(), super::scope::Entity::Variable(id, this, None));
                    self.in_scope(scope, |lowerer| lowerer.initialize(part, Some(value)))?;
                }
                _ => self.construct(part, Vec::new(), has_brackets)?,
            }
        }
        Ok(())
    }

    /// What a constructor does before its body.
    pub(super) fn initialize_members(
        &mut self,
        list: Option<Node<'t>>,
        constructor: Node<'t>,
    ) -> Lower<()> {
        let at = At { site: self.site(list.unwrap_or(constructor)), text: "this".into() };
        let this = self.this(&at)?;
        let class = self.known_class(&this.ty)?;
        let entries = list
            .map(Syntax::parts)
            .unwrap_or_default()
            .into_iter()
            .filter_map(|entry| entry.named_child(0).zip(entry.parts().pop()));
        let listed: Vec<_> = entries.map(|(name, value)| (self.simple_name(name), value)).collect();
        match &listed[..] {
            [(name, value)] if matches!(self.lookup(name), Some(super::scope::Entity::Type(ty)) if ty.kind == this.ty.kind) => {
                self.initialize(&this, Some(*value))
            }
            _ => self.default_members(&this, class, &listed, false),
        }
    }

    fn initialize_from_list(&mut self, object: &Val, list: Node<'t>) -> Lower<()> {
        let items = list.parts();
        let is_number = |node: Node| {
            !node.is_named()
                || node.kind().ends_with("_literal")
                || matches!(
                    node.kind(),
                    "initializer_list" | "unary_expression" | "binary_expression" | "character"
                )
        };
        let holds_numbers = self.throughout(&object.ty, 0, &|ty| {
            ty.is_arithmetic() || matches!(ty.kind, Kind::Array(..) | Kind::StdArray(..))
        });
        if holds_numbers
            && descendants(list).all(is_number)
            && (descendants(list).count() > MAX_LISTED * 2
                || items.iter().any(|item| item.kind() != "initializer_list")
                    && object.ty.element().is_some_and(|element| !element.is_scalar()))
        {
            return self.overwrite(object, false, 0);
        }
        match &object.ty.kind {
            Kind::StdArray(..)
                if matches!(&items[..], [only] if only.kind() == "initializer_list")
                    && object.ty.element().is_some_and(|element| element.is_scalar()) =>
            {
                self.initialize_from_list(object, items[0])
            }
            Kind::Array(_, length) | Kind::StdArray(_, length) => {
                if length.is_some_and(|length| length > items.len() as u64) {
                    self.construct(object, Vec::new(), true)?;
                }
                self.initialize_elements(object, &items)
            }
            Kind::Vector(element) if !items.is_empty() => {
                if let [only] = items[..]
                    && only.kind() != "initializer_list"
                    && !element.is_scalar()
                {
                    return unsupported("initialises a vector from a list that may be a copy");
                }
                self.refill(object, Some(Expr::Int(items.len() as i128)), &object.at)?;
                self.initialize_elements(object, &items)
            }
            Kind::Class(class)
                if self.classes[class.0]
                    .constructors
                    .iter()
                    .all(|decl| self.decls[decl.0].special != Special::None)
                    && !self.classes[class.0].is_plain =>
            {
                self.initialize_aggregate(object, *class, &items)
            }
            Kind::Plain(_) | Kind::String | Kind::Table(..) if !items.is_empty() => {
                let leaves = descendants(list).filter(|node| {
                    node.parent().is_some_and(|parent| parent.kind() == "initializer_list")
                        && node.is_named()
                        && node.kind() != "initializer_list"
                });
                for leaf in leaves.collect::<Vec<_>>() {
                    let value = self.expression(leaf)?;
                    let contents = self.contents(&value)?;
                    self.out.push(Statement::Evaluate(Expr::Unknown(ValueType::Whole, contents)));
                }
                self.overwrite(object, false, 0)
            }
            _ => self.construct_from(object, list),
        }
    }

    fn initialize_elements(&mut self, array: &Val, items: &[Node<'t>]) -> Lower<()> {
        for (index, item) in (0..).zip(items) {
            let element = self.element(array, Expr::Int(index), &array.at)?;
            self.initialize_item(&element, *item)?;
        }
        Ok(())
    }

    /// Braces that were left out would shift every later item, so only `{0}` may do that.
    fn initialize_item(&mut self, part: &Val, item: Node<'t>) -> Lower<()> {
        let is_aggregate = matches!(part.ty.kind, Kind::Array(..) | Kind::StdArray(..))
            || matches!(part.ty.kind, Kind::Class(class) if self.classes[class.0].constructors.is_empty() && !self.classes[class.0].is_plain);
        if !is_aggregate || item.kind() == "initializer_list" || item.kind() == "string_literal" {
            return self.initialize(part, Some(item));
        }
        match self.expression(item)? {
            value if value.ty.kind == part.ty.kind => self.initialize_from(part, value),
            _ if self.spelling(item) == "0" && item.next_named_sibling().is_none() => {
                self.overwrite(part, true, 0)
            }
            _ => unsupported("has an initialiser without inner braces"),
        }
    }

    fn initialize_aggregate(
        &mut self,
        object: &Val,
        class: ClassId,
        items: &[Node<'t>],
    ) -> Lower<()> {
        let members = self.members_of(object)?;
        if let [only] = items
            && self.is_cpp
            && only.kind() == "identifier"
            && let Ok(value) = self.expression(*only)
            && value.ty.kind == object.ty.kind
        {
            return self.initialize_from(object, value);
        }
        if items.len() < members.len() {
            self.default_members(object, class, &[], true)?;
        }
        let mut position = 0;
        for item in items {
            let mut value = *item;
            if let [designator] = item.fields("designator")[..] {
                let name = self.spelling(designator).trim_start_matches('.').trim().to_owned();
                let members = &self.classes[class.0].members;
                position = members
                    .iter()
                    .position(|member| *member.field.name == name)
                    .map_or(usize::MAX, |found| found + self.classes[class.0].bases.len());
                value = required(*item, "value")?;
            }
            let Some(member) = members.get(position) else {
                return unsupported("has an initialiser that is not understood");
            };
            self.initialize_item(member, value)?;
            position += 1;
        }
        Ok(())
    }
}
