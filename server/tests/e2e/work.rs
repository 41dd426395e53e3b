//! Holds the table of each loop's work to the facts in its comment: `// work: FACT; FACT`.

use std::{fs, thread};

use looplens_analysis::{ANALYSIS_STACK_BYTES, Settings, Workspace};
use looplens_model::{Stride, Work};

use crate::fixtures;

const CACHE_BYTES: f64 = 1e6;

#[test]
fn tables_hold_what_is_counted_on_paper() {
    let checker = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(|| {
        let workspace = Workspace::new(&fixtures::path(""), Settings::default());
        let (mut checked, mut failures) = (0, Vec::new());
        for file in workspace.sources("work".as_ref()) {
            let analysis = workspace.analyze(&file).unwrap();
            for (line, text) in (1..).zip(fs::read_to_string(&file).unwrap().lines()) {
                let Some((_, expected)) = text.split_once("// work: ") else { continue };
                let found = analysis.loops.iter().find(|it| it.work.loops[0].place.line == line);
                let facts = facts(&found.unwrap().work);
                checked += 1;
                let missing =
                    expected.split("; ").filter(|it| !facts.iter().any(|fact| fact == it));
                failures.extend(
                    missing.map(|it| format!("{}:{line}: no `{it}` in {facts:?}", file.display())),
                );
            }
        }
        (checked, failures)
    });
    let (checked, failures) = checker.unwrap().join().unwrap();
    assert!(checked > 20 && failures.is_empty(), "{}", failures.join("\n"));
}

fn facts(work: &Work) -> Vec<String> {
    let own = &work.loops[0];
    let at_1000 =
        work.loops.iter().map(|it| it.trips.evaluate(&|_| Some(1000.0)).unwrap().max(0.0));
    let trips: Vec<_> = at_1000.collect();
    let footprint = work.footprint(0, &trips);
    let mut facts = vec![
        work.complexity().big_o(),
        format!("trips {}", own.trips),
        format!("iterations {}", work.complexity()),
        format!("flops {}", own.operations.flops()),
        format!("roots {}", own.operations.square_root),
        format!("data branches {}", own.operations.data_branch),
        format!("touches {:.0}", footprint.touched),
        format!("writes {:.0}", footprint.written),
        format!("fetches {:.0}", work.traffic(&trips, CACHE_BYTES).touched),
        format!("recurrence of {}", own.recurrence.flops()),
    ];
    facts.extend(own.may_stop_early.then(|| "may stop early".to_owned()));
    facts.extend(own.unseen_calls.iter().map(|call| format!("calls {call}")));
    for access in &work.accesses {
        let strides = access.strides.iter().map(|(_, stride)| match stride {
            Stride::Constant(bytes) => bytes.to_string(),
            Stride::Symbolic(Some(bytes)) => bytes.to_string(),
            Stride::Symbolic(None) => "row".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        });
        facts.push(format!("{} {}", access.text, strides.collect::<Vec<_>>().join(", ")));
    }
    facts
}
