//! One CPU's perf event, and the ring through which the kernel hands over its records.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU64, Ordering};

use linux_perf_data::linux_perf_event_reader::{
    RawData, RawEventRecord, RecordParseInfo, RecordType,
};
use memmap2::{MmapOptions, MmapRaw};
use perf_event::Counter;

const PAGE_BYTES: usize = 4096;
const HEADER_BYTES: usize = 8;
/// Offsets in the kernel's `perf_event_mmap_page`.
const DATA_HEAD: usize = 1024;
const DATA_TAIL: usize = 1032;

pub struct Ring {
    memory: MmapRaw,
    _event: Counter,
}

impl Ring {
    /// `bytes` is a power of two.
    pub fn map(event: Counter, bytes: usize) -> io::Result<Self> {
        let memory = MmapOptions::new().len(PAGE_BYTES + bytes).map_raw(event.as_raw_fd())?;
        Ok(Self { memory, _event: event })
    }

    fn cursor(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is that of an aligned word in the first page, which lives as long as
        // `self` and which the kernel too accesses atomically.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }

    fn tail(&self) -> &AtomicU64 {
        self.cursor(DATA_TAIL)
    }

    /// How far the kernel has written.
    pub fn head(&self) -> u64 {
        self.cursor(DATA_HEAD).load(Ordering::Acquire)
    }

    /// The records that have not been released, up to a value of [`Self::head`].
    pub fn records(
        &self,
        head: u64,
        info: RecordParseInfo,
    ) -> impl Iterator<Item = RawEventRecord<'_>> {
        let (tail, size) = (self.tail().load(Ordering::Relaxed), self.memory.len() - PAGE_BYTES);
        let (start, length) = (tail as usize % size, (head - tail) as usize);
        let before_wrap = length.min(size - start);
        // SAFETY: both parts lie in the map, and the kernel leaves them alone until `release`,
        // which cannot be called while they are borrowed.
        let part = |at, length| unsafe {
            std::slice::from_raw_parts(self.memory.as_ptr().add(PAGE_BYTES + at), length)
        };
        let mut unread = RawData::Split(part(start, before_wrap), part(0, length - before_wrap));
        std::iter::from_fn(move || {
            let mut header = [0; HEADER_BYTES];
            unread.read_exact(&mut header).ok()?;
            let header = u64::from_le_bytes(header);
            let (kind, misc, size) =
                (header as u32, (header >> 32) as u16, (header >> 48) as usize);
            let data = unread.split_off_prefix(size.checked_sub(HEADER_BYTES)?).ok()?;
            Some(RawEventRecord::new(RecordType(kind), misc, data, info))
        })
    }

    pub fn release(&mut self, head: u64) {
        self.tail().store(head, Ordering::Release);
    }
}
