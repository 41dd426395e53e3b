//! Says what works on this machine, and how to get the rest.

use std::fs;
use std::process::Command;

use looplens_host::{Cancel, Input, capture, installed_tool};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Check")]
pub struct Capability {
    pub name: &'static str,
    pub works: bool,
    /// What was found.
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<String>,
}

/// The name of the capability, the program, and what is lost without it.
const COMPILERS: [(&str, &str, &str); 2] = [
    ("C compiler", "cc", "Install gcc or clang, to build C and to expand its macros."),
    ("C++ compiler", "c++", "Install g++ or clang, to build C++ and to expand its macros."),
];

const CONFINEMENT_CURE: &str = "It needs Linux 5.9 or later with kernel.yama.ptrace_scope at 0 or 1, \
    and no other supervisor of system calls around looplens. Without it, a job that builds or \
    changes a program runs only with --unconfined.";

pub fn examine_machine(cancel: &Cancel) -> Vec<Capability> {
    let [perf_event, ptrace] =
        looplens_host::probe_samplers().map(|tried| tried.map_err(|e| e.to_string()));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let enough_cores =
        if cores > 1 { Ok(format!("{cores} available")) } else { Err("only 1".into()) };
    let mut capabilities = vec![
        capability(
            "perf_event",
            perf_event.map(|()| "surveys sample with it".into()),
            &perf_cure(),
        ),
        capability("ptrace", ptrace.map(|()| "the fallback sampler".into()), &ptrace_cure()),
        capability("Confinement", looplens_host::probe_confinement(), CONFINEMENT_CURE),
        capability(
            "Cores",
            enough_cores,
            "Parallel loops cannot run faster here; time them elsewhere.",
        ),
    ];
    let systems = looplens_project::build_systems().map(|it| (it.name, it.tool, it.how_to_install));
    capabilities.extend(COMPILERS.into_iter().chain(systems).map(|(name, program, cure)| {
        capability(
            name,
            first_line(installed_tool(program).arg("--version"), Input::None, cancel),
            cure,
        )
    }));
    let cure =
        "Install the compiler's OpenMP library (libgomp, or libomp-dev for clang), to build fixes.";
    capabilities.push(capability("OpenMP", openmp(cancel), cure));
    capabilities
}

fn capability(name: &'static str, found: Result<String, String>, cure: &str) -> Capability {
    match found {
        Ok(detail) => Capability { name, works: true, detail, cure: None },
        Err(detail) => Capability { name, works: false, detail, cure: Some(cure.into()) },
    }
}

fn first_line(command: &mut Command, input: Input, cancel: &Cancel) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let done = capture(command, input, cancel).map_err(|_| format!("{program} was not found"))?;
    let line = |bytes| String::from_utf8_lossy(bytes).lines().next().unwrap_or("").to_owned();
    if done.exit.status.success() { Ok(line(&done.stdout)) } else { Err(line(&done.stderr)) }
}

fn openmp(cancel: &Cancel) -> Result<String, String> {
    let folder = looplens_host::Temporary::folder().map_err(|cause| cause.to_string())?;
    let program = b"#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n";
    let mut command = installed_tool("cc");
    command.args(["-fopenmp", "-x", "c", "-"]).current_dir(folder.path());
    first_line(&mut command, Input::Bytes(program.into()), cancel).map(|_| "-fopenmp links".into())
}

fn kernel_setting(name: &str) -> Option<i32> {
    fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

fn perf_cure() -> String {
    let cure = match kernel_setting("perf_event_paranoid") {
        None => "This kernel has no perf events.".into(),
        Some(level @ 3..) => format!(
            "kernel.perf_event_paranoid is {level}. Run `sudo sysctl kernel.perf_event_paranoid=2`."
        ),
        Some(_) => {
            "A container's system-call filter or `ulimit -l` is the likely cause. In Docker, \
                    add `--cap-add PERFMON`."
                .to_owned()
        }
    };
    format!("{cure} Without it, surveys use ptrace.")
}

fn ptrace_cure() -> String {
    match kernel_setting("yama/ptrace_scope") {
        Some(level @ 2..) => format!(
            "kernel.yama.ptrace_scope is {level}; it must be 0 or 1 (`sudo sysctl kernel.yama.ptrace_scope=1`)."
        ),
        _ => "A container's system-call filter is the likely cause. In Docker, add `--cap-add SYS_PTRACE`.".into(),
    }
}
