//! Numbers each call path from the loop, and each instruction on one.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// Deeper calls share their caller's path.
const MAX_DEPTH: usize = 24;

/// A multiplication is enough for keys that no adversary picks.
#[derive(Default)]
pub struct Mix(u64);

impl Hasher for Mix {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64(u64::from(*byte)));
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub type Map<K, V> = HashMap<K, V, BuildHasherDefault<Mix>>;

/// A site is an instruction with the site of the call that led to it. Site 0 is the loop itself.
pub struct Paths {
    sites: Vec<(u32, u32)>,
    numbers: Map<(u32, u32), u32>,
    /// For each instruction, the caller that it last had and its site under that one.
    recent: Vec<(u32, u32)>,
    /// The calls in progress: the stack pointer before each, and the caller to go back to.
    stack: Vec<(u64, u32)>,
    caller: u32,
}

impl Default for Paths {
    fn default() -> Self {
        let (sites, recent) = (vec![(0, 0)], Vec::new());
        Self { sites, numbers: Map::default(), recent, stack: Vec::new(), caller: 0 }
    }
}

impl Paths {
    pub fn allow_instructions(&mut self, highest: u32) {
        self.recent.resize(self.recent.len().max(highest as usize + 1), (u32::MAX, 0));
    }

    /// The site of the call in progress.
    pub fn caller(&self) -> u32 {
        self.caller
    }

    #[inline(always)]
    pub fn recent_site(&self, instruction: u32) -> Option<u32> {
        let (caller, site) = *self.recent.get(instruction as usize)?;
        (caller == self.caller).then_some(site)
    }

    #[inline(always)]
    pub fn site(&mut self, instruction: u32) -> u32 {
        self.recent_site(instruction).unwrap_or_else(|| self.number(instruction))
    }

    #[inline(never)]
    fn number(&mut self, instruction: u32) -> u32 {
        let key = (self.caller, instruction);
        let site = match self.numbers.get(&key) {
            Some(site) => *site,
            None => {
                let site = self.folded(instruction).unwrap_or_else(|| {
                    self.sites.push(key);
                    self.sites.len() as u32 - 1
                });
                self.numbers.insert(key, site);
                site
            }
        };
        self.recent[instruction as usize] = (self.caller, site);
        site
    }

    /// A recursive call takes the site of its first round, so that paths stay few.
    fn folded(&self, instruction: u32) -> Option<u32> {
        let repeated =
            self.chain(self.caller).find(|site| self.sites[*site as usize].1 == instruction);
        repeated.or_else(|| self.chain(self.caller).nth(MAX_DEPTH).map(|_| self.caller))
    }

    fn chain(&self, site: u32) -> impl Iterator<Item = u32> {
        let callers = std::iter::successors(Some(site), |site| Some(self.sites[*site as usize].0));
        callers.take_while(|site| *site != 0)
    }

    pub fn call(&mut self, instruction: u32, stack_pointer: u64) {
        self.unwind(stack_pointer);
        self.stack.push((stack_pointer, self.caller));
        self.caller = self.site(instruction);
    }

    /// Ends the calls that a stack pointer this high has left, by a return or by any other way.
    pub fn unwind(&mut self, stack_pointer: u64) {
        while let Some((_, caller)) = self.stack.pop_if(|(before, _)| *before <= stack_pointer) {
            self.caller = caller;
        }
    }

    /// The instructions of the calls, the outermost first, and then the site's own.
    pub fn instructions(&self, site: u32) -> Vec<u32> {
        let mut path: Vec<_> = self.chain(site).map(|site| self.sites[site as usize].1).collect();
        path.reverse();
        path
    }
}
