//! Reads a whole program for what may go wrong once a loop hands its work to rayon's pool.
//!
//! It reads syntax alone, since the callers of a loop are mostly in files that are not lowered.
//! Each hazard starts from some pieces of code, and holds for every loop that `reach` finds from
//! them:
//!
//! ```text
//! let mut total = log.lock().unwrap();
//! *total += weight(n);                    runs under the lock, and so does each loop of `weight`
//! ```

mod holds;
mod in_play;
mod jobs;
mod panics;
mod pool;
mod reach;

use looplens_ir::syntax::rust::LoopForm;
use looplens_ir::{PoolHazard, PoolStacks, Unit};
use looplens_source::Span;

use self::holds::Hold;
pub use self::pool::main_of;
use self::reach::{Code, Reached, encloses};
use super::syntax::{Ast, ParsedFile};

pub struct ProgramScan<'a> {
    code: Code<'a>,
    /// Each with the code for whose loops it holds, or `None` for all.
    hazards: Vec<(PoolHazard, Option<Reached<'a>>)>,
    /// The initialisers of statics that use the pool.
    parallel_initializers: Vec<Hold<'a>>,
    stacks: PoolStacks,
    has_fixed_hasher: bool,
}

impl<'a> ProgramScan<'a> {
    /// `entries` are the first files of the programs that run the code. A library has none.
    pub fn new(files: &[&'a ParsedFile], entries: &[&'a ParsedFile]) -> Self {
        let code = Code::new(files);
        let jobs = jobs::find(&code);
        let mut hazards = Vec::from_iter(jobs.blocking(&code).map(|hazard| (hazard, None)));
        let (contended, parallel_initializers) = holds::judge(&code, &jobs, entries.is_empty());
        let starts = contended.into_iter().chain(panics::caught(&code));
        let starts = starts.chain(pool::before_set_up(&code));
        hazards.extend(starts.map(|(hazard, start)| (hazard, Some(code.reach(start)))));
        let (stacks, has_fixed_hasher) = (pool::stacks(&code, entries), has_fixed_hasher(&code));
        Self { code, hazards, parallel_initializers, stacks, has_fixed_hasher }
    }

    /// Fills in the habits of the unit of `file`, and the surroundings of its loops.
    pub fn add_to(&self, unit: &mut Unit, file: &'a ParsedFile) {
        unit.habits.signs.extend(pool::fork(&self.code));
        unit.syntax.rust_loops_mut().for_each(|form| self.complete(form, file));
    }

    fn complete(&self, form: &mut LoopForm, file: &'a ParsedFile) {
        let node = innermost_around(file.root(), form.whole);
        let holds_here = |within: &Option<Reached>| within.as_ref().is_none_or(|it| it.has(node));
        let found = self.hazards.iter().filter(|(_, within)| holds_here(within));
        let mut hazards = Vec::from_iter(found.map(|(hazard, _)| hazard.clone()));
        hazards.dedup_by_key(|hazard| std::mem::discriminant(hazard));
        hazards.extend(self.started_initializer(node));
        if self.has_fixed_hasher && form.terminal.as_ref().is_some_and(|it| it.grows_table) {
            hazards.push(PoolHazard::TableOrder);
        }
        form.surroundings.hazards = hazards;
        form.surroundings.stacks = self.stacks.clone();
    }

    fn started_initializer(&self, node: &'a Ast) -> Option<PoolHazard> {
        self.parallel_initializers.first()?;
        let reached = self.code.reach(vec![node]);
        let is_started = |it: &&Hold| reached.has(it.site) && !encloses(it.site, node);
        let started = self.parallel_initializers.iter().find(is_started)?;
        Some(PoolHazard::StartsInitializer(started.name.clone()))
    }
}

fn innermost_around(node: &Ast, span: Span) -> &Ast {
    let inner = node.named().find(|child| child.span.encloses(span));
    inner.map_or(node, |inner| innermost_around(inner, span))
}

/// Some table may have another hasher than that of `std`, whose order is random anyway.
fn has_fixed_hasher(code: &Code) -> bool {
    let is_fixed = |name: &str| {
        let is_table = |plain: &&str| name.ends_with(plain) && name != *plain;
        name.contains("BuildHasher")
            || ["HashMap", "HashSet"].iter().any(is_table)
            || ["nohash", "fxhash", "fnv", "rustc_hash"].iter().any(|it| name.starts_with(it))
    };
    let words = ["Hash", "hash", "fnv"];
    !code
        .find(&words, |it| it.is_identifier() && it.first().is_none() && is_fixed(it.text()))
        .is_empty()
}
