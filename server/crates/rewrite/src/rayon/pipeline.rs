//! A chain of method calls, and whether rustfmt's default rules keep it on one line.

const MAX_WIDTH: usize = 100;
const MAX_CHAIN_WIDTH: usize = 60;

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

    pub fn then_any(mut self, link: Option<String>) -> Self {
        self.links.extend(link);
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

    pub fn fits_one_line(&self, column: usize) -> bool {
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
