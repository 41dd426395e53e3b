//! Small C texts in, and their faults and windows out.

use looplens_frontend::c_family::lower_text;
use looplens_mpi::{Messages, Wait, analyze_messages};
use looplens_source::Language;
use looplens_symbolic::program::Program;

/// The statements begin on line 2.
fn study<T>(statements: &str, read: impl FnOnce(Messages) -> T) -> T {
    let text = format!(
        "void f(int peer, int n) {{ double halo[8], inner[99]; MPI_Request request;
            {statements}
        }}"
    );
    read(analyze_messages(&Program::alone(&lower_text(Language::C, &text)), 0))
}

fn faults(statements: &str) -> Vec<String> {
    let lines = |found: Messages| {
        found.faults.iter().map(|it| format!("{}: {}", it.site.line, it.message)).collect()
    };
    study(statements, lines)
}

/// Where the first call's wait may go, and what keeps it from going further.
fn window(statements: &str) -> (Wait, Option<String>) {
    study(statements, |mut found| {
        let plan = found.calls.remove(0).plan.expect("the call blocks").expect("it can be split");
        (plan.wait, plan.obstacle)
    })
}

#[test]
fn a_read_before_the_wait_is_a_fault() {
    let found = faults(
        "MPI_Irecv(halo, 8, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);
         inner[0] = halo[3];
         MPI_Wait(&request, MPI_STATUS_IGNORE);",
    );
    assert_eq!(
        found,
        [
            "3: `halo[3]` is read while the `MPI_Irecv` on line 2 may still be receiving into `halo`. \
          Wait for `request` first."
        ]
    );
}

#[test]
fn a_read_beyond_the_message_is_none() {
    let found = faults(
        "MPI_Irecv(halo, 3, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);
         inner[0] = halo[3];
         MPI_Wait(&request, MPI_STATUS_IGNORE);
         inner[1] = halo[0];",
    );
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_request_without_a_wait_is_a_fault() {
    assert_eq!(
        faults("MPI_Isend(halo, 8, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);"),
        ["2: The request `request` of the `MPI_Isend` on line 2 is never completed. \
          Wait for it with `MPI_Wait`."]
    );
}

#[test]
fn a_wait_moves_down_to_the_first_use_of_its_buffer() {
    let found = window(
        "MPI_Recv(halo, 8, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
         for (int i = 1; i < n; i++) inner[i] *= 2;
         inner[0] = halo[0];",
    );
    assert_eq!(found, (Wait::After { block: 0, follower: 0 }, Some("line 4 reads halo[0]".into())));
}

#[test]
fn a_send_may_outlast_a_read_of_its_buffer_but_not_a_write() {
    let found = window(
        "MPI_Send(halo, 8, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
         inner[0] = halo[0];
         halo[1] = 0;",
    );
    assert_eq!(
        found,
        (Wait::After { block: 0, follower: 0 }, Some("line 4 writes halo[1]".into()))
    );
}

#[test]
fn a_wait_does_not_pass_code_that_is_not_seen() {
    let found = window(
        "MPI_Send(halo, 8, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
         mystery();",
    );
    assert_eq!(found, (Wait::AtOnce, Some("line 3 calls mystery()".into())));
}
