//! Rewrites an OpenCL kernel with vector types: across neighbouring work-items, or along a loop.

mod expression;
mod merge;
mod vector_loop;
mod writer;

use std::sync::Arc;

use looplens_source::{Edit, SourceFile};

pub use self::merge::{LaunchSize, merge_items};
pub use self::vector_loop::vectorize_loop;
use crate::fix::{Fix, FixKind, Title};

const SAME_LAUNCH: &str = "the launch stays as it is";

fn fix(source: &Arc<SourceFile>, edit: Edit, title: Title, follow_up: Option<&str>) -> Fix {
    let writes = |word: &[u8], text: &[u8]| text.windows(word.len()).any(|window| window == word);
    let needs_doubles = writes(b"double4", &edit.replacement) && !writes(b"double", source.bytes());
    let doubles = "A constant without the suffix `f` makes this compute in `double`, which the device must support.";
    let steps: Vec<_> = follow_up.into_iter().chain(needs_doubles.then_some(doubles)).collect();
    let follow_up = (!steps.is_empty()).then(|| steps.join(" "));
    Fix { follow_up, ..Fix::new(FixKind::OpenclVector, title, source, vec![edit]) }
}
