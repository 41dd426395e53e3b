//! The values that a loop's counter takes, spelled as `usize`.

use looplens_ir::syntax::rust::{ChainSource, Range, RangeBound, Taken};

use crate::rayon::code::plus;
use crate::rayon::for_loop::draft::ClosureDraft;

pub struct CounterRange {
    pub counter: String,
    pub start: String,
    pub end: String,
    /// Both ends are constants, and there is something between them.
    pub is_constant: bool,
    /// The loop is over a range of `usize` and nothing else.
    pub is_plain_range: bool,
}

impl CounterRange {
    pub fn of(draft: &ClosureDraft) -> Option<Self> {
        let (rust_loop, chain) = (draft.rust_loop, draft.rust_loop.chain);
        let names: Vec<&str> = chain.links.iter().map(|link| &*link.name).collect();
        match (&chain.source, &names[..]) {
            (ChainSource::Range(range), [] | ["into_iter"]) if draft.body.binds_name => {
                Self::of_range(draft, range)
            }
            (ChainSource::Sequence(Taken::ByMethod), ["iter" | "iter_mut", "enumerate"]) => {
                let root = rust_loop.text(chain.root);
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

    fn of_range(draft: &ClosureDraft, range: &Range) -> Option<Self> {
        let is_usize = range.integer.as_deref() == Some("usize");
        // `TryFrom` is in the prelude from the edition on that splits captures.
        let convert = match draft.rust_loop.form.splits_captures {
            true => "usize::try_from",
            false => "<usize as std::convert::TryFrom<_>>::try_from",
        };
        let spell = |bound: &RangeBound, amount| {
            let text = draft.rust_loop.text(bound.span);
            let is_number = text.starts_with(|c: char| c.is_ascii_digit());
            match bound.constant {
                _ if is_usize => plus(&text, amount),
                Some(known @ 0..) if is_number => (known + amount).to_string(),
                _ if amount == 0 => format!("{convert}({text}).unwrap_or(0)"),
                // The bound may be the greatest value of its type.
                _ => format!("{convert}({text}).map_or(0, |last| last + {amount})"),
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
}
