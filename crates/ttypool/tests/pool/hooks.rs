//! Agents' own hooks: adapters, the wrapper, and `hooks install`.

use std::fs;

use serde_json::{Value, json};
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::support::{Pool, eventually};

#[test]
fn a_hooks_payload_becomes_a_question() {
    let pool = Pool::new();
    let payload = r#"{ "hook": "Notification", "message": "Approve file edit?" }"#;
    pool.start("t", "exec bash --norc");
    let line = format!("echo '{payload}' | $TTYPOOL_CLI_BIN ipc agent-event --adapter=claude\n");
    pool.feed("terminal send t --stdin", line.as_bytes()).exits(0);
    pool.statuses(1);
    pool.kill_daemon();
    let agent = pool.item("t")["agent"].take();
    assert_eq!(
        (&agent["name"], &agent["text"]),
        (&json!("claude-code"), &json!("Approve file edit?"))
    );
    assert!(pool.ok("ls").contains("needs input · approval"));
}

#[test]
fn a_wrapper_that_only_says_start_and_idle_ends_idle() {
    let pool = Pool::with_say();
    pool.finish("t", r#"say session.start '"agent":{"name":"my-agent"}'; say agent.idle '"agent":{"name":"my-agent"}'"#);
    assert_eq!(pool.statuses(2), json!(["starting", "idle"]));
}

#[test]
fn an_adapter_is_silent_and_exits_0_whatever_happens() {
    let pool = Pool::with_gate();
    let script = r#"set -e; hook="ttypool ipc agent-event"
        echo '{oops' | $hook --adapter=codex Stop
        head -c 3000000 /dev/zero | $hook --adapter=claude UserPromptSubmit
        echo '{}' | $hook --adapter=nobody Stop --strange
        echo '{}' | TTYPOOL_PANE_TOKEN=wrong $hook --adapter=claude UserPromptSubmit
        read _ < gate
        echo '{"hook_event_name":"BeforeAgent"}' | ttypool gemini-hook
        echo > said; read _ < gate"#;
    pool.start("t", script);
    let daemon = pool.daemon_pid();
    process::signal(daemon, Signal::STOP).unwrap();
    pool.open_gate();
    eventually("the hook has returned", || pool.work.join("said").exists());
    process::signal(daemon, Signal::CONT).unwrap();
    assert_eq!((pool.statuses(1), pool.all("t")), (json!(["running"]), String::new()));
    assert_eq!(pool.item("t")["agent"]["name"], "gemini");
}

/// It prints its arguments, and fires the hooks of the file that follows `--settings`.
fn with_fake_claude() -> Pool {
    let pool = Pool::new();
    pool.script(
        "claude",
        r#"echo "arguments: $*"; command -v claude
        fire() { echo '{"session_id":"s1"}' | sh -c "$(grep -o "test[^}]* $1 " "$file" | tr -d '\\')"; }
        [ "$1" = --settings ] || exit; file=$2
        fire UserPromptSubmit; read _; fire Stop; read _"#,
    );
    pool
}

#[test]
fn an_agent_typed_into_a_shell_gets_hooks_though_the_shell_reorders_path() {
    let pool = with_fake_claude();
    fs::write(pool.work.join(".bashrc"), "PATH=$HOME/bin:$PATH\n").unwrap();
    for shell in ["sh", "bash"] {
        pool.ok(&format!("new --name t --replace -- {shell}"));
        pool.ok("terminal send t 'claude --model x' --enter");
        assert!(pool.expect("t", "arguments: --settings").ends_with("hooks.json --model x"));
        // What the agent starts finds the real program.
        assert!(pool.expect("t", "^/.*/claude$").ends_with("work/bin/claude"));
        let status = |status: Value| {
            eventually("the status has changed", || pool.item("t")["agent"]["status"] == status);
        };
        status(json!("running"));
        assert_eq!(pool.item("t")["agent"]["session_id"], "s1");
        pool.ok("terminal send t --enter");
        status(json!("idle"));
        pool.ok("terminal send t --enter");
        status(Value::Null);
        pool.ok("kill t");
    }
}

