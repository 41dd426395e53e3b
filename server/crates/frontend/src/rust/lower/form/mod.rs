//! Gathers a loop's form: what a rewrite must know about its text and its surroundings. This only
//! reads what lowering has found, and no verdict rests on it.

mod body;
mod import;
mod nest;
mod notes;
mod obstacle;
mod result;
mod uses;

use std::collections::BTreeSet;

use looplens_ir::syntax::rust::{Factor, LoopForm, Terminal, TypeShape};
use looplens_ir::{Name, Surroundings};
use looplens_source::Span;

use super::state::PathMention;
use super::value::{ChainText, Env, Iter, Val};
use crate::rust::resolve::{
    AutoTrait, Def, InferKind, Inference, ItemIndex, Mark, ThreadSafety, Ty, TypeResolver,
};
use crate::rust::syntax::{Ast, Syntax, link};
pub use notes::FormNotes;

/// The roles of the inference variables by which lowering tells the form a type: that of the
/// operand of a `?`, of the right side of a `+=`, of an argument to a method that changes its
/// receiver, and of what the last closure of a chain returns to rayon.
pub const TRIED: &str = "tried";
pub const ADDED: &str = "added";
pub const STORED: &str = "stored";
pub const HANDED: &str = "handed";

/// Those of the standard traits that `&mut T` has too.
const METHODS_OF_REFERENCES: &str = "min max clamp cmp partial_cmp eq ne lt le gt ge into try_into \
    into_iter borrow borrow_mut deref deref_mut type_id";

const PARALLEL_SOURCES: &str = "par_iter par_iter_mut par_chunks par_chunks_mut par_chunks_exact \
    par_chunks_exact_mut par_windows par_chars par_bytes par_split";

/// The text of a loop.
pub struct LoopText<'a, 's> {
    pub node: &'a Ast,
    pub iter: Option<&'s Iter<'a>>,
    pub chain: ChainText,
    pub terminal: Option<Terminal>,
    /// A `for` loop, or the argument of `for_each`.
    pub body: Option<&'a Ast>,
}

impl<'a, 's> LoopText<'a, 's> {
    /// A loop over the iterator that `source` spells.
    pub fn over(node: &'a Ast, iter: &'s Iter<'a>, source: &Ast) -> Self {
        Self { node, iter: Some(iter), chain: iter.chain_in(source), terminal: None, body: None }
    }

    pub fn of_consumer(node: &'a Ast, iter: &'s Iter<'a>, terminal: Option<Terminal>) -> Self {
        let chain = link(node).map_or(iter.chain.clone(), |(receiver, _)| iter.chain_in(receiver));
        Self { node, iter: Some(iter), chain, terminal, body: None }
    }
}

/// What existed before a loop began.
pub struct LoopStart {
    pub first_mention: usize,
    pub last_binding: usize,
}

/// A view of the lowering's state at the end of a loop.
pub struct FormReader<'a, 's> {
    pub items: &'a ItemIndex<'a>,
    pub types: &'a TypeResolver<'a>,
    pub inference: &'s Inference,
    pub env: &'s Env<'a>,
    pub mentions: &'s [PathMention<'a>],
    pub notes: &'s FormNotes,
}

