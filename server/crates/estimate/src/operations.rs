//! Counts what an iteration computes, by class of instruction.

use looplens_ir::{BinaryOp, Expr, ValueType};
use looplens_model::Operations;
use looplens_symbolic::{MemoryOp, Op};
use rustc_hash::FxHashSet;

use crate::WorkTable;

/// The library functions of floats that are a single cheap instruction, or a few.
const CHEAP: &str = "abs fabs floor ceil round rint nearbyint trunc fract signum copysign min max \
    clamp round_ties_even to_degrees to_radians midpoint";

impl WorkTable<'_, '_, '_> {
    pub(crate) fn operations(&self, level: usize) -> Operations {
        let mut seen = FxHashSet::default();
        let counts =
            self.nest.loops[level].own.iter().map(|(at, share)| match &self.dataflow[*at].op {
                Op::Memory(access) if !seen.insert((&access.location, access.writes)) => {
                    Operations::default()
                }
                op => self.cost(level, op) * *share,
            });
        let counted = u8::from(self.nest.loops[level].repeated.counter.is_some()).into();
        counts.fold(
            Operations { integer: counted, branch: counted, ..Operations::default() },
            |a, b| a + b,
        )
    }

    pub(crate) fn cost(&self, level: usize, op: &Op) -> Operations {
        let mut cost = Operations::default();
        match op {
            &Op::Compute { expr, is_affine } => return computing(expr, is_affine),
            Op::Memory(access) if !self.moves(level, access) => {}
            Op::Memory(access) if access.writes => cost.store = 1.0,
            Op::Memory(_) => cost.load = 1.0,
            Op::Combine(ValueType::Float { .. }) => cost.float_add = 1.0,
            Op::Combine(_) => cost.integer = 1.0,
            Op::Compare => cost.branch = 1.0,
            Op::Fork { .. } => cost.data_branch = 1.0,
            Op::Draw => cost.maths_call = 1.0,
            Op::InputOutput => cost.input_output = 1.0,
            _ => {}
        }
        cost
    }

    /// A cell that the loop never leaves is kept in a register.
    fn moves(&self, level: usize, access: &MemoryOp) -> bool {
        access.appends || self.location_varies(&access.location, level)
    }

    pub(crate) fn unseen_calls(&self, level: usize) -> Vec<String> {
        let mut calls = Vec::new();
        for (at, share) in &self.nest.loops[level].own {
            let call = match &self.dataflow[*at].op {
                Op::Call(callee) => format!("{callee}()"),
                Op::Opaque(Some(callee)) => callee.to_string(),
                _ => continue,
            };
            if *share > 0.0 && !calls.contains(&call) {
                calls.push(call);
            }
        }
        calls
    }
}

fn computing(expr: &Expr, is_affine: bool) -> Operations {
    use BinaryOp::*;
    let mut cost = Operations::default();
    match expr {
        Expr::Binary(op, ValueType::Float { .. }, left, right) => match op {
            // A minus sign, or arithmetic on constants.
            _ if is_constant(left) && is_constant(right) => {}
            Add | Subtract => cost.float_add = 1.0,
            Multiply => cost.float_multiply = 1.0,
            Divide => cost.float_divide = 1.0,
            Remainder => cost.maths_call = 1.0,
            _ => cost.integer = 1.0,
        },
        Expr::Binary(Divide | Remainder, _, _, divisor) => match **divisor {
            Expr::Int(by) if by.count_ones() == 1 => cost.integer = 1.0,
            Expr::Int(_) => (cost.integer_multiply, cost.integer) = (1.0, 2.0),
            _ => cost.integer_divide = 1.0,
        },
        Expr::Binary(And | Or, ..) => {}
        Expr::Pure(name, ValueType::Float { .. }, operands) if !operands.is_empty() => {
            return calling(name, operands);
        }
        _ if is_affine => {}
        Expr::Binary(Multiply, ..) => cost.integer_multiply = 1.0,
        Expr::Convert(_, _, operand) if is_constant(operand) => {}
        Expr::Convert(ValueType::Float { .. }, ..)
        | Expr::Convert(_, ValueType::Float { .. }, _) => cost.integer = 1.0,
        Expr::Binary(..) | Expr::Select(..) => cost.integer = 1.0,
        Expr::Pure(_, _, operands) if !operands.is_empty() => cost.integer = 1.0,
        _ => {}
    }
    cost
}

fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Int(_) | Expr::Literal(_) => true,
        Expr::Convert(_, _, operand) => is_constant(operand),
        Expr::Binary(_, _, left, right) => is_constant(left) && is_constant(right),
        _ => false,
    }
}

fn calling(name: &str, operands: &[Expr]) -> Operations {
    let name = name.rsplit("::").next().unwrap_or(name).trim_start_matches("__builtin_");
    let operands = if let [Expr::Unknown(_, inner)] = operands { inner } else { operands };
    let is = |names: &str| {
        names.split_whitespace().any(|it| it == name || Some(it) == name.strip_suffix(['f', 'l']))
    };
    let is_square = match operands.last() {
        Some(Expr::Literal(text)) => text.trim_end_matches(['f', '0']) == "2.",
        last => last == Some(&Expr::Int(2)),
    };
    let mut cost = Operations::default();
    match () {
        _ if operands.iter().all(is_constant) => {}
        _ if is("sqrt") => cost.square_root = 1.0,
        _ if is("fma mul_add") => (cost.float_add, cost.float_multiply) = (1.0, 1.0),
        _ if is("recip") => cost.float_divide = 1.0,
        _ if is("pow powi") && is_square => cost.float_multiply = 1.0,
        _ if is("powi") => cost.float_multiply = 2.0,
        _ if is(CHEAP) => cost.integer = 1.0,
        _ => cost.maths_call = 1.0,
    }
    cost
}
