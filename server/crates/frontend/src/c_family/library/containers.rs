//! Vectors, strings, arrays, maps and smart pointers: a length, and elements that they own.

use std::rc::Rc;
use std::sync::Arc;

use looplens_ir::{Effect, Expr, Field, IntType, Node, Place, Statement, ValueType};

use crate::c_family::emit::{At, Repr, Val, deref};
use crate::c_family::objects::Transfer;
use crate::c_family::operators::plus;
use crate::c_family::types::{Kind, LONG, SIZE, Type};
use crate::c_family::{Lower, Lowerer, unsupported};

/// Methods that read all of a container and their arguments, and change nothing.
const SEARCHES: &str = "find rfind find_first_of find_last_of find_first_not_of find_last_not_of compare count contains starts_with  ends_with";
/// Methods that may change all of a container.
const CHANGES: &str = "insert erase append replace emplace reserve shrink_to_fit pop_back += push_back emplace_back resize";

const PACKED_BITS: &str = "vector<bool> packs its elements into shared words";

/// An element of a `vector<bool>` that can be changed, to which even a plain `auto` refers.
pub(in crate::c_family) fn is_packed_bit(value: &Val) -> bool {
    !value.ty.is_const && matches!(value.place(), Ok(Place::Part(_, why)) if &*why == PACKED_BITS)
}

/// An iterator, or a reference, may lead to one too.
pub(in crate::c_family) fn may_be_packed_bit(value: &Val) -> bool {
    is_packed_bit(value)
        || value.ty == Kind::Bool.into() && matches!(value.place(), Ok(Place::Deref(_)))
}

