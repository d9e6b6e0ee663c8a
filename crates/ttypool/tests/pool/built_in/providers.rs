use std::time::Duration;

use serde_json::{Value, json};
use ttypool_mock_model::Step;

use super::{Agent, SHAPES, assert_each_has, assert_has, events};
use crate::support::{Pool, Ran};

fn delta(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": finish_reason}]})
}

/// The start of an answer, with no end.
fn cut_stream(shape: &str, text: &str) -> String {
    events(match shape {
        "anthropic" => [json!({"type": "content_block_delta", "delta": {"text": text}})],
        _ => [delta(json!({"content": text}), None)],
    })
}

#[test]
fn with_nothing_configured_it_says_how_to_start() {
    let pool = Pool::new();
    assert_has(
        &pool.run("agent run hello").exits(2).stderr,
        &["ANTHROPIC_API_KEY", "agent.provider ollama"],
    );
    assert_has(&pool.run("config set agent.provider olama").exits(2).stderr, &["ollama, "]);
    pool.ok("config set agent.provider Anthropic");
    assert_has(&pool.run("agent").exits(2).stderr, &["ANTHROPIC_API_KEY does not hold"]);
    assert!(
        !pool.run("config set agent.api_key_env sk-secret").exits(2).stderr.contains("sk-secret")
    );
    assert_has(&pool.run("agent run ' '").exits(2).stderr, &["empty"]);
    assert_has(&pool.feed("agent run -", &vec![b'a'; 2 << 20]).exits(2).stderr, &["over 1 MiB"]);
}

#[test]
fn a_refusal_fails_the_turn_and_keeps_the_conversation() {
    for shape in SHAPES {
        let agent = Agent::with(shape, "max_retries = 0");
        for (status, outcome) in [(401, "failed"), (429, "rate-limited"), (500, "failed")] {
            agent.model.on(&format!("try {status}"), [Step::fail(status)]);
            let ran = agent.run(&format!("agent run 'try {status}' --json")).exits(9);
            assert_eq!(
                (&ran.json()["outcome"], &ran.json()["reply"]),
                (&json!(outcome), &Value::Null)
            );
            assert_has(&ran.stderr, &[&format!("error: {shape} answered {status}"), "hint: "]);
            assert_has(&agent.log_of(&ran), &["[task_end] status=failed"]);
        }
        assert_eq!(agent.ok("agent run --resume last again"), "Done.\n");
        assert_has(&agent.last_request()["messages"].to_string(), &["try 500"]);
    }
}

#[test]
fn a_retry_waits_as_long_as_it_is_told_to() {
    for shape in SHAPES {
        let agent = Agent::with(shape, "");
        agent.model.interject(429, &[("retry-after", "1")], "{}");
        agent.model.interject(
            529,
            &[("retry-after", "Sat, 01 Jan 2000 00:00:00 GMT")],
            "<html>busy",
        );
        assert_eq!(agent.ok("agent run hello"), "Done.\n");
        let received = agent.model.received();
        assert!(received[1].at - received[0].at >= Duration::from_secs(1));

        agent.model.interject(429, &[("retry-after", "3600")], "{}");
        assert_has(&agent.run("agent run hello").exits(9).stderr, &["wait of 3600 s"]);
        agent.model.interject(
            429,
            &[],
            r#"{"error":{"code":"insufficient_quota","message":"No credit"}}"#,
        );
        assert_has(&agent.run("agent run hello").exits(9).stderr, &["No credit"]);
        assert_eq!(agent.model.received().len(), 5);
    }
}

#[test]
fn a_stream_cut_short_is_tried_again_and_printed_once() {
    for shape in SHAPES {
        let agent = Agent::with(shape, "max_retries = 1");
        agent.model.on("hello", [Step::reply_slowly("One two three.", Duration::from_millis(3))]);
        agent.model.interject(200, &[], cut_stream(shape, "One tw"));
        assert_eq!(agent.ok("agent run hello"), "One two three.\n");

        ["Half", "Other"]
            .iter()
            .for_each(|text| agent.model.interject(200, &[], cut_stream(shape, text)));
        let ran = agent.run("agent run hello").exits(9);
        assert_eq!(ran.stdout, "Half\nOther\n");
        assert_has(&ran.stderr, &["error: the answer broke off"]);
        agent.ok("agent run --resume last 'go on'");
    }
}

#[test]
fn an_answer_that_is_cut_off_or_empty_is_no_success() {
    let agent = Agent::new();
    for (text, reason, error) in [("So", "length", "cut off"), ("", "stop", "empty")] {
        agent.model.interject(200, &[], events([delta(json!({"content": text}), Some(reason))]));
        assert_has(&agent.run("agent run hello").exits(9).stderr, &[error]);
    }
}

#[test]
fn the_calls_of_an_answer_that_is_cut_off_or_refused_are_not_run() {
    let input = json!({"command": "touch made"}).to_string();
    let call =
        json!({"tool_calls": [{"id": "t", "function": {"name": "Bash", "arguments": input}}]});
    let openai = |last, reason| vec![delta(call.clone(), None), delta(last, Some(reason))];
    let anthropic = |reason: &str| {
        vec![
            json!({"type": "content_block_start", "content_block": {"type": "tool_use", "id": "t", "name": "Bash"}}),
            json!({"type": "content_block_delta", "delta": {"partial_json": input}}),
            json!({"type": "content_block_stop"}),
            json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
            json!({"type": "message_stop"}),
        ]
    };
    for (shape, stream) in [
        ("openai", openai(json!({}), "length")),
        ("openai", openai(json!({}), "content_filter")),
        ("openai", openai(json!({"refusal": "I cannot."}), "stop")),
        ("anthropic", anthropic("max_tokens")),
        ("anthropic", anthropic("refusal")),
    ] {
        let agent = Agent::with(shape, "");
        agent.model.interject(200, &[], events(stream));
        let ran = agent.run("agent run -I hello");
        assert!(!agent.has("made"), "{ran:?}");
        assert_has(&ran.exits(9).stderr, &["cut off"]);
        assert_eq!(agent.ok("agent run --resume last next"), "Done.\n");
    }
}

