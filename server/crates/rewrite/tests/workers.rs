//! What a fix makes of a loop's locks, stack, drops and collections once workers run it.
//!
//! Each loop that is checked ends its line with `//` and either `safe`, or words of the title or of
//! the refusal.

use std::sync::Arc;

use looplens_depend::{AnalysisLevel, Analyzer, Finding, Safety};
use looplens_frontend::rust::Crate;
use looplens_rewrite::{Fix, Refusal, rayon};
use looplens_source::{SourceFile, apply_edits};
use looplens_symbolic::program::Program;

/// The line of each loop, with its fix.
fn fixes(text: &str) -> Vec<(usize, Result<Fix, Refusal>)> {
    let source = Arc::new(SourceFile::new("test.rs", text));
    let (unit, file) = Crate::of_file(&source).lower(source.path()).unwrap();
    let program = Program::alone(&unit);
    let mut analyzer = Analyzer::new(&program, file, AnalysisLevel::Verdicts);
    let functions = Vec::from_iter(unit.function_ids());
    let (findings, _) = analyzer.judge(&functions, &mut |_, _, _, _, _| {});
    let fix = |it: &Finding| match it.reasons.first() {
        Some(reason) => Err(Refusal(format!("{reason:?}"))),
        None => rayon::parallelize(&source, &unit, it, None),
    };
    findings.iter().map(|it| (it.ir_loop.site.line as usize, fix(it))).collect()
}

