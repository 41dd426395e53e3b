//! Finds what in the loop's stack frame is older than the loop.
//!
//! After inlining, one frame holds the variables of the loop's callers, which iterations can share,
//! beside spilled registers and the iterations' own locals, which they cannot. The debug information
//! tells which variables are in scope at the loop's entry.

use std::ops::RangeInclusive;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use looplens_probe::trace::{FrameLayout, StackSlot};

use super::module::TracedBinary;
use super::variables::{self, Variables, overlap};

/// `mark` is the return address of the entry mark, and `lines` are the loop's.
pub fn of(module: &TracedBinary, mark: u64, lines: &RangeInclusive<u32>) -> FrameLayout {
    let lines = u64::from(*lines.start())..=u64::from(*lines.end());
    let Variables { older: slots, own } =
        variables::at(module, mark - 1, lines).unwrap_or_default();
    let code = function(module, mark - 1).unwrap_or_default();
    let mut lent: Vec<_> =
        code.iter().take_while(|it| it.ip() < mark).filter_map(lent_by).collect();
    lent.retain(|place| !slots.iter().chain(&own).any(|known| overlap(place, known)));
    lent.sort_by_key(|it| (it.from_stack_pointer, it.offset));
    lent.dedup();
    FrameLayout { slots, lent, dynamic_below: dynamic_below(&code) }
}

fn function(module: &TracedBinary, address: u64) -> Option<Vec<Instruction>> {
    let function = module.resolver.tables.function_range(address)?;
    let bytes = module.binary.code(function.clone())?;
    Some(Decoder::with_ip(64, bytes, function.start, DecoderOptions::NONE).into_iter().collect())
}

/// LLVM does not say where a scalar lies whose address is only stored, as in a closure.
fn lent_by(at: &Instruction) -> Option<StackSlot> {
    let (base, offset) = match at.mnemonic() {
        Mnemonic::Lea if at.memory_index() == Register::None => {
            (at.memory_base(), at.memory_displacement64() as i64)
        }
        Mnemonic::Mov
            if at.op1_register() == Register::RSP && at.op0_register() != Register::RBP =>
        {
            (Register::RSP, 0)
        }
        _ => return None,
    };
    let from_stack_pointer = base == Register::RSP;
    (from_stack_pointer || base == Register::RBP).then_some(StackSlot {
        from_stack_pointer,
        offset,
        bytes: 1,
    })
}

/// In a function that moves its stack pointer by a computed amount, the end of the fixed part.
fn dynamic_below(code: &[Instruction]) -> Option<i64> {
    let allocates = |it: &Instruction| {
        matches!(it.mnemonic(), Mnemonic::Sub | Mnemonic::Mov)
            && it.op0_register() == Register::RSP
            && it.op1_kind() == OpKind::Register
            && it.op1_register() != Register::RBP
    };
    // LLVM reaches the fixed part of a frame that it has aligned through another register.
    let keeps_base =
        |it: &Instruction| it.mnemonic() == Mnemonic::And && it.op0_register() == Register::RSP;
    let is_based = code.iter().take(16).any(keeps_base)
        && !code.iter().take(2).any(|it| it.mnemonic() == Mnemonic::Lea);
    (code.iter().any(allocates) && !is_based).then_some(())?;
    let fixed = code.iter().filter(|it| it.memory_base() == Register::RBP);
    Some(fixed.map(|it| it.memory_displacement64() as i64).min().unwrap_or(0).min(0))
}
