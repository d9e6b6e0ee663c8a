//! The phone's server: pairing, guards and what each device may do. `browser/` tests its page.

use serde_json::{Value, json};
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::endpoints::Machines;
use crate::http::Api;
use crate::support::{Pool, eventually};
use crate::{each, text};

impl Pool {
    /// A browser with no credential, at a page served as plain HTTP.
    pub fn serve_page(&self) -> Api {
        self.ok("config set remote.listen 127.0.0.1:0");
        self.ok("config set remote.tls false");
        self.ok("daemon restart");
        let pairing = self.create_pairing("");
        let (origin, _) = text(&pairing["url"]).split_once("/pair#").unwrap();
        Api::at(origin).with("Origin", origin)
    }

    pub fn pair(&self, stranger: &Api, flags: &str) -> Api {
        let paired =
            stranger.ask("POST /pair", json!({"code": self.create_pairing(flags)["code"]}));
        let cookie = paired.head.iter().find_map(|line| line.strip_prefix("set-cookie: ")).unwrap();
        assert!(cookie.contains("HttpOnly"));
        stranger.with("Cookie", cookie.split(';').next().unwrap())
    }
}

fn typing(target: &str) -> Value {
    json!({"id": fastrand::u64(..).to_string(), "target": target, "do": "type", "parts": [{"text": "typed\n"}]})
}

#[test]
fn it_is_off_until_asked_and_plain_only_on_loopback() {
    let pool = Pool::new();
    assert!(pool.run("pair create").exits(2).stderr.contains("remote.listen"));
    pool.run("config set remote.listen nowhere").exits(2);
    pool.ok("config set remote.listen 0.0.0.0:0");
    pool.ok("config set remote.tls false");
    pool.ok("daemon restart");
    assert!(pool.run("doctor").exits(1).stdout.contains("only on loopback"));
    pool.ok("config set remote.listen localhost:0");
    assert!(pool.run("pair create").exits(2).stderr.contains("daemon restart"));
    pool.ok("daemon restart");
    assert!(pool.as_person("pair create").stdout.contains('▄'));
    pool.as_person("pair create --ttl 11m").exits(2);
    pool.run("pair create --terminal missing").exits(4);
}

#[test]
fn a_code_is_good_once_and_for_a_while_and_guesses_are_limited() {
    let pool = Pool::new();
    let stranger = pool.serve_page();
    let [good, spare, expired] =
        ["", "", "--ttl 0"].map(|flags| pool.create_pairing(flags)["code"].take());
    let claim = |code: &Value| stranger.ask("POST /pair", json!({"code": code, "name": "mine"}));
    let paired = claim(&good);
    assert_eq!(paired.status, 204);
    let wrong = json!("0".repeat(32));
    let refused = [&good, &expired, &wrong, &wrong, &wrong, &spare].map(|code| claim(code).status);
    assert_eq!(refused, [401, 401, 401, 401, 401, 429]);
    assert_eq!(each(&pool.json("pair list"), "name"), json!(["mine"]));

    let cookie = paired.head.iter().find(|line| line.starts_with("set-cookie")).unwrap();
    let credential = cookie.split(['=', ';']).nth(1).unwrap();
    pool.ok("daemon stop");
    pool.shell("grep -rq mine $TTYPOOL_HOME").exits(0);
    pool.shell(&format!("grep -rq -e {credential} -e {spare} $TTYPOOL_HOME")).exits(1);
}

#[test]
fn a_stranger_gets_only_the_pairing_page_and_another_origin_nothing() {
    let pool = Pool::new();
    let stranger = pool.serve_page();
    let page = stranger.ask("GET /pair", "");
    let policy = page.head.iter().find(|line| line.starts_with("content-security-policy")).unwrap();
    assert!(
        page.status == 200 && policy.contains("default-src 'none'") && !policy.contains("unsafe")
    );
    for request in ["GET /", "POST /api/upload", "GET /nothing", "POST /api/pool", "POST /api/act"]
    {
        assert_eq!(stranger.ask(request, "").status, 401, "{request}");
    }
    let phone = pool.pair(&stranger, "");
    assert_eq!(phone.ask("GET /", "").status, 200);
    assert_eq!(stranger.ask("GET /manifest.json", "").status, 200);
    pool.start("t", "exec cat");
    for origin in ["", "null", "http://other.example", "http://127.0.0.1:1"] {
        let other = phone.with("Origin", origin);
        assert_eq!(
            [
                other.ask("POST /api/act", typing("t")).status,
                other.ask("POST /api/pool", "").status
            ],
            [403; 2]
        );
    }
    assert_eq!(phone.ask("POST /api/act", "{").status, 400);
    assert_eq!(pool.all("t"), "");
}

