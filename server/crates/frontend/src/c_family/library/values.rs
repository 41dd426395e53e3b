//! The library's other values: streams, clocks, random engines, pairs and complex numbers.

use looplens_ir::{Effect, Expr, IntType, Statement, ValueType};

use crate::c_family::emit::{At, Val, deref};
use crate::c_family::operators::comparison;
use crate::c_family::templates::deducible;
use crate::c_family::types::{DOUBLE, INT, Kind, LONG, SIZE, Type, integer};
use crate::c_family::{Lower, Lowerer, unsupported};

const STREAM_WORDS: &str =
    "cout cerr clog cin endl flush fixed scientific hex dec left right boolalpha";
const COMPLEX_FUNCTIONS: &str = "conj exp log sqrt pow sin cos tan";

impl Lowerer<'_> {
    pub(in crate::c_family) fn library_value(&mut self, name: &str, at: &At) -> Lower<Val> {
        let named = |kind: Kind| {
            at.value(
                Expr::Pure(name.into(), self.value_type(&kind.clone().into()), Vec::new()),
                kind,
            )
        };
        Ok(match name {
            "__null" | "NULL" | "nullptr" => {
                at.value(Expr::Int(0), Type::from(Kind::Void).pointer())
            }
            "stdin"
            | "stdout"
            | "stderr"
            | "__func__"
            | "__PRETTY_FUNCTION__"
            | "__FUNCTION__"
            | "__FILE__" => self.string_literal(at),
            "errno" => {
                return self
                    .library_call("__errno_location", &[], Vec::new(), at)
                    .and_then(|cell| self.dereference(cell, at));
            }
            "RAND_MAX" | "INT_MAX" | "INT_MIN" | "EOF" | "EXIT_SUCCESS" | "EXIT_FAILURE"
            | "CLOCK_MONOTONIC" | "__LINE__" => named(INT),
            "CLOCKS_PER_SEC" | "LONG_MAX" | "LONG_MIN" => named(LONG),
            "INFINITY" | "NAN" | "HUGE_VAL" | "M_PI" | "M_PI_2" | "M_E" | "M_SQRT2" | "M_LN2"
            | "numbers::pi" => named(DOUBLE),
            _ if let Some(value) = self.mpi_value(name, at) => value,
            _ if name.starts_with("DBL_") || name.starts_with("FLT_") => named(DOUBLE),
            _ if name.starts_with("_IS")
                || name.starts_with("ios::")
                || name.starts_with("ios_base::") =>
            {
                named(INT)
            }
            _ if self.is_cpp && STREAM_WORDS.split(' ').any(|word| word == name) => {
                at.value(Expr::Int(0), Kind::Stream)
            }
            _ => return unsupported(format!("uses {name}, which is not declared in the project")),
        })
    }

    /// The functions of `std` that are not algorithms.
    pub(super) fn standard_call(
        &mut self,
        name: &str,
        explicit: &[Type],
        arguments: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        let complex = arguments
            .iter()
            .find(|argument| self.key(&argument.ty).starts_with("complex<"))
            .cloned();
        let result: Type = match (name, explicit, &arguments[..]) {
            ("begin" | "end" | "size" | "data", _, [container]) => {
                return self.container_method(container.clone(), name, Vec::new(), at);
            }
            ("distance", _, [first, last]) => {
                return Ok(at.value(self.span_of(first, last)?.1, LONG));
            }
            ("make_pair", _, [first, second])
                if let Some(ty) = self
                    .library_type("pair", &[first, second].map(|it| deducible(it).decayed())) =>
            {
                let pair = self.temporary_object(&ty, at);
                return self.construct_members(&pair, arguments).map(|()| pair);
            }
            ("make_tuple", [], _)
                if let types =
                    Vec::from_iter(arguments.iter().map(|it| deducible(it).decayed()))
                    && let Some(kind) = self.tuple_type(&types) =>
            {
                let tuple = self.temporary_object(&kind.into(), at);
                return self.construct_members(&tuple, arguments).map(|()| tuple);
            }
            ("get", [Type { kind: Kind::Number(position), .. }], [whole]) => {
                return self.get(*position, whole, at);
            }
            ("make_unique" | "make_shared", [ty], _) => return self.make_owner(ty, arguments, at),
            ("setw" | "setprecision" | "setfill", ..) => Kind::Stream.into(),
            ("engine limit", ..) => SIZE.into(),
            ("to_string", ..) => Kind::String.into(),
            ("stoi", _, [_]) if !self.frame.in_try => INT.into(),
            ("stol" | "stoll", _, [_]) if !self.frame.in_try => LONG.into(),
            ("stoul" | "stoull", _, [_]) if !self.frame.in_try => SIZE.into(),
            ("stod" | "stof", _, [_]) if !self.frame.in_try => DOUBLE.into(),
            ("getline", _, [_, line, ..]) => {
                self.input_output("getline()", at);
                return self.refill(line, None, at).map(|()| at.value(Expr::Int(0), Kind::Stream));
            }
            ("chrono::now", ..) => {
                self.input_output("the clock", at);
                Kind::Plain("chrono".into()).into()
            }
            _ if name.ends_with("duration_cast") => Kind::Plain("chrono".into()).into(),
            ("abs" | "norm" | "arg" | "real" | "imag", ..) if let Some(complex) = &complex => {
                self.members_of(complex)?[0].ty.unqualified()
            }
            _ if let Some(complex) =
                complex.filter(|_| COMPLEX_FUNCTIONS.split(' ').any(|listed| listed == name)) =>
            {
                complex.ty.unqualified()
            }
            _ if let Some(limit) = name.strip_prefix("limit ") => return Ok(self.limit(limit, at)),
            _ => return self.algorithm(name, arguments, at),
        };
        self.read_all(arguments)?;
        if result.kind == Kind::Stream {
            Ok(at.value(Expr::Int(0), result))
        } else {
            self.fresh(&result, at)
        }
    }

    /// A member of `numeric_limits`, given as its name, the type's bits and its kind.
    fn limit(&self, description: &str, at: &At) -> Val {
        let words: Vec<&str> = description.split(' ').collect();
        let bits = words[1].parse().unwrap_or(64);
        let range = IntType { bits, signed: words[2] == "true", wraps: false }.range();
        match words[..] {
            [_, _, "float"] => at.value(Expr::Literal(description.into()), Kind::Float(bits)),
            [which, _, signed] => at.value(
                Expr::Int(match which {
                    "max" => range.1,
                    "min" | "lowest" => range.0,
                    _ => 0,
                }),
                integer(bits, signed == "true"),
            ),
            _ => at.void(),
        }
    }

    fn make_owner(&mut self, ty: &Type, arguments: Vec<Val>, at: &At) -> Lower<Val> {
        let is_array = matches!(ty.kind, Kind::Array(..));
        let target = ty.element().filter(|_| is_array).unwrap_or_else(|| ty.clone());
        let owner = self.temporary_object(&Kind::Smart(target.clone().into()).into(), at);
        let pointer = self.snapshot(Expr::Allocate(Vec::new()), &target.clone().pointer(), at);
        if is_array {
            self.read_all(arguments)?;
            self.construct(
                &at.place(deref(pointer.clone().offset(Expr::any_index())), target.clone()),
                Vec::new(),
                true,
            )?;
        } else {
            self.construct(&at.place(deref(pointer.clone()), target.clone()), arguments, true)?;
        }
        self.assign_scalar(&self.smart_pointer(&owner)?, at.value(pointer, target.pointer()), at)
            .map(|()| owner)
    }

    pub(in crate::c_family) fn construct_library(
        &mut self,
        object: &Val,
        arguments: Vec<Val>,
    ) -> Lower<()> {
        match (&object.ty.kind, &arguments[..]) {
            (Kind::Vector(_) | Kind::String, _) | (Kind::Table(..), []) => {
                self.fill_container(object, arguments)
            }
            (Kind::Smart(_), []) => self.overwrite(&self.smart_pointer(object)?, true, 0),
            (Kind::Smart(_), [pointer]) if pointer.ty.target().is_some() => {
                self.assign_scalar(&self.smart_pointer(object)?, pointer.clone(), &object.at)
            }
            _ if self.is_span(&object.ty) => self.construct_span(object, arguments),
            (Kind::Class(_), [other]) if matches!(other.ty.kind, Kind::Class(_)) => {
                self.construct_members(object, self.members_of(other)?)
            }
            (Kind::Class(_), _) => self.construct_members(object, arguments),
            (Kind::Stream, _) => {
                self.read_all(arguments).map(|()| self.input_output("a stream", &object.at))
            }
            (Kind::Engine(_) | Kind::Distribution { .. } | Kind::Plain(_), _) => {
                self.read_all(arguments).and_then(|()| self.overwrite(object, false, 0))
            }
            _ => unsupported(format!("uses the type {}", self.key(&object.ty))),
        }
    }

    pub(in crate::c_family) fn library_method(
        &mut self,
        object: Val,
        name: &str,
        arguments: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        match (&object.ty.kind, name) {
            _ if self.is_span(&object.ty) => self.span_method(&object, name, &arguments, at),
            (Kind::Smart(_), "get") => self
                .smart_pointer(&object)
                .and_then(|pointer| self.read(pointer))
                .map(|(pointer, ty)| at.value(pointer, ty)),
            (Kind::Class(_), "real" | "imag") if arguments.is_empty() => {
                self.member_access(&object, &format!("{name}()"), at)
            }
            (Kind::Engine(_), "min" | "max") => Ok(self.unknown(SIZE, Vec::new(), at)),
            (Kind::Engine(_), "seed") => {
                self.construct_library(&object, arguments).map(|()| at.void())
            }
            (Kind::Plain(key), "count" | "time_since_epoch") if &**key == "chrono" => {
                let result = if name == "count" { DOUBLE.into() } else { object.ty.clone() };
                self.read_all(vec![object]).and_then(|()| self.fresh(&result, at))
            }
            (Kind::Stream, _) => {
                for argument in arguments {
                    let reads = self.pass(
                        argument,
                        if matches!(name, "read" | "getline") { 'w' } else { 'r' },
                    )?;
                    self.out.extend(reads.into_iter().map(Statement::Evaluate));
                }
                self.input_output(&format!("{}.{name}()", object.at.text), at);
                if name == "get" {
                    unsupported(format!("calls {}.get()", object.at.text))
                } else {
                    Ok(self.unknown(LONG, Vec::new(), at))
                }
            }
            _ => self.container_method(object, name, arguments, at),
        }
    }

    pub(in crate::c_family) fn library_operator(
        &mut self,
        operator: &str,
        operands: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        let first = operands[0].clone();
        let changes_first = matches!(operator, "++" | "--")
            || operator.ends_with('=') && comparison(operator).is_none();
        match (&first.ty.kind, operator, &operands[..]) {
            (Kind::Stream, "<<", [_, value]) => {
                self.read_all(
                    vec![value.clone()]
                        .into_iter()
                        .filter(|value| value.ty.kind != Kind::Stream)
                        .collect(),
                )?;
                self.input_output(&first.at.text, at);
                Ok(first)
            }
            (Kind::Stream, ">>", [_, target]) if !self.is_users(&target.ty) => {
                self.perhaps(|lowerer| lowerer.overwrite(target, false, 0))?;
                self.input_output(&first.at.text, at);
                Ok(first)
            }
            (_, "[]", [_, index]) if self.is_span(&first.ty) => {
                self.span_method(&first, "[]", std::slice::from_ref(index), at)
            }
            (Kind::Closure(_), ..) => unsupported("turns a lambda into a pointer"),
            (Kind::String, "+=", [_, text]) => {
                self.container_method(first.clone(), "+=", vec![text.clone()], at)
            }
            (_, "()" | "[]" | "*", [_]) | (_, "()" | "[]", _) => {
                unsupported(format!("uses operator{operator} of {}", self.key(&first.ty)))
            }
            _ => {
                let widest = operands
                    .iter()
                    .find(|operand| !operand.ty.decayed().is_scalar())
                    .map_or(first.ty.clone(), |operand| operand.ty.unqualified());
                self.read_all(operands.clone())?;
                for moved in operands
                    .iter()
                    .filter(|it| it.is_expiring && it.ty.kind == Kind::String && operator == "+")
                {
                    self.perhaps(|lowerer| lowerer.spoil(moved))?;
                }
                if changes_first {
                    return self.overwrite(&first, false, 0).map(|()| first);
                }
                self.fresh(
                    &if comparison(operator).is_some() { Kind::Bool.into() } else { widest },
                    at,
                )
            }
        }
    }

    /// `engine()` or `distribution(engine)`
    pub(in crate::c_family) fn draw(
        &mut self,
        function: Val,
        arguments: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        let mut result: Type = SIZE.into();
        for state in std::iter::once(function).chain(arguments) {
            let function = match &state.ty.kind {
                Kind::Engine(name) => name.clone(),
                Kind::Distribution { name, result: ty, has_state } => {
                    result = Type::clone(ty);
                    if !has_state {
                        self.read_all(vec![state.clone()])?;
                        continue;
                    }
                    name.clone()
                }
                _ => return unsupported(format!("draws from {}", state.at.text)),
            };
            self.effect(
                Effect::Draw {
                    function,
                    generator: Some(state.at.access(state.place()?, ValueType::Whole)),
                },
                at,
            );
        }
        let drawn = Expr::Unknown(self.value_type(&result), Vec::new());
        Ok(at.value(self.snapshot(drawn, &result, at), result))
    }
}
