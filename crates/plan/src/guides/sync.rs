//! Mirroring skills and agents to where each engine looks. `.ttypool/synced.json` holds a checksum
//! of each file that was written, which is how a file is known to be ours and unedited.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use ttypool_config::front_matter::Markdown;
use ttypool_config::{remove_if_unchanged, write_if_unchanged};
use ttypool_protocol::ops::Synced;
use ttypool_protocol::plan::{Guide, GuideKind};
use ttypool_protocol::{Error, Result};

use super::{Content, MAX_SKILL_MIB, SKILL_FILE, list, read_skill, read_text, require_within};
use crate::{Project, files};

const FORMAT: u32 = 1;
const SKILL_MIRRORS: [&str; 2] = [".claude/skills", ".agents/skills"];
const AGENT_MIRRORS: [&str; 2] = [".claude/agents", ".codex/agents"];

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct SyncManifest {
    version: u32,
    files: BTreeMap<PathBuf, String>,
}

/// Line endings do not count, since git may check a file out with other ones.
fn checksum(bytes: &[u8]) -> String {
    let plain: Vec<u8> = bytes.iter().copied().filter(|byte| *byte != b'\r').collect();
    format!("{:08x}-{}", crc32fast::hash(&plain), plain.len())
}

/// Returns the agent's file as Claude Code reads it, and as Codex does.
fn agent_files(project: &Project, agent: &Guide) -> Result<[String; 2]> {
    require_within(agent.path.as_ref(), &project.root)?;
    let text = read_text(agent.path.as_ref())?;
    let file = Markdown::parse(&text);
    let name = file.field("name");
    let description = file.field("description");
    let (Some(name), Some(description), false) = (name, description, file.body.is_empty()) else {
        let needs =
            "an agent needs a name and a description between two --- lines, and then instructions";
        return Err(Error::usage(format!("{}: {needs}", agent.path)));
    };
    let fields =
        [("name", name), ("description", description), ("developer_instructions", file.body)];
    let toml: toml_edit::DocumentMut = toml_edit::Table::from_iter(fields).into();
    Ok([text.trim_start().to_owned(), toml.to_string()])
}

struct Mirror<'a> {
    root: &'a Path,
    manifest: SyncManifest,
    /// These paths, and all below them, still have a source.
    kept: Vec<PathBuf>,
    report: Synced,
}

