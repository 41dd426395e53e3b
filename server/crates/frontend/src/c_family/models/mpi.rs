//! What the functions of MPI read, write and do, and the names that `mpi.h` declares.

use std::sync::LazyLock;

use looplens_ir::{Exchange, IntType};
use rustc_hash::FxHashMap;

use crate::c_family::types::Kind;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Exchange(Exchange),
    /// Gives a fact about its first argument that never changes, through its second.
    Ask,
    /// Works within the process, on its arguments and the state of the library.
    Local,
    /// Must keep its place among input and output.
    Ordered,
    /// The same, and returns a `double`.
    Clock,
    Exit,
}

#[derive(Clone, Copy)]
pub struct MpiModel {
    pub action: Action,
    /// One letter for each argument.
    ///
    /// | Letter | Argument |
    /// |---|---|
    /// | `s`, `r` | a buffer that is sent, or received, in as many items as the next `n` says, of the next `t` |
    /// | `b` | the same, sent on some ranks and received on the others |
    /// | `e` | a buffer that every rank receives into, from each rank |
    /// | `S`, `R` | a buffer of another length, or that only some ranks use |
    /// | `q`, `Q` | one request, or as many as `c` says |
    /// | `v`, `p` | a value, or the rank of the other process |
    /// | `a`, `w` | an array that is read, or that may be written |
    /// | `o` | one value that is written |
    pub arguments: &'static str,
}

impl MpiModel {
    pub fn summary(self) -> &'static str {
        match self.action {
            Action::Exchange(_) => "communicates with other processes, through its buffers",
            Action::Ask | Action::Local => "sends nothing, and uses state that MPI keeps",
            Action::Ordered | Action::Clock => "keeps its place among input and output",
            Action::Exit => "never returns",
        }
    }
}

const SEND: Action = Action::Exchange(Exchange::Send);
const RECEIVE: Action = Action::Exchange(Exchange::Receive);
const MEET: Action = Action::Exchange(Exchange::Meet);
const BEGIN: Action = Action::Exchange(Exchange::Begin);
const PREPARE: Action = Action::Exchange(Exchange::Prepare);
const ACTIVATE: Action = Action::Exchange(Exchange::Activate);
const COMPLETE: Action = Action::Exchange(Exchange::Complete);
const POLL: Action = Action::Exchange(Exchange::Poll);

const FUNCTIONS: &[(Action, &str, &str)] = &[
    (SEND, "sntpvv", "Send"),
    (RECEIVE, "rntpvvo", "Recv"),
    (MEET, "sntpvv", "Ssend Bsend Rsend"),
    (MEET, "sntpvrntpvvo", "Sendrecv"),
    (MEET, "rntvvpvvo", "Sendrecv_replace"),
    (MEET, "vvvo", "Probe"),
    (MEET, "vvvoo", "Iprobe"),
    (BEGIN, "sntpvvq", "Isend Issend Ibsend Irsend"),
    (BEGIN, "rntpvvq", "Irecv"),
    (PREPARE, "sntpvvq", "Send_init Ssend_init Bsend_init Rsend_init"),
    (PREPARE, "rntpvvq", "Recv_init"),
    (ACTIVATE, "q", "Start"),
    (ACTIVATE, "cQ", "Startall"),
    (COMPLETE, "qo", "Wait"),
    (COMPLETE, "cQw", "Waitall"),
    (COMPLETE, "cQoo", "Waitany"),
    (COMPLETE, "cQoww", "Waitsome"),
    (POLL, "qoo", "Test"),
    (POLL, "cQow", "Testall"),
    (POLL, "cQooo", "Testany"),
    (POLL, "cQoww", "Testsome"),
    (Action::Exchange(Exchange::Release), "q", "Request_free Cancel"),
    (MEET, "v", "Barrier"),
    (MEET, "bntvv", "Bcast"),
    (MEET, "sRntvvv", "Reduce"),
    (MEET, "srntvv", "Allreduce Scan"),
    (MEET, "sRntvv", "Exscan"),
    (MEET, "sntRvvvv", "Gather"),
    (MEET, "sntRaavvv", "Gatherv"),
    (MEET, "Svvrntvv", "Scatter"),
    (MEET, "Saavrntvv", "Scatterv"),
    (MEET, "sntevvv", "Allgather"),
    (MEET, "sntRaavv", "Allgatherv"),
    (MEET, "Svvevvv", "Alltoall"),
    (MEET, "SaavRaavv", "Alltoallv"),
    (MEET, "SRavvv", "Reduce_scatter"),
    (MEET, "Srntvv", "Reduce_scatter_block"),
    (BEGIN, "vq", "Ibarrier"),
    (BEGIN, "bntvvq", "Ibcast"),
    (BEGIN, "sRntvvvq", "Ireduce"),
    (BEGIN, "srntvvq", "Iallreduce Iscan"),
    (BEGIN, "sRntvvq", "Iexscan"),
    (BEGIN, "sntRvvvvq", "Igather"),
    (BEGIN, "Svvrntvvq", "Iscatter"),
    (BEGIN, "sntevvvq", "Iallgather"),
    (BEGIN, "sntRaavvq", "Iallgatherv"),
    (BEGIN, "Svvevvvq", "Ialltoall"),
    (BEGIN, "SaavRaavvq", "Ialltoallv"),
    (Action::Ask, "vo", "Comm_rank Comm_size"),
    (Action::Local, "vo", "Type_size Group_size Group_rank Comm_group"),
    (Action::Local, "avo", "Get_count"),
    (Action::Local, "vvw", "Dims_create"),
    (Action::Local, "vvvw", "Cart_coords"),
    (Action::Local, "vao", "Cart_rank"),
    (Action::Local, "vvvoo", "Cart_shift"),
    (Action::Local, "wo", "Get_processor_name"),
    (Action::Ordered, "vvo", "Type_contiguous Comm_create"),
    (Action::Ordered, "vvvvo", "Type_vector"),
    (Action::Ordered, "vaaavvo", "Type_create_subarray"),
    (Action::Ordered, "o", "Type_commit Type_free Comm_free Group_free Initialized Finalized"),
    (Action::Ordered, "vo", "Comm_dup"),
    (Action::Ordered, "vvvo", "Comm_split"),
    (Action::Ordered, "vvaavo", "Cart_create"),
    (Action::Ordered, "ww", "Init"),
    (Action::Ordered, "wwvo", "Init_thread"),
    (Action::Ordered, "", "Finalize"),
    (Action::Clock, "", "Wtime Wtick"),
    (Action::Exit, "vv", "Abort"),
];

