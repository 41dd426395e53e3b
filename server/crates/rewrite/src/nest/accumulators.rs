//! Keeps an accumulator in the cell that it is stored to, so that each iteration has its own.

use looplens_depend::Accumulator;
use looplens_ir::{Expr, Loop, Node, Place, Site, Statement, VariableId};
use looplens_source::c_text::tokens;
use looplens_source::{Edit, Span};

use super::{Nest, words};
use crate::Refusal;
use crate::openmp::refuse;

impl Nest<'_> {
    /// Edits within the parts that set, update and store the accumulator.
    pub(super) fn accumulate_in_place(
        &self,
        accumulator: &Accumulator,
    ) -> Result<Vec<Edit>, Refusal> {
        let variable = self.unit.variable(accumulator.variable);
        let (name, start) = (&variable.name, self.parts()[accumulator.start].site.span);
        let text = self.source.slice(accumulator.cell.span);
        let hidden = self.declared_in(self.proof.band[1]);
        if let Some(other) = words(text).into_iter().find(|word| hidden.contains(word)) {
            return refuse(format!(
                "{name} would be kept in a cell that uses {other}, and the inner loop declares another"
            ));
        }
        let cell = if text.starts_with(b"*") { [b"(", text, b")"].concat() } else { text.to_vec() };
        let mut uses = uses_of(self.proof.band[0], accumulator.variable);
        uses.retain(|site| !start.encloses(site.span));
        let is_spelled =
            |site: &Site| site.verbatim && self.source.slice(site.span) == name.as_bytes();
        if !accumulator.cell.verbatim || !uses.iter().all(is_spelled) {
            return refuse(format!("a macro uses {name}, which must be kept in an array"));
        }
        let mut edits: Vec<_> =
            uses.iter().map(|site| Edit::replace(site.span, cell.clone())).collect();
        edits.push(match start.encloses(variable.site.span) {
            true => {
                Edit::replace(self.up_to_value(start, variable.site.span)?, [text, b" ="].concat())
            }
            // The variable stays in use, or the compiler would warn of it.
            false => {
                let indentation = self.source.indentation(start.start);
                let store = [self.line_end(), indentation, text, b" = ", name.as_bytes(), b";"];
                Edit::insert(start.end, store.concat())
            }
        });
        Ok(edits)
    }

    /// From the start of a declaration through its `=`.
    fn up_to_value(&self, declaration: Span, name: Span) -> Result<Span, Refusal> {
        let rest = self.source.slice(Span::new(name.end, declaration.end));
        let marks: Vec<_> = tokens(rest).map(|(_, span)| (&rest[span.range()], span)).collect();
        let equals = marks.iter().position(|(mark, _)| *mark == b"=");
        match equals.filter(|at| (*at == 0 || marks[0].0 == b":") && marks[at + 1].0 != b"{") {
            Some(at) => Ok(Span::new(declaration.start, name.end + marks[at].1.end)),
            None => refuse(format!(
                "{} must be given its first value with a plain `=`",
                self.source.text(name)
            )),
        }
    }
}

/// The sites at which the loop names a variable directly.
fn uses_of(repeated: &Loop, variable: VariableId) -> Vec<Site> {
    let mut sites = Vec::new();
    Node::walk_iteration(repeated, &mut |node| match node {
        Node::Expr(Expr::Load(access)) if access.place == Place::Variable(variable) => {
            sites.push(access.site)
        }
        Node::Statement(
            Statement::Assign { target, .. } | Statement::Accumulate { target, .. },
        ) if target.place == Place::Variable(variable) => sites.push(target.site),
        _ => {}
    });
    sites.sort_by_key(|site| site.span);
    sites.dedup();
    sites
}
