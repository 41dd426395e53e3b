//! Text in, verdicts out. The files exist only as open buffers, and no compiler runs.

use std::path::Path;
use std::sync::Arc;

use looplens_analysis::{
    CheckOutcome, Evidence, FileAnalysis, Need, ReadEvidence, Settings, Trust, Workspace,
};
use looplens_depend::{Safety, Verdict};
use looplens_source::Span;

const ROOT: &str = "/nowhere";
const FILE: &str = "a.c";
const TWO_FUNCTIONS: &str = "\
void clear(double *restrict a, int n) {
    for (int i = 0; i < n; i++) a[i] = 0;
}
void shift(double *restrict a, int n) {
    for (int i = 1; i < n; i++) a[i] = a[i - 1];
}
";
const UNSEEN_CALL: &str = "\
double unseen(int);
void fill(double *restrict a, int n) {
    for (int i = 0; i < n; i++) a[i] = unseen(i);
}
";

fn workspace(text: &str, evidence: ReadEvidence) -> Workspace {
    let settings = Settings { trust: Trust::Untrusted, ..Settings::default() };
    let workspace = Workspace::with_evidence(Path::new(ROOT), settings, evidence);
    workspace.open(Path::new(FILE), text.into());
    workspace
}

fn plain(text: &str) -> Workspace {
    workspace(text, |_, _, _| Evidence::default())
}

fn analyze(workspace: &Workspace, need: Need) -> Arc<FileAnalysis> {
    workspace.analyze_for(Path::new(FILE), &need, None).unwrap()
}

fn first_loop_showed(span: Span, outcome: CheckOutcome) -> Evidence {
    Evidence { checks: [(span, outcome)].into(), ..Evidence::default() }
}

#[test]
fn an_analysis_is_kept_until_its_file_changes() {
    let workspace = plain(TWO_FUNCTIONS);
    let first = analyze(&workspace, Need::All);
    assert!(Arc::ptr_eq(&first, &analyze(&workspace, Need::All)));

    workspace.open(Path::new(FILE), TWO_FUNCTIONS.replace("a[i - 1]", "1").into());
    let verdicts = [first, analyze(&workspace, Need::All)].map(|it| it.loops[1].verdict);
    assert_eq!(verdicts, [Verdict::Dependent, Verdict::Independent]);
}

#[test]
fn a_function_that_only_moves_gets_its_edits_back_when_they_are_asked_for() {
    let workspace = plain(TWO_FUNCTIONS);
    analyze(&workspace, Need::All);
    workspace.open(Path::new(FILE), format!("\n\n{TWO_FUNCTIONS}").into());
    let has_edits = |need| !analyze(&workspace, need).loops[0].fixes[0].files.is_empty();
    assert!(!has_edits(Need::Verdicts));
    assert!(!has_edits(Need::Lines(7..=7)));
    assert!(has_edits(Need::Lines(4..=4)));
}

#[test]
fn the_lines_in_a_carried_message_move_with_it() {
    let workspace = plain(TWO_FUNCTIONS);
    assert!(analyze(&workspace, Need::All).loops[1].summary.contains("line 5"));
    workspace.open(Path::new(FILE), format!("\n\n{TWO_FUNCTIONS}").into());
    let summary = &analyze(&workspace, Need::Verdicts).loops[1].summary;
    assert!(summary.contains("line 7") && !summary.contains("line 5"), "{summary}");
}

#[test]
fn a_dependence_in_a_run_withdraws_a_proof() {
    let workspace = workspace(TWO_FUNCTIONS, |_, _, spans| {
        first_loop_showed(spans[0], CheckOutcome::Dependence("read-after-write seen on a".into()))
    });
    let analysis = analyze(&workspace, Need::All);
    let found = &analysis.loops[0];
    assert_eq!((found.verdict, found.is_refuted), (Verdict::Dependent, true));
    assert!(found.fixes.is_empty() && found.transformations.is_empty());
    assert_eq!(
        found.no_fix.as_deref(),
        Some("a run contradicts the proof: read-after-write seen on a")
    );
    assert_eq!(analysis.diagnostics[0].code, "wrong-verdict");
}

#[test]
fn a_clean_run_gives_an_unknown_loop_an_unsafe_fix_and_no_proof() {
    assert!(analyze(&plain(UNSEEN_CALL), Need::All).loops[0].fixes.is_empty());
    let workspace = workspace(UNSEEN_CALL, |_, _, spans| {
        first_loop_showed(spans[0], CheckOutcome::Clean { privates: Vec::new() })
    });
    let found = &analyze(&workspace, Need::All).loops[0];
    assert_eq!(found.verdict, Verdict::Unknown);
    assert_eq!(found.fixes[0].safety, Safety::Unsafe);
}

#[test]
fn an_analysis_goes_stale_with_what_its_evidence_was_read_from() {
    let workspace =
        workspace(TWO_FUNCTIONS, |inputs, _, spans| match inputs.read(Path::new("seen")) {
            Ok(_) => first_loop_showed(spans[0], CheckOutcome::Dependence(String::new())),
            Err(_) => Evidence::default(),
        });
    assert!(!analyze(&workspace, Need::All).loops[0].is_refuted);
    workspace.open(Path::new("seen"), Vec::new());
    assert!(analyze(&workspace, Need::All).loops[0].is_refuted);
}

#[test]
fn a_lowered_file_tells_the_flags_that_it_was_read_with() {
    let workspace = plain(TWO_FUNCTIONS);
    workspace.open(Path::new("looplens.toml"), b"cflags = '-DN=1'".into());
    workspace.configure(Settings { cflags: vec!["-DM=2".into()], ..workspace.settings() });
    let lowered = workspace.lower(&workspace.read(Path::new(FILE)).unwrap()).unwrap().unwrap();
    let words = Vec::from_iter(lowered.flags.iter().map(|group| group.words.join(" ")));
    assert_eq!(words, ["-DN=1", "-DM=2"]);
}
