//! A project's skills, agents and instruction files.

mod sync;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ttypool_config::front_matter::Markdown;
use ttypool_config::write_if_unchanged;
use ttypool_protocol::plan::{Guide, GuideKind};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

pub use self::sync::sync;
use crate::{Project, files};

const SKILL_FILE: &str = "SKILL.md";
const INSTRUCTION_FILES: [&str; 4] =
    ["CLAUDE.md", "AGENTS.md", "CLAUDE.local.md", ".claude/CLAUDE.md"];
const RULES: &str = ".claude/rules";
const MAX_SKILL_FILES: usize = 1000;
const MAX_SKILL_MIB: u64 = 50;

/// A file, as it is to be written.
struct Content {
    bytes: Vec<u8>,
    mode: u32,
}

/// Lists the files below `directory`, by their paths from it. Links are followed only within
/// `bounds`, so that one in a stranger's repository cannot bring in the user's own files.
fn files_below(directory: &Path, bounds: &Path) -> Result<Vec<PathBuf>> {
    let mut walk = ignore::WalkBuilder::new(directory);
    walk.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
    let mut found = Vec::new();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git").build() {
        let path = entry.map_err(|error| files::cannot("read", directory, error))?.into_path();
        require_within(&path, bounds)?;
        if path.is_file()
            && let Ok(relative) = path.strip_prefix(directory)
        {
            found.push(relative.to_owned());
        }
        if found.len() > MAX_SKILL_FILES {
            return Err(Error::usage(format!("{} has more than 1,000 files", directory.display())));
        }
    }
    Ok(found)
}

/// Fails if a link leads `path` out of `bounds`. The path need not exist yet.
fn require_within(path: &Path, bounds: &Path) -> Result<()> {
    let nearest = path.ancestors().find(|part| part.symlink_metadata().is_ok());
    if nearest
        .and_then(|part| part.canonicalize().ok())
        .is_some_and(|real| real.starts_with(bounds))
    {
        return Ok(());
    }
    Err(Error::usage(format!("{} leads out of {} by a link", path.display(), bounds.display()))
        .hint("put the file itself in the link's place"))
}

fn is_skill_file(name: &Path) -> bool {
    name.as_os_str().eq_ignore_ascii_case(SKILL_FILE)
}

/// Finds the skill's main file in `directory`, in whatever letter case it was saved.
fn skill_file(directory: &Path) -> PathBuf {
    let mut files = files::children(directory).into_iter();
    // In order of name, capitals come first.
    let found =
        files.find(|path| path.file_name().is_some_and(|name| is_skill_file(name.as_ref())));
    found.unwrap_or_else(|| directory.join(SKILL_FILE))
}

/// Reads all of a skill's files. Its main file is renamed to `SKILL.md`, as agents expect.
fn read_skill(directory: &Path, bounds: &Path) -> Result<Vec<(PathBuf, Content)>> {
    let mut contents = Vec::new();
    let mut size = 0;
    let main = skill_file(directory);
    for mut name in files_below(directory, bounds)? {
        let path = directory.join(&name);
        let mut bytes = files::read(&path, MAX_SKILL_MIB)?.unwrap_or_default();
        size += bytes.len() as u64;
        if size > MAX_SKILL_MIB << 20 {
            return Err(Error::usage(format!("{} is larger than 50 MiB", directory.display())));
        }
        if path == main {
            name = SKILL_FILE.into();
            // Agents look for the front matter at the first byte.
            bytes = files::without_bom(&bytes).trim_ascii_start().to_vec();
        }
        let is_executable =
            path.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
        contents.push((name, Content { bytes, mode: if is_executable { 0o777 } else { 0o666 } }));
    }
    Ok(contents)
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = files::read(path, 1)?.unwrap_or_default();
    let text = files::utf8(&bytes)
        .map_err(|cause| Error::usage(format!("{}: {cause}", path.display())))?;
    Ok(text.to_owned())
}

fn check_name(name: &str) -> Result<&str> {
    if name.is_empty()
        || name.len() > 200
        || name.starts_with('.')
        || name.contains(|c: char| c == '/' || c.is_control())
    {
        return Err(Error::usage(format!("{:?} cannot be a name", brief(name, 40)))
            .hint("use letters, digits and dashes"));
    }
    Ok(name)
}

fn path_of(project: &Project, kind: GuideKind, name: &str) -> Result<PathBuf> {
    let markdown =
        |name: &str| Ok(format!("{}.md", check_name(name.strip_suffix(".md").unwrap_or(name))?));
    let is_named = |file_name: &&&str| {
        [name, &format!("{name}.md")].iter().any(|own| own.eq_ignore_ascii_case(file_name))
    };
    Ok(match (kind, INSTRUCTION_FILES.iter().find(is_named)) {
        (GuideKind::Skill, _) => {
            skill_file(&project.folder().join("skills").join(check_name(name)?))
        }
        (GuideKind::Agent, _) => project.folder().join("agents").join::<String>(markdown(name)?),
        (GuideKind::Instructions, Some(file_name)) => project.root.join(file_name),
        (GuideKind::Instructions, None) => {
            let rule = name.strip_prefix(RULES).map_or(name, |rest| rest.trim_start_matches('/'));
            let mut parts: Vec<_> = rule.split('/').collect();
            let file = markdown(parts.pop().unwrap_or_default())?;
            let folders: PathBuf = parts.into_iter().map(check_name).collect::<Result<_>>()?;
            project.root.join(RULES).join(folders).join(file)
        }
    })
}

