//! What each expression of a kernel becomes when neighbouring items run as the lanes of a vector.

use looplens_ir::kernel::{
    Expr, ExprKind, Module, Number, NumberKind, Space, Statement, StatementKind, Type,
};
use looplens_source::Span;
use rustc_hash::FxHashMap;

use crate::wording;

/// The lanes of the vectors.
pub const WIDTH: u8 = 4;

/// Built-in functions whose vector forms give the same bits.
const EXACT: &str =
    "ceil clamp copysign fabs floor fma fmax fmin mad max min rint round sqrt trunc";
/// Those that OpenCL specifies only to within a few units in the last place.
const APPROXIMATE: &str = "acos asin atan atan2 cbrt cos cosh erf erfc exp exp10 exp2 expm1 fmod hypot \
    log log10 log1p log2 mix native_cos native_divide native_exp native_log native_recip native_rsqrt \
    native_sin native_sqrt pow powr rsqrt sin sinh tan tanh";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LaneShape {
    /// The same in every lane.
    Uniform,
    /// An integer that is one more in each lane. It stays a scalar, with the first lane's value.
    Consecutive,
    Vector,
}

/// Why the lanes cannot run in lock step.
#[derive(Clone, Copy, Debug)]
pub struct Obstacle {
    /// The text that stands in the way, unless it is the whole kernel or loop.
    pub span: Option<Span>,
    /// What is said of that text: "takes an address".
    pub clause: &'static str,
}

impl Obstacle {
    pub(crate) fn at(span: Span, clause: &'static str) -> Self {
        Self { span: Some(span), clause }
    }

    pub(crate) fn whole(clause: &'static str) -> Self {
        Self { span: None, clause }
    }
}

#[derive(Debug)]
pub struct Shapes<'a> {
    pub module: &'a Module,
    /// Those that are missing are uniform.
    variables: FxHashMap<usize, LaneShape>,
    /// The variables that the lanes declare.
    pub(crate) own: Vec<usize>,
    /// Each value that is given to a variable, with the operator that combines it.
    assignments: Vec<(usize, Option<&'static str>, Option<&'a Expr>)>,
    /// The lanes are work-items, and not the iterations of a loop.
    pub(crate) merges_items: bool,
}

impl<'a> Shapes<'a> {
    /// The lanes are the values of `counter`, or else work-items. Each variable of the region gets
    /// the least shape that holds all that is assigned to it.
    pub(crate) fn new(module: &'a Module, region: &'a Statement, counter: Option<usize>) -> Self {
        let (mut own, mut assignments) = (Vec::new(), Vec::new());
        region.walk(&mut |statement| {
            if let StatementKind::Declare(all) = &statement.kind {
                own.extend(all.iter().map(|(variable, _)| *variable));
                assignments.extend(
                    all.iter().filter_map(|(it, value)| Some((*it, None, Some(value.as_ref()?)))),
                );
            }
        });
        region.walk_expressions(&mut |expr| {
            if let (ExprKind::Assign(operator), [target, value @ ..]) =
                (&expr.kind, &expr.operands[..])
            {
                assignments.extend(target.variable().map(|it| (it, *operator, value.first())));
            }
        });
        let variables =
            counter.map(|counter| (counter, LaneShape::Consecutive)).into_iter().collect();
        let mut shapes =
            Self { module, variables, own, assignments, merges_items: counter.is_none() };
        while let Some((variable, wider)) = (shapes.own.iter())
            .map(|variable| (*variable, shapes.needed_by(*variable)))
            .find(|(variable, needed)| *needed > shapes.of_variable(*variable))
        {
            shapes.variables.insert(variable, wider);
        }
        shapes
    }

    fn needed_by(&self, variable: usize) -> LaneShape {
        let given = self.assignments.iter().filter(|(target, ..)| *target == variable);
        let shape = |value: &Option<&Expr>| {
            value.map_or(LaneShape::Uniform, |it| self.of(it).unwrap_or(LaneShape::Vector))
        };
        let given: Vec<_> = given.map(|(_, operator, value)| (*operator, shape(value))).collect();
        let stays_consecutive = |step: &_| {
            matches!(step, (None, LaneShape::Consecutive) | (Some("+" | "-"), LaneShape::Uniform))
        };
        if given.iter().all(|(_, shape)| *shape == LaneShape::Uniform) {
            LaneShape::Uniform
        } else if given.iter().all(stays_consecutive)
            && self.module.variables[variable].ty.number().is_some_and(is_index)
        {
            LaneShape::Consecutive
        } else {
            LaneShape::Vector
        }
    }

