//! Putting ttypool on another machine, through the program that would carry its link. That machine
//! needs only `sh` and the usual tools.

mod binary;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use ttypool_protocol::endpoint::Route;
use ttypool_protocol::launch::Context;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

pub use self::binary::Binary;
use crate::diagnosis::diagnose;
use crate::dial::{Carrier, keep_end};

/// A copy that takes no bytes for this long has been cut.
const STALL: Duration = Duration::from_secs(60);
const INSPECTION_LIMIT: Duration = Duration::from_secs(20);
const CHUNK_BYTES: usize = 64 << 10;

/// Another machine, and how it is reached.
pub struct Machine<'a> {
    /// It names the endpoint in errors.
    pub id: &'a str,
    /// How it is reached.
    pub route: &'a Route,
    /// The environment of the route's program.
    pub context: &'a Context,
}

/// What a machine has.
pub struct Found {
    /// Its kind, such as `Linux x86-64`.
    pub system: String,
    /// Where its ttypool is or, if it has none, would go.
    pub path: String,
    /// Its ttypool, if it has one.
    pub installed: Option<Installed>,
}

/// The ttypool that a machine has.
pub struct Installed {
    /// It is empty if the binary does not run.
    pub version: String,
    /// Its SHA-256, in hex.
    pub checksum: String,
    /// It is a plain file of the user's, and no package's.
    pub is_replaceable: bool,
}

/// What a script has said.
struct Answers {
    values: HashMap<String, String>,
    /// All else that it or its carrier has printed.
    printed: String,
    code: Option<i32>,
}

impl Answers {
    fn get(&self, key: &str) -> &str {
        self.values.get(key).map_or("", String::as_str)
    }
}

impl Machine<'_> {
    /// Runs a script there, with `input` for it to read. `on_progress` gets the count of bytes sent.
    fn run(
        &self,
        script: &str,
        variables: &[(&str, &str)],
        (input, patience): (&[u8], Duration),
        mut on_progress: impl FnMut(usize),
    ) -> Result<Answers> {
        let mut whole = include_str!("common.sh").to_owned();
        for (name, value) in variables {
            let quoted =
                shlex::try_quote(value).map_err(|error| Error::usage(error.to_string()))?;
            whole += &format!("{name}={quoted}\n");
        }
        whole += script;
        // The login shell may be fish or csh, so it gets one plain line, and `sh` reads the rest.
        let line = format!(r#"sh -c 'eval "$(dd bs=1 count={} 2>/dev/null)"'"#, whole.len());
        let work = async {
            let Carrier { mut child, mut stdin, stdout, stderr } =
                Carrier::start(self.id, self.route, self.context, &line)
                    .map_err(|failure| failure.error)?;
            let [said, errors] = <[Arc<Mutex<Vec<u8>>>; 2]>::default();
            let reading = [
                tokio::spawn(keep_end(stdout, Arc::clone(&said))),
                tokio::spawn(keep_end(stderr, Arc::clone(&errors))),
            ];
            for (index, chunk) in
                [whole.as_bytes()].into_iter().chain(input.chunks(CHUNK_BYTES)).enumerate()
            {
                if !matches!(timeout(patience, stdin.write_all(chunk)).await, Ok(Ok(()))) {
                    break;
                }
                on_progress((index * CHUNK_BYTES).min(input.len()));
            }
            drop(stdin);
            let status = timeout(patience, child.wait()).await.ok().and_then(Result::ok);
            // A master that ssh has left behind may hold the pipes open.
            for task in reading {
                let _ = timeout(Duration::from_millis(500), task).await;
            }
            let text = |kept: &Mutex<Vec<u8>>| {
                String::from_utf8_lossy(&kept.lock().unwrap_or_else(PoisonError::into_inner))
                    .into_owned()
            };
            let said = text(&said);
            let answers = said
                .lines()
                .filter_map(|line| line.strip_prefix("TTYPOOL-INSTALL ")?.split_once(' '));
            let values = answers.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
            Ok(Answers {
                values,
                printed: text(&errors),
                code: status.map(|status| status.code().unwrap_or(-1)),
            })
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(|error| Error::failed("start the copy", error))?.block_on(work)
    }

    /// Finds what kind of machine it is, and which ttypool it has.
    pub fn inspect(&self) -> Result<Found> {
        let id = self.id;
        let program = self.route.remote_command().unwrap_or("ttypool");
        let is_path = |own: &str| {
            own.starts_with('/') && shlex::split(own).is_some_and(|words| words == [own])
        };
        if program != "ttypool" && !is_path(program) {
            return Err(Error::usage(format!(
                "{id} runs {program:?}, so nothing tells where its ttypool is"
            ))
            .hint("install it there by hand, or give --remote-command an absolute path"));
        }
        let answers = self.run(
            include_str!("inspect.sh"),
            &[("program", program)],
            (&[], INSPECTION_LIMIT),
            |_| {},
        )?;
        if answers.get("system").is_empty() {
            let failure = diagnose(id, self.route, &answers.printed, answers.code);
            return Err(match failure.lacks_ttypool {
                true => Error::new(Code::Failed, format!("{id} has no `sh` to take a copy"))
                    .hint("copy ttypool to its PATH by hand"),
                false => failure.error,
            });
        }
        let installed = answers.values.contains_key("path").then(|| Installed {
            version: answers.get("version").trim_start_matches("ttypool ").to_owned(),
            checksum: answers.get("checksum").to_owned(),
            is_replaceable: !answers.get("replaceable").is_empty(),
        });
        let path = match answers.get("path") {
            "" if is_path(program) => program.to_owned(),
            "" => format!("{}/.local/bin/ttypool", answers.get("home")),
            path => path.to_owned(),
        };
        Ok(Found { system: binary::system_name(answers.get("system")), path, installed })
    }

    /// Copies `binary` to `path`, and stops the daemon there. If it fails, what was at `path` stays.
    pub fn install(
        &self,
        binary: &Binary,
        path: &str,
        on_progress: impl FnMut(usize),
    ) -> Result<()> {
        let size = binary.bytes.len().to_string();
        let variables = [("path", path), ("size", &size), ("wanted", &binary.checksum)];
        let answers =
            self.run(include_str!("receive.sh"), &variables, (&binary.bytes, STALL), on_progress)?;
        if !answers.get("installed").is_empty() {
            return Ok(());
        }
        let elsewhere = "add the endpoint again with --remote-command /OTHER/PLACE/ttypool";
        let (cause, hint) = match answers.get("failure") {
            "unwritable" => {
                (format!("{path} cannot be written"), format!("make room there, or {elsewhere}"))
            }
            "noexec" => {
                (format!("{path} is on a disk that is mounted with noexec"), elsewhere.to_owned())
            }
            "unchecked" => (
                "it has neither sha256sum nor shasum".to_owned(),
                "install one of them there".to_owned(),
            ),
            "damaged" => (
                "the copy has changed on its way".to_owned(),
                "see that the endpoint's command uses no terminal (-t)".to_owned(),
            ),
            "unrunnable" => (
                "this binary does not run there".to_owned(),
                "give --binary one from `cargo xtask dist`, which needs only glibc 2.17".to_owned(),
            ),
            _ => ("the copy was cut".to_owned(), "check the connection, and try again".to_owned()),
        };
        let said = Some(brief(&answers.printed, 300)).filter(|said| !said.is_empty());
        let said = said.map(|said| format!("; it said {said:?}")).unwrap_or_default();
        Err(Error::new(
            Code::Failed,
            format!("cannot install ttypool on {}: {cause}{said}", self.id),
        )
        .hint(hint))
    }
}
