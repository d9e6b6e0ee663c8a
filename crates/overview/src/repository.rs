//! The project and branch by which a terminal is shown.

use std::path::Path;

#[derive(Clone)]
pub struct Checkout {
    /// The repository's name. A worktree has the name of its main repository.
    pub project: String,
    pub branch: Option<String>,
}

fn name(directory: &Path) -> String {
    match directory.file_name() {
        _ if std::env::home_dir().is_some_and(|home| home == directory) => "~".to_owned(),
        name => name.unwrap_or(directory.as_os_str()).to_string_lossy().into_owned(),
    }
}

pub fn checkout_around(directory: &Path) -> Checkout {
    match ttypool_plan::checkout::Checkout::around(directory) {
        Some(checkout) => Checkout { project: name(&checkout.main), branch: checkout.head() },
        None => Checkout { project: name(directory), branch: None },
    }
}
