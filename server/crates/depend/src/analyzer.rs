//! Traces and judges the loops of a function, within its budget.

use looplens_ir::{Function, FunctionId, Loop};
use looplens_symbolic::program::{Func, Liveness, Program, Reliance};
use looplens_symbolic::{Budget, Context, Operation, Phase, SoundTrace, Trace};

use crate::finding::Finding;
use crate::judge::Judge;
use crate::plan::is_rectangular;
use crate::resolution::{Resolution, Resolutions};
use crate::roles::{Role, Roles};
use crate::traced::{TracedLoop, distinct};
use crate::transform::{self, AnalysisLevel};

/// Judges the loops that stand in one file of the program's first unit.
pub struct Analyzer<'p, 'a> {
    cx: Context<'p, 'a>,
    file: u32,
    level: AnalysisLevel,
}

/// A finding, with what it was made from.
pub struct Derivation<'a> {
    pub finding: Finding<'a>,
    pub trace: SoundTrace,
    roles: Roles,
    resolutions: Resolutions,
}

impl Derivation<'_> {
    /// One of each set of like writes, by its position among the trace's events, with what became
    /// of it. That is nothing if no other iteration touches it, or if it was not reached.
    pub fn writes(&self) -> Vec<(usize, Vec<Resolution>)> {
        let events = self.trace.events.iter().enumerate();
        let writes = distinct(events.filter(|(_, it)| it.writes && it.phase != Phase::Setup));
        let resolve = |(write, _)| {
            let role = self.roles.of(write).map(|role| match role {
                Role::Private => Resolution::Private,
                Role::Reduction(_) => Resolution::Reduction,
            });
            (write, role.iter().chain(self.resolutions.of(write)).copied().collect())
        };
        writes.into_iter().map(resolve).collect()
    }
}

/// Is shown each loop's trace, and may work on that loop's budget. It sees a loop a second time if
/// the budget runs out.
pub type Observer<'o, 'a> =
    dyn FnMut(&mut Context<'_, 'a>, Func, &'a Loop, &Trace, &[Operation<'a>]) + 'o;

/// The loops of a function that get a verdict, outer loops first.
pub fn judged_loops(function: &Function, file: u32) -> Vec<&Loop> {
    let mut loops = function.loops();
    loops.retain(|found| found.site.file == file && !found.is_synthetic);
    loops
}

impl<'p, 'a> Analyzer<'p, 'a> {
    pub fn new(program: &'p Program<'a>, file: u32, level: AnalysisLevel) -> Self {
        Self { cx: Context::new(program), file, level }
    }

    /// Outer loops come first.
    pub fn judge(
        &mut self,
        functions: &[FunctionId],
        observe: &mut Observer<'_, 'a>,
    ) -> (Vec<Finding<'a>>, Reliance) {
        let derivations = functions.iter().flat_map(|id| self.derive(*id, observe));
        (derivations.map(|it| it.finding).collect(), self.cx.take_reliance())
    }

    /// The findings of one function with their traces, to which [`Self::context`] gives a meaning.
    pub fn derive(
        &mut self,
        function: FunctionId,
        observe: &mut Observer<'_, 'a>,
    ) -> Vec<Derivation<'a>> {
        let func = Func { unit: 0, id: function };
        let loops = judged_loops(self.cx.program.function(func), self.file);
        if loops.is_empty() {
            return Vec::new();
        }
        let liveness = &Liveness::of(self.cx.program.function(func));
        let budget = &Budget::of(Budget::FUNCTION);
        let (mut findings, mut records) = (Vec::new(), Vec::new());
        for ir_loop in loops {
            let _span = tracing::debug_span!("loop", line = ir_loop.site.line).entered();
            let mut prove =
                |cx: &mut Context<'p, 'a>| prove_loop(cx, func, ir_loop, liveness, observe);
            let (finding, record) = match self.within(budget, &mut prove) {
                // What is found without a budget is only that the loop is too large.
                (_, spent) if spent.is_exhausted() => self.cx.within(0, prove).0,
                (found, _) => found,
            };
            tracing::debug!(verdict = ?finding.verdict(), "judged");
            findings.push(finding);
            records.push(record);
        }
        mark_collapsible(&mut findings, &records);
        if self.level > AnalysisLevel::Verdicts {
            for (position, record) in records.iter().enumerate() {
                let (nest, level) = (&findings[position..], self.level);
                let _span =
                    tracing::debug_span!("transforms", line = nest[0].ir_loop.site.line).entered();
                (findings[position].transforms, _) = self.within(budget, |cx| {
                    let mut traced =
                        TracedLoop::sound(cx, func, nest[0].ir_loop, &record.trace, liveness);
                    transform::prove(&mut traced, nest, level)
                });
            }
            transform::share_regions(&mut findings);
        }
        let derivation = |(finding, ProofRecord { trace, roles, resolutions, .. })| Derivation {
            finding,
            trace,
            roles,
            resolutions,
        };
        findings.into_iter().zip(records).map(derivation).collect()
    }

    pub fn context(&self) -> &Context<'p, 'a> {
        &self.cx
    }

    /// Does one loop's work, on its share of the function's budget.
    fn within<T>(
        &mut self,
        function: &Budget,
        work: impl FnOnce(&mut Context<'p, 'a>) -> T,
    ) -> (T, Budget) {
        let (result, own) = self.cx.within(Budget::LOOP.min(function.left()), work);
        function.spend(own.spent());
        (result, own)
    }
}

/// What is kept of a loop's proof besides its finding.
struct ProofRecord {
    trace: SoundTrace,
    roles: Roles,
    resolutions: Resolutions,
    is_rectangular: bool,
}

fn prove_loop<'a>(
    cx: &mut Context<'_, 'a>,
    func: Func,
    ir_loop: &'a Loop,
    liveness: &Liveness,
    observe: &mut Observer<'_, 'a>,
) -> (Finding<'a>, ProofRecord) {
    let (trace, dataflow) = cx.trace(func, ir_loop);
    observe(cx, func, ir_loop, &trace, &dataflow);
    let mut judge = Judge::new(TracedLoop::sound(cx, func, ir_loop, &trace, liveness));
    let is_rectangular = is_rectangular(&judge.traced);
    let finding = Finding::prove(&mut judge);
    let Judge { roles, resolutions, .. } = judge;
    (finding, ProofRecord { trace, roles, resolutions, is_rectangular })
}

/// A rectangular loop's only child comes just after it.
fn mark_collapsible(findings: &mut [Finding], records: &[ProofRecord]) {
    for position in (0..findings.len()).filter(|position| records[*position].is_rectangular) {
        if let [outer, inner, ..] = &mut findings[position..]
            && let (Some(outer), Some(inner)) = (&mut outer.plan, &inner.plan)
        {
            outer.collapse_with(inner);
        }
    }
}
