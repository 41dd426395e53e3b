//! The parts of a loop's body, which are its statements as the user wrote them.

use looplens_ir::{
    BodyPart, BodyPartKind, Expr, Loop, Node, Site, Statement, Storage, ValueType, VariableId,
};

use crate::judge::Judge;

pub fn holds(part: &BodyPart, site: Site) -> bool {
    part.site.file == site.file && part.site.span.encloses(site.span)
}

/// The loop that a part of a body is, if it is a counted one.
pub fn loop_of<'a>(outer: &'a Loop, part: &BodyPart) -> Option<&'a Loop> {
    let found = outer.body.iter().rev().find_map(|statement| match statement {
        Statement::Loop(inner) if part.site.span.encloses(inner.site.span) => Some(&**inner),
        _ => None,
    });
    found.filter(|inner| part.kind == BodyPartKind::Loop && inner.counter.is_some())
}

/// The loop, and each that is the whole body of the one before.
pub fn perfect_nest(outer: &Loop) -> Vec<&Loop> {
    let nest = std::iter::successors(Some(outer), |outer| match &outer.parts[..] {
        [only] => loop_of(outer, only),
        _ => None,
    });
    nest.collect()
}

/// The reads of a declaration whose variables keep the values that it gives them.
pub fn repeatable_reads(
    Judge { traced, roles, .. }: &Judge,
    part: &BodyPart,
) -> Option<Vec<usize>> {
    let unit = traced.unit();
    let is_own = |id: VariableId| holds(part, unit.variable(id).site);
    let (mut is_repeatable, mut unset) = (true, Vec::new());
    Node::walk_iteration(traced.ir_loop, &mut |node| {
        is_repeatable &= match node {
            Node::Statement(Statement::Declare(id)) if is_own(*id) => {
                unset.extend((unit.variable(*id).storage == Storage::Automatic).then_some(*id));
                traced.is_register(traced.var(*id))
            }
            Node::Statement(
                Statement::Assign { target, site, .. } | Statement::Accumulate { target, site, .. },
            ) => {
                let variable = target.place.variable().filter(|id| is_own(*id));
                unset.retain(|id| Some(*id) != variable);
                let mut allocates = false;
                node.walk(&mut |it| allocates |= matches!(it, Node::Expr(Expr::Allocate(_))));
                variable.is_some() == holds(part, *site) && !(variable.is_some() && allocates)
            }
            Node::Statement(Statement::Call(call)) if holds(part, call.site) => {
                call.result.is_some_and(|id| is_number(&unit.variable(id).ty))
            }
            _ => true,
        }
    });
    let events = traced.events().filter(|(_, it)| holds(part, it.at.site));
    let events: Vec<_> = events.filter(|(at, it)| it.writes || !roles.has(*at)).collect();
    (is_repeatable && unset.is_empty() && events.iter().all(|(_, event)| !event.writes))
        .then(|| events.iter().map(|(index, _)| *index).collect())
}

pub fn is_number(ty: &ValueType) -> bool {
    matches!(ty, ValueType::Int(_) | ValueType::Float { .. })
}
