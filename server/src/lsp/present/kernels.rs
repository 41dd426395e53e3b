//! What the editor shows on an OpenCL kernel.

use looplens_analysis::AnalyzedKernel;
use looplens_report::profile::{DeviceTime, DeviceTimes};
use looplens_rewrite::Fix;
use looplens_source::Span;

use super::explanation::HoverText;
use crate::lsp::session::OpenFile;

pub fn at<'a>(file: &'a OpenFile, offset: usize) -> Option<&'a AnalyzedKernel> {
    file.analysis.kernels.iter().find(|kernel| kernel.span.encloses(Span::at(offset)))
}

/// The fixes at a cursor, or why there are none. `None` outside a kernel.
pub fn fixes_at<'a>(file: &'a OpenFile, offset: usize) -> Option<Result<Vec<&'a Fix>, &'a str>> {
    let source = &file.analysis.source;
    Some(at(file, offset)?.fixes_at(source, source.position(offset).line))
}

/// On the kernel's first line, which is given too.
pub fn explain(file: &OpenFile, offset: usize) -> Option<(Span, HoverText)> {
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
    Some((header, HoverText::new(kernel.summary(), kernel.findings(), closing)))
}

/// A run knows its kernels only by name.
pub fn time_of(file: &OpenFile, kernel: &AnalyzedKernel) -> Option<DeviceTime> {
    let survey = file.session.current_survey(file.analysis.source.path())?;
    let times = DeviceTimes::of(&survey)?;
    times.kernels.into_iter().find(|time| time.name == kernel.name)
}
