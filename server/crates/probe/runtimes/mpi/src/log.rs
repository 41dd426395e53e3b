//! The rank's file: records of ten words, mapped into memory, so that it is current however the
//! rank ends. `looplens_profile::mpi::log` reads it, and describes each record.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::system::map_shared;

pub type Record = [u64; 10];

pub const HEADER: u64 = 1;
pub const TEXT: u64 = 2;
pub const SITE: u64 = 3;
pub const PEER: u64 = 4;
pub const EVENT: u64 = 5;
pub const CLOCKS: u64 = 6;

const MOST_RECORDS: usize = 1 << 18;
/// Events leave this much room for the sites and peers that are still to come.
const RESERVED: usize = 1 << 16;
const GROWTH: usize = 1 << 8;

pub struct Log {
    file: File,
    records: *mut Record,
    used: usize,
    /// The records that the file has room for.
    room: usize,
    /// Takes the updates to a record for which there was no room.
    spare: Record,
}

// SAFETY: the mapping belongs to this value alone.
unsafe impl Send for Log {}

impl Log {
    pub fn create(path: &Path) -> Option<Self> {
        let file = File::options().read(true).write(true).create_new(true).open(path).ok()?;
        let records = map_shared(&file, MOST_RECORDS * size_of::<Record>())?.cast();
        Some(Self { file, records, used: 0, room: 0, spare: Record::default() })
    }

    /// Gives the record's index. The kind is written last, so a record is whole or absent.
    pub fn push(&mut self, kind: u64, fields: &[u64]) -> usize {
        let limit = if kind == EVENT { MOST_RECORDS - RESERVED } else { MOST_RECORDS };
        if self.used >= limit || self.used == self.room && !self.grow() {
            return usize::MAX;
        }
        self.used += 1;
        let record = self.at(self.used - 1);
        record[1..=fields.len()].copy_from_slice(fields);
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
        record[0] = kind;
        self.used - 1
    }

    /// Real zeroes are written, as a store into a hole would crash the program on a full disk.
    fn grow(&mut self) -> bool {
        let has_grown = self.file.write_all(&[0; GROWTH * size_of::<Record>()]).is_ok();
        self.room += if has_grown { GROWTH } else { 0 };
        has_grown
    }

    /// Adds to the text of the next site.
    pub fn push_text(&mut self, text: &[u8]) {
        for chunk in text.chunks(size_of::<Record>() - 8) {
            let mut words = [0; 9];
            for (word, bytes) in words.iter_mut().zip(chunk.chunks(8)) {
                *word = bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
            }
            self.push(TEXT, &words);
        }
    }

    pub fn at(&mut self, index: usize) -> &mut Record {
        if index >= self.used {
            return &mut self.spare;
        }
        // SAFETY: the file holds the records in use, and all of them are mapped.
        unsafe { &mut *self.records.add(index) }
    }
}
