//! The values that a loop's counter takes, spelled as `usize`.

use looplens_ir::syntax::rust::{Operand, Range, Source, Taken};
use looplens_source::Span;

use super::output::Output;
use crate::rayon::arithmetic::{plus, range_of_usize};
use crate::rayon::loop_body::{Draft, last_word};

pub struct Positions {
    pub counter: String,
    pub start: String,
    pub end: String,
    /// Both ends are constants, and there is something between them.
    pub is_constant: bool,
    /// The loop is over a range of `usize` and nothing else.
    pub is_plain_range: bool,
}

impl Positions {
    pub fn of(draft: &Draft) -> Option<Self> {
        let (subject, chain) = (draft.subject, draft.subject.chain);
        let names: Vec<&str> = chain.links.iter().map(|link| &*link.name).collect();
        match (&chain.source, &names[..]) {
            (Source::Range(range), [] | ["into_iter"]) if draft.body.binds_name => {
                Self::of_range(draft, range)
            }
            (Source::Sequence(Taken::ByMethod), ["iter" | "iter_mut", "enumerate"]) => {
                let root = subject.text(chain.root);
                let counter = draft.pattern.strip_prefix('(')?.split(',').next()?.to_owned();
                let is_plain =
                    !root.contains('(') && !draft.pattern.contains(':') && !counter.contains(' ');
                let end = format!("{root}.len()");
                is_plain.then(|| Self {
                    counter,
                    start: "0".into(),
                    end,
                    is_constant: false,
                    is_plain_range: false,
                })
            }
            _ => None,
        }
    }

    fn of_range(draft: &Draft, range: &Range) -> Option<Self> {
        let is_usize = range.integer.as_deref() == Some("usize");
        let spell = |bound: &Operand, amount| {
            let text = plus(&draft.subject.text(bound.span), amount);
            let is_number = text.starts_with(|c: char| c.is_ascii_digit());
            match bound.constant {
                _ if is_usize => text,
                Some(known @ 0..) if is_number => (known + amount).to_string(),
                _ => format!("usize::try_from({text}).unwrap_or(0)"),
            }
        };
        let can_convert = range.end.is_repeatable && range.start.constant >= Some(0);
        (is_usize || can_convert).then(|| Self {
            counter: draft.pattern.clone(),
            start: spell(&range.start, 0),
            end: spell(&range.end, range.inclusive.into()),
            is_constant: range.start.constant.is_some_and(|start| range.end.constant > Some(start)),
            is_plain_range: is_usize,
        })
    }

    /// Names before the loop what has a cost, or reads an array that is about to be borrowed.
    pub fn hoist(&mut self, draft: &mut Draft, outputs: &[Output]) {
        let subject = draft.subject;
        for output in outputs {
            let same = subject.form.uses.iter().filter(|used| *used.path == *output.variable);
            let calls: Vec<Span> = same.filter_map(|used| used.length_call).collect();
            if !calls.is_empty() {
                let name = draft.fresh_name(&format!("{}_len", last_word(output.variable)));
                draft.prelude.push(format!("let {name} = {}.len();", output.variable));
                draft.changes.extend(calls.into_iter().map(|call| (call, name.clone())));
            }
        }
        // The range then gives way to the array's own iterator.
        if matches!(outputs, [only] if only.is_whole) && self.start == "0" && self.is_plain_range {
            return;
        }
        let borrows_source = subject.chain.links.iter().any(|link| link.name.ends_with("_mut"));
        for (wanted, bound) in [("start", &mut self.start), ("end", &mut self.end)] {
            let reads =
                |output: &Output| bound.contains(output.variable) && bound.contains(['.', '[']);
            let is_costly = bound.replace(".len()", "").contains(['(', '{']);
            if is_costly || outputs.iter().any(reads) || borrows_source && wanted == "end" {
                let name = draft.fresh_name(wanted);
                draft.prelude.push(format!("let {name} = {bound};"));
                *bound = name;
            }
        }
        if self.is_plain_range {
            draft.pipeline.root = range_of_usize(&self.start, "..", &self.end);
        }
    }
}
