//! Reads a machine file, which a person may have edited, and refuses one that cannot be used.

use serde::Deserialize;

use super::{Instruction, Machine, MemoryLevel, Runtime, Traffic};

#[derive(Debug, thiserror::Error)]
pub enum MachineFormatError {
    #[error("it has format {0}, from a newer looplens; this one reads format {known}", known = Machine::VERSION)]
    Newer(u32),
    #[error("it is not a machine file ({0})")]
    Syntax(#[from] serde_json::Error),
    #[error("its `{0}` is incomplete, or has a figure that is not positive")]
    Unsound(&'static str),
}

impl Machine {
    pub fn from_json(bytes: &[u8]) -> Result<Self, MachineFormatError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let Header { version } = serde_json::from_slice(bytes)?;
        if version > Self::VERSION {
            return Err(MachineFormatError::Newer(version));
        }
        let machine: Self = serde_json::from_slice(bytes)?;
        match machine.unsound_field() {
            Some(field) => Err(MachineFormatError::Unsound(field)),
            None => Ok(machine),
        }
    }

    fn unsound_field(&self) -> Option<&'static str> {
        let has_cost = |class: &Instruction| {
            self.instructions.get(class).is_some_and(|cost| cost.issue > 0.0 && cost.latency > 0.0)
        };
        let ends_in_memory = self.levels.split_last().is_some_and(|(memory, caches)| {
            memory.cache.is_none() && caches.iter().all(|level| level.cache.is_some())
        });
        let peak_is_sound = |peak: &super::Peak| peak.bits >= 64 && peak.flops.is_sound();
        let fields = [
            ("cores", self.cores > 0),
            ("threads_per_core", self.threads_per_core > 0),
            ("line_bytes", self.line_bytes > 0),
            ("page_bytes", self.page_bytes > 0),
            ("levels", ends_in_memory && self.levels.iter().all(level_is_sound)),
            ("first_touch", self.first_touch.is_sound()),
            ("computation", self.computation.is_sound()),
            ("openmp", self.openmp.iter().all(Runtime::is_sound)),
            ("rayon", self.rayon.is_sound()),
            ("instructions", Instruction::ALL.iter().all(has_cost)),
            ("peaks", !self.peaks.is_empty() && self.peaks.iter().all(peak_is_sound)),
        ];
        fields.into_iter().find(|(_, is_sound)| !is_sound).map(|(field, _)| field)
    }
}

fn level_is_sound(level: &MemoryLevel) -> bool {
    level.cache.is_none_or(|cache| cache.usable_bytes > 0 && cache.shared_by > 0)
        && level.latency > 0.0
        && level.scattered > 0.0
        && Traffic::ALL.iter().all(|traffic| level.bandwidth.of(*traffic).is_sound())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::tests::sample;
    use super::*;

    fn read_with(pointer: &str, value: Value) -> Result<Machine, String> {
        let mut file = serde_json::to_value(sample()).unwrap();
        *file.pointer_mut(pointer).unwrap() = value;
        Machine::from_json(file.to_string().as_bytes()).map_err(|error| error.to_string())
    }

    #[test]
    fn an_edited_file_is_read_or_refused_by_its_field() {
        assert_eq!(read_with("/cores", json!(16)).unwrap().cores, 16);
        for (pointer, value, words) in [
            ("/version", json!(2), "newer looplens"),
            ("/cores", json!("many"), "not a machine file"),
            ("/levels", json!([]), "`levels`"),
            ("/levels/3/bandwidth/copy/2", json!(0), "`levels`"),
            ("/rayon/chunk", json!({}), "`rayon`"),
            ("/instructions", json!({}), "`instructions`"),
        ] {
            let error = read_with(pointer, value).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
    }
}
