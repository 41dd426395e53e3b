//! A chain that keeps its shape, and ends in `collect`, `sum`, `find` or the like.

mod fold;

use looplens_ir::syntax::rust::{Link, Terminal};
use looplens_source::Span;

use super::rust_loop::{NewText, RustLoop};
use super::wrapping;
use crate::fix::{Refusal, refuse};

/// rayon's methods of these names give the same answers. Its `min_by` keeps the first of equal items
/// and its `max_by` the last, as those of `std` do.
const SAME_ENDINGS: &str = "for_each sum product count min max min_by max_by min_by_key max_by_key any \
    all collect unzip partition";

const ENDING_EARLY: [&str; 6] = ["find", "find_map", "position", "any", "all", "try_for_each"];

pub(super) fn rewrite(rust_loop: &RustLoop, terminal: &Terminal) -> Result<NewText, Refusal> {
    let link = &terminal.link;
    let is_target = |span| terminal.extended.is_some_and(|target: Span| target.encloses(span));
    if let Some(changed) =
        rust_loop.form.uses.iter().find(|used| used.mutates && !is_target(used.span))
    {
        return refuse(format!(
            "a closure changes {}, which rayon's closures may only read. Write the chain as a for loop",
            changed.path
        ));
    }
    let parallel = rust_loop.parallel(rust_loop.chain, &*link.name == "position")?;
    if let Some(target) = terminal.extended {
        let call = format!("{}.par_extend", rust_loop.text(target));
        let text = rust_loop.lay_out_argument(&call, &rust_loop.sized(parallel));
        return Ok(NewText {
            span: Span::new(target.start, link.span.end),
            text,
            ..NewText::default()
        });
    }
    if ENDING_EARLY.contains(&&*link.name) && rust_loop.is_endless(rust_loop.chain) {
        return refuse(
            "its range has no real end, and all the workers could be busy far past the first match",
        );
    }
    if &*link.name == "position" {
        parallel.need_positions("position_first")?;
    }
    let mut links = ending(rust_loop, terminal, link)?;
    let previous =
        rust_loop.chain.links.last().map_or(rust_loop.chain.root.end, |last| last.span.end);
    links[0].insert_str(0, &rust_loop.comments_between(previous, link));
    let mut pipeline = rust_loop.sized(parallel);
    pipeline.links.extend(links);
    Ok(NewText {
        span: rust_loop.form.whole,
        text: rust_loop.lay_out("", &pipeline),
        ..NewText::default()
    })
}

fn ending(rust_loop: &RustLoop, terminal: &Terminal, link: &Link) -> Result<Vec<String>, Refusal> {
    let result = terminal.result.as_deref();
    let in_order = |last| vec![".collect::<Vec<_>>()".to_owned(), ".into_iter()".to_owned(), last];
    let has_turbofish =
        rust_loop.text(Span::new(link.name_span.end, link.span.end)).starts_with("::");
    Ok(match &*link.name {
        "sum" | "product" | "reduce" if let Some(links) = wrapping::ending(rust_loop, terminal) => {
            links
        }
        "fold" => fold::links(rust_loop, terminal)?,
        "collect" | "unzip" | "partition" if !terminal.is_alike => {
            in_order(rust_loop.text(link.span))
        }
        // Their type parameters are not those of `std`.
        "unzip" | "partition" if has_turbofish => in_order(rust_loop.text(link.span)),
        // rayon would also add up the results, which only numbers are sure to allow.
        "sum" | "product" if !result.is_some_and(|name| name.starts_with(char::is_lowercase)) => {
            in_order(rust_loop.text(link.span))
        }
        // rayon's compare with `<`, which need not agree with a `cmp` that is written out.
        name @ ("min" | "max") if !terminal.is_alike => vec![format!(".{name}_by(Ord::cmp)")],
        "try_for_each" => [
            vec![rust_loop.renamed(link, "map")],
            in_order(".try_for_each(|outcome| outcome)".into()),
        ]
        .concat(),
        name @ ("find" | "find_map" | "position") => {
            vec![rust_loop.renamed(link, &format!("{name}_first"))]
        }
        "reduce" => vec![rust_loop.renamed(link, "reduce_with")],
        name if SAME_ENDINGS.split(' ').any(|it| it == name) => vec![rust_loop.renamed(link, name)],
        name => return refuse(format!("rayon has no {name}()")),
    })
}
