//! Numbers with their units.

pub fn with_range(seconds: f64, low: f64, high: f64) -> String {
    format!("{} ({} to {})", duration(seconds), duration(low), duration(high))
}

pub fn duration(seconds: f64) -> String {
    in_units(
        seconds,
        &[
            (1e-6, "µs"),
            (1e-3, "ms"),
            (1.0, "s"),
            (120.0, "min"),
            (7200.0, "h"),
            (172_800.0, "days"),
        ],
    )
}

pub fn bytes(bytes: f64) -> String {
    in_units(
        bytes,
        &[(1.0, "bytes"), (1024.0, "KiB"), (1_048_576.0, "MiB"), (1_073_741_824.0, "GiB")],
    )
}

/// Each unit comes with the least value that it is used for.
fn in_units(value: f64, units: &[(f64, &str)]) -> String {
    let (least, unit) = units.iter().rfind(|(least, _)| value >= *least).unwrap_or(&units[0]);
    let one = if matches!(*unit, "min" | "h" | "days") { least / 2.0 } else { *least };
    format!("{} {unit}", size(value / one))
}

/// To three digits.
pub fn size(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded < 1e7 { rounded.to_string() } else { format!("{rounded:e}") }
}
