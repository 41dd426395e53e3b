//! `looplens/heat`: the lines to tint.

use crate::lsp::present::times::ShownTimes;
use crate::lsp::protocol::{HeatLevel, LineHeat};
use crate::lsp::session::OpenFile;

pub fn lines(file: &OpenFile) -> Vec<LineHeat> {
    let level = |percent| match percent {
        40.0.. => HeatLevel::Hottest,
        10.0.. => HeatLevel::Hot,
        _ => HeatLevel::Warm,
    };
    let times = ShownTimes::of(file);
    let lines = times.warm_lines();
    lines.map(|time| LineHeat { line: time.line - 1, level: level(time.total_percent) }).collect()
}
