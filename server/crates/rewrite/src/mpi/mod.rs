//! The `mpi-persistent` fix: a blocking send or receive becomes a set-up, a start and a wait.

mod lines;

use std::sync::Arc;

use looplens_ir::syntax::c_family::Header;
use looplens_ir::syntax::message::CallForm;
use looplens_ir::{Comparison, Exchange, Expr, Loop, Message, Statement, Unit};
use looplens_mpi::{MessagePlan, RequestReuse, Setup, Wait};
use looplens_source::c_text::occurrences;
use looplens_source::{SourceFile, Span};

use self::lines::{GuardedLine, Lines};
use crate::fix::{Fix, FixKind, Title};
use crate::text::unused_name;

/// The arguments that a set-up shares with the blocking call. A receive's status follows them.
const SHARED_ARGUMENTS: usize = 6;

/// A blocking call that may be split.
#[derive(Clone, Copy)]
pub struct Split<'a> {
    pub message: &'a Message,
    pub form: &'a CallForm,
    pub plan: &'a MessagePlan<'a>,
}

/// One fix for all the calls, which must be in the order of the text.
pub fn make_persistent(source: &Arc<SourceFile>, unit: &Unit, calls: &[Split]) -> Fix {
    let (mut lines, mut names) = (Lines::new(source), Vec::new());
    for call in calls {
        let request = fresh_name(source, call.message, &names);
        RequestWriter { source, unit, call, request: &request }.write(&mut lines);
        names.push(request);
    }
    let action = match calls {
        [only] => format!("Make this {} persistent and non-blocking", only.message.function),
        _ => format!("Make {} MPI calls persistent and non-blocking", calls.len()),
    };
    let risks = calls.iter().flat_map(|call| call.plan.risks()).collect();
    let title = Title { action, remarks: Vec::new(), risks };
    Fix::new(FixKind::MpiPersistent, title, source, lines.into_edits())
}

fn fresh_name(source: &SourceFile, message: &Message, taken: &[String]) -> String {
    let suffix = if message.action == Exchange::Send { "send" } else { "recv" };
    let text = message.buffers.first().map_or("", |buffer| &buffer.text);
    let base = text.split(['[', '+']).next().unwrap_or(text);
    let mut words = base.rsplit(|c: char| !(c.is_ascii_alphanumeric() || c == '_'));
    let word = words.find(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
    let stem = format!("{}_{suffix}", word.unwrap_or("message").trim_end_matches('_'));
    unused_name(&stem, |name| {
        taken.iter().any(|it| it == name) || occurrences(source.bytes(), name).next().is_some()
    })
}

struct RequestWriter<'a> {
    unit: &'a Unit,
    source: &'a SourceFile,
    call: &'a Split<'a>,
    request: &'a str,
}

