//! The ways into the runtime: from the marks around the loop, from translated code, and at exit.
//!
//! One thread at a time is traced. The entries that others make meanwhile are only counted.

use std::arch::naked_asm;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{LazyLock, Mutex, Once};
use std::time::Duration;

use crate::entry::Registers;
use crate::protocol::{Counts, LOOP, POINTER};
use crate::session::{Next, Session};
use crate::switch::{Saved, return_to_translation};
use crate::system::{self, keeping_errno, pthread_self};

/// The marks add to the first word as a body begins, and write the second as it ends.
#[repr(C, align(128))]
struct Clock([AtomicU64; 2]);

/// The tracer knows their words in the log.
static CLOCKS: [Clock; 3] = [const { Clock([const { AtomicU64::new(0) }; 2]) }; 3];
static TRACED: &Clock = &CLOCKS[0];
static UNTRACED: &Clock = &CLOCKS[1];
/// For the loops that are marked and were not chosen.
static IDLE: &Clock = &CLOCKS[2];
const REPORT_SECONDS: u32 = 10;
static ENTRIES: AtomicU64 = AtomicU64::new(0);

static SESSION: Mutex<Option<Session>> = Mutex::new(None);
/// The thread that is in a traced entry, or 0.
static OWNER: AtomicU64 = AtomicU64::new(0);
/// No more entries are traced.
static IS_OVER: AtomicBool = AtomicBool::new(false);
/// This process is a copy that `fork` made after tracing began, and has nothing of its own to tell.
static IS_COPY: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

/// What a mark returns, in `rax`, and in `rdx` whether into translated code.
#[repr(C)]
struct Return(*const Clock, u64);

macro_rules! mark {
    ($(#[$meta:meta])* $name:ident => $handler:ident $(, $line:literal)*) => {
        $(#[$meta])*
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                $($line,)*
                "push rax", "call {handler}", "pop rcx", "test rdx, rdx", "jnz {resume}", "ret",
                handler = sym $handler,
                resume = sym return_to_translation,
            )
        }
    };
}

mark! {
    /// Takes the loop's number, and returns the entry's clock.
    looplens_enter => enter, "mov rsi, [rsp]", "lea rdx, [rsp + 8]", "mov rcx, rbp"
}
mark! {
    /// Takes the clock, and a variable's number, address and size.
    looplens_variable => variable
}
mark! {
    /// Takes the clock.
    looplens_leave => leave
}

extern "C" fn enter(
    number: u64,
    return_address: u64,
    stack_pointer: u64,
    frame_pointer: u64,
) -> Return {
    static CHOSEN: LazyLock<Option<u64>> = LazyLock::new(|| std::env::var(LOOP).ok()?.parse().ok());
    if *CHOSEN != Some(number) {
        return within_entry(IDLE, |_| {});
    }
    ENTRIES.fetch_add(1, Relaxed);
    let is_owner = || match OWNER.compare_exchange(0, pthread_self(), Acquire, Relaxed) {
        Ok(_) => true,
        Err(owner) => owner == pthread_self(),
    };
    if IS_OVER.load(Relaxed) || !is_owner() {
        return Return(UNTRACED, 0);
    }
    static BEGUN: Once = Once::new();
    BEGUN.call_once(|| keeping_errno(begin));
    let is_traced = with_session(|session| {
        !session.switch.is_in_native_call(stack_pointer)
            && session.enter(return_address, Registers { stack_pointer, frame_pointer })
    });
    if is_traced == Some(true) { Return(TRACED, 1) } else { Return(UNTRACED, 0) }
}

extern "C" fn variable(clock: &Clock, number: u64, address: u64, bytes: u64) -> Return {
    within_entry(clock, |session| {
        let Some(entry) = session.tracer.open_entries().last_mut() else { return };
        match number {
            // SAFETY: with this number the mark passes a copy of a pointer, which may be unaligned.
            POINTER => entry.add_target(unsafe { (address as *const u64).read_unaligned() }),
            _ => entry.add_variable(number as u32, address..address + bytes),
        }
    })
}

