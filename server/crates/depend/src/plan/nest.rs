//! Facts about a loop's nest that shape its fix: how even the work is, and what is parallel already.

use looplens_ir::{Expr, Node, Site, Statement};
use looplens_symbolic::NoteKind;

use crate::traced::TracedLoop;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    Even,
    /// An inner trip count grows or shrinks with the counter.
    Triangular,
    /// An inner trip count depends on the data.
    Irregular,
}

/// How a loop stands to code that is parallel already.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nesting {
    Inside,
    /// Its function is called from a parallel loop.
    Called,
    /// The code at this site, within the loop, is parallel.
    Around(Site),
}

pub(super) fn workload(traced: &TracedLoop) -> Workload {
    let (symbols, own) = (&traced.cx.symbols, traced.trace.pass.iteration);
    let inner = traced.trace.passes.iter().filter(|pass| symbols.born(**pass) > symbols.born(own));
    let mut workload = Workload::Even;
    for record in inner.map(|pass| &traced.cx.loops[pass]) {
        let is_regular =
            |last: &&_| record.is_complete && symbols.data_in(last, traced.start()).is_none();
        match record.last.as_ref().filter(is_regular) {
            Some(last) if last.mentions(own) => workload = Workload::Triangular,
            Some(_) => {}
            None => return Workload::Irregular,
        }
    }
    let is_unmeasured = traced.trace.notes.iter().any(|note| note.kind == NoteKind::Unmeasured);
    if is_unmeasured { Workload::Irregular } else { workload }
}

pub(super) fn nesting(traced: &TracedLoop) -> Option<Nesting> {
    if traced.ir_loop.in_region {
        Some(Nesting::Inside)
    } else if traced.cx.program.calls().is_called_in_parallel(traced.func) {
        Some(Nesting::Called)
    } else {
        traced.parallel_code().map(Nesting::Around)
    }
}

/// The body is one loop whose header uses nothing that this loop changes.
pub(crate) fn is_rectangular(traced: &TracedLoop) -> bool {
    let [Statement::Loop(inner)] = &traced.ir_loop.body[..] else { return false };
    let Some(counter) = inner.counter.as_ref().filter(|_| inner.test.is_empty()) else {
        return false;
    };
    let writes: Vec<_> = traced.events().filter(|(_, event)| event.writes).collect();
    let mut is_fixed = true;
    let mut check = |node| match node {
        Node::Expr(Expr::Load(access)) => {
            let mut reads =
                traced.events().filter(|(_, it)| !it.writes && it.at.site == access.site);
            is_fixed &=
                reads.all(|(_, read)| writes.iter().all(|(_, it)| !traced.may_touch(read, it)));
        }
        Node::Statement(Statement::Call(_) | Statement::Effect(..)) => is_fixed = false,
        _ => {}
    };
    Node::walk_block(&inner.setup, &mut check);
    Node::Expr(&counter.bound).walk(&mut check);
    Node::Expr(&counter.step).walk(&mut check);
    is_fixed
}
