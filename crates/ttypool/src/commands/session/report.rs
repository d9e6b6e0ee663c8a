//! `session report`.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use ttypool_client::{Client, KeeperConnection, KeeperEvent};
use ttypool_config::PRIVATE;
use ttypool_integration::{load_agents, program};
use ttypool_protocol::agent::Status;
use ttypool_protocol::journal::{Entry, Fact};
use ttypool_protocol::keeper::{Reply, Request, Snapshot};
use ttypool_protocol::ops::{Explain, Locate};
use ttypool_protocol::{Code, Error, Result, VERSION, now, wire};
use ttypool_status::recording::{FORMAT, Finding, Header, Line, RecordedScreen, Redactor};

use super::Target;
use crate::arguments::duration_ms;
use crate::output::{Outcome, Output, lines};

/// A prompt may be in the input box for only a frame, which a longer pause would miss.
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
/// Hooks and the status may change on a screen that does not.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
const KEEPER_TIMEOUT: Duration = Duration::from_secs(10);

/// Write what a session's status is judged from, redacted, to a file for a bug report
///
/// The file has the agent's version, the terminal's events and its screen. Every word is masked,
/// except those of agents' interfaces, such as `esc to interrupt`. Nothing is sent anywhere.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool session report shop
  ttypool session report shop --for 2m -o wrong-status.jsonl")]
pub struct Args {
    #[command(flatten)]
    session: Target,
    /// Go on recording this long, while you make the fault happen. Ctrl-C keeps what it has
    #[arg(long = "for", value_name = "DURATION", value_parser = duration_ms)]
    for_ms: Option<u64>,
    /// The new file [default: ttypool-report-TIME.jsonl]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Mask nothing. The file then has your prompts, code and any secret on the screen
    #[arg(long)]
    keep_text: bool,
}

struct Recorder<'a> {
    client: &'a Client,
    /// It stays the same terminal, whatever becomes of the name.
    target: String,
    keeper: KeeperConnection,
    /// The number of the latest journal entry that has been read.
    journal: u64,
    /// The keeper's number for the latest screen that has been read.
    revision: u64,
    screen: RecordedScreen,
    status: Option<(Option<Status>, Vec<Finding>)>,
}

