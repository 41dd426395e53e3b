//! `--build` and the jobs ask the build, once, and the analysis then has its answer.

use std::fs;

use super::program::{LISTS, PROGRAM, makefile, project, run, runs_of_make, verdict};
use crate::scratch::Run;

#[test]
fn the_build_runs_only_when_asked_and_only_until_it_has_answered() {
    let Some(scratch) = project(&[], &[("Makefile", &makefile("-DCARRY"))]) else { return };
    assert_ne!(verdict(&scratch, "main.c"), "independent");
    assert!(!scratch.path().join(".looplens").exists());
    for arguments in ["--build main.c", "--build .", "main.c"] {
        assert_eq!(verdict(&scratch, arguments), "dependent");
    }
    assert_eq!(runs_of_make(&scratch), 1);
    assert!(!scratch.path().join("app").exists());

    scratch.write("Makefile", makefile("-O1"));
    run(&scratch, "explain --build main.c:5").exits(0).says("Asking Make");
    assert_eq!(verdict(&scratch, "main.c"), "independent");
    scratch.write("Makefile", makefile("-DCARRY"));
    assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
    assert_eq!(runs_of_make(&scratch), 2);
}

#[test]
fn an_answer_goes_stale_when_looplens_toml_comes_or_changes() {
    let Some(scratch) = project(&[], &[("Makefile", &makefile("-O1"))]) else { return };
    assert_eq!(verdict(&scratch, "--build"), "independent");
    scratch.write("looplens.toml", "build-args = 'CFLAGS=-DCARRY'");
    assert_eq!(verdict(&scratch, "--build"), "dependent");
    scratch.write("looplens.toml", "build = 'cc main.c -o app'\nrun = './app'");
    assert_eq!(verdict(&scratch, "--build"), "independent");
    scratch.write("looplens.toml", "build = 'cc -DCARRY main.c -o app'\nrun = './app'");
    assert_eq!(verdict(&scratch, "--build"), "dependent");
}

#[test]
fn an_unconfined_build_can_be_asked_too() {
    let Some(scratch) = project(&[], &[("Makefile", &makefile("-DCARRY"))]) else { return };
    run(&scratch, "analyze --unconfined").exits(2).says("--build");
    assert_eq!(verdict(&scratch, "--build --unconfined"), "dependent");
    let proved = run(&scratch, "fix --build --unconfined main.c:16").says("Trying an edit");
    assert!(proved.stdout.contains("+++ b/Makefile"), "{proved:?}");
    assert_eq!(fs::read_to_string(scratch.path().join("Makefile")).unwrap(), makefile("-DCARRY"));
}

#[test]
fn a_build_that_fails_leaves_a_note_and_is_tried_again() {
    let failing = makefile("-DCARRY").replace("\t-echo", "\ttest -e .looplens/mended\n\t-echo");
    let Some(scratch) = project(&[], &[("Makefile", &failing)]) else { return };
    for command in ["analyze --build", "analyze"] {
        let notes = run(&scratch, command).exits(0).stdout;
        assert!(notes.contains("failed in make"), "{notes}");
    }
    assert_eq!(verdict(&scratch, ""), "unknown");
    run(&scratch, "fix --build main.c:16").exits(0).says("failed in make");

    scratch.write(".looplens/mended", "");
    assert_eq!(verdict(&scratch, "--build"), "dependent");
    assert!(!run(&scratch, "analyze").stdout.contains("failed"));
}

#[test]
fn a_build_that_is_killed_has_not_failed() {
    let Some(scratch) = project(&[], &[("Makefile", "app:\n\tkill -9 $$PPID\n")]) else { return };
    run(&scratch, "analyze --build").exits(2).says("was killed");
    assert!(!scratch.path().join(".looplens/builds.json").exists());
}

#[test]
fn a_library_can_be_asked_and_other_files_need_no_build() {
    let library = "libapp.a: main.c\n\t$(CC) -DCARRY -c main.c\n\tar rc $@ main.o\n";
    let Some(scratch) = project(&[], &[("Makefile", library)]) else { return };
    assert_eq!(verdict(&scratch, "--build"), "dependent");

    let Some(scratch) = project(&[], &[]) else { return };
    scratch.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n");
    scratch.write("src/main.rs", "fn main() {\n    for i in 0..9 { println!(\"{i}\"); }\n}\n");
    assert_eq!(run(&scratch, "analyze --build").exits(0).stdout, run(&scratch, "analyze").stdout);
    assert!(!scratch.path().join(".looplens").exists());
}

