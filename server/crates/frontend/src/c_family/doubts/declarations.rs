//! Places a variation that is made of whole declarations of a file, a namespace or a class.

use std::collections::BTreeSet;
use std::rc::Rc;

use looplens_ir::Unsettled;
use looplens_source::Span;
use rustc_hash::FxHashSet;

use super::spreading::{Reach, Spreader, declared_names, parts_in};
use super::{Doubt, hidden};
use crate::c_family::models::lists;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::variations::{Hidden, Word, is_name, words};

impl<'t> Spreader<'t> {
    /// A declaration that every possibility has is in no doubt. Two versions of a header share most.
    pub(super) fn place_declarations(
        &mut self,
        list: CNode<'t>,
        span: Span,
        mut hidden: Hidden,
        cause: &Unsettled,
    ) {
        let mut parts =
            Vec::from_iter(parts_in(list, span).into_iter().map(|it| (it, words(it.bytes()))));
        let shown = words(&self.text.bytes[span.range()]);
        let shown = FxHashSet::from_iter(hidden::declarations(&shown));
        let others = Vec::from_iter(
            hidden.texts.iter().map(|it| FxHashSet::from_iter(hidden::declarations(it))),
        );
        let is_sure = !others.is_empty() && !hidden.is_open;
        parts
            .retain(|(_, text)| !(is_sure && others.iter().all(|other| other.contains(&text[..]))));
        for text in &mut hidden.texts {
            *text = hidden::declarations(text)
                .filter(|it| !shown.contains(it))
                .flatten()
                .cloned()
                .collect();
        }

        let (doubt, rest) =
            (Doubt::bare(cause), Span::new(span.end, list.end_byte().max(span.end)));
        let class = list.parent().filter(|_| list.is(FieldDeclarationList));
        let reach = Reach { except: span, is_member: class.is_some(), ..Reach::ALL };
        let mut declared = self.hide_declarations(&hidden, reach, class.is_some(), &doubt);
        for (part, _) in &parts {
            declared.extend(self.replaceable_names(*part, hidden.is_open, &doubt));
        }
        declared.iter().for_each(|name| self.doubt_name(name, reach, &doubt));
        let directives = parts.iter().filter(|(part, _)| part.is(UsingDeclaration));
        self.doubt_directives(rest, hidden.texts.iter().chain(directives.map(|it| &it.1)), &doubt);
        // Constructors, destructors, operators and overriders run without being named.
        if let Some((class, name)) =
            class.and_then(|it| Some((it, it.field("name")?.simple_name())))
        {
            let is_special = |text: &Vec<Word>| {
                text.iter().any(|it| lists("operator virtual override", it))
                    || hidden::has(text, &[&name, "("])
            };
            if hidden.texts.iter().chain(parts.iter().map(|it| &it.1)).any(is_special) {
                self.doubt_name(
                    &name.as_str().into(),
                    Reach { except: class.span(), ..Reach::ALL },
                    &doubt,
                );
            }
        }
    }

    /// For a shown declaration, which holds within its own branch. Outside that, a type or a variable
    /// of the file is needed for the code to compile. But a function may give way to an overload, to
    /// the library's or to another file's, and a member to something outside its class.
    fn replaceable_names(
        &mut self,
        part: CNode<'t>,
        is_open: bool,
        doubt: &Rc<Doubt>,
    ) -> Vec<Word> {
        for function in definitions_in(part).filter(|it| !it.says(&["static", "inline"])) {
            self.doubts.entries.insert(function.start_byte(), doubt.clone());
        }
        let is_needed = |name: &CNode| match name.ancestors().any(|it| it.is(FunctionDeclarator)) {
            true => !self.is_cpp && !part.is(FunctionDefinition),
            false => !self.is_cpp || part.parent() == Some(self.root),
        };
        let names = declared_names(part).into_iter().filter(|name| is_open || !is_needed(name));
        names.map(|name| name.simple_name().into()).collect()
    }

    /// Notes what hidden code outside the functions may use, and gives what it declares.
    pub(super) fn hide_declarations(
        &mut self,
        hidden: &Hidden,
        reach: Reach,
        is_in_class: bool,
        doubt: &Rc<Doubt>,
    ) -> Vec<Word> {
        let mut declared = Vec::new();
        for text in &hidden.texts {
            let has_code = hidden::has(text, &[")", "{"]) || hidden::has(text, &["const", "{"]);
            if has_code || hidden::has(text, &["="]) || self.is_cpp && hidden::has(text, &["("]) {
                let names = text.iter().chain(&hidden.extra).filter(|it| is_name(it));
                self.doubts.unseen_names.extend(names.cloned());
            }
            self.doubts.hides_functions |=
                has_code || hidden::has(text, &["=", "{"]) || hidden::has(text, &["=", "&"]);
            let qualified = text.windows(2).filter(|pair| &*pair[0] == "::").map(|pair| &pair[1]);
            let qualified = BTreeSet::from_iter(qualified);
            for name in hidden::declared(text) {
                if !is_in_class && qualified.contains(&name) {
                    self.doubt_name(&name, Reach { is_member: true, ..reach }, doubt);
                }
                declared.push(name);
            }
        }
        declared
    }
}

/// The functions that a declaration of a file or a namespace defines outside any class.
fn definitions_in<'t>(part: CNode<'t>) -> impl Iterator<Item = CNode<'t>> {
    let is_free = |function: &CNode| {
        !function
            .parent()
            .is_some_and(|it| it.is(FieldDeclarationList) || it.is(TemplateDeclaration))
    };
    part.descendants().filter(|it| it.is(FunctionDefinition)).filter(is_free)
}
