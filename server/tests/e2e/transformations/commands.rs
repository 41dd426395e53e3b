//! The transformations as the command line gives them.

use std::fs;

use serde_json::json;

use crate::fixtures;
use crate::scratch::Scratch;

const KERNELS: &str = "\
double a[3000][3000], b[3000][3000], c[3000][3000];
void add(void) {
\tfor (int j = 0; j < 3000; j++) {
\t\ta[0][j] = 0; // d\u{e9}but
\t\tfor (int i = 1; i < 3000; i++)
\t\t\ta[i][j] = a[i - 1][j] + b[i][j];
\t}
}
void multiply(void) {
\tfor (int i = 0; i < 3000; i++)
\t\tfor (int j = 0; j < 3000; j++)
\t\t\tfor (int k = 0; k < 3000; k++)
\t\t\t\tc[i][j] += a[i][k] * b[k][j];
}
";

/// What pays depends on the machine, so the project names one.
fn project(settings: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.c", KERNELS);
    scratch.copy("machines");
    scratch.write("looplens.toml", format!("machine = \"machines/two-cores.json\"\n{settings}"));
    scratch
}

#[test]
fn a_kind_is_applied_only_when_it_is_asked_for() {
    let scratch = project("");
    assert!(scratch.looplens(&["fix", "a.c:3"]).exits(0).stdout.contains("omp parallel for"));
    let listed = scratch.looplens(&["analyze", "a.c"]).exits(0).stdout;
    assert!(listed.contains("Interchange the j and i loops (--kind interchange)"), "{listed}");
    let report = scratch.looplens(&["analyze", "a.c", "--format", "json"]).json();
    let kinds: Vec<_> =
        report["loops"][0]["fixes"].as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    assert_eq!(json!(kinds), json!(["openmp", "interchange", "tile", "simd", "offload"]));
    assert_eq!(report["loops"][0]["promising"], json!(["interchange"]));
    scratch.looplens(&["fix", "a.c:5", "--kind", "simd"]).exits(1).says("a[i - 1][j]");
    scratch
        .looplens(&["fix", "a.c:3", "--kind", "time-tile"])
        .exits(1)
        .says("nests of two or three");
}

#[test]
fn line_ends_tabs_and_other_encodings_are_kept() {
    let scratch = Scratch::new();
    let saved =
        |text: &str| text.replace('\n', "\r\n").chars().map(|it| it as u8).collect::<Vec<_>>();
    let path = scratch.write("a.c", saved(KERNELS));
    scratch.looplens(&["fix", "a.c:3", "--kind", "interchange", "--write"]).exits(0);
    let expected = KERNELS.replace(
        "\t\tfor (int i = 1; i < 3000; i++)\n",
        "\t}\n\tfor (int i = 1; i < 3000; i++) {\n\t\tfor (int j = 0; j < 3000; j++)\n",
    );
    assert_eq!(fs::read(&path).unwrap(), saved(&expected));
    let stencils = fs::read_to_string(fixtures::path("transformations/stencils.c")).unwrap();
    let line =
        stencils.lines().position(|line| line.contains("int t = 1; t <= steps")).unwrap() + 1;
    scratch.copy("transformations");
    scratch.copy("openmp");
    let path = scratch.write("transformations/stencils.c", saved(&stencils));
    let place = format!("transformations/stencils.c:{line}");
    scratch.looplens(&["fix", &place, "--kind", "time-tile", "--write"]).exits(0);
    assert!(!fs::read_to_string(path).unwrap().replace("\r\n", "").contains(['\r', '\n']));
    scratch.looplens(&["analyze", "transformations/stencils.c"]).exits(0);
}

#[test]
fn what_pays_follows_the_caches_of_the_projects_machine() {
    let scratch = Scratch::new();
    scratch.write("a.c", KERNELS.replace("3000", "48"));
    scratch.write("looplens.toml", "machine = \"machine.json\"");
    let machine = fs::read_to_string(fixtures::path("machines/two-cores.json")).unwrap();
    for (first_level, promising) in [("32768", json!(["interchange"])), ("65536", json!(null))] {
        scratch.write("machine.json", machine.replace("32768", first_level));
        let report = scratch.looplens(&["analyze", "a.c", "--format", "json"]).json();
        assert_eq!(report["loops"][0]["promising"], promising);
    }
}

#[test]
fn the_gain_of_offloading_is_modelled_for_the_projects_device() {
    let scratch = project("device = \"gpu.json\"");
    scratch.looplens(&["analyze", "a.c"]).exits(2).says("gpu.json");
    scratch.write("gpu.json", "{\"version\": 7}");
    scratch.looplens(&["analyze", "a.c"]).exits(2).says("newer looplens");
    scratch.write("gpu.json", fs::read(fixtures::path("formats/device-1.json")).unwrap());
    let report = scratch.looplens(&["analyze", "a.c", "--format", "json"]).json();
    let [add, multiply] = [0, 2].map(|at| &report["loops"][at]["offload"]);
    assert_eq!(add["modelled"], true);
    assert!(add["speedup"].as_f64() < Some(4.0), "{add}");
    assert_eq!(multiply["device"], "the cluster's GPU");
    // Three matrices of 72 MB go there, and one comes back.
    assert_eq!(multiply["transfer_bytes"], 4.0 * 72e6);
    assert!(multiply["speedup"].as_f64() > Some(50.0), "{multiply}");
}
