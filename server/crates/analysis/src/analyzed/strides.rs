//! How each access of a loop or a kernel walks through memory, as the user is told.

use looplens_model::{MemoryAccess, Stride};
use looplens_source::{SourceFile, Span};
use schemars::JsonSchema;
use serde::Serialize;

use super::loops::AnalyzedLoop;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StrideKind {
    Unit,
    Constant,
    Invariant,
    Indirect,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Access")]
pub struct StridedAccess {
    pub text: String,
    pub line: u32,
    pub stride: StrideKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stride_bytes: Option<i64>,
    #[serde(skip)]
    pub span: Span,
    /// Present if the walk wastes much of what the cache fetches.
    #[serde(skip)]
    pub waste: Option<WastefulStride>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WastefulStride {
    /// As an inlay hint gives it: "stride n", "gather".
    pub label: String,
    /// A predicate for the access, then what to do about it.
    pub explanation: String,
}

impl StridedAccess {
    pub fn sentence(&self) -> Option<String> {
        Some(format!("`{}` {}", self.text, self.waste.as_ref()?.explanation))
    }

    /// A place that is read and written stands once.
    pub(crate) fn in_order(mut all: Vec<Self>) -> Vec<Self> {
        all.sort_by(|a, b| (a.span, &a.text).cmp(&(b.span, &b.text)));
        all.dedup_by(|a, b| (a.span, &a.text, a.stride) == (b.span, &b.text, b.stride));
        all
    }
}

impl AnalyzedLoop {
    /// Those that no inner loop holds. One in a function that the loop calls stands at the call.
    pub fn accesses(&self, source: &SourceFile) -> Vec<StridedAccess> {
        let is_innermost = self.work.loops.len() == 1;
        let own =
            self.work.accesses.iter().filter(|access| access.within == 0).filter_map(|access| {
                let place = access.call.as_ref().unwrap_or(&access.place);
                let span = Some(Span::new(place.start, place.end))
                    .filter(|span| self.span.encloses(*span))?;
                let (stride, stride_bytes) = match access.stride() {
                    Stride::Invariant => (StrideKind::Invariant, None),
                    Stride::Unit => (StrideKind::Unit, None),
                    Stride::Constant(bytes) => (StrideKind::Constant, Some(*bytes)),
                    Stride::Symbolic(_) => (StrideKind::Constant, None),
                    Stride::Indirect => (StrideKind::Indirect, None),
                };
                let waste = waste(access, &self.work.accesses).filter(|_| is_innermost);
                let line = source.position(span.start).line;
                Some(StridedAccess {
                    text: access.text.clone(),
                    line,
                    stride,
                    stride_bytes,
                    span,
                    waste,
                })
            });
        StridedAccess::in_order(own.collect())
    }
}

fn waste(access: &MemoryAccess, all: &[MemoryAccess]) -> Option<WastefulStride> {
    const ACROSS: &str = "so each fetches a cache line for one element. Interchange the loops, or transpose the array.";
    let size = access.bytes.max(1) as i64;
    let (label, explanation) = match (access.stride(), access.record_bytes) {
        (Stride::Invariant | Stride::Unit, _) => return None,
        (Stride::Indirect, _) => {
            let is_written = all.iter().any(|other| other.writes && other.place == access.place);
            let explanation = "goes where the data say, so it is not prefetched and seldom vectorised. Sorting the indices helps.";
            (if is_written { "scatter" } else { "gather" }.into(), explanation.into())
        }
        (Stride::Constant(bytes), Some(record)) if bytes.unsigned_abs() == record => (
            format!("field: {size} of {record} bytes"),
            format!(
                "takes {size} bytes from each struct of {record}. An array for each field would be contiguous, and could be vectorised."
            ),
        ),
        (Stride::Constant(bytes @ -63..=63), _) => (
            stride_label(*bytes, size),
            format!(
                "moves {bytes} bytes each iteration, so a vector of it must be shuffled together."
            ),
        ),
        (Stride::Constant(bytes), _) => {
            (stride_label(*bytes, size), format!("moves {bytes} bytes each iteration, {ACROSS}"))
        }
        (Stride::Symbolic(Some(bytes)), _) => {
            let elements = bytes.scaled(1.0 / size as f64).pretty();
            (
                format!("stride {elements}"),
                format!("moves {elements} elements each iteration, {ACROSS}"),
            )
        }
        (Stride::Symbolic(None), _) => {
            ("stride: a row".into(), format!("moves to another row each iteration, {ACROSS}"))
        }
    };
    Some(WastefulStride { label, explanation })
}

/// In elements where that comes out even.
pub(crate) fn stride_label(bytes: i64, size: i64) -> String {
    if bytes % size == 0 {
        format!("stride {}", bytes / size)
    } else {
        format!("stride {bytes} bytes")
    }
}
