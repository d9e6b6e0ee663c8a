//! When a program that is no agent calls the person: by a bell or a notification, by dying, or by
//! output that the person watches.

use std::time::Duration;

use base64::Engine;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::journal::Fact;
use ttypool_protocol::ops::{AlertCause, InboxItem, Need, OutputWatch};
use ttypool_protocol::shell::is_shell;

use crate::record::Record;

const MAX_REASON_CHARS: usize = 500;
/// A bell this soon after a key on an open line is a line editor's answer to that key.
const ECHO_TIME: SignedDuration = SignedDuration::from_secs(1);
/// A program that has run this long is taken for a server, since few builds or tests do.
const SERVER_LIFE: Duration = Duration::from_secs(600);
/// The exit code of a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

/// It is stored with its terminal's record, so a field added later needs a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Alerts {
    /// The one that the person has not seen yet.
    standing: Option<Alert>,
    watch: OutputWatch,
    watch_began_at: Timestamp,
    /// The start of the latest silence that has been dealt with.
    told_silence_from: Option<Timestamp>,
    /// The person has seen the output up to this time.
    seen_at: Timestamp,
    /// The id of the inbox item that has been put off, and until when.
    put_off: Option<(String, Timestamp)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Alert {
    cause: AlertCause,
    reason: Option<String>,
    since: Timestamp,
}

/// Returns the text of a notification, or `None` if this OSC is none.
fn notification(code: &str, body: &str) -> Option<String> {
    let text = match (code, body.split_once(';')) {
        // A number is one of ConEmu's commands, such as the progress bar.
        ("9", _) if body.split(';').next()?.parse::<u8>().is_ok() => return None,
        ("9", _) => body.to_owned(),
        ("777", Some(("notify", message))) => message.trim_matches(';').replacen(';', ": ", 1),
        ("99", Some((keys, payload))) => {
            let value = |key: &str| keys.split(':').find_map(|pair| pair.strip_prefix(key));
            if !matches!(value("p="), None | Some("title" | "body")) {
                return None;
            }
            match value("e=") {
                Some("1") => {
                    let bytes = base64::engine::general_purpose::STANDARD.decode(payload).ok()?;
                    String::from_utf8_lossy(&bytes).into_owned()
                }
                _ => payload.to_owned(),
            }
        }
        _ => return None,
    };
    Some(text.trim().chars().take(MAX_REASON_CHARS).collect())
}

impl Record {
    fn is_looked_at(&self, at: Timestamp) -> bool {
        self.watched_until.is_some_and(|until| at < until)
    }

    /// Raises an alert, unless the person is looking. One with no words of its own does not replace
    /// another, so a flood of bells is one item.
    fn alert(&mut self, cause: AlertCause, reason: Option<String>, since: Timestamp) {
        let standing = self.alerts.standing.as_ref();
        let is_news = standing.is_none_or(|old| reason.is_some() && reason != old.reason);
        if is_news && !self.is_looked_at(since) {
            self.alerts.standing = Some(Alert { cause, reason, since });
        }
    }

    pub(crate) fn has_alert(&self) -> bool {
        self.alerts.standing.is_some()
    }

    pub(crate) fn clear_alert(&mut self, at: Timestamp) {
        self.alerts.standing = None;
        self.alerts.seen_at = at;
    }

    /// Takes a bell or a notification as an alert. An agent's are read as its status instead.
    pub(crate) fn alert_of_output(&mut self, fact: &Fact, at: Timestamp) {
        let typed_at = self.session.keyboard().open_line_written_at();
        match fact {
            _ if self.tracker().has_agent() => {}
            Fact::Bell if typed_at.is_none_or(|key| at.duration_since(key) > ECHO_TIME) => {
                self.alert(AlertCause::Bell, None, at);
            }
            Fact::Osc { code, body } => {
                if let Some(text) = notification(code, body).filter(|text| !text.is_empty()) {
                    self.alert(AlertCause::Notification, Some(text), at);
                }
            }
            _ => {}
        }
    }

