//! The waits and the tests.

use crate::library::{Status, Word, read};
use crate::recorder::{self, Call, Recorder, Transfer};

/// Statuses for a program that ignores them: only they tell who sent how much.
#[derive(Default)]
pub struct Statuses {
    one: Status,
    many: Vec<Status>,
}

impl Statuses {
    pub fn instead_of(&mut self, given: Word, count: Word) -> Word {
        match (recorder::with(|recorder| recorder.library.is_ignored(given)), count as i32) {
            (Some(true), 1) => &raw mut self.one as Word,
            (Some(true), count @ 2..) => {
                self.many.resize(count as usize, Status::default());
                self.many.as_mut_ptr() as Word
            }
            _ => given,
        }
    }
}

/// The requests as they are before a call, which sets the finished ones to null.
pub fn handles(requests: Word, count: Word) -> Vec<u64> {
    let count = if requests == 0 { 0 } else { (count as i32).max(0) as usize };
    let read = |recorder: &mut Recorder| {
        (0..count).map(|index| recorder.library.handle_at(requests, index) as u64).collect()
    };
    recorder::with(read).unwrap_or_default()
}

impl Recorder {
    pub fn take(&mut self, request: u64) -> Option<Transfer> {
        let waiting = self.active.get_mut(&request)?;
        let transfer = waiting.pop_front();
        if waiting.is_empty() {
            self.active.remove(&request);
        }
        transfer
    }
}

/// Which requests a call has finished, each with the next status.
#[derive(Clone, Copy)]
enum Finished {
    All,
    /// The one whose index is here.
    One(Word),
    /// As many as the first cell says, whose indices are in the second.
    Some(Word, Word),
}

/// `flag` is a test's answer.
fn complete(
    call: Call,
    (requests, count): (Word, Word),
    (finished, flag): (Finished, Option<Word>),
    statuses: Word,
    real: impl FnOnce(Word) -> i32,
) -> i32 {
    let (before, mut own) = (handles(requests, count), Statuses::default());
    let statuses =
        own.instead_of(statuses, if let Finished::One(_) = finished { 1 } else { count });
    call.run(
        || real(statuses),
        |recorder, timed| {
            let (count, indices) = match finished {
                _ if flag.is_some_and(|flag| read::<i32>(flag, 0) == 0) => (0, None),
                Finished::All => (before.len() as i32, None),
                Finished::One(index) => (1, Some(index)),
                Finished::Some(count, indices) => (read(count, 0), Some(indices)),
            };
            if count == 0 {
                return recorder.polled_in_vain(timed);
            }
            let mut transfers = Vec::new();
            for position in 0..count.max(0) as usize {
                let index = indices.map_or(position, |all| read::<i32>(all, position) as usize);
                let transfer = before.get(index).and_then(|request| recorder.take(*request));
                transfers.extend(transfer.and_then(|it| recorder.settle(it, statuses, position)));
            }
            recorder.complete(timed, transfers.iter());
        },
    )
}

wrap! { MPI_Wait(request, status) |call, real|
    complete(call, (request, 1), (Finished::All, None), status, |status| real(request, status))
}
wrap! { MPI_Test(request, flag, status) |call, real| {
    let real = |status| real(request, flag, status);
    complete(call, (request, 1), (Finished::All, Some(flag)), status, real)
}}
wrap! { MPI_Waitall(count, requests, statuses) |call, real| {
    let real = |statuses| real(count, requests, statuses);
    complete(call, (requests, count), (Finished::All, None), statuses, real)
}}
wrap! { MPI_Testall(count, requests, flag, statuses) |call, real| {
    let real = |statuses| real(count, requests, flag, statuses);
    complete(call, (requests, count), (Finished::All, Some(flag)), statuses, real)
}}
wrap! { MPI_Waitany(count, requests, index, status) |call, real| {
    let real = |status| real(count, requests, index, status);
    complete(call, (requests, count), (Finished::One(index), None), status, real)
}}
wrap! { MPI_Testany(count, requests, index, flag, status) |call, real| {
    let real = |status| real(count, requests, index, flag, status);
    complete(call, (requests, count), (Finished::One(index), Some(flag)), status, real)
}}

macro_rules! some {
    ($($name:ident),*) => {$(
        wrap!($name(count, requests, done, indices, statuses) |call, real| {
            let real = |statuses| real(count, requests, done, indices, statuses);
            complete(call, (requests, count), (Finished::Some(done, indices), None), statuses, real)
        });
    )*};
}

some!(MPI_Waitsome, MPI_Testsome);
