//! What differs between the ways of running code: what is recorded, and what may be assumed.

use looplens_ir::{Access, Call, Loop, Site};

use super::Executor;
use crate::program::Var;
use crate::record::{Dataflow, EvaluatedMessage, LoopPass, NoteKind, Phase, Update};
use crate::value::{Address, Root, Sym, Time, Value};

/// A read or a write that the executor is about to make.
pub struct Accessed<'x> {
    pub address: &'x Address,
    pub access: &'x Access,
    pub writes: bool,
    /// What a write is sure to store.
    pub stored: Option<&'x Value>,
    /// It happens whenever control gets here.
    pub is_certain: bool,
    pub is_register: bool,
    pub update: Option<Update>,
    pub is_synchronized: bool,
}

/// How a call is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallHandling {
    /// The callee's body runs in place.
    Expanded,
    /// The callee is large or recursive, and acts through its summary.
    Summarised,
    /// The callee is not in the program, and may do anything.
    Undefined,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LoopRole {
    /// The loop under study, with the positions of the statements of its body that are left out.
    Traced {
        skipped: std::ops::Range<usize>,
    },
    Other,
}

/// Each provided method records nothing and assumes nothing.
pub trait Mode<'a>: Sized {
    /// How much had been recorded at some point. A loop's body may be run several times, and only
    /// the last run counts.
    type Checkpoint: Copy;

    fn checkpoint(&self) -> Self::Checkpoint;

    fn roll_back(&mut self, to: Self::Checkpoint);

    /// The largest callee that is expanded, in statements with its own callees expanded.
    fn expansion_limit(&self) -> u64;

    // What is recorded.

    /// Gives the position under which the access is recorded, if a note may refer to that.
    fn access(executor: &mut Executor<'_, '_, 'a, Self>, accessed: Accessed) -> Option<usize>;

    fn note(executor: &mut Executor<'_, '_, 'a, Self>, kind: NoteKind, site: Site);

    /// Must also make the call's writes. By default they are ordinary accesses.
    fn message(executor: &mut Executor<'_, '_, 'a, Self>, call: EvaluatedMessage<'a>, site: Site) {
        executor.message_as_accesses(&call, site);
    }

    /// Containers exchange their storage.
    fn relocation(_executor: &mut Executor<'_, '_, 'a, Self>) {}

    /// A library function reaches the element with this index, or any after it.
    fn open_index(&mut self, _index: Sym) {}

    fn call(
        _executor: &mut Executor<'_, '_, 'a, Self>,
        _call: &'a Call,
        _arguments: &[Value],
        _handling: CallHandling,
    ) {
    }

    /// Control has come to a loop in the function's own text, and its setup is about to run.
    fn before_loop(_executor: &mut Executor<'_, '_, 'a, Self>, _repeated: &'a Loop) {}

    /// That loop has been run.
    fn after_loop(&mut self, _repeated: &Loop, _pass: LoopPass, _before: Self::Checkpoint) {}

    fn begin_pass(&mut self, _role: &LoopRole, _start: Time, _iteration: Sym) {}

    fn begin_phase(&mut self, _role: &LoopRole, _phase: Phase) {}

    fn dataflow(&mut self) -> Option<&mut Dataflow<'a>> {
        None
    }

    /// What becomes the [`Address::origin`] of a variable that the running code names.
    fn origin(_executor: &Executor<'_, '_, 'a, Self>, _var: Var, _declared: Time) -> Option<Var> {
        None
    }

    /// Reads through a pointer that a condition chose are reads of what it was chosen from.
    fn follows_chosen_pointers(&self) -> bool {
        true
    }

    // What is assumed.

    /// Whether a load from `loaded` may pass over a write to `written` at the time `when`, which
    /// would matter only if the two alias.
    fn assume_apart(&mut self, _written: Root, _loaded: &Root, _when: Time) -> bool {
        false
    }

    fn assumes_unseen_code_does_nothing(&self) -> bool {
        false
    }
}
