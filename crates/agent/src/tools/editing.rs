//! The `FileWrite` and `Edit` tools. They change only what the model has seen and asked to change.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use ttypool_protocol::diff::{self, ChangeTag};

use super::Output;
use super::context::ToolContext;
use super::files::contents;
use super::reads::Seen;
use crate::event::Event;

const BOM: &str = "\u{feff}";

#[derive(Deserialize)]
pub struct WriteArguments {
    file_path: String,
    content: String,
}

#[derive(Deserialize)]
pub struct EditArguments {
    file_path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

pub async fn write(
    context: &ToolContext<'_>,
    WriteArguments { file_path, content }: WriteArguments,
) -> Output {
    let path = context.project.resolve(&file_path)?;
    let name = context.project.name_of(&path);
    let secrets = context.secrets;
    let old = contents(&path)?;
    let new = match &old {
        None => content,
        Some(old) => {
            let seen = context.reads.borrow().seen(&path, old);
            match seen {
                Seen::Outdated => return Err(outdated(&name)),
                Seen::Nothing | Seen::Part if !old.is_empty() => {
                    return Err(format!(
                        "{name} exists, and you have not read all of it. Read it first, or use Edit."
                    ));
                }
                _ => with_encoding_of(old, &secrets.restore(&content, old)?),
            }
        }
    };
    change(context, &path, old, &new).await?;
    context.reads.borrow_mut().note_change(&path, &new, Seen::All);
    let note = secrets.mask_in(&new).map(|mask| {
        format!(" It has the text {mask}, and not the key, which only the user can put there.")
    });
    Ok(format!("Wrote {} lines to {name}.{}", new.lines().count(), note.unwrap_or_default()))
}

fn outdated(name: &str) -> String {
    format!("{name} has changed since you read it. Read it again.")
}

pub async fn edit(context: &ToolContext<'_>, mut input: EditArguments) -> Output {
    // An edit needs approval to read too, because whether it matches reveals the file's contents.
    let path = context.approver.readable(&input.file_path).await?;
    let missing = || format!("There is no file {}. FileWrite creates one.", input.file_path);
    let old = contents(&path)?.ok_or_else(missing)?;
    let seen = context.reads.borrow().seen(&path, &old);
    if seen == Seen::Outdated {
        return Err(outdated(&context.project.name_of(&path)));
    }
    for text in [&mut input.old_string, &mut input.new_string] {
        *text = context.secrets.restore(text, &old)?;
    }
    let (new, count) = replace(&old, &input)?;
    change(context, &path, Some(old), &new).await?;
    context.reads.borrow_mut().note_change(&path, &new, seen);
    Ok(format!(
        "Edited {} in {count} place{}.",
        context.project.name_of(&path),
        if count == 1 { "" } else { "s" }
    ))
}

fn uses_crlf(text: &str) -> bool {
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
}

fn with_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

/// Gives `new` the byte order mark and the line endings of `old`, which the model never sees. A
/// line that stays keeps its own ending, and any other line gets the file's usual one.
fn with_encoding_of(old: &str, new: &str) -> String {
    let mut text = if old.starts_with(BOM) { BOM.to_owned() } else { String::new() };
    let old = &old[text.len()..];
    let new = new.strip_prefix(&text).unwrap_or(new);
    // A carriage return that the model adds to such a file is there on purpose.
    if !old.contains('\r') {
        return text + new;
    }
    let old_lines = Vec::from_iter(old.split_inclusive('\n'));
    let is_crlf = uses_crlf(old);
    let plain = [old, new].map(|text| text.replace("\r\n", "\n"));
    let [before, after] = plain.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let steps = diff::steps(&before, &after);
    for change in steps.iter().flat_map(|step| step.iter_changes(&before, &after)) {
        match (change.tag(), change.old_index()) {
            (ChangeTag::Equal, Some(index)) => text += old_lines[index],
            (ChangeTag::Delete, _) => {}
            _ if is_crlf => text += &with_crlf(change.value()),
            _ => text += change.value(),
        }
    }
    text
}

/// Makes an edit, and returns the new text and the number of matches. The model never sees line
/// endings, so either kind matches. Only the matched bytes change.
fn replace(
    text: &str,
    EditArguments { old_string, new_string, replace_all, .. }: &EditArguments,
) -> Result<(String, usize), String> {
    let old = old_string.replace("\r\n", "\n");
    let new = new_string.replace("\r\n", "\n");
    if old.is_empty() || old == new {
        return Err("old_string must not be empty, and must differ from new_string.".to_owned());
    }
    let plain = text.replace("\r\n", "\n");
    let starts: Vec<_> = plain.match_indices(&old).map(|(start, _)| start).collect();
    let Some(first) = starts.first() else {
        return Err(
            "old_string is not in the file. Read it again, and copy the text exactly.".to_owned()
        );
    };
    if !replace_all && plain.rfind(&old) != Some(*first) {
        let count = starts.len().max(2);
        return Err(format!(
            "old_string is in {count} places. Add lines around it, or set replace_all."
        ));
    }
    // These are the positions in `plain` of the line feeds that lost a carriage return.
    let shortened: Vec<_> =
        text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
    let in_text = |at: usize| at + shortened.partition_point(|feed| *feed < at);
    let mut edited = String::new();
    let mut done = 0;
    let usual = uses_crlf(text);
    for start in &starts {
        let (start, end) = (in_text(*start), in_text(start + old.len()));
        let is_crlf = if old.contains('\n') { uses_crlf(&text[start..end]) } else { usual };
        edited.extend([&text[done..start], &if is_crlf { with_crlf(&new) } else { new.clone() }]);
        done = end;
    }
    Ok((edited + &text[done..], starts.len()))
}

async fn change(
    context: &ToolContext<'_>,
    path: &Path,
    old: Option<String>,
    new: &str,
) -> Result<(), String> {
    let name = context.project.name_of(path);
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(format!("{name} is read-only."));
    }
    let action = format!("{} {name}", if old.is_some() { "Edit" } else { "Create" });
    let diff = context.secrets.hide(&diff::unified(old.as_deref().unwrap_or_default(), new));
    context.approver.approve_write(path, action, diff).await?;
    if contents(path)? != old {
        return Err(format!("{name} changed while the user was asked. Read it again."));
    }
    let old = old.as_deref().map(str::as_bytes);
    ttypool_config::write_if_unchanged(path, old, new.as_bytes(), 0o666)
        .map_err(|error| format!("Cannot change {name}: {}.", error.message))?;
    context.events.send(Event::Wrote(path.to_owned()));
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn editing(old: &str, new: &str) -> EditArguments {
        EditArguments {
            file_path: String::new(),
            old_string: old.into(),
            new_string: new.into(),
            replace_all: false,
        }
    }

    #[test]
    fn matches_that_overlap_are_not_unique() {
        assert!(replace("aaa", &editing("aa", "b")).unwrap_err().contains("2 places"));
    }

    #[test]
    fn a_rewritten_file_keeps_its_mark_and_each_lines_ending() {
        for (old, new, written) in [
            ("\u{feff}a\r\nb\r\n", "a\nc\nb\n", "\u{feff}a\r\nc\r\nb\r\n"),
            ("\u{feff}a\n", "\u{feff}b\n", "\u{feff}b\n"),
            ("a\r\nb\nc\n", "a\nb\nd", "a\r\nb\nd"),
            ("", "a\r\n", "a\r\n"),
        ] {
            assert_eq!(with_encoding_of(old, new), written);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_edit_changes_only_what_it_matched(
            before in "(a|é|\n|\r\n){0,12}", after in "(a|é|\n|\r\n){0,12}", ending in "\n|\r\n",
        ) {
            let text = format!("{before}X{ending}Y{ending}{after}");
            let edited = replace(&text, &editing("X\nY\n", "1\n2\n3\n")).unwrap().0;
            prop_assert_eq!(edited, format!("{before}1{ending}2{ending}3{ending}{after}"));
        }
    }
}
