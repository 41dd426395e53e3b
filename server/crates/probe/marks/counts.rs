// The inline half of the counts runtime, for Rust of any edition. counts.h is its twin.

#[repr(C)]
struct Site {
    entries: u64,
    due: u64,
    /// The entries and iterations of those whose trip counts have the same highest bit.
    classes: [[u64; 2]; 64],
}

unsafe extern "C" {
    static mut looplens_sites: [Site; 1024];
    #[cold]
    fn looplens_begin(site: usize) -> u64;
    #[cold]
    fn looplens_mark(site: usize) -> u64;
    #[cold]
    fn looplens_end(site: usize, trips: u64);
}

pub struct Entry<const SITE: usize> {
    pub trips: u64,
    /// The iteration that wants a mark, or 0 if the entry is not timed.
    next: u64,
}

impl<const SITE: usize> Entry<SITE> {
    #[inline(always)]
    pub fn enter() -> Self {
        unsafe {
            looplens_sites[SITE].entries += 1;
            let is_due = looplens_sites[SITE].entries > looplens_sites[SITE].due;
            Entry { trips: 0, next: if is_due { looplens_begin(SITE) } else { 0 } }
        }
    }

    #[inline(always)]
    pub fn iterate(&mut self) {
        self.trips += 1;
        if self.trips == self.next {
            self.next = unsafe { looplens_mark(SITE) };
        }
    }
}

impl<const SITE: usize> Drop for Entry<SITE> {
    #[inline(always)]
    fn drop(&mut self) {
        unsafe {
            let class = 63 - (self.trips | 1).leading_zeros() as usize;
            looplens_sites[SITE].classes[class][0] += 1;
            looplens_sites[SITE].classes[class][1] += self.trips;
            if self.next != 0 {
                looplens_end(SITE, self.trips);
            }
        }
    }
}
