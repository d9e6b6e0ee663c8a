use serde_json::{Value, json};
use ttypool_mock_model::Step;

use super::{Agent, assert_each_has, assert_has, bash, read};

fn asking_for_every_command() -> Agent {
    Agent::with("openai", "confine = false")
}

fn write(file: &str) -> (&'static str, Value) {
    super::write(file, "new text\n")
}

#[test]
fn with_no_terminal_all_but_reading_the_project_is_denied() {
    let agent = Agent::new();
    agent.write("project/inside", "mine");
    agent.write("outside", "secret");
    agent.shell("ln -s ../outside project/link; ln -s .. project/up").exits(0);
    let calls = [
        read("inside"),
        ("Grep", json!({"pattern": "secret"})),
        read("../outside"),
        read("link"),
        ("Glob", json!({"pattern": "*", "path": "up"})),
        ("Agent", json!({"prompt": "look", "cwd": ".."})),
        bash("touch made"),
        write("made"),
        ("WebFetch", json!({"url": agent.model.url()})),
        ("create_terminal", json!({"command": "touch made"})),
        ("capture_terminal", json!({"target": "other"})),
    ];
    let results = agent.results("-C project", calls);
    assert_each_has(&results[..2], &["mine", "Nothing matches"]);
    assert_each_has(&results[2..], &["Denied: this needs approval"; 9]);
    assert!(!agent.has("project/made"));
    assert_has(
        &agent.shell("cat \"$TTYPOOL_HOME\"/agent/tasks/*/output.log").stdout,
        &["[tool_denied] name=Bash reason=no_terminal"],
    );
    assert_each_has(
        &agent.results("", [("AskUserQuestion", json!({"question": "Which?"}))]),
        &["no terminal"],
    );

    agent.ok("config set agent.require_approval false");
    agent.results("", [write("made")]);
    assert!(agent.has("made"));
}

#[test]
fn plan_and_explore_cannot_write_even_with_approval_off() {
    let agent = Agent::new();
    for mode in ["plan", "explore"] {
        let calls = [
            bash("touch made"),
            write("made"),
            ("Agent", json!({"prompt": "go"})),
            ("create_terminal", json!({})),
        ];
        assert_each_has(
            &agent.results(&format!("-I --agent {mode}"), calls),
            &["You have no tool"; 4],
        );
    }
    assert!(!agent.has("made"));
}

#[test]
fn always_holds_for_that_prefix_and_that_project_only() {
    let agent = asking_for_every_command();
    agent.write("other/file", "");
    agent.model.on(
        "go",
        [Step::calls([
            bash("echo first"),
            write("a.txt"),
            bash("touch once"),
            bash("touch never"),
        ])],
    );
    let mut window = agent.window("agent run go", &[]);
    for (shown, answer) in [
        ("Bash(echo:*)", "2"),
        ("+new text", "2"),
        ("Run touch once?", "1"),
        ("Run touch never?", ""),
    ] {
        window.until(|window| window.text().contains(shown) && window.text().ends_with("Choice:"));
        window.press(&format!("{answer}\r"));
    }
    assert_eq!(window.exit_code(), 0);
    assert_each_has(
        &agent.model.record().tool_results,
        &["first", "Wrote", "exit_code: 0", "Denied by the user"],
    );

    let allowed = [bash("echo 'a; b' && echo c"), write("deep/b.txt")];
    assert_each_has(&agent.results("", allowed.clone()), &["a; b\nc", "Wrote"]);
    assert_each_has(&agent.results("-C other", allowed), &["Denied"; 2]);
    let commands = [
        "touch once",
        "echo a; touch never",
        "echo a && touch never",
        "echo $(touch never)",
        "echo a > never",
    ];
    let calls = commands.map(bash).into_iter().chain([write("../never"), write(".git/config")]);
    assert_each_has(&agent.results("", calls), &["Denied"; 7]);
    assert!(!agent.has("never"));
}

#[test]
fn reading_an_ignored_file_is_asked() {
    let agent = Agent::new();
    agent.write("repo/.gitignore", ".env\nlocal/\n");
    agent.write("repo/.env.example", "PASSWORD=");
    agent.commit_all("repo");
    for file in [".env", ".env.local", "local/a", "local/b"] {
        agent.write(&format!("repo/{file}"), "PASSWORD=hunter2");
    }
    agent.shell("ln -s .env repo/link").exits(0);
    let grep = |path: &str| ("Grep", json!({"pattern": "PASSWORD", "path": path}));
    let calls = [".env", "link", ".env.local", "local/a", ".git/config"].map(read);
    let calls =
        calls.into_iter().chain([grep(".env"), grep("local"), super::edit(".env", "h", "x")]);
    assert_each_has(&agent.results("-C repo", calls), &["Denied"; 8]);
    let free = agent.results("-C repo", [grep("."), read(".env.example")]);
    assert_eq!(free, [".env.example:1:PASSWORD=", "1\tPASSWORD=\n"]);

    agent.allow_always("repo", &[("Read(local)", read("local/a"))]);
    let results = agent.results("-C repo", [read("local/b"), read(".env")]);
    assert_each_has(&results, &["hunter2", "Denied"]);
}

