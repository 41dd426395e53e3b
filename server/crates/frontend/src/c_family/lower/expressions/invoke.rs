//! Writes the call of a function that has been chosen, or of one that is not known.

use looplens_ir::{self as ir, Call, Effect, Expr, OpaqueConstruct, Place, Statement};
use tracing::debug;

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::{Dispatch, LibraryCall};
use crate::c_family::lower::value::{CValue, Excerpt, variables_in};
use crate::c_family::types::{AUTO, DeclId, Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

impl Lowerer<'_> {
    pub fn invoke(
        &mut self,
        id: DeclId,
        object: Option<CValue>,
        dispatch: Dispatch,
        mut arguments: Vec<CValue>,
        at: &Excerpt,
    ) -> Result<CValue> {
        self.symbols.want(id);
        if self.symbols[id].result.is_deduced() {
            let _level = self.file.descend()?;
            self.lower_body(id);
        }
        let (decl, name) = (self.symbols[id].clone(), self.symbols.name_of(id));
        if decl.is_virtual && dispatch == Dispatch::Dynamic {
            return unsupported(OpaqueConstruct::call(&format!("the virtual {name}"), ""));
        }
        if decl.result.contains(&|kind| *kind == AUTO)
            || decl.is_variadic && decl.definition.is_some()
        {
            return unsupported(OpaqueConstruct::call(&name, ""));
        }
        for parameter in decl.parameters.iter().skip(arguments.len()) {
            let Some(default) = parameter.default else {
                return unsupported(OpaqueConstruct::call(&name, " with too few arguments"));
            };
            let value = self.in_scope(decl.scope, |lowerer| lowerer.expression(default))?;
            arguments.push(CValue { at: at.clone(), ..value });
        }
        let returned = decl.returns_object().then(|| self.temporary_object(&decl.result, at));
        let mut passed = returned.iter().map(CValue::address).collect::<Result<Vec<_>>>()?;
        match (decl.receiver, object) {
            (Some(_), Some(object)) => passed.push(object.address()?),
            (Some(_), None) => {
                return unsupported(OpaqueConstruct::call(&name, " without an object"));
            }
            (None, _) => {}
        }
        for (position, argument) in arguments.into_iter().enumerate() {
            passed.push(self.passed(argument, decl.parameters.get(position).map(|it| &it.ty))?);
        }
        let has_result = returned.is_none() && decl.result.kind != Kind::Void;
        let result = has_result.then(|| self.temporary(&decl.result, at));
        let call = Call { callee: id.into(), arguments: passed, result, site: at.site };
        self.out.push(Statement::Call(call));
        let Some(result) = result.map(Place::Variable) else {
            return Ok(returned.unwrap_or_else(|| at.void()));
        };
        if decl.result.is_reference() {
            return self.through_reference(at.place(result, decl.result));
        }
        let value = Expr::load(at.access(result, self.value_type(&decl.result)));
        Ok(at.value(value, decl.result.unqualified()))
    }

    /// The scalar that a call passes for an argument. Variadic arguments have no `parameter`.
    fn passed(&mut self, argument: CValue, parameter: Option<&Type>) -> Result<Expr> {
        match parameter {
            Some(ty) if ty.is_reference() => self.bind_reference(ty.referent(), argument),
            Some(ty) if ty.is_scalar() => self.read_as(&argument, ty),
            Some(ty) => self.object_from(ty, argument.clone(), &argument.at)?.address(),
            None => self.load(&argument),
        }
    }

    /// A function of which nothing is known. It gets what the arguments lead to, and no more.
    pub fn unknown_call(&mut self, call: LibraryCall) -> Result<CValue> {
        let LibraryCall { name, arguments, at, .. } = call;
        debug!(line = at.site.line, "opaque: {name}() has no body and no model");
        let mut named = Vec::new();
        for argument in arguments {
            self.expose(&argument.ty);
            let ty = argument.ty.decayed();
            let is_constant = argument.ty.is_scalar() && argument.ty.is_const;
            let is_by_reference = self.file.is_cpp && !is_constant || !ty.is_scalar();
            let passed = match is_by_reference && argument.has_address() {
                true => self.materialize(argument)?,
                false => self.load(argument)?,
            };
            self.hide_stores_of_call(&ty, &passed);
            if !ty.is_arithmetic() && !ty.target().is_some_and(Type::is_arithmetic) {
                named.extend(variables_in(ir::Node::Expr(&passed)));
            }
            self.out.evaluate(passed);
        }
        self.note_unknown_function(name);
        self.out.effect(Effect::Opaque(OpaqueConstruct::call(name, ""), named), at);
        Ok(self.unknown(Kind::Unknown(format!("{name}()").into()), Vec::new(), at))
    }
}
