//! Timed loops in x86-64 assembly, so that no compiler setting changes what they do.

#![allow(unsafe_code)]

use std::arch::{asm, is_x86_feature_detected};

use looplens_gauge::Chaining;
use looplens_model::{Instruction, Traffic};

/// A loop to be run for a number of rounds, and the operations in one round.
pub struct TimedLoop {
    pub run: fn(usize),
    pub operations: usize,
}

/// `body` stands twelve times in a loop, with `\r` from 0 to 11. The vector registers start at 1
/// in every lane, but for the last, which is a little more. `rdi` points at a line of scratch
/// memory that holds its own address.
macro_rules! kernel {
    ($operations:expr, [$($setup:literal),*], [$($body:expr),+] $(, $end:literal)?) => {
        TimedLoop {
            operations: 12 * $operations,
            run: |rounds| {
                let mut line = [0_usize; 32];
                // SAFETY: it changes only `line`, the stack below it and registers that a call may
                // change. Callers ask only for instructions that the processor has.
                unsafe {
                    asm!(
                        "mov [rdi], rdi",
                        "movq xmm15, rax", "punpcklqdq xmm15, xmm15",
                        "movq xmm14, rdx", "punpcklqdq xmm14, xmm14",
                        r".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13", r"movapd xmm\r, xmm14", ".endr",
                        $($setup,)*
                        ".p2align 6", "2:",
                        r".irp r,0,1,2,3,4,5,6,7,8,9,10,11", $($body,)+ ".endr",
                        "dec rcx", "jnz 2b",
                        $($end,)?
                        inout("rcx") rounds.max(1) => _,
                        inout("rax") 1.000_000_123_456_789_f64.to_bits() => _,
                        inout("rdx") 1_f64.to_bits() => _,
                        inout("rdi") line.as_mut_ptr() => _,
                        inout("rsi") 12_345_usize => _,
                        clobber_abi("C"),
                    );
                }
            },
        }
    };
}

/// `None` for a class that is no single instruction, or that gives no value to wait for.
pub fn instruction(class: Instruction, order: Chaining) -> Option<TimedLoop> {
    use {Chaining::*, Instruction::*};
    Some(match (class, order) {
        (Integer, Chained) => kernel!(2, [], ["add rax, rsi", "xor rax, rdi"]),
        (Integer, Independent) => kernel!(
            6,
            [],
            [
                "add eax, esi",
                "xor edx, esi",
                "add r8, rsi",
                "xor r9, rsi",
                "add r10, rsi",
                "xor r11, rsi"
            ]
        ),
        (IntegerMultiply, Chained) => kernel!(1, [], ["imul rax, rsi"]),
        (IntegerMultiply, Independent) => kernel!(1, [], ["imul rax, rsi, 77"]),
        (IntegerDivide, Chained) => kernel!(1, [], ["or eax, 0x40000000", "cdq", "idiv esi"]),
        (IntegerDivide, Independent) => kernel!(1, [], ["mov eax, 0x40000000", "cdq", "idiv esi"]),
        (FloatAdd, Chained) => kernel!(1, [], ["addsd xmm0, xmm15"]),
        (FloatAdd, Independent) => kernel!(1, [], [r"addsd xmm\r, xmm15"]),
        (FloatMultiply, Chained) => kernel!(1, [], ["mulsd xmm0, xmm15"]),
        (FloatMultiply, Independent) => kernel!(1, [], [r"mulsd xmm\r, xmm15"]),
        (FloatDivide, Chained) => kernel!(1, [], ["divsd xmm0, xmm15"]),
        (FloatDivide, Independent) => kernel!(1, [], [r"divsd xmm\r, xmm15"]),
        // The `or` keeps the value from settling on 1, which some processors answer sooner.
        (SquareRoot, Chained) => kernel!(1, [], ["sqrtsd xmm0, xmm0", "orpd xmm0, xmm15"]),
        (SquareRoot, Independent) => kernel!(1, [], [r"sqrtsd xmm\r, xmm15"]),
        (Convert, Chained) => kernel!(2, [], ["cvtsi2sd xmm0, rsi", "cvttsd2si rsi, xmm0"]),
        (Convert, Independent) => kernel!(2, [], [r"cvtsi2sd xmm\r, rsi", "cvttsd2si rax, xmm15"]),
        (Load, Chained) => kernel!(1, ["mfence"], ["mov rdi, [rdi]"]),
        (Load, Independent) => kernel!(1, [], [r"movsd xmm\r, [rdi + 8 * \r]"]),
        (Store, Independent) => kernel!(1, [], [r"movsd [rdi + 8 * \r], xmm15"]),
        (Branch, Independent) => kernel!(1, [], ["test esi, esi", "jnz 3f", ".p2align 5", "3:"]),
        (Call, Independent) => {
            kernel!(1, ["jmp 2f", "4:", "ret"], ["call 4b", ".p2align 4"])
        }
        _ => return None,
    })
}

/// Branches on a pseudo-random bit, or does the same work with a branch that always goes one way.
pub fn coin_tosses(is_random: bool) -> TimedLoop {
    macro_rules! tosses {
        ($mask:literal) => {
            kernel!(
                1,
                [$mask, "rdtsc", "mov rdx, 0x5851f42d4c957f2d"],
                ["imul rax, rdx", "inc rax", "test rax, r8", "js 3f", "inc r9", "3:"]
            )
        };
    }
    if is_random { tosses!("mov r8, -1") } else { tosses!("mov r8, 0") }
}

