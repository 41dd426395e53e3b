//! `fold`: each thread folds from the identity, and the starting value is combined once.

use looplens_depend::ReductionTarget;
use looplens_ir::ReductionOp;
use looplens_ir::syntax::rust::Terminal;
use looplens_source::Span;

use crate::fix::{Refusal, refuse};
use crate::rayon::code::tuple;
use crate::rayon::combiner::Combiner;
use crate::rayon::rust_loop::RustLoop;
use crate::rayon::wrapping::Wrapped;

pub(super) fn links(rust_loop: &RustLoop, terminal: &Terminal) -> Result<Vec<String>, Refusal> {
    let (mut identities, mut starts, mut sums) = (Vec::new(), Vec::new(), Vec::new());
    let (mut starts_elsewhere, mut starts_first, mut closure) = (false, false, None);
    let is_tuple = terminal.accumulators.len() > 1;
    for (index, accumulator) in terminal.accumulators.iter().enumerate() {
        let target = ReductionTarget::Variable(accumulator.variable);
        let Some(reduction) = rust_loop.plan.reductions.iter().find(|found| found.target == target)
        else {
            return refuse(
                "the closure of fold() is not one associative operation on each part of its state",
            );
        };
        let combiner = Combiner::of(rust_loop, reduction, &accumulator.ty)?;
        let start = rust_loop.text(accumulator.initial);
        let identity = match combiner.identity() {
            None if start.contains(['(', '{', '?']) => {
                return refuse(format!(
                    "each thread would compute {start} again. Give it a name first"
                ));
            }
            None => combiner.typed(&start),
            Some(identity) => {
                let is_same = combiner.typed(&start) == identity
                    || start.replace('_', "") == identity.replace('_', "");
                starts_elsewhere |= !is_same;
                if !is_same && combiner.op == ReductionOp::Append {
                    return refuse("fold() appends to something that does not start empty");
                }
                identity
            }
        };
        let [left, right] = ["a", "b"]
            .map(|side| if is_tuple { format!("{side}.{index}") } else { side.to_owned() });
        sums.push(combiner.combined(rust_loop, &left, &right));
        identities.push(identity);
        starts.push(start);
        starts_first |= combiner.keeps_last;
        if let Some(Wrapped::Items(parts)) = combiner.wrapped {
            closure = Some(parts);
        }
    }
    let (Some(first), false) = (terminal.link.arguments.first(), identities.is_empty()) else {
        return refuse("the starting value of fold() is not written out part by part");
    };
    let identity = format!("|| {}", tuple(&identities));
    let mut links = vec![match closure {
        Some([state, item, body]) => {
            let statements = [format!("let {state} = {};", tuple(&identities)), body];
            format!(".map(|{item}| {})", rust_loop.braced(&statements))
        }
        None => {
            // rayon's method has other type parameters.
            let opening = Span::new(terminal.link.name_span.end, first.start);
            let mut changes = vec![(*first, identity.clone())];
            changes
                .extend(rust_loop.text(opening).starts_with("::").then(|| (opening, "(".into())));
            rust_loop.edited(terminal.link.span, &changes)
        }
    }];
    let (start, sum) = (tuple(&starts), tuple(&sums));
    if starts_first {
        let in_order =
            [".collect::<Vec<_>>()", ".into_iter()", &format!(".fold({start}, |a, b| {sum})")];
        links.extend(in_order.map(String::from));
    } else {
        links.extend(starts_elsewhere.then(|| format!(".chain(rayon::iter::once({start}))")));
        links.push(format!(".reduce({identity}, |a, b| {sum})"));
    }
    Ok(links)
}
