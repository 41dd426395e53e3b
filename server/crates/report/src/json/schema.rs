//! JSON Schemas of the public formats, derived from the types that read and write them.

use looplens_analysis::Config;
use schemars::Schema;
use schemars::generate::SchemaSettings;

use super::Report;

/// Of `looplens.toml`. Both schemas are of draft 7, the last that every editor understands.
pub fn of_config() -> Schema {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<Config>()
}

pub fn of_report() -> Schema {
    SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<Report>()
}
