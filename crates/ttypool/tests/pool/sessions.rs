//! Sessions with programs that are no agents, templates, and the person's hold.

use serde_json::json;

use crate::support::{Pool, Ran, Window};

#[test]
fn a_shell_replies_with_its_output() {
    for shell in ["--template shell", "-- bash --norc"] {
        let pool = Pool::new();
        assert_eq!(pool.session(0, &format!("open . --name s {shell}"))["status"], "idle");
        assert_eq!(pool.ok("session send s 'echo one; sleep 1.5; echo two' --wait"), "one\ntwo\n");
        assert_eq!(pool.session(0, "send s true --wait")["reply"], json!(null));
        pool.session(7, "send s 'sleep 999' --wait --timeout 500ms");
        assert_eq!(pool.session(0, "interrupt s")["status"], "idle");
        assert!(pool.ok("session read s --tail").contains("one\ntwo\n"));

        pool.ok("terminal send s 'echo half'");
        pool.session(5, "send s 'echo mine' --timeout 1");
        pool.ok("terminal send s --enter");
        assert_eq!(pool.ok("session send s 'echo mine' --wait"), "mine\n");
        assert_eq!(pool.session(0, "close s")["state"], "exited");
    }
}

#[test]
fn a_program_with_no_prompt_replies_once_it_is_quiet() {
    let pool = Pool::new();
    pool.session(0, "open . --name s --prompt hello -- sed 's/^/got /;s/$/./'");
    assert_eq!(pool.ok("session wait s"), "got hello.\n");
}

#[test]
fn any_programs_questions_are_data_and_can_be_answered() {
    let pool = Pool::new();
    let script = r#"read -p 'Delete all? [y/N] ' a; read -sp 'Password: ' b; echo
        select c in red green; do break; done; read -n1 -p 'Really? [y/n] ' d; echo; echo "got $a $b $c $d""#;
    std::fs::write(pool.work.join("script"), script).unwrap();
    assert_eq!(pool.session(3, "open . --name s -- bash script")["question"]["kind"], "approval");
    assert_eq!(pool.json("inbox")["items"][0]["status"], "needs-input");
    pool.session(3, "send s yes");
    pool.session(0, "answer s no");
    assert_eq!(pool.session(3, "wait s")["question"]["kind"], "auth");
    pool.session(0, "answer s --text secret");
    assert_eq!(pool.session(3, "wait s")["question"]["options"][1]["label"], "green");
    pool.session(0, "answer s green");
    pool.session(3, "wait s");
    pool.session(0, "answer s yes");
    assert!(pool.ok("session wait s").ends_with("got n secret green y\n"));
}

#[test]
fn the_users_templates_come_from_the_config() {
    let pool = Pool::with_fake_agent();
    pool.ok("config set terminal.cols 100");
    let config = "\u{feff}[Templates.Careful]\r\nCommand = \"claude --model 'big'\"\r\n";
    std::fs::write(pool.home.join("config.toml"), config).unwrap();
    assert_eq!(crate::each(&pool.json("session templates"), "name").as_array().unwrap().len(), 19);
    pool.session(0, "open . --name a --template careful -- --extra");
    assert_eq!(pool.logged("a", "start"), json!([["--model", "big", "--extra"]]));
    std::fs::write(pool.home.join("config.toml"), pool.ok("config show")).unwrap();
    assert_eq!(
        pool.json("session templates")["items"][0]["command"],
        json!(["claude", "--model", "big"])
    );
    std::fs::write(pool.home.join("config.toml"), "\n[templates.x]\ncomand = ['a']").unwrap();
    assert!(pool.run("session templates").exits(2).stderr.contains(":2: templates.x: comand"));
}

#[test]
fn a_wait_on_several_gives_each_and_last_is_the_callers_own() {
    let pool = Pool::with_session("");
    let mut other = pool.command("session open . --name b --template claude --prompt work");
    Ran::of(other.env("TTYPOOL_CALLER", "other").spawn().unwrap()).exits(0);
    assert_eq!(pool.session(0, "send last hello")["target"], "local:a");
    assert_eq!(pool.session(0, "wait b a --any")["target"], "local:a");
    assert_eq!(pool.session(7, "wait a b --timeout 200ms")["target"], "local:b");
    pool.end_work();
    assert_eq!(
        pool.ok("session wait a b"),
        "== local:a (completed)\nre: hello\n== local:b (completed)\nre: work\n"
    );
    pool.start("task", "true");
    assert_eq!(crate::each(&pool.json("session list"), "opened_by"), json!(["script", "other"]));
    pool.session(0, "focus b");
    assert_eq!(pool.json("terminal events --since 0 --type focus --count 1")["target"], "local:b");
}

#[test]
fn once_released_only_the_person_may_drive_or_delegate() {
    let pool = Pool::with_session("");
    pool.session(0, "send a work");
    pool.session(0, "send a queued --id q");
    let waiting = pool.spawn("session wait a");
    assert_eq!(pool.session(0, "release a")["control"], "user");
    Ran::of(waiting).exits(8);
    pool.kill_daemon();
    let session =
        ["send a x", "wait a", "read a", "answer a 1", "interrupt a", "resume a", "focus a"];
    for line in session.into_iter().chain(["close a", "explain a", "release a", "delegate a"]) {
        assert_eq!(pool.session(8, line)["code"], "held");
    }
    for line in ["send a x", "kill a", "kill --state running", "restart a", "resize a 80 24"] {
        pool.run(&format!("terminal {line}")).exits(8);
    }
    assert_eq!(pool.json("session list")["items"][0]["control"], "user");

    pool.end_work();
    let as_person = |line: &str| Window::open(pool.command(line), 80, 24);
    assert_eq!(as_person("session send a mine --wait").exit_code(), 0);
    for (typed, code, control) in [("\r", 1, "user"), ("yes\r", 0, "shared")] {
        let mut window = as_person("session delegate a");
        window.expect("[yes/no]");
        window.press(typed);
        assert_eq!((window.exit_code(), pool.item("a")["control"].take()), (code, json!(control)));
    }
    pool.session(0, "send a again --wait");
    assert_eq!(pool.logged("a", "prompt"), json!(["work", "mine", "again"]));
}
