//! Verdicts and fixes follow the real build.

mod asking;
mod choosing;
mod cmake_and_meson;
mod make_and_autotools;
mod own_faults;
mod program;
mod unsettled;
mod unsettled_at_random;
mod waking;
mod ways;

mod flags_cargo;
mod flags_commands;
