//! What a command can do with nobody asked. Where the kernel cannot confine it, the tests check
//! that it is asked for instead.

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use ttypool_mock_model::Step;
use ttypool_os::confine::{Support, support};

use super::{Agent, assert_each_has, assert_has, bash};
use crate::support::{BINARY, eventually, is_alive};

const ASKED: &str = "Denied: this needs approval";
const RAN: &str = "exit_code: 0 (confined,";
const REFUSED: &str = "The confinement may be the cause";
const SECRET: &str = "hunter2";

/// Its project is `repo`, which has secrets in it and beside it.
fn agent() -> Agent {
    let agent = Agent::new();
    agent.write("repo/src/a", "alpha\n");
    agent.write("repo/.gitignore", ".env\nlocal/\n*.key\ntarget\n");
    agent.write("repo/.claude/settings.json", "{}");
    agent.commit_all("repo");
    for file in ["repo/.env", "repo/src/b.key", "repo/local/c", ".ssh/id", "home-file"] {
        agent.write(file, SECRET);
    }
    agent.write("repo/target/built", "compiled");
    agent.shell("ln -s ../.ssh/id repo/link").exits(0);
    agent
}

fn with(access: &str, command: &str) -> (&'static str, Value) {
    ("Bash", json!({"command": command, "access": access}))
}

/// Returns the results of commands that need no question. If this system cannot enforce `access`,
/// it checks that each was asked for, and returns `None`.
#[track_caller]
fn confined(
    agent: &Agent,
    directory: &str,
    access: &str,
    commands: &[&str],
) -> Option<Vec<String>> {
    let calls = commands.iter().map(|command| with(access, command));
    let results =
        agent.results_with(&[("GITHUB_TOKEN", SECRET)], &format!("-C {directory}"), calls);
    assert!(!results.concat().contains(SECRET), "{results:#?}");
    if support() == Support::Full || (support() == Support::WithoutMounts && access == "read") {
        return Some(results);
    }
    assert_each_has(&results, &vec![ASKED; commands.len()]);
    None
}

/// Hides a command from the guess at what it needs, so that only the kernel can stop it.
fn in_shell(command: &str) -> String {
    format!("bash -c '{command}'")
}

#[track_caller]
fn assert_refused(agent: &Agent, access: &str, commands: &[&str]) {
    let hidden = Vec::from_iter(commands.iter().map(|command| in_shell(command)));
    let hidden = Vec::from_iter(hidden.iter().map(String::as_str));
    if let Some(results) = confined(agent, "repo", access, &hidden) {
        assert_each_has(&results, &vec![REFUSED; commands.len()]);
    }
}

fn allow_writes(agent: &Agent) {
    let shown = if support() == Support::Full { "any confined write" } else { "Bash(true)" };
    agent.allow_always("repo", &[(shown, with("write", "true"))]);
}

#[test]
fn a_command_reads_the_project_and_writes_temporary_files_unasked() {
    let agent = agent();
    agent.write("repo/src/a", "beta\n");
    agent.shell("cd repo; git worktree add -q ../tree").exits(0);
    let commands = [
        "cat src/a target/built | sort",
        "git status --short && git diff && git log --format=%an",
        "echo kept > $TMPDIR/note; diff <(echo a) /dev/null 2>/dev/null; echo $TMPDIR >/dev/stderr",
        "cat $TMPDIR/note",
    ];
    let Some(results) = confined(&agent, "repo", "read", &commands) else { return };
    assert_each_has(&results, &["beta\ncompiled", "-alpha\n+beta", "< a", "kept"]);
    assert!(results.iter().all(|result| result.contains(RAN)), "{results:#?}");
    let temporary = results[2].lines().find(|line| line.contains("ttypool-agent-")).unwrap();
    assert!(!std::path::Path::new(temporary).parent().unwrap().exists());

    let in_tree = confined(&agent, "tree", "read", &["git log --stat", "cat '../repo/src/a'"]);
    assert_each_has(&in_tree.unwrap(), &["src/a", REFUSED]);
}

