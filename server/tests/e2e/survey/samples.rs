//! The survey leads to the right loop in each sample program.

use super::*;
use crate::tools::have;

fn survey_of(sample: &str, size: u32) -> Option<(Scratch, Surveyed)> {
    let scratch = have("g++").then(Scratch::new)?;
    scratch.copy(&format!("samples/{sample}"));
    let survey = scratch.surveyed(&format!("survey {sample} -- {size}"));
    Some((scratch, survey))
}

#[test]
fn knn_leads_past_the_short_function_to_the_loop_that_calls_it() {
    let Some((scratch, survey)) = survey_of("knn.cpp", 200) else { return };
    let best = survey.best_place();
    assert_eq!((&best["line"], &best["action"]), (&21.into(), &"parallelize".into()), "{best}");
    assert_eq!(survey.loop_at("knn.cpp", 21)["verdict"], "independent");
    above(survey.share("knn.cpp", 21), 60.0);
    assert!(best["library_note"].as_str().unwrap().contains("copying and allocation"), "{best}");

    let text = scratch.looplens(&["report"]).exits(0).stdout;
    for words in ["Knn::distance", "main > loop at 72 > Knn::predict", "looplens fix knn.cpp:21"] {
        assert!(text.contains(words), "no {words:?} in:\n{text}");
    }
}

#[test]
fn mandelbrot_in_c_leads_to_the_rows() {
    let Some((_, survey)) = survey_of("mandelbrot.c", 800) else { return };
    assert_eq!(survey.best_place()["line"], 25);
    above(survey.share("mandelbrot.c", 25), 80.0);
    assert_eq!(survey.loop_at("mandelbrot.c", 64)["verdict"], "dependent");
}

#[test]
fn mandelbrot_in_rust_leads_to_the_pixels() {
    let Some((_, survey)) = survey_of("mandelbrot-rs", 800) else { return };
    assert_eq!(survey.best_place()["line"], 23);
    assert_eq!(survey.best_place()["action"], "parallelize");
    above(survey.share("mandelbrot-rs/src/main.rs", 12), 80.0);
}

#[test]
fn a_scattered_write_and_a_random_stream_get_no_plain_fix() {
    for (sample, size, line) in [("rotate.cpp", 24, 29), ("pi.c", 20_000_000, 10)] {
        let Some((_, survey)) = survey_of(sample, size) else { return };
        above(survey.share(sample, line), 70.0);
        let places = survey.0["survey"]["places"].as_array().unwrap();
        let place = places.iter().find(|place| place["line"] == line).unwrap();
        assert_ne!(place["action"], "parallelize");
    }
}
