//! Adding our entries to a JSON file that may have comments, and taking them out again, so that
//! every other byte stays as it was.
//!
//! Nothing but the file records what we added. An entry is ours if it holds a marker. A list or
//! object that holds only our entries is ours too, unless a space follows its bracket: that is how
//! we write into one that was there, empty, before us.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseResult};
use serde_json::Value;

/// The number of a line, and what is wrong there.
pub type Problem = (usize, String);

fn parse(text: &str) -> Result<ParseResult<'_>, Problem> {
    let collect = CollectOptions { tokens: true, ..CollectOptions::default() };
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    jsonc_parser::parse_to_ast(text, &collect, &options)
        .map_err(|error| (error.line_display(), error.kind().to_string()))
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// Returns each child's whole span, its key if it has one, and its value.
fn children<'n, 't>(node: &'n Node<'t>) -> Vec<(Range<usize>, Option<&'n str>, &'n Node<'t>)> {
    match node {
        Node::Object(object) => {
            object.properties.iter().map(|p| (span(p), Some(p.name.as_str()), &p.value)).collect()
        }
        Node::Array(array) => array.elements.iter().map(|item| (span(item), None, item)).collect(),
        _ => Vec::new(),
    }
}

fn comma_in(file: &ParseResult<'_>, gap: Range<usize>) -> Option<usize> {
    let commas = file.tokens.iter().flatten().filter(|token| token.token == Token::Comma);
    commas.map(|token| token.range.start).find(|at| gap.contains(at))
}

/// Objects take a line for each key, and lists one line.
fn render(value: &Value, line_start: &str) -> String {
    let Value::Object(object) = value else { return value.to_string() };
    let inner = format!("{line_start}  ");
    let member = |(key, value): (&String, &Value)| {
        format!("{inner}{}: {}", Value::from(key.as_str()), render(value, &inner))
    };
    format!("{{{}{line_start}}}", object.iter().map(member).collect::<Vec<_>>().join(","))
}

/// Returns `text` with whatever it lacks of `ours`: keys of objects, and items of lists. A `text`
/// of `None` means that there is no file yet.
pub fn add(text: Option<&str>, ours: &Value) -> Result<String, Problem> {
    // Removal knows our `version` by its place, after `hooks`.
    let ours = &mut ours.clone();
    ours.sort_all_objects();
    let Some(mut text) = text.map(str::to_owned) else { return Ok(render(ours, "\n") + "\n") };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    loop {
        let file = parse(&text)?;
        let insertions = match &file.value {
            Some(root) => Adding { text: &text, file: &file, newline }.first_missing(root, ours)?,
            None => vec![(text.len(), newline.to_owned() + &render(ours, newline))],
        };
        if insertions.is_empty() {
            return Ok(text);
        }
        insertions.iter().rev().for_each(|(at, new)| text.insert_str(*at, new));
    }
}

struct Adding<'a> {
    text: &'a str,
    file: &'a ParseResult<'a>,
    newline: &'a str,
}