impl Recorder<'_> {
    /// Returns `None` if the keeper has gone, or says nothing in time.
    fn ask(&mut self, request: &Request) -> Option<Reply> {
        self.keeper.send(request).ok()?;
        let deadline = Instant::now() + KEEPER_TIMEOUT;
        loop {
            match self.keeper.next_reply(None, Some(deadline)) {
                // A wait that was given up may be answered now.
                KeeperEvent::Reply(Reply::Changed) => {}
                KeeperEvent::Reply(reply) => return Some(reply),
                KeeperEvent::Nothing | KeeperEvent::Gone => return None,
            }
        }
    }

    fn wait_for_change(&mut self) {
        std::thread::sleep(SHORTEST_PAUSE);
        if self.keeper.send(&Request::Changed { revision: self.revision }).is_ok() {
            self.keeper.next_reply(None, Some(Instant::now() + LONGEST_PAUSE));
        }
    }

    fn read_terminal(&mut self) -> Option<(Vec<Entry>, Box<Snapshot>)> {
        let journal = self.ask(&Request::Journal { after: self.journal, wait: false })?;
        let snapshot = self.ask(&Request::Snapshot { rows: true, lines: false, reader: false })?;
        match (journal, snapshot) {
            (Reply::Journal(page), Reply::Snapshot(snapshot)) => Some((page.entries, snapshot)),
            _ => None,
        }
    }

    /// Returns what has changed since the last look, or `None` once the terminal has ended.
    fn look(&mut self) -> Result<Option<Vec<Line>>> {
        let Some((mut entries, snapshot)) = self.read_terminal() else { return Ok(None) };
        let at = now();
        // This is refused if the person has taken the terminal meanwhile, and then nothing is kept.
        let explained = self.client.call(Explain { target: self.target.clone() })?;
        if self.journal == 0 {
            let is_start = |entry: &Entry| matches!(entry.fact, Fact::Started { .. });
            entries.drain(..entries.iter().rposition(is_start).unwrap_or(0));
        }
        self.journal = entries.last().map_or(self.journal, |entry| entry.seq);
        let mut news = Vec::from_iter(entries.into_iter().map(Line::Entry));
        self.revision = snapshot.revision;
        let is_first = self.status.is_none();
        // The daemon does not read a screen that is half drawn either.
        if is_first || !snapshot.state.modes.synchronized {
            // A key may have come since it was drawn, and a replay must keep that order.
            let at = snapshot.last_output_at.filter(|_| !is_first).unwrap_or(at);
            let (size, rows) = (snapshot.state.size, self.screen.changes_to(snapshot.rows));
            news.extend((!rows.is_empty()).then_some(Line::Screen { at, size, rows }));
        }
        let evidence = Vec::from_iter(explained.evidence.into_iter().map(Finding::from));
        let found = (explained.agent.map(|agent| agent.status), evidence);
        if self.status.replace(found.clone()).as_ref() != Some(&found) {
            news.push(Line::Status { at, status: found.0, evidence: found.1 });
        }
        Ok(Some(news))
    }
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let located = client.call(Locate { target: self.session.target, is_peek: true })?;
        let not_running = || {
            Error::new(Code::Conflict, format!("{} has ended, or does not answer", located.target))
                .hint("start it again, and run this while it shows the fault")
        };
        let keeper = KeeperConnection::view(client, &located).map_err(|_| not_running())?;
        let (target, screen) = (located.pinned_target(), RecordedScreen::default());
        let name = client.call(Explain { target: target.clone() })?.agent.map(|agent| agent.name);
        let mut recorder =
            Recorder { client, target, keeper, journal: 0, revision: 0, screen, status: None };

        let agents = load_agents(&client.places).0;
        let agent = name.and_then(|name| agents.named(&name));
        let redactor = (!self.keep_text).then(|| Redactor::new(agent));
        let header = Header {
            format: FORMAT,
            ttypool: VERSION.to_owned(),
            agent: agent.map(|agent| agent.name.clone()),
            agent_version: agent
                .filter(|_| located.far_endpoint().is_none())
                .and_then(program::version),
            is_redacted: redactor.is_some(),
        };
        let first_look = recorder.look()?.ok_or_else(not_running)?;
        let usual_name = || format!("ttypool-report-{}.jsonl", now().strftime("%Y%m%d-%H%M%S"));
        let path = self.output.unwrap_or_else(|| usual_name().into());
        let failed = |error| {
            Error::failed(format_args!("write {}", path.display()), error)
                .hint("name a new file with --output")
        };
        let mut file = File::options()
            .write(true)
            .create_new(true)
            .mode(PRIVATE)
            .open(&path)
            .map_err(failed)?;
        // Each look is written at once, so that the file is whole whenever this is stopped.
        let mut write = |news: Vec<Line>| {
            let kept = news.into_iter().filter_map(|line| match &redactor {
                Some(redactor) => redactor.line(line),
                None => Some(line),
            });
            let bytes = Vec::from_iter(kept.flat_map(|line| wire::encode(&line)));
            file.write_all(&bytes).map_err(failed)
        };
        write([vec![Line::Header(header.clone())], first_look].concat())?;

        if let Some(duration) = self.for_ms.map(Duration::from_millis) {
            out.note(format!("recording into {}; Ctrl-C stops", path.display()));
            let began = Instant::now();
            while began.elapsed() < duration {
                recorder.wait_for_change();
                let Some(news) = recorder.look()? else { break };
                write(news)?;
            }
        }
        let Header { agent, agent_version, is_redacted, .. } = header;
        let result = json!({
            "target": located.target,
            "path": path.to_string_lossy(),
            "agent": agent,
            "agent_version": agent_version,
            "is_redacted": is_redacted,
        });
        let content = match is_redacted {
            true => "Only the common words of interfaces, punctuation and times are left.",
            false => "It has all of the session's text, secrets too.",
        };
        out.result("session_report", result, || {
            lines([&*format!("Wrote {}. Read it before you share it.", path.display()), content])
        })
    }
}
