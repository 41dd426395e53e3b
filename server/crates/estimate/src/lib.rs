//! From the dataflow of a loop's trace to the table of its work: trip counts, operations and strides.
//!
//! This crate only estimates. No verdict rests on anything here, and it knows nothing of verdicts.

mod accesses;
mod axes;
mod nest;
mod operations;
mod recurrence;
mod spelling;
mod strides;
mod trips;

use std::path::Path;
use std::sync::Arc;

use looplens_ir::{Loop, Site};
use looplens_model::{CodeSite, LoopWork, Work};
use looplens_symbolic::program::Func;
use looplens_symbolic::{Context, Op, Operation, Trace};
use rustc_hash::FxHashMap;

use nest::Nest;

/// All that the columns of the table are read from.
struct WorkTable<'t, 'p, 'a> {
    cx: &'t Context<'p, 'a>,
    trace: &'t Trace,
    dataflow: &'t [Operation<'a>],
    nest: Nest<'t, 'a>,
    home: Func,
}

/// Unseen code could change any counter that it is given, and so hides every stride from a proof.
/// It hardly ever does, so such a loop is traced again, optimistically.
pub fn estimate<'a>(
    cx: &mut Context<'_, 'a>,
    home: Func,
    repeated: &'a Loop,
    trace: &Trace,
    dataflow: &[Operation<'a>],
) -> Work {
    let mut passes = trace.nested.values().map(|it| &it.pass).chain([&trace.pass]);
    let has_unseen_code =
        dataflow.iter().any(|operation| matches!(operation.op, Op::Call(_) | Op::Opaque(_)));
    if !has_unseen_code || passes.all(|pass| pass.count.is_some()) {
        return tabulate(cx, trace, dataflow, home);
    }
    let (trace, dataflow) = cx.trace_optimistically(home, repeated);
    tabulate(cx, trace.as_unproved(), &dataflow, home)
}

fn tabulate<'a>(
    cx: &Context<'_, 'a>,
    trace: &Trace,
    dataflow: &[Operation<'a>],
    home: Func,
) -> Work {
    let table = WorkTable { cx, trace, dataflow, nest: Nest::of(cx, dataflow), home };
    let mut places = CodePlaces { cx, paths: FxHashMap::default() };
    let loops = table.nest.loops.iter().zip(table.counts()).enumerate();
    let loops = loops.map(|(index, (it, count))| LoopWork {
        place: places.of(it.unit, it.repeated.site),
        is_hidden: it.repeated.is_synthetic,
        parent: it.parent,
        share: it.share,
        trips: count.mean,
        may_stop_early: count.may_stop_early,
        iterations: count.total,
        operations: table.operations(index),
        recurrence: table.recurrence(index),
        unseen_calls: table.unseen_calls(index),
    });
    let loops = loops.collect();
    let (accesses, arrays) = table.accesses(&mut places);
    Work { loops, accesses, arrays }
}

/// Makes the places of the table, which share their paths.
struct CodePlaces<'t, 'p, 'a> {
    cx: &'t Context<'p, 'a>,
    paths: FxHashMap<(u32, u32), Arc<Path>>,
}

impl CodePlaces<'_, '_, '_> {
    fn of(&mut self, unit: u32, site: Site) -> CodeSite {
        let path = self.paths.entry((unit, site.file)).or_insert_with(|| {
            let file = self.cx.program.unit(unit).files.get(site.file as usize);
            file.map_or(Path::new(""), |file| file).into()
        });
        CodeSite { path: path.clone(), line: site.line, start: site.span.start, end: site.span.end }
    }
}
