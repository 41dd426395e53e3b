//! The trial of a fix, and the search for the best fixes, in words.

use looplens_jobs::tune::Tuned;
use looplens_jobs::verify::{Trial, TrialResult};

pub fn summary(trial: &Trial) -> String {
    let result = &trial.result;
    let verdict = match result.cause {
        _ if result.verified => "Same results",
        Some(_) => "Nothing is shown",
        None => "Rejected",
    };
    let mut sentences = vec![format!(
        "{verdict} with the fix at {}:{}; {}.",
        trial.file,
        trial.line,
        result.summary()
    )];
    sentences.extend(trial.predicted.map(|it| format!("Predicted: {:.2}×.", it.program_speedup)));
    sentences.extend(
        result.compared.iter().filter(|_| result.verified).map(|what| format!("Compared: {what}.")),
    );
    sentences.extend(result.ignored.iter().map(|what| format!("Ignored: {what}.")));
    sentences.extend(result.notes.iter().map(|note| format!("{note}.")));
    sentences.join(" ")
}

pub fn tuning_summary(tuned: &Tuned) -> String {
    let kept = tuned.trials.iter().filter(|(_, is_kept)| *is_kept).count();
    let others = match tuned.trials.len() - kept + tuned.skipped.len() {
        0 => "",
        _ => " The output says why other loops were left alone.",
    };
    match &tuned.result {
        Some((_, total)) if kept == 1 => {
            format!("With one fix the program runs {}.{others}", total.summary())
        }
        Some((_, total)) => {
            format!("With {kept} fixes the program runs {}.{others}", total.summary())
        }
        None => format!("{}.{others}", why_none(tuned)),
    }
}

/// Every trial of a search, with a line for each.
pub fn tuning_log(tuned: &Tuned) -> String {
    let trials = tuned.trials.iter().map(|(trial, is_kept)| {
        let Trial { file, line, title, result, .. } = trial;
        let notes = result.notes.iter().filter(|_| !is_kept).map(|note| format!("    {note}\n"));
        let verdict = decision(result, *is_kept);
        let notes = String::from_iter(notes);
        format!("{verdict} {file}:{line}, {title}: {}\n{notes}", result.summary())
    });
    let skipped = tuned
        .skipped
        .iter()
        .map(|it| format!("Not tried {}:{}: {}\n", it.file, it.line, it.reason));
    let total = tuned.result.iter().flat_map(|(_, total)| {
        let ignored = total.ignored.iter().map(|what| format!("Ignored: {what}\n"));
        let notes = total.notes.iter().map(|note| format!("{note}\n"));
        total.compared.iter().map(|what| format!("Compared: {what}\n")).chain(ignored).chain(notes)
    });
    trials.chain(skipped).chain(total).collect()
}

/// The word for what `tune` did with a fix.
pub fn decision(result: &TrialResult, is_kept: bool) -> &'static str {
    match result.cause {
        Some(_) if is_kept => "Kept on its proof",
        Some(_) => "Left out",
        None if is_kept => "Kept",
        None => "Rejected",
    }
}

/// A sentence, without its stop, for a search that kept nothing.
pub fn why_none(tuned: &Tuned) -> &'static str {
    match tuned.trials.iter().any(|(trial, _)| trial.result.cause.is_some()) {
        true => "No fix could be shown to be both right and faster",
        false => "No fix makes the program measurably faster",
    }
}
