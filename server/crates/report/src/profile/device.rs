//! The times of a survey's OpenCL kernels and transfers.

use looplens_jobs::survey::Survey;
use schemars::JsonSchema;
use serde::Serialize;

/// The device's time, from event profiling. Each list has the longest first.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct DeviceTimes {
    pub kernels: Vec<DeviceTime>,
    pub transfers: Vec<DeviceTime>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DeviceTime {
    /// A kernel's, or that of the call that moves the data.
    pub name: String,
    /// A transfer's call, as the survey found it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub calls: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    pub seconds: f64,
    /// Of the time of all the commands.
    pub percent: f64,
}

impl DeviceTimes {
    /// `None` if the program used no OpenCL device.
    pub fn of(survey: &Survey) -> Option<Self> {
        let commands = &survey.profile.run.opencl;
        let total = commands.iter().map(|command| command.time as f64).sum::<f64>().max(1.0);
        let mut times = Self::default();
        for command in commands {
            let list = if command.is_kernel { &mut times.kernels } else { &mut times.transfers };
            list.push(DeviceTime {
                name: command.name.clone(),
                file: command.place.as_ref().map(|(file, _)| file.display().to_string()),
                line: command.place.as_ref().map(|(_, line)| *line),
                calls: command.calls,
                bytes: (!command.is_kernel).then_some(command.bytes),
                seconds: command.time as f64 / 1e9,
                percent: 100.0 * command.time as f64 / total,
            });
        }
        (!commands.is_empty()).then_some(times)
    }
}
