//! Finding a question and its options among a screen's lines, whichever program drew them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use ttypool_protocol::agent::{Choice, QuestionKind};

use crate::definition::Rule;
use crate::report::{Asked, bounded};

const POINTERS: [char; 6] = ['❯', '›', '●', '▶', '→', '>'];
/// Options may have this many lines of description, and a menu this many lines above it.
const MAX_GAP: usize = 4;
const MAX_PREAMBLE: usize = 14;
/// The columns that a dialog may leave free on its right.
const MARGIN: usize = 4;

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("the tests use each of these")
}

static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^ *(?:[❯›●▶→>] +)?\[?([0-9]{1,2})(?:[.)\]]| \(([●○])\)) +(.+)"));
static TYPED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i-u)([\[(]y(es)?/no?[\])][:?]?|pass(word|phrase)[ -~]*:)$"));
static CHOOSE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i-u)(^#\?|(choice|choose|select|option|number|[\[(]1-[0-9]+[\])])[ -~]{0,40}[:>])$")
});
static AUTH: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i-u)authenticat|log ?in|sign in|api key|password|passphrase"));
/// Only the model's own questions have such an option, whatever they ask.
static OWN_ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(Type something|Type your own|Type a response|Something else$|Enter a custom|Other( \(type|$)|None of the above)",
    )
});
static CONSENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i-u)^(yes|allow|approve|trust)|y(es)?/n|permission"));

pub struct Menu {
    first_line: usize,
    pub last_line: usize,
    /// The index of the option that is pointed at.
    pub pointer: Option<usize>,
    pub labels: Vec<String>,
}

impl Menu {
    pub fn yes_or_no(line: usize) -> Self {
        let labels = vec!["Yes".to_owned(), "No".to_owned()];
        Self { first_line: line, last_line: line, pointer: None, labels }
    }
}

fn is_pointed_at(line: &str) -> bool {
    line.trim_start().starts_with(POINTERS)
}

/// A wide gap parts a label from its description.
fn label(text: &str) -> String {
    text.trim().split("  ").next().unwrap_or_default().to_owned()
}

/// Whether a line goes on from the one above, on which its first word did not fit.
fn continues(lines: &[String], index: usize) -> bool {
    let width = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let (above, line) = (&lines[index - 1], &lines[index]);
    let word = line.split_whitespace().next().unwrap_or_default();
    !above.trim().contains("  ") && above.chars().count() + word.chars().count() + MARGIN > width
}

/// The lowest list that counts from 1 to at least 2.
pub fn numbered(lines: &[String]) -> Option<Menu> {
    // A description is indented too.
    let has_wrapped = |index: usize| lines[index].starts_with("    ") && continues(lines, index);
    let (mut found, mut current) = (None, None::<Menu>);
    for (index, line) in lines.iter().enumerate() {
        let Some(parts) = NUMBERED.captures(line) else {
            let follows = |menu: &&mut Menu| menu.last_line + 1 == index && has_wrapped(index);
            if let Some(menu) = current.as_mut().filter(follows) {
                menu.labels
                    .last_mut()
                    .into_iter()
                    .for_each(|last| last.extend([" ", &label(line)]));
                menu.last_line = index;
            }
            continue;
        };
        if &parts[1] == "1" {
            found = current.filter(|menu| menu.labels.len() > 1).or(found);
            current = Some(Menu {
                first_line: index,
                last_line: index,
                pointer: None,
                labels: Vec::new(),
            });
        }
        let is_next = |menu: &&mut Menu| {
            parts[1].parse() == Ok(menu.labels.len() + 1) && index - menu.last_line <= MAX_GAP + 1
        };
        if let Some(menu) = current.as_mut().filter(is_next) {
            menu.last_line = index;
            let is_chosen = parts.get(2).is_some_and(|button| button.as_str() == "●");
            if is_chosen || is_pointed_at(line) {
                menu.pointer = Some(menu.labels.len());
            }
            menu.labels.push(label(&parts[3]));
        }
    }
    current.filter(|menu| menu.labels.len() > 1).or(found)
}

