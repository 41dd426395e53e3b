//! The collectives. A call's bytes are those of this rank's own part: what it contributes, or for a
//! broadcast or a scatter what it gets.

use crate::library::{Library, Word, bytes, rank_and_size, read};

/// Both forms of each: `blocking, immediate (arguments before the communicator) |library, comm| bytes`.
macro_rules! collectives {
    ($($blocking:ident, $immediate:ident($($argument:ident),*) |$library:pat_param, $comm:ident| $bytes:expr;)*) => {$(
        wrap!($blocking($($argument,)* $comm) |call, real| {
            call.run(|| real($($argument,)* $comm), |recorder, timed| {
                let $library = recorder.library;
                let part = recorder.collective($comm, $bytes);
                recorder.exchanged(timed, [Some(part)], 0);
            })
        });
        wrap!($immediate($($argument,)* $comm, request) |call, real| {
            call.run(|| real($($argument,)* $comm, request), |recorder, timed| {
                let $library = recorder.library;
                let part = recorder.collective($comm, $bytes);
                recorder.began(timed, Some(part), recorder.library.handle_at(request, 0));
            })
        });
    )*};
}

collectives! {
    MPI_Barrier, MPI_Ibarrier() |_, comm| 0;
    MPI_Bcast, MPI_Ibcast(buffer, count, ty, root) |_, comm| rooted(root, || bytes(count, ty));
    MPI_Reduce, MPI_Ireduce(out, into, count, ty, op, root) |_, comm| rooted(root, || bytes(count, ty));
    MPI_Allreduce, MPI_Iallreduce(out, into, count, ty, op) |_, comm| bytes(count, ty);
    MPI_Scan, MPI_Iscan(out, into, count, ty, op) |_, comm| bytes(count, ty);
    MPI_Exscan, MPI_Iexscan(out, into, count, ty, op) |_, comm| bytes(count, ty);
    MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block(out, into, count, ty, op) |_, comm|
        bytes(count, ty) * size(comm) as u64;
    MPI_Reduce_scatter, MPI_Ireduce_scatter(out, into, counts, ty, op) |_, comm| all(counts, ty, comm);
    MPI_Gather, MPI_Igather(out, count, ty, into, each, into_ty, root) |library, comm|
        rooted(root, || part(library, [out, count, ty], || bytes(each, into_ty)));
    MPI_Gatherv, MPI_Igatherv(out, count, ty, into, counts, offsets, into_ty, root) |library, comm|
        rooted(root, || part(library, [out, count, ty], || own(counts, into_ty, comm)));
    MPI_Scatter, MPI_Iscatter(out, each, out_ty, into, count, ty, root) |library, comm|
        rooted(root, || part(library, [into, count, ty], || bytes(each, out_ty)));
    MPI_Scatterv, MPI_Iscatterv(out, counts, offsets, out_ty, into, count, ty, root) |library, comm|
        rooted(root, || part(library, [into, count, ty], || own(counts, out_ty, comm)));
    MPI_Allgather, MPI_Iallgather(out, count, ty, into, each, into_ty) |library, comm|
        part(library, [out, count, ty], || bytes(each, into_ty));
    MPI_Allgatherv, MPI_Iallgatherv(out, count, ty, into, counts, offsets, into_ty) |library, comm|
        part(library, [out, count, ty], || own(counts, into_ty, comm));
    MPI_Alltoall, MPI_Ialltoall(out, count, ty, into, each, into_ty) |library, comm|
        part(library, [out, count, ty], || bytes(each, into_ty)) * partners(comm) as u64;
    MPI_Alltoallv, MPI_Ialltoallv(out, counts, offsets, ty, into, into_counts, into_offsets, into_ty) |library, comm| {
        let (counts, ty) = if library.is_in_place(out) { (into_counts, into_ty) } else { (counts, ty) };
        (0..partners(comm)).map(|rank| bytes(read::<u32>(counts, rank) as Word, ty)).sum()
    };
}

/// Between two groups, the root's side names no rank, and its other arguments may be invalid.
fn rooted(root: Word, bytes: impl FnOnce() -> u64) -> u64 {
    if root as i32 >= 0 { bytes() } else { 0 }
}

/// In place, the buffer's own count and datatype are ignored, and may be invalid.
fn part(library: Library, [buffer, count, ty]: [Word; 3], in_place: impl FnOnce() -> u64) -> u64 {
    if library.is_in_place(buffer) { in_place() } else { bytes(count, ty) }
}

fn size(comm: Word) -> usize {
    rank_and_size(comm).1 as usize
}

fn partners(comm: Word) -> usize {
    crate::library::other_size(comm).unwrap_or_else(|| size(comm))
}

fn own(counts: Word, ty: Word, comm: Word) -> u64 {
    bytes(read::<u32>(counts, rank_and_size(comm).0 as usize) as Word, ty)
}

fn all(counts: Word, ty: Word, comm: Word) -> u64 {
    (0..size(comm)).map(|rank| bytes(read::<u32>(counts, rank) as Word, ty)).sum()
}
