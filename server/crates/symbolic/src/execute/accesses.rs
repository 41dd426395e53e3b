//! Finds the address of a place, and reads and writes there, in a register or in memory.

use looplens_ir::{Access, Name, Place, Site, ValueType, VariableId};

use super::dataflow::MemoryUse;
use super::{Accessed, Executor, Mode};
use crate::value::{Address, Location, Step, Value};

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(crate) fn locate(&mut self, place: &'a Place) -> Address {
        let (base, step) = match place {
            Place::Variable(id) => {
                let var = self.var(*id);
                let root = self.state.object(var);
                let origin = M::origin(self, var, self.cx.symbols.root_born(&root));
                return Address { location: Location::whole(root), origin };
            }
            Place::Deref(pointer) => return self.pointer(pointer),
            Place::Field(base, field) => (base, Step::Field(field.clone())),
            Place::Element(base, index) => (base, Step::Index(self.index(index))),
            Place::Owned(base, element) => (base, Step::Owned(element.clone())),
            Place::Part(base, why) => (base, Step::Part(why.clone())),
        };
        let mut address = self.locate(base);
        address.location.push(step);
        address
    }

    pub(super) fn read(&mut self, access: &'a Access) -> Value {
        let from = self.flow_mark();
        let address = self.locate(&access.place);
        let value = self.read_at(&address, access);
        self.flow_access(from, &address.location, access, MemoryUse::Read, &value);
        value
    }

    pub(super) fn read_at(&mut self, address: &Address, access: &Access) -> Value {
        let Some(addresses) = self.alternatives.of(address) else {
            return self.read_one(address, access, true);
        };
        // Each may be read, and one surely is.
        let values = Vec::from_iter(addresses.iter().map(|it| self.read_one(it, access, false)));
        self.any_of(values, &access.ty)
    }

    fn read_one(&mut self, address: &Address, access: &Access, is_certain: bool) -> Value {
        let register = self.state.register_at(&address.location);
        let mut value = match register.and_then(|slot| self.state.value(slot)) {
            Some(value) => value.clone(),
            None => self.load(&address.location, &access.ty),
        };
        if let (Value::Pointer(pointer), Place::Variable(_)) = (&mut value, &access.place) {
            pointer.origin = pointer.origin.or(address.origin);
        }
        let update = self.enclosing.update.filter(|(read, _)| std::ptr::eq(*read, access));
        let accessed = Accessed {
            address,
            access,
            writes: false,
            stored: None,
            is_certain,
            is_register: register.is_some(),
            update: update.map(|(_, update)| update),
            is_synchronized: self.enclosing.is_synchronized,
        };
        M::access(self, accessed);
        value
    }

    /// Writes `value`, or with `None` perhaps writes something. Gives what [`Mode::access`] gave.
    pub(super) fn write_at(
        &mut self,
        address: Address,
        access: &Access,
        value: Option<Value>,
    ) -> Option<usize> {
        let register = self.state.register_at(&address.location);
        let accessed = Accessed {
            address: &address,
            access,
            writes: true,
            stored: value.as_ref(),
            is_certain: value.is_some(),
            is_register: register.is_some(),
            update: self.enclosing.update.map(|(_, update)| update),
            is_synchronized: self.enclosing.is_synchronized,
        };
        let position = M::access(self, accessed);
        match (register, value.map(|value| self.as_type(value, &access.ty))) {
            (Some(slot), Some(value)) => self.state.set(slot, value),
            (Some(slot), None) => self.forget_register(slot),
            (None, value) => self.store(address.location, &access.ty, value),
        }
        position
    }

    /// An access that a call at `site` makes, and for which the IR has no place.
    pub(super) fn access_in_call(
        &mut self,
        address: Address,
        ty: &ValueType,
        writes: bool,
        text: &Name,
        site: Site,
    ) {
        let unused = Place::Variable(VariableId(0));
        let access = Access { place: unused, ty: ty.clone(), site, text: text.clone() };
        if writes {
            self.write_at(address, &access, None);
        } else {
            self.read_at(&address, &access);
        }
    }
}
