//! Finds the loops that a forked process may run. It has none of its parent's other threads, so it
//! waits for ever for a team that the parent started.
//!
//! The child runs what follows the fork, in its function and in that one's callers, and all that is
//! called from there. If it gets to a parallel region, no loop of the program may start threads.

use looplens_ir::{Effect, Fork, Habit, Habits, Loop, LoopId, Name, Node, Site, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Func, Program};

#[derive(Default)]
pub(super) struct Forked {
    /// A fork that bears on every loop.
    everywhere: Option<Name>,
    loops: FxHashMap<(Func, LoopId), Name>,
}

impl Forked {
    pub fn of(program: &Program, habits: &Habits) -> Self {
        let mut forked = Self { everywhere: habits.sign(Habit::Forks).cloned(), ..Self::default() };
        for (unit, code) in (0..).zip(&program.units) {
            for fork in &code.habits.forks {
                let name = || fork.function.clone();
                match Child::new(program).run(unit, fork) {
                    Some(loops) => forked.loops.extend(loops.into_iter().map(|it| (it, name()))),
                    None => _ = forked.everywhere.get_or_insert_with(name),
                }
            }
        }
        forked
    }

    pub fn near(&self, func: Func, ir_loop: &Loop) -> Option<&Name> {
        self.everywhere.as_ref().or_else(|| self.loops.get(&(func, ir_loop.id)))
    }
}

struct Child<'p, 'a> {
    program: &'p Program<'a>,
    loops: Vec<(Func, LoopId)>,
    callees: Vec<Func>,
    meets_region: bool,
}

impl<'p, 'a> Child<'p, 'a> {
    fn new(program: &'p Program<'a>) -> Self {
        Self { program, loops: Vec::new(), callees: Vec::new(), meets_region: false }
    }

    /// The loops that it may run. `None` if it meets a region, or cannot be followed.
    fn run(mut self, unit: u32, fork: &Fork) -> Option<Vec<(Func, LoopId)>> {
        let program = self.program;
        let is_within = |statement: &Statement, last: u32| {
            let is_there = |it: Site| it.file == fork.site.file;
            site_of(statement)
                .is_some_and(|it| is_there(it) && (fork.site.line..=last).contains(&it.line))
        };
        let is_fork = |statement: &Statement| is_within(statement, fork.site.line);
        let functions = program.functions().map(|(func, _)| func);
        let homes = functions.filter(|it| it.unit == unit && has(program.body(*it), &is_fork));
        let homes = Vec::from_iter(homes);
        homes.first()?;
        for home in homes {
            match fork.child_ends {
                Some(last) => self.meet(home, |it| is_within(it, last)),
                None => self.go_on_from(home, &is_fork, &mut FxHashSet::default())?,
            }
        }
        // Code that is not seen may call these, and so may the end of the process.
        let functions = program.functions().map(|(func, _)| func);
        self.callees.extend(functions.filter(|it| program.may_be_called_unseen(*it)));
        let mut seen = FxHashSet::default();
        while let Some(func) = self.callees.pop() {
            if seen.insert(func) {
                self.meet(func, |_| true);
            }
        }
        (!self.meets_region).then_some(self.loops)
    }

    /// Runs the rest of a function from a statement on, and the rest of its callers.
    fn go_on_from(
        &mut self,
        func: Func,
        is_start: &dyn Fn(&Statement) -> bool,
        returned_from: &mut FxHashSet<Func>,
    ) -> Option<()> {
        let program = self.program;
        let mut has_begun = program.usage().has_landings(func);
        self.meet(func, |statement| {
            has_begun |= is_start(statement)
                || matches!(statement, Statement::Loop(_))
                    && has(std::slice::from_ref(statement), is_start);
            has_begun
        });
        if !program.is_main(func) && returned_from.insert(func) {
            for (caller, call) in program.calls().all_calls_to(func)? {
                let is_call =
                    |it: &Statement| matches!(it, Statement::Call(it) if std::ptr::eq(it, *call));
                self.go_on_from(*caller, &is_call, returned_from)?;
            }
        }
        Some(())
    }

    /// `is_run` is asked of each statement in the order of the IR.
    fn meet(&mut self, func: Func, mut is_run: impl FnMut(&Statement) -> bool) {
        Node::walk_block(self.program.body(func), &mut |node| match node {
            Node::Statement(statement) if is_run(statement) => match statement {
                Statement::Loop(found) => {
                    self.meets_region |= found.directive.is_some();
                    self.loops.push((func, found.id));
                }
                Statement::Effect(Effect::Region, _) => self.meets_region = true,
                Statement::Call(call) => {
                    self.callees.extend(self.program.callee(func.unit, call.callee))
                }
                _ => {}
            },
            _ => {}
        });
    }
}

fn site_of(statement: &Statement) -> Option<Site> {
    match statement {
        Statement::Loop(found) => Some(found.site),
        Statement::Call(call) => Some(call.site),
        Statement::Effect(_, site) => Some(*site),
        _ => None,
    }
}

fn has(code: &[Statement], is_wanted: &dyn Fn(&Statement) -> bool) -> bool {
    let mut found = false;
    Node::walk_block(code, &mut |node| {
        found |= matches!(node, Node::Statement(it) if is_wanted(it))
    });
    found
}
