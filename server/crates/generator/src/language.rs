//! The languages in which programs are written.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Cpp,
    Rust,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::C, Self::Cpp, Self::Rust];

    /// As options and features spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cpp => "cpp",
            Self::Rust => "rust",
        }
    }

    /// The file with the loops, and the one with what they call from afar.
    pub(crate) fn sources(self) -> [&'static str; 2] {
        match self {
            Self::C => ["main.c", "other.c"],
            Self::Cpp => ["main.cpp", "other.cpp"],
            Self::Rust => ["src/main.rs", "src/other.rs"],
        }
    }
}
