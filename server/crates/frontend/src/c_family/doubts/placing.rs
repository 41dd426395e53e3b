//! Finds where in the syntax tree a variation stands, and so how far it reaches.

use std::collections::BTreeSet;
use std::rc::Rc;

use looplens_ir::Unsettled;
use looplens_source::Span;

use super::spreading::{Reach, Spreader, declared_names, parts_in};
use super::{Doubt, hidden};
use crate::c_family::models::lists;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::variations::{Hidden, Variation, Word, essence, is_name, words};

/// Code with one of these is more than a part of an expression or of a type.
const STRUCTURE: &str = "; { } if else for while do switch case return break continue goto";

impl<'t> Spreader<'t> {
    pub(super) fn place(&mut self, variation: Variation) {
        let Variation { cause, shown, mut hidden, is_macro } = variation;
        let mut span =
            Span::new(self.text.parsed_offset(shown.start), self.text.parsed_offset(shown.end));
        // A macro that is used as a statement leaves the semicolon to its caller.
        if is_macro
            && self.text.bytes.get(span.end) == Some(&b';')
            && self.list_at(span.start).is_some()
        {
            span.end = self.text.next_token(span.end + 1);
            hidden.texts.iter_mut().for_each(|text| text.push(";".into()));
        }
        let shown = words(&self.text.bytes[span.range()]);
        let doubt = Rc::new(doubt_of(cause, &hidden));
        if !hidden.pragmas.is_empty() {
            self.place_pragma(span.end, &hidden.pragmas, &doubt);
        }
        let has_no_text =
            hidden.texts.iter().chain([&shown]).all(|text| matches!(essence(text)[..], [] | [";"]));
        let list = self.list_at(span.start).filter(|list| self.list_at(span.end) == Some(*list));
        let is_balanced = |text: &Vec<Word>| hidden::is_balanced(text.iter().map(|it| &**it));
        match list {
            _ if has_no_text && !hidden.is_open => {}
            _ if self.precision.is_all_that_differs(&shown, &hidden) => {}
            _ if !hidden.texts.iter().chain([&shown]).all(is_balanced) => {
                self.place_unbalanced(span, &hidden, &doubt)
            }
            Some(list) if hidden.texts.iter().all(|text| hidden::is_whole(text)) => {
                match list.is_statement() {
                    true => self.place_statements(list, span, &hidden, doubt),
                    false => self.place_declarations(list, span, hidden, &doubt.cause),
                }
            }
            _ => {
                let is_slight = |text: &Vec<Word>| !text.iter().any(|word| lists(STRUCTURE, word));
                if is_macro
                    && !shown.is_empty()
                    && hidden.texts.iter().chain([&shown]).all(is_slight)
                {
                    self.doubt_span(span, &doubt);
                } else {
                    self.place_fragment(span, &hidden, &doubt);
                }
            }
        }
    }

    /// A number that the build might set is a constant of unknown value. That does not do where the
    /// value must be known, or where it shifts an index and so may itself decide the verdict.
    pub(super) fn place_number(&mut self, in_output: usize, name: Word, cause: &Unsettled) {
        let offset = self.text.parsed_offset(in_output);
        let Some(literal) = self.root.leaf_at(offset) else { return };
        let around = Vec::from_iter(literal.ancestors().take_while(|it| !it.is_statement()));
        let subscript = around.iter().position(|it| it.is(SubscriptExpression));
        let shifts_index = subscript.is_some_and(|at| {
            let varies = |part: &CNode| part.first_identifier().is_some();
            around[..at].iter().find(|it| varies(it)).is_some_and(|it| it.operator() != "*")
        });
        if shifts_index || around.iter().any(|it| it.is(Enumerator) || it.is(TemplateArgumentList))
        {
            self.doubt_span(literal.span(), &Doubt::bare(cause));
        } else {
            self.doubts.numbers.insert(offset, name);
        }
    }

