//! Declares functions, and lowers their bodies.
//!
//! An object is passed by the address of a copy, and returned through a hidden first parameter.

use looplens_ir::{Function, FunctionId, Linkage, Storage, Variable, VariableId};
use tree_sitter::Node;

use super::Lowerer;
use super::declarators::Declared;
use super::emit::Frame;
use super::scope::{Entity, ScopeId, ScopeKind};
use super::syntax::{Syntax, descendants};
use super::templates::FunctionTemplate;
use super::types::{AUTO, ClassId, DeclId, INT, Kind, Type};

#[derive(Clone)]
pub(super) struct Parameter<'t> {
    pub ty: Type,
    pub name: Option<Node<'t>>,
    pub default: Option<Node<'t>>,
    pub is_restrict: bool,
    /// It is written with `&&`.
    pub takes_expiring: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Special {
    None,
    Defaulted,
    Deleted,
}

#[derive(Clone)]
pub(super) struct Decl<'t> {
    pub id: FunctionId,
    /// Where its default arguments are looked up.
    pub scope: ScopeId,
    /// The class of `this`.
    pub receiver: Option<ClassId>,
    pub is_const: bool,
    pub is_virtual: bool,
    pub parameters: Vec<Parameter<'t>>,
    pub is_variadic: bool,
    pub result: Type,
    pub special: Special,
    /// The definition, and the scope around it.
    pub definition: Option<(Node<'t>, ScopeId)>,
    pub template: Option<FunctionTemplate<'t>>,
    /// Where it is first declared: code before that cannot call it.
    pub offset: usize,
    pub is_wanted: bool,
    pub is_lowered: bool,
}

impl Decl<'_> {
    pub fn returns_object(&self) -> bool {
        !(self.result.is_scalar() || self.result.is_reference() || self.result.kind == Kind::Void)
    }
}

impl<'t> Lowerer<'t> {
    pub(super) fn function_definition(
        &mut self,
        node: Node<'t>,
        template: Option<FunctionTemplate<'t>>,
    ) {
        let base = self.base_type(node);
        let outer = self.frame.decl.take();
        let declared = self.declarator(base, node.field("declarator"));
        self.declare_function(node, &declared, template);
        self.frame.decl = outer;
    }

