//! Decides whether a call is of the program's function, of the library's, or of neither.
//!
//! A model applies only where the name can mean nothing but the library's function, and the
//! arguments fit an overload that the model describes. For `log(x)`:
//!
//! | Besides `<cmath>`, there is | The callee |
//! |---|---|
//! | Nothing | The library's |
//! | `void log(const char *)`, which cannot take `x` | The library's |
//! | `Dual log(Dual)`, and `x` is a `Dual` | The program's |
//! | `void log(long)`, and `x` is an `int` | Refused, since either may win |
//! | `double log(double) {…}` in another file | Unknown, since the linker takes that one |

use looplens_ir::OpaqueConstruct;

use super::algorithms::is_position;
use crate::c_family::headers::Declaration;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::{CallSyntax, LibraryCall};
use crate::c_family::lower::constants::comparison;
use crate::c_family::lower::value::CValue;
use crate::c_family::models::declarations::{Signature, signatures};
use crate::c_family::models::{self, lists};
use crate::c_family::resolve::{Entity, Fit, Overload};
use crate::c_family::types::{DeclId, Kind};
use crate::c_family::unsupported::{Result, unsupported};

const CASTS: &str = "static_cast reinterpret_cast const_cast";

pub enum Callee {
    Own(DeclId),
    /// With the name of its model.
    Library(String),
    Unknown(String),
}

impl<'t> Lowerer<'t> {
    /// Lowers the calls whose models need their syntax. `None` for any other.
    pub fn call_by_syntax(
        &mut self,
        call: &CallSyntax<'t>,
        decls: &[DeclId],
        outside: &Entity,
    ) -> Option<Result<CValue>> {
        let is_prototype = |it: &DeclId| {
            self.symbols[*it].definition.is_none() && self.symbols.is_linked_as(*it, &call.name)
        };
        if !matches!(outside, Entity::Library(name) if *name == call.name) {
            return None;
        }
        match models::mpi::find(&call.name) {
            Some(model) if decls.iter().all(is_prototype) => Some(self.mpi_call(call, model)),
            _ if decls.is_empty() => self.special_form(call),
            _ => None,
        }
    }

    /// `own` is the best of the program's functions, and `outside` what the name means without
    /// them. The search for it has ended in `namespaces`.
    pub fn callee_of(
        &self,
        call: LibraryCall,
        own: Option<&Overload>,
        outside: Entity,
        namespaces: &[String],
    ) -> Result<Callee> {
        let (name, is_library) = match outside {
            Entity::Library(name) => {
                let is_library =
                    self.is_library_call(LibraryCall { name: &name, ..call }, namespaces);
                (name, is_library)
            }
            Entity::Foreign(name) => (name, false),
            _ => (call.name.to_owned(), false),
        };
        let Some(own) = own else {
            return Ok(if is_library { Callee::Library(name) } else { Callee::Unknown(name) });
        };
        if self.is_prototype_of_library(own.decl, call) {
            Ok(Callee::Library(call.name.to_owned()))
        } else if own.fit == Fit::Best || !self.has_outside_rival(call, namespaces) {
            Ok(Callee::Own(own.decl))
        } else if is_library && self.library_wins(call, own) {
            Ok(Callee::Library(name))
        } else {
            unsupported(OpaqueConstruct::call(call.name, ", which may be the library's"))
        }
    }

    /// Applies the model to a call that is known to be the library's.
    pub fn modelled_call(&mut self, syntax: &CallSyntax<'t>, call: LibraryCall) -> Result<CValue> {
        // `T &&` has become `T &`, so whether the result expires is not known.
        let may_move = lists(CASTS, call.name) && syntax.callee.spelling().contains("&&");
        if may_move && call.arguments.iter().any(|it| !it.ty.is_scalar()) {
            return unsupported("casts an object to an rvalue reference");
        }
        self.check_callbacks(call)?;
        self.library_call(&self.file.display(syntax.callee), call)
    }

    /// The program declares the C library's function itself, and defines it nowhere.
    fn is_prototype_of_library(&self, id: DeclId, call: LibraryCall) -> bool {
        let (decl, headers) = (&self.symbols[id], &self.file.headers);
        decl.is_of_c_library
            && decl.definition.is_none()
            && !headers.is_replaced(call.name)
            && (self.file.text.is_expanded || !headers.has_unread)
            && self.signature_for(call).is_some()
    }

    fn is_library_call(&self, call: LibraryCall, namespaces: &[String]) -> bool {
        let (LibraryCall { name, arguments, .. }, headers) = (call, &self.file.headers);
        // The members of `numeric_limits` and of engines have names that no code can write.
        if name.contains(' ') || self.file.is_cpp && lists(CASTS, name) {
            return true;
        }
        let Some(signature) = self.signature_for(call) else { return false };
        let foreign = headers.foreign(name, namespaces);
        if signature.is_of_c() && headers.is_replaced(name) {
            return false;
        }
        let is_qualified = !namespaces.iter().any(String::is_empty);
        if name.starts_with("__") || foreign.is_empty() && (is_qualified || !headers.has_unread) {
            return true;
        }
        // Another header may declare the name, so the library's must be in sight, and must win.
        let is_rival =
            |it: &&Declaration| self.file.is_cpp && !it.has_c_linkage && may_take(it, call);
        let has_rival = foreign.iter().any(is_rival);
        let is_in_sight = signature.is_of_c() || namespaces.iter().any(|it| it.starts_with("std"));
        let is_ordinary_word = !signature.is_of_c()
            && headers.has_unread
            && !lists("min max swap", name)
            && arguments.iter().all(|it| {
                it.ty.is_arithmetic() || matches!(it.ty.decayed().kind, Kind::Pointer(_))
            });
        is_in_sight
            && !is_ordinary_word
            && headers.includes(signature.header, name)
            && (!has_rival || is_exact_mathematics(signature, call))
    }

