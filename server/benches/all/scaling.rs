//! How right `looplens scale` is.
//!
//! Each program is fitted at small sizes, and then run at one with 8 times the largest's work. If
//! `extrap` (Extra-P, from PyPI) is on the path, it gets the same timings. With `SCALING_FOLDER`
//! set, the runs are kept there, and a second benchmark only fits them again.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_model::{FittedFormula, Formula, Measurement, Sizes};
use serde_json::Value;

use crate::measure::{Wanted, fixture, median, report};

/// The file, its leading term, the sizes to fit at, and the size with 8 times the work.
const PROGRAMS: &[[&str; 4]] = &[
    ["scaling/arc.c", "n", "n=5000000,10000000,20000000,40000000,80000000", "n=640000000"],
    ["scaling/letters.rs", "n", "n=3000000,6000000,12000000,24000000,48000000", "n=384000000"],
    ["scaling/mergesort.c", "n*log(n)", "n=125000,250000,500000,1000000,2000000", "n=14100000"],
    ["scaling/fourier.cpp", "n*log(n)", "n=8192,16384,32768,65536,131072", "n=1048576"],
    ["scaling/heapsort.rs", "n*log(n)", "n=100000,200000,400000,800000,1600000", "n=11300000"],
    ["scaling/bodies.cpp", "n^2", "n=1800,2500,3500,5000,7000", "n=19800"],
    ["scaling/insertion.c", "n^2", "n=10000,14000,20000,28000,40000", "n=113100"],
    ["scaling/multiply.c", "n^3", "n=250,310,390,490,610", "n=1220"],
    ["scaling/paths.rs", "n^3", "n=250,310,390,490,610", "n=1220"],
    ["scaling/heat.c", "n^2*s", "n=300,360,420,500,600 s=200,300,400,550,700", "n=1200 s=1400"],
    [
        "scaling/edits.cpp",
        "n*m",
        "n=4000,6000,8000,11000,14000 m=4000,6000,8000,10000,12000",
        "n=56000 m=24000",
    ],
    ["samples/mandelbrot.c", "n^2", "n=501,1001,1501", "n=4245"],
];

/// Its largest size has just left the caches, and the prediction is for one well beyond.
const OUT_OF_CACHE: [&str; 4] = ["scaling/columns.c", "n^2", "n=300,420,600,850,1500", "n=2500"];

struct Trial {
    is_right: bool,
    /// `None` without Extra-P.
    extrap_is_right: Option<bool>,
    /// Each is relative to the time that was measured.
    error: f64,
    single_fit_error: f64,
    class_error: f64,
    is_in_range: bool,
}

/// The median CPU time of three runs.
fn truth(folder: &Path, name: &str, arguments: &[&str]) -> f64 {
    let kept = folder.join(arguments.join("-"));
    let seconds =
        fs::read_to_string(&kept).map(|text| text.parse().unwrap()).unwrap_or_else(|_| {
            median((0..3).map(|_| {
                let clocks =
                    &report("survey", &[&[name, "--"], arguments].concat())["survey"]["clocks"];
                clocks["user_seconds"].as_f64().unwrap()
                    + clocks["system_seconds"].as_f64().unwrap()
            }))
        });
    fs::write(kept, seconds.to_string()).unwrap();
    seconds
}

