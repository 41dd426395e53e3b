//! A chain that keeps its shape, and ends in `collect`, `sum`, `find` or the like.

use looplens_ir::syntax::rust::{Link, Terminal};
use looplens_source::Span;

use super::{Replacement, Subject, fold, refuse};
use crate::Refusal;

/// Each with rayon's method that gives the same answer. Its `min_by` keeps the first of equal items
/// and its `max_by` the last, as those of `std` do.
const ENDINGS: [(&str, &str); 19] = [
    ("for_each", "for_each"),
    ("sum", "sum"),
    ("product", "product"),
    ("count", "count"),
    ("min", "min"),
    ("max", "max"),
    ("min_by", "min_by"),
    ("max_by", "max_by"),
    ("min_by_key", "min_by_key"),
    ("max_by_key", "max_by_key"),
    ("any", "any"),
    ("all", "all"),
    ("find", "find_first"),
    ("find_map", "find_map_first"),
    ("position", "position_first"),
    ("reduce", "reduce_with"),
    ("collect", "collect"),
    ("unzip", "unzip"),
    ("partition", "partition"),
];

/// rayon collects into these in order. Into a `Result` it keeps any error, not the first.
const COLLECTIONS: [&str; 7] =
    ["Vec", "String", "VecDeque", "HashMap", "HashSet", "BTreeMap", "BTreeSet"];

pub(super) fn rewrite(subject: &Subject, terminal: &Terminal) -> Result<Replacement, Refusal> {
    let link = &terminal.link;
    let is_target = |span| terminal.extended.is_some_and(|target: Span| target.encloses(span));
    if let Some(changed) =
        subject.form.uses.iter().find(|used| used.mutates && !is_target(used.span))
    {
        return refuse(format!(
            "a closure changes {}, which rayon's closures may only read. Write the chain as a for loop",
            changed.path
        ));
    }
    let parallel = subject.parallel(subject.chain, &*link.name == "position")?;
    if let Some(target) = terminal.extended {
        let call = format!("{}.par_extend", subject.text(target));
        let text = subject.lay_out_argument(&call, &subject.sized(parallel));
        return Ok(Replacement {
            span: Span::new(target.start, link.span.end),
            text,
            elsewhere: Vec::new(),
        });
    }
    if &*link.name == "position" {
        parallel.need_positions("position_first")?;
    }
    let mut links = ending(subject, terminal, link)?;
    let previous = subject.chain.links.last().map_or(subject.chain.root.end, |last| last.span.end);
    links[0].insert_str(0, &subject.comments_between(previous, link));
    let mut pipeline = subject.sized(parallel);
    pipeline.links.extend(links);
    Ok(Replacement {
        span: subject.form.whole,
        text: subject.lay_out("", &pipeline),
        elsewhere: Vec::new(),
    })
}

fn ending(subject: &Subject, terminal: &Terminal, link: &Link) -> Result<Vec<String>, Refusal> {
    let result = terminal.result.as_deref();
    let in_order = |last| vec![".collect::<Vec<_>>()".to_owned(), ".into_iter()".to_owned(), last];
    let has_turbofish =
        subject.text(Span::new(link.name_span.end, link.span.end)).starts_with("::");
    Ok(match &*link.name {
        "fold" => fold::links(subject, terminal)?,
        "collect" if !result.is_some_and(|name| COLLECTIONS.contains(&name)) => {
            in_order(subject.text(link.span))
        }
        // Their type parameters are not those of `std`.
        "unzip" | "partition" if has_turbofish => in_order(subject.text(link.span)),
        // rayon would also add up the results, which only numbers are sure to allow.
        "sum" | "product" if !result.is_some_and(|name| name.starts_with(char::is_lowercase)) => {
            in_order(subject.text(link.span))
        }
        "try_for_each" => {
            vec![
                subject.renamed(link, "map"),
                ".collect::<Vec<_>>()".into(),
                ".into_iter()".into(),
                ".try_for_each(|outcome| outcome)".into(),
            ]
        }
        name => match ENDINGS.iter().find(|(serial, _)| *serial == name) {
            Some((_, parallel)) => vec![subject.renamed(link, parallel)],
            None => return refuse(format!("rayon has no {name}()")),
        },
    })
}
