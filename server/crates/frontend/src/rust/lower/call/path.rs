//! Calls of a path: a function, a constructor, `Type::name` or `Trait::method`.

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{MethodCall, Val};
use crate::rust::resolve::{Def, FnId, Ty, TyKind, is_standard};
use crate::rust::syntax::Ast;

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
            && self.type_of(&call.receiver).is_scalar()
            && let Some(result) = self.number_method(call)
        {
            return result;
        }
        if !functions.is_empty() {
            if functions.iter().any(|id| !self.items[*id].is_model)
                && defs.iter().any(Def::is_foreign)
            {
                self.opaque(
                    format!("calls {name}, which some builds take from another crate"),
                    node,
                );
            }
            return self.call_functions(&functions, None, arguments, node);
        }
        if let Some(constructor) = self.constructor(path) {
            let names = (0..).map(|index: usize| index.to_string());
            return self.construct(constructor, names.zip(arguments).collect(), node);
        }
        let owner = self.path_owner(path, name == "default" && arguments.is_empty(), node);
        if let Some(result) = as_method.as_ref().and_then(|call| self.number_function(&owner, call))
        {
            return result;
        }
        let types = self.types_of(&arguments);
        let candidates = self.types.associated_functions(&owner, self.call_shape(name, &types));
        match as_method {
            _ if !candidates.is_empty() => {
                self.call_functions(&candidates, Some(owner), arguments, node)
            }
            Some(call) if self.names_trait(&segments[..segments.len().saturating_sub(1)]) => {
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
                self.fresh(node, "default")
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

    fn names_trait(&self, path: &[&'a str]) -> bool {
        self.resolve(path).iter().any(|def| match def {
            Def::Foreign(path) => path.contains("::ops::") && is_standard(path),
            _ => matches!(def, Def::Trait(_)),
        })
    }
}
