//! How loops and calls are written, for the code that rewrites them.
//!
//! This is a side table: statements do not hold it, and no verdict rests on it.

pub mod c_family;
pub mod message;
pub mod rust;

use std::collections::BTreeMap;

use serde::Serialize;

use self::message::CallForm;
use crate::{CallFormId, Loop, LoopId, Message, Name, Site, VariableId};

#[derive(Debug, Default)]
pub struct SyntaxTable {
    loops: BTreeMap<LoopId, Form>,
    calls: Vec<Result<CallForm, Name>>,
    /// The assignments to C++ enumerations, which are lowered as integers.
    pub enumeration_stores: Vec<Site>,
    pub built_in: BTreeMap<VariableId, c_family::BuiltIn>,
    /// The macros that the program defines, which may expand the words of a fix.
    pub macros: c_family::Macros,
}

/// The text of a loop, in the terms of its language.
#[derive(Debug, Serialize)]
pub enum Form {
    CFamily(Box<c_family::LoopForm>),
    Rust(Box<rust::LoopForm>),
}

impl SyntaxTable {
    pub fn add_loop(&mut self, id: LoopId, form: Form) {
        self.loops.insert(id, form);
    }

    /// Takes the call's text, or as a clause why that cannot be rewritten.
    pub fn add_call(&mut self, form: Result<CallForm, Name>) -> CallFormId {
        self.calls.push(form);
        CallFormId(self.calls.len() - 1)
    }

    /// `None` for a loop that cannot be rewritten.
    pub fn of_loop(&self, repeated: &Loop) -> Option<&Form> {
        self.loops.get(&repeated.id).filter(|_| !repeated.is_synthetic)
    }

    pub fn of_c_loop(&self, repeated: &Loop) -> Option<&c_family::LoopForm> {
        if let Form::CFamily(form) = self.of_loop(repeated)? { Some(form) } else { None }
    }

    pub fn of_rust_loop(&self, repeated: &Loop) -> Option<&rust::LoopForm> {
        if let Form::Rust(form) = self.of_loop(repeated)? { Some(form) } else { None }
    }

    pub fn rust_loops_mut(&mut self) -> impl Iterator<Item = &mut rust::LoopForm> {
        self.loops
            .values_mut()
            .filter_map(|form| if let Form::Rust(form) = form { Some(&mut **form) } else { None })
    }

    /// `None` unless the call is a blocking send or receive.
    pub fn of_call(&self, message: &Message) -> Option<&Result<CallForm, Name>> {
        self.calls.get(message.form?.0)
    }
}
