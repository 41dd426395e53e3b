//! Makefiles before and after the edit for `a.c`.

use std::path::PathBuf;

use crate::change::{BuildChange, OpenMpRequest};
use crate::files::CFile;
use crate::record::{BuildRecord, Recorder};
use crate::system::BuildSystem;
use crate::systems::make::Make;
use crate::testing::{Texts, marked};

const SOURCES: [&str; 4] = ["/p/main.c", "/p/b.c", "/p/app/main.c", "/p/lib/b.c"];

#[derive(Clone, Copy, Default)]
struct Case<'a> {
    /// `/p/a.c` if empty.
    file: &'a str,
    record: Option<&'a BuildRecord>,
    is_for_units_only: bool,
    hides_macro: bool,
}

impl Case<'_> {
    fn changes(self, files: &[(&str, &str)]) -> Vec<BuildChange> {
        let path = if self.file.is_empty() { "/p/a.c" } else { self.file };
        let all = [files, &SOURCES.map(|it| (it, "")), &[(path, "")]].concat();
        let texts = Texts(&all);
        let (file, units) = (&texts.c_file(path), &[PathBuf::from(path.replace(".h", ".c"))]);
        let Self { record, is_for_units_only, hides_macro, .. } = self;
        Make.openmp_edits(&OpenMpRequest { file, units, record, is_for_units_only, hides_macro })
    }

    /// The texts are [`marked`]. A second fix must add nothing.
    #[track_caller]
    fn check(self, files: &[(&str, &str)]) -> BuildChange {
        let both = Vec::from_iter(files.iter().map(|(path, text)| (*path, marked(text))));
        let before = Vec::from_iter(both.iter().map(|(path, it)| (*path, it.0.as_str())));
        let after = Vec::from_iter(both.iter().map(|(path, it)| (*path, it.1.as_str())));
        let change = self.changes(&before).into_iter().next().expect("an edit");
        for (path, expected) in &after {
            assert_eq!(Texts(&before).after(&change, path), *expected);
        }
        assert!(Self { record: None, ..self }.changes(&after)[0].files.is_empty());
        change
    }
}

#[track_caller]
fn check(makefile: &str) -> BuildChange {
    Case::default().check(&[("/p/Makefile", makefile)])
}

#[test]
fn the_flag_joins_the_variables_that_the_recipes_use() {
    check("\u{FEFF}CFLAGS = -O2« -fopenmp» # fast\r\nx: a.c\r\n\t$(CC) $(CFLAGS) -o x a.c\r\n");
    check(
        "CFLAGS := -O2 \\\n  -g« -fopenmp»\nLDFLAGS =« -fopenmp»\nx: a.o\n\t${CC} $(LDFLAGS) a.o\n",
    );
    check(
        "CFLAGS = -O2« -fopenmp»\nx: a.o\n\t@$(CC)« -fopenmp» -o x a.o\n.c.o:\n\t$(CC) $(CFLAGS) -c $<\n",
    );
    check("CFLAGS = -O2« -fopenmp\nLDFLAGS += -fopenmp»\nmain: main.o a.o\n");
    check("CFLAGS = -O2\nBUILD := cc $(CFLAGS)\nx: a.c\n\t$(Q) $(BUILD)« -fopenmp» a.c\n");
}

#[test]
fn sources_are_found_as_make_finds_them() {
    let rest = "OBJECTS = $(SOURCES:%.c=out/%.o)\nCFLAGS = -O2« -fopenmp»\nx: $(OBJECTS)\n\
        \t$(CC) $(CFLAGS) $^ -o $@\nout/%.o: %.c | out\n\t$(CC) $(CFLAGS) -c $< -o $@\n";
    let case = Case { file: "/p/src/deep/a.c", ..Case::default() };
    for sources in [
        "SOURCES := $(wildcard src/*/*.c)",
        "SOURCES := $(shell find src -name '*.c')",
        "VPATH = other:src/deep\nSOURCES = $(foreach it,a,$(addsuffix .c,$(it)))",
    ] {
        case.check(&[("/p/Makefile", &format!("{sources}\n{rest}"))]);
    }
    check(
        "CFLAGS = -O2« -fopenmp»\ndefine program\n$(1): $(1).c\n\t$$(CC) $$(CFLAGS) $$< -o $$@\nendef\n\
         $(foreach it,a b,$(eval $(call program,$(it))))\n",
    );
}

