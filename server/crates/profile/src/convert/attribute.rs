//! Maps each frame of an address to the user's function and loops, or to a library.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use looplens_source::Position;
use rustc_hash::FxHashMap;

use super::stack::{AttributedFrame, LibraryFrame, UserFrame};
use super::tally::Tally;
use crate::library::Category;
use crate::library::{PoolRole, is_named, is_standard};
use crate::outline::{Outline, Outlines};
use crate::sample::{Code, Origin, SourceFrame};
use crate::stored::{ItemKind, TextExtent};

pub struct Attributor<'a> {
    sources: &'a mut dyn Outlines,
    files: FxHashMap<PathBuf, Option<(usize, Rc<Outline>)>>,
    /// Holding the code keeps its address from being used again.
    attributed: FxHashMap<*const Code, (Arc<Code>, Rc<[AttributedFrame]>)>,
}

impl<'a> Attributor<'a> {
    pub fn new(sources: &'a mut dyn Outlines) -> Self {
        Self { sources, files: FxHashMap::default(), attributed: FxHashMap::default() }
    }

    pub fn frames_at(&mut self, code: &Arc<Code>, tally: &mut Tally) -> Rc<[AttributedFrame]> {
        if let Some((_, attributed)) = self.attributed.get(&Arc::as_ptr(code)) {
            return attributed.clone();
        }
        let attributed: Rc<[AttributedFrame]> =
            code.frames.iter().map(|f| self.attribute(code, f, tally)).collect();
        self.attributed.insert(Arc::as_ptr(code), (code.clone(), attributed.clone()));
        attributed
    }

    fn attribute(
        &mut self,
        code: &Code,
        frame: &SourceFrame,
        tally: &mut Tally,
    ) -> AttributedFrame {
        if let Some((file, outline)) = frame.file.as_ref().and_then(|path| self.file(path, tally)) {
            return AttributedFrame::User(user_frame(frame, file, &outline, tally));
        }
        if code.origin == Origin::WithoutLines && !is_standard(&frame.function) {
            let function = tally.item(ItemKind::Function, &frame.function, None, None);
            return AttributedFrame::User(UserFrame { function, loops: Rc::default(), line: None });
        }
        let name = if frame.function.is_empty() { &code.binary } else { &frame.function };
        let file = frame.file.as_deref().unwrap_or(Path::new("")).to_string_lossy();
        AttributedFrame::Library(LibraryFrame {
            name: name.clone(),
            is_inlined: !std::ptr::eq(frame, &code.frames[0]),
            has_category: Category::of(name).is_some(),
            role: PoolRole::of(&code.binary, name, &file),
        })
    }

    fn file(&mut self, recorded: &Path, tally: &mut Tally) -> Option<(usize, Rc<Outline>)> {
        let load = || {
            let outline = self.sources.outline(recorded)?;
            Some((tally.file(&outline.source), Rc::new(outline)))
        };
        self.files.entry(recorded.to_owned()).or_insert_with(load).clone()
    }
}

fn user_frame(frame: &SourceFrame, file: usize, outline: &Outline, tally: &mut Tally) -> UserFrame {
    let (function, loops) = frame.position.map(|at| outline.regions_at(at)).unwrap_or_default();
    let is_namesake = |name: &str| is_named(&frame.function, name);
    let function = match function.or(outline.functions.iter().find(|f| is_namesake(&f.name))) {
        Some(found) => {
            tally.item(ItemKind::Function, &found.name, Some(outline.extent(file, found)), None)
        }
        None => {
            let line = frame.position.map_or(1, |position| position.line);
            let extent = TextExtent { file, start: Position { line, column: 1 }, end_line: line };
            tally.unparsed_function(&frame.function, extent)
        }
    };
    let loops = loops.into_iter().map(|found| {
        tally.item(ItemKind::Loop, &found.name, Some(outline.extent(file, found)), Some(function))
    });
    UserFrame { function, loops: loops.collect(), line: frame.position.map(|at| (file, at.line)) }
}
