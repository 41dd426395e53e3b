//! The crate's own `macro_rules!`. A call that stands among items is expanded to text, and one in a
//! function is matched to a rule whose body is then lowered as it stands.

mod expand;
mod items;
mod rule;

pub use items::expand_items;
pub use rule::{MatchedRule, match_rule};
