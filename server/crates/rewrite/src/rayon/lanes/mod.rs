//! Gives each iteration its own element or row of every array that the loop writes by index.

mod output;
mod piece;
mod positions;

use looplens_ir::syntax::rust::Use;

use super::loop_body::{Draft, last_word};
use super::refuse;
use super::text::{variables, words};
use crate::Refusal;
use output::{Output, Stride};
use positions::Positions;

/// Sets the draft's pipeline. It changes nothing if it fails.
pub(super) fn divide(draft: &mut Draft, wants_positions: bool) -> Result<(), Refusal> {
    let subject = draft.subject;
    let mut written: Vec<&Use> = Vec::new();
    for used in &draft.unexplained {
        written.extend((!written.iter().any(|known| known.path == used.path)).then_some(*used));
    }
    let needs_positions = wants_positions || !written.is_empty();
    let parallel = subject.parallel(subject.chain, needs_positions)?;
    if needs_positions {
        parallel.need_positions(if written.is_empty() { "enumerate" } else { "zip" })?;
    }
    let Some(first) = written.first() else {
        draft.pipeline = subject.sized(parallel);
        return Ok(());
    };
    let Some(mut positions) = Positions::of(draft) else {
        return refuse(format!("{} can be divided only along a plain range or slice", first.path));
    };
    let outputs = written.iter().map(|first| Output::of(draft, first, &positions));
    let outputs: Vec<Output> = outputs.collect::<Result<_, _>>()?;
    draft.pipeline = parallel.pipeline;
    positions.hoist(draft, &outputs);
    zip_all(draft, &outputs, &positions);
    draft.pipeline.links.extend(subject.size_links());
    draft.unexplained.clear();
    Ok(())
}

fn zip_all(draft: &mut Draft, outputs: &[Output], positions: &Positions) {
    let names: Vec<String> = outputs
        .iter()
        .map(|output| {
            let kind = if matches!(output.stride, Stride::Row(_)) { "row" } else { "item" };
            let name = draft.fresh_name(&format!("{}_{kind}", last_word(output.variable)));
            output.redirect(draft, &name, positions);
            name
        })
        .collect();
    let is_counter_used = mentions(draft, &positions.counter);
    if !is_counter_used {
        let unused = variables(&draft.pattern)
            .find(|(_, word)| *word == positions.counter)
            .map(|(at, _)| at);
        unused.inspect(|at| draft.pattern.replace_range(*at..at + positions.counter.len(), "_"));
    }
    for (index, (output, name)) in outputs.iter().zip(names).enumerate() {
        let is_sole = outputs.len() == 1 && draft.shares.is_empty();
        let piece = piece::of(draft, output, positions, is_sole);
        let replaces_range =
            index == 0 && piece.is_exact && positions.is_plain_range && positions.start == "0";
        draft.pattern = match replaces_range && !is_counter_used {
            true => name,
            false => format!("({}, {name})", draft.pattern),
        };
        if !replaces_range {
            let method = if piece.is_exact { "zip" } else { "zip_eq" };
            draft.pipeline.links.push(format!(".{method}({})", piece.pipeline.flat()));
            continue;
        }
        draft.pipeline = piece.pipeline;
        draft.pipeline.links.extend(is_counter_used.then(|| ".enumerate()".to_owned()));
    }
}

/// The body, as it now stands, may name the variable.
fn mentions(draft: &Draft, name: &str) -> bool {
    draft.edited(draft.body.span).lines().any(|line| {
        let code = line.split("//").next().filter(|_| !line.contains('"')).unwrap_or(line);
        words(code).any(|(_, word)| word == name)
    })
}
