//! What cannot be confined runs only on the user's word.

use super::{Home, PRINT};
use crate::scratch::Run;
use crate::tools::have;

#[test]
fn a_machine_without_confinement_needs_the_users_word() {
    let Some(home) = Home::new(&format!(r#"{PRINT}; fputs("ours", fopen("result", "a"))"#)) else {
        return;
    };
    let home = home.without("seccomp");
    home.files.write("project/Makefile", "a: a.o\n");
    home.files.write("project/result", "mine");
    let doctor = home.run("doctor").exits(0).stdout;
    assert!(doctor.contains("no  Confinement"), "{doctor}");
    for job in ["survey", "check a.c:7", "verify a.c:7"] {
        home.run(job).exits(2).says("cannot keep a build or a run away").says("--unconfined");
        home.run(&format!("{job} --unconfined")).exits(0);
    }
    let report = home.run("report --format=json").exits(0).json();
    assert_eq!(report["loops"][0]["file"], "a.c");
}

#[test]
fn each_build_system_works_unconfined() {
    let Some(home) = Home::new(PRINT) else { return };
    home.run("verify a.c:7 --unconfined").exits(0);
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(a C)\nadd_executable(a a.c)\n";
    home.files.write("project/CMakeLists.txt", lists);
    if have("cmake") {
        home.run("verify a.c:7 --unconfined").exits(0);
    }
    let main = "fn main() {\n    let mut v = vec![std::env::args().count(); 100];\n    \
        for x in &mut v {\n        *x *= 2;\n    }\n    println!(\"{v:?}\");\n}\n";
    home.files.write("project/src/main.rs", main);
    home.files.write("project/Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n");
    home.sh("cd project; cargo generate-lockfile");
    home.run("check src/main.rs:3 --unconfined").exits(0);
}

#[test]
fn what_can_only_be_forbidden_is_named() {
    let Some(home) = Home::new(PRINT) else { return };
    let home = home.without("ptrace");
    home.files.write("project/looplens.toml", "build = 'cc a.c -o made && ./made'\nrun = './made'");
    home.run("predict").exits(2).says("project/made: the job made this").says("--unconfined");

    home.sh("rm project/looplens.toml");
    home.files.write("project/srun", "#!/bin/sh\nexec \"$@\"\n");
    home.sh("chmod +x project/srun");
    home.run("check a.c:7 --launcher ./srun").exits(2).says("srun: it starts programs where");
}

#[test]
fn a_descriptor_of_the_shells_is_no_way_out() {
    let Some(mut home) = Home::new(&format!(r#"dprintf(7, "ours"); {PRINT}"#)) else { return };
    home.files.write("log", "");
    home.launcher = ["sh", "-c", "exec \"$@\" 7>> ../log", "sh"].map(str::to_owned).into();
    Run::of(&mut home.command("check a.c:7")).exits(0);
    assert_eq!(home.sh("cat log"), "");
}
