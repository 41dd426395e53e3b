//! Lists the functions, globals and library models that the IR of each loop takes in, to be held
//! against what a compiler makes of the same code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use looplens_ir::{Expr, Linkage, Loop, Name, Node, Place, Site, Statement, Storage};
use looplens_source::Span;
use looplens_symbolic::program::{Func, Program};

use crate::lowered::{LoweredFile, loops_in, path_of, paths_of};

/// A line of a file.
pub type Line = (PathBuf, u32);

/// For a loop in a template, that of all its instantiations together.
#[derive(Debug, Default)]
pub struct Account {
    /// The functions that it calls at any depth, by the first lines of their definitions.
    pub followed: BTreeSet<(Line, Name)>,
    /// The calls whose callees can also be reached through a pointer or a table.
    pub resolved_calls: BTreeSet<Line>,
    pub globals: Vec<GlobalUse>,
    /// The names of the library models.
    pub models: BTreeSet<Name>,
}

#[derive(Debug, PartialEq)]
pub struct GlobalUse {
    pub name: Name,
    /// With its namespace, if other files can name it.
    pub key: Option<Name>,
    pub is_constant: bool,
    /// It is assigned to, or its address is taken.
    pub may_be_written: bool,
}

impl LoweredFile {
    /// The first file of each unit. In Rust, the models of the library come before it.
    pub fn roots(&self) -> Vec<PathBuf> {
        self.units.iter().filter_map(|unit| paths_of(unit).find(|it| it.is_file())).collect()
    }

    /// All files of all units.
    pub fn paths(&self) -> BTreeSet<PathBuf> {
        self.units.iter().flat_map(|unit| paths_of(unit)).collect()
    }

    /// One for each loop of the file, by its span.
    pub fn accounts(&self) -> BTreeMap<Span, Account> {
        let (program, mut all) = (&self.program(), BTreeMap::<Span, Account>::new());
        for (id, found) in loops_in(program.first_unit(), self.file) {
            let account = all.entry(found.site.span).or_default();
            Accountant { program, account, callees: Vec::new() }
                .add_loop(Func { unit: 0, id }, found);
        }
        all
    }
}

struct Accountant<'a, 'b> {
    program: &'a Program<'a>,
    account: &'b mut Account,
    callees: Vec<Func>,
}

impl Accountant<'_, '_> {
    fn add_loop(mut self, home: Func, found: &Loop) {
        let is_inside = |it: Site| it.file == found.site.file && found.site.span.encloses(it.span);
        // The range of a loop may be computed ahead of it, and a closure from outside be inlined into it.
        let mut lines = BTreeSet::new();
        Node::walk_block(self.program.body(home), &mut |node| {
            if site_of(node).is_some_and(is_inside) {
                node.walk(&mut |inner| {
                    self.add(home, inner);
                    lines.extend(site_of(inner).filter(|it| !is_inside(*it)).map(|it| it.line));
                });
            }
        });
        self.add_replaced_calls(home, &|site| is_inside(site) || lines.contains(&site.line));
        let mut seen = BTreeSet::new();
        while let Some(callee) = self.callees.pop() {
            if seen.insert(callee) {
                let function = self.program.function(callee);
                self.account
                    .followed
                    .insert((self.line(callee, function.site), function.name.clone()));
                Node::walk_block(self.program.body(callee), &mut |node| self.add(callee, node));
                self.add_replaced_calls(callee, &|_| true);
            }
        }
    }

    fn add(&mut self, func: Func, node: Node) {
        match node {
            Node::Statement(Statement::Call(call)) => {
                let callee = self.program.callee(func.unit, call.callee);
                if callee.is_some_and(|it| self.program.function(it).has_unknown_callers) {
                    self.account.resolved_calls.insert(self.line(func, call.site));
                }
                self.callees.extend(callee);
            }
            Node::Statement(
                Statement::Assign { target, .. } | Statement::Accumulate { target, .. },
            ) => self.add_global(func, &target.place, true),
            Node::Statement(Statement::Loop(nested)) => {
                nested.counter.iter().for_each(|it| self.add_global(func, &it.variable.place, true))
            }
            Node::Expr(Expr::AddressOf(place)) => self.add_global(func, place, true),
            Node::Place(place @ Place::Variable(_)) => self.add_global(func, place, false),
            _ => {}
        }
    }

    fn add_global(&mut self, func: Func, place: &Place, may_be_written: bool) {
        let Some(id) = place.variable() else { return };
        let variable = self.program.unit(func.unit).variable(id);
        let key = match &variable.storage {
            Storage::Static(Linkage::External(key)) => Some(key.clone()),
            Storage::Static(Linkage::Internal) => None,
            Storage::Automatic | Storage::Temporary => return,
        };
        let used = GlobalUse {
            name: variable.name.clone(),
            key,
            is_constant: variable.is_constant,
            may_be_written,
        };
        if self.account.globals.contains(&used) {
            return;
        }
        self.account.globals.push(used);
        // A compiler goes straight to what a reference or a constant pointer was bound to.
        if variable.is_reference || variable.is_constant {
            let binds = |it: &&Statement| matches!(it, Statement::Assign { target, .. } if target.place.variable() == Some(id));
            for binding in self.program.unit(func.unit).initializers().iter().filter(binds) {
                Node::Statement(binding).walk(&mut |node| {
                    if let Node::Expr(Expr::AddressOf(target)) = node {
                        self.add_global(func, target, true);
                    }
                });
            }
        }
    }

    /// The calls that left no trace in the IR, as a model or the callee's body stands for them.
    fn add_replaced_calls(&mut self, func: Func, is_counted: &dyn Fn(Site) -> bool) {
        let all = self.program.unit(func.unit).models.iter();
        let used = all.filter(|it| it.caller == Some(func.id) && is_counted(it.site));
        self.account.models.extend(used.map(|it| it.model.clone()));
        for call in self.program.function(func).inlined.iter().filter(|it| is_counted(it.site)) {
            self.account.followed.insert((self.line(func, call.definition), call.callee.clone()));
            self.account.resolved_calls.insert(self.line(func, call.site));
        }
    }

    fn line(&self, func: Func, site: Site) -> Line {
        (path_of(self.program.unit(func.unit), site.file), site.line)
    }
}

fn site_of(node: Node) -> Option<Site> {
    match node {
        Node::Statement(Statement::Loop(found)) => Some(found.site),
        Node::Statement(Statement::Call(call)) => Some(call.site),
        Node::Statement(Statement::Assign { site, .. }) => Some(*site),
        Node::Expr(Expr::Load(access)) => Some(access.site),
        _ => None,
    }
}
