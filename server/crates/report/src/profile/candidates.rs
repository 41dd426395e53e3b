//! Chooses the best places to parallelise.
//!
//! Time is claimed by the outermost loop above it that can run in parallel, however many calls lie
//! between: a hot but short function gains nothing from threads of its own. Loops that are parallel
//! claim first, then nests with a fix, and then innermost loops and those that need a look. What is
//! left goes to the loop nest in which it is spent, which must be restructured.

use std::collections::BTreeMap;

use looplens_analysis::AnalyzedLoop;
use looplens_depend::{Safety, Verdict};
use looplens_profile::{Category, ItemKind, Nanos};
use looplens_rewrite::Fix;

use super::tree::Tree;
use super::types::{BestPlace, NextStep};
use crate::results::LoopResults;
use crate::sentences;

const SMALLEST_PERCENT: f64 = 2.0;
const FEWEST_ITERATIONS: f64 = 200.0;
const MOST_PLACES: usize = 10;

/// `loops` and the items in the result are indexed as the stored items are.
pub fn choose(tree: &Tree, loops: &[Option<(&AnalyzedLoop, &LoopResults)>]) -> Vec<BestPlace> {
    let actions: Vec<_> =
        loops.iter().map(|found| found.filter(|(it, _)| !is_tiny(it)).map(action)).collect();
    let ranked = rank(tree, &actions).into_iter();
    let places = ranked.filter_map(|(item, nodes)| {
        let ((found, results), action) = (loops[item]?, actions[item]?);
        Some(BestPlace {
            item,
            path: hottest_path(tree, nodes[0]),
            action,
            advice: advice(found, results, action) + &other_fixes(found),
            library_note: library_note(tree, &nodes),
        })
    });
    places.collect()
}

/// One entry of the loop is over sooner than threads could be started, however often it is entered.
fn is_tiny(found: &AnalyzedLoop) -> bool {
    let work = &found.work;
    let trips: Option<Vec<f64>> =
        work.loops.iter().map(|it| it.trips.evaluate(&|_| None)).collect();
    let iterations = trips.map(|trips| work.iterations(&trips).iter().sum());
    !found.is_parallel
        && !work.loops.is_empty()
        && work.loops.iter().all(|it| it.unseen_calls.is_empty())
        && iterations.is_some_and(|count: f64| count < FEWEST_ITERATIONS)
}

fn action((found, results): (&AnalyzedLoop, &LoopResults)) -> NextStep {
    let may_run = matches!(found.verdict, Verdict::Independent | Verdict::Conditional);
    match found.fixes.first() {
        _ if found.is_ignored => NextStep::Review,
        _ if found.is_parallel => NextStep::AlreadyParallel,
        _ if results.is_advised_against() => NextStep::Restructure,
        Some(fix) if fix.safety != Safety::Unsafe => NextStep::Parallelize,
        Some(_) => NextStep::Review,
        None if may_run => NextStep::Review,
        None => NextStep::Restructure,
    }
}

/// Each chosen item, the best first, with the nodes at which it claimed time, the largest first.
fn rank(tree: &Tree, actions: &[Option<NextStep>]) -> Vec<(usize, Vec<usize>)> {
    let nodes = &tree.times.nodes;
    let action_at = |node: usize| actions[nodes[node].item];
    let mut claims = Claims { tree, free: nodes.iter().map(|n| n.total).collect(), taken: vec![] };
    let holds_loop = |node| tree.below(&[node]).skip(1).any(|it| action_at(it).is_some());
    claims.take_outermost(|node| action_at(node) == Some(NextStep::AlreadyParallel));
    claims
        .take_outermost(|node| action_at(node) == Some(NextStep::Parallelize) && holds_loop(node));
    claims.take_outermost(|node| {
        matches!(action_at(node), Some(NextStep::Parallelize | NextStep::Review))
    });
    claims.take_outermost(|node| action_at(node).is_some() && !has_nest_in_callee(tree, node));

    let mut by_item: BTreeMap<usize, (Nanos, Vec<usize>)> = BTreeMap::new();
    claims.taken.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
    for (node, time) in claims.taken {
        let (sum, claimed) = by_item.entry(nodes[node].item).or_default();
        *sum += time;
        claimed.push(node);
    }
    by_item.retain(|_, (time, _)| tree.times.percent(*time) >= SMALLEST_PERCENT);
    let mut ranked: Vec<_> = by_item.into_iter().collect();
    ranked.sort_by_key(|(item, (time, _))| {
        let promise = match actions[*item] {
            Some(NextStep::Parallelize) => 4,
            Some(NextStep::Review) => 3,
            Some(NextStep::Restructure) => 2,
            Some(NextStep::AlreadyParallel) | None => 0,
        };
        std::cmp::Reverse((time.saturating_mul(promise), *time))
    });
    ranked.into_iter().take(MOST_PLACES).map(|(item, (_, nodes))| (item, nodes)).collect()
}

