//! What else changes in a program when its build gets OpenMP.
//!
//! The flag wakes the pragmas that were ignored so far, and defines `_OPENMP`. So each unit that it
//! reaches is translated as it is and as it will be. Take this `g.c`:
//!
//! ```text
//! #ifdef _OPENMP
//! #include <omp.h>                      harmless: the user's own tokens stay the same
//! #endif
//! #pragma omp parallel for              harmless: the loop is proved, and needs no clause
//! for (int i = 0; i < n; i++) a[i] = i;
//! #pragma omp parallel for              a risk
//! for (int i = 1; i < n; i++) b[i] = b[i - 1];
//! ```

use std::path::{Path, PathBuf};
use std::sync::Arc;

use looplens_depend::{AnalysisLevel, Analyzer, Risk, judged_loops};
use looplens_frontend::c_family::OpenMpPragma;
use looplens_ir::{Function, Linkage, Unit};
use looplens_project::{BuildChange, Compilation, Recorded};
use looplens_source::{ContentHash, Language};
use looplens_symbolic::program::Program;

use super::includers::IncludeGraph;
use super::skipped::UnsettledOpenMp;
use super::ways::{FileBuild, OPENMP_MACRO, OpenMp, Ways, commands_in, openmp_of};
use crate::c_family::lowering::Translation;
use crate::c_family::name_index::NameIndex;
use crate::c_family::source_tree::SourceTree;
use crate::error::Error;
use crate::files::Inputs;
use crate::lowered::{path_of, paths_of};

/// Past so many units that speak of OpenMP, the rest count as changed unseen.
const MAX_EXAMINED_UNITS: usize = 8;

/// gcc's code for a parallel loop calls these, so a serial stand-in gives each thread all iterations.
const RUNTIME_FUNCTIONS: [&str; 2] = ["omp_get_thread_num", "omp_get_num_threads"];
/// With `_OPENMP`, the headers of these libraries share out their own sums.
const THREADING_LIBRARIES: [&str; 4] = ["Eigen", "armadillo", "blaze", "CImg.h"];

/// What matters here of a unit's translation.
pub struct Outline {
    code: Option<ContentHash>,
    /// Those that its pragmas have once they count.
    risks: Vec<Risk>,
    unsettled: UnsettledOpenMp,
}

/// An edit to the build, and what is known of its outcome.
pub struct Awakening<'a> {
    pub change: &'a BuildChange,
    /// The only units that it reaches, if it is meant to spare the others.
    pub only: Option<&'a [PathBuf]>,
    pub hides_macro: bool,
    /// What the build has said with the edit made.
    pub after: Option<&'a Recorded>,
}

/// A pragma can be written in these ways, and in macros that name them.
pub fn may_have_pragma(names: &NameIndex) -> bool {
    names.mentions("omp") && names.mentions("pragma") || names.mentions("_Pragma")
}

