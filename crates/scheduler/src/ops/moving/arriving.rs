//! The new machine's part of a move. What comes from the other one decides no path outside the
//! project and the agent's transcripts.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ttypool_config::PRIVATE;
use ttypool_integration::wrapper::is_on_path;
use ttypool_plan::checkout::Checkout;
use ttypool_plan::files::{cannot, text_of, write_json};
use ttypool_plan::slug;
use ttypool_plan::turn_snapshots::{CarriedWork, recent_commits};
use ttypool_pool::{Call, Perform, Record, blocking};
use ttypool_protocol::ops::{
    Arrival, Arrive, Departure, ExpectMove, Moved, OpenSession, Origin, Release, Scope, WriteMoved,
};
use ttypool_protocol::{Code, Error, RequestId, Result, TerminalUid};

use super::{
    BUNDLE, FIRST_AGENT_FILE, FORMAT, MANIFEST, MAX_FILE_BYTES, MAX_FILES, Manifest, Package,
    read_json,
};
use crate::Scheduler;
use crate::trees::WorktreeRequest;

const SIDE: &str = "arriving";
const STAGE: &str = "stage.json";

/// How far a move has come on this machine.
#[derive(Serialize, Deserialize)]
enum Stage {
    /// Its files are on their way, for the project in this directory.
    Expected(PathBuf),
    /// Its work and its transcript are in place.
    Unpacked {
        directory: String,
        warnings: Vec<String>,
    },
    /// It has a terminal.
    Started {
        uid: TerminalUid,
        directory: String,
        warnings: Vec<String>,
    },
    Refused(Error),
}

fn stays_below(path: impl AsRef<Path>) -> bool {
    path.as_ref().components().all(|part| matches!(part, Component::Normal(_)))
}

/// The project's directory on this machine. It has a checkout, or is free for one.
fn project_directory(departure: &Departure, given: Option<&str>) -> Result<PathBuf> {
    let refuse = |message| Error::new(Code::Conflict, message).hint("name another with --cwd");
    let own = &departure.project;
    let is_plain = stays_below(own) && !own.split('/').any(|part| part.starts_with('.'));
    if given.is_none() && !is_plain {
        return Err(refuse(format!("{own:?} is a hidden directory")));
    }
    let home = std::env::home_dir().unwrap_or_else(|| "/".into());
    let path = home.join(given.map_or(own.into(), ttypool_config::typed::expand_home));
    let path = path.canonicalize().unwrap_or(path);
    let is_free = path.read_dir().map_or(!path.exists(), |mut all| all.next().is_none());
    match departure.has_checkout {
        true if is_free || Checkout::at(&path).is_some_and(|own| own.has_files()) => Ok(path),
        true => Err(refuse(format!("{} has files, and is no git checkout", path.display()))),
        false if path.is_dir() => Ok(path),
        false => Err(refuse(format!(
            "there is no directory {}, and only the files of a git checkout travel",
            path.display()
        ))),
    }
}

/// Puts a file in place. One that is there, and that the new one does not continue, is kept beside it.
fn place(from: &Path, to: &Path, id: &str) -> Result<()> {
    let new = match fs::read(from) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| cannot("read", from, error))?,
    };
    if fs::read(to).is_ok_and(|old| !new.starts_with(&old)) {
        let aside = to.with_added_extension(format!("before-{id}"));
        fs::rename(to, aside).map_err(|error| cannot("rename", to, error))?;
    }
    ttypool_config::write(to, &new, PRIVATE)
}

impl Perform<Scheduler> for ExpectMove {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Vec<String>> {
        let Self { departure, cwd, origin, .. } = self;
        let origin = crate::origin_or_login(origin).await?;
        let program = call.pool.agents().require(&departure.agent)?.command.first().cloned();
        let package = scheduler.package(SIDE, &departure.id)?;
        let git = scheduler.git_with(&origin).await;
        let _one_at_a_time = scheduler.moving.lock().await;
        blocking(move || {
            let program = program.unwrap_or_default();
            if !is_on_path(&program, &origin.context) {
                let message = format!("{program} is not on the PATH of the new machine");
                return Err(
                    Error::new(Code::Conflict, message).hint("install it there, and log in")
                );
            }
            if let Ok(Stage::Started { uid, .. }) = read_json(&package.0.join(STAGE)) {
                let message = format!("the session has arrived before, as the terminal {uid}");
                return Err(Error::new(Code::Conflict, message).hint("resume it here first"));
            }
            let project = project_directory(&departure, cwd.as_deref())?;
            let has_commits = departure.has_checkout && Checkout::at(&project).is_some();
            let known = if has_commits { recent_commits(&git, &project)? } else { Vec::new() };
            package.start()?;
            write_json(&package.0.join(STAGE), &Stage::Expected(project), PRIVATE).map(|()| known)
        })
        .await
    }
}

