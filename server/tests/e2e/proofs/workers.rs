//! Loops whose fixes must allow for the workers that run them, in programs of several files.

use std::fs;
use std::path::Path;

use crate::scratch::{Run, Scratch};
use crate::tools;

const LIBRARY: &str = "use std::cmp::Ordering;
use std::collections::BTreeSet;

pub fn lengths(next: &[usize], starts: &[usize]) -> Vec<u64> {
    starts.iter().map(|start| length(next, *start)).collect()
}

pub fn checksums(count: usize) -> u64 {
    (0..count).map(|at| [at as u8; 100_000][at] as u64).sum()
}

pub fn last_of_each(values: &[u32]) -> BTreeSet<Digit> {
    values.iter().map(|value| Digit(*value)).collect()
}

pub fn countdown(low: u32, high: u32) -> Vec<u32> {
    (low..=high).rev().map(|value| value / 2).collect()
}

fn length(next: &[usize], at: usize) -> u64 {
    if at == 0 { 0 } else { 1 + length(next, next[at]) }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Digit(u32);

impl PartialOrd for Digit {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Digit {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0 % 10).cmp(&(other.0 % 10))
    }
}
";

const PROGRAM: &str = "fn main() {
    let next = Vec::from_iter((0..60_000usize).map(|at| at.saturating_sub(1)));
    println!(\"{:?}\", part::lengths(&next, &[59_999, 3, 59_000]));
    println!(\"{}\", part::checksums(200));
    println!(\"{:?}\", part::last_of_each(&[1, 11, 2, 21]));
    println!(\"{:?}\", part::countdown(u32::MAX - 2, u32::MAX));
}
";

fn package(program: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", "[package]\nname = \"part\"\nedition = \"2021\"\n");
    scratch.write("src/lib.rs", LIBRARY);
    scratch.write("src/main.rs", program);
    scratch
}

fn output(scratch: &Scratch) -> String {
    let mut cargo = scratch.command(env!("CARGO"));
    let products = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rayon");
    cargo.args(["run", "--quiet"]).env("CARGO_TARGET_DIR", products).env("RAYON_NUM_THREADS", "4");
    Run::of(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false")).exits(0).stdout
}

#[test]
fn deep_stacks_duplicates_and_the_end_of_a_range_are_kept() {
    let scratch = package(PROGRAM);
    let read = |name| fs::read_to_string(scratch.path().join(name)).unwrap();
    let serial = output(&scratch);
    for function in ["lengths", "checksums", "last_of_each", "countdown"] {
        let header = read("src/lib.rs").lines().position(|line| line.contains(function)).unwrap();
        scratch.looplens(&["fix", &format!("src/lib.rs:{}", header + 2), "--write"]).exits(0);
    }
    assert_eq!(read("src/main.rs").matches("build_global").count(), 1);
    assert_eq!(output(&scratch), serial);
}

#[test]
fn a_lock_in_the_program_counts_for_a_loop_in_its_library() {
    let program = "static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
fn serve() {
    let _turn = TURN.lock();
    part::countdown(0, 9);
}
fn main() {
    SERVE;
}
";
    let fix = |serve| package(&program.replace("SERVE", serve)).looplens(&["fix", "src/lib.rs:17"]);
    fix("serve()").exits(0);
    fix("rayon::join(serve, serve)").exits(1).says("unsafe");
}

#[test]
fn a_lock_reaches_the_methods_of_only_those_types_that_its_code_may_have() {
    let library = "pub struct Memo(Vec<u32>);
impl Memo {
    pub fn get(&self) -> usize { self.0.iter().filter(|it| **it > 1).count() }
}
pub struct Graph(Vec<u32>);
impl Graph {
    pub fn get(&self) -> usize { self.0.iter().filter(|it| **it > 1).count() }
}
impl Iterator for Graph {
    type Item = usize;
    fn next(&mut self) -> Option<usize> { Some(self.0.iter().filter(|it| **it > 1).count()) }
}
type Shared = std::sync::Mutex<Memo>;
pub fn look_up(memo: &Shared, other: OTHER) -> usize {
    let guard = memo.lock().unwrap();
    guard.get() + other.take(1).count()
}
";
    let statuses = |other, expected: [i32; 3]| {
        let scratch = package("fn main() {}");
        fs::remove_file(scratch.path().join("src/main.rs")).unwrap();
        scratch.write("src/lib.rs", library.replace("OTHER", other));
        for (line, status) in [3, 7, 11].into_iter().zip(expected) {
            scratch.looplens(&["fix", &format!("src/lib.rs:{line}")]).exits(status);
        }
    };
    statuses("std::ops::Range<usize>", [1, 0, 0]);
    statuses("Graph", [1, 1, 1]);
    statuses("impl Iterator", [1, 1, 1]);
}

const STACKS: &str = "#include <array>
#include <sys/resource.h>
constexpr int side() { return 2000; }
static std::array<int, side() * side()> scratch;
static int out[99];
int wide(int);
static int depth(int n) { return n == 0 ? 0 : 1 + depth(n - 1); }
int main(int count, char **) {
    for (int i = 0; i < 99; i++) { scratch[0] = i; out[i] = scratch[0]; }
    for (int i = 0; i < 99; i++) out[i] += wide(i);
    for (int i = 0; i < 99; i++) out[i] += depth(count * i);
    for (int i = 0; i < 99; i++) { int row[count]; row[0] = i; out[i] += row[0]; }
    return out[9] != 36;
}
";

#[test]
fn openmp_allows_for_copies_other_files_and_a_stack_that_the_program_enlarges() {
    if !tools::have("g++") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("main.cpp", STACKS);
    scratch.write("wide.cpp", "int wide(int i) { int big[900000]; big[0] = i; return big[0]; }\n");
    let fix = |line| scratch.looplens(&["fix", &format!("main.cpp:{line}")]);
    fix(10).exits(1).says("its own big");
    fix(11).exits(0);
    fix(12).exits(0);
    scratch.looplens(&["fix", "main.cpp:9", "--write"]).exits(0);
    Run::of(scratch.command("g++").args(["-fopenmp", "main.cpp", "wide.cpp"])).exits(0);
    Run::of(scratch.command(scratch.path().join("a.out")).env("OMP_NUM_THREADS", "2")).exits(0);
    let enlarge = "void enlarge(rlimit *limit) { setrlimit(RLIMIT_STACK, limit); }\n";
    scratch.write("main.cpp", format!("{STACKS}{enlarge}"));
    fix(11).exits(1).says("unsafe");
    fix(12).exits(1).says("unsafe");
}
