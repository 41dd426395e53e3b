//! The first part of a new header. Whatever else the old one did there moves before the loop.

use looplens_ir::syntax::c_family::Irregularities;
use looplens_source::Span;
use looplens_source::c_text::{occurrences, tokens};

use super::{LoopHeader, declaration};
use crate::c_family::draft::Draft;
use crate::fix::Refusal;
use crate::text::enclosed;

impl LoopHeader<'_> {
    /// What a new header has before the `=` of its counter: `size_t i`, or `i`.
    pub(super) fn counter_declaration(
        &self,
        irregular: &Irregularities,
    ) -> Result<String, Refusal> {
        let (c_loop, name) = (self.c_loop, self.name);
        if self.counting.declares_counter {
            let written = c_loop.text(&self.counting.header)?.split_once('(');
            let written = written.and_then(|(_, inside)| inside.split_once('='));
            // A start that is computed anew could give `auto` another type.
            let is_plain = |text: &&str| {
                occurrences(text.as_bytes(), name).count() == 1
                    && occurrences(text.as_bytes(), "auto").next().is_none()
                    && !text.contains(['/', '\n'])
            };
            return Ok(match written.map(|(declared, _)| declared.trim()).filter(is_plain) {
                Some(declared) => declared.to_owned(),
                None => declaration(self.counter_type()?, name),
            });
        }
        let is_declared_anew =
            (irregular.is_captured || self.is_outer_iterator()) && !self.is_live();
        Ok(if is_declared_anew {
            declaration(&c_loop.type_of(name), name)
        } else {
            name.to_owned()
        })
    }

    /// Moves before the loop what the header does besides setting the counter, and gives the rest.
    pub(super) fn initialisation(
        &self,
        draft: &mut Draft,
        irregular: &Irregularities,
    ) -> Result<String, Refusal> {
        let (c_loop, name) = (self.c_loop, self.name);
        let start = self.counting.start.as_ref().map(|site| c_loop.text(site)).transpose()?;
        let whole = irregular.initialisation.as_ref().map(|site| c_loop.text(site)).transpose()?;
        let declared = self.counter_declaration(irregular)?;
        draft.shadows |= declared != name && (whole.is_some() || !self.counting.declares_counter);
        if let Some(whole) = whole {
            if let Some(own) = with_equals(whole, name).filter(|_| !c_loop.plan.hoists_start) {
                return Ok(own);
            }
            draft.needs_scope |= declares(whole);
            let stays = !self.is_live() && !irregular.is_captured;
            if let Some((own, rest)) = split_off_counter(whole, name).filter(|_| stays) {
                draft.prologue.push(format!("{rest};"));
                return Ok(own);
            }
            draft.prologue.push(format!("{whole};"));
        } else if let Some(start) = start {
            let start = match self.hoists_start() {
                true => self.hoist(draft, start),
                false => start.to_owned(),
            };
            if self.is_live() {
                draft.prologue.push(format!("{name} = {start};"));
            }
            return Ok(format!("{declared} = {start}"));
        } else if let Some(constant) = self.constant_declared_just_before() {
            return Ok(format!("{declared} = {constant}"));
        }
        Ok(format!("{declared} = {}", self.hoist(draft, name)))
    }

    /// The `0` of an `int i = 0;` that is the statement before the loop.
    fn constant_declared_just_before(&self) -> Option<String> {
        let (c_loop, source) = (self.c_loop, self.c_loop.source);
        let declared = c_loop.editable(&c_loop.unit.variable(c_loop.counter()?).site).ok()?;
        let between = source.bytes().get(declared.end..c_loop.span().start)?;
        let words: Vec<_> = tokens(between).take(4).map(|(_, it)| &between[it.range()]).collect();
        let is_static = c_loop.mentions(c_loop.line_at(declared.start), "static");
        match words[..] {
            [b"=", value, b";"] if value[0].is_ascii_digit() && !is_static => {
                String::from_utf8(value.to_vec()).ok()
            }
            _ => None,
        }
    }

    pub(super) fn hoist(&self, draft: &mut Draft, value: &str) -> String {
        let first = draft.fresh_name(self.c_loop, self.name, "first");
        // The sum makes a pointer of an array, and drops a `restrict`.
        let of_pointer =
            self.c_loop.type_like(&format!("{} + 0", enclosed(value, value != self.name)));
        let ty = self.c_loop.form.counter_type.as_deref().unwrap_or(&of_pointer);
        draft.prologue.push(format!("{} = {value};", declaration(ty, &first)));
        first
    }
}

/// Whether an initialisation opens with anything but `name =`.
pub(super) fn declares(initialisation: &str) -> bool {
    let second = tokens(initialisation.as_bytes()).nth(1);
    second.is_none_or(|(_, span)| &initialisation[span.range()] != "=")
}

/// `int i = 0` for `int i{}`, `int i{0}`, `int i(0)` or `int i = {0}`.
fn with_equals(initialisation: &str, counter: &str) -> Option<String> {
    let name = occurrences(initialisation.as_bytes(), counter).next()?;
    let (declared, rest) = initialisation.split_at(name.end);
    let list = rest.trim().trim_start_matches('=').trim_start();
    let value = list.strip_prefix(['{', '('])?.strip_suffix(['}', ')'])?.trim();
    let is_alone =
        name.start > 0 && !declared.contains(['=', '(']) && !initialisation.contains([',', '/']);
    is_alone.then(|| format!("{declared} = {}", if value.is_empty() { "0" } else { value }))
}

/// Splits `int i = 0, n = f()` into `int i = 0` and `int n = f()`, if the counter comes first,
/// starts at a constant and plays no part in the rest.
fn split_off_counter(initialisation: &str, counter: &str) -> Option<(String, String)> {
    let mut uses = occurrences(initialisation.as_bytes(), counter);
    let (Span { start, end }, None) = (uses.next()?, uses.next()) else { return None };
    let (value, rest) = initialisation[end..].trim_start().strip_prefix('=')?.split_once(',')?;
    let ty = &initialisation[..start];
    let is_plain_type = ty.chars().all(|c| c.is_alphanumeric() || " _:".contains(c));
    (is_plain_type && value.trim().parse::<i64>().is_ok()).then(|| {
        (format!("{ty}{counter} = {}", value.trim()), format!("{ty}{}", rest.trim_start()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_counter_that_stands_apart_is_split_off() {
        let parts = ("size_t i = 0".to_owned(), "size_t n = f(a, b)".to_owned());
        assert_eq!(split_off_counter("size_t i=0, n = f(a, b)", "i"), Some(parts));
        assert_eq!(split_off_counter("i = 0, k = i", "i"), None);
        assert_eq!(split_off_counter("k = 1, i = 0, n = 2", "i"), None);
        assert_eq!(split_off_counter("int i = k, k = 2", "i"), None);
    }
}
