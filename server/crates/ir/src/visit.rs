//! A walk over every node of the IR, for passes that need no order or state.

use crate::{Effect, Expr, Jump, Limit, Loop, Place, Statement};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Statement(&'a Statement),
    Expr(&'a Expr),
    Place(&'a Place),
}

impl<'a> Node<'a> {
    pub fn walk_block(block: &'a [Statement], visit: &mut impl FnMut(Node<'a>)) {
        block.iter().for_each(|statement| Node::Statement(statement).walk(visit));
    }

    /// Walks what a loop repeats: all but its setup.
    pub fn walk_iteration(repeated: &'a Loop, visit: &mut impl FnMut(Node<'a>)) {
        Self::walk_block(&repeated.test, visit);
        if let Some(counter) = &repeated.counter {
            Node::Place(&counter.variable.place).walk(visit);
            Node::Expr(&counter.bound).walk(visit);
            Node::Expr(&counter.step).walk(visit);
        }
        Self::walk_block(&repeated.body, visit);
        Self::walk_block(&repeated.latch, visit);
    }

    /// Walks what gives a loop its range.
    pub fn walk_range(repeated: &'a Loop, visit: &mut impl FnMut(Node<'a>)) {
        Self::walk_block(&repeated.setup, visit);
        Self::walk_block(&repeated.test, visit);
        if let Some(counter) = &repeated.counter {
            Node::Expr(&counter.bound).walk(visit);
            Node::Expr(&counter.step).walk(visit);
        }
    }

    /// Visits this node, then all below it.
    pub fn walk(self, visit: &mut impl FnMut(Node<'a>)) {
        visit(self);
        match self {
            Node::Statement(statement) => walk_statement(statement, visit),
            Node::Expr(expr) => walk_expr(expr, visit),
            Node::Place(Place::Variable(_)) => {}
            Node::Place(Place::Deref(pointer)) => Node::Expr(pointer).walk(visit),
            Node::Place(Place::Element(base, index)) => {
                Node::Place(base).walk(visit);
                Node::Expr(index).walk(visit);
            }
            Node::Place(Place::Field(base, _) | Place::Owned(base, _) | Place::Part(base, _)) => {
                Node::Place(base).walk(visit);
            }
        }
    }
}

fn walk_statement<'a>(statement: &'a Statement, visit: &mut impl FnMut(Node<'a>)) {
    match statement {
        Statement::Assign { target, value, .. } | Statement::Accumulate { target, value, .. } => {
            Node::Place(&target.place).walk(visit);
            Node::Expr(value).walk(visit);
        }
        Statement::Evaluate(value) | Statement::Jump(Jump::Return(Some(value)), _) => {
            Node::Expr(value).walk(visit)
        }
        Statement::Call(call) => {
            call.arguments.iter().for_each(|argument| Node::Expr(argument).walk(visit))
        }
        Statement::If { condition, then, otherwise } => {
            Node::Expr(condition).walk(visit);
            Node::walk_block(then, visit);
            Node::walk_block(otherwise, visit);
        }
        Statement::Loop(nested) => {
            Node::walk_block(&nested.setup, visit);
            Node::walk_iteration(nested, visit);
        }
        Statement::Labelled(_, block) | Statement::Synchronized(block) => {
            Node::walk_block(block, visit)
        }
        Statement::Effect(Effect::Draw { generator: Some(generator), .. }, _) => {
            Node::Place(&generator.place).walk(visit)
        }
        Statement::Effect(Effect::Message(message), _) => {
            message.expressions().for_each(|expr| Node::Expr(expr).walk(visit))
        }
        Statement::Relocate(place) => Node::Place(place).walk(visit),
        Statement::Declare(_)
        | Statement::Jump(..)
        | Statement::Effect(..)
        | Statement::Landing(_) => {}
    }
}

fn walk_expr<'a>(expr: &'a Expr, visit: &mut impl FnMut(Node<'a>)) {
    let operands: &[&'a Expr] = match expr {
        Expr::Int(_) | Expr::Literal(_) => return,
        Expr::Load(access) => return Node::Place(&access.place).walk(visit),
        Expr::AddressOf(place) => return Node::Place(place).walk(visit),
        Expr::Unknown(_, operands) | Expr::Pure(_, _, operands) | Expr::Allocate(operands) => {
            return operands.iter().for_each(|operand| Node::Expr(operand).walk(visit));
        }
        Expr::Not(operand) | Expr::Convert(_, _, operand) => &[operand],
        Expr::Offset(left, right)
        | Expr::Distance(left, right)
        | Expr::Binary(_, _, left, right)
        | Expr::Compare(_, _, left, right) => &[left, right],
        Expr::Checked(check) => match &check.limit {
            Limit::Below(length) => &[&check.value, length],
            Limit::Memory | Limit::Unknown => &[&check.value],
        },
        Expr::Select(condition, then, otherwise) => &[condition, then, otherwise],
    };
    operands.iter().for_each(|operand| Node::Expr(operand).walk(visit));
}
