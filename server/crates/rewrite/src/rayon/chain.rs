//! The parallel form of an iterator's source and adapters.

use looplens_ir::syntax::rust::{
    ChainSource, IteratorChain, Link, Range, Taken, TypeShape, VariableUse,
};
use looplens_model::Schedule;
use looplens_source::Span;

use super::code::{may_fail, plus, tight};
use super::pipeline::Pipeline;
use super::rust_loop::RustLoop;
use crate::fix::{Refusal, refuse};

/// What a rayon adapter needs of its input, and leaves of it.
#[derive(Clone, Copy, PartialEq)]
enum Positions {
    Kept,
    Needed,
    Lost,
}

const ADAPTERS: [(&str, &str, Positions); 16] = [
    ("map", "map", Positions::Kept),
    ("inspect", "inspect", Positions::Kept),
    ("copied", "copied", Positions::Kept),
    ("cloned", "cloned", Positions::Kept),
    ("chain", "chain", Positions::Kept),
    ("into_iter", "into_par_iter", Positions::Kept),
    ("enumerate", "enumerate", Positions::Needed),
    ("zip", "zip", Positions::Needed),
    ("rev", "rev", Positions::Needed),
    ("skip", "skip", Positions::Needed),
    ("take", "take", Positions::Needed),
    ("step_by", "step_by", Positions::Needed),
    ("filter", "filter", Positions::Lost),
    ("filter_map", "filter_map", Positions::Lost),
    ("flat_map", "flat_map_iter", Positions::Lost),
    ("flatten", "flatten_iter", Positions::Lost),
];

const SOURCES: [(&str, &str); 17] = [
    ("iter", "par_iter"),
    ("iter_mut", "par_iter_mut"),
    ("into_iter", "into_par_iter"),
    ("chunks", "par_chunks"),
    ("chunks_mut", "par_chunks_mut"),
    ("chunks_exact", "par_chunks_exact"),
    ("chunks_exact_mut", "par_chunks_exact_mut"),
    ("windows", "par_windows"),
    ("chars", "par_chars"),
    ("char_indices", "par_char_indices"),
    ("bytes", "par_bytes"),
    ("split", "par_split"),
    ("split_whitespace", "par_split_whitespace"),
    ("split_ascii_whitespace", "par_split_ascii_whitespace"),
    ("keys", "par_iter"),
    ("values", "par_iter"),
    ("values_mut", "par_iter_mut"),
];

/// rayon iterates over a map only by its entries.
const PROJECTIONS: [(&str, &str); 3] = [
    ("keys", ".map(|(key, _)| key)"),
    ("values", ".map(|(_, value)| value)"),
    ("values_mut", ".map(|(_, value)| value)"),
];

const MAX_LISTED: i128 = 1 << 22;

pub struct Parallel {
    pub pipeline: Pipeline,
    /// Why rayon does not know the position of each item, as a clause.
    pub unindexed: Option<String>,
    /// How many links come before the one that lost the positions.
    indexed_links: Option<usize>,
}

impl Parallel {
    /// Goes on from a vector of the items so far, which gives them positions.
    fn make_all(&mut self) {
        self.unindexed = None;
        self.pipeline.links.extend([".collect::<Vec<_>>()", ".into_par_iter()"].map(str::to_owned));
    }

    pub fn need_positions(&self, method: &str) -> Result<(), Refusal> {
        match &self.unindexed {
            Some(why) => {
                refuse(format!("rayon's {method}() needs the position of each item, and {why}"))
            }
            None => Ok(()),
        }
    }
}

/// The type of its items may be one that rayon cannot count, and a `Vec` can hold them all.
fn is_listed(range: &Range) -> bool {
    let ends = range.start.constant.zip(range.end.constant);
    range.integer.is_none()
        && ends.is_some_and(|(start, end)| end.saturating_sub(start) <= MAX_LISTED)
}

