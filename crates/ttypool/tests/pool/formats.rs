//! A pool in each format of every stored file, which every later build must open.

use serde_json::json;
use ttypool_config::Places;

use crate::each;
use crate::support::Pool;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/pool-1");
/// Taken when `build` had printed its last line.
const CURSOR: &str = "c1EDI4NDc1Yjg4MmMwODc2YmK6FwAAAADQpYuw";

#[test]
fn a_pool_in_format_1_opens_whole() {
    let pool = Pool::new();
    pool.shell(&format!("cp -R {FIXTURE} \"$TTYPOOL_HOME\"")).exits(0);
    assert_eq!(pool.ok("config get history.max_size_mb"), "64\n");
    // `unseen` ended, and `server` lost its keeper, while there was no daemon.
    let listed = pool.json("ls");
    assert_eq!(each(&listed, "name"), json!(["build", "server", "unseen"]));
    assert_eq!(
        (each(&listed, "state"), each(&listed, "exit_code")),
        (json!(["exited", "lost", "exited"]), json!([3, null, 9]))
    );
    assert_eq!(listed["items"][0]["tags"], json!({"kind": "task"}));
    assert_eq!(pool.ok("terminal events --since 0 --timeout 0").lines().count(), 6);

    assert_eq!(
        ttypool_config::colors::last_seen(&Places::in_directory(&pool.home)).background,
        [255, 255, 240]
    );

    let line = "\x1b[0;32mok\x1b[0m\t日本語 and some words to fill a block\n";
    assert!(pool.ok("history export build --ansi") == line.repeat(3000) + "failed\n");
    assert_eq!(pool.all("server"), "main\nfull screen\n");
    assert_eq!(
        pool.json("terminal restart build --env TOKEN=x -- echo again")["missing_env"],
        json!(["KEY"])
    );
    pool.wait("build");
    assert_eq!(pool.ok(&format!("terminal capture build --since {CURSOR}")), "again\n");
    assert_eq!(pool.ok("history search build again"), "3002:again\n");
}

#[test]
fn registries_in_formats_2_and_3_keep_their_prompts_conversations_and_layout() {
    for (format, panes) in
        [(2, json!([])), (3, json!([["a", 0, 0, 70, 100], ["b", 70, 0, 30, 100]]))]
    {
        let pool = Pool::new();
        pool.shell(&format!(
            "cp -R {} \"$TTYPOOL_HOME\"",
            FIXTURE.replace("pool-1", &format!("pool-{format}"))
        ))
        .exits(0);
        assert_eq!(pool.ok("session wait a --id key"), "re: hello\n");
        assert_eq!(pool.ok("session read a --tail"), "> hello\n\nre: hello\n");
        assert_eq!(pool.panes(), panes);
    }
}

#[test]
fn a_registry_in_format_4_keeps_its_commands() {
    let pool = Pool::new();
    pool.shell(&format!("cp -R {} \"$TTYPOOL_HOME\"", FIXTURE.replace("pool-1", "pool-4")))
        .exits(0);
    assert_eq!(each(&pool.json("history commands s"), "command"), json!(["echo one; (exit 3)"]));
    assert_eq!(pool.ok("terminal capture s --command 1"), "one\n");
    pool.run("session wait s --id key --exit-status").exits(3);
}

#[test]
fn a_registry_in_format_5_tells_a_tool_from_a_reply_and_an_earlier_one_has_only_replies() {
    for (format, kinds) in
        [(3, json!(["prompt", "reply"])), (5, json!(["prompt", "tool", "reply"]))]
    {
        let pool = Pool::new();
        let fixture = FIXTURE.replace("pool-1", &format!("pool-{format}"));
        pool.shell(&format!("cp -R {fixture} \"$TTYPOOL_HOME\"")).exits(0);
        let phone = pool.pair(&pool.serve_page(), "");
        let said = phone.ok("POST /api/earlier", json!({"target": "a"}))["messages"].take();
        assert_eq!(each(&json!({"items": said}), "kind"), kinds);
    }
}

#[test]
fn endpoints_and_paired_devices_in_format_1_still_work() {
    let pool = Pool::new();
    pool.shell(&format!("cp -R {} \"$TTYPOOL_HOME\"", FIXTURE.replace("pool-1", "remote-1")))
        .exits(0);
    let addresses = each(&pool.json("endpoint list"), "address");
    assert_eq!(addresses.as_array().unwrap()[1..], ["me@box.invalid:2222", "docker exec -i dev"]);
    let (stranger, link) = (pool.serve_page(), pool.create_pairing("")["url"].take());
    let port = crate::text(&link).split([':', '/']).nth(4).unwrap();
    let tablet =
        stranger.with("Cookie", &format!("ttypool-{port}=4ac926f5d85acc43678461c4350ca346"));
    assert_eq!(
        (tablet.ask("GET /", "").status, each(&pool.json("pair list"), "read_only")),
        (200, json!([true]))
    );
}

#[test]
fn a_terminals_own_files_in_format_1_are_enough_to_bring_it_back() {
    let pool = Pool::new();
    pool.shell(&format!("cp -R {} \"$TTYPOOL_HOME\"", FIXTURE.replace("pool-1", "record-1")))
        .exits(0);
    let item = pool.item("build");
    assert_eq!(
        json!([item["tags"], item["exit_code"], pool.all("build")]),
        json!([{"kind": "task"}, 3, "failed\n"])
    );
}

#[test]
fn approvals_and_a_half_done_move_in_format_1_open() {
    let pool = Pool::with_fake_agent();
    let setup = format!(
        "mkdir -p $TTYPOOL_HOME/moves; cd $TTYPOOL_HOME; cp {FIXTURE}/../approvals-1.jsonl approvals.jsonl
        cp -R {FIXTURE}/../move-1 moves/arriving-m; sed -i \"s,/,$HOME,\" moves/arriving-m/stage.json
        echo 'PATH=$HOME/bin:$PATH' > ~/.profile"
    );
    pool.shell(&setup).exits(0);
    assert_eq!(each(&pool.json("policy log"), "request"), json!(["cargo test"]));
    assert_eq!(each(&pool.as_person("--json policy log").json(), "by"), json!(["policy", "user"]));
    let arrived = json!(pool.ask_as_agent("move.arrive", &json!({"id": "m"})));
    assert_eq!(pool.logged("a", "session"), json!(["s7"]), "{arrived}");
    assert_eq!(pool.item("a")["agent"]["status"], "idle");
}
