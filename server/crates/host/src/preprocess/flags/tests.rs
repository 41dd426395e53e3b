use std::process::Command;

use super::*;

fn with_files(line: &str, files: &[(&str, &[u8])]) -> Flags {
    let read = |path: &Path| files.iter().find(|it| path == it.0).map(|it| it.1.to_vec());
    let mut flags = Flags::default();
    flags.extend_reading(&split_command(line).unwrap(), Path::new("/p"), &read);
    flags
}

fn flags(line: &str) -> Flags {
    with_files(line, &[])
}

/// The line is understood in full, and comes to these flags.
#[track_caller]
fn check(line: &str, files: &[(&str, &[u8])], expected: &str) {
    let flags = with_files(line, files);
    assert_eq!((flags.words().join(" "), flags.unread), (expected.to_owned(), Vec::new()));
}

#[test]
fn paths_count_from_the_folder_of_the_command() {
    check(
        "cc -Iinc -I /abs -D N=2 -UX -include a.h --sysroot=r -std=c99 -c a.c -o a.o",
        &[("/p/a.h", b"")],
        "-I /p/inc -I /abs -DN=2 -UX -include /p/a.h --sysroot=/p/r -std=c99",
    );
}

#[test]
fn long_spellings_mean_what_the_short_ones_do() {
    check(
        "cc --define-macro A --define-macro=B=1 --undefine-macro=C --include-directory inc \
         --include-directory-after=late --include a.h --sysroot r --std c11 --optimize=2 \
         -iprefix lib/ -iwithprefixbefore x",
        &[("/p/inc/a.h", b"")],
        "-DA -DB=1 -UC -I /p/inc -idirafter /p/late -I /p/lib/x -include /p/inc/a.h --sysroot=/p/r \
         -std=c11 -O2",
    );
}

#[test]
fn what_is_handed_to_the_preprocessor_comes_after_the_drivers_own() {
    check(
        "cc -Wp,-DA,-D,B,-MD,a.d -Xpreprocessor -D -Xpreprocessor C -Xclang -DE -UA",
        &[],
        "-UA -DA -DB -DC -DE",
    );
    check("nvcc -arch sm_70 -Xcompiler -DA,-fopenmp -Xcompiler=-DB", &[], "-DA -DB -fopenmp");
}

#[test]
fn flags_that_change_a_predefined_macro_are_kept() {
    let kept =
        "-O3 -march=znver3 -mno-avx2 -mbmi2 -ffinite-math-only -fPIC -fsanitize=address,leak";
    let line = format!("cc -g -Wall {kept} -funroll-loops -mno-omit-leaf-frame-pointer");
    check(&line, &[], kept);
    assert_eq!(flags(&line).unknown_platform, None);
    assert!(flags("cc -mnovel").unknown_platform.unwrap().contains("-mnovel"));
}

#[test]
fn response_files_nest_and_are_quoted_as_gcc_has_it() {
    let files = [("/p/a.rsp", &b"-DA='1 + 2'\r\n@b.rsp -I"[..]), ("/p/b.rsp", b"-DS=\\\"#\\\"")];
    check("cc @a.rsp inc -DZ", &files, "-DA=1 + 2 -DS=\"#\" -I /p/inc -DZ");
}

#[test]
fn a_response_file_of_cl_may_be_in_utf_16() {
    let text = "\u{FEFF}/D\"NAME=\\\"é a\\\"\" /Iinc\\sub\r\n";
    let bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let expected = "-DNAME=\"é a\" -I /p/inc/sub -fno-strict-aliasing";
    check("cl @out\\a.rsp", &[("/p/out/a.rsp", &bytes)], expected);
}

#[test]
fn what_may_define_macros_and_cannot_be_read_is_named() {
    for (line, clause) in [
        ("cc @gone.rsp", "/p/gone.rsp cannot be read"),
        ("cc -Wp,@gone.rsp", "/p/gone.rsp cannot be read"),
        ("cc @itself.rsp", "too many"),
        ("clang -include-pch all.pch", "/p/all.pch is precompiled"),
        ("cc -include out/cmake_pch.h", "cmake_pch.h has no text"),
        ("clang --config mine.cfg", "mine.cfg"),
        ("gcc -specs=mine.specs", "mine.specs"),
        ("cc $(FLAGS)", "$(FLAGS)"),
        ("env CL=/DA cl", "CL"),
    ] {
        let unread = with_files(line, &[("/p/itself.rsp", b"@itself.rsp @itself.rsp")]).unread;
        assert!(matches!(&unread[..], [only] if only.contains(clause)), "{line}: {unread:?}");
    }
}