#[test]
fn an_unconfined_line_means_the_same_temporary_directory() {
    let agent = agent();
    let show = || with("full", "cat $TMPDIR/note");
    agent.allow_always("repo", &[("Bash(cat $TMPDIR/note)", show())]);
    let results = agent.results("-C repo", [bash("echo kept > $TMPDIR/note"), show()]);
    let expected = if support() == Support::None { "No such file" } else { "kept\nexit_code: 0" };
    assert_has(&results[1], &[expected]);
}

#[test]
fn by_default_it_changes_nothing_in_the_project() {
    let agent = agent();
    agent.allow_always("repo", &[("any edit", super::write("edited", ""))]);
    agent.write("repo/src/a", "not committed");
    let commands =
        ["echo x > src/a", "touch new", "rm -rf src", "git reset --hard", "chmod 777 src/a"];
    assert_each_has(&agent.results("-C repo", commands.map(bash)), &[ASKED; 5]);
    assert_refused(&agent, "read", &commands);
    assert_eq!(agent.read("repo/src/a"), "not committed");
    assert!(!agent.has("repo/new"));
}

#[test]
fn it_reads_no_secret_and_changes_nothing_outside() {
    let agent = agent();
    allow_writes(&agent);
    let mode = || agent.work.join("home-file").metadata().unwrap().permissions().mode();
    let (before, config) = (mode(), format!("cat {}/config.toml", agent.home.display()));
    for access in ["read", "write"] {
        #[rustfmt::skip]
        assert_refused(&agent, access, &[
            "cat .env", "cat src/b.key", "cat local/c", "cat link", "cat ~/.ssh/id", "ls ~", "grep -r hunter .", &config,
            "ln .env $TMPDIR/e", "echo x > ~/home-file", "touch ~/new", "chmod 777 ~/home-file", "rm ~/home-file",
        ]);
        let commands =
            ["env -0", "cat /proc/$PPID/environ", "cat /proc/$PPID/cmdline", "echo $GITHUB_TOKEN"];
        if let Some(results) = confined(&agent, "repo", access, &commands) {
            assert_each_has(&results, &["PATH=", REFUSED, REFUSED, ASKED]);
        }
    }
    assert_eq!((agent.read("home-file"), mode()), (SECRET.to_owned(), before));
}

#[test]
fn git_is_asked_for_where_it_could_show_a_secret() {
    let remote = format!("git remote add origin https://me:{SECRET}@example.com/a");
    for (change, command) in
        [(&*remote, "git remote -v"), ("cp .env .envrc; git add .envrc", "git show :.envrc")]
    {
        let agent = agent();
        agent.shell(&format!("cd repo; {change}")).exits(0);
        allow_writes(&agent);
        assert_each_has(&agent.results("-C repo", [bash(command)]), &[ASKED]);
        for access in ["read", "write"] {
            assert_refused(&agent, access, &[command, "cat .git/config"]);
        }
    }
}

#[test]
fn what_is_hidden_gives_no_wrong_answer_unsaid() {
    let agent = agent();
    let commands = [
        "cat .env 2>/dev/null || echo none",
        "ls ~/.ssh 2>/dev/null | wc -l",
        "printenv GITHUB_TOKEN",
        "grep -rs hunter . | wc -l",
    ];
    let Some(results) = confined(&agent, "repo", "read", &commands) else { return };
    assert_each_has(
        &results,
        &[ASKED, ASKED, ASKED, "no access to .env, local, src/b.key, the network"],
    );
}

#[test]
fn git_runs_confined_only_where_it_tells_the_truth() {
    let agent = agent();
    let status = || confined(&agent, "repo", "read", &["git status --short"]);
    // The pool's link to a worktree is in a folder that ignores itself.
    agent.shell("cd repo; rm link; ttypool worktree create cart").exits(0);
    let Some(results) = status() else { return };
    assert!(results[0].starts_with(RAN), "{results:?}");

    agent
        .shell("cd repo; git add -f src/b.key; git commit -qm b; touch -d 2001-01-01 src/b.key")
        .exits(0);
    assert_each_has(&status().unwrap(), &[ASKED]);
    agent.shell("cd repo; git status").exits(0);
    assert!(status().unwrap()[0].starts_with(RAN));

    agent.write("my-ignores", "notes\n");
    agent.shell("cd repo; touch notes; git config core.excludesFile ~/my-ignores").exits(0);
    assert_each_has(&status().unwrap(), &[ASKED]);
}

