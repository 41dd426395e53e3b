//! Adds to a pragma the clauses whose absence is a race.

use std::sync::Arc;

use looplens_depend::{Finding, Race};
use looplens_ir::{Unit, VariableId};
use looplens_source::c_text::{occurrences, tokens};
use looplens_source::{Edit, FileEdit, SourceFile, Span};

use super::clauses::{reduction, sharing};
use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::fix::{Fix, FixKind};

/// A variable that gets a new role must leave these.
const SHARING_CLAUSES: [&str; 4] = ["shared", "private", "firstprivate", "lastprivate"];

/// One fix for all the clauses that a loop's pragma lacks, if clauses alone will do.
/// Its one edit replaces the pragma.
pub fn mend_directive(source: &Arc<SourceFile>, unit: &Unit, finding: &Finding) -> Option<Fix> {
    let c_loop = CLoop::new(source, unit, finding).ok()?;
    let missing: Vec<VariableId> = finding.races.iter().filter_map(Race::missing_clause).collect();
    let mut draft = Draft::new(&c_loop).ok()?;
    sharing::add(&c_loop, &mut draft, |variable| missing.contains(&variable)).ok()?;
    for found in &c_loop.plan.reductions {
        if found.variable().is_some_and(|id| missing.contains(&id)) {
            reduction::add(&c_loop, &mut draft, found).ok()?;
        }
    }
    let site = &c_loop.ir_loop.directive.as_ref()?.site;
    let pragma = c_loop.text(site).ok()?.strip_prefix('#')?;
    if draft.clauses.is_empty() || !draft.edits.is_empty() || !draft.tests.is_empty() {
        return None;
    }

    let code = &pragma[..tokens(pragma.as_bytes()).last()?.1.end];
    let names = missing.iter().map(|id| &*unit.variable(*id).name);
    let kept = names.fold(code.to_owned(), |pragma, name| without_variable(&pragma, name));
    let clauses = draft.clauses.join(" ");
    let span = Span::new(site.span.start, site.span.start + 1 + code.len());
    let edit = Edit::replace(span, format!("#{kept} {clauses}"));
    let risks = c_loop.plan.risks_of_roles(&missing);
    let remark = if risks.iter().next().is_some() { " (rounding may change)" } else { "" };
    Some(Fix {
        kind: FixKind::Openmp,
        title: format!("Add {clauses}{remark}"),
        safety: risks.safety(),
        files: vec![FileEdit { source: source.clone(), edits: vec![edit] }],
        follow_up: None,
        flags_to_add: Vec::new(),
    })
}

fn without_variable(pragma: &str, variable: &str) -> String {
    let clauses = SHARING_CLAUSES.iter().flat_map(|clause| occurrences(pragma.as_bytes(), clause));
    for keyword in clauses {
        let list = pragma[keyword.end..].trim_start().strip_prefix('(');
        let Some((list, rest)) = list.and_then(|list| list.split_once(')')) else { continue };
        let is_kept = |item: &&str| occurrences(item.as_bytes(), variable).next().is_none();
        let kept: Vec<_> = list.split(',').filter(is_kept).collect();
        if kept.len() < list.split(',').count() {
            let shorter = match kept.is_empty() {
                true => format!("{}{rest}", pragma[..keyword.start].trim_end_matches([' ', ','])),
                false => {
                    format!("{}({}){rest}", &pragma[..keyword.end], kept.join(",").trim_start())
                }
            };
            return without_variable(&shorter, variable);
        }
    }
    pragma.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_leaves_the_clauses_that_contradict_its_new_role() {
        let pragma = "omp for default(shared) shared(t, a, tt), private(t) if(t)";
        assert_eq!(without_variable(pragma, "t"), "omp for default(shared) shared(a, tt) if(t)");
    }
}
