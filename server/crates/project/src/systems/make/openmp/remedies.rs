//! The edits that might give one command the flag, the most natural first.

use std::sync::Arc;

use looplens_host::BuildTool;
use looplens_source::{Edit, Language, SourceFile};

use super::{FLAG, Planner, Remedy, flags, is_handwritten, is_unit};
use crate::change::lines_after;
use crate::systems::make::dry_run::{DryRun, Makefile, Setting, Site, ToolRun};
use crate::systems::make::syntax::{Assignment, word_spans};

const MOST_PLACES_IN_A_RECIPE: usize = 4;

impl Planner<'_> {
    pub(super) fn remedies(&self, run: &DryRun, command: &ToolRun, is_link: bool) -> Vec<Remedy> {
        let makefile = &run.makefiles[command.makefile];
        let own = &makefile.sources[0];
        let steps = command.steps.compiles.iter().map(|at| &run.recorder.record.compiles[*at]);
        let unit = steps.clone().find(|step| is_unit(self.request, step)).filter(|_| !is_link);
        let flags = if steps.len() == 0 { FLAG.to_owned() } else { flags(self.request) };
        let (usual, others) = variables(command, unit.and_then(|it| Language::of(&it.file)));
        let is_alone = self.request.is_for_units_only && !is_link;
        let target = command
            .target
            .rsplit_once('/')
            .map_or(command.target.clone(), |it| format!("%/{}", it.1));
        let extend = |name: &&String| match is_alone {
            true => at_end(own, &[format!("{target}: {name} += {flags}")]),
            false => extend_variable(makefile, name, &flags),
        };
        let force = |name: &&String| {
            let start = if is_alone { format!("{target}: ") } else { String::new() };
            at_end(own, &[format!("{start}override {name} += {flags}")])
        };
        let for_target = format!("$(if $(filter {target},$@),{flags})");
        let texts = [&flags].into_iter().chain(is_alone.then_some(&for_target));
        let in_recipe = texts.flat_map(|text| {
            command.line.site.iter().flat_map(move |site| after_compiler(site, text))
        });
        let (in_own, in_included): (Vec<_>, Vec<_>) =
            in_recipe.partition(|it| it.0.path() == own.path());
        let in_makefile = |edit| (own.clone(), edit);

        let mut remedies = self.in_goals_flags(&flags);
        remedies.extend(usual.iter().map(extend).map(in_makefile));
        remedies.extend(in_own);
        remedies.extend(
            others.iter().filter(|_| !command.line.is_built_in).map(extend).map(in_makefile),
        );
        // `override` beats a command line, but not a goal's own value.
        if self.goal.is_none() || command.makefile > 0 {
            remedies.extend(usual.iter().map(force).map(in_makefile));
        }
        remedies.extend(in_included);
        remedies.retain(|(source, _)| self.may_edit(makefile, source));
        remedies
    }

    /// A `configure` script may have written any file that is included.
    pub(super) fn may_edit(&self, makefile: &Makefile, source: &SourceFile) -> bool {
        let is_configured = || {
            let is_template = source.path().extension().is_some_and(|it| it == "in");
            !is_template
                && self
                    .request
                    .file
                    .folders()
                    .any(|it| self.tree.files.exists(&it.join("configure")))
        };
        source.path().starts_with(self.request.file.root)
            && is_handwritten(self.tree, source)
            && (source.path() == makefile.sources[0].path() || !is_configured())
    }
}

