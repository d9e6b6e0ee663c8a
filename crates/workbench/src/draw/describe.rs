//! Puts a terminal's name and status into words and marks.

use std::path::Path;
use std::time::{Duration, Instant};

use ratatui::style::Style;
use ratatui::text::Span;
use ttypool_protocol::agent::Status;
use ttypool_protocol::layout::ViewedTab;
use ttypool_protocol::ops::Tile;
use ttypool_protocol::pull_request::PullRequest;
use ttypool_protocol::shell::ShellActivity;
use ttypool_protocol::terminal::{Control, LOCAL, State};
use ttypool_protocol::text::visible;
use ttypool_screen::cluster;

use crate::canvas::{Canvas, span};
use crate::pool::{Pool, is_opened_by_agent};
use crate::settings::Settings;

pub struct StatusLabel {
    pub mark: &'static str,
    /// The status in words, such as `needs input · approval 3/7`.
    pub words: String,
    pub style: Style,
}

pub fn status_label(tile: &Tile, Settings { glyphs, theme, .. }: &Settings) -> StatusLabel {
    let item = &tile.item;
    let status = tile.item.agent.as_ref().map(|agent| agent.status);
    if tile.is_stale {
        return StatusLabel {
            mark: "?",
            words: format!("stale · {} is silent", item.endpoint_id),
            style: theme.failed,
        };
    }
    let has_failed = item.agent.as_ref().is_some_and(|agent| agent.failure().is_some());
    let is_at_prompt = tile.shell == Some(ShellActivity::AtPrompt);
    let (mark, style) = match (item.state, status) {
        (State::Running, _) if tile.alert.is_some() => (glyphs.waiting, theme.accent),
        _ if tile.is_left => (glyphs.done, theme.faint),
        _ if tile.put_off_until.is_some() => (glyphs.waiting, theme.faint),
        _ if has_failed => (glyphs.failed, theme.failed),
        _ if item.asleep => (glyphs.idle, theme.faint),
        (_, Some(Status::UnresolvedStop)) => (glyphs.failed, theme.failed),
        (State::Running, Some(Status::NeedsInput)) => (glyphs.waiting, theme.waiting),
        (State::Running, Some(Status::Idle)) => (glyphs.idle, Style::new()),
        (State::Running, Some(Status::Unknown)) => ("?", theme.faint),
        (State::Running, None) if is_at_prompt => (glyphs.idle, Style::new()),
        (State::Running, _) => (glyphs.running, theme.running),
        _ if item.exit_code == Some(0) => (glyphs.done, theme.faint),
        _ => (glyphs.failed, theme.failed),
    };
    let mut words = match (item.state, &item.agent, item.exit_code) {
        (State::Running, _, _) if item.asleep && !has_failed => "asleep".to_owned(),
        (State::Running, Some(agent), _) => agent.doing(),
        (State::Exited, _, Some(code)) if status == Some(Status::UnresolvedStop) => {
            format!("unresolved stop · exited {code}")
        }
        (State::Exited, Some(agent), Some(code)) if has_failed => {
            format!("{} · exited {code}", agent.doing())
        }
        (State::Exited, _, Some(code)) => format!("exited {code}"),
        _ if is_at_prompt => "at its prompt".to_owned(),
        (state, ..) => state.name().to_owned(),
    };
    if let Some(alert) = tile.alert.filter(|_| item.state == State::Running) {
        alert.as_news().clone_into(&mut words);
    }
    let ready_at = item.ready_at.filter(|at| *at > ttypool_protocol::now());
    let ready_at = ready_at.map(|at| at.to_zoned_datetime(jiff::tz::TimeZone::system()));
    words.extend(ready_at.map(|at| at.strftime(" until %a %H:%M").to_string()));
    words.extend(tile.put_off_until.map(|_| " · put off"));
    match (item.held_prompts, item.queued_prompts) {
        (0, 0) => {}
        (0, queued) => words += &format!(" · {queued} queued"),
        (held, _) => words += &format!(" · {held} held"),
    }
    StatusLabel { mark, words, style }
}

/// Returns why the agent's latest turn did not complete. It is shown after the status.
pub fn failure_reason(tile: &Tile, Settings { theme, .. }: &Settings) -> Option<Span<'static>> {
    let agent = tile.item.agent.as_ref().filter(|agent| agent.failure().is_some())?;
    Some(span(&format!(": {}", agent.reason.as_ref()?.replace('\n', " ")), theme.failed))
}

