//! The arguments that several commands take, and what they name.

mod choice;
mod location;
mod options;
pub use self::choice::Choice;
pub use self::location::LoopLocator;
pub use self::options::{
    BuildOption, Common, CompilerFlags, LoopRunOptions, MachineOption, TargetOptions,
};