#[test]
fn a_precompiled_header_is_read_as_its_text() {
    check("clang -include-pch all.h.pch", &[("/p/all.h", b"")], "-include /p/all.h");
    let cmakes = b"#pragma clang system_header\n#include \"/p/all.h\"\n#include <vector>\n";
    check(
        "clang -Xclang -include-pch -Xclang cmake_pch.hxx.pch -Xclang -include -Xclang cmake_pch.hxx",
        &[("/p/cmake_pch.hxx", cmakes), ("/p/all.h", b"")],
        "-include /p/all.h -include vector",
    );
}

#[test]
fn cl_has_a_spelling_of_its_own() {
    check(
        r#""C:\Program Files\VC\CL.exe" /nologo /DA -D B#2 /UC /I "my inc" /external:I..\lib /FIa.h
           /Yua.h /std:c++17 /J /openmp:llvm /clang:-DE /Foout\a.obj /Users/me/a.c /link /DEBUG"#,
        &[("/p/my inc/a.h", b"")],
        "-DA -DB=2 -UC -I /p/my inc -isystem /p/../lib -DE -include /p/my inc/a.h -std=c++17 \
         -funsigned-char -fopenmp -fno-strict-aliasing",
    );
    check("clang --driver-mode=cl /DA /Data/a.c /Inc/b.c", &[], "-DA -fno-strict-aliasing");
    check("cc /DATA/a.c /DA", &[], "");
}

#[test]
fn the_compiler_follows_its_launchers() {
    for (line, name) in [
        ("ccache /usr/bin/gcc-12 -c", "gcc-12"),
        ("env -i LANG=C sccache clang++ -c", "clang++"),
        ("/bin/sh ./libtool --tag=CC --mode=compile gcc -c", "gcc"),
        ("./timed.sh g++ -c", "g++"),
        ("./own-compiler -o gcc", "own-compiler"),
    ] {
        assert_eq!(flags(line).compiler.unwrap().name, name);
    }
    for files in ["extra.c -DA", "/opt/libm.so.6 -DA"] {
        assert_eq!(flags(files).compiler, None);
    }
}

#[test]
fn the_command_may_choose_the_language() {
    for (line, language) in [
        ("gcc -c a.c", None),
        ("g++ -c a.c", Some(Language::Cpp)),
        ("gcc -x c++ -c a.c", Some(Language::Cpp)),
        ("c++ -xc a.c", Some(Language::C)),
        ("gcc a.c -x c++ b.txt", None),
        ("cl /TP a.c", Some(Language::Cpp)),
    ] {
        assert_eq!(flags(line).language, language, "{line}");
    }
}

#[test]
fn openmp_its_simd_part_and_its_macro_are_told_apart() {
    for (arguments, expected) in [
        ("-fopenmp=libomp", [true, false, true]),
        ("-qopenmp", [true, false, true]),
        ("-mp=multicore", [true, false, true]),
        ("-Xpreprocessor -fopenmp", [true, false, true]),
        ("-fopenmp -fno-openmp", [false, false, false]),
        ("-fopenmp-simd", [false, true, false]),
        ("-fopenmp-simd -fno-openmp-simd -Wopenmp-simd", [false, false, false]),
        ("-fopenmp -U_OPENMP", [true, false, false]),
        ("-openmp -fopenmp=libgomp", [false, false, false]),
        ("-MP -o -fopenmp", [false, false, false]),
    ] {
        let it = flags(&format!("cc {arguments}"));
        let found = [it.enables_openmp, it.enables_openmp_simd, it.defines_openmp_macro()];
        assert_eq!(found, expected, "{arguments}");
    }
}

