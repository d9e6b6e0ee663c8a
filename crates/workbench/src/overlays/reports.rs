//! The digest, the usage and the log of approvals, each as a list whose rows lead to their terminals.

use ttypool_config::duration;
use ttypool_protocol::ops::{ListApprovals, Operation, ReadDigest, ReadUsage};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::usage::{Grouping, Usage, roughly};
use ttypool_protocol::{EndpointId, now};

use super::choose;
use crate::state::Workbench;

const USAGE_DAYS: u64 = 7;

/// A row's text, the note at its end, and its terminal.
type Row = (String, String, Option<String>);

fn ago(at: jiff::Timestamp) -> String {
    duration::format_roughly(now().duration_since(at).unsigned_abs()) + " ago"
}

fn open<Op: Operation>(
    workbench: &mut Workbench,
    request: Op,
    (title, if_empty): (&'static str, &'static str),
    rows_of: fn(Op::Reply, &Workbench) -> Vec<Row>,
) {
    workbench.work_before_keys(
        |client| client.call(request),
        move |workbench, reply| {
            let Some(reply) = workbench.ok_or_show_error(reply) else { return };
            let rows = rows_of(reply, workbench)
                .into_iter()
                .map(|(text, note, target)| ((text, note), target));
            let (rows, targets): (_, Vec<_>) = rows.unzip();
            choose::open(workbench, title, rows, if_empty, move |workbench, index| {
                let known =
                    targets[index].as_ref().filter(|own| workbench.pool.tiles.contains_key(*own));
                known.inspect(|target| workbench.show(target));
            });
        },
    );
}

/// The machine of the focused pane, whose accounts and rules are its own.
fn focused_endpoint(workbench: &Workbench) -> Option<EndpointId> {
    workbench.focused().map(|tile| tile.item.endpoint_id.clone()).filter(|id| *id != LOCAL)
}

fn notes(texts: Vec<String>) -> impl Iterator<Item = Row> {
    texts.into_iter().map(|text| (text, String::new(), None))
}

pub fn digest(workbench: &mut Workbench) {
    let words = ("The last 8 hours", "nothing has happened, and nothing waits");
    open(workbench, ReadDigest::default(), words, |digest, workbench| {
        let mut rows = Vec::new();
        for (heading, list) in digest.sections() {
            rows.extend(list.iter().rev().map(|news| {
                let text = format!(
                    "{heading} · {} · {}",
                    workbench.pool.name(&news.target),
                    news.with_files()
                );
                (text, ago(news.at), Some(news.target.clone()))
            }));
        }
        rows.extend(notes(
            digest.unreachable.iter().map(|id| format!("{id} does not answer")).collect(),
        ));
        rows.into_iter().chain(notes(digest.warnings)).collect()
    });
}

pub fn usage(workbench: &mut Workbench) {
    let request = ReadUsage {
        by: Grouping::Session,
        since_ms: Some(USAGE_DAYS * 86_400_000),
        endpoint: focused_endpoint(workbench),
        origin: ttypool_client::origin(),
    };
    open(
        workbench,
        request,
        ("Usage in the last 7 days", "no agent's store has a request"),
        |report, workbench| {
            let row = |usage: &Usage| {
                let [.., cost] = usage.cells();
                let input = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
                let note = format!(
                    "{} in · {} out · {cost}",
                    roughly(input),
                    roughly(usage.output_tokens)
                );
                let Some(session) = &usage.session else { return (usage.key.clone(), note, None) };
                let name = session.name(&usage.key);
                (
                    format!("{} · context {}", workbench.pool.name(&name), session.context()),
                    note,
                    session.target.clone(),
                )
            };
            let limits =
                report.limits.iter().map(|limit| limit.in_words(&duration::until(limit.resets_at)));
            let total = Some(&report.total).filter(|_| report.items.len() > 1);
            let rows = total.into_iter().chain(report.items.iter().rev()).map(row);
            notes(limits.collect()).chain(rows).chain(notes(report.warnings.clone())).collect()
        },
    );
}

pub fn approvals(workbench: &mut Workbench) {
    let request = ListApprovals { limit: None, endpoint: focused_endpoint(workbench) };
    open(workbench, request, ("Approvals", "no approval has been answered"), |log, workbench| {
        let row = |own: ttypool_protocol::policy::Approval| {
            let answer =
                ttypool_protocol::text::brief(own.answer.as_deref().unwrap_or("with keys"), 12);
            let text = format!("{} · {}", workbench.pool.name(&own.target), own.request);
            (text, format!("{}: {answer} · {}", own.by, ago(own.at)), Some(own.target))
        };
        log.items.into_iter().rev().map(row).collect()
    });
}
