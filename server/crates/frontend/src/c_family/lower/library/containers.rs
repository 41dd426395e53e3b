//! Vectors, strings, arrays, maps and smart pointers: a length, and elements that they own.

use looplens_ir::{Copied, Effect, Expr, Place, Statement, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::objects::{Fill, Transfer};
use crate::c_family::lower::value::{CValue, Excerpt, PACKED_BITS, any_value};
use crate::c_family::models::exceptions::Thrown;
use crate::c_family::types::{Kind, LONG, Nominal, Type, field_of};
use crate::c_family::unsupported::{Result, unsupported};

impl Lowerer<'_> {
    pub(super) fn entry_type(&self, container: &CValue) -> Result<Type> {
        container.ty.entry().map_or_else(|| self.refuse("uses", &container.at, &container.ty), Ok)
    }

    fn owned(&self, container: &CValue) -> Result<Place> {
        Ok(container.place()?.owned(self.object_type(&self.entry_type(container)?)))
    }

    fn own_field(&self, object: &CValue, getter: &str, ty: Type) -> Result<CValue> {
        let field = field_of(&self.symbols.key(&object.ty), getter, true);
        Ok(object.at.place(object.place()?.field(field.into()), ty))
    }

    pub fn length(&self, container: &CValue) -> Result<CValue> {
        match container.ty.kind {
            Kind::Array(_, Some(length)) | Kind::StdArray(_, Some(length)) => {
                Ok(container.at.value(Expr::Int(length.into()), self.file.size_type()))
            }
            Kind::Vector(_) | Kind::String | Kind::Map(..) => {
                self.own_field(container, "size()", self.file.size_type().into())
            }
            _ => unsupported(format!("needs the length of {}", container.at.text)),
        }
    }

    /// What a hash table keeps of its earlier contents, even through `clear()`. It decides the order
    /// of the entries.
    pub(super) fn buckets(&self, container: &CValue) -> Result<Option<CValue>> {
        let is_hashed =
            matches!(&container.ty.nominal, Nominal::Named(it) if it.starts_with("unordered"));
        let count = || self.own_field(container, "bucket_count()", self.file.size_type().into());
        is_hashed.then(count).transpose()
    }

    /// Goes through the entries in their order.
    pub fn read_order(&mut self, container: &CValue) -> Result<()> {
        self.buckets(container)?.map_or(Ok(()), |buckets| self.read_contents(&buckets))
    }

    pub fn load_length(&mut self, container: &CValue) -> Result<Expr> {
        self.load(&self.length(container)?)
    }

    pub fn smart_pointer(&self, owner: &CValue) -> Result<CValue> {
        let Kind::Smart(target) = &owner.ty.kind else {
            return unsupported(format!("uses {} as a pointer", owner.at.text));
        };
        self.own_field(owner, "get()", Type::clone(target).pointer())
    }

    pub fn element(&mut self, container: &CValue, index: Expr, at: &Excerpt) -> Result<CValue> {
        let ty = self.entry_type(container)?;
        let why = match &container.ty.kind {
            Kind::Array(..) | Kind::StdArray(..) => {
                let element = at.place(container.place()?.element(index), ty);
                return Ok(CValue { is_expiring: container.is_expiring, ..element });
            }
            Kind::Vector(_) if ty.kind == Kind::Bool => PACKED_BITS,
            Kind::Map(..) => "the entries of a map or a set are not told apart",
            _ => return Ok(at.place(self.owned(container)?.element(index), ty)),
        };
        self.out.evaluate(index);
        Ok(at.place(self.owned(container)?.part(why), ty))
    }

    pub fn any_element(&mut self, container: &CValue) -> Result<CValue> {
        self.element(container, Expr::any_index(), &container.at)
    }

    /// Gives a container new contents, of the given length if that is known.
    pub fn refill(&mut self, container: &CValue, length: Option<Expr>, at: &Excerpt) -> Result<()> {
        self.symbols.check_allocator(&container.ty)?;
        let length =
            length.unwrap_or_else(|| any_value(self.value_type(&self.file.size_type().into())));
        let (length, whole) =
            (self.snapshot(length, &self.file.size_type().into(), at), ValueType::Whole);
        self.out.store(self.owned(container)?, whole.clone(), any_value(whole), &container.at);
        self.write(&self.length(container)?, length)?;
        // Pointers to the scalars within the elements are told apart from the block by their types.
        let element = self.any_element(container)?;
        if element.ty.is_scalar() { Ok(()) } else { self.perhaps(|it| it.invalidate(&element)) }
    }

    pub fn transfer_container(
        &mut self,
        to: &CValue,
        from: CValue,
        how: Transfer,
        depth: u32,
    ) -> Result<()> {
        let is_temporary = from.variable().is_some_and(|id| self.out.is_temporary(id));
        let is_moved = from.is_expiring && !from.ty.is_const && !is_temporary;
        if how == Transfer::Assign {
            self.destroy(to)?;
        }
        if let Kind::Smart(_) = to.ty.kind {
            let (target, source) = (self.smart_pointer(to)?, self.smart_pointer(&from)?);
            self.assign_scalar(&target, source.clone(), &to.at)?;
            return if is_moved { self.overwrite(&source, Fill::Zero) } else { Ok(()) };
        }
        let length = self.load_length(&from)?;
        let (target, source) = (self.any_element(to)?, self.any_element(&from)?);
        // The source is read first, since it may be the target itself.
        self.read_contents(&source)?;
        self.read_order(&from)?;
        self.refill(to, Some(length), &to.at)?;
        if !target.ty.is_arithmetic() {
            let how = if from.is_expiring { Transfer::Bytes } else { Transfer::Construct };
            self.perhaps(|lowerer| lowerer.transfer(&target, source, how, depth + 1))?;
        }
        if is_moved {
            self.out.extend([Statement::Relocate(from.place()?), Statement::Relocate(to.place()?)]);
            self.refill(&from, Some(Expr::Int(0)), &from.at)?;
        } else if how == Transfer::Assign && depth == 0 && matches!(to.ty.kind, Kind::Vector(_)) {
            let mut first = |it: &CValue| self.element(it, Expr::Int(0), &it.at)?.whole();
            let copied = Copied { to: first(to)?, from: first(&from)?, bytes: None };
            self.out.effect(Effect::Copied(Box::new(copied)), &to.at);
        }
        Ok(())
    }

    pub(super) fn swap(&mut self, a: &CValue, b: &CValue, at: &Excerpt) -> Result<CValue> {
        let held = self.temporary_object(&a.ty, &a.at);
        self.transfer(&held, a.expiring(true), Transfer::Construct, 0)?;
        self.transfer(a, b.expiring(true), Transfer::Assign, 0)?;
        self.transfer(b, held, Transfer::Assign, 0)?;
        if let (Kind::Vector(_), Ok(first), Ok(second)) = (&a.ty.kind, a.whole(), b.whole()) {
            self.out.effect(Effect::Exchanged(Box::new([first, second])), at);
        }
        Ok(at.void())
    }

    /// `vector(n)`, `vector(n, x)`, `vector(first, last)`, `string(text)` and `assign` of each.
    pub(super) fn fill_container(
        &mut self,
        container: &CValue,
        arguments: &[CValue],
    ) -> Result<()> {
        let at = &container.at;
        match arguments {
            [] => self.refill(container, Some(Expr::Int(0)), at),
            [count, value @ ..] if count.ty.is_arithmetic() && value.len() <= 1 => {
                self.check_size(count, at)?;
                let count = self.read_as(count, &self.file.size_type().into())?;
                // The value may be one of the elements that it replaces.
                value.iter().try_for_each(|value| self.read_contents(value))?;
                self.refill(container, Some(count), at)?;
                let element = self.any_element(container)?;
                let copied = value.iter().map(|value| value.expiring(false)).collect();
                self.perhaps(|lowerer| lowerer.construct(&element, copied))
            }
            [first, last] if first.ty.pointee().is_some() && last.ty.pointee().is_some() => {
                let (start, count) = self.range_of(first, last)?;
                self.check_count(count.clone(), Thrown::TOO_LONG, at);
                self.refill(container, Some(count.clone()), at)?;
                self.repeat(count, at, |lowerer, index| {
                    let target = lowerer.any_element(container)?;
                    let source = lowerer.subscript(start, at.value(index, LONG), &first.at)?;
                    lowerer.initialize_from(&target, source)
                })
            }
            _ if container.ty.kind == Kind::String => {
                // With a second string and a position in it.
                if let [other, _, ..] = arguments
                    && other.ty.kind == Kind::String
                {
                    self.may_throw(Thrown::OUT_OF_RANGE, at);
                }
                if let [text, count] = arguments
                    && text.ty.pointee().is_some()
                {
                    self.check_size(count, at)?;
                }
                self.read_all(arguments)?;
                self.refill(container, None, at)
            }
            _ => unsupported(format!("constructs a {}", self.symbols.key(&container.ty))),
        }
    }
}
