//! Other pools, through `endpoint add exec`. `remote/ssh.rs` has the tests with a real SSH server.

use serde_json::json;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::http::Api;
use crate::support::{Pool, Ran, end_process, eventually};
use crate::{each, text};

/// The near pool goes first, or it would start the far one's daemon again.
pub struct Machines {
    pub near: Pool,
    pub far: Pool,
}

impl Machines {
    /// The far one is `box`, and has the fake agent.
    pub fn new() -> Self {
        let (near, far) = (Pool::new(), Pool::with_fake_agent());
        let (home, work) = (far.home.display(), far.work.display());
        std::fs::write(
            far.work.join(".profile"),
            "echo chatty; PATH=$HOME/bin:$PATH; export FROM_PROFILE=yes",
        )
        .unwrap();
        near.script(
            "far",
            &format!(
                "echo $$ > {work}/carrier; echo welcome; printf 'no newline'
                exec env -i PATH=$PATH HOME={work} TTYPOOL_HOME={home} DBUS_SESSION_BUS_ADDRESS=unix:path={work}/bus \"$@\""
            ),
        );
        near.ok("endpoint add exec box -- far");
        Self { near, far }
    }

    pub fn carrier(&self) -> u32 {
        std::fs::read_to_string(self.far.work.join("carrier")).unwrap().trim().parse().unwrap()
    }
}

#[test]
fn terminal_and_history_commands_work_on_another_machine() {
    let Machines { near, far } = &Machines::new();
    assert!(!far.work.join("carrier").exists());
    near.finish("t --tag side=near", "echo needle near");
    let mut create = near
        .command("--json new --endpoint box --name t --env GIVEN=1 -- sh -c 'pwd; env; exec cat'");
    assert_eq!(
        Ran::of(create.env("API_KEY", "secret").spawn().unwrap()).exits(0).json()["target"],
        "box:t"
    );
    near.ok("terminal send box:t 'needle far' --enter");
    near.expect("box:t", "needle");
    eventually("it is all printed", || far.all("t").matches("needle").count() == 2);
    let printed = near.all("box:t");
    assert!(
        printed.contains(&format!("{}\n", far.work.display())) && printed.contains("GIVEN=1\n"),
        "{printed}"
    );
    assert!(printed.contains("FROM_PROFILE=yes") && !printed.contains("secret"), "{printed}");

    near.ok("terminal tag box:t target=local:x");
    near.ok("terminal resize box:t 100 30");
    near.ok("terminal rename box:t other");
    let item = near.item("box:t");
    assert_eq!(
        json!([item["target"], item["endpoint_id"], item["name"], item["cols"], item["tags"]]),
        json!(["box:t", "box", "other", 100, {"target": "local:x"}])
    );
    assert_eq!(each(&near.json("ls"), "target"), json!(["local:t"]));
    assert_eq!(each(&near.json("ls --all-endpoints"), "target"), json!(["local:t", "box:t"]));
    let found = each(&near.json("history search needle --all-endpoints"), "target");
    assert!(
        ["local:t", "box:t"]
            .iter()
            .all(|target| found.as_array().unwrap().contains(&json!(target))),
        "{found}"
    );
    assert_eq!(near.ok("history export box:t"), printed);
    assert_eq!(near.json("terminal wait t box:t --any")["target"], "local:t");
    near.run("terminal wait t box:t --timeout 200ms").exits(7);

    assert_eq!(near.json("kill box:t")["target"], "box:t");
    near.ok("terminal restart box:t --env GIVEN=2 -- sh -c 'exit $GIVEN'");
    near.run("terminal wait box:t --exit-status").exits(2);
    near.ok("rm box:t");
    assert!(near.run("terminal show box:t").exits(4).stderr.contains("box:t"));
    let refused = near.run("new --endpoint box --cwd missing -- true").exits(2);
    assert!(refused.stderr.contains("on box: cannot start in"));
    near.run("new --endpoint nowhere -- true").exits(4);
}

#[test]
fn sessions_questions_and_notifications_cross_the_link_through_every_door() {
    let machines = Machines::new();
    let Machines { near, far } = &machines;
    near.ok(&format!("config set notifications.command 'cat >> {}/told'", near.work.display()));
    let api = Api::start(near);
    assert_eq!(
        near.session(0, "open . --endpoint box --name a --template claude-code")["target"],
        "box:a"
    );
    assert_eq!(near.ok("session send last hello --wait"), "re: hello\n");
    near.session(3, "send box:a ask --wait");
    assert_eq!(each(&near.json("inbox"), "target"), json!(["box:a"]));
    let told = || std::fs::read_to_string(near.work.join("told")).unwrap_or_default();
    eventually("it is told here", || told().contains("box:a needs input"));

    let mcp = api.in_session("lead");
    mcp.tool("answer_question", json!({"target": "box:a", "option": "Yes"}));
    assert_eq!(mcp.tool("wait_for_idle", json!({"targets": ["box:a"]}))["outcome"], "completed");
    assert_eq!(api.ok("GET /v1/terminals?all_endpoints=true", "")["items"][0]["target"], "box:a");

    let sending = near.spawn("session send box:a work --wait");
    eventually("it has the prompt", || far.logged("a", "prompt").as_array().unwrap().len() == 3);
    end_process(machines.carrier(), Signal::KILL);
    far.kill_daemon();
    near.kill_daemon();
    far.end_work();
    assert_eq!(Ran::of(sending).exits(0).stdout, "re: work\n");
    assert_eq!(far.logged("a", "prompt"), json!(["hello", "ask", "work"]));
    assert_eq!(told().matches("box:a needs input").count(), 1);
    near.session(0, "release box:a");
    near.session(8, "send box:a more");
}