/// Those that the command uses and whose names promise its flags: the usual ones, and the rest. A link
/// has no language.
fn variables(command: &ToolRun, language: Option<Language>) -> (Vec<&String>, Vec<&String>) {
    let usual: &[&str] = match language {
        Some(Language::C) => &["CFLAGS", "CCFLAGS", "FLAGS"],
        Some(_) => &["CXXFLAGS", "CFLAGS", "CCFLAGS", "FLAGS"],
        None => &["LDFLAGS", "LFLAGS", "LINKFLAGS"],
    };
    let is_for_openmp =
        |name: &&String| super::switches::names_openmp(name) && name.contains("FLAG");
    let special = command.used.iter().filter(is_for_openmp);
    let usual = Vec::from_iter(special.chain(usual.iter().filter_map(|it| command.used.get(*it))));
    let is_fit = |name: &&String| {
        let is_for_links = name.contains("LD") || name.contains("LINK") || name.contains("LIBS");
        let is_general = name.contains("FLAGS") || name.contains("OPT") && *name != "OUTPUT_OPTION";
        let is_narrow = ["DEP", "WARN", "INC"].iter().any(|it| name.contains(it));
        !usual.contains(name)
            && !is_narrow
            && if is_for_links { language.is_none() } else { is_general }
    };
    let others = command.used.iter().filter(is_fit).take(4).collect();
    (usual, others)
}

/// Adds to the last assignment that starts the variable afresh, if that is sure to count, and else
/// adds a line after it.
fn extend_variable(makefile: &Makefile, name: &str, flags: &str) -> Edit {
    let own = &makefile.sources[0];
    let is_its = |it: &&Setting| it.assignment.as_ref().is_none_or(|it| it.name == name);
    let operator = |setting: &Setting| setting.assignment.as_ref().map(|it| it.operator.clone());
    let settings = || makefile.settings.iter().filter(is_its);
    let is_statement = |setting: &&Setting| {
        let place =
            |site: &Option<Site>| site.as_ref().map(|it| (it.source.path().to_owned(), it.span));
        setting.site.as_ref().is_some_and(|it| it.span.start < it.span.end)
            && place(&setting.site) == place(&setting.statement_end)
    };
    let start = settings().rfind(|it| operator(it).as_deref() != Some("+"));
    let last = start.or(settings().rfind(is_statement)).or(settings().next());
    if let Some(setting @ Setting { site: Some(site), .. }) = last.filter(is_statement)
        && !matches!(operator(setting).as_deref(), Some("?" | "!"))
    {
        return Edit::insert(site.span.end, format!(" {flags}"));
    }
    let is_for_flags = |it: &Assignment| it.name.contains("FLAGS");
    let alike = makefile
        .settings
        .iter()
        .filter(is_statement)
        .rfind(|it| it.assignment.as_ref().is_some_and(is_for_flags));
    let line = [format!("{name} += {flags}")];
    match last.or(alike).and_then(|it| it.statement_end.as_ref()) {
        Some(site) => lines_after(own, site.span, &line),
        None => at_end(own, &line),
    }
}

pub fn at_end(source: &SourceFile, lines: &[String]) -> Edit {
    let end = source.bytes().len();
    let line_end = source.line_end(end);
    Edit::insert(end, format!("{line_end}{}{line_end}", lines.join(line_end)))
}

/// An insertion after each of the first words that may name the compiler.
fn after_compiler(Site { source, span }: &Site, text: &str) -> Vec<(Arc<SourceFile>, Edit)> {
    let line = source.slice(*span);
    let name = |word: &looplens_source::Span| {
        String::from_utf8_lossy(&line[word.range()])
            .trim_start_matches(['@', '-', '+', '('])
            .to_owned()
    };
    let mut words = word_spans(line);
    words.retain(|it| {
        name(it).starts_with("$(")
            || name(it).starts_with("${")
            || BuildTool::named(&name(it)).is_some()
    });
    let is_likely = |name: String| {
        !name.starts_with('$') || ["CC)", "CXX)", "CC}", "CXX}"].iter().any(|it| name.ends_with(it))
    };
    words.sort_by_key(|it| !is_likely(name(it)));
    let edits = words.iter().map(|word| Edit::insert(span.start + word.end, format!(" {text}")));
    edits.take(MOST_PLACES_IN_A_RECIPE).map(|edit| (source.clone(), edit)).collect()
}
