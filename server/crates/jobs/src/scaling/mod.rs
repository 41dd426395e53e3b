//! `scale`: runs a program at several sizes, and fits a formula to each hot loop and function.

mod axis;
mod component;
mod error;
mod fitter;
mod growth;
mod measure;
mod measured;
mod messages;
mod request;
mod result;
mod runs;
mod threads;

use std::path::Path;

use looplens_host::quote;

pub use self::error::ScaleError;
use self::fitter::Fitter;
use self::measure::{Measurer, workspace_for};
use self::measured::Measurements;
pub use self::messages::MessageScaling;
pub use self::request::ScaleOptions;
use self::request::SizePlan;
use self::result::StoredScaling;
pub use self::result::{
    Fit, FitBasis, Footprint, Growth, LoopScaling, ScaledItem, ScaledPlace, Scaling,
};
use self::runs::Runs;
use crate::machine;
use crate::run::{Job, JobLock, OnProgress};
use crate::store::{self, ByLoop};

const REPEATS: u32 = 3;

/// `{n}` stands for a size in the arguments, the launcher and the compiler flags.
pub fn scale(
    job: &Job,
    options: &ScaleOptions,
    progress: OnProgress,
) -> Result<Scaling, ScaleError> {
    let Job { workspace, root, .. } = job;
    let templates = [job.arguments(), job.launcher(), &workspace.settings().cflags];
    let plan = SizePlan::new(options, &templates)?;
    let lock = JobLock::wait(root, job.cancel, progress)?;
    store::load::<StoredScaling>(root)?;
    let earlier =
        store::load::<Runs>(root)?.filter(|runs| !options.fresh && runs.is_current(workspace));
    let there = machine::for_job(job, options.machine.as_deref(), progress)?;
    let file = machine::file_for(job, options.machine.as_deref());
    let here =
        if file.is_some() { machine::this_one(job.cancel, progress)? } else { there.clone() };

    let repeats = options.repeats.unwrap_or(REPEATS).max(1) as usize;
    let mut measurer = Measurer::new(lock.clone(), repeats, earlier.unwrap_or_default());
    measurer.measure(job, &plan.points, progress)?;

    let furthest = workspace_for(workspace, &plan.furthest());
    let workspace = furthest.as_ref().unwrap_or(workspace);
    let Measurer { mut runs, keys, uncounted, name, longest, .. } = measurer;
    let loops = runs.loops(workspace);
    let points = plan.points.iter().zip(&keys).map(|(point, key)| (&point.sizes, &runs.runs[key]));
    let points: Vec<_> = points.collect();
    let mpi = plan.varied().next().and_then(|first| MessageScaling::of(&first.name, &points));
    let measured = Measurements::new(&runs.sites, points, loops, &here);
    let fitter =
        Fitter { measured: &measured, plan: &plan, machine: &there, threads: &options.threads };
    let command = format!("{} {name} {}", quote(job.launcher()), job.arguments().join(" "));
    let mut scaling = fitter.fit(command.trim().to_owned())?;
    scaling.mpi = mpi;
    scaling.machine = file.as_deref().map(|file| workspace.display_path(file));
    scaling.notes.extend(uncounted.map(|why| {
        format!("Nothing was counted, so the times alone chose the exponents, and noise can sway them: {why}.")
    }));
    longest.map(|run| run.keep_as_first(job)).transpose()?;
    keep(root, scaling, &measured)
}

fn keep(root: &Path, scaling: Scaling, measured: &Measurements) -> Result<Scaling, ScaleError> {
    let mut loops = ByLoop::default();
    for (site, it) in &measured.loops {
        let place = measured.place(*site);
        if let Some(item) = scaling.items.iter().find(|item| item.place == place) {
            let (at_label, machine) = (scaling.at_label.clone(), scaling.machine.clone());
            loops.set(
                root,
                &it.found,
                LoopScaling {
                    growth: item.scaling.without_curves(),
                    at_label,
                    machine,
                    stale: false,
                },
            );
        }
    }
    let stored = StoredScaling { scaling, loops };
    store::save(root, &stored)?;
    Ok(stored.scaling)
}
