//! Profiles that perf and gprof have made.

use super::*;
use crate::tools::{available, have};

#[test]
fn perf_data() {
    let Some(scratch) = (have("gcc") && have("perf")).then(Scratch::new) else { return };
    let perf = "perf record -q --no-buildid-cache -e cpu-clock:u -F 500";
    let tried = Run::of(scratch.command("sh").args(["-c", &format!("{perf} -o tried.data true")]));
    // A machine that refuses perf events is no fault of the set-up.
    if tried.status != Some(0)
        && scratch.looplens(&as_json("doctor")).json()["checks"][0]["works"] == false
    {
        return eprintln!("skipped: this machine refuses perf_event_open");
    }
    assert!(available("a working perf", tried.status == Some(0)));
    scratch.write("spin.c", SPIN);
    scratch.sh(&format!(
        "gcc -O2 -g spin.c -o spin; {perf} -o perf.data --call-graph dwarf -- ./spin; {perf} -o flat.data ./spin
         head -c 9000 perf.data > cut.data"
    ));
    above(scratch.surveyed("import perf.data").share("spin.c", 10), 90.0);
    let flat = scratch.surveyed("import flat.data");
    above(flat.share("spin.c", 5), 90.0);
    flat.notes("--call-graph dwarf");
    scratch.looplens(&["import", "cut.data"]).exits(2).says("Record it again");

    scratch.sh("mv spin kept; gcc -O1 -g spin.c -o spin");
    scratch.looplens(&["import", "perf.data"]).exits(2).says("not the build that was recorded");
    above(scratch.surveyed("import perf.data --program kept").share("spin.c", 10), 90.0);
}

#[test]
fn gmon_out_and_gprof_text() {
    let Some(scratch) = (have("gcc") && have("gprof")).then(Scratch::new) else { return };
    scratch.write("spin.c", SPIN);
    scratch.sh("gcc -O1 -g -pg spin.c -o spin; ./spin 400; gprof spin > profile.txt; head -c 99 gmon.out > cut.out");
    for command in ["import gmon.out --program spin", "import profile.txt"] {
        let survey = scratch.surveyed(command);
        above(survey.function_share("main"), 90.0);
        let spin = survey.find("functions", |entry| entry["name"] == "spin");
        assert_eq!((&spin["file"], &spin["line"]), (&"spin.c".into(), &3.into()), "{command}");
        above(spin["self_percent"].as_f64().unwrap(), 90.0);
        assert!(survey.loop_at("spin.c", 5)["time"].is_null());
    }
    scratch.looplens(&["import", "gmon.out"]).exits(2).says("--program");
    scratch.looplens(&["import", "cut.out", "--program", "spin"]).exits(2).says("cut short");
    scratch.looplens(&["import", "spin.c"]).exits(2).says("not a perf.data");
}
