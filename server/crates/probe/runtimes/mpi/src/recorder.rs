//! Counts and times each call site, and numbers the messages so that both ends name them alike.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::{Arc, Mutex};

use crate::clocks::Clocks;
use crate::library::{self, Arrival, Library, Word};
use crate::log::{CLOCKS, EVENT, HEADER, Log, PEER, SITE};
use crate::system::{self, now};

const VERSION: u64 = 1;
/// Tags share so many channels, as some programs give every message its own.
const TAG_CHANNELS: u64 = 16;

/// The words of the header, of the clocks that follow it, and of a site that change.
const LAST_SEEN: usize = 6;
const ENDING: usize = 7;
const OPEN_SITE: usize = 8;
const CPU_OUTSIDE: usize = 1;
const ASLEEP: usize = 2;
const CALLS: usize = 2;
const BYTES: usize = 3;
const TIME: usize = 4;
const POLLING: usize = 5;
const COMPLETIONS: usize = 6;
const PARTNER: usize = 7;
const SEVERAL_PARTNERS: u64 = u64::MAX;

static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);

/// The default hasher would take longer than a short message does.
#[derive(Default)]
pub struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64((*byte).into()));
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Map<V> = HashMap<u64, V, BuildHasherDefault<Mixer>>;

fn mix(words: impl IntoIterator<Item = u64>) -> u64 {
    let mut mixer = Mixer(1);
    words.into_iter().for_each(|word| mixer.write_u64(word));
    mixer.0
}

#[derive(Clone, Copy)]
pub enum Ending {
    Finalized = 1,
    Aborted = 2,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Send = 0,
    Receive = 1,
    Collective = 2,
    Probe = 3,
}

/// A communicator.
pub struct Group {
    /// The same on all its ranks.
    id: u64,
    /// The world's numbers for the ranks that its messages name. `None` for the world.
    peers: Option<Vec<i32>>,
}

/// One end of a message, or one rank's part in a collective.
#[derive(Clone)]
pub struct Transfer {
    role: Role,
    group: Arc<Group>,
    /// Negative where any will do.
    peer: i32,
    tag: i32,
    bytes: u64,
    /// Where and when it was started.
    site: usize,
    posted: u64,
    /// Its place in its channel, once that is known.
    number: Option<u64>,
}

pub struct Recorder {
    pub library: Library,
    log: Log,
    clocks: Clocks,
    sites: Map<usize>,
    peers: Map<usize>,
    groups: Map<Arc<Group>>,
    channels: Map<u64>,
    /// By request. A library gives one handle to all sends that were finished at once.
    pub active: Map<VecDeque<Transfer>>,
    pub prepared: Map<Transfer>,
}

/// A call that the program has just made.
#[derive(Clone, Copy)]
pub struct Call {
    pub name: &'static str,
    pub caller: u64,
}

/// A call that has returned.
#[derive(Clone, Copy)]
pub struct Timed {
    site: usize,
    enter: u64,
    leave: u64,
}

/// Does nothing if the calls are not being recorded.
pub fn with<T>(run: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    RECORDER.lock().ok()?.as_mut().map(run)
}

/// Passes on the result of `MPI_Init`.
pub fn begin(result: i32) -> i32 {
    if let (0, Ok(mut recorder)) = (result, RECORDER.lock()) {
        *recorder = recorder.take().or_else(Recorder::new);
    }
    result
}

pub fn end(ending: Ending) {
    let Some(mut recorder) = RECORDER.lock().ok().and_then(|mut it| it.take()) else { return };
    let now = now();
    recorder.log.at(1)[CPU_OUTSIDE] += recorder.clocks.lap(now);
    recorder.log.at(1)[ASLEEP] = recorder.clocks.asleep(now);
    let header = recorder.log.at(0);
    (header[LAST_SEEN], header[ENDING]) = (now, ending as u64);
}

impl Call {
    /// Times `real`. If that succeeds, `record` says what it did.
    pub fn run(self, real: impl FnOnce() -> i32, record: impl FnOnce(&mut Recorder, Timed)) -> i32 {
        let Some((site, enter)) = with(|recorder| recorder.enter(self)) else { return real() };
        let result = real();
        let leave = now();
        with(|recorder| {
            recorder.clocks.lap(leave);
            recorder.log.at(site)[TIME] += leave - enter;
            let header = recorder.log.at(0);
            (header[LAST_SEEN], header[OPEN_SITE]) = (leave, 0);
            if result == 0 {
                record(recorder, Timed { site, enter, leave });
            }
        });
        result
    }
}

/// Both ends keep the times of a channel's first 1,024 messages, and of 256 in each later doubling.
fn is_kept(number: u64) -> bool {
    number < 1024 || number.trailing_zeros() >= number.ilog2() - 8
}

impl Recorder {
    fn new() -> Option<Self> {
        let library = Library::detect()?;
        let mut log = Log::create(std::env::var_os("LOOPLENS_MPI")?.as_ref())?;
        let ((rank, size), clocks) = (library::rank_and_size(library.world()), Clocks::start());
        let start = clocks.started();
        log.push(
            HEADER,
            &[VERSION, rank as u64, size as u64, system::clock_offset(), start, start],
        );
        log.push(CLOCKS, &[]);
        let (sites, peers, groups, channels, active, prepared) = Default::default();
        Some(Self { library, log, clocks, sites, peers, groups, channels, active, prepared })
    }

