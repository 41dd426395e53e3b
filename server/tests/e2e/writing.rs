//! Writing a file of the user's changes its contents and nothing else, or nothing at all.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::survey::SPIN;
use crate::tools::{available, have};

const SOURCE: &str =
    "int a[9999];\nvoid f(void) {\n    for (int i = 0; i < 9999; i++) a[i] = i;\n}\n";
const MAKEFILE: &str = "a: a.c\n\tcc -o a a.c\n";
const FIX: &str = "\"$LOOPLENS\" fix a.c:3 --write";
/// The ids need no account.
const AS_USER: &str = "setpriv --reuid=4001 --regid=4001 --groups=4002";

/// A project in `p`, whose fix changes both of its files.
struct Project(Scratch);

impl Project {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("p/a.c", SOURCE);
        scratch.write("p/Makefile", MAKEFILE);
        Self(scratch)
    }

    /// It belongs to the user of [`AS_USER`].
    fn of_another_user() -> Option<Self> {
        let project = Self::new();
        let is_root = project.0.path().metadata().unwrap().uid() == 0;
        (available("root's authority", is_root) && have("setpriv")).then_some(())?;
        project.sh("chmod 755 ..; chown -R 4001:4001 .").exits(0);
        Some(project)
    }

    /// The user may be unable to reach the folder of the binary, so gets it as an open file.
    fn as_user(&self, arguments: &str) -> Run {
        self.sh(&format!("{AS_USER} /proc/self/fd/9 {arguments} 9< \"$LOOPLENS\""))
    }

    fn sh(&self, script: &str) -> Run {
        let mut command = self.0.command("sh");
        command.current_dir(self.0.path().join("p")).args(["-ec", script]);
        Run::of(command.env("LOOPLENS", env!("CARGO_BIN_EXE_looplens")))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join("p").join(name)).unwrap()
    }

    /// Every file's name, links, owner, group, mode and extended attributes, with its ACL among them.
    fn attributes(&self) -> String {
        let script = "ls -A; stat -c '%n %h %u %g %a' *; getfattr -d -m - *";
        self.sh(script).exits(0).stdout
    }

    #[track_caller]
    fn assert_fixed(&self) {
        assert!(self.read("a.c").contains("#pragma omp") && self.read("a.c").ends_with("i;\n}\n"));
        assert!(self.read("Makefile").contains("-fopenmp"));
    }

    #[track_caller]
    fn assert_unchanged(&self, makefile: &str) {
        assert_eq!([self.read("a.c"), self.read("Makefile")], [SOURCE, makefile]);
    }
}

#[test]
fn links_modes_attributes_and_acls_are_kept() {
    let Some(project) = (have("setfacl") && have("getfattr")).then(Project::new) else { return };
    let set_up = "ln a.c twin; chmod 640 a.c; chmod 750 Makefile; setfacl -m u:4001:rw a.c
        setfattr -n user.note -v kept a.c Makefile; setfacl -d -m u:4003:rwx .";
    if !available("a file system with ACLs", project.sh(set_up).status == Some(0)) {
        return;
    }
    let before = project.attributes();
    project.sh(FIX).exits(0);
    project.assert_fixed();
    assert_eq!((project.attributes(), project.read("twin")), (before, project.read("a.c")));
}

#[test]
fn the_page_is_written_as_a_source_is() {
    let Some(project) = (have("setfacl") && have("getfattr")).then(Project::new) else { return };
    project.0.write("p/spin.c", SPIN);
    project.0.write(
        "p/.looplens/survey.json",
        fs::read(fixtures::path("formats/survey-1.json")).unwrap(),
    );
    project.sh("echo old > page; setfacl -m u:4001:r page; ln -s page link").exits(0);
    let (before, report) = (project.attributes(), "\"$LOOPLENS\" report --html link");
    project.sh(&format!("trap '' XFSZ; ulimit -f 8; {report}")).exits(2).says("cannot write");
    assert_eq!(project.read("page"), "old\n");
    project.sh(report).exits(0);
    assert!(project.read("page").contains("</html>"));
    assert_eq!(project.attributes(), before);
}

#[test]
fn the_owner_and_the_group_are_kept_whoever_writes() {
    for as_root in [true, false] {
        let Some(project) = Project::of_another_user().filter(|_| have("getfattr")) else { return };
        project.sh("chown 4003:4002 a.c; chmod 664 a.c; chgrp 4002 Makefile").exits(0);
        let before = project.attributes();
        if as_root { project.sh(FIX) } else { project.as_user("fix a.c:3 --write") }.exits(0);
        project.assert_fixed();
        assert_eq!(project.attributes(), before);
    }
}

#[test]
fn the_file_must_be_writable_and_its_folder_need_not_be() {
    let Some(project) = Project::of_another_user() else { return };
    project.sh("chown 4003 Makefile; chmod 644 Makefile").exits(0);
    project.as_user("fix a.c:3 --write").exits(2).says("Makefile: Permission denied");
    project.assert_unchanged(MAKEFILE);

    project.sh("chown 4001 Makefile; chmod 555 .").exits(0);
    project.as_user("fix a.c:3 --write").exits(0);
    project.assert_fixed();
}

#[test]
fn files_changed_in_place_come_back_without_room_or_after_a_kill() {
    // The limit holds the source with its pragma. It falls within what the makefile grows by, or
    // within its old text. Unless the signal is ignored, it ends looplens at that write.
    for length in [510, 700] {
        for (signal, status) in [("trap '' XFSZ", "2"), (":", "153")] {
            let project = Project::new();
            let makefile = format!("{MAKEFILE}{}\n", "#".repeat(length - MAKEFILE.len() - 1));
            project.0.write("p/Makefile", &makefile);
            // The warden inherits the pipe to `cat`, which therefore waits for it.
            let script = format!(
                "ln a.c ../a.c; ln Makefile ../Makefile
                {{ ({signal}; ulimit -c 0; ulimit -f 1; exec {FIX} 9>&1) || echo $?; }} | cat"
            );
            assert_eq!(project.sh(&script).stdout.lines().last(), Some(status));
            project.assert_unchanged(&makefile);
        }
    }
}
