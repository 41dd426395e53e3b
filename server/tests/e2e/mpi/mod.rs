//! MPI programs, on this machine's loopback with Open MPI and with MPICH.

mod faults;
mod fixes;
mod survey;

use crate::scratch::{Run, Scratch};
use crate::tools;

#[derive(Clone, Copy)]
pub struct Mpi {
    compiler: &'static str,
    launcher: &'static str,
}

const OPEN_MPI: Mpi = Mpi {
    compiler: "mpicc.openmpi",
    launcher: "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 \
               --mca btl self,vader --mca oob_tcp_if_include lo",
};
const MPICH: Mpi = Mpi {
    compiler: "mpicc.mpich",
    launcher: "mpirun.mpich -launcher fork -hosts 127.0.0.1 -iface lo -genv UCX_TLS self,sm \
               -genv FI_PROVIDER shm",
};

impl Mpi {
    fn is_installed(self) -> bool {
        tools::have(self.compiler)
    }

    fn launcher(self, ranks: u32) -> String {
        format!("{} -n {ranks}", self.launcher)
    }

    /// Builds a file without a warning, and gives what it prints.
    fn output(self, scratch: &Scratch, file: &str, ranks: u32) -> String {
        let flags = ["-O1", "-Wall", "-Werror", "-o", "program", file];
        Run::of(scratch.command(self.compiler).args(flags)).exits(0);
        let launcher = self.launcher(ranks);
        Run::of(scratch.command("env").args(launcher.split(' ')).arg("./program")).exits(0).stdout
    }
}

/// Each line with a comment that begins with `mark`, and the rest of that comment.
fn marked<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = (u32, &'a str)> {
    (1..).zip(text.lines()).filter_map(move |(line, text)| Some((line, text.split_once(mark)?.1)))
}
