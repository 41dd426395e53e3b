//! Keeps what a build wrote from one job to the next, for as long as nothing that it read changes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::journal::Journal;
use super::layers::Layers;
use super::stamp::PathStamp;

const FILE: &str = "inputs.json";

/// It is a cache, so one that cannot be read only means a new build.
#[derive(Serialize, Deserialize)]
struct KeptBuild {
    key: String,
    hidden: Vec<OsString>,
    consulted: Vec<(OsString, PathStamp)>,
    journal: Journal,
}

fn file_of(layers: &Layers) -> PathBuf {
    layers.top_layer().root.with_file_name(FILE)
}

/// `key` tells all else that the build rests on.
pub fn save(layers: &Layers, key: &str) -> io::Result<()> {
    let kept = KeptBuild {
        key: key.to_owned(),
        hidden: layers.top_layer().hidden.iter().map(OsString::from).collect(),
        consulted: layers.consulted.borrow().clone().into_iter().flatten().collect(),
        journal: layers.journal.clone(),
    };
    fs::write(file_of(layers), serde_json::to_vec(&kept)?)
}

/// Says whether the top layer's files are still good. The record goes, so that a build that is
/// interrupted leaves none.
pub fn restore(layers: &mut Layers, key: &str) -> bool {
    let bytes = fs::read(file_of(layers)).unwrap_or_default();
    let _ = fs::remove_file(file_of(layers));
    let Ok(kept) = serde_json::from_slice::<KeptBuild>(&bytes) else { return false };
    let is_good = kept.key == key
        && layers.top_layer().root.is_dir()
        && kept.consulted.iter().all(|(path, stamp)| stamp.holds_for(path.as_ref()));
    if is_good {
        kept.hidden.iter().for_each(|path| layers.hide(path.as_ref()));
        layers.consulted.replace(Some(BTreeMap::from_iter(kept.consulted)));
        layers.journal = kept.journal;
    }
    is_good
}