impl Perform<Scheduler> for WriteMoved {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<()> {
        if self.file >= MAX_FILES || self.offset > MAX_FILE_BYTES {
            return Err(Error::usage("a session that moves may have 10,000 files of 4 GiB each"));
        }
        let path = scheduler.package(SIDE, &self.id)?.file(self.file);
        blocking(move || {
            let file = File::options().create(true).write(true).truncate(false).open(&path);
            file.and_then(|file| {
                file.write_all_at(&self.bytes.0, self.offset).and_then(|()| file.sync_data())
            })
            .map_err(|error| cannot("write", &path, error))
        })
        .await
    }
}

impl Scheduler {
    /// Puts the work in the project's checkout if nothing there is in the way, and otherwise in a
    /// new worktree. Returns the top directory of the one that has it.
    async fn place_work(
        self: &Arc<Self>,
        (work, bundle): (CarriedWork, PathBuf),
        project: PathBuf,
        departure: &Departure,
        origin: &Origin,
    ) -> Result<(PathBuf, Vec<String>)> {
        let git = self.git_with(origin).await;
        let agents = self.pool.registry().all().into_iter().map(|own| own.record());
        let agents = agents.filter(|record| record.is_running() && record.tracker().has_agent());
        let in_use = Vec::from_iter(agents.map(|record| PathBuf::from(record.cwd)));
        let (own_git, own_work, root) = (git.clone(), work.clone(), project.clone());
        let placed = blocking(move || {
            own_work.unpack(&own_git, &bundle, &root)?;
            let root = own_work.checkout_for(&root);
            let notes = match in_use.iter().any(|own| own.starts_with(&root)) {
                true => None,
                false => own_work.check_out(&own_git, &root, own_work.branch.as_deref())?,
            };
            Ok((root, notes))
        });
        let taken = match placed.await? {
            (root, Some(notes)) => return Ok((root, notes)),
            (root, None) => root,
        };
        let scope = Scope { caller_directory: text_of(&project), ..Scope::default() };
        let branch = work.branch.as_deref().and_then(|own| own.rsplit('/').next());
        let mark = crc32fast::hash(departure.id.as_bytes());
        let request = WorktreeRequest {
            name: format!("{}-{mark:08x}", slug(&format!("moved {}", branch.unwrap_or_default()))),
            engine: departure.agent.clone(),
            base: None,
            may_exist: true,
            origin: Some(origin.clone()),
            request_id: RequestId::from(departure.id.as_str()).part("setup"),
        };
        let tree = self.make_worktree(&self.select_project(&scope).await?, request).await?.tree;
        let warning = format!(
            "{} is in use or has work of its own, so the session is in the worktree {}, on the branch {}",
            taken.display(),
            tree.name,
            tree.branch
        );
        blocking(move || {
            work.start_from(&git, &tree.path)?;
            let placed = work.check_out(&git, &tree.path, Some(&tree.branch))?;
            placed.map(|_| (tree.path, vec![warning])).ok_or_else(|| {
                let message =
                    format!("the setup of the worktree {} has left files in the way", tree.name);
                Error::new(Code::Conflict, message).hint("name a new directory with --cwd")
            })
        })
        .await
    }