/// Arithmetic of both kinds with short chains of dependences, as scalar code has them.
pub fn mixed_arithmetic() -> TimedLoop {
    kernel!(
        1,
        [],
        [
            "movapd xmm1, xmm0",
            "mulsd xmm1, xmm15",
            "addsd xmm2, xmm1",
            "mulsd xmm3, xmm15",
            "addsd xmm0, xmm14",
            "add rax, rsi",
            "xor rdx, rax"
        ]
    )
}

/// For each width that the processor has: its bits, whether it fuses, and a loop of its operations.
pub fn peaks() -> Vec<(u32, bool, TimedLoop)> {
    let mut all = vec![
        (
            64,
            false,
            kernel!(
                1,
                [],
                [r".if \r < 6", r"mulsd xmm\r, xmm15", ".else", r"addsd xmm\r, xmm15", ".endif"]
            ),
        ),
        (
            128,
            false,
            kernel!(
                2,
                [],
                [r".if \r < 6", r"mulpd xmm\r, xmm15", ".else", r"addpd xmm\r, xmm15", ".endif"]
            ),
        ),
    ];
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        let fused = kernel!(
            8,
            ["vbroadcastsd ymm14, xmm14", "vbroadcastsd ymm15, xmm15"],
            [r"vfmadd231pd ymm\r, ymm14, ymm15"],
            "vzeroupper"
        );
        all.push((256, true, fused));
    }
    if is_x86_feature_detected!("avx512f") {
        let fused = kernel!(
            16,
            ["vbroadcastsd zmm14, xmm14", "vbroadcastsd zmm15, xmm15"],
            [r"vfmadd231pd zmm\r, zmm14, zmm15"],
            "vzeroupper"
        );
        all.push((512, true, fused));
    }
    all
}

/// The words that one round of the widest stream takes from each array.
const STREAM_STEP: usize = 64;

/// How many arrays a stream uses, and how many words it loads or stores for each index.
fn arrays_and_transfers(traffic: Traffic) -> (usize, usize) {
    match traffic {
        Traffic::Read => (1, 1),
        Traffic::Update => (1, 2),
        Traffic::Copy => (2, 2),
        Traffic::Triad => (3, 3),
    }
}

/// Streams through `words`, as one, two or three arrays, and gives the bytes that count. Every word
/// must be 1, and stays so.
pub fn stream(traffic: Traffic, words: &mut [f64], passes: usize) -> usize {
    let (arrays, transfers) = arrays_and_transfers(traffic);
    let length = words.len() / arrays / STREAM_STEP * STREAM_STEP;
    if length == 0 || passes == 0 {
        return 0;
    }
    let starts = [0, 1, 2].map(|array| words.as_mut_ptr().wrapping_add(array * length));
    macro_rules! walk {
        ($bytes:literal, $end:literal, $($body:expr),+) => {
            // SAFETY: it stays within the first `arrays * length` words, and changes only registers
            // that a call may change. The processor has the vectors that are asked for.
            unsafe {
                asm!(
                    "xorpd xmm15, xmm15",
                    "2:", "xor eax, eax", ".p2align 6", "3:",
                    r".irp r,0,1,2,3,4,5,6,7", $($body,)+ ".endr",
                    concat!("add rax, 8 * ", $bytes), "cmp rax, r8", "jb 3b",
                    "dec rcx", "jnz 2b", $end,
                    inout("rcx") passes => _, in("r8") length * 8,
                    in("rdi") starts[0], in("rsi") starts[1], in("rdx") starts[2],
                    out("rax") _, clobber_abi("C"),
                )
            }
        };
    }
    macro_rules! streams {
        ($v:literal, $register:literal, $bytes:literal, $again:literal, $end:literal) => {{
            macro_rules! load {
                ($from:literal) => {
                    concat!(
                        $v,
                        "movupd ",
                        $register,
                        r"\r, [",
                        $from,
                        r" + rax + \r * ",
                        $bytes,
                        "]"
                    )
                };
            }
            macro_rules! store {
                () => {
                    concat!($v, r"movupd [rdi + rax + \r * ", $bytes, "], ", $register, r"\r")
                };
            }
            macro_rules! by_zero {
                ($operation:literal) => {
                    concat!($v, $operation, " ", $register, r"\r, ", $again, $register, "15")
                };
            }
            macro_rules! add_third {
                () => {
                    concat!(
                        $v,
                        "addpd ",
                        $register,
                        r"\r, ",
                        $again,
                        r"[rdx + rax + \r * ",
                        $bytes,
                        "]"
                    )
                };
            }
            match traffic {
                Traffic::Read => walk!($bytes, $end, load!("rdi")),
                Traffic::Update => walk!($bytes, $end, load!("rdi"), by_zero!("addpd"), store!()),
                Traffic::Copy => walk!($bytes, $end, load!("rsi"), store!()),
                Traffic::Triad => {
                    walk!($bytes, $end, load!("rsi"), by_zero!("mulpd"), add_third!(), store!())
                }
            }
        }};
    }
    assert!(starts[0].addr().is_multiple_of(16), "SSE needs aligned operands");
    if is_x86_feature_detected!("avx512f") {
        streams!("v", "zmm", 64, r"zmm\r, ", "vzeroupper");
    } else if is_x86_feature_detected!("avx") {
        streams!("v", "ymm", 32, r"ymm\r, ", "vzeroupper");
    } else {
        streams!("", "xmm", 16, "", "");
    }
    8 * length * transfers * passes
}
