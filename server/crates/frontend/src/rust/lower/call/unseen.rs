//! Calls whose code is not at hand: other crates, generic parameters and unmodelled parts of `std`.

use looplens_ir::{Effect, Expr, OpaqueConstruct};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::state::PathMention;
use crate::rust::lower::value::{MethodCall, Val};
use crate::rust::resolve::{Def, FnId, ItemData, Mark, Ty, TyKind, crate_of, is_standard};
use crate::rust::syntax::{Ast, callee_name};

/// The functions of `rand` that use the thread's own generator.
const THREAD_DRAWS: [&str; 5] = ["random", "random_range", "random_bool", "thread_rng", "rng"];
/// The types that can be changed through a shared reference.
const CELLS: [&str; 5] = ["Cell", "RefCell", "Mutex", "RwLock", "Atomic"];

/// A method of `rand`'s traits that advances a generator.
fn is_draw(name: &str) -> bool {
    matches!(name, "gen" | "r#gen" | "gen_range" | "gen_bool" | "gen_ratio" | "sample")
        || matches!(name, "random" | "random_range" | "random_bool" | "random_ratio")
        || matches!(name, "next_u32" | "next_u64" | "fill_bytes")
}

/// A method that takes `&self` by every convention.
fn is_reader(name: &str) -> bool {
    matches!(name, "len" | "is_empty" | "clone" | "get" | "contains" | "iter" | "to_string")
        || matches!(name, "width" | "height" | "nrows" | "ncols" | "abs")
}

/// A type of `rand` or of one of its kin, whose functions make a generator or a distribution.
fn is_of_rand(ty: &Ty) -> bool {
    let TyKind::Foreign(path) = &ty.kind else { return false };
    matches!(crate_of(path).split('_').next(), Some("rand" | "fastrand" | "nanorand" | "oorandom"))
}

fn is_generator(ty: &Ty) -> bool {
    match &ty.kind {
        TyKind::Foreign(path) => is_of_rand(ty) || path.contains("Rng"),
        TyKind::Abstract(bounds) => bounds.names.iter().any(|name| name.contains("Rng")),
        _ => false,
    }
}

fn is_constructor(owner: &Ty, function: &str) -> bool {
    is_generator(owner)
        || ["new", "from", "default", "zero"].iter().any(|start| function.starts_with(start))
}