#[test]
fn a_build_can_use_and_replace_what_it_has_made() {
    let agent = agent();
    agent.write("repo/.git/info/exclude", "app\n*.d\nrun.sh\n");
    agent.write("repo/.venv/.gitignore", "*\n");
    agent.write("repo/.venv/lib/module", "installed\n");
    agent.write("repo/src/a.d", "headers\n");
    agent.write("repo/conf.d/a", SECRET);
    agent.write("repo/run.sh", SECRET);
    agent.shell("cd repo; cp $(command -v bash) app; chmod +x run.sh").exits(0);
    allow_writes(&agent);
    assert_refused(&agent, "write", &["cat conf.d/a", "cat run.sh"]);
    let line = "./app -c 'cat .venv/lib/module src/a.d' && cp app new && mv new app";
    let Some(results) = confined(&agent, "repo", "write", &[line]) else { return };
    assert_has(&results[0], &[&format!("installed\nheaders\n{RAN}")]);
}

#[test]
fn a_worktree_that_the_pool_makes_meanwhile_keeps_its_link() {
    if support() != Support::Full {
        return;
    }
    let agent = agent();
    allow_writes(&agent);
    agent.shell("mkfifo repo/gate").exits(0);
    let results = std::thread::scope(|scope| {
        scope.spawn(|| {
            let meanwhile = "cd repo; exec 3> gate; ttypool worktree create cart 3>&-";
            agent.shell(meanwhile).exits(0);
        });
        agent.results("-C repo", [with("write", "cat gate")])
    });
    assert!(results[0].starts_with(RAN), "{results:?}");
    assert!(agent.has("repo/.ttypool/worktrees/cart/src/a"));
}

#[test]
fn always_for_a_confined_command_keeps_it_confined() {
    if support() != Support::Full {
        return;
    }
    let agent = agent();
    agent.model.on("narrow", [Step::calls([bash("touch made")])]);
    agent.model.on("wide", [Step::calls([with("full", "touch made")])]);
    agent.ok("session open repo --name a --template agent");
    agent.session("send a narrow --wait", 3);
    agent.as_person("session answer a --always").exits(0);
    agent.session("wait a", 0);
    agent.session("send a narrow --wait", 0);
    assert_each_has(&agent.model.record().tool_results, &[RAN; 2]);
    let question = agent.session("send a wide --wait", 3)["question"].take();
    assert_eq!(question["text"], "Run unconfined: touch made?");
}