struct Claims<'a> {
    tree: &'a Tree<'a>,
    /// The time at or below each node that no loop has claimed.
    free: Vec<Nanos>,
    taken: Vec<(usize, Nanos)>,
}

impl Claims<'_> {
    /// A loop most of whose time is claimed already is passed over.
    fn take_outermost(&mut self, is_eligible: impl Fn(usize) -> bool) {
        let tree = self.tree;
        for node in tree.below(&tree.roots) {
            let time = self.free[node];
            if time > tree.times.nodes[node].total / 2 && is_eligible(node) {
                self.taken.push((node, time));
                tree.upwards(node)
                    .for_each(|above| self.free[above] = self.free[above].saturating_sub(time));
                tree.below(&[node]).for_each(|below| self.free[below] = 0);
            }
        }
    }
}

/// Most of a loop's time is in a nest of loops in a function that it calls: it only drives that.
fn has_nest_in_callee(tree: &Tree, node: usize) -> bool {
    let half = tree.times.nodes[node].total / 2;
    let heavy = |node: &usize| tree.children[*node].first().copied();
    let path =
        std::iter::successors(Some(node), heavy).take_while(|n| tree.times.nodes[*n].total > half);
    let callees = path.map(|node| tree.item(node).kind).skip_while(|kind| *kind == ItemKind::Loop);
    callees.filter(|kind| *kind == ItemKind::Loop).count() >= 2
}

/// Down from the root, and on below the node for as long as one child has much of the time.
fn hottest_path(tree: &Tree, node: usize) -> Vec<usize> {
    let nodes = &tree.times.nodes;
    let heavy = |n: &usize| {
        tree.children[*n].first().copied().filter(|c| nodes[*c].total > nodes[*n].total / 4)
    };
    let end = std::iter::successors(Some(node), heavy).last().unwrap_or(node);
    let mut path: Vec<_> = tree.upwards(end).map(|node| nodes[node].item).collect();
    path.reverse();
    path
}

fn advice(found: &AnalyzedLoop, results: &LoopResults, action: NextStep) -> String {
    let reason = found.reasons.first();
    match (action, found.fixes.first(), &found.no_fix) {
        _ if found.is_ignored => {
            "It runs on one thread, since the build ignores its pragma. Turn OpenMP on there."
                .into()
        }
        (NextStep::AlreadyParallel, ..) => "It runs in parallel already.".into(),
        (NextStep::Restructure, ..) if results.is_advised_against() => {
            let explained = results.prediction.iter().flat_map(sentences::prediction::explanation);
            Vec::from_iter(explained).join(" ")
        }
        (NextStep::Parallelize, Some(fix), _) => format!("{}.", fix.title),
        (_, Some(fix), _) => format!("Weigh the risk first. {}.", fix.title),
        (NextStep::Review, None, Some(why)) => {
            format!("It can run in parallel, but has no automatic fix: {why}.")
        }
        (NextStep::Review, None, None) => {
            "It can run in parallel, but has no automatic fix.".into()
        }
        _ => reason.map_or(String::new(), |r| {
            format!("{} {}", r.message, r.advice.as_deref().unwrap_or("")).trim().into()
        }),
    }
}