impl<'a> FormReader<'a, '_> {
    pub fn form(&self, text: LoopText<'a, '_>, start: LoopStart) -> LoopForm {
        let (node, function) = (text.node, self.function());
        let terminal = text.terminal.map(|it| self.with_result(it, text.iter, node));
        let joined_bytes = terminal.as_ref().map_or(0, |it| it.result_bytes);
        let hands_over = |it: &&Terminal| {
            matches!(&*it.link.name, "find_map" | "try_for_each" | "min_by_key" | "max_by_key")
        };
        let handed = terminal.as_ref().filter(hands_over).map(|_| self.type_in_role(node, HANDED));
        let mut outer: Vec<&PathMention> = self.mentions[start.first_mention..].iter().collect();
        outer.retain(|mention| mention.binding.serial <= start.last_binding);
        let earlier = &self.mentions[..start.first_mention];
        let mut uses = self.uses(&outer, earlier, node.span);
        let header = Vec::from_iter(earlier.iter().filter(|it| node.span.encloses(it.node.span)));
        // A closure may come to compute the start of a `fold`.
        let starts = terminal.iter().flat_map(|it| &it.accumulators);
        let is_start =
            |it: &&&PathMention| starts.clone().any(|start| start.initial.encloses(it.node.span));
        let captured = Vec::from_iter(outer.iter().chain(header.iter().filter(is_start)).copied());
        let (safety, culprit) = self.thread_safety(&captured, text.iter, handed);
        let is_hidden_change = |it: &&&PathMention| it.mutates && !node.span.encloses(it.node.span);
        let obstacle = match (self.surrounding_obstacle(node), &safety) {
            (Some(obstacle), _) => Some(obstacle.to_owned()),
            (_, ThreadSafety::Violated(why)) => {
                Some(format!("{culprit} cannot cross threads: {why}"))
            }
            _ => outer.iter().find(is_hidden_change).map(|mention| {
                format!("a closure that it calls changes {}", mention.node.summary())
            }),
        };
        let is_guard =
            |it: &Val| self.types.is_marked(&it.ty(self.types, self.inference), Mark::Guard);
        let guard = self.env.bindings.iter().find(|binding| is_guard(&binding.value));
        let parent = function.ancestors_of(node).pop().map(|parent| parent.kind);
        LoopForm {
            whole: node.span,
            chain: text.chain,
            terminal,
            body: text.body.and_then(|body| self.body_form(body, &mut uses)),
            uses,
            header_uses: header.iter().map(|it| self.describe(it, node.span)).collect(),
            obstacle: obstacle.map(Name::from),
            is_constant_code: self.is_constant_code(node),
            doubt: (safety == ThreadSafety::Unknown).then(|| culprit.into()),
            held_guard: guard.map(|binding| binding.name.text().into()),
            surroundings: Surroundings { joined_bytes, ..Surroundings::default() },
            import: self.import(),
            taken_names: identifiers(function),
            has_multiline_string: node.any(&mut |it| it.is_string() && it.text().contains('\n')),
            is_statement: matches!(parent, Some(Syntax::ExprStatement | Syntax::Block)),
            splits_captures: self.items.edition() >= 2021,
            reference_methods: self.reference_methods(node),
            hidden_names: self.hidden_names(),
            has_own_parallel_source: PARALLEL_SOURCES
                .split(' ')
                .any(|name| self.items.methods(name).iter().any(|id| !self.items[*id].is_model)),
            picks_references: self.notes.picked_references.iter().any(|it| node.span.encloses(*it)),
            lint_place: self.lint_place(),
            factors: self.factors(node.span),
        }
    }

    fn hidden_names(&self) -> Vec<Name> {
        let is_own = |def: &Def| match def {
            Def::Adt(adt) | Def::Variant(adt, _) => !self.items[*adt].is_model,
            Def::Named(id) => !self.items[*id].is_model,
            _ => false,
        };
        let is_hidden =
            |name: &&'a str| self.items.resolve(self.env.scope.module, &[*name]).iter().any(is_own);
        ["Vec", "String", "Some", "None", "Ok"]
            .into_iter()
            .filter(is_hidden)
            .map(Name::from)
            .collect()
    }

    fn reference_methods(&self, node: &Ast) -> Vec<Name> {
        let mut names = BTreeSet::new();
        node.walk(&mut |part| names.extend(part.callee().map(|it| it.field_text("field"))));
        let is_standard = |name: &str| METHODS_OF_REFERENCES.split(' ').any(|it| it == name);
        names.retain(|name| is_standard(name) || self.items.is_method_of_references(name));
        names.into_iter().map(Name::from).collect()
    }

    fn factors(&self, whole: Span) -> Vec<Factor> {
        let inside = self.notes.factors.iter().filter(|it| whole.encloses(it.0));
        let described = inside.map(|(span, ty, is_positive)| Factor {
            span: *span,
            needs_cast: matches!(self.shape(ty), TypeShape::Int(Some(it)) if &*it != "usize"),
            is_positive: *is_positive,
        });
        described.collect()
    }

    fn function(&self) -> &'a Ast {
        self.items[self.env.function].node
    }

    fn type_in_role(&self, node: &Ast, role: &str) -> Ty {
        self.inference.variable(self.env.context_of(node, role), InferKind::Any)
    }

    fn is_send(&self, ty: &Ty) -> bool {
        self.types.thread_safety(ty, AutoTrait::Send) == ThreadSafety::Safe
    }
}

/// Sorted, and each once.
fn identifiers(function: &Ast) -> Vec<Name> {
    let mut names = BTreeSet::new();
    function.walk(&mut |part| {
        let field = part.of_kind(Syntax::ShorthandFieldIdentifier);
        names.extend(part.names().chain(field.map(Ast::text)));
    });
    names.into_iter().map(Name::from).collect()
}
