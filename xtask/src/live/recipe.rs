//! An agent's files under `xtask/live`: `env`, and the contents of its `home`.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Result;

pub struct Recipe {
    dir: PathBuf,
    placeholders: [(&'static str, String); 3],
}

impl Recipe {
    pub fn new(agent: &str, model_url: &str, project: &Path) -> Self {
        let project = project.display().to_string();
        // Kimi names a folder's trust record so.
        let project_hash = format!("{:.12x}", Sha256::digest(&project));
        let placeholders = [
            ("{{model_url}}", model_url.to_owned()),
            ("{{project}}", project),
            ("{{project_hash}}", project_hash),
        ];
        Self { dir: super::xtask_dir().join("live").join(agent), placeholders }
    }

    pub fn environment(&self) -> Result<Vec<(String, String)>> {
        let path = self.dir.join("env");
        (self.read(&path)?.lines())
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(|line| match line.split_once('=') {
                Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
                None => Err(format!("{}: write {line:?} as NAME=VALUE", path.display()).into()),
            })
            .collect()
    }

    pub fn furnish(&self, home: &Path) -> Result<()> {
        self.copy_dir(&self.dir.join("home"), home)
    }

    fn copy_dir(&self, from: &Path, to: &Path) -> Result<()> {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            let copy = to.join(self.fill(&entry.file_name().to_string_lossy()));
            if entry.file_type()?.is_dir() {
                self.copy_dir(&entry.path(), &copy)?;
            } else {
                fs::write(copy, self.read(&entry.path())?)?;
            }
        }
        Ok(())
    }

    fn read(&self, path: &Path) -> Result<String> {
        let template = fs::read_to_string(path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(self.fill(&template))
    }

    fn fill(&self, template: &str) -> String {
        (self.placeholders.iter())
            .fold(template.to_owned(), |text, (name, value)| text.replace(name, value))
    }
}
