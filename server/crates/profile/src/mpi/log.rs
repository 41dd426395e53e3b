//! Reads the file in which the preloaded runtime counts a rank's calls.
//!
//! It is a run of records, each of ten little-endian words. Times are nanoseconds.
//!
//! | Kind | The words after it |
//! |---|---|
//! | 1 header | version, rank, size, clock offset, start, last seen, ending, the open site's record |
//! | 2 text | a piece of the next site's "MPI_Send /path/of/binary" |
//! | 3 site | return address, calls, bytes, time, time in fruitless polls, calls that completed something, sole partner + 1 |
//! | 4 peer | its rank, the messages and the bytes sent to it |
//! | 5 event | site's record, role, partner, channel, number, posted, enter, leave, whether all the call's events are here |
//! | 6 clocks | CPU time outside the calls, time asleep |

use std::path::PathBuf;

use crate::stored::{FormatError, Nanos};

const VERSION: u64 = 1;
const WORDS: usize = 10;
/// No count or time comes near it, so that sums cannot overflow.
const LARGEST: u64 = 1 << 56;

#[derive(Debug, Default)]
pub struct RankLog {
    pub rank: u32,
    pub size: u32,
    pub ending: Ending,
    pub sites: Vec<LoggedCall>,
    /// The site of a call that never returned.
    pub open_site: Option<usize>,
    pub(super) clock_offset: u64,
    pub(super) span: Nanos,
    pub(super) cpu_outside: Nanos,
    pub(super) asleep: Nanos,
    /// The receiver, the messages and the bytes.
    pub(super) sent: Vec<(u32, u64, u64)>,
    pub(super) events: Vec<MessageEvent>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Unfinished,
    Finalized,
    Aborted,
}

#[derive(Debug, Default)]
pub struct LoggedCall {
    pub call: String,
    pub binary: PathBuf,
    pub return_address: u64,
    pub(super) calls: u64,
    pub(super) bytes: u64,
    pub(super) time: Nanos,
    pub(super) polling: Nanos,
    pub(super) completions: u64,
    pub(super) sole_partner: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum CallRole {
    Send,
    Receive,
    Collective,
    Probe,
}

/// One end of a message, or one rank's part in a collective, with the call that completed it.
#[derive(Clone, Copy, Debug)]
pub(super) struct MessageEvent {
    pub site: usize,
    pub role: CallRole,
    pub partner: u32,
    pub channel: u64,
    pub number: u64,
    pub posted: Nanos,
    pub enter: Nanos,
    pub leave: Nanos,
    pub is_whole: bool,
}

impl RankLog {
    /// A file that is cut short gives what it has.
    pub fn read(bytes: &[u8]) -> Result<Self, FormatError> {
        let damaged = || FormatError::Damaged("it is not a log of MPI calls".into());
        let mut records = bytes.as_chunks::<{ WORDS * 8 }>().0.iter().map(|record| {
            let words = record.as_chunks::<8>().0;
            (std::array::from_fn::<u64, WORDS, _>(|at| u64::from_le_bytes(words[at])), record)
        });
        let Some(([1, version, rank, size, clock_offset, start, last, ending, open, _], _)) =
            records.next()
        else {
            return Err(damaged());
        };
        if version > VERSION {
            return Err(FormatError::Newer(version as u32));
        }
        let ending = *[Ending::Unfinished, Ending::Finalized, Ending::Aborted]
            .get(ending as usize)
            .ok_or_else(damaged)?;
        let size =
            u32::try_from(size).ok().filter(|size| rank < (*size).into()).ok_or_else(damaged)?;
        let span = last.saturating_sub(start).min(LARGEST);
        let mut log =
            Self { rank: rank as u32, size, ending, clock_offset, span, ..Self::default() };
        let (mut text, mut site_records) = (Vec::new(), Vec::new());
        for (position, (words, bytes)) in (1..).zip(records) {
            match words {
                [2, ..] => text.extend(bytes[8..].iter().filter(|byte| **byte != 0)),
                [3, ..] => {
                    site_records.push(position);
                    log.sites.push(site(&std::mem::take(&mut text), words));
                }
                [4, to, messages, bytes, ..] => {
                    log.sent.push((to as u32, messages.min(LARGEST), bytes.min(LARGEST)))
                }
                [5, record, ..] => {
                    let site = site_records.binary_search(&record).ok();
                    log.events.extend(site.and_then(|site| event(site, words)));
                }
                [6, cpu, asleep, ..] => {
                    (log.cpu_outside, log.asleep) = (cpu.min(LARGEST), asleep.min(LARGEST))
                }
                _ => break,
            }
        }
        log.open_site = site_records.binary_search(&open).ok();
        Ok(log)
    }
}

fn site(text: &[u8], words: [u64; WORDS]) -> LoggedCall {
    let text = String::from_utf8_lossy(text);
    let (call, binary) = text.split_once(' ').unwrap_or((&text, ""));
    let [_, return_address, calls, bytes, time, polling, completions, partner, ..] =
        words.map(|word| word.min(LARGEST));
    let sole_partner = partner.checked_sub(1).and_then(|rank| rank.try_into().ok());
    let (call, binary) = (call.to_owned(), binary.into());
    LoggedCall {
        call,
        binary,
        return_address,
        calls,
        bytes,
        time,
        polling,
        completions,
        sole_partner,
    }
}

fn event(site: usize, words: [u64; WORDS]) -> Option<MessageEvent> {
    let [_, _, role, partner, channel, number, posted, enter, leave, whole] = words;
    let role = *[CallRole::Send, CallRole::Receive, CallRole::Collective, CallRole::Probe]
        .get(role as usize)?;
    let event = MessageEvent {
        site,
        role,
        partner: partner as u32,
        channel,
        number,
        posted,
        enter,
        leave,
        is_whole: whole != 0,
    };
    (enter <= leave && leave - enter < LARGEST).then_some(event)
}
