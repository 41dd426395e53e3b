//! Walks an x86-64 stack by the binaries' unwind tables.
//!
//! For each instruction, a table says where its function's return address lies. Say `main` has
//! called `solve`, which has a large local array and has called `dot`. The sample holds the
//! registers and the first few KiB above the stack pointer.
//!
//! ```text
//! frame   the table says     the word there
//! dot     return at sp       an address in `solve`, which is the next frame
//! solve   return at bp + 8   lies beyond the array, and so was not copied
//! ```
//!
//! The walk gives `dot`, `solve` and [`StackEnd::AtFramePointer`], from where `records` can go on along
//! the frame pointers that the kernel has followed. With a smaller array it would reach `main` and
//! then `_start`, whose table names no caller: [`StackEnd::Complete`].

use std::sync::Arc;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{Error, FrameAddress, Unwinder};

use crate::symbols::CodeAddress;

const MAX_DEPTH: usize = 16_384;
/// Of a deeper stack, only the ends are kept: the middle is recursion, which is folded anyway.
const KEPT_DEPTH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub ip: u64,
    pub sp: u64,
    pub bp: u64,
}

pub struct Backtrace {
    /// The innermost first.
    pub stack: Vec<CodeAddress>,
    pub end: StackEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackEnd {
    /// The thread's first frame was reached.
    Complete,
    /// The last frame keeps a frame pointer, which points past the memory at hand.
    AtFramePointer {
        sp: u64,
        bp: u64,
    },
    Cut,
}

/// `locate` finds the binary that is mapped at an address, and `read` gives a word of the stack.
pub fn unwind(
    unwinder: &UnwinderX86_64<Arc<[u8]>>,
    cache: &mut CacheX86_64,
    Registers { ip, sp, bp }: Registers,
    locate: impl Fn(u64) -> Option<CodeAddress>,
    mut read: impl FnMut(u64) -> Option<u64>,
) -> Backtrace {
    let mut stack = Vec::new();
    let mut registers = UnwindRegsX86_64::new(ip, sp, bp);
    let mut frame = FrameAddress::from_instruction_pointer(ip);
    let mut read = |address| read(address).ok_or(());
    let mut depth = 0;
    let end = loop {
        depth += 1;
        if stack.len() == KEPT_DEPTH {
            stack.drain(KEPT_DEPTH / 4..KEPT_DEPTH * 3 / 4);
        }
        match locate(frame.address_for_lookup()) {
            Some(code) if depth <= MAX_DEPTH => stack.push(code),
            _ => break StackEnd::Cut,
        }
        let (sp, bp) = (registers.sp(), registers.bp());
        match unwinder.unwind_frame(frame, &mut registers, cache, &mut read) {
            Ok(caller) => match caller.and_then(FrameAddress::from_return_address) {
                Some(caller) => frame = caller,
                None => break StackEnd::Complete,
            },
            Err(Error::CouldNotReadStack(at)) if matches!(at.wrapping_sub(bp), 0 | 8) => {
                break StackEnd::AtFramePointer { sp, bp };
            }
            Err(_) => break StackEnd::Cut,
        }
    };
    Backtrace { stack, end }
}
