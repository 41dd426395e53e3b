//! The report as one HTML page that needs no other file, for a browser and for the editor alike.
//! This module gathers what the page shows, and `html` puts the page's code around it.

mod html;
mod scaling;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use looplens_jobs::survey::Survey;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Serialize;

use self::scaling::ScalingPage;
use crate::profile::{Disclosure, FileTimes, LineTime, ProfileView};
use crate::reporter::{AnnotatedFile, Reporter};
use crate::roofline::RooflineView;

/// The page holds the text of the surveyed files, the hottest first, up to this much in all.
const MAX_SOURCE_BYTES: usize = 4 << 20;

#[derive(Serialize, JsonSchema)]
struct PageData<'a> {
    profile: &'a ProfileView,
    /// The surveyed files, by absolute path.
    sources: BTreeMap<&'a Path, SourceListing>,
    scaling: Option<ScalingPage>,
    roofline: Option<RooflineView>,
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Source")]
struct SourceListing {
    /// The path as it is shown.
    name: String,
    /// Empty if the file cannot be read, or the page has no room for it.
    lines: Vec<String>,
    times: Vec<LineTime>,
    /// The first and last line of each loop.
    loops: Vec<(u32, u32)>,
}

/// Of the data in the page. The types of the page's scripts are generated from it.
pub fn schema() -> Schema {
    SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<PageData>()
}

pub fn render(
    survey: &Survey,
    reporter: &Reporter,
    disclosure: Disclosure,
) -> serde_json::Result<String> {
    let profile = &ProfileView::disclosing(reporter, survey, disclosure);
    html::around(&PageData {
        profile,
        sources: sources(profile, survey, reporter),
        scaling: ScalingPage::of(reporter, survey, disclosure),
        roofline: RooflineView::of(reporter, survey),
    })
}

fn sources<'a>(
    profile: &'a ProfileView,
    survey: &Survey,
    reporter: &Reporter,
) -> BTreeMap<&'a Path, SourceListing> {
    let mut seen = BTreeSet::new();
    let mut room = MAX_SOURCE_BYTES;
    let files =
        profile.items.iter().filter_map(|item| Some(item.location.as_ref()?.file.as_path()));
    let sources = files.filter(|file| seen.insert(*file)).map(|file| {
        let analysis =
            reporter.workspace.analyze(file).ok().filter(|a| a.source.bytes().len() <= room);
        let source = analysis.map_or_else(SourceListing::default, |analysis| {
            room -= analysis.source.bytes().len();
            listing(&reporter.annotate(analysis), survey)
        });
        (file, SourceListing { name: reporter.workspace.display_path(file), ..source })
    });
    sources.collect()
}

fn listing(file: &AnnotatedFile, survey: &Survey) -> SourceListing {
    let (analysis, source) = (&file.analysis, &file.analysis.source);
    let lines = (1..).map_while(|line| source.line(line));
    let line_of = |offset| source.position(offset).line;
    SourceListing {
        lines: lines.map(|line| source.text(line).into_owned()).collect(),
        times: FileTimes::of(survey, file).unwrap_or_default().lines,
        loops: analysis
            .loops
            .iter()
            .map(|l| (line_of(l.span.start), line_of(l.span.end)))
            .collect(),
        ..SourceListing::default()
    }
}
