//! The bundled skills, and their copies in a project or a home directory.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ttypool_integration::settings::Presence;
use ttypool_protocol::{Code, Error, Result};

#[derive(Clone, Copy)]
pub struct Skill {
    pub name: &'static str,
    files: &'static [(&'static str, &'static str)],
}

macro_rules! skill {
    ($name:literal: $($file:literal)*) => {
        Skill {
            name: $name,
            files: &[$(($file, include_str!(concat!("../skills/", $name, "/", $file)))),*],
        }
    };
}

pub const SKILLS: [Skill; 2] = [
    skill!("ttypool-terminal": "SKILL.md" "references/commands.md" "references/interactive.md"),
    skill!("ttypool-session": "SKILL.md" "references/commands.md"),
];

pub struct SkillCopy {
    pub skill: Skill,
    pub directory: PathBuf,
    pub link: PathBuf,
}

pub fn home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Error::usage("there is no home directory").hint("set HOME"))
}

/// A checkout may have changed the line endings, which is no edit.
fn has_text(path: &Path, text: &str) -> bool {
    fs::read_to_string(path).is_ok_and(|old| old.lines().eq(text.lines()))
}

impl Skill {
    pub fn under(self, root: &Path) -> SkillCopy {
        let [directory, link] =
            [".claude/skills", ".agents/skills"].map(|skills| root.join(skills).join(self.name));
        SkillCopy { skill: self, directory, link }
    }
}

impl SkillCopy {
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, &'static str)> {
        self.skill.files.iter().map(|(name, text)| (self.directory.join(name), *text))
    }

    /// A relative link survives a clone. It cannot work if `.agents` is itself a link elsewhere.
    fn link_targets(&self) -> [PathBuf; 2] {
        [Path::new("../../.claude/skills").join(self.skill.name), self.directory.clone()]
    }

    fn is_linked(&self) -> bool {
        let real = self.directory.canonicalize();
        self.link.canonicalize().is_ok_and(|end| real.is_ok_and(|real| real == end))
    }

    pub fn check_way_is_clear(&self, force: bool) -> Result<()> {
        let in_the_way = |path: &Path, hint: &str| {
            let path = path.display();
            let message = format!("{path} exists, and is not what this ttypool installs");
            Err(Error::new(Code::Conflict, message).hint(hint))
        };
        for (path, text) in self.files() {
            if !force && path.symlink_metadata().is_ok() && !has_text(&path, text) {
                return in_the_way(&path, "--force overwrites it");
            }
        }
        let is_ours = fs::read_link(&self.link).is_ok_and(|end| self.link_targets().contains(&end));
        if self.link.symlink_metadata().is_ok() && !is_ours && !self.is_linked() {
            return in_the_way(&self.link, "move it away first");
        }
        Ok(())
    }

    pub fn presence(&self) -> Presence {
        match self.files().filter(|(path, _)| path.exists()).count() {
            _ if self.check_way_is_clear(false).is_err() => Presence::UsersOwn,
            0 => Presence::NotInstalled,
            count if count == self.skill.files.len() && self.is_linked() => Presence::Installed,
            _ => Presence::Outdated,
        }
    }

    pub fn install(&self, force: bool) -> Result<()> {
        // The user may have edited it while they were asked.
        self.check_way_is_clear(force)?;
        let failed =
            |error| Error::failed(format_args!("install {}", self.directory.display()), error);
        for (path, text) in self.files().filter(|(path, text)| !has_text(path, text)) {
            ttypool_config::write(&path, text.as_bytes(), 0o666)?;
        }
        self.link.parent().map(fs::create_dir_all).transpose().map_err(failed)?;
        for target in &self.link_targets() {
            if !self.is_linked() {
                ttypool_os::files::point_link(&self.link, target).map_err(failed)?;
            }
        }
        ttypool_os::files::sync_parent(&self.link).map_err(failed)
    }

    /// A file that the user has added stays, with its directory.
    pub fn uninstall(&self) -> Result<()> {
        let link = self.link.is_symlink().then(|| self.link.clone());
        for path in link.into_iter().chain(self.files().map(|(path, _)| path)) {
            match fs::remove_file(&path).and_then(|()| ttypool_os::files::sync_parent(&path)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::failed(format_args!("remove {}", path.display()), error));
                }
                _ => {}
            }
        }
        let _ = fs::remove_dir(self.directory.join("references"));
        let _ = fs::remove_dir(&self.directory);
        Ok(())
    }
}
