//! A loop's place on the roofline, in words.

use looplens_model::roofline::{Bound, Placement};

use super::LoopRoofline;

/// Less is within the error of the ceilings.
const WORTH_SAYING: f64 = 1.3;

impl LoopRoofline {
    /// As a lens gives it: "memory-bound (L3), 2.1× headroom".
    pub fn summary(&self) -> String {
        let Placement { bound, level, headroom, .. } = &self.placement;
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
        format!("{bound}, {room}{}", if self.stale { " (stale)" } else { "" })
    }

    pub fn figures(&self) -> String {
        let Placement {
            flops_per_byte,
            gflops,
            threads,
            level,
            level_gigabytes_per_second: rate,
            ..
        } = &self.placement;
        let on = if *threads > 1 { format!(" on {threads} threads") } else { String::new() };
        format!(
            "{flops_per_byte:.3} operations for each byte, {gflops:.2} GFLOP/s and {rate:.1} GB/s from {level}{on}"
        )
    }

    pub fn advice(&self) -> Vec<String> {
        let Placement { bound, headroom, headroom_with_vectors, waits_on_chain, .. } =
            self.placement;
        let gain = headroom_with_vectors / headroom;
        let mut advice = Vec::new();
        if waits_on_chain {
            advice.push("Each iteration waits for a result of the one before. Independent chains would overlap.".into());
        }
        if gain >= WORTH_SAYING && !waits_on_chain {
            let how = if self.vectorized {
                "The widest vectors (-march=native, or -Ctarget-cpu=native)"
            } else {
                "Vectors"
            };
            advice.push(format!("{how} would raise its ceiling {gain:.1}×."));
        } else if bound == Bound::Memory && headroom < WORTH_SAYING {
            advice.push("Only moving fewer bytes will help: reuse data while it is cached, or use smaller types.".into());
        }
        advice.extend(
            self.not_vectorized_because.iter().map(|why| format!("Not vectorised: {why}.")),
        );
        if !self.unseen_calls.is_empty() {
            advice.push(format!(
                "The work of {} is not counted, so the headroom is less.",
                self.unseen_calls.join(", ")
            ));
        }
        advice
    }
}
