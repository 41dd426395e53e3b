//! Checks the statements that would run in lock step, and the arrays that they use.

use looplens_ir::kernel::{Expr, ExprKind, Function, Space, Statement, StatementKind, Type};
use looplens_source::Span;

use crate::shape::{LaneShape, Obstacle, Shapes};
use crate::wording;

pub struct LockStep<'s, 'a> {
    shapes: &'s Shapes<'a>,
    /// Each element that is used, and whether it is written.
    pub accesses: Vec<(&'a Expr, bool)>,
    pub sums: Vec<&'a Expr>,
    updates: Vec<Span>,
}

/// Two elements, whose stretches of memory over all the lanes must not overlap.
#[derive(Debug)]
pub struct Separation<'a> {
    pub elements: [&'a Expr; 2],
    /// They may also be one element, since each lane then has its own.
    pub may_coincide: bool,
}

impl<'s, 'a> LockStep<'s, 'a> {
    pub fn new(shapes: &'s Shapes<'a>) -> Self {
        Self { shapes, accesses: Vec::new(), sums: Vec::new(), updates: Vec::new() }
    }

    pub fn statement(&mut self, statement: &'a Statement) -> Result<(), Obstacle> {
        match &statement.kind {
            StatementKind::Block(list) => list.iter().try_for_each(|inner| self.statement(inner)),
            StatementKind::Declare(all) => all.iter().try_for_each(|(variable, value)| {
                self.declaration(statement, *variable, value.as_ref())
            }),
            StatementKind::Evaluate(expr) => self.assignment(expr),
            StatementKind::If { condition, then, otherwise } => {
                self.uniform(condition, wording::DIVERGENT_BRANCH)?;
                [&**then]
                    .into_iter()
                    .chain(otherwise.as_deref())
                    .try_for_each(|branch| self.statement(branch))
            }
            StatementKind::Loop(inner) if inner.is_for => {
                inner
                    .condition
                    .iter()
                    .try_for_each(|condition| self.uniform(condition, wording::DIVERGENT_BRANCH))?;
                inner.setup.iter().try_for_each(|setup| self.statement(setup))?;
                inner.step.iter().try_for_each(|step| self.assignment(step))?;
                self.statement(&inner.body)
            }
            _ => Err(Obstacle::at(statement.span, wording::NO_VECTOR_FORM)),
        }
    }

    fn declaration(
        &mut self,
        whole: &Statement,
        variable: usize,
        value: Option<&'a Expr>,
    ) -> Result<(), Obstacle> {
        value.map(|value| self.read(value)).transpose()?;
        let is_vector = self.shapes.of_variable(variable) == LaneShape::Vector;
        match self.shapes.module.variables[variable].ty.number() {
            Some(number) if number.lanes == 1 => {}
            _ => return Err(Obstacle::at(whole.span, wording::NOT_A_SCALAR)),
        }
        value
            .filter(|_| is_vector)
            .map_or(Ok(()), |value| self.shapes.as_vector(value, &[]).map(drop))
    }

    fn read(&mut self, expr: &'a Expr) -> Result<LaneShape, Obstacle> {
        expr.walk(&mut |part| {
            self.accesses.extend((part.kind == ExprKind::Element).then_some((part, false)))
        });
        self.shapes.of(expr)
    }

    pub fn uniform(&mut self, expr: &'a Expr, why: &'static str) -> Result<(), Obstacle> {
        match self.read(expr) {
            Ok(LaneShape::Uniform) => Ok(()),
            _ => Err(Obstacle::at(expr.span, why)),
        }
    }