impl RequestWriter<'_> {
    fn write(&self, lines: &mut Lines) {
        let Split { form, plan, .. } = self.call;
        let (mut here, mut completion) = (Vec::new(), vec![self.wait()]);
        match (&plan.reuse, plan.wait) {
            (Some(reuse), _) => here.extend(self.hoist(reuse, lines)),
            (None, Wait::After { block, .. }) if block > 0 || !form.in_block => {
                lines.before(form.blocks[block].holder, vec![self.declaration(true)]);
                here.push(self.set_up());
                completion.push(self.free(true));
            }
            (None, _) => {
                here.extend([self.declaration(false), self.set_up()]);
                completion.push(self.free(false));
            }
        }
        here.push(self.start());
        match plan.wait {
            Wait::AtOnce => here.append(&mut completion),
            Wait::After { block, follower } => {
                lines.after(form.blocks[block].followers[follower], completion)
            }
            Wait::NextIteration { leaders } => {
                let passed = form.blocks.last().and_then(|block| block.leaders.as_ref());
                passed.iter().for_each(|all| lines.after(all[leaders - 1], completion.clone()));
            }
        }
        lines.replace(form.statement, form.in_block, here);
    }

    /// Puts the request around its loop, and gives what is left of the set-up for the call's place.
    fn hoist(&self, reuse: &RequestReuse, lines: &mut Lines) -> Option<GuardedLine> {
        let Split { form, plan, .. } = self.call;
        let around = form.loops[reuse.level].statement;
        let before = match reuse.setup {
            Setup::BeforeLoop => Some(self.set_up()),
            Setup::BeforeLoopIfItRuns => {
                self.entry_test(reuse.repeated).map(|test| guarded(&test, self.set_up()))
            }
            Setup::OnFirstUse => None,
        };
        let may_be_null = reuse.setup != Setup::BeforeLoop;
        let first_use = format!("{} == MPI_REQUEST_NULL", self.request);
        let left = before.is_none().then(|| guarded(first_use.as_bytes(), self.set_up()));
        lines.before(around, [self.declaration(may_be_null)].into_iter().chain(before).collect());
        if matches!(plan.wait, Wait::NextIteration { .. }) {
            lines.after(form.loops[0].statement.span, vec![self.wait()]);
        }
        lines.after(around.span, vec![self.free(may_be_null)]);
        left
    }

    /// The loop's condition at its first iteration, if that starts from a constant.
    fn entry_test(&self, repeated: &Loop) -> Option<Vec<u8>> {
        let (Some(form), Some(counter)) = (self.unit.syntax.of_c_loop(repeated), &repeated.counter)
        else {
            return None;
        };
        let Header::Canonical(counting) = &form.header else { return None };
        let first = match &repeated.setup[..] {
            [Statement::Assign { value: Expr::Int(first), .. }]
            | [Statement::Declare(_), Statement::Assign { value: Expr::Int(first), .. }] => *first,
            _ => return None,
        };
        let operator = match counter.comparison {
            Comparison::Less => ">",
            Comparison::LessOrEqual => ">=",
            _ => return None,
        };
        let is_plain = repeated.test.is_empty() && counting.bound.verbatim && first >= 0;
        let rest = format!(" {operator} {first}");
        is_plain.then(|| [self.source.slice(counting.bound.span), rest.as_bytes()].concat())
    }

    fn declaration(&self, may_be_null: bool) -> GuardedLine {
        let value = if may_be_null { " = MPI_REQUEST_NULL" } else { "" };
        GuardedLine::new(format!("MPI_Request {}{value};", self.request))
    }

    fn set_up(&self) -> GuardedLine {
        let arguments = &self.call.form.arguments;
        let shared = Span::new(arguments[0].start, arguments[SHARED_ARGUMENTS - 1].end);
        let opening = format!("{}_init(", self.call.message.function);
        let closing = format!(", &{});", self.request);
        GuardedLine::new(
            [opening.as_bytes(), self.source.slice(shared), closing.as_bytes()].concat(),
        )
    }

    /// It gives its result to whatever the blocking call did.
    fn start(&self) -> GuardedLine {
        let form = self.call.form;
        let assignment = self.source.slice(Span::new(form.statement.start, form.call.start));
        GuardedLine::new([assignment, format!("MPI_Start(&{});", self.request).as_bytes()].concat())
    }

    fn wait(&self) -> GuardedLine {
        let status = self.call.form.arguments.get(SHARED_ARGUMENTS);
        let status = status.map_or(&b"MPI_STATUS_IGNORE"[..], |span| self.source.slice(*span));
        GuardedLine::new(
            [format!("MPI_Wait(&{}, ", self.request).as_bytes(), status, b");"].concat(),
        )
    }

    fn free(&self, may_be_null: bool) -> GuardedLine {
        let free = GuardedLine::new(format!("MPI_Request_free(&{});", self.request));
        let is_set = format!("{} != MPI_REQUEST_NULL", self.request);
        if may_be_null { guarded(is_set.as_bytes(), free) } else { free }
    }
}

fn guarded(condition: &[u8], line: GuardedLine) -> GuardedLine {
    GuardedLine { condition: Some(condition.to_vec()), ..line }
}
