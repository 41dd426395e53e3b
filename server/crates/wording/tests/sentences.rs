//! The words for a few findings, in full.

use looplens_depend::{AnalysisLevel, Analyzer, Claim, Finding, Risk, Risks};
use looplens_frontend::c_family::lower_text;
use looplens_source::Language;
use looplens_symbolic::program::Program;
use looplens_wording::{reason, summary, unproved, warnings};

/// Lends the finding for a loop over `i` with this body, which begins on line 2.
fn with_finding<T>(body: &str, word: impl FnOnce(&Finding) -> T) -> T {
    let header = "void f(double *a, double *b, double *c, int n) { for (int i = 0; i < n; i++)";
    let unit = lower_text(Language::C, &format!("{header} {{\n{body} }} }}"));
    let program = Program::alone(&unit);
    let mut analyzer = Analyzer::new(&program, 0, AnalysisLevel::All);
    let (findings, _) =
        analyzer.judge(&Vec::from_iter(unit.function_ids()), &mut |_, _, _, _, _| {});
    word(&findings[0])
}

#[test]
fn a_dependence_names_both_ends_and_the_distance() {
    let text = with_finding("double t = a[i];\na[i + 2] = t;", |it| reason(&it.reasons[0]));
    assert_eq!(text.summary, "carries a from line 3 to line 2");
    assert_eq!(
        text.message,
        "One iteration writes `a[i + 2]` on line 3, and the iteration 2 later reads it as `a[i]` on line 2."
    );
    assert_eq!(text.labels, ["one iteration writes here", "a later one reads here"]);
}

#[test]
fn a_summary_names_one_condition_and_counts_the_rest() {
    let text = with_finding("a[i] = b[i] + c[i];", summary);
    assert_eq!(text, "independent if a and b do not overlap, and 1 more condition");
}

#[test]
fn a_reason_refuses_a_transformation_as_a_clause() {
    let text = with_finding("if (a[i] < 0) return;", |finding| {
        unproved(finding.transforms.simd.as_ref().unwrap().as_ref().unwrap_err())
    });
    let rest = "so whether an iteration runs depends on those before it";
    assert_eq!(text, format!("the loop can be left on line 2 by return, {rest}"));
}

#[test]
fn a_title_names_three_conditions_and_every_other_risk() {
    let untested = ["p", "q", "r", "s", "t"].map(|it| Risk::Untested(Claim::Stated(it.into())));
    let risks = Risks::from_iter(untested).with_shared(Some("cell".into()));
    let named = "unsafe unless p; unsafe unless q; unsafe unless r";
    let expected = format!("{named}; and 2 more conditions; builds only if cell is Send and Sync");
    assert_eq!(warnings(&risks).join("; "), expected);
}
