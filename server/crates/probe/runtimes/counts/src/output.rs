//! Writes a line for each loop when the program exits: `[site, counts]`, as `LoopCounts` reads it.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

use crate::timer::Class;
use crate::{COUNTERS, TIMERS, system};

/// A forked child inherits the counts, and must not write them again.
static OWNER: AtomicI32 = AtomicI32::new(0);

pub fn write_at_exit() {
    if OWNER.compare_exchange(0, system::getpid(), Relaxed, Relaxed).is_ok() {
        system::atexit(write);
    }
}

extern "C" fn write() {
    let Some(file) = (OWNER.load(Relaxed) == system::getpid()).then(File::create).flatten() else {
        return;
    };
    for (site, (counters, timer)) in COUNTERS.iter().zip(&TIMERS).enumerate() {
        // SAFETY: a timer is never freed, and holds only numbers.
        let Some(timer) = (unsafe { timer.load(Relaxed).as_ref() }) else { continue };
        file.print(c"[%lu,", site as u64);
        file.print(c"{\"entries\":%lu,", counters.entries.load(Relaxed));
        let counts = counters.classes.each_ref().map(|it| it.each_ref().map(|it| it.load(Relaxed)));
        file.print(c"\"iterations\":%lu,\"classes\":", counts.iter().map(|it| it[1]).sum());
        let entered = counts.iter().enumerate().filter(|(_, [entries, _])| *entries > 0);
        file.list(entered, |(bit, counts)| file.class(*counts, &timer.classes[..=bit]));
        file.print(c"}]\n", 0);
    }
}

struct File(c_int);

impl File {
    fn create() -> Option<Self> {
        let mut path: [c_char; 4096] = [0; 4096];
        // SAFETY: the strings end in a zero, and `snprintf` is given the buffer's size.
        unsafe {
            let folder = system::getenv(c"LOOPLENS_COUNTS".as_ptr()).as_ref()?;
            system::snprintf(path.as_mut_ptr(), path.len(), c"%s/XXXXXX".as_ptr(), folder);
            Some(Self(system::mkstemp(path.as_mut_ptr()))).filter(|file| file.0 >= 0)
        }
    }

    /// Floating-point numbers would follow the program's locale.
    fn print(&self, format: &CStr, number: u64) {
        // SAFETY: each format in this file takes at most one `unsigned long`.
        unsafe { system::dprintf(self.0, format.as_ptr(), number) };
    }

    fn list<T>(&self, items: impl Iterator<Item = T>, write: impl Fn(T)) {
        self.print(c"[", 0);
        for (index, item) in items.enumerate() {
            self.print(if index == 0 { c"" } else { c"," }, 0);
            write(item);
        }
        self.print(c"]", 0);
    }

    /// `timed` ends with its own class. If none of that was timed, the nearest below stands in.
    fn class(&self, [entries, iterations]: [u64; 2], timed: &[Class]) {
        let Some(class) = timed.last() else { return };
        let like = timed.iter().rfind(|it| it.entries > 0).unwrap_or(class);
        let scale = match like.iterations {
            0 => entries as f64 / like.entries.max(1) as f64,
            seen => iterations as f64 / seen as f64,
        };
        self.print(c"{\"entries\":%lu,", entries);
        self.print(c"\"iterations\":%lu,", iterations);
        self.print(c"\"seconds\":%lue-9,", (like.nanos as f64 * scale) as u64);
        self.print(if class.entries > 0 { c"\"timed\":true," } else { c"\"timed\":false," }, 0);
        self.print(c"\"page_faults\":%lu,\"profiles\":", class.page_faults);
        self.list(class.profiles(), |profile| {
            self.list(profile.iter(), |nanos| self.print(c"%lu", *nanos));
        });
        self.print(c"}", 0);
    }
}
