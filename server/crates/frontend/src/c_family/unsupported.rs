//! The refusal of a construct. It travels up to the nearest statement, which becomes opaque.

use looplens_ir::OpaqueConstruct;

pub struct Unsupported(pub OpaqueConstruct);

pub type Result<T, E = Unsupported> = std::result::Result<T, E>;

impl Unsupported {
    pub fn syntax_error() -> Self {
        Self("has a syntax error".into())
    }

    /// `kind` is the grammar's name for the construct.
    pub fn not_modelled(kind: &str) -> Self {
        Self(format!("has a construct that is not modelled ({})", kind.replace('_', " ")).into())
    }
}

pub fn unsupported<T>(what: impl Into<OpaqueConstruct>) -> Result<T> {
    Err(Unsupported(what.into()))
}
