//! Turns the arguments of cl and clang-cl into those of gcc.

use std::path::Path;

use looplens_source::is_translation_unit;

/// Each takes a path, joined to it or as the next word.
const WITH_PATH: [(&str, &str); 4] =
    [("external:I", "-isystem"), ("imsvc", "-isystem"), ("FI", "-include"), ("I", "-I")];

/// cl takes `-` for `/`. clang-cl also takes some of gcc's flags, which are kept as they are.
pub(super) fn in_gnu_spelling(words: &[String]) -> Vec<String> {
    // cl lets a pointer of any type reach any object.
    let mut gnu = vec!["-fno-strict-aliasing".to_owned()];
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let Some(option) = word.strip_prefix(['/', '-']).filter(|_| !is_source(word)) else {
            continue;
        };
        let mut value = |joined: &'_ str| match joined {
            "" => words.next().unwrap_or_default().to_owned(),
            _ => joined.to_owned(),
        };
        let with_path =
            |(name, flag): &(&str, &'static str)| Some((*flag, option.strip_prefix(name)?));
        if matches!(option, "link" | "-") {
            break;
        } else if let Some((flag, joined)) = WITH_PATH.iter().find_map(with_path) {
            gnu.extend([flag.to_owned(), value(joined).replace('\\', "/")]);
        } else if let Some(joined) = option.strip_prefix(['D', 'U']) {
            gnu.extend(definition(&option[..1], &value(joined)));
        } else if matches!(word, "-Xclang" | "-target" | "-mllvm") {
            gnu.extend([word.to_owned(), value("")]);
        } else if let Some(flag) = switch(option) {
            gnu.push(flag);
        } else if ["-f", "-m", "--"].iter().any(|start| word.starts_with(start)) {
            gnu.push(word.to_owned());
        }
    }
    gnu
}

/// `/Users/me/a.c` undefines nothing, and `/Include/a.c` adds no folder.
fn is_source(word: &str) -> bool {
    let takes_file = ["/Tp", "/Tc", "/FI", "/clang:"].iter().any(|start| word.starts_with(start));
    word.starts_with('/')
        && is_translation_unit(Path::new(word))
        && !word.contains('=')
        && !takes_file
}

/// `/DN#2` is `-DN=2`.
fn definition(letter: &str, text: &str) -> Option<String> {
    let end = text.find(['=', '#', '(']).unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    let rest = rest.strip_prefix('#').map_or(rest.to_owned(), |value| format!("={value}"));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_name.then(|| format!("-{letter}{name}{rest}"))
}

fn switch(option: &str) -> Option<String> {
    let (name, value) = option.split_once(':').unwrap_or((option, ""));
    let flag = match (name, value) {
        ("clang", _) => value,
        ("std", "c++latest" | "c++23preview") => "-std=c++2b",
        ("std", "clatest") => "-std=c2x",
        ("std", _) => return Some(format!("-std={value}")),
        ("openmp" | "Qopenmp" | "Qiopenmp", _) => "-fopenmp",
        ("openmp-" | "Qopenmp-", _) => "-fno-openmp",
        ("J", _) => "-funsigned-char",
        ("MDd" | "MTd" | "LDd", _) => "-D_DEBUG",
        ("GR-", _) => "-fno-rtti",
        _ if name == "TP" || name.starts_with("Tp") => "-xc++",
        _ if name == "TC" || name.starts_with("Tc") => "-xc",
        _ => return None,
    };
    Some(flag.to_owned())
}