impl Mirror<'_> {
    /// Reads the file that is in a mirror's place now.
    fn present(&self, name: &Path) -> Result<Option<Vec<u8>>> {
        require_within(&self.root.join(name), self.root)?;
        files::read(&self.root.join(name), MAX_SKILL_MIB)
    }

    /// Writes one mirrored file. Returns false if another file is in the way.
    fn put(&mut self, name: PathBuf, Content { bytes, mode }: &Content) -> bool {
        let wanted = checksum(bytes);
        let path = self.root.join(&name);
        let written = match (self.present(&name), self.manifest.files.get(&name)) {
            (Err(error), _) => Err(error.message),
            (Ok(Some(present)), _) if checksum(&present) == wanted => Ok(false),
            (Ok(Some(_)), None) => {
                Err(format!("{} is not ttypool's; delete it to have it mirrored", name.display()))
            }
            (Ok(Some(present)), Some(ours)) if checksum(&present) != *ours => Err(format!(
                "{} has been edited; move the edit into .ttypool, and delete it",
                name.display()
            )),
            (Ok(present), _) => write_if_unchanged(&path, present.as_deref(), bytes, *mode)
                .map(|()| true)
                .map_err(|error| error.message),
        };
        if written == Ok(true) {
            self.report.written.push(files::text_of(&name));
        }
        if written == Ok(true) || (written.is_ok() && self.manifest.files.contains_key(&name)) {
            self.manifest.files.insert(name.clone(), wanted);
        }
        self.kept.push(name);
        written.map_err(|clash| self.report.clashes.push(clash)).is_ok()
    }

    fn skill(&mut self, skill: &Guide) {
        let folders = SKILL_MIRRORS.map(|mirror| Path::new(mirror).join(&skill.name));
        let mut contents = match read_skill(&Path::new(&skill.path).with_file_name(""), self.root) {
            Ok(contents) => contents,
            Err(error) => return self.skip(folders, error),
        };
        contents.sort_by_key(|(name, _)| name != Path::new(SKILL_FILE));
        for folder in folders {
            for (name, content) in &contents {
                let is_others = !self.put(folder.join(name), content)
                    && !self.manifest.files.contains_key(&folder.join(SKILL_FILE));
                // The rest of ours does not belong in someone else's skill of the same name.
                if is_others && name == Path::new(SKILL_FILE) {
                    self.kept.push(folder);
                    break;
                }
            }
        }
    }

    fn agent(&mut self, project: &Project, agent: &Guide) {
        let names = [0, 1].map(|at| {
            Path::new(AGENT_MIRRORS[at]).join(format!("{}.{}", agent.name, ["md", "toml"][at]))
        });
        match agent_files(project, agent) {
            Ok(texts) => names.into_iter().zip(texts).for_each(|(name, text)| {
                self.put(name, &Content { bytes: text.into_bytes(), mode: 0o666 });
            }),
            Err(error) => self.skip(names, error),
        }
    }

    /// A source that cannot be read keeps the mirrors that it has.
    fn skip(&mut self, mirrors: [PathBuf; 2], why: Error) {
        self.kept.extend(mirrors);
        self.report.clashes.push(why.message);
    }

    fn remove_orphans(&mut self) {
        let kept: std::collections::HashSet<_> =
            std::mem::take(&mut self.kept).into_iter().collect();
        let is_orphan =
            |name: &PathBuf, _: &mut String| !name.ancestors().any(|own| kept.contains(own));
        for (name, ours) in self.manifest.files.extract_if(.., is_orphan).collect::<Vec<_>>() {
            // The manifest may have come with a clone.
            let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
            let mirror = SKILL_MIRRORS
                .iter()
                .chain(&AGENT_MIRRORS)
                .find(|mirror| is_plain && name.starts_with(mirror));
            let (Some(mirror), Ok(Some(present))) = (mirror, self.present(&name)) else { continue };
            let mut below_mirror = name.ancestors().take_while(|part| *part != Path::new(mirror));
            let removed = match checksum(&present) == ours {
                // The user has moved it, and what the link leads to may be the only copy.
                _ if below_mirror.any(|part| self.root.join(part).is_symlink()) => continue,
                true => remove_if_unchanged(&self.root.join(&name), &present)
                    .map_err(|error| error.message),
                false => Err("it has been edited".to_owned()),
            };
            match removed {
                Ok(()) => self.report.removed.push(files::text_of(&name)),
                Err(why) => self
                    .report
                    .clashes
                    .push(format!("{} has no source any more, but stays: {why}", name.display())),
            }
            for folder in name.ancestors().skip(1).take_while(|folder| *folder != Path::new(mirror))
            {
                let _ = fs::remove_dir(self.root.join(folder));
            }
        }
    }
}

/// Copies the project's skills and agents to where each engine looks, and deletes copies whose
/// source is gone. A file that someone else has written or edited stays, and is reported.
pub fn sync(project: &Project) -> Result<Synced> {
    let _held = files::lock(&project.folder())?;
    let path = project.folder().join("synced.json");
    let refuse = |cause: String| {
        Error::usage(format!("cannot read {}: {cause}", path.display()))
            .hint("correct it, or delete it and the mirrored files")
    };
    let before = match files::read(&path, 16)? {
        Some(bytes) => {
            serde_json::from_slice(files::without_bom(&bytes)).map_err(|e| refuse(e.to_string()))?
        }
        None => SyncManifest { version: FORMAT, ..SyncManifest::default() },
    };
    if before.version != FORMAT {
        return Err(refuse(format!("format {} needs a newer ttypool", before.version)));
    }
    let mut mirror = Mirror {
        root: &project.root,
        manifest: before.clone(),
        kept: Vec::new(),
        report: Synced::default(),
    };
    list(project, GuideKind::Skill).iter().for_each(|skill| mirror.skill(skill));
    list(project, GuideKind::Agent).iter().for_each(|agent| mirror.agent(project, agent));
    mirror.remove_orphans();
    if mirror.manifest != before {
        files::write_json(&path, &mirror.manifest, 0o666)?;
    }
    Ok(mirror.report)
}