#[track_caller]
fn check(text: &str) {
    let (fixes, mut faults) = (fixes(text), Vec::new());
    for (line, code) in (1..).zip(text.lines()) {
        let Some((_, wanted)) = code.split_once("// ") else { continue };
        let found = match &fixes.iter().find(|it| it.0 == line).expect(code).1 {
            Ok(fix) if fix.safety == Safety::Safe => {
                fix.title.replace("Parallelize with rayon", "safe")
            }
            Ok(fix) => fix.title.clone(),
            Err(Refusal(why)) => why.clone(),
        };
        let holds =
            if wanted.starts_with("safe") { found == wanted } else { found.contains(wanted) };
        faults.extend((!holds).then(|| format!("{}\n    {found}", code.trim())));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// The text after the first loop's fix, without blanks.
fn fixed(text: &str) -> String {
    let fix = fixes(text).remove(0).1.unwrap();
    let edited = apply_edits(text.as_bytes(), &fix.files[0].edits).unwrap();
    String::from_utf8(edited).unwrap().split_whitespace().collect()
}

#[test]
fn a_lock_counts_for_all_that_runs_while_it_is_held() {
    check(
        "use rayon::prelude::*;
        use std::sync::{Mutex, MutexGuard};
        fn before(n: u64) -> u64 { (0..n).sum() } // safe
        fn under(n: u64) -> u64 { (0..n).sum() } // self.locked() is held
        fn after(n: u64) -> u64 { (0..n).sum() } // safe
        fn passed(n: u64) -> u64 { (0..n).sum() } // self.total.lock() is held
        fn matched(n: u64) -> u64 { (0..n).sum() } // self.total.lock() is held
        fn copied(n: u64) -> u64 { (0..n).sum() } // safe
        struct Ledger { total: Mutex<u64> }
        impl Ledger {
            fn locked(&self) -> MutexGuard<'_, u64> { self.total.lock().unwrap() }
            fn store(&self, work: impl Fn() -> u64) {
                let mut total = self.total.lock().unwrap();
                *total = work();
            }
            fn serve(&self) {
                let first = before(3);
                let mut total = self.locked();
                *total += under(first);
                drop(total);
                after(3);
                self.store(|| passed(2));
                if let Ok(mut total) = self.total.lock() { *total = matched(2); }
                let copy = *self.total.lock().unwrap();
                copied(copy);
            }
        }
        fn main() {
            let ledger = Ledger { total: Mutex::new(0) };
            (0..9).into_par_iter().for_each(|_| ledger.serve());
        }",
    );
}

#[test]
fn a_lock_does_no_harm_where_no_job_can_want_it() {
    let held = "fn work(n: u64) -> u64 { (0..n).sum() } // WANTED
        pub fn run(total: &std::sync::Mutex<u64>) {
            let _out = std::io::stdout().lock();
            let mut total = total.lock().unwrap();
            *total += work(9);
        }";
    let program = |rest: &str| format!("{held} fn main() {{ run(&TOTAL); {rest} }}");
    check(&program("").replace("WANTED", "safe"));
    check(&program("rayon::join(|| work(1), || work(2));").replace("WANTED", "safe"));
    check(&program("rayon::spawn(|| drop(TOTAL.lock()));").replace("WANTED", "is held"));
    let scoped = "rayon::join(|| 1, || 2); std::thread::scope(|s| { s.spawn(|| run(&TOTAL)); });";
    check(&program(scoped).replace("WANTED", "safe"));
    let passed =
        "fn each(job: impl Fn(u8) + Sync) { rayon::iter::once(1).into_par_iter().for_each(&job) }
        each(|_| run(&TOTAL));";
    check(&program(passed).replace("WANTED", "is held"));
    // The callers of a library may be jobs.
    check(&held.replace("WANTED", "is held"));
}

#[test]
fn an_initialiser_and_a_thread_local_are_held_like_a_lock() {
    check(
        "use rayon::prelude::*;
        use std::sync::LazyLock;
        static USED: LazyLock<u64> = LazyLock::new(|| for_jobs(9));
        static ALONE: LazyLock<u64> = LazyLock::new(|| for_main(9));
        static SHARED: LazyLock<Vec<u64>> = LazyLock::new(|| (0..9).into_par_iter().collect());
        thread_local! { static LAST: std::cell::RefCell<u64> = Default::default(); }
        fn for_jobs(n: u64) -> u64 { (0..n).sum() } // USED is held
        fn for_main(n: u64) -> u64 { (0..n).sum() } // safe
        fn borrowed(n: u64) -> u64 { (0..n).sum() } // thread-local LAST
        fn main() {
            let _: u64 = (0..9).map(|at| SHARED[at]).sum(); // may initialise SHARED
            let _: u64 = (0..9).map(|at| *ALONE + at).sum(); // safe
            rayon::join(|| *USED, || LAST.with_borrow_mut(|last| *last = borrowed(9)));
        }",
    );
}

#[test]
fn the_pool_must_be_free_and_not_yet_to_be_set_up() {
    check(
        "fn early(n: u64) -> u64 { (0..n).sum() } // before build_global()
        fn late(n: u64) -> u64 { (0..n).sum() } // safe
        fn set_up() { rayon::ThreadPoolBuilder::new().build_global().unwrap(); }
        fn main() { early(1); set_up(); late(1); }",
    );
    check(
        "fn main() {
            let (sender, receiver) = std::sync::mpsc::channel::<u64>();
            rayon::spawn(move || drop(receiver.recv()));
            sender.send((0..9).sum()).unwrap(); // may all wait in recv()
        }",
    );
    check("fn main() { unsafe { libc::fork() }; (0..9).count(); } // fork()");
}

#[test]
fn a_panic_that_the_program_outlives_shows_later_iterations() {
    let text = "fn fill(out: &mut [u32], from: &[u32]) {
            for (at, x) in out.iter_mut().enumerate() { *x = from[at]; } // WANTED
            for x in out.iter_mut() { *x = 0; } // safe
        }
        fn fails(work: impl FnOnce()) -> bool { catch_unwind(AssertUnwindSafe(work)).is_err() }
        fn main() { MAIN }";
    let with =
        |main: &str, wanted: &str| check(&text.replace("MAIN", main).replace("WANTED", wanted));
    with("fails(|| fill(&mut [0], &[]));", "catch_unwind() goes on");
    with("std::thread::spawn(|| fill(&mut [0], &[])).join().is_err();", "join() goes on");
    with("std::thread::spawn(|| fill(&mut [0], &[])).join().unwrap();", "safe");
}

