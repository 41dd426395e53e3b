//! The headers of an interchanged or a tiled nest in C and C++, and its guard.

use looplens_depend::{Finding, Reordering, Tested, Triangle};
use looplens_ir::{Unit, ValueType};
use looplens_source::SourceFile;

use super::{BandText, NestChange, Reordered, Rewritten};
use crate::c_family::c_loop::CLoop;
use crate::c_family::canonical_loop::CanonicalLoop;
use crate::c_family::draft::Draft;
use crate::c_family::{guard, layout};
use crate::fix::{Refusal, refuse};
use crate::text::words;

pub(super) fn rewrite(
    source: &SourceFile,
    unit: &Unit,
    finding: &Finding,
    proof: &Reordering,
    change: NestChange,
) -> Result<Rewritten, Refusal> {
    let c_loop = CLoop::with_plan(source, unit, finding.function, finding.ir_loop, &proof.plan)?;
    let band = proof
        .band
        .iter()
        .map(|it| CanonicalLoop::new(&c_loop, it))
        .collect::<Result<Vec<_>, _>>()?;
    let nest = BandText {
        source,
        unit,
        proof,
        headers: band.iter().map(|it| it.counting.header.span).collect(),
        bodies: band.iter().map(|it| c_loop.editable(&it.form.body)).collect::<Result<_, _>>()?,
        step: c_loop.indentation_step(),
    };
    let counters: Vec<_> = band.iter().map(|it| it.name.to_owned()).collect();
    nest.check_text()?;
    nest.check_names(&counters)?;
    c_loop.check_directives(&nest.bodies[nest.bodies.len() - 1..])?;

    let mut draft = Draft::of(None, "Change the order");
    for depth in &proof.must_run {
        draft.require(band[*depth].runs()?, "there is work to do");
    }
    guard::add(&c_loop, &mut draft);
    let reordered = match change {
        NestChange::Interchange => interchanged(&band[0], &band[1], proof.triangle)?,
        NestChange::Tile(side) => tiled(&c_loop, &mut draft, &band, side)?,
    };
    let (edits, is_several) = nest.edits(&reordered)?;
    draft.edits = edits;
    draft.needs_scope = is_several && !c_loop.form.in_block;
    let edits = match draft.needs_original || draft.needs_scope || !draft.prologue.is_empty() {
        true => layout::edits(&c_loop, &draft)?,
        false => draft.edits,
    };
    Ok(Rewritten { edits, counters, tested: Tested::Guards })
}

fn interchanged(
    outer: &CanonicalLoop,
    inner: &CanonicalLoop,
    triangle: Option<Triangle>,
) -> Result<Reordered, Refusal> {
    let (i, j) = (outer.name, inner.name);
    let headers = match triangle {
        None => vec![inner.own_header()?, outer.own_header()?],
        Some(Triangle::Below { with_diagonal }) => {
            outer.rise()?;
            let start = if with_diagonal { j.to_owned() } else { format!("{j} + 1") };
            vec![
                inner.header(inner.start, &outer.holds_for(j))?,
                outer.header(&start, &outer.holds_for(i))?,
            ]
        }
        Some(Triangle::Above { with_diagonal }) => {
            inner.rise()?;
            let condition = format!("{i} {} {j}", if with_diagonal { "<=" } else { "<" });
            vec![
                inner.header(outer.start, &inner.holds_for(j))?,
                outer.header(outer.start, &condition)?,
            ]
        }
    };
    if triangle.is_some() && words(headers[0].as_bytes()).iter().any(|word| word == i) {
        return refuse(format!("both ends of the range of {j} use {i}"));
    }
    Ok(Reordered { headers, sinks_declarations: true, ..Reordered::default() })
}

/// The tiles count in 64 bits, so that the end of the last cannot overflow.
fn tiled(
    c_loop: &CLoop,
    draft: &mut Draft,
    band: &[CanonicalLoop],
    side: u64,
) -> Result<Reordered, Refusal> {
    let mut reordered = Reordered { open_braces: 1, ..Reordered::default() };
    let mut ends = Vec::new();
    for (depth, counted) in band.iter().enumerate() {
        let (step, is_inclusive) = counted.rise()?;
        let tile = draft.fresh_name(c_loop, counted.name, "tile");
        let end = draft.fresh_name(c_loop, counted.name, if is_inclusive { "last" } else { "end" });
        let is_unsigned = matches!(counted.counter.compared_as, ValueType::Int(int) if !int.signed && int.bits == 64);
        let wide = if is_unsigned { "unsigned long" } else { "long" };
        let (first, length) = (counted.first_value()?, step * i128::from(side));
        let brace = if depth + 1 == band.len() { " {" } else { "" };
        let condition = counted.holds_for(&tile);
        let declared = c_loop.declare_counter(wide, &tile, &mut draft.prologue);
        reordered.opening.push((
            depth,
            format!("for ({declared} = {first}; {condition}; {tile} += {length}){brace}"),
        ));
        let full = format!("{tile} + {}", length - i128::from(is_inclusive));
        let (ty, bound) = (counted.ty()?, counted.bound);
        ends.push((band.len(), format!("const {ty} {end} = {full} < {bound} ? {full} : {bound};")));
        reordered.headers.push(
            counted.header(&tile, &format!("{} {} {end}", counted.name, counted.operator()))?,
        );
    }
    reordered.opening.extend(ends);
    Ok(reordered)
}
