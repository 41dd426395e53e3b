//! Reads the kernel's perf records, from a live ring or from a `perf.data` file.

use linux_perf_data::linux_perf_event_reader::constants::{
    PERF_CONTEXT_MAX, PERF_CONTEXT_USER, PERF_REG_X86_BP, PERF_REG_X86_IP, PERF_REG_X86_SP,
};
use linux_perf_data::linux_perf_event_reader::{EventRecord, RawData, SampleRecord};
use looplens_profile::Nanos;
use rustc_hash::FxHashMap;

use super::RawSample;
use super::space::{CodeMapping, Processes};
use super::unwind::{Backtrace, Registers, StackEnd};
use crate::symbols::CodeAddress;

/// The kernel's default for `perf_event_max_stack`.
const LONGEST_CHAIN: usize = 127;
/// How long the callers seen above a large frame are taken to be the same.
const CALLERS_LAST: Nanos = 100_000_000;
/// Only a damaged file has a longer one, which would overflow the sums.
const LONGEST_PERIOD: Nanos = 1 << 40;

#[derive(Default)]
pub struct Records {
    pub processes: Processes,
    pub lost: u64,
    /// How many threads each process has besides its first.
    extra_threads: FxHashMap<i32, u32>,
    /// By thread.
    above_large_frame: FxHashMap<i32, Callers>,
}

struct Callers {
    frame: StackEnd,
    time: Nanos,
    stack: Vec<CodeAddress>,
    is_cut: bool,
}

impl Records {
    pub const REGISTERS: u64 = 1 << PERF_REG_X86_IP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_BP;

    /// Takes records in the order of their times. A sample without a period weighs `period`.
    pub fn read(&mut self, record: EventRecord, period: Nanos) -> Option<RawSample> {
        match record {
            EventRecord::Sample(sample) => return self.sample(&sample, period),
            EventRecord::Mmap(m) if m.is_executable => {
                self.map(m.pid, m.address, m.length, m.page_offset, m.path);
            }
            EventRecord::Mmap2(m) if m.protection & libc::PROT_EXEC as u32 != 0 => {
                self.map(m.pid, m.address, m.length, m.page_offset, m.path);
            }
            EventRecord::Comm(name) if name.is_execve => self.processes.forget(name.pid),
            EventRecord::Fork(fork) if fork.pid != fork.ppid => {
                self.processes.fork(fork.ppid, fork.pid);
            }
            EventRecord::Fork(fork) => *self.extra_threads.entry(fork.pid).or_default() += 1,
            EventRecord::Exit(exit) => self.exit(exit.pid, exit.tid),
            EventRecord::Lost(lost) => self.lost = self.lost.saturating_add(lost.count),
            _ => {}
        }
        None
    }

    fn map(&mut self, process: i32, start: u64, length: u64, file_offset: u64, path: RawData) {
        let path = String::from_utf8_lossy(&path.as_slice()).into_owned().into();
        let addresses = start..start.saturating_add(length);
        self.processes.map(process, &CodeMapping { addresses, file_offset, path });
    }

    fn exit(&mut self, process: i32, thread: i32) {
        self.above_large_frame.remove(&thread);
        match self.extra_threads.remove(&process) {
            Some(count @ 1..) => drop(self.extra_threads.insert(process, count - 1)),
            _ if thread == process => self.processes.forget(process),
            _ => {}
        }
    }

    fn sample(&mut self, record: &SampleRecord, period: Nanos) -> Option<RawSample> {
        let mut sample = RawSample {
            process: record.pid?,
            thread: record.tid?,
            time: record.timestamp.unwrap_or(0),
            weight: record.period.unwrap_or(period).min(LONGEST_PERIOD),
            stack: Vec::new(),
            is_cut: true,
        };
        let chain = user_chain(record);
        if let Some((registers, copy)) = stack_copy(record) {
            let read = |address: u64| {
                let offset = usize::try_from(address.checked_sub(registers.sp)?).ok()?;
                let mut word = [0; 8];
                copy.get(offset..offset.checked_add(8)?)?.read_exact(&mut word).ok()?;
                Some(u64::from_le_bytes(word))
            };
            let Backtrace { stack, end } = self.processes.walk(sample.process, registers, read);
            (sample.stack, sample.is_cut) = (stack, end != StackEnd::Complete);
            if let StackEnd::AtFramePointer { bp, .. } = end {
                let links = std::iter::successors(Some(registers.bp), |link| read(*link));
                let skipped = links.take(chain.len()).position(|link| link == bp);
                self.continue_past(end, skipped.map(|links| &chain[links + 1..]), &mut sample);
                sample.is_cut |= chain.len() >= LONGEST_CHAIN;
            }
        } else {
            let innermost = chain.first().copied().or(record.ip)?;
            sample.stack.extend(self.processes.locate(sample.process, innermost));
            sample
                .stack
                .extend(self.processes.callers(sample.process, chain.get(1..).unwrap_or(&[])));
            sample.is_cut = sample.stack.len() < 3;
        }
        Some(sample)
    }

    /// A large local array ends the copy of the stack, but the kernel has followed the frame
    /// pointers past it. Where a library had put that register to other use, the callers last
    /// seen above the very same frame stand in.
    fn continue_past(&mut self, frame: StackEnd, returns: Option<&[u64]>, sample: &mut RawSample) {
        let stack = self.processes.callers(sample.process, returns.unwrap_or_default());
        if !stack.is_empty() {
            // The chain is whole if it got as far as the C library, which starts every thread.
            let is_cut = !stack.iter().any(|code| code.binary.is_system());
            let callers = Callers { frame, time: sample.time, stack, is_cut };
            self.above_large_frame.insert(sample.thread, callers);
        }
        if let Some(callers) = self.above_large_frame.get(&sample.thread)
            && callers.frame == frame
            && sample.time.abs_diff(callers.time) < CALLERS_LAST
        {
            sample.stack.extend_from_slice(&callers.stack);
            sample.is_cut = callers.is_cut;
        }
    }
}

fn stack_copy<'a>(record: &SampleRecord<'a>) -> Option<(Registers, RawData<'a>)> {
    let (saved, (bytes, used)) = (record.user_regs.as_ref()?, record.user_stack?);
    let [ip, sp, bp] = [PERF_REG_X86_IP, PERF_REG_X86_SP, PERF_REG_X86_BP].map(|r| saved.get(r));
    Some((Registers { ip: ip?, sp: sp?, bp: bp? }, bytes.get(0..used as usize)?))
}

/// The instruction pointer and the return addresses that the kernel found by frame pointers.
fn user_chain(record: &SampleRecord) -> Vec<u64> {
    let entries = record.callchain.iter().flat_map(|c| (0..c.len()).filter_map(|at| c.get(at)));
    let user = entries.skip_while(|entry| *entry != PERF_CONTEXT_USER).skip(1);
    user.take_while(|entry| *entry < PERF_CONTEXT_MAX).collect()
}
