//! Calls of a path: a function, a constructor, `Type::name` or `Trait::method`.

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{MethodCall, Val};
use crate::rust::resolve::{CallShape, Def, FnId, Provider, TraitId, Ty, TyKind, is_standard};
use crate::rust::syntax::{Ast, Syntax, has_receiver};

impl<'a> Lowerer<'a> {
    pub fn call_path(&mut self, path: &'a Ast, arguments: Vec<Val<'a>>, node: &'a Ast) -> Val<'a> {
        let segments = path.segments();
        let name = segments.last().copied().unwrap_or_default();
        let defs = self.resolve(&segments);
        let function = |def: &Def| if let Def::Function(id) = def { Some(*id) } else { None };
        let functions: Vec<FnId> = defs.iter().filter_map(function).collect();
        let as_method = MethodCall::of_path(name, &arguments, node);
        // `cmp::max(best, x)` must be seen as one update of `best`.
        if let ([only], "min" | "max", Some(call)) = (&functions[..], name, &as_method)
            && self.items[*only].is_model
            && !defs.iter().any(Def::is_out_of_sight)
            && self.type_of(&call.receiver).is_scalar()
            && let Some(result) = self.number_method(call)
        {
            return result;
        }
        if !functions.is_empty() {
            if defs.iter().any(Def::is_out_of_sight) {
                self.opaque(
                    format!("calls {name}, which may be another crate's or a macro's"),
                    node,
                );
            }
            return self.call_functions(&functions, None, arguments, node);
        }
        if let Some(constructor) = self.constructor(path) {
            self.apply_type_arguments(constructor.0, path, node);
            let names = (0..).map(|index: usize| index.to_string());
            return self.construct(constructor, names.zip(arguments).collect(), node);
        }
        let owner = self.path_owner(path, name == "default" && arguments.is_empty(), node);
        let traits = self.named_traits(path);
        let provider = if traits.is_empty() { Provider::Any } else { Provider::Named(&traits) };
        let types = self.types_of(&arguments);
        let shape = CallShape { provider, ..self.call_shape(name, &types) };
        let candidates = self.types.associated_functions(&owner, shape);
        let own = candidates.iter().find(|id| !self.items[**id].is_model);
        let is_inherent =
            owner.is_float() && matches!(name, "min" | "max") || name.starts_with("wrapping_");
        if (own.is_none() || is_inherent && traits.is_empty())
            && let Some(result) = as_method.as_ref().and_then(|it| self.number_function(&owner, it))
        {
            return result;
        }
        own.inspect(|id| self.note_open_trait(&owner, &self.items[**id], node));
        match as_method {
            _ if !candidates.is_empty() => {
                self.call_functions(&candidates, Some(owner), arguments, node)
            }
            Some(call) if self.takes_receiver(&traits, path) => self.call_method_of(provider, call),
            // The models give these to the slice or the `str` behind the type.
            Some(call)
                if matches!(name, "len" | "is_empty")
                    && matches!(self.types.standard_name(&owner), Some("String" | "Vec")) =>
            {
                self.call_method(call)
            }
            _ => self.call_unresolved(path, defs.first(), &owner, arguments, node),
        }
    }

    /// The `Type` of `Type::name`. That of `Default::default()` is inferred.
    fn path_owner(&mut self, path: &'a Ast, is_default: bool, node: &'a Ast) -> Ty {
        let prefix = path.field("function").unwrap_or(path).field("path");
        let written = self.annotated(prefix);
        match written.kind {
            TyKind::Adt(adt) => {
                let owner = self.fresh_adt(adt, node);
                self.inference.unify(&owner, &written);
                owner
            }
            _ if is_default && prefix.is_some_and(|it| it.text() == "Default") => {
                self.fresh(node, "result")
            }
            _ => written,
        }
    }

    /// `f64::max(a, b)`, or `u64::from(n)` of an integer.
    fn number_function(&mut self, owner: &Ty, call: &MethodCall<'a>) -> Option<Val<'a>> {
        if call.name == "from" && owner.is_int() && self.type_of(&call.receiver).is_int() {
            let (value, _) = self.scalar(call.receiver.clone(), call.node);
            return Some(Val::Computed(value, owner.clone()));
        }
        owner.is_scalar().then(|| self.number_method(call))?
    }

    /// The trait in `Trait::name` or in `<Type as Trait>::name`.
    fn named_traits(&self, path: &'a Ast) -> Vec<TraitId> {
        let Some(prefix) = path.field("function").unwrap_or(path).field("path") else {
            return Vec::new();
        };
        let qualified = prefix.child(Syntax::QualifiedType).and_then(|it| it.field("alias"));
        let segments = qualified.unwrap_or(prefix).segments();
        let is_trait = |def: &Def| match def {
            Def::Foreign(path) => path.contains("::ops::") && is_standard(path),
            _ => matches!(def, Def::Trait(_)),
        };
        if qualified.is_some()
            || segments == ["Default"]
            || self.resolve(&segments).iter().any(is_trait)
        {
            return self.items.resolve_trait(self.env.scope.module, &segments);
        }
        Vec::new()
    }

    /// In `Trait::name(x)`, only a method's first argument tells which `impl` is meant.
    fn takes_receiver(&self, traits: &[TraitId], path: &'a Ast) -> bool {
        let name = path.segments().pop().unwrap_or_default();
        let mut functions = self.items.methods(name).iter().map(|id| &self.items[*id]);
        !traits.is_empty()
            && !functions.any(|function| {
                let owner = self.items.owner_of(function);
                !has_receiver(function.node)
                    && owner.is_some_and(|it| it.traits.iter().any(|it| traits.contains(it)))
            })
    }
}
