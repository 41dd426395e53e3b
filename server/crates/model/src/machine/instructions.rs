//! What one core takes for each class of instruction, and the most arithmetic that it can do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ByThreads;

/// Floating-point classes are scalar and of double precision. Loads and stores hit L1.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Instruction {
    /// An addition, a comparison or a logical operation. Its latency is one cycle.
    Integer,
    IntegerMultiply,
    IntegerDivide,
    FloatAdd,
    FloatMultiply,
    FloatDivide,
    SquareRoot,
    /// Between an integer and a floating-point number.
    Convert,
    Load,
    Store,
    /// Taken, and predicted.
    Branch,
    /// What a wrong prediction adds.
    Mispredict,
    /// With its return.
    Call,
    /// A call of the C library's `exp`, as the next three are of theirs.
    Exp,
    Log,
    Pow,
    Sin,
    /// A small `malloc` with its `free`.
    Allocate,
}

impl Instruction {
    pub const ALL: [Self; 18] = [
        Self::Integer,
        Self::IntegerMultiply,
        Self::IntegerDivide,
        Self::FloatAdd,
        Self::FloatMultiply,
        Self::FloatDivide,
        Self::SquareRoot,
        Self::Convert,
        Self::Load,
        Self::Store,
        Self::Branch,
        Self::Mispredict,
        Self::Call,
        Self::Exp,
        Self::Log,
        Self::Pow,
        Self::Sin,
        Self::Allocate,
    ];
}

/// The two are equal for a class that gives no value to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    /// The time for each, among many that are independent.
    pub issue: f64,
    /// The time for each, when it needs the result of the one before.
    pub latency: f64,
}

/// The rate of double-precision operations, half of them additions and half multiplications.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Peak {
    /// 64 for scalar code.
    pub bits: u32,
    /// With fused multiply-add.
    pub fused: bool,
    pub flops: ByThreads,
}

impl Peak {
    pub fn name(&self) -> String {
        let width = if self.bits == 64 { "scalar".into() } else { format!("{}-bit", self.bits) };
        if self.fused { width + " with FMA" } else { width }
    }
}