#[test]
fn always_for_a_command_covers_no_other_option_or_file() {
    let agent = asking_for_every_command();
    agent.write("repo/a", "alpha\n");
    agent.write("repo/.gitignore", "notes\n");
    agent.commit_all("repo");
    agent.write("repo/notes", "secret");
    agent.write(".ssh/id_rsa", "secret");
    agent.shell("ln -s ../.ssh/id_rsa repo/link").exits(0);
    let shown = [
        ("Bash(git diff:*)", bash("git diff")),
        ("Bash(git grep:*)", bash("git grep alpha")),
        ("Bash(head:*)", bash("head a")),
    ];
    agent.allow_always("repo", &shown);
    let more = [
        "git diff --output=made",
        "git grep -O'touch made' alpha",
        "git grep -O touch alpha",
        "head ~/.ssh/id_rsa",
        "head ../.ssh/id_rsa",
        "head link",
        "head notes",
        "head note*",
    ];
    assert_each_has(&agent.results("-C repo", more.map(bash)), &["Denied"; 8]);
    let same = bash("git diff --stat HEAD -- a && git grep -n alp | head -n 1");
    assert_each_has(&agent.results("-C repo", [same]), &["a:1:alpha"]);
}

#[test]
fn always_for_a_file_or_a_terminal_covers_no_other() {
    let agent = Agent::new();
    agent.write("repo/a", "");
    agent.write("notes", "shown");
    agent.write(".ssh/id_rsa", "secret");
    agent.start("shell", "cat");
    let type_in = |text: &str| ("type_in_terminal", json!({"target": "shell", "text": text}));
    agent.allow_always(
        "repo",
        &[("notes?", read("../notes")), ("type_in_terminal?", type_in("ls"))],
    );
    let grep = ("Grep", json!({"pattern": "secret", "path": ".."}));
    let results =
        agent.results("-C repo", [read("../notes"), grep, type_in("other"), type_in("ls")]);
    assert_each_has(&results[..3], &["shown", "Denied", "Denied"]);
    assert!(!results[3].contains("Denied"), "{results:?}");
}

#[test]
fn always_in_a_worktree_holds_for_the_project() {
    let agent = asking_for_every_command();
    agent.write("repo/a", "");
    agent.commit_all("repo");
    agent.shell("cd repo; git worktree add -q ../one; git worktree add -q ../two").exits(0);
    agent.shell("mkdir stranger; cp one/.git stranger").exits(0);
    agent.allow_always("one", &[("Bash(echo:*)", bash("echo hello"))]);
    for (directory, result) in [("repo", "hello"), ("two", "hello"), ("stranger", "Denied")] {
        assert_each_has(
            &agent.results(&format!("-C {directory}"), [bash("echo hello")]),
            &[result],
        );
    }
}

#[test]
fn any_edit_does_not_cover_settings_that_run_commands() {
    let agent = Agent::new();
    agent.write("repo/shared/a", "");
    agent.shell("ln -s shared repo/.codex").exits(0);
    agent.allow_always("repo", &[("any edit", write("b"))]);
    let settings = [
        ".claude/settings.json",
        ".ttypool/config.toml",
        "src/.vscode/tasks.json",
        ".mcp.json",
        ".codex/config.toml",
        "shared/config.toml",
    ];
    assert_each_has(&agent.results("-C repo", settings.map(write)), &["Denied"; 6]);
    let others = [".github/a.yml", "claude/a", ".ttypool/sessions/a.result.json"];
    assert_each_has(&agent.results("-C repo", others.map(write)), &["Wrote"; 3]);

    let (above, home) = (agent.home.parent().unwrap().display().to_string(), agent.home.display());
    agent.allow_always(&above, &[("any edit", write("c"))]);
    let config = super::edit(&format!("{home}/config.toml"), "[agent]", "[agent]\nconfine = false");
    assert_each_has(&agent.results(&format!("-C {above}"), [config]), &["Denied"]);
}

#[test]
fn a_worktree_of_the_pool_is_a_project_like_any_other() {
    let agent = Agent::new();
    agent.write("repo/a", "alpha\n");
    agent.commit_all("repo");
    let made = agent.shell("cd repo; ttypool worktree create cart --json").exits(0).json();
    let tree = crate::text(&made["item"]["path"]);
    agent.allow_always("repo", &[("any edit", write("b"))]);
    let calls = [
        read("a"),
        ("Grep", json!({"pattern": "alpha"})),
        super::edit("a", "alpha", "beta"),
        write("src/new"),
        read(&agent.home.join("config.toml").to_string_lossy()),
        write("../beside"),
    ];
    let told = ["alpha", "a:1:alpha", "Edited", "Wrote", "Denied", "Denied"];
    assert_each_has(&agent.results(&format!("-C {tree}"), calls), &told);
    assert_eq!(
        [format!("{tree}/a"), "repo/a".into()].map(|it| agent.read(it)),
        ["beta\n", "alpha\n"]
    );
}
