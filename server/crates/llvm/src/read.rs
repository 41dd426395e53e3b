//! Reads a module: its debug information, and then its globals and functions.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::body;
use crate::module::{Action, Kind, Linkage, Location, Module, Origin, Step};
use crate::text::{debug_node, field, globals, take_name, unescape};

/// Scopes and inlined calls nest no deeper, unless the text is damaged.
const MAX_DEPTH: usize = 256;

/// The nodes that say where code stands, by their numbers.
struct DebugInfo<'a> {
    fields: FxHashMap<&'a str, &'a str>,
    files: FxHashMap<&'a str, Rc<PathBuf>>,
}

impl Module {
    /// What is not understood is passed over. `locate` gives the path by which a file is to be known.
    pub fn read(text: &str, locate: &dyn Fn(&Path) -> PathBuf) -> Self {
        let (mut module, debug) = (Self::default(), DebugInfo::read(text, locate));
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if line.starts_with('@') {
                module.add_global(line);
            } else if let (true, Some(name)) = (line.starts_with("define "), globals(line).next()) {
                let body = lines.by_ref().take_while(|line| *line != "}");
                let actions = body::read(body, &mut module).into_iter();
                let steps = actions.map(|(action, line)| Step { action, at: debug.location(line) });
                module.add_function(name, steps.collect(), linkage(line), debug.origin(line));
            }
        }
        module
    }

    fn add_function(
        &mut self,
        name: &str,
        steps: Vec<Step>,
        linkage: Linkage,
        origin: Option<Origin>,
    ) {
        let at = self.intern(name);
        let mut files = Vec::from_iter(steps.iter().flat_map(|step| &step.at).map(|it| &it.file));
        files.dedup_by(|one, other| Rc::ptr_eq(one, other));
        for file in files {
            let functions = self.by_file.entry(file.clone()).or_default();
            functions.extend((functions.last() != Some(&at)).then_some(at));
        }
        let symbol = &mut self.symbols[at];
        (symbol.steps, symbol.linkage, symbol.origin) = (steps, linkage, origin);
    }

    fn add_global(&mut self, line: &str) {
        let (name, rest) = take_name(&line[1..]);
        let kind = rest.split(' ').find_map(|word| match word {
            "global" => Some(Kind::Variable),
            "constant" => Some(Kind::Constant),
            "alias" | "ifunc" => Some(Kind::Alias),
            _ => None,
        });
        let step = |named| Step { action: Action::Name(self.intern(named)), at: None };
        let steps = globals(rest).map(step).collect();
        let at = self.intern(name);
        let symbol = &mut self.symbols[at];
        (symbol.linkage, symbol.steps) = (linkage(rest), steps);
        symbol.kind = kind.unwrap_or(Kind::Variable);
    }
}

/// It is the first word after `define` or `=`.
fn linkage(line: &str) -> Linkage {
    match line.split_whitespace().nth(1).unwrap_or_default() {
        "private" | "internal" => Linkage::Internal,
        "external" | "extern_weak" => Linkage::Declared,
        "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" | "available_externally" => {
            Linkage::Weak
        }
        _ => Linkage::Strong,
    }
}

impl<'a> DebugInfo<'a> {
    fn read(text: &'a str, locate: &dyn Fn(&Path) -> PathBuf) -> Self {
        let mut info = Self { fields: FxHashMap::default(), files: FxHashMap::default() };
        let nodes = text.lines().filter_map(|line| line.strip_prefix('!')?.split_once(" = "));
        for (number, node) in nodes {
            match node.trim_start_matches("distinct ").split_once('(') {
                Some(("!DIFile", fields)) => {
                    let part = |name| unescape(field(fields, name).unwrap_or_default());
                    let path = Path::new(&part("directory")).join(part("filename"));
                    info.files.insert(number, Rc::new(locate(&path)));
                }
                Some((_, fields)) => drop(info.fields.insert(number, fields)),
                None => {}
            }
        }
        info
    }

    fn linked(&self, fields: &str, name: &str) -> Option<&'a str> {
        self.fields.get(field(fields, name)?).copied()
    }

    fn location(&self, instruction: &str) -> Option<Location> {
        let own = self.fields.get(debug_node(instruction)?).copied();
        let calls = std::iter::successors(own, |inner| self.linked(inner, "inlinedAt"));
        let outermost = calls.take(MAX_DEPTH).last()?;
        self.place(outermost, self.linked(outermost, "scope")?)
    }

    fn origin(&self, definition: &str) -> Option<Origin> {
        let fields = self.fields.get(debug_node(definition)?)?;
        let is_artificial = fields.contains("DIFlagArtificial") || fields.contains("DIFlagThunk");
        Some(Origin { at: self.place(fields, fields)?, is_artificial })
    }

    fn place(&self, fields: &str, scope: &str) -> Option<Location> {
        let number = |name| field(fields, name).and_then(|it| it.parse().ok()).unwrap_or(0);
        let file = self.files.get(field(scope, "file")?)?.clone();
        Some(Location { file, line: number("line"), column: number("column") })
    }
}
