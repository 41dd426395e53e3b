//! What the lines of a module reach, from text as clang 14 and rustc print it.

use looplens_llvm::{Module, Reached, Region, crate_of, reach};

/// Nodes 1 and 2 are the lines of those numbers in `é.c`, and node 3 is inlined at line 1.
const DEBUG_INFO: &str = r#"
!1 = !DILocation(line: 1, column: 5, scope: !10)
!2 = !DILocation(line: 2, column: 5, scope: !10)
!3 = !DILocation(line: 40, column: 5, scope: !10, inlinedAt: !1)
!10 = distinct !DISubprogram(name: "f<a, line: 9>", scope: !11, file: !11, line: 7, flags: DIFlagArtificial)
!11 = !DIFile(filename: "\C3\A9.c", directory: "/src")
"#;

fn module(code: &str) -> Module {
    Module::read(&format!("{code}\n{DEBUG_INFO}"), &|path| path.to_owned())
}

fn first_line() -> Region {
    Region { file: "/src/é.c".into(), places: (1, 1)..(2, 1) }
}

/// What line 1 of the first module reaches.
fn reached(codes: &[&str]) -> Vec<String> {
    let modules = Vec::from_iter(codes.iter().map(|code| module(code)));
    let all = Vec::from_iter(&modules);
    let visits = reach(all[0], &all, &first_line()).into_iter();
    Vec::from_iter(visits.map(|visit| match visit.reached {
        Reached::Function(it) => it.name(),
        Reached::Outside(it) => format!("outside {}", it.name()),
        Reached::Global { symbol, is_stored_to: true } => format!("store {}", symbol.name()),
        Reached::Global { symbol, .. } => format!("use {}", symbol.name()),
        Reached::IndirectCall { may_be_known } => format!("indirect {may_be_known}"),
        Reached::Assembly => "assembly".into(),
    }))
}

fn function(head: &str, lines: &[&str]) -> String {
    let indent = |line: &&str| format!("{}{line}\n", if line.ends_with(':') { "" } else { "  " });
    format!("define {head}() !dbg !10 {{\n{}}}\n", String::from_iter(lines.iter().map(indent)))
}

fn calling(head: &str, callee: &str) -> String {
    function(head, &[&format!("call void @{callee}(), !dbg !2"), "ret void"])
}

fn main_with(lines: &[&str]) -> String {
    let lines = Vec::from_iter(lines.iter().map(|line| format!("{line}, !dbg !1")));
    function("void @main", &Vec::from_iter(lines.iter().map(|it| &**it).chain(["ret void"])))
}

#[test]
fn only_the_wanted_lines_count_with_what_is_inlined_there() {
    let lines = ["call void @a(), !dbg !1", "call void @b(), !dbg !2", "call void @c(), !dbg !3"];
    let code = function("void @main", &lines) + &calling("void @a", "_ZN3app3logEPKc");
    assert_eq!(reached(&[&code]), ["a", "outside c", "outside app::log"]);
}

#[test]
fn failures_and_unwinding_are_left_out_but_an_exit_is_not() {
    #[rustfmt::skip]
    let code = function("void @main", &[
        "br i1 %0, label %bad, label %\"is good\", !dbg !1",
        "bad:", "call void @describe(), !dbg !1", "br label %worse",
        "worse:", "call void @__assert_fail(), !dbg !1", "unreachable",
        "\"is good\":", "invoke void @work()", "        to label %end unwind label %clean, !dbg !1",
        "clean:", "call void @drop(), !dbg !1", "resume i8 %1",
        "end:", "br i1 %2, label %leave, label %\"is good\"",
        "leave:", "call void @exit(i32 1), !dbg !1", "unreachable",
    ]);
    assert_eq!(reached(&[&code]), ["outside work", "outside exit"]);
}

#[test]
fn a_store_is_traced_to_its_global_and_constants_are_seen_through() {
    let globals = "@table = global [4 x i32] zeroinitializer\n@other = external global i32\n\
        @text = constant [3 x i8] c\"@no\"\n@link = constant i32* @other\n";
    let code = main_with(&[
        "%1 = getelementptr inbounds [4 x i32], [4 x i32]* @table, i64 0, i64 %0",
        "store i32 1, i32* %1, align 4",
        "store i8* getelementptr ([3 x i8], [3 x i8]* @text, i64 0, i64 0), i8** %2",
        "%3 = load i32*, i32** @link",
    ]);
    assert_eq!(reached(&[&(code + globals)]), ["use table", "store table", "use other"]);
}

#[test]
fn symbols_are_linked_as_a_linker_would() {
    let main = main_with(&["call void @f()"]);
    let [weak, strong, internal] = ["weak", "dso_local", "internal"]
        .map(|linkage| calling(&format!("{linkage} void @f"), linkage));
    let alias = calling("void @g", "aliased") + "@f = alias void (), void ()* @g\n";
    assert_eq!(reached(&[&(main.clone() + &weak), &strong]), ["f", "outside dso_local"]);
    assert_eq!(reached(&[&(main.clone() + &internal), &strong]), ["f", "outside internal"]);
    assert_eq!(reached(&[&main, &internal, &weak]), ["f", "outside weak"]);
    assert_eq!(reached(&[&main, &internal]), ["outside f"]);
    assert_eq!(reached(&[&main, &alias]), ["g", "outside aliased"]);
}

#[test]
fn a_function_whose_address_is_taken_is_entered_if_a_call_could_lead_there() {
    let rest = function("void @f", &["ret void"]) + "@vtable = constant { ptr } { ptr @f }\n";
    let with = |lines: &[&str]| reached(&[&(main_with(lines) + &rest)]);
    assert_eq!(with(&["store ptr @f, ptr %0"]), [""; 0]);
    assert_eq!(with(&["call void @sort(ptr @vtable)"]), ["outside sort", "f"]);
    assert_eq!(with(&["store ptr @f, ptr %0", "call void %1()"]), ["indirect true", "f"]);
    assert_eq!(with(&["%2 = call i32 (i8*, ...) %1(i8* null)"]), ["indirect false"]);
    assert_eq!(with(&["call void bitcast (void (...)* @f to void (i32)*)(i32 1)"]), ["f"]);
    assert_eq!(with(&["call void asm sideeffect \"rdtsc\", \"\"()"]), ["assembly"]);
}

#[test]
fn text_that_is_cut_anywhere_is_read_without_a_panic() {
    let code = main_with(&["call void @\"é\"(ptr @a)", "store i8 1, ptr @a"]) + DEBUG_INFO;
    for (end, _) in code.char_indices() {
        let module = Module::read(&code[..end], &|path| path.to_owned());
        assert!(reach(&module, &[], &first_line()).len() <= 5);
    }
}

#[test]
fn a_name_tells_its_crate() {
    assert_eq!(crate_of("<&rand::Rng as core::Clone>::clone"), Some("rand"));
    assert_eq!(crate_of("<str>::len"), Some("core"));
    assert_eq!(crate_of("sqrt"), None);
}
