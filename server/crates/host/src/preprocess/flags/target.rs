//! The machine that a command compiles for, and what C's types are like there.
//!
//! `arm-none-eabi` has 32-bit pointers and an unsigned `char`. `x86_64-w64-mingw32` has 64-bit
//! pointers and a 32-bit `long`, and with `-m32` its pointers have 32 bits too.

use std::env::consts::ARCH;

use looplens_source::{Semantics, Sizes};

/// How a triple begins, the family, the bits of a pointer, and whether `char` is unsigned on Linux.
/// The first that matches counts. Those with 16 bits have an `int` as small.
const ARCHITECTURES: [(&str, &str, u8, bool); 19] = [
    ("x86_64 amd64", "x86", 64, false),
    ("i386 i486 i586 i686 x86", "x86", 32, false),
    ("arm64_32 aarch64_32", "arm64", 32, true),
    ("aarch64 arm64", "arm64", 64, true),
    ("arm thumb", "arm", 32, true),
    ("powerpc64 ppc64", "power", 64, true),
    ("powerpc ppc", "power", 32, true),
    ("riscv64", "riscv", 64, true),
    ("riscv32", "riscv", 32, true),
    ("s390x", "s390", 64, true),
    ("mips64 mipsisa64", "mips", 64, false),
    ("mips", "mips", 32, false),
    ("sparc64 sparcv9", "sparc", 64, false),
    ("sparc", "sparc", 32, false),
    ("loongarch64", "loongarch", 64, false),
    ("wasm64", "wasm", 64, false),
    ("wasm32", "wasm", 32, false),
    ("xtensa", "xtensa", 32, true),
    ("avr msp430 xc16 pic30 rl78 m68k", "small", 16, false),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    family: &'static str,
    pointer: u8,
    has_unsigned_char: bool,
    system: System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum System {
    Linux,
    Windows,
    Cygwin,
    Apple,
    /// ARM's conventions for a machine with no operating system.
    Eabi,
    Other,
}

pub(super) fn is_architecture(name: &str) -> bool {
    architecture(name).is_some()
}

fn architecture(name: &str) -> Option<(&'static str, u8, bool)> {
    let found =
        ARCHITECTURES.iter().find(|it| it.0.split(' ').any(|start| name.starts_with(start)));
    found.map(|&(_, family, pointer, has_unsigned_char)| (family, pointer, has_unsigned_char))
}

impl Target {
    pub fn native() -> Self {
        Self::named(&format!("{ARCH}-{}", std::env::consts::OS))
    }

    /// `triple` is the compiler's own, which the flags may change.
    pub(super) fn of(triple: Option<&str>, flags: &[String]) -> Self {
        let chosen = flags.iter().rev().find_map(|flag| flag.strip_prefix("--target="));
        let mut target = chosen.or(triple).map_or_else(Self::native, Self::named);
        for flag in flags {
            let starts = |list: &str| list.split(' ').any(|start| flag.starts_with(start));
            if target.pointer < 32 {
                break;
            } else if starts("-m16 -m31 -m32 -mx32 -mabi=ilp32 -mabi=32 -mabi=n32 -march=rv32") {
                target.pointer = 32;
            } else if starts("-m64 -mabi=lp64 -mabi=64 -march=rv64") {
                target.pointer = 64;
            }
        }
        target
    }

    fn named(triple: &str) -> Self {
        let (family, pointer, has_unsigned_char) = architecture(triple).unwrap_or(("", 0, false));
        let has = |list: &str| list.split(' ').any(|part| triple.contains(part));
        let system = if has("cygwin cygnus msys") {
            System::Cygwin
        } else if has("windows mingw win32 uefi") {
            System::Windows
        } else if has("apple darwin macos") {
            System::Apple
        } else if has("linux") && !has("android musl") {
            System::Linux
        } else if has("eabi") && !has("linux bsd") {
            System::Eabi
        } else {
            System::Other
        };
        let pointer = if has("gnux32 muslx32 ilp32 abin32") { pointer.min(32) } else { pointer };
        Self { family, pointer, has_unsigned_char, system }
    }

    pub fn is_native(self) -> bool {
        self == Self::native()
    }

    pub(super) fn shape(self, semantics: &mut Semantics) {
        let is_windows = self.system == System::Windows;
        let has_short_wchar =
            is_windows || self.system == System::Cygwin || self.family == "xtensa";
        let is_desktop = is_windows || self.system == System::Apple;
        let is_arm = self.family.starts_with("arm") && !is_desktop;
        let has_wide_long_double = self.pointer == 64 && self.system == System::Linux;
        semantics.char_is_unsigned = self.has_unsigned_char && !is_desktop;
        semantics.enums_are_short = self.system == System::Eabi;
        semantics.sizes = Sizes {
            are_known: self.pointer >= 32,
            long: if is_windows { 32 } else { self.pointer.max(32) },
            pointer: self.pointer.max(32),
            wchar: if has_short_wchar { 16 } else { 32 },
            wchar_is_signed: !has_short_wchar && !is_arm,
            long_double: has_wide_long_double.then_some(128),
        };
    }
}
