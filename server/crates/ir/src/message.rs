//! Calls that pass messages between processes, and the requests that stand for those under way.

use serde::Serialize;

use crate::{CallFormId, Expr, Name, ValueType};

#[derive(Debug, Serialize)]
pub struct Message {
    /// For the user: `MPI_Isend`.
    pub function: Name,
    pub action: Exchange,
    pub buffers: Vec<Buffer>,
    pub requests: Option<Requests>,
    /// The other process, and the value that stands for none, in a program that has that value.
    /// A transfer with no process leaves its buffers alone.
    pub optional_peer: Option<[Expr; 2]>,
    /// The other values that it reads.
    pub operands: Vec<Expr>,
    /// For a `Send` or a `Receive`: where [`crate::Unit::syntax`] has its text.
    #[serde(skip)]
    pub form: Option<CallFormId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Exchange {
    /// Returns once its buffer may be reused, and promises nothing about the receiver.
    Send,
    /// Returns once its buffers are filled.
    Receive,
    /// Any other call that is finished when it returns, and that may synchronise processes.
    Meet,
    /// Begins a transfer, which uses its buffers until its request is completed.
    Begin,
    /// Ties its buffers to a request, and uses them only after each `Activate`.
    Prepare,
    Activate,
    /// Completes the requests, or some of them.
    Complete,
    /// Completes requests if they happen to be finished, and says whether it did.
    Poll,
    /// Gives a request up, finished or not.
    Release,
}

#[derive(Debug, Serialize)]
pub struct Buffer {
    /// A pointer to its first element.
    pub start: Expr,
    pub element: ValueType,
    pub extent: Extent,
    pub is_written: bool,
    /// False where only some processes use it, as the root of a collective does.
    pub is_certain: bool,
    /// For messages: `halo`.
    pub text: Name,
}

#[derive(Debug, Serialize)]
pub enum Extent {
    /// The one object that the pointer points to.
    One,
    /// Items that lie side by side. One whose size is not a positive constant may have any layout.
    Items { count: Expr, item_bytes: Expr, element_bytes: u64 },
    /// Any elements of the array.
    Unknown,
}

/// A run of request handles in memory.
#[derive(Debug, Serialize)]
pub struct Requests {
    pub start: Expr,
    pub count: Expr,
    pub handle: ValueType,
    pub text: Name,
}

impl Message {
    /// All that the call evaluates, in a fixed order that ends with the optional peer.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let requests = self.requests.iter().flat_map(|requests| [&requests.start, &requests.count]);
        self.buffers
            .iter()
            .flat_map(Buffer::expressions)
            .chain(requests)
            .chain(&self.operands)
            .chain(self.optional_peer.iter().flatten())
    }
}

impl Buffer {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let sizes = match &self.extent {
            Extent::Items { count, item_bytes, .. } => Some([count, item_bytes]),
            Extent::One | Extent::Unknown => None,
        };
        std::iter::once(&self.start).chain(sizes.into_iter().flatten())
    }
}
