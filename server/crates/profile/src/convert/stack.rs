//! A sample's stack, once each frame is known to be the user's or a library's.

use std::rc::Rc;

use crate::library::PoolRole;

pub enum AttributedFrame {
    User(UserFrame),
    Library(LibraryFrame),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserFrame {
    /// This and the loops are indices into the profile's items.
    pub function: usize,
    /// From the outermost in.
    pub loops: Rc<[usize]>,
    /// The file and the line.
    pub line: Option<(usize, u32)>,
}

pub struct LibraryFrame {
    pub name: String,
    pub is_inlined: bool,
    pub has_category: bool,
    pub role: Option<PoolRole>,
}

#[derive(Default)]
pub struct Stack<'a> {
    pub frames: Vec<UserFrame>,
    /// The library frames below the last of the user's.
    tail: Vec<&'a LibraryFrame>,
    /// How many of the user's frames stand above the first that belongs to a thread pool.
    pub pool_depth: Option<usize>,
}

impl<'a> Stack<'a> {
    pub fn of(attributed: impl Iterator<Item = &'a AttributedFrame>) -> Self {
        let mut stack = Self::default();
        for frame in attributed {
            match frame {
                AttributedFrame::User(frame) => {
                    stack.frames.push(frame.clone());
                    stack.tail.clear();
                }
                AttributedFrame::Library(frame) => {
                    stack.pool_depth = stack.pool_depth.or(frame.role.map(|_| stack.frames.len()));
                    stack.tail.push(frame);
                }
            }
        }
        stack
    }

    pub fn is_idle(&self) -> bool {
        self.tail.iter().rev().find_map(|frame| frame.role) == Some(PoolRole::Scheduler)
    }

    /// The first library function whose name says what the time went on. Failing that, the one
    /// that the user called or, with no caller of the user's, the one that was running. Inlined
    /// accessors and iterators are the user's own arithmetic in all but name.
    pub fn callee(&self) -> Option<&'a str> {
        let plain = if self.frames.is_empty() { self.tail.last() } else { self.tail.first() };
        let plain = plain.filter(|_| self.tail.iter().any(|frame| !frame.is_inlined));
        self.tail.iter().find(|frame| frame.has_category).or(plain).map(|frame| &*frame.name)
    }
}
