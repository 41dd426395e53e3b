//! How a Rust file is compiled.

use std::path::{Path, PathBuf};

/// For a file that no package has.
const DEFAULT_EDITION: u32 = 2021;

/// With these rustc prints every function as it is written, with nothing inlined, and puts the code
/// of a macro at the line that uses it.
pub const RUSTC_LLVM_FLAGS: [&str; 8] = [
    "--emit=llvm-ir",
    "--cap-lints=allow",
    "-Copt-level=0",
    "-Cdebuginfo=line-tables-only",
    "-Ccodegen-units=1",
    "-Cno-prepopulate-passes",
    "-Clink-dead-code",
    "-Ccollapse-macro-debuginfo=yes",
];

/// A library is given by the name that code knows it by, and its first file.
pub struct RustPackage {
    /// The files that could be the root of the file's crate, the likeliest first. The last is the
    /// file itself. Only their `mod` items tell which it is.
    pub roots: Vec<PathBuf>,
    pub edition: u32,
    pub own_library: Option<(String, PathBuf)>,
    /// Those whose source lies beside the package.
    pub dependencies: Vec<(String, PathBuf)>,
    /// The name by which its code knows rayon, or will.
    pub rayon_name: String,
    /// Its `[lints]` make an error of a warning about unused code.
    pub denies_unused: bool,
}

impl RustPackage {
    pub(crate) fn of_lone_file(file: &Path) -> Self {
        let roots = roots_near(file, None);
        Self {
            roots,
            edition: DEFAULT_EDITION,
            own_library: None,
            dependencies: Vec::new(),
            rayon_name: "rayon".into(),
            denies_unused: false,
        }
    }
}

/// `main.rs` and `lib.rs` in the nearest folders that lie below `top`, and then the file itself.
pub(crate) fn roots_near(file: &Path, top: Option<&Path>) -> Vec<PathBuf> {
    let folders = file.ancestors().skip(1).take_while(|folder| Some(*folder) != top);
    let usual = folders.take(3).flat_map(|folder| [folder.join("main.rs"), folder.join("lib.rs")]);
    usual.chain([file.to_owned()]).collect()
}