    /// It is the work-item's own number, or a variable that holds nothing else.
    pub(crate) fn is_plain_item(&self, expr: &Expr) -> bool {
        let is_call = |expr: &Expr| match (&expr.bare().kind, &expr.bare().operands[..]) {
            (ExprKind::Cast, [inner]) => self.is_item(inner.bare()),
            _ => self.is_item(expr.bare()),
        };
        let mut given =
            self.assignments.iter().filter(|(target, ..)| Some(*target) == expr.variable());
        is_call(expr)
            || (expr.variable().is_some()
                && given
                    .all(|(_, operator, value)| operator.is_none() && value.is_some_and(is_call)))
    }

    /// The value that a variable of the lanes is declared with, if that does not name the variable.
    pub fn first_value(&self, variable: usize) -> Option<&'a Expr> {
        let (.., value) = self.assignments.iter().find(|(target, ..)| *target == variable)?;
        let mut is_sound = self.own.contains(&variable);
        (*value)?.walk(&mut |part| is_sound &= part.variable() != Some(variable));
        value.filter(|_| is_sound)
    }

    pub fn of_variable(&self, variable: usize) -> LaneShape {
        self.variables.get(&variable).copied().unwrap_or(LaneShape::Uniform)
    }

    /// It is the call that tells merged work-items apart.
    pub fn is_item(&self, expr: &Expr) -> bool {
        self.merges_items
            && matches!(&expr.kind, ExprKind::Call(name) if &**name == "get_global_id")
            && expr.operands.first().and_then(Expr::constant) == Some(0)
    }

    pub fn of(&self, expr: &Expr) -> Result<LaneShape, Obstacle> {
        let refuse = |why| Err(Obstacle::at(expr.span, why));
        let inner = match (&expr.kind, &expr.operands[..]) {
            (ExprKind::Variable(variable), _) => return Ok(self.of_variable(*variable)),
            (ExprKind::Opaque, _) => return refuse(wording::NOT_UNDERSTOOD),
            (ExprKind::Assign(_), _) => return refuse(wording::NESTED_ASSIGNMENT),
            (ExprKind::Unary("&"), _) => return refuse(wording::TAKES_ADDRESS),
            (ExprKind::Call(_), _) if self.is_item(expr) => return Ok(LaneShape::Consecutive),
            (ExprKind::Call(name), _) => {
                self.check_call(expr, name).and_then(|()| self.all(&expr.operands))?
            }
            (ExprKind::Select, [condition, arms @ ..]) => {
                [vec![self.of_condition(expr, condition)?], self.all(arms)?].concat()
            }
            (_, operands) => self.all(operands)?,
        };
        let is_index = |expr: &Expr| expr.ty.number().is_some_and(is_index);
        use LaneShape::{Consecutive, Uniform};
        match (&expr.kind, &inner[..]) {
            _ if inner.iter().all(|shape| *shape == Uniform) => Ok(Uniform),
            (ExprKind::Parentheses, [only]) => Ok(*only),
            // A name that the build defines must be an integer if the sum ends up in an index.
            (ExprKind::Binary("+"), [Consecutive, Uniform] | [Uniform, Consecutive])
            | (ExprKind::Binary("-"), [Consecutive, Uniform])
                if is_index(expr) || expr.ty == Type::Unknown =>
            {
                Ok(Consecutive)
            }
            (ExprKind::Cast, [Consecutive]) if is_index(expr) => Ok(Consecutive),
            (ExprKind::Element, [Uniform, Consecutive]) => match &expr.operands[0].ty {
                Type::Pointer(Space::Global | Space::Constant, _) => self.as_vector(expr, &[]),
                _ => refuse(wording::NOT_GLOBAL),
            },
            (ExprKind::Element, _) => refuse(wording::NOT_CONSECUTIVE),
            (ExprKind::Binary("+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>"), _)
            | (ExprKind::Unary("-" | "+" | "~") | ExprKind::Call(_), _)
            | (ExprKind::Cast, [_]) => self.as_vector(expr, &expr.operands),
            (ExprKind::Select, _) => self.as_vector(expr, &expr.operands[1..]),
            _ => refuse(wording::NO_VECTOR_FORM),
        }
    }

    pub(crate) fn has(&self, expr: &Expr, shape: LaneShape) -> bool {
        self.of(expr).is_ok_and(|found| found == shape)
    }

    fn all(&self, operands: &[Expr]) -> Result<Vec<LaneShape>, Obstacle> {
        operands.iter().map(|operand| self.of(operand)).collect()
    }

    pub(crate) fn as_vector(&self, expr: &Expr, operands: &[Expr]) -> Result<LaneShape, Obstacle> {
        let odd =
            operands.iter().chain([expr]).find(|part| part.ty.number().is_none_or(|n| n.lanes > 1));
        match odd.map(|odd| (odd.span, odd.ty.number())) {
            Some((span, Some(_))) => Err(Obstacle::at(span, wording::ALREADY_VECTOR)),
            Some((span, None)) => Err(Obstacle::at(span, wording::UNKNOWN_TYPE)),
            None => Ok(LaneShape::Vector),
        }
    }

    fn check_call(&self, call: &Expr, name: &str) -> Result<(), Obstacle> {
        let is_in = |list: &str| list.split_whitespace().any(|known| known == name);
        let is_own = self.module.functions.iter().any(|function| *function.name == *name);
        let dimension = call.operands.first().and_then(Expr::constant);
        let why = match name {
            _ if is_own => wording::OWN_FUNCTION,
            _ if is_in(EXACT) || is_in(APPROXIMATE) => return Ok(()),
            _ if !name.starts_with("get_") => wording::NO_VECTOR_FORM,
            "get_global_id" | "get_global_size" if dimension.is_some() => return Ok(()),
            _ if dimension.is_some_and(|dimension| dimension > 0) => return Ok(()),
            _ if self.merges_items => wording::USES_WORK_GROUP,
            _ => return Ok(()),
        };
        Err(Obstacle::at(call.span, why))
    }

    /// A vector choice computes both arms, and needs a mask whose elements are as wide as theirs.
    fn of_condition(&self, choice: &Expr, condition: &Expr) -> Result<LaneShape, Obstacle> {
        let test = condition.bare();
        let (ExprKind::Binary("<" | "<=" | ">" | ">=" | "==" | "!="), [left, right]) =
            (&test.kind, &test.operands[..])
        else {
            return match self.of(condition)? {
                LaneShape::Uniform => Ok(LaneShape::Uniform),
                _ => Err(Obstacle::at(condition.span, wording::NOT_A_COMPARISON)),
            };
        };
        if self.all(&test.operands)? == [LaneShape::Uniform; 2] {
            return Ok(LaneShape::Uniform);
        }
        self.as_vector(choice, &test.operands)?;
        let compared = left.ty.number().zip(right.ty.number()).map(|(a, b)| a.common(b).bytes);
        let (mut read, mut risky) = (Vec::new(), None);
        test.walk(&mut |part| read.push(part));
        for arm in &choice.operands[1..] {
            arm.walk(&mut |part| {
                let divides = matches!(part.kind, ExprKind::Binary("/" | "%")) && !is_float(part);
                let reads =
                    part.kind == ExprKind::Element && !read.iter().any(|it| it.is_same(part));
                risky = risky.or((divides || reads).then_some(part.span));
            });
        }
        match risky {
            Some(span) => Err(Obstacle::at(span, wording::CONDITIONAL)),
            None if compared == choice.ty.number().map(|number| number.bytes) => {
                Ok(LaneShape::Vector)
            }
            None => Err(Obstacle::at(choice.span, wording::MASK_OF_OTHER_SIZE)),
        }
    }

    /// It calls a function whose vector form may round differently.
    pub(crate) fn is_approximate(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Call(name) if APPROXIMATE.split_whitespace().any(|it| it == &**name))
            && self.has(expr, LaneShape::Vector)
    }
}

/// An integer type that holds any index.
pub(crate) fn is_index(number: Number) -> bool {
    number.kind != NumberKind::Float && number.bytes >= 4 && number.lanes == 1
}

pub(crate) fn is_float(expr: &Expr) -> bool {
    expr.ty.number().is_some_and(|number| number.kind == NumberKind::Float)
}