/// The transformations that could pay, as sentences to follow the advice.
fn other_fixes(found: &AnalyzedLoop) -> String {
    let sentence = |(fix, why): (&Fix, &str)| format!(" Also: {}: {why}.", fix.title);
    found.promising_fixes().map(sentence).collect()
}

fn library_note(tree: &Tree, nodes: &[usize]) -> Option<String> {
    let total: Nanos = nodes.iter().map(|node| tree.times.nodes[*node].total).sum();
    let kinds = tree.library_time(nodes).into_iter();
    let (kind, time, function) =
        kinds.filter_map(|(kind, time, name)| Some((kind?, time, name))).next()?;
    let cure = match kind {
        Category::CopyingAndAllocation => {
            "Passing by reference or reusing a buffer may gain as much as threads"
        }
        Category::Mathematics => {
            "That part scales well; a value that does not change can be computed before the loop"
        }
        Category::InputAndOutput => {
            "Threads will not speed that up: use larger blocks, or move it out of the loop"
        }
        Category::RandomNumbers => {
            "Each thread needs a generator of its own, and a lighter one may gain as much"
        }
        Category::SortingAndLookup => "Another container or algorithm may gain as much as threads",
        Category::Locking => "More threads will make that worse: give each its own data",
    };
    let percent = 100.0 * time as f64 / total as f64;
    (percent >= 30.0).then(|| {
        format!("{percent:.0}% of its time is {}, led by `{function}`. {cure}.", kind.name())
    })
}

#[cfg(test)]
mod tests {
    use looplens_profile::{CallNode, Item, Times};

    use super::NextStep::*;
    use super::*;

    /// Each row is a node and its item: the parent, the time, and for a loop its action.
    fn chosen(rows: &[(Option<usize>, Nanos, Option<NextStep>)]) -> Vec<usize> {
        let mut times = Times { total: rows[0].1, ..Times::default() };
        for (item, &(parent, total, action)) in rows.iter().enumerate() {
            let kind = if action.is_some() { ItemKind::Loop } else { ItemKind::Function };
            times.items.push(Item { total, ..Item::new(kind, "") });
            times.nodes.push(CallNode { item, parent, total });
        }
        let actions: Vec<_> = rows.iter().map(|row| row.2).collect();
        rank(&Tree::new(&times), &actions).into_iter().map(|(item, _)| item).collect()
    }

    #[test]
    fn the_outermost_loop_with_a_fix_wins_over_a_short_one_in_its_callee() {
        let rows = [
            (None, 100, None),
            (Some(0), 100, Some(Restructure)),
            (Some(1), 90, Some(Parallelize)),
            (Some(2), 85, None),
            (Some(3), 30, Some(Parallelize)),
            (Some(1), 9, Some(Restructure)),
        ];
        assert_eq!(chosen(&rows), [2, 5]);
    }

    #[test]
    fn nothing_around_or_inside_a_parallel_loop_is_proposed() {
        let rows = [
            (None, 100, None),
            (Some(0), 90, Some(Parallelize)),
            (Some(1), 88, Some(AlreadyParallel)),
            (Some(2), 80, Some(Parallelize)),
            (Some(0), 9, Some(Review)),
        ];
        assert_eq!(chosen(&rows), [4, 2]);
    }

    #[test]
    fn an_innermost_loop_leaves_the_place_to_one_around_it_that_needs_a_look() {
        let rows =
            [(None, 100, None), (Some(0), 90, Some(Review)), (Some(1), 88, Some(Parallelize))];
        assert_eq!(chosen(&rows), [1]);
    }

    #[test]
    fn a_loop_that_only_drives_a_nest_leaves_the_place_to_it() {
        let rows = [
            (None, 100, None),
            (Some(0), 100, Some(Restructure)),
            (Some(1), 95, None),
            (Some(2), 95, Some(Restructure)),
            (Some(3), 94, Some(Restructure)),
        ];
        assert_eq!(chosen(&rows), [3]);
    }
}