/// Extra-P's model of the same times, as it prints it.
fn extrap(folder: &Path, points: &[Measurement]) -> Option<String> {
    let mut text: String =
        points[0].sizes.keys().map(|name| format!("PARAMETER {name}\n")).collect();
    for point in points {
        let sizes: Vec<String> = point.sizes.values().map(f64::to_string).collect();
        text += &format!("POINTS ( {} )\n", sizes.join(" "));
    }
    text += "REGION main\nMETRIC time\n";
    text.extend(points.iter().map(|point| format!("DATA {}\n", point.value)));
    fs::write(folder.join("times.txt"), text).unwrap();
    let mut command = Command::new("extrap");
    let output = command
        .args(["--text", "times.txt", "--print", "functions"])
        .current_dir(folder)
        .output()
        .ok()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Extra-P writes `0.1 + 2e-09 * n^(3/2) * log2(n)^(1)`. Only the terms' shapes are kept.
fn order_of_extrap(model: &str) -> Formula {
    let term = |term: &str| {
        term.split_once(" * ").map_or(Ok(1.0.into()), |(_, shape)| shape.parse::<Formula>())
    };
    model.split(" + ").fold(Formula::default(), |sum, it| &sum + &term(it).unwrap()).order()
}

fn trial(root: &Path, [file, term, sizes, at]: [&str; 4]) -> Trial {
    let name = file.rsplit('/').next().unwrap();
    let folder = root.join(name);
    fs::create_dir_all(&folder).unwrap();
    std::env::set_current_dir(&folder).unwrap();
    fs::copy(fixture(file), folder.join(name)).unwrap();
    let target: Vec<(&str, &str)> = at.split(' ').map(|it| it.split_once('=').unwrap()).collect();
    let places: Vec<String> = target.iter().map(|(name, _)| format!("{{{name}}}")).collect();
    let mut arguments = vec![name, "--sizes", sizes, "--at", at, "--"];
    arguments.extend(places.iter().map(String::as_str));
    let fit = &report("scale", &arguments)["scaling"]["program"];
    let measured = truth(&folder, name, &target.iter().map(|(_, size)| *size).collect::<Vec<_>>());

    let observation = |point: &Value| Measurement {
        sizes: serde_json::from_value(point["sizes"].clone()).unwrap(),
        value: point["seconds"].as_f64().unwrap(),
        error: point["error"].as_f64().unwrap(),
    };
    let points: Vec<Measurement> =
        fit["points"].as_array().unwrap().iter().map(observation).collect();
    let term: Formula = term.parse().unwrap();
    let at: Sizes =
        target.iter().map(|(name, size)| ((*name).to_owned(), size.parse().unwrap())).collect();
    let error =
        |field: &str| fit[field].as_f64().map_or(f64::INFINITY, |seconds| seconds / measured - 1.0);
    let rival = extrap(&folder, &points);
    let trial = Trial {
        is_right: fit["order"] == term.big_o(),
        extrap_is_right: rival.as_ref().map(|model| order_of_extrap(model) == term),
        error: error("seconds_at"),
        single_fit_error: FittedFormula::with_terms(&term, &points).formula.at(&at) / measured
            - 1.0,
        class_error: error("modelled_seconds"),
        is_in_range: error("low") <= 0.0 && error("high") >= 0.0,
    };
    let [error, single, class] = [trial.error, trial.single_fit_error, trial.class_error]
        .map(|it| format!("{:+.0}%", 100.0 * it));
    let (order, rival) = (
        fit["order"].as_str().unwrap_or("none"),
        rival.map_or(String::new(), |it| order_of_extrap(&it).big_o()),
    );
    println!("{name:<14}{order:<12}{rival:<20}{measured:>8.2} s{error:>8}{single:>12}{class:>13}");
    trial
}

pub fn run(wanted: &Wanted) {
    let root =
        std::env::var_os("SCALING_FOLDER").map_or(std::env::current_dir().unwrap(), PathBuf::from);
    let is_wanted = |program: &&[&str; 4]| wanted.has(program[0]);
    println!(
        "{:<14}{:<12}{:<20}{:>10}{:>8}{:>12}{:>13}",
        "program", "looplens", "Extra-P", "measured", "fit", "single fit", "class model"
    );
    let trials: Vec<Trial> =
        PROGRAMS.iter().filter(is_wanted).map(|program| trial(&root, *program)).collect();
    let falling = Some(&OUT_OF_CACHE).filter(is_wanted).map(|program| trial(&root, *program));
    let Some(falling) = falling.filter(|_| wanted.0.is_empty()) else { return };

    let count = |test: fn(&Trial) -> bool| trials.iter().filter(|it| test(it)).count();
    let (right, rival) = (count(|it| it.is_right), count(|it| it.extrap_is_right == Some(true)));
    let [error, single, class] =
        [|it: &Trial| it.error, |it: &Trial| it.single_fit_error, |it: &Trial| it.class_error]
            .map(|of| 100.0 * median(trials.iter().map(|it| of(it).abs())));
    let rival_text = if trials[0].extrap_is_right.is_some() {
        rival.to_string()
    } else {
        "not installed".to_owned()
    };
    println!("right leading term: {right} of {} (Extra-P: {rival_text})", trials.len());
    println!("median error: {error:.1}% (at most 15%; a single fit: {single:.1}%)");
    println!("within the stated range: {} of {}", count(|it| it.is_in_range), trials.len());
    println!("median error of the class model: {class:.1}% (at most 35%)");
    let holds = 10 * right >= 9 * trials.len()
        && right >= rival
        && error <= 15.0
        && class <= 35.0
        && falling.error.abs() < falling.single_fit_error.abs();
    assert!(holds, "a target is missed");
}
