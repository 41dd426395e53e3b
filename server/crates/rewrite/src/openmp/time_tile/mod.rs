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

use crate::c_family::c_loop::CLoop;
use crate::c_family::canonical_loop::{CanonicalLoop, names_in_header};
use crate::c_family::draft::Draft;
use crate::c_family::lines::{Writer, commented};
use crate::c_family::{guard, layout, preamble, spelling};
use crate::fix::{Fix, FixKind, Refusal, proved, refuse};
use crate::text::{edited, words};

const CLAMP_NAME: &str = "tile_clamp";
const CLAMP: &str = "\
/* The value nearest to x from low to high, or low if that range is empty. */
static __inline long tile_clamp(long x, long low, long high) {
    const long at_most_high = x < high ? x : high;
    return at_most_high > low ? at_most_high : low;
}";

/// The variables of one tiled dimension.
struct TileAxis {
    size: String,
    tiles: String,
    low: String,
    /// For each sweep, those that hold its first value and its end.
    ranges: Vec<(String, String)>,
    declarations: Vec<String>,
}

struct Tiled<'a> {
    c_loop: &'a CLoop<'a>,
    proof: &'a TimeTiling<'a>,
    time: CanonicalLoop<'a>,
    /// The two tiled loops of each sweep.
    sweeps: Vec<[CanonicalLoop<'a>; 2]>,
    axes: [TileAxis; 2],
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
    let c_loop = CLoop::with_plan(source, unit, finding.function, finding.ir_loop, &proof.plan)?;
    c_loop.check_that_a_pragma_fits()?;
    let mut draft = Draft::new(&c_loop)?;
    (draft.directive, draft.purpose) = (None, "Tile");
    let tiled = Tiled::new(&c_loop, proof, &mut draft)?;
    for ([rows, _], _) in tiled.sweeps.iter().zip(&proof.sweeps).filter(|(_, it)| it.must_run) {
        draft.require(rows.runs()?, "there is work to do");
    }
    guard::add(&c_loop, &mut draft);
    let sizes = format!("{}×{} cells and {} steps", tile.sides[0], tile.sides[1], tile.steps);
    let title = draft.title(&c_loop, format!("Tile in time with threads, {sizes}"));

    let text = tiled.text(&mut draft, tile)?;
    draft.edits = vec![Edit::replace(c_loop.span(), text)];
    draft.needs_original = false;
    draft.needs_scope = !c_loop.form.in_block
        || c_loop.has_jumps()
        || c_loop.form.is_c89
        || layout::silences_shadows(&c_loop, &draft);
    let is_ours = source
        .text(Span::new(0, c_loop.span().start))
        .contains(CLAMP.lines().nth(1).unwrap_or_default());
    if !is_ours && c_loop.mentions(Span::new(0, source.bytes().len()), CLAMP_NAME) {
        return refuse(format!("the file has a {CLAMP_NAME} of its own. Rename it"));
    }
    draft.definitions.push(CLAMP.to_owned());
    let edits = match draft.needs_scope {
        true => layout::edits(&c_loop, &draft)?,
        false => {
            spelling::finish(&c_loop, [preamble::edits(&c_loop, &draft), draft.edits].concat())?
        }
    };
    Ok(Fix::new(FixKind::TimeTile, title, source, edits))
}

