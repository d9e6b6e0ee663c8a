//! Installing ttypool on an endpoint, for `endpoint add` and `endpoint upgrade`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use ttypool_link::install::{Binary, Found, Installed, Machine};
use ttypool_protocol::endpoint::Route;
use ttypool_protocol::{Code, Error, Result, VERSION};

use crate::output::{Output, byte_size};

#[derive(clap::Args)]
pub struct Install {
    /// Put ttypool on the machine without asking first
    #[arg(long)]
    install: bool,
    /// The binary to put there, for another kind of machine [default: this one]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
}

impl Install {
    /// Whether the person has agreed, or can be asked.
    pub fn is_possible(&self, out: &Output) -> bool {
        self.install || (!out.is_json() && io::stdin().is_terminal() && io::stderr().is_terminal())
    }

    pub fn is_agreed(&self) -> bool {
        self.install
    }

    /// Installs ttypool if the machine has none or, with `replaces`, another. It returns the path
    /// there if it has done so.
    pub fn run(
        &self,
        id: &str,
        route: &Route,
        replaces: bool,
        out: &Output,
    ) -> Result<Option<String>> {
        let own = || {
            ttypool_os::process::running_executable()
                .map_err(|error| Error::failed("find this binary", error))
        };
        let binary = Binary::read(&self.binary.clone().map_or_else(own, Ok)?)?;
        let machine = Machine { id, route, context: &ttypool_client::origin().context };
        let Found { system, path, installed } = machine.inspect()?;
        let refuse =
            |message: String, hint: &str| Err(Error::new(Code::Conflict, message).hint(hint));
        let has = match installed {
            Some(own) if !replaces || own.checksum == binary.checksum => return Ok(None),
            Some(Installed { version, .. })
                if self.binary.is_none() && numbers(&version) > numbers(VERSION) =>
            {
                return refuse(
                    format!("{id} has ttypool {version}, which is newer than this one"),
                    "upgrade this machine",
                );
            }
            Some(Installed { is_replaceable: false, .. }) => {
                let message = format!("{path} on {id} belongs to a package, or to another user");
                return refuse(message, "upgrade it there, in the way that it was installed");
            }
            Some(Installed { version, .. }) => format!("another ttypool {version}"),
            None => "no ttypool".to_owned(),
        };
        if system != binary.system {
            return Err(Error::usage(format!(
                "{id} is {system}, and this binary is for {}",
                binary.system
            ))
            .hint(format!("give --binary a ttypool for {system}")));
        }
        let size = byte_size(binary.bytes.len() as u64);
        let agrees = || {
            self.is_possible(out) && out.confirm(&format!("{id} has {has}. Copy {size} to {path}?"))
        };
        if !self.install && !agrees() {
            return refuse(
                format!("{id} has {has}"),
                &format!("`ttypool endpoint upgrade {id} --install` puts this one there"),
            );
        }
        let mut shown = None;
        let show = |sent: usize| {
            let percent = sent * 100 / binary.bytes.len();
            if io::stderr().is_terminal() && shown.replace(percent) != Some(percent) {
                let _ = write!(io::stderr(), "\rcopying {size} to {id}: {percent}%");
            }
        };
        let installed = machine.install(&binary, &path, show);
        if shown.is_some() {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
        installed.map(|()| Some(path))
    }
}
