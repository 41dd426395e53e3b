//! Follows one work-item through a kernel, and counts its arithmetic and its use of global memory.

use looplens_ir::kernel::{
    Expr, ExprKind, Function, Loop, Module, NumberKind, Space, Statement, StatementKind, Type,
};
use rustc_hash::FxHashMap;

use crate::slope::{DIMENSIONS, Gradient, Slope, SlopeAxis};

/// The trips of a loop whose bounds are not constants. It makes the deepest such loop decide.
const MANY_TRIPS: f64 = 1e6;
const MAX_CALLS: usize = 256;
/// An access that repeats one from further back than this is counted again.
const MAX_REMEMBERED: usize = 256;

#[derive(Debug, Default)]
pub struct KernelTraffic<'a> {
    pub accesses: Vec<GlobalAccess<'a>>,
    /// `None` if it uses no global memory, or does more for each byte the longer its loops run.
    pub flops_per_byte: Option<f64>,
    /// For one work-item, as are the bytes.
    flops: f64,
    bytes: f64,
    /// Those of the launch in which the kernel asks for its place.
    pub(crate) dimensions: [bool; DIMENSIONS],
    pub(crate) uses_local_memory: bool,
}

#[derive(Debug)]
pub struct GlobalAccess<'a> {
    pub expr: &'a Expr,
    pub writes: bool,
    pub bytes: u64,
    pub(crate) address: Gradient,
    /// The loops around it, the outermost first.
    pub(crate) loops: Vec<SlopeAxis>,
}

impl GlobalAccess<'_> {
    /// In bytes, between work-items that are neighbours in the first dimension.
    pub fn stride(&self) -> Slope {
        self.address.slope(0)
    }
}

impl<'a> KernelTraffic<'a> {
    pub fn of(module: &'a Module, kernel: &'a Function) -> Self {
        let [short, long] =
            [MANY_TRIPS.sqrt(), MANY_TRIPS].map(|trips| Self::with(module, kernel, trips));
        let (least, ratio) = (short.flops / short.bytes, long.flops / long.bytes);
        Self { flops_per_byte: (long.bytes > 0.0 && ratio <= 2.0 * least).then_some(ratio), ..long }
    }

    fn with(module: &'a Module, kernel: &'a Function, open_trips: f64) -> Self {
        let arrays = kernel
            .parameters
            .iter()
            .map(|id| (*id, Gradient { array: Some(*id), ..Gradient::default() }));
        let (traffic, loops, returned) = Default::default();
        let values = arrays.collect();
        let mut item = WorkItem {
            module,
            traffic,
            values,
            loops,
            returned,
            open_trips,
            weight: 1.0,
            axes: DIMENSIONS,
            calls: 0,
        };
        item.statement(&kernel.body);
        item.traffic
    }
}

struct WorkItem<'a> {
    module: &'a Module,
    traffic: KernelTraffic<'a>,
    values: FxHashMap<usize, Gradient>,
    /// The loops that are open, with their trips.
    loops: Vec<(SlopeAxis, f64)>,
    returned: Gradient,
    open_trips: f64,
    /// How often the present statement runs.
    weight: f64,
    axes: SlopeAxis,
    calls: usize,
}

impl<'a> WorkItem<'a> {
    fn statement(&mut self, statement: &'a Statement) {
        match &statement.kind {
            StatementKind::Declare(all) => {
                for (variable, value) in all {
                    let value = value.as_ref().map(|value| self.value(value)).unwrap_or_default();
                    self.values.insert(*variable, value);
                }
            }
            StatementKind::Evaluate(expr) => drop(self.value(expr)),
            StatementKind::Block(list) | StatementKind::Opaque(list) => {
                list.iter().for_each(|s| self.statement(s))
            }
            StatementKind::If { condition, then, otherwise } => {
                self.branches(condition, then, otherwise.as_deref())
            }
            StatementKind::Loop(found) => self.repeat(found),
            StatementKind::Return(value) => {
                self.returned = value.as_ref().map(|value| self.value(value)).unwrap_or_default();
            }
        }
    }

