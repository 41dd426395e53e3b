//! Counts loops' entries and iterations in a scratch run.

use std::fs;
use std::path::Path;

use looplens_analysis::LoopRef;
use looplens_model::LoopCounts;
use looplens_probe::{COUNTS, COUNTS_IN_C, COUNTS_IN_RUST};

use super::ScratchArea;
use super::change::Variation;
use super::copy::{RunOptions, ScratchCopy};
use super::marks::Marks;
use super::outcome::RunOutcome;
use super::threads::Threads;
use crate::run::{OnProgress, RunError};

/// As many as the runtime has room for.
const MAX_LOOPS: usize = 1024;

/// A build of the program with counters in it.
pub(crate) struct CountingBuild<'a> {
    scratch: &'a ScratchArea<'a>,
    copy: ScratchCopy<'a>,
    /// For each loop, whether it could be marked.
    marked: Vec<bool>,
    is_serial: bool,
}

pub(crate) struct Counted {
    pub outcome: RunOutcome,
    /// In the order given. `None` for a loop that is parallel already or that a macro writes.
    pub loops: Vec<Option<LoopCounts>>,
}

impl<'a> CountingBuild<'a> {
    pub fn new(scratch: &'a ScratchArea<'a>) -> Result<Self, RunError> {
        Ok(Self::on(scratch, scratch.copy()?))
    }

    pub fn on(scratch: &'a ScratchArea<'a>, copy: ScratchCopy<'a>) -> Self {
        Self { scratch, copy, marked: Vec::new(), is_serial: false }
    }

    /// Runs the program on one thread, where the loops that are parallel can be counted too.
    pub fn on_one_thread(self) -> Self {
        Self { is_serial: true, ..self }
    }

    /// With each loop comes whether to time its iterations apart, which keeps it from being vectorised.
    pub fn build(
        &mut self,
        loops: &[(LoopRef, bool)],
        progress: OnProgress,
    ) -> Result<(), RunError> {
        let mut change = Variation::default();
        change.link(&self.scratch.place(COUNTS)?);
        change.cflags.push(format!("-include{}", self.scratch.place(COUNTS_IN_C)?.display()));
        let module = self.scratch.place(COUNTS_IN_RUST)?;

        let mut outer_first: Vec<_> = loops.iter().enumerate().take(MAX_LOOPS).collect();
        outer_first.sort_by_key(|(_, (found, _))| found.index);
        self.marked = vec![false; loops.len()];
        for (site, (found, is_profiled)) in outer_first {
            let marks = match found.is_rust() {
                true if found.get().is_parallel => rayon_marks(site, &module),
                true => rust_marks(site, *is_profiled, &module),
                false => c_marks(site, *is_profiled),
            };
            let edits =
                if self.is_serial { marks.around_serial(found) } else { marks.around(found) };
            self.marked[site] = edits.map(|edits| change.edit(edits)).is_ok();
        }
        self.copy.build(&change, progress)
    }

    pub fn run(&mut self, mut options: RunOptions) -> Result<Counted, RunError> {
        let folder = self.scratch.new_folder()?;
        options.environment.push(("LOOPLENS_COUNTS", folder.clone().into()));
        if self.is_serial {
            options.environment.extend(Threads::asking_for(1));
        }
        let outcome = self.copy.run(&options)?;
        let mut loops: Vec<_> = self.marked.iter().map(|it| it.then(LoopCounts::default)).collect();
        for file in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let bytes = fs::read(file.path()).unwrap_or_default();
            let lines =
                serde_json::Deserializer::from_slice(&bytes).into_iter::<(usize, LoopCounts)>();
            for (site, counts) in lines.map_while(Result::ok) {
                if let Some(Some(known)) = loops.get_mut(site) {
                    known.merge(counts);
                }
            }
        }
        Ok(Counted { outcome, loops })
    }
}

fn c_marks(site: usize, is_profiled: bool) -> Marks {
    let name = format!("looplens_{site}");
    Marks {
        entry: format!(
            "struct looplens_entry {name} __attribute__((cleanup(looplens_leave))) = looplens_enter({site});"
        ),
        iteration: if is_profiled {
            format!("looplens_iterate(&{name});")
        } else {
            format!("{name}.trips++;")
        },
    }
}

fn rust_marks(site: usize, is_profiled: bool, module: &Path) -> Marks {
    let name = format!("looplens_{site}");
    Marks {
        entry: format!(
            "let mut {name} = {{ #[path = {module:?}] mod marks; marks::Entry::<{site}>::enter() }};"
        ),
        iteration: if is_profiled {
            format!("{name}.iterate();")
        } else {
            format!("{name}.trips += 1;")
        },
    }
}

/// rayon's closures may not change what they capture.
fn rayon_marks(site: usize, module: &Path) -> Marks {
    let (name, Marks { entry, .. }) = (format!("looplens_{site}"), rust_marks(site, false, module));
    Marks {
        entry: format!("{entry} let {name}_trips = &mut {name}.trips as *mut u64 as usize;"),
        iteration: format!("unsafe {{ *({name}_trips as *mut u64) += 1 }};"),
    }
}