impl<'a> Lowerer<'a> {
    pub fn call_unresolved(
        &mut self,
        path: &'a Ast,
        def: Option<&Def>,
        owner: &Ty,
        arguments: Vec<Val<'a>>,
        node: &'a Ast,
    ) -> Val<'a> {
        let name = path.segments().join("::");
        let origin = match (def, &owner.kind) {
            (Some(Def::Unseen), _) => None,
            (Some(Def::Foreign(origin)), _) => Some(origin.clone()),
            (_, TyKind::Foreign(origin)) => Some(origin.to_string()),
            (_, TyKind::Abstract(_)) => Some(name.clone()),
            _ => self.items.foreign_glob(self.env.scope.module).filter(|_| owner.is_unknown()),
        };
        let operands = self.hand_over(arguments, node);
        let Some(origin) = origin.filter(|origin| !is_standard(origin)) else {
            return self.opaque_call(&name, operands, node);
        };
        let last = origin.rsplit("::").next().unwrap_or_default();
        if origin.starts_with("rand::") && THREAD_DRAWS.contains(&last) {
            self.note_model(node, &origin, "draws from the thread's own generator");
            self.effect(Effect::HiddenState(format!("{name}()").into()), node);
        } else if origin.starts_with("rayon::") {
            self.note_model(node, &origin, "starts parallel work");
            self.effect(Effect::Region, node);
        } else if !is_of_rand(owner) {
            self.assume(format!("{name}() has no side effects"), node);
        }
        let ty = match owner.kind {
            TyKind::Abstract(_) => owner.clone(),
            TyKind::Foreign(_) if is_constructor(owner, last) => owner.clone(),
            _ => self.foreign_result(&origin, node),
        };
        Val::derived(ty, operands)
    }

    /// The operands are read, and then anything may happen.
    pub fn opaque_call(&mut self, name: &str, operands: Vec<Expr>, node: &'a Ast) -> Val<'a> {
        self.discard(Val::derived(Ty::unknown(), operands), node);
        self.opaque(OpaqueConstruct::call(name, ""), node)
    }

    /// The type that the code around a call asks for, or else some type of the other crate.
    fn foreign_result(&mut self, origin: &str, node: &'a Ast) -> Ty {
        self.inference.ask_for_second_pass();
        let ty = self.fresh(node, "result");
        if ty.is_unknown() && !self.inference.is_first_pass() { Ty::foreign(origin) } else { ty }
    }

    /// Hands values to code that cannot be seen, which may use anything that their types allow.
    fn hand_over(&mut self, values: Vec<Val<'a>>, node: &'a Ast) -> Vec<Expr> {
        let released = values.into_iter().map(|value| {
            let ty = self.type_of(&value);
            let mut cell = None;
            self.types.walk_type(&ty, &mut |part| {
                let name = self.types.standard_name(part);
                cell = cell.or(name.filter(|name| CELLS.contains(name)));
                true
            });
            if let Some(cell) = cell {
                let what = format!("passes a {cell} to {}()", callee_name(node));
                self.effect(Effect::Unordered(what.into()), node);
            }
            self.release(value, node).0
        });
        released.collect()
    }

    pub fn call_unseen_method(&mut self, call: MethodCall<'a>) -> Val<'a> {
        let MethodCall { receiver, name, arguments, node } = call;
        let (mut receiver, types) = (self.peel(receiver, node), self.types);
        let is_visible = |ty: &Ty| !types.is_marked(ty, Mark::Pointer) && !ty.is_reference();
        self.deref_until(&mut receiver, true, node, is_visible);
        let ty = self.type_of(&receiver);
        if is_generator(&ty) && is_draw(name) {
            if !is_of_rand(&ty) && !ty.is_abstract() {
                self.assume(format!("{name}() changes nothing but its generator"), node);
            }
            return self.draw(MethodCall { receiver, name, arguments, node });
        }
        let origin = match &ty.kind {
            TyKind::Foreign(path) if !is_standard(path) => Some(path.to_string()),
            TyKind::Abstract(bounds) => Some(bounds.name.clone()),
            _ if ty.is_scalar() => Some(String::new()),
            _ => None,
        };
        let mut operands = self.hand_over(arguments, node);
        let may_write = receiver.is_mutable() && !is_reader(name) && !ty.is_scalar();
        let Some(origin) = origin.filter(|_| !may_write || self.is_own_iteration(&receiver)) else {
            operands.push(self.release(receiver.shared(), node).0);
            self.report_unseen_chain(name, node);
            return self.opaque_call(name, operands, node);
        };
        let receiver = self.borrow(receiver, may_write, node);
        operands.push(self.release(receiver, node).0);
        self.assume(format!("{name}() has no side effects"), node);
        let result = match name {
            "clone" => ty,
            "len" => Ty::usize(),
            _ => self.foreign_result(&origin, node),
        };
        Val::derived(result, operands)
    }

    /// The value belongs to the innermost loop's iteration, so that a write to it carries nothing.
    fn is_own_iteration(&self, value: &Val<'a>) -> bool {
        let (Some(open), Val::Place(lvalue)) = (self.loops.innermost(), value) else {
            return true;
        };
        let is_own =
            |it: &PathMention| it.binding.serial > open.last_binding || it.subscript.is_some();
        lvalue.place.variable().is_some_and(|id| id >= open.counter)
            || self.mentions.of(lvalue.via).is_some_and(is_own)
    }

    fn draw(&mut self, call: MethodCall<'a>) -> Val<'a> {
        let MethodCall { receiver: generator, name, arguments, node } = call;
        self.note_model(node, &format!("Rng::{name}"), "draws from its generator");
        let written = node.turbofish().next();
        let ty = match arguments.first().map(|range| self.type_of(range)) {
            _ if name.ends_with("bool") || name.ends_with("ratio") => TyKind::Bool.into(),
            Some(range) if name.ends_with("range") => range.arg(0),
            _ if written.is_some() => self.annotated(written),
            _ if let Some(ty) = name.strip_prefix("next_").and_then(Ty::primitive) => ty,
            _ => self.fresh(node, "drawn"),
        };
        let operands = self.hand_over(arguments, node);
        let generator = self.locate(generator, node);
        self.mentions.note_mutation(generator.via);
        let generator = Some(self.access(&generator));
        self.effect(Effect::Draw { function: name.into(), generator }, node);
        Val::derived(ty, operands)
    }

    pub fn call_unseen_closure(
        &mut self,
        mut callee: Val<'a>,
        arguments: Vec<Val<'a>>,
        node: &'a Ast,
    ) -> Val<'a> {
        self.deref_until(&mut callee, true, node, Ty::is_abstract);
        let name = callee.via().map_or_else(|| callee_name(node), |via| via.node.summary());
        let TyKind::Abstract(bounds) = self.type_of(&callee).kind else {
            let operands = self.hand_over(arguments, node);
            return self.opaque_call(&name, operands, node);
        };
        let signature = bounds.signature.clone().unwrap_or_default();
        let declared = signature.iter().cloned().chain(std::iter::repeat(Ty::unknown()));
        let arguments = arguments.into_iter().zip(declared);
        let arguments = arguments.map(|(value, ty)| self.coerce(value, &ty, node)).collect();
        let mut operands = self.hand_over(arguments, node);
        let mutable = !bounds.has("Fn") && callee.is_mutable();
        let callee = self.borrow(callee, mutable, node);
        operands.push(self.release(callee, node).0);
        self.assume(format!("{name}() has no side effects"), node);
        let result = signature.last().cloned().unwrap_or_else(|| self.fresh(node, "result"));
        Val::derived(result, operands)
    }

    pub fn assume_pure_operator(&mut self, operands: &[Ty], node: &'a Ast) {
        let owner = operands.iter().find_map(|ty| match ty.peeled().kind {
            TyKind::Foreign(path) => path.split("::").next().map(str::to_owned),
            TyKind::Abstract(bounds) => Some(bounds.name.clone()),
            _ => None,
        });
        let whose =
            owner.map_or("on types that cannot be inferred".into(), |it| format!("of {it}"));
        self.assume(format!("the operators {whose} have no side effects"), node);
    }

    /// The closures in a stored iterator were accounted for where it was made, which may be
    /// elsewhere.
    pub fn note_iterators_in(&mut self, element: &Ty, node: &'a Ast) {
        if self.inference.resolve(element).any(&mut |part| part.kind == TyKind::Iter) {
            self.assume(format!("the iterators in {} have no side effects", node.summary()), node);
        }
    }

    /// A method of a trait object or of a generic parameter may be one that is not at hand.
    pub fn note_open_trait(&mut self, receiver: &Ty, function: &ItemData, node: &'a Ast) {
        let TyKind::Abstract(bounds) = &receiver.kind else { return };
        let mut traits = bounds.traits.iter().map(|id| &self.items[*id]);
        let open = traits.find(|it| self.items.may_have_unseen_implementations(it));
        if let Some(open) = open.filter(|_| !function.is_model) {
            let method = format!("{}::{}()", open.name(), function.name());
            self.assume(format!("no unseen implementation of {method} has side effects"), node);
        }
    }

    /// A file that was not read may implement traits for the crate's types, and hide their methods.
    pub fn note_unread_file(&mut self, used: &str, node: &'a Ast) {
        if let Some(place) = self.items.unseen().unread_place() {
            self.opaque(format!("uses {used}, which may have code in {place}"), node);
        }
    }

    /// A macro that was not expanded may hide a trait's function by an inherent one, or replace its
    /// default body.
    pub fn note_unseen_override(&mut self, function: &ItemData, own: Option<&Ty>, node: &'a Ast) {
        let Some(owner) = self.items.owner_of(function).filter(|it| it.is_of_trait()) else {
            return;
        };
        let name = function.name();
        let is_hidden =
            |ty: &Ty| self.types.is_own(ty) && self.types.may_have_unseen_method(ty, name);
        if own.is_some_and(is_hidden)
            || self.items.unseen().may_add_method(owner.name(), name) && !owner.name().is_empty()
        {
            self.opaque(OpaqueConstruct::call(name, ", which a macro may define again"), node);
        }
    }

    /// The function that is called may not be the one that its text shows.
    pub fn note_rewritten(&mut self, function: FnId, node: &'a Ast) {
        let item = &self.items[function];
        let why = match (&item.rewriter, self.items.unread_part(item)) {
            (Some(rewriter), _) => format!(", to which {} may add code", rewriter.spelling),
            (_, Some(part)) => format!(", whose signature has {}", part.summary()),
            _ => return,
        };
        self.opaque(OpaqueConstruct::call(item.name(), &why), node);
    }

    /// Nor may the code that is being lowered.
    pub fn note_rewriter(&mut self, node: &'a Ast) {
        if let Some(rewriter) = self.env.rewriter.clone() {
            self.opaque(format!("is code that {rewriter} may rewrite"), node);
        }
    }
}
