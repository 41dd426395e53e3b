//! Keeps a loop on one thread when it has too few iterations to pay for more.

use looplens_ir::Comparison;
use looplens_ir::syntax::c_family::Header;
use looplens_model::Threshold;
use looplens_source::c_text::{Token, tokens};

use super::draft::Draft;
use super::subject::Subject;

/// Must come before the loop is laid out. Returns the test if it is still to go into the `if` clause.
pub fn add(subject: &Subject, draft: &mut Draft, threshold: Threshold) -> Option<String> {
    let test = test(subject, threshold.trips)?;
    let has_label = ["goto", "static"].iter().any(|word| subject.mentions(subject.span(), word));
    if draft.needs_original
        || threshold.keeps_original && subject.repeated.site.verbatim && !has_label
    {
        draft.require(test, "the loop is long enough to pay for threads");
        return None;
    }
    Some(test)
}

pub fn add_clause(draft: &mut Draft, test: &str) {
    match draft.clauses.iter_mut().find(|clause| clause.starts_with("if(")) {
        Some(clause) if clause.contains("||") => {
            *clause = format!("if({test} && {})", &clause[2..])
        }
        Some(clause) => clause.insert_str("if(".len(), &format!("{test} && ")),
        None => draft.clauses.push(format!("if({test})")),
    }
}

/// Only speed rests on it, so a range that wraps may take either branch.
fn test(subject: &Subject, trips: u64) -> Option<String> {
    let (Header::Canonical(counting), false) = (&subject.form.header, subject.plan.hoists_start)
    else {
        return None;
    };
    let [start, bound] = [counting.start?, counting.bound].map(|site| subject.text(&site).ok());
    let counts_up = match subject.repeated.counter.as_ref()?.comparison {
        Comparison::Less | Comparison::LessOrEqual => true,
        _ => subject.plan.step? > 0,
    };
    let (low, high) = if counts_up { (start?, bound?) } else { (bound?, start?) };
    let distance =
        i128::from(trips).checked_mul(subject.plan.step?.abs()).filter(|it| *it < 1 << 31)?;
    let is_known_first = |text: &str| !text.contains(['\n', '{']) && !text.contains("//");
    (is_known_first(low) && is_known_first(high)).then(|| match low.trim() {
        "0" | "1" | "2" => format!("{} >= {distance}", operand(high, b"+-")),
        _ => format!("{} - {} >= {distance}", operand(high, b"+-"), operand(low, b"")),
    })
}

/// In parentheses if it has an operator that binds less tightly than the test allows.
fn operand(text: &str, also_allowed: &[u8]) -> String {
    let marks = tokens(text.as_bytes()).filter(|(token, _)| *token == Token::Mark);
    let mut marks = marks.map(|(_, span)| text.as_bytes()[span.start]);
    match marks.all(|mark| b"()[].*/".contains(&mark) || also_allowed.contains(&mark)) {
        true => text.trim().to_owned(),
        false => format!("({})", text.trim()),
    }
}
