//! A confined command must see what it would see unconfined, and change nothing.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{ConfineError, View, ViewSettings};
use crate::cancel::Cancel;
use crate::process::{Captured, Input, ProcessError, capture};

struct Sandbox {
    _folder: tempfile::TempDir,
    top: PathBuf,
    settings: ViewSettings,
}

impl Sandbox {
    fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("loop léns ").tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let settings = ViewSettings { own: top.join(".looplens"), is_unconfined: false };
        Self { _folder: folder, top, settings }
    }

    fn build_view(&self) -> View {
        View::for_build(&self.settings, &self.settings.own.join("build")).unwrap()
    }

    fn run_view(&self, build: &View) -> View {
        build.for_run(&self.settings.own.join("run"), 1 << 20).unwrap()
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.top);
        command
            .env("FIXTURES", concat!(env!("CARGO_MANIFEST_DIR"), "/../../../fixtures/confinement"));
        command
    }

    fn plainly(&self, script: &str) -> String {
        output_of(capture(&mut self.shell(script), Input::None, &Cancel::default()))
    }

    fn try_in(&self, view: &mut View, script: &str) -> Result<(), ConfineError> {
        let run = |it: &mut Command, halt: &Cancel| drop(capture(it, Input::None, halt));
        view.run(self.shell(script), &Cancel::default(), run)
    }

    fn inside(&self, view: &mut View, script: &str) -> String {
        let run = |it: &mut Command, halt: &Cancel| capture(it, Input::None, halt);
        output_of(view.run(self.shell(script), &Cancel::default(), run).unwrap())
    }
}

fn output_of(done: Result<Captured, ProcessError>) -> String {
    let done = done.unwrap();
    assert!(done.exit.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8_lossy(&done.stdout).into_owned()
}

/// Any change to a file, its name or its attributes moves the time of its last change.
fn stamps(folder: &Path) -> Vec<(PathBuf, i64, i64)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let stamp = |it: walkdir::DirEntry| {
        let found = it.metadata().unwrap();
        (it.into_path(), found.ctime(), found.ctime_nsec())
    };
    entries.map(stamp).collect()
}

#[test]
fn random_changes_have_the_results_that_they_have_on_disk() {
    let sandbox = Sandbox::new();
    let main = "#include \"meddle.h\"\nint main(int n, char **w) { meddle(w[1], atoi(w[2]), 60); }";
    fs::write(sandbox.top.join("main.c"), main).unwrap();
    sandbox.plainly("cc -w -I\"$FIXTURES\" main.c -o meddle; sh \"$FIXTURES/lay.sh\" mine");
    let before = stamps(&sandbox.top.join("mine"));
    let seeds = std::env::var("LOOPLENS_SEEDS").map_or(40, |it| it.parse().unwrap());
    for seed in 0..seeds {
        let steps = |folder: &str, turn: u32| format!("./meddle {folder} {}", 2 * seed + turn);
        sandbox.plainly("rm -rf twin; sh \"$FIXTURES/lay.sh\" twin");
        let mut build = sandbox.build_view();
        for turn in 0..2 {
            let (wanted, mut run) =
                (sandbox.plainly(&steps("twin", turn)), sandbox.run_view(&build));
            let got =
                sandbox.inside(if turn == 0 { &mut build } else { &mut run }, &steps("mine", turn));
            let difference = wanted.lines().zip(got.lines()).find(|(a, b)| a != b);
            assert!(wanted == got, "seed {seed}, turn {turn}: {difference:?}\n{got}");
        }
        assert_eq!(stamps(&sandbox.top.join("mine")), before, "seed {seed}");
    }
}

