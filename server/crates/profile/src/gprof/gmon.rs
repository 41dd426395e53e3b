//! Reads the `gmon.out` of a 64-bit little-endian program, as `<sys/gmon_out.h>` lays it out.

use super::GprofGraph;

pub const MAGIC: &[u8] = b"gmon";
const HEADER_BYTES: usize = 20;
const HISTOGRAM: u64 = 0;
const ARC: u64 = 1;

/// `function_at` gives the start of the function around an address. `None` if the file is damaged.
pub fn parse_gmon(
    mut bytes: &[u8],
    function_at: impl Fn(u64) -> Option<u64>,
) -> Option<GprofGraph<u64>> {
    let mut graph = GprofGraph::default();
    let bytes = &mut bytes;
    bytes.split_off(..HEADER_BYTES)?;
    while let Some(tag) = number(bytes, 1) {
        match tag {
            HISTOGRAM => {
                let (low, high) = (number(bytes, 8)?, number(bytes, 8)?);
                let (bins, rate) = (number(bytes, 4)?, number(bytes, 4).filter(|rate| *rate > 0)?);
                let width = high.checked_sub(low)? as f64 / bins as f64;
                let _unit = bytes.split_off(..16)?;
                for bin in 0..bins {
                    let hits = number(bytes, 2)?;
                    let middle = low.saturating_add(((bin as f64 + 0.5) * width) as u64);
                    if let Some(function) = function_at(middle).filter(|_| hits > 0) {
                        graph.samples += hits;
                        graph.add_time(function, hits as f64 / rate as f64);
                    }
                }
            }
            ARC => {
                let (from, to, count) = (number(bytes, 8)?, number(bytes, 8)?, number(bytes, 4)?);
                if let (Some(caller), Some(callee)) = (function_at(from), function_at(to)) {
                    graph.add_calls(caller, callee, count);
                }
            }
            _ => return None,
        }
    }
    Some(graph)
}

fn number(bytes: &mut &[u8], size: usize) -> Option<u64> {
    Some(bytes.split_off(..size)?.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}
