//! The messages of faults, and the clauses that say why a call cannot be changed.

use looplens_ir::Name;
use looplens_symbolic::{Attribution, EarlyExit, MemoryRange, OpaqueCause};

use crate::timeline::Moment;

pub(crate) const TOO_LARGE: &str = "the function is too large to analyse";
pub(crate) const NEVER_REACHED: &str = "it is never reached";
pub(crate) const SCATTERED: &str = "its datatype may reach other variables than the buffer";
pub(crate) const LATE_ERROR: &str =
    "the program may handle its errors, which a wait would report later";
pub(crate) const STATUS_MAY_MOVE: &str = "the place of its status may change";

/// What a moment does that a transfer must not outlast.
pub(crate) enum Hazard<'m> {
    /// It uses memory that is the buffer, or that may alias it.
    Access {
        text: Name,
        writes: bool,
        may_only_alias: bool,
        by: Option<&'m Name>,
    },
    Relocation,
    Opaque(&'m OpaqueCause),
    /// With the IR's clause for it.
    Unordered(&'m Name),
    /// A call whose order with the transfer matters.
    Call(&'m Name),
    Leaves(&'m EarlyExit),
}

/// "line 12 writes halo[i], in update()"
pub(crate) fn obstacle(hazard: &Hazard, at: &Attribution) -> String {
    let does = match hazard {
        Hazard::Access { text, writes, may_only_alias, by } => {
            let verb = if *writes { "writes" } else { "reads" };
            let doubt = if *may_only_alias { ", which may overlap the buffer" } else { "" };
            let by = by.map_or(String::new(), |function| format!(" with {function}"));
            format!("{verb} {text}{doubt}{by}")
        }
        Hazard::Relocation => "may move the buffer to another container".into(),
        Hazard::Opaque(cause) => cause.to_string(),
        Hazard::Unordered(clause) => clause.to_string(),
        Hazard::Call(function) => format!("calls {function}"),
        Hazard::Leaves(exit) => format!("may leave by {exit}"),
    };
    let within = at.callee.as_ref().map_or(String::new(), |callee| format!(", in {callee}()"));
    format!("line {} {does}{within}", at.site.line)
}

/// The iteration in which a transfer was started, as seen from a use.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Started {
    InThisIteration,
    InAnEarlierIteration,
}

/// "`MPI_Irecv` on line 9"
fn transfer(start: &Moment, started: Started) -> String {
    let function = start.message().map_or("", |call| &call.message.function);
    let within =
        start.at.callee.as_ref().map_or(String::new(), |callee| format!(" in `{callee}()`"));
    let when = if started == Started::InThisIteration { "" } else { " of an earlier iteration" };
    format!("`{function}`{within} on line {}{when}", start.at.site.line)
}

/// " by `update()`", or nothing for a plain access.
fn by(user: &Moment) -> String {
    match (&user.at.callee, user.message()) {
        (Some(callee), _) => format!(" by `{callee}()`"),
        (None, Some(call)) => format!(" by `{}`", call.message.function),
        (None, None) => String::new(),
    }
}

pub(crate) fn buffer_in_use(
    (start, held): (&Moment, &MemoryRange),
    (user, used): (&Moment, &MemoryRange),
    request: &str,
    started: Started,
) -> String {
    let verb = if used.writes { "written" } else { "read" };
    let doing = if held.writes { "receiving into" } else { "sending" };
    let (by, transfer) = (by(user), transfer(start, started));
    format!(
        "`{}` is {verb}{by} while the {transfer} may still be {doing} `{}`. Wait for `{request}` first.",
        used.text, held.text
    )
}

pub(crate) fn request_overwritten(
    start: &Moment,
    user: &Moment,
    request: &str,
    started: Started,
) -> String {
    let (by, transfer) = (by(user), transfer(start, started));
    format!(
        "The request `{request}` is overwritten{by}, so the {transfer} is never completed. Wait for it \
         first, or give each transfer its own request."
    )
}

pub(crate) fn request_leaked(start: &Moment, request: &str) -> String {
    let transfer = transfer(start, Started::InThisIteration);
    format!(
        "The request `{request}` of the {transfer} is never completed. Wait for it with `MPI_Wait`."
    )
}