    /// The overload that the model describes and that takes these arguments.
    fn signature_for(&self, call: LibraryCall) -> Option<Signature> {
        let mut all = signatures(call.name, self.file.is_cpp).into_iter();
        all.find(|it| it.takes(call.arguments, |letter, argument| self.fits(letter, argument)))
    }

    fn fits(&self, letter: char, argument: &CValue) -> bool {
        let ty = &argument.ty;
        // C has no overloads, and a type of a system header may be a number or a pointer.
        let is_vague = !self.file.is_cpp && matches!(ty.kind, Kind::Plain(_) | Kind::Unknown(_));
        let is_function = matches!(ty.kind, Kind::Closure(_) | Kind::Function | Kind::Plain(_));
        is_vague
            || match letter {
                'd' | 'i' => ty.is_arithmetic(),
                'p' => is_position(argument) || argument.as_argument().is_zero,
                'c' => self.symbols.is_library_class(ty, "complex"),
                'v' => !matches!(ty.kind, Kind::Unknown(_)),
                's' => !self.symbols.is_user_defined(ty),
                'f' => is_function,
                'o' => is_function || ty.class().is_some_and(|it| !self.symbols[it].is_of_library),
                _ => true,
            }
    }

    /// A header that is not parsed declares a function that the call may mean.
    fn has_outside_rival(&self, call: LibraryCall, namespaces: &[String]) -> bool {
        let (LibraryCall { name, arguments, .. }, headers) = (call, &self.file.headers);
        let modelled = signatures(name, true);
        let is_own_object = |it: &CValue| {
            it.ty.class().is_some_and(|it| {
                !self.symbols[it].is_of_library && !self.symbols[it].has_conversions
            })
        };
        let has_rival = |all: Vec<&Declaration>| all.iter().any(|it| may_take(it, call));
        let is_searched = |it: &Signature| {
            namespaces.iter().any(|space| space == "std" || space.is_empty() && it.is_of_c())
        };
        // No overload of a C function takes a class of the program's, and some templates need one type.
        let has_one_type = arguments.iter().all(|it| it.ty.decayed() == arguments[0].ty.decayed());
        let is_ruled_out = modelled.iter().any(Signature::is_of_c)
            && arguments.iter().any(is_own_object)
            || !has_one_type
                && matches!((name, arguments.len()), ("min" | "max", 2) | ("clamp", 3))
                && call.explicit.is_empty();
        !namespaces.is_empty()
            && (has_rival(headers.foreign(name, namespaces))
                || !is_ruled_out
                    && (self.signature_for(call).is_some_and(|it| is_searched(&it))
                        || has_rival(headers.standard(name, namespaces))))
    }

    /// The library's function takes numbers better than the program's does.
    fn library_wins(&self, call: LibraryCall, own: &Overload) -> bool {
        self.signature_for(call).is_some_and(|signature| {
            let takes_numbers = call.arguments.iter().all(|it| it.ty.is_arithmetic());
            self.file.headers.includes(signature.header, call.name)
                && signature.is_of_c()
                && (takes_numbers && own.fit == Fit::Constructed
                    || is_exact_mathematics(signature, call))
        })
    }

    /// The standard library has the operator for these operands. Any other is a third party's.
    pub fn library_has_operator(&self, operator: &str, operands: &[CValue]) -> bool {
        let is_comparison = comparison(operator).is_some();
        let has_it = |operand: &CValue| match &operand.ty.kind {
            Kind::String => is_comparison || matches!(operator, "+" | "+="),
            Kind::Plain(_) => true,
            Kind::Class(_) if self.symbols.is_span(&operand.ty) => operator == "[]",
            Kind::Class(_) if self.symbols.is_library_class(&operand.ty, "complex") => true,
            _ => is_comparison || operand.ty.decayed().is_scalar(),
        };
        let is_printable = |it: &CValue| {
            !matches!(it.ty.kind, Kind::Vector(_) | Kind::StdArray(..) | Kind::Map(..))
                && !self.symbols.is_tuple(&it.ty)
        };
        match operands[0].ty.kind {
            Kind::Stream => operands.iter().all(is_printable),
            _ => !self.file.is_cpp || operands.iter().all(has_it),
        }
    }
}

fn may_take(declaration: &Declaration, call: LibraryCall) -> bool {
    let is_plain =
        |it: &CValue| it.ty.is_arithmetic() || matches!(it.ty.decayed().kind, Kind::Pointer(_));
    declaration.may_take(call.arguments.len(), call.arguments.iter().all(is_plain))
}

/// `<math.h>` has a function for just these types, which no other declaration can beat.
fn is_exact_mathematics(signature: Signature, call: LibraryCall) -> bool {
    let is_double =
        |letter, it: &CValue| letter == 'd' && it.ty.kind == Kind::Float(signature.float_bits);
    signature.header == "math" && signature.takes(call.arguments, is_double)
}
