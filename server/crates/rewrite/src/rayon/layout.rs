//! Lays a chain of method calls out, by the rules that rustfmt has by default.

use super::Subject;
use super::text::indent_rest;

const MAX_WIDTH: usize = 100;
const MAX_CHAIN_WIDTH: usize = 60;
/// A root this short keeps the first call on its line.
const TAB_WIDTH: usize = 4;

#[derive(Clone, Default)]
pub struct Pipeline {
    pub root: String,
    /// Each with its dot. One that starts with a comment has a line of its own.
    pub links: Vec<String>,
}

impl Pipeline {
    pub fn then(mut self, link: impl Into<String>) -> Self {
        self.links.push(link.into());
        self
    }

    /// As an argument of another call.
    pub fn flat(&self) -> String {
        let links = self
            .links
            .iter()
            .map(|link| if link.starts_with('.') { link.clone() } else { format!(" {link}") });
        self.root.clone() + &links.collect::<String>()
    }

    fn fits_one_line(&self, column: usize) -> bool {
        let flat = self.flat();
        let first = flat.lines().next().unwrap_or_default().chars().count();
        let leading = &self.links[..self.links.len().saturating_sub(1)];
        let is_plain = |link: &String| link.starts_with('.') && !link.contains('\n');
        leading.iter().all(is_plain)
            && self.links.last().is_none_or(|last| last.starts_with('.'))
            && !self.root.contains('\n')
            && (first <= MAX_CHAIN_WIDTH || self.links.len() < 2)
            && column + first < MAX_WIDTH
    }
}

impl Subject<'_> {
    /// The chain after `lead`, which opens its statement or is empty.
    pub(super) fn lay_out(&self, lead: &str, pipeline: &Pipeline) -> String {
        let column = self.source.position(self.form.whole.start).column as usize - 1;
        if pipeline.fits_one_line(column + lead.len()) {
            return format!("{lead}{}", pipeline.flat());
        }
        let step = self.step();
        let offset = column + lead.len() - self.indentation().len().min(column);
        let mut text = format!("{lead}{}", pipeline.root);
        for (index, link) in pipeline.links.iter().enumerate() {
            let is_joined =
                index == 0 && offset + pipeline.root.len() <= TAB_WIDTH && !link.contains('\n');
            text +=
                &if is_joined { link.clone() } else { indent_rest(&format!("\n{link}"), &step) };
        }
        text
    }

    /// `receiver.method(chain)`
    pub(super) fn lay_out_argument(&self, call: &str, pipeline: &Pipeline) -> String {
        match pipeline.fits_one_line(self.indentation().len() + call.len()) {
            true => format!("{call}({})", pipeline.flat()),
            false => {
                let argument = format!("\n{},", self.lay_out("", pipeline));
                format!("{call}({}\n)", indent_rest(&argument, &self.step()))
            }
        }
    }

    pub(super) fn braced(&self, statements: &[String]) -> String {
        format!("{{{}\n}}", indent_rest(&format!("\n{}", statements.join("\n")), &self.step()))
    }
}