impl<'a> Tiled<'a> {
    fn new(
        c_loop: &'a CLoop<'a>,
        proof: &'a TimeTiling<'a>,
        draft: &mut Draft,
    ) -> Result<Self, Refusal> {
        let time = CanonicalLoop::new(c_loop, c_loop.ir_loop)?;
        if time.start.ends_with("_next") && c_loop.mentions(c_loop.function_span(), CLAMP_NAME) {
            return refuse("the loop runs the steps that the tiles before it leave");
        }
        let pair = |sweep: &looplens_depend::Sweep<'a>| {
            Ok([
                CanonicalLoop::new(c_loop, sweep.loops[0])?,
                CanonicalLoop::new(c_loop, sweep.loops[1])?,
            ])
        };
        let sweeps = proof.sweeps.iter().map(pair).collect::<Result<Vec<_>, Refusal>>()?;
        check_text(c_loop, &time, &sweeps)?;
        let axes = [axis(c_loop, draft, &sweeps, 0)?, axis(c_loop, draft, &sweeps, 1)?];
        let [next, end, stop] =
            ["next", "end", "stop"].map(|it| draft.fresh_name(c_loop, time.name, it));
        let buffers = proof.swap.iter().flat_map(|swap| &swap.names);
        if let Some(name) = buffers.clone().find(|name| words(name.as_bytes()) != [&***name]) {
            return refuse(format!(
                "the swap must name two variables, and `{name}` is none. Keep it in one"
            ));
        }
        let evens = buffers.map(|name| draft.fresh_name(c_loop, name, "even")).collect();
        Ok(Self { c_loop, proof, time, sweeps, axes, next, end, stop, evens })
    }

    /// All that takes the loop's place.
    fn text(&self, draft: &mut Draft, tile: TimeTile) -> Result<Vec<u8>, Refusal> {
        let (c_loop, Self { next, end, .. }) = (self.c_loop, self);
        let mut code = Writer::new(c_loop);
        let mut sentence = format!(
            "Time tiling: a tile runs {} steps while it is in the cache. It moves back after each sweep, \
             so that it needs only the tiles of earlier waves.",
            tile.steps
        );
        if !draft.tested.is_empty() {
            sentence += &format!(" This is right if {}.", draft.tested.join(", and "));
        }
        code.lines(&commented(c_loop, &sentence));
        code.line(&format!("long {next} = {};", self.time.first_value()?));
        code.line(&format!("const long {end} = {};", self.time.end()?));
        if self.proof.copy_back.is_some() {
            let why =
                "After the first step the buffers differ only in the cells that a sweep writes.";
            code.lines(&commented(c_loop, why));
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
            code.lines(&commented(c_loop, "The steps that are left."));
            code.block(&edited(c_loop.source, c_loop.span(), &Vec::from_iter(start))?);
        }
        Ok(code.text.split_off(code.new_line(0).len()))
    }

    /// The tiles run whole swaps, whole strides of the counter, and not a step whose variables are read.
    fn leaves_steps(&self) -> Result<bool, Refusal> {
        Ok(self.stride()? > 1 || self.proof.keeps_last_step || self.proof.copy_back.is_some())
    }

    /// The least that the time counter may advance by in the tiles.
    fn stride(&self) -> Result<i128, Refusal> {
        Ok(self.time.rise()?.0 * if self.proof.swap.is_some() { 2 } else { 1 })
    }

    fn waves(&self, code: &mut Writer, draft: &mut Draft, tile: TimeTile) -> Result<(), Refusal> {
        let (c_loop, Self { next, end, stop, axes: [rows, columns], .. }) = (self.c_loop, self);
        let [depth, wave] = ["depth", "wave"].map(|name| draft.fresh_name(c_loop, "", name));
        let row = draft.fresh_name(c_loop, self.sweeps[0][0].name, "tile");
        let (step, stride) = (self.time.rise()?.0, self.stride()?);
        let [height, width] = tile.sides;
        code.line(&format!(
            "const long {depth} = {}, {} = {height}, {} = {width};",
            tile.steps, rows.size, columns.size
        ));
        self.axes.iter().for_each(|axis| code.lines(&axis.declarations));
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
        code.lines(&self.even_buffers());
        let left =
            format!("{end} - {next}{}", if self.proof.keeps_last_step { " - 1" } else { "" });
        code.open(&format!("while ({left} >= {stride})"));
        let whole = if stride == 1 { left } else { format!("({left}) / {stride} * {stride}") };
        code.line(&format!(
            "const long {stop} = {next} + {CLAMP_NAME}({whole}, 0, {});",
            times(step, &depth)
        ));
        let (down, across) = (&rows.tiles, &columns.tiles);
        let declared = c_loop.declare_counter("long", &wave, &mut draft.prologue);
        code.open(&format!("for ({declared} = 0; {wave} < {down} + {across} - 1; {wave}++)"));
        let privates: Vec<_> =
            self.proof.privates.iter().map(|id| &*c_loop.unit.variable(*id).name).collect();
        let private = (!privates.is_empty()).then(|| format!(" private({})", privates.join(", ")));
        let [top, bottom] = ["top", "bottom"].map(|name| draft.fresh_name(c_loop, &wave, name));
        code.line(&format!("const long {top} = {CLAMP_NAME}({wave} - {across} + 1, 0, {down});"));
        code.line(&format!("const long {bottom} = {CLAMP_NAME}({wave} + 1, 0, {down});"));
        code.line(&format!(
            "#pragma omp parallel for schedule(dynamic){}",
            private.unwrap_or_default()
        ));
        let declared = c_loop.declare_counter("long", &row, &mut draft.prologue);
        code.open(&format!("for ({declared} = {top}; {row} < {bottom}; {row}++)"));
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
fn check_text(
    c_loop: &CLoop,
    time: &CanonicalLoop,
    sweeps: &[[CanonicalLoop; 2]],
) -> Result<(), Refusal> {
    let parts = &c_loop.ir_loop.parts;
    if !c_loop.ir_loop.site.verbatim || parts.iter().any(|part| !part.site.verbatim) {
        return refuse("a macro writes part of the loop");
    }
    c_loop.check_that_it_can_be_copied()?;
    for pair in sweeps {
        let locals = parts.iter().chain(&pair[0].ir_loop.parts).flat_map(|part| &part.declares);
        let taken: Vec<&str> =
            locals.map(|name| &**name).chain([time.name, pair[0].name]).collect();
        for counted in pair {
            let mut used =
                [counted.start, counted.bound].map(|text| words(text.as_bytes())).concat();
            used.extend(names_in_header(c_loop.unit, counted.ir_loop));
            if let Some(name) = used.iter().find(|name| taken.contains(&name.as_str())) {
                let line = counted.ir_loop.site.line;
                return refuse(format!(
                    "the range on line {line} uses {name}. Compute it before the time loop"
                ));
            }
        }
    }
    let bodies: Vec<_> = sweeps.iter().map(|[_, inner]| inner.form.body.span).collect();
    c_loop.check_directives(&bodies)
}

fn axis(
    c_loop: &CLoop,
    draft: &mut Draft,
    sweeps: &[[CanonicalLoop; 2]],
    dimension: usize,
) -> Result<TileAxis, Refusal> {
    let name = sweeps[0][dimension].name;
    let [size, tiles, low] = ["size", "tiles", "low"].map(|it| draft.fresh_name(c_loop, name, it));
    let mut constants: Vec<(&str, String, String)> = Vec::new();
    let mut constant = |suffix, value: String| {
        let known = constants.iter().position(|known| known.0 == suffix && known.2 == value);
        let at = known.unwrap_or_else(|| {
            constants.push((suffix, draft.fresh_name(c_loop, name, suffix), value));
            constants.len() - 1
        });
        constants[at].1.clone()
    };
    let mut ranges = Vec::new();
    for counted in sweeps.iter().map(|pair| &pair[dimension]) {
        ranges.push((constant("first", counted.first_value()?), constant("end", counted.end()?)));
    }
    let values: Vec<_> =
        constants.iter().map(|(_, name, value)| format!("{name} = {value}")).collect();
    let declarations =
        values.chunks(2).map(|pair| format!("const long {};", pair.join(", "))).collect();
    Ok(TileAxis { size, tiles, low, ranges, declarations })
}