#[test]
fn a_flag_that_the_files_commands_do_not_get_does_not_count() {
    check("OMP = -fopenmp\nx: a.c\n\tcc« -fopenmp» a.c\ny: b.c\n\tcc $(OMP) b.c\n");
    check("x: a.c\n\tcc« -fopenmp» a.c -o x\nthreads: a.c\n\tcc -fopenmp a.c -o x\n");
    check("# needs no -fopenmp\nCFLAGS = -fopenmp-simd« -fopenmp»\na: a.c\n");
    check(
        "CFLAGS = -O2« -fopenmp»\nifeq ($(shell ./probe),ok)\nCFLAGS += -fopenmp\nendif\na: a.c\n",
    );
    check("CFLAGS = -fopenmp«\nLDFLAGS += -fopenmp»\nmain: main.o a.o\n");
    check("CFLAGS = -O2« -fopenmp»\na: a.c\nfast: CFLAGS += -fopenmp\nfast: a\n");
}

#[test]
fn a_flag_that_they_do_get_is_enough() {
    check("CFLAGS = -fopenmp\nx: a.o\n\t$(CC) $(CFLAGS) a.o\nserial: a.c\n\tcc a.c\n");
    check("ifneq ($(shell uname -m),none)\nCFLAGS += -fopenmp\nendif\na: a.c\n");
}

#[test]
fn an_assignment_that_may_not_count_gets_a_line_of_its_own() {
    check("CFLAGS ?= -g«\nCFLAGS += -fopenmp»\na: a.c\n");
    check("CFLAGS = -O2\nifdef D\nCFLAGS = -g\nendif«\nCFLAGS += -fopenmp»\na: a.c\n");
    check("override CFLAGS += -Wall« -fopenmp»\na: a.c\n");
}

#[test]
fn every_goal_that_links_the_object_gets_the_flag() {
    check(
        "CFLAGS = -O2« -fopenmp»\nx: a.o\n\t$(CC) $(CFLAGS) -o x a.o\nb: b.c\n\tcc -o b b.c\n\
         unit: b.c a.o\n\t@echo linking; gcc-12« -fopenmp» -o unit $^\n",
    );
    check("help:\n\t@echo make a\na: a.c\n\tccache cc« -fopenmp» a.c\n");
}

#[test]
fn included_files_are_read_and_left_alone_if_possible() {
    let rules = "%.o: %.c\n\t$(CC) $(MYFLAGS) -c $<\nx: $(OBJECTS)\n\t$(CC) $(LDFLAGS) $^\n";
    let makefile =
        "OBJECTS = a.o\ninclude rules.mk\n«\nMYFLAGS += -fopenmp\n\nLDFLAGS += -fopenmp\n»";
    Case::default().check(&[("/p/Makefile", makefile), ("/p/rules.mk", rules)]);
    let makefile = "TOP = .\nCFLAGS = -g\n-include $(TOP)/flags.mk«\nCFLAGS += -fopenmp»\na: a.c\n";
    Case::default().check(&[("/p/Makefile", makefile), ("/p/flags.mk", "CFLAGS = -O2\n")]);
    let rules = "a: a.c\n\tcc« -fopenmp» a.c\n";
    Case::default().check(&[("/p/Makefile", "include rules.mk\n"), ("/p/rules.mk", rules)]);
    check(
        "CFLAGS = -fopenmp\ninclude missing.mk«\nCFLAGS += -fopenmp»\na: a.c\n\t$(CC) $(CFLAGS) a.c\n",
    );
}

#[test]
fn the_link_may_be_in_another_folder_than_the_compilation() {
    let case = Case { file: "/p/lib/a.c", ..Case::default() };
    let top = ("/p/Makefile", "all:\n\tfor d in lib app; do (cd $$d && $(MAKE)); done\n");
    let app = "main: main.o\n\t$(CC)« -fopenmp» main.o -L../lib -lx -o $@\n";
    let archive = "CFLAGS = -O2« -fopenmp»\nlibx.a: a.o b.o\n\t$(AR) rc $@ $^\n";
    let change = case.check(&[top, ("/p/lib/Makefile", archive), ("/p/app/Makefile", app)]);
    assert_eq!(change.follow_up, None);
    let alone = case.check(&[("/p/lib/Makefile", archive)]);
    assert!(alone.follow_up.unwrap().starts_with("Programs that use this library must link"));

    let shared = "CFLAGS = -fPIC« -fopenmp»\nlibx.so: a.o\n\t$(CC)« -fopenmp» -shared -o $@ $^\n";
    case.check(&[top, ("/p/lib/Makefile", shared), ("/p/app/Makefile", &marked(app).0)]);
}