#[test]
fn a_device_does_only_what_it_was_paired_for() {
    let pool = Pool::new();
    let stranger = pool.serve_page();
    ["mine", "other"].into_iter().for_each(|name| pool.start(name, "exec cat"));
    let (watcher, scoped) =
        (pool.pair(&stranger, "--read-only"), pool.pair(&stranger, "--terminal mine"));
    let statuses = |device: &Api, target: &str| {
        let read = |path| device.ask(path, json!({"target": target, "count": 9})).status;
        let is_shown =
            device.ask("POST /api/screen", json!({"target": target})).next("")["error"].is_null();
        (
            read("POST /api/gist"),
            read("POST /api/lines"),
            is_shown,
            device.ask("POST /api/act", typing(target)).status,
        )
    };
    assert_eq!(statuses(&watcher, "local:other"), (200, 200, true, 403));
    assert_eq!(statuses(&scoped, "local:other"), (403, 403, false, 403));
    assert_eq!(statuses(&scoped, "local:mine"), (200, 200, true, 200));
    pool.expect("mine", "typed");
    assert_eq!(pool.all("other"), "");
    let shown = scoped.ask("POST /api/pool", "").next("")["changed"].take();
    assert_eq!(each(&json!({"items": shown}), "target"), json!(["local:mine"]));
    pool.ok("kill mine");
    pool.start("mine --replace", "echo secret; exec cat");
    pool.expect("mine", "secret");
    assert_eq!(statuses(&scoped, "local:mine"), (200, 200, true, 409));
    let screen = std::io::read_to_string(
        scoped.ask("POST /api/screen", json!({"target": "local:mine"})).body,
    )
    .unwrap();
    assert!(screen.contains("typed") && !screen.contains("secret"), "{screen}");
}

#[test]
fn only_a_device_with_the_whole_pool_starts_or_lands_work_and_only_one_that_drives_uploads() {
    let pool = Pool::new();
    let stranger = pool.serve_page();
    ["mine", "other"].into_iter().for_each(|name| pool.start(name, "exec cat"));
    let [watcher, scoped] =
        ["--read-only", "--terminal mine"].map(|flags| pool.pair(&stranger, flags));
    let work =
        json!({"kind": "session", "directory": "", "template": "shell", "in_worktree": false});
    for (device, target) in [(&watcher, "local"), (&scoped, "local"), (&scoped, "local:mine")] {
        let start = json!({"id": "1", "target": target, "do": "start", "work": work});
        let land = json!({"id": "2", "target": target, "do": "review", "step": {"kind": "land", "version": ""}});
        let read = json!({"target": target, "machine": "local"});
        for (path, body) in
            [("act", &start), ("act", &land), ("choices", &read), ("landing", &read)]
        {
            assert_eq!(device.ask(&format!("POST /api/{path}"), body).status, 403, "{body}");
        }
    }
    let other = json!({"target": "local:other", "pattern": "a", "from": 1, "backward": false});
    for path in ["earlier", "find", "failed", "review", "upload?target=local:other&name=a"] {
        assert_eq!(scoped.ask(&format!("POST /api/{path}"), &other).status, 403, "{path}");
    }
    assert_eq!(scoped.ask("POST /api/conversation", &other).next("")["error"]["code"], "held");

    let upload = "POST /api/upload?target=local:mine&name=../a%20$(b).png";
    assert_eq!(watcher.ask(upload, "picture").status, 403);
    let path = scoped.ask(upload, "picture").json(200);
    assert!(text(&path).ends_with("-..-a---b-.png"), "{path}");
    assert_eq!(std::fs::read(text(&path)).unwrap(), b"picture");
}