impl Awakening<'_> {
    /// `is_reached` leaves out the files of other programs. It ends at the first risk that is not
    /// one of rounding.
    pub fn risks(
        &self,
        tree: &SourceTree,
        graph: &IncludeGraph,
        is_reached: impl Fn(&Path) -> bool,
    ) -> Vec<Risk> {
        let shown = |file: &Path| tree.inputs.files.display_path(file).into();
        let may_stand_in =
            |_: &Path, names: &NameIndex| RUNTIME_FUNCTIONS.iter().any(|it| names.defines(it));
        let stand_ins = graph.units_with(may_stand_in).into_iter();
        if let Some(unit) =
            stand_ins.filter(|it| is_reached(it)).find(|it| defines_runtime(tree, it))
        {
            return vec![Risk::ReplacedRuntime(shown(&unit))];
        }
        if let Some(template) =
            graph.template_with(|it| self.may_change(it)).filter(|_| self.only.is_none())
        {
            return vec![Risk::WakesCode(shown(template))];
        }
        let gets_flag =
            |unit: &PathBuf| is_reached(unit) && self.only.is_none_or(|it| it.contains(unit));
        let mut units = graph.units_with(|_, names| self.may_change(names));
        units.retain(gets_flag);
        if !graph.is_complete && self.only.is_none() {
            return vec![Risk::WakesCode("files past the limit of the search".into())];
        }
        units.sort_by_key(|unit| unit != tree.file);
        let (mut risks, mut examined) = (Vec::new(), 0);
        for unit in units {
            let unseen = || vec![Risk::WakesCode(shown(&unit))];
            let found = self.risks_in(tree, &unit, &mut examined);
            risks.extend(found.ok().flatten().unwrap_or_else(unseen));
            if let Some(at) = risks.iter().position(|it| !matches!(it, Risk::Reassociation(_))) {
                return vec![risks.swap_remove(at)];
            }
        }
        for library in THREADING_LIBRARIES.into_iter().filter(|_| !self.hides_macro) {
            if graph.units_with(|_, names| names.includes(library)).iter().any(gets_flag) {
                risks.push(Risk::Reassociation(vec![format!("sums in {library}").into()]));
            }
        }
        risks.dedup();
        risks
    }

    fn may_change(&self, names: &NameIndex) -> bool {
        may_have_pragma(names)
            || names.mentions(OPENMP_MACRO)
            || self.change.macros.iter().any(|it| names.mentions(macro_name(it)))
    }

    /// `None` if the unit's code changes, or may.
    fn risks_in(
        &self,
        tree: &SourceTree,
        unit: &Path,
        examined: &mut usize,
    ) -> Result<Option<Vec<Risk>>, Error> {
        let tree = &SourceTree::of(tree.inputs, tree.caches, unit)?;
        let build = FileBuild::of(tree);
        // The record's own commands come in the same order after the edit.
        let mut recorded = self.after.map(|after| commands_in(tree, after).into_iter());
        let mut risks = Vec::new();
        for command in &build.commands {
            let (now, openmp) = (&command.compilation, openmp_of(tree, &command.compilation));
            let then = match &mut recorded {
                Some(_) if command.parts.is_empty() => continue,
                Some(recorded) if command.is_recorded() => {
                    recorded.next().map(|it| self.as_recorded(now, it))
                }
                _ => Some(self.foreseen(tree, now)),
            };
            let Some(then) = then else { return Ok(None) };
            if now.flags.enables_openmp == then.flags.enables_openmp
                && self.keeps_macros(now, &then)
            {
                continue;
            }
            let mut with_openmp = now.clone();
            with_openmp.flags.enables_openmp = true;
            let befores = match openmp {
                OpenMp::Unsure => vec![now, &with_openmp],
                _ => vec![now],
            };
            *examined += 1;
            if *examined > MAX_EXAMINED_UNITS {
                return Ok(None);
            }
            let after = outline(tree, build.language, &then)?;
            if after.unsettled.has_pragma {
                return Ok(None);
            }
            for before in befores.into_iter().filter(|it| !self.keeps_macros(it, &then)) {
                // A file that the preprocessor rejects without OpenMP is never built so.
                let code = outline(tree, build.language, before)?.code.or(after.code);
                if code.is_none() || code != after.code || after.unsettled.tests_macro {
                    return Ok(None);
                }
            }
            if openmp != OpenMp::On || !self.change.macros.is_empty() {
                risks.extend(after.risks.iter().cloned());
            }
        }
        Ok(Some(risks))
    }

    fn keeps_macros(&self, before: &Compilation, after: &Compilation) -> bool {
        self.change.macros.is_empty()
            && before.flags.defines_openmp_macro() == after.flags.defines_openmp_macro()
    }

    /// Where only OpenMP has changed, the generated headers are left as they were, dates and all.
    fn as_recorded(&self, now: &Compilation, after: Compilation) -> Compilation {
        if !self.change.macros.is_empty() {
            return after;
        }
        let mut then = now.clone();
        then.flags.enables_openmp = after.flags.enables_openmp;
        if after.flags.enables_openmp && !after.flags.defines_openmp_macro() {
            then.flags.extend(&[format!("-U{OPENMP_MACRO}")], Path::new("/"));
        }
        then
    }

    /// What the edit should make of a command.
    fn foreseen(&self, tree: &SourceTree, now: &Compilation) -> Compilation {
        let defined = self.change.macros.iter().map(|it| format!("-D{it}"));
        let hidden = self.hides_macro.then(|| format!("-U{OPENMP_MACRO}"));
        let words =
            Vec::from_iter(["-fopenmp".to_owned()].into_iter().chain(defined).chain(hidden));
        let mut then = now.clone();
        then.flags.extend(&words, tree.root);
        then
    }
}

/// `N` for `N=4`.
fn macro_name(definition: &str) -> &str {
    definition.split('=').next().unwrap_or(definition)
}