#[test]
fn flags_on_a_sub_makes_command_line_are_overridden() {
    let case = Case { file: "/p/lib/a.c", ..Case::default() };
    let inner = "CFLAGS = -g\na: a.c\n«\noverride CFLAGS += -fopenmp\n»";
    case.check(&[
        ("/p/Makefile", "all:\n\t$(MAKE) -C lib CFLAGS='-O2 -g'\n"),
        ("/p/lib/Makefile", inner),
    ]);
    let top = "export CFLAGS = -fopenmp\nall:\n\t$(MAKE) -C lib\n";
    case.check(&[("/p/Makefile", top), ("/p/lib/Makefile", "a: a.c\n")]);
}

#[test]
fn the_projects_own_switch_comes_first() {
    let rest = "CFLAGS += -fopenmp -DTHREADS=2\nendif\na: a.c\n";
    for start in [
        "OPENMP ?= ‹0›«1»\nifeq ($(OPENMP),1)",
        "USE_OMP = ‹no›«yes» # or yes\nifneq ($(USE_OMP),no)",
        "CFLAGS = -O2\n«OPENMP ?= 1\n»ifdef OPENMP",
        "«OMP ?= on\n»ifeq \"$(OMP)\" \"on\"",
        "‹# ›OPENMP = 1\nifdef OPENMP",
        "NO_OPENMP =‹ 1›« »\nifndef NO_OPENMP",
    ] {
        assert_eq!(check(&format!("{start}\n{rest}")).macros, ["THREADS=2"]);
    }
    check("CFLAGS = -O2\n‹#›CFLAGS += -fopenmp\nx: a.o\n\t$(CC)« -fopenmp» a.o\n");
    let changes = Case::default().changes(&[("/p/Makefile", &format!("ifdef OPENMP\n{rest}"))]);
    assert!(changes.iter().map(|it| it.macros.len()).eq([1, 0]));
}

#[test]
fn a_switch_that_does_more_is_left_alone() {
    check("CFLAGS = -DN=1« -fopenmp»\n#CFLAGS = -DN=8 -fopenmp\na: a.c\n");
    check("CFLAGS = -O2« -fopenmp»\n#CFLAGS = -Ofast -fopenmp\na: a.c\n");
    check(
        "CFLAGS = -O2« -fopenmp»\nifdef OPENMP\nCFLAGS += -fopenmp\nMORE = b.c\nendif\na: a.c $(MORE)\n",
    );
}

#[test]
fn the_flag_can_be_kept_to_one_object_and_its_macro_hidden() {
    let alone = Case { is_for_units_only: true, ..Case::default() };
    let link = "CFLAGS = -O2\nx: a.o b.o\n\t$(CC)« -fopenmp» $(CFLAGS) $^\n";
    alone.check(&[("/p/Makefile", &format!("{link}«\na.o: CFLAGS += -fopenmp\n»"))]);
    let rule = "%.o: %.c\n\tcc« $(if $(filter a.o,$@),-fopenmp)» -c $<\n";
    alone.check(&[("/p/Makefile", &format!("{link}{rule}"))]);
    assert!(alone.changes(&[("/p/Makefile", "x:\n\tcc a.c b.c\n")]).is_empty());

    let hidden = Case { hides_macro: true, ..Case::default() };
    let makefile = "CFLAGS = -O2« -fopenmp -U_OPENMP»\nx: a.o\n\t$(CC)« -fopenmp» a.o\n";
    hidden.check(&[("/p/Makefile", makefile)]);
}

#[test]
fn the_flag_does_not_reach_a_tool_that_refuses_it() {
    check(
        "CFLAGS = -O2\nx: a.c k.o\n\t$(CC)« -fopenmp» $(CFLAGS) $^\nk.o:\n\tnvcc $(CFLAGS) -c k.cu\n",
    );
}