    fn assignment(&mut self, expr: &'a Expr) -> Result<(), Obstacle> {
        let (ExprKind::Assign(operator), [target, value @ ..]) = (&expr.kind, &expr.operands[..])
        else {
            return self.shapes.of(expr).and(Err(Obstacle::at(expr.span, wording::NO_VECTOR_FORM)));
        };
        let target = target.bare();
        let shape = self.read(target)?;
        value.first().map(|value| self.read(value)).transpose()?;
        let is_own = target.variable().is_some_and(|variable| self.shapes.own.contains(&variable));
        if is_own && shape != LaneShape::Vector {
            // In a loop, equal subscripts must mean equal elements.
            let changes = Obstacle::at(expr.span, wording::CHANGES_SCALAR);
            return if self.shapes.merges_items { Ok(()) } else { Err(changes) };
        }
        self.shapes.as_vector(target, value)?;
        self.accesses.extend((target.kind == ExprKind::Element).then_some((target, true)));
        if is_own || (target.kind == ExprKind::Element && shape == LaneShape::Vector) {
            return Ok(());
        }
        let (own, added) = (target.ty.number(), value.first().and_then(|value| value.ty.number()));
        let is_sum = !self.shapes.merges_items
            && shape == LaneShape::Uniform
            && matches!(operator, Some("+" | "-"))
            && own.zip(added).is_some_and(|(own, added)| own.common(added) == own)
            && matches!(target.kind, ExprKind::Variable(_) | ExprKind::Element);
        let mut is_fixed = true;
        target.walk(&mut |part| {
            is_fixed &= part.variable().is_none_or(|it| !self.shapes.own.contains(&it))
        });
        if !(is_sum && is_fixed) {
            return Err(Obstacle::at(target.span, wording::SHARED_TARGET));
        }
        self.updates.push(target.span);
        if !self.sums.iter().any(|sum| sum.is_same(target)) {
            self.sums.push(target);
        }
        Ok(())
    }

    /// A sum is not whole until the loop ends, so nothing in the loop may read it.
    pub fn sums_stand_alone(&self, bound: &Expr, body: &Statement) -> Result<(), Obstacle> {
        let mut reader = None;
        let mut look = |expr: &Expr| {
            let reads = self.sums.iter().any(|sum| sum.is_same(expr))
                && !self.updates.contains(&expr.bare().span);
            reader = reader.or(reads.then_some(expr.span));
        };
        bound.walk(&mut look);
        body.walk_expressions(&mut look);
        reader.map_or(Ok(()), |span| Err(Obstacle::at(span, wording::READS_PARTIAL_SUM)))
    }

    /// Each array that is written must be used at that one index. Gives the pairs of elements that
    /// would break this if their parameters shared memory.
    pub fn arrays(&self, kernel: &Function) -> Result<Vec<Separation<'a>>, Obstacle> {
        let mut moved = Vec::new();
        kernel.body.walk_expressions(&mut |expr| {
            if matches!(expr.kind, ExprKind::Assign(_) | ExprKind::Unary("&")) {
                moved.extend(expr.operands[0].variable());
            }
        });
        let array = |access: &Expr| {
            let found = access.operands[0]
                .variable()
                .filter(|it| kernel.parameters.contains(it) && !moved.contains(it));
            found.ok_or(Obstacle::at(access.operands[0].span, wording::NOT_A_PARAMETER))
        };
        let variables = &self.shapes.module.variables;
        let mut separations: Vec<Separation> = Vec::new();
        for &(written, _) in self.accesses.iter().filter(|(_, writes)| *writes) {
            for &(other, _) in &self.accesses {
                let (a, b) = (array(written)?, array(other)?);
                if a == b && !written.is_same(other) {
                    return Err(Obstacle::at(other.span, wording::NEIGHBOUR_WRITES));
                }
                let may_be_one = a != b
                    && !variables[a].is_exclusive
                    && !variables[b].is_exclusive
                    && space(written) == space(other);
                let is_known = |known: &Separation| {
                    let has = |element: &Expr| known.elements.iter().any(|it| it.is_same(element));
                    has(written) && has(other)
                };
                if may_be_one && !separations.iter().any(is_known) {
                    let may_coincide = written.ty.bytes() == other.ty.bytes()
                        && [written, other].iter().all(|it| self.shapes.has(it, LaneShape::Vector));
                    separations.push(Separation { elements: [written, other], may_coincide });
                }
            }
        }
        Ok(separations)
    }
}

fn space(access: &Expr) -> Option<Space> {
    if let Type::Pointer(space, _) = access.operands[0].ty { Some(space) } else { None }
}