    fn enter(&mut self, call: Call) -> (usize, u64) {
        // After a tail call, several functions share a return address.
        let key = mix([call.caller, call.name.as_ptr() as u64]);
        let site = *self.sites.entry(key).or_insert_with(|| {
            let (binary, address) = system::locate(call.caller);
            self.log.push_text(&[call.name.as_bytes(), b" ", &binary].concat());
            self.log.push(SITE, &[address])
        });
        self.log.at(site)[CALLS] += 1;
        let (header, enter) = (self.log.at(0), now());
        (header[LAST_SEEN], header[OPEN_SITE]) = (enter, site as u64);
        self.log.at(1)[CPU_OUTSIDE] += self.clocks.lap(enter);
        (site, enter)
    }

    fn group(&mut self, comm: Word) -> Arc<Group> {
        let (library, comm) = (self.library, self.library.handle(comm));
        let describe = || {
            if comm == library.world() {
                return Group { id: 0, peers: None };
            }
            let (own, other) = library.members(comm);
            let id = |ranks: &Vec<i32>| mix(ranks.iter().map(|rank| *rank as u64));
            Group { id: id(&own) ^ other.as_ref().map_or(0, id), peers: other.or(Some(own)) }
        };
        self.groups.entry(comm as u64).or_insert_with(|| Arc::new(describe())).clone()
    }

    pub fn forget_group(&mut self, cell: Word) {
        if cell != 0 {
            self.groups.remove(&(self.library.handle_at(cell, 0) as u64));
        }
    }

    /// `None` for a message to or from no process.
    pub fn message(
        &mut self,
        role: Role,
        [peer, tag, comm]: [Word; 3],
        bytes: u64,
    ) -> Option<Transfer> {
        let (peer, tag) = (peer as i32, tag as i32);
        let transfer = Transfer { role, peer, tag, ..self.collective(comm, bytes) };
        (!self.library.is_no_process(peer)).then_some(transfer)
    }

    pub fn collective(&mut self, comm: Word, bytes: u64) -> Transfer {
        let (role, group) = (Role::Collective, self.group(comm));
        Transfer { role, group, peer: 0, tag: 0, bytes, site: 0, posted: 0, number: None }
    }

    /// A send's bytes count now, and a receive's when they have arrived.
    pub fn start(&mut self, mut transfer: Transfer, call: Timed) -> Transfer {
        (transfer.site, transfer.posted) = (call.site, call.enter);
        transfer.number = (transfer.peer >= 0 && transfer.tag >= 0).then(|| self.number(&transfer));
        self.log.at(call.site)[BYTES] += transfer.bytes;
        if transfer.role == Role::Send {
            let peer = transfer.partner();
            let record = *self.peers.entry(peer).or_insert_with(|| self.log.push(PEER, &[peer]));
            let [_, _, messages, bytes, ..] = self.log.at(record);
            (*messages, *bytes) = (*messages + 1, *bytes + transfer.bytes);
        }
        transfer
    }

    /// A probe sees the message that the next receive will get.
    fn number(&mut self, transfer: &Transfer) -> u64 {
        let role = if transfer.role == Role::Probe { Role::Receive } else { transfer.role };
        let next = self.channels.entry(mix([transfer.channel(), transfer.partner(), role as u64]));
        let next = next.or_default();
        std::mem::replace(next, *next + u64::from(transfer.role != Role::Probe))
    }

    /// Fills in what only the status of a receive tells. `None` if it was cancelled.
    pub fn settle(
        &mut self,
        mut transfer: Transfer,
        statuses: Word,
        index: usize,
    ) -> Option<Transfer> {
        if matches!(transfer.role, Role::Receive | Role::Probe) {
            let Arrival { source, tag, bytes } = self.library.arrival(statuses, index)?;
            (transfer.peer, transfer.tag) = (source, tag);
            transfer.number = transfer.number.or_else(|| Some(self.number(&transfer)));
            self.log.at(transfer.site)[BYTES] +=
                if transfer.role == Role::Probe { 0 } else { bytes };
        }
        Some(transfer)
    }

    /// Records the transfers that a call has completed.
    pub fn complete<'t>(
        &mut self,
        call: Timed,
        transfers: impl Iterator<Item = &'t Transfer> + Clone,
    ) {
        let is_whole = transfers.clone().all(|transfer| transfer.number.is_some_and(is_kept));
        self.log.at(call.site)[COMPLETIONS] += u64::from(transfers.clone().next().is_some());
        for transfer in transfers {
            let (partner, known) = (transfer.partner(), &mut self.log.at(call.site)[PARTNER]);
            let is_only =
                transfer.role != Role::Collective && (*known == 0 || *known == partner + 1);
            *known = if is_only { partner + 1 } else { SEVERAL_PARTNERS };
            if let Some(number) = transfer.number.filter(|number| is_kept(*number)) {
                let (site, role, channel) =
                    (call.site as u64, transfer.role as u64, transfer.channel());
                let times = [transfer.posted, call.enter, call.leave];
                let fields = [
                    site,
                    role,
                    partner,
                    channel,
                    number,
                    times[0],
                    times[1],
                    times[2],
                    is_whole.into(),
                ];
                self.log.push(EVENT, &fields);
            }
        }
    }

    /// The call looked, and found nothing finished.
    pub fn polled_in_vain(&mut self, call: Timed) {
        self.log.at(call.site)[POLLING] += call.leave - call.enter;
    }
}

impl Transfer {
    /// The other end's rank in the world.
    fn partner(&self) -> u64 {
        let peers = self.group.peers.as_ref().filter(|_| self.role != Role::Collective);
        let translated = peers.and_then(|peers| peers.get(self.peer as usize));
        u64::from(*translated.unwrap_or(&self.peer) as u32)
    }

    fn channel(&self) -> u64 {
        mix([self.group.id, self.tag as u64 % TAG_CHANNELS])
    }
}