fn outline(
    tree: &SourceTree,
    language: Language,
    compilation: &Compilation,
) -> Result<Arc<Outline>, Error> {
    let inputs = (&compilation.flags, compilation.is_known);
    let key = tree.file.join(ContentHash::of(format!("{inputs:?}").as_bytes()).to_string());
    tree.caches.outlines.get_or_compute(tree.inputs, &key, |inputs: &Inputs| {
        let (tree, source) =
            (&SourceTree::of(inputs, tree.caches, tree.file)?, inputs.read(tree.file)?);
        let language = compilation.flags.language.unwrap_or(language);
        let translation = Translation::under(tree, &source, language, compilation.clone())?;
        let risks = match compilation.flags.enables_openmp {
            true => risks_of_pragmas(tree, &translation),
            false => Vec::new(),
        };
        let unsettled = match compilation.is_known {
            true => UnsettledOpenMp::default(),
            false => unsettled_in(tree, &translation.unit),
        };
        Ok(Outline { code: translation.code, risks, unsettled })
    })
}

fn unsettled_in(tree: &SourceTree, unit: &Unit) -> UnsettledOpenMp {
    let paths = paths_of(unit);
    let files = Vec::from_iter(paths.flat_map(|path| tree.inputs.read(&path)));
    let texts = tree.build_texts();
    let possible = texts.for_file(tree.file);
    UnsettledOpenMp::of(&Vec::from_iter(files.iter().map(|it| it.bytes())), |it| {
        possible.might_set(it)
    })
}

/// A `static` stand-in is its own file's business.
fn defines_runtime(tree: &SourceTree, unit: &Path) -> bool {
    let compute = |inputs: &Inputs| Ways::of_file(tree, inputs, unit);
    let is_stand_in = |function: &Function| {
        function.body.is_some()
            && function.linkage != Linkage::Internal
            && RUNTIME_FUNCTIONS.contains(&&*function.name)
    };
    tree.caches.ways.get_or_compute(tree.inputs, unit, compute).map_or(true, |ways| {
        ways.all.iter().any(|way| way.translation.unit.functions.iter().any(is_stand_in))
    })
}

fn risks_of_pragmas(tree: &SourceTree, translation: &Translation) -> Vec<Risk> {
    let unit = &*translation.unit;
    let program = Program::alone(unit).partial();
    let mut risks = Vec::new();
    for pragma in &translation.openmp_pragmas {
        let Some(own) = risks_of_pragma(&program, unit, pragma) else {
            let file = path_of(unit, pragma.site.file);
            let place = format!("{}:{}", tree.inputs.files.display_path(&file), pragma.site.line);
            return vec![Risk::WakesPragma(place.into())];
        };
        risks.extend(own);
    }
    risks
}

/// `None` unless it stands on a loop for which it is proved, in every instantiation.
fn risks_of_pragma(program: &Program, unit: &Unit, pragma: &OpenMpPragma) -> Option<Vec<Risk>> {
    let has_pragma = |found: &looplens_ir::Loop| {
        found.directive.as_ref().is_some_and(|it| it.site == pragma.site)
    };
    let loops_of = |id| judged_loops(unit.function(id), pragma.site.file);
    let functions =
        Vec::from_iter(unit.function_ids().filter(|id| loops_of(*id).into_iter().any(has_pragma)));
    let mut analyzer = Analyzer::new(program, pragma.site.file, AnalysisLevel::Verdicts);
    let (findings, _) = analyzer.judge(&functions, &mut |_, _, _, _, _| {});
    let (clauses, name_of) = (clauses(pragma), |id| unit.variable(id).name.to_string());
    let each = findings
        .iter()
        .filter(|it| has_pragma(it.ir_loop))
        .map(|it| it.risks_of_pragma(&clauses, name_of));
    let each = each.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
    Some(each.into_iter().flatten().collect())
}

/// The words outside parentheses, each with the text in its own.
fn clauses(pragma: &OpenMpPragma) -> Vec<(&str, String)> {
    let (mut found, mut depth) = (Vec::<(&str, String)>::new(), 0);
    for word in &pragma.words {
        depth -= i32::from(word == ")");
        match found.last_mut() {
            Some((_, inner)) if depth > 0 => inner.push_str(word),
            _ if matches!(&**word, "(" | ")" | ",") => {}
            _ => found.push((word, String::new())),
        }
        depth += i32::from(word == "(");
    }
    found
}