#[test]
fn an_edit_is_proved_once_and_holds_when_it_is_written() {
    let Some(scratch) = project(&[], &[("Makefile", &makefile("-O1"))]) else { return };
    let proved = run(&scratch, "fix --build main.c:16").exits(0).says("Trying an edit to Makefile");
    assert_eq!(run(&scratch, "fix --build --write main.c:16").exits(0).stdout, proved.stdout);
    let second = run(&scratch, "fix --build main.c:5").exits(0).stdout;
    assert!(!second.contains("Makefile"), "{second}");
    assert_eq!(runs_of_make(&scratch), 2);
}

#[test]
fn an_edit_that_breaks_the_build_is_not_given() {
    let picky = makefile("-O1").replace("\t-echo", "\t! grep -q 'fopen[m]p' Makefile\n\t-echo");
    let Some(scratch) = project(&[], &[("Makefile", &picky)]) else { return };
    assert!(run(&scratch, "fix main.c:16").stdout.contains("+++ b/Makefile"));
    let refuted = run(&scratch, "fix --build main.c:16").says("Trying an edit");
    assert!(!refuted.stdout.contains("Makefile"), "{refuted:?}");
    assert!(!run(&scratch, "fix --build main.c:16").stderr.contains("Trying"));
}

#[test]
fn a_source_that_does_not_compile_refutes_no_edit() {
    let Some(scratch) = project(&[], &[("Makefile", &makefile("-O1"))]) else { return };
    assert_eq!(verdict(&scratch, "--build"), "independent");
    scratch.write("main.c", format!("{PROGRAM}void typed(void) {{ missing(); }}\n"));
    run(&scratch, "fix --build main.c:16").says("fails without the edit too");
    scratch.write("main.c", PROGRAM);
    assert!(run(&scratch, "fix --build main.c:16").exits(0).stdout.contains("+++ b/Makefile"));
}

#[test]
fn every_job_leaves_the_real_flags_behind() {
    let jobs = [("survey", 1), ("predict", 2), ("roofline", 3), ("check main.c:16", 2)];
    for (job, builds) in jobs {
        let Some(scratch) = project(&[], &[("Makefile", &makefile("-DCARRY"))]) else { return };
        run(&scratch, job).exits(0);
        assert_eq!(verdict(&scratch, "main.c"), "dependent", "{job}");
        assert!(runs_of_make(&scratch) <= builds, "{job}: {}", runs_of_make(&scratch));
    }
}

#[test]
fn verify_chooses_its_fix_under_the_real_flags() {
    let Some(scratch) = project(&[], &[("Makefile", &makefile("-DCARRY"))]) else { return };
    let refused = run(&scratch, "verify --format=json main.c:5").exits(1).says("No fix");
    assert_eq!(refused.json()["loops"][0]["verdict"], "dependent");
}

#[test]
fn tune_tries_only_what_holds_under_the_real_flags_and_proves_its_edit_once() {
    let Some(scratch) = project(&[], &[("Makefile", &makefile("-DCARRY"))]) else { return };
    let tuned = run(&scratch, "tune --format=json");
    let report = tuned.json();
    let trials = report["trials"].as_array().unwrap();
    assert!(trials.iter().any(|it| it["line"] == 16 && it["verified"] == true), "{report:#}");
    assert!(trials.iter().all(|it| it["line"] != 5), "{report:#}");
    assert_eq!(tuned.stderr.matches("Trying an edit to Makefile").count(), 1, "{tuned:?}");
    assert!(!tuned.stderr.contains("Asking"), "{tuned:?}");
}

