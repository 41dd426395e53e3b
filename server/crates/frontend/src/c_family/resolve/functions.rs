//! Declares functions, joins definitions to declarations, and queues the bodies that are wanted.

use std::mem;

use looplens_ir::{Function, Linkage, Name};

use super::declarators::Declared;
use super::scopes::{Entity, NameScopeId, ScopeKind};
use super::signatures::{FunctionDecl, ParameterDecl, Special};
use super::{BodyContext, Resolver, SymbolTable};
use crate::c_family::headers::specialisation_of;
use crate::c_family::models::declarations::{Signature, signatures};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{AUTO, ClassId, DeclId, Kind, Type};

impl<'t> Resolver<'_, 't> {
    /// `template` holds the parameters of the template that it is.
    pub(super) fn function_definition(
        &mut self,
        node: CNode<'t>,
        template: Option<Vec<CNode<'t>>>,
    ) {
        let base = self.base_type(node);
        self.outside_function(|resolver| {
            let declared = resolver.declarator(base, node.field("declarator"));
            resolver.declare_function(node, &declared, template);
        });
    }

    pub(super) fn declare_function(
        &mut self,
        node: CNode<'t>,
        declared: &Declared<'t>,
        template: Option<Vec<CNode<'t>>>,
    ) {
        let Some((written, head)) = declared.name.zip(declared.function) else { return };
        let Some((home, inside)) = self.scopes_of_function(node, written) else { return };
        let mut decl =
            self.in_scope(inside, |it| it.signature(node, Some(head), declared.ty.clone()));
        decl.receiver = self[home].class().filter(|_| !node.says(&["static"]));
        if template.is_some() {
            let mut types = decl.parameters.iter().map(|it| &it.ty).chain([&decl.result]);
            decl.is_constrained |= types.any(Type::has_unknown) || self.has_constraints(node);
        }
        // With `auto` among its parameters, it is a template though it does not say so.
        let is_generic = decl.parameters.iter().any(|it| it.ty.contains(&|kind| *kind == AUTO));
        (decl.template, decl.home) = (template.or(is_generic.then(Vec::new)), home);
        if node.parent().is_some_and(|parent| parent.is(FriendDeclaration)) {
            (decl.is_friend, decl.offset) = (true, usize::MAX);
        }
        let (is_local, name) = (self.function().is_some(), written.simple_name());
        let Some(id) = self.enter_function(node, written, home, decl) else { return };
        self.headers[id.0].is_inline |=
            !self.file.is_cpp && node.says(&["inline", "__inline", "__inline__"]);
        // A declaration in a block hides the overloads outside it.
        if is_local && self[self.current].class().is_none() {
            let known = self.declared_functions(self.current, &name);
            self.bind(&name, Entity::Functions([known, vec![id]].concat()));
        }
        // What stands in a header or a template is lowered only if something calls it.
        let is_instance = |class: ClassId| self[class].instance_of.is_some();
        let in_template = self.enclosing(home).filter_map(|it| self[it].class()).any(is_instance);
        let is_exported = self.headers[id.0].linkage != Linkage::Internal;
        if node.field("body").is_some()
            && self[id].template.is_none()
            && !in_template
            && (is_exported || self.file.site(node).file == 0)
        {
            self.want(id);
        }
    }

    /// The scope that a function belongs to, and the one in which its signature is read.
    fn scopes_of_function(
        &mut self,
        node: CNode<'t>,
        name: CNode<'t>,
    ) -> Option<(NameScopeId, NameScopeId)> {
        let current = self.current;
        let Some(qualifier) = self.qualifier(name).0 else {
            let is_friend = node.parent().is_some_and(|parent| parent.is(FriendDeclaration));
            let is_home = |scope: &NameScopeId| {
                self[*scope].kind == ScopeKind::Namespace
                    || self[*scope].class().is_some() && !is_friend
            };
            return Some((self.enclosing(current).find(is_home).unwrap_or_default(), current));
        };
        let home = self.scope_of(&qualifier)?;
        let inside = self.new_scope(home, ScopeKind::Block);
        // A template's parameters stay in sight beside the members of the class.
        if self[current].kind == ScopeKind::Block {
            self.scope_mut(inside).names = self[current].names.clone();
        }
        Some((home, inside))
    }

    /// Declares the function of a lambda, whose captures are in the current scope.
    pub fn declare_lambda(&mut self, lambda: CNode<'t>) -> DeclId {
        let mut decl = self.signature(lambda, lambda.field("declarator"), AUTO.into());
        decl.template = decl.parameters.iter().any(|it| it.ty.is_deduced()).then(Vec::new);
        let name =
            self.function().map_or("lambda".into(), |it| format!("{}::lambda", self.name_of(it)));
        let site = self.file.site(lambda);
        self.add_decl(decl, Function { name: name.into(), site, ..Function::default() })
    }

    /// The next function whose body is wanted. Lowering one may make more of them wanted.
    pub fn next_wanted(&mut self) -> Option<DeclId> {
        self.attach_template_members();
        self.wanted.pop()
    }
}

