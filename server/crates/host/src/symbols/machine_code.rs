//! What x86-64 instructions tell where the tables are silent.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};
use looplens_profile::VectorUse;
use object::{Architecture, Object};
use rustc_hash::FxHashMap;

use super::BinaryFile;
use super::vectors::InstructionMix;

fn decode(binary: &BinaryFile, addresses: Range<u64>) -> Option<Vec<Instruction>> {
    binary.object().filter(|object| object.architecture() == Architecture::X86_64)?;
    let code = binary.code(addresses.clone())?;
    Some(Decoder::with_ip(64, code, addresses.start, DecoderOptions::NONE).into_iter().collect())
}

/// A function's instructions, each with the shortest stretch around it that a back edge closes.
pub struct MachineLoops {
    instructions: Vec<(u64, Option<Range<u64>>)>,
    mixes: FxHashMap<Option<Range<u64>>, InstructionMix>,
}

impl MachineLoops {
    pub fn of(binary: &BinaryFile, function: Range<u64>) -> Self {
        let decoded = decode(binary, function.clone()).unwrap_or_default();
        let jumps = decoded.iter().filter(|instruction| {
            let flow = instruction.flow_control();
            matches!(flow, FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch)
                && (function.start..=instruction.ip()).contains(&instruction.near_branch_target())
        });
        let mut loops: Vec<_> = jumps.map(|j| j.near_branch_target()..j.next_ip()).collect();
        loops.sort_by_key(|stretch| stretch.end - stretch.start);
        let innermost = |at: u64| loops.iter().find(|stretch| stretch.contains(&at)).cloned();
        let instructions: Vec<_> = decoded.iter().map(|at| (at.ip(), innermost(at.ip()))).collect();
        let mut mixes: FxHashMap<_, InstructionMix> = FxHashMap::default();
        for (instruction, (_, stretch)) in decoded.iter().zip(&instructions) {
            mixes.entry(stretch.clone()).or_default().add(instruction);
        }
        Self { instructions, mixes }
    }

    fn stretch_of(&self, address: u64) -> Option<&Option<Range<u64>>> {
        let after = self.instructions.partition_point(|(start, _)| *start <= address);
        self.instructions[..after].last().map(|(_, stretch)| stretch)
    }

    /// The instructions that share an address's innermost loop, the nearest first.
    pub fn loop_neighbours(&self, address: u64) -> Vec<u64> {
        let own = self.stretch_of(address);
        let sharing = self.instructions.iter().filter(|(_, stretch)| Some(stretch) == own);
        let mut found: Vec<_> = sharing.map(|(at, _)| *at).collect();
        found.sort_by_key(|other| other.abs_diff(address));
        found
    }

    /// How far an address's innermost loop is vectorised.
    pub fn vectors(&self, address: u64) -> Option<VectorUse> {
        self.mixes.get(self.stretch_of(address)?).map(InstructionMix::vectors)
    }
}

/// The slot through which the call that ends before `return_address` enters another binary.
pub fn import_slot(binary: &BinaryFile, return_address: u64) -> Option<u64> {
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
