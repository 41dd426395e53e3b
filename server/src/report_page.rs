//! The report as one HTML page that needs no other file, for a browser and for the editor alike.
//!
//! The page's code is in `server/report`. It is joined here, so that building needs no bundler.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use looplens_jobs::survey::Survey;
use looplens_report::profile::{Disclosure, FileTimes, LineTime, ProfileView};
use looplens_report::{AnnotatedFile, Reporter, RooflineView, ScalingPage};
use serde::Serialize;

/// The page holds the text of the surveyed files, the hottest first, up to this much in all.
const MAX_SOURCE_BYTES: usize = 4 << 20;

const TEMPLATE: &str = include_str!("../report/page.html");
const PLACEHOLDER: &str = "<!-- style, data and script -->";

macro_rules! report_files {
    ($($name:literal),*) => { &[$(include_str!(concat!("../report/", $name))),*] };
}

const STYLES: &[&str] = report_files!("theme.css", "page.css", "views.css", "plot.css", "mpi.css");

/// Each after those that it imports. They become one module, so top-level names must not repeat.
const MODULES: &[&str] = report_files!(
    "data.js",
    "dom.js",
    "labels.js",
    "listing.js",
    "editor.js",
    "source-pane.js",
    "header.js",
    "places.js",
    "tree-grid.js",
    "call-trees.js",
    "flat.js",
    "flame.js",
    "quality.js",
    "plot.js",
    "mpi.js",
    "mpi-scaling.js",
    "scaling.js",
    "roofline.js",
    "device.js",
    "speedup.js",
    "main.js"
);

/// Described for the page in `server/report/types.d.ts`.
#[derive(Serialize)]
struct PageData<'a> {
    profile: &'a ProfileView,
    sources: BTreeMap<&'a Path, Source>,
    scaling: Option<ScalingPage>,
    roofline: Option<RooflineView>,
}

#[derive(Default, Serialize)]
struct Source {
    name: String,
    lines: Vec<String>,
    times: Vec<LineTime>,
    /// The first and last line of each loop.
    loops: Vec<(u32, u32)>,
}

pub fn render(
    survey: &Survey,
    reporter: &Reporter,
    disclosure: Disclosure,
) -> serde_json::Result<String> {
    let profile = &ProfileView::disclosing(reporter, survey, disclosure);
    let data = PageData {
        profile,
        sources: sources(profile, survey, reporter),
        scaling: ScalingPage::of(reporter, survey, disclosure),
        roofline: RooflineView::of(reporter, survey),
    };
    // JSON has `<` only inside strings, and without it nothing can end the script element.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    let style = STYLES.concat();
    let script: String = MODULES.iter().map(|module| without_imports(module)).collect();
    let content = format!(
        "<style>\n{style}</style>\n\
         <script id=\"data\" type=\"application/json\">{data}</script>\n\
         <script type=\"module\">\n{script}</script>"
    );
    Ok(TEMPLATE.replacen(PLACEHOLDER, &content, 1))
}

fn sources<'a>(
    profile: &'a ProfileView,
    survey: &Survey,
    reporter: &Reporter,
) -> BTreeMap<&'a Path, Source> {
    let mut seen = BTreeSet::new();
    let mut room = MAX_SOURCE_BYTES;
    let files =
        profile.items.iter().filter_map(|item| Some(item.location.as_ref()?.file.as_path()));
    let sources = files.filter(|file| seen.insert(*file)).map(|file| {
        let analysis =
            reporter.workspace.analyze(file).ok().filter(|a| a.source.bytes().len() <= room);
        let source = analysis.map_or_else(Source::default, |analysis| {
            room -= analysis.source.bytes().len();
            listing(&reporter.annotate(analysis), survey)
        });
        (file, Source { name: reporter.workspace.display_path(file), ..source })
    });
    sources.collect()
}

fn listing(file: &AnnotatedFile, survey: &Survey) -> Source {
    let (analysis, source) = (&file.analysis, &file.analysis.source);
    let lines = (1..).map_while(|line| source.line(line));
    let line_of = |offset| source.position(offset).line;
    Source {
        lines: lines.map(|line| source.text(line).into_owned()).collect(),
        times: FileTimes::of(survey, file).unwrap_or_default().lines,
        loops: analysis
            .loops
            .iter()
            .map(|l| (line_of(l.span.start), line_of(l.span.end)))
            .collect(),
        ..Source::default()
    }
}

fn without_imports(module: &str) -> String {
    let mut is_import = false;
    let kept = module.split_inclusive('\n').filter(|line| {
        let is_dropped = is_import || line.starts_with("import ");
        is_import = is_dropped && !line.trim_end().ends_with(';');
        !is_dropped
    });
    kept.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn imports_of_one_line_or_several_are_dropped() {
        let module =
            "// a\nimport { a } from \"./a.js\";\nimport {\n  b,\n} from \"./b.js\";\nb(a);\n";
        assert_eq!(super::without_imports(module), "// a\nb(a);\n");
    }
}
