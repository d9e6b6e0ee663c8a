//! The model as an agent meets it: over HTTP.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ttypool_mock_model::{MockModel, Step};

fn post(model: &MockModel, path: &str, body: &Value) -> (u16, String) {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build();
    let request = config.new_agent().post(model.url() + path).content_type("application/json");
    let mut response = request.send(body.to_string()).unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

fn whole(model: &MockModel, path: &str, body: &Value) -> Value {
    serde_json::from_str(&post(model, path, body).1).unwrap()
}

/// What `pointer` finds in each event of a stream.
fn streamed(model: &MockModel, path: &str, body: &Value, pointer: &str) -> Vec<String> {
    (post(model, path, body).1.lines())
        .filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok())
        .filter_map(|event| Some(event.pointer(pointer)?.as_str()?.to_owned()))
        .collect()
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

/// The status, and the reply if there is one.
fn chat(model: &MockModel, messages: &[Value]) -> (u16, String) {
    let body = json!({"messages": messages, "tools": [{"function": {"name": "bash"}}]});
    let (status, text) = post(model, "/v1/chat/completions", &body);
    let answer: Value = serde_json::from_str(&text).unwrap();
    (status, answer["choices"][0]["message"]["content"].as_str().unwrap_or_default().to_owned())
}

#[test]
fn every_dialect_replies_whole_and_streamed() {
    let model = MockModel::start().unwrap();
    model.on("hi", [Step::reply_slowly("one two", Duration::from_millis(10))]);
    let dialects = [
        (
            "/v1/messages",
            json!({"messages": [user("hi")], "tools": [{"name": "Bash"}]}),
            ["/content/0/text", "/delta/text"],
        ),
        (
            "/v1/responses",
            json!({"input": [user("hi")], "tools": [{"name": "exec"}]}),
            ["/output/0/content/0/text", "/delta"],
        ),
        (
            "/v1/chat/completions",
            json!({"messages": [user("hi")], "tools": [{"function": {"name": "bash"}}]}),
            ["/choices/0/message/content", "/choices/0/delta/content"],
        ),
        (
            "/v1beta/models/m:generateContent",
            json!({
                "contents": [{"role": "user", "parts": [{"text": "hi"}]}],
                "tools": [{"functionDeclarations": [{"name": "glob"}]}],
            }),
            ["/candidates/0/content/parts/0/text"; 2],
        ),
    ];
    for (path, mut body, [in_whole, in_event]) in dialects {
        assert_eq!(whole(&model, path, &body).pointer(in_whole).unwrap(), "one two", "{path}");
        body["stream"] = json!(true);
        let path = path.replace(":generate", ":streamGenerate");
        assert_eq!(streamed(&model, &path, &body, in_event)[..2], ["one ", "two"], "{path}");
    }
}

#[test]
fn a_turn_takes_one_step_a_request_and_is_recorded_once() {
    let model = MockModel::start().unwrap();
    let report = Step::computed(|turn| Step::reply(format!("saw {}", turn.tool_results[0])));
    model.on("list", [Step::call("pool_list", json!({"all": true})), report]);
    let prompt = json!({"role": "user", "content": [
        {"type": "text", "text": "<system-reminder>\nBe brief.\n</system-reminder>\n"},
        {"type": "text", "text": " list\n  them "},
    ]});
    let mut body = json!({"messages": [prompt], "tools": [{"name": "mcp__x__pool_list"}]});

    let call = whole(&model, "/v1/messages", &body)["content"][0].take();
    assert_eq!(call["name"], "mcp__x__pool_list");
    assert_eq!(call["input"], json!({"all": true}));
    let result = json!({"type": "tool_result", "tool_use_id": call["id"], "content": "three"});
    body["messages"].as_array_mut().unwrap().extend([
        json!({"role": "assistant", "content": [call]}),
        json!({"role": "user", "content": [result]}),
    ]);

    assert_eq!(whole(&model, "/v1/messages", &body)["content"][0]["text"], "saw three");
    assert_eq!(model.record().prompts, [" list\n  them "]);
    assert_eq!(model.record().tool_results, ["three"]);
}

#[test]
fn a_retry_gets_the_next_step_and_is_no_new_prompt() {
    let model = MockModel::start().unwrap();
    model.on("flaky", [Step::fail(500), Step::reply("at last")]);
    model.on("broken", [Step::fail(401)]);
    assert_eq!(chat(&model, &[user("flaky")]).0, 500);
    assert_eq!(chat(&model, &[user("flaky")]), (200, "at last".into()));
    assert_eq!([(); 3].map(|()| chat(&model, &[user("broken")]).0), [401; 3]);
    assert_eq!(chat(&model, &[user("broken"), user("next")]), (200, "Done.".into()));
    assert_eq!(chat(&model, &[user("broken\n\njoined")]), (200, "Done.".into()));
    assert_eq!(model.record().prompts, ["flaky", "broken", "next", "joined"]);
}

#[test]
fn a_prompt_that_is_sent_again_is_recorded_again() {
    let model = MockModel::start().unwrap();
    let answer = json!({"role": "assistant", "content": "Done."});
    chat(&model, &[user("go")]);
    chat(&model, &[user("go"), answer, user("go")]);
    chat(&model, &[user("go")]);
    assert_eq!(model.record().prompts, ["go"; 3]);
}

#[test]
fn side_requests_take_no_step_and_leave_no_record() {
    let model = MockModel::start().unwrap();
    model.on("go", [Step::fail(429), Step::reply("went")]);
    let title = json!({"messages": [user("go")]});
    assert_eq!(post(&model, "/v1/chat/completions", &title).0, 200);
    assert_eq!(whole(&model, "/v1/messages/count_tokens", &title)["input_tokens"], 100);
    assert!(model.wait_until(Duration::ZERO, |record| !record.prompts.is_empty()).is_err());
    assert_eq!(chat(&model, &[user("go")]).0, 429);
}

#[test]
fn a_step_with_no_tool_says_so_after_its_delay() {
    let (model, delay) = (MockModel::start().unwrap(), Duration::from_millis(50));
    model.on("", [Step::ask("Which?", &["This", "That"]).after(delay)]);
    let started = Instant::now();
    let (_, reply) = chat(&model, &[user("ask")]);
    assert!(started.elapsed() >= delay);
    assert!(reply.starts_with("mock model: no tool") && reply.ends_with("among bash"), "{reply}");
}
