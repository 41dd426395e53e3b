//! Who calls whom.

use looplens_ir::{Block, Call, Function, Linkage, Node, Statement};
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
    pub(crate) fn cycle_of(&self, func: Func) -> Vec<Func> {
        if self.sizes.contains_key(&func) {
            return Vec::new();
        }
        let above =
            reached(func, |it| self.callers.get(&it).into_iter().flatten().map(|call| call.0));
        let above: FxHashSet<Func> = above.into_iter().collect();
        reached(func, |it| {
            self.callees.get(&it).into_iter().flatten().copied().filter(|it| above.contains(it))
        })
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

/// All that one step or more lead to, the nearest first.
fn reached<I: Iterator<Item = Func>>(from: Func, step: impl Fn(Func) -> I) -> Vec<Func> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    for done in 0.. {
        let Some(next) = [from].iter().chain(&found).nth(done).copied() else { break };
        found.extend(step(next).filter(|it| seen.insert(*it)));
    }
    found
}

fn callees_in(program: &Program, caller: Func, block: &Block) -> Vec<Func> {
    let mut callees = Vec::new();
    Node::walk_block(block, &mut |node| {
        if let Node::Statement(Statement::Call(call)) = node {
            callees.extend(program.callee(caller.unit, call.callee));
        }
    });
    callees
}