    /// Takes the program's exit as an alert if it was a server. One that is not tagged as such counts
    /// if it has failed, and either has a pane or has run for long.
    pub(crate) fn alert_of_exit(&mut self, has_pane: bool) {
        let (Some(code), Some(at)) = (self.exit_code, self.exited_at) else { return };
        let ran = at.duration_since(self.started_at.unwrap_or(at)).unsigned_abs();
        let is_server = match self.tags.get("kind") {
            Some(kind) => kind == "server",
            None => code != 0 && (has_pane || ran >= SERVER_LIFE) && !is_shell(&self.command),
        };
        let was_asked_to = self.is_being_killed || code == INTERRUPTED;
        if is_server && !was_asked_to && self.tracker().agent().is_none() {
            self.alert(AlertCause::Died, Some(format!("It exited with {code}")), at);
        }
    }

    /// Notes when the program has last printed, which is an alert if that is watched for.
    pub(crate) fn note_output(&mut self, at: Option<Timestamp>) {
        if let Some(at) = at.filter(|at| Some(*at) > self.last_output_at) {
            self.last_output_at = Some(at);
            if self.alerts.watch.activity && at > self.alerts.seen_at {
                self.alert(AlertCause::Activity, None, at);
            }
        }
    }

    /// What its output is watched for.
    pub fn output_watch(&self) -> OutputWatch {
        self.alerts.watch
    }

    pub(crate) fn watch_output(&mut self, watch: OutputWatch, now: Timestamp) {
        self.alerts.watch = watch;
        self.alerts.watch_began_at = now;
        self.alerts.seen_at = now;
    }

    fn silent_since(&self) -> Timestamp {
        self.last_output_at.unwrap_or_default().max(self.alerts.watch_began_at)
    }

    fn silence_due(&self) -> Option<Timestamp> {
        let length = Duration::from_millis(self.alerts.watch.silence_ms?);
        let is_untold = self.alerts.told_silence_from != Some(self.silent_since());
        self.silent_since().checked_add(length).ok().filter(|_| is_untold && self.is_running())
    }

    pub(crate) fn put_off(&mut self, item_id: String, until: Timestamp) {
        self.alerts.put_off = Some((item_id, until));
        self.notified = self.inbox_keys();
    }

    pub(crate) fn put_off_until(&self, item_id: &str) -> Option<Timestamp> {
        self.alerts.put_off.as_ref().filter(|(id, _)| id == item_id).map(|(_, until)| *until)
    }

    /// When [`Self::remind`] next has something to do.
    pub(crate) fn next_reminder(&self) -> Option<Timestamp> {
        let put_off = self.alerts.put_off.as_ref().map(|(_, until)| *until);
        put_off.into_iter().chain(self.silence_due()).min().filter(|_| self.is_visible())
    }

    pub(crate) fn remind(&mut self, now: Timestamp) {
        if self.silence_due().is_some_and(|due| due <= now) {
            self.alerts.told_silence_from = Some(self.silent_since());
            let length = Duration::from_millis(self.alerts.watch.silence_ms.unwrap_or_default());
            let length = ttypool_config::duration::format(length);
            self.alert(AlertCause::Silence, Some(format!("It printed nothing for {length}")), now);
        }
        if let Some((id, _)) = self.alerts.put_off.take_if(|(_, until)| *until <= now)
            && self.inbox_item().is_some_and(|item| item.id == id)
        {
            self.notified.clear();
        }
    }

    pub(crate) fn alert_item(&self) -> Option<InboxItem> {
        let Alert { cause, reason, since } = self.alerts.standing.clone()?;
        Some(InboxItem {
            id: format!("alert-{}-{}", self.uid, since.as_millisecond()),
            target: self.target(),
            status: if cause == AlertCause::Died { Need::Failed } else { Need::Idle },
            question: None,
            outcome: None,
            exit_code: None,
            reason,
            alert: Some(cause),
            put_off_until: None,
            since,
            work: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_notification_gives_its_text_and_other_commands_give_none() {
        for (code, body, text) in [
            ("9", "Build done; 3 warnings", Some("Build done; 3 warnings")),
            ("9", "4;1;50", None),
            ("9", "12", None),
            ("777", "notify;make;done", Some("make: done")),
            ("777", "notify;;done", Some("done")),
            ("777", "preexec", None),
            ("99", ";Hello", Some("Hello")),
            ("99", "i=1:p=body:e=1;SGVsbG8=", Some("Hello")),
            ("99", "i=1:p=?;", None),
            ("7", "file:///tmp", None),
        ] {
            assert_eq!(notification(code, body).as_deref(), text, "{code};{body}");
        }
    }
}
