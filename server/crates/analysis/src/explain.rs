//! Gathers what a verdict was made from, for those who doubt it. The loop is judged afresh.

use std::path::PathBuf;

use looplens_depend::{AnalysisLevel, Analyzer, Derivation, Resolution, Verdict};
use looplens_ir::{Aliasing, ModelUse, Printer, Site};
use looplens_project::FlagGroup;
use looplens_symbolic::program::{Func, Program};
use looplens_symbolic::{Event, Phase};

use crate::analyzed::LoopRef;
use crate::error::Error;
use crate::lowered::{LoweredFile, loops_in, path_of, paths_of};
use crate::workspace::Workspace;

pub struct Grounds {
    verdict: Verdict,
    /// `None` for Rust, which has no flags that bear on a verdict.
    pub flags: Option<Vec<FlagGroup>>,
    /// Those of the loop's own unit, and the first of each unit that was linked to it.
    pub files: Vec<PathBuf>,
    /// No other code can call these units, or change their globals.
    pub is_whole: bool,
    pub aliasing: Aliasing,
    /// One for each instantiation of a template.
    pub instances: Vec<Instance>,
}

pub struct Instance {
    pub summary: String,
    /// The loop has a plan, so each write was tested against every other access.
    pub is_proved: bool,
    /// What one iteration does, a line for each thing.
    pub trace: Vec<String>,
    /// Without those of the loop's own counter.
    pub writes: Vec<(Event, Vec<Resolution>)>,
    /// Those in the loop and in all that it calls, each with its file.
    pub models: Vec<(PathBuf, ModelUse)>,
    /// The loop's function, and then those that the loop calls, if that was asked for.
    pub ir: Option<String>,
}

impl Workspace {
    /// `None` if the file no longer has the loop. Of several ways to compile it, the worst is shown.
    pub fn grounds(&self, found: &LoopRef, with_ir: bool) -> Result<Option<Grounds>, Error> {
        let ways = self.lower_each_way(found.source())?;
        let each = ways.iter().filter_map(|way| Grounds::of(way, found, with_ir));
        Ok(each.rev().max_by_key(|grounds| grounds.verdict))
    }
}

impl Grounds {
    fn of(lowered: &LoweredFile, found: &LoopRef, with_ir: bool) -> Option<Self> {
        let (program, span) = (&lowered.program(), found.get().span);
        let unit = program.first_unit();
        let mut analyzer = Analyzer::new(program, lowered.file, AnalysisLevel::Verdicts);
        let (mut instances, mut verdict) = (Vec::new(), None);
        for (function, ir_loop) in
            loops_in(unit, lowered.file).filter(|(_, it)| it.site.span == span)
        {
            let mut all = analyzer.derive(function, &mut |_, _, _, _, _| {}).into_iter();
            let own = all.find(|it| it.finding.ir_loop.id == ir_loop.id);
            verdict = verdict.max(own.as_ref().map(|it| it.finding.verdict()));
            instances.extend(own.map(|it| instance(program, &analyzer, &it, with_ir)));
        }
        let own = paths_of(unit);
        let linked = lowered.units[1..].iter().map(|unit| path_of(unit, 0));
        Some(Self {
            verdict: verdict?,
            flags: (!found.is_rust()).then(|| lowered.flags.clone()),
            files: own.chain(linked).filter(|path| path.is_file()).collect(),
            is_whole: program.usage().is_whole(),
            aliasing: unit.aliasing,
            instances,
        })
    }
}

fn instance(
    program: &Program,
    analyzer: &Analyzer,
    derivation: &Derivation,
    with_ir: bool,
) -> Instance {
    let Derivation { finding, trace, .. } = derivation;
    let (own, whole) = (Func { unit: 0, id: finding.function }, finding.ir_loop.site);
    let callees = program.calls().reached_from(program, own, finding.ir_loop);
    // Text from another file may have been included into the loop.
    let is_in_loop = |site: Site| site.file != whole.file || whole.span.encloses(site.span);
    let functions = [own].into_iter().chain(callees.iter().copied().filter(|it| *it != own));
    let mut models = Vec::new();
    for func in functions.clone() {
        let unit = program.unit(func.unit);
        let made = unit.models.iter().filter(|used| used.caller == Some(func.id));
        let reached = made.filter(|used| callees.contains(&func) || is_in_loop(used.site));
        models.extend(reached.map(|used| (path_of(unit, used.site.file), used.clone())));
    }
    let print = |func: Func| Printer::new(program.unit(func.unit)).with_lines().function(func.id);
    let writes = derivation.writes().into_iter().map(|(at, how)| (trace.events[at].clone(), how));
    Instance {
        summary: looplens_wording::summary(finding),
        is_proved: finding.plan.is_some(),
        trace: analyzer.context().describe(trace),
        writes: writes.filter(|(write, _)| write.phase != Phase::Count).collect(),
        models,
        ir: with_ir.then(|| functions.map(print).collect()),
    }
}
