use std::path::{Path, PathBuf};

use super::BuildTexts;
use crate::testing::Texts;

fn read(files: &[(&str, &str)]) -> BuildTexts {
    let listed = files.iter().map(|(path, _)| PathBuf::from(path));
    let listing = Vec::from_iter(listed.filter(|it| !it.to_string_lossy().contains("/.")));
    BuildTexts::read(&Texts(files), &listing, None, "")
}

/// Of the `names`, those with a `+` might be set for /p/src/a.c, and the others not.
#[track_caller]
fn check(files: &[(&str, &str)], names: &str) {
    let texts = read(files);
    let flags = texts.for_file(Path::new("/p/src/a.c"));
    let answers = names.split(' ').map(|name| {
        let name = name.trim_start_matches('+');
        let is_set =
            if name.starts_with('_') { flags.might_imply(name) } else { flags.might_set(name) };
        format!("{}{name}", if is_set { "+" } else { "" })
    });
    assert_eq!(Vec::from_iter(answers).join(" "), names);
}

#[test]
fn a_word_of_the_build_might_be_set_unless_it_is_in_a_comment() {
    let makefile = "ON = LAGGED\nCFLAGS = -DA -D B -Wp,-DC=2 \\\r\n -UD # -DE\n# -DF\n";
    check(&[("/p/Makefile", makefile)], "+LAGGED +A +B +C +D E F NDEBUG");
    check(&[("/p/README.md", "cc -DA")], "A NDEBUG");
}

#[test]
fn a_computed_name_stands_for_all_that_it_could_be() {
    check(&[("/p/Makefile", "F = -DUSE_$(X) -D$(Y)_ON -DV=$(V)")], "+USE_CG +FAST_ON OTHER");
    check(&[("/p/meson.build", "a = '-DWITH_' + name")], "+WITH_X OTHER");
    check(&[("/p/Makefile", "F = -D$(X)")], "+OTHER _WIN32");
    check(&[("/p/Makefile", "F = $(addprefix -D,$(X))")], "+OTHER");
    check(&[("/p/CMakeLists.txt", "set(a lagged)\nstring(TOUPPER ${a} a)")], "+LAGGED OTHER");
}

#[test]
fn flags_from_a_command_could_be_any() {
    check(&[("/p/Makefile", "CFLAGS += $(shell probe)")], "+OTHER");
    check(&[("/p/Makefile", "a:\n\t$(CC) `probe` a.c")], "+OTHER");
    check(&[("/p/Makefile", "CFLAGS += `pkg-config --cflags z` -DV=$(shell date)")], "OTHER");
}

#[test]
fn the_files_that_a_build_names_are_read_too() {
    check(
        &[
            (
                "/p/Makefile",
                "include .config\nF = @opts/flags.txt -include $(FIRST)\nFIRST = first.h\na.o: a.h",
            ),
            ("/p/.config", "X = -DA"),
            ("/p/opts/flags.txt", "-DB"),
            ("/p/first.h", "#include \"second.h\"\n#define C"),
            ("/p/second.h", "#define D"),
            ("/p/a.h", "#define E"),
            ("/p/notes.txt", "-DG"),
        ],
        "+A +B +C +D E G",
    );
}

#[test]
fn another_program_counts_only_if_it_reaches_the_file() {
    let files = [("/p/demo/Makefile", "F = -DA"), ("/p/tests/Makefile", "t: ../src/a.c\n\tcc -DB")];
    check(&files, "A +B");
    check(&[("/p/Makefile", "all:\n\tmake -C demo"), files[0]], "+A");
}

#[test]
fn build_systems_and_compilers_set_macros_unasked() {
    check(&[("/p/CMakeLists.txt", "add_library(k a.c)")], "+NDEBUG +k_EXPORTS HAVE_X __AVX2__");
    check(&[("/p/configure.ac", "#if _WIN32\nAC_INIT")], "+HAVE_X NDEBUG _WIN32 _OPENMP");
    check(&[("/p/Makefile", "F=-march=native -fopenmp")], "+__AVX2__ +_OPENMP __aarch64__");
    check(&[("/p/Makefile", "CC = aarch64-linux-gnu-gcc")], "+__aarch64__ __clang__");
    let texts = read(&[("/p/CMakeLists.txt", "set(CMAKE_CXX_STANDARD 20)")]);
    assert!(
        texts.for_file(Path::new("/p/a.cc")).values_of("__cplusplus").into_iter().eq(["202002L"])
    );
}

