//! A loop's place on the roofline, in words.

use looplens_jobs::roofline::LoopRoofline;
use looplens_jobs::survey::Vectorization;
use looplens_model::roofline::{Bound, Placement};

/// Less is within the error of the ceilings.
const WORTH_SAYING: f64 = 1.3;

/// As a lens gives it: "memory-bound (L3), 2.1× headroom".
pub fn summary(roofline: &LoopRoofline) -> String {
    let Placement { bound, level, headroom, .. } = &roofline.placement;
    let bound = match (bound, level.as_str()) {
        (Bound::Compute, _) => "compute-bound".into(),
        (Bound::Memory, "memory") => "memory-bound".into(),
        (Bound::Memory, cache) => format!("memory-bound ({cache})"),
    };
    let room = if *headroom < WORTH_SAYING {
        "at its ceiling".into()
    } else {
        format!("{headroom:.1}× headroom")
    };
    format!("{bound}, {room}{}", if roofline.stale { " (stale)" } else { "" })
}

pub fn figures(roofline: &LoopRoofline) -> String {
    let Placement {
        flops_per_byte, gflops, threads, level, level_gigabytes_per_second: rate, ..
    } = &roofline.placement;
    let on = if *threads > 1 { format!(" on {threads} threads") } else { String::new() };
    format!(
        "{flops_per_byte:.3} operations for each byte, {gflops:.2} GFLOP/s and {rate:.1} GB/s from {level}{on}"
    )
}

pub fn advice(roofline: &LoopRoofline) -> Vec<String> {
    let Placement { bound, headroom, headroom_with_vectors, waits_on_chain, .. } =
        roofline.placement;
    let gain = headroom_with_vectors / headroom;
    let mut advice = Vec::new();
    if waits_on_chain {
        advice.push("Each iteration waits for a result of the one before. Independent chains would overlap.".into());
    }
    if gain >= WORTH_SAYING && !waits_on_chain {
        let how = if roofline.vectorized {
            "The widest vectors (-march=native, or -Ctarget-cpu=native)"
        } else {
            "Vectors"
        };
        advice.push(format!("{how} would raise its ceiling {gain:.1}×."));
    } else if bound == Bound::Memory && headroom < WORTH_SAYING {
        advice.push("Only moving fewer bytes will help: reuse data while it is cached, or use smaller types.".into());
    }
    advice.extend(
        roofline.not_vectorized_because.iter().map(|why| format!("Not vectorised: {why}.")),
    );
    if !roofline.unseen_calls.is_empty() {
        advice.push(format!(
            "The work of {} is not counted, so the headroom is less.",
            roofline.unseen_calls.join(", ")
        ));
    }
    advice
}

/// As a lens gives it.
pub fn vectors(vectors: Vectorization) -> String {
    match (vectors.vectorized, vectors.lanes) {
        (true, 0) => format!("vectorised, {} bits", vectors.bits),
        (true, lanes) => format!("vectorised {lanes} × {} bits", vectors.bits / u16::from(lanes)),
        (false, _) if vectors.percent > 0 => format!("{}% vectorised", vectors.percent),
        (false, _) => "scalar".into(),
    }
}