impl<'t> SymbolTable<'t> {
    /// Adds a function to its scope, or merges it with its earlier declaration. `None` for a second
    /// definition, after which the name is not understood.
    fn enter_function(
        &mut self,
        node: CNode<'t>,
        written: CNode<'t>,
        home: NameScopeId,
        mut decl: FunctionDecl<'t>,
    ) -> Option<DeclId> {
        let (name, class) = (written.simple_name(), self[home].class());
        let is_doubtful = !self.file.is_reliable(written);
        let constructed = class.filter(|_| node.field("type").is_none() && !name.starts_with('~'));
        let known = match constructed {
            Some(class) => self[class].constructors.clone(),
            None => self.declared_functions(home, &name),
        };
        let is_same = |other: &DeclId| {
            !self.file.is_cpp
                || self[*other].home == home && has_same_signature(&self[*other], &decl)
        };
        if let Some(id) = known.iter().copied().find(is_same).filter(|_| !is_doubtful) {
            if decl.definition.is_some() && self[id].definition.is_some() {
                // They differ in a way that the key does not show, so no other unit may call either.
                let first = &mut self.headers[id.0];
                (first.linkage, first.has_unknown_callers) = (Linkage::Internal, true);
                self.poison(home, &name);
                return None;
            }
            merge(&mut self.decls[id.0], decl);
            return Some(id);
        }
        decl.is_of_c_library = self.is_of_c_library(&decl, &name);
        let mut inherited = self[home].imports.iter().filter_map(|base| self.member(*base, &name));
        decl.is_virtual |= class.is_some() && inherited.any(|named| self.is_virtual(&named));
        let mut header = self.header(node, &decl, home, &name);
        header.has_unknown_callers |= constructed.is_some() || is_doubtful;
        let destroyed = class.filter(|_| name.starts_with('~') && decl.special == Special::None);
        if let Some(class) = class.filter(|_| name.starts_with('~')) {
            self.class_mut(class).has_virtual_destructor |= decl.is_virtual;
        }
        let is_instance = class.is_some_and(|it| self[it].instance_of.is_some());
        decl.has_unknown_rivals = (is_instance || decl.template.is_some())
            && self.file.headers.is_replaced(&specialisation_of(&name));
        let id = self.add_decl(decl, header);
        match constructed {
            Some(class) => self.class_mut(class).constructors.push(id),
            None if is_doubtful => self.poison(home, &name),
            None if matches!(self[home].names.get(&*name), Some(Entity::Unknown)) => {}
            None => self.bind_in(home, &name, Entity::Functions([known, vec![id]].concat())),
        }
        if let Some(class) = destroyed {
            self.class_mut(class).destructor = Some(id);
        }
        Some(id)
    }

    /// In C++, a header gives such a function C's linkage although this declaration does not.
    fn is_of_c_library(&self, decl: &FunctionDecl, name: &str) -> bool {
        let is_global = decl.home == NameScopeId::GLOBAL
            || self.has_c_linkage && self[decl.home].class().is_none();
        let fits = |signature: Signature| {
            let is_alike = |letter, parameter: &ParameterDecl| match letter {
                'd' => parameter.ty.kind == Kind::Float(signature.float_bits),
                'i' => parameter.ty.is_integer() || matches!(parameter.ty.kind, Kind::Plain(_)),
                'p' => matches!(parameter.ty.kind, Kind::Pointer(_)),
                _ => !self.file.is_cpp,
            };
            let is_old_style = !self.file.is_cpp && decl.parameters.is_empty();
            signature.is_of_c() && (is_old_style || signature.takes(&decl.parameters, is_alike))
        };
        is_global && decl.template.is_none() && signatures(name, false).into_iter().any(fits)
    }

    pub(super) fn add_decl(&mut self, decl: FunctionDecl<'t>, header: Function) -> DeclId {
        self.headers.push(header);
        self.decls.push(decl);
        DeclId(self.decls.len() - 1)
    }

    fn header(&self, node: CNode, decl: &FunctionDecl, home: NameScopeId, name: &str) -> Function {
        let qualified = format!("{}{name}", self[home].prefix);
        let class = self[home].class().map(|class| &self[class]);
        let is_inline = self.file.is_cpp && node.says(&["inline", "constexpr"])
            || class.is_some_and(|it| node.field("body").is_some() || it.instance_of.is_some());
        let is_static = class.is_none() && node.says(&["static"]);
        let linkage = if is_inline || is_static || self[home].is_internal || decl.template.is_some()
        {
            Linkage::Internal
        } else if self.has_c_linkage && class.is_none()
            || decl.is_of_c_library
            || qualified == "main"
        {
            Linkage::External(name.into())
        } else {
            Linkage::External(self.mangle(&qualified, decl))
        };
        let is_called_unnamed =
            decl.is_virtual || name.starts_with("operator") || name.starts_with('~');
        Function {
            name: qualified.into(),
            site: self.file.site(node),
            linkage,
            is_weak: self.file.text.marks.weak.contains(name),
            owner: class.map(|class| class.name.clone()),
            has_unknown_callers: self.file.is_header() || is_called_unnamed,
            ..Function::default()
        }
    }

