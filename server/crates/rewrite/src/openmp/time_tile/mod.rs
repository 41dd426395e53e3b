//! Time tiling of a stencil: each tile goes through several steps while it is in the cache.
//!
//! The tiles lean back in time, so that each needs only those above it and to its left. Those on
//! one diagonal of the grid of tiles, a wave, are independent and go to the threads.

mod copy_back;
mod steps;

use std::sync::Arc;

use looplens_depend::{Finding, TimeTiling};
use looplens_ir::Unit;
use looplens_model::TimeTile;
use looplens_source::{Edit, SourceFile, Span};

use super::draft::Draft;
use super::subject::Subject;
use super::{guard, layout, preamble, refuse};
use crate::nest::c_family::{Counted, check_directives};
use crate::nest::{names_in_header, proved, words};
use crate::text::indented;
use crate::{Fix, FixKind, Refusal};

const CLAMP_NAME: &str = "tile_clamp";
const CLAMP: &str = "\
/* The value nearest to x from low to high, or low if that range is empty. */
static inline long tile_clamp(long x, long low, long high) {
    const long at_most_high = x < high ? x : high;
    return at_most_high > low ? at_most_high : low;
}";

/// The variables of one tiled dimension.
struct Axis {
    size: String,
    tiles: String,
    low: String,
    /// For each sweep, those that hold its first value and its end.
    ranges: Vec<(String, String)>,
    declarations: Vec<String>,
}

struct Tiled<'a> {
    subject: &'a Subject<'a>,
    proof: &'a TimeTiling<'a>,
    time: Counted<'a>,
    /// The two tiled loops of each sweep.
    sweeps: Vec<[Counted<'a>; 2]>,
    axes: [Axis; 2],
    /// The first step that has not run, the end of all, and the end of those that run together.
    next: String,
    end: String,
    stop: String,
    /// The names of the buffers as they are in the even steps.
    evens: Vec<String>,
}

pub fn time_tile(
    source: &Arc<SourceFile>,
    unit: &Unit,
    finding: &Finding,
    tile: TimeTile,
) -> Result<Fix, Refusal> {
    let proof = proved(&finding.transforms.time_tile)?;
    let subject = Subject::with_plan(source, unit, finding.function, finding.ir_loop, &proof.plan)?;
    subject.check_that_a_pragma_fits()?;
    let mut draft = Draft::new(&subject)?;
    (draft.directive, draft.purpose) = (None, "Tile");
    let tiled = Tiled::new(&subject, proof, &mut draft)?;
    guard::add(&subject, &mut draft);
    let sizes = format!("{}×{} cells and {} steps", tile.sides[0], tile.sides[1], tile.steps);
    let title = super::titled(&format!("Tile in time with threads, {sizes}"), &subject, &draft);

    let text = tiled.text(&mut draft, tile)?;
    draft.edits = vec![Edit::replace(subject.span(), text)];
    draft.needs_original = false;
    draft.needs_scope = !subject.form.in_block
        || ["goto", "switch"].iter().any(|it| subject.mentions(subject.function_span(), it));
    let is_ours = source
        .text(Span::new(0, subject.span().start))
        .contains(CLAMP.lines().nth(1).unwrap_or_default());
    if !is_ours && subject.mentions(Span::new(0, source.bytes().len()), CLAMP_NAME) {
        return refuse(format!("the file has a {CLAMP_NAME} of its own. Rename it"));
    }
    draft.definitions.push(CLAMP.to_owned());
    let in_place =
        if draft.needs_scope { layout::edits(&subject, &draft)? } else { draft.edits.clone() };
    let edits = [preamble::edits(&subject, &draft), in_place].concat();
    Ok(Fix::new(FixKind::TimeTile, title, source, edits))
}

