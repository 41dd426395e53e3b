//! The table of each loop's work, estimated from the trace that its proof was made from.

use std::sync::Arc;

use looplens_depend::{Analyzer, Finding};
use looplens_ir::{FunctionId, Loop, LoopId};
use looplens_model::Work;
use looplens_symbolic::program::Reliance;
use rustc_hash::FxHashMap;

pub(crate) struct Works(FxHashMap<(FunctionId, LoopId), Arc<Work>>);

impl Works {
    /// Judges the loops of the functions, and estimates each on the way.
    pub fn with_findings<'a>(
        analyzer: &mut Analyzer<'_, 'a>,
        functions: &[FunctionId],
    ) -> (Self, Vec<Finding<'a>>, Reliance) {
        let mut works = FxHashMap::default();
        let (findings, reliance) =
            analyzer.judge(functions, &mut |cx, func, ir_loop, trace, dataflow| {
                let work = looplens_estimate::estimate(cx, func, ir_loop, trace, dataflow);
                works.insert((func.id, ir_loop.id), Arc::new(work));
            });
        (Self(works), findings, reliance)
    }

    pub fn of(&self, finding: &Finding) -> &Arc<Work> {
        self.of_loop(finding.function, finding.ir_loop)
    }

    pub fn of_loop(&self, function: FunctionId, ir_loop: &Loop) -> &Arc<Work> {
        &self.0[&(function, ir_loop.id)]
    }
}