impl RustLoop<'_> {
    /// `wants_positions` says that the caller will add an adapter that needs them.
    pub(super) fn parallel(
        &self,
        chain: &IteratorChain,
        wants_positions: bool,
    ) -> Result<Parallel, Refusal> {
        let needs = |link: &Link| {
            ADAPTERS.iter().any(|(name, _, it)| *name == &*link.name && *it == Positions::Needed)
        };
        let discarding = self.discarding_link(chain)?;
        let is_counted = chain.links.iter().any(needs);
        let mut parallel = match &chain.source {
            ChainSource::Range(range)
                if is_counted && let Some(widened) = self.widened(range)? =>
            {
                widened
            }
            _ => self.source_of(chain, wants_positions || is_counted),
        };
        let mut previous = chain.root.end;
        for (index, link) in chain.links.iter().enumerate() {
            if discarding == Some(index) {
                parallel.make_all();
            }
            let is_source = index == 0
                && matches!(
                    chain.source,
                    ChainSource::Sequence(Taken::ByMethod)
                        | ChainSource::Unindexed(Taken::ByMethod)
                );
            // `par_lines` has no positions, and drops a last carriage return that `lines` keeps.
            let is_collected = is_source && (&*link.name == "lines" || self.may_take_source(chain));
            let text = match is_source {
                true if is_collected => self.text(link.span),
                true => self.source_link(link)?,
                false => self.adapter(link, &mut parallel)?,
            };
            if text != ".into_par_iter()" || is_source {
                parallel.pipeline.links.push(self.comments_between(previous, link) + &text);
            }
            if is_collected {
                parallel.make_all();
            }
            let projection = PROJECTIONS.iter().find(|it| it.0 == &*link.name && !is_collected);
            parallel
                .pipeline
                .links
                .extend(projection.map(|(_, projection)| projection.to_string()));
            previous = link.span.end;
        }
        Ok(parallel)
    }

    /// The root may be a wrapper whose own `par_iter` would be called in the place of rayon's.
    fn may_take_source(&self, chain: &IteratorChain) -> bool {
        let is_standard =
            |used: &VariableUse| used.span == chain.root && used.shape != TypeShape::Other;
        self.form.has_own_parallel_source && !self.form.header_uses.iter().any(is_standard)
    }

    /// To reach the last item that it gives, an adapter of `std` makes those after it, and `step_by`
    /// makes those between. rayon's do not, and so would miss a panic. Gives the first such link, if
    /// making all the items before it is what the serial chain does.
    fn discarding_link(&self, chain: &IteratorChain) -> Result<Option<usize>, Refusal> {
        let may_panic = |link: &Link| {
            let closure = link.arguments.first().map(|it| self.text(*it)).unwrap_or_default();
            let body = closure.splitn(3, '|').nth(2);
            matches!(&*link.name, "map" | "inspect")
                && self.plan.may_panic()
                && body.is_none_or(|it| may_fail(&it.replace(['-', ','], "+")))
        };
        let first = chain.links.iter().position(may_panic).unwrap_or(chain.links.len());
        let names = Vec::from_iter(chain.links.iter().map(|link| &*link.name));
        let is_cut = |name: &&str| matches!(*name, "take" | "zip");
        let discards = |at: &usize| {
            names[*at] == "step_by" || is_cut(&names[*at]) && names[*at..].contains(&"rev")
        };
        match (first..names.len()).find(discards) {
            Some(at) if names[at..].iter().any(is_cut) => refuse(format!(
                "a closure may panic on an item that {}() discards, and rayon would not run it there. Put the closure last",
                names[at]
            )),
            found => Ok(found),
        }
    }

    /// The pipeline with the tuned sizes of its pieces, which only items with positions can have.
    pub(super) fn sized(
        &self,
        Parallel { mut pipeline, unindexed, indexed_links }: Parallel,
    ) -> Pipeline {
        let before_work = pipeline.links.iter().position(|link| link.starts_with(".map("));
        if let Some(at) =
            if unindexed.is_none() { Some(pipeline.links.len()) } else { indexed_links }
        {
            let at = before_work.unwrap_or(at).min(at);
            pipeline.links.splice(at..at, self.size_links());
        }
        pipeline
    }

    pub(super) fn size_links(&self) -> impl Iterator<Item = String> + use<> {
        // rayon splits only what gives two pieces of the least length.
        let least = self.tuning.threshold.map(|threshold| threshold.trips.div_ceil(2));
        let most = match self.tuning.schedule {
            Schedule::Chunks(size) => Some(size.max(least.unwrap_or_default())),
            Schedule::Plain => None,
        };
        let least = least.map(|length| format!(".with_min_len({length})"));
        least.into_iter().chain(most.map(|length| format!(".with_max_len({length})")))
    }

    /// The comments before a link, each on its line.
    pub(super) fn comments_between(&self, previous: usize, link: &Link) -> String {
        let gap = self.text(Span::new(previous.min(link.span.start), link.span.start));
        let lines = gap.lines().map(|line| line.trim().trim_start_matches(')').trim());
        lines.filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
    }

    pub(super) fn renamed(&self, link: &Link, name: &str) -> String {
        let mut changes = vec![(link.name_span, name.to_owned())];
        // In these of rayon's methods, the closure's type is the first parameter.
        let is_reordered = matches!(&*link.name, "map" | "filter_map" | "flat_map" | "find_map");
        if let Some(closure) = link.arguments.first().filter(|_| is_reordered) {
            let opening = Span::new(link.name_span.end, closure.start);
            let text = self.text(opening);
            let result = text.strip_prefix("::<").and_then(|it| it.rsplit_once(','));
            changes.extend(result.map(|(result, _)| (opening, format!("::<_, {result}>("))));
        }
        self.edited(link.span, &changes)
    }

    fn source_of(&self, chain: &IteratorChain, needs_positions: bool) -> Parallel {
        let (taken, unindexed) = match &chain.source {
            ChainSource::Range(range) => return self.range(range, needs_positions),
            ChainSource::Sequence(taken) => (taken, None),
            ChainSource::Unindexed(taken) => {
                (taken, Some("a map, a set or a string has none".to_owned()))
            }
        };
        let borrowing = |mutable| if mutable { ".par_iter_mut()" } else { ".par_iter()" };
        let (root, link) = match *taken {
            Taken::ByMethod => (chain.root, None),
            Taken::Borrowed { operand, mutable } => (operand, Some(borrowing(mutable))),
            Taken::Reference { mutable } => (chain.root, Some(borrowing(mutable))),
            Taken::Moved => (chain.root, Some(".into_par_iter()")),
        };
        let root = if link.is_some() { tight(&self.text(root)) } else { self.text(root) };
        let pipeline = Pipeline { root, links: Vec::from_iter(link.map(str::to_owned)) };
        Parallel { pipeline, unindexed, indexed_links: None }
    }

    /// It runs up to the greatest value of a wide type.
    pub(super) fn is_endless(&self, chain: &IteratorChain) -> bool {
        let is_cut = chain.links.iter().any(|link| matches!(&*link.name, "take" | "zip"));
        let ChainSource::Range(Range { end, .. }) = &chain.source else { return false };
        !is_cut
            && (end.constant >= Some(i64::MAX.into()) || self.text(end.span).ends_with("128::MAX"))
    }

    /// An inclusive range is counted as one that ends 1 later, which its type may not hold.
    fn widened(&self, range: &Range) -> Result<Option<Parallel>, Refusal> {
        let (start, end) = (self.text(range.start.span), self.text(range.end.span));
        let (own, wide, greatest) = match range.integer.as_deref() {
            _ if !range.inclusive
                || !plus(&end, 1).ends_with("+ 1") && range.end.constant.is_none() =>
            {
                return Ok(None);
            }
            Some("u32") => ("u32", "usize", i128::from(u32::MAX)),
            Some("i32") => ("i32", "isize", i128::from(i32::MAX)),
            Some("usize" | "isize")
                if end.ends_with("MAX") && range.end.constant >= Some(i64::MAX.into()) =>
            {
                return refuse(
                    "rayon cannot count a range that includes the greatest value of its type",
                );
            }
            _ => return Ok(None),
        };
        if range.end.constant.is_some_and(|known| known < greatest) {
            return Ok(None);
        }
        let convert = |code: &str| {
            if code.parse::<i32>().is_ok() {
                code.to_owned()
            } else {
                format!("{} as {wide}", tight(code))
            }
        };
        let root = format!("({}..{} as {wide} + 1)", convert(&start), tight(&end));
        let links = vec![".into_par_iter()".into(), format!(".map(|n| n as {own})")];
        Ok(Some(Parallel {
            pipeline: Pipeline { root, links },
            unindexed: None,
            indexed_links: None,
        }))
    }

    fn range(&self, range: &Range, needs_positions: bool) -> Parallel {
        let (start, end) = (self.text(range.start.span), self.text(range.end.span));
        let is_narrow = matches!(range.integer.as_deref(), Some("u8" | "i8" | "u16" | "i16"));
        let is_wide =
            range.integer.as_deref().is_none_or(|it| it.ends_with("64") || it.ends_with("128"));
        if needs_positions && is_listed(range) {
            let root = format!("({start}{}{end})", if range.inclusive { "..=" } else { ".." });
            let links = vec![".collect::<Vec<_>>()".into(), ".into_par_iter()".into()];
            return Parallel {
                pipeline: Pipeline { root, links },
                indexed_links: None,
                unindexed: None,
            };
        }
        // rayon counts the items of an inclusive range only for the narrow types.
        let opens = range.inclusive && needs_positions && !is_narrow;
        let root = match (range.inclusive, opens) {
            (_, true) => format!("({start}..{})", plus(&end, 1)),
            (true, _) => format!("({start}..={end})"),
            _ => format!("({start}..{end})"),
        };
        let kind = range.integer.as_deref().unwrap_or("a type that is not known");
        Parallel {
            pipeline: Pipeline { root, links: vec![".into_par_iter()".into()] },
            indexed_links: None,
            unindexed: is_wide.then(|| format!("it does not count a range of {kind}. Use usize")),
        }
    }

    fn source_link(&self, link: &Link) -> Result<String, Refusal> {
        // rayon splits at a character or by a test of one, but not at a string.
        let is_char = |argument: &Span| self.text(*argument).starts_with(['\'', '|']);
        let found = SOURCES.iter().find(|(name, _)| *name == &*link.name);
        match found.filter(|(name, _)| *name != "split" || link.arguments.iter().all(is_char)) {
            Some((_, name)) => Ok(self.renamed(link, name)),
            None => refuse(format!("rayon has nothing like this {}()", link.name)),
        }
    }

    fn adapter(&self, link: &Link, parallel: &mut Parallel) -> Result<String, Refusal> {
        let Some(&(_, name, positions)) = ADAPTERS.iter().find(|(name, ..)| *name == &*link.name)
        else {
            return refuse(format!("rayon has no {}() that keeps the order", link.name));
        };
        match positions {
            Positions::Needed => parallel.need_positions(name)?,
            Positions::Lost if parallel.unindexed.is_none() => {
                parallel.unindexed = Some(format!("{}() loses it", link.name));
                parallel.indexed_links = Some(parallel.pipeline.links.len());
            }
            Positions::Lost | Positions::Kept => {}
        }
        let Some(other) = &link.other else { return Ok(self.renamed(link, name)) };
        let second = self.parallel(other, true)?;
        if positions == Positions::Needed {
            second.need_positions(name)?;
        }
        parallel.unindexed = parallel.unindexed.take().or(second.unindexed);
        // rayon takes a collection or a plain range as it is.
        let is_changed = matches!(&other.source, ChainSource::Range(range) if range.inclusive || is_listed(range));
        Ok(match other.links.is_empty() && !is_changed {
            true => self.text(link.span),
            false => format!(".{name}({})", second.pipeline.flat()),
        })
    }
}
