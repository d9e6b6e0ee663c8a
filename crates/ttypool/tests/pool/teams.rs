//! The tmux shim, with the calls that Claude Code 2.1 makes for a team of two.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Pool, Ran, eventually};
use crate::text;

const RECORDED: &str = include_str!("../fixtures/claude-teams.jsonl");
const HOLD: &str = r#"env -0 > "$TTYPOOL_TERMINAL_ID.env"; echo ready; read _"#;

impl Pool {
    fn with_lead() -> Self {
        let pool = Self::new();
        pool.ok("config set agent_teams.enabled true");
        pool.script(
            "teammate",
            &format!("cd {}; echo \"in $OLDPWD with $API_KEY\"; {HOLD}", pool.work.display()),
        );
        pool.start("lead --env API_KEY=sk-the-leads-key", HOLD);
        pool
    }

    /// Runs `program` with the environment of that terminal.
    fn inside(&self, name: &str, program: &str) -> Command {
        self.expect(name, "^ready");
        let (mut command, id) = (self.program(program), self.item(name)["terminal_id"].take());
        let saved = std::fs::read_to_string(self.work.join(format!("{}.env", text(&id)))).unwrap();
        command.env_clear().envs(saved.split('\0').filter_map(|pair| pair.split_once('=')));
        command
    }

    fn tmux(&self, name: &str, line: &str) -> Ran {
        Ran::of(self.inside(name, "tmux").args(shlex::split(line).unwrap()).spawn().unwrap())
    }
}

fn replay(mode: &str) {
    let pool = Pool::with_lead();
    pool.shell("mkdir shop").exits(0);
    let (socket, shop) =
        (pool.tmux("lead", "display -p '#{socket_path}'").stdout, pool.work.join("shop"));
    let calls = RECORDED.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let shape = |text: &str| {
        text.replace("main:", "ttypool:")
            .split(|c: char| c.is_ascii_digit())
            .filter(|s| !s.is_empty())
            .collect::<Vec<_>>()
            .join("0")
    };
    for call in calls.filter(|call| call["mode"] == mode) {
        let fill = |word: &Value| {
            text(word).replace("{socket}", socket.trim()).replace("{dir}", shop.to_str().unwrap())
        };
        let words: Vec<_> = call["argv"].as_array().unwrap().iter().map(fill).collect();
        let caller = match (mode, call["pane"].as_str()) {
            ("inside", Some("%1")) | ("outside", Some("%0")) => "bob",
            (_, Some("%1" | "%2")) => "alice",
            _ => "lead",
        };
        if call["stderr"].as_str().is_some_and(|line| line.starts_with("can't find pane")) {
            assert_eq!(
                pool.panes(),
                json!([
                    ["lead", 0, 0, 62, 100],
                    ["lead.1", 62, 0, 38, 50],
                    ["lead.2", 62, 50, 38, 50]
                ])
            );
            pool.kill_daemon();
            pool.ok("terminal send alice --enter");
            pool.wait("alice");
        }
        let mut command = pool.inside(caller, "tmux");
        if call["pane"].is_null() {
            command.env_remove("TMUX").env_remove("TMUX_PANE");
        }
        let ran = Ran::of(command.args(&words).spawn().unwrap());
        let is_of_places = words.iter().any(|word| word.contains("#{pane_top}"));
        let [ours, theirs] = [&*ran.stdout, text(&call["stdout"])]
            .map(|out| if is_of_places { shape(out) } else { out.replace("main:", "ttypool:") });
        assert_eq!(
            (json!(ran.code), ours),
            (call["rc"].clone(), theirs),
            "{words:?}: {}",
            ran.stderr
        );
        assert_eq!(ran.stderr.split(" on /").next(), text(&call["stderr"]).split(" on /").next());
    }
    assert!(pool.all("bob").contains(&format!("in {} with sk-the-leads-key", shop.display())));
    let mut bob = pool.item("bob");
    assert_eq!(
        [bob["tags"].take(), bob["state"].take(), bob["opened_by"].take()],
        [json!({"team": "lead"}), json!("exited"), json!("local:lead")]
    );
    assert!(!bob["command"].to_string().contains("REDACTED"));
    assert_eq!(pool.panes(), json!([["lead", 0, 0, 100, 100]]));
}

#[test]
fn the_calls_from_inside_tmux_replay() {
    replay("inside");
}

#[test]
fn the_calls_from_outside_tmux_replay() {
    replay("outside");
}

