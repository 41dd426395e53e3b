//! An accelerator, and what running a loop on it would gain. Nothing here is measured.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::machine::{Machine, Traffic};
use crate::work::{Operations, Work};

/// All in seconds, bytes and operations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    pub version: u32,
    pub name: String,
    /// Floating-point operations a second, as compiled OpenMP code reaches them.
    pub flops: f64,
    /// Of its own memory.
    pub bandwidth: f64,
    pub cache_bytes: f64,
    /// How many iterations it needs at once to be busy.
    pub threads: f64,
    /// Between the host and the device, in one direction.
    pub link_bandwidth: f64,
    /// To start one kernel or one transfer.
    pub launch: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum DeviceFormatError {
    #[error("it has format {0}, from a newer looplens; this one reads format {known}", known = Device::VERSION)]
    Newer(u32),
    #[error("it is not a device file ({0})")]
    Syntax(#[from] serde_json::Error),
    #[error("its `{0}` must be positive")]
    Unsound(&'static str),
}

/// One core of the host.
#[derive(Clone, Copy, Debug)]
pub struct Core {
    flops: f64,
    bandwidth: f64,
    cache_bytes: f64,
}

/// What a device is given in one entry of a loop.
pub struct Shipment<'w> {
    pub work: &'w Work,
    pub trips: &'w [f64],
    /// For each kernel, the loops of `work` that are shared out, from the outermost.
    pub kernels: Vec<Vec<usize>>,
    /// How many arrays are mapped.
    pub arrays: usize,
    /// All that is written is only copied back, and never to the device.
    pub overwrites: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeviceLimit {
    Compute,
    Bandwidth,
    /// The kernels have too few iterations to fill the device.
    Occupancy,
    Transfer,
    Launch,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct OffloadGain {
    /// Over the loop as it is, on one core.
    pub speedup: f64,
    /// The same if the data were on the device already.
    pub kernel_speedup: f64,
    pub limit: DeviceLimit,
    pub flops_per_byte: f64,
    pub transfer_bytes: f64,
    pub launches: f64,
}

impl Default for Device {
    /// Round figures for a data-centre GPU on PCIe 4.
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            name: "a generic GPU".into(),
            flops: 2e12,
            bandwidth: 8e11,
            cache_bytes: 2e7,
            threads: 1e5,
            link_bandwidth: 1.2e10,
            launch: 2e-5,
        }
    }
}

impl Core {
    /// Without a machine file, round figures for a server's core.
    pub fn of(machine: Option<&Machine>, cache_bytes: f64) -> Self {
        let flops = machine.map_or(6e9, |it| it.scalar_peak().flops.at(1));
        let bandwidth = machine.map_or(1.5e10, |it| it.bandwidth(it.memory(), Traffic::Triad, 1));
        Self { flops, bandwidth, cache_bytes }
    }
}

/// The operations in units of one addition.
fn effort(operations: Operations) -> f64 {
    let Operations { integer, integer_multiply, float_add, float_multiply, .. } = operations;
    let slow = operations.float_divide + operations.square_root + operations.integer_divide;
    (integer + integer_multiply) / 2.0
        + float_add
        + float_multiply
        + 8.0 * slow
        + 40.0 * operations.maths_call
}

impl Device {
    pub const VERSION: u32 = 1;

    pub fn from_json(bytes: &[u8]) -> Result<Self, DeviceFormatError> {
        let value: serde_json::Value = serde_json::from_slice(bytes)?;
        if let Some(version) = value["version"].as_u64().filter(|it| *it > Self::VERSION.into()) {
            return Err(DeviceFormatError::Newer(version.try_into().unwrap_or(u32::MAX)));
        }
        let device: Self = serde_json::from_value(value)?;
        let figures = [
            ("flops", device.flops),
            ("bandwidth", device.bandwidth),
            ("cache_bytes", device.cache_bytes),
            ("threads", device.threads),
            ("link_bandwidth", device.link_bandwidth),
            ("launch", device.launch),
        ];
        match figures.into_iter().find(|(_, figure)| *figure <= 0.0) {
            Some((name, _)) => Err(DeviceFormatError::Unsound(name)),
            None => Ok(device),
        }
    }

    /// Each side takes the longer of its arithmetic and its memory traffic. The device pays for its
    /// launches and for the transfers besides. `None` for a loop that does nothing.
    pub fn gain(&self, core: &Core, shipment: &Shipment) -> Option<OffloadGain> {
        let Shipment { work, trips, kernels, arrays, overwrites } = shipment;
        let operations = work.operations(trips);
        let traffic = |cache| work.traffic(trips, cache).moved();
        let host =
            (effort(operations) / core.flops).max(traffic(core.cache_bytes) / core.bandwidth);

        let width = |kernel: &Vec<usize>| kernel.iter().map(|at| trips[*at]).product::<f64>();
        let filled = (kernels.iter().map(width).fold(1.0, f64::max) / self.threads).min(1.0);
        let moved = traffic(self.cache_bytes);
        let (compute, memory) = (effort(operations) / self.flops, moved / self.bandwidth);
        let kernel = compute.max(memory) / filled;
        let rounds = |kernel: &Vec<usize>| if kernel[0] == 0 { 1.0 } else { trips[0] };
        let launches: f64 = kernels.iter().map(rounds).sum();
        let bytes = work.footprint(0, trips);
        let transfer_bytes = if *overwrites { bytes.touched } else { bytes.moved() };
        let transfer = transfer_bytes / self.link_bandwidth;
        let launch = (launches + *arrays as f64) * self.launch;

        let limit = match kernel.max(transfer).max(launch) {
            longest if longest == launch => DeviceLimit::Launch,
            longest if longest == transfer => DeviceLimit::Transfer,
            _ if filled < 0.5 => DeviceLimit::Occupancy,
            _ if compute >= memory => DeviceLimit::Compute,
            _ => DeviceLimit::Bandwidth,
        };
        (host > 0.0).then(|| OffloadGain {
            speedup: host / (kernel + transfer + launch),
            kernel_speedup: host / (kernel + launch),
            limit,
            flops_per_byte: operations.flops() / moved.max(1.0),
            transfer_bytes,
            launches,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../../../fixtures/formats/device-1.json");

    #[test]
    fn a_device_file_is_read_or_its_fault_is_named() {
        assert_eq!(Device::from_json(SAMPLE.as_bytes()).unwrap().link_bandwidth, 2.4e10);
        for (from, to, words) in [
            ("\"version\": 1", "\"version\": 2, \"new\": 0", "newer looplens"),
            ("\"threads\"", "\"thread\"", "unknown field `thread`"),
            ("1e-5", "0", "`launch` must be positive"),
        ] {
            let error = Device::from_json(SAMPLE.replace(from, to).as_bytes()).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}
