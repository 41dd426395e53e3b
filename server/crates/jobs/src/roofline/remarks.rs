//! Asks the compiler why it left loops scalar. Its remarks give only the reason: they can call a
//! loop vectorised whose time goes to scalar instructions.

use std::path::{Component, PathBuf};

use looplens_analysis::{AnalyzedLoop, LoopRef};
use looplens_depend::Verdict;
use looplens_host::outside_copy;
use looplens_model::Stride;
use looplens_source::Position;

use crate::run::{OnProgress, Progress, RunError};
use crate::scratch::{ScratchArea, Variation};
use crate::survey::HotLoop;

/// Each compiler with its flags, to be tried in turn. At `-O2` gcc gives up before it finds a
/// reason, so it is asked as at `-O3`.
const C_COMPILERS: [(&str, &str); 2] = [
    ("gcc", "-ftree-vectorize -fvect-cost-model=dynamic -fopt-info-vec-optimized-missed"),
    ("clang", "-Rpass=loop-vectorize -Rpass-missed=loop-vectorize -Rpass-analysis=loop-vectorize"),
];
const RUST_FLAGS: &str = "-Cllvm-args=-pass-remarks-analysis=loop-vectorize -Cllvm-args=-pass-remarks-missed=loop-vectorize";

/// The starts of remarks that name no cause. gcc ends with "no vectype" after it has tried each
/// size of vector, whatever stopped the first.
const EMPTY: [&str; 5] = [
    "couldn't vectorize",
    "no vectype",
    "loop not vectorized",
    "loop versioned",
    "the cost-model indicates that interleaving",
];

#[derive(Debug, PartialEq)]
struct CompilerRemark {
    path: PathBuf,
    position: Position,
    /// `None` if the compiler says that it vectorised the loop.
    obstacle: Option<String>,
}

/// For each loop, a clause if it is not vectorised and a reason is known.
pub fn reasons(
    scratch: &ScratchArea,
    hot: &[HotLoop],
    progress: OnProgress,
) -> Result<Vec<Option<String>>, RunError> {
    let is_scalar = |it: &HotLoop| it.vectors.is_some_and(|vectors| !vectors.vectorized);
    let (compiler, remarks) = match hot.iter().any(is_scalar) {
        true => ask(scratch, progress)?,
        false => Default::default(),
    };
    let reason = |it: &HotLoop| {
        let compiler = if it.found.is_rust() { "rustc" } else { compiler };
        let own: Vec<_> = remarks.iter().filter(|remark| remark.is_in(&it.found)).collect();
        let is_possible = own.iter().any(|remark| remark.obstacle.is_none());
        let quoted =
            own.iter().find_map(|remark| remark.obstacle.as_ref()).filter(|_| !is_possible);
        let quoted = quoted.map(|words| format!("{compiler} says \"{words}\""));
        match (quoted, own_reason(it.found.get(), is_possible)) {
            (Some(quoted), Some(own)) => Some(format!("{own}; {quoted}")),
            (None, None) if is_possible && compiler == "gcc" => Some(
                "gcc needs -O3 or `omp simd` for it, and at run time enough trips and arrays that do not overlap".into(),
            ),
            (None, None) if is_possible => Some(format!("{compiler} made a vector version, but too few trips or overlapping arrays chose the scalar one")),
            (quoted, own) => quoted.or(own),
        }
    };
    Ok(hot.iter().map(|it| is_scalar(it).then(|| reason(it)).flatten()).collect())
}

/// A build that fails gives no remarks, and the analysis's own reasons are left.
fn ask(
    scratch: &ScratchArea,
    progress: OnProgress,
) -> Result<(&'static str, Vec<CompilerRemark>), RunError> {
    progress(Progress::Stage("Asking the compiler about vectorisation"));
    let words = |flags: &str| flags.split(' ').map(str::to_owned).collect();
    for (compiler, flags) in C_COMPILERS {
        let (mut copy, mut output) = (scratch.copy()?, Vec::new());
        let change = Variation {
            cflags: words(flags),
            rustflags: words(RUST_FLAGS),
            ..Variation::default()
        };
        match copy.build_into(&change, &mut output) {
            Err(cause) if cause.is_cancelled() => return Err(cause),
            Err(_) => continue,
            Ok(()) => {
                let text = String::from_utf8_lossy(&output);
                let remarks = CompilerRemark::read_all(&text).into_iter();
                return Ok((
                    compiler,
                    remarks
                        .map(|it| CompilerRemark { path: outside_copy(&it.path), ..it })
                        .collect(),
                ));
            }
        }
    }
    Ok(Default::default())
}

/// What the analysis sees in the way. A compiler that `is_able` to vectorise the loop keeps only
/// a sum in order.
fn own_reason(found: &AnalyzedLoop, is_able: bool) -> Option<String> {
    let work = &found.work;
    let row = work.loops.first()?;
    let access = |test: fn(&Stride) -> bool| {
        work.accesses.iter().find(|it| test(it.stride())).map(|it| &it.text)
    };
    let is_rounded = row.recurrence.float_add + row.recurrence.float_multiply > 0.0;
    Some(match found.reductions.first() {
        Some(sum) if is_rounded => format!(
            "`{}` must be accumulated in order, unless its rounding may change",
            sum.variable
        ),
        _ if is_able => return None,
        _ if work.loops.len() > 1 => "it has a loop inside it".into(),
        _ if found.verdict == Verdict::Dependent => format!("it {}", found.summary),
        _ if !row.unseen_calls.is_empty() => format!("it calls {}", row.unseen_calls[0]),
        _ if row.operations.maths_call > 0.0 => {
            "it calls a mathematical function that has no vector form here".into()
        }
        _ if let Some(text) = access(|stride| *stride == Stride::Indirect) => {
            format!("`{text}` is indirect")
        }
        _ => format!(
            "`{}` is strided",
            access(|stride| matches!(stride, Stride::Constant(_) | Stride::Symbolic(_)))?
        ),
    })
}

