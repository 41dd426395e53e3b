//! Who calls whom.

use looplens_ir::{Block, Call, Function, Linkage, Loop, Node, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Func, Program};

#[derive(Default)]
pub struct CallGraph<'a> {
    callers: FxHashMap<Func, Vec<(Func, &'a Call)>>,
    callees: FxHashMap<Func, Vec<Func>>,
    /// Statements in a function with its callees expanded. Absent where that would never end.
    sizes: FxHashMap<Func, u64>,
    with_unknown_callers: FxHashSet<Func>,
    in_parallel: FxHashSet<Func>,
}

impl<'a> CallGraph<'a> {
    pub(super) fn of(program: &Program<'a>) -> Self {
        let mut graph = Self::default();
        let mut callees: FxHashMap<Func, Vec<Func>> = FxHashMap::default();
        let mut own_sizes = FxHashMap::default();
        let mut parallel = Vec::new();
        for (func, function) in program.functions() {
            let is_entry = function.linkage == Linkage::External("main".into());
            if function.has_unknown_callers
                || is_entry
                || !program.usage().sees_all_uses(&function.name, &function.linkage)
            {
                graph.with_unknown_callers.extend(program.callee(func.unit, func.id));
            }
            let Function { body: Some(body), .. } = function else { continue };
            let mut size = 1;
            Node::walk_block(body, &mut |node| {
                let Node::Statement(statement) = node else { return };
                size += 1;
                match statement {
                    Statement::Call(call) => {
                        if let Some(callee) = program.callee(func.unit, call.callee) {
                            graph.callers.entry(callee).or_default().push((func, call));
                            callees.entry(func).or_default().push(callee);
                        }
                    }
                    Statement::Loop(found) if found.directive.is_some() => {
                        parallel.extend(callees_in(program, func, &found.body));
                    }
                    _ => {}
                }
            });
            own_sizes.insert(func, size);
        }
        while let Some(func) = parallel.pop() {
            if graph.in_parallel.insert(func) {
                parallel.extend(callees.get(&func).into_iter().flatten());
            }
        }
        graph.expand_sizes(own_sizes, &callees);
        Self { callees, ..graph }
    }

    /// Adds sizes from the leaves up. A function in or above a cycle is never reached.
    fn expand_sizes(
        &mut self,
        mut sizes: FxHashMap<Func, u64>,
        callees: &FxHashMap<Func, Vec<Func>>,
    ) {
        let mut waiting: FxHashMap<Func, usize> =
            callees.iter().map(|(func, calls)| (*func, calls.len())).collect();
        let mut ready: Vec<Func> =
            sizes.keys().copied().filter(|func| !waiting.contains_key(func)).collect();
        while let Some(func) = ready.pop() {
            let size = sizes[&func];
            self.sizes.insert(func, size);
            for (caller, _) in self.callers.get(&func).into_iter().flatten() {
                sizes.entry(*caller).and_modify(|total| *total = total.saturating_add(size));
                waiting.entry(*caller).and_modify(|calls| *calls -= 1);
                ready.extend((waiting[caller] == 0).then_some(caller));
            }
        }
    }

    pub(crate) fn expanded_size(&self, func: Func) -> Option<u64> {
        self.sizes.get(&func).copied()
    }

    /// Every call to the function, if there are some and all are known.
    pub(crate) fn all_calls_to(&self, func: Func) -> Option<&[(Func, &'a Call)]> {
        self.callers
            .get(&func)
            .filter(|_| !self.with_unknown_callers.contains(&func))
            .map(Vec::as_slice)
    }

    /// The functions that it calls and that call it, by any path. Empty unless it is recursive.
    pub fn cycle_of(&self, func: Func) -> Vec<Func> {
        if self.sizes.contains_key(&func) {
            return Vec::new();
        }
        let callers = |it| self.callers.get(&it).into_iter().flatten().map(|call| call.0);
        let above = FxHashSet::from_iter(reached(callers(func), callers));
        let callees = |it| self.callees_of(it).filter(|it| above.contains(it));
        reached(callees(func), callees)
    }

    /// The functions with bodies that a loop of `home` calls, at any depth, the nearest first.
    pub fn reached_from(&self, program: &Program, home: Func, ir_loop: &Loop) -> Vec<Func> {
        let mut called = Vec::new();
        Node::walk_iteration(ir_loop, &mut |node| called.extend(callee_at(program, home, node)));
        reached(called.into_iter(), |it| self.callees_of(it))
    }

    pub(super) fn callees_of(&self, func: Func) -> impl Iterator<Item = Func> {
        self.callees.get(&func).into_iter().flatten().copied()
    }

    /// The functions, and all that call one of them by any path.
    pub fn with_callers(&self, functions: impl Iterator<Item = Func>) -> FxHashSet<Func> {
        let (mut pending, mut found) = (Vec::from_iter(functions), FxHashSet::default());
        while let Some(func) = pending.pop() {
            if found.insert(func) {
                pending.extend(self.callers.get(&func).into_iter().flatten().map(|call| call.0));
            }
        }
        found
    }

    pub fn is_called_in_parallel(&self, func: Func) -> bool {
        self.in_parallel.contains(&func)
    }
}

impl Program<'_> {
    pub(super) fn is_main(&self, func: Func) -> bool {
        matches!(&self.function(func).linkage, Linkage::External(key) if &**key == "main")
    }

    pub(super) fn has_main(&self) -> bool {
        self.definitions.contains_key("main")
    }

    /// Something other than a call in the IR, or the start of the process, may lead to it.
    pub(super) fn may_be_called_unseen(&self, func: Func) -> bool {
        self.calls().with_unknown_callers.contains(&func)
            && !self.is_main(func)
            && self.unit(func.unit).initializer != Some(func.id)
    }
}

/// The first functions, and all that steps lead to from them, the nearest first.
fn reached<I: Iterator<Item = Func>>(
    first: impl Iterator<Item = Func>,
    step: impl Fn(Func) -> I,
) -> Vec<Func> {
    let mut seen = FxHashSet::default();
    let (mut found, mut done) = (Vec::from_iter(first.filter(|it| seen.insert(*it))), 0);
    while let Some(&next) = found.get(done) {
        found.extend(step(next).filter(|it| seen.insert(*it)));
        done += 1;
    }
    found
}

fn callees_in(program: &Program, caller: Func, block: &Block) -> Vec<Func> {
    let mut callees = Vec::new();
    Node::walk_block(block, &mut |node| callees.extend(callee_at(program, caller, node)));
    callees
}

fn callee_at(program: &Program, caller: Func, node: Node) -> Option<Func> {
    let Node::Statement(Statement::Call(call)) = node else { return None };
    program.callee(caller.unit, call.callee)
}
