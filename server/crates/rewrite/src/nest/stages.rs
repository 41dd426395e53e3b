//! Makes up to three loops of the outer one: for what stands before the inner loop, for the band in
//! its new order, and for what stands after. Each is the loop's own text with the rest taken out,
//! so that its comments and its style are kept.

use looplens_source::{Edit, Span};

use super::{BandText, Reordered};
use crate::fix::{Refusal, refuse};
use crate::text::{edited, indented, line_at, past_comment, words};

impl BandText<'_> {
    /// The edits, which lie within the loop, and whether they make several statements of it.
    pub(super) fn edits(&self, reordered: &Reordered) -> Result<(Vec<Edit>, bool), Refusal> {
        let headers = self.headers.iter().zip(&reordered.headers);
        let mut band: Vec<_> =
            headers.map(|(span, text)| Edit::replace(*span, text.clone())).collect();
        let (parts, position) = (self.parts(), self.proof.position);
        if parts.len() == 1 && reordered.opening.is_empty() {
            return Ok((band, false));
        }
        let accumulators = self.proof.accumulators.iter().map(|it| self.accumulate_in_place(it));
        let in_parts = accumulators.collect::<Result<Vec<_>, _>>()?.concat();
        let is_dropped = |at: &usize| {
            self.proof.repeatable.contains(at)
                || self.proof.accumulators.iter().any(|it| it.store == *at && it.is_plain)
        };
        let [before, after] = [0..position, position + 1..parts.len()]
            .map(|range| self.with_needs(range.filter(|at| !is_dropped(at)).collect()));
        let mut inside = self.with_needs(vec![position]);
        if reordered.sinks_declarations {
            inside.pop();
            band.extend(self.sink(&inside)?);
            inside = vec![position];
        }
        let mut loops = Vec::new();
        loops.extend(self.keeping(&before, &in_parts)?);
        let band = self.keeping(&inside, &[band, in_parts.clone()].concat())?;
        loops.extend(band.map(|band| self.wrapped(&band, reordered)));
        loops.extend(self.keeping(&after, &in_parts)?);

        Ok((vec![Edit::replace(self.span(), loops.join(&self.new_line()[..]))], loops.len() > 1))
    }

    /// These parts, with the declarations that they need, in the order of the text.
    fn with_needs(&self, mut chosen: Vec<usize>) -> Vec<usize> {
        let mut next = 0;
        while let Some(&part) = chosen.get(next) {
            let uses_cell = |start| part == start || part == self.proof.position;
            let stores = self.proof.accumulators.iter().filter(|it| uses_cell(it.start));
            let users = stores.map(|it| it.store).chain([part]);
            for needed in users.flat_map(|user| &self.parts()[user].needs) {
                if self.proof.repeatable.contains(needed) && !chosen.contains(needed) {
                    chosen.push(*needed);
                }
            }
            next += 1;
        }
        chosen.sort_unstable();
        chosen
    }

    /// A part with the comments above it and beside it.
    fn extent(&self, part: usize) -> Span {
        let before = part.checked_sub(1).map(|before| self.parts()[before].site.span.end);
        let start = past_comment(self.source, before.unwrap_or(self.bodies[0].start + 1));
        Span::new(start, past_comment(self.source, self.parts()[part].site.span.end))
    }

    /// The loop with these parts alone. `None` if there are none.
    fn keeping(&self, kept: &[usize], edits: &[Edit]) -> Result<Option<Vec<u8>>, Refusal> {
        if kept.is_empty() {
            return Ok(None);
        }
        let dropped: Vec<_> = (0..self.parts().len()).filter(|it| !kept.contains(it)).collect();
        // An insertion where two parts touch belongs to the first.
        let is_kept = |edit: &&Edit| {
            let mut spans = dropped.iter().map(|part| self.parts()[*part].site.span);
            !spans.any(|part| part.encloses(edit.span) && edit.span.end > part.start)
        };
        let runs = dropped.chunk_by(|a, b| a + 1 == *b);
        let removals = runs.map(|run| self.removal(run[0], run[run.len() - 1]));
        let edits: Vec<_> = edits.iter().filter(is_kept).cloned().chain(removals).collect();
        edited(self.source, self.span(), &edits).map(Some)
    }

    /// What follows the parts on their last line must not end up in a comment before them.
    fn removal(&self, first: usize, last: usize) -> Edit {
        let span = Span::new(self.extent(first).start, self.extent(last).end);
        let ends_line = |offset| line_at(self.source, offset).end <= offset;
        let is_joined = ends_line(span.start) && !ends_line(span.end);

        Edit::replace(span, if is_joined { self.new_line() } else { Vec::new() })
    }

    /// Puts copies of these parts at the start of the inner loop's body.
    fn sink(&self, declarations: &[usize]) -> Result<Vec<Edit>, Refusal> {
        if declarations.is_empty() {
            return Ok(Vec::new());
        }
        let (inner, body) = (self.proof.band[1], self.bodies[1]);
        let hidden = self.declared_in(inner);
        let outer = [self.line_end(), self.source.indentation(inner.site.span.start)].concat();
        let mut lines = Vec::new();
        for part in declarations.iter().map(|part| self.parts()[*part].site) {
            let text = self.source.slice(part.span);
            if let Some(name) = words(text).into_iter().find(|word| hidden.contains(word)) {
                return refuse(format!(
                    "line {} must move into the inner loop, which declares another {name}",
                    part.line
                ));
            }
            lines.extend([&outer, self.step, &indented(text, self.step)].concat());
        }
        if self.source.slice(body).starts_with(b"{") {
            return Ok(vec![Edit::insert(past_comment(self.source, body.start + 1), lines)]);
        }
        let gap = Span::new(self.headers[1].end, body.start);
        let comments = self.source.slice(gap).trim_ascii();
        let to_body = [&outer, self.step].concat();
        let comments = if comments.is_empty() { Vec::new() } else { [comments, &to_body].concat() };
        Ok(vec![
            Edit::replace(gap, [b" {", &lines[..], &to_body, &comments].concat()),
            Edit::insert(
                past_comment(self.source, body.end).min(self.span().end),
                [&outer, &b"}"[..]].concat(),
            ),
        ])
    }

    fn wrapped(&self, band: &[u8], reordered: &Reordered) -> Vec<u8> {
        let Some((depth, _)) = reordered.opening.last() else { return band.to_vec() };
        let new_line = |depth: usize| [self.new_line(), self.step.repeat(depth)].concat();
        let lines = reordered
            .opening
            .iter()
            .map(|(depth, line)| [&new_line(*depth), line.as_bytes()].concat());
        let mut text = lines.collect::<Vec<_>>().concat().split_off(new_line(0).len());
        text.extend([new_line(*depth), indented(band, &self.step.repeat(*depth))].concat());
        for depth in (depth - reordered.open_braces..*depth).rev() {
            text.extend([&new_line(depth), &b"}"[..]].concat());
        }
        text
    }
}
