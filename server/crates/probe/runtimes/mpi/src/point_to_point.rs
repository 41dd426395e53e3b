//! Sends, receives and probes: blocking, non-blocking and persistent.

use crate::completion::Statuses;
use crate::library::{Word, bytes, read};
use crate::recorder::{Call, Recorder, Role, Timed, Transfer};

impl Recorder {
    /// A call that began these transfers and finished them.
    pub fn exchanged<const N: usize>(
        &mut self,
        call: Timed,
        all: [Option<Transfer>; N],
        status: Word,
    ) {
        let finished = all.map(|transfer| {
            let started = self.start(transfer?, call);
            self.settle(started, status, 0)
        });
        self.complete(call, finished.iter().flatten());
    }

    pub fn began(&mut self, call: Timed, transfer: Option<Transfer>, request: Word) {
        if let Some(transfer) = transfer {
            let started = self.start(transfer, call);
            self.active.entry(request as u64).or_default().push_back(started);
        }
    }

    fn request(&self, cell: Word) -> Word {
        self.library.handle_at(cell, 0)
    }

    fn prepare(&mut self, transfer: Option<Transfer>, cell: Word) {
        let request = self.request(cell) as u64;
        self.prepared.remove(&request);
        self.prepared.extend(transfer.map(|transfer| (request, transfer)));
    }

    fn activate(&mut self, call: Timed, requests: Word, count: Word) {
        for index in 0..count as u32 as usize {
            let request = self.library.handle_at(requests, index);
            self.began(call, self.prepared.get(&(request as u64)).cloned(), request);
        }
    }
}

macro_rules! sends {
    ($($blocking:ident $immediate:ident $persistent:ident),*) => {$(
        wrap!($blocking(buffer, count, ty, to, tag, comm) |call, real| {
            call.run(|| real(buffer, count, ty, to, tag, comm), |recorder, timed| {
                let sent = recorder.message(Role::Send, [to, tag, comm], bytes(count, ty));
                recorder.exchanged(timed, [sent], 0);
            })
        });
        wrap!($immediate(buffer, count, ty, to, tag, comm, request) |call, real| {
            call.run(|| real(buffer, count, ty, to, tag, comm, request), |recorder, timed| {
                let sent = recorder.message(Role::Send, [to, tag, comm], bytes(count, ty));
                recorder.began(timed, sent, recorder.request(request));
            })
        });
        wrap!($persistent(buffer, count, ty, to, tag, comm, request) |call, real| {
            call.run(|| real(buffer, count, ty, to, tag, comm, request), |recorder, _| {
                let sent = recorder.message(Role::Send, [to, tag, comm], bytes(count, ty));
                recorder.prepare(sent, request);
            })
        });
    )*};
}

sends!(
    MPI_Send MPI_Isend MPI_Send_init,
    MPI_Ssend MPI_Issend MPI_Ssend_init,
    MPI_Bsend MPI_Ibsend MPI_Bsend_init,
    MPI_Rsend MPI_Irsend MPI_Rsend_init
);

/// A blocking call that receives, or looks, and may send too.
fn receive(
    call: Call,
    (role, envelope): (Role, [Word; 3]),
    sent: Option<([Word; 3], [Word; 2])>,
    status: Word,
    real: impl FnOnce(Word) -> i32,
) -> i32 {
    let mut own = Statuses::default();
    let status = own.instead_of(status, 1);
    call.run(
        || real(status),
        |recorder, timed| {
            let sent = sent
                .and_then(|(to, [count, ty])| recorder.message(Role::Send, to, bytes(count, ty)));
            let received = recorder.message(role, envelope, 0);
            recorder.exchanged(timed, [sent, received], status);
        },
    )
}

wrap! { MPI_Recv(buffer, count, ty, from, tag, comm, status) |call, real| {
    let real = |status| real(buffer, count, ty, from, tag, comm, status);
    receive(call, (Role::Receive, [from, tag, comm]), None, status, real)
}}
wrap! { MPI_Sendrecv(
    out, count, ty, to, out_tag, into, room, into_ty, from, tag, comm, status
) |call, real| {
    let real = |status| {
        real(out, count, ty, to, out_tag, into, room, into_ty, from, tag, comm, status)
    };
    let sent = Some(([to, out_tag, comm], [count, ty]));
    receive(call, (Role::Receive, [from, tag, comm]), sent, status, real)
}}
wrap! { MPI_Sendrecv_replace(buffer, count, ty, to, out_tag, from, tag, comm, status) |call, real| {
    let real = |status| real(buffer, count, ty, to, out_tag, from, tag, comm, status);
    let sent = Some(([to, out_tag, comm], [count, ty]));
    receive(call, (Role::Receive, [from, tag, comm]), sent, status, real)
}}
wrap! { MPI_Probe(from, tag, comm, status) |call, real|
    receive(call, (Role::Probe, [from, tag, comm]), None, status, |status| {
        real(from, tag, comm, status)
    })
}
wrap! { MPI_Iprobe(from, tag, comm, found, status) |call, real|
    call.run(
        || real(from, tag, comm, found, status),
        |recorder, timed| {
            if read::<i32>(found, 0) == 0 {
                recorder.polled_in_vain(timed);
            }
        },
    )
}
wrap! { MPI_Irecv(buffer, count, ty, from, tag, comm, request) |call, real|
    call.run(
        || real(buffer, count, ty, from, tag, comm, request),
        |recorder, timed| {
            let wanted = recorder.message(Role::Receive, [from, tag, comm], 0);
            recorder.began(timed, wanted, recorder.request(request));
        },
    )
}
wrap! { MPI_Recv_init(buffer, count, ty, from, tag, comm, request) |call, real|
    call.run(
        || real(buffer, count, ty, from, tag, comm, request),
        |recorder, _| {
            let wanted = recorder.message(Role::Receive, [from, tag, comm], 0);
            recorder.prepare(wanted, request);
        },
    )
}

// Open MPI replaces a persistent request's handle if the library is still using the old one.
fn start(call: Call, requests: Word, count: Word, real: impl FnOnce() -> i32) -> i32 {
    let before = crate::completion::handles(requests, count);
    call.run(real, |recorder, timed| {
        for (index, old) in before.into_iter().enumerate() {
            let new = recorder.library.handle_at(requests, index) as u64;
            if new != old
                && let Some(transfer) = recorder.prepared.remove(&old)
            {
                recorder.prepared.insert(new, transfer);
            }
        }
        recorder.activate(timed, requests, count);
    })
}

wrap! { MPI_Start(request) |call, real| start(call, request, 1, || real(request)) }
wrap! { MPI_Startall(count, requests) |call, real|
    start(call, requests, count, || real(count, requests))
}
wrap! { MPI_Request_free(request) |call, real| {
    let before = crate::completion::handles(request, 1);
    call.run(
        || real(request),
        |recorder, _| {
            for request in before {
                recorder.prepared.remove(&request);
                recorder.take(request);
            }
        },
    )
}}
