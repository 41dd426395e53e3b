//! Leads a build folder that the user has configured with CMake to the scripts that add our flags.
//!
//! Its cache names each compiler by its full path, so a view hides it. But a command such as
//! `cmake --build build` needs the cache. It gets a copy that names the scripts and has all the
//! user's options, and CMake then generates the build anew.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_host::{ConfineError, View};
use walkdir::WalkDir;

pub const CACHE: &str = "CMakeCache.txt";
/// As deep as `out/build/release/CMakeCache.txt`.
const DEEPEST: usize = 4;

pub struct HiddenCache {
    path: PathBuf,
    text: String,
}

impl HiddenCache {
    /// Those under `folder` that the view hides, and that were made where they are.
    pub fn all_under(folder: &Path, view: &View) -> Vec<Self> {
        let entries = WalkDir::new(folder).max_depth(DEEPEST).into_iter();
        let entries = entries.filter_entry(|it| {
            it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".")
        });
        let found =
            entries.flatten().filter(|it| it.file_name() == CACHE && it.file_type().is_file());
        let hidden = found.map(|it| it.into_path()).filter(|it| view.locate(it).is_none());
        let caches =
            hidden.filter_map(|path| Some(Self { text: fs::read_to_string(&path).ok()?, path }));
        caches.filter(|it| it.value("CMAKE_CACHEFILE_DIR") == it.path.parent()).collect()
    }

    fn value(&self, name: &str) -> Option<&Path> {
        let entry =
            self.text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        Some(Path::new(entry.split_once('=')?.1))
    }

    /// Each with the name of the script that must stand for it.
    pub fn compilers(&self) -> impl Iterator<Item = (String, &Path)> {
        let paths =
            ["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"].into_iter().filter_map(|it| self.value(it));
        paths
            .filter(|it| it.is_absolute())
            .filter_map(|it| Some((it.file_name()?.to_str()?.to_owned(), it)))
    }

    /// CMake has the paths in what it found out about the compilers too, and drops a cache that differs.
    pub fn restore(&self, view: &mut View, scripts: &Path) -> Result<(), ConfineError> {
        let redirected = |text: &str| {
            self.compilers().fold(text.to_owned(), |text, (name, path)| {
                let (old, new) = (path.display(), scripts.join(name));
                text.replace(&format!("={old}\n"), &format!("={}\n", new.display())).replace(
                    &format!("_COMPILER \"{old}\")"),
                    &format!("_COMPILER \"{}\")", new.display()),
                )
            })
        };
        let versions = fs::read_dir(self.path.with_file_name("CMakeFiles")).into_iter().flatten();
        for version in versions.flatten() {
            for path in
                ["CMakeCCompiler.cmake", "CMakeCXXCompiler.cmake"].map(|it| version.path().join(it))
            {
                if let Ok(text) = fs::read_to_string(&path) {
                    view.write(&path, redirected(&text).as_bytes())?;
                }
            }
        }
        view.write(&self.path, redirected(&self.text).as_bytes())
    }
}
