//! How the MPI library in this process lays out its handles and statuses, and questions to it.

use std::mem::transmute;
use std::sync::OnceLock;

use crate::system::{function, symbol};

/// Any argument. An `int` has rubbish above its low half.
pub type Word = usize;
/// Room for any library's `MPI_Status`.
pub type Status = [u64; 4];

/// Calls a function of the library with words.
macro_rules! ask {
    ($name:literal, $($argument:expr),*) => {{
        static ADDRESS: OnceLock<usize> = OnceLock::new();
        let address = *ADDRESS.get_or_init(|| function(concat!($name, "\0")));
        // SAFETY: the callers pass what MPI specifies, and handles that it has just accepted.
        unsafe {
            transmute::<usize, extern "C" fn($(ask!(@word $argument)),*) -> i32>(address)($($argument as Word),*)
        }
    }};
    (@word $argument:expr) => { Word };
}

#[derive(Clone, Copy)]
pub enum Library {
    /// Handles are pointers.
    OpenMpi { world: Word },
    /// Handles are integers. Intel MPI, MVAPICH and Cray's keep to the same layout.
    Mpich,
}

/// What a status says of a receive.
pub struct Arrival {
    pub source: i32,
    pub tag: i32,
    pub bytes: u64,
}

/// Reads the program's memory, where it has told MPI that a value lies.
pub fn read<T: Copy>(array: Word, index: usize) -> T {
    // SAFETY: MPI reads or writes the same element in the same call.
    unsafe { (array as *const T).add(index).read_unaligned() }
}

impl Library {
    pub fn detect() -> Option<Self> {
        let open_mpi = symbol("ompi_mpi_comm_world\0").map(|world| Self::OpenMpi { world });
        open_mpi.or_else(|| symbol("MPIR_Dup_fn\0").map(|_| Self::Mpich))
    }

    pub fn world(self) -> Word {
        if let Self::OpenMpi { world } = self { world } else { 0x4400_0000 }
    }

    pub fn handle(self, argument: Word) -> Word {
        if let Self::Mpich = self { argument as u32 as Word } else { argument }
    }

    pub fn handle_at(self, array: Word, index: usize) -> Word {
        if let Self::Mpich = self { read::<u32>(array, index) as Word } else { read(array, index) }
    }

    pub fn is_ignored(self, status: Word) -> bool {
        status == if let Self::Mpich = self { 1 } else { 0 }
    }

    pub fn is_in_place(self, buffer: Word) -> bool {
        buffer == if let Self::Mpich = self { Word::MAX } else { 1 }
    }

    pub fn is_no_process(self, rank: i32) -> bool {
        rank == if let Self::Mpich = self { -1 } else { -2 }
    }

    /// `None` for a receive that was cancelled.
    pub fn arrival(self, statuses: Word, index: usize) -> Option<Arrival> {
        match self {
            Self::OpenMpi { .. } => {
                let [source, tag, _, cancelled, low, high] = read::<[u32; 6]>(statuses, index);
                let bytes = u64::from(high) << 32 | u64::from(low);
                (cancelled == 0).then_some(Arrival {
                    source: source as i32,
                    tag: tag as i32,
                    bytes,
                })
            }
            Self::Mpich => {
                let [low, high, source, tag, _] = read::<[u32; 5]>(statuses, index);
                let bytes = u64::from(high >> 1) << 32 | u64::from(low);
                (high & 1 == 0).then_some(Arrival { source: source as i32, tag: tag as i32, bytes })
            }
        }
    }

    /// The world's numbers for a communicator's own ranks, and for those of its other side if it has one.
    pub fn members(self, comm: Word) -> (Vec<i32>, Option<Vec<i32>>) {
        let (mut world, mut own, mut other) = (0usize, 0usize, 0usize);
        ask!("PMPI_Comm_group", self.world(), &raw mut world);
        ask!("PMPI_Comm_group", comm, &raw mut own);
        let other = other_size(comm).map(|_| {
            ask!("PMPI_Comm_remote_group", comm, &raw mut other);
            translate(other, world)
        });
        let own = translate(own, world);
        ask!("PMPI_Group_free", &raw mut world);
        (own, other)
    }
}

/// Frees `group`.
fn translate(mut group: Word, world: Word) -> Vec<i32> {
    let mut size = 0i32;
    ask!("PMPI_Group_size", group, &raw mut size);
    let ranks: Vec<i32> = (0..size).collect();
    let mut translated = ranks.clone();
    ask!("PMPI_Group_translate_ranks", group, size, ranks.as_ptr(), world, translated.as_mut_ptr());
    ask!("PMPI_Group_free", &raw mut group);
    translated
}

pub fn rank_and_size(comm: Word) -> (i32, i32) {
    let (mut rank, mut size) = (0, 0);
    ask!("PMPI_Comm_rank", comm, &raw mut rank);
    ask!("PMPI_Comm_size", comm, &raw mut size);
    (rank, size)
}

/// The size of the other group, for a communicator between two.
pub fn other_size(comm: Word) -> Option<usize> {
    let (mut has_other, mut size) = (0i32, 0i32);
    ask!("PMPI_Comm_test_inter", comm, &raw mut has_other);
    (has_other != 0).then(|| {
        ask!("PMPI_Comm_remote_size", comm, &raw mut size);
        size as usize
    })
}

/// With no items, the datatype need not be valid.
pub fn bytes(count: Word, datatype: Word) -> u64 {
    let mut size = 0i64;
    if count as i32 > 0 {
        ask!("PMPI_Type_size_x", datatype, &raw mut size);
    }
    u64::from(count as u32) * size as u64
}
