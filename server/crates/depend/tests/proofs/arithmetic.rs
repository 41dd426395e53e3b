//! NaN, zeros, overflow, skipped operands and wrapping, each beside its near miss.

use looplens_depend::{AnalysisLevel, Analyzer, Claim, Hazard, NamedMemory, Plan};
use looplens_symbolic::program::Program;

use crate::lower;

/// That of the first loop.
#[track_caller]
fn plan(text: &str) -> Plan {
    let (unit, file) = lower(text);
    let program = Program::alone(&unit);
    let mut analyzer = Analyzer::new(&program, file, AnalysisLevel::Verdicts);
    let mut loops = unit.function_ids().flat_map(|id| analyzer.derive(id, &mut |_, _, _, _, _| {}));
    loops.next().expect("the text has a loop").finding.plan.expect("the loop has a plan")
}

fn extremum(start: &str, body: &str) -> Plan {
    plan(&format!(
        "double fabs(double), fmax(double, double), sqrt(double);
         double f(int n) {{ double m = {start}; for (int i = 0; i < n; i++) {{ {body} }} return m; }}"
    ))
}

/// Each claim, and whether it can be tested.
fn claims(text: &str) -> Vec<(Claim, bool)> {
    plan(text).conditions.into_iter().map(|it| (it.claim, it.guards.is_some())).collect()
}

#[test]
fn each_spelling_of_a_maximum_has_its_own_hazards() {
    use Hazard::*;
    let cases: [(&str, &str, &[Hazard]); 11] = [
        ("0", "if (A[i] * A[i] > m) m = A[i] * A[i];", &[]),
        ("-1e30", "if (KEY[i] > m) m = KEY[i];", &[]),
        ("1", "if (A[i] > m) m = A[i];", &[]),
        ("0", "if (A[i] > m) m = A[i];", &[Start]),
        ("0", "if (A[i] >= m) m = A[i];", &[Zeros, Start]),
        ("-1", "if (A[i] > m) m = A[i];", &[Zeros]),
        ("-1", "if (A[i] < m) m = A[i];", &[]),
        ("A[0]", "m = A[i] > m ? A[i] : m;", &[Zeros, Start]),
        ("1", "m = m > A[i] ? m : A[i];", &[Nan]),
        ("1", "m = A[i] <= m ? m : A[i];", &[Nan]),
        ("1", "m = m > KEY[i] ? m : KEY[i];", &[]),
    ];
    for (start, body, hazards) in cases {
        assert_eq!(extremum(start, body).reductions[0].hazards, hazards, "{start}: {body}");
    }
}

#[test]
fn a_loop_can_repeat_only_if_it_reads_nothing_old_that_it_writes() {
    let can_repeat = |write: &str| {
        let plan = extremum("0", &format!("{write} m = m > B[i] ? m : B[i];"));
        plan.reductions[0].extremum.as_ref().unwrap().can_repeat
    };
    assert!(can_repeat("B[i] = A[i];"));
    assert!(!can_repeat("B[i] += A[i];"));
    assert!(!can_repeat("B[i] = A[i]; A[i] = 0;"));
}

#[test]
fn a_share_overflows_unless_the_total_only_grows() {
    let overflows = |ty: &str, start: i32, update: &str| {
        let text = format!(
            "fn f(v: &[{ty}]) -> {ty} {{ let mut s = {start}; for &x in v {{ {update}; }} s }}"
        );
        plan(&text).reductions[0].has(Hazard::Overflow)
    };
    assert!(overflows("i32", 0, "s += x") && !overflows("u32", 0, "s += x"));
    assert!(overflows("i32", -9, "s += x * x") && !overflows("i32", 0, "s += x * x"));
    assert!(overflows("u32", 9, "s -= x") && !overflows("i32", 0, "s += 1"));
    assert!(overflows("u32", 1, "s *= x") && !overflows("u32", 1, "s *= x + 1"));
    assert!(!overflows("i32", 0, "s = i32::wrapping_add(s, x)"));
}

