//! How a loop is written, for the code that rewrites it. The analysis only passes over the hidden ones.

pub mod c_family;
pub mod message;
pub mod rust;

use serde::Serialize;

use crate::{Name, Site};

#[derive(Debug, Default, Serialize)]
pub enum Form {
    /// Nothing can be rewritten.
    #[default]
    None,
    /// The loop models something, or is a copy of one that stands elsewhere. It gets no verdict.
    Hidden,
    CFamily(Box<c_family::LoopForm>),
    Rust(Box<rust::LoopForm>),
}

impl Form {
    /// The statements of the loop's body, if one of them is a loop, or in C a declaration.
    pub fn parts(&self) -> &[Part] {
        match self {
            Self::CFamily(form) => &form.parts,
            Self::Rust(form) => form.body.as_ref().map_or(&[], |body| &body.parts),
            Self::None | Self::Hidden => &[],
        }
    }
}

/// One statement of a loop's body, as it is written.
#[derive(Debug, Serialize)]
pub struct Part {
    pub site: Site,
    pub kind: PartKind,
    pub declares: Vec<Name>,
    /// The earlier parts whose names it uses, by position.
    pub needs: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum PartKind {
    Loop,
    /// It declares what must exist only once: a static, a type, a function.
    Item,
    Other,
}

impl Part {
    /// Adds a part. `uses` says whether its text has a name.
    pub fn push(
        parts: &mut Vec<Part>,
        site: Site,
        kind: PartKind,
        declares: Vec<Name>,
        uses: impl Fn(&str) -> bool,
    ) {
        let needs = (0..parts.len()).filter(|at| parts[*at].declares.iter().any(|it| uses(it)));
        parts.push(Part { site, kind, declares, needs: needs.collect() });
    }
}
