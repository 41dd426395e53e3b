//! Tells waiting for a late partner from transferring, by matching the two ends of each message.
//!
//! A call waits from its entry until its last partner arrives. Only some messages of a long run keep
//! their times. The others are taken to transfer for as long as those did, and to wait for the rest.

use rustc_hash::FxHashMap;

use super::log::{CallRole, LoggedCall, MessageEvent, RankLog};
use crate::stored::Nanos;

/// The sender, the receiver, the channel and the place in it.
type MessageKey = (u32, u32, u64, u64);

/// When each rank came to each message and collective, on one clock.
#[derive(Default)]
pub(super) struct Arrivals {
    sends: FxHashMap<MessageKey, Nanos>,
    /// When it was posted, and when the call that completed it began.
    receives: FxHashMap<MessageKey, [Nanos; 2]>,
    /// In order of time.
    collectives: FxHashMap<(u64, u64), Vec<(Nanos, u32)>>,
}

/// How one rank's time at a site was spent waiting.
#[derive(Clone, Default)]
pub(super) struct Lateness {
    pub waiting: Nanos,
    /// By the rank that was late, as far as that is known.
    pub blame: FxHashMap<u32, Nanos>,
}

/// The calls at a site whose times were kept.
#[derive(Clone, Default)]
struct Matched {
    calls: u64,
    transferring: Nanos,
    blame: FxHashMap<u32, Nanos>,
}

impl Arrivals {
    pub fn of<'l>(logs: impl Iterator<Item = &'l RankLog>) -> Self {
        let mut all = Self::default();
        for (rank, event) in logs.flat_map(|log| log.events.iter().map(|event| (log.rank, event))) {
            let MessageEvent { partner, channel, number, posted, enter, .. } = *event;
            match event.role {
                CallRole::Send => _ = all.sends.insert((rank, partner, channel, number), posted),
                CallRole::Receive => {
                    _ = all.receives.insert((partner, rank, channel, number), [posted, enter])
                }
                CallRole::Collective => {
                    all.collectives.entry((channel, number)).or_default().push((posted, rank))
                }
                CallRole::Probe => {}
            }
        }
        all.collectives.values_mut().for_each(|members| members.sort_unstable());
        all
    }

    /// The last arrival that the call can have waited for. One after its end was not needed.
    fn awaited(&self, rank: u32, event: &MessageEvent) -> Option<(Nanos, u32)> {
        let MessageEvent { partner, channel, number, leave, .. } = *event;
        match event.role {
            // A large message moves only while its receiver is in the library.
            CallRole::Send => {
                let times = self.receives.get(&(rank, partner, channel, number))?;
                Some((times.iter().copied().filter(|time| *time <= leave).max()?, partner))
            }
            CallRole::Receive | CallRole::Probe => {
                Some(((*self.sends.get(&(partner, rank, channel, number))?).min(leave), partner))
            }
            CallRole::Collective => {
                let members = self.collectives.get(&(channel, number))?;
                members[..members.partition_point(|(time, _)| *time <= leave)].last().copied()
            }
        }
    }

    /// One for each of the log's sites.
    pub fn lateness(&self, log: &RankLog) -> Vec<Lateness> {
        let mut matched = vec![Matched::default(); log.sites.len()];
        for call in log.events.chunk_by(|a, b| (a.site, a.enter) == (b.site, b.enter)) {
            let MessageEvent { site, enter, leave, is_whole: true, .. } = call[0] else { continue };
            let last = call.iter().filter_map(|event| self.awaited(log.rank, event)).max();
            let waited = last.map_or(0, |(time, _)| time.saturating_sub(enter));
            matched[site].calls += 1;
            matched[site].transferring += leave - enter - waited;
            if let Some((_, late)) = last.filter(|_| waited > 0) {
                *matched[site].blame.entry(late).or_default() += waited;
            }
        }
        log.sites.iter().zip(matched).map(|(site, matched)| extend(site, matched)).collect()
    }
}

/// From the calls whose times were kept to all the calls.
fn extend(site: &LoggedCall, Matched { calls, transferring, mut blame }: Matched) -> Lateness {
    let working = site.time.saturating_sub(site.polling);
    let transferring = match calls {
        0 => working,
        _ => (transferring as f64 * site.completions as f64 / calls as f64) as Nanos,
    };
    let waiting = site.time - transferring.min(working);
    if let Some(partner) = site.sole_partner {
        blame = FxHashMap::from_iter([(partner, waiting)]);
    } else {
        let seen = blame.values().sum::<Nanos>() as f64;
        blame.values_mut().for_each(|time| *time = (*time as f64 * waiting as f64 / seen) as Nanos);
    }
    Lateness { waiting, blame }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(rank: u32, role: CallRole, time: Nanos, calls: u64, kept: &[(Nanos, Nanos)]) -> RankLog {
        let partner = 1 - rank;
        let site = LoggedCall {
            calls,
            time,
            completions: calls,
            sole_partner: Some(partner),
            ..LoggedCall::default()
        };
        let event = |(number, &(enter, leave))| MessageEvent {
            site: 0,
            role,
            partner,
            channel: 0,
            number,
            posted: enter,
            enter,
            leave,
            is_whole: true,
        };
        RankLog {
            rank,
            sites: vec![site],
            events: (0..).zip(kept).map(event).collect(),
            ..RankLog::default()
        }
    }

    fn waiting(logs: &[RankLog; 2]) -> [Nanos; 2] {
        let arrivals = Arrivals::of(logs.iter());
        logs.each_ref().map(|log| arrivals.lateness(log)[0].waiting)
    }

    #[test]
    fn a_send_that_ends_before_its_receive_begins_has_not_waited() {
        let sender = log(0, CallRole::Send, 10, 2, &[(0, 5), (300, 305)]);
        let receiver = log(1, CallRole::Receive, 120, 2, &[(100, 110), (200, 310)]);
        assert_eq!(waiting(&[sender, receiver]), [0, 100]);
    }

    #[test]
    fn a_delay_in_a_message_whose_times_were_not_kept_is_still_waiting() {
        let sender = log(0, CallRole::Send, 500, 100, &[(0, 5), (100, 105)]);
        let receiver = log(1, CallRole::Receive, 100 * 10 + 7000, 100, &[(0, 10), (100, 110)]);
        assert_eq!(waiting(&[sender, receiver]), [0, 7000]);
    }
}
