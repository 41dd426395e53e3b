//! Chooses the level of each nest, through calls, at which threads gain most.

use std::collections::BTreeSet;

use looplens_profile::Times;

/// An outer loop holds up better on other inputs and machines, so it wins a close call.
const OUTER_BONUS: f64 = 1.05;
/// A call path with less of a loop's time does not make it nested.
const SLIGHT_SHARE: f64 = 0.02;

/// The indices into `items` of the loops of which one runs inside the other, both ways round.
pub fn nested_pairs(times: &Times, items: &[usize]) -> BTreeSet<(usize, usize)> {
    let mut pairs = BTreeSet::new();
    for node in times
        .nodes
        .iter()
        .filter(|it| it.total as f64 > SLIGHT_SHARE * times.items[it.item].total as f64)
    {
        let Some(inner) = index_of(items, node.item) else { continue };
        let above = std::iter::successors(node.parent, |parent| times.nodes[*parent].parent);
        let outer = above.filter_map(|parent| index_of(items, times.nodes[parent].item));
        pairs.extend(outer.flat_map(|outer| [(outer, inner), (inner, outer)]));
    }
    pairs
}

/// `gains` has the time that each of `items` would save, the largest first.
pub fn choose(
    times: &Times,
    items: &[usize],
    gains: &[f64],
    nested: &BTreeSet<(usize, usize)>,
) -> Vec<usize> {
    let nodes = &times.nodes;
    let own = |node: usize| {
        let share = nodes[node].total as f64 / times.items[nodes[node].item].total as f64;
        index_of(items, nodes[node].item).map_or(0.0, |index| gains[index] * share)
    };
    let mut below = vec![0.0; nodes.len()];
    for node in (0..nodes.len()).rev() {
        let best = own(node).max(below[node]);
        nodes[node].parent.inspect(|parent| below[*parent] += best);
    }
    let (mut is_taken, mut winners) = (vec![false; nodes.len()], BTreeSet::new());
    for node in 0..nodes.len() {
        is_taken[node] = nodes[node].parent.is_some_and(|parent| is_taken[parent]);
        if !is_taken[node] && own(node) * OUTER_BONUS > below[node] {
            is_taken[node] = true;
            winners.extend(index_of(items, nodes[node].item));
        }
    }
    // A loop may have won on one call path, and lie inside a winner on another.
    let mut chosen: Vec<usize> = Vec::new();
    for winner in winners {
        if chosen.iter().all(|other| !nested.contains(&(*other, winner))) {
            chosen.push(winner);
        }
    }
    chosen
}

fn index_of(items: &[usize], item: usize) -> Option<usize> {
    items.iter().position(|known| *known == item)
}

#[cfg(test)]
mod tests {
    use looplens_profile::{CallNode, Item, ItemKind};

    use super::*;

    /// One loop with two inside it.
    fn chosen(gains: [f64; 3]) -> Vec<usize> {
        let mut times = Times::default();
        for (item, (parent, total)) in
            [(None, 100), (Some(0), 50), (Some(0), 50)].into_iter().enumerate()
        {
            times.items.push(Item { total, ..Item::new(ItemKind::Loop, "") });
            times.nodes.push(CallNode { item, parent, total });
        }
        choose(&times, &[0, 1, 2], &gains, &nested_pairs(&times, &[0, 1, 2]))
    }

    #[test]
    fn two_inner_loops_win_only_if_together_they_clearly_gain_more() {
        assert_eq!(chosen([0.3, 0.25, 0.25]), [1, 2]);
        assert_eq!(chosen([0.49, 0.25, 0.25]), [0]);
        assert_eq!(chosen([0.0, 0.25, 0.0]), [1]);
    }
}
