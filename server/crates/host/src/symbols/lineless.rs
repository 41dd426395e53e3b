//! Places instructions that have no source line.
//!
//! LLVM gives line 0 to an instruction that it merged from several lines, which in optimised Rust
//! can be a tenth of the samples. Such an instruction belongs to the source loop of the others in
//! its machine loop.

use looplens_profile::SourceFrame;

/// Enough to outvote the few instructions that were moved in from elsewhere.
const VOTERS: usize = 48;

/// Gives the first frame without a line one, from the frames of neighbouring instructions.
pub fn place(frames: &mut Vec<SourceFrame>, neighbours: impl Iterator<Item = Vec<SourceFrame>>) {
    let Some(level) = frames.iter().position(|frame| frame.position.is_none()) else { return };
    let is_in_same_call = |other: &Vec<SourceFrame>| {
        other.get(level).is_some_and(|frame| {
            frame.position.is_some() && frame.function == frames[level].function
        }) && other[..level] == frames[..level]
    };
    let mut voters: Vec<_> =
        neighbours.take(VOTERS * 4).filter(is_in_same_call).take(VOTERS).collect();
    voters.sort_by(|a, b| a.iter().map(|f| f.position).cmp(b.iter().map(|f| f.position)));
    let Some(median) = voters.get(voters.len() / 2) else { return };
    if level + 1 < frames.len() {
        frames[level] = median[level].clone();
        return;
    }
    // Follow inlined calls for as long as most of the loop lies in them.
    let most_are_below = |depth: usize| {
        let below = voters.iter().filter(|v| v.len() > depth && v[..depth] == median[..depth]);
        below.count() * 2 > voters.len()
    };
    let depth = (level + 1..median.len()).find(|depth| !most_are_below(*depth));
    *frames = median[..depth.unwrap_or(median.len())].to_vec();
}

#[cfg(test)]
mod tests {
    use looplens_source::Position;

    use super::*;

    fn frames(lines: &[u32]) -> Vec<SourceFrame> {
        let frame = |(depth, line): (usize, &u32)| SourceFrame {
            function: format!("f{depth}"),
            file: None,
            position: (*line > 0).then_some(Position { line: *line, column: 1 }),
        };
        lines.iter().enumerate().map(frame).collect()
    }

    #[test]
    fn an_instruction_joins_the_call_that_most_of_its_loop_is_in() {
        let neighbours: [&[u32]; 6] = [&[3], &[20, 7], &[20, 8, 900], &[0], &[20, 9], &[20, 9]];
        let mut placed = frames(&[0]);
        place(&mut placed, neighbours.into_iter().map(frames));
        assert_eq!(placed, frames(&[20, 8]));
    }

    #[test]
    fn neighbours_from_another_call_have_no_vote() {
        let neighbours: [&[u32]; 3] = [&[20, 7], &[20, 7], &[30, 8]];
        let mut placed = frames(&[30, 0, 900]);
        place(&mut placed, neighbours.into_iter().map(frames));
        assert_eq!(placed, frames(&[30, 8, 900]));
    }
}
