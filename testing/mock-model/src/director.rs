//! Choosing each request's step, and recording what is new in it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::gate::Gate;
use crate::request::{Answer, Item, Request};
use crate::step::{Action, Step, Turn};
use crate::tools;

/// What agents have sent, oldest first. History that is sent again, and retries, add nothing.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// As they arrived, less the context that the agent put around them.
    pub prompts: Vec<String>,
    pub tool_results: Vec<String>,
    /// The whole request that has brought the latest prompt, as JSON.
    pub last_prompt_request: String,
}

#[derive(Default)]
pub struct Director {
    pub record: Record,
    pub gate: Gate,
    scripts: Vec<(String, Vec<Step>)>,
    /// By the conversation's prompts up to the turn's own, as not every agent sends a session id.
    turns: HashMap<Vec<String>, Failures>,
    recorded_calls: HashSet<String>,
}

/// A failed request leaves no trace in the conversation, so they are counted here.
#[derive(Default)]
struct Failures {
    count: usize,
    retry_is_due: bool,
}

pub struct Decision {
    pub delay: Duration,
    /// Or the HTTP status to fail with.
    pub answer: Result<Answer, u16>,
}

impl Director {
    pub fn add_script(&mut self, marker: &str, steps: Vec<Step>) {
        self.scripts.push((marker.to_owned(), steps));
    }

    pub fn decide(&mut self, request: &mut Request) -> Decision {
        if request.is_side() {
            return resolve(side_step(request), request, &turn_of(request));
        }
        self.split_joined_prompts(&mut request.items);
        self.record_tool_results(request);
        let conversation = self.record_prompts(request);
        let turn = turn_of(request);
        let failures = self.turns.entry(conversation).or_default();
        let answered = since_prompt(request).iter().filter(|item| matches!(item, Item::Answer));
        let script = self.scripts.iter().rfind(|(marker, _)| turn.prompt.contains(marker));
        let steps = script.map_or(&[][..], |(_, steps)| steps);
        let step = (steps.get(answered.count() + failures.count))
            .or(steps.last().filter(|_| failures.retry_is_due));
        let decision = resolve(step.cloned().unwrap_or(Step::reply("Done.")), request, &turn);
        failures.retry_is_due = decision.answer.is_err();
        failures.count += usize::from(failures.retry_is_due);
        decision
    }

    /// Kimi joins a prompt that got no answer and the next one into one text.
    fn split_joined_prompts(&self, items: &mut Vec<Item>) {
        let mut earlier = Vec::new();
        for item in std::mem::take(items) {
            let Some(mut rest) = item.prompt() else {
                items.push(item);
                continue;
            };
            while let Some((unanswered, next)) = (self.turns.keys())
                .filter_map(|key| key.split_last().filter(|(_, before)| *before == earlier))
                .find_map(|(last, _)| Some((last, rest.strip_prefix(last)?.strip_prefix("\n\n")?)))
            {
                items.push(Item::Prompt(unanswered.clone()));
                earlier.push(unanswered.clone());
                rest = next;
            }
            items.push(Item::Prompt(rest.to_owned()));
            earlier.push(rest.trim_end().to_owned());
        }
    }

    fn record_tool_results(&mut self, request: &Request) {
        for item in &request.items {
            if let Item::ToolResult { call_id, text } = item
                && self.recorded_calls.insert(call_id.clone())
            {
                self.record.tool_results.push(text.clone());
            }
        }
    }

    /// Whether the last of `prompts` has had a turn. When Grok resumes, it brings back earlier
    /// prompts that it had taken out of the conversation.
    fn has_seen(&self, prompts: &[String]) -> bool {
        self.turns.keys().any(|key| {
            let mut rest = prompts.iter();
            key.last() == prompts.last() && key.iter().all(|own| rest.any(|next| next == own))
        })
    }

    /// Returns the turn's key.
    fn record_prompts(&mut self, request: &Request) -> Vec<String> {
        let prompts: Vec<&str> = request.items.iter().filter_map(Item::prompt).collect();
        // An agent may add a line break to an old prompt when it joins two messages.
        let key: Vec<String> = prompts.iter().map(|prompt| prompt.trim_end().to_owned()).collect();
        let unanswered = (request.items.iter().rev())
            .take_while(|item| !matches!(item, Item::Answer))
            .filter_map(Item::prompt)
            .count();
        if unanswered > 0 && !self.turns.get(&key).is_some_and(|turn| turn.retry_is_due) {
            // A prompt whose turn failed or was interrupted is unanswered too, but is not new.
            let known = (1..key.len()).rfind(|&count| self.has_seen(&key[..count]));
            let first_new = known.unwrap_or(0).max(key.len() - unanswered);
            self.record.prompts.extend(prompts[first_new..].iter().map(|&text| text.to_owned()));
            self.turns.insert(key.clone(), Failures::default());
        }
        key
    }
}

fn side_step(request: &Request) -> Step {
    Step::reply(match request.wants_json {
        true => r#"{"title":"Mock task"}"#,
        false => "Mock task",
    })
}

fn since_prompt(request: &Request) -> &[Item] {
    request.items.rsplit(|item| item.prompt().is_some()).next().unwrap_or_default()
}

fn turn_of(request: &Request) -> Turn {
    let prompt = request.items.iter().rev().find_map(Item::prompt).unwrap_or_default().to_owned();
    let tool_results = since_prompt(request).iter().filter_map(|item| match item {
        Item::ToolResult { text, .. } => Some(text.clone()),
        _ => None,
    });
    let first_prompt = request.items.iter().find_map(Item::prompt).unwrap_or_default().to_owned();
    Turn { prompt, first_prompt, tool_results: tool_results.collect() }
}

fn resolve(step: Step, request: &Request, turn: &Turn) -> Decision {
    let answer = match step.action {
        Action::Reply { text, over } => Ok(Answer::Text { text, over }),
        Action::Use(tool_use) => Ok(tools::answer(&tool_use, request)),
        Action::Fail(status) => Err(status),
        Action::Computed(decide) => {
            let decision = resolve(decide(turn), request, turn);
            return Decision { delay: step.delay + decision.delay, ..decision };
        }
    };
    Decision { delay: step.delay, answer }
}
