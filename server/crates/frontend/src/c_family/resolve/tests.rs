//! Resolution alone, under an evaluator that knows only numbers, names and calls.

use looplens_ir::VariableId;
use looplens_source::Language::{self, C, Cpp};
use looplens_source::{Semantics, SourceFile};

use super::{CallArgument, Declared, Entity, Evaluator, Resolver, SymbolTable};
use crate::c_family::file::TranslationUnit;
use crate::c_family::syntax::CNode;
use crate::c_family::syntax::NodeKind::*;
use crate::c_family::text::ParsedText;
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::{Result, Unsupported, unsupported};

/// `expected` has the types of the variables whose names begin with `x`, in order. One that is
/// initialised by a call has the type that the chosen function returns. `?` marks a type that is
/// not known.
#[track_caller]
fn check(language: Language, source: &str, expected: &[&str]) {
    let source = SourceFile::new("test.cpp", source);
    let (text, tree) = ParsedText::parse(&source, language, None).unwrap();
    let file = TranslationUnit::new(
        &source,
        &text,
        &tree,
        language,
        Semantics::default(),
        Default::default(),
    );
    let mut reader = Reader { symbols: SymbolTable::new(&file), types: Vec::new() };
    reader.declare_all(file.root);
    assert_eq!(reader.types, expected);
}

struct Reader<'t> {
    symbols: SymbolTable<'t>,
    types: Vec<String>,
}

impl<'t> Reader<'t> {
    fn declare_all(&mut self, list: CNode<'t>) {
        for node in list.parts() {
            if node.is(NamespaceDefinition) {
                let scope = self.symbols.namespace(node);
                let outer = self.symbols.enter(scope);
                self.declare_all(node.field("body").unwrap());
                self.symbols.enter(outer);
            } else {
                assert!(Resolver::new(self).declare(node), "{}", node.spelling());
            }
        }
    }

    fn result_of(&mut self, call: CNode<'t>) -> Result<Type> {
        let names = call.required("arguments")?.parts();
        let arguments = Vec::from_iter(names.into_iter().map(|name| {
            let ty = self.type_of_value(name).unwrap();
            CallArgument { ty, is_expiring: false, is_zero: false, may_be_packed_bit: false }
        }));
        let (mut resolver, callee) = (Resolver::new(self), call.required("function")?);
        let Entity::Functions(decls) = resolver.resolve(callee) else {
            return unsupported("no function");
        };
        match resolver.choose(&decls, None, &[], &arguments)? {
            Some(chosen) => Ok(resolver[chosen.decl].result.clone()),
            None => unsupported("no overload"),
        }
    }

    fn describe(&self, ty: &Type) -> String {
        let is_unknown = match ty.kind {
            Kind::Class(class) => !self.symbols[class].is_known,
            _ => ty.has_unknown(),
        };
        format!("{}{}", if is_unknown { "?" } else { "" }, self.symbols.key(ty))
    }
}

impl<'t> Evaluator<'t> for Reader<'t> {
    fn symbols(&self) -> &SymbolTable<'t> {
        &self.symbols
    }

    fn symbols_mut(&mut self) -> &mut SymbolTable<'t> {
        &mut self.symbols
    }

    fn constant_of(&mut self, expression: CNode<'t>) -> Option<i128> {
        match Resolver::new(self).resolve(expression) {
            Entity::Constant(value, _) => Some(value),
            _ => expression.spelling().parse().ok(),
        }
    }

    fn type_of_value(&mut self, expression: CNode<'t>) -> Option<Type> {
        let Entity::Variable(_, ty, _) = Resolver::new(self).resolve(expression) else {
            return None;
        };
        Some(ty)
    }

    fn run_length(&mut self, _: CNode<'t>) {}

    fn define_variable(&mut self, _: CNode<'t>, _: CNode<'t>, declared: Declared<'t>) {
        let name = declared.name.unwrap().simple_name();
        let call = declared.initializer.filter(|it| it.is(CallExpression));
        let ty = call.map_or(Ok(declared.ty.clone()), |call| self.result_of(call));
        if name.starts_with('x') {
            self.types.push(
                ty.map_or_else(|Unsupported(why)| why.clause.to_string(), |ty| self.describe(&ty)),
            );
        }
        self.symbols.bind(&name, Entity::Variable(VariableId(0), declared.ty, None));
    }
}

