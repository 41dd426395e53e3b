//! All that is known about a loop or an MPI call, in sentences.

use looplens_analysis::{AnalyzedCall, AnalyzedLoop, StridedAccess};
use looplens_report::profile::TimeShare;
use looplens_report::{LoopResults, sentences};
use looplens_rewrite::FixKind;

use super::times::ShownTimes;
use super::{calls, loops};
use crate::lsp::session::OpenFile;

/// Each access has its own in its hint.
const MOST_STRIDES: usize = 3;

pub struct HoverText {
    title: String,
    points: Vec<String>,
    closing: Vec<String>,
}

impl HoverText {
    pub fn new(title: String, points: Vec<String>, closing: Vec<String>) -> Self {
        Self { title, points, closing }
    }

    pub fn of(file: &OpenFile, index: usize) -> Self {
        let (found, results) = (&file.analysis.loops[index], file.results(index));
        let mut closing = Vec::from_iter(ShownTimes::of(file).of_loop(index).map(measurement));
        closing.extend(ShownTimes::of(file).bound(index).map(|bound| {
            format!("Amdahl's bound on the program's gain: {}. Predict Speed-up tells how much of that to expect.", bound.summary())
        }));
        let predicted = results.prediction.as_ref().map(sentences::prediction::explanation);
        closing.extend(predicted.map(|it| it.join(" ")));
        closing.extend(observation(file, results));
        closing.extend(sentences::scaling::paragraphs(&found.work, results.scaling.as_ref()));
        closing.extend(speed(file, index));
        let waking = loops::waking_fix(file.analysis, found);
        closing.extend(waking.map(|fix| format!("Quick fix: {}.", fix.title)));
        closing.extend(next_steps(found));
        closing.extend(file.analysis.notes.iter().cloned());
        Self { title: found.summary.clone(), points: findings(found), closing }
    }

    /// `None` for a call that is neither blocking nor measured.
    pub fn of_call(file: &OpenFile, call: &AnalyzedCall) -> Option<Self> {
        let times = ShownTimes::of(file);
        let site = times.of_call(file, call);
        let title =
            site.map_or_else(|| call.summary(), |it| format!("{}: {}", call.name, calls::lens(it)));
        let points = site.map(calls::measurements).unwrap_or_default();
        let closing = calls::next_steps(call);
        (site.is_some() || !closing.is_empty()).then_some(Self { title, points, closing })
    }

    pub fn markdown(&self) -> String {
        let points: Vec<_> = self.points.iter().map(|p| format!("- {}", escape(p))).collect();
        let mut paragraphs = vec![format!("**{}**", escape(&self.title)), points.join("\n")];
        paragraphs.extend(self.closing.iter().map(|paragraph| escape(paragraph)));
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs.join("\n\n")
    }

    pub fn plain(&self) -> String {
        let lines = std::iter::once(&self.title).chain(&self.points).chain(&self.closing);
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

fn findings(found: &AnalyzedLoop) -> Vec<String> {
    let reasons = found.reasons.iter().map(|reason| match &reason.advice {
        Some(advice) => format!("{} {advice}", reason.message),
        None => reason.message.clone(),
    });
    let conditions = found.conditions.iter().map(|condition| format!("Only if {condition}."));
    let reductions = found.reductions.iter().map(|reduction| {
        format!("`{}` is a reduction with `{}`.", reduction.variable, reduction.operator)
    });
    let privates =
        found.privates.iter().map(|name| format!("`{name}` is private to each iteration."));
    reasons.chain(conditions).chain(reductions).chain(privates).collect()
}

fn observation(file: &OpenFile, results: &LoopResults) -> Vec<String> {
    let Some(observed) = &results.observed else { return Vec::new() };
    let remarks = sentences::check::remarks(observed, file.analysis.source.path())
        .into_iter()
        .map(|it| it.text);
    std::iter::once(format!("In a run: {}.", sentences::check::summary(observed)))
        .chain(remarks)
        .collect()
}

fn measurement(time: TimeShare) -> String {
    let TimeShare { total_percent, self_percent, total_seconds, stale, .. } = time;
    let caveat = if stale { " The loop has been edited since: run the survey again." } else { "" };
    format!(
        "Measured: {total_percent:.1}% of the CPU time ({total_seconds:.2} s), or {self_percent:.1}% \
         without its inner loops and your functions.{caveat}"
    )
}

/// Why it is no faster on one core: its vectors, its place on the roofline and its strides.
fn speed(file: &OpenFile, index: usize) -> Vec<String> {
    let (found, results) = (&file.analysis.loops[index], file.results(index));
    let vectors = ShownTimes::of(file).vectors_of(index);
    let mut paragraphs =
        Vec::from_iter(vectors.map(|it| {
            format!("Its sampled instructions are {}.", sentences::roofline::vectors(it))
        }));
    if let Some(roofline) = &results.roofline {
        let advice = sentences::roofline::advice(roofline).join(" ");
        paragraphs.push(format!(
            "Roofline: {}. {}. {advice}",
            sentences::roofline::summary(roofline),
            sentences::roofline::figures(roofline)
        ));
    }
    let accesses = found.accesses(&file.analysis.source);
    paragraphs.extend(accesses.iter().filter_map(StridedAccess::sentence).take(MOST_STRIDES));
    paragraphs
}

fn next_steps(found: &AnalyzedLoop) -> Vec<String> {
    let fixes = found.fixes.iter().map(|fix| match &fix.follow_up {
        Some(follow_up) => format!("Quick fix: {}. {follow_up}", fix.title),
        None => format!("Quick fix: {}.", fix.title),
    });
    let refusal = found.no_fix.iter().map(|reason| format!("There is no quick fix: {reason}."));
    let others = found.promising_fixes().filter(|(fix, _)| fix.kind != FixKind::Offload);
    let others = others.map(|(fix, why)| format!("Quick fix, as {why}: {}.", fix.title));
    let offload = found.offload.iter().filter(|it| it.is_outermost);
    let offload = offload.filter(|it| it.is_asked_for || it.pays()).map(|it| it.explanation());
    fixes.chain(refusal).chain(others).chain(offload).collect()
}

/// Keeps the user's code from being read as Markdown. What stands between backticks is left as
/// code, inside which nothing has a meaning.
fn escape(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let parts: Vec<&str> = text.split('`').collect();
    let is_paired = parts.len() % 2 == 1 && !text.contains("``");
    let escaped = parts.iter().enumerate().map(|(index, part)| {
        if is_paired && index % 2 == 1 { part.to_string() } else { escape_prose(part) }
    });
    escaped.collect::<Vec<_>>().join(if is_paired { "`" } else { "\\`" })
}

fn escape_prose(prose: &str) -> String {
    let mut escaped = String::new();
    for character in prose.chars() {
        if "\\*_[]<>&#~|$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn code_is_never_read_as_markup() {
        assert_eq!(escape("a[i](x) * b<T>\n  & c"), r"a\[i\](x) \* b\<T\> \& c");
        assert_eq!(escape("`a[i]` and *p"), r"`a[i]` and \*p");
        assert_eq!(escape("'`' or [x](y)"), r"'\`' or \[x\](y)");
        assert_eq!(escape("``[x](y)` `"), r"\`\`\[x\](y)\` \`");
    }
}