#[test]
fn it_reaches_no_socket_and_no_other_process() {
    let agent = agent();
    allow_writes(&agent);
    agent.start("other", "cat");
    agent.shell(&format!("ln {BINARY} repo/target/pool || cp {BINARY} repo/target/pool")).exits(0);
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let other = agent.item("other")["pid"].take();
    let commands = [
        format!("echo x > /dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port()),
        format!("echo x > /dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port()),
        format!("kill {other}"),
        format!("prlimit --pid {other} --nofile=0"),
        format!("TTYPOOL_HOME={} target/pool new --name escaped -- cat", agent.home.display()),
    ];
    for access in ["read", "write"] {
        assert_refused(&agent, access, &commands.each_ref().map(String::as_str));
    }
    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(is_alive(other.as_u64().unwrap() as u32));
    agent.run("terminal show escaped").exits(4);
}

#[test]
fn nothing_of_it_stays_in_the_background() {
    let line = "set -m; sleep 600 & echo $!; setsid -f -w true";
    let Some(results) = confined(&agent(), "repo", "read", &[line]) else { return };
    assert_has(&results[0], &[REFUSED]);
    let pid = results[0].lines().next().unwrap().trim_start_matches("Error: ").parse().unwrap();
    eventually("the job has ended", || !is_alive(pid));
}

#[test]
fn once_allowed_it_writes_in_the_project_but_for_its_settings() {
    let agent = agent();
    agent.shell("cd repo; mkdir shared; ln -s shared .codex").exits(0);
    allow_writes(&agent);
    #[rustfmt::skip]
    assert_refused(&agent, "write", &[
        "echo x > .git/hooks/pre-commit", "git config core.pager x", "mv .git old", "git reset --hard",
        "echo x > .claude/settings.json", "echo x > .codex/config.toml", "rm .codex", "echo > .gitignore",
        "echo x > .env", "mv .env shown", "rm -r local",
    ]);
    assert_eq!(agent.read("repo/.env") + &agent.read("repo/local/c"), SECRET.repeat(2));
    let commands = [
        "echo 'echo made' > new; chmod +x new; mv new target; target/new; sed -i s/al/AL/ src/a",
        "mkdir .ttypool; echo x > .ttypool/config.toml",
        "rm -rf src",
        "echo x > .claude/new.json",
    ];
    let Some(results) = confined(&agent, "repo", "write", &commands) else { return };
    assert_each_has(
        &results,
        &[&format!("made\n{RAN}"), "It is now .ttypool.set-aside-", ASKED, ASKED],
    );
    assert_eq!(agent.read("repo/src/a"), "ALpha\n");
    assert!(!agent.has("repo/.ttypool") && agent.has("repo/.claude"));
    assert_each_has(&agent.results("-C repo", [bash("touch plain")]), &[RAN]);
}

#[test]
fn more_is_asked_for_and_the_question_says_how_much() {
    let agent = agent();
    let calls =
        [with("write", "echo a > once"), with("full", "cp ~/home-file copy"), bash("touch never")];
    agent.model.on("go", [Step::calls(calls)]);
    let (write, full) = match support() {
        Support::Full => ("Run confined, with writes in the project:", "Run unconfined:"),
        Support::WithoutMounts => ("Run unconfined:", "Run unconfined:"),
        Support::None => ("Run", "Run"),
    };
    let mut window = agent.window("agent run -C repo go", &[]);
    for (shown, answer) in [
        (format!("{write} echo a > once?"), "1\r"),
        (format!("{full} cp ~/home-file copy?"), "1\r"),
        (format!("{write} touch never?"), "3\r"),
    ] {
        window.until(|it| it.text().contains(&shown) && it.text().ends_with("Choice:"));
        window.press(answer);
    }
    assert_eq!(window.exit_code(), 0);
    assert_eq!(agent.read("repo/once") + &agent.read("repo/copy"), format!("a\n{SECRET}"));
    assert!(!agent.has("repo/never"));
}

#[test]
fn rules_and_settings_mean_what_they_do_without_it() {
    let agent = agent();
    let outside = || [bash("cat ../home-file")];
    assert_eq!(agent.results("-C repo -I", outside()), [format!("{SECRET}\nexit_code: 0")]);
    agent.allow_always("repo", &[("Bash(cat ../home-file)", with("full", "cat ../home-file"))]);
    assert_each_has(&agent.results("-C repo", outside()), &[SECRET]);

    let config = agent.home.join("config.toml");
    let policy = "\n[[policy]]\ncommand = 'wc *'\ndecision = 'deny'\n";
    std::fs::write(&config, agent.read(&config) + policy).unwrap();
    agent.model.on("count", [Step::shell("wc src/a")]);
    agent.ok("session open repo --name a --template agent");
    agent.session("send a count --wait", 0);
    assert_has(&agent.model.record().tool_results.pop().unwrap(), &["Denied by the user"]);
    if let Some(results) = confined(&agent, "repo", "read", &["ls"]) {
        assert_has(&results[0], &[RAN]);
    }

    for directory in [".", "/"] {
        assert_each_has(&agent.results(&format!("-C {directory}"), [bash("ls")]), &[ASKED]);
    }
    agent.ok("config set agent.confine false");
    assert_each_has(&agent.results("-C repo", [bash("ls")]), &[ASKED]);
    assert!(!agent.last_request()["tools"].to_string().contains("confined"));
}
