//! The time loop as one tile runs it: the user's own text, with each sweep cut to the tile.

use looplens_depend::Swap;
use looplens_ir::BodyPartKind;
use looplens_source::{Edit, Span};

use super::{CLAMP_NAME, Tiled};
use crate::c_family::body::directive_before;
use crate::c_family::canonical_loop::CanonicalLoop;
use crate::c_family::draft::Draft;
use crate::fix::Refusal;
use crate::text::{edited, new_line, past_comment};

impl Tiled<'_> {
    pub(super) fn steps_of_a_tile(&self, draft: &mut Draft) -> Result<Vec<u8>, Refusal> {
        let (source, time) = (self.c_loop.source, &self.time);
        let condition = format!("{} < {}", time.name, time.comparable(&self.stop)?);
        let mut header = time.header(&self.next, &condition)?;
        let mut edits = self.without_swap(draft)?;
        let moves = self.axes.iter().zip(self.proof.skew).filter(|(_, skew)| *skew > 0);
        let moves: Vec<_> = moves.map(|(axis, skew)| format!("{} -= {skew}", axis.low)).collect();
        let written = self.sweeps.len() - usize::from(self.proof.copy_back.is_some());
        let move_lines = |like: Span| {
            moves
                .iter()
                .flat_map(|it| self.line_like(like.start, &format!("{it};")))
                .collect::<Vec<u8>>()
        };
        for (number, pair) in self.sweeps[..written].iter().enumerate() {
            edits.extend(self.cut_to_the_tile(number)?);
            let span = pair[0].ir_loop.site.span;
            match time.form.body_has_braces {
                true => edits.push(Edit::insert(past_comment(source, span.end), move_lines(span))),
                false => header.insert_str(header.len() - 1, &format!(", {}", moves.join(", "))),
            }
        }
        if let (Some(copy), Some(call)) = (&self.proof.copy_back, time.ir_loop.parts.last()) {
            let sweep = self.copying_sweep(copy, self.cut_to_the_tile(written)?)?;
            edits.push(Edit::replace(call.site.span, [sweep, move_lines(call.site.span)].concat()));
        }
        edits.push(Edit::replace(time.counting.header.span, header));
        edited(source, self.c_loop.span(), &edits)
    }

    /// A new line, indented as the one at `offset` is.
    fn line_like(&self, offset: usize, text: &str) -> Vec<u8> {
        [&new_line(self.c_loop.source, offset), text.as_bytes()].concat()
    }

    fn cut_to_the_tile(&self, sweep: usize) -> Result<Vec<Edit>, Refusal> {
        let mut edits = Vec::new();
        let proof = &self.proof.sweeps[sweep];
        let innermost = proof.loops[proof.loops.len() - 1];
        let takes_pragma =
            CanonicalLoop::new(self.c_loop, innermost).is_ok_and(|it| it.form.opens_its_text);
        if proof.is_vectorizable && takes_pragma {
            edits.push(directive_before(self.c_loop, innermost.site.span, "#pragma omp simd"));
        }
        for (counted, axis) in self.sweeps[sweep].iter().zip(&self.axes) {
            let ((first, end), low) = (&axis.ranges[sweep], &axis.low);
            let to = format!("{CLAMP_NAME}({low} + {}, {first}, {end})", axis.size);
            let span = counted.counting.header.span;
            let condition = format!("{} < {}", counted.name, counted.comparable(&to)?);
            let header =
                counted.header(&format!("{CLAMP_NAME}({low}, {first}, {end})"), &condition)?;
            // The condition gets a line of its own, under the start.
            let under_start = self.line_like(span.start, &format!("     {condition}"));
            let (before, after) = header.split_once(&condition).unwrap_or((&header, ""));
            edits.push(Edit::replace(
                span,
                [before.trim_end().as_bytes(), &under_start, after.as_bytes()].concat(),
            ));
        }
        Ok(edits)
    }

    /// Declarations that keep the buffers' names from before the tiles.
    pub(super) fn even_buffers(&self) -> Vec<String> {
        let names = self.proof.swap.iter().flat_map(|swap| &swap.names).zip(&self.evens);
        names.map(|(name, even)| format!("{} = {name};", self.declaration(even, name))).collect()
    }

    fn declaration(&self, name: &str, like: &str) -> String {
        let c_loop = self.c_loop;
        let is_built_in = |id: &Option<_>| id.is_some_and(|id| c_loop.is_built_in(id));
        let are_pointers = |it: &Swap| it.are_pointers && it.variables.iter().all(is_built_in);
        if c_loop.form.is_cpp && !self.proof.swap.as_ref().is_some_and(are_pointers) {
            format!("{} &{name}", c_loop.type_like(like))
        } else if c_loop.has_auto() {
            format!("auto *const {name}")
        } else {
            format!("__typeof__({like}) {name}")
        }
    }

    /// Tiles are at different steps, so each picks its buffers by the step instead of swapping them.
    fn without_swap(&self, draft: &mut Draft) -> Result<Vec<Edit>, Refusal> {
        let Some(swap) = &self.proof.swap else { return Ok(Vec::new()) };
        let (source, time) = (self.c_loop.source, &self.time);
        let opening = past_comment(source, time.form.body.span.start + 1);
        let (mut edits, mut previous) = (Vec::new(), opening);
        for part in &time.ir_loop.parts {
            let end = past_comment(source, part.site.span.end);
            let is_sweep = part.kind == BodyPartKind::Loop
                && self
                    .sweeps
                    .iter()
                    .any(|[outer, _]| part.site.span.encloses(outer.ir_loop.site.span));
            edits.extend((!is_sweep).then(|| Edit::replace(Span::new(previous, end), "")));
            previous = end;
        }
        draft.shadows = true;
        let is_swapped = draft.fresh_name(self.c_loop, "", "is_swapped");
        let steps = match time.rise()?.0 {
            1 => format!("({} - {})", time.name, self.next),
            step => format!("({} - {}) / {step}", time.name, self.next),
        };
        let ty = self.c_loop.bool_type();
        let mut lines = vec![format!(
            "const {ty} {is_swapped} = {steps} % 2 == {};",
            u8::from(!swap.comes_first)
        )];
        for (own, name) in swap.names.iter().enumerate() {
            let (even, other) = (&self.evens[own], &self.evens[1 - own]);
            lines.push(format!(
                "{} = {is_swapped} ? {other} : {even};",
                self.declaration(name, even)
            ));
        }
        let first = self.sweeps[0][0].ir_loop.site.span.start;
        let lines: Vec<_> = lines.iter().map(|line| self.line_like(first, line)).collect();
        edits.push(Edit::insert(opening, lines.concat()));
        Ok(edits)
    }
}