#[test]
fn teammates_that_start_at_once_stack_evenly_and_give_the_width_back() {
    let pool = Pool::with_lead();
    pool.ok("pane focus lead");
    pool.ok("pane split --name other --size 20% --no-focus -- cat");
    let split = || {
        pool.inside("lead", "tmux").args(["splitw", "-P", "-F", "#D", "teammate"]).spawn().unwrap()
    };
    let mut ids = [(); 3].map(|()| split()).map(|child| Ran::of(child).exits(0).stdout);
    ids.sort();
    assert_eq!(ids, ["%1\n", "%2\n", "%3\n"]);
    let stacked = json!([
        ["lead", 0, 0, 49, 100],
        ["lead.1", 49, 0, 31, 33],
        ["lead.2", 49, 33, 31, 33],
        ["lead.3", 49, 67, 31, 33],
        ["other", 80, 0, 20, 100]
    ]);
    assert_eq!(
        (pool.panes(), pool.json("pane list")["items"][0]["focused"].take()),
        (stacked, json!(true))
    );
    let mut window = pool.workbench(160, 40);
    let [lead, mate, other] = ["► lead ", "► [AI] lead.3", "► other"].map(|text| window.find(text));
    assert!(lead.1 < mate.1 && mate.1 < other.1 && lead.0 < mate.0);

    pool.tmux("lead.2", "kill-pane").exits(0);
    assert_eq!(pool.panes()[2], json!(["lead.3", 49, 50, 31, 50]));
    pool.tmux("lead", "send -t %1 Enter ; send -t %3 C-m").exits(0);
    eventually("the team has gone", || {
        pool.panes() == json!([["lead", 0, 0, 80, 100], ["other", 80, 0, 20, 100]])
    });
}

#[test]
fn a_teammate_that_cannot_start_fails_its_call_and_leaves_the_pane() {
    let pool = Pool::with_lead();
    pool.tmux("lead", "split-window -d -- cat").exits(0);
    for (script, cause) in [
        ("cd /missing && teammate", "/missing"),
        ("cd / && env A=1 no-such-agent --x", "no-such-agent"),
    ] {
        assert!(
            pool.tmux("lead", &format!("respawn-pane -k -t %1 -- '{script}'"))
                .exits(1)
                .stderr
                .contains(cause)
        );
    }
    assert_eq!(pool.tmux("lead", "lsp -F '#D #{pane_dead}'").stdout, "%0 0\n%1 0\n");
    pool.tmux("lead", "set -p -t %1 remain-on-exit failed ; respawn-pane -k -t %1 'exit 4'")
        .exits(0);
    pool.wait("lead.1");
    assert_eq!(pool.tmux("lead", "display -p -t %1 '#{pane_dead_status}'").stdout, "4\n");
}

#[test]
fn it_touches_only_its_own_team_obeys_release_and_names_what_it_lacks() {
    let pool = Pool::with_lead();
    pool.start("rival", HOLD);
    pool.tmux("lead", "split-window -d teammate").exits(0);
    assert_eq!(pool.tmux("rival", "list-panes -a -F '#{ttypool_target}'").stdout, "local:rival\n");
    for line in
        ["kill-pane -t %1", "send-keys -t %1 x", "capture-pane -p -t %1", "display -p -t %1 x"]
    {
        assert_eq!(pool.tmux("rival", line).exits(1).stderr, "can't find pane: %1\n");
    }
    pool.ok("session release lead.1");
    for line in [
        "kill-pane -t %1",
        "send-keys -t %1 x",
        "capture-pane -p -t %1",
        "respawn-pane -k -t %1",
        "kill-server",
    ] {
        assert_eq!(pool.tmux("lead", line).exits(1).stderr, "the user holds local:lead.1\n");
    }
    assert_eq!(crate::each(&pool.json("ls"), "state"), json!(["running", "running", "running"]));
    for (line, name) in [
        ("display-popup", "display-popup"),
        ("set -g default-shell x", "default-shell"),
        ("resize-pane -Z", "-Z"),
        ("", "attach"),
    ] {
        assert!(pool.tmux("lead", line).exits(1).stderr.contains(name));
    }
}

#[test]
fn it_is_off_by_default_and_is_not_inherited_once_off() {
    let pool = Pool::with_lead();
    pool.ok("config unset agent_teams.enabled");
    let script = r#"echo "[$TMUX$TMUX_PANE$CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS] $PATH""#;
    let ran = Ran::of(
        pool.inside("lead", "ttypool")
            .args(["terminal", "run", "--", "sh", "-c", script])
            .spawn()
            .unwrap(),
    );
    assert!(ran.stdout.starts_with("[] ") && !ran.stdout.contains(".teams"), "{ran:?}");
}