#[test]
fn a_skipped_element_must_be_shown_to_exist() {
    let all = |parameters: &str, bound: &str, operand: &str| {
        claims(&format!(
            "int f({parameters}) {{
                 int ok = 1;
                 for (int i = 0; i < {bound}; i++) ok = {operand};
                 return ok;
             }}"
        ))
    };
    assert_eq!(all("void", "1000", "ok && A[i] > 0"), []);
    assert_eq!(all("int *p", "9", "p[i] > 0 && ok"), []);
    assert!(matches!(all("int n", "n", "ok && A[i] > 0")[..], [(Claim::HasElements { .. }, true)]));
    for (parameters, operand) in [("int *p", "ok && p[i] > 0"), ("void", "ok && A[KEY[i]] > 0")] {
        let found = all(parameters, "9", operand);
        assert!(matches!(found[..], [(Claim::ExistsWhenSettled { .. }, false)]), "{operand}");
    }
    let found = all("void", "9", "ok && 7 / KEY[i]");
    assert_eq!(found, [(Claim::NoFaultWhenSettled("ok".into()), false)]);
}

#[test]
fn callers_can_show_that_a_skipped_element_exists() {
    let passing = |arguments: &str| {
        claims(&format!(
            "static int all(int *p, int n) {{
                 int ok = 1;
                 for (int i = 0; i < n; i++) ok = ok && p[i];
                 return ok;
             }}
             int f(void) {{ return all({arguments}); }}"
        ))
    };
    assert_eq!(passing("KEY, 1000"), []);
    assert_eq!(passing("KEY + 1, 1000").len(), 1);
}

#[test]
fn only_a_range_with_two_open_ends_may_be_too_long_to_count() {
    let may_overflow = |header: &str| {
        plan(&format!("void f(int lo, int hi) {{ for ({header}) A[i] = 0; }}")).count_may_overflow
    };
    assert!(may_overflow("int i = lo; i < hi; i++"));
    assert!(may_overflow("int i = 0; i < hi; i += lo"));
    assert!(!may_overflow("int i = 1; i < hi; i += 2"));
    assert!(!may_overflow("int i = hi - 1; i >= 0; i--"));
    assert!(!may_overflow("int i = lo; i < lo + 8; i++"));
    assert!(!may_overflow("unsigned i = lo; i < (unsigned)hi; i++"));
}

#[test]
fn unsigned_arithmetic_that_could_wrap_is_tested() {
    let of = |code: &str| {
        claims(&format!(
            "void f(unsigned long n, unsigned long shift, unsigned m, unsigned step) {{ {code} }}"
        ))
    };
    assert_eq!(of("for (unsigned long i = 0; i < n; i++) A[n + i] = A[i];"), []);
    let shifted = of("for (unsigned long i = 0; i < n; i++) A[n + shift + i] = A[i];");
    assert_eq!(shifted, [(Claim::NoWrapping, true)]);
    assert_eq!(of("for (unsigned i = 0; i < m; i += 4) A[i] = 0;"), []);
    assert_eq!(
        of("for (unsigned i = 0; i < m; i += step) A[i] = 0;"),
        [(Claim::CounterFits, true)]
    );
}

#[test]
fn a_claim_names_the_member_that_it_is_about() {
    let of = |body: &str| {
        let text = format!(
            "struct P {{ int group; struct P *next; }};
             static int group_of(struct P *p) {{ return p->group; }}
             void f(int n, struct P *restrict p, struct P **q) {{ for (int i = 0; i < n; i++) {body} }}"
        );
        Vec::from_iter(claims(&text).into_iter().map(|(claim, _)| claim))
    };
    let no_repeats = |name: &str| [Claim::NoRepeats(Some(name.into()))];
    assert_eq!(of("A[KEY[i]] = i;"), no_repeats("KEY"));
    assert_eq!(of("A[p[i].group] = i;"), no_repeats("p[i].group"));
    assert_eq!(of("A[group_of(&p[i])] = i;"), no_repeats("p[..].group"));
    assert!(of("q[i]->next->group = i;").contains(&Claim::RowsDisjoint("q[i]->next".into())));
    let [nexts, nodes] = ["q[i]->next", "q"].map(|name| NamedMemory::Rows(name.into()));
    assert!(of("q[i]->next->group = q[i]->group;").contains(&Claim::Disjoint(nexts, nodes)));
}
