use serde::Serialize;
use ttypool_client::Client;
use ttypool_history::search::Pattern;
use ttypool_protocol::gap::GapCause;
use ttypool_protocol::ops::{Match, Search, Searched, Selection, TerminalGap};

use crate::arguments::FilterArgs;
use crate::long_json::LongJson;
use crate::output::{Failure, Outcome, Output, Tint, visible};

/// Find lines in one terminal or in all, as grep does
///
/// Prints LINE:text for a match and LINE-text for context, after the target when every terminal is
/// searched. Exits with 1 if nothing matches.
#[derive(clap::Args)]
#[command(override_usage = "ttypool history search [OPTIONS] [TARGET] <PATTERN>")]
#[command(after_help = "\
Examples:
  ttypool history search tests 'error[' --fixed-strings --context 2
  ttypool history search -i 'timed? ?out' --tag kind=task --newer 1d")]
pub struct Args {
    /// A terminal's id or name [default: every terminal]
    #[arg(required_unless_present = "regexp")]
    target: Option<String>,
    /// A regular expression
    #[arg(conflicts_with = "regexp")]
    pattern: Option<String>,
    /// The pattern, when it starts with a dash
    #[arg(short = 'e', long, value_name = "PATTERN", allow_hyphen_values = true)]
    regexp: Option<String>,
    /// Changes nothing: patterns are always extended
    #[arg(short = 'E', long, hide = true)]
    extended_regexp: bool,
    /// The pattern is plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Letter case does not matter
    #[arg(short, long)]
    ignore_case: bool,
    /// Also print N lines after each match
    #[arg(short = 'A', long, value_name = "N")]
    after_context: Option<usize>,
    /// Also print N lines before each match
    #[arg(short = 'B', long, value_name = "N")]
    before_context: Option<usize>,
    /// Also print N lines on each side
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<usize>,
    /// Stop after N matches in each terminal
    #[arg(short, long, value_name = "N")]
    max_count: Option<u64>,
    #[command(flatten)]
    filter: FilterArgs,
}

/// The fields of the JSON result but for its items.
#[derive(Serialize)]
struct AfterMatches<'a> {
    #[serde(flatten)]
    searched: &'a Searched,
    truncated: bool,
}

impl Args {
    pub fn run(mut self, client: &Client, out: &Output) -> Outcome {
        // A lone word is the pattern, though clap has put it first.
        let pattern =
            self.regexp.or(self.pattern).or_else(|| self.target.take()).unwrap_or_default();
        let request = Search {
            selection: Selection {
                targets: self.target.into_iter().collect(),
                filter: self.filter.into(),
            },
            pattern,
            fixed_strings: self.fixed_strings,
            ignore_case: self.ignore_case,
            before: self.before_context.or(self.context).unwrap_or(0),
            after: self.after_context.or(self.context).unwrap_or(0),
            max_count: self.max_count,
        };
        let mut printer = Printer::new(&request, out)?;
        let mut json = LongJson::list(out, "items");
        let mut found_any = false;
        let searched = client.stream(request, |batch| {
            found_any = true;
            if out.is_json() {
                return batch.iter().try_for_each(|found| json.push_item(found));
            }
            printer.print(batch)
        });
        let searched = match searched {
            Ok(searched) => searched,
            Err(failure) => return json.fail(failure),
        };
        if out.is_json() {
            json.finish("history_matches", AfterMatches { searched: &searched, truncated: false })?;
        } else {
            printer.finish()?;
        }
        out.note_unreachable(&searched.unreachable);
        out.note_each(searched.omissions());
        // With lines that could not be reached, no match is not the same as none.
        let is_silent = |own: &TerminalGap| own.gap.cause == GapCause::KeeperSilent;
        let is_whole = searched.unreachable.is_empty() && !searched.gaps.iter().any(is_silent);
        Ok(match (found_any, is_whole) {
            (true, _) => 0,
            (_, true) => 1,
            _ => ttypool_protocol::Code::Unreachable.exit_code(),
        })
    }
}

/// Prints matches whose contexts overlap as one group, each line once.
struct Printer<'a> {
    out: &'a Output,
    names_targets: bool,
    has_context: bool,
    highlight: Option<Pattern>,
    /// Printed but for its following lines, which the next match may be among.
    previous: Option<Match>,
    page: String,
}

impl<'a> Printer<'a> {
    fn new(request: &Search, out: &'a Output) -> Result<Self, Failure> {
        let pattern = || Pattern::new(&request.pattern, request.fixed_strings, request.ignore_case);
        Ok(Self {
            out,
            names_targets: request.selection.targets.is_empty(),
            has_context: request.before > 0 || request.after > 0,
            highlight: out.has_color().then(pattern).transpose()?,
            previous: None,
            page: String::new(),
        })
    }

    fn print(&mut self, batch: Vec<Match>) -> Result<(), Failure> {
        for found in batch {
            let mut before = found.before.len();
            if let Some(previous) = self.previous.take() {
                let numbers = if previous.target == found.target {
                    previous.line.zip(found.line)
                } else {
                    None
                };
                let between = numbers.map_or(usize::MAX, |(a, b)| b.saturating_sub(a + 1) as usize);
                let after = previous.after.len().min(between);
                self.following_lines(&previous, after);
                before = before.min(between - after);
                if self.has_context && after + before < between {
                    self.page += "--\n";
                }
            }
            for (back, text) in found.before.iter().rev().take(before).enumerate().rev() {
                self.line(&found, -1 - back as i64, text);
            }
            self.line(&found, 0, &found.text);
            self.previous = Some(found);
        }
        self.out.write(std::mem::take(&mut self.page))
    }

    fn finish(mut self) -> Result<(), Failure> {
        if let Some(last) = self.previous.take() {
            self.following_lines(&last, last.after.len());
        }
        self.out.write(self.page)
    }

    fn following_lines(&mut self, found: &Match, count: usize) {
        (1..).zip(&found.after[..count]).for_each(|(offset, text)| self.line(found, offset, text));
    }

    fn line(&mut self, found: &Match, offset: i64, text: &str) {
        let separator = if offset == 0 { ':' } else { '-' };
        if self.names_targets {
            self.page += &self.out.tinted(Tint::Magenta, &visible(&found.target));
            self.page.push(separator);
        }
        let number = found.line.map(|line| line.saturating_add_signed(offset).to_string());
        self.page += &self.out.tinted(Tint::Green, number.as_deref().unwrap_or("screen"));
        self.page.push(separator);
        match &self.highlight {
            Some(pattern) if offset == 0 => {
                self.page += &pattern.regex().replace_all(text, self.out.tinted(Tint::Red, "${0}"))
            }
            _ => self.page += text,
        }
        self.page.push('\n');
    }
}
