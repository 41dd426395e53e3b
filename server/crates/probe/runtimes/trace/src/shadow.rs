//! For each byte of the program's memory, who last wrote it and who has read it since.
//!
//! One cell stands for 8 bytes until an access cuts one; the page's cells are then split, down to
//! one for each byte.
//!
//! A write of 8 bytes at `0x1000` gives that page 512 cells, and stamps the first. A read of 4 bytes
//! at `0x1004` then makes 1024 cells, each a copy of the one that it was half of. The read finds the
//! write's stamp in the second, and leaves its own there, but not in the first.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

const PAGE_BITS: u32 = 12;
pub const PAGE_BYTES: u64 = 1 << PAGE_BITS;
const REGION_BITS: u32 = 30;
const PAGES_IN_REGION: usize = 1 << (REGION_BITS - PAGE_BITS);
const ADDRESS_BITS: u32 = 47;
const COARSEST: u32 = 3;

/// An access: when, and by which instruction on which call path. Time 0 is never.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp {
    pub time: u32,
    pub site: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    pub write: Stamp,
    /// The first read since, which is the one furthest from a later write.
    pub read: Stamp,
}

/// The index of a page's first cell, which is a multiple of 512, with a flag and the cells' size.
#[derive(Clone, Copy, PartialEq)]
struct Page(u32);

impl Page {
    const ABSENT: Self = Self(0);

    fn new(first: usize, shift: u32) -> Self {
        Self(first as u32 | 4 | shift)
    }

    fn first(self) -> usize {
        (self.0 & !7) as usize
    }

    fn shift(self) -> u32 {
        self.0 & 3
    }

    fn cells(self, address: u64, bytes: u64) -> std::ops::Range<usize> {
        let start = self.first() + ((address % PAGE_BYTES) >> self.shift()) as usize;
        start..start + (bytes >> self.shift()) as usize
    }
}

pub struct Shadow {
    regions: Vec<Option<Box<[Page; PAGES_IN_REGION]>>>,
    cells: Vec<Cell>,
    /// Blocks of cells that no page has, by their shift.
    spare: [Vec<usize>; 4],
    /// It filled up and began afresh.
    pub has_forgotten: bool,
}

impl Shadow {
    pub fn new(bytes: u64) -> Self {
        let mut cells = Vec::new();
        let mut wanted = bytes as usize / size_of::<Cell>();
        while cells.try_reserve_exact(wanted).is_err() {
            wanted /= 2;
        }
        crate::system::prefer_huge_pages(cells.spare_capacity_mut());
        let regions = vec![None; 1 << (ADDRESS_BITS - REGION_BITS)];
        Self { regions, cells, spare: Default::default(), has_forgotten: false }
    }

    pub fn is_half_full(&self) -> bool {
        self.cells.len() > self.cells.capacity() / 2
    }

    pub fn reset(&mut self) {
        self.regions.iter_mut().flatten().for_each(|pages| pages.fill(Page::ABSENT));
        self.cells.clear();
        self.spare = Default::default();
    }

    /// The cells of bytes that lie in one page, and the bytes that each stands for.
    #[inline(always)]
    pub fn cells(&mut self, address: u64, bytes: u64) -> (&mut [Cell], u64) {
        let mut page = self.page(address);
        if page == Page::ABSENT || (address | bytes) & ((1 << page.shift()) - 1) != 0 {
            page = self.refine(address, (address | bytes).trailing_zeros().min(COARSEST));
        }
        (&mut self.cells[page.cells(address, bytes)], 1 << page.shift())
    }

    /// The same, if the bytes lie in one page whose cells are fine enough already.
    #[inline(always)]
    pub fn ready(&mut self, address: u64, bytes: u64) -> Option<&mut [Cell]> {
        let page = self.page(address);
        let fits = page != Page::ABSENT
            && (address | bytes) & ((1 << page.shift()) - 1) == 0
            && address % PAGE_BYTES + bytes <= PAGE_BYTES;
        self.cells.get_mut(page.cells(address, bytes)).filter(|_| fits)
    }

    /// Starts to bring an address's cell into the cache.
    #[inline(always)]
    pub fn prefetch(&self, address: u64) {
        let cell = self.cells.as_ptr().wrapping_add(self.page(address).cells(address, 0).start);
        // SAFETY: a prefetch reads nothing, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(cell.cast()) };
    }

    /// Calls `visit` with those cells of the bytes that exist, page by page.
    pub fn existing(&mut self, address: u64, bytes: u64, mut visit: impl FnMut(&mut [Cell])) {
        for (address, bytes) in pieces(address, bytes) {
            if self.page(address) != Page::ABSENT {
                visit(self.cells(address, bytes).0);
            }
        }
    }

    #[inline(always)]
    fn page(&self, address: u64) -> Page {
        let (region, page) = indices(address);
        self.regions[region].as_ref().map_or(Page::ABSENT, |pages| pages[page])
    }

    #[cold]
    fn refine(&mut self, address: u64, shift: u32) -> Page {
        let count = (PAGE_BYTES >> shift) as usize;
        let first = self.allocate(count, shift);
        let old = self.page(address);
        if old != Page::ABSENT {
            for index in 0..count {
                self.cells[first + index] =
                    self.cells[old.first() + (index >> (old.shift() - shift))];
            }
            self.spare[old.shift() as usize].push(old.first());
        }
        let (region, page) = indices(address);
        let pages = self.regions[region].get_or_insert_with(|| {
            let pages = vec![Page::ABSENT; PAGES_IN_REGION];
            pages.try_into().unwrap_or_else(|_| unreachable!("it has that length"))
        });
        pages[page] = Page::new(first, shift);
        pages[page]
    }

    fn allocate(&mut self, count: usize, shift: u32) -> usize {
        if let Some(first) = self.spare[shift as usize].pop() {
            self.cells[first..first + count].fill(Cell::default());
            return first;
        }
        if self.cells.len() + count > self.cells.capacity() {
            self.reset();
            self.has_forgotten = true;
        }
        self.cells.resize(self.cells.len() + count, Cell::default());
        self.cells.len() - count
    }
}

fn indices(address: u64) -> (usize, usize) {
    let region = (address % (1 << ADDRESS_BITS)) >> REGION_BITS;
    (region as usize, (address >> PAGE_BITS) as usize % PAGES_IN_REGION)
}

/// A range of bytes, cut at the ends of pages.
pub fn pieces(mut address: u64, bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    let end = address.saturating_add(bytes);
    std::iter::from_fn(move || {
        let piece = (address, (end - address).min(PAGE_BYTES - address % PAGE_BYTES));
        address += piece.1;
        (piece.1 > 0).then_some(piece)
    })
}
