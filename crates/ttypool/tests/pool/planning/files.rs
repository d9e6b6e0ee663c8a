//! Projects, and the file of epics as people and git leave it.

use serde_json::json;

use super::{EPICS, Shop, assert_has};
use crate::mcp_client::Mcp;
use crate::support::{Ran, eventually};
use crate::{each, text};

#[test]
fn a_project_is_found_by_name_by_path_and_from_any_checkout() {
    let shop = Shop::new();
    assert_eq!(shop.ok("project add --name store"), "store");
    let id = shop.create("Cart");
    shop.sh("mkdir -p src/deep; git worktree add -q ../side -b side");
    for place in ["STORE", "src/deep", "../side", "~/shop/"] {
        assert_eq!(
            each(&shop.json(&format!("epic list --project {place}")), "id"),
            json!([id]),
            "{place}"
        );
    }
    shop.sh("cd ../side; ttypool epic create 'From the side'; test ! -e .ttypool");
    assert_eq!(shop.read(EPICS).lines().count(), 2);
    let registry: serde_json::Value =
        serde_json::from_str(&shop.read("../home/projects.json")).unwrap();
    assert_eq!(registry, json!({"store": shop.root}));

    let (main, side) = (shop.json("project show"), shop.json("project show ../side"));
    assert_eq!((&main["worktree"], &main["branch"]), (&json!(null), &json!("main")));
    assert_eq!((&side["item"]["name"], &side["branch"]), (&json!("store"), &json!("side")));
    assert_eq!(
        (&side["files"], &side["commits"][0]["subject"]),
        (&json!([".gitignore", "README.md"]), &json!("Begin"))
    );
    assert_eq!(main["changes"], json!(["?? .ttypool/"]));

    shop.refuses("project add src --name Store", 5, "names");
    shop.refuses("epic list --project nowhere", 4, "no project");
    shop.ok("project remove store");
    assert_eq!(shop.json("project list")["items"], json!([]));
    shop.write("../home/projects.json", "{\n\"a\": \"/a\",,\n}");
    shop.refuses("project add", 2, "line 2");
    assert_has(&shop.read("../home/projects.json"), ",,");
}

#[test]
fn a_file_saved_by_hand_reads_as_a_clean_one_and_keeps_what_it_had() {
    let shop = Shop::new();
    let sample = "{\r\n  \"id\": \"a3f9c1d0\",\r\n  \"title\": \"Sync\",\r\n  \"status\": \"open\",\r\n  \"owner\": null\r\n}\r\n";
    let second = r#"{"ID":7,"size":1.50,"title":"Pay","Status":"In Progress","created_at":"2026-05-23","x":{"y":[18446744073709551617]}}"#;
    shop.write(EPICS, format!("\u{feff}{sample}\r\n  \r\n{second}"));
    let listed = shop.json("epic list");
    assert_eq!(
        (each(&listed, "id"), each(&listed, "status")),
        (json!(["a3f9c1d0", "7"]), json!(["open", "in-progress"]))
    );
    assert_eq!(
        (&listed["items"][1]["created_at"], &listed["warnings"]),
        (&json!("2026-05-23T00:00:00Z"), &json!([]))
    );

    shop.ok("epic status 7 Completed");
    let id = shop.create("'Third\nline' --after a3f");
    let (file, changed) = (shop.read(EPICS), second.replace("In Progress", "completed"));
    assert!(
        file.starts_with(&format!("\u{feff}{sample}\r\n  \r\n{changed}\r\n{{\"id\":\"{id}\"")),
        "{file}"
    );
    assert_eq!(
        (&shop.epic(&id)["after"], &shop.epic(&id)["title"]),
        (&json!(["a3f9c1d0"]), &json!("Third\nline"))
    );
}

