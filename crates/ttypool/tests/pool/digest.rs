//! `digest`.

use serde_json::{Value, json};

use crate::support::Pool;

fn texts(digest: &Value, list: &str) -> Value {
    let line =
        |news: &Value| format!("{} {}", crate::text(&news["target"]), crate::text(&news["text"]));
    digest[list].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn it_tells_what_has_finished_failed_and_changed_and_what_waits_but_not_of_a_held_terminal() {
    let pool = Pool::with_fake_agent();
    pool.shell("git init -q shop; echo '*.log' > shop/.gitignore; echo 'echo $PROMPT >> notes; echo $PROMPT' > edit").exits(0);
    pool.session(0, "open shop --name a --template claude-code -- --script ../edit");
    for (prompt, code) in [("one", 0), ("two", 0), ("fail", 9), ("ask", 3)] {
        pool.session(code, &format!("send a {prompt} --wait"));
    }
    pool.finish("build", "true");
    pool.finish("tests", "exit 101");
    pool.kill_daemon();
    let digest = pool.json("digest");
    assert_eq!(texts(&digest, "finished"), json!(["local:a 2 turns: one", "local:build exited 0"]));
    assert_eq!(
        texts(&digest, "failed"),
        json!(["local:a a turn failed on a rate limit: API Error: 429", "local:tests exited 101"])
    );
    assert_eq!(texts(&digest, "waiting"), json!(["local:a approval: Do you want to proceed?"]));
    assert!(pool.ok("digest").ends_with("1 file, +3 -0: notes\n"));

    let lately = pool.json("digest --since 0");
    assert_eq!([&lately["finished"], &lately["waiting"]], [&json!([]), &digest["waiting"]]);
    pool.session(0, "release a");
    assert_eq!(pool.json("digest").to_string().matches("local:a").count(), 1);
}
