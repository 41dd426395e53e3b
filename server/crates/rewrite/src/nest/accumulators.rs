//! Keeps an accumulator in the cell that it is stored to, so that each iteration has its own.

use looplens_depend::StoredScalar;
use looplens_ir::{Expr, Loop, Node, Place, Site, Statement, ValueType, VariableId};
use looplens_source::c_text::tokens;
use looplens_source::{Edit, Span};

use super::BandText;
use crate::fix::{Refusal, refuse};
use crate::text::words;

impl BandText<'_> {
    /// Edits within the parts that set, update and store the accumulator.
    pub(super) fn accumulate_in_place(
        &self,
        accumulator: &StoredScalar,
    ) -> Result<Vec<Edit>, Refusal> {
        let variable = self.unit.variable(accumulator.variable);
        let (name, start) = (&variable.name, self.parts()[accumulator.start].site.span);
        let text = self.source.slice(accumulator.cell.span);
        let hidden = self.declared_in(self.proof.band[1]);
        let picking = accumulator.cell_variables.iter().map(|id| self.unit.variable(*id));
        let mut used = words(text).into_iter().chain(picking.map(|it| it.name.to_string()));
        if let Some(other) = used.find(|word| hidden.contains(word)) {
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
        // The cell may be a `long long` for a `long`, which a template takes for another type.
        let is_cpp = self.unit.syntax.of_c_loop(self.proof.band[0]).is_some_and(|it| it.is_cpp);
        let is_argument = |site: &Site| {
            let (before, after) = self.source.bytes().split_at(site.span.start);
            before.trim_ascii_end().ends_with(b",")
                || after[name.len()..].trim_ascii_start().starts_with(b",")
        };
        if is_cpp
            && matches!(variable.ty, ValueType::Int(int) if int.bits == 64)
            && uses.iter().any(is_argument)
        {
            return refuse(format!(
                "{name} is passed to a function, and its cell may have another type"
            ));
        }
        self.check_all_are_replaced(name, start, &uses)?;
        let mut edits: Vec<_> =
            uses.iter().map(|site| Edit::replace(site.span, cell.clone())).collect();
        if start.encloses(variable.site.span) {
            let head = self.up_to_value(start, variable.site.span)?;
            if !self.source.slice(Span::new(variable.site.span.end, head.end)).contains(&b':') {
                edits.push(Edit::replace(head, [text, b" ="].concat()));
                return Ok(edits);
            }
            // In Rust the written type may be all that gives the array its own.
            edits.push(Edit::replace(Span::new(start.start, variable.site.span.start), "let "));
        }
        // The variable stays in use, or the compiler would warn of it.
        let indentation = self.source.indentation(start.start);
        let store = [self.line_end(), indentation, text, b" = ", name.as_bytes(), b";"];
        edits.push(Edit::insert(start.end, store.concat()));
        Ok(edits)
    }

    /// The name may also stand where nothing is read, as in `sizeof`, or where no cell can stand: in a
    /// format string, or for a field of the same name.
    fn check_all_are_replaced(
        &self,
        name: &str,
        start: Span,
        uses: &[Site],
    ) -> Result<(), Refusal> {
        let (is_rust, end) =
            (self.unit.syntax.of_rust_loop(self.proof.band[0]).is_some(), self.span().end);
        let rest = self.source.slice(Span::new(start.end, end));
        let marks = Vec::from_iter(tokens(rest).map(|(_, span)| &rest[span.range()]));
        let mut open = Vec::new();
        let is_field = |marks: &[&[u8]]| {
            match marks[0] {
                b"(" | b"[" | b"{" => open.push(marks[0] == b"{"),
                b")" | b"]" | b"}" => drop(open.pop()),
                _ => {}
            }
            matches!(marks, [b"{" | b",", own, b"}" | b","] if *own == name.as_bytes())
                && open.last() == Some(&true)
        };
        let is_formatted = ["}", ":"]
            .iter()
            .any(|it| String::from_utf8_lossy(rest).contains(&format!("{{{name}{it}")));
        let mentions = words(rest).iter().filter(|word| *word == name).count();
        let known = uses.iter().filter(|site| site.span.start >= start.end).count();
        if mentions > known || is_rust && (is_formatted || marks.windows(3).any(is_field)) {
            return refuse(format!(
                "{name} must be kept in an array, and is used where that cannot stand"
            ));
        }
        Ok(())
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
fn uses_of(ir_loop: &Loop, variable: VariableId) -> Vec<Site> {
    let mut sites = Vec::new();
    Node::walk_iteration(ir_loop, &mut |node| match node {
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
