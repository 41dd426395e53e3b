//! Measured times as the editor words them, and which of them are worth showing.

use looplens_analysis::AnalyzedCall;
use looplens_jobs::survey::Vectorization;
use looplens_report::profile::{
    FileTimes, LineTime, ProfileView, SiteView, SpeedupBound, TimeShare,
};

use crate::lsp::session::OpenFile;

/// A line with a smaller share gets neither a hint nor a tint.
const WARM_LINE_PERCENT: f64 = 1.0;

/// A file's times, which are empty before a survey.
pub struct ShownTimes {
    measured: FileTimes,
    cold_percent: f64,
}

impl ShownTimes {
    pub fn of(file: &OpenFile) -> Self {
        Self {
            measured: file.session.times(file.annotated).unwrap_or_default(),
            cold_percent: file.session.settings().cold_loop_percent,
        }
    }

    pub fn of_loop(&self, index: usize) -> Option<TimeShare> {
        *self.measured.loops.get(index)?
    }

    pub fn vectors_of(&self, index: usize) -> Option<Vectorization> {
        *self.measured.vectors.get(index)?
    }

    pub fn bound(&self, index: usize) -> Option<SpeedupBound> {
        *self.measured.bounds.get(index)?
    }

    /// A loop that has been edited since the survey may be hot by now.
    pub fn is_cold_loop(&self, index: usize) -> bool {
        self.of_loop(index)
            .is_some_and(|time| !time.stale && time.total_percent < self.cold_percent)
    }

    pub fn of_hot_function(&self, index: usize) -> Option<TimeShare> {
        let time = (*self.measured.functions.get(index)?)?;
        (time.total_percent > 0.0 && time.total_percent >= self.cold_percent).then_some(time)
    }

    pub fn of_call(&self, file: &OpenFile, call: &AnalyzedCall) -> Option<&SiteView> {
        let line = file.analysis.source.position(call.span.start).line;
        let mut sites = self.measured.sites.iter();
        sites.find(|(at, site)| *at == line && site.call == call.name).map(|(_, site)| site)
    }

    pub fn warm_lines(&self) -> impl Iterator<Item = &LineTime> {
        self.measured.lines.iter().filter(|line| line.total_percent >= WARM_LINE_PERCENT)
    }
}

pub fn stale_mark(time: TimeShare) -> &'static str {
    if time.stale { " (stale)" } else { "" }
}

/// "1.52 s", by the clock if the run was timed.
pub fn run_time(view: &ProfileView) -> String {
    match view.run.clocks {
        Some(clocks) => format!("{:.2} s", clocks.wall_seconds),
        None => format!("{:.2} s of CPU time", view.run.cpu_seconds),
    }
}