pub fn find(name: &str) -> Option<MpiModel> {
    static MODELS: LazyLock<FxHashMap<&str, MpiModel>> = LazyLock::new(|| {
        let rows = FUNCTIONS.iter().flat_map(|&(action, arguments, names)| {
            names.split(' ').map(move |name| (name, MpiModel { action, arguments }))
        });
        rows.collect()
    });
    MODELS.get(name.strip_prefix("MPI_")?).copied()
}

/// No type of the language's own is signed and wraps, so overloads tell a handle from a number.
pub const HANDLE: Kind = Kind::Int(IntType { bits: 64, signed: true, wraps: true });
pub const NULL_PROCESS: &str = "MPI_PROC_NULL";
pub const HANDLE_TYPES: &str = "Comm Datatype Op Request Group Info Win File Errhandler Message";
pub const LONG_TYPES: &str = "Offset Count";

/// By the bytes in an item.
pub const DATATYPES: &[(i128, &str)] = &[
    (1, "BYTE PACKED CHAR SIGNED_CHAR UNSIGNED_CHAR INT8_T UINT8_T C_BOOL CXX_BOOL"),
    (2, "SHORT UNSIGNED_SHORT INT16_T UINT16_T"),
    (4, "INT UNSIGNED FLOAT INT32_T UINT32_T"),
    (8, "DOUBLE LONG UNSIGNED_LONG LONG_LONG LONG_LONG_INT UNSIGNED_LONG_LONG INT64_T UINT64_T"),
    (8, "2INT FLOAT_INT C_FLOAT_COMPLEX C_COMPLEX"),
    (16, "LONG_DOUBLE DOUBLE_INT LONG_INT C_DOUBLE_COMPLEX DOUBLE_COMPLEX CXX_DOUBLE_COMPLEX"),
];

pub const HANDLES: &str = "COMM_WORLD COMM_SELF COMM_NULL REQUEST_NULL DATATYPE_NULL OP_NULL \
    INFO_NULL GROUP_NULL GROUP_EMPTY SUM PROD MAX MIN MAXLOC MINLOC LAND LOR LXOR BAND BOR BXOR";
pub const INTEGERS: &str = "ANY_SOURCE ANY_TAG PROC_NULL ROOT UNDEFINED ORDER_C ORDER_FORTRAN \
    THREAD_SINGLE THREAD_FUNNELED THREAD_SERIALIZED THREAD_MULTIPLE MAX_PROCESSOR_NAME \
    MAX_ERROR_STRING BSEND_OVERHEAD";
/// Pointers that stand for no memory.
pub const NO_MEMORY: &str = "STATUS_IGNORE STATUSES_IGNORE IN_PLACE";
