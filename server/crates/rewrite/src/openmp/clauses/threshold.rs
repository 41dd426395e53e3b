//! Keeps a loop on one thread when it has too few iterations to pay for more.

use looplens_ir::Comparison;
use looplens_ir::syntax::c_family::Header;
use looplens_model::Threshold;
use looplens_source::c_text::{Token, tokens};

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;

/// Must come before the loop is laid out. Returns the test if it is still to go into the `if` clause.
pub fn add(c_loop: &CLoop, draft: &mut Draft, threshold: Threshold) -> Option<String> {
    let test = test(c_loop, threshold.trips)?;
    let can_be_copied =
        c_loop.ir_loop.site.verbatim && c_loop.check_that_it_can_be_copied().is_ok();
    if draft.needs_original || threshold.keeps_original && can_be_copied {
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
fn test(c_loop: &CLoop, trips: u64) -> Option<String> {
    let (Header::Canonical(counting), false) = (&c_loop.form.header, c_loop.plan.hoists_start)
    else {
        return None;
    };
    let [start, bound] = [counting.start?, counting.bound].map(|site| c_loop.text(&site).ok());
    let counts_up = match c_loop.ir_loop.counter.as_ref()?.comparison {
        Comparison::Less | Comparison::LessOrEqual => true,
        _ => c_loop.plan.step? > 0,
    };
    let (low, high) = if counts_up { (start?, bound?) } else { (bound?, start?) };
    let distance =
        i128::from(trips).checked_mul(c_loop.plan.step?.abs()).filter(|it| *it < 1 << 31)?;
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
