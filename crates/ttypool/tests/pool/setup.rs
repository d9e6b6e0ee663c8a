//! `ttypool setup`, in a home whose agents are stand-ins.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::mcp_client::Mcp;
use crate::support::{Pool, Ran, Window};
use crate::{each, text};

const ALL: &str = "claude codex copilot cursor-agent droid gemini kimi opencode pi";

fn home_with(agents: &str, files: &[(&str, &str)]) -> Pool {
    let pool = Pool::new();
    agents.split_whitespace().for_each(|agent| pool.script(agent, "exit 1"));
    for (name, content) in files {
        fs::create_dir_all(pool.work.join(name).parent().unwrap()).unwrap();
        fs::write(pool.work.join(name), content).unwrap();
    }
    pool
}

/// With no agent of this machine's on its PATH.
fn command(pool: &Pool, flags: &str) -> Command {
    let mut command = pool.command(&format!("setup {flags}"));
    command.env("PATH", pool.work.join("bin"));
    command
}

fn setup(pool: &Pool, flags: &str) -> Ran {
    Ran::of(command(pool, flags).spawn().unwrap())
}

/// Every name in the home, with its kind, mode, link and content.
fn everything(pool: &Pool) -> String {
    pool.shell("(find . -printf '%p %y %m %l\\n'; find . -type f -exec cksum {} +) | sort")
        .exits(0)
        .stdout
}

fn read(pool: &Pool, name: &str) -> String {
    fs::read_to_string(pool.work.join(name)).unwrap()
}

#[test]
fn nothing_changes_until_the_user_agrees() {
    let pool = home_with("claude codex", &[]);
    let before = everything(&pool);
    let told = setup(&pool, "").exits(0);
    assert!(told.stdout.contains("would add") && told.stderr.contains("--yes"), "{told:?}");
    let plan = setup(&pool, "--json").json();
    assert_eq!(
        (&plan["applied"], &plan["agents"]),
        (&json!(false), &json!(["claude-code", "codex"]))
    );
    assert_eq!(each(&plan, "part"), json!(["skill", "skill", "mcp", "hooks", "mcp"]));
    for answer in ["\r", "no\r", "\x04", "yes\r"] {
        assert_eq!(everything(&pool), before);
        let mut window = Window::open(command(&pool, ""), 200, 40);
        window.expect("Make 5 changes? [yes/no]");
        window.press(answer);
        assert_eq!(window.exit_code(), 0);
    }
    assert_eq!(pool.json("hooks status codex")["installed"], true);
    assert!(
        read(&pool, ".agents/skills/ttypool-session/SKILL.md").contains("name: ttypool-session")
    );
    assert!(read(&pool, ".codex/config.toml").contains("\"TTYPOOL_TERMINAL_ID\""));

    let claude: Value = serde_json::from_str(&read(&pool, ".claude.json")).unwrap();
    let server = &claude["mcpServers"]["ttypool"];
    let mut command = pool.program(text(&server["command"]));
    command.args(server["args"].as_array().unwrap().iter().map(text));
    Mcp::spawn(command).introduce("claude-code").ok("list_terminals", json!({}));
    assert!(setup(&home_with("", &[]), "--yes").exits(0).stderr.contains("no agent"));
}

