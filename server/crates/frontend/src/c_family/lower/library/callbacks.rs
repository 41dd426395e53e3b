//! The program's own code that the library runs unasked: the copies, moves and destructors of a
//! container's elements, `swap`, and what the program has put in `std`.

use looplens_ir::OpaqueConstruct;

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::objects::Transfer;
use crate::c_family::lower::value::CValue;
use crate::c_family::models::algorithms::{self, Shape};
use crate::c_family::models::lists;
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// The methods that neither move nor assign the elements that a container has.
const STILL: &str = "size length empty at front back data begin end cbegin cend clear fill swap";

impl Lowerer<'_> {
    /// Refuses a function of the library that would run code which its model leaves out.
    pub(super) fn check_callbacks(&self, call: LibraryCall) -> Result<()> {
        let LibraryCall { name, explicit, arguments, .. } = call;
        let types = || arguments.iter().map(|it| &it.ty);
        if self.symbols.may_be_specialised(name, types().chain(explicit)) {
            return unsupported(OpaqueConstruct::call(name, ", which the program specialises"));
        }
        // The models do not tell `std::less` from `std::greater`, which call different operators.
        let has_functor =
            algorithms::find(name).is_some() && types().any(|it| matches!(it.kind, Kind::Plain(_)));
        if has_functor && types().any(|it| self.symbols.is_user_defined(it)) {
            return unsupported(OpaqueConstruct::call(name, " with an operator of the program's"));
        }
        match name {
            "make_unique" | "make_shared" => explicit.iter().try_for_each(|it| {
                self.symbols.check_allocator(&it.element().unwrap_or(it.clone()))
            }),
            // That of a class moves it, and that of a pair or an array swaps the parts.
            "swap" => types()
                .filter(|it| self.swaps_parts(it))
                .try_for_each(|it| self.check_swap(name, it)),
            _ if algorithms::find(name) == Some(Shape::Reorder) => {
                self.check_swap(name, &arguments[0].ty)
            }
            _ => Ok(()),
        }
    }

    fn swaps_parts(&self, ty: &Type) -> bool {
        matches!(ty.kind, Kind::Array(..) | Kind::StdArray(..)) || self.symbols.is_tuple(ty)
    }

    fn check_swap(&self, caller: &str, ty: &Type) -> Result<()> {
        let is_specialised = |name| self.symbols.may_be_specialised(name, [ty]);
        let is_own = self.symbols.has_associated("swap", [ty].into_iter())
            || self.symbols.is_user_defined(ty)
                && (is_specialised("swap") || is_specialised("iter_swap"));
        match is_own {
            true => unsupported(OpaqueConstruct::call(
                caller,
                ", which may use the program's own swap()",
            )),
            false => Ok(()),
        }
    }

    /// A container that grows moves its elements, and destroys the old ones.
    pub fn call_back_from_method(&mut self, object: &CValue, call: LibraryCall) -> Result<()> {
        match call.name {
            "swap" if self.swaps_parts(&object.ty) => self.check_swap(call.name, &object.ty),
            "assign" => self.call_back_on_elements(object, Transfer::Assign),
            name if lists(STILL, name) => Ok(()),
            _ => self.call_back_on_elements(object, Transfer::Construct),
        }
    }

    /// May copy or move any element of a vector to any other, if the program has a say in that.
    pub fn call_back_on_elements(&mut self, vector: &CValue, how: Transfer) -> Result<()> {
        if !matches!(&vector.ty.kind, Kind::Vector(it) if self.symbols.has_written_life(it)) {
            return Ok(());
        }
        let element = self.any_element(vector)?;
        self.perhaps(|it| it.transfer(&element, element.expiring(true), how, 1))?;
        // It copies where a move may throw, unless the elements can only be moved.
        if !element.ty.class().is_some_and(|class| self.symbols.is_move_only(class)) {
            self.perhaps(|it| it.transfer(&element, element.clone(), how, 1))?;
        }
        self.perhaps(|it| it.destroy(&element))
    }
}