#[test]
fn a_recursion_is_safe_if_its_depth_has_a_small_bound() {
    check(
        "const BOUNCES: u32 = 8;
        fn gcd(a: u64, b: u64) -> u64 { if b == 0 { a } else { gcd(b, a % b) } }
        fn slow(a: u64, b: u64) -> u64 { if a < b { a } else { slow(a - b, b) } }
        fn bits(n: u64) -> u64 { if n == 0 { return 0; } 1 + bits(n >> 1) }
        fn trace(x: u64, depth: u32) -> u64 { if depth >= BOUNCES { return 0; } shade(x, depth) }
        fn shade(x: u64, level: u32) -> u64 { x + trace(x, level + 1) }
        fn stuck(x: u64, depth: u32) -> u64 {
            if depth >= BOUNCES { 0 } else if x > 0 { stuck(x - 1, depth) } else { stuck(x, depth + 1) }
        }
        fn fade(x: u64, left: i32) -> u64 { if left <= 0 { return 0; } x + fade(x, left - 1) }
        fn fib(n: u64) -> u64 { match n { 0 => 0, 1 => 1, _ => fib(n - 1) + fib(n - 2) } }
        fn halves(v: &[u64]) -> u64 {
            if v.len() < 2 { return 1; }
            let middle = v.len() / 2;
            halves(&v[..middle]) + halves(&v[middle..])
        }
        pub fn all(v: &[u64], out: &mut [u64], depth: i32) {
            for x in out.iter_mut() { *x = gcd(*x, 12); } // safe
            for x in out.iter_mut() { *x = slow(*x, 12); } // recursion in slow()
            for x in out.iter_mut() { *x = bits(*x); } // safe
            for x in out.iter_mut() { *x = trace(*x, 0); } // safe
            for x in out.iter_mut() { *x = stuck(*x, 0); } // recursion in stuck()
            for x in out.iter_mut() { *x = fade(*x, 50); } // safe
            for x in out.iter_mut() { *x = fade(*x, 500_000); } // recursion in fade()
            for x in out.iter_mut() { *x = fade(*x, depth); } // recursion in fade()
            for i in 0..30 { out[i] = fib(i as u64); } // safe
            for x in out.iter_mut() { *x = fib(*x % 25); } // safe
            for x in out.iter_mut() { *x = fib(*x); } // recursion in fib()
            for x in out.iter_mut() { *x = halves(v); } // safe
        }
        pub struct Tree { children: Vec<Tree>, size: u64 }
        pub fn total(tree: &Tree) -> u64 {
            tree.children.iter().map(total).sum() // recursion in total()
        }
        pub fn equal(trees: &[Tree], to: &Tree) -> usize {
            trees.iter().filter(|tree| *tree == to).count() // recursion in
        }
        pub fn sizes(trees: Vec<Tree>) -> [u64; 2] {
            let seen = trees.iter().map(|tree| tree.size).sum(); // safe
            [seen, trees.into_iter().map(|tree| tree.size).sum()] // recursion in tree
        }",
    );
}

#[test]
fn a_program_gives_any_other_recursion_larger_stacks() {
    let text = "fn fib(n: u32) -> u64 { if n < 2 { 1 } else { fib(n - 1) + fib(n - 2) } }
        fn all(v: &[u32]) -> u64 { v.iter().map(|n| fib(*n)).sum() } // safe (with larger stacks)
        fn main() { all(&[]); }";
    check(text);
    assert!(fixed(text).contains("main(){let_=rayon::ThreadPoolBuilder::new().stack_size(64<<20)"));
}

const LARGE_VALUES: &str = "const SIDE: usize = 1 << 7;
    #[derive(Clone, Copy)]
    pub struct Tile { cells: [u32; SIDE * SIDE] }
    fn tile(x: u32) -> Tile { Tile { cells: [x; SIDE * SIDE] } }
    pub fn all(out: &mut [u32], tiles: &[Tile], keys: &[[u8; 5000]]) {
        for x in out.iter_mut() { let counts = [*x; 256]; *x = counts[3]; } // safe
        for x in out.iter_mut() { *x = tile(*x).cells[3]; } // LARGE
        for x in out.iter_mut() { *x = Box::new([*x; 20_000])[3]; } // LARGE
        let _: u32 = tiles.iter().map(|tile| tile.cells[0]).sum(); // safe
        let _: u32 = tiles.iter().copied().map(|tile| tile.cells[0]).sum(); // LARGE
        keys.iter().max(); // safe
        keys.iter().copied().max(); // LARGE
    }";

#[test]
fn large_values_need_larger_stacks_which_only_a_program_can_ask_for() {
    let with = |main: &str, wanted| check(&(LARGE_VALUES.replace("LARGE", wanted) + main));
    with("", "may overflow a worker's stack");
    with("fn main() {}", "safe (with larger stacks)");
    with(
        "fn main() { rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build_global(); }",
        "safe",
    );
    with("fn main() { rayon::ThreadPoolBuilder::new().build_global(); }", "may overflow");
    with("fn main() { std::thread::Builder::new().stack_size(1 << 30); }", "may overflow");
}