#[test]
fn broken_lines_and_a_real_merge_conflict_are_reported_and_outlast_a_write() {
    let shop = Shop::new();
    let id = shop.create("Cart");
    shop.sh(&format!(
        "git add -A; git commit -qm Plan; git checkout -qb other; ttypool epic edit {id} --title Basket; git commit -qam B
         git checkout -q main; ttypool epic edit {id} --title Trolley; git commit -qam T; ! git merge -q other
         printf '%s\\n' '{{\"id\":\"x\",' '{{\"id\":\"y\",\"title\":\"t\",\"status\":\"soon\"}}' '{{\"id\":\"z\",\"title\":\"t\",\"version\":2}}' >> ../{EPICS}"
    ));
    let (before, listed) = (shop.read(EPICS), shop.run("epic list").exits(0));
    for place in [":1: a merge conflict", ":6: EOF", ":7: the status \"soon\"", ":8: format 2"] {
        assert_has(&listed.stderr, &format!("epics.jsonl{place}"));
    }
    shop.refuses(&format!("epic status {id} completed"), 4, "epics.jsonl:1: a merge conflict");
    let new = shop.create("More");
    assert!(shop.read(EPICS).starts_with(&before));
    assert_eq!(each(&shop.json("epic list"), "id"), json!([new]));
}

#[test]
fn a_cycle_an_unknown_id_and_too_much_text_are_refused() {
    let shop = Shop::new();
    let a = shop.create("A");
    let b = shop.create(&format!("B --after {a}"));
    let before = shop.read(EPICS);
    shop.refuses(&format!("epic edit {a} --after {b}"), 2, "cycle");
    shop.refuses(&format!("epic edit {a} --after {a}"), 2, "cycle");
    shop.refuses("epic create C --after 00000000", 4, "no epic \"00000000\"");
    shop.refuses("epic create ' '", 2, "title");
    shop.refuses(&format!("epic status {a} assigned"), 2, "no owner");
    let long = shop.pool.feed("epic create C --body - --project shop", &[b'x'; 200_000]).exits(2);
    assert_has(&long.stderr, "128 KiB");
    assert_eq!(shop.read(EPICS), before);

    shop.write(
        EPICS,
        r#"{"id":"p","title":"P","after":"q"}
{"id":"q","title":"Q","after":["p","gone"]}"#,
    );
    let warnings = shop.run("epic list").exits(0).stderr;
    assert_has(&warnings, ":1: p waits on a dependency cycle");
    assert_has(&warnings, ":2: q is after gone, which is unknown");
}

#[test]
fn forty_writers_in_four_pools_lose_no_epic() {
    let shop = Shop::new();
    let others = [(); 3].map(|()| crate::support::Pool::new());
    let pools: Vec<_> = others.iter().chain([&shop.pool]).collect();
    let write = |n: usize| {
        pools[n % 4].spawn(&format!("epic create 'Epic {n}' --project {}", shop.root.display()))
    };
    let writers: Vec<_> = (0..40).map(write).collect();
    let mut told: Vec<_> = writers
        .into_iter()
        .map(|writer| Ran::of(writer).exits(0).stdout.trim().to_owned())
        .collect();
    let listed = shop.json("epic list");
    let mut kept: Vec<_> =
        listed["items"].as_array().unwrap().iter().map(|item| text(&item["id"])).collect();
    told.sort();
    kept.sort_unstable();
    assert_eq!(
        (told, &listed["warnings"]),
        (kept.iter().map(|id| id.to_string()).collect(), &json!([]))
    );
}

#[test]
fn only_a_passing_check_completes_an_epic() {
    let shop = Shop::new();
    let id = shop.create("Cart --check 'echo looking; test -e cart'");
    shop.refuses(&format!("epic status {id} completed"), 1, "exited with 1: looking");
    let agents = shop
        .command(&format!("epic status {id} completed --skip-check"))
        .env("TTYPOOL_CALLER", "codex")
        .spawn();
    Ran::of(agents.unwrap()).exits(8);
    assert_eq!(shop.epic(&id)["status"], "open");
    shop.write("shop/cart", "");
    assert_eq!(shop.json(&format!("epic status {id} completed"))["item"]["status"], "completed");
    assert_eq!(shop.pool.all(&format!("check-{id}")), "looking\n");
    shop.refuses(&format!("epic assign {id} someone"), 5, "completed");
    assert_eq!(shop.json(&format!("epic reopen {id}"))["item"]["status"], "open");
}