#[test]
fn the_wrapper_leaves_the_users_choices_alone_and_can_be_turned_off() {
    let pool = with_fake_claude();
    let first_line = |name: &str, script: &str| {
        pool.finish(name, script).lines().next().unwrap_or_default().to_owned()
    };
    assert_eq!(first_line("a", "claude mcp list"), "arguments: mcp list");
    assert_eq!(first_line("logs", "claude logs abc123"), "arguments: logs abc123");
    assert_eq!(first_line("new", "claude never-heard-of --all"), "arguments: never-heard-of --all");
    assert_eq!(first_line("b", "TTYPOOL_CLAUDE_HOOKS_DISABLED=1 claude -c"), "arguments: -c");
    let own_settings = first_line("c", "claude --settings=mine.json");
    assert!(
        own_settings.contains("--plugin-dir") && own_settings.ends_with(" --settings=mine.json")
    );
    pool.script("opencode", "echo $OPENCODE_CONFIG_CONTENT");
    let merged = first_line("d", r#"OPENCODE_CONFIG_CONTENT='{"plugin":["own"]}' opencode"#);
    assert!(merged.starts_with(r#"{"plugin":["own", "file:///"#), "{merged}");
    pool.ok("config set agents.wrapper false");
    assert_eq!(first_line("e", "claude -c"), "arguments: -c");
    pool.ok("new --name f -- claude -c");
    pool.expect("f", "^arguments: --settings");
    assert_eq!(pool.item("f")["command"], json!(["claude", "-c"]));
    assert!(!pool.work.join(".claude").exists());
}

#[test]
fn installing_twice_then_uninstalling_leaves_the_bytes_and_the_link() {
    let json = "\u{feff}// mine\r\n{\r\n\t\"hooks\": {\"Stop\": [{\"command\": \"say\"}]}, // keep\r\n}\r\n";
    let files = [
        ("claude", ".claude/settings.json", json),
        ("codex", ".codex/hooks.json", json),
        ("gemini", ".gemini/settings.json", json),
        ("cursor", ".cursor/hooks.json", r#"{"version": 1, "hooks": {}}"#),
        ("droid", ".factory/hooks.json", r#"{"Stop": []}"#),
        (
            "kimi",
            ".kimi-code/config.toml",
            "# mine\r\n[[hooks]]\r\nevent = 'Stop'\r\ncommand = 'say'",
        ),
        ("kimi", ".kimi-code/config.toml", "hooks = [] # none\n"),
    ];
    for (agent, file, text) in files {
        let pool = Pool::new();
        let (link, real) = (pool.work.join(file), pool.work.join("dotfile"));
        fs::create_dir(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        fs::write(&real, text).unwrap();
        let changed = |verb: &str| pool.json(&format!("hooks {verb} {agent}"))["changed"].take();
        let state = || pool.json(&format!("hooks status {agent}"))["state"].take();
        assert_eq!(
            (changed("install"), changed("install")),
            (json!(true), json!(false)),
            "{agent}"
        );
        assert_eq!(state(), "installed");
        assert!(fs::read_to_string(&real).unwrap().contains("agent-event --adapter="));
        assert_eq!((changed("uninstall"), state()), (json!(true), json!("not-installed")));
        assert_eq!((fs::read_to_string(&real).unwrap().as_str(), link.is_symlink()), (text, true));

        fs::write(&real, "\n\n{ oops").unwrap();
        assert!(pool.run(&format!("hooks install {agent}")).exits(2).stderr.contains(":3: "));
        assert_eq!(fs::read_to_string(&real).unwrap(), "\n\n{ oops");
    }
}

#[test]
fn a_file_that_an_install_made_goes_again() {
    let pool = Pool::new();
    for item in pool.json("hooks status")["items"].as_array().unwrap() {
        let (agent, path) = (crate::text(&item["agent"]), crate::text(&item["path"]));
        pool.ok(&format!("hooks install {agent}"));
        assert_eq!(pool.json(&format!("hooks status {agent}"))["installed"], true);
        pool.ok(&format!("hooks uninstall {agent}"));
        assert!(path.starts_with(pool.work.to_str().unwrap()) && !fs::exists(path).unwrap());
    }
    assert!(pool.run("hooks install nobody").exits(2).stderr.contains("claude-code, cline, codex"));
}

#[test]
fn a_plugins_manifest_comes_and_goes_with_it_unless_the_user_has_changed_it() {
    let pool = Pool::new();
    let manifest = pool.work.join(".hermes/plugins/ttypool/plugin.yaml");
    pool.run("hooks install hermes").exits(0);
    assert!(fs::read_to_string(&manifest).unwrap().starts_with("name: ttypool\n"));
    pool.run("hooks uninstall hermes").exits(0);
    assert!(!manifest.exists());
    pool.run("hooks install hermes").exits(0);
    fs::write(&manifest, "name: mine\n").unwrap();
    pool.run("hooks uninstall hermes").exits(0);
    assert_eq!(fs::read_to_string(&manifest).unwrap(), "name: mine\n");
}
