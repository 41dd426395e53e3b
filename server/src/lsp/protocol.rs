//! What the server offers beyond standard LSP. The extension's types are generated from [`schema`].

use std::collections::BTreeMap;

use looplens_depend::Verdict;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use tower_lsp_server::ls_types::notification::Notification;
use tower_lsp_server::ls_types::{Location, TextDocumentIdentifier, Uri};

pub const SURVEY: &str = "looplens.survey";
pub const SCALE: &str = "looplens.scale";
pub const ROOFLINE: &str = "looplens.roofline";
pub const CHECK: &str = "looplens.check";
pub const IMPORT: &str = "looplens.import";
pub const PARALLELIZE: &str = "looplens.parallelize";
pub const PREDICT: &str = "looplens.predict";
pub const VERIFY: &str = "looplens.verify";
pub const TUNE: &str = "looplens.tune";
pub const ASK: &str = "looplens.ask";
pub const EXPLAIN: &str = "looplens.explain";
pub const SHOW_FOLLOW_UP: &str = "looplens.showFollowUp";
pub const COMMANDS: &[&str] = &[
    SURVEY,
    CHECK,
    IMPORT,
    ROOFLINE,
    PARALLELIZE,
    PREDICT,
    VERIFY,
    TUNE,
    EXPLAIN,
    SHOW_FOLLOW_UP,
    SCALE,
    ASK,
];

pub const TARGETS: &str = "looplens/targets";
pub const HOTSPOTS: &str = "looplens/hotspots";
pub const HEAT: &str = "looplens/heat";
pub const REPORT: &str = "looplens/report";

/// The `data` of an import's error when it would work with a `program`.
pub const NEEDS_PROGRAM: &str = "needs-program";

pub enum SurveyChanged {}

impl Notification for SurveyChanged {
    type Params = ();
    const METHOD: &'static str = "looplens/surveyChanged";
}

/// Says which project is meant: the one that owns this file or folder, or else the first folder.
#[derive(Deserialize, JsonSchema)]
pub struct Scope {
    #[schemars(with = "Option<String>")]
    pub uri: Option<Uri>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportParams {
    #[serde(flatten)]
    pub scope: Scope,
    /// For a client that only shows the page. Others save it, and a file may be passed on.
    #[serde(default)]
    pub include_arguments: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub label: String,
    pub detail: String,
    #[schemars(with = "String")]
    pub uri: Uri,
    /// Picks among the programs of a project.
    pub name: Option<String>,
    /// Picks among the builds of a folder that has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_system: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Targets {
    /// What a choice is remembered under.
    #[schemars(with = "String")]
    pub project: Uri,
    pub targets: Vec<Target>,
    /// The one to run without asking: the only one, or the only one that the current file is part of.
    pub obvious: Option<Target>,
}

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HotspotKind {
    #[default]
    Group,
    Loop,
    Function,
    Note,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Hotspot {
    pub kind: HotspotKind,
    pub label: String,
    pub description: String,
    pub tooltip: String,
    pub verdict: Option<Verdict>,
    #[schemars(with = "Option<()>", extend("tsType" = "lsp.Location | null"))]
    pub location: Option<Location>,
    pub fixable: bool,
    pub children: Vec<Hotspot>,
}

#[derive(Serialize, JsonSchema)]
pub struct Hotspots {
    /// A few words for a status bar.
    pub status: String,
    pub summary: String,
    pub stale: bool,
    pub groups: Vec<Hotspot>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeatParams {
    #[schemars(with = "()", extend("tsType" = "lsp.TextDocumentIdentifier"))]
    pub text_document: TextDocumentIdentifier,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HeatLevel {
    Warm,
    Hot,
    Hottest,
}

#[derive(Serialize, JsonSchema)]
pub struct LineHeat {
    /// Counted from 0.
    pub line: u32,
    pub level: HeatLevel,
}

/// Each request by its method, and the names that a client must spell as the server does.
pub fn schema() -> Schema {
    fn request<Params: JsonSchema, Answer: JsonSchema>(types: &mut SchemaGenerator) -> Schema {
        record([
            ("params", types.subschema_for::<Params>()),
            ("result", types.subschema_for::<Answer>()),
        ])
    }
    fn record<const N: usize>(fields: [(&str, Schema); N]) -> Schema {
        let fields = BTreeMap::from(fields);
        json_schema!({ "type": "object", "required": Vec::from_iter(fields.keys()), "properties": fields })
    }
    let types = &mut SchemaSettings::draft07().into_generator();
    let requests = record([
        (TARGETS, request::<Scope, Targets>(types)),
        (HOTSPOTS, request::<Scope, Option<Hotspots>>(types)),
        (HEAT, request::<HeatParams, Vec<LineHeat>>(types)),
        (REPORT, request::<ReportParams, Option<String>>(types)),
    ]);
    let mut protocol = record([
        ("requests", requests),
        ("notification", json_schema!({ "const": SurveyChanged::METHOD })),
        ("command", json_schema!({ "enum": COMMANDS })),
        ("errorData", json_schema!({ "const": NEEDS_PROGRAM })),
    ]);
    protocol.insert("definitions".into(), types.take_definitions(true).into());
    protocol
}
