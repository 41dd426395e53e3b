//! What is known about one MPI call.

use looplens_rewrite::Fix;
use looplens_source::Span;

/// A call that passes a message.
#[derive(Debug)]
pub struct AnalyzedCall {
    pub span: Span,
    /// `MPI_Send`
    pub name: String,
    pub function: String,
    /// For a blocking send or receive: the statements that could run while it is in flight.
    pub independent: Vec<Span>,
    /// What ends those, as a clause: "line 12 writes halo[i]".
    pub obstacle: Option<String>,
    pub fix: Option<Fix>,
    /// Why a blocking send or receive has no fix.
    pub no_fix: Option<String>,
}

impl AnalyzedCall {
    /// For a blocking send or receive: "MPI_Send could overlap 2 statements".
    pub fn summary(&self) -> String {
        match (&self.fix, self.independent.len()) {
            (None, _) => format!("{} blocks", self.name),
            (_, 0) => format!("{} has nothing to overlap", self.name),
            (_, 1) => format!("{} could overlap 1 statement", self.name),
            (_, count) => format!("{} could overlap {count} statements", self.name),
        }
    }

    /// The fix, or as a clause why there is none.
    pub fn fix(&self) -> Result<&Fix, &str> {
        let other_kind = "only MPI_Send and MPI_Recv can be made persistent";
        self.fix.as_ref().ok_or(self.no_fix.as_deref().unwrap_or(other_kind))
    }
}
