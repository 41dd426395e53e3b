//! What an attribute says, in each build that `cfg_attr` can choose.

use super::kind::Syntax;
use super::node::Ast;

/// The compiler's attributes that change nothing that the code does, or that are read by name.
const INERT: &str = "allow warn deny forbid expect deprecated must_use doc inline cold \
    track_caller target_feature instruction_set repr non_exhaustive automatically_derived \
    no_mangle export_name link_section link link_name link_ordinal no_link used unsafe \
    ignore should_panic coverage path macro_use macro_export collapse_debuginfo \
    global_allocator panic_handler proc_macro proc_macro_derive proc_macro_attribute \
    stable unstable";
/// The first segments of the attributes that belong to tools.
const TOOLS: [&str; 5] = ["rustfmt", "clippy", "diagnostic", "rust_analyzer", "miri"];

/// `#[path(arguments)]`
#[derive(Clone, Debug)]
pub struct Attribute<'a> {
    pub path: Vec<&'a str>,
    arguments: &'a [Ast],
}

/// The parts of a token tree between its commas.
fn listed(tokens: &[Ast]) -> impl Iterator<Item = Attribute<'_>> {
    let inside = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
    inside.split(|token| token.text() == ",").filter(|part| !part.is_empty()).map(|part| {
        let path = part.iter().take_while(|it| it.kind != Syntax::TokenTree && it.text() != "=");
        let arguments = part.last().and_then(|last| last.of_kind(Syntax::TokenTree));
        Attribute {
            path: path.map(Ast::text).filter(|text| *text != "::").collect(),
            arguments: arguments.map_or(&[], |tree| &tree.children),
        }
    })
}

impl<'a> Attribute<'a> {
    pub fn is(&self, name: &str) -> bool {
        self.path == [name]
    }

    /// The paths between its brackets, as those of `derive`.
    pub fn arguments(&self) -> impl Iterator<Item = Vec<&'a str>> + use<'a> {
        listed(self.arguments).map(|argument| argument.path)
    }

    /// It is no macro, and takes nothing out of a build.
    pub fn is_inert(&self) -> bool {
        match self.path[..] {
            [name] => INERT.split(' ').any(|known| known == name),
            _ => self.path.first().is_some_and(|tool| TOOLS.contains(tool)),
        }
    }

    fn unwrapped(self) -> Vec<Self> {
        match self.is("cfg_attr") {
            true => listed(self.arguments).skip(1).flat_map(Self::unwrapped).collect(),
            false => vec![self],
        }
    }
}

/// These are for a node of the kind `attribute`.
impl Ast {
    /// Itself, or all that a `cfg_attr` may turn into.
    pub fn meanings(&self) -> Vec<Attribute<'_>> {
        let path = self.first().map(Ast::segments).unwrap_or_default();
        let arguments = self.field("arguments").map_or(&[][..], |tree| &tree.children);
        Attribute { path, arguments }.unwrapped()
    }

    /// It takes what it stands on out of some builds.
    pub fn is_condition(&self) -> bool {
        self.text().starts_with("cfg") && self.meanings().iter().any(|it| it.is("cfg"))
    }

    pub fn is_inert(&self) -> bool {
        self.meanings().iter().all(Attribute::is_inert)
    }
}