    /// A key that tells a function of C++ from its overloads, in every unit.
    fn mangle(&self, name: &str, decl: &FunctionDecl) -> Name {
        let keys = Vec::from_iter(decl.parameters.iter().map(|it| {
            self.identity(&it.ty.unqualified()) + if it.takes_expiring { "&" } else { "" }
        }));
        format!("{name}({}){:?}", keys.join(","), qualifiers(decl)).into()
    }

    /// The overloads that the scope itself declares.
    pub(super) fn declared_functions(&self, scope: NameScopeId, name: &str) -> Vec<DeclId> {
        match self[scope].names.get(name) {
            Some(Entity::Functions(decls)) => decls.clone(),
            _ => Vec::new(),
        }
    }

    pub(super) fn is_virtual(&self, named: &Entity) -> bool {
        matches!(named, Entity::Functions(all) if all.iter().any(|it| self[*it].is_virtual))
    }

    pub fn is_member(&self, id: DeclId) -> bool {
        self[self[id].home].class().is_some()
    }

    /// For an inline function or a template of C++, whose copies in all units share their statics.
    pub(super) fn shared_key(&self, id: DeclId) -> Option<Name> {
        let (decl, header) = (&self[id], &self.headers[id.0]);
        let is_static = !self.is_member(id) && decl.definition?.0.says(&["static"]);
        let is_own = is_static || self[decl.home].is_internal || !self.file.is_cpp;
        (header.linkage == Linkage::Internal && !is_own).then(|| self.mangle(&header.name, decl))
    }

    /// The linker knows it by this name alone.
    pub fn is_linked_as(&self, id: DeclId, name: &str) -> bool {
        matches!(&self.headers[id.0].linkage, Linkage::External(key) if &**key == name)
    }

    pub fn name_of(&self, id: DeclId) -> Name {
        self.headers[id.0].name.clone()
    }

    pub fn want(&mut self, id: DeclId) {
        self.decls[id.0].is_wanted = true;
        self.wanted.push(id);
    }

    pub fn take_address(&mut self, id: DeclId) {
        self.headers[id.0].has_unknown_callers = true;
        self.want(id);
    }

    /// Gives a function that returns `auto` the type that its body shows.
    pub fn set_result(&mut self, id: DeclId, result: Type) {
        self.decls[id.0].result = result;
    }

    /// The function whose body is being read.
    pub fn function(&self) -> Option<DeclId> {
        self.body.function
    }

    /// The class whose private members that function may name.
    pub fn enclosing_class(&self) -> Option<ClassId> {
        self.body.class
    }

    /// Begins the body of a function that is defined in `outer`. [`Self::leave_body`] takes the
    /// result.
    pub fn enter_body(&mut self, id: DeclId, outer: NameScopeId) -> (BodyContext, NameScopeId) {
        let class = self.enclosing(outer).find_map(|scope| self[scope].class());
        let scope = self.new_scope(outer, ScopeKind::Function);
        (mem::replace(&mut self.body, BodyContext { function: Some(id), class }), self.enter(scope))
    }

    pub fn leave_body(&mut self, before: (BodyContext, NameScopeId)) {
        (self.body, self.current) = before;
    }
}

/// What tells overloads apart, besides their parameters.
fn qualifiers(decl: &FunctionDecl) -> (bool, Option<bool>, bool) {
    (decl.is_const, decl.takes_expiring_object, decl.is_variadic)
}

fn has_same_signature(a: &FunctionDecl, b: &FunctionDecl) -> bool {
    let is_same = |(a, b): (&ParameterDecl, &ParameterDecl)| {
        a.ty.unqualified().is_identical(&b.ty.unqualified()) && a.takes_expiring == b.takes_expiring
    };
    let head = |it: &FunctionDecl| (it.parameters.len(), it.template.as_ref().map(Vec::len));
    head(a) == head(b)
        && qualifiers(a) == qualifiers(b)
        && a.parameters.iter().zip(&b.parameters).all(is_same)
}

/// Adds what a later declaration or a definition says to the first declaration.
fn merge<'t>(known: &mut FunctionDecl<'t>, mut later: FunctionDecl<'t>) {
    for (own, first) in later.parameters.iter_mut().zip(&mut known.parameters) {
        own.default = own.default.or(first.default);
        first.default = own.default;
    }
    known.offset = known.offset.min(later.offset);
    known.is_friend |= later.is_friend;
    known.is_constrained |= later.is_constrained;
    if later.definition.is_some() {
        (known.parameters, known.definition, known.template) =
            (later.parameters, later.definition, later.template);
    }
    if later.special != Special::None {
        known.special = later.special;
    }
}
