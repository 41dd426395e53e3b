//! Reads the variables of a `CMakeCache.txt`, or those that CMake prints for a preset.

pub const CACHE: &str = "CMakeCache.txt";

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    /// `BOOL`, `INTERNAL` and so on. It may be empty.
    pub kind: String,
    pub value: String,
}

impl Variable {
    /// From `NAME:KIND=VALUE` or `NAME=VALUE`.
    pub fn parse(line: &str) -> Option<Self> {
        let (key, value) = line.split_once('=')?;
        let (name, kind) = key.rsplit_once(':').unwrap_or((key, ""));
        let quoted = value.strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
        let value = quoted.filter(|it| it.ends_with(' ')).unwrap_or(value).to_owned();
        Some(Self { name: name.trim_matches('"').to_owned(), kind: kind.to_owned(), value })
    }

    pub fn as_argument(&self) -> String {
        format!("-D{}:{}={}", self.name, self.kind, self.value)
    }
}

pub fn parse_cache(bytes: &[u8]) -> Vec<Variable> {
    let text = String::from_utf8_lossy(bytes);
    text.lines().filter(|it| !it.starts_with(['#', '/'])).filter_map(Variable::parse).collect()
}

/// The last of that name counts, as on a command line.
pub fn value_of<'a>(variables: &'a [Variable], name: &str) -> Option<&'a str> {
    variables.iter().rfind(|it| it.name == name).map(|it| it.value.as_str())
}

/// As `if` takes a variable's value.
pub fn is_false(value: &str) -> bool {
    let value = value.to_uppercase();
    ["", "0", "OFF", "NO", "FALSE", "N", "IGNORE"].contains(&&*value) || value.ends_with("NOTFOUND")
}