#[test]
fn a_profile_that_puts_another_tmux_first_is_undone_for_the_agent_and_named() {
    let pool = Pool::with_lead();
    pool.script("tmux", "echo the real one; exit 1");
    pool.script("claude", "tmux split-window -d -P -F 'opened #D' cat; read _");
    std::fs::write(pool.work.join(".profile"), "PATH=$HOME/bin:$PATH\n").unwrap();
    pool.ok("new --name typed -- bash --login");
    pool.ok("terminal send typed claude --enter");
    pool.expect("typed", "^opened %1");
    let checks = pool.json("doctor")["checks"].to_string();
    assert!(checks.contains(&format!("puts {}/bin/tmux before", pool.work.display())), "{checks}");
}

#[test]
fn the_trace_is_private_and_has_no_keys() {
    let (pool, script) = (
        Pool::with_lead(),
        "env MY_TOKEN='a b1' URL=http://u:pw2@h teammate --verify-key hex3 sk-ant-long-one4 sk-the-leads-key",
    );
    let path = pool.work.join("trace");
    for words in [&["split-window", "-P", "-e", "SECRET=five5", script][..], &["nope"]] {
        Ran::of(
            pool.inside("lead", "tmux")
                .env("TTYPOOL_TMUX_COMPAT_TRACE_PATH", &path)
                .args(words)
                .spawn()
                .unwrap(),
        );
    }
    let trace = std::fs::read_to_string(&path).unwrap();
    let entries: Vec<Value> =
        trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let masked = "env MY_TOKEN=*** URL=http://u:***@h teammate --verify-key *** *** ***";
    assert_eq!(entries[0]["arguments"], json!(["split-window", "-P", "-e", "SECRET=***", masked]));
    assert_eq!(
        [&entries[0]["stdout"], &entries[1]["exit_code"]],
        [&json!("ttypool:0.1\n"), &json!(1)]
    );
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn with_teams_on_claude_is_told_to_use_panes_unless_its_user_has_chosen() {
    let pool = Pool::with_fake_agent();
    let arguments = |name: &str, own: &str| {
        pool.session(0, &format!("open . --name {name} --template claude-code -- {own}"));
        pool.logged(name, "start")[0].take()
    };
    assert_eq!(arguments("off", "-c"), json!(["-c"]));
    pool.ok("config set agent_teams.enabled true");
    assert_eq!(arguments("on", "-c"), json!(["--teammate-mode", "tmux", "-c"]));
    assert_eq!(arguments("own", "--teammate-mode=auto"), json!(["--teammate-mode=auto"]));
}

#[test]
fn a_turn_that_a_teammate_begins_does_not_replace_the_leads_reply() {
    let pool = Pool::new();
    pool.script(
        "claude",
        r#"say() { echo "$2" | ttypool ipc agent-event --adapter=claude $1; }
        stop() { say Stop '{"last_assistant_message":"'$1'","background_tasks":[{"type":"teammate"}]}'; }
        while printf '\033]7501;state=idle\a────────\n❯ \n────────\n' && read -r line; do
            printf '\033[2J\033]7501;state=working\a'
            say UserPromptSubmit '{}'; stop mine; say PreToolUse '{}'; stop theirs
        done"#,
    );
    pool.describe_agent("claude-code", "draft = ''");
    pool.session(0, "open . --name a --template claude-code");
    assert_eq!(pool.session(0, "send a go --wait")["reply"], "mine");
}

#[test]
fn a_teammate_that_its_lead_ends_in_a_turn_has_not_died() {
    let pool = Pool::with_lead();
    pool.script("busy", r"printf '\033]7501;state=working\a'; read _");
    pool.tmux("lead", "split-window -d busy").exits(0);
    eventually("it works", || pool.item("lead.1")["agent"]["status"] == "running");
    pool.tmux("lead", "kill-pane -t %1").exits(0);
    assert_eq!(pool.item("lead.1")["agent"], Value::Null);
    assert_eq!(pool.json("inbox")["items"], json!([]));
}

#[test]
fn a_released_pane_is_listed_and_nothing_more() {
    let pool = Pool::with_lead();
    pool.tmux("lead", "split-window -d 'echo xyzzy; cat'").exits(0);
    pool.session(0, "release lead.1");
    let listed = pool.tmux("lead", "list-panes -F '#{pane_id}#{?pane_start_command, known,}'");
    assert_eq!(listed.exits(0).stdout, "%0 known\n%1\n");
    for line in ["capture-pane -p -t %1", "send-keys -t %1 x", "kill-pane -t %1"] {
        assert!(pool.tmux("lead", line).exits(1).stderr.contains("the user holds local:lead.1"));
    }
}
