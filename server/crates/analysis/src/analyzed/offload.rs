//! What offloading a loop would gain, as a model has it.

use looplens_model::{DeviceLimit, OffloadGain};
use schemars::JsonSchema;
use serde::Serialize;

/// Less is not worth a device, since the host has threads of its own.
const LEAST_GAIN: f64 = 2.0;
const LEAST_GAIN_ON_ANY_DEVICE: f64 = 20.0;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OffloadEstimate {
    #[serde(flatten)]
    pub gain: OffloadGain,
    pub device: String,
    /// Always true: no part of it is measured on a device.
    pub modelled: bool,
    /// What the sizes that the text does not fix were taken to be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumed_size: Option<f64>,
    /// The project names the device, so its author wants to know.
    #[serde(skip)]
    pub is_asked_for: bool,
    /// No loop around this one can be offloaded.
    #[serde(skip)]
    pub is_outermost: bool,
}

impl OffloadEstimate {
    pub fn pays(&self) -> bool {
        self.gain.speedup >= if self.is_asked_for { LEAST_GAIN } else { LEAST_GAIN_ON_ANY_DEVICE }
    }

    /// For a lens: "~40× on a generic GPU (modelled)", "the transfer would eat the gain (modelled)".
    pub fn summary(&self) -> String {
        let words = match self.gain.limit {
            _ if self.gain.speedup >= LEAST_GAIN => {
                format!("~{}× on {}", rounded(self.gain.speedup), self.device)
            }
            DeviceLimit::Transfer => "the transfer would eat the gain".to_owned(),
            DeviceLimit::Launch => "the launches would eat the gain".to_owned(),
            DeviceLimit::Occupancy => "too few iterations to fill the device".to_owned(),
            DeviceLimit::Compute | DeviceLimit::Bandwidth => format!("no gain on {}", self.device),
        };
        words + " (modelled)"
    }

    /// The estimate with what it rests on, in sentences.
    pub fn explanation(&self) -> String {
        let OffloadGain {
            speedup, kernel_speedup, flops_per_byte, transfer_bytes, launches, ..
        } = self.gain;
        let sizes = self.assumed_size.map(|size| format!(" Unknown sizes are taken to be {size}."));
        format!(
            "Offloading: {}. Against one core that is {}×, or {}× without the transfer of {} MB, at {} \
             operations a byte and with {launches} {}.{}",
            self.summary(),
            rounded(speedup),
            rounded(kernel_speedup),
            rounded(transfer_bytes / 1e6),
            rounded(flops_per_byte),
            if launches == 1.0 { "launch" } else { "launches" },
            sizes.unwrap_or_default()
        )
    }
}

/// To two significant digits, which is more than the model knows.
fn rounded(value: f64) -> String {
    let magnitude = value.max(1e-3).log10().floor() as i32;
    let unit = 10f64.powi(magnitude - 1);
    format!("{:.*}", (1 - magnitude).max(0) as usize, (value / unit).round() * unit)
}
