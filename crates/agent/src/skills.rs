//! Finds skills. A skill is a folder with a `SKILL.md`, which the model knows by name and loads
//! when it needs it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ttypool_config::Places;
use ttypool_config::front_matter::Markdown;

use crate::project::Project;
use crate::text;

const FOLDERS: [&str; 3] = [".ttypool/skills", ".agents/skills", ".claude/skills"];
const MAX_DESCRIPTION_CHARS: usize = 1024;

pub struct Skill {
    /// The skill's folder, with every link followed.
    pub directory: PathBuf,
    pub description: String,
    pub instructions: String,
}

/// Returns the skills by name. A project's skill hides the user's skill of the same name. A skill
/// that cannot be read is reported to `warn`.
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
        let name = entry.file_name().to_string_lossy().into_owned();
        let file = entry.path().join("SKILL.md");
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

/// Returns a skill's description and instructions. If the front matter has no description, the
/// first line is used.
fn parse(file: &str) -> (String, String) {
    let file = Markdown::parse(file);
    let description = file.field("description");
    (text::headline(description.as_ref().unwrap_or(&file.body), MAX_DESCRIPTION_CHARS), file.body)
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
