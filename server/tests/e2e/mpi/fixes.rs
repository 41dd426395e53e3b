//! The `mpi-persistent` fix.

use std::fs;

use looplens_analysis::{ANALYSIS_STACK_BYTES, AnalyzedCall, Settings, Workspace};
use looplens_source::apply_edits;

use super::{MPICH, OPEN_MPI, marked};
use crate::fixtures;
use crate::scratch::Scratch;

/// As the fixture's comments put it.
fn describe(call: &AnalyzedCall, text: &[u8]) -> String {
    let Some(fix) = &call.fix else { return call.no_fix.clone().unwrap() };
    let edits = &fix.files[0].edits;
    let fixed = String::from_utf8(apply_edits(text, edits).unwrap()).unwrap();
    let at_call = edits.iter().find(|edit| edit.span.encloses(call.span)).unwrap();
    let setup = match String::from_utf8_lossy(&at_call.replacement).contains("_init(") {
        false => "before-loop",
        true if fixed.contains("== MPI_REQUEST_NULL") => "first-use",
        true => "each-time",
    };
    format!("{} {setup} {}", call.independent.len(), call.obstacle.as_deref().unwrap_or("-"))
}

#[test]
fn each_wait_and_set_up_goes_where_the_fixture_says() {
    let analyse = || {
        let workspace = Workspace::new(&fixtures::path("mpi"), Settings::default());
        workspace.analyze("splits.c".as_ref()).unwrap()
    };
    let thread = std::thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(analyse);
    let analysis = thread.unwrap().join().unwrap();
    let text = str::from_utf8(analysis.source.bytes()).unwrap();
    let mut failures = Vec::new();
    for (line, wanted) in marked(text, "// split: ").chain(marked(text, "// refused: ")) {
        let is_here = |call: &&AnalyzedCall| analysis.source.position(call.span.start).line == line;
        let found = describe(analysis.calls.iter().find(is_here).unwrap(), text.as_bytes());
        let (shape, words) = match wanted.splitn(3, ' ').collect::<Vec<_>>()[..] {
            [count, setup, words] if count.len() == 1 => (format!("{count} {setup} "), words),
            [count, setup] if count.len() == 1 => (format!("{count} {setup} "), " -"),
            _ => (String::new(), wanted),
        };
        if !(found.starts_with(&shape) && found.contains(words)) {
            failures.push(format!("line {line}: wanted {wanted}, found {found}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Fixes the loops at once and the other calls one by one, from the end of the file.
fn fix_everything(scratch: &Scratch, file: &str) -> String {
    let report = scratch.looplens(&["analyze", file, "--format", "json"]).json();
    let line = |entry: &serde_json::Value, key: &str| entry[key].as_u64().unwrap();
    let loops = report["loops"].as_array().unwrap();
    let calls = report["fixes"].as_array().unwrap().iter().map(|fix| line(fix, "line"));
    let holder =
        |call| loops.iter().find(|it| (line(it, "line")..=line(it, "end_line")).contains(&call));
    let mut lines: Vec<_> =
        calls.map(|call| holder(call).map_or(call, |it| line(it, "line"))).collect();
    lines.dedup();
    for line in lines.into_iter().rev() {
        let place = format!("{file}:{line}");
        scratch.looplens(&["fix", &place, "--kind", "mpi-persistent", "--write"]).exits(0);
    }
    String::from_utf8_lossy(&fs::read(scratch.path().join(file)).unwrap()).into_owned()
}

#[test]
fn the_fixed_program_has_no_fault_and_the_same_output() {
    let scratch = Scratch::new();
    let plain = fs::read_to_string(fixtures::path("mpi/splits.c")).unwrap();
    scratch.write("plain.c", &plain);
    scratch.write("fixed.c", [b"// caf\xe9\r\n", plain.replace('\n', "\r\n").as_bytes()].concat());
    let fixed = fix_everything(&scratch, "fixed.c");
    assert_eq!(
        fixed.matches("MPI_Start(").count(),
        marked(&plain, "// split: ").count(),
        "{fixed}"
    );
    assert_eq!(fixed.matches('\n').count(), fixed.matches("\r\n").count());
    let report = scratch.looplens(&["analyze", "fixed.c", "--format", "json"]).json();
    assert_eq!(report["diagnostics"], serde_json::json!([]), "{fixed}");
    for mpi in [OPEN_MPI, MPICH].into_iter().filter(|mpi| mpi.is_installed()) {
        let before = mpi.output(&scratch, "plain.c", 2);
        assert_eq!(before.lines().count(), 12);
        assert_eq!(mpi.output(&scratch, "fixed.c", 2), before, "{fixed}");
    }
}

#[test]
fn a_call_without_a_fix_says_why() {
    let scratch = Scratch::new();
    scratch.copy("mpi/splits.c");
    let text = fs::read_to_string(scratch.path().join("splits.c")).unwrap();
    for (mark, why) in [("// refused: ", "larger expression"), ("MPI_Gather(", "only MPI_Send and")]
    {
        let (line, _) = marked(&text, mark).next().unwrap();
        scratch.looplens(&["fix", &format!("splits.c:{line}")]).exits(1).says(why);
    }
}

#[test]
fn verify_runs_the_fix_under_the_launcher() {
    if !OPEN_MPI.is_installed() {
        return;
    }
    let (scratch, launcher) = (Scratch::new(), OPEN_MPI.launcher(4));
    scratch.copy("mpi/graph.c");
    let text = fs::read_to_string(scratch.path().join("graph.c")).unwrap();
    let place = format!("graph.c:{}", marked(&text, "MPI_Recv(second").next().unwrap().0);
    let command =
        ["verify", &place, "--launcher", &launcher, "--format", "json", "--", "4096", "5"];
    let trial = &scratch.looplens(&command).json()["trials"][0];
    assert_eq!(trial["kind"], "mpi-persistent");
    assert!(["faster", "no-gain"].contains(&trial["outcome"].as_str().unwrap()), "{trial}");
}

#[test]
fn a_vector_that_gets_other_storage_is_not_set_up_before_the_loop() {
    let scratch = Scratch::new();
    for (step, is_hoisted) in [("u[0] += 1", true), ("u.swap(v)", false), ("u.push_back(1)", false)]
    {
        let program = format!(
            "#include <mpi.h>\n#include <vector>\nint work;\nvoid run(int n) {{
                std::vector<double> u(9), v(9);
                for (int s = 0; s < n; s++) {{
                    MPI_Send(u.data(), 9, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
                    work++;
                    {step};
                }}
            }}"
        );
        scratch.write("a.cpp", program);
        let diff = scratch.looplens(&["fix", "a.cpp:7"]).stdout;
        let hoisted =
            diff.find("MPI_Send_init").is_some_and(|at| diff[at..].contains("for (int s"));
        assert_eq!(hoisted, is_hoisted, "{step}\n{diff}");
    }
}

/// Why the wait of the first receive goes no further, or why it has no fix.
fn obstacle(call: &str, other_file: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("other.c", format!("#include <mpi.h>\nMPI_Datatype type;\nMPI_Aint at;\nvoid other(void) {{ {other_file} }}\n"));
    let main = format!(
        "#include <mpi.h>\nvoid other(void);\nMPI_Datatype kind;\ndouble in[9], out[9], twice[9];\n\
         struct {{ double x[9], y[9]; }} both;\n\
         int main(int count, char **words) {{\n    int error;\n    other();\n    {call};\n\
         both.y[0] = 1;\n\
         MPI_Send(out, 9, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);\n\
         twice[0] = in[0] + both.x[0];\n}}\n"
    );
    scratch.write("main.c", main);
    let report = scratch.looplens(&["analyze", "main.c"]).exits(0).stdout;
    report.split("\n\n").next().unwrap().lines().skip(2).collect()
}

#[test]
fn a_wait_heeds_what_the_programs_other_files_do() {
    let receive =
        |buffer: &str| format!("MPI_Recv({buffer}, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)");
    let (plain, derived) = (receive("in, 9, MPI_DOUBLE"), receive("in, 1, kind"));
    let kept = format!("error = {plain}");
    for (call, other_file, words) in [
        (&plain, "", "reads in[0]"),
        (&plain, "at = MPI_ANY_SOURCE;", "calls MPI_Send"),
        (&derived, "MPI_Type_vector(3, 1, 3, MPI_DOUBLE, &type);", "reads in[0]"),
        (&derived, "MPI_Get_address(&type, &at);", "other variables"),
        (&plain, "MPI_Get_address(&type, &at);", "reads in[0]"),
        (&kept, "", "reads in[0]"),
        (&kept, "MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);", "errors"),
        (&receive("both.x, 9, MPI_DOUBLE"), "", "reads both.x[0]"),
        (&receive("both.x, count, MPI_DOUBLE"), "", "writes both.y[0]"),
    ] {
        let found = obstacle(call, other_file);
        assert!(found.contains(words), "{call} with {other_file}: {found}");
    }
}