#[test]
fn the_changes_are_told_and_the_next_run_starts_afresh() {
    let sandbox = Sandbox::new();
    sandbox.plainly("echo 1 > log; echo 2 > old; ln -s . here");
    let mut build = sandbox.build_view();
    sandbox.inside(&mut build, "echo built > made");
    for _ in 0..2 {
        let mut run = sandbox.run_view(&build);
        let script = "cat made >> here/log; mv old \"$PWD/new\"; : > gone; rm gone; ls -A";
        assert_eq!(sandbox.inside(&mut run, script), "here\nlog\nmade\nnew\n");
        let changes = run.changes();
        let read =
            |(path, real): &(PathBuf, PathBuf)| (path.clone(), fs::read_to_string(real).unwrap());
        let wanted = [("log", "1\nbuilt\n"), ("new", "2\n")];
        let wanted = wanted.map(|(name, text)| (sandbox.top.join(name), text.to_owned()));
        assert_eq!(Vec::from_iter(changes.written.iter().map(read)), wanted);
        assert_eq!(changes.removed, [sandbox.top.join("old")]);
    }
    assert_eq!(sandbox.plainly("cat log old; ls"), "1\n2\nhere\nlog\nold\n");
}

#[test]
fn a_large_folder_can_be_changed_while_it_is_listed() {
    let sandbox = Sandbox::new();
    sandbox
        .plainly("mkdir -p data/1/2/3/4/5/6/7; cd data; seq -f 'input-%040g' 3000 | xargs touch");
    let mut run = sandbox.run_view(&sandbox.build_view());
    let script = "find data -name 'input-*1' -delete; seq -f 'data/output-%040g' 1000 | xargs touch
        ls data | sort | uniq -u | wc -l; rm -r data; ls | wc -l";
    assert_eq!(sandbox.inside(&mut run, script), "3701\n0\n");
    assert_eq!(sandbox.plainly("ls data | wc -l"), "3001\n");
}

#[test]
fn pipes_and_devices_work_as_ever() {
    let sandbox = Sandbox::new();
    let script = "mkfifo pipe; echo named > pipe & cat pipe; wait
        echo lost > /dev/null; echo own > /dev/stdout; echo piped | cat /dev/stdin";
    let mut run = sandbox.run_view(&sandbox.build_view());
    assert_eq!(sandbox.inside(&mut run, script), "named\nown\npiped\n");
}

#[test]
fn a_script_may_name_an_interpreter_that_was_just_made() {
    let sandbox = Sandbox::new();
    // A script's first line cannot hold the blank in this folder's name.
    let script =
        "ln -s /bin/sh shell; printf '#!/proc/self/cwd/shell -e\\necho \"$1\"; false; echo no' > s
        chmod +x s; ./s 'a b' || echo failed";
    assert_eq!(sandbox.inside(&mut sandbox.build_view(), script), "a b\nfailed\n");
}

#[test]
fn a_socket_is_named_in_the_view() {
    let sandbox = Sandbox::new();
    let main = r#"#include <sys/socket.h>
        #include <sys/un.h>
        int main(void) {
            struct sockaddr_un at = {AF_UNIX, "control"};
            int server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
            return bind(server, (void *)&at, sizeof at) || listen(server, 1)
                || !bind(client, (void *)&at, sizeof at) || connect(client, (void *)&at, sizeof at);
        }"#;
    fs::write(sandbox.top.join("main.c"), main).unwrap();
    sandbox.inside(&mut sandbox.build_view(), "cc main.c; ./a.out; test -S control");
    assert_eq!(sandbox.plainly("ls"), "main.c\n");
}

#[test]
fn shared_memory_is_private_and_stays_in_memory() {
    let (sandbox, name) =
        (Sandbox::new(), format!("/dev/shm/looplens-test-{}", std::process::id()));
    let mut run = sandbox.run_view(&sandbox.build_view());
    let script = format!(
        "echo 1 > {name}; chmod 600 /dev/stdin < {name}; stat -c %a {name}; stat -fc %T {name}"
    );
    assert_eq!(sandbox.inside(&mut run, &script), "600\ntmpfs\n");
    assert_eq!(run.changes().written[0].0, Path::new(&name));
    assert!(!Path::new(&name).exists());
}

