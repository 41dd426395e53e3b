//! Initialises an object from a list in braces.

use looplens_ir::{Expr, ValueType};

use super::parts::Fill;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::value::CValue;
use crate::c_family::resolve::{Entity, Special};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{ClassId, DeclId, Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// A longer list of plain numbers is one write of values that are not followed.
const MAX_LISTED: usize = 32;

impl<'t> Lowerer<'t> {
    pub(super) fn initialize_from_list(&mut self, object: &CValue, list: CNode<'t>) -> Result<()> {
        if self.is_table_of_numbers(&object.ty, list) {
            return self.overwrite(object, Fill::Unknown);
        }
        let items = list.parts();
        let is_aggregate = |class: ClassId| {
            let is_implicit = |decl: &DeclId| self.symbols[*decl].special != Special::None;
            self.symbols[class].constructors.iter().all(is_implicit)
                && !self.symbols[class].is_plain
                && !self.symbols[class].has_unknown_makers
        };
        // `std::initializer_list` is not modelled, and braces prefer a constructor that takes one.
        let takes_list = |decl: &DeclId| {
            let first = self.symbols[*decl].parameters.first();
            first.is_some_and(|it| self.symbols.key(&it.ty).contains("initializer_list"))
        };
        match (&object.ty.kind, &items[..]) {
            (Kind::StdArray(element, _), [only])
                if only.is(InitializerList) && element.is_scalar() =>
            {
                self.initialize_from_list(object, *only)
            }
            (Kind::Array(_, length) | Kind::StdArray(_, length), _) => {
                if length.is_some_and(|length| length > items.len() as u64) {
                    self.construct(object, Vec::new())?;
                }
                self.initialize_elements(object, &items)
            }
            (Kind::Vector(element), [only])
                if !only.is(InitializerList) && !element.is_scalar() =>
            {
                unsupported("initialises a vector from a list that may be a copy")
            }
            (Kind::Vector(_), [_, ..]) => {
                self.refill(object, Some(Expr::Int(items.len() as i128)), &object.at)?;
                self.initialize_elements(object, &items)
            }
            (Kind::Class(class), _) if is_aggregate(*class) => {
                self.initialize_aggregate(object, *class, &items)
            }
            (Kind::Class(class), [_, ..])
                if self.symbols[*class].constructors.iter().any(takes_list) =>
            {
                unsupported(format!("constructs a {} from a list", self.symbols.key(&object.ty)))
            }
            (Kind::Plain(_) | Kind::String | Kind::Map(..), [_, ..]) => {
                let is_item = |node: &CNode| node.parent().is_some_and(|it| it.is(InitializerList));
                let leaves =
                    list.descendants().filter(|it| it.is_named() && !it.is(InitializerList));
                for leaf in leaves.filter(is_item) {
                    let value = self.expression(leaf)?;
                    let contents = self.contents(&value)?;
                    self.out.evaluate(Expr::Unknown(ValueType::Whole, contents));
                }
                self.overwrite(object, Fill::Unknown)
            }
            _ => self.construct_from(object, list),
        }
    }

    /// Only literals, for an array of numbers, and either many of them or without inner braces.
    fn is_table_of_numbers(&self, ty: &Type, list: CNode<'t>) -> bool {
        let holds_numbers = |ty: &Type| {
            ty.is_arithmetic() || matches!(ty.kind, Kind::Array(..) | Kind::StdArray(..))
        };
        let is_number = |node: CNode| {
            !node.is_named()
                || node.kind_name().ends_with("_literal")
                || matches!(
                    node.kind(),
                    InitializerList | UnaryExpression | BinaryExpression | Character
                )
        };
        let lacks_braces = ty.element().is_some_and(|element| !element.is_scalar())
            && list.parts().iter().any(|item| !item.is(InitializerList));
        self.symbols.throughout(ty, holds_numbers)
            && list.descendants().all(is_number)
            && (list.descendants().count() > MAX_LISTED * 2 || lacks_braces)
    }

    fn initialize_elements(&mut self, array: &CValue, items: &[CNode<'t>]) -> Result<()> {
        for (index, item) in (0..).zip(items) {
            let element = self.element(array, Expr::Int(index), &array.at)?;
            self.initialize_item(&element, *item)?;
        }
        Ok(())
    }

    /// Braces that were left out would shift every later item, so only `{0}` may do that.
    fn initialize_item(&mut self, part: &CValue, item: CNode<'t>) -> Result<()> {
        let class = part.ty.class().map(|class| &self.symbols[class]);
        let is_aggregate = matches!(part.ty.kind, Kind::Array(..) | Kind::StdArray(..))
            || class.is_some_and(|class| class.constructors.is_empty() && !class.is_plain);
        if !is_aggregate || item.is(InitializerList) || item.is(StringLiteral) {
            return self.initialize(part, Some(item));
        }
        match self.expression(item)? {
            value if value.ty.kind == part.ty.kind => self.initialize_from(part, value),
            _ if item.spelling() == "0" && item.next_named_sibling().is_none() => {
                self.overwrite(part, Fill::Zero)
            }
            _ => unsupported("has an initialiser without inner braces"),
        }
    }

    fn initialize_aggregate(
        &mut self,
        object: &CValue,
        class: ClassId,
        items: &[CNode<'t>],
    ) -> Result<()> {
        let members = self.members_of(object)?;
        if let [only] = items
            && self.file.is_cpp
            && only.is(Identifier)
            && let Ok(value) = self.expression(*only)
            && value.ty.kind == object.ty.kind
        {
            return self.initialize_from(object, value);
        }
        if items.len() < members.len() {
            // The defaults are lowered before the items, so none may read what an item sets.
            let defaults = self.symbols[class].members.iter().filter_map(|it| it.initializer);
            let is_of_object = |word: CNode| {
                let member = self.symbols.class_member(class, &word.spelling());
                word.is(This)
                    || member
                        .is_some_and(|it| !matches!(it, Entity::Variable(..) | Entity::Type(_)))
            };
            let mut words =
                defaults.flat_map(CNode::descendants).filter(|it| it.child_count() == 0);
            if !items.is_empty() && words.any(is_of_object) {
                return unsupported("leaves a member to a default that reads the object");
            }
            self.default_members(object, class, &[], Some(Fill::Zero))?;
        }
        let mut position = 0;
        for item in items {
            let mut value = *item;
            if let [designator] = item.fields("designator")[..] {
                let name = designator.spelling().trim_start_matches('.').trim().to_owned();
                let own = &self.symbols[class];
                let found = own.members.iter().position(|member| *member.field.name == name);
                position = found.map_or(usize::MAX, |found| found + own.bases.len());
                value = item.required("value")?;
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
