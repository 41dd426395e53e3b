//! Reads the OpenMP pragmas that a program already has.

use std::mem;

use looplens_ir::{self as ir, Directive, Effect, Loop, Site, Statement, VariableId};

use crate::c_family::lower::Lowerer;
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::CNode;
use crate::c_family::text::Pragma;
use crate::c_family::unsupported::Result;

/// What the pragmas around the current statement say.
#[derive(Clone, Default)]
pub struct Regions {
    /// Several threads run this code.
    is_inside: bool,
    /// This is the serial `else` of a test that guards a parallel loop.
    is_fallback: bool,
    /// Variables from this one on are declared by each thread for itself.
    first_own: Option<VariableId>,
    /// Private or reduced by a clause of an enclosing region.
    private: Vec<VariableId>,
    is_unclear: bool,
    on_next_loop: Option<LoopPragma>,
}

#[derive(Clone)]
pub struct LoopPragma {
    site: Site,
    copied_out: Vec<VariableId>,
    reductions: Vec<VariableId>,
    /// How many loops of the nest it applies to.
    depth: usize,
}

impl Regions {
    pub fn is_inside(&self) -> bool {
        self.is_inside
    }

    pub fn is_fallback(&self) -> bool {
        self.is_fallback
    }

    /// Gives what held before.
    pub fn set_fallback(&mut self, is_fallback: bool) -> bool {
        mem::replace(&mut self.is_fallback, is_fallback)
    }
}

/// The words of an OpenMP pragma outside parentheses, each with the words in its parentheses.
fn clauses(pragma: &Pragma) -> Vec<(&str, Vec<&str>)> {
    let (mut found, mut depth) = (Vec::<(&str, Vec<&str>)>::new(), 0);
    for word in pragma.words.iter().skip(1).take_while(|_| pragma.words[0] == "omp") {
        depth -= i32::from(word == ")");
        match found.last_mut() {
            Some((_, inner)) if depth > 0 => inner.push(word),
            _ if word == "(" || word == ")" => {}
            _ => found.push((word, Vec::new())),
        }
        depth += i32::from(word == "(");
    }
    found
}

fn has(pragma: &Pragma, names: &[&str]) -> bool {
    clauses(pragma).iter().any(|(name, _)| names.contains(name))
}

impl<'t> Lowerer<'t> {
    /// The variables in the clauses of these names.
    fn listed(&self, pragma: &Pragma, names: &[&str]) -> Vec<VariableId> {
        let clauses = clauses(pragma).into_iter().filter(|(name, _)| names.contains(name));
        let entities =
            clauses.flat_map(|(_, words)| words).filter_map(|it| self.symbols.lookup(it));
        entities
            .filter_map(|it| if let Entity::Variable(id, ..) = it { Some(id) } else { None })
            .collect()
    }

    /// A function that shares out work without starting threads is run by all the threads of its
    /// caller.
    pub fn regions_for(&self, function: CNode<'t>) -> Regions {
        let text = self.file.text;
        let pragmas =
            || text.tokens(function.span()).filter_map(|(it, _)| text.pragmas.get(&it.start));
        let some_has = |names: &[&str]| pragmas().flatten().any(|pragma| has(pragma, names));
        let is_orphaned = !text.pragmas.is_empty()
            && some_has(&["for", "single", "master", "barrier", "sections"])
            && !some_has(&["parallel"]);
        Regions {
            is_inside: is_orphaned || self.frame.regions.is_inside,
            first_own: is_orphaned.then_some(VariableId(0)),
            ..Regions::default()
        }
    }

    /// Lowers a statement under the pragmas that stand before it.
    pub(super) fn with_pragmas(
        &mut self,
        node: CNode<'t>,
        run: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let pragmas @ [_, ..] = self.file.pragmas(node) else { return run(self) };
        let outer = self.frame.regions.clone();
        pragmas.iter().for_each(|pragma| self.enter_pragma(pragma, node));
        let excludes =
            |it: &Pragma| has(it, &["critical", "atomic", "ordered"]) && !has(it, &["for"]);
        let result = if pragmas.iter().any(excludes) {
            let (code, result) = self.block(run);
            self.out.push(Statement::Synchronized(code));
            result
        } else {
            run(self)
        };
        self.frame.regions = outer;
        result
    }

    fn enter_pragma(&mut self, pragma: &Pragma, node: CNode<'t>) {
        let shares_loop = has(pragma, &["for", "taskloop", "distribute", "loop"]) && node.is_loop();
        let mut clauses_of_copies = vec!["private", "firstprivate"];
        clauses_of_copies.extend((!shares_loop).then_some("reduction"));
        let private = self.listed(pragma, &clauses_of_copies);
        let depth = clauses(pragma)
            .iter()
            .find(|(name, _)| *name == "collapse")
            .map_or(Some(1), |(_, count)| count.first()?.parse().ok());
        let on_loop = LoopPragma {
            site: pragma.site,
            copied_out: self.listed(pragma, &["lastprivate", "linear"]),
            reductions: self.listed(pragma, &["reduction"]),
            depth: depth.unwrap_or(usize::MAX),
        };
        let regions = &mut self.frame.regions;
        regions.private.extend(private);
        regions.is_unclear |= has(pragma, &["target", "task", "taskloop", "depend", "scan"])
            || shares_loop && has(pragma, &["ordered"])
            || clauses(pragma).iter().any(|(name, words)| {
                *name == "default" && words.iter().any(|word| word.ends_with("private"))
            });
        if has(pragma, &["parallel", "teams", "task"]) {
            regions.first_own = Some(VariableId(self.out.unit().variables.len() as u32));
            if !shares_loop {
                regions.is_inside = true;
                self.out.push(Statement::Effect(Effect::Region, pragma.site));
            }
        }
        regions.on_next_loop = shares_loop.then_some(on_loop).or(regions.on_next_loop.take());
    }

    /// Lowers a loop, and gives the pragma that shares it out, if there is one.
    pub(super) fn under_loop_pragma<T>(
        &mut self,
        run: impl FnOnce(&mut Self) -> T,
    ) -> (Option<LoopPragma>, T) {
        let (pragma, outer) =
            (self.frame.regions.on_next_loop.take(), self.frame.regions.is_inside);
        self.frame.regions.is_inside |= pragma.is_some();
        let result = run(self);
        self.frame.regions.is_inside = outer;
        (pragma, result)
    }

    pub(super) fn directive(&self, pragma: LoopPragma, lowered: &Loop) -> Directive {
        let Regions { first_own, private, is_unclear, .. } = &self.frame.regions;
        let is_own = |id: &&VariableId| {
            first_own.is_some_and(|it| **id >= it) && self.out.is_automatic(**id)
        };
        let mut private =
            Vec::from_iter(private.iter().chain(lowered.visible.iter().filter(is_own)).copied());
        let mut counters = Vec::new();
        ir::Node::walk_block(&lowered.body, &mut |node| {
            if let ir::Node::Statement(Statement::Loop(inner)) = node {
                counters.extend(inner.counter.as_ref().and_then(|it| it.variable.place.variable()));
            }
        });
        let LoopPragma { site, copied_out, reductions, depth } = pragma;
        private.extend(counters.into_iter().take(depth.saturating_sub(1)));
        let is_audited = !is_unclear && first_own.is_some() && self.thread_locals.is_empty();
        Directive { site, is_audited, private, copied_out, reductions }
    }
}