    /// The block, class, namespace or file between whose parts the offset lies.
    fn list_at(&self, offset: usize) -> Option<CNode<'t>> {
        if offset >= self.text.bytes.len() {
            return Some(self.root);
        }
        let leaf = self.root.leaf_at(offset)?;
        let starting =
            [leaf].into_iter().chain(leaf.ancestors()).take_while(|it| it.start_byte() == offset);
        starting.into_iter().find_map(|node| {
            let list = node.parent()?;
            let is_list = match list.kind() {
                CompoundStatement => !list.parent().is_some_and(|it| it.is(SwitchStatement)),
                CaseStatement => node.is_named() && list.field("value") != Some(node),
                DeclarationList | FieldDeclarationList => true,
                _ => list == self.root,
            };
            (is_list && node.kind_name() != "{").then_some(list)
        })
    }

    /// The loop may be parallel already. Any other pragma changes what its variables mean.
    fn place_pragma(&mut self, offset: usize, pragma: &[Word], doubt: &Rc<Doubt>) {
        let next = self.root.leaf_at(offset).and_then(CNode::parent);
        match (next.filter(|it| it.is_loop()), self.list_at(offset)) {
            (Some(next), _) => drop(self.doubts.entries.insert(next.start_byte(), doubt.clone())),
            (None, Some(list)) if list.is_statement() => self.add_gap(offset, doubt.clone()),
            _ => {}
        }
        let listed = pragma.iter().skip_while(|it| &***it != "threadprivate").skip(2);
        for name in listed.take_while(|it| &***it != ")").filter(|it| is_name(it)) {
            self.doubt_name(name, Reach::after(offset), doubt);
        }
    }

    fn add_gap(&mut self, offset: usize, doubt: Rc<Doubt>) {
        self.doubts.gaps.entry(offset).or_default().push(doubt);
    }

    fn place_statements(
        &mut self,
        block: CNode<'t>,
        span: Span,
        hidden: &Hidden,
        doubt: Rc<Doubt>,
    ) {
        let (mut names, mut only_reads) = (doubt.names.clone(), doubt.only_reads);
        let mut declared = Vec::from_iter(hidden.texts.iter().flat_map(|it| hidden::declared(it)));
        for part in parts_in(block, span) {
            if part.is_statement() || part.is_loop() {
                self.doubts.optional.insert(part.id());
            } else {
                declared.extend(
                    declared_names(part).into_iter().map(|it| Word::from(it.simple_name())),
                );
                let text = words(part.bytes());
                only_reads = false;
                names.extend(text.into_iter().filter(|it| is_name(it) && !declared.contains(it)));
            }
        }
        // A variable under one `case` is in scope under the next.
        let scope = block.parent().filter(|_| block.is(CaseStatement)).unwrap_or(block);
        let doubt = Rc::new(Doubt { cause: doubt.cause.clone(), names, only_reads });
        for name in declared {
            self.doubt_name(&name, Reach::local(Span::new(span.end, scope.end_byte())), &doubt);
        }
        self.doubt_directives(Span::new(span.end, scope.end_byte()), hidden.texts.iter(), &doubt);
        self.add_gap(span.end, doubt);
    }

    /// After a `using namespace` that may or may not be there, any name may mean something else.
    pub(super) fn doubt_directives<'w>(
        &mut self,
        rest: Span,
        mut texts: impl Iterator<Item = &'w Vec<Word>>,
        doubt: &Rc<Doubt>,
    ) {
        let is_directive =
            |run: &[Word]| hidden::has(&run[..2], &["using", "namespace"]) && &*run[2] != "std";
        if texts.any(|text| text.windows(3).any(is_directive)) {
            self.doubt_span(rest, doubt);
        }
    }

    /// It is a part of a statement or of a declaration, all of which is then in doubt.
    fn place_fragment(&mut self, span: Span, hidden: &Hidden, doubt: &Rc<Doubt>) {
        let Some(leaf) = self.root.leaf_at(span.start.min(self.text.bytes.len().saturating_sub(1)))
        else {
            return;
        };
        let last = self.text.bytes[..span.end].trim_ascii_end().len().max(leaf.end_byte());
        let is_inside = span.range().is_empty() && self.list_at(span.start).is_none();
        let holds = |node: &CNode| {
            let is_unit = node.is_statement()
                || node.is_loop()
                || self.list_at(node.start_byte()).is_some()
                    && node.parent() == self.list_at(node.start_byte());
            is_unit && last <= node.end_byte() && !(is_inside && node.start_byte() == span.start)
        };
        let unit = [leaf].into_iter().chain(leaf.ancestors()).find(holds).unwrap_or(self.root);
        let body = unit
            .field("body")
            .filter(|body| unit.is(FunctionDefinition) && span.end <= body.start_byte());
        let reach = match body {
            Some(body) => Span::new(unit.start_byte(), body.start_byte()),
            None if self.list_at(span.start) == Some(unit) => {
                let overlaps =
                    |part: &CNode| part.start_byte() <= span.end && span.start < part.end_byte();
                Span::new(
                    span.start,
                    unit.all_parts().into_iter().rfind(overlaps).map_or(last, |it| it.end_byte()),
                )
            }
            None => unit.span(),
        };
        self.doubt_span(reach, doubt);
        let function = unit.ancestors().find(|it| it.is_function());
        let reach =
            function.map_or(Reach::ALL, |it| Reach::local(Span::new(span.start, it.end_byte())));
        let declared = match function {
            Some(_) => Vec::from_iter(hidden.texts.iter().flat_map(|it| hidden::declared(it))),
            None => self.hide_declarations(hidden, reach, false, doubt),
        };
        declared.iter().for_each(|name| self.doubt_name(name, reach, doubt));
    }

    /// Its braces do not match, so no block of the function is sure to end where it seems to.
    fn place_unbalanced(&mut self, span: Span, hidden: &Hidden, doubt: &Rc<Doubt>) {
        for offset in [span.start, span.end] {
            let around = self.root.leaf_at(offset).into_iter().flat_map(CNode::ancestors);
            if let Some(function) =
                around.filter(|it| it.is_function() && it.start_byte() < span.end).last()
            {
                self.doubt_span(function.span(), doubt);
            }
        }
        self.doubt_span(span, doubt);
        for name in self.hide_declarations(hidden, Reach::ALL, false, doubt) {
            self.doubt_name(&name, Reach::ALL, doubt);
        }
    }
}

fn doubt_of(cause: Unsettled, hidden: &Hidden) -> Doubt {
    let texts = hidden.texts.iter().chain([&hidden.extra]);
    let only_reads = texts.clone().all(|text| hidden::only_prints(text));
    let names = BTreeSet::from_iter(texts.flatten().filter(|it| is_name(it)));
    Doubt { cause, names: names.into_iter().cloned().collect(), only_reads }
}
