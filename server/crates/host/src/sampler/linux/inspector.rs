//! Takes a thread's stack by stopping it with ptrace.
//!
//! A stop can cut a system call short, and the tracer must then stay until the rest of the call is
//! done, which may block for any time. So the stops are made by a thread of their own. When that has
//! to stay behind, a new one takes over.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use rustc_hash::FxHashMap;

use super::{interrupted, procfs};
use crate::os::linux::ptrace::Stopped;
use crate::stacks::{Backtrace, Processes, RawSample, Registers, StackEnd};

#[derive(Default)]
pub struct Inspector {
    worker: Option<Worker>,
    /// The threads that are finishing a call, each with its stack and the worker that stayed.
    finishing: FxHashMap<i32, (RawSample, JoinHandle<()>)>,
}

struct Worker {
    requests: Sender<Request>,
    replies: Receiver<Reply>,
    handle: JoinHandle<()>,
}

struct Request {
    process: i32,
    thread: i32,
    processes: Processes,
}

struct Reply {
    sample: Option<RawSample>,
    processes: Processes,
    stays_behind: bool,
}

impl Inspector {
    /// A sample whose weight is all the CPU time that the thread has had so far, if that is known.
    pub fn sample(
        &mut self,
        process: i32,
        thread: i32,
        known: &mut Processes,
    ) -> Option<RawSample> {
        self.finishing.retain(|_, (_, worker)| !worker.is_finished());
        if let Some((sample, _)) = self.finishing.get(&thread) {
            let weight = procfs::cpu_time(process, thread).unwrap_or(0);
            return Some(RawSample { weight, ..sample.clone() });
        }
        let worker = self.worker.take().or_else(Worker::start)?;
        worker.requests.send(Request { process, thread, processes: std::mem::take(known) }).ok()?;
        let Reply { sample, processes, stays_behind } = worker.replies.recv().ok()?;
        *known = processes;
        if stays_behind {
            self.finishing.extend(sample.clone().map(|it| (thread, (it, worker.handle))));
        } else {
            self.worker = Some(worker);
        }
        sample
    }
}

impl Worker {
    fn start() -> Option<Self> {
        let ((requests, inbox), (outbox, replies)) = (channel(), channel());
        let handle = thread::Builder::new().spawn(move || serve(inbox, outbox)).ok()?;
        Some(Self { requests, replies, handle })
    }
}

fn serve(requests: Receiver<Request>, replies: Sender<Reply>) {
    for Request { process, thread, mut processes } in requests {
        let stopped = Stopped::new(thread).ok();
        let sample = stopped.as_ref().and_then(|it| walk(it, process, &mut processes));
        let unfinished = stopped.and_then(interrupted::release);
        let _ = replies.send(Reply { sample, processes, stays_behind: unfinished.is_some() });
        if let Some(call) = unfinished {
            return call.finish();
        }
    }
}

fn walk(stopped: &Stopped, process: i32, processes: &mut Processes) -> Option<RawSample> {
    let (thread, saved, mut memory) =
        (stopped.thread(), stopped.registers().ok()?, stopped.memory());
    let registers = Registers { ip: saved.rip, sp: saved.rsp, bp: saved.rbp };
    let Backtrace { stack, end } =
        processes.walk(process, registers, |address| memory.word(address));
    let weight = procfs::cpu_time(process, thread).unwrap_or(0);
    Some(RawSample { process, thread, time: 0, weight, stack, is_cut: end != StackEnd::Complete })
}