impl<'a> Tiled<'a> {
    fn new(
        subject: &'a Subject<'a>,
        proof: &'a TimeTiling<'a>,
        draft: &mut Draft,
    ) -> Result<Self, Refusal> {
        let time = Counted::new(subject, subject.repeated)?;
        if time.start.ends_with("_next") && subject.mentions(subject.function_span(), CLAMP_NAME) {
            return refuse("the loop runs the steps that the tiles before it leave");
        }
        let pair = |sweep: &looplens_depend::Sweep<'a>| {
            Ok([Counted::new(subject, sweep.loops[0])?, Counted::new(subject, sweep.loops[1])?])
        };
        let sweeps = proof.sweeps.iter().map(pair).collect::<Result<Vec<_>, Refusal>>()?;
        check_text(subject, &time, &sweeps)?;
        let axes = [axis(subject, draft, &sweeps, 0)?, axis(subject, draft, &sweeps, 1)?];
        let [next, end, stop] =
            ["next", "end", "stop"].map(|it| draft.fresh_name(subject, time.name, it));
        let buffers = proof.swap.iter().flat_map(|swap| &swap.names);
        if let Some(name) = buffers.clone().find(|name| words(name.as_bytes()) != [&***name]) {
            return refuse(format!(
                "the swap must name two variables, and `{name}` is none. Keep it in one"
            ));
        }
        let evens = buffers.map(|name| draft.fresh_name(subject, name, "even")).collect();
        Ok(Self { subject, proof, time, sweeps, axes, next, end, stop, evens })
    }

    /// All that takes the loop's place.
    fn text(&self, draft: &mut Draft, tile: TimeTile) -> Result<Vec<u8>, Refusal> {
        let (subject, Self { next, end, .. }) = (self.subject, self);
        let mut code = Code { subject, depth: 0, text: Vec::new() };
        let mut sentence = format!(
            "Time tiling: a tile runs {} steps while it is in the cache. It moves back after each sweep, \
             so that it needs only the tiles of earlier waves.",
            tile.steps
        );
        if !draft.tested.is_empty() {
            sentence += &format!(" This is right if {}.", draft.tested.join(", and "));
        }
        guard::commented(subject, &sentence).iter().for_each(|line| code.line(line));
        code.line(&format!("long {next} = {};", self.time.first_value()?));
        code.line(&format!("const long {end} = {};", self.time.end()?));
        if self.proof.copy_back.is_some() {
            let why =
                "After the first step the buffers differ only in the cells that a sweep writes.";
            guard::commented(subject, why).iter().for_each(|line| code.line(line));
            code.block(&self.first_step()?);
            code.line(&format!("if ({next} < {end}) {next} += {};", self.time.rise()?.0));
        }
        let has_rest = !draft.tests.is_empty() || self.leaves_steps()?;
        draft.tests.insert(0, format!("{next} < {end}"));
        code.open(&format!("if ({})", guard::condition(draft)));
        self.waves(&mut code, draft, tile)?;
        code.close();
        if has_rest {
            let start = self.time.restart(next)?;
            guard::commented(subject, "The steps that are left.")
                .iter()
                .for_each(|line| code.line(line));
            code.block(&crate::text::edited(
                subject.source,
                subject.span(),
                &Vec::from_iter(start),
            )?);
        }
        Ok(code.text.split_off(
            subject.source.line_end(subject.span().start).len()
                + subject.source.indentation(subject.span().start).len(),
        ))
    }

    /// The tiles run whole swaps, whole strides of the counter, and not a step whose variables are read.
    fn leaves_steps(&self) -> Result<bool, Refusal> {
        Ok(self.stride()? > 1 || self.proof.keeps_last_step || self.proof.copy_back.is_some())
    }

    /// The least that the time counter may advance by in the tiles.
    fn stride(&self) -> Result<i128, Refusal> {
        Ok(self.time.rise()?.0 * if self.proof.swap.is_some() { 2 } else { 1 })
    }

    fn waves(&self, code: &mut Code, draft: &mut Draft, tile: TimeTile) -> Result<(), Refusal> {
        let (subject, Self { next, end, stop, axes: [rows, columns], .. }) = (self.subject, self);
        let [depth, wave] = ["depth", "wave"].map(|name| draft.fresh_name(subject, "", name));
        let row = draft.fresh_name(subject, self.sweeps[0][0].name, "tile");
        let (step, stride) = (self.time.rise()?.0, self.stride()?);
        let [height, width] = tile.sides;
        code.line(&format!(
            "const long {depth} = {}, {} = {height}, {} = {width};",
            tile.steps, rows.size, columns.size
        ));
        self.axes.iter().flat_map(|axis| &axis.declarations).for_each(|line| code.line(line));
        for (dimension, axis) in self.axes.iter().enumerate() {
            let (first, last) = self.proof.widest[dimension];
            let (first, last, size) = (&axis.ranges[first].0, &axis.ranges[last].1, &axis.size);
            let lean =
                times(i128::from(self.proof.skew[dimension]) * self.sweeps.len() as i128, &depth);
            code.line(&format!(
                "const long {} = ({last} - {first} + {lean}) / {size} + 1;",
                axis.tiles
            ));
        }
        self.even_buffers().iter().for_each(|line| code.line(line));
        let left =
            format!("{end} - {next}{}", if self.proof.keeps_last_step { " - 1" } else { "" });
        code.open(&format!("while ({left} >= {stride})"));
        let whole = if stride == 1 { left } else { format!("({left}) / {stride} * {stride}") };
        code.line(&format!(
            "const long {stop} = {next} + {CLAMP_NAME}({whole}, 0, {});",
            times(step, &depth)
        ));
        let (down, across) = (&rows.tiles, &columns.tiles);
        code.open(&format!("for (long {wave} = 0; {wave} < {down} + {across} - 1; {wave}++)"));
        let privates: Vec<_> =
            self.proof.privates.iter().map(|id| &*subject.unit.variable(*id).name).collect();
        let private = (!privates.is_empty()).then(|| format!(" private({})", privates.join(", ")));
        let [top, bottom] = ["top", "bottom"].map(|name| draft.fresh_name(subject, &wave, name));
        code.line(&format!("const long {top} = {CLAMP_NAME}({wave} - {across} + 1, 0, {down});"));
        code.line(&format!("const long {bottom} = {CLAMP_NAME}({wave} + 1, 0, {down});"));
        code.line(&format!(
            "#pragma omp parallel for schedule(dynamic){}",
            private.unwrap_or_default()
        ));
        code.open(&format!("for (long {row} = {top}; {row} < {bottom}; {row}++)"));
        for (dimension, number) in [row.clone(), format!("({wave} - {row})")].iter().enumerate() {
            let axis = &self.axes[dimension];
            let first = &axis.ranges[self.proof.widest[dimension].0].0;
            code.line(&format!("long {} = {first} + {number} * {};", axis.low, axis.size));
        }
        code.block(&self.steps_of_a_tile(draft)?);
        code.close();
        code.close();
        code.line(&format!("{next} = {stop};"));
        code.close();
        Ok(())
    }
}