#[test]
fn a_stopped_far_end_is_stale_and_holds_up_nothing_else() {
    let machines = Machines::new();
    let near = &machines.near;
    near.ok("new --endpoint box --name there --tag side=far -- sed 's/^/far /'");
    near.ok("new --name here -- sed 's/^/near /'");
    near.ok("pane split --terminal box:there");
    near.ok("pane split --terminal here");
    let mut window = near.workbench(140, 30);
    near.ok("terminal send box:there one --enter");
    window.expect("far one");

    process::signal(machines.carrier(), Signal::STOP).unwrap();
    let stalled = [
        "terminal send box:there late --enter",
        "session send box:there late --timeout 1s",
        "kill --all-endpoints --tag side=far",
    ]
    .map(|line| near.spawn(line));
    window.press("two\r");
    window.expect("near two");
    let listed = near.json("ls --all-endpoints");
    assert_eq!(
        (each(&listed, "target"), &listed["unreachable"]),
        (json!(["local:here"]), &json!(["box"]))
    );
    window.expect("stale");
    near.run("terminal capture box:there").exits(6);
    for command in stalled {
        Ran::of(command).exits(6);
    }

    process::signal(machines.carrier(), Signal::CONT).unwrap();
    window.expect_gone("stale");
    window.click("far one");
    window.press("three\r");
    window.expect("far three");
    assert!(!near.all("box:there").contains("late"));
}

#[test]
fn a_far_end_that_is_not_ours_is_named_and_quoted() {
    let pool = Pool::new();
    let old = r#"echo "TTYPOOL-LINK {\"version\":\"0.0.1\",\"protocols\":[0,0]}""#;
    for (id, script, expected) in [
        ("chatty", "echo welcome", "no handshake; it said \"welcome\""),
        ("old", old, "0.0.1 is too old"),
        ("bare", "shift; exec nowhere \"$@\"", "ttypool was not found there"),
    ] {
        pool.script(id, script);
        pool.ok(&format!("endpoint add exec {id} -- {id}"));
        let refused = pool.run(&format!("--json terminal capture {id}:t")).exits(6).json();
        assert!(text(&refused["message"]).contains(expected), "{refused}");
    }
    assert_eq!(pool.json("inbox")["unreachable"], json!(["bare", "chatty", "old"]));
    pool.run("endpoint add exec old -- true").exits(5);
    for line in ["exec local -- true", "exec a:b -- true", "ssh a --host=-oProxyCommand=x"] {
        pool.run(&format!("endpoint add {line}")).exits(2);
    }
    pool.ok("endpoint remove old");
    pool.kill_daemon();
    assert_eq!(each(&pool.json("endpoint list"), "id"), json!(["local", "bare", "chatty"]));
}

#[test]
fn a_refused_key_is_tried_again_only_when_asked() {
    let pool = Pool::new();
    pool.script(
        "refuser",
        "echo >> $HOME/dials; echo 'Permission denied (publickey).' >&2; exit 255",
    );
    pool.ok("endpoint add exec box -- refuser");
    let dials = || std::fs::metadata(pool.work.join("dials")).unwrap().len();
    assert_eq!(
        [(); 3].map(|()| pool.json("inbox")["unreachable"].take()),
        [(); 3].map(|()| json!(["box"]))
    );
    pool.run("history search nothing --all-endpoints").exits(6);
    assert_eq!(dials(), 1);
    assert!(
        pool.run("endpoint test box").exits(6).stderr.contains("refused your key") && dials() == 2
    );
}

#[test]
fn a_wait_begun_just_after_a_drop_rides_it_out_and_a_rebooted_machine_is_restored() {
    let machines = Machines::new();
    let Machines { near, far } = &machines;
    near.ok("new --endpoint box --name t -- sleep 999");
    near.shell("mv bin/far working").exits(0);
    near.script("far", "exit 1");
    end_process(machines.carrier(), Signal::KILL);
    eventually("a dial has failed", || near.ok("endpoint list").contains("no handshake"));
    let waiting = near.spawn("--json terminal wait box:t");
    near.until_connected(&waiting);
    end_process(far.keeper_pid("t"), Signal::TERM);
    near.shell("mv working bin/far").exits(0);
    assert_eq!(Ran::of(waiting).exits(0).json()["state"], "lost");
    assert_eq!(each(&near.json("restore --endpoint box --yes"), "target"), json!(["box:t"]));
    assert_eq!(far.item("t")["state"], "running");
}

#[test]
fn the_program_that_carries_a_link_gets_no_models_key() {
    let Machines { near, .. } = &Machines::new();
    near.script("telling", "env > ~/carried; exec far \"$@\"");
    near.ok("endpoint add exec told -- telling");
    let mut test = near.command("endpoint test told");
    Ran::of(test.env("OPENAI_API_KEY", "secret").env("KUBECONFIG", "mine").spawn().unwrap())
        .exits(0);
    let carried = std::fs::read_to_string(near.work.join("carried")).unwrap();
    assert!(carried.contains("KUBECONFIG=mine") && !carried.contains("secret"), "{carried}");
}