    /// A lone `if` is usually a guard that holds, and counts in full.
    fn branches(
        &mut self,
        condition: &'a Expr,
        then: &'a Statement,
        otherwise: Option<&'a Statement>,
    ) {
        self.value(condition);
        let (before, weight) = (self.values.clone(), self.weight);
        let leaves = matches!(then.list().last().map(|s| &s.kind), Some(StatementKind::Return(_)));
        self.weight *= if otherwise.is_some() { 0.5 } else { f64::from(!leaves) };
        self.statement(then);
        let after_then = std::mem::replace(&mut self.values, before);
        otherwise.into_iter().for_each(|branch| self.statement(branch));
        for (variable, value) in after_then {
            self.values.entry(variable).and_modify(|other| *other = other.either(&value));
        }
        self.weight = weight;
    }

    fn repeat(&mut self, found: &'a Loop) {
        found.setup.iter().for_each(|setup| self.statement(setup));
        let (axis, trips, weight) =
            (self.axes, self.trips(found).unwrap_or(self.open_trips), self.weight);
        self.axes += 1;
        let mut assignments = Vec::new();
        let mut note = |expr: &'a Expr| {
            assignments.extend(matches!(expr.kind, ExprKind::Assign(_)).then_some(expr))
        };
        found.step.iter().for_each(|step| step.walk(&mut note));
        found.body.walk_expressions(&mut note);
        for assignment in assignments {
            if let Some(variable) = assignment.operands[0].variable() {
                let change = Gradient::along(axis, self.change(assignment));
                self.values
                    .entry(variable)
                    .and_modify(|value| *value = value.clone().plus(&change));
            }
        }
        self.loops.push((axis, trips));
        self.weight *= trips;
        found.condition.iter().for_each(|condition| drop(self.value(condition)));
        self.statement(&found.body);
        self.loops.pop();
        self.weight = weight;
        self.values.values_mut().for_each(|value| _ = value.slopes.remove(&axis));
    }

    /// What an assignment in a loop does to its variable from one iteration to the next.
    fn change(&self, assignment: &Expr) -> Slope {
        let unit = element_bytes(&assignment.ty).unwrap_or(1);
        let amount = assignment.operands.get(1).map_or(Some(1), |step| self.constant(step));
        match (&assignment.kind, amount) {
            (ExprKind::Assign(Some("+")), Some(amount)) => {
                Slope::Fixed(unit.saturating_mul(amount))
            }
            (ExprKind::Assign(Some("-")), Some(amount)) => {
                Slope::Fixed((-unit).saturating_mul(amount))
            }
            (ExprKind::Assign(Some("+" | "-")), None) => Slope::Symbolic,
            _ => Slope::Irregular,
        }
    }

    fn constant(&self, expr: &Expr) -> Option<i64> {
        let of_variable = || self.values.get(&expr.variable()?)?.constant;
        match (&expr.bare().kind, &expr.bare().operands[..]) {
            (ExprKind::Unary("-"), [operand]) => self.constant(operand)?.checked_neg(),
            _ => expr.constant().or_else(of_variable),
        }
    }

    fn trips(&self, found: &Loop) -> Option<f64> {
        let test = found.condition.as_ref()?.bare();
        let (ExprKind::Binary(comparison @ ("<" | "<=")), [counter, bound]) =
            (&test.kind, &test.operands[..])
        else {
            return None;
        };
        let Slope::Fixed(step @ 1..) = self.change(found.step.as_ref()?) else { return None };
        let distance = self.constant(bound)? as f64 - self.constant(counter)? as f64;
        Some(((distance + f64::from(*comparison == "<=")) / step as f64).ceil().max(1.0))
    }

    fn value(&mut self, expr: &'a Expr) -> Gradient {
        match (&expr.kind, &expr.operands[..]) {
            (ExprKind::Constant(_, value), _) => return Gradient::of(*value),
            (ExprKind::Variable(id), _) => return self.values.get(id).cloned().unwrap_or_default(),
            (ExprKind::Assign(operator), [target, rest @ ..]) => {
                return self.assign(expr, *operator, target, rest.first());
            }
            (ExprKind::Unary("&"), [place]) => {
                return self.address(place).map(|(at, _)| at).unwrap_or_default();
            }
            (ExprKind::Element | ExprKind::Member(_), _) => {
                if let Some((address, space)) = self.address(expr) {
                    self.record(expr, &address, space, expr.ty.bytes(), false);
                    return Gradient::mixed([&address], Slope::Loaded);
                }
            }
            _ => {}
        }
        let values: Vec<_> = expr.operands.iter().map(|operand| self.value(operand)).collect();
        match (&expr.kind, &values[..]) {
            (ExprKind::Parentheses | ExprKind::Cast | ExprKind::Unary("+"), [only]) => only.clone(),
            (ExprKind::Unary("-"), [only]) => only.scaled(-1),
            (ExprKind::Binary(operator), [left, right]) => {
                self.combine(expr, operator, left, right)
            }
            (ExprKind::Select, [_, then, otherwise]) => then.either(otherwise),
            (ExprKind::Call(name), _) => self.call(expr, name, &values),
            _ => Gradient::mixed(&values, Slope::Irregular),
        }
    }

    fn combine(
        &mut self,
        expr: &Expr,
        operator: &str,
        left: &Gradient,
        right: &Gradient,
    ) -> Gradient {
        if "+-*/".contains(operator) {
            self.count_flops(expr, 1.0);
        }
        let unit = |value: &Gradient| {
            element_bytes(&expr.ty).filter(|_| value.array.is_none()).unwrap_or(1)
        };
        match (operator, right.constant) {
            ("+", _) => left.scaled(unit(left)).plus(&right.scaled(unit(right))),
            ("-", _) => left.clone().plus(&right.scaled(-unit(right))),
            ("*", _) => left.times(right),
            ("<<", Some(shift @ 0..62)) => left.scaled(1 << shift),
            // An index that wraps round is even nearly everywhere.
            ("%", _) if right.slopes.is_empty() => Gradient { constant: None, ..left.clone() },
            ("/", _) if right.slopes.is_empty() && right.constant.is_none() => Gradient::default(),
            _ => Gradient::mixed([left, right], Slope::Irregular),
        }
    }

    /// A type that the build defines is taken for `float` once it comes from memory.
    fn count_flops(&mut self, expr: &Expr, each: f64) {
        let lanes = match &expr.ty {
            Type::Number(number) if number.kind == NumberKind::Float => number.lanes,
            Type::Unknown => u8::from(may_be_float(expr)),
            _ => 0,
        };
        self.traffic.flops += self.weight * each * f64::from(lanes);
    }

    fn assign(
        &mut self,
        whole: &'a Expr,
        operator: Option<&str>,
        target: &'a Expr,
        value: Option<&'a Expr>,
    ) -> Gradient {
        let mut value = value.map_or(Gradient::of(Some(1)), |value| self.value(value));
        if let Some(operator) = operator {
            let old = self.value(target);
            value = self.combine(whole, operator, &old, &value);
        }
        if let Some(variable) = target.variable() {
            self.values.insert(variable, value.clone());
        } else if let Some((address, space)) = self.address(target) {
            self.record(target.bare(), &address, space, target.ty.bytes(), true);
        }
        value
    }

    fn address(&mut self, place: &'a Expr) -> Option<(Gradient, Space)> {
        match (&place.bare().kind, &place.bare().operands[..]) {
            (ExprKind::Member(_), [whole]) => self.address(whole),
            (ExprKind::Element, [pointer, index @ ..]) => {
                let Type::Pointer(space, element) = &pointer.ty else { return None };
                let index = index.first().map(|index| self.value(index)).unwrap_or_default();
                Some((self.value(pointer).plus(&index.scaled(element.bytes() as i64)), *space))
            }
            _ => None,
        }
    }

    /// An access that a loop does not move, or that repeats another, stays in a register.
    fn record(
        &mut self,
        expr: &'a Expr,
        address: &Gradient,
        space: Space,
        bytes: u64,
        writes: bool,
    ) {
        self.traffic.uses_local_memory |= space == Space::Local;
        if !matches!(space, Space::Global | Space::Constant) {
            return;
        }
        let loops: Vec<_> = self.loops.iter().map(|(axis, _)| *axis).collect();
        let is_repeat = self.traffic.accesses.iter().rev().take(MAX_REMEMBERED).any(|other| {
            (other.writes, &other.loops, &other.address) == (writes, &loops, address)
                && other.expr.is_same(expr)
        });
        let idle =
            self.loops.iter().rev().take_while(|(axis, _)| !address.slopes.contains_key(axis));
        let times = self.weight / idle.map(|(_, trips)| trips).product::<f64>();
        self.traffic.bytes += if is_repeat { 0.0 } else { times * bytes as f64 };
        self.traffic.accesses.push(GlobalAccess {
            expr,
            writes,
            bytes,
            address: address.clone(),
            loops,
        });
    }

    fn call(&mut self, expr: &'a Expr, name: &str, arguments: &[Gradient]) -> Gradient {
        let mut own = self.module.functions.iter().filter(|_| self.calls < MAX_CALLS);
        if let Some(callee) = own.find(|function| *function.name == *name) {
            self.calls += 1;
            self.values.extend(callee.parameters.iter().copied().zip(arguments.iter().cloned()));
            self.statement(&callee.body);
            return std::mem::take(&mut self.returned);
        }
        let lanes = name.strip_prefix("vload").or(name.strip_prefix("vstore"));
        match (name, arguments, lanes.and_then(|lanes| lanes.parse::<u8>().ok())) {
            (
                "get_global_id" | "get_local_id",
                [Gradient { constant: Some(axis @ 0..3), .. }],
                _,
            ) => {
                self.traffic.dimensions[*axis as usize] = true;
                Gradient::along(*axis as SlopeAxis, Slope::Fixed(1))
            }
            (_, [.., offset, pointer], Some(lanes)) => {
                let Some(Type::Pointer(space, element)) = expr.operands.last().map(|it| &it.ty)
                else {
                    return Gradient::default();
                };
                let bytes = element.bytes() * u64::from(lanes);
                let address = pointer.clone().plus(&offset.scaled(bytes as i64));
                self.record(expr, &address, *space, bytes, arguments.len() == 3);
                Gradient::mixed([&address], Slope::Loaded)
            }
            ("mul24", [a, b], _) => a.times(b),
            ("mad24", [a, b, c], _) => a.times(b).plus(c),
            _ => {
                let lanes =
                    expr.operands.first().and_then(|it| it.ty.number()).map_or(1, |n| n.lanes);
                self.count_flops(expr, flops_of(name, lanes.into()));
                match (name, arguments) {
                    ("min" | "max" | "clamp", [first, second, ..]) => first.either(second),
                    _ => Gradient::mixed(arguments, Slope::Irregular),
                }
            }
        }
    }
}

fn flops_of(function: &str, lanes: f64) -> f64 {
    match function.trim_start_matches("fast_") {
        "mad" | "fma" => 2.0,
        "dot" => 2.0 * lanes - 1.0,
        "length" => 2.0 * lanes,
        "distance" => 3.0 * lanes,
        name => f64::from(!name.starts_with("convert_") && !name.starts_with("as_")),
    }
}

fn may_be_float(expr: &Expr) -> bool {
    match (&expr.ty, &expr.kind) {
        (Type::Number(number), _) => number.kind == NumberKind::Float,
        (_, ExprKind::Element | ExprKind::Variable(_)) => expr.ty == Type::Unknown,
        _ => expr.operands.iter().any(may_be_float),
    }
}

fn element_bytes(ty: &Type) -> Option<i64> {
    if let Type::Pointer(_, element) = ty { Some(element.bytes() as i64) } else { None }
}
