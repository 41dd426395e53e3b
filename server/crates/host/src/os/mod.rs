//! The system calls for processes and files that the standard library lacks.
//!
//! `unix` has those that every system offers. For the rest each system has a module, and all of
//! them define the same functions.

#[cfg(target_os = "linux")]
pub mod linux;
#[cfg(not(target_os = "linux"))]
#[path = "other.rs"]
pub mod system;
pub mod unix;

#[cfg(target_os = "linux")]
pub use self::linux as system;

pub struct ProcessStatus {
    pub id: i32,
    pub has_ended: bool,
    pub parent: i32,
    pub group: i32,
    /// In clock ticks since the machine started.
    pub born: u64,
}
