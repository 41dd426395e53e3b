//! Finds the templates of which code that is not lowered may make further instances.
//!
//! ```cpp
//! fill(squares, [](long i) { return i * i; });
//! fill(sums, [total = 0L](long i) mutable { return total += i; });   // refused, and names `fill`
//! ```
//!
//! The first instance says nothing of the second. `fill` is open, and so is all that it names.

use looplens_ir::Name;
use rustc_hash::FxHashSet;

use crate::c_family::lower::Lowerer;
use crate::c_family::syntax::{CNode, NodeKind::*};

/// Stands among the names for a call of unknown code, which may apply any operator.
pub(super) const ANY_OPERATOR: &str = "operator";

/// The names in some code, and its operators as `operator+`.
pub(super) fn uses_in(code: CNode) -> impl Iterator<Item = Name> {
    code.descendants().filter_map(|it| match it.kind() {
        SubscriptExpression => Some("operator[]".into()),
        CallExpression => Some("operator()".into()),
        _ if it.child_count() == 0 && it.is_name() => Some(it.spelling().into()),
        _ => it.field("operator").map(|_| format!("operator{}", it.operator()).into()),
    })
}

impl<'t> Lowerer<'t> {
    /// The functions, by the ids of their syntax.
    pub(super) fn open_templates(&self) -> FxHashSet<usize> {
        let (mut open, coverage) = (FxHashSet::default(), &self.unseen.coverage);
        if !self.file.is_cpp {
            return open;
        }
        let mut used =
            FxHashSet::from_iter(self.unseen.names.iter().chain(&self.unseen.operators).cloned());
        let (mut templates, mut unlowered) = (Vec::new(), Vec::new());
        for node in self.file.root.descendants() {
            let is_in_template = || node.ancestors().any(|it| it.is(TemplateDeclaration));
            if let Some(name) = self.template_to_deduce(node).filter(|_| !is_in_template()) {
                used.insert(name);
            } else if !node.is_function() && !node.is_error() {
                continue;
            } else if node.is(FunctionDefinition) && is_in_template() {
                templates.push(node);
            } else if coverage.times_lowered(node) == 0 && self.file.site(node).file == 0 {
                unlowered.push(node);
            }
        }
        // A lambda in a template that has no instance is not compiled either.
        let is_compiled = |node: &CNode| {
            let mut homes = node.ancestors().filter(|it| it.is(FunctionDefinition));
            homes.all(|it| coverage.times_lowered(it) > 0)
        };
        let bodies =
            unlowered.into_iter().filter(is_compiled).map(|it| it.field("body").unwrap_or(it));
        used.extend(bodies.flat_map(uses_in));
        loop {
            let opened = Vec::from_iter(templates.extract_if(.., |it| self.is_open(*it, &used)));
            if opened.is_empty() {
                return open;
            }
            open.extend(opened.iter().map(|it| it.id()));
            used.extend(opened.into_iter().flat_map(uses_in));
        }
    }

    /// The `Sum` of `Sum total(items);`, whose arguments only the compiler works out.
    fn template_to_deduce(&self, node: CNode<'t>) -> Option<Name> {
        let ty = node.field("type").filter(|_| node.is(Declaration))?;
        let last = std::iter::successors(Some(ty), |it| {
            it.field("name").filter(|_| it.is(QualifiedIdentifier))
        })
        .last()?;
        let name = last.is(TypeIdentifier).then(|| last.spelling())?;
        (self.symbols.count_instances(&name) > 0).then(|| name.into())
    }

    fn is_open(&self, function: CNode<'t>, used: &FxHashSet<Name>) -> bool {
        let Some(declared) = function.field("declarator").and_then(|it| it.declarators().last())
        else {
            return true;
        };
        let name = declared.simple_name();
        let is_operator = name.starts_with(ANY_OPERATOR);
        let is_used = used.contains(&*name) || is_operator && used.contains(ANY_OPERATOR);
        let around = function.ancestors().filter_map(|it| it.field("body").and(it.field("name")));
        let scopes = declared.descendants().filter(|it| it.is(TemplateType));
        let classes = Vec::from_iter(around.chain(scopes).map(CNode::simple_name));
        let lists = function.ancestors().take_while(|it| it.is(TemplateDeclaration)).count();
        let has_own_parameters =
            lists > declared.descendants().filter(|it| it.is(TemplateType)).count();
        if has_own_parameters {
            return is_used;
        }
        // A member of a class template has an instance for each of the class's, if it is used.
        let is_class_named = classes.iter().any(|it| used.contains(&**it));
        let instances = classes.iter().map(|it| self.symbols.count_instances(it)).max();
        let runs_unnamed = name.starts_with('~')
            || classes.contains(&name)
            || function.says(&["virtual", "override"]);
        (is_used || runs_unnamed)
            && (is_class_named || instances > Some(self.unseen.coverage.times_lowered(function)))
    }
}
