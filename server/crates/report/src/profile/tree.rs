//! The stored call tree, walked downwards.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use looplens_profile::{Category, ItemKind, Nanos, Times};

use super::types::CallTreeNode;

pub struct Tree<'a> {
    pub times: &'a Times,
    /// The largest first, like the roots.
    pub children: Vec<Vec<usize>>,
    pub roots: Vec<usize>,
}

impl<'a> Tree<'a> {
    pub fn new(times: &'a Times) -> Self {
        let mut tree = Self { times, children: vec![Vec::new(); times.nodes.len()], roots: vec![] };
        let mut by_time: Vec<_> = (0..times.nodes.len()).collect();
        by_time.sort_by_key(|node| Reverse(times.nodes[*node].total));
        for node in by_time {
            times.nodes[node].parent.map_or(&mut tree.roots, |p| &mut tree.children[p]).push(node);
        }
        tree
    }

    /// These nodes and all below them, in pre-order.
    pub fn below(&self, tops: &[usize]) -> impl Iterator<Item = usize> + use<'_> {
        let mut pending: Vec<_> = tops.iter().rev().copied().collect();
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(self.children[node].iter().rev());
            Some(node)
        })
    }

    /// A node, its parent, and so on.
    pub fn upwards(&self, node: usize) -> impl Iterator<Item = usize> + use<'_> {
        std::iter::successors(Some(node), |node| self.times.nodes[*node].parent)
    }

    pub fn item(&self, node: usize) -> &'a looplens_profile::Item {
        &self.times.items[self.times.nodes[node].item]
    }

    /// The time at a node and in none of its children.
    pub fn own(&self, node: usize) -> Nanos {
        let nodes = &self.times.nodes;
        nodes[node].total.saturating_sub(self.children[node].iter().map(|c| nodes[*c].total).sum())
    }

    /// `rank` gives each stored item's index in the view.
    pub fn view(&self, rank: &[usize]) -> Vec<CallTreeNode> {
        let mut position = vec![0; self.children.len()];
        let in_order = self.below(&self.roots).enumerate().map(|(index, node)| {
            position[node] = index;
            let stored = self.times.nodes[node];
            CallTreeNode {
                item: rank[stored.item],
                parent: stored.parent.map(|parent| position[parent]),
                total_percent: self.times.percent(stored.total),
                self_percent: self.times.percent(self.own(node)),
            }
        });
        in_order.collect()
    }

    /// The library time below some nodes, the largest kind first, each with its largest function.
    pub fn library_time(&self, tops: &[usize]) -> Vec<(Option<Category>, Nanos, &'a str)> {
        let mut kinds = BTreeMap::new();
        for node in self.below(tops).filter(|node| self.item(*node).kind == ItemKind::Library) {
            let (name, time) = (&*self.item(node).name, self.times.nodes[node].total);
            let (sum, largest) = kinds.entry(Category::of(name)).or_insert((0, (0, name)));
            (*sum, *largest) = (*sum + time, (*largest).max((time, name)));
        }
        let mut kinds: Vec<_> =
            kinds.into_iter().map(|(kind, (sum, (_, name)))| (kind, sum, name)).collect();
        kinds.sort_by_key(|(_, sum, _)| Reverse(*sum));
        kinds
    }
}
