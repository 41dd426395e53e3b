//! Interchange and tiling, for C, C++ and Rust. The languages differ in their headers alone: what
//! stands around the inner loop is moved as text.

mod accumulators;
mod c_family;
mod rust;
mod stages;

use std::sync::Arc;

use looplens_depend::{Finding, Reordering, Tested};
use looplens_ir::{BodyPart, Loop, Node, Statement, Storage, Unit};

use looplens_source::{Edit, SourceFile, Span};

use crate::c_family::canonical_loop::names_in_header;
use crate::fix::{Fix, FixKind, Refusal, Title, proved, refuse};
use crate::text::{new_line, words};

/// What to make of a band.
#[derive(Clone, Copy)]
enum NestChange {
    Interchange,
    /// Into tiles of so many iterations a side.
    Tile(u64),
}

/// A band that is proved, and its text.
struct BandText<'a> {
    source: &'a SourceFile,
    unit: &'a Unit,
    proof: &'a Reordering<'a>,
    /// For each loop of the band: from its keyword to its body, and its body.
    headers: Vec<Span>,
    bodies: Vec<Span>,
    /// One level of indentation.
    step: &'a [u8],
}

/// The band in its new order.
#[derive(Default)]
struct Reordered {
    /// A header for each loop of the band, from the outermost.
    headers: Vec<String>,
    /// Lines before the band, each with its depth. The band follows the last at that depth.
    opening: Vec<(usize, String)>,
    /// How many braces those lines leave open, from the innermost depth outwards.
    open_braces: usize,
    /// The declarations before the inner loop must move into its body.
    sinks_declarations: bool,
}

/// Swaps the loop with the deepest one in its body.
pub fn interchange(
    source: &Arc<SourceFile>,
    unit: &Unit,
    finding: &Finding,
) -> Result<Fix, Refusal> {
    reorder(
        source,
        unit,
        finding,
        proved(&finding.transforms.interchange)?,
        NestChange::Interchange,
    )
}

/// Runs the loop, and the one or two within it, in tiles of `side` iterations each way.
pub fn tile(
    source: &Arc<SourceFile>,
    unit: &Unit,
    finding: &Finding,
    side: u64,
) -> Result<Fix, Refusal> {
    reorder(source, unit, finding, proved(&finding.transforms.tile)?, NestChange::Tile(side))
}

fn reorder(
    source: &Arc<SourceFile>,
    unit: &Unit,
    finding: &Finding,
    proof: &Reordering,
    change: NestChange,
) -> Result<Fix, Refusal> {
    let rewritten = match unit.syntax.of_rust_loop(finding.ir_loop) {
        Some(_) => rust::rewrite(source, unit, proof, change)?,
        None => c_family::rewrite(source, unit, finding, proof, change)?,
    };
    let (kind, action) = match (change, &rewritten.counters[..]) {
        (NestChange::Tile(side), counters) => {
            let sides = vec![side.to_string(); counters.len()].join("×");
            (FixKind::Tile, format!("Tile the {} loops, {sides}", listed(counters)))
        }
        (_, counters) => {
            (FixKind::Interchange, format!("Interchange the {} loops", listed(counters)))
        }
    };
    let has_guards = proof.plan.conditions.iter().any(|it| it.guards.is_some());
    let is_checked = rewritten.tested == Tested::Guards && has_guards;
    let remarks = Vec::from_iter(is_checked.then_some("checked at run time"));
    let title = Title { action, remarks, risks: proof.plan.risks(rewritten.tested) };
    Ok(Fix::new(kind, title, source, rewritten.edits))
}

struct Rewritten {
    edits: Vec<Edit>,
    counters: Vec<String>,
    tested: Tested,
}

/// "i and j", "i, j and k"
fn listed(names: &[String]) -> String {
    match names {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

impl<'a> BandText<'a> {
    fn parts(&self) -> &'a [BodyPart] {
        &self.proof.band[0].parts
    }

    fn span(&self) -> Span {
        self.proof.band[0].site.span
    }

    fn line_end(&self) -> &'static [u8] {
        self.source.line_end(self.span().start).as_bytes()
    }

    /// A line end, and the indentation of the outermost loop.
    fn new_line(&self) -> Vec<u8> {
        new_line(self.source, self.span().start)
    }

    /// The names that a loop declares, in its header or in its body.
    fn declared_in(&self, ir_loop: &Loop) -> Vec<String> {
        let mut names = Vec::new();
        let mut visit = |node| {
            if let Node::Statement(Statement::Declare(id)) = node
                && self.unit.variable(*id).storage == Storage::Automatic
            {
                names.push(self.unit.variable(*id).name.to_string());
            }
        };
        Node::walk_block(&ir_loop.setup, &mut visit);
        Node::walk_iteration(ir_loop, &mut visit);
        if let Some(form) = self.unit.syntax.of_rust_loop(ir_loop)
            && let Some(body) = &form.body
        {
            names.extend(body.declared.iter().map(ToString::to_string));
            names.extend(words(self.source.slice(body.pattern)));
        }
        names
    }

    /// A header that moves must mean in its new place what it meant in the old.
    fn check_names(&self, counters: &[String]) -> Result<(), Refusal> {
        let band = &self.proof.band;
        let locals = self.parts()[..self.proof.position].iter().flat_map(|part| &part.declares);
        let locals: Vec<String> = locals.map(ToString::to_string).collect();
        for (depth, ir_loop) in band.iter().enumerate() {
            let mut used = words(self.source.slice(self.headers[depth]));
            used.extend(names_in_header(self.unit, ir_loop));
            let is_triangle = |other: usize| other == 0 && self.proof.triangle.is_some();
            let others = (0..band.len()).filter(|other| *other != depth && !is_triangle(*other));
            let mut taken =
                others.map(|other| &counters[other]).chain(locals.iter().filter(|_| depth > 0));
            if let Some(name) = taken.find(|name| used.contains(name)) {
                let line = ir_loop.site.line;
                return refuse(format!(
                    "the header on line {line} uses {name}, which its new place would not see as it does"
                ));
            }
        }
        Ok(())
    }

    /// Nothing between the loops may be meant for one place in the text.
    fn check_text(&self) -> Result<(), Refusal> {
        let is_whole = |ir_loop: &&Loop| {
            ir_loop.site.verbatim && ir_loop.parts.iter().all(|it| it.site.verbatim)
        };
        let hides_braces = self.proof.band.iter().zip(&self.bodies).any(|(ir_loop, body)| {
            let body = self.source.slice(*body);
            self.unit.syntax.of_c_loop(ir_loop).is_some_and(|form| form.body_has_braces)
                && !(body.starts_with(b"{") && body.ends_with(b"}"))
        });
        if hides_braces || !self.proof.band.iter().all(is_whole) {
            return refuse("a macro writes part of the nest");
        }
        if let Some(parallel) = self.proof.band.iter().find(|it| it.directive.is_some()) {
            return refuse(format!("the loop on line {} is parallel already", parallel.site.line));
        }
        Ok(())
    }
}
