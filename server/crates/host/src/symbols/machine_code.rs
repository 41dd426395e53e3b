//! What x86-64 instructions tell where the tables are silent.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};
use object::{Architecture, Object};

use super::Binary;

fn decode(binary: &Binary, addresses: Range<u64>) -> Option<Vec<Instruction>> {
    binary.object().filter(|object| object.architecture() == Architecture::X86_64)?;
    let code = binary.code(addresses.clone())?;
    Some(Decoder::with_ip(64, code, addresses.start, DecoderOptions::NONE).into_iter().collect())
}

/// A function's instructions, each with the shortest stretch around it that a back edge closes.
pub struct MachineLoops(Vec<(u64, Option<Range<u64>>)>);

impl MachineLoops {
    pub fn of(binary: &Binary, function: Range<u64>) -> Self {
        let instructions = decode(binary, function.clone()).unwrap_or_default();
        let jumps = instructions.iter().filter(|instruction| {
            let flow = instruction.flow_control();
            matches!(flow, FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch)
                && (function.start..=instruction.ip()).contains(&instruction.near_branch_target())
        });
        let mut loops: Vec<_> = jumps.map(|j| j.near_branch_target()..j.next_ip()).collect();
        loops.sort_by_key(|stretch| stretch.end - stretch.start);
        let innermost = |at: u64| loops.iter().find(|stretch| stretch.contains(&at)).cloned();
        Self(instructions.iter().map(|at| (at.ip(), innermost(at.ip()))).collect())
    }

    /// The instructions that share an address's innermost loop, the nearest first.
    pub fn companions(&self, address: u64) -> Vec<u64> {
        let after = self.0.partition_point(|(start, _)| *start <= address);
        let Some((_, own)) = self.0[..after].last() else { return Vec::new() };
        let mut found: Vec<_> = self.0.iter().filter(|(_, l)| l == own).map(|(a, _)| *a).collect();
        found.sort_by_key(|other| other.abs_diff(address));
        found
    }
}

/// The slot through which the call that ends before `return_address` enters another binary.
pub fn import_slot(binary: &Binary, return_address: u64) -> Option<u64> {
    let call = |length: u64| {
        let instructions = decode(binary, return_address.checked_sub(length)?..return_address)?;
        instructions
            .first()
            .copied()
            .filter(|first| first.mnemonic() == Mnemonic::Call && first.next_ip() == return_address)
    };
    let through_slot = match call(5) {
        Some(direct) => {
            let stub = direct.near_branch_target();
            let instructions = decode(binary, stub..stub.checked_add(11)?)?;
            let first = instructions.into_iter().find(|at| at.mnemonic() != Mnemonic::Endbr64);
            first.filter(|first| first.mnemonic() == Mnemonic::Jmp)?
        }
        None => call(6)?,
    };
    through_slot.is_ip_rel_memory_operand().then(|| through_slot.ip_rel_memory_address())
}
