//! What a C or C++ program means under its compiler's flags, and on its target.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Semantics {
    /// Signed overflow is defined, and wraps round.
    pub signed_wraps: bool,
    /// Signed overflow stops the program, or is reported.
    pub checks_overflow: bool,
    /// Memory may be used through a pointer of any type.
    pub any_type_aliases: bool,
    pub char_is_unsigned: bool,
    /// An enumeration takes the smallest type that holds its values.
    pub enums_are_short: bool,
    pub sizes: Sizes,
    /// C takes declarations only at the start of a block.
    pub is_c89: bool,
    pub warns_of_shadows: bool,
}

/// The widths in bits that differ between targets. The default is 64-bit Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// `int` has 32 bits, and the other fields hold. No code is analysed for any other target.
    pub are_known: bool,
    pub long: u8,
    /// That of `size_t` and `ptrdiff_t` too.
    pub pointer: u8,
    pub wchar: u8,
    pub wchar_is_signed: bool,
    /// What it takes in memory.
    pub long_double: Option<u8>,
}

impl Default for Sizes {
    fn default() -> Self {
        let long_double = Some(128);
        Self {
            are_known: true,
            long: 64,
            pointer: 64,
            wchar: 32,
            wchar_is_signed: true,
            long_double,
        }
    }
}

impl Semantics {
    /// Takes in one flag of a command line, where the last has its way.
    pub fn apply(&mut self, flag: &str) {
        match flag {
            "-fwrapv" | "-fno-strict-overflow" => self.signed_wraps = true,
            "-fno-wrapv" => self.signed_wraps = false,
            "-ftrapv" => self.checks_overflow = true,
            _ if let Some(checks) = flag.strip_prefix("-fsanitize=") => {
                let sees_overflow =
                    |it| matches!(it, "undefined" | "integer" | "signed-integer-overflow");
                self.checks_overflow |= checks.split(',').any(sees_overflow);
            }
            "-fno-strict-aliasing" => self.any_type_aliases = true,
            "-fstrict-aliasing" => self.any_type_aliases = false,
            "-funsigned-char" | "-fno-signed-char" => self.char_is_unsigned = true,
            "-fsigned-char" | "-fno-unsigned-char" => self.char_is_unsigned = false,
            "-fshort-enums" => self.enums_are_short = true,
            "-fno-short-enums" => self.enums_are_short = false,
            "-ansi" | "-std=c89" | "-std=c90" | "-std=gnu89" | "-std=gnu90" => self.is_c89 = true,
            _ if flag.ends_with("declaration-after-statement") => {
                self.is_c89 |= !flag.contains("no-");
            }
            "-Wshadow" | "-Werror=shadow" | "-Weverything" => self.warns_of_shadows = true,
            "-fshort-wchar" => (self.sizes.wchar, self.sizes.wchar_is_signed) = (16, false),
            _ if flag.starts_with("-mlong-double-") => self.sizes.long_double = None,
            _ => {}
        }
    }

    /// Takes in the flags that a build file or an `optimize` pragma names, where it is not known
    /// which code they reach. Only those count that take an assumption away from the proofs.
    pub fn weaken_by(&mut self, text: &[u8]) {
        for word in text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-') {
            match word.strip_prefix(b"-f").unwrap_or(word) {
                b"wrapv" | b"no-strict-overflow" => self.signed_wraps = true,
                b"trapv" | b"signed-integer-overflow" => self.checks_overflow = true,
                b"no-strict-aliasing" => self.any_type_aliases = true,
                _ => {}
            }
        }
    }
}
