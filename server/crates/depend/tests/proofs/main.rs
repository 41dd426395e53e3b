//! Text in, and a short rendering of the typed finding out.

mod aliasing;
mod arithmetic;
mod audit;
mod control;
mod dependence;
mod effects;
mod exceptions;
mod render;
mod roles;
mod runs;
mod thread_state;
mod transforms;

use looplens_depend::{AnalysisLevel, Analyzer, Derivation, RunJudge};
use looplens_frontend::{c_family, rust};
use looplens_ir::Unit;
use looplens_source::{Language, SourceFile};
use looplens_symbolic::program::Program;

/// What to show of the first loop of the first function that has one.
#[derive(Clone, Copy)]
enum Show {
    /// The verdict, the roles, the conditions, the reasons, and the safety of a fix with guards.
    Verdict,
    Races,
    /// What became of each write.
    Writes,
    Simd,
    Interchange,
    Tile,
    TimeTile,
    Offload,
    /// What a clean run would make of the loop.
    AfterCleanRun,
    /// The role that would remove a write and a read of `t`, which a run has seen on these lines.
    RemedyForT([u32; 2]),
}

/// The text is Rust if it has a `fn`, C++ if it has `std::`, and C otherwise.
/// It may use the arrays `A`, `B`, `KEY`, `M` and `N`.
#[track_caller]
fn check(show: Show, text: &str, expected: &str) {
    let (unit, file) = lower(text);
    let program = Program::alone(&unit);
    let mut analyzer = Analyzer::new(&program, file, AnalysisLevel::All);
    let mut loops = unit.function_ids().flat_map(|id| analyzer.derive(id, &mut |_, _, _, _, _| {}));
    let derivation = loops.next().expect("the text has a loop");
    let (writes, Derivation { finding, trace, .. }) = (derivation.writes(), derivation);
    let proofs = &finding.transforms;
    let actual = match show {
        Show::Verdict => render::finding(&finding),
        Show::Races => render::races(&finding.races),
        Show::Writes => render::list(
            writes.iter().map(|(at, how)| format!("{} {how:?}", trace.events[*at].text)),
        ),
        Show::Simd => render::proof(&proofs.simd, render::vectors),
        Show::Interchange => render::proof(&proofs.interchange, render::reordering),
        Show::Tile => render::proof(&proofs.tile, render::reordering),
        Show::TimeTile => render::proof(&proofs.time_tile, render::time_tiling),
        Show::Offload => render::proof(&proofs.offload, render::offload),
        Show::RemedyForT(lines) => {
            let observed = [runs::write_then_read("t", lines)];
            let explained =
                RunJudge::new(&program).explain(finding.function, finding.ir_loop, &observed);
            format!("{:?}", explained[0].remedy)
        }
        Show::AfterCleanRun => {
            match RunJudge::new(&program).plan(finding.function, finding.ir_loop, &[]) {
                Ok(suggested) => render::finding(&suggested),
                Err(reason) => render::reason(&reason),
            }
        }
    };
    assert_eq!(actual, expected);
}

fn lower(text: &str) -> (Unit, u32) {
    if text.contains("fn ") {
        let source = SourceFile::new("test.rs", text);
        return rust::Crate::of_file(&source).lower(source.path()).expect("the text is Rust");
    }
    let arrays = "static double A[1000], B[1000], M[99][99], N[99][99]; static int KEY[1000];";
    let language = if text.contains("std::") { Language::Cpp } else { Language::C };
    (c_family::lower_text(language, &format!("{arrays} {text}")), 0)
}