/// The lowest pointer's line, and those around it whose text starts in the same column.
pub fn unnumbered(lines: &[String]) -> Option<Menu> {
    let pointer = lines.iter().rposition(|line| is_pointed_at(line))?;
    let text =
        |index: usize| lines[index].trim_start_matches(|c| c == ' ' || POINTERS.contains(&c));
    let column = |index: usize| lines[index].chars().count() - text(index).chars().count();
    let is_sibling = |index: &usize| column(*index) == column(pointer);
    let first_line = (0..=pointer).rev().take_while(is_sibling).last()?;
    let last_line = (pointer..lines.len()).take_while(is_sibling).last()?;
    let labels: Vec<_> = (first_line..=last_line).map(|index| label(text(index))).collect();
    let pointer = Some(pointer - first_line);
    (labels.len() > 1).then_some(Menu { first_line, last_line, pointer, labels })
}

/// The lowest line that `rule` matches, whose match is labels with wide gaps between them.
pub fn in_a_row(lines: &[String], rule: &Rule) -> Option<Menu> {
    let mut upwards = lines.iter().enumerate().rev();
    let (index, found) = upwards.find_map(|(at, line)| Some((at, rule.matches(line).next()?)))?;
    let labels = found.as_str().split("  ").map(label).filter(|label| !label.is_empty()).collect();
    Some(Menu { first_line: index, last_line: index, pointer: None, labels })
}

/// A last line that waits for a typed answer, such as `[y/N]` or a password.
pub fn typed_prompt(line: &str) -> Option<Asked> {
    let is_secret = TYPED.captures(line)?[1].to_lowercase().starts_with("pass");
    let labels = if is_secret { Vec::new() } else { vec!["Yes".to_owned(), "No".to_owned()] };
    Some(asked(line.trim(), labels))
}

/// Whether `line` waits for the number of an option.
pub fn asks_for_number(line: &str) -> bool {
    CHOOSE.is_match(line.trim())
}

/// The lines in `range`, each joined to the one above if it is the rest of a sentence.
fn unwrapped(lines: &[String], range: Range<usize>) -> Vec<String> {
    let indent = |index: usize| lines[index].len() - lines[index].trim_start().len();
    let mut sentences = Vec::<String>::new();
    for index in range {
        let line = lines[index].trim();
        let is_rest = |above: &&mut String| {
            line.starts_with(char::is_lowercase)
                && above.contains(' ')
                && indent(index) == indent(index - 1)
                && continues(lines, index)
        };
        match sentences.last_mut().filter(is_rest) {
            Some(above) => above.extend([" ", line]),
            None => sentences.push(line.to_owned()),
        }
    }
    sentences
}

/// The question of a dialog that ends with `lines`.
pub fn question(lines: &[String], menu: Option<Menu>) -> Asked {
    let end = menu.as_ref().map_or(lines.len(), |menu| menu.first_line);
    let sentences = unwrapped(lines, end.saturating_sub(MAX_PREAMBLE)..end);
    let above = || sentences.iter().rev().map(String::as_str);
    let has_words = |line: &&str| line.contains(char::is_alphabetic);
    let asks = above().find_map(|line| Some(&line[..=line.rfind('?').filter(|at| *at > 0)?]));
    let titled = || above().find(|line| CONSENT.is_match(line) && !line.contains("  "));
    let text = asks.or_else(titled).or_else(|| above().find(has_words)).unwrap_or_default();
    asked(text, menu.map(|menu| menu.labels).unwrap_or_default())
}

fn asked(text: &str, labels: Vec<String>) -> Asked {
    let kind = match text {
        _ if labels.last().is_some_and(|last| OWN_ANSWER.is_match(last)) => QuestionKind::Question,
        _ if AUTH.is_match(text) => QuestionKind::Auth,
        _ if CONSENT.is_match(text) || labels.iter().any(|l| CONSENT.is_match(l)) => {
            QuestionKind::Approval
        }
        _ if labels.is_empty() => QuestionKind::GenericInput,
        _ => QuestionKind::Question,
    };
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let options = Choice::numbered(labels);
    Asked { kind, text: bounded(Some(text.to_owned())), options }
}
