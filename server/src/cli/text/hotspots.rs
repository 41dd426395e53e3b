//! A survey as text for a terminal: the run, the hot loops and functions, and where to start.

use std::io::{self, Write};

use looplens_analysis::Workspace;
use looplens_host::quote;
use looplens_profile::ItemKind;
use looplens_report::profile::{BestPlace, NextStep, ProfileItem, ProfileView};

use super::style::{BOLD, DIM, colour, printable, write_detail};
use super::{kernels, ranks};

const SMALLEST_PERCENT: f64 = 1.0;
const MOST_LOOPS: usize = 12;
const MOST_FUNCTIONS: usize = 8;
const MOST_PLACES: usize = 5;

pub fn print(workspace: &Workspace, view: &ProfileView) -> io::Result<()> {
    let (out, page) = (&mut anstream::stdout().lock(), Page { workspace, view });
    page.write_run(out)?;
    view.opencl.iter().try_for_each(|times| kernels::write_times(out, times))?;
    page.write_table(out, "Functions", ItemKind::Function, MOST_FUNCTIONS)?;
    page.write_table(out, "Loops", ItemKind::Loop, MOST_LOOPS)?;
    view.mpi.iter().try_for_each(|mpi| ranks::write(out, mpi))?;
    if !view.places.is_empty() {
        writeln!(out, "\n{BOLD}Best places to parallelise{BOLD:#}")?;
    }
    let mut places = view.places.iter().take(MOST_PLACES).zip(1..);
    places.try_for_each(|(place, rank)| page.write_place(out, place, rank))
}

struct Page<'a> {
    workspace: &'a Workspace,
    view: &'a ProfileView,
}

impl Page<'_> {
    fn write_run(&self, out: &mut impl Write) -> io::Result<()> {
        let ProfileView { run, quality, library, .. } = self.view;
        writeln!(out, "{BOLD}Survey of {}{BOLD:#}", printable(&run.command))?;
        let mut time = run.clocks.map_or(format!("{:.2} s of CPU", run.cpu_seconds), |clocks| {
            format!(
                "{:.2} s wall, {:.2} s user, {:.2} s system, {:.2} s blocked",
                clocks.wall_seconds,
                clocks.user_seconds,
                clocks.system_seconds,
                clocks.blocked_seconds
            )
        });
        if run.threads > 1 {
            time += &format!(", on {} threads", run.threads);
        }
        if quality.idle_percent > 0.0 {
            time += &format!(" ({:.1}% spinning)", quality.idle_percent);
        }
        write_detail(out, "time", &time)?;
        if let Some(previous) = &self.view.previous {
            let wall = previous.run.clocks.map_or(0.0, |clocks| clocks.wall_seconds);
            write_detail(
                out,
                "before",
                &format!("{wall:.2} s wall; now {:.2}× as fast", previous.speedup),
            )?;
        }
        let samples = format!(
            "{} by {}; {:.1}% lost, {:.1}% cut short, {:.1}% unplaced",
            quality.samples,
            quality.sampler,
            quality.lost_percent,
            quality.cut_percent,
            quality.unplaced_percent
        );
        write_detail(out, "samples", &samples)?;
        let large = library.iter().filter(|share| share.percent >= SMALLEST_PERCENT);
        let shares: Vec<_> = large.map(|s| format!("{:.0}% {}", s.percent, s.category)).collect();
        if !shares.is_empty() {
            write_detail(out, "library", &shares.join(", "))?;
        }
        if self.view.stale {
            write_detail(out, "stale", "the source has changed since; survey again")?;
        }
        Ok(())
    }

    fn write_table(
        &self,
        out: &mut impl Write,
        title: &str,
        kind: ItemKind,
        most: usize,
    ) -> io::Result<()> {
        let is_listed =
            |item: &&ProfileItem| item.kind == kind && item.time.total_percent >= SMALLEST_PERCENT;
        let rows: Vec<_> = self.view.items.iter().filter(is_listed).take(most).collect();
        if rows.is_empty() {
            return Ok(());
        }
        let function = |item: &ProfileItem| printable(item.function.as_ref().unwrap_or(&item.name));
        let width = |text: &dyn Fn(&ProfileItem) -> String| {
            rows.iter().map(|row| text(row).chars().count()).max()
        };
        let place_width = width(&|item| self.place(item)).unwrap_or(0);
        let name_width = width(&function).unwrap_or(0);
        writeln!(out, "\n{BOLD}{title}{BOLD:#}\n{DIM}   total    self{DIM:#}")?;
        for item in &rows {
            let (time, place) = (item.time, self.place(item));
            write!(
                out,
                "{:>7.1}% {:>6.1}%  {place:place_width$}  ",
                time.total_percent, time.self_percent
            )?;
            match item.summary {
                Some(_) => write!(out, "{:name_width$}  {}", function(item), verdict(item))?,
                None => write!(out, "{}", function(item))?,
            }
            writeln!(out, "{}", if time.stale { " (stale)" } else { "" })?;
        }
        Ok(())
    }

    fn write_place(&self, out: &mut impl Write, place: &BestPlace, rank: u32) -> io::Result<()> {
        let item = &self.view.items[place.item];
        let (at, share) = (self.place(item), item.time.total_percent);
        writeln!(out, "{rank:>2}. {BOLD}{at}{BOLD:#}: {share:.1}% time · {}", verdict(item))?;
        write_detail(out, "loop", &item.name)?;
        let step = |item: &ProfileItem| match (item.kind, &item.location) {
            (ItemKind::Loop, Some(location)) => format!("loop at {}", location.line),
            _ => item.name.clone(),
        };
        let path: Vec<_> = place.path.iter().map(|item| step(&self.view.items[*item])).collect();
        write_detail(out, "path", &path.join(" > "))?;
        place.library_note.iter().try_for_each(|note| write_detail(out, "library", note))?;
        item.gain.iter().try_for_each(|gain| write_detail(out, "gain", gain))?;
        write_detail(out, "next", &place.advice)?;
        match place.action {
            NextStep::Parallelize => {
                write_detail(out, "run", &format!("looplens fix {}", quote(&[at])))
            }
            _ => Ok(()),
        }
    }

    /// With the column where the line has another loop.
    fn place(&self, item: &ProfileItem) -> String {
        let Some(at) = &item.location else { return String::new() };
        let is_beside = |other: &ProfileItem| {
            other.kind == item.kind
                && other
                    .location
                    .as_ref()
                    .is_some_and(|o| o != at && o.line == at.line && o.file == at.file)
        };
        let column = self.view.items.iter().any(is_beside).then(|| format!(":{}", at.column));
        let file = self.workspace.display_path(&at.file);
        printable(&format!("{file}:{}{}", at.line, column.unwrap_or_default()))
    }
}

fn verdict(item: &ProfileItem) -> String {
    let style = item.verdict.map(colour).unwrap_or_default();
    format!("{style}{}{style:#}", printable(item.summary.as_deref().unwrap_or_default()))
}