#[test]
fn calls_are_understood_from_a_server_that_strays() {
    let agent = Agent::new();
    agent.write("a.txt", "alpha\n");
    let call = |arguments: Value| json!({"function": {"name": "FileRead", "arguments": arguments}});
    let calls = [
        call(json!({"file_path": "a.txt", "limit": "5", "offset": null})),
        call(json!("{\"file_pa")),
        call(json!("{}")),
    ];
    // No index, no id, the wrong reason, and no [DONE].
    let chunks = calls.iter().zip([0, 1, 2]).map(|(call, index)| {
        let mut call = call.clone();
        call["index"] = json!((index == 2).then_some(index));
        delta(json!({"tool_calls": [call], "reasoning_content": "Hm."}), None)
    });
    agent.model.interject(200, &[], events(chunks.chain([delta(json!({}), Some("stop"))])));
    agent.ok("agent run --model qwen3-max hello");
    assert_each_has(
        &agent.model.record().tool_results,
        &["1\talpha", "not one whole JSON object", "missing field `file_path`"],
    );
    let request = agent.last_request();
    assert_eq!(
        (&request["model"], &request["reasoning_effort"]),
        (&json!("qwen3-max"), &Value::Null)
    );
    assert_eq!(request["messages"][2]["reasoning_content"], "Hm.Hm.Hm.");
}

#[test]
fn anthropic_gets_its_thinking_back_and_marks_for_its_cache() {
    let agent = Agent::with("anthropic", "");
    let block = |block: Value, delta: Value| {
        [
            json!({"type": "content_block_start", "content_block": block}),
            json!({"type": "content_block_delta", "delta": delta}),
            json!({"type": "content_block_stop"}),
        ]
    };
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 70}}});
    let thinking =
        block(json!({"type": "thinking", "thinking": "Hm."}), json!({"signature": "c2ln"}));
    let call = block(
        json!({"type": "tool_use", "id": "t", "name": "Glob"}),
        json!({"partial_json": "{\"pat"}),
    );
    let stream =
        [start].into_iter().chain(thinking).chain(call).chain([json!({"type": "message_stop"})]);
    agent.model.interject(200, &[], events(stream));
    assert_eq!(
        agent.json("agent run hello")["usage"],
        json!({"input_tokens": 175, "cached_tokens": 70, "output_tokens": 10})
    );
    let request = agent.last_request();
    let messages = &request["messages"];
    assert_eq!(
        messages[1]["content"][0],
        json!({"type": "thinking", "thinking": "Hm.", "signature": "c2ln"})
    );
    assert_eq!(messages[2]["content"][0]["is_error"], true);
    for marked in [&request["system"][0], &messages[0]["content"][0], &messages[2]["content"][0]] {
        assert_eq!(marked["cache_control"]["type"], "ephemeral");
    }
}

#[test]
fn zai_is_made_to_call_a_tool_only_when_asked() {
    let agent = Agent::with("z.ai", "zai_tool_choice_first_turn = true");
    agent.model.on("look", [Step::call("Glob", json!({"pattern": "*"}))]);
    for (name, value, choices) in [
        ("CHOICE", "", ["required", "auto"]),
        ("CHOICE_FIRST_TURN", "0", ["auto", "auto"]),
        ("CHOICE", "auto", ["auto", "auto"]),
        ("CHOICE", "required", ["required", "required"]),
    ] {
        let before = agent.model.received().len();
        let mut command = agent.command("agent run look");
        Ran::of(command.env(format!("TTYPOOL_AGENT_ZAI_TOOL_{name}"), value).spawn().unwrap())
            .exits(0);
        let sent: Vec<_> = agent.model.received()[before..]
            .iter()
            .map(|r| r.body["tool_choice"].clone())
            .collect();
        assert_eq!(sent, choices, "{name}={value}");
    }
}

#[test]
fn the_key_is_sent_and_never_shown_or_stored() {
    const KEY: &str = "sk-dummy-0123456789";
    for (shape, header) in SHAPES.into_iter().zip(["x-api-key", "authorization"]) {
        let agent = Agent::with(shape, "api_key_env = 'MY_KEY'");
        let run = || {
            Ran::of(agent.command("agent -I --debug run hello").env("MY_KEY", KEY).spawn().unwrap())
        };
        agent.model.on("hello", [Step::shell("echo $MY_KEY; false")]);
        let echoed = run().exits(0);
        agent.model.interject(401, &[], format!(r#"{{"error":{{"message":"Bad key {KEY}"}}}}"#));
        let refused = run().exits(9);
        assert_has(&refused.stderr, &["Bad key [the API key]", "MY_KEY", "[llm_request_start]"]);
        assert!(agent.model.received()[0].headers[header].to_str().unwrap().ends_with(KEY));
        assert!(!format!("{echoed:?}{refused:?}").contains(KEY));
        agent.shell(&format!("grep -r {KEY} \"$TTYPOOL_HOME\"")).exits(1);
    }
}
