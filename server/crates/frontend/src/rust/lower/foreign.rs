//! Calls whose code is not at hand: other crates, generic parameters and unmodelled parts of `std`.

use looplens_ir::{Effect, Expr};

use super::Lowerer;
use super::value::Value;
use crate::rust::items::Def;
use crate::rust::resolve::is_standard;
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

/// The methods of `rand`'s traits that advance a generator.
const DRAWS: [&str; 13] = [
    "gen",
    "r#gen",
    "gen_range",
    "gen_bool",
    "gen_ratio",
    "random",
    "random_range",
    "random_bool",
    "random_ratio",
    "next_u32",
    "next_u64",
    "fill_bytes",
    "sample",
];

/// The functions of `rand` that use the thread's own generator.
const THREAD_DRAWS: [&str; 5] = ["random", "random_range", "random_bool", "thread_rng", "rng"];

/// Methods that take `&self` by every convention.
const READERS: [&str; 12] = [
    "len",
    "is_empty",
    "clone",
    "get",
    "contains",
    "iter",
    "width",
    "height",
    "nrows",
    "ncols",
    "to_string",
    "abs",
];

pub(super) fn callee_name(call: &Node) -> String {
    let callee = call.field("function").unwrap_or(call);
    let callee =
        callee.field("function").filter(|_| callee.kind == "generic_function").unwrap_or(callee);
    callee.field("field").unwrap_or(callee).summary()
}

