//! The rest of the standard libraries: constants, streams, clocks, engines and complex numbers.

use looplens_ir::{Effect, Expr, IntType, OpaqueConstruct};

use super::algorithms::is_position;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::constants::comparison;
use crate::c_family::lower::objects::Fill;
use crate::c_family::lower::value::{CValue, Excerpt, deref};
use crate::c_family::models::functions::ArgumentRole;
use crate::c_family::models::standard::{
    COMPLEX_FUNCTIONS, DOUBLE_CONSTANTS, INT_CONSTANTS, LONG_CONSTANTS, STREAM_WORDS, STRINGS,
};
use crate::c_family::models::{exceptions, lists};
use crate::c_family::types::{DOUBLE, INT, Kind, LONG, Type, integer};
use crate::c_family::unsupported::{Result, unsupported};

/// It holds what any random engine gives.
const DRAWN: Kind = integer(64, false);

impl Lowerer<'_> {
    pub fn library_value(&mut self, name: &str, at: &Excerpt) -> Result<CValue> {
        let named = |kind: Kind| {
            self.constant_result(name, at.value(self.symbolic(name, kind.clone()), kind))
        };
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        Ok(match name {
            "__null" | "NULL" | "nullptr" => at.null(),
            "errno" => {
                let cell =
                    self.library_call(&at.text, LibraryCall::new("__errno_location", &[], at))?;
                self.dereference(cell, at)?
            }
            _ if lists(STRINGS, name) => at.string(),
            _ if lists(INT_CONSTANTS, name) || starts(&["_IS", "ios::", "ios_base::"]) => {
                named(INT)
            }
            _ if lists(LONG_CONSTANTS, name) => named(self.file.long_type(1, true).kind),
            _ if lists(DOUBLE_CONSTANTS, name) || starts(&["DBL_", "FLT_"]) => named(DOUBLE),
            _ if let Some(value) = self.mpi_value(name, at) => value,
            _ if self.file.is_cpp && lists(STREAM_WORDS, name) => {
                at.value(Expr::Int(0), Kind::Stream)
            }
            _ => return unsupported(format!("uses {name}, which is not declared in the project")),
        })
    }

    /// The functions of `std` that are not algorithms. `None` for any other.
    pub(super) fn standard_call(&mut self, call: LibraryCall) -> Result<Option<CValue>> {
        let LibraryCall { name, explicit, arguments, at } = call;
        let types =
            || Vec::from_iter(arguments.iter().map(|it| it.as_argument().deducible().decayed()));
        Ok(Some(match (name, explicit, arguments) {
            ("begin" | "end" | "size" | "data", _, [container]) => {
                self.container_method(container, LibraryCall::new(name, &[], at))?
            }
            ("distance", _, [first, last]) => {
                at.value(self.range_of(first, last)?.1, self.file.difference_type())
            }
            ("next" | "prev", _, [position, distance @ ..]) if is_position(position) => {
                let distance = distance.first().cloned().unwrap_or_else(|| at.int(1));
                self.apply(if name == "next" { "+" } else { "-" }, position.clone(), distance, at)?
            }
            ("make_pair", _, _) | ("make_tuple", [], _)
                if let Some(ty) = self.symbols.library_type(&name["make_".len()..], &types()) =>
            {
                let whole = self.temporary_object(&ty, at);
                self.construct_members(&whole, arguments.to_vec()).map(|()| whole)?
            }
            ("get", [Type { kind: Kind::Number(position), .. }], [whole]) => {
                self.get(*position, whole, at)?
            }
            ("make_unique" | "make_shared", [ty], _) => self.make_owner(ty, arguments, at)?,
            ("getline", _, [_, line, ..]) => {
                self.input_output("getline()", at);
                self.refill(line, None, at).map(|()| at.value(Expr::Int(0), Kind::Stream))?
            }
            _ if let Some(limit) = name.strip_prefix("limit ") => numeric_limit(limit, at),
            _ if let Some(result) = self.result_of_reading(name, arguments)? => {
                if let Some(thrown) = exceptions::of_function(name) {
                    self.may_throw(thrown, at);
                }
                if name == "chrono::now" {
                    self.input_output("the clock", at);
                }
                if name == "abs" {
                    // That of a complex number may overflow, and set `errno`.
                    self.out.note_model(&name.into(), "hypot", "may set errno", at);
                }
                self.read_all(arguments)?;
                match result.kind {
                    Kind::Stream => at.value(Expr::Int(0), result),
                    _ => self.fresh(&result, at)?,
                }
            }
            _ => return Ok(None),
        }))
    }

    /// The result's type, if the function only reads its arguments.
    fn result_of_reading(&mut self, name: &str, arguments: &[CValue]) -> Result<Option<Type>> {
        let complex = arguments.iter().find(|it| self.symbols.key(&it.ty).starts_with("complex<"));
        let may_parse = arguments.len() == 1;
        Ok(Some(match (name, complex) {
            ("setw" | "setprecision" | "setfill", _) => Kind::Stream.into(),
            ("engine limit", _) => DRAWN.into(),
            ("to_string", _) => Kind::String.into(),
            ("stoi", _) if may_parse => INT.into(),
            ("stol" | "stoll" | "stoul" | "stoull", _) if may_parse => {
                self.file.long_type(name.matches('l').count(), !name.contains('u'))
            }
            ("stod", _) if may_parse => DOUBLE.into(),
            ("stof", _) if may_parse => Kind::Float(32).into(),
            _ if name == "chrono::now" || name.ends_with("duration_cast") => {
                Kind::Plain("chrono".into()).into()
            }
            ("abs" | "norm" | "arg" | "real" | "imag", Some(complex)) => {
                self.members_of(complex)?[0].ty.unqualified()
            }
            (_, Some(complex)) if lists(COMPLEX_FUNCTIONS, name) => complex.ty.unqualified(),
            _ => return Ok(None),
        }))
    }

    fn make_owner(&mut self, ty: &Type, arguments: &[CValue], at: &Excerpt) -> Result<CValue> {
        let element = ty.element().filter(|_| matches!(ty.kind, Kind::Array(..)));
        let target = element.as_ref().unwrap_or(ty);
        let owner = self.temporary_object(&Kind::Smart(target.clone().into()).into(), at);
        let pointer = target.clone().pointer();
        let address = self.snapshot(Expr::Allocate(Vec::new()), &pointer, at);
        let object = |address| at.place(deref(address), target.clone());
        if element.is_some() {
            arguments.iter().try_for_each(|count| self.check_size(count, at))?;
            self.read_all(arguments)?;
            self.construct(&object(address.clone().offset(Expr::any_index())), Vec::new())?;
        } else {
            self.construct(&object(address.clone()), arguments.to_vec())?;
        }
        self.assign_scalar(&self.smart_pointer(&owner)?, at.value(address, pointer), at)
            .map(|()| owner)
    }

    pub fn construct_library(&mut self, object: &CValue, arguments: Vec<CValue>) -> Result<()> {
        match (&object.ty.kind, &arguments[..]) {
            (Kind::Vector(_) | Kind::String, _) | (Kind::Map(..), []) => {
                self.fill_container(object, &arguments)
            }
            (Kind::Smart(_), []) => self.overwrite(&self.smart_pointer(object)?, Fill::Zero),
            (Kind::Smart(_), [pointer]) if pointer.ty.target().is_some() => {
                self.assign_scalar(&self.smart_pointer(object)?, pointer.clone(), &object.at)
            }
            _ if self.symbols.is_span(&object.ty) => self.construct_span(object, &arguments),
            (Kind::Class(_), [other]) if matches!(other.ty.kind, Kind::Class(_)) => {
                self.members_of(other).and_then(|members| self.construct_members(object, members))
            }
            (Kind::Class(_), _) => self.construct_members(object, arguments),
            (Kind::Stream, _) => {
                self.read_all(&arguments).map(|()| self.input_output("a stream", &object.at))
            }
            (Kind::Engine(_) | Kind::Distribution { .. } | Kind::Plain(_), _) => {
                self.read_all(&arguments).and_then(|()| self.overwrite(object, Fill::Unknown))
            }
            _ => unsupported(format!("uses the type {}", self.symbols.key(&object.ty))),
        }
    }

    pub fn library_method(&mut self, object: &CValue, call: LibraryCall) -> Result<CValue> {
        let LibraryCall { name, arguments, at, .. } = call;
        match (&object.ty.kind, name) {
            _ if self.symbols.is_span(&object.ty) => self.span_method(object, call),
            (Kind::Smart(_), "get") => {
                self.read(&self.smart_pointer(object)?).map(|(it, ty)| at.value(it, ty))
            }
            (Kind::Class(_), "real" | "imag") if arguments.is_empty() => {
                self.member_access(object, &format!("{name}()"), at)
            }
            (Kind::Engine(_), "min" | "max") => Ok(self.unknown(DRAWN, Vec::new(), at)),
            (Kind::Engine(_), "seed") => {
                self.construct_library(object, arguments.to_vec()).map(|()| at.void())
            }
            (Kind::Plain(key), "count" | "time_since_epoch") if &**key == "chrono" => {
                let result = if name == "count" { DOUBLE.into() } else { object.ty.clone() };
                self.read_all([object]).and_then(|()| self.fresh(&result, at))
            }
            (Kind::Stream, _) => {
                let role = if matches!(name, "read" | "getline") {
                    ArgumentRole::Write
                } else {
                    ArgumentRole::Read
                };
                arguments.iter().try_for_each(|argument| self.pass(argument, role))?;
                self.input_output(&format!("{}.{name}()", object.at.text), at);
                match name {
                    "get" => {
                        unsupported(OpaqueConstruct::call(&format!("{}.get", object.at.text), ""))
                    }
                    _ => Ok(self.unknown(LONG, Vec::new(), at)),
                }
            }
            _ => self.container_method(object, call),
        }
    }

    pub fn library_operator(&mut self, call: LibraryCall) -> Result<CValue> {
        let LibraryCall { name: operator, arguments: operands, at, .. } = call;
        let (first, as_method) = (&operands[0], LibraryCall { arguments: &operands[1..], ..call });
        match (&first.ty.kind, operator, as_method.arguments) {
            (Kind::Stream, "<<", [value]) => {
                self.read_all(Some(value).filter(|it| it.ty.kind != Kind::Stream))?
            }
            (Kind::Stream, ">>", [it]) if !self.symbols.is_user_defined(&it.ty) => {
                self.may_overwrite(it)?
            }
            (_, "[]", [_]) if self.symbols.is_span(&first.ty) => {
                return self.span_method(first, as_method);
            }
            (Kind::Closure(_), ..) => return unsupported("turns a lambda into a pointer"),
            (Kind::String, "+=", [_]) => return self.container_method(first, as_method),
            (_, "*", []) | (_, "()" | "[]", _) => {
                let ty = self.symbols.key(&first.ty);
                return unsupported(format!("uses operator{operator} of {ty}"));
            }
            _ => return self.plain_operator(operator, operands, at),
        }
        self.input_output(&first.at.text, at);
        Ok(first.clone())
    }

    /// An operator that reads its operands, and either changes the first or gives a new value.
    fn plain_operator(
        &mut self,
        operator: &str,
        operands: &[CValue],
        at: &Excerpt,
    ) -> Result<CValue> {
        self.read_all(operands)?;
        let is_moved =
            |it: &&CValue| it.is_expiring && it.ty.kind == Kind::String && operator == "+";
        for moved in operands.iter().filter(is_moved) {
            self.perhaps(|lowerer| lowerer.invalidate(moved))?;
        }
        let first = &operands[0];
        let object = operands.iter().find(|operand| !operand.ty.decayed().is_scalar());
        if comparison(operator).is_some() {
            self.fresh(&Kind::Bool.into(), at)
        } else if matches!(operator, "++" | "--") || operator.ends_with('=') {
            self.overwrite(first, Fill::Unknown).map(|()| first.clone())
        } else {
            self.fresh(&object.map_or(first.ty.clone(), |it| it.ty.unqualified()), at)
        }
    }

    /// `engine()` or `distribution(engine)`
    pub fn draw(
        &mut self,
        function: &CValue,
        arguments: &[CValue],
        at: &Excerpt,
    ) -> Result<CValue> {
        let mut result: Type = DRAWN.into();
        for state in std::iter::once(function).chain(arguments) {
            let function = match &state.ty.kind {
                Kind::Engine(name) => name.clone(),
                Kind::Distribution { name, result: ty, has_state } => {
                    result = Type::clone(ty);
                    if !has_state {
                        self.read_all([state])?;
                        continue;
                    }
                    name.clone()
                }
                _ => return unsupported(format!("draws from {}", state.at.text)),
            };
            self.out.effect(Effect::Draw { function, generator: Some(state.whole()?) }, at);
        }
        let drawn = self.any_result(result, at);
        Ok(self.marked(drawn, matches!(function.ty.kind, Kind::Distribution { .. })))
    }
}

/// A member of `numeric_limits`, given as its name, the type's bits and its kind.
fn numeric_limit(description: &str, at: &Excerpt) -> CValue {
    let [which, bits, kind] = Vec::from_iter(description.split(' '))[..] else { return at.void() };
    let (bits, signed) = (bits.parse().unwrap_or(64), kind == "true");
    let (least, greatest) = IntType { bits, signed, wraps: false }.range();
    let value = match which {
        _ if kind == "float" => {
            let text = match (which, bits) {
                ("max", 32) => format!("{:e}", f32::MAX),
                ("max", 64) => format!("{:e}", f64::MAX),
                ("lowest", 32) => format!("{:e}", f32::MIN),
                ("lowest", 64) => format!("{:e}", f64::MIN),
                _ => description.into(),
            };
            return at.value(Expr::Literal(text.into()), Kind::Float(bits));
        }
        "max" => greatest,
        "min" | "lowest" => least,
        _ => 0,
    };
    at.value(Expr::Int(value), integer(bits, signed))
}
