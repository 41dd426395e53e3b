//! The loops in a dataflow, how often each operation runs, and how uneven registers move.

use looplens_ir::Loop;
use looplens_symbolic::{
    BackEdge, Context, Meaning, Op, Operation, Poly, SideEnd, Sym, Time, UnevenRegister,
};
use rustc_hash::FxHashMap;

pub(crate) struct Nest<'t, 'a> {
    pub loops: Vec<NestLoop<'t, 'a>>,
    /// By the symbol of a register's value at the start of an iteration.
    pub motions: FxHashMap<Sym, Motion<'t>>,
}

pub(crate) struct NestLoop<'t, 'a> {
    pub repeated: &'a Loop,
    pub unit: u32,
    pub iteration: Sym,
    pub start: Time,
    pub parent: Option<usize>,
    pub share: f64,
    /// Its positions in the dataflow, without those of inner loops, with how often each runs.
    pub own: Vec<(usize, f64)>,
    pub back_edge: Option<&'t BackEdge>,
    /// The `if`s that lead out of it.
    pub exits: usize,
}

pub(crate) struct Motion<'t> {
    pub level: usize,
    pub first: &'t Poly,
    pub kind: MotionKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MotionKind {
    /// It moves by this step in some iterations, as the cursor of a merge does.
    Cursor(i128),
    /// It is multiplied or divided by this each time, or halves a range.
    Geometric(i128),
}

impl<'t, 'a> Nest<'t, 'a> {
    pub fn of(cx: &Context, dataflow: &'t [Operation<'a>]) -> Self {
        let mut nest = Self { loops: Vec::new(), motions: FxHashMap::default() };
        let endings = endings(dataflow);
        let (mut open, mut share) = (Vec::<(usize, usize)>::new(), 1.0);
        // For each open `if`: the share around it, and that of its second side if that is to come.
        let mut forks: Vec<(f64, Option<f64>)> = Vec::new();
        for (at, operation) in dataflow.iter().enumerate() {
            let current = open.last().map(|(level, _)| *level);
            match &operation.op {
                &Op::Enter { iteration, repeated, unit } => {
                    open.push((nest.loops.len(), at));
                    nest.loops.push(NestLoop {
                        repeated,
                        unit,
                        iteration,
                        start: cx.loops[&iteration].start,
                        parent: current,
                        share: std::mem::replace(&mut share, 1.0),
                        own: Vec::new(),
                        back_edge: None,
                        exits: 0,
                    });
                }
                Op::Leave(back_edge) => {
                    let Some((level, from)) = open.pop() else { continue };
                    (nest.loops[level].back_edge, share) =
                        (Some(back_edge), nest.loops[level].share);
                    nest.add_motions(cx, level, back_edge, &dataflow[from..at]);
                }
                &Op::Fork { on_data } => {
                    let [then, otherwise] =
                        endings[&at].map(|it| f64::from(u8::from(it == SideEnd::GoesOn)));
                    let each = share / (then + otherwise).max(1.0);
                    if let Some(level) = current.map(|level| &mut nest.loops[level]) {
                        level.exits += usize::from(endings[&at].contains(&SideEnd::LeavesLoop));
                        level.own.extend((on_data && then == otherwise).then_some((at, share)));
                    }
                    forks.push((share, Some(each * otherwise)));
                    share = each * then;
                }
                Op::Side(_) => {
                    let Some((outer, second)) = forks.pop() else { continue };
                    forks.extend(second.map(|_| (outer, None)));
                    share = second.unwrap_or(outer);
                }
                _ => current.into_iter().for_each(|level| nest.loops[level].own.push((at, share))),
            }
        }
        nest
    }

    fn add_motions(
        &mut self,
        cx: &Context,
        level: usize,
        back_edge: &'t BackEdge,
        body: &[Operation],
    ) {
        for uneven in &back_edge.uneven {
            let mut kinds = body.iter().filter_map(|operation| match &operation.op {
                Op::Set(register, value) if *register == uneven.register => {
                    Some(value.as_ref().and_then(|value| motion(cx, back_edge, uneven, value)))
                }
                _ => None,
            });
            if let Some(Some(kind)) = kinds.next()
                && kinds.all(|other| other == Some(kind))
            {
                self.motions.insert(uneven.current, Motion { level, first: &uneven.first, kind });
            }
        }
    }

    pub fn level_of(&self, iteration: Sym) -> Option<usize> {
        self.loops.iter().position(|level| level.iteration == iteration)
    }

    /// A loop and those around it, the innermost first.
    pub fn outwards(&self, level: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(level), |level| self.loops[*level].parent)
    }
}

/// How the two sides of each `if` end, by the position of its fork.
fn endings(dataflow: &[Operation]) -> FxHashMap<usize, [SideEnd; 2]> {
    let (mut endings, mut open) = (FxHashMap::default(), Vec::new());
    for (at, operation) in dataflow.iter().enumerate() {
        match operation.op {
            Op::Fork { .. } => open.push((at, None)),
            Op::Side(ending) => match open.pop() {
                Some((fork, None)) => open.push((fork, Some(ending))),
                Some((fork, Some(first))) => drop(endings.insert(fork, [first, ending])),
                None => {}
            },
            _ => {}
        }
    }
    endings
}

/// What giving `value` to the register does to it.
fn motion(
    cx: &Context,
    back_edge: &BackEdge,
    uneven: &UnevenRegister,
    value: &Poly,
) -> Option<MotionKind> {
    let value = cx.symbols.modulo(value, 1);
    if let Some((factor, rest)) = value.in_terms_of(uneven.current)
        && let Some((factor, rest)) = factor.as_constant().zip(rest.as_constant())
    {
        return match factor {
            1 => Some(MotionKind::Cursor(rest.signum())),
            2.. => Some(MotionKind::Geometric(factor)),
            _ => None,
        };
    }
    let is_carried = |sym| back_edge.uneven.iter().any(|other| other.current == sym);
    value.syms().find_map(|sym| match cx.symbols.meaning(sym) {
        Meaning::Floor(dividend, divisor) | Meaning::Quotient(dividend, divisor) => {
            let divisor = divisor.as_constant().filter(|divisor| *divisor > 1)?;
            let is_shrunk = cx.symbols.modulo(dividend, 1).syms().all(is_carried);
            let is_remainder = value.terms().iter().any(|(_, factor)| *factor == -divisor);
            (is_shrunk && !is_remainder).then_some(MotionKind::Geometric(divisor))
        }
        _ => None,
    })
}
