//! The model APIs, and what their wire formats share.

mod chat;
mod gemini;
mod messages;
mod responses;

use std::time::Duration;

use axum::response::sse::Event;
use serde_json::Value;

use crate::request::{Answer, Request};

/// An event, and the pause before it.
pub type Frame = (Duration, Event);

pub trait Dialect: Sync {
    fn read(&self, path: &str, body: &Value) -> Request;
    fn whole(&self, answer: &Answer) -> Value;
    fn stream(&self, answer: &Answer) -> Vec<Frame>;
    fn error(&self, status: u16) -> Value;
}

pub fn at(path: &str) -> Option<&'static dyn Dialect> {
    match path.rsplit(['/', ':']).next()? {
        "messages" => Some(&messages::Messages),
        "responses" => Some(&responses::Responses),
        "completions" => Some(&chat::Chat),
        "generateContent" | "streamGenerateContent" => Some(&gemini::Gemini),
        _ => None,
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content is one string, or a list of parts.
fn texts(content: &Value) -> Vec<&str> {
    let parts = list(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect()
}

fn unnamed_frame(data: Value) -> Frame {
    (Duration::ZERO, Event::default().data(data.to_string()))
}

fn named_frame(name: &str, mut data: Value) -> Frame {
    data["type"] = name.into();
    (Duration::ZERO, Event::default().event(name).data(data.to_string()))
}

/// One frame for all of the text, or one for each word if it is to take time.
fn text_frames(text: &str, over: Duration, frame: impl Fn(&str) -> Frame) -> Vec<Frame> {
    if over.is_zero() {
        return vec![frame(text)];
    }
    let words: Vec<&str> = text.split_inclusive(char::is_whitespace).collect();
    words.iter().map(|word| (over.div_f64(words.len() as f64), frame(word).1)).collect()
}

fn error_message(status: u16) -> &'static str {
    match status {
        401 => "Invalid API key",
        429 => "Rate limit reached",
        _ => "Internal error",
    }
}
