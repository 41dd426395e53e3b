//! From the tape of a loop's trace to the table of its work. No verdict rests on anything here.

mod nest;
mod operations;
mod recurrence;
mod spelling;
mod strides;
mod trips;

use std::path::Path;
use std::sync::Arc;

use looplens_ir::{Loop, Site};
use looplens_model::{CodePlace, LoopWork, Work};
use rustc_hash::FxHashMap;

use looplens_symbolic::context::Context;
use looplens_symbolic::execute::tape::{Act, Entry};
use looplens_symbolic::execute::{Machine, Trace};
use looplens_symbolic::program::Func;
use nest::Nest;

struct Table<'t, 'p, 'a> {
    cx: &'t Context<'p, 'a>,
    trace: &'t Trace,
    tape: &'t [Entry<'a>],
    nest: Nest<'t, 'a>,
    home: Func,
}

/// Unseen code could change any counter that it is given, and so hides every stride from a proof.
/// It hardly ever does, so such a loop is traced again on trust.
pub fn estimate<'a>(
    cx: &mut Context<'_, 'a>,
    home: Func,
    subject: &'a Loop,
    trace: &Trace,
    tape: &[Entry<'a>],
) -> Work {
    let mut passes = trace.nested.values().map(|it| &it.pass).chain([&trace.pass]);
    let has_unseen_code = tape.iter().any(|entry| matches!(entry.act, Act::Unseen(_)));
    if !has_unseen_code || passes.all(|pass| pass.count.is_some()) {
        return tabulate(cx, trace, tape, home);
    }
    let trusted = std::mem::replace(&mut cx.trusts_unseen_code, true);
    let (trace, tape) = Machine::trace(cx, home, subject);
    cx.trusts_unseen_code = trusted;
    tabulate(cx, &trace, &tape, home)
}

pub fn tabulate<'a>(cx: &Context<'_, 'a>, trace: &Trace, tape: &[Entry<'a>], home: Func) -> Work {
    let table = Table { cx, trace, tape, nest: Nest::of(cx, tape), home };
    let mut places = Places { cx, paths: FxHashMap::default() };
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

/// Makes places, which share their paths.
struct Places<'t, 'p, 'a> {
    cx: &'t Context<'p, 'a>,
    paths: FxHashMap<(u32, u32), Arc<Path>>,
}

impl Places<'_, '_, '_> {
    fn of(&mut self, unit: u32, site: Site) -> CodePlace {
        let path = self.paths.entry((unit, site.file)).or_insert_with(|| {
            let file = self.cx.program.unit(unit).files.get(site.file as usize);
            file.map_or(Path::new(""), |file| file).into()
        });
        CodePlace {
            path: path.clone(),
            line: site.line,
            start: site.span.start,
            end: site.span.end,
        }
    }
}