    async fn unpack(
        self: &Arc<Self>,
        package: &Package,
        project: PathBuf,
        origin: &Origin,
    ) -> Result<Stage> {
        let Manifest { version, departure, work, transcript, companions } =
            read_json(&package.file(MANIFEST))?;
        if version > FORMAT {
            return Err(
                Error::usage("the other machine has a newer ttypool").hint("upgrade this one")
            );
        }
        let files = self.pool.agents().require(&departure.agent)?.transcript.clone();
        let is_transcript = globset::GlobBuilder::new(&files.files).literal_separator(true).build();
        let is_transcript =
            is_transcript.is_ok_and(|own| own.compile_matcher().is_match(&transcript));
        let paths = [Path::new(&transcript), Path::new(&departure.subdirectory)];
        if !(is_transcript
            && files.can_move()
            && paths.into_iter().all(stays_below)
            && companions.iter().all(stays_below))
        {
            return Err(Error::usage(format!("{transcript:?} has no place on the new machine")));
        }
        let (root, notes) = match work {
            Some(work) => {
                self.place_work((work, package.file(BUNDLE)), project, &departure, origin).await?
            }
            None => (
                project,
                vec!["it is in no git checkout, so its files have stayed behind".to_owned()],
            ),
        };
        let (package, context) = (package.clone(), origin.context.clone());
        blocking(move || {
            let root = root.canonicalize().map_err(|error| cannot("open", &root, error))?;
            let cwd = root.join(&departure.subdirectory).canonicalize().ok();
            let directory = text_of(&cwd.filter(|own| own.starts_with(&root)).unwrap_or(root));
            let value_of = |name: &str| context.var(name).map(|own| own.as_os_str().to_owned());
            let transcript = ttypool_integration::settings::expand_with(&files.root, &value_of)?
                .join(files.moved(&transcript, &directory));
            let beside = transcript.with_extension("");
            let places =
                [transcript].into_iter().chain(companions.iter().map(|own| beside.join(own)));
            for (number, to) in (FIRST_AGENT_FILE..).zip(places) {
                place(&package.file(number), &to, &departure.id)?;
            }
            let warnings = departure.warnings.into_iter().chain(notes).collect();
            Ok(Stage::Unpacked { directory, warnings })
        })
        .await
    }

    async fn start_moved(
        self: &Arc<Self>,
        package: &Package,
        cwd: String,
        origin: Origin,
        call: &Call<Arrive>,
    ) -> Result<TerminalUid> {
        let Manifest { departure, .. } = read_json(&package.file(MANIFEST))?;
        let Departure { id, name, tags, agent, session_id, arguments, is_held, .. } = departure;
        let agent = self.pool.agents().require(&agent)?;
        let command = agent.command_elsewhere([agent.command.clone(), arguments].concat());
        let command = agent.resume_command(&command, &session_id);
        let command =
            command.ok_or_else(|| Error::usage(format!("{} cannot resume", agent.name)))?;
        let mut names =
            [name.clone()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
        let name = names.find(|name| self.pool.registry().by_label(name).is_none());
        let open = OpenSession {
            cwd,
            command,
            name,
            tags,
            timeout_ms: Some(0),
            origin,
            ..OpenSession::default()
        };
        // With the move's id, a second try finds the terminal of the first.
        let own = Call { request_id: id.into(), is_retry: true, ..call.for_part() };
        let opened = self.sessions.open_session(open, own).await?;
        if is_held {
            let release = Release { target: opened.pinned_target() };
            release.perform(&self.sessions, call.for_part()).await?;
        }
        Ok(opened.uid)
    }
}

impl Perform<Scheduler> for Arrive {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Arrival> {
        let package = scheduler.package(SIDE, &self.id)?;
        let origin = crate::origin_or_login(self.origin).await?;
        let one_at_a_time = scheduler.moving.lock().await;
        let path = package.0.join(STAGE);
        let mut stage = read_json(&path)?;
        let (uid, directory, warnings) = loop {
            let next = match stage {
                Stage::Expected(project) => scheduler.unpack(&package, project, &origin).await,
                Stage::Unpacked { directory, warnings } => scheduler
                    .start_moved(&package, directory.clone(), origin.clone(), &call)
                    .await
                    .map(|uid| Stage::Started { uid, directory, warnings }),
                Stage::Started { uid, directory, warnings } => break (uid, directory, warnings),
                Stage::Refused(error) => return Ok(Arrival::Refused(error)),
            };
            let is_running = || {
                let launched = call.pool.registry().launched_by(&self.id.as_str().into());
                launched.is_some_and(|own| own.read(Record::is_running))
            };
            stage = match next {
                Err(error) if is_running() => return Err(error),
                next => next.unwrap_or_else(Stage::Refused),
            };
            write_json(&path, &stage, PRIVATE)?;
            if matches!(stage, Stage::Started { .. } | Stage::Refused(_)) {
                let files =
                    package.0.read_dir().into_iter().flatten().flatten().map(|own| own.path());
                files.filter(|own| *own != path).for_each(|own| drop(fs::remove_file(own)));
            }
        };
        drop(one_at_a_time);
        let handle = scheduler.sessions.handle(call.find(&uid)?);
        let session = handle.report_when_started(&call.caller, self.wait_ms).await?;
        Ok(Arrival::Arrived(Box::new(Moved { session, directory, warnings })))
    }
}
