//! Tells the tools of a C or C++ build by their names.

const COMPILERS: &str = "cc c++ gcc g++ clang clang++ c89 c99 CC icc icpc icx icpx nvc nvc++ pgcc \
    pgc++ tcc xlc xlC armclang armclang++";
/// Each starts a compiler with more flags.
const FRONTS: &str = "mpicc mpicxx mpic++ mpiCC mpiicc mpiicpc mpiicx mpiicpx h5cc h5c++ h5pcc";
/// Each is followed by a compiler's command, which it may answer from a cache.
const LAUNCHERS: &str = "ccache sccache distcc icecc buildcache";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildTool {
    Compiler,
    /// `mpicc` and its like.
    Front,
    /// `ccache` and its like.
    Launcher,
    Linker,
    Archiver,
    Make,
}

impl BuildTool {
    /// The name may have a folder, a target and a version: `/usr/bin/aarch64-linux-gnu-g++-12`.
    pub fn named(program: &str) -> Option<Self> {
        let name = program.rsplit('/').next()?;
        let is_version = |part: &&str| {
            ["posix", "win32"].contains(part)
                || part.chars().all(|c| c.is_ascii_digit() || c == '.')
        };
        let last = name.rsplit('-').find(|part| !is_version(part))?;
        let is_among = |names: &str, name: &str| names.split(' ').any(|it| it == name);
        // As in `ld.gold`, `mpicc.mpich` and `gcc12`.
        let family = last.split('.').next()?.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_numbered =
            last.strip_prefix(family).is_some_and(|it| it.parse::<u8>().is_ok_and(|n| n > 3));
        Some(match family {
            _ if is_among(COMPILERS, last) || is_numbered && is_among(COMPILERS, family) => {
                Self::Compiler
            }
            _ if is_among(FRONTS, family) => Self::Front,
            _ if is_among(LAUNCHERS, last) => Self::Launcher,
            "ld" if !last.contains(".so") => Self::Linker,
            "ar" if last == family => Self::Archiver,
            "make" | "gmake" if last == family => Self::Make,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::BuildTool::{self, *};

    #[test]
    fn a_tool_is_known_by_its_name_whatever_surrounds_it() {
        for (names, tool) in [
            ("cc c99 /opt/g++-12 aarch64-linux-gnu-gcc-12.2 gcc13 x-g++-posix", Some(Compiler)),
            ("mpicc mpicxx.mpich", Some(Front)),
            ("ar gcc-ar-12 llvm-ar", Some(Archiver)),
            ("ld ld.gold", Some(Linker)),
            ("cc1 cc1plus clang-format gcc-ranlib c++filt gcc.c make.sh ld.so", None),
        ] {
            names.split(' ').for_each(|name| assert_eq!(BuildTool::named(name), tool, "{name}"));
        }
    }
}
