//! What a terminal takes over from the command that starts it.

use std::os::unix::net::{UnixListener, UnixStream};

use crate::support::{Pool, Ran, Window};
use crate::{open_files, text};

#[test]
fn a_terminal_gets_its_callers_context_and_not_the_daemons() {
    let pool = Pool::new();
    pool.shell("trap '' INT; exec 7> leaked; FOO=a ONLY_DAEMON=1 ttypool daemon start").exits(0);
    pool.script("report", "env; umask; ulimit -n; pwd; kill -INT $$");
    let script = "mkdir sub; cd sub; umask 027; ulimit -S -n 321
        FOO=b CLAUDECODE=1 TMUX=x ODD=$(printf '\\377') ttypool terminal run --name t --env BAR=c=d -- report";
    let report = pool.shell(script).exits(130).stdout;
    let expected = [
        "FOO=b",
        "BAR=c=d",
        "ODD=\u{fffd}",
        "TERM=xterm-256color",
        "TTYPOOL_TERMINAL_ID=t",
        "0027",
        "321",
    ];
    for line in expected.into_iter().chain(pool.work.join("sub").to_str()) {
        assert!(report.lines().any(|printed| printed == line), "{line} in {report}");
    }
    assert!(report.contains("TTYPOOL_PANE_TOKEN="));
    assert!(
        !["CLAUDECODE", "TMUX", "ONLY_DAEMON"].iter().any(|name| report.contains(name)),
        "{report}"
    );
    assert!(!open_files(pool.daemon_pid()).any(|to| to.ends_with("leaked")));
}

#[test]
fn neither_environments_nor_input_reach_the_disk() {
    let pool = Pool::new();
    let mut create = pool
        .command("new --name t --env NAMED=secret-one -- sh -c 'stty -echo; echo ready; read _'");
    Ran::of(create.env("INHERITED", "secret-two").spawn().unwrap()).exits(0);
    pool.expect("t", "ready");
    pool.ok("terminal send t secret-three --enter");
    pool.wait("t");
    pool.shell("grep -rq NAMED \"$TTYPOOL_HOME\"").exits(0);
    pool.shell("grep -r secret- \"$TTYPOOL_HOME\"").exits(1);
}

#[test]
fn attach_gives_a_running_program_the_new_ssh_agent() {
    let pool = Pool::new();
    let (old, new) = (pool.work.join("old"), pool.work.join("new"));
    let first = UnixListener::bind(&old).unwrap();
    let mut create = pool.command("new --name t -- sh -c 'echo $SSH_AUTH_SOCK; sleep 999'");
    Ran::of(create.env("SSH_AUTH_SOCK", &old).spawn().unwrap()).exits(0);
    let seen_by_program = pool.expect("t", "^/");
    UnixStream::connect(&seen_by_program).unwrap();
    drop(first);
    std::fs::remove_file(old).unwrap();

    let second = UnixListener::bind(&new).unwrap();
    let mut attach = pool.command("attach t");
    attach.env("SSH_AUTH_SOCK", new);
    Window::open(attach, 120, 10).expect(&seen_by_program);
    UnixStream::connect(&seen_by_program).unwrap();
    second.accept().unwrap();
}

#[test]
fn every_terminal_says_who_opened_it() {
    let pool = Pool::new();
    pool.script("codex", "[ $1 = env -o $1 = ttypool ] || shift; \"$@\"; exit");
    // From a terminal, so that whatever runs these tests is not among the ancestors.
    let script = "ttypool new --name person -- true
        codex env -u TTYPOOL_TERMINAL_ID ttypool new --name agent -- true
        codex ttypool new --name terminal -- true
        TTYPOOL_CALLER=ci ttypool new --name named -- true < /dev/null
        env -u TTYPOOL_TERMINAL_ID ttypool new --name script -- true < /dev/null";
    pool.as_person(&format!("new --name t -- sh -c '{script}'")).exits(0);
    pool.wait("t");
    let openers = ["person", "agent", "terminal", "named", "script"]
        .map(|name| pool.item(name)["opened_by"].take());
    assert_eq!(openers, ["user", "codex", "local:t", "ci", "script"]);
    let last = pool.shell("TTYPOOL_CALLER=ci ttypool terminal show last --json").exits(0).json();
    assert_eq!(last["item"]["name"], "named");
    pool.shell("TTYPOOL_CALLER=nobody ttypool terminal show last").exits(4);
}

#[test]
fn the_default_pool_is_the_same_whatever_the_runtime_directory() {
    let pool = Pool::at("work/.local/state/ttypool");
    let script = "unset TTYPOOL_HOME
        XDG_RUNTIME_DIR=/one ttypool terminal run --name t -- env HOME=/elsewhere ttypool ls --json";
    assert_eq!(pool.shell(script).exits(0).json()["items"][0]["name"], "t");
    let paths =
        pool.shell("unset TTYPOOL_HOME; XDG_RUNTIME_DIR=/two ttypool config paths --json").json();
    assert_eq!(
        text(&paths["config"]),
        pool.work.join(".config/ttypool/config.toml").to_str().unwrap()
    );
    assert_eq!(pool.item("t")["exit_code"], 0);
}

#[test]
fn pwd_is_the_directory_as_it_was_given() {
    let pool = Pool::new();
    pool.shell("mkdir -p deep/real/sub; ln -s deep/real link").exits(0);
    for (script, expected) in [
        ("ttypool terminal run --cwd link", "link"),
        ("ttypool terminal run --cwd \"$PWD/link/sub/../\"", "link"),
        ("cd link; ttypool terminal run", "link"),
        ("cd link; ttypool terminal run --cwd sub", "link/sub"),
        // Without its dots this path would lead elsewhere.
        ("ttypool terminal run --cwd link/..", "deep"),
    ] {
        let printed = pool.shell(&format!("{script} -- printenv PWD")).exits(0).stdout;
        assert_eq!(printed, format!("{}/{expected}\n", pool.work.display()), "{script}");
    }
}

#[test]
fn a_terminal_has_its_openers_settings_and_none_of_its_markers() {
    let pool = Pool::new();
    let markers = "CLAUDECODE CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN CLAUDE_PID CLAUDE_EFFORT
        CODEX_CI CODEX_SANDBOX_NETWORK_DISABLED COPILOT_CLI COPILOT_AGENT_SESSION_ID GEMINI_CLI
        GEMINI_CLI_IDE_SERVER_PORT OPENCODE OPENCODE_PID AGENT AI_AGENT PI_SESSION_FILE";
    let settings = "CLAUDE_CODE_USE_BEDROCK CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME PI_MODEL";
    let mut run = pool.command("terminal run -- sh -c 'env | sed -n s/=given$//p | sort'");
    run.envs(
        [markers, settings].into_iter().flat_map(str::split_whitespace).map(|name| (name, "given")),
    );
    let inherited = Ran::of(run.spawn().unwrap()).exits(0).stdout;
    assert_eq!(inherited.lines().collect::<Vec<_>>().join(" "), settings);
}