fn is_generator(ty: &Ty) -> bool {
    match &ty.kind {
        Kind::Foreign(path) => path.starts_with("rand") || path.contains("Rng"),
        Kind::Abstract(bounds) => bounds.names.iter().any(|name| name.contains("Rng")),
        _ => false,
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn call_unresolved(
        &mut self,
        path: &'a Node,
        def: Option<&Def>,
        owner: &Ty,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let name = path.segments().join("::");
        let origin = match (def, &owner.kind) {
            (Some(Def::Foreign(origin)), _) => Some(origin.clone()),
            (_, Kind::Foreign(origin)) => Some(origin.to_string()),
            (_, Kind::Abstract(_)) => Some(name.clone()),
            _ => self.items.foreign_glob(self.frame.scope.module).filter(|_| owner.is_unknown()),
        };
        let operands = self.release_all(arguments, node);
        let Some(origin) = origin.filter(|origin| !is_standard(origin)) else {
            self.discard(Value::derived(Ty::unknown(), operands), node);
            return self.opaque(format!("calls {name}()"), node);
        };
        let last = origin.rsplit("::").next().unwrap_or_default();
        if origin.starts_with("rand::") && THREAD_DRAWS.contains(&last) {
            self.effect(Effect::HiddenState(format!("{name}()").into()), node);
        } else if origin.starts_with("rayon::") {
            self.effect(Effect::Region, node);
        } else if !is_generator(owner) {
            self.assume(format!("{name}() has no side effects"), node);
        }
        let ty = match owner.kind {
            Kind::Abstract(_) => owner.clone(),
            Kind::Foreign(_) if self.is_constructor(owner, last) => owner.clone(),
            _ => self.foreign_result(&origin, node),
        };
        Value::derived(ty, operands)
    }

    fn is_constructor(&self, owner: &Ty, function: &str) -> bool {
        is_generator(owner)
            || ["new", "from", "default", "zero"].iter().any(|start| function.starts_with(start))
    }

    /// The type that the code around a call asks for, or else some type of the other crate.
    fn foreign_result(&mut self, origin: &str, node: &'a Node) -> Ty {
        self.pass.has_open_result = true;
        match self.fresh(node, "result", Class::Any) {
            open if open.is_unknown() && self.pass.is_later => Kind::Foreign(origin.into()).into(),
            ty => ty,
        }
    }

    /// Hands values to code that cannot be seen, which may use anything that their types allow.
    fn release_all(&mut self, values: Vec<Value<'a>>, node: &'a Node) -> Vec<Expr> {
        let released = values.into_iter().map(|value| {
            let ty = self.type_of(&value);
            let mut cell = None;
            self.items.walk_type(&ty, &mut Vec::new(), &mut |part| {
                let name = self.items.standard_name(part);
                cell = cell.or(name.filter(|name| {
                    ["Cell", "RefCell", "Mutex", "RwLock", "Atomic"].contains(name)
                }));
                true
            });
            if let Some(cell) = cell {
                self.effect(
                    Effect::Unordered(format!("passes a {cell} to {}()", callee_name(node)).into()),
                    node,
                );
            }
            self.release(value, node).0
        });
        released.collect()
    }

    pub(super) fn call_unseen_method(
        &mut self,
        receiver: Value<'a>,
        name: &str,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let receiver = self.peel(receiver, node);
        let is_visible = |this: &Self, ty: &Ty| {
            !this.items.is_marked(ty, "pointer") && !matches!(ty.kind, Kind::Ref(_))
        };
        let receiver =
            self.deref_until(receiver, true, node, &is_visible).unwrap_or_else(|same| same);
        let ty = self.type_of(&receiver);
        if is_generator(&ty) && DRAWS.contains(&name) {
            return self.draw(receiver, name, arguments, node);
        }
        let origin = match &ty.kind {
            Kind::Foreign(path) if !is_standard(path) => Some(path.to_string()),
            Kind::Abstract(bounds) => Some(bounds.name.clone()),
            _ if ty.is_scalar() => Some(String::new()),
            _ => None,
        };
        let mut operands = self.release_all(arguments, node);
        let may_write = receiver.is_mutable() && !READERS.contains(&name) && !ty.is_scalar();
        let Some(origin) = origin.filter(|_| !may_write || self.is_own_iteration(&receiver)) else {
            operands.push(self.release(receiver.shared(), node).0);
            self.discard(Value::derived(Ty::unknown(), operands), node);
            return self.opaque(format!("calls {name}()"), node);
        };
        let receiver = self.borrow(receiver, may_write, node);
        operands.push(self.release(receiver, node).0);
        self.assume(format!("{name}() has no side effects"), node);
        let result = match name {
            "clone" => ty,
            "len" => Ty::usize(),
            _ => self.foreign_result(&origin, node),
        };
        Value::derived(result, operands)
    }

    /// The value belongs to the innermost loop's iteration, so that a write to it carries nothing.
    fn is_own_iteration(&self, value: &Value<'a>) -> bool {
        let Some((first_variable, first_binding)) = self.pass.open_loops.last() else {
            return true;
        };
        match value {
            Value::Place(location) => {
                let is_new = location.place.variable().is_some_and(|id| id >= *first_variable);
                is_new
                    || location.via.mention.is_some_and(|index| {
                        let mention = &self.pass.mentions[index];
                        mention.binding.serial > *first_binding || mention.subscript.is_some()
                    })
            }
            _ => true,
        }
    }

    fn draw(
        &mut self,
        generator: Value<'a>,
        name: &str,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let written =
            node.field("function").and_then(|callee| callee.list("type_arguments").next());
        let ty = match arguments.first().map(|range| self.type_of(range)) {
            _ if name.ends_with("bool") || name.ends_with("ratio") => Kind::Bool.into(),
            Some(range) if name.ends_with("range") => range.arg(0),
            _ if written.is_some() => self.written_type(written),
            _ => name
                .strip_prefix("next_")
                .and_then(Ty::primitive)
                .unwrap_or_else(|| self.fresh(node, "drawn", Class::Any)),
        };
        let operands = self.release_all(arguments, node);
        let generator = self.locate(generator, node);
        self.note_mutation(generator.via);
        let generator = Some(self.access(&generator));
        self.effect(Effect::Draw { function: name.into(), generator }, node);
        Value::derived(ty, operands)
    }

    pub(super) fn call_unseen_closure(
        &mut self,
        callee: Value<'a>,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let is_callable = |_: &Self, ty: &Ty| matches!(ty.kind, Kind::Abstract(_));
        let callee = self.deref_until(callee, true, node, &is_callable).unwrap_or_else(|same| same);
        let name = callee.via().map_or_else(|| callee_name(node), |via| via.node.summary());
        let Kind::Abstract(bounds) = self.type_of(&callee).kind else {
            let operands = self.release_all(arguments, node);
            self.discard(Value::derived(Ty::unknown(), operands), node);
            return self.opaque(format!("calls {name}()"), node);
        };
        let signature = bounds.signature.clone().unwrap_or_default();
        let declared = signature.iter().cloned().chain(std::iter::repeat(Ty::unknown()));
        let arguments = arguments
            .into_iter()
            .zip(declared)
            .map(|(value, ty)| self.coerce(value, &ty, node))
            .collect();
        let mut operands = self.release_all(arguments, node);
        let mutable = !bounds.has("Fn") && callee.is_mutable();
        let callee = self.borrow(callee, mutable, node);
        operands.push(self.release(callee, node).0);
        self.assume(format!("{name}() has no side effects"), node);
        let result =
            signature.last().cloned().unwrap_or_else(|| self.fresh(node, "result", Class::Any));
        Value::derived(result, operands)
    }

    pub(super) fn assume_pure_operator<'t>(
        &mut self,
        mut operands: impl Iterator<Item = &'t Ty>,
        node: &'a Node,
    ) {
        let owner = operands.find_map(|ty| match ty.peeled().kind {
            Kind::Foreign(path) => path.split("::").next().map(str::to_owned),
            Kind::Abstract(bounds) => Some(bounds.name.clone()),
            _ => None,
        });
        let condition = match owner {
            Some(owner) => format!("the operators of {owner} have no side effects"),
            None => {
                "the operators on types that cannot be inferred have no side effects".to_owned()
            }
        };
        self.assume(condition, node);
    }

    /// A standard trait of a type that cannot be seen is code that cannot be seen.
    pub(super) fn note_unseen_traits(&mut self, ty: &Ty, traits: &[&str], node: &'a Node) {
        let mut unseen = None;
        ty.any(&mut |part| {
            unseen = match &part.kind {
                Kind::Abstract(bounds)
                    if bounds.signature.is_none()
                        && !(bounds.has("Copy") && traits == ["Clone"]) =>
                {
                    Some(bounds.name.clone())
                }
                Kind::Foreign(path) if !is_standard(path) => Some(path.to_string()),
                _ => None,
            };
            unseen.is_some()
        });
        if let (Some(unseen), Some(name)) = (unseen, traits.first()) {
            self.assume(format!("{name} for {unseen} has no side effects"), node);
        }
    }

    /// The closures in a stored iterator were accounted for where it was made, which may be elsewhere.
    pub(super) fn note_iterators_in(&mut self, element: &Ty, node: &'a Node) {
        if self.inference.resolve(element).any(&mut |part| part.kind == Kind::Iter) {
            self.assume(format!("the iterators in {} have no side effects", node.summary()), node);
        }
    }
}