fn describe(project: &Project, kind: GuideKind, path: &Path) -> Guide {
    let name = match kind {
        GuideKind::Skill => path.parent().map(files::name_of),
        GuideKind::Agent => path.file_stem().map(|stem| stem.to_string_lossy().into_owned()),
        GuideKind::Instructions => path.strip_prefix(&project.root).ok().map(files::text_of),
    };
    let description =
        require_within(path, &project.root).and_then(|()| read_text(path)).map(|text| {
            let file = Markdown::parse(&text);
            let first_line =
                || file.body.lines().next().unwrap_or_default().trim_start_matches('#').to_owned();
            brief(&file.field("description").unwrap_or_else(first_line), 300)
        });
    let description = description.unwrap_or_else(|error| error.message);
    Guide { kind, name: name.unwrap_or_default(), path: files::text_of(path), description }
}

/// Lists the project's files of one kind. One that cannot be read has the error as its description.
pub fn list(project: &Project, kind: GuideKind) -> Vec<Guide> {
    let inside = |folder: &str| files::children(&project.folder().join(folder));
    let paths = match kind {
        GuideKind::Skill => inside("skills").iter().map(|folder| skill_file(folder)).collect(),
        GuideKind::Agent => inside("agents"),
        GuideKind::Instructions => {
            let mut rules = ignore::WalkBuilder::new(project.root.join(RULES));
            let rules = rules.standard_filters(false).sort_by_file_name(Ord::cmp).build().flatten();
            INSTRUCTION_FILES
                .iter()
                .map(|name| project.root.join(name))
                .chain(rules.map(|rule| rule.into_path()))
                .collect()
        }
    };
    let is_guide = |path: &&PathBuf| {
        path.is_file() && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"))
    };
    paths.iter().filter(is_guide).map(|path| describe(project, kind, path)).collect()
}

/// Explains each entry of the skills folder that is not a skill.
pub fn skipped_skills(project: &Project) -> Vec<String> {
    let cause = |path: &PathBuf| match path.is_dir() {
        _ if files::name_of(path).starts_with('.') || skill_file(path).is_file() => None,
        true => Some(format!("{} has no {SKILL_FILE}, so it is not a skill", path.display())),
        false => Some(format!(
            "{} is not a skill; a skill is a folder with a {SKILL_FILE}",
            path.display()
        )),
    };
    files::children(&project.folder().join("skills")).iter().filter_map(cause).collect()
}

/// Returns a file with its text, after replacing that with `new` if it is given. A missing file is
/// created.
pub fn edit(
    project: &Project,
    kind: GuideKind,
    name: &str,
    new: Option<String>,
) -> Result<(Guide, String)> {
    let path = path_of(project, kind, name.trim())?;
    require_within(&path, &project.root)?;
    let beginning = || match kind {
        GuideKind::Instructions => String::new(),
        _ => format!(
            "---\nname: {}\ndescription: Say here when to use it.\n---\n\n",
            name.trim().trim_end_matches(".md")
        ),
    };
    match new {
        Some(text) if text.len() > 1 << 20 => {
            return Err(Error::usage("the text is larger than 1 MiB"));
        }
        // This is what a pipe gives whose first command has failed.
        Some(text) if text.trim().is_empty() && path.metadata().is_ok_and(|old| old.len() > 0) => {
            return Err(Error::usage(format!(
                "the new text is empty, so {} stays as it is",
                path.display()
            ))
            .hint("give the whole text, or delete the file"));
        }
        Some(text) => files::write(&path, text.as_bytes(), 0o666)?,
        None if path.exists() => {}
        None => write_if_unchanged(&path, None, beginning().as_bytes(), 0o666)?,
    }
    Ok((describe(project, kind, &path), read_text(&path)?))
}

/// Copies a skill into the project, and overwrites nothing. `source` is the real path of the
/// skill's folder, or of its `SKILL.md`.
pub fn import_skill(project: &Project, source: &Path, name: Option<&str>) -> Result<Guide> {
    let is_file =
        source.is_file() && source.file_name().is_some_and(|own| is_skill_file(own.as_ref()));
    let source = if is_file { source.parent().unwrap_or(source) } else { source };
    if !skill_file(source).is_file() {
        return Err(Error::usage(format!("{} has no {SKILL_FILE}", source.display()))
            .hint("name the folder of one skill"));
    }
    let file = path_of(project, GuideKind::Skill, name.unwrap_or(&files::name_of(source)))?;
    let folder = file.with_file_name("");
    let contents = read_skill(source, source)?;
    let place =
        |name: &Path| if name == Path::new(SKILL_FILE) { file.clone() } else { folder.join(name) };
    let mut contents: Vec<_> =
        contents.into_iter().map(|(name, new)| (place(&name), new)).collect();
    contents.iter().try_for_each(|(path, _)| require_within(path, &project.root))?;
    let _held = files::lock(&project.folder())?;
    contents.retain(|(path, new)| !fs::read(path).is_ok_and(|old| old == new.bytes));
    if contents.iter().any(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Error::new(
            Code::Conflict,
            format!("{} exists, and differs", folder.display()),
        )
        .hint("delete that first, or import it with --name"));
    }
    contents.iter().try_for_each(|(path, Content { bytes, mode })| {
        write_if_unchanged(path, None, bytes, *mode)
    })?;
    Ok(describe(project, GuideKind::Skill, &file))
}
