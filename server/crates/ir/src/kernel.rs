//! OpenCL kernels. They keep the shape of their text, because their fix rewrites each expression.

use looplens_source::Span;

use crate::Name;

#[derive(Debug, Default)]
pub struct Module {
    /// The kernels, and the functions that they may call.
    pub functions: Vec<Function>,
    /// The functions that were too long to lower.
    pub left_out: Vec<Span>,
    pub variables: Vec<Variable>,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub span: Span,
    pub is_kernel: bool,
    /// Indices into [`Module::variables`].
    pub parameters: Vec<usize>,
    pub body: Statement,
    /// Why the text may not be what the compiler sees, as a clause.
    pub doubt: Option<&'static str>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    pub is_exclusive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NumberKind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub kind: NumberKind,
    pub bytes: u8,
    /// 1 for a scalar.
    pub lanes: u8,
}

const NUMBERS: [(&str, NumberKind, u8); 10] = [
    ("char", NumberKind::Signed, 1),
    ("uchar", NumberKind::Unsigned, 1),
    ("short", NumberKind::Signed, 2),
    ("ushort", NumberKind::Unsigned, 2),
    ("int", NumberKind::Signed, 4),
    ("uint", NumberKind::Unsigned, 4),
    ("long", NumberKind::Signed, 8),
    ("ulong", NumberKind::Unsigned, 8),
    ("float", NumberKind::Float, 4),
    ("double", NumberKind::Float, 8),
];

impl Number {
    pub const INT: Self = Self { kind: NumberKind::Signed, bytes: 4, lanes: 1 };
    pub const FLOAT: Self = Self { kind: NumberKind::Float, bytes: 4, lanes: 1 };
    pub const SIZE: Self = Self { kind: NumberKind::Unsigned, bytes: 8, lanes: 1 };

    /// Reads `uint` or `float4`.
    pub fn named(name: &str) -> Option<Self> {
        let element = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let (_, kind, bytes) = NUMBERS.into_iter().find(|(known, ..)| *known == element)?;
        let lanes = match &name[element.len()..] {
            "" => 1,
            digits => digits.parse().ok().filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))?,
        };
        Some(Self { kind, bytes, lanes })
    }

    pub fn element_name(self) -> &'static str {
        let found =
            NUMBERS.iter().find(|(_, kind, bytes)| (*kind, *bytes) == (self.kind, self.bytes));
        found.map_or("int", |(name, ..)| name)
    }

    /// The type in which arithmetic on it is done.
    pub fn promoted(self) -> Self {
        if self.lanes == 1 && self.bytes < 4 { Self::INT } else { self }
    }

    /// The type of an operation on the two.
    pub fn common(self, other: Self) -> Self {
        let rank = |n: &Self| (n.lanes, n.kind == NumberKind::Float, n.bytes, n.kind);
        std::cmp::max_by_key(self.promoted(), other.promoted(), rank)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Constant,
    Local,
    Private,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Type {
    Number(Number),
    /// A pointer or an array.
    Pointer(Space, Box<Type>),
    /// Its fields, in order.
    Struct(Vec<(Name, Type)>),
    #[default]
    Unknown,
}

impl Type {
    pub fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// Without padding. A type that is not known is taken for a `float`.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Number(number) => u64::from(number.bytes * number.lanes.next_power_of_two()),
            Self::Pointer(..) => 8,
            Self::Struct(fields) => fields.iter().map(|(_, ty)| ty.bytes()).sum(),
            Self::Unknown => 4,
        }
    }
}

#[derive(Debug)]
pub struct Expr {
    pub span: Span,
    pub ty: Type,
    pub kind: ExprKind,
    pub operands: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// A literal, or a name that the kernel's build defines, with its value if that is an integer.
    Constant(Name, Option<i64>),
    Variable(usize),
    Parentheses,
    /// `pointer[index]`, or `*pointer` with one operand.
    Element,
    Member(Name),
    /// `-`, `+`, `~`, `!` or `&`.
    Unary(&'static str),
    Binary(&'static str),
    /// `target = value`, or `target += value` with its operator. `++` has no value.
    Assign(Option<&'static str>),
    Select,
    Cast,
    Call(Name),
    /// Not understood.
    Opaque,
}

impl Expr {
    pub fn bare(&self) -> &Self {
        match (&self.kind, &self.operands[..]) {
            (ExprKind::Parentheses, [inner]) => inner.bare(),
            _ => self,
        }
    }

    pub fn variable(&self) -> Option<usize> {
        if let ExprKind::Variable(variable) = self.bare().kind { Some(variable) } else { None }
    }

    /// The two are written alike, but for parentheses.
    pub fn is_same(&self, other: &Self) -> bool {
        let (a, b) = (self.bare(), other.bare());
        (&a.kind, &a.ty, a.operands.len()) == (&b.kind, &b.ty, b.operands.len())
            && a.kind != ExprKind::Opaque
            && a.operands.iter().zip(&b.operands).all(|(a, b)| a.is_same(b))
    }

    pub fn constant(&self) -> Option<i64> {
        if let ExprKind::Constant(_, value) = self.bare().kind { value } else { None }
    }

    /// Visits it, then all below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.walk(visit));
    }
}

#[derive(Debug)]
pub struct Statement {
    pub span: Span,
    pub kind: StatementKind,
}

#[derive(Debug)]
pub enum StatementKind {
    /// Each variable with its first value.
    Declare(Vec<(usize, Option<Expr>)>),
    Evaluate(Expr),
    Block(Vec<Statement>),
    If {
        condition: Expr,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
    },
    Loop(Box<Loop>),
    Return(Option<Expr>),
    /// A jump, a `switch` or a syntax error, with the statements inside it.
    Opaque(Vec<Statement>),
}

#[derive(Debug)]
pub struct Loop {
    pub is_for: bool,
    pub setup: Option<Statement>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Statement,
}

impl Statement {
    /// The statements of a block, or else this one.
    pub fn list(&self) -> &[Statement] {
        if let StatementKind::Block(list) = &self.kind { list } else { std::slice::from_ref(self) }
    }

    /// Visits it, then all the statements inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement)) {
        visit(self);
        let inside: Vec<&Statement> = match &self.kind {
            StatementKind::Block(list) | StatementKind::Opaque(list) => list.iter().collect(),
            StatementKind::If { then, otherwise, .. } => {
                [&**then].into_iter().chain(otherwise.as_deref()).collect()
            }
            StatementKind::Loop(found) => found.setup.iter().chain([&found.body]).collect(),
            StatementKind::Declare(_) | StatementKind::Evaluate(_) | StatementKind::Return(_) => {
                Vec::new()
            }
        };
        inside.into_iter().for_each(|statement| statement.walk(visit));
    }

    /// Visits every expression in it, however deep.
    pub fn walk_expressions<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.walk(&mut |statement| {
            let own: Vec<&Expr> = match &statement.kind {
                StatementKind::Declare(all) => {
                    all.iter().filter_map(|(_, value)| value.as_ref()).collect()
                }
                StatementKind::Evaluate(expr) | StatementKind::If { condition: expr, .. } => {
                    vec![expr]
                }
                StatementKind::Return(value) => value.iter().collect(),
                StatementKind::Loop(found) => found.condition.iter().chain(&found.step).collect(),
                StatementKind::Block(_) | StatementKind::Opaque(_) => Vec::new(),
            };
            own.into_iter().for_each(|expr| expr.walk(visit));
        });
    }
}