fn times(factor: i128, name: &str) -> String {
    if factor == 1 { name.to_owned() } else { format!("{factor} * {name}") }
}

/// The ranges are computed before the time loop, and the loop's text is used twice.
fn check_text(subject: &Subject, time: &Counted, sweeps: &[[Counted; 2]]) -> Result<(), Refusal> {
    let parts = &subject.repeated.parts;
    if !subject.repeated.site.verbatim || parts.iter().any(|part| !part.site.verbatim) {
        return refuse("a macro writes part of the loop");
    }
    if ["static", "goto"].iter().any(|word| subject.mentions(subject.span(), word)) {
        return refuse("the fix needs a second copy of the loop, which has a label or a static");
    }
    for pair in sweeps {
        let locals = parts.iter().chain(&pair[0].repeated.parts).flat_map(|part| &part.declares);
        let taken: Vec<&str> =
            locals.map(|name| &**name).chain([time.name, pair[0].name]).collect();
        for counted in pair {
            let mut used =
                [counted.start, counted.bound].map(|text| words(text.as_bytes())).concat();
            used.extend(names_in_header(subject.unit, counted.repeated));
            if let Some(name) = used.iter().find(|name| taken.contains(&name.as_str())) {
                let line = counted.repeated.site.line;
                return refuse(format!(
                    "the range on line {line} uses {name}. Compute it before the time loop"
                ));
            }
        }
    }
    let bodies: Vec<_> = sweeps.iter().map(|[_, inner]| inner.form.body.span).collect();
    check_directives(subject, &bodies)
}

fn axis(
    subject: &Subject,
    draft: &mut Draft,
    sweeps: &[[Counted; 2]],
    dimension: usize,
) -> Result<Axis, Refusal> {
    let name = sweeps[0][dimension].name;
    let [size, tiles, low] = ["size", "tiles", "low"].map(|it| draft.fresh_name(subject, name, it));
    let mut constants: Vec<(&str, String, String)> = Vec::new();
    let mut constant = |suffix, value: String| {
        if !constants.iter().any(|known| known.0 == suffix && known.2 == value) {
            constants.push((suffix, draft.fresh_name(subject, name, suffix), value.clone()));
        }
        let known = constants.iter().find(|known| known.0 == suffix && known.2 == value);
        known.map(|known| known.1.clone()).unwrap_or_default()
    };
    let mut ranges = Vec::new();
    for counted in sweeps.iter().map(|pair| &pair[dimension]) {
        ranges.push((constant("first", counted.first_value()?), constant("end", counted.end()?)));
    }
    let values: Vec<_> =
        constants.iter().map(|(_, name, value)| format!("{name} = {value}")).collect();
    let declarations =
        values.chunks(2).map(|pair| format!("const long {};", pair.join(", "))).collect();
    Ok(Axis { size, tiles, low, ranges, declarations })
}

/// New lines, each with the line end before it.
struct Code<'a> {
    subject: &'a Subject<'a>,
    depth: usize,
    text: Vec<u8>,
}

impl Code<'_> {
    fn new_line(&mut self, depth: usize) {
        let (source, start) = (self.subject.source, self.subject.span().start);
        let margin = self.subject.indentation_step().repeat(depth);
        self.text.extend(
            [source.line_end(start).as_bytes(), source.indentation(start), &margin].concat(),
        );
    }

    /// What follows a line end in `text` is indented one level more.
    fn line(&mut self, text: &str) {
        for (number, line) in text.lines().enumerate() {
            self.new_line(self.depth + usize::from(number > 0));
            self.text.extend(line.as_bytes());
        }
    }

    /// Text that is indented as the loop itself is.
    fn block(&mut self, text: &[u8]) {
        self.new_line(self.depth);
        self.text.extend(indented(text, &self.subject.indentation_step().repeat(self.depth)));
    }

    fn open(&mut self, header: &str) {
        self.line(&format!("{header} {{"));
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }
}