#[test]
fn definitions_are_told_from_mere_words() {
    let texts = read(&[(
        "/p/CMakeLists.txt",
        "target_compile_definitions(app PRIVATE\n real=float)\nf(-DN=2 -DM=${M})",
    )]);
    let found = texts.for_file(Path::new("/p/a.c")).definitions();
    let found = found.iter().map(|(name, value)| (&**name, value.as_deref()));
    assert!(found.eq([("M", None), ("N", Some("2")), ("real", Some("float"))]));
}

#[test]
fn a_value_is_read_without_the_quotation_marks_of_the_build() {
    let texts =
        read(&[("/p/Makefile", r#"F = -DA='k++; f()' -DB=\"b.h\" "-DC=g(1,2)" -DD= -DE=`e`"#)]);
    let found = texts.for_file(Path::new("/p/a.c")).definitions();
    let values = Vec::from_iter(found.iter().map(|(_, value)| value.as_deref()));
    assert_eq!(values, [Some("k++; f()"), Some("\"b.h\""), Some("g(1,2)"), Some(""), None]);
}

#[test]
fn the_texts_tell_of_openmp_and_of_the_files_that_they_compile() {
    let texts = read(&[("/p/Makefile", "F = -fopenmp-simd # -fopenmp\napp: heat-map.o")]);
    assert!(!texts.for_file("/p/main.c".as_ref()).speak_of_openmp());
    assert!(
        texts.could_link("/p/main.c".as_ref(), Path::new("/p/heat-map.c"))
            && !texts.could_link("/p/main.c".as_ref(), Path::new("/p/old.c"))
    );
    let texts = read(&[("/p/lib/CMakeLists.txt", "find_package(OpenMP)\nfile(GLOB all *.c)")]);
    assert!(
        texts.for_file("/p/lib/main.c".as_ref()).speak_of_openmp()
            && texts.could_link("/p/lib/main.c".as_ref(), Path::new("/p/lib/old.c"))
    );
}

#[test]
fn an_include_with_a_computed_name_means_each_file_that_fits() {
    for (makefile, path) in [
        ("ARCH = linux\ninclude arch/$(ARCH).gnu", "/p/arch/linux.gnu"),
        ("-include $(TOP)/.config", "/p/.config"),
        ("include $(sort $(wildcard conf/*.cfg))", "/p/conf/a.cfg"),
        ("SITE ?= ${DIR}/$(HOST).site\ninclude $(SITE)", "/p/hosts/a.site"),
        ("include $(patsubst %,%/part.cfg,$(PARTS))", "/p/one/part.cfg"),
        ("include site.cfg", "/p/site.cfg.in"),
    ] {
        check(&[("/p/Makefile", makefile), (path, "F = -DA"), ("/p/x.txt", "-DB")], "+A B");
    }
}

#[test]
fn an_include_that_cannot_be_read_may_set_anything_if_it_is_needed() {
    check(&[("/p/Makefile", "include $(SDK)/rules")], "+OTHER +_OPENMP");
    check(&[("/p/Makefile", "-include ../site.mk")], "OTHER +_OPENMP");
    let lists = "include $(DEPS) $(OBJECTS:.o=.d) .depend $(wildcard *.cfg)";
    check(&[("/p/Makefile", lists)], "OTHER _OPENMP");
    check(&[("/p/Makefile", "include a.mk"), ("/p/configure", "echo -DA >a.mk")], "+A OTHER");
    check(&[("/p/CMakeLists.txt", "include (CTest)")], "OTHER");
}

#[test]
fn openmp_may_come_without_its_name() {
    for text in ["F = -mp=multicore", "F = -qsmp=omp", "F = -h omp", "find_package(Kokkos)"] {
        assert!(
            read(&[("/p/Makefile", text)]).for_file("/p/a.c".as_ref()).speak_of_openmp(),
            "{text}"
        );
    }
    assert!(
        !read(&[("/p/Makefile", "F = -MMD -MP -mpopcnt")])
            .for_file("/p/a.c".as_ref())
            .speak_of_openmp()
    );
}

#[test]
fn a_files_name_may_be_put_together() {
    let texts = read(&[("/p/Makefile", "KIND = fast\napp: main.o c_$(KIND).o")]);
    let could_link = |other: &str| texts.could_link("/p/main.c".as_ref(), other.as_ref());
    assert!(could_link("/p/c_fast.c") && !could_link("/p/c_slow.c"));
}