#[test]
fn a_fix_that_hides_the_macro_of_openmp_is_seen_to_run() {
    let text = PROGRAM
        .replace("    return 0;", "#ifdef _OPENMP\n    puts(\"threads\");\n#endif\n    return 0;");
    let Some(scratch) = project(&[], &[("main.c", &text), ("Makefile", &makefile("-O1"))]) else {
        return;
    };
    let report = run(&scratch, "verify --format=json main.c:16").exits(0).json();
    assert!(report["edit"]["diff"].as_str().unwrap().contains("-U_OPENMP"), "{report:#}");
}

#[test]
fn flags_that_were_given_to_one_job_are_not_the_builds() {
    let Some(scratch) = project(&[], &[("Makefile", &makefile("-O1"))]) else { return };
    run(&scratch, "survey --cflags=-DCARRY").exits(0);
    assert_eq!(verdict(&scratch, "main.c"), "independent");
}

#[test]
fn the_answer_is_found_for_a_file_outside_the_builds_folder() {
    let beside = "app: ../main.c\n\t$(CC) -DCARRY $< -o $@\n";
    let Some(scratch) = project(&[], &[("ports/Makefile", beside)]) else { return };
    run(&scratch, "survey ports").exits(0);
    assert_eq!(verdict(&scratch, "main.c"), "dependent");
}

#[test]
fn fix_survey_undo_and_fix_again_gives_the_same_edit() {
    let switched = format!(
        "{LISTS}option(USE_OPENMP \"Use threads\" OFF)\nif(USE_OPENMP)\n  find_package(OpenMP REQUIRED)\n  \
         target_link_libraries(app PRIVATE OpenMP::OpenMP_C)\nendif()\n"
    );
    for (tool, name, text) in
        [("make", "Makefile", makefile("-O1")), ("cmake", "CMakeLists.txt", switched)]
    {
        let Some(scratch) = project(&[tool], &[(name, &text)]) else { return };
        let first = run(&scratch, "fix --write main.c:16").exits(0).stdout;
        assert!(first.contains(name), "{first}");
        run(&scratch, "survey").exits(0);
        scratch.write("main.c", PROGRAM);
        scratch.write(name, &text);
        for again in ["fix main.c:16", "fix --build main.c:16", "fix main.c:16"] {
            assert_eq!(run(&scratch, again).exits(0).stdout, first, "{again} with {tool}");
        }
    }
}

#[test]
fn a_build_folder_that_the_user_has_configured_keeps_its_options_in_a_changed_build() {
    let lists =
        format!("{LISTS}if(CARRY)\n  target_compile_definitions(app PRIVATE CARRY)\nendif()\n");
    let config = "build = 'cmake --build build'\nrun = 'build/app'\n";
    let files = [("CMakeLists.txt", &*lists), ("looplens.toml", config)];
    let Some(scratch) = project(&["cmake"], &files) else { return };
    Run::of(scratch.command("cmake").args(["-B", "build", "-DCARRY=ON"])).exits(0);
    let cache = || fs::read(scratch.path().join("build/CMakeCache.txt")).unwrap();
    let before = cache();
    assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
    run(&scratch, "check main.c:5").exits(1);
    assert!(cache() == before && !scratch.path().join("build/app").exists());
}

#[test]
fn a_pragma_that_the_build_ignores_is_nowhere_called_parallel() {
    let text = PROGRAM.replace("/* This one rests on no macro. */", "#pragma omp parallel for");
    let Some(scratch) = project(&[], &[("main.c", &text), ("Makefile", &makefile("-O1"))]) else {
        return;
    };
    let report = run(&scratch, "survey --format=json").exits(0).json();
    let found = report["loops"].as_array().unwrap().iter().find(|it| it["line"] == 16).unwrap();
    assert_eq!((&found["parallel"], &found["ignored"]), (&false.into(), &true.into()));
    let places = report["survey"]["places"].to_string();
    assert!(places.contains("ignores its pragma") && !places.contains("already"), "{places}");

    let log = &run(&scratch, "analyze --format=sarif").exits(0).json()["runs"][0];
    assert_eq!(log["results"][0]["ruleId"], "omp-ignored");
    assert!(log["tool"]["driver"]["rules"].to_string().contains("omp-ignored"));
    run(&scratch, "verify main.c:16").exits(0);
    run(&scratch, "fix --build --write main.c:16").exits(0);
    assert!(!run(&scratch, "analyze").stdout.contains("ignore"));
}
