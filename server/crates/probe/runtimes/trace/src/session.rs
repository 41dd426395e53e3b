//! One process's tracing: what has been translated, the budget, and the talk with looplens.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use crate::entry::{OpenEntry, Registers};
use crate::library::{self, Effect, Library, Model};
use crate::paths::Map;
use crate::protocol::{
    Counts, Findings, FrameLayout, Object, Request, SOCKET, TraceBudget, TraceLimit, Translation,
    TranslationRequest, Wire,
};
use crate::switch::{self, Saved, Switch};
use crate::system;
use crate::tracer::Tracer;

/// What a modelled call costs, in accesses.
const MODEL_COST: u64 = 25;

enum Route {
    /// To translated code, or to a mark.
    Jump(u64),
    Call(Model),
}

/// What the thread does after a visit to the runtime.
#[derive(PartialEq)]
pub enum Next {
    GoesOn,
    Exits,
}

pub struct Session {
    socket: PathBuf,
    pub budget: TraceBudget,
    pub limit: Option<TraceLimit>,
    /// The thread has gone on in the original code, perhaps out of the loop.
    pub has_escaped: bool,
    pub switch: Switch,
    pub tracer: Tracer,
    library: Library,
    routes: Map<u64, Route>,
    /// By the return address of the entry mark.
    frames: Map<u64, FrameLayout>,
    /// The thread that last traced, with the limit of its stack.
    stack: (u64, u64),
}

impl Session {
    /// `None` in a program that looplens did not start. Must be called only once.
    pub unsafe fn begin(clocks: Range<u64>, marks: [u64; 3]) -> Option<Self> {
        let socket = PathBuf::from(std::env::var_os(SOCKET)?);
        let budget: TraceBudget = ask(&socket, &Request::Begin)?;
        Some(Self {
            socket,
            budget,
            limit: None,
            has_escaped: false,
            // SAFETY: this is the only call.
            switch: unsafe { Switch::new() }?,
            tracer: Tracer::new(budget.shadow_bytes, clocks),
            library: Library::load(),
            routes: marks.into_iter().map(|mark| (mark, Route::Jump(mark))).collect(),
            frames: Map::default(),
            stack: (0, 0),
        })
    }

    pub fn replay(&mut self) {
        let events = self.switch.take_events();
        if self.limit.is_none() {
            self.tracer.replay(events);
            if self.tracer.cost() >= self.budget.accesses {
                self.reach(TraceLimit::Accesses);
            }
        }
    }

    /// Translated code goes back to the original at its next call or return.
    fn reach(&mut self, limit: TraceLimit) {
        self.limit = Some(limit);
        self.switch.forget_routes();
    }

    /// Returns whether the entry is traced.
    pub fn enter(&mut self, return_address: u64, registers: Registers) -> bool {
        self.leave_down_to(registers.frame_pointer);
        if self.tracer.open_entries().is_empty()
            && self.tracer.traced.entries >= self.budget.entries
        {
            self.reach(TraceLimit::Entries);
        }
        if self.limit.is_some() {
            return false;
        }
        if self.stack.0 != system::pthread_self() {
            self.stack = (system::pthread_self(), system::stack_limit());
        }
        self.has_escaped = false;
        self.tracer.thread_block = system::thread_block();
        let frame = self.frames.entry(return_address).or_insert_with(|| {
            let place = system::module_address(return_address).unwrap_or_default().0;
            ask(&self.socket, &Request::Frame(place)).unwrap_or_default()
        });
        self.tracer.enter(OpenEntry::new(registers, self.stack.1, frame));
        true
    }

    /// Ends the entries of frames that are gone, as after a `longjmp`.
    fn leave_down_to(&mut self, frame_pointer: u64) {
        let is_gone = |entry: &OpenEntry| entry.registers.frame_pointer <= frame_pointer;
        while self.tracer.open_entries().last().is_some_and(is_gone) {
            self.tracer.leave();
        }
    }

    /// Chooses where translated code goes on for an original address.
    pub fn resolve(&mut self, target: u64, saved: &mut Saved) -> Next {
        saved.destination = target;
        if self.limit.is_none() && !self.routes.contains_key(&target) {
            self.translate(target);
        }
        let (name, effects) = match self.routes.get(&target).filter(|_| self.limit.is_none()) {
            None => return Next::GoesOn,
            Some(Route::Jump(destination)) => {
                saved.destination = *destination;
                self.switch.route(target, *destination);
                return Next::GoesOn;
            }
            // The loop was left by a way that no mark saw.
            Some(Route::Call(_)) if saved.returns_to(target) => {
                self.leave_down_to(saved.stack_pointer());
                return Next::GoesOn;
            }
            Some(Route::Call(model)) => model,
        };
        self.tracer.surcharge += MODEL_COST;
        for effect in *effects {
            // SAFETY: the call is made as soon as this returns.
            unsafe { effect.apply(name, saved.arguments, &mut self.tracer) };
        }
        match effects {
            [Effect::Exits] => return Next::Exits,
            [Effect::Escapes] => self.has_escaped = true,
            [Effect::Invokes] => {
                let [function, argument, ..] = saved.arguments;
                saved.arguments[0] = argument;
                return self.resolve(function, saved);
            }
            _ => saved.destination = switch::call_native as *const () as u64,
        }
        if effects.is_empty() {
            self.switch.route(target, saved.destination);
        }
        Next::GoesOn
    }

    fn translate(&mut self, target: u64) {
        let (place, bias) = system::module_address(target).unwrap_or_default();
        let (module, destination) = (place.module.clone(), self.switch.free_address());
        let wanted =
            TranslationRequest { place, bias, destination, anchors: self.switch.anchors() };
        let Some(translation) = ask::<Translation>(&self.socket, &Request::Translate(wanted))
        else {
            return self.reach(TraceLimit::Code);
        };
        if translation.code.is_empty() {
            let model = self.library.model(target, &translation.name, &module);
            self.routes.insert(target, Route::Call(model));
            return;
        }
        if self.switch.install(&translation.code).is_none() {
            return self.reach(TraceLimit::Code);
        }
        self.tracer.paths.allow_instructions(translation.instructions);
        for (original, offset) in translation.entries {
            self.routes.entry(original).or_insert(Route::Jump(destination + u64::from(offset)));
        }
    }

    pub fn end(mut self, run: Counts, is_stopped: bool) {
        if self.limit.is_none() {
            self.leave_down_to(u64::MAX);
        }
        let object_at =
            |address| match (library::state_at(address), system::module_address(address)) {
                (Some(name), _) => Object::State(name.to_owned()),
                (_, Some((place, _))) => Object::Static(place),
                _ => Object::Other,
            };
        let findings =
            Findings { run, limit: self.limit, is_stopped, ..self.tracer.findings(object_at) };
        ask::<bool>(&self.socket, &Request::End(findings));
    }
}

/// The program may close any descriptor, so none is kept.
fn ask<T: Wire>(socket: &Path, request: &Request) -> Option<T> {
    let mut stream = UnixStream::connect(socket).ok()?;
    stream.write_all(&request.encode()).ok()?;
    stream.shutdown(Shutdown::Write).ok()?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).ok()?;
    T::take(&mut &answer[..])
}
