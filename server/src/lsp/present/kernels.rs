//! What the editor shows on an OpenCL kernel.

use looplens_engine::opencl::{AnalyzedKernel, DeviceTime};
use looplens_engine::{Fix, Span};
use tower_lsp_server::ls_types::{CodeLens, Command};

use super::explanation::Explanation;
use super::open_file::OpenFile;
use super::protocol::PARALLELIZE;
use super::requests::code_lens::lens;

pub fn at<'a>(file: &'a OpenFile, offset: usize) -> Option<&'a AnalyzedKernel> {
    file.analysis.kernels.iter().find(|kernel| kernel.span.encloses(Span::at(offset)))
}

/// The fixes at a cursor, or why there are none. `None` outside a kernel.
pub fn fixes_at<'a>(file: &'a OpenFile, offset: usize) -> Option<Result<Vec<&'a Fix>, &'a str>> {
    let source = &file.analysis.source;
    Some(at(file, offset)?.fixes_at(source, source.position(offset).line))
}

pub fn lenses(file: &OpenFile) -> Vec<CodeLens> {
    let mut lenses = Vec::new();
    for kernel in &file.analysis.kernels {
        let time = time_of(file, kernel).map(|time| format!("{:.1}% device time · ", time.percent));
        let command =
            Command::new(time.unwrap_or_default() + &kernel.summary(), String::new(), None);
        let range = file.text.range(Span::at(kernel.span.start));
        lenses.push(CodeLens { range, command: Some(command), data: None });
        let mut places: Vec<_> = kernel.fixes.iter().map(|(span, _)| span.start).collect();
        places.dedup();
        let ranges = places.into_iter().map(|start| file.text.range(Span::at(start)));
        lenses.extend(ranges.map(|range| lens(file, range, "Vectorize".into(), PARALLELIZE)));
    }
    lenses
}

/// On the kernel's first line, which is given too.
pub fn explain(file: &OpenFile, offset: usize) -> Option<(Span, Explanation)> {
    let (kernel, source) = (at(file, offset)?, &file.analysis.source);
    let header =
        source.line(source.position(kernel.span.start).line).filter(|it| it.contains(offset))?;
    let mut closing = Vec::from_iter(time_of(file, kernel).map(|time| {
        format!("Measured: {:.3} ms on the device, in {} launches.", 1e3 * time.seconds, time.calls)
    }));
    match fixes_at(file, offset)? {
        Ok(fixes) => closing.extend(fixes.iter().map(|fix| format!("Quick fix: {}.", fix.title))),
        Err(why) => closing.push(format!("There is no quick fix: {why}.")),
    }
    Some((header, Explanation::new(kernel.summary(), kernel.findings(), closing)))
}

/// A run knows its kernels only by name.
fn time_of(file: &OpenFile, kernel: &AnalyzedKernel) -> Option<DeviceTime> {
    let times = file.session.current_survey(file.analysis.source.path())?.device_times()?;
    times.kernels.into_iter().find(|time| time.name == kernel.name)
}
