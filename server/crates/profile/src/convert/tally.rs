//! Adds up time by item, by line and by call path. Its size does not grow with the run's length.

use std::collections::BTreeMap;

use looplens_source::SourceFile;
use rustc_hash::FxHashMap;

use super::stack::UserFrame;
use crate::follow::line_hashes;
use crate::stored::{CallNode, File, Item, ItemKind, Line, Nanos, TextExtent, Times, VectorUse};

#[derive(Default)]
pub struct Tally {
    pub times: Times,
    items: FxHashMap<(ItemKind, String, Option<TextExtent>), usize>,
    unparsed: FxHashMap<(usize, String), usize>,
    children: FxHashMap<(Option<usize>, usize), usize>,
    lines: BTreeMap<(usize, u32), Line>,
    /// The time that each loop spent in each kind of machine code.
    vectors: BTreeMap<usize, FxHashMap<VectorUse, Nanos>>,
}

/// The user's frames, with an item that may stand above them and one that may stand below.
pub struct ChargedPath<'a> {
    pub root: Option<usize>,
    pub frames: &'a [UserFrame],
    pub library: Option<usize>,
}

/// The total time of each item and of each line.
pub struct Totals {
    pub items: Vec<Nanos>,
    pub lines: BTreeMap<(usize, u32), Nanos>,
}

impl Totals {
    pub fn since(mut self, earlier: &Self) -> Self {
        self.items.iter_mut().zip(&earlier.items).for_each(|(now, then)| *now -= then);
        self.lines.iter_mut().for_each(|(line, now)| *now -= earlier.lines.get(line).unwrap_or(&0));
        self
    }
}

impl Tally {
    pub fn totals(&self) -> Totals {
        let items = self.times.items.iter().map(|item| item.total).collect();
        Totals { items, lines: self.lines.iter().map(|(at, line)| (*at, line.total)).collect() }
    }

    pub fn file(&mut self, source: &SourceFile) -> usize {
        let files = &mut self.times.files;
        files.iter().position(|file| file.path == source.path()).unwrap_or_else(|| {
            files.push(File {
                path: source.path().to_owned(),
                line_hashes: line_hashes(source),
                lines: Vec::new(),
            });
            files.len() - 1
        })
    }

    pub fn item(
        &mut self,
        kind: ItemKind,
        name: &str,
        extent: Option<TextExtent>,
        function: Option<usize>,
    ) -> usize {
        let items = &mut self.times.items;
        *self.items.entry((kind, name.to_owned(), extent)).or_insert_with(|| {
            items.push(Item { extent, function, ..Item::new(kind, name) });
            items.len() - 1
        })
    }

    /// A function that the outline lacks. It is shown where it was first sampled.
    pub fn unparsed_function(&mut self, name: &str, extent: TextExtent) -> usize {
        let key = (extent.file, name.to_owned());
        if let Some(item) = self.unparsed.get(&key) {
            return *item;
        }
        let item = self.item(ItemKind::Function, name, Some(extent), None);
        self.unparsed.insert(key, item);
        item
    }

    /// An item counts once however often it is on the path. That folds recursion, and joins a
    /// closure or the outlined body of a parallel loop to the function that it is written in.
    pub fn charge(&mut self, path: ChargedPath, time: Nanos) {
        self.times.total += time;
        let own_code = path.frames.iter().flat_map(|f| [&f.function].into_iter().chain(&*f.loops));
        let mut parent = None;
        for item in distinct(path.root.iter().chain(own_code).chain(&path.library).copied()) {
            self.times.items[item].total += time;
            let node = self.node(parent, item);
            self.times.nodes[node].total += time;
            parent = Some(node);
        }
        for line in distinct(path.frames.iter().filter_map(|frame| frame.line)) {
            self.line(line).total += time;
        }

        let leaf = path.frames.last();
        let owners = [
            leaf.map(|frame| frame.function).or(path.root),
            leaf.and_then(|frame| frame.loops.last().copied()),
            path.library,
        ];
        for item in owners.into_iter().flatten() {
            self.times.items[item].own += time;
        }
        if let Some(line) = leaf.and_then(|frame| frame.line) {
            self.line(line).own += time;
        }
    }

    pub fn charge_vectors(&mut self, in_loop: usize, vectors: VectorUse, time: Nanos) {
        *self.vectors.entry(in_loop).or_default().entry(vectors).or_default() += time;
    }

    fn node(&mut self, parent: Option<usize>, item: usize) -> usize {
        let nodes = &mut self.times.nodes;
        *self.children.entry((parent, item)).or_insert_with(|| {
            nodes.push(CallNode { item, parent, total: 0 });
            nodes.len() - 1
        })
    }

    fn line(&mut self, (file, line): (usize, u32)) -> &mut Line {
        self.lines.entry((file, line)).or_insert(Line { line, total: 0, own: 0 })
    }

    pub fn finish(mut self) -> Times {
        for ((file, _), line) in self.lines {
            self.times.files[file].lines.push(line);
        }
        for (item, kinds) in self.vectors {
            let item = &mut self.times.items[item];
            item.vectors =
                blend(&kinds).filter(|_| 2 * kinds.values().sum::<Nanos>() >= item.total);
        }
        self.times
    }
}

/// A loop's vector body and its scalar remainder count by their times.
fn blend(kinds: &FxHashMap<VectorUse, Nanos>) -> Option<VectorUse> {
    let packed = |(kind, time): (&VectorUse, &Nanos)| u64::from(kind.percent) * time;
    let percent = kinds.iter().map(packed).sum::<u64>().checked_div(kinds.values().sum())?;
    let (main, _) = kinds.iter().max_by_key(|kind| packed(*kind))?;
    Some(VectorUse { percent: percent as u8, ..*main })
}

fn distinct<T: PartialEq>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    seen
}
