//! Adding up the requests, each once.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use ttypool_config::prices::Price;
use ttypool_protocol::usage::{Grouping, LimitWindow, SessionUsage, Usage, UsageReport};

use crate::prices;
use crate::store::{KnownFile, Reader};
use crate::transcript::Request;

const MAX_WARNINGS: usize = 20;

/// What a report is to count, and how.
pub struct Query<'a> {
    /// What each row stands for.
    pub by: Grouping,
    /// Earlier requests are left out.
    pub since: Timestamp,
    /// A limit that has started again by this time is left out.
    pub now: Timestamp,
    /// Where days begin.
    pub zone: TimeZone,
    /// The user's own prices.
    pub prices: &'a [Price],
    /// Whether the conversation with this id and this directory counts.
    pub is_wanted: &'a dyn Fn(&str, &str) -> bool,
    /// Returns the project that a directory is in.
    pub project_of: &'a mut dyn FnMut(&str) -> String,
}

fn empty(key: &str) -> Usage {
    Usage { key: key.to_owned(), cost_usd: Some(0.0), ..Usage::default() }
}

fn count(row: &mut Usage, Request { tokens, .. }: &Request, model: &str, cost: Option<f64>) {
    row.requests += 1;
    row.input_tokens += u64::from(tokens.input);
    row.output_tokens += u64::from(tokens.output);
    row.cache_read_tokens += u64::from(tokens.cache_read);
    row.cache_write_tokens += u64::from(tokens.cache_write);
    row.cost_usd = row.cost_usd.zip(cost).map(|(sum, more)| sum + more);
    if cost.is_none() && row.unpriced_models.iter().all(|own| own != model) {
        row.unpriced_models.push(model.to_owned());
    }
}

fn time(seconds: u32) -> Timestamp {
    Timestamp::from_second(seconds.into()).unwrap_or_default()
}

/// Returns the date on which `at` falls, and the seconds that this day covers.
fn day_of(at: Timestamp, zone: &TimeZone) -> Option<(String, Range<i64>)> {
    let start = at.to_zoned_datetime(zone.clone()).start_of_day().ok()?;
    let end = start.checked_add(1.day()).ok()?.start_of_day().ok()?;
    Some((start.date().to_string(), start.timestamp().as_second()..end.timestamp().as_second()))
}

/// Notes how full the context is, if `file` has its conversation's latest request so far.
fn describe_session(row: &mut Usage, file: &KnownFile) {
    let own = &file.transcript;
    let Some(last) = own.requests.iter().rfind(|request| !request.is_subagents) else { return };
    if row.session.as_ref().is_none_or(|known| known.last_request_at <= time(last.at)) {
        row.session = Some(SessionUsage {
            agent: file.agent.name().to_owned(),
            directory: own.directory.clone(),
            target: None,
            last_request_at: time(last.at),
            context_tokens: last.tokens.all_input() + u64::from(last.tokens.output),
            context_window: own.context_window,
        });
    }
}

impl Reader {
    /// Reports on the stores as they were at the last [`Self::read`].
    pub fn report(&self, query: Query<'_>) -> UsageReport {
        let counted = self.first_copies();
        let (mut rows, mut total) = (BTreeMap::<String, Usage>::new(), empty("total"));
        let mut day = (String::new(), 0..0);
        for (file, requests) in self.files.iter().zip(counted) {
            let own = &file.transcript;
            if !(query.is_wanted)(&own.session, &own.directory) {
                continue;
            }
            let prices =
                Vec::from_iter(own.models.iter().map(|model| prices::find(model, query.prices)));
            let project = if query.by == Grouping::Project {
                (query.project_of)(&own.directory)
            } else {
                String::new()
            };
            for request in requests.iter().filter(|request| time(request.at) >= query.since) {
                let model = &own.models[usize::from(request.model)];
                if query.by == Grouping::Day && !day.1.contains(&request.at.into()) {
                    day = day_of(time(request.at), &query.zone).unwrap_or_default();
                }
                let key = match query.by {
                    Grouping::Session => &own.session,
                    Grouping::Project => &project,
                    Grouping::Day => &day.0,
                    Grouping::Agent => file.agent.name(),
                    Grouping::Model => model,
                };
                let cost = prices[usize::from(request.model)]
                    .and_then(|price| prices::cost(price, request.tokens));
                count(&mut total, request, model, cost);
                match rows.get_mut(key) {
                    Some(row) => count(row, request, model, cost),
                    None => count(
                        rows.entry(key.to_owned()).or_insert(empty(key)),
                        request,
                        model,
                        cost,
                    ),
                }
            }
        }
        for file in self.files.iter().filter(|_| query.by == Grouping::Session) {
            rows.get_mut(&file.transcript.session)
                .into_iter()
                .for_each(|row| describe_session(row, file));
        }
        let mut items = Vec::from_iter(rows.into_values());
        match query.by {
            Grouping::Day => {}
            Grouping::Session => {
                items.sort_by_key(|row| row.session.as_ref().map(|own| own.last_request_at))
            }
            _ => items
                .sort_by_key(|row| row.input_tokens + row.output_tokens + row.cache_write_tokens),
        }
        UsageReport { items, total, limits: self.limits(query.now), warnings: self.warnings() }
    }

    /// Returns each file's requests, without those that it has copied from an earlier one.
    fn first_copies(&self) -> Vec<Vec<Request>> {
        let all = self.files.iter().map(|file| file.transcript.requests.len()).sum();
        let mut places = HashMap::with_capacity(all);
        let mut counted = vec![Vec::new(); self.files.len()];
        for (index, file) in self.files.iter().enumerate() {
            for request in &file.transcript.requests {
                let (first, at) = *places.entry(request.id).or_insert_with(|| {
                    counted[index].push(*request);
                    (index, counted[index].len() - 1)
                });
                // One of the copies may be from before the answer was complete.
                let known = &mut counted[first][at].tokens;
                known.output = known.output.max(request.tokens.output);
            }
        }
        counted
    }

    fn limits(&self, now: Timestamp) -> Vec<LimitWindow> {
        let mut all = Vec::from_iter(self.files.iter().flat_map(|file| &file.transcript.limits));
        all.sort_by_key(|limit| limit.reported_at);
        let latest = BTreeMap::from_iter(
            all.into_iter().map(|limit| ((&limit.agent, &limit.window), limit)),
        );
        latest.into_values().filter(|limit| limit.resets_at > now).cloned().collect()
    }

    fn warnings(&self) -> Vec<String> {
        let warning = |file: &KnownFile| match (&file.error, file.transcript.unknown_lines) {
            (Some(error), _) => Some(format!("{} is left out: {error}", file.path.display())),
            (None, 0) => None,
            (None, count) => Some(format!(
                "{} has lines in a shape that is not known, which are left out: {count}",
                file.path.display()
            )),
        };
        let mut warnings = Vec::from_iter(self.files.iter().filter_map(warning));
        if let more @ 1.. = warnings.len().saturating_sub(MAX_WARNINGS) {
            warnings.splice(
                MAX_WARNINGS..,
                [format!("{more} more files are left out in whole or in part")],
            );
        }
        warnings
    }
}
