//! Stored results beside a source file, and what the report makes of the two.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use looplens_analysis::{Settings, Trust};
use looplens_host::Temporary;
use looplens_report::json::Report;
use looplens_report::{AnnotatedFile, Reporter};
use serde_json::json;

/// A folder with one fixture in it, and the sample of a stored format that was made from that.
struct Project {
    folder: Temporary,
    reporter: Reporter,
    name: &'static str,
    text: String,
}

fn fixture(path: &str) -> String {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../fixtures");
    fs::read_to_string(fixtures.join(path)).unwrap()
}

impl Project {
    fn new(fixtures: &str, name: &'static str, kind: &str) -> Self {
        let (folder, text) = (Temporary::folder().unwrap(), fixture(&format!("{fixtures}/{name}")));
        let stored = folder.path().join(format!(".looplens/{kind}.json"));
        fs::create_dir(stored.parent().unwrap()).unwrap();
        fs::write(stored, fixture(&format!("formats/{kind}-1.json"))).unwrap();
        fs::write(folder.path().join(name), &text).unwrap();
        let settings = Settings { trust: Trust::Untrusted, ..Settings::default() };
        Self { reporter: Reporter::new(folder.path(), settings), folder, name, text }
    }

    fn file(&self) -> AnnotatedFile {
        self.reporter.file(Path::new(self.name)).unwrap()
    }

    fn edit(&self, from: &str, to: &str) {
        self.reporter.workspace.open(Path::new(self.name), self.text.replace(from, to).into());
    }
}

#[test]
fn a_join_is_kept_until_the_stored_results_change() {
    let project = Project::new("roofline", "kernels.c", "roofline");
    let has_results = |file: &AnnotatedFile| file.loops().any(|(_, it)| it.roofline.is_some());
    let first = project.file();
    assert!(has_results(&first) && Arc::ptr_eq(&first.results, &project.file().results));

    fs::remove_file(project.folder.path().join(".looplens/roofline.json")).unwrap();
    let second = project.file();
    assert!(!has_results(&second) && Arc::ptr_eq(&first.analysis, &second.analysis));
}

#[test]
fn a_prediction_follows_its_loop_and_goes_stale_with_it() {
    let project = Project::new("gains", "levels.c", "predictions");
    let staleness = || {
        Vec::from_iter(project.file().loops().map(|(_, it)| Some(it.prediction.as_ref()?.stale)))
    };
    project.edit("#define N", "\n\n#define N");
    assert_eq!(staleness(), [Some(false), None, None]);
    project.edit("sin(cell", "cos(cell");
    assert_eq!(staleness(), [Some(true), None, None]);
}

#[test]
fn the_ends_of_a_seen_dependence_are_marked_until_the_loop_is_edited() {
    let project = Project::new("check", "update.c", "checks");
    let file = project.file();
    let marks = file.results.dependence_marks.iter();
    let marks = marks.map(|it| (file.analysis.source.position(it.offset).line, &*it.label));
    assert_eq!(
        Vec::from_iter(marks),
        [
            (19, "iteration 0 writes cells"),
            (18, "iteration 512 reads cells"),
            (19, "iteration 512 overwrites cells")
        ]
    );
    project.edit("old / 4", "old / 5");
    assert!(project.file().results.dependence_marks.is_empty());
}

#[test]
fn the_json_gives_a_check_with_todays_lines_and_short_paths() {
    let (project, mut report) = (Project::new("check", "update.c", "checks"), Report::default());
    project.edit("#define CELLS", "\n#define CELLS");
    report.add(&project.reporter.workspace, &project.file());
    let dependence = &json!(report)["loops"][1]["observed"]["dependences"][0];
    assert_eq!(dependence["lines"], json!([20, 19]));
    assert_eq!(dependence["paths"][0][0]["file"], "update.c");
}
