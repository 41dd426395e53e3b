//! The integer types whose width depends on the machine that the file is compiled for.

use super::file::TranslationUnit;
use super::types::{Kind, Nominal, Type, integer};

impl TranslationUnit<'_> {
    pub fn size_type(&self) -> Kind {
        integer(self.semantics.sizes.pointer, false)
    }

    pub fn difference_type(&self) -> Kind {
        integer(self.semantics.sizes.pointer, true)
    }

    /// `long`, or `long long` if the word stands twice.
    pub fn long_type(&self, longs: usize, is_signed: bool) -> Type {
        let bits = if longs > 1 { 64 } else { self.semantics.sizes.long };
        let nominal = if longs > 1 || bits < 64 { Nominal::Twin } else { Nominal::Plain };
        Type { nominal, ..integer(bits, is_signed).into() }
    }

    /// The library's names for such types. `None` for any other name.
    pub fn integer_named(&self, name: &str) -> Option<Type> {
        let sizes = self.semantics.sizes;
        let is_like_linux = sizes.long == 64;
        let of_width = |bits, is_signed| match bits {
            64 => self.long_type(if is_like_linux { 1 } else { 2 }, is_signed),
            _ => integer(bits, is_signed).into(),
        };
        Some(match name {
            "long" => self.long_type(1, true),
            "ulong" => self.long_type(1, false),
            "wchar_t" => of_width(sizes.wchar, sizes.wchar_is_signed),
            "int64_t" | "intmax_t" => of_width(64, true),
            "uint64_t" | "uintmax_t" | "uint_fast64_t" => of_width(64, false),
            "ssize_t" | "ptrdiff_t" | "intptr_t" | "streamsize" => of_width(sizes.pointer, true),
            "size_t" | "uintptr_t" => of_width(sizes.pointer, false),
            // Elsewhere, their widths depend on the library and on its macros.
            "off_t" | "time_t" | "clock_t" if is_like_linux => of_width(64, true),
            "uint_fast32_t" if is_like_linux => of_width(64, false),
            _ => return None,
        })
    }
}