    /// Reads a signature in the current scope. `head` is the declarator that has the parameters.
    pub(super) fn signature(
        &mut self,
        node: Node<'t>,
        head: Option<Node<'t>>,
        mut result: Type,
    ) -> Decl<'t> {
        let outer = self.frame.decl.take();
        let list = head
            .and_then(|head| head.field("parameters"))
            .map(Syntax::all_parts)
            .unwrap_or_default();
        let parameters = list.iter().filter_map(|part| match part.kind() {
            "parameter_declaration" | "optional_parameter_declaration" => {
                self.parameter(*part, part.field("declarator"))
            }
            "identifier" if !self.is_cpp => self.old_style_parameter(node, *part),
            _ => None,
        });
        let parameters = parameters.collect();
        if let Some(written) = head
            .and_then(|head| head.part("trailing_return_type"))
            .and_then(|arrow| arrow.named_child(0))
        {
            result = self.type_descriptor(written);
        }
        self.frame.decl = outer;
        let is_deleted = node.part("delete_method_clause").is_some();
        Decl {
            id: FunctionId(0),
            scope: self.current,
            receiver: None,
            is_const: head.is_some_and(|head| self.says(head, &["const"])),
            is_virtual: self.says(node, &["virtual"])
                || head.is_some_and(|head| head.part("virtual_specifier").is_some()),
            parameters,
            is_variadic: list
                .iter()
                .any(|part| part.kind() == "..." || part.kind().starts_with("variadic")),
            result,
            special: if is_deleted {
                Special::Deleted
            } else {
                node.part("default_method_clause").map_or(Special::None, |_| Special::Defaulted)
            },
            definition: node.field("body").map(|_| (node, self.current)),
            template: None,
            offset: node.start_byte(),
            is_wanted: false,
            is_lowered: false,
        }
    }

    /// `None` for the `void` of an empty list.
    fn parameter(&mut self, node: Node<'t>, declarator: Option<Node<'t>>) -> Option<Parameter<'t>> {
        let base = self.base_type(node);
        let Declared { ty, name, function, is_restrict, .. } = self.declarator(base, declarator);
        let is_doubtful =
            self.text.has_doubt(node.span()) && !ty.is_scalar() && ty.element().is_none();
        let ty = match (&ty.kind, function) {
            _ if node.has_error() || is_doubtful => Kind::Unknown(self.display(node)).into(),
            (_, Some(_)) => Type::from(Kind::Function).pointer(),
            (Kind::Void, _) => return None,
            (Kind::Array(..) | Kind::Function, _) => ty.decayed(),
            _ => ty,
        };
        let takes_expiring = declarator.is_some_and(|declarator| declarator.part("&&").is_some());
        Some(Parameter {
            ty,
            name,
            default: node.field("default_value"),
            is_restrict,
            takes_expiring,
        })
    }

    /// The `x` of `double half(x) double x; {…}`. Without a declaration it is an `int`.
    fn old_style_parameter(&mut self, function: Node<'t>, name: Node<'t>) -> Option<Parameter<'t>> {
        let declarations = function.parts().into_iter().filter(|it| it.kind() == "declaration");
        let mut declarators = declarations
            .flat_map(|node| node.fields("declarator").into_iter().map(move |it| (node, it)));
        let declares = |declarator: Node<'t>| {
            let innermost = std::iter::successors(Some(declarator), |it| it.inner_declarator());
            innermost.last().is_some_and(|it| self.spelling(it) == self.spelling(name))
        };
        match declarators.find(|(_, declarator)| declares(*declarator)) {
            Some((node, declarator)) => self.parameter(node, Some(declarator)),
            None => Some(Parameter {
                ty: if function.has_error() {
                    Kind::Unknown(self.display(name)).into()
                } else {
                    INT.into()
                },
                name: Some(name),
                default: None,
                is_restrict: false,
                takes_expiring: false,
            }),
        }
    }

    pub(super) fn add_decl(&mut self, mut decl: Decl<'t>, function: Function) -> DeclId {
        decl.id = FunctionId(self.unit.functions.len() as u32);
        self.unit.functions.push(function);
        self.decls.push(decl);
        DeclId(self.decls.len() - 1)
    }

    pub(super) fn declare_function(
        &mut self,
        node: Node<'t>,
        declared: &Declared<'t>,
        template: Option<FunctionTemplate<'t>>,
    ) {
        let Some((name_node, head)) = declared.name.zip(declared.function) else { return };
        let name = self.simple_name(name_node);
        let is_friend = node.parent().is_some_and(|parent| parent.kind() == "friend_declaration");
        let is_home = |scope: &ScopeId| {
            self.scope(*scope).kind == ScopeKind::Namespace
                || matches!(self.scope(*scope).kind, ScopeKind::Class(_)) && !is_friend
        };
        let mut home = self.enclosing(self.current).find(is_home).unwrap_or_default();
        let mut inside = self.current;
        if let (Some(qualifier), _) = self.qualifier(name_node) {
            let Some(scope) = self.scope_of(&qualifier) else { return };
            // A template's parameters stay in sight beside the members of the class.
            let names = if self.scope(inside).kind == ScopeKind::Block {
                self.scope(inside).names.clone()
            } else {
                Default::default()
            };
            (home, inside) = (scope, self.new_scope(Some(scope), ScopeKind::Block));
            self.scope_mut(inside).names = names;
        }
        let mut decl = self
            .in_scope(inside, |lowerer| lowerer.signature(node, Some(head), declared.ty.clone()));
        let class =
            if let ScopeKind::Class(class) = self.scope(home).kind { Some(class) } else { None };
        decl.receiver = class.filter(|_| !self.says(node, &["static"]));
        decl.template = template;
        let is_constructor =
            class.is_some() && node.field("type").is_none() && !name.starts_with('~');
        let known = match (class, self.scope(home).names.get(&*name)) {
            (Some(class), _) if is_constructor => self.classes[class.0].constructors.clone(),
            (_, Some(Entity::Functions(known))) => known.clone(),
            _ => Vec::new(),
        };
        let is_same = |other: &Decl| {
            let shape = |decl: &Decl| {
                decl.parameters
                    .iter()
                    .map(|parameter| (parameter.ty.unqualified(), parameter.takes_expiring))
                    .collect::<Vec<_>>()
            };
            !self.is_cpp
                || (shape(other), other.is_const, other.template.is_some())
                    == (shape(&decl), decl.is_const, decl.template.is_some())
        };
        let is_doubtful = self.check_text(name_node).is_err();
        let id = match known
            .iter()
            .copied()
            .find(|other| is_same(&self.decls[other.0]) && !is_doubtful)
        {
            Some(id) if decl.definition.is_some() && self.decls[id.0].definition.is_some() => {
                return self.poison(home, &name);
            }
            Some(id) => self.merge(id, decl),
            None => {
                let inherits_virtual = |base: &ScopeId| matches!(self.member(*base, &name), Some(Entity::Functions(all)) if all.iter().any(|other| self.decls[other.0].is_virtual));
                decl.is_virtual |=
                    class.is_some() && self.scope(home).imports.iter().any(inherits_virtual);
                let function = self.header(node, &decl, home, &name, is_constructor || is_doubtful);
                let special = decl.special;
                let id = self.add_decl(decl, function);
                match class {
                    Some(class) if is_constructor => self.classes[class.0].constructors.push(id),
                    _ if is_doubtful => self.poison(home, &name),
                    _ if matches!(self.scope(home).names.get(&*name), Some(Entity::Unknown)) => {}
                    _ => {
                        _ = self.scope_mut(home).names.insert(
                            name.as_str().into(),
                            Entity::Functions([known, vec![id]].concat()),
                        )
                    }
                }
                if let Some(class) =
                    class.filter(|_| name.starts_with('~') && special == Special::None)
                {
                    self.classes[class.0].destructor = Some(id);
                }
                id
            }
        };
        // What stands in a header or a template is lowered only if something calls it.
        let in_template = self.enclosing(home).any(|scope| matches!(self.scope(scope).kind, ScopeKind::Class(class) if self.classes[class.0].instance_of.is_some()));
        let is_exported = self.unit.function(self.decls[id.0].id).linkage != Linkage::Internal;
        if node.field("body").is_some()
            && self.decls[id.0].template.is_none()
            && !in_template
            && (is_exported || self.site(node).file == 0)
        {
            self.want(id);
        }
    }

    /// From here on the name is not understood.
    pub(super) fn poison(&mut self, scope: ScopeId, name: &str) {
        self.scope_mut(scope).names.insert(name.into(), Entity::Unknown);
        self.unit.unseen_names.push(name.into());
    }

    /// Adds a definition to the declaration that came before it.
    fn merge(&mut self, id: DeclId, mut later: Decl<'t>) -> DeclId {
        let known = &mut self.decls[id.0];
        if later.definition.is_some() {
            later
                .parameters
                .iter_mut()
                .zip(&known.parameters)
                .for_each(|(own, first)| own.default = own.default.or(first.default));
            (known.parameters, known.definition, known.template) =
                (later.parameters, later.definition, later.template);
        }
        if later.special != Special::None {
            known.special = later.special;
        }
        id
    }

    fn header(
        &self,
        node: Node<'t>,
        decl: &Decl,
        home: ScopeId,
        name: &str,
        is_called_unnamed: bool,
    ) -> Function {
        let qualified = format!("{}{name}", self.scope(home).prefix);
        let class = if let ScopeKind::Class(class) = self.scope(home).kind {
            Some(&self.classes[class.0])
        } else {
            None
        };
        let is_inline = self.is_cpp && self.says(node, &["inline", "constexpr"])
            || class
                .is_some_and(|class| node.field("body").is_some() || class.instance_of.is_some());
        let linkage = if is_inline
            || self.scope(home).is_internal
            || decl.template.is_some()
            || class.is_none() && self.says(node, &["static"])
        {
            Linkage::Internal
        } else if self.has_c_linkage && class.is_none() || qualified == "main" {
            Linkage::External(name.into())
        } else {
            let key = |parameter: &Parameter| {
                let target = parameter.ty.target().unwrap_or(parameter.ty.referent());
                let is_const = target.is_const && !std::ptr::eq(target, &parameter.ty);
                format!("{} {is_const} {}", self.key(&parameter.ty), parameter.takes_expiring)
            };
            Linkage::External(
                format!(
                    "{qualified}({}){}",
                    decl.parameters.iter().map(key).collect::<Vec<_>>().join(","),
                    decl.is_const
                )
                .into(),
            )
        };

        Function {
            name: qualified.into(),
            site: self.site(node),
            linkage,
            owner: class.map(|class| class.name.clone()),
            has_unknown_callers: self.is_header()
                || is_called_unnamed
                || decl.is_virtual
                || name.starts_with("operator")
                || name.starts_with('~'),
            ..Function::default()
        }
    }

    pub(super) fn want(&mut self, id: DeclId) {
        self.decls[id.0].is_wanted = true;
        self.queue.push(id);
    }

    pub(super) fn lower_bodies(&mut self) {
        loop {
            self.attach_template_members();
            let Some(id) = self.queue.pop() else { break };
            self.lower_body(id);
        }
        self.initializers.append(&mut self.out);
        let body = Some(std::mem::take(&mut self.initializers));
        let site = looplens_ir::Site { file: u32::MAX, ..Default::default() };
        self.unit.initializer = Some(FunctionId(self.unit.functions.len() as u32));
        self.unit.functions.push(Function {
            name: "the initialisers of globals".into(),
            site,
            body,
            has_unknown_callers: true,
            ..Function::default()
        });
    }

    pub(super) fn lower_body(&mut self, id: DeclId) {
        let decl = self.decls[id.0].clone();
        let Some((node, outer)) = decl.definition.filter(|_| !decl.is_lowered) else { return };
        let Some(body) = node.field("body") else { return };
        self.decls[id.0].is_lowered = true;
        self.lowered_bodies.insert(node.id());
        let is_stray = |inner: Node<'t>| {
            inner.is_missing() && inner.kind() == "}"
                || inner.is_error() && self.spelling(inner).contains(['{', '}'])
        };
        let class = self.enclosing(outer).find_map(|scope| {
            if let ScopeKind::Class(class) = self.scope(scope).kind { Some(class) } else { None }
        });
        let frame = Frame {
            decl: Some(id),
            class,
            regions: self.regions_for(node),
            is_constexpr: self.says(node, &["constexpr", "consteval"]),
            is_broken: node.has_error() && descendants(node).any(is_stray),
            ..Frame::default()
        };
        let outer_frame = std::mem::replace(&mut self.frame, frame);
        let scope = self.new_scope(Some(outer), ScopeKind::Function);
        let (code, mut parameters) = self.in_scope(scope, |lowerer| {
            lowerer.block(|lowerer| {
                let parameters = lowerer.parameters(&decl);
                let is_member = |class: &ClassId| {
                    node.kind() == "function_definition"
                        && node.field("type").is_none()
                        && decl.receiver == Some(*class)
                };
                let is_destructor =
                    class.is_some_and(|class| lowerer.classes[class.0].destructor == Some(id));
                if class.filter(is_member).is_some() && !is_destructor {
                    let list = node.part("field_initializer_list");
                    lowerer.guarded(list.or(node.field("declarator")).unwrap_or(node), |lowerer| {
                        lowerer.initialize_members(list, node)
                    });
                }
                match lowerer.is_too_long(node) {
                    true => lowerer.opaque(body, "is in a function that is too long".into()),
                    false => lowerer.statement(body),
                }
                parameters
            })
        });
        // An `auto` function that returns nothing.
        if self.decls[id.0].result.kind == AUTO {
            self.decls[id.0].result = Kind::Void.into();
        }
        if self.decls[id.0].returns_object() {
            parameters.insert(0, self.result_parameter());
        }
        let site = self.site(node);
        self.frame = outer_frame;
        let function = &mut self.unit.functions[decl.id.0 as usize];
        (function.site, function.parameters, function.body) = (site, parameters, Some(code));
    }

    pub(super) fn result_parameter(&mut self) -> VariableId {
        let ty = looplens_ir::ValueType::POINTER;
        let variable = Variable {
            name: "the result".into(),
            ty,
            is_reference: true,
            ..Variable::new(Storage::Temporary)
        };
        *self.frame.result.get_or_insert_with(|| self.unit.add_variable(variable))
    }

    fn parameters(&mut self, decl: &Decl<'t>) -> Vec<VariableId> {
        let mut ids = Vec::new();
        if let Some(class) = decl.receiver {
            let ty = Type { is_const: decl.is_const, ..Kind::Class(class).into() }.pointer();
            ids.push(self.unit.add_variable(Variable {
                name: "this".into(),
                ty: self.value_type(&ty),
                is_never_null: true,
                ..Variable::new(Storage::Automatic)
            }));
            self.bind("this", Entity::Variable(ids[0], ty, None));
        }
        for Parameter { ty, name, is_restrict, .. } in &decl.parameters {
            let is_copy = !ty.is_scalar() && !ty.is_reference();
            let passed = if is_copy { ty.reference() } else { ty.clone() };
            let id = match name {
                Some(name) => self.new_variable(*name, &passed, Storage::Automatic),
                None => self.unit.add_variable(Variable {
                    ty: self.value_type(&passed),
                    ..Variable::new(Storage::Temporary)
                }),
            };
            self.unit.variables[id.0 as usize].is_exclusive = *is_restrict || is_copy;
            name.iter().for_each(|name| {
                self.bind(&self.spelling(*name), Entity::Variable(id, passed.clone(), None))
            });
            ids.push(id);
        }
        ids
    }
}
