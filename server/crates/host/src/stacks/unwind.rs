//! Walks an x86-64 stack by the binaries' unwind tables.

use framehop::x86_64::UnwindRegsX86_64;
use framehop::{Error, FrameAddress, Unwinder};

use super::Processes;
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

pub struct Walk {
    /// The innermost first.
    pub stack: Vec<CodeAddress>,
    pub end: End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The thread's first frame was reached.
    Complete,
    /// The last frame keeps a frame pointer, which points past the memory at hand.
    AtFramePointer {
        sp: u64,
        bp: u64,
    },
    Cut,
}

impl Processes {
    /// `read` gives the word at an address of the stack.
    pub fn walk(
        &mut self,
        process: i32,
        Registers { ip, sp, bp }: Registers,
        mut read: impl FnMut(u64) -> Option<u64>,
    ) -> Walk {
        let mut stack = Vec::new();
        let Some(space) = self.spaces.get(&process) else { return Walk { stack, end: End::Cut } };
        let mut registers = UnwindRegsX86_64::new(ip, sp, bp);
        let mut frame = FrameAddress::from_instruction_pointer(ip);
        let mut read = |address| read(address).ok_or(());
        let mut depth = 0;
        let end = loop {
            depth += 1;
            if stack.len() == KEPT_DEPTH {
                stack.drain(KEPT_DEPTH / 4..KEPT_DEPTH * 3 / 4);
            }
            match space.locate(frame.address_for_lookup()) {
                Some(code) if depth <= MAX_DEPTH => stack.push(code),
                _ => break End::Cut,
            }
            let (sp, bp) = (registers.sp(), registers.bp());
            match space.unwinder.unwind_frame(frame, &mut registers, &mut self.cache, &mut read) {
                Ok(caller) => match caller.and_then(FrameAddress::from_return_address) {
                    Some(caller) => frame = caller,
                    None => break End::Complete,
                },
                Err(Error::CouldNotReadStack(at)) if matches!(at.wrapping_sub(bp), 0 | 8) => {
                    break End::AtFramePointer { sp, bp };
                }
                Err(_) => break End::Cut,
            }
        };
        Walk { stack, end }
    }

    /// Return addresses, each stepped back into its call, up to the first that is in no binary.
    pub fn callers(&self, process: i32, returns: &[u64]) -> Vec<CodeAddress> {
        returns.iter().map_while(|address| self.locate(process, address.checked_sub(1)?)).collect()
    }

    pub fn locate(&self, process: i32, address: u64) -> Option<CodeAddress> {
        self.spaces.get(&process)?.locate(address)
    }
}
