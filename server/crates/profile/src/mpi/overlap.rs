//! What hiding the communication could gain.

use rustc_hash::FxHashMap;

use crate::stored::Nanos;
use crate::stored::communication::MessageOverlap;

/// What the model needs of one rank.
#[derive(Default)]
pub(super) struct MessageLoad {
    pub host: String,
    pub cores: u32,
    pub span: Nanos,
    pub computing: Nanos,
    pub transferring: Nanos,
    /// The CPU time of its computing, and its time asleep.
    pub cpu: Nanos,
    pub asleep: Nanos,
    /// What its blocking calls could spend under independent statements.
    pub hidden_transfer: Nanos,
    pub hidden_wait: Nanos,
}

pub(super) fn overlap(loads: &[MessageLoad]) -> Option<MessageOverlap> {
    let span = loads.iter().map(|load| load.span).max().filter(|span| *span > 0)?;
    let mut hosts: FxHashMap<&str, Vec<&MessageLoad>> = FxHashMap::default();
    loads.iter().for_each(|load| hosts.entry(&load.host).or_default().push(load));
    let is_crowded = |ranks: &Vec<&MessageLoad>| ranks.len() > ranks[0].cores as usize;
    let floors = hosts.values().map(|ranks| {
        if !is_crowded(ranks) {
            return ranks.iter().map(|load| load.computing).max().unwrap_or(0);
        }
        // Wall time then holds turns of other ranks, which shorter messages would shorten too.
        let alone = ranks.iter().map(|load| load.computing.min(load.cpu + load.asleep)).max();
        let shared =
            ranks.iter().map(|load| load.cpu).sum::<Nanos>() / u64::from(ranks[0].cores.max(1));
        shared.max(alone.unwrap_or(0))
    });
    let floor = floors.max()?.clamp(1, span);

    // The others wait for the busiest rank, so only what shortens that one's time shortens the run.
    let busy = |load: &MessageLoad| load.computing + load.transferring;
    let busiest = loads.iter().max_by_key(|load| busy(load))?;
    let idle = span.saturating_sub(busy(busiest) + busiest.hidden_wait);
    let shortened =
        loads.iter().map(|load| busy(load).saturating_sub(load.hidden_transfer)).max()?;
    let estimate = (shortened + idle).clamp(floor, span);
    Some(MessageOverlap {
        span,
        floor,
        estimate,
        is_oversubscribed: hosts.values().any(is_crowded),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank(cores: u32, computing: Nanos, transferring: Nanos) -> MessageLoad {
        MessageLoad {
            cores,
            span: 100,
            computing,
            transferring,
            cpu: computing,
            ..MessageLoad::default()
        }
    }

    #[test]
    fn the_floor_is_the_busiest_rank_or_the_shared_cores() {
        let floor = |loads: &[MessageLoad]| overlap(loads).unwrap().floor;
        assert_eq!(floor(&[rank(2, 80, 20), rank(2, 30, 5)]), 80);
        let crowded = [rank(1, 90, 5), rank(1, 90, 5)].map(|load| MessageLoad { cpu: 30, ..load });
        assert_eq!(floor(&crowded), 60);
    }

    #[test]
    fn only_the_busiest_ranks_overlap_shortens_the_run() {
        let estimate = |first: Nanos, second: Nanos| {
            let busy = MessageLoad { hidden_transfer: first, ..rank(2, 70, 30) };
            let idle = MessageLoad { hidden_wait: second, ..rank(2, 40, 10) };
            overlap(&[busy, idle]).unwrap().estimate
        };
        assert_eq!([estimate(0, 40), estimate(20, 0), estimate(30, 40)], [100, 80, 70]);
    }
}