#[test]
fn mcp_plans_in_the_project_around_its_client() {
    let shop = Shop::new();
    let mut mcp = Mcp::spawn(shop.command("mcp")).introduce("planner");
    let id = mcp.ok("create_epic", json!({"title": "Cart", "check": "true"}))["item"]["id"].take();
    mcp.ok("assign_epic", json!({"epicId": id, "owner": "session-123"}));
    assert_eq!(
        mcp.ok("list_epics", json!({"project": "shop", "status": "Assigned"})),
        shop.json("epic list")
    );
    assert_eq!(
        mcp.ok("set_epic_status", json!({"id": id, "status": "completed"}))["item"]["status"],
        "completed"
    );
    mcp.refused(
        "set_epic_status",
        json!({"id": id, "status": "completed", "skip_check": true}),
        "usage",
    );
    mcp.ok("create_worktree", json!({"name": "side", "engine": "codex"}));
    assert_eq!(each(&mcp.ok("list_worktrees", json!({})), "branch"), json!(["cx/side"]));
}

#[test]
fn a_plan_in_format_1_opens_whole() {
    let shop = Shop::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/plan-1");
    shop.ok("daemon start");
    shop.ok("daemon stop");
    shop.sh(&format!(
        "git worktree add -q .ttypool/worktrees/old -b cc/old; mkdir -p .git/ttypool/worktrees; cp '{fixture}/old.json' .git/ttypool/worktrees
         cp -R '{fixture}/shop/.' .; cp -R '{fixture}/home/.' \"$TTYPOOL_HOME\""
    ));
    let db = rusqlite::Connection::open(shop.pool.home.join("registry.sqlite"));
    let documents = std::fs::read_to_string(format!("{fixture}/documents.sql")).unwrap();
    db.unwrap().execute_batch(&documents.replace("{{root}}", shop.root.to_str().unwrap())).unwrap();

    eventually("the result is applied", || shop.epic("b7e2")["status"] == "completed");
    eventually("the action is applied", || {
        shop.json("epic list")["items"][3]["title"] == "Ship docs wiki"
    });
    assert_eq!(shop.epic("c9d4")["activity"], "given up: its turn was interrupted");
    assert_eq!(shop.json("project list")["items"][0]["trusted"], true);
    assert_eq!(each(&shop.json("worktree list"), "base"), json!(["main"]));
    assert_eq!(shop.json("project sync")["removed"], json!([".claude/agents/old.md"]));
    shop.ok("epic assign a3f9 s-1");
    assert_ne!(shop.epic("a3f9")["activity"], "auto-resume is off");
}

#[test]
fn a_json_array_is_refused_by_name() {
    let shop = Shop::new();
    let array = "[\n{\"id\":\"a\",\"title\":\"A\"},\n{\"id\":\"b\",\"title\":\"B\"},\n{\"id\":\"c\",\"title\":\"C\"}\n]\n";
    shop.write(EPICS, array);
    for line in ["epic list", "epic run", "epic create D"] {
        shop.refuses(line, 2, "epics.jsonl:1: the file is a JSON array");
    }
    assert_eq!(shop.read(EPICS), array);
}

#[test]
fn description_and_depends_on_are_read_as_body_and_after() {
    let shop = Shop::new();
    shop.write(
        EPICS,
        r#"{"id":"a","title":"A","body":"Ours.","description":"A field of the user's own."}
{"id":"b","title":"B","description":"Cards only.","depends_on":["a"]}"#,
    );
    let listed = shop.json("epic list");
    assert_eq!(each(&listed, "body"), json!(["Ours.", "Cards only."]));
    assert_eq!(each(&listed, "activity"), json!([null, "waits for a (A)"]));
}

#[test]
fn an_edit_keeps_the_layout_of_an_epic_and_the_spelling_of_other_projects() {
    let shop = Shop::new();
    let plan = "{\n  \"id\": \"a\",\n  \"title\": \"Old\",\n  \"status\": \"open\"\n}";
    shop.write(EPICS, plan);
    shop.ok("daemon start");
    let projects = "{\r\n\t\"version\": 1,\r\n\t\"z\": \"~/bin\"\r\n}\r\n";
    shop.write("../home/projects.json", projects);
    shop.person("epic edit a --title New --check true");
    let expected = plan.replace("Old", "New").replace("\n}", ",\n  \"check\": \"true\"\n}");
    assert_eq!(shop.read(EPICS), expected);
    let added = format!(",\r\n\t\"shop\": {}\r\n}}", json!(shop.root));
    assert_eq!(shop.read("../home/projects.json"), projects.replace("\r\n}", &added));
    shop.ok("project remove shop");
    assert_eq!(shop.read("../home/projects.json"), projects);
}