extern "C" fn leave(clock: &Clock) -> Return {
    within_entry(clock, |session| {
        if session.limit.is_none() {
            session.tracer.leave();
        }
    })
}

fn within_entry(clock: &Clock, work: impl FnOnce(&mut Session)) -> Return {
    let here = &raw const clock as u64;
    let goes_on = OWNER.load(Relaxed) == pthread_self()
        && !IS_OVER.load(Relaxed)
        && with_session(|session| {
            let is_traced = std::ptr::eq(clock, TRACED);
            if is_traced {
                work(session);
            }
            let is_outside =
                !is_traced && (session.has_escaped || session.switch.is_in_native_call(here));
            session.limit.is_none() && !session.tracer.open_entries().is_empty() && !is_outside
        }) == Some(true);
    Return(clock, goes_on.into())
}

/// `target` is 0 if the log is only full.
pub extern "C" fn from_translated_code(saved: &mut Saved, target: u64) {
    match with_session(|session| target != 0 && session.resolve(target, saved) == Next::Exits) {
        Some(true) => end(false),
        Some(false) => {}
        // Another thread is ending the process.
        None => loop {
            std::thread::park();
        },
    }
}

/// For the owner. The log is replayed first, and the session is given up if no entry is left.
fn with_session<T>(work: impl FnOnce(&mut Session) -> T) -> Option<T> {
    keeping_errno(|| {
        let mut session = SESSION.lock().ok()?;
        let session = session.as_mut()?;
        session.replay();
        let result = work(session);
        if session.limit.is_some() && !IS_OVER.swap(true, Relaxed) {
            stop_after(Duration::from_millis(session.budget.grace_milliseconds));
        } else if session.tracer.open_entries().is_empty() {
            OWNER.store(0, Release);
        }
        Some(result)
    })
}

fn begin() {
    extern "C" fn in_child() {
        IS_OVER.store(true, Relaxed);
        IS_COPY.store(true, Relaxed);
    }
    let marks =
        [looplens_enter, looplens_variable, looplens_leave].map(|it| it as *const () as u64);
    // SAFETY: `enter` calls this once, and the handler only sets flags.
    let session = unsafe {
        system::pthread_atfork(0, 0, in_child);
        Session::begin(CLOCKS.as_ptr_range().start as u64..CLOCKS.as_ptr_range().end as u64, marks)
    };
    IS_OVER.store(session.is_none(), Relaxed);
    if session.is_some() {
        system::before_crash(at_crash);
    }
    if let Ok(mut slot) = SESSION.lock() {
        *slot = session;
    }
}

fn stop_after(grace: Duration) {
    let stop = move || {
        std::thread::sleep(grace);
        end(true);
    };
    // Without the thread, the program runs to its end.
    let _ = std::thread::Builder::new().spawn(stop);
}

extern "C" fn at_exit() {
    end(false);
}

/// What the loop did still counts if the program crashes, perhaps long after it.
extern "C" fn at_crash(signal: i32) {
    // The report allocates, which can hang if the crash came in the allocator.
    system::alarm(REPORT_SECONDS);
    if SESSION.try_lock().is_ok() {
        end(false);
    }
    system::raise(signal);
}

fn end(stops: bool) {
    IS_OVER.store(true, Relaxed);
    if IS_COPY.load(Relaxed) {
        return;
    }
    // The lock is held to the last, so that the process does not end in the middle of the report.
    let Ok(mut slot) = SESSION.lock() else { return };
    let Some(mut session) = slot.take() else { return };
    if OWNER.load(Relaxed) == pthread_self() {
        session.replay();
    }
    let iterations = TRACED.0[0].load(Relaxed) + UNTRACED.0[0].load(Relaxed);
    session.end(Counts { entries: ENTRIES.load(Relaxed), iterations }, stops);
    if stops {
        system::_exit(0);
    }
}
