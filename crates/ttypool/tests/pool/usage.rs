//! `usage`, on stores in the agents' own formats.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::Pool;
use crate::{each, text};

fn append(pool: &Pool, path: &str, lines: &[impl std::fmt::Display]) {
    let path = pool.work.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    lines.iter().for_each(|line| writeln!(file, "{line}").unwrap());
}

fn claude(session: &str, id: &str, output: u32) -> Value {
    let usage = json!({"input_tokens": 1000, "output_tokens": output, "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 400});
    json!({
        "type": "assistant", "sessionId": session, "cwd": "/shop", "timestamp": "2026-03-01T23:30:00Z",
        "message": {"id": id, "model": "claude-opus-4-5-20251101", "content": [], "usage": usage},
    })
}

/// Codex writes a line's type before its payload, and a `Value` would sort them.
fn codex(kind: &str, mut payload: Value) -> String {
    let inner = payload.as_object_mut().unwrap().remove("type").unwrap_or_default();
    let rest = &payload.to_string()[1..];
    format!(
        r#"{{"timestamp":"2026-03-02T10:00:00Z","type":"{kind}","payload":{{"type":{inner},{rest}}}"#
    )
}

fn codex_total(requests: u32) -> String {
    let counts = |times: u32| json!({"input_tokens": 500 * times, "cached_input_tokens": 100 * times, "output_tokens": 10 * times});
    let info = json!({"total_token_usage": counts(requests), "last_token_usage": counts(1), "model_context_window": 1020});
    let limits = json!({"primary": {"used_percent": 40 + requests, "window_minutes": 300, "resets_at": 4_000_000_000u64}});
    codex("event_msg", json!({"type": "token_count", "info": info, "rate_limits": limits}))
}

#[test]
fn each_request_counts_once_across_blocks_forks_and_subagents_and_what_is_added_later() {
    let pool = Pool::new();
    let mut subagents = claude("first", "m3", 7);
    subagents["isSidechain"] = json!(true);
    append(
        &pool,
        ".claude/projects/p/a.jsonl",
        &[claude("first", "m1", 1), claude("first", "m1", 100), claude("first", "m2", 50)],
    );
    append(&pool, ".claude/projects/p/a/subagents/agent-1.jsonl", &[subagents]);
    append(
        &pool,
        ".claude/projects/p/b.jsonl",
        &[claude("fork", "m1", 100), claude("fork", "m4", 3)],
    );
    let report = pool.json("usage --by session");
    assert_eq!(
        [each(&report, "key"), each(&report, "output_tokens")],
        [json!(["first", "fork"]), json!([157, 3])]
    );
    assert_eq!(report["items"][0]["session"]["context_tokens"], 21_450);
    let dollars = (4000.0 * 5.0 + 160.0 * 25.0 + 80_000.0 * 0.5 + 1600.0 * 6.25) / 1e6;
    assert!((report["total"]["cost_usd"].as_f64().unwrap() - dollars).abs() < 1e-9);

    let line = claude("fork", "m5", 1000).to_string();
    for (part, total) in [(&line[..90], 160), (&format!("{}\n", &line[90..]), 1160)] {
        let mut file = std::fs::File::options()
            .append(true)
            .open(pool.work.join(".claude/projects/p/b.jsonl"))
            .unwrap();
        file.write_all(part.as_bytes()).unwrap();
        let report = pool.json("usage");
        assert_eq!(
            [&report["total"]["output_tokens"], &report["warnings"]],
            [&json!(total), &json!([])]
        );
    }
    assert_eq!(pool.json("usage --since 1h")["items"], json!([]));
}

#[test]
fn an_unknown_price_is_null_until_the_user_gives_one_and_an_unknown_shape_is_a_warning() {
    let pool = Pool::new();
    let meta = |id| codex("session_meta", json!({"id": id, "cwd": "/blog"}));
    let turn = |id| codex("turn_context", json!({"turn_id": id, "model": "gpt-99"}));
    let first = [meta("one"), turn("t1"), codex_total(1), codex_total(1), codex_total(2)];
    append(&pool, ".codex/sessions/2026/03/02/a.jsonl", &first);
    append(
        &pool,
        ".codex/sessions/2026/03/02/b.jsonl",
        &[&[meta("two")], &first[..], &[turn("t2"), codex_total(3)]].concat(),
    );
    let mut odd = claude("odd", "m1", 1);
    odd["message"]["usage"] = json!({"tokens": 5});
    append(&pool, ".claude/projects/p/odd.jsonl", &[odd]);

    let report = pool.json("usage --by session");
    assert_eq!(
        [each(&report, "input_tokens"), each(&report, "cost_usd")],
        [json!([800, 400]), json!([null, null])]
    );
    assert!(text(&report["warnings"][0]).contains("odd.jsonl has lines in a shape"));
    let page = pool.ok("usage --by session");
    assert!(
        page.contains(" 50% ") && page.contains("codex has used 43% of its 5h limit"),
        "{page}"
    );
    pool.write_config("[prices.GPT-99]\ninput = 1000\noutput = 0\ncache_read = 0\n");
    assert!(
        pool.ok("usage --by project")
            .contains("/blog    1200   30      300         0            $1.20")
    );
}
