// The inline half of the trace runtime, for Rust of any edition. trace.h is its twin.

extern crate core as library;

use self::library::{arch::asm, mem};

unsafe extern "C" {
    fn looplens_enter(number: usize) -> usize;
    fn looplens_variable(clock: usize, number: usize, address: *const u8, bytes: usize);
    fn looplens_leave(clock: usize);
}

/// Each holds the address of the entry's clock.
pub struct Entry(usize);
pub struct Body(usize);

impl Entry {
    #[inline(always)]
    pub fn enter(number: usize) -> Self {
        Entry(unsafe { looplens_enter(number) })
    }

    #[inline(always)]
    pub fn watch<T: ?Sized>(&self, number: usize, variable: &T) {
        let address = variable as *const T as *const u8;
        unsafe { looplens_variable(self.0, number, address, mem::size_of_val(variable)) }
    }

    /// As the code may touch any memory, no access is moved across it or kept in a register over it.
    #[inline(always)]
    pub fn begin_item(&self) {
        unsafe { asm!("inc qword ptr [{}]", in(reg) self.0, options(nostack)) }
    }

    #[inline(always)]
    pub fn begin_body(&self) -> Body {
        self.begin_item();
        Body(self.0)
    }
}

impl Drop for Body {
    #[inline(always)]
    fn drop(&mut self) {
        unsafe { asm!("mov qword ptr [{} + 8], 0", in(reg) self.0, options(nostack)) }
    }
}

impl Drop for Entry {
    #[inline(always)]
    fn drop(&mut self) {
        unsafe { looplens_leave(self.0) }
    }
}