impl Adding<'_> {
    /// Returns the insertions, in order, that add one thing.
    fn first_missing(
        &self,
        node: &Node<'_>,
        ours: &Value,
    ) -> Result<Vec<(usize, String)>, Problem> {
        let present = children(node);
        match (node, ours) {
            (Node::Object(_), Value::Object(members)) => {
                for (key, value) in members {
                    let found = present.iter().rfind(|(_, name, _)| *name == Some(key));
                    let insertions = match found {
                        Some((_, _, child)) => self.first_missing(child, value)?,
                        None => self.append(node, |line_start| {
                            format!("{}: {}", Value::from(key.as_str()), render(value, line_start))
                        }),
                    };
                    if !insertions.is_empty() {
                        return Ok(insertions);
                    }
                }
                Ok(Vec::new())
            }
            (Node::Array(array), Value::Array(items)) => {
                let present: Vec<Value> = array.elements.iter().cloned().map(Into::into).collect();
                let missing = items.iter().find(|item| !present.contains(item));
                Ok(missing.map_or(Vec::new(), |item| self.append(node, |_| item.to_string())))
            }
            (_, Value::Object(_) | Value::Array(_)) => {
                let kind = if ours.is_object() { "an object" } else { "a list" };
                let line = self.text[..node.start()].matches('\n').count() + 1;
                Err((line, format!("{kind} was expected here")))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Adds at the end, because Codex knows the user's hooks by their places in the list.
    fn append(&self, container: &Node<'_>, new: impl Fn(&str) -> String) -> Vec<(usize, String)> {
        let line_start_at = |at: usize| {
            let line = self.text[..at].rsplit('\n').next().unwrap_or_default();
            let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
            format!("{}{}", self.newline, &line[..indent])
        };
        let Some((last, ..)) = children(container).pop() else {
            let new = new(&line_start_at(container.start()));
            return vec![(container.start() + 1, format!(" {new}"))];
        };
        let line_start = line_start_at(last.start);
        let closing = container.end() - 1;
        let is_on_one_line = !self.text[span(container)].contains('\n');
        let new = format!("{}{}", if is_on_one_line { " " } else { &line_start }, new(&line_start));
        let end = self.text[..closing].trim_end().len();
        match comma_in(self.file, last.end..closing) {
            Some(_) => vec![(end, new + ",")],
            None => vec![(last.end, ",".to_owned()), (end, new)],
        }
    }
}

/// What tells our entries from the user's.
#[derive(Clone, Copy)]
pub enum Marker<'a> {
    /// An item of a list is ours if its text holds this.
    Item(&'a str),
    /// One member of one top-level object is ours.
    Member {
        /// This is the key of the top-level object.
        of: &'a str,
        /// This is the key of our member in it.
        key: &'a str,
    },
}

/// Parses a file that may have comments and trailing commas. An empty one gives `null`.
pub fn value(text: &str) -> Result<Value, Problem> {
    Ok(parse(text)?.value.map(Into::into).unwrap_or_default())
}

/// Finds the bytes of the value under those keys or, if that is a list, of its first item.
pub fn first_value_at(text: &str, keys: &[&str]) -> Option<Range<usize>> {
    let root = parse(text).ok()?.value?;
    let mut node = &root;
    for key in keys {
        node = children(node).into_iter().rfind(|(_, name, _)| *name == Some(key))?.2;
    }
    Some(span(node.as_array().and_then(|list| list.elements.first()).unwrap_or(node)))
}

/// Returns `text` without our entries, or `None` if we made the whole file.
pub fn remove(text: &str, marker: Marker<'_>) -> Result<Option<String>, Problem> {
    let mut text = text.to_owned();
    loop {
        let file = parse(&text)?;
        let Some(root) = &file.value else { return Ok(Some(text)) };
        let removing = Removing { text: &text, file: &file, marker };
        let cuts = match removing.is_all_ours(root, None) {
            true if root.start() == 0 && text[root.end()..].trim().is_empty() => return Ok(None),
            true => {
                let before =
                    text[..root.start()].strip_suffix('\n').unwrap_or(&text[..root.start()]);
                return Ok(Some(before.trim_end_matches('\r').to_owned() + &text[root.end()..]));
            }
            false => removing.first_cut(root, None),
        };
        if cuts.is_empty() {
            return Ok(Some(text));
        }
        cuts.into_iter().rev().for_each(|cut| text.replace_range(cut, ""));
    }
}

struct Removing<'a> {
    text: &'a str,
    file: &'a ParseResult<'a>,
    marker: Marker<'a>,
}

impl Removing<'_> {
    /// Claude Code has a project's own servers deeper down, under the same keys.
    fn may_hold_ours(&self, name: Option<&str>, key: Option<&str>) -> bool {
        match self.marker {
            Marker::Item(_) => true,
            Marker::Member { of, .. } => (name, key) == (None, Some(of)),
        }
    }

    /// Says for each child of `node` whether it is ours. `node` is the value of the key `name`.
    fn ours_among(&self, node: &Node<'_>, name: Option<&str>) -> Vec<bool> {
        let mut follows_ours = false;
        let is_ours = |(span, key, child): (Range<usize>, Option<&str>, &Node<'_>)| {
            follows_ours = match (self.marker, key) {
                (Marker::Item(marker), None) => {
                    self.text[span].contains(marker) && !self.holds_users_entry(child, marker)
                }
                (Marker::Member { of, key: ours }, _) if (name, key) == (Some(of), Some(ours)) => {
                    true
                }
                // The user's own would stand before what we added.
                (Marker::Item(_), Some("version")) => follows_ours,
                _ => key.is_some() && self.may_hold_ours(name, key) && self.is_all_ours(child, key),
            };
            follows_ours
        };
        children(node).into_iter().map(is_ours).collect()
    }

    /// The user may have put a hook of their own into the group that holds ours.
    fn holds_users_entry(&self, group: &Node<'_>, marker: &str) -> bool {
        let lists = children(group).into_iter().filter_map(|(_, _, value)| value.as_array());
        let mut entries = lists.flat_map(|list| &list.elements);
        entries.any(|entry| entry.as_object().is_some() && !self.text[span(entry)].contains(marker))
    }

    fn is_all_ours(&self, node: &Node<'_>, name: Option<&str>) -> bool {
        let spans: Vec<_> = children(node).into_iter().map(|(span, ..)| span).collect();
        let starts = spans.iter().map(|span| span.start).chain([node.end()]);
        let mut gaps = [node.start()].into_iter().chain(spans.iter().map(|s| s.end)).zip(starts);
        !spans.is_empty()
            && !self.text[node.start() + 1..].starts_with(' ')
            && !gaps.any(|(start, end)| self.text[start..end].contains('/'))
            && !self.ours_among(node, name).contains(&false)
    }

    /// Returns the cuts, in order, that remove one thing.
    fn first_cut(&self, node: &Node<'_>, name: Option<&str>) -> Vec<Range<usize>> {
        let all = children(node);
        let Some(index) = self.ours_among(node, name).iter().rposition(|is_ours| *is_ours) else {
            let inner = all.iter().filter(|(_, key, _)| self.may_hold_ours(name, *key));
            let mut cuts = inner.map(|(_, key, child)| self.first_cut(child, *key));
            return cuts.find(|cuts| !cuts.is_empty()).unwrap_or_default();
        };
        let own = all[index].0.clone();
        let next = all.get(index + 1).map_or(node.end(), |(span, ..)| span.start);
        let cut = self.text[..own.start].trim_end().len()..own.end;
        let before = || comma_in(self.file, all.get(index.checked_sub(1)?)?.0.end..own.start);
        match (comma_in(self.file, own.end..next), before()) {
            (Some(comma), _) => vec![cut, comma..comma + 1],
            (None, Some(comma)) => vec![comma..comma + 1, cut],
            (None, None) => vec![cut],
        }
    }
}
