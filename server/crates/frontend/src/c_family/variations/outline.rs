//! A file as the preprocessor sees it: text, directives, and groups of conditional branches.

use std::ops::Range;
use std::sync::Arc;

use looplens_source::c_text::{Token, tokens};
use looplens_source::{SourceFile, Span};

use super::words::{Word, inside, lists, words};

/// Groups that are nested deeper than this make their file irregular.
const MAX_NESTING: usize = 64;

pub struct Outline {
    pub source: Arc<SourceFile>,
    pub items: Vec<Item>,
    /// Its lines cannot be found in the output, as after a `#line`.
    pub is_irregular: bool,
}

pub enum Item {
    Text(Span),
    Directive(Directive),
    Group(Vec<Branch>),
}

pub struct Directive {
    pub keyword: Word,
    /// What follows the keyword.
    pub words: Vec<Word>,
    pub span: Span,
    pub lines: Range<u32>,
}

pub struct Branch {
    pub head: Directive,
    pub items: Vec<Item>,
    /// Those between its directive and the next of the group.
    pub lines: Range<u32>,
}

impl Outline {
    pub fn of(source: Arc<SourceFile>) -> Self {
        let (mut open, mut items, mut too_deep) = (Vec::<Vec<Branch>>::new(), Vec::new(), 0);
        let mut is_irregular = false;
        for (token, span) in tokens(source.bytes()) {
            if token != Token::Directive {
                let list = innermost(&mut open, &mut items);
                match list.last_mut() {
                    Some(Item::Text(text)) => text.end = span.end,
                    _ => list.push(Item::Text(span)),
                }
                continue;
            }
            let head = Directive::of(&source, span);
            let (keyword, lines) = (head.keyword.clone(), head.lines.clone());
            let branch = |head| Branch { head, items: Vec::new(), lines: lines.end..lines.end };
            let opens = lists("if ifdef ifndef", &keyword);
            is_irregular |= &*keyword == "line" || keyword.parse::<u32>().is_ok() || too_deep > 0;
            if too_deep > 0 || opens && open.len() == MAX_NESTING {
                too_deep += i32::from(opens) - i32::from(&*keyword == "endif");
            } else if opens {
                open.push(vec![branch(head)]);
            } else if lists("elif elifdef elifndef else endif", &keyword) {
                let Some(mut group) = open.pop() else { continue };
                group.last_mut().into_iter().for_each(|last| last.lines.end = lines.start);
                if &*keyword == "endif" {
                    innermost(&mut open, &mut items).push(Item::Group(group));
                } else {
                    group.push(branch(head));
                    open.push(group);
                }
            } else {
                innermost(&mut open, &mut items).push(Item::Directive(head));
            }
        }
        Self { source, items, is_irregular }
    }

    /// The macro of the include guard, with what that guards.
    pub fn guarded(&self) -> Option<(&Word, &[Item])> {
        let mut items = self.items.iter().filter(|item| !item.is_pragma());
        let (Some(Item::Group(group)), None) = (items.next(), items.next()) else { return None };
        let [branch] = &group[..] else { return None };
        let guard = branch.defaulted()?;
        // `#ifndef N`, `#define N 100` gives a default, and guards nothing.
        let value = branch.definition_of(guard)?;
        let is_bare = value.is_empty() || branch.items.len() > 1 && value == ["1".into()];
        is_bare.then_some((guard, &branch.items[..]))
    }

    pub fn says_once(&self) -> bool {
        self.items.iter().any(|item| {
            matches!(item, Item::Directive(it) if item.is_pragma() && it.words == ["once".into()])
        })
    }
}

fn innermost<'i>(open: &'i mut [Vec<Branch>], top: &'i mut Vec<Item>) -> &'i mut Vec<Item> {
    open.last_mut().and_then(|group| group.last_mut()).map_or(top, |branch| &mut branch.items)
}

impl Branch {
    /// The macro that it defines because it is not defined yet.
    pub fn defaulted(&self) -> Option<&Word> {
        let tested = Vec::from_iter(self.head.words.iter().filter(|it| !lists("( )", it)));
        let name = match (&*self.head.keyword, &tested[..]) {
            ("ifndef", [name]) => *name,
            ("if", [not, defined, name]) if (&***not, &***defined) == ("!", "defined") => *name,
            _ => return None,
        };
        self.definition_of(name).map(|_| name)
    }

    fn definition_of(&self, name: &Word) -> Option<&[Word]> {
        self.items.iter().find_map(|item| match item {
            Item::Directive(it) if &*it.keyword == "define" => {
                it.words.strip_prefix(std::slice::from_ref(name))
            }
            _ => None,
        })
    }
}

impl Item {
    fn is_pragma(&self) -> bool {
        matches!(self, Self::Directive(it) if &*it.keyword == "pragma")
    }
}

impl Directive {
    fn of(source: &SourceFile, span: Span) -> Self {
        let mut words = words(&inside(source.slice(span)));
        let keyword = if words.is_empty() { "".into() } else { words.remove(0) };
        let lines = source.position(span.start).line..source.position(span.end).line + 1;
        Self { keyword, words, span, lines }
    }
}
