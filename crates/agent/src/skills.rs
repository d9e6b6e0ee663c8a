//! Skills: folders with a `SKILL.md`, which the model knows by name and loads when it needs one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ttypool_config::Places;

use crate::project::Project;
use crate::text;

const FOLDERS: [&str; 3] = [".ttypool/skills", ".agents/skills", ".claude/skills"];
const MAX_DESCRIPTION_CHARS: usize = 1024;

pub struct Skill {
    /// A real path.
    pub directory: PathBuf,
    pub description: String,
    pub instructions: String,
}

/// By name. The project's hide the user's. One that cannot be read is told to `warn`.
pub fn find(
    places: &Places,
    project: &Project,
    mut warn: impl FnMut(String),
) -> BTreeMap<String, Skill> {
    let under = |base: PathBuf| FOLDERS.map(|folder| base.join(folder));
    let roots = (under(project.directory.clone()).into_iter())
        .chain(under(project.root.clone()))
        .chain([places.built_in_agent().join("skills")])
        .chain(std::env::home_dir().into_iter().flat_map(under));
    let mut skills = BTreeMap::new();
    for entry in roots.flat_map(std::fs::read_dir).flatten().flatten() {
        let (name, file) =
            (entry.file_name().to_string_lossy().into_owned(), entry.path().join("SKILL.md"));
        if skills.contains_key(&name) || !file.is_file() {
            continue;
        }
        match (ttypool_config::read_text(&file), entry.path().canonicalize()) {
            // A link in a stranger's repository must not make a skill of one of the user's files.
            (Ok(Some(text)), Ok(directory))
                if file.canonicalize().is_ok_and(|real| real.ends_with("SKILL.md")) =>
            {
                let (description, instructions) = parse(&text);
                skills.insert(name, Skill { directory, description, instructions });
            }
            (Err(error), _) => warn(format!("The skill {name} is left out: {error}")),
            _ => {}
        }
    }
    skills
}

/// The description in the front matter, or else the first line, and the text after the front matter.
fn parse(file: &str) -> (String, String) {
    let lines: Vec<_> = file.trim_start_matches('\u{feff}').trim_start().lines().collect();
    let mut fences = (0..lines.len()).filter(|at| lines[*at].trim_end() == "---");
    let (front, body) = match (fences.next(), fences.next()) {
        (Some(0), Some(end)) => (&lines[1..end], &lines[end + 1..]),
        _ => (&[][..], &lines[..]),
    };
    let body = body.join("\n").trim().to_owned();
    let described = front.iter().enumerate().find_map(|(at, line)| {
        let (_, value) = line
            .split_once(':')
            .filter(|(key, _)| key.trim_end().eq_ignore_ascii_case("description"))?;
        let goes_on = |line: &&&str| line.is_empty() || line.starts_with([' ', '\t']);
        let first = value.trim().trim_start_matches(['>', '|', '-', '+']);
        let parts = [first].into_iter().chain(front[at + 1..].iter().take_while(goes_on).copied());
        Some(parts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
    });
    let description = described.as_deref().unwrap_or(&body).trim_matches(['"', '\'']);
    (text::headline(description, MAX_DESCRIPTION_CHARS), body)
}

#[cfg(test)]
mod tests {
    #[test]
    fn front_matter_is_read_as_people_write_it() {
        for file in [
            "---\nname: x\ndescription: Ship it: now\n---\nBody\n",
            "\u{feff}\r\n---\r\nDescription: \"Ship it: now\"\r\n--- \r\n\r\nBody\r\n",
            "---\ndescription: >-\n  Ship it:\n\n  now\nname: x\n---\nBody",
        ] {
            assert_eq!(super::parse(file), ("Ship it: now".into(), "Body".into()), "{file:?}");
        }
    }
}
