//! Counts the vector and the scalar work among a machine loop's x86-64 instructions.
//!
//! Vector registers alone prove nothing: scalar code uses them too, and clears, copies and negates
//! them with packed instructions. So only arithmetic counts, or else a loop that only moves vectors.

use std::collections::BTreeMap;

use iced_x86::{Instruction, OpKind, Register};
use looplens_profile::VectorUse;

/// The starts of the names of floating-point operations, which end in `ps`, `pd`, `ss` or `sd`.
const FLOATING: &[&str] = &[
    "add", "sub", "mul", "div", "sqrt", "rsqrt", "rcp", "min", "max", "cmp", "comi", "ucomi",
    "round", "rndscale", "fm", "fnm",
];
/// The same for packed integer operations, which end in a letter for the element's size.
const INTEGER: &[&str] = &[
    "padd", "psub", "pmul", "pmadd", "pmin", "pmax", "pabs", "pavg", "psad", "pcmp", "psll",
    "psrl", "psra",
];

#[derive(Default)]
pub struct InstructionMix {
    /// Operations on single elements, by the vector's bits and lanes.
    packed: BTreeMap<(u16, u8), u32>,
    scalar: u32,
    /// The widest access to memory outside the stack and the constants, and the narrowest.
    moves: Option<(usize, usize)>,
    has_call: bool,
}

impl InstructionMix {
    pub fn add(&mut self, instruction: &Instruction) {
        self.has_call |= instruction.is_call_near() || instruction.is_call_near_indirect();
        if let Some(bytes) = data_bytes(instruction) {
            let (widest, narrowest) = self.moves.unwrap_or((bytes, bytes));
            self.moves = Some((widest.max(bytes), narrowest.min(bytes)));
        }
        let registers = (0..instruction.op_count()).map(|at| instruction.op_register(at));
        let Some(bytes) = registers.filter(|r| r.is_vector_register()).map(Register::size).max()
        else {
            return;
        };
        let name = format!("{:?}", instruction.mnemonic()).to_lowercase();
        match element_bytes(name.strip_prefix('v').unwrap_or(&name), instruction) {
            Some(Elements::One) => self.scalar += 1,
            Some(Elements::Of(size)) => {
                let lanes = bytes / size;
                *self.packed.entry((8 * bytes as u16, lanes as u8)).or_default() += lanes as u32;
            }
            None => {}
        }
    }

    pub fn vectors(&self) -> VectorUse {
        let packed: u32 = self.packed.values().sum();
        match (self.packed.iter().max_by_key(|(_, work)| **work), self.moves) {
            (Some((&(bits, lanes), _)), _) => {
                VectorUse { percent: (100 * packed / (packed + self.scalar)) as u8, bits, lanes }
            }
            (None, Some((widest, 16..))) if self.scalar == 0 && !self.has_call => {
                VectorUse { percent: 100, bits: 8 * widest as u16, lanes: 0 }
            }
            (None, _) => VectorUse::default(),
        }
    }
}

enum Elements {
    One,
    Of(usize),
}

fn element_bytes(name: &str, instruction: &Instruction) -> Option<Elements> {
    let starts = |names: &[&str]| names.iter().any(|start| name.starts_with(start));
    if starts(FLOATING) {
        return match name.get(name.len() - 2..)? {
            "ss" | "sd" => Some(Elements::One),
            "ps" => Some(Elements::Of(4)),
            "pd" => Some(Elements::Of(8)),
            _ => None,
        };
    }
    // Comparing a register with itself makes a constant.
    let last = instruction.op_count().checked_sub(1)?;
    let is_idiom = name.starts_with("pcmp")
        && instruction.op_register(last) == instruction.op_register(last.checked_sub(1)?);
    let size =
        [('b', 1), ('w', 2), ('d', 4), ('q', 8)].into_iter().find(|(l, _)| name.ends_with(*l));
    size.filter(|_| starts(INTEGER) && !is_idiom).map(|(_, size)| Elements::Of(size))
}

/// The size of an access to memory that is neither the stack nor a constant.
fn data_bytes(instruction: &Instruction) -> Option<usize> {
    let is_local = matches!(instruction.memory_base(), Register::RSP | Register::RBP)
        && instruction.memory_index() == Register::None;
    let has_memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
    let is_padding = instruction.mnemonic() == iced_x86::Mnemonic::Nop;
    (has_memory && !is_local && !is_padding && !instruction.is_ip_rel_memory_operand())
        .then(|| instruction.memory_size().size())
        .filter(|bytes| *bytes > 0)
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions};

    use super::*;

    const MULPD: &[u8] = &[0x66, 0x0f, 0x59, 0xc1];
    const ADDSD: &[u8] = &[0xf2, 0x0f, 0x58, 0xd0];
    const PXOR: &[u8] = &[0x66, 0x0f, 0xef, 0xc0];
    const VFMADD231PS_YMM: &[u8] = &[0xc4, 0xe2, 0x75, 0xb8, 0xc2];
    const PADDD: &[u8] = &[0x66, 0x0f, 0xfe, 0xc1];
    const MOVUPS_STORE: &[u8] = &[0x0f, 0x11, 0x07];
    const MOV_LOAD: &[u8] = &[0x8b, 0x06];

    fn mix(instructions: &[&[u8]]) -> (u8, u16, u8) {
        let mut mix = InstructionMix::default();
        let code = instructions.concat();
        Decoder::new(64, &code, DecoderOptions::NONE).iter().for_each(|at| mix.add(&at));
        let VectorUse { percent, bits, lanes } = mix.vectors();
        (percent, bits, lanes)
    }

    #[test]
    fn only_packed_work_counts() {
        assert_eq!(mix(&[VFMADD231PS_YMM]), (100, 256, 8));
        assert_eq!(mix(&[PADDD, MOV_LOAD]), (100, 128, 4));
        assert_eq!(mix(&[MULPD, ADDSD, ADDSD]), (50, 128, 2), "a sum kept in order");
        assert_eq!(mix(&[PXOR, ADDSD, MOVUPS_STORE]), (0, 0, 0));
        assert_eq!(mix(&[MOVUPS_STORE]), (100, 128, 0));
        assert_eq!(mix(&[MOV_LOAD, MOVUPS_STORE]), (0, 0, 0), "a struct copied in a scalar loop");
    }
}
