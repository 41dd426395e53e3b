//! What is known of the names and macros of other people's crates, whose text is not at hand.
//! A crate that is not listed here may do anything with them.

/// Their globs and macros take no name of the prelude for another meaning. Their derives, and
/// their macros among items, implement no `Drop` and run nothing but the traits of the fields.
/// An entry stands for its helpers too, as `serde` does for `serde_derive`.
const ORDINARY: &str = "std core alloc test proc_macro rayon \
    rand fastrand num approx itertools ndarray nalgebra cgmath glam euclid ultraviolet faer sprs \
    statrs rustfft half ordered_float typenum bitvec petgraph image imageproc plotters rgb \
    palette geo polars arrow csv regex chrono time byteorder bytes libc libm indicatif colored \
    serde schemars clap structopt argh thiserror anyhow eyre snafu displaydoc strum derive_more \
    derive_builder derive_new getset bytemuck zerocopy bincode borsh rkyv prost arbitrary \
    bitflags lazy_static once_cell cfg_if static_assertions matches maplit paste \
    log tracing criterion proptest quickcheck pretty_assertions \
    tokio futures crossbeam parking_lot pyo3 numpy wasm_bindgen bevy macroquad mpi";

/// Attribute macros that leave their item as it is, and add code beside it that calls it.
const EXPORTING: &str = "pyo3::pyfunction pyo3::pymethods pyo3::pyclass pyo3::pymodule \
    wasm_bindgen::wasm_bindgen napi_derive::napi serde_with::serde_as \
    serde_with::skip_serializing_none mockall::automock";

/// Attribute macros that keep a function's body as it is written, and run code around it.
const WRAPPING: &str = "tokio::main tokio::test async_std::main async_std::test actix_web::main \
    actix_rt::main macroquad::main async_trait::async_trait tracing::instrument \
    profiling::function rstest::rstest rstest::fixture test_case::test_case test_log::test \
    serial_test::serial divan::bench quickcheck_macros::quickcheck cached::cached \
    memoize::memoize";

pub fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or_default()
}

pub fn is_standard(path: &str) -> bool {
    matches!(crate_of(path), "std" | "core" | "alloc")
}

/// The path leads into one of the crates that [`ORDINARY`] describes.
pub fn is_ordinary(path: &str) -> bool {
    let name = crate_of(path);
    let family = name.split('_').next().filter(|it| matches!(*it, "rand" | "num" | "ndarray"));
    let helped = ["_derive", "_macros", "_json"].iter().find_map(|end| name.strip_suffix(end));
    ORDINARY.split(' ').any(|known| known == name || Some(known) == family.or(helped))
}

/// The modules between the crate and the macro do not count.
fn is_among(list: &str, path: &str) -> bool {
    let ends = (crate_of(path), path.rsplit("::").next().unwrap_or_default());
    list.split(' ').any(|known| known.split_once("::") == Some(ends))
}

pub fn only_exports(path: &str) -> bool {
    is_among(EXPORTING, path)
}

pub fn only_wraps(path: &str) -> bool {
    is_among(WRAPPING, path)
}
