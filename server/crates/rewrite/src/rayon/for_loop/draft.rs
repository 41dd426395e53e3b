//! A `for` loop on its way to becoming a closure. Each part of the plan adds to a [`ClosureDraft`].

use looplens_ir::syntax::rust::{LoopBody, VariableUse};
use looplens_source::Span;

use crate::rayon::code::parameter;
use crate::rayon::combiner::Combiner;
use crate::rayon::pipeline::Pipeline;
use crate::rayon::rust_loop::RustLoop;

pub struct ClosureDraft<'a> {
    pub rust_loop: &'a RustLoop<'a>,
    pub body: &'a LoopBody,
    pub pipeline: Pipeline,
    pub pattern: String,
    /// Statements before the loop.
    pub prelude: Vec<String>,
    /// Statements at the start of each iteration.
    pub locals: Vec<String>,
    /// Changes to the text of the body.
    pub changes: Vec<(Span, String)>,
    /// Changes to statements before the loop. One that moves into the body becomes empty.
    pub elsewhere: Vec<(Span, String)>,
    /// The `mut` of each variable that only the original loop changes.
    pub spare_muts: Vec<Span>,
    /// The buffers of which each worker has a copy.
    pub buffers: Vec<&'a VariableUse>,
    pub shares: Vec<Share>,
    /// The loop does nothing unless these hold, and its parallel form needs them.
    pub worth_running: Vec<String>,
    /// Unless these hold, the original loop must run.
    pub requirements: Vec<String>,
    /// The uses that need unique access and have no role yet.
    pub unexplained: Vec<&'a VariableUse>,
    pub names: Vec<String>,
    /// A name from outside the loop may have lost its only use.
    pub may_leave_unused: bool,
}

/// A thread's own copy of what a reduction updates.
pub struct Share {
    /// As code after the loop names it.
    pub place: String,
    pub local: String,
    pub start: String,
    pub combiner: Combiner,
    /// It is a whole array, combined element by element.
    pub is_array: bool,
    pub is_owned_local: bool,
    /// Where the loop names it.
    pub spans: Vec<Span>,
}

impl<'a> ClosureDraft<'a> {
    pub fn new(rust_loop: &'a RustLoop<'a>, body: &'a LoopBody) -> Self {
        Self {
            rust_loop,
            body,
            pipeline: Pipeline::default(),
            pattern: parameter(rust_loop.text(body.pattern)),
            prelude: Vec::new(),
            locals: Vec::new(),
            changes: Vec::new(),
            elsewhere: Vec::new(),
            spare_muts: Vec::new(),
            buffers: Vec::new(),
            shares: Vec::new(),
            worth_running: Vec::new(),
            requirements: Vec::new(),
            unexplained: rust_loop.form.uses.iter().filter(|used| used.mutates).collect(),
            names: Vec::new(),
            may_leave_unused: false,
        }
    }

    pub fn fresh_name(&mut self, wanted: &str) -> String {
        self.rust_loop.fresh_name(wanted, &mut self.names)
    }

    pub fn name_after(&mut self, place: &str, suffix: &str) -> String {
        self.rust_loop.name_after(place, suffix, &mut self.names)
    }

    /// Reads the length of an array before the loop, if the body asks for it.
    pub fn hoist_length(&mut self, path: &str) {
        let same = self.rust_loop.form.uses.iter().filter(|used| *used.path == *path);
        let calls: Vec<Span> = same.filter_map(|used| used.length_call).collect();
        if !calls.is_empty() {
            let name = self.name_after(path, "_len");
            self.prelude.push(format!("let {name} = {path}.len();"));
            self.changes.extend(calls.into_iter().map(|call| (call, name.clone())));
        }
    }

    /// The body declares a variable of this name.
    pub fn hides(&self, name: &str) -> bool {
        self.body.declared.iter().any(|declared| **declared == *name)
    }
}
