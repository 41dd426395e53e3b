//! The methods of containers.

use looplens_ir::{self as ir, Expr, OpaqueConstruct, Place, Statement};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::constants::plus;
use crate::c_family::lower::value::{CValue, Excerpt, Repr, has_node};
use crate::c_family::models::functions::ArgumentRole;
use crate::c_family::models::lists;
use crate::c_family::models::standard::{CHANGES, SEARCHES};
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

impl Lowerer<'_> {
    pub fn container_method(&mut self, container: &CValue, call: LibraryCall) -> Result<CValue> {
        let LibraryCall { name, arguments, at, .. } = call;
        let entry = self.entry_type(container)?;
        let is_map = matches!(container.ty.kind, Kind::Map(..));
        if let ("at", [index], false) = (name, arguments, is_map) {
            return self.checked_element(container, index, at);
        }
        self.check_method(container, call)?;
        match (name, arguments) {
            ("size" | "length", []) => {
                Ok(at.value(self.load_length(container)?, self.file.size_type()))
            }
            ("empty", []) => Ok(at.value(self.load_length(container)?.negated(), Kind::Bool)),
            ("at" | "[]", [key]) if is_map => self.map_entry(container, key, call),
            ("front", []) => self.element(container, Expr::Int(0), at),
            ("back", []) => {
                self.load_length(container).and_then(|it| self.element(container, plus(it, -1), at))
            }
            ("data" | "c_str" | "begin" | "cbegin", []) => {
                self.read_order(container)?;
                self.position(container, Expr::Int(0), call)
            }
            ("end" | "cend", []) => {
                self.load_length(container).and_then(|it| self.position(container, it, call))
            }
            ("fill", [value]) => self.fill(container, value, at).map(|()| at.void()),
            ("swap", [other]) => self.swap(container, other, at),
            ("clear" | "assign", _) => {
                self.destroy(container)?;
                self.fill_container(container, arguments).map(|()| container.clone())
            }
            ("push_back" | "emplace_back", _) => self.push_back(container, call),
            ("resize", [_, ..]) => self.resize(container, call).map(|()| at.void()),
            ("reserve", [count]) => {
                self.read_all([count])?;
                self.change(container, |old| old, at).map(|_| at.void())
            }
            _ if name == "substr" || lists(SEARCHES, name) => {
                self.read_all([container].into_iter().chain(arguments))?;
                match name {
                    "substr" => self.fresh(&Kind::String.into(), at),
                    "find" if is_map => self.position(container, Expr::any_index(), call),
                    _ => Ok(self.unknown(self.file.size_type(), Vec::new(), at)),
                }
            }
            _ if lists(CHANGES, name)
                && self.symbols.is_copyable(&entry)
                && self.symbols.throughout(&entry, |ty| ty.target().is_none()) =>
            {
                self.any_change(container, call)
            }
            _ => unsupported(OpaqueConstruct::call(&format!("{}.{name}", container.at.text), "")),
        }
    }

    /// The pointer or the iterator to an element that the call gives.
    fn position(&mut self, container: &CValue, index: Expr, call: LibraryCall) -> Result<CValue> {
        let element = self.element(container, index, call.at)?;
        let (address, ty) = (element.address()?, element.ty);
        let ty = Type { is_const: ty.is_const || call.name.starts_with('c'), ..ty };
        Ok(match call.name {
            "data" | "c_str" => call.at.value(address, ty.pointer()),
            _ => call.at.value(address, Kind::Iterator(ty.into())),
        })
    }

    /// `map[key]` also adds an entry if there is none.
    fn map_entry(&mut self, map: &CValue, key: &CValue, call: LibraryCall) -> Result<CValue> {
        let LibraryCall { name, at, .. } = call;
        self.read_all([key])?;
        let found = self.load_length(map).and_then(|length| self.element(map, length, at))?;
        let value = self.member_access(&found, "second", at)?;
        if name == "[]" {
            self.change(map, |_| Expr::any_index(), at)?;
            self.perhaps(|lowerer| lowerer.construct(&value, Vec::new()))?;
        }
        Ok(value)
    }

    fn fill(&mut self, container: &CValue, value: &CValue, at: &Excerpt) -> Result<()> {
        let count = self.load_length(container)?;
        self.repeat(count, at, |lowerer, index| {
            let element = lowerer.element(container, index, at)?;
            lowerer.assign(&element, value.clone(), at)
        })
    }

    fn push_back(&mut self, container: &CValue, call: LibraryCall) -> Result<CValue> {
        let arguments = call.arguments.iter().map(|it| self.before_growth(it.clone()));
        let arguments = arguments.collect::<Result<_>>()?;
        let old = self.change(container, |old| plus(old, 1), call.at)?;
        let element = self.element(container, old, &container.at)?;
        self.construct(&element, arguments).map(|()| element)
    }

    /// An argument such as `v.size()` or `v.back()` means what it does before the call.
    fn before_growth(&mut self, argument: CValue) -> Result<CValue> {
        let is_length =
            |it: ir::Node| matches!(it, ir::Node::Place(Place::Field(_, field)) if field.is_length);
        match &argument.repr {
            Repr::Value(it) if has_node(ir::Node::Expr(it), is_length) => self.settled(&argument),
            Repr::Place(it) if has_node(ir::Node::Place(it), is_length) => self.pinned(argument),
            _ => Ok(argument),
        }
    }

    fn resize(&mut self, container: &CValue, call: LibraryCall) -> Result<()> {
        let LibraryCall { arguments, at, .. } = call;
        let count = self.read_as(&arguments[0], &self.file.size_type().into())?;
        let count = self.snapshot(count, &self.file.size_type().into(), at);
        self.destroy(container)?;
        self.change(container, |_| count, at)?;
        let element = self.any_element(container)?;
        self.perhaps(|lowerer| lowerer.construct(&element, arguments[1..].to_vec()))
    }

    /// A method that may change the length and every element.
    fn any_change(&mut self, container: &CValue, call: LibraryCall) -> Result<CValue> {
        let LibraryCall { name, arguments, at, .. } = call;
        for argument in arguments {
            if let Kind::Vector(_) | Kind::String | Kind::Map(..) | Kind::Class(_) =
                argument.ty.kind
                && argument.is_expiring
            {
                self.out.push(Statement::Relocate(argument.place()?));
                self.perhaps(|lowerer| lowerer.invalidate(argument))?;
            }
            self.pass(argument, ArgumentRole::Read)?;
        }
        // The later elements move along, and take what they own with them.
        if lists("insert erase emplace", name) && !self.entry_type(container)?.is_scalar() {
            self.out.push(Statement::Relocate(container.place()?));
        }
        self.change(container, |_| Expr::any_index(), at)?;
        self.any_element(container).and_then(|element| self.may_overwrite(&element))?;
        Ok(match name {
            "+=" | "append" => container.clone(),
            _ => self.unknown(Kind::Unknown(format!("{name}()").into()), Vec::new(), at),
        })
    }

    /// Sets the length from the old one, which it gives. That may move every element.
    fn change(
        &mut self,
        container: &CValue,
        length: impl FnOnce(Expr) -> Expr,
        at: &Excerpt,
    ) -> Result<Expr> {
        let old = self.load_length(container)?;
        let old = self.snapshot(old, &self.file.size_type().into(), at);
        self.perhaps(|lowerer| lowerer.refill(container, None, at))?;
        self.buckets(container)?.iter().try_for_each(|buckets| self.may_overwrite(buckets))?;
        self.write(&self.length(container)?, length(old.clone())).map(|()| old)
    }
}