#[test]
fn a_start_that_is_tried_again_at_another_daemon_opens_one_terminal() {
    let pool = Pool::new();
    let phone = pool.pair(&pool.serve_page(), "");
    let work =
        json!({"kind": "session", "directory": "", "template": "shell", "in_worktree": false});
    let start = json!({"id": "1", "first_tried_at": jiff::Timestamp::now(), "target": "local", "do": "start", "work": work});
    let opened = || {
        eventually("it is done", || phone.ask("POST /api/act", &start).json(200)["fate"] == "done");
        phone.ask("POST /api/act", &start).json(200)["opened"].take()
    };
    let first = opened();
    let link = pool.create_pairing("")["url"].take();
    pool.ok(&format!("config set remote.listen {}", text(&link).split('/').nth(2).unwrap()));
    pool.ok("daemon restart");
    assert_eq!((opened(), pool.json("ls")["items"].as_array().unwrap().len()), (first, 1));
}

#[test]
fn revoking_cuts_open_feeds_and_no_other_devices() {
    let pool = Pool::new();
    let stranger = pool.serve_page();
    pool.start("t", "exec cat");
    let (lost, kept) = (pool.pair(&stranger, "--name lost"), pool.pair(&stranger, ""));
    let mut feeds =
        [lost.ask("POST /api/pool", ""), lost.ask("POST /api/screen", json!({"target": "t"}))];
    feeds.iter_mut().for_each(|feed| drop(feed.next("")));
    pool.ok("pair revoke lost");
    for feed in feeds {
        std::io::read_to_string(feed.body).unwrap();
    }
    assert_eq!([&lost, &kept].map(|device| device.ask("GET /", "").status), [401, 200]);
    pool.run("pair revoke lost").exits(4);
    let unused = pool.create_pairing("--name unused");
    pool.ok("pair revoke unused");
    assert_eq!(stranger.ask("POST /pair", unused).status, 401);
}

#[test]
fn another_machines_question_is_shown_and_answered_once() {
    let Machines { near, far } = &Machines::new();
    let phone = near.pair(&near.serve_page(), "");
    near.session(0, "open . --endpoint box --name a --template claude-code");
    near.session(3, "send box:a ask --wait");
    let (mut pool_feed, mut question) = (phone.ask("POST /api/pool", ""), Value::Null);
    eventually("it is in the inbox", || {
        question = pool_feed.next("")["changed"][0]["agent"]["question"].take();
        question["options"].as_array().is_some_and(|options| !options.is_empty())
    });
    assert!(
        phone
            .ask("POST /api/screen", json!({"target": "box:a"}))
            .next("")
            .to_string()
            .contains("1. Yes")
    );
    let tap = |id| {
        phone.ask("POST /api/act", json!({"id": id, "target": "box:a", "do": "answer", "question": question["id"], "option": 1}))
    };
    eventually("it is done", || tap("first").json(200)["fate"] == "done");
    near.session(0, "wait box:a");
    near.session(3, "send box:a ask --wait");
    assert_eq!([tap("first").status, tap("second").status], [200, 409]);
    assert_eq!(far.logged("a", "answer").as_array().unwrap().len(), 1);
}

#[test]
fn what_was_stopped_while_its_machine_was_silent_does_not_run_when_it_answers_again() {
    let Machines { near, far } = &Machines::new();
    let phone = near.pair(&near.serve_page(), "");
    near.ok("new --endpoint box --name t -- cat");
    let far_daemon = far.daemon_pid();
    process::signal(far_daemon, Signal::STOP).unwrap();
    let order = typing("box:t");
    let fate = std::thread::scope(|scope| {
        let sending = scope.spawn(|| phone.ask("POST /api/act", &order));
        let fate = phone.ask("POST /api/stop", json!({"id": order["id"]})).json(200)["fate"].take();
        process::signal(far_daemon, Signal::CONT).unwrap();
        sending.join().unwrap();
        fate
    });
    assert_eq!((fate, far.all("t")), (json!("not_run"), String::new()));

    let earlier_daemons = json!({"id": "2", "first_tried_at": "2020-01-01T00:00:00Z"});
    assert_eq!(phone.ask("POST /api/stop", earlier_daemons).json(200)["fate"], "unknown");
}

#[test]
fn a_line_that_is_too_long_to_show_is_marked_as_cut() {
    let pool = Pool::new();
    let phone = pool.pair(&pool.serve_page(), "");
    pool.finish("t", "head -c 300000 /dev/zero | tr '\\0' x; echo; echo; echo short");
    let lines =
        phone.ask("POST /api/lines", json!({"target": "t", "count": 9})).json(200)["lines"].take();
    assert!(text(&lines[0][1]["text"]).starts_with("[cut here"));
    assert_eq!((&lines[1], &lines[2]), (&json!([]), &json!([{"text": "short"}])));
}