#[test]
fn a_plain_run_writes_real_files_except_where_it_is_told_not_to() {
    let sandbox = Sandbox::new();
    sandbox.plainly("mkdir spared; echo mine | tee app input spared/result > /dev/null");
    let mut build = sandbox.build_view();
    sandbox.inside(&mut build, "echo ours > app");
    let spared = sandbox.top.join("spared");
    let mut run = build.for_plain_run(&sandbox.settings.own.join("run"), Some(&spared)).unwrap();
    sandbox
        .inside(&mut run, "cp app output; echo more >> app; cp app spared/result; mv input spared");
    assert_eq!(sandbox.plainly("cat output app input spared/*"), "ours\nours\nmore\nmine\nmine\n");
    assert_eq!(sandbox.plainly("cat .looplens/output/result"), "ours\nmore\n");
}

#[test]
fn a_plain_runs_files_reach_the_disk_from_the_builds_folders() {
    let sandbox = Sandbox::new();
    sandbox.plainly("mkdir old; echo mine | tee app old/result > /dev/null");
    let mut build = sandbox.build_view();
    sandbox.inside(&mut build, "mkdir new; echo ours | tee app old/log > /dev/null");
    let mut run = build.for_plain_run(&sandbox.settings.own.join("run"), None).unwrap();
    sandbox.inside(
        &mut run,
        "chmod +x app; echo 1 > new/result; rm -r old; mkdir old; echo 2 > old/result",
    );
    assert_eq!(sandbox.plainly("cat app new/* old/*"), "mine\n1\n2\n");
}

#[test]
fn a_folder_that_is_written_in_can_be_archived() {
    let sandbox = Sandbox::new();
    sandbox.plainly("mkdir data; touch data/a");
    let script = "touch data/b; tar cf all.tar data; tar tf all.tar | sort";
    assert_eq!(sandbox.inside(&mut sandbox.build_view(), script), "data/\ndata/a\ndata/b\n");
}

#[test]
fn a_link_that_takes_a_folders_place_in_an_unconfined_copy_is_not_followed() {
    let mut sandbox = Sandbox::new();
    sandbox.plainly("mkdir data shared; touch data/input shared/input");
    sandbox.settings.is_unconfined = true;
    let mut view = sandbox.build_view();
    view.copy_if_unconfined(std::slice::from_ref(&sandbox.top));
    let script = format!("rm -r data; ln -s '{}/shared' data; mkdir empty", sandbox.top.display());
    sandbox.inside(&mut view, &script);
    assert_eq!(sandbox.inside(&mut view, "ls . data"), ".:\ndata\nempty\nshared\n\ndata:\ninput\n");
    assert_eq!(sandbox.plainly("ls */*"), "data/input\nshared/input\n");
}

#[test]
fn a_run_that_writes_without_end_is_stopped() {
    let sandbox = Sandbox::new();
    sandbox.plainly("head -c 3000000 /dev/zero > large");
    let mut run = sandbox.run_view(&sandbox.build_view());
    sandbox.try_in(&mut run, "echo more >> large").unwrap();
    let error = sandbox.try_in(&mut sandbox.run_view(&sandbox.build_view()), "yes > endless");
    assert!(matches!(error, Err(ConfineError::TooMuchOutput(_))));
}

#[test]
fn a_build_is_kept_until_something_that_it_read_changes() {
    let sandbox = Sandbox::new();
    sandbox.plainly("mkdir src; echo 1 | tee src/a.c unread > /dev/null");
    let is_kept_after = |change: &str| {
        let open =
            || View::for_build_again(&sandbox.settings, &sandbox.settings.own.join("kept"), "key");
        let (mut view, _) = open().unwrap();
        sandbox.inside(&mut view, "test -e optional || cat src/* > all");
        // What only looplens looks at is no input of the build.
        view.locate(&sandbox.top.join("unread")).unwrap();
        view.keep("key");
        sandbox.plainly(&format!("sleep 0.02; {change}"));
        let (view, is_kept) = open().unwrap();
        assert_eq!(view.locate(&sandbox.top.join("all")).is_some(), is_kept);
        is_kept
    };
    assert!(is_kept_after("echo 2 > unread"));
    for change in ["echo 2 > src/a.c", "touch src/b.c", "touch optional"] {
        assert!(!is_kept_after(change), "{change}");
    }
}