#[test]
fn a_drop_is_an_effect_unless_it_only_frees_memory() {
    check(
        "use std::{fs::File, io::BufWriter, sync::mpsc::Sender, thread::JoinHandle};
        pub struct Job { id: u32, log: Option<BufWriter<File>> }
        trait Shape: Send + Sync { fn area(&self) -> u32; }
        impl Shape for String { fn area(&self) -> u32 { 1 } }
        trait Sink: Send + Sync { fn id(&self) -> u32; }
        impl Sink for Job { fn id(&self) -> u32 { self.id } }
        fn a(v: Vec<Job>) -> u32 { v.into_iter().map(|job| job.id).sum() } // may drop
        fn b(v: &[Job]) -> u32 { v.iter().map(|job| job.id).sum() } // safe
        fn c(v: &mut [Job]) { for job in v { job.log = None; } } // may drop
        fn d(v: &mut [Job]) { for job in v { job.id = 0; } } // safe
        fn e(v: &mut [Job]) { for job in v { job.log.take(); } } // may drop
        fn f(v: &mut [Vec<Sender<u8>>]) { for row in v { row.clear(); } } // may drop
        fn g(v: Vec<JoinHandle<()>>) -> usize { v.into_iter().count() } // may drop
        fn h<T: Send>(v: Vec<T>) -> usize { v.into_iter().count() } // unless dropping
        fn i<T: Send + Sync + Copy>(v: &mut [T], x: T) { for y in v { *y = x; } } // safe
        fn j<T: Send>(v: &mut [Vec<T>]) { for row in v { row.swap(0, 1); } } // safe
        fn k(v: Vec<Box<dyn Shape>>) -> u32 { v.into_iter().map(|it| it.area()).sum() } // safe
        fn l(v: Vec<Box<dyn Sink>>) -> u32 { v.into_iter().map(|it| it.id()).sum() } // may drop
        fn m(v: Vec<tempfile::TempDir>) -> usize { v.into_iter().count() } // unless dropping",
    );
}

#[test]
fn keys_that_are_equal_but_differ_are_collected_in_order() {
    let collected = |key: &str, order: &str| {
        fixed(&format!(
            "use std::collections::BTreeSet;
            fn all(v: &[Key]) -> BTreeSet<Key> {{ v.iter().copied().collect() }}
            struct Key({key}); {order}"
        ))
    };
    let written =
        "impl Ord for Key { fn cmp(&self, other: &Key) -> Ordering { self.0.cmp(&other.0) } }";
    assert!(collected("u32, u32", written).contains(".collect::<Vec<_>>().into_iter().collect()"));
    assert!(collected("u32, u32", "").contains("v.par_iter().copied().collect()}"));
    let heaps = "use std::collections::BinaryHeap;
        fn all(v: &[u32]) -> (BinaryHeap<u32>, Vec<u32>) { v.iter().map(|&x| (x, x)).unzip() }";
    assert!(fixed(heaps).contains(".into_iter().unzip()"));
    assert!(!fixed(&heaps.replace("(BinaryHeap", "(Vec")).contains(".into_iter()"));
}

#[test]
fn a_table_with_a_fixed_order_must_grow_as_before() {
    let text = "use std::collections::HashSet;
        fn odd(v: &[u32]) -> Set { v.iter().copied().filter(|x| x % 2 == 1).collect() } // WANTED
        fn all(v: &[u32]) -> Set { v.iter().copied().collect() } // safe
        type Set = HashSet<u32";
    check(&(text.replace("WANTED", "safe") + ">;"));
    check(&(text.replace("WANTED", "fixed hasher") + ", BuildHasherDefault<Mix>>;"));
}

#[test]
fn a_range_may_end_with_its_type() {
    let reversed = |range: &str| {
        fixed(&format!("fn all(a: u32, b: u32) -> Vec<u32> {{ ({range}).rev().collect() }}"))
    };
    assert!(reversed("a..=b").contains("(aasusize..basusize+1).into_par_iter().map(|n|nasu32)"));
    assert!(reversed("a..=b - 1").contains("(a..b).into_par_iter().rev()"));
    check(
        "fn a() -> Vec<usize> { (1..=usize::MAX).take(3).collect() } // cannot count
        fn b() -> Option<u64> { (0..u64::MAX).find(|x| x % 7 == 3) } // no real end
        fn c(n: u64) -> Option<u64> { (0..n).find(|x| x % 7 == 3) } // safe",
    );
}

#[test]
fn a_lazy_static_may_be_made_on_a_worker() {
    check(
        "use std::sync::LazyLock;
        static SMALL: LazyLock<[u32; 4096]> = LazyLock::new(|| [1; 4096]);
        static LARGE: LazyLock<[u32; 1 << 19]> = LazyLock::new(|| [1; 1 << 19]);
        fn a(v: &mut [u32]) { for x in v { *x = SMALL[*x as usize]; } } // safe
        fn b(v: &mut [u32]) { for x in v { *x = LARGE[*x as usize]; } } // may overflow",
    );
}
