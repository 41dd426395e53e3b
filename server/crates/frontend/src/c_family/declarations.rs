//! Declarations of variables, types and namespaces.

use looplens_ir::{Expr, Linkage, Node as IrNode, Place, Statement, Storage, Variable, VariableId};
use tree_sitter::Node;

use super::conversions::constant;
use super::declarators::Declared;
use super::emit::{Val, deref};
use super::library::is_packed_bit;
use super::scope::{Entity, ScopeKind};
use super::syntax::Syntax;
use super::types::{Kind, Type};
use super::{Lower, Lowerer, unsupported};

impl<'t> Lowerer<'t> {
    pub(super) fn top_level(&mut self, list: Node<'t>) {
        for node in list.parts() {
            self.note_thread_privates(node);
            if self
                .deeper(|lowerer| Ok(lowerer.any_declaration(node)))
                .is_ok_and(|is_understood| !is_understood)
            {
                self.opaque(node, "has a syntax error".to_owned());
            }
            // Nothing outside a function runs in place.
            self.initializers.append(&mut self.out);
        }
    }

    /// False if the node is no declaration.
    pub(super) fn any_declaration(&mut self, node: Node<'t>) -> bool {
        match node.kind() {
            "declaration" => self.declaration(node),
            "function_definition" => self.function_definition(node, None),
            "template_declaration" => self.template_declaration(node),
            "type_definition" | "alias_declaration" => self.alias(node),
            "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
                drop(self.specifier(node))
            }
            "namespace_definition" => self.namespace(node),
            "using_declaration" | "namespace_alias_definition" => self.using(node),
            "linkage_specification" => {
                let outer = std::mem::replace(&mut self.has_c_linkage, true);
                match node.field("body") {
                    Some(list) if list.kind() == "declaration_list" => self.top_level(list),
                    body => body.into_iter().for_each(|single| _ = self.any_declaration(single)),
                }
                self.has_c_linkage = outer;
            }
            "static_assert_declaration"
            | "concept_definition"
            | "attribute_declaration"
            | "access_specifier" => {}
            "expression_statement" => {
                return node.named_child_count() == 0 || self.misread_declaration(node).is_some();
            }
            _ => return false,
        }
        true
    }

    fn alias(&mut self, node: Node<'t>) {
        let is_sure =
            |lowerer: &Self, name: Node<'t>| lowerer.check_text(name).is_ok() && !node.has_error();
        if let Some((name, ty)) = node.field("name").zip(node.field("type")) {
            let entity = if is_sure(self, name) {
                Entity::Type(self.type_descriptor(ty))
            } else {
                Entity::Unknown
            };
            return self.bind(&self.spelling(name), entity);
        }
        let base = self.base_type(node);
        for declarator in node.fields("declarator") {
            let Declared { ty, name: Some(name), function, .. } =
                self.declarator(base.clone(), Some(declarator))
            else {
                continue;
            };
            if let Kind::Class(class) = ty.kind {
                self.name_class(class, &self.spelling(name));
            }
            let ty = if function.is_some() { Kind::Function.into() } else { ty };
            self.bind(
                &self.spelling(name),
                if is_sure(self, declarator) { Entity::Type(ty) } else { Entity::Unknown },
            );
        }
    }

    fn namespace(&mut self, node: Node<'t>) {
        let outer = self.current;
        let path = node.field("name").map(|name| self.spelling(name)).unwrap_or_default();
        for name in path.split("::").map(str::trim) {
            if let Some(Entity::Namespace(known)) = self.scope(self.current).names.get(name) {
                self.current = *known;
                continue;
            }
            let scope = self.new_scope(Some(self.current), ScopeKind::Namespace);
            if name.is_empty() || name == "std" || node.part("inline").is_some() {
                self.scope_mut(self.current).imports.push(scope);
            }
            // What a user adds to `std` must not hide the library.
            if name != "std" {
                self.bind(name, Entity::Namespace(scope));
            }
            self.scope_mut(scope).is_internal |= name.is_empty();
            if !name.is_empty() {
                self.scope_mut(scope).prefix += &format!("{name}::");
            }
            self.current = scope;
        }
        node.field("body").into_iter().for_each(|body| self.top_level(body));
        self.current = outer;
    }

    fn using(&mut self, node: Node<'t>) {
        let Some(path) = node.parts().pop() else { return };
        let is_directive = node.kind() == "using_declaration" && node.part("namespace").is_some();
        match (self.resolve(path), node.field("name")) {
            (Entity::Namespace(used), _) if is_directive => {
                self.scope_mut(self.current).imports.push(used)
            }
            _ if is_directive => {}
            (entity, alias) => {
                let name = self.simple_name(alias.unwrap_or(path));
                let entity = match (entity, self.scope(self.current).names.get(&*name)) {
                    (Entity::Functions(more), Some(Entity::Functions(known))) => {
                        Entity::Functions([&known[..], &more].concat())
                    }
                    // The library's functions and types are found last anyway.
                    (Entity::Library(_), _)
                        if alias.is_none() && !self.spelling(path).contains("chrono") =>
                    {
                        return;
                    }
                    (entity, _) => entity,
                };
                self.bind(&name, entity);
            }
        }
    }

    pub(super) fn declaration(&mut self, node: Node<'t>) {
        let base = self.base_type(node);
        for declarator in node.fields("declarator") {
            let mut declared = self.declarator(base.clone(), Some(declarator));
            declared.initializer =
                declared.initializer.or(node.field("value")).or(node.field("default_value"));
            declared.ty.is_const |= self.says(node, &["constexpr"]);
            if let Kind::Array(element, length @ None) = &mut declared.ty.kind {
                // A length that is written, but is no constant, stands.
                let mut layers =
                    std::iter::successors(Some(declarator), |it| it.inner_declarator());
                let is_open =
                    layers.any(|it| it.kind() == "array_declarator" && it.field("size").is_none());
                let list =
                    declared.initializer.filter(|it| is_open && self.check_text(*it).is_ok());
                *length = list.and_then(|list| listed_length(element, list));
            }
            if declared.function.is_some() {
                self.declare_function(node, &declared, None);
                continue;
            }
            if (node.has_error() || self.check_text(declarator).is_err())
                && declared.initializer.is_none_or(|value| self.check_text(value).is_ok())
            {
                declared.ty = Kind::Unknown(self.display(declarator)).into();
            }
            if self.frame.decl.is_none()
                || self
                    .says(node, &["static", "extern", "thread_local", "_Thread_local", "__thread"])
            {
                self.static_variable(node, declared);
            } else {
                self.local_variable(declarator, declared, None);
            }
        }
    }

    /// The grammar reads `double (*rows)[n] = p;` as an assignment to an element of a cast.
    pub(super) fn misread_declaration(&mut self, statement: Node<'t>) -> Option<()> {
        let whole = statement.named_child(0)?;
        let (mut head, mut lengths) = (
            whole
                .field("left")
                .filter(|_| whole.kind() == "assignment_expression")
                .unwrap_or(whole),
            Vec::new(),
        );
        while head.kind() == "subscript_expression" {
            lengths.push(head.field("indices")?.named_child(0)?);
            head = head.field("argument")?;
        }
        let (written, pointer) =
            (head.field("function")?, head.field("arguments")?.named_child(0)?);
        let name = pointer
            .field("argument")
            .filter(|name| name.kind() == "identifier" && pointer.part("*").is_some())?;
        let Entity::Type(mut ty) = self.resolve(written) else { return None };
        for length in lengths {
            ty = Kind::Array(ty.into(), self.array_length(length)).into();
        }
        let declared = Declared {
            ty: ty.pointer(),
            name: Some(name),
            function: None,
            is_restrict: false,
            initializer: whole.field("right"),
        };
        if self.frame.decl.is_some() {
            self.local_variable(whole, declared, None)
        } else {
            self.static_variable(whole, declared)
        }
        Some(())
    }

    pub(super) fn new_variable(
        &mut self,
        name: Node<'t>,
        ty: &Type,
        storage: Storage,
    ) -> VariableId {
        let mut extents = Vec::new();
        let mut inner = ty.referent();
        while let Kind::Array(element, length) = &inner.kind {
            extents.push(*length);
            inner = element;
        }
        let is_global = matches!(storage, Storage::Static(_)) && self.frame.decl.is_none();
        let prefix = if is_global { &self.scope(self.current).prefix } else { "" };
        self.unit.add_variable(Variable {
            name: format!("{prefix}{}", self.simple_name(name)).into(),
            site: self.site(name),
            ty: self.value_type(ty),
            is_reference: ty.is_reference(),
            is_constant: ty.is_reference()
                || ty.is_const && !ty.is_volatile && self.is_immutable(ty),
            is_copyable: self.is_copyable(ty.referent()),
            extents: extents.into_iter().collect::<Option<_>>().unwrap_or_default(),
            bytes: self.approximate_size(ty.referent(), 0),
            is_imported: false,
            ..Variable::new(storage)
        })
    }

    /// Declares a local, from its own initialiser or from `given`.
    pub(super) fn local_variable(
        &mut self,
        node: Node<'t>,
        mut declared: Declared<'t>,
        mut given: Option<Val>,
    ) {
        let Some(name) = declared.name else {
            return self.opaque(node, "has a syntax error".to_owned());
        };
        let is_binding = name.kind() == "structured_binding_declarator";
        if declared.ty.is_deduced() {
            given = given.or_else(|| {
                self.guarded(node, |lowerer| lowerer.sole_initializer(declared.initializer))
            });
            if given.as_ref().is_some_and(is_packed_bit) && !declared.ty.is_reference() {
                declared.ty = declared.ty.reference();
            }
            let deduced = given.as_ref().and_then(|value| self.deduce_auto(&declared.ty, value));
            declared.ty = deduced.unwrap_or_else(|| Kind::Unknown("auto".into()).into());
        }
        let id = self.new_variable(
            name,
            &declared.ty,
            if is_binding { Storage::Temporary } else { Storage::Automatic },
        );
        self.unit.variables[id.0 as usize].is_exclusive = declared.is_restrict;
        self.out.push(Statement::Declare(id));
        if is_binding {
            self.bind_members(name, id, &declared.ty);
        } else {
            self.bind(&self.spelling(name), Entity::Variable(id, declared.ty.clone(), None));
        }
        let object = self.at(name).place(Place::Variable(id), declared.ty.clone());
        let written = self.out.len();
        self.guarded(node, |lowerer| match given {
            Some(value) => lowerer.initialize_from(&object, value),
            None => lowerer.initialize(&object, declared.initializer),
        });
        if let [Statement::Assign { value, .. }] = &self.out[written..]
            && declared.ty.is_const
            && declared.ty.is_integer()
        {
            self.bind(
                &self.spelling(name),
                Entity::Variable(id, declared.ty.clone(), constant(value)),
            );
        }
        self.destroy_later(&object);
    }

    /// The one expression of `= e`, `(e)` or `{e}`.
    fn sole_initializer(&mut self, initializer: Option<Node<'t>>) -> Lower<Val> {
        match initializer
            .map(|node| if node.kind().ends_with("_list") { node.parts() } else { vec![node] })
            .as_deref()
        {
            Some([only]) => self.expression(*only),
            _ => unsupported("declares a variable whose type is not known"),
        }
    }

    /// `auto [x, y]`
    fn bind_members(&mut self, names: Node<'t>, id: VariableId, ty: &Type) {
        let at = self.at(names);
        let whole = if ty.is_reference() {
            deref(Expr::load(at.access(Place::Variable(id), self.value_type(ty))))
        } else {
            Place::Variable(id)
        };
        let members = self.members_of(&at.place(whole, ty.referent().clone())).unwrap_or_default();
        for (position, name) in names.parts().into_iter().enumerate() {
            let member = members
                .get(position)
                .and_then(|member| Some(Entity::Binding(member.place().ok()?, member.ty.clone())));
            self.bind(&self.spelling(name), member.unwrap_or(Entity::Unknown));
        }
    }

    /// A global, a static member or a static local.
    pub(super) fn static_variable(&mut self, node: Node<'t>, mut declared: Declared<'t>) {
        let Some(name) = declared.name else { return };
        let (qualifier, _) = self.qualifier(name);
        let home =
            qualifier.and_then(|qualifier| self.scope_of(&qualifier)).unwrap_or(self.current);
        let (simple, is_local) = (self.simple_name(name), self.frame.decl.is_some());
        if declared.ty.is_deduced() {
            let (_, value) = self.block(|lowerer| lowerer.sole_initializer(declared.initializer));
            declared.ty = value
                .ok()
                .and_then(|value| self.deduce_auto(&declared.ty, &value))
                .unwrap_or(Kind::Unknown("auto".into()).into());
        }
        let is_extern = self.says(node, &["extern"]);
        let known = if is_local && is_extern {
            self.member(Default::default(), &simple)
        } else {
            self.scope(home).names.get(&*simple).cloned()
        };
        let is_member = matches!(self.scope(home).kind, ScopeKind::Class(_));
        let id = match known {
            Some(Entity::Variable(id, ..)) => id,
            _ => {
                let is_private = is_local
                    || self.says(node, &["static"]) && !is_member
                    || self.is_cpp && declared.ty.is_const && !is_member;
                let key = format!(
                    "{}{simple}",
                    if self.has_c_linkage { "" } else { &self.scope(home).prefix }
                );
                let linkage = if is_private && !is_extern || self.scope(home).is_internal {
                    Linkage::Internal
                } else {
                    Linkage::External(key.into())
                };
                let id = self.new_variable(name, &declared.ty, Storage::Static(linkage));
                self.unit.variables[id.0 as usize].is_imported = true;
                id
            }
        };
        self.unit.variables[id.0 as usize].is_imported &=
            declared.initializer.is_none() && (is_extern || is_member && home == self.current);
        if self.says(node, &["thread_local", "_Thread_local", "__thread"]) {
            self.thread_locals.insert(id);
        }
        self.scope_mut(home)
            .names
            .insert(simple.as_str().into(), Entity::Variable(id, declared.ty.clone(), None));
        if declared.initializer.is_none()
            && (is_extern || !matches!(declared.ty.kind, Kind::Class(_)))
        {
            return;
        }
        let object = self.at(name).place(Place::Variable(id), declared.ty.clone());
        let (code, _) = self.in_scope(home, |lowerer| {
            lowerer.block(|lowerer| {
                lowerer.guarded(node, |lowerer| lowerer.initialize(&object, declared.initializer))
            })
        });
        if let [Statement::Assign { value, .. }] = &code[..]
            && let Some(value) =
                constant(value).filter(|_| declared.ty.is_integer() && !declared.ty.is_volatile)
        {
            self.unit.variables[id.0 as usize].initial = Some(Expr::Int(value));
            self.scope_mut(home).names.insert(
                simple.into(),
                Entity::Variable(id, declared.ty.clone(), declared.ty.is_const.then_some(value)),
            );
        } else if is_local && self.depends_on_the_call(&code) {
            self.out.extend(code);
            self.opaque(name, format!("sets the static {simple} on its first pass"));
        } else {
            self.initializers.extend(code);
        }
    }

    fn depends_on_the_call(&self, code: &[Statement]) -> bool {
        let mut depends = false;
        IrNode::walk_block(code, &mut |node| match node {
            IrNode::Place(Place::Variable(id)) => {
                depends |= self.unit.variable(*id).storage == Storage::Automatic
            }
            IrNode::Statement(Statement::Call(_) | Statement::Effect(..)) => depends = true,
            _ => {}
        });
        depends
    }
}

/// The length that `T array[] = {…}` gets, unless designators or missing braces obscure it.
fn listed_length(element: &Type, list: Node) -> Option<u64> {
    let items = list.parts();
    let is_one = |item: &Node| match item.kind() {
        "initializer_list" => true,
        kind => {
            element.is_scalar()
                && !matches!(kind, "initializer_pair" | "parameter_pack_expansion")
                && (element.target().is_some() || !kind.contains("string"))
        }
    };
    let is_plain = list.kind() == "initializer_list" && !list.has_error() && !items.is_empty();
    (is_plain && items.iter().all(is_one)).then_some(items.len() as u64)
}