#[test]
fn undo_restores_every_byte() {
    let project = r#""projects": {"/shop": {"mcpServers": {"ttypool": {"command": "/own"}}}}"#;
    let claude = format!("{{\n  {project},\n  \"history\": \"{}\"\n}}", "x".repeat(2 << 20));
    let homes: [&[(&str, &str)]; 4] = [
        &[],
        &[
            (".claude.json", &claude),
            (
                ".codex/config.toml",
                "# mine\r\nmodel = 'o'\r\n\r\n[mcp_servers.db]\r\ncommand = 'db'",
            ),
            (".gemini/settings.json", "\u{feff}{\n\t// mine\n\t\"mcpServers\": {\"db\": {}},\n}\n"),
            (".config/opencode/opencode.jsonc", "{ /* mine */ \"mcp\": {} }"),
            (".claude/skills/mine/SKILL.md", "mine"),
        ],
        &[(".claude.json", "{}"), (".codex/config.toml", ""), (".gemini/settings.json", "")],
        &[(".codex/config.toml", "mcp_servers = { db = { command = 'db' } }\n")],
    ];
    for files in homes {
        let pool = home_with(ALL, files);
        pool.shell("mkdir -p .cursor .pi/agent; echo '{}' > kept.json; ln -s ../../kept.json .pi/agent/mcp.json").exits(0);
        let before = everything(&pool);
        let done = setup(&pool, "--yes --json").exits(0).json();
        assert_eq!(each(&done, "action"), json!(vec!["add"; 2 + 5 + 9]));
        assert!(read(&pool, "kept.json").contains("ttypool"));
        let installed = everything(&pool);
        assert_eq!(each(&setup(&pool, "--yes --json").json(), "action"), json!(vec!["none"; 16]));
        assert_eq!(everything(&pool), installed);
        setup(&pool, "--undo").exits(0);
        assert_eq!(everything(&pool), before);
    }
}

#[test]
fn what_is_the_users_own_or_broken_is_left_alone() {
    let files = [
        (".claude.json", r#"{"mcpServers": {"ttypool": {"command": "ttypool", "args": ["mcp"]}}}"#),
        (".claude/skills/ttypool-session/SKILL.md", "mine"),
        (".codex/config.toml", "model = 'o'\nbroken"),
    ];
    let pool = home_with("claude codex", &files);
    let before = everything(&pool);
    let done = setup(&pool, "--yes --json").exits(2);
    assert_eq!(each(&done.json(), "action"), json!(["add", "leave", "leave", "add", "failed"]));
    assert!(done.stderr.contains("config.toml:2"), "{done:?}");
    setup(&pool, "--undo").exits(2);
    assert_eq!(everything(&pool), before);
}

#[test]
fn what_the_user_has_added_to_our_server_outlasts_a_move_of_the_binary() {
    let pool = home_with("codex opencode", &[(".codex/config.toml", "\u{feff}# Mine\r\n")]);
    setup(&pool, "--yes").exits(0);
    let files = ".codex/config.toml .config/opencode/opencode.json";
    pool.shell(&format!(
        r#"sed -i 's|^env_vars = .|&"SSH_AUTH_SOCK", |; s|"type"|"timeout": 9, &|' {files}"#
    ))
    .exits(0);
    let edited = everything(&pool);
    pool.shell(&format!("sed -i 's|/bin/ttypool|/old/ttypool|' {files}")).exits(0);
    setup(&pool, "--yes").exits(0);
    assert_eq!(everything(&pool), edited);
}

#[test]
fn an_entry_that_was_moved_or_added_to_is_still_ours() {
    let pool = home_with("codex opencode", &[(".codex/config.toml", "[tui]\nbell = true\n")]);
    setup(&pool, "--yes").exits(0);
    let installed = everything(&pool);
    pool.shell(
        "sed -i 's|/bin/ttypool|/old/ttypool|' .codex/config.toml .config/opencode/opencode.json",
    )
    .exits(0);
    setup(&pool, "--yes").exits(0);
    assert_eq!(everything(&pool), installed);

    let added = "tool_timeout_sec = 9\n\n[mcp_servers.ttypool.tools.read_output]\napproval_mode = 'approve'\n\n[later]\nkey = 1\n";
    fs::write(pool.work.join(".codex/config.toml"), read(&pool, ".codex/config.toml") + added)
        .unwrap();
    setup(&pool, "--yes").exits(0);
    assert!(read(&pool, ".codex/config.toml").ends_with(added));
    setup(&pool, "--undo").exits(0);
    assert_eq!(read(&pool, ".codex/config.toml"), "[tui]\nbell = true\n\n[later]\nkey = 1\n");
}