#[test]
fn declarators_apply_from_the_outside_in() {
    let source = "unsigned long x1; int *x2[3]; int (*x3)[3]; double (*x4)(int);";
    check(C, source, &["uint64", "int32*[3]", "int32[3]*", "function*"]);
}

#[test]
fn an_open_array_takes_its_length_from_a_plain_list() {
    check(C, "int x1[] = {1, 2, 3}; int x2[] = {[7] = 1};", &["int32[3]", "int32[0]"]);
}

#[test]
fn a_typedef_names_an_anonymous_struct() {
    check(C, "typedef struct { int a; } point; point x;", &["point"]);
}

#[test]
fn enumerators_are_constants_and_give_the_storage() {
    let source = "enum e { A = 4, B }; char x1[B]; enum e x2; enum { NEGATIVE = -1 } x3;";
    check(C, source, &["int8[5]", "uint32", "int32"]);
}

#[test]
fn an_inner_namespace_hides_an_outer_name() {
    let source = "using real = float;
        namespace a { using real = double; real x1; ::real x2; }
        real x3; a::real x4;";
    check(Cpp, source, &["float64", "float32", "float32", "float64"]);
}

#[test]
fn a_used_namespace_is_searched_before_the_library() {
    let source = "namespace own { struct string {}; } string x1; using namespace own; string x2;";
    check(Cpp, source, &["string", "own::string"]);
}

#[test]
fn the_library_s_types_need_no_header() {
    let source =
        "std::vector<std::array<double, 3>> x1; std::map<int, float> x2; std::deque<int> x3;";
    let map = "map<int32, pair<int32 const, float32>>";
    check(Cpp, source, &["vector<float64[3]>", map, "?std::deque<int>"]);
}

#[test]
fn a_class_with_an_unknown_base_is_unknown_and_may_hide_any_name() {
    let source = "using real = double; struct A : Unseen { static real x1; }; A x2;";
    check(Cpp, source, &["?real", "?A"]);
}

#[test]
fn a_class_template_takes_defaults_and_binds_its_parameters() {
    let source = "template <class T, int N = 2> struct Grid { using Row = T[N]; };
        Grid<float> x1; Grid<int, 5>::Row x2;";
    check(Cpp, source, &["Grid<float32, 2>", "int32[5]"]);
}

#[test]
fn a_specialisation_is_chosen_where_it_fits() {
    let source = "template <class T> struct Wide { using type = long; };
        template <> struct Wide<float> { using type = double; };
        Wide<int>::type x1; Wide<float>::type x2;";
    check(Cpp, source, &["int64", "float64"]);
}

#[test]
fn a_specialisation_that_is_not_understood_makes_the_template_unknown() {
    let source = "template <class T> struct Box {};
        template <class T> struct Box<T *> {};
        Box<float> x;";
    check(Cpp, source, &["?Box<float>"]);
}

#[test]
fn a_function_template_is_deduced_from_its_arguments() {
    let source = "template <class T, int N = 2> T first(const T *items) { return items[0]; }
        double a[8]; int *p; auto x1 = first(a); auto x2 = first(p);";
    check(Cpp, source, &["float64", "int32"]);
}

#[test]
fn the_overload_that_beats_all_others_is_chosen() {
    let source = "int i; float r;
        char f(int, double); long f(long, double); auto x1 = f(i, r); auto x2 = f(i);
        bool f(long, float); auto x3 = f(i, r);";
    check(Cpp, source, &["int8", "no overload", "calls an overload of f() that is not resolved"]);
}

#[test]
fn a_plain_function_wins_a_tie_with_a_template() {
    let source = "template <class T> long f(T) { return 0; } char f(int);
        int i; float r; auto x1 = f(i); auto x2 = f(r);";
    check(Cpp, source, &["int8", "int64"]);
}

#[test]
fn a_candidate_of_unknown_type_is_never_beaten() {
    let source = "char f(int); long f(Unseen); int i; auto x = f(i);";
    check(Cpp, source, &["calls an overload of f() that is not resolved"]);
}

#[test]
fn a_pack_or_a_second_definition_makes_a_name_unknown() {
    let source = "template <class... T> int f(T...); int g() { return 1; } int g() { return 2; }
        auto x1 = f(); auto x2 = g();";
    check(Cpp, source, &["no function", "no function"]);
}