/// Returns the terminal's name, with its endpoint, task and marks.
pub fn name(
    tile: &Tile,
    style: Style,
    Settings { glyphs, theme, .. }: &Settings,
) -> Vec<Span<'static>> {
    let item = &tile.item;
    let is_held = item.control == Control::User;
    let is_ai = is_opened_by_agent(tile) && !is_held;
    let mut spans = Vec::new();
    spans.extend(
        (item.endpoint_id != LOCAL).then(|| span(&format!("{}:", item.endpoint_id), theme.faint)),
    );
    spans.push(span(&item.name, if is_ai { style.patch(theme.ai) } else { style }));
    if item.tags.get("kind").is_some_and(|kind| kind == "task")
        && let Some(task) = item.tags.get("task")
    {
        spans.push(span(&format!(" task={task}"), theme.faint));
    }
    let marks = [(is_ai, glyphs.ai, theme.ai), (is_held, glyphs.held, theme.accent)];
    // The marks come first, so that a long name does not push them out of sight.
    spans.splice(
        ..0,
        marks
            .iter()
            .filter(|mark| mark.0)
            .map(|(_, mark, style)| span(&format!("[{mark}] "), *style)),
    );
    spans
}

fn on_its_machine(tile: &Tile, text: &str) -> String {
    let endpoint = &tile.item.endpoint_id;
    if *endpoint == LOCAL { text.to_owned() } else { format!("{endpoint}:{text}") }
}

pub fn full_name(tile: &Tile) -> String {
    on_its_machine(tile, &tile.item.name)
}

/// Returns what is in a terminal: its agent's title, or its shell's directory, prompt and command, as
/// in `shop $ vim`.
pub fn doing(tile: &Tile) -> Option<String> {
    if let Some(agent) = &tile.item.agent {
        return agent.title.clone();
    }
    let place = path(&tile.directory);
    let place = place.rsplit('/').find(|part| !part.is_empty()).unwrap_or("/");
    Some(match tile.shell.as_ref()? {
        ShellActivity::AtPrompt => format!("{place} $"),
        ShellActivity::Running(command) => format!("{} $ {command}", shortened(place, 12)),
    })
}

/// Whether it still has the name that it was given for its program, such as `bash-2`.
fn has_numbered_name(tile: &Tile) -> bool {
    let item = &tile.item;
    let program = item.command.first().and_then(|path| path.rsplit('/').next());
    let mut stems = program.into_iter().chain(item.agent.as_ref().map(|agent| &*agent.name));
    item.name
        .rsplit_once('-')
        .is_some_and(|(stem, number)| number.parse::<u64>().is_ok() && stems.any(|own| own == stem))
}

/// Returns a tab's name or, if it has none, words for its focused terminal.
pub fn tab(tab: ViewedTab<'_>, pool: &Pool) -> String {
    let Some(tile) = pool.tiles.get(tab.focus).filter(|_| tab.name.is_empty()) else {
        return if tab.name.is_empty() { tab.focus } else { tab.name }.to_owned();
    };
    match doing(tile) {
        Some(doing) if has_numbered_name(tile) => on_its_machine(tile, &doing),
        Some(doing) if tile.item.agent.is_none() => format!("{} · {doing}", full_name(tile)),
        _ => full_name(tile),
    }
}

/// Returns `text` within `width` columns, with an ellipsis if it had to be cut.
pub fn shortened(text: &str, width: usize) -> String {
    cluster::shortened(&visible(text), width)
}

/// Returns an age such as `5m`, and schedules a drawing for when it changes. It counts whole
/// minutes, so that an idle pool is seldom drawn.
pub fn time_since(then: jiff::Timestamp, canvas: &mut Canvas) -> String {
    let seconds = ttypool_protocol::now().duration_since(then).as_secs().max(0).unsigned_abs();
    let (unit, letter) = [(86_400, 'd'), (3600, 'h')]
        .into_iter()
        .find(|(unit, _)| seconds >= *unit)
        .unwrap_or((60, 'm'));
    canvas.redraw_by(Instant::now() + Duration::from_secs(unit - seconds % unit));
    if seconds < unit { "now".to_owned() } else { format!("{}{letter}", seconds / unit) }
}

pub fn command(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

pub fn pull_request(own: &PullRequest, theme: &crate::settings::Theme) -> Span<'static> {
    span(&own.in_words(), if own.is_in_trouble() { theme.failed } else { theme.ai })
}

pub fn path(directory: &str) -> String {
    match std::env::home_dir()
        .and_then(|home| Path::new(directory).strip_prefix(home).ok()?.to_str())
    {
        Some("") => "~".to_owned(),
        Some(rest) => format!("~/{rest}"),
        None => directory.to_owned(),
    }
}