impl CompilerRemark {
    /// Where debug paths are remapped, clang puts a remark on its function, and its place in a note.
    fn read_all(output: &str) -> Vec<Self> {
        const NOTE: &str = "could not determine the original source location for ";
        let mut lines: Vec<String> = Vec::new();
        for line in output.lines() {
            let last = lines.last_mut().filter(|earlier| earlier.contains(": remark: "));
            match line.split_once(NOTE).zip(last) {
                Some(((_, place), last)) => {
                    last.replace_range(..last.find(": remark: ").unwrap_or(0), place);
                }
                None => lines.extend(
                    ["remark: ", ": missed: ", ": optimized: "]
                        .iter()
                        .any(|sign| line.contains(sign))
                        .then(|| line.to_owned()),
                ),
            }
        }
        lines.iter().filter_map(|line| Self::read(line)).collect()
    }

    /// gcc writes `a.c:7:10: missed: ...`, clang `a.c:7:10: remark: ...` and LLVM, under rustc,
    /// `remark: a.rs:7:10: ...`.
    fn read(line: &str) -> Option<Self> {
        let (place, kind, message) = match line.strip_prefix("remark: ") {
            Some(rest) => {
                rest.split_once(": ").map(|(place, message)| (place, "remark", message))?
            }
            None => ["missed", "optimized", "remark"].into_iter().find_map(|kind| {
                line.split_once(&format!(": {kind}: "))
                    .map(|(place, message)| (place, kind, message.trim()))
            })?,
        };
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let cause = message.split_once("not vectorized: ").map_or(message, |(_, cause)| cause);
        // What follows is advice for one compiler, or its own form of the code.
        let cause = [" [-R", "; ", ". ", ": ", " _"]
            .iter()
            .fold(cause, |kept, end| kept.split(end).next().unwrap_or(kept));
        let is_done =
            message.starts_with("loop vectorized") || message.starts_with("vectorized loop");
        let is_obstacle =
            kind != "optimized" && !EMPTY.iter().any(|start| cause.starts_with(start));
        let obstacle = (!is_done).then(|| cause.trim_end_matches('.').to_owned());
        (is_done || is_obstacle).then_some(Self {
            path: parts.next()?.into(),
            position: Position { line, column },
            obstacle,
        })
    }

    /// The loop is the innermost around it. A relative path counts from a folder that is not known,
    /// and a path in the copy ends with the whole of the original.
    fn is_in(&self, found: &LoopRef) -> bool {
        let [named, own] = [&*self.path, found.source().path()].map(|path| {
            path.components()
                .filter(|part| matches!(part, Component::Normal(_)))
                .collect::<PathBuf>()
        });
        let is_here = own.ends_with(&named) || named.ends_with(&own);
        let offset = found.source().offset(self.position).filter(|_| is_here);
        offset
            .and_then(|offset| found.analysis.loops.iter().rposition(|it| it.span.contains(offset)))
            == Some(found.index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_that_is_cut_or_mixed_gives_only_whole_places() {
        let output = "é.c:7:9: remark: not vectorized: why\n\
            note: could not determine the original source location for é.c:7:9\nremark: é.c:7:9: x";
        let cuts = || output.char_indices().map(|(at, _)| at).step_by(3);
        for (end, start) in cuts().flat_map(|end| cuts().map(move |start| (end, start))) {
            for remark in CompilerRemark::read_all(&[&output[..end], &output[start..]].concat()) {
                assert!(remark.position.line > 0 && remark.obstacle.is_some(), "{remark:?}");
            }
        }
    }

    #[test]
    fn each_compiler_is_reduced_to_its_cause() {
        let read = |line| {
            CompilerRemark::read(line)
                .map(|it| (it.path.display().to_string(), it.position.line, it.obstacle))
        };
        let cause = |path: &str, words: &str| Some((path.to_owned(), 7, Some(words.to_owned())));
        assert_eq!(
            read("a b.c:7:15: missed: not vectorized: control flow in loop."),
            cause("a b.c", "control flow in loop")
        );
        assert_eq!(
            read("a.c:7:9: missed: statement clobbers memory: _16 = f (_14);"),
            cause("a.c", "statement clobbers memory")
        );
        assert_eq!(
            read(
                "a.c:7:2: remark: loop not vectorized: cannot identify array bounds [-Rpass-analysis=loop-vectorize]"
            ),
            cause("a.c", "cannot identify array bounds")
        );
        assert_eq!(
            read(
                "remark: src/m.rs:7:3: loop not vectorized: unsafe dependent memory operations in loop. Use #pragma"
            ),
            cause("src/m.rs", "unsafe dependent memory operations in loop")
        );
        assert_eq!(
            read("a.c:7:15: optimized: loop vectorized using 16 byte vectors"),
            Some(("a.c".into(), 7, None))
        );
        assert_eq!(read("a.c:7:10: missed: not vectorized: no vectype for stmt: _4 = *_3;"), None);
        assert_eq!(
            read("a.c:7:2: remark: loop not vectorized [-Rpass-missed=loop-vectorize]"),
            None
        );
        assert_eq!(read("a.c:7:2: warning: unused variable"), None);
    }
}
