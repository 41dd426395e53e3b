//! A copy of a whole buffer, turned into a sweep that a tile can run its part of.

use looplens_depend::CopyBack;
use looplens_ir::{Expr, Loop, Node};
use looplens_source::{Edit, Span};

use super::Tiled;
use crate::c_family::canonical_loop::CanonicalLoop;
use crate::fix::{Refusal, refuse};
use crate::text::{edited, words};

impl Tiled<'_> {
    /// The time loop as it is written, for one step.
    pub(super) fn first_step(&self) -> Result<Vec<u8>, Refusal> {
        let (time, name) = (&self.time, self.time.name);
        let [next, end] = [&self.next, &self.end].map(|it| time.comparable(it));
        let header =
            time.header(&self.next, &format!("{name} == {} && {name} < {}", next?, end?))?;
        edited(
            self.c_loop.source,
            self.c_loop.span(),
            &[Edit::replace(time.counting.header.span, header)],
        )
    }

    /// The sweep's nest with these edits, and with a copy of the cell for a body.
    pub(super) fn copying_sweep(
        &self,
        copy: &CopyBack,
        mut edits: Vec<Edit>,
    ) -> Result<Vec<u8>, Refusal> {
        let (source, nest) = (self.c_loop.source, &self.proof.sweeps[0].loops);
        let cell = self.c_loop.text(&copy.cell)?;
        let subscripts = cell.strip_prefix(&*copy.from).filter(|rest| rest.starts_with('['));
        let (Some(subscripts), true) = (subscripts, words(copy.to.as_bytes()) == [&*copy.to])
        else {
            return refuse(format!(
                "the copy and the sweep must name {} in the same way",
                copy.from
            ));
        };
        let innermost = nest[nest.len() - 1];
        let form = CanonicalLoop::new(self.c_loop, innermost)?.form;
        let statement = format!("{}{subscripts} = {cell};", copy.to);
        let mut needed = self.names_in(copy.cell.span);
        let kept = self.declarations_for(innermost, &mut needed);
        if kept.iter().any(|part| !copy.repeatable.contains(part)) {
            return refuse(format!(
                "the subscript of `{cell}` cannot be computed again. Copy with a loop"
            ));
        }
        let body = self.c_loop.editable(&form.body)?;
        let lines = kept.iter().map(|at| source.slice(innermost.parts[*at].site.span));
        edits.push(Edit::replace(
            body,
            match form.body_has_braces {
                true => {
                    let outer =
                        [source.line_end(body.start).as_bytes(), source.indentation(body.end)]
                            .concat();
                    let lines = lines.chain([statement.as_bytes()]);
                    let lines = lines
                        .flat_map(|line| [&outer, self.c_loop.indentation_step(), line].concat());
                    [b"{", &lines.collect::<Vec<_>>()[..], &outer, b"}"].concat()
                }
                false => statement.into_bytes(),
            },
        ));
        // The declarations that only the stencil needed would be warned of.
        for pair in nest.windows(2).rev() {
            let header = CanonicalLoop::new(self.c_loop, pair[1])?.counting.header;
            needed.extend(self.names_in(header.span));
            let (parts, kept) = (&pair[0].parts, self.declarations_for(pair[0], &mut needed));
            for at in (0..parts.len() - 1).filter(|at| !kept.contains(at)) {
                let span = parts[at].site.span;
                // What follows on its line must not end up in a comment on the line before.
                let start = match self.c_loop.line_at(span.end).end <= span.end {
                    true => source.bytes()[..span.start].trim_ascii_end().len(),
                    false => span.start,
                };
                let start = start.max(at.checked_sub(1).map_or(0, |it| parts[it].site.span.end));
                edits.push(Edit::replace(Span::new(start, span.end), ""));
            }
        }
        edited(source, nest[0].site.span, &edits)
    }

    /// The words of some code in the loop, and the variables that its macros read.
    fn names_in(&self, code: Span) -> Vec<String> {
        let mut names = words(self.c_loop.source.slice(code));
        Node::walk_iteration(self.c_loop.ir_loop, &mut |node| {
            if let Node::Expr(Expr::Load(read)) = node
                && let Some(id) = read.place.variable().filter(|_| code.encloses(read.site.span))
            {
                names.push(self.c_loop.unit.variable(id).name.to_string());
            }
        });
        names
    }

    /// The parts of a loop's body that declare these words, whose own words are then added.
    fn declarations_for(&self, ir_loop: &Loop, needed: &mut Vec<String>) -> Vec<usize> {
        let mut kept = Vec::new();
        for (at, part) in ir_loop.parts.iter().enumerate().rev() {
            if part.declares.iter().any(|name| needed.iter().any(|word| **word == **name)) {
                needed.extend(self.names_in(part.site.span));
                kept.insert(0, at);
            }
        }
        kept
    }
}
