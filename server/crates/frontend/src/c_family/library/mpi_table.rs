//! What the functions of MPI read, write and do, and the names that `mpi.h` declares.

use std::sync::LazyLock;

use looplens_ir::Exchange;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Does {
    Exchange(Exchange),
    /// Gives a fact about its first argument that never changes, through its second.
    Ask,
    /// Works within the process, on its arguments alone.
    Local,
    /// Must keep its place among input and output.
    Ordered,
    /// The same, and returns a `double`.
    Clock,
    Exit,
}

#[derive(Clone, Copy)]
pub(super) struct Model {
    pub does: Does,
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

const SEND: Does = Does::Exchange(Exchange::Send);
const RECEIVE: Does = Does::Exchange(Exchange::Receive { may_signal: true });
const MEET: Does = Does::Exchange(Exchange::Meet);
const BEGIN: Does = Does::Exchange(Exchange::Begin);
const PREPARE: Does = Does::Exchange(Exchange::Prepare);
const ACTIVATE: Does = Does::Exchange(Exchange::Activate);
const COMPLETE: Does = Does::Exchange(Exchange::Complete);
const POLL: Does = Does::Exchange(Exchange::Poll);

const FUNCTIONS: &[(Does, &str, &str)] = &[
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
    (Does::Exchange(Exchange::Release), "q", "Request_free Cancel"),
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
    (Does::Ask, "vo", "Comm_rank Comm_size"),
    (Does::Local, "vo", "Type_size Group_size Group_rank Comm_group"),
    (Does::Local, "avo", "Get_count"),
    (Does::Local, "vvw", "Dims_create"),
    (Does::Local, "vvvw", "Cart_coords"),
    (Does::Local, "vao", "Cart_rank"),
    (Does::Local, "vvvoo", "Cart_shift"),
    (Does::Local, "wo", "Get_processor_name"),
    (Does::Ordered, "vvo", "Type_contiguous Comm_create"),
    (Does::Ordered, "vvvvo", "Type_vector"),
    (Does::Ordered, "vaaavvo", "Type_create_subarray"),
    (Does::Ordered, "o", "Type_commit Type_free Comm_free Group_free Initialized Finalized"),
    (Does::Ordered, "vo", "Comm_dup"),
    (Does::Ordered, "vvvo", "Comm_split"),
    (Does::Ordered, "vvaavo", "Cart_create"),
    (Does::Ordered, "ww", "Init"),
    (Does::Ordered, "wwvo", "Init_thread"),
    (Does::Ordered, "", "Finalize"),
    (Does::Clock, "", "Wtime Wtick"),
    (Does::Exit, "vv", "Abort"),
];

pub(super) fn function(name: &str) -> Option<Model> {
    static MODELS: LazyLock<FxHashMap<&str, Model>> = LazyLock::new(|| {
        let rows = FUNCTIONS.iter().flat_map(|&(does, arguments, names)| {
            names.split(' ').map(move |name| (name, Model { does, arguments }))
        });
        rows.collect()
    });
    MODELS.get(name.strip_prefix("MPI_")?).copied()
}

pub(super) const HANDLE_TYPES: &str =
    "Comm Datatype Op Request Group Info Win File Errhandler Message";
pub(super) const LONG_TYPES: &str = "Aint Offset Count";

/// By the bytes in an item.
pub(super) const DATATYPES: &[(i128, &str)] = &[
    (1, "BYTE PACKED CHAR SIGNED_CHAR UNSIGNED_CHAR INT8_T UINT8_T C_BOOL CXX_BOOL"),
    (2, "SHORT UNSIGNED_SHORT INT16_T UINT16_T"),
    (4, "INT UNSIGNED FLOAT INT32_T UINT32_T"),
    (8, "DOUBLE LONG UNSIGNED_LONG LONG_LONG LONG_LONG_INT UNSIGNED_LONG_LONG INT64_T UINT64_T"),
    (8, "2INT FLOAT_INT C_FLOAT_COMPLEX C_COMPLEX"),
    (16, "LONG_DOUBLE DOUBLE_INT LONG_INT C_DOUBLE_COMPLEX DOUBLE_COMPLEX CXX_DOUBLE_COMPLEX"),
];
pub(super) const HANDLES: &str = "COMM_WORLD COMM_SELF COMM_NULL REQUEST_NULL DATATYPE_NULL OP_NULL INFO_NULL GROUP_NULL GROUP_EMPTY SUM PROD MAX MIN MAXLOC MINLOC LAND LOR LXOR BAND BOR BXOR";
pub(super) const INTEGERS: &str = "ANY_SOURCE ANY_TAG PROC_NULL ROOT UNDEFINED ORDER_C ORDER_FORTRAN THREAD_SINGLE THREAD_FUNNELED THREAD_SERIALIZED THREAD_MULTIPLE MAX_PROCESSOR_NAME MAX_ERROR_STRING BSEND_OVERHEAD";
/// Pointers that stand for no memory.
pub(super) const NO_MEMORY: &str = "STATUS_IGNORE STATUSES_IGNORE IN_PLACE";

/// With one of these, a process can tell in which order others sent their messages.
pub(super) const SIDE_CHANNELS: &str = "MPI_ANY_SOURCE MPI_Rsend MPI_Irsend MPI_Rsend_init MPI_Iprobe MPI_Win MPI_File MPI_Put MPI_Get fopen open ofstream fstream system";