#[test]
fn where_the_text_does_not_show_the_file_only_a_record_gives_an_edit() {
    let mut recorder = Recorder::default();
    recorder.add("/p".as_ref(), &["cc".into(), "a.c".into()], &|file| Some(file.into()));
    let recorded = Case { record: Some(&recorder.record), ..Case::default() };
    for text in [
        "x: b.c\n\tcc b.c\n",
        "include missing.mk\nx: a.o\n",
        "include Makefile Makefile\nOBJECTS = a.o\n",
        "A = $(A) $(A)\nall:\n\t$(A) $(MAKE) B=$(B)x\n",
        "all:\n\tCC='$(CC)' ./build.sh\n",
    ] {
        assert!(Case::default().changes(&[("/p/Makefile", text)]).is_empty(), "{text}");
    }
    assert!(recorded.changes(&[("/p/Makefile", "# Generated by configure\na: a.c\n")]).is_empty());
    let files = [("/p/Makefile", "CFLAGS ?= -fopenmp\na: a.c\n")];
    let texts = recorded
        .changes(&files)
        .iter()
        .map(|it| Texts(&files).after(it, files[0].0))
        .collect::<Vec<_>>();
    assert!(texts[0].ends_with("\noverride CFLAGS += -fopenmp\noverride LDFLAGS += -fopenmp\n"));
    assert!(texts[1].ends_with("\noverride CC += -fopenmp\noverride CXX += -fopenmp\n"));
}

#[test]
fn a_program_that_make_would_not_build_again_is_named() {
    let follow_up = |file, makefile| {
        let files = [("/p/Makefile", makefile), ("/p/x", "built")];
        Case { file, ..Case::default() }.changes(&files)[0].follow_up.clone()
    };
    assert!(
        follow_up("/p/a.h", "x: a.c\n\tcc a.c -o x\n").unwrap().starts_with("Run `make -B` once")
    );
    assert!(follow_up("/p/a.c", "x:\n\tcc *.c -o x\n").is_some());
    assert_eq!(follow_up("/p/a.h", "x: a.c a.h\n\tcc a.c -o x\n"), None);
}

#[test]
fn a_goal_with_flags_of_its_own_gets_the_flag_too() {
    let start = "CFLAGS = -O2« -fopenmp»\nx: a.o\n\t$(CC) $(CFLAGS) -o $@ $^\n";
    for goal in [
        "release: CFLAGS = -O3« -fopenmp» # fast\nrelease: x\n",
        "release:\n\t$(MAKE) CFLAGS=\"-O3« -fopenmp»\" x\n",
        "release: CFLAGS += -O3\nrelease: x\n",
        "serial: CFLAGS = -O3\nserial: x\n",
    ] {
        assert_eq!(check(&format!("{start}{goal}")).follow_up, None);
    }
    let computed = check(&format!("{start}G = fast\n$(G): CFLAGS = -O3\n$(G): x\n"));
    assert_eq!(computed.follow_up.unwrap(), "Add -fopenmp to the flags of `make fast`.");
}

#[test]
fn a_makefile_in_a_nearby_folder_that_links_the_object_is_edited_or_named() {
    let root = tempfile::tempdir().unwrap();
    let app = marked(
        "x: main.o ../lib/liba.a\n\t$(CC)« -fopenmp» $^\n../lib/liba.a:\n\t$(MAKE) -C ../lib\n",
    );
    let files = [
        ("lib/Makefile", "CFLAGS = -O2\nliba.a: a.o\n\tar rc $@ $^\n"),
        ("lib/a.c", ""),
        ("app/Makefile", &app.0),
        ("app/main.c", ""),
        ("lib/tests/Makefile", "t: t.c ../a.o\n\t$(CC) $^\n"),
        ("lib/tests/t.c", ""),
        ("other/Makefile", "y: y.c\n"),
    ];
    let paths = files.map(|(name, _)| root.path().join(name));
    paths.iter().for_each(|it| std::fs::create_dir_all(it.parent().unwrap()).unwrap());
    let all =
        Vec::from_iter(paths.iter().zip(files).map(|(path, it)| (path.to_str().unwrap(), it.1)));
    let texts = Texts(&all);
    let file = &CFile { root: root.path(), ..texts.c_file(all[1].0) };
    let (units, record) = (&paths[1..2], None);
    let request =
        OpenMpRequest { file, units, record, is_for_units_only: false, hides_macro: false };
    let change = Make.openmp_edits(&request).remove(0);
    assert_eq!(texts.after(&change, all[2].0), app.1);
    assert_eq!(change.files.len(), 2);
    assert!(
        change
            .follow_up
            .unwrap()
            .ends_with("tests/Makefile links this code, add -fopenmp to that link.")
    );
}
