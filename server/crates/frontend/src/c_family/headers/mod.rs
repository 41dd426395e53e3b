//! What the headers that are not parsed declare, and so which names are the standard library's.
//!
//! A header is the standard library's, or else foreign: a third party's that the compiler found
//! among the system's. Both kinds are only scanned for names, and only if a question needs that.
//! A header that is missing, or that no preprocessor followed, may declare anything.

mod scan;

use std::cell::OnceCell;

use looplens_ir::Name;
use looplens_source::SourceFile;
use looplens_source::c_text::{Token, tokens};

use self::scan::Declarations;
pub use self::scan::{ANY_NAMESPACE, Declaration};
use super::models::lists;
use super::text::marker;

/// Those of ISO C, POSIX and the compilers, without `.h`.
const C_HEADERS: &str = "assert complex ctype errno fenv float inttypes iso646 limits locale math \
    setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string \
    tgmath threads time uchar wchar wctype alloca dirent dlfcn fcntl getopt libgen malloc memory \
    pthread sched semaphore strings unistd mm_malloc omp mpi";

/// What the rest of the project says of the file that is lowered.
#[derive(Clone, Copy, Default)]
pub struct Externals<'e> {
    /// Some header was read as empty.
    pub has_missing_headers: bool,
    /// What another file of the program defines, and so replaces: the library's functions, and
    /// instances of templates, which go by [`specialisation_of`].
    pub replaced: &'e [Name],
}

pub fn specialisation_of(function: &str) -> String {
    format!("template<> {function}")
}

#[derive(Default)]
struct Texts<'t> {
    runs: Vec<&'t [u8]>,
    scanned: OnceCell<Declarations>,
}

impl Texts<'_> {
    fn declarations(&self) -> &Declarations {
        self.scanned.get_or_init(|| Declarations::of(&self.runs))
    }
}

#[derive(Default)]
pub struct Headers<'t> {
    standard: Texts<'t>,
    foreign: Texts<'t>,
    /// Without a preprocessor: the standard headers that the file names, `math` for `<cmath>`.
    named: Vec<String>,
    /// Some header was not read at all.
    pub has_unread: bool,
    replaced: &'t [Name],
}

impl<'t> Headers<'t> {
    pub fn of(source: &SourceFile, expanded: Option<&'t [u8]>, externals: Externals<'t>) -> Self {
        let Externals { has_missing_headers: has_unread, replaced } = externals;
        let mut headers = Self { has_unread, replaced, ..Self::default() };
        match expanded {
            Some(expanded) => headers.sort_runs(expanded),
            None => headers.read_includes(source),
        }
        headers
    }

    /// Follows the line markers. What a standard header includes is standard too.
    fn sort_runs(&mut self, expanded: &'t [u8]) {
        // For each open file, whether it is standard. `None` for the user's.
        let mut open: Vec<Option<bool>> = Vec::new();
        let (mut start, mut offset) = (0, 0);
        for line in expanded.split_inclusive(|byte| *byte == b'\n') {
            if let Some(marker) = marker(line).filter(|it| it.enters || it.returns) {
                let current = open.last().copied().flatten();
                if let Some(is_standard) = current {
                    let texts = if is_standard { &mut self.standard } else { &mut self.foreign };
                    texts.runs.push(&expanded[start..offset]);
                }
                if marker.enters {
                    let path = String::from_utf8_lossy(marker.name).replace("\\\\", "/");
                    let is_standard = current == Some(true) || is_standard_path(&path);
                    open.push(marker.is_system.then_some(is_standard));
                } else {
                    open.pop();
                }
                start = offset + line.len();
            }
            offset += line.len();
        }
    }

    fn read_includes(&mut self, source: &SourceFile) {
        for (_, span) in tokens(source.bytes()).filter(|(token, _)| *token == Token::Directive) {
            let line = source.text(span);
            let Some(rest) = line[1..].trim_start().strip_prefix("include") else { continue };
            let name = rest.split(['<', '>', '"']).nth(1).unwrap_or("?");
            if name == "bits/stdc++.h" {
                self.named.extend(C_HEADERS.split(' ').chain(["std"]).map(str::to_owned));
            } else if let Some(stem) = name.strip_suffix(".h").filter(|it| is_c_header(it)) {
                self.named.push(if stem == "tgmath" { "math" } else { stem }.to_owned());
            } else if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
                let stem = name.strip_prefix('c').filter(|it| is_c_header(it));
                self.named.push(stem.unwrap_or("std").to_owned());
            } else {
                self.has_unread = true;
            }
        }
    }

    /// The file includes a standard header that declares the name, as `header` does.
    pub fn includes(&self, header: &str, name: &str) -> bool {
        self.named.iter().any(|it| it == header) || self.standard.declarations().has(name)
    }

    /// What the standard headers declare under this name in one of the namespaces.
    pub fn standard(&self, name: &str, namespaces: &[String]) -> Vec<&Declaration> {
        self.standard.declarations().within(name, namespaces)
    }

    /// The same for the foreign ones.
    pub fn foreign(&self, name: &str, namespaces: &[String]) -> Vec<&Declaration> {
        self.foreign.declarations().within(name, namespaces)
    }

    pub fn is_replaced(&self, function: &str) -> bool {
        self.replaced.iter().any(|it| &**it == function)
    }
}

fn is_c_header(stem: &str) -> bool {
    lists(C_HEADERS, stem) || stem.starts_with("sys/") || stem.ends_with("intrin")
}

/// `/usr/include/time.h` is standard, and `/usr/include/libavutil/time.h` is not.
fn is_standard_path(path: &str) -> bool {
    let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
    let is_top = folder.ends_with("/include") || folder.ends_with("/include-fixed");
    ["/c++/", "/lib/gcc/", "/lib/clang/"].iter().any(|part| path.contains(part))
        || folder.ends_with("/sys")
        || is_top && file.strip_suffix(".h").is_some_and(is_c_header)
}
