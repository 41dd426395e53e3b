//! Lets a choice between `float` and `double` pass, where no verdict can rest on it.
//!
//! With `typedef double real;` or `typedef float real;`, a loop touches the same elements. The
//! choice matters only if the file has memory of the other type too, which a `real *` could then
//! reach, or if C++ could pick another overload or specialisation by it.

use std::cell::OnceCell;

use looplens_source::Span;

use crate::c_family::models::functions::{Behaviour, find};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::text::ParsedText;
use crate::c_family::variations::{Hidden, Word, essence};

const TYPES: [&str; 2] = ["float", "double"];

pub struct Precision<'t> {
    text: &'t ParsedText,
    root: CNode<'t>,
    is_cpp: bool,
    /// For each of the types, whether it may take the other's place.
    is_free: [OnceCell<bool>; 2],
}

impl<'t> Precision<'t> {
    pub fn new(text: &'t ParsedText, root: CNode<'t>, is_cpp: bool) -> Self {
        Self { text, root, is_cpp, is_free: Default::default() }
    }

    /// Every hidden text is the shown one, at most in another precision.
    pub fn is_all_that_differs(&self, shown: &[Word], hidden: &Hidden) -> bool {
        let are_alike = |(own, other): (&&str, &&str)| match TYPES.iter().position(|it| it == other)
        {
            _ if own == other => true,
            Some(index) => {
                TYPES.contains(own) && *self.is_free[index].get_or_init(|| self.lacks(other))
            }
            None => are_twins(own, other) || are_twins(other, own),
        };
        let restricts = |text: &[Word]| text.iter().filter(|it| it.contains("restrict")).count();
        let is_alike = |text: &Vec<Word>| {
            let (own, other) = (essence(shown), essence(text));
            own.len() == other.len()
                && own.iter().zip(&other).all(are_alike)
                && restricts(text) == restricts(shown)
        };
        !hidden.is_open
            && hidden.extra.is_empty()
            && !hidden.texts.is_empty()
            && hidden.texts.iter().all(is_alike)
    }

    fn lacks(&self, keyword: &str) -> bool {
        self.text.tokens(Span::new(0, self.text.bytes.len())).all(|(span, word)| match word {
            b"template" if self.is_cpp => false,
            _ if word != keyword.as_bytes() => true,
            _ => self.root.leaf_at(span.start).is_some_and(|it| self.is_plain_value(it)),
        })
    }

    /// The type is that of a cast, a result, a local scalar, or in C a parameter.
    fn is_plain_value(&self, ty: CNode) -> bool {
        let Some(owner) = ty.parent() else { return false };
        let layers =
            Vec::from_iter(owner.fields("declarator").into_iter().flat_map(CNode::declarators));
        let is_local =
            || owner.ancestors().any(CNode::is_function) && !owner.says(&["static", "extern"]);
        !layers.iter().any(|it| {
            matches!(it.kind(), PointerDeclarator | ReferenceDeclarator | ArrayDeclarator)
        }) && match owner.kind() {
            TypeDescriptor => owner.parent().is_some_and(|it| it.is(CastExpression)),
            ParameterDeclaration => !self.is_cpp,
            FunctionDefinition => true,
            Declaration => is_local() || layers.iter().any(|it| it.is(FunctionDeclarator)),
            _ => false,
        }
    }
}

/// `0.5f` and `0.5`, or `sqrtf` and `sqrt`.
fn are_twins(single: &str, double: &str) -> bool {
    let is_mathematics = || find(double).is_some_and(|it| it.behaviour == Behaviour::Mathematics);
    single.strip_suffix(['f', 'F']) == Some(double) && (double.contains('.') || is_mathematics())
}
