use ttypool_client::Client;
use ttypool_protocol::EndpointId;
use ttypool_protocol::event::{Event, EventType};
use ttypool_protocol::ops::{Events, EventsItem};

use super::describe;
use crate::arguments::duration_ms;
use crate::output::{Outcome, Output, lines};

/// Print changes in the pool as they happen
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool terminal events server --output ndjson --timeout 30s
  ttypool terminal events --since 0 --type exited --timeout 0")]
pub struct Args {
    /// Only this terminal's [default: every terminal's]
    target: Option<String>,
    /// The format; --json also chooses ndjson
    #[arg(long, value_enum, default_value = "human")]
    output: Format,
    /// Only these types (created, state, metadata, status, removed) or new states (running,
    /// exited, lost)
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Start after the event with this number; 0 gives all that are kept [default: new ones]
    #[arg(long, value_name = "SEQ")]
    since: Option<u64>,
    /// End after this many; 0 for no limit
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// End, with exit code 0, after this long
    #[arg(long, value_name = "DURATION", value_parser = duration_ms, allow_hyphen_values = true)]
    timeout: Option<u64>,
    /// With no target, the machine whose events are wanted
    #[arg(long, value_name = "ID", conflicts_with = "target")]
    endpoint: Option<EndpointId>,
}

#[derive(Clone, PartialEq, clap::ValueEnum)]
enum Format {
    Human,
    Ndjson,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { target, output, types, since, count, timeout, endpoint } = self;
        let count = count.filter(|count| *count > 0);
        let request =
            Events { target, types, since, count, timeout_ms: timeout, endpoint, pinned: None };
        client.stream(request, |item| match item {
            EventsItem::Subscribed { .. } => Ok(()),
            EventsItem::Event(event) if out.is_json() || output == Format::Ndjson => {
                out.json("terminal_event", event)
            }
            EventsItem::Event(event) => out.write(lines([sentence(&event)])),
        })?;
        Ok(0)
    }
}

fn sentence(Event { seq, target, event_type, timestamp, data }: &Event) -> String {
    let detail = match (event_type, &data.recording_error) {
        (EventType::Metadata, Some(cause)) => format!("not recorded: {cause}"),
        (EventType::Metadata, None) => {
            format!("{} {}x{} {}", data.name, data.cols, data.rows, describe::tags(&data.tags))
        }
        (EventType::Status, _) => {
            data.agent.as_ref().map_or("no agent".to_owned(), |agent| describe::agent(agent).0)
        }
        _ => describe::state(data.state, data.exit_code).0,
    };
    format!("{seq} {timestamp:.0} {target} {}: {}", event_type.name(), detail.trim_end())
}
