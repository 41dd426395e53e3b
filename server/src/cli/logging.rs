//! The log on standard error, which `-v` and `LOOPLENS_LOG` turn on.

use std::fmt::Debug;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{Writer, debug_fn};
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::prelude::*;

use super::text::style::printable;

const VARIABLE: &str = "LOOPLENS_LOG";
const CRATES: [&str; 7] = ["analysis", "depend", "frontend", "host", "jobs", "project", "symbolic"];

/// `verbosity` counts the `-v`s, which override the variable.
pub fn start(verbosity: u8) -> Result<()> {
    let wanted = match verbosity {
        0 => env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().into_owned(),
        1 => "info".to_owned(),
        2 => "debug".to_owned(),
        _ => "trace".to_owned(),
    };
    let filter = filter(&wanted).with_context(|| {
        format!("cannot read {VARIABLE}. Give a level such as debug, or a list such as info,depend=trace")
    })?;
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .log_internal_errors(false)
        .with_timer(Uptime::default())
        .fmt_fields(debug_fn(write_field).delimited(" "));
    Ok(tracing_subscriber::registry().with(filter).with(lines).try_init()?)
}

/// A list of `LEVEL` and `CRATE=LEVEL`. Only our own crates are heard.
fn filter(list: &str) -> Result<Targets> {
    let directive = |text: &str| {
        let (target, level) = match text.split_once('=') {
            Some((name, level)) => {
                let name = name.trim_start_matches("looplens").trim_start_matches(['_', '-']);
                ensure!(CRATES.contains(&name), "the crates that log are {}", CRATES.join(", "));
                (format!("looplens_{name}"), level)
            }
            None => ("looplens".to_owned(), text),
        };
        Ok((target, level.parse::<LevelFilter>()?))
    };
    list.split(',').map(str::trim).filter(|text| !text.is_empty()).map(directive).collect()
}

/// Values hold the user's text, which must not reach a terminal as commands.
fn write_field(out: &mut Writer, field: &Field, value: &dyn Debug) -> std::fmt::Result {
    let value = printable(&format!("{value:?}"));
    match field.name() {
        "message" => write!(out, "{value}"),
        name => write!(out, "{name}={value}"),
    }
}
