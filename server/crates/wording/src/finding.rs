//! A loop's verdict, and what is wrong with its directive.

use looplens_depend::{Finding, Nesting, Race, RaceCause, Verdict};

use crate::claim::{claim, more_conditions};
use crate::reason::reason;

/// A few words for a lens: "independent if a and b do not overlap", "parallel, with a race".
pub fn summary(finding: &Finding) -> String {
    let first_reason = || finding.reasons.first().map(|it| reason(it).summary).unwrap_or_default();
    let verdict = match (finding.verdict(), finding.conditions()) {
        (Verdict::Dependent, _) => first_reason(),
        (Verdict::Unknown, _) => format!("unknown: {}", first_reason()),
        (_, []) => "independent iterations".to_owned(),
        (_, [only]) => format!("independent if {}", claim(&only.claim)),
        (_, [first, rest @ ..]) => {
            format!("independent if {}, {}", claim(&first.claim), more_conditions(rest.len()))
        }
    };
    match (&finding.ir_loop.directive, finding.races.len()) {
        (None, _) => verdict,
        (Some(_), 0) if finding.verdict() == Verdict::Independent => {
            format!("parallel · {verdict}")
        }
        (Some(_), 0) => "parallel".to_owned(),
        (Some(_), 1) => "parallel, with a race".to_owned(),
        (Some(_), races) => format!("parallel, with {races} races"),
    }
}

/// In sentences.
pub fn race(race: &Race) -> String {
    match &race.cause {
        RaceCause::Private(private) => {
            let name = &private.mention.name;
            let clause = if private.copy_out { "lastprivate" } else { "private" };
            format!("All threads write `{name}`: the pragma lacks a {clause} clause for it.")
        }
        RaceCause::Induction(induction) => {
            let name = &induction.mention.name;
            format!("All threads advance `{name}`: the pragma lacks a linear clause for it.")
        }
        RaceCause::Reduction(reduction) => {
            let (name, operator) = (&reduction.name, reduction.op.symbol());
            let cure = match race.missing_clause() {
                Some(_) => format!("the pragma lacks reduction({operator}:{name})"),
                None => "it needs a reduction or an atomic update".to_owned(),
            };
            format!("All threads update `{name}`: {cure}.")
        }
        RaceCause::Carried(carried) => reason(carried).message,
    }
}

/// As a clause.
pub fn nesting(nesting: Nesting) -> String {
    match nesting {
        Nesting::Inside => "the loop is inside parallel code already".into(),
        Nesting::Called => "its function is called from a loop that is parallel already".into(),
        Nesting::Around(site) => format!("the code on line {} is parallel already", site.line),
    }
}
