//! What the kernel says about the processor, its caches and this process's share of them.

use std::fs;
use std::path::Path;

use looplens_model::{Cache, Machine};

const CPUS: &str = "/sys/devices/system/cpu";
/// The size of each level, where the kernel lists no caches.
const USUAL_CACHES: [u64; 3] = [32 << 10, 512 << 10, 16 << 20];

#[derive(Clone, Debug)]
pub struct Topology {
    pub(super) processor: String,
    pub cores: u32,
    pub(super) threads_per_core: u32,
    /// The data caches, from the innermost outwards.
    pub caches: Vec<Cache>,
    pub(super) line_bytes: u64,
}

impl Topology {
    pub fn read() -> Self {
        // It heeds the affinity mask, and the CPU quota of both versions of control groups.
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let processor = field("/proc/cpuinfo", "model name").unwrap_or("unknown".into());
        Self::under(Path::new(CPUS), &allowed_cpus(), processor, cores)
    }

    fn under(cpus: &Path, allowed: &[u32], processor: String, cores: u32) -> Self {
        let cpu = cpus.join(format!("cpu{}", allowed.first().unwrap_or(&0)));
        let text = |name: &str| Some(fs::read_to_string(cpu.join(name)).ok()?.trim().to_owned());
        let sharers = |name: &str| {
            let listed = cpu_list(&text(name).unwrap_or_default());
            listed.iter().filter(|cpu| allowed.contains(cpu)).count().max(1) as u32
        };
        let cache = |bytes, shared_by| Cache { bytes, usable_bytes: bytes, shared_by };
        let listed = (0..8).filter_map(|index| {
            let name = |file: &str| format!("cache/index{index}/{file}");
            text(&name("type")).filter(|kind| kind != "Instruction")?;
            let kibibytes: u64 = text(&name("size"))?.strip_suffix('K')?.parse().ok()?;
            (kibibytes > 0).then(|| cache(kibibytes << 10, sharers(&name("shared_cpu_list"))))
        });
        let mut caches: Vec<_> = listed.collect();
        if caches.is_empty() {
            caches =
                USUAL_CACHES.into_iter().zip([1, 1, cores]).map(|(b, s)| cache(b, s)).collect();
        }
        let line = text("cache/index0/coherency_line_size").and_then(|size| size.parse().ok());
        let threads_per_core = sharers("topology/thread_siblings_list");
        Self { processor, cores, threads_per_core, caches, line_bytes: line.unwrap_or(64) }
    }

    /// The measurements were taken on such a processor, with as many cores.
    pub fn matches(&self, machine: &Machine) -> bool {
        let sizes = machine.levels.iter().filter_map(|level| Some(level.cache?.bytes));
        (&self.processor, self.cores) == (&machine.processor, machine.cores)
            && sizes.eq(self.caches.iter().map(|cache| cache.bytes))
    }

    /// The powers of two below the number of cores, and that number.
    pub(super) fn thread_counts(&self) -> Vec<u32> {
        let powers = (0..).map(|power| 1 << power).take_while(|count| *count < self.cores);
        powers.chain([self.cores]).collect()
    }
}

/// Those that this process may run on.
pub fn allowed_cpus() -> Vec<u32> {
    cpu_list(&field("/proc/self/status", "Cpus_allowed_list").unwrap_or("0".into()))
}

pub fn online_cpus() -> Vec<usize> {
    let list = fs::read_to_string(Path::new(CPUS).join("online")).unwrap_or_default();
    let cpus = Vec::from_iter(cpu_list(list.trim()).into_iter().map(|cpu| cpu as usize));
    let count = || std::thread::available_parallelism().map_or(1, usize::from);
    if cpus.is_empty() { (0..count()).collect() } else { cpus }
}

/// The memory that may be taken without swapping or meeting a container's limit.
pub(super) fn spare_bytes() -> u64 {
    let available = field("/proc/meminfo", "MemAvailable")
        .and_then(|size| size.strip_suffix(" kB")?.parse::<u64>().ok());
    let limits = ["memory.max", "memory/memory.limit_in_bytes"].into_iter().filter_map(|name| {
        fs::read_to_string(Path::new("/sys/fs/cgroup").join(name)).ok()?.trim().parse().ok()
    });
    limits.chain(available.map(|kibibytes| kibibytes << 10)).min().unwrap_or(u64::MAX)
}

fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}

/// Reads a list such as `0-3,8`.
fn cpu_list(text: &str) -> Vec<u32> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    text.split(',').filter_map(range).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caches_are_shared_only_among_the_allowed_cpus() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = folder.path().join("cpu2").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        };
        let caches =
            [("Data", "48K", "2,10"), ("Instruction", "32K", "2,10"), ("Unified", "8192K", "0-15")];
        for (index, (kind, size, sharers)) in caches.into_iter().enumerate() {
            write(&format!("cache/index{index}/type"), kind);
            write(&format!("cache/index{index}/size"), size);
            write(&format!("cache/index{index}/shared_cpu_list"), sharers);
        }
        write("topology/thread_siblings_list", "2,10");
        let found = Topology::under(folder.path(), &cpu_list("2-4,10-12"), String::new(), 6);
        let caches: Vec<_> = found.caches.iter().map(|c| (c.bytes >> 10, c.shared_by)).collect();
        assert_eq!((caches, found.threads_per_core), (vec![(48, 2), (8192, 6)], 2));
        assert_eq!(found.thread_counts(), [1, 2, 4, 6]);
    }
}