impl Lowerer<'_> {
    fn entry_type(&self, container: &Val) -> Lower<Type> {
        match (&container.ty.kind, container.ty.element()) {
            (Kind::Table(_, entry), _) => Ok(entry.within(&container.ty)),
            (_, Some(element)) => Ok(element),
            _ => unsupported(format!(
                "uses {}, of type {}",
                container.at.text,
                self.key(&container.ty)
            )),
        }
    }

    fn owned(&self, container: &Val) -> Lower<Place> {
        let (place, entry) = (container.place()?, self.entry_type(container)?);
        Ok(place.owned(entry.object_type(&|class| self.classes[class.0].name.clone())))
    }

    fn own_field(&self, object: &Val, getter: &str, ty: Type) -> Lower<Val> {
        let field = Field {
            owner: self.key(&object.ty),
            name: getter.into(),
            public_spelling: Some(getter.into()),
            is_length: getter == "size()",
            elements: None,
            owner_bytes: None,
        };
        Ok(object.at.place(object.place()?.field(Arc::new(field)), ty))
    }

    pub(in crate::c_family) fn length(&self, container: &Val) -> Lower<Val> {
        match container.ty.kind {
            Kind::Array(_, Some(length)) | Kind::StdArray(_, Some(length)) => {
                Ok(container.at.value(Expr::Int(length.into()), SIZE))
            }
            Kind::Vector(_) | Kind::String | Kind::Table(..) => {
                self.own_field(container, "size()", SIZE.into())
            }
            _ => unsupported(format!("needs the length of {}", container.at.text)),
        }
    }

    pub(in crate::c_family) fn smart_pointer(&self, owner: &Val) -> Lower<Val> {
        let Kind::Smart(target) = &owner.ty.kind else {
            return unsupported(format!("uses {} as a pointer", owner.at.text));
        };
        self.own_field(owner, "get()", Type::clone(target).pointer())
    }

    pub(in crate::c_family) fn element(
        &mut self,
        container: &Val,
        index: Expr,
        at: &At,
    ) -> Lower<Val> {
        let ty = self.entry_type(container)?;
        let blur = match &container.ty.kind {
            Kind::Array(..) | Kind::StdArray(..) => {
                return Ok(Val {
                    is_expiring: container.is_expiring,
                    ..at.place(container.place()?.element(index), ty)
                });
            }
            Kind::Vector(_) if ty.kind == Kind::Bool => PACKED_BITS,
            Kind::Table(..) => "the entries of a map or a set are not told apart",
            _ => return Ok(at.place(self.owned(container)?.element(index), ty)),
        };
        self.out.push(Statement::Evaluate(index));
        Ok(at.place(self.owned(container)?.part(blur), ty))
    }

    /// Gives a container new contents, of the given length if that is known.
    pub(in crate::c_family) fn refill(
        &mut self,
        container: &Val,
        length: Option<Expr>,
        at: &At,
    ) -> Lower<()> {
        let size = self.value_type(&SIZE.into());
        let length = length.unwrap_or_else(|| Expr::Unknown(size.clone(), Vec::new()));
        let length = self.snapshot(length, &SIZE.into(), at);
        self.store(
            self.owned(container)?,
            ValueType::Whole,
            Expr::Unknown(ValueType::Whole, Vec::new()),
            &container.at,
        );
        self.store(self.length(container)?.place()?, size, length, &container.at);
        // Pointers to the scalars within the elements are told apart from the block by their types.
        let element = self.element(container, Expr::any_index(), &container.at)?;
        if element.ty.is_scalar() {
            return Ok(());
        }
        self.perhaps(|lowerer| lowerer.spoil(&element))
    }

    pub(in crate::c_family) fn transfer_container(
        &mut self,
        to: &Val,
        from: Val,
        how: Transfer,
        depth: u32,
    ) -> Lower<()> {
        let is_temporary = matches!(from.place(), Ok(Place::Variable(id)) if self.unit.variable(id).storage == looplens_ir::Storage::Temporary);
        let is_moved = from.is_expiring && !from.ty.is_const && !is_temporary;
        if how == Transfer::Assign {
            self.destroy(to)?;
        }
        if let Kind::Smart(_) = to.ty.kind {
            self.assign_scalar(&self.smart_pointer(to)?, self.smart_pointer(&from)?, &to.at)?;
            return if is_moved {
                self.overwrite(&self.smart_pointer(&from)?, true, 0)
            } else {
                Ok(())
            };
        }
        let length = self.length(&from)?;
        let length = self.read(length)?.0;
        let (target, source) = (
            self.element(to, Expr::any_index(), &to.at)?,
            self.element(&from, Expr::any_index(), &from.at)?,
        );
        // The source is read first, since it may be the target itself.
        let contents = self.contents(&source)?;
        self.out.extend(contents.into_iter().map(Statement::Evaluate));
        self.refill(to, Some(length), &to.at)?;
        if !target.ty.is_arithmetic() {
            let how = if from.is_expiring { Transfer::Bytes } else { Transfer::Construct };
            self.perhaps(|lowerer| lowerer.transfer(&target, source, how, depth + 1))?;
        }
        if is_moved {
            self.out.extend([Statement::Relocate(from.place()?), Statement::Relocate(to.place()?)]);
            self.refill(&from, Some(Expr::Int(0)), &from.at)?;
        } else if how == Transfer::Assign && depth == 0 && matches!(to.ty.kind, Kind::Vector(_)) {
            let mut first = |container: &Val| -> Lower<_> {
                let element = self.element(container, Expr::Int(0), &container.at)?;
                Ok(container.at.access(element.place()?, ValueType::Whole))
            };
            let copied = looplens_ir::Copied { to: first(to)?, from: first(&from)?, bytes: None };
            self.out.push(Statement::Effect(Effect::Copied(Box::new(copied)), to.at.site));
        }
        Ok(())
    }

    pub(super) fn swap(&mut self, a: &Val, b: &Val, at: &At) -> Lower<Val> {
        let moved = |value: &Val| Val { is_expiring: true, ..value.clone() };
        let held = self.temporary_object(&a.ty, &a.at);
        self.transfer(&held, moved(a), Transfer::Construct, 0)?;
        self.transfer(a, moved(b), Transfer::Assign, 0)?;
        self.transfer(b, held, Transfer::Assign, 0)?;
        if let (Kind::Vector(_), Ok(first), Ok(second)) = (&a.ty.kind, a.place(), b.place()) {
            let both =
                [a.at.access(first, ValueType::Whole), b.at.access(second, ValueType::Whole)];
            self.out.push(Statement::Effect(Effect::Exchanged(Box::new(both)), at.site));
        }
        Ok(at.void())
    }

    /// `vector(n)`, `vector(n, x)`, `vector(first, last)`, `string(text)` and `assign` of each.
    pub(super) fn fill_container(&mut self, container: &Val, arguments: Vec<Val>) -> Lower<()> {
        let at = &container.at;
        let any = |lowerer: &mut Self| lowerer.element(container, Expr::any_index(), at);
        match &arguments[..] {
            [] => self.refill(container, Some(Expr::Int(0)), at),
            [count, value @ ..] if count.ty.is_arithmetic() && value.len() <= 1 => {
                let count = self.read_as(count.clone(), &SIZE.into())?;
                // The value may be one of the elements that it replaces.
                for value in value {
                    let contents = self.contents(value)?;
                    self.out.extend(contents.into_iter().map(Statement::Evaluate));
                }
                self.refill(container, Some(count), at)?;
                let element = any(self)?;
                self.perhaps(|lowerer| {
                    lowerer.construct(
                        &element,
                        value
                            .iter()
                            .map(|value| Val { is_expiring: false, ..value.clone() })
                            .collect(),
                        true,
                    )
                })
            }
            [first, last]
                if first.ty.decayed().target().is_some()
                    && last.ty.decayed().target().is_some() =>
            {
                let (start, count) = self.span_of(first, last)?;
                self.refill(container, Some(count.clone()), at)?;
                self.repeat(count, at, |lowerer, index| {
                    let (target, source) = (
                        any(lowerer)?,
                        lowerer.subscript(start, at.value(index, LONG), &first.at)?,
                    );
                    lowerer.initialize_from(&target, source)
                })
            }
            _ if container.ty.kind == Kind::String => {
                self.read_all(arguments)?;
                self.refill(container, None, at)
            }
            _ => unsupported(format!("constructs a {}", self.key(&container.ty))),
        }
    }

    /// Reads the arguments and what they point to, and none of the user's code runs.
    pub(super) fn read_all(&mut self, arguments: Vec<Val>) -> Lower<()> {
        for argument in arguments {
            if self.is_users(&argument.ty) && !matches!(argument.repr, Repr::Value(_)) {
                return unsupported(format!("passes {} to the library", argument.at.text));
            }
            let reads = self.pass(argument, 'r')?;
            self.out.extend(reads.into_iter().map(Statement::Evaluate));
        }
        Ok(())
    }

    /// The method reads the length, and may move every element.
    fn change(
        &mut self,
        container: &Val,
        length: impl FnOnce(Expr) -> Expr,
        at: &At,
    ) -> Lower<Expr> {
        let cell = self.length(container)?;
        let old = self.read(cell.clone())?.0;
        let old = self.snapshot(old, &SIZE.into(), at);
        self.perhaps(|lowerer| lowerer.refill(container, None, at))?;
        self.store(cell.place()?, self.value_type(&cell.ty), length(old.clone()), &container.at);
        Ok(old)
    }

    /// An argument such as `v.size()` or `v.back()` means what it does before the call.
    fn before_growth(&mut self, argument: Val) -> Lower<Val> {
        let node = match &argument.repr {
            Repr::Value(value) => Node::Expr(value),
            Repr::Place(place) => Node::Place(place),
            _ => return Ok(argument),
        };
        let mut reads_length = false;
        node.walk(&mut |node| {
            reads_length |= matches!(node, Node::Place(Place::Field(_, field)) if field.is_length)
        });
        match argument.place() {
            _ if !reads_length => Ok(argument),
            Ok(place) => {
                let address = self.snapshot(
                    Expr::address_of(place),
                    &argument.ty.clone().pointer(),
                    &argument.at,
                );
                Ok(Val { repr: Repr::Place(deref(address)), ..argument })
            }
            Err(_) => self.settled(argument),
        }
    }

    pub(in crate::c_family) fn container_method(
        &mut self,
        container: Val,
        name: &str,
        arguments: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        let entry = self.entry_type(&container)?;
        if name == "at" {
            self.may_throw(at)?;
        }
        let is_table = matches!(container.ty.kind, Kind::Table(..));
        let is_listed = |list: &str| list.split(' ').any(|listed| listed == name);
        let some_size = |_| Expr::Unknown(ValueType::Int(IntType::INDEX), Vec::new());
        let length = |lowerer: &mut Self| {
            lowerer
                .length(&container)
                .and_then(|length| lowerer.read(length))
                .map(|(length, _)| length)
        };
        let pointer = |lowerer: &mut Self, index| -> Lower<Val> {
            let element = lowerer.element(&container, index, at)?;
            let kind = if matches!(name, "data" | "c_str") {
                Kind::Pointer(Rc::new(element.ty.clone()))
            } else {
                Kind::Iterator(Rc::new(Type {
                    is_const: element.ty.is_const || name.starts_with('c'),
                    ..element.ty.clone()
                }))
            };
            Ok(at.value(Expr::address_of(element.place()?), kind))
        };
        match (name, &arguments[..]) {
            ("size" | "length", []) => Ok(at.value(length(self)?, SIZE)),
            ("empty", []) => Ok(at.value(length(self)?.negated(), Kind::Bool)),
            ("at" | "[]", [_]) if is_table => {
                self.read_all(arguments)?;
                let found = length(self)?;
                let found = self.element(&container, found, at)?;
                let value = self.member_access(&found, "second", at)?;
                if name == "[]" {
                    self.change(&container, some_size, at)?;
                    self.perhaps(|lowerer| lowerer.construct(&value, Vec::new(), true))?;
                }
                Ok(value)
            }
            ("at", [index]) => self.subscript(container, index.clone(), at),
            ("front", []) => self.element(&container, Expr::Int(0), at),
            ("back", []) => {
                length(self).and_then(|length| self.element(&container, plus(length, -1), at))
            }
            ("data" | "c_str" | "begin" | "cbegin", []) => pointer(self, Expr::Int(0)),
            ("end" | "cend", []) => length(self).and_then(|length| pointer(self, length)),
            ("fill", [value]) => length(self).and_then(|count| {
                self.repeat(count, at, |lowerer, index| {
                    lowerer
                        .element(&container, index, at)
                        .and_then(|element| lowerer.assign(&element, value.clone(), at))
                })?;
                Ok(at.void())
            }),
            ("swap", [other]) => self.swap(&container, other, at),
            ("clear" | "assign", _) => self
                .destroy(&container)
                .and_then(|()| self.fill_container(&container, arguments))
                .map(|()| container),
            ("push_back" | "emplace_back", _) => {
                let arguments = arguments.into_iter().map(|it| self.before_growth(it));
                let arguments = arguments.collect::<Lower<Vec<_>>>()?;
                let old = self.change(&container, |old| plus(old, 1), at)?;
                let element = self.element(&container, old, &container.at)?;
                self.construct(&element, arguments, true).map(|()| element)
            }
            ("resize", [count, value @ ..]) => {
                let count = self.read_as(count.clone(), &SIZE.into())?;
                let count = self.snapshot(count, &SIZE.into(), at);
                self.destroy(&container)?;
                self.change(&container, |_| count, at)?;
                let element = self.element(&container, Expr::any_index(), &container.at)?;
                self.perhaps(|lowerer| lowerer.construct(&element, value.to_vec(), true))
                    .map(|()| at.void())
            }
            ("reserve", [count]) => self
                .read_all(vec![count.clone()])
                .and_then(|()| self.change(&container, |old| old, at))
                .map(|_| at.void()),
            ("substr", _) => self
                .read_all([vec![container.clone()], arguments].concat())
                .and_then(|()| self.fresh(&Kind::String.into(), at)),
            _ if is_listed(SEARCHES) => {
                self.read_all([vec![container.clone()], arguments].concat())?;
                if is_table && name == "find" {
                    pointer(self, Expr::any_index())
                } else {
                    Ok(self.unknown(SIZE, Vec::new(), at))
                }
            }
            _ if is_listed(CHANGES)
                && self.is_copyable(&entry)
                && self.throughout(&entry, 0, &|ty| ty.target().is_none()) =>
            {
                for argument in arguments {
                    if argument.is_expiring
                        && matches!(
                            argument.ty.kind,
                            Kind::Vector(_) | Kind::String | Kind::Table(..) | Kind::Class(_)
                        )
                    {
                        self.out.push(Statement::Relocate(argument.place()?));
                        self.perhaps(|lowerer| lowerer.spoil(&argument))?;
                    }
                    let reads = self.pass(argument, 'r')?;
                    self.out.extend(reads.into_iter().map(Statement::Evaluate));
                }
                // The later elements move along, and take what they own with them.
                if matches!(name, "insert" | "erase" | "emplace") && !entry.is_scalar() {
                    self.out.push(Statement::Relocate(container.place()?));
                }
                self.change(&container, some_size, at)?;
                let element = self.element(&container, Expr::any_index(), &container.at)?;
                self.perhaps(|lowerer| lowerer.overwrite(&element, false, 0))?;
                Ok(if name == "+=" || name == "append" {
                    container
                } else {
                    self.unknown(Kind::Unknown(format!("{name}()").into()), Vec::new(), at)
                })
            }
            _ => unsupported(format!("calls {}.{name}()", container.at.text)),
        }
    }

    /// A new object with contents that are not known.
    pub(super) fn fresh(&mut self, ty: &Type, at: &At) -> Lower<Val> {
        if ty.is_scalar() {
            return Ok(self.unknown(ty.clone(), Vec::new(), at));
        }
        let object = self.temporary_object(ty, at);
        self.overwrite(&object, false, 0).map(|()| object)
    }

    pub(super) fn input_output(&mut self, what: &str, at: &At) {
        self.effect(Effect::InputOutput(what.into()), at);
    }
}