#[test]
fn a_flag_for_char_has_its_way_over_the_target() {
    assert!(flags("aarch64-linux-gnu-gcc").semantics.char_is_unsigned);
    assert!(!flags("clang -fsigned-char --target=aarch64-linux-gnu").semantics.char_is_unsigned);
    assert!(!flags("clang -arch arm64").semantics.char_is_unsigned);
}

#[test]
fn a_target_with_a_small_int_or_an_unknown_name_has_no_sizes() {
    for line in ["avr-gcc -mmcu=atmega8", "clang --target=msp430", "novel-none-elf-gcc", "sdcc"] {
        assert!(!flags(line).semantics.sizes.are_known, "{line}");
    }
}

#[test]
fn the_sizes_of_each_target_are_those_that_clang_gives_it() {
    let targets = "x86_64-linux-gnu|x86_64-linux-gnu -m32|x86_64-linux-gnux32|i686-linux-gnu|\
        aarch64-linux-gnu|aarch64-linux-android|arm-linux-gnueabihf|thumbv7em-none-eabi|\
        arm64-apple-darwin|x86_64-w64-mingw32|i686-pc-windows-msvc|aarch64-pc-windows-msvc|\
        x86_64-pc-cygwin|powerpc64le-linux-gnu|powerpc-linux-gnu|riscv64-linux-gnu|riscv32-elf|\
        s390x-linux-gnu|mipsel-linux-gnu|mips64-linux-gnuabi64|sparc64-linux-gnu|wasm32-wasi";
    for target in targets.split('|') {
        let arguments = format!("-target {target} -dM -E -xc /dev/null");
        let Ok(output) = Command::new("clang-14").args(arguments.split(' ')).output() else {
            return assert!(std::env::var_os("CI").is_none(), "clang-14 is needed");
        };
        let macros = String::from_utf8(output.stdout).unwrap();
        let has = |line: String| macros.contains(&format!("#define __{line}\n"));
        let Semantics { sizes, char_is_unsigned, .. } =
            flags(&format!("clang {arguments}")).semantics;
        let widths = [("LONG", sizes.long), ("POINTER", sizes.pointer), ("WCHAR_T", sizes.wchar)];
        for (name, bits) in
            widths.into_iter().chain(sizes.long_double.map(|it| ("LONG_DOUBLE", it)))
        {
            assert!(has(format!("SIZEOF_{name}__ {}", bits / 8)), "{name} on {target}");
        }
        assert_eq!(has("CHAR_UNSIGNED__ 1".into()), char_is_unsigned, "{target}");
        assert_eq!(has("WCHAR_UNSIGNED__ 1".into()), !sizes.wchar_is_signed, "{target}");
    }
}

#[test]
fn nothing_that_runs_loads_or_writes_is_passed_on() {
    let line = "./cc -fplugin=x.so -B. -wrapper sh -specs=s @more -D@more -D @more -MF d -MD \
                -Wp,-o,x -Xclang -load -Xclang x.so -include-pch x.pch -march=a/b -o -Dx \
                --config c.cfg --config=c.cfg --gcc-toolchain=. -fmodules -fmodules-ts \
                -fmodules-cache-path=m '-fmodule-mapper=|sh' -save-temps -march=@more -MJ j \
                -module-dependency-dir d -mllvm -O2 -fsanitize-ignorelist=x -fdump-tree-all \
                --target=../x -fprofile-generate -Xcompiler -fplugin=x.so -ObjC";
    assert_eq!(flags(line).words(), [""; 0]);
}

#[test]
fn only_a_plain_gcc_or_clang_may_be_run() {
    let may_run =
        |line| matches!(flags(line).compiler.unwrap().family, Family::Gcc | Family::Clang);
    assert!(["clang-14", "/opt/bin/g++-12", "arm-none-eabi-gcc-10.3.1"].into_iter().all(may_run));
    assert!(!["rm", "./build.sh", "afl-gcc", "gcc-ar", "clang-tidy"].into_iter().any(may_run));
}

#[test]
fn no_path_names_a_file_of_flags() {
    let mut flags = Flags::default();
    flags.extend(&["-I@more".into(), "-include@more".into()], Path::new(""));
    let whole = std::env::current_dir().unwrap().join("@more").display().to_string();
    assert_eq!(flags.words(), ["-I", &whole, "-include", &whole]);
}
