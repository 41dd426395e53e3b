//! One entry of the loop that has not ended. Recursion makes a stack of them.

use std::ops::Range;

use crate::protocol::{FIRST_LENT, FrameLayout, StackSlot};

/// Where the marks found the stack.
#[derive(Clone, Copy)]
pub struct Registers {
    pub stack_pointer: u64,
    pub frame_pointer: u64,
}

pub struct OpenEntry {
    pub registers: Registers,
    /// The loop's frame and all the stack below it.
    pub own_stack: Range<u64>,
    /// What in that stretch is older than the loop, in order and apart.
    older: Vec<Range<u64>>,
    variables: Vec<(u32, Range<u64>)>,
    /// Stretches of iterations at successive times: the time and the number of the first in each.
    runs: Vec<(u32, u64)>,
    /// When the current iteration began, and its number. Before the first, no time is in the entry.
    current: Option<(u32, u64)>,
    /// When the last iteration that reached the body began.
    pub last_body: u32,
    /// Between the end of one body and the start of the next.
    pub is_in_header: bool,
}

impl OpenEntry {
    pub fn new(registers: Registers, stack_limit: u64, frame: &FrameLayout) -> Self {
        let Registers { stack_pointer, frame_pointer } = registers;
        let mut entry = Self {
            registers,
            own_stack: stack_limit..frame_pointer + 16,
            older: Vec::new(),
            variables: Vec::new(),
            runs: Vec::new(),
            current: None,
            last_body: 0,
            is_in_header: false,
        };
        let bytes = |slot: &StackSlot| {
            let base = if slot.from_stack_pointer { stack_pointer } else { frame_pointer };
            let start = base.wrapping_add_signed(slot.offset);
            start..start.saturating_add(slot.bytes)
        };
        frame.slots.iter().for_each(|slot| entry.cover(bytes(slot)));
        (FIRST_LENT..)
            .zip(&frame.lent)
            .for_each(|(number, slot)| entry.add_variable(number, bytes(slot)));
        if let Some(top) = frame.dynamic_below {
            entry.cover(stack_pointer..frame_pointer.wrapping_add_signed(top));
        }
        entry
    }

    fn cover(&mut self, mut bytes: Range<u64>) {
        if bytes.is_empty() || !self.own_stack.contains(&bytes.start) {
            return;
        }
        let first = self.older.partition_point(|it| it.end < bytes.start);
        let touching = first..self.older.partition_point(|it| it.start <= bytes.end);
        for other in self.older.drain(touching) {
            bytes = bytes.start.min(other.start)..bytes.end.max(other.end);
        }
        self.older.insert(first, bytes);
    }

    pub fn add_variable(&mut self, number: u32, bytes: Range<u64>) {
        self.cover(bytes.clone());
        self.variables.push((number, bytes));
    }

    /// A scalar is always reached by its first byte, and the debug information has what is larger.
    pub fn add_target(&mut self, pointer: u64) {
        self.cover(pointer..pointer.saturating_add(1));
        self.variables.retain(|(number, bytes)| *number < FIRST_LENT || bytes.start != pointer);
    }

    pub fn variables(&self) -> &[(u32, Range<u64>)] {
        &self.variables
    }

    pub fn variable_at(&self, address: u64) -> Option<u32> {
        let holders = self.variables.iter().filter(|(_, bytes)| bytes.contains(&address));
        holders
            .min_by_key(|(number, bytes)| (*number >= FIRST_LENT, bytes.end - bytes.start))
            .map(|(number, _)| *number)
    }

    /// The memory outlives an iteration, so that another can meet it there.
    #[inline(always)]
    pub fn shares(&self, address: u64) -> bool {
        let is_older = || {
            let next = self.older.get(self.older.partition_point(|it| it.end <= address));
            next.is_some_and(|it| it.start <= address)
        };
        !self.own_stack.contains(&address) || address >= self.registers.stack_pointer && is_older()
    }

    pub fn begin_iteration(&mut self, time: u32) {
        let number = self.current.map_or(0, |(_, number)| number + 1);
        if self.current.is_none_or(|(last, _)| last + 1 != time) {
            self.runs.push((time, number));
        }
        self.current = Some((time, number));
    }

    pub fn iteration(&self) -> Option<u64> {
        self.current.map(|(_, number)| number)
    }

    /// The times of this entry's earlier iterations.
    pub fn past(&self) -> Option<Range<u32>> {
        Some(self.runs.first()?.0..self.current?.0)
    }

    /// The number of the earlier iteration that ran at this time, if one did.
    pub fn earlier_iteration(&self, time: u32) -> Option<u64> {
        self.past().filter(|past| past.contains(&time))?;
        let next = self.runs.partition_point(|(start, _)| *start <= time);
        let (start, first) = self.runs[next - 1];
        // The times after a run's last iteration began are those of entries within it.
        let last = self.runs.get(next).map_or(u64::MAX, |(_, first)| first - 1);
        Some((first + u64::from(time - start)).min(last))
    }

    /// Lets time start again, with no earlier iteration in reach.
    pub fn rewind(&mut self, time: u32) {
        self.current = self.current.map(|(_, number)| (time, number));
        self.runs = Vec::from_iter(self.current);
        self.last_body = time;
    }
}
