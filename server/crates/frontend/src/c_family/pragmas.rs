//! Reads the OpenMP pragmas that a program already has.

use looplens_ir::{Directive, Effect, Loop, Node as IrNode, Site, Statement, Storage, VariableId};
use tree_sitter::Node;

use super::scope::Entity;
use super::syntax::Syntax;
use super::text::Pragma;
use super::{Lower, Lowerer};

/// What the pragmas around the current statement say.
#[derive(Clone, Default)]
pub(super) struct Regions {
    /// Several threads run this code.
    pub is_inside: bool,
    pub is_fallback: bool,
    /// Variables from this one on are declared by each thread for itself.
    first_own: Option<VariableId>,
    /// Private or reduced by a clause of an enclosing region.
    private: Vec<VariableId>,
    is_unclear: bool,
    pub on_next_loop: Option<LoopPragma>,
}

#[derive(Clone)]
pub(super) struct LoopPragma {
    site: Site,
    copied_out: Vec<VariableId>,
    reductions: Vec<VariableId>,
    /// How many loops of the nest it applies to.
    depth: usize,
}

impl Regions {
    pub fn enter_loop(&mut self, is_parallel: bool) -> bool {
        let outer = self.is_inside;
        self.is_inside |= is_parallel;
        outer
    }

    pub fn leave_loop(&mut self, outer: bool) {
        self.is_inside = outer;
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
    fn listed(&self, pragma: &Pragma, names: &[&str]) -> Vec<VariableId> {
        let words = clauses(pragma)
            .into_iter()
            .filter(|(name, _)| names.contains(name))
            .flat_map(|(_, words)| words);
        words
            .filter_map(|word| {
                if let Some(Entity::Variable(id, ..)) = self.lookup(word) { Some(id) } else { None }
            })
            .collect()
    }

    pub(super) fn note_thread_privates(&mut self, node: Node<'t>) {
        for pragma in self.text.pragmas.get(&node.start_byte()).into_iter().flatten() {
            let listed = self.listed(pragma, &["threadprivate"]);
            self.thread_locals.extend(listed);
        }
    }

    /// A function that shares out work without starting threads is run by all the threads of its caller.
    pub(super) fn regions_for(&self, function: Node<'t>) -> Regions {
        let pragmas = || {
            self.text
                .tokens(function.span())
                .filter_map(|(token, _)| self.text.pragmas.get(&token.start))
                .flatten()
        };
        let is_orphaned = !self.text.pragmas.is_empty()
            && pragmas()
                .any(|pragma| has(pragma, &["for", "single", "master", "barrier", "sections"]))
            && !pragmas().any(|pragma| has(pragma, &["parallel"]));
        Regions {
            is_inside: is_orphaned || self.frame.regions.is_inside,
            first_own: is_orphaned.then_some(VariableId(0)),
            ..Regions::default()
        }
    }

    pub(super) fn with_pragmas(
        &mut self,
        node: Node<'t>,
        run: impl FnOnce(&mut Self) -> Lower<()>,
    ) -> Lower<()> {
        let Some(pragmas) = self.text.pragmas.get(&node.start_byte()) else { return run(self) };
        self.note_thread_privates(node);
        let outer = self.frame.regions.clone();
        for pragma in pragmas {
            self.enter_pragma(pragma, node);
        }
        let result = if pragmas
            .iter()
            .any(|pragma| has(pragma, &["critical", "atomic", "ordered"]) && !has(pragma, &["for"]))
        {
            let (code, result) = self.block(run);
            self.out.push(Statement::Synchronized(code));
            result
        } else {
            run(self)
        };
        self.frame.regions = outer;
        result
    }

    fn enter_pragma(&mut self, pragma: &Pragma, node: Node<'t>) {
        let shares_loop = has(pragma, &["for", "taskloop", "distribute", "loop"]) && node.is_loop();
        let private = self.listed(
            pragma,
            if shares_loop {
                &["private", "firstprivate"]
            } else {
                &["private", "firstprivate", "reduction"]
            },
        );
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
            regions.first_own = Some(VariableId(self.unit.variables.len() as u32));
            if !shares_loop {
                regions.is_inside = true;
                self.out.push(Statement::Effect(Effect::Region, pragma.site));
            }
        }
        regions.on_next_loop = shares_loop.then_some(on_loop).or(regions.on_next_loop.take());
    }

    pub(super) fn directive(&self, pragma: LoopPragma, lowered: &Loop) -> Directive {
        let regions = &self.frame.regions;
        let is_own = |id: &VariableId| {
            regions.first_own.is_some_and(|first| *id >= first)
                && self.unit.variable(*id).storage == Storage::Automatic
        };
        let mut private: Vec<VariableId> = regions
            .private
            .iter()
            .copied()
            .chain(lowered.visible.iter().copied().filter(is_own))
            .collect();
        let mut counters = Vec::new();
        IrNode::walk_block(&lowered.body, &mut |node| {
            if let IrNode::Statement(Statement::Loop(inner)) = node {
                counters.extend(
                    inner.counter.as_ref().and_then(|counter| counter.variable.place.variable()),
                );
            }
        });
        private.extend(counters.into_iter().take(pragma.depth.saturating_sub(1)));
        Directive {
            site: pragma.site,
            is_audited: !regions.is_unclear
                && regions.first_own.is_some()
                && self.thread_locals.is_empty(),
            private,
            copied_out: pragma.copied_out,
            reductions: pragma.reductions,
        }
    }
}
