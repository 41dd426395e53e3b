//! Runs a call: small callees are expanded in place, and the others act through their summaries.
//!
//! An accessor's `i * columns + j` is only useful in the caller's terms, so expansion comes first.

use std::ops::Range;

use looplens_ir::{Call, Name, Site, ValueType};

use super::paths::Exit;
use super::{CallHandling, Executor, Mode};
use crate::program::Func;
use crate::record::{Attribution, NoteKind, Op, OpaqueCause};
use crate::value::Value;

/// Whose statements are running.
pub(super) struct Frame {
    /// The function under study.
    home: Func,
    /// `home`, or a function that is expanded in it.
    current: Func,
    /// The call in `home` that is being run, and its callee's name.
    via: Option<(Site, Name)>,
}

impl Frame {
    pub fn of(home: Func) -> Self {
        Self { home, current: home, via: None }
    }
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    /// The function under study.
    pub fn home(&self) -> Func {
        self.frame.home
    }

    /// The function whose statements are running.
    pub fn current(&self) -> Func {
        self.frame.current
    }

    pub fn is_in_callee(&self) -> bool {
        self.frame.via.is_some()
    }

    pub(super) fn outermost_call(&self) -> Option<Site> {
        self.frame.via.as_ref().map(|(call, _)| *call)
    }

    /// Where the function under study sees what happens at `site` of the running one.
    pub fn attribution(&self, site: Site) -> Attribution {
        match &self.frame.via {
            Some((call, callee)) => Attribution { site: *call, callee: Some(callee.clone()) },
            None => Attribution { site, callee: None },
        }
    }

    pub(super) fn call(&mut self, call: &'a Call) {
        let (program, unit) = (self.cx.program, self.current().unit);
        let evaluated = call.arguments.iter().map(|argument| {
            let from = self.flow_mark();
            (self.evaluate(argument), from..self.flow_mark())
        });
        let (arguments, inputs): (Vec<Value>, Vec<_>) = evaluated.unzip();
        let name = &program.unit(unit).function(call.callee).name;
        let result_type = call.result.map_or(ValueType::Whole, |id| self.type_of(self.var(id)));
        let callee = program.callee(unit, call.callee);
        let callee = callee.filter(|it| program.function(*it).parameters.len() <= arguments.len());
        let handling = match callee.map(|callee| program.calls().expanded_size(callee)) {
            Some(Some(size)) if size <= self.mode.expansion_limit() => CallHandling::Expanded,
            Some(_) => CallHandling::Summarised,
            None => CallHandling::Undefined,
        };
        M::call(self, call, &arguments, handling);
        if handling != CallHandling::Expanded {
            self.flow_alone(|_| Op::Call(name.clone()));
        }
        let result = match callee {
            Some(callee) => {
                let outer = self.frame.via.clone();
                self.frame.via.get_or_insert_with(|| (call.site, name.clone()));
                let result = match handling {
                    CallHandling::Expanded => self.expand(callee, arguments, inputs, &result_type),
                    _ => self.apply_summary(callee, &arguments, call.site, &result_type),
                };
                self.frame.via = outer;
                result
            }
            None => {
                arguments.iter().for_each(|argument| self.escape(argument));
                self.note(NoteKind::Opaque(OpaqueCause::Undefined(name.clone())), call.site);
                self.forget_reachable();
                Value::Untracked
            }
        };
        if let Some(var) = call.result.map(|id| self.var(id)) {
            let result = self.as_type(result, &result_type);
            self.poke(var, result);
            self.flow_result(var);
        }
    }

    fn expand(
        &mut self,
        callee: Func,
        arguments: Vec<Value>,
        inputs: Vec<Range<usize>>,
        result_type: &ValueType,
    ) -> Value {
        let (program, fork) = (self.cx.program, self.fork());
        let caller = std::mem::replace(&mut self.frame.current, callee);
        let parameters = &program.function(callee).parameters;
        for ((id, argument), inputs) in parameters.iter().zip(arguments).zip(inputs) {
            let var = self.var(*id);
            let argument = self.as_type(argument, &self.type_of(var));
            self.declare(var, Some(argument));
            self.flow_into(inputs, var);
        }
        self.statements(program.body(callee));
        self.frame.current = caller;
        let results = self.gather(fork, Exit::Return);
        self.any_of(results, result_type)
    }
}
