//! The names of symbols as their source code has them.

use cpp_demangle::DemangleOptions;

pub fn demangle(mangled: &str) -> String {
    // A name of C++ can pass for an old one of Rust, which differs in ending with a hash.
    let rust = rustc_demangle::try_demangle(mangled).ok();
    let rust = rust.map(|it| (format!("{it:#}"), it.to_string()));
    if let Some((plain, _)) =
        rust.filter(|(plain, hashed)| plain != hashed || mangled.starts_with("_R"))
    {
        return plain;
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    let cpp = mangled.starts_with("_Z").then(|| cpp_demangle::Symbol::new(mangled).ok()).flatten();
    cpp.and_then(|it| it.demangle_with_options(&options).ok()).unwrap_or_else(|| mangled.to_owned())
}

/// The first crate or namespace in a name: `rand` for `<rand::Rng as core::Clone>::clone`. A method
/// of a primitive type, such as `<str>::len`, is of `core`.
pub fn crate_of(name: &str) -> Option<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (head, _) = name.split_once("::")?;
    head.rsplit(|c| !is_word(c)).next().filter(|word| !word.is_empty()).or(Some("core"))
}
