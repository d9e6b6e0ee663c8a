//! `ttypool endpoint`.

use std::num::NonZeroU16;
use std::path::PathBuf;

use serde_json::json;
use ttypool_client::Client;
use ttypool_protocol::endpoint::{Endpoint, Forward, Reach, Route};
use ttypool_protocol::ops::{
    AddEndpoint, ListEndpoints, RemoveEndpoint, SetForward, TestEndpoint, Tested,
};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, EndpointId, Error};

use super::endpoint_install::Install;
use super::terminal::describe;
use crate::output::{Outcome, Output, Tint, counted, lines};
use crate::table::Table;

/// Other machines' pools, whose terminals are then ID:NAME
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  ttypool endpoint add ssh box --host build.example.com
  ttypool new --endpoint box --name tests -- cargo test")]
pub enum Command {
    /// Add a machine. In a terminal, or with --install, it also sees that ttypool is there
    #[command(subcommand, after_help = "Example:\n  ttypool endpoint add ssh box --host me@box")]
    Add(Add),
    /// List the endpoints, without dialling; `local` is this machine's own pool
    #[command(after_help = "Example:\n  ttypool endpoint list --json")]
    List,
    /// Dial an endpoint, and say how it answers
    #[command(after_help = "Example:\n  ttypool endpoint test box")]
    Test {
        /// The endpoint's name
        id: EndpointId,
    },
    /// Put this version of ttypool on an endpoint, and restart its daemon. Its terminals keep running
    #[command(after_help = "Example:\n  ttypool endpoint upgrade box --install")]
    Upgrade {
        /// The endpoint's name
        id: EndpointId,
        #[command(flatten)]
        install: Install,
    },
    /// Forget an endpoint. Its terminals keep running
    #[command(after_help = "Example:\n  ttypool endpoint remove box")]
    Remove {
        /// The endpoint's name
        id: EndpointId,
    },
    /// Reach a port of its loopback at this machine's, across reconnects and restarts
    #[command(
        after_help = "Examples:\n  ttypool endpoint forward box 3000\n  ttypool endpoint forward box 80:8080 --remove"
    )]
    Forward {
        /// The endpoint's name
        id: EndpointId,
        /// The port there, and the one here if that differs
        #[arg(value_name = "PORT[:LOCAL]", value_parser = ports)]
        forward: Forward,
        /// Stop forwarding it
        #[arg(long)]
        remove: bool,
    },
    /// Be the far end of a link, on standard input and output. Another machine's daemon runs this
    #[command(after_help = "Example:\n  ssh box ttypool endpoint serve")]
    Serve,
}

#[derive(clap::Subcommand)]
pub enum Add {
    /// Through the system's ssh, with your own config, agent and known hosts
    #[command(
        after_help = "Example:\n  ttypool endpoint add ssh box --host box --ssh-option ProxyJump=gate"
    )]
    Ssh {
        /// The name by which targets will know the endpoint
        id: EndpointId,
        /// The host, as you would give it to ssh
        #[arg(long)]
        host: String,
        /// The port, as for ssh -p
        #[arg(long)]
        port: Option<NonZeroU16>,
        /// The user, as for ssh -l
        #[arg(long)]
        user: Option<String>,
        /// The key file, as for ssh -i
        #[arg(long, value_name = "FILE")]
        identity: Option<PathBuf>,
        /// An option, as for ssh -o; repeat for more
        #[arg(long = "ssh-option", value_name = "OPTION")]
        options: Vec<String>,
        /// What the shell there runs in place of `ttypool`
        #[arg(long, value_name = "COMMAND")]
        remote_command: Option<String>,
        #[command(flatten)]
        install: Install,
    },
    /// Through any command that runs a program elsewhere with its input and output piped
    #[command(after_help = "\
Examples:
  ttypool endpoint add exec pod -- kubectl exec -i web-0 --
  ttypool endpoint add exec dev -- docker exec -i dev")]
    Exec {
        /// The name by which targets will know the endpoint
        id: EndpointId,
        /// The words to append in place of `ttypool`
        #[arg(long, value_name = "COMMAND")]
        remote_command: Option<String>,
        #[command(flatten)]
        install: Install,
        /// The command, to which ours is appended
        #[arg(last = true, required = true, value_name = "CMD")]
        command: Vec<String>,
    },
}

fn ports(text: &str) -> Result<Forward, &'static str> {
    let (remote, local) = text.split_once(':').unwrap_or((text, text));
    let port = |text: &str| {
        text.parse()
            .map(NonZeroU16::get)
            .map_err(|_| "write a port from 1 to 65535, or two with a colon")
    };
    Ok(Forward { remote_port: port(remote)?, local_port: port(local)? })
}

/// Makes a path absolute, since the daemon runs the route from `/`.
fn absolute(path: PathBuf) -> String {
    let path =
        if path.starts_with("~") { path } else { std::path::absolute(&path).unwrap_or(path) };
    path.to_string_lossy().into_owned()
}

impl Add {
    fn route(self) -> Result<(EndpointId, Route, Install), Error> {
        Ok(match self {
            Self::Ssh { id, host, port, user, identity, options, remote_command, install } => {
                let options = options
                    .iter()
                    .map(|option| option.trim_start_matches("-o").trim().to_owned())
                    .collect();
                (
                    id,
                    Route::Ssh {
                        host,
                        port: port.map(NonZeroU16::get),
                        user,
                        identity: identity.map(absolute),
                        options,
                        remote_command,
                    },
                    install,
                )
            }
            Self::Exec { remote_command: Some(line), .. } if shlex::split(&line).is_none() => {
                return Err(Error::usage("a quote in --remote-command is not closed"));
            }
            Self::Exec { id, remote_command, mut command, install } => {
                command
                    .iter_mut()
                    .take(1)
                    .filter(|program| program.contains('/'))
                    .for_each(|program| *program = absolute(program.as_str().into()));
                (id, Route::Exec { command, remote_command }, install)
            }
        })
    }
}

fn address(route: &Route) -> String {
    match route {
        Route::Ssh { host, port, user, .. } => {
            let user = user.as_ref().map(|user| format!("{user}@"));
            let port = port.map(|port| format!(":{port}"));
            format!("{}{host}{}", user.unwrap_or_default(), port.unwrap_or_default())
        }
        Route::Exec { command, .. } => describe::command(command),
    }
}

fn list(client: &Client, out: &Output) -> Outcome {
    let endpoints = client.call(ListEndpoints {})?;
    let state = client.places.state.to_string_lossy();
    let mut items = vec![
        json!({"id": LOCAL, "type": LOCAL, "address": state, "state": Reach::Reachable, "forwards": [], "default": true}),
    ];
    let mut table = Table::default();
    table.heading(["ID", "TYPE", "STATE", "ADDRESS"]);
    table.push([
        (LOCAL, Tint::Plain),
        (LOCAL, Tint::Plain),
        ("reachable", Tint::Green),
        (&state, Tint::Plain),
    ]);
    for endpoint @ Endpoint { id, route, state, problem, forwards } in &endpoints {
        let mut item = json!(endpoint);
        item["address"] = address(route).into();
        item["default"] = false.into();
        let [kind, reach] = ["type", "state"].map(|key| item[key].as_str().unwrap_or_default());
        let tint = if problem.is_some() {
            Tint::Red
        } else if *state == Reach::Reachable {
            Tint::Green
        } else {
            Tint::Plain
        };
        table.push([
            (&**id, Tint::Plain),
            (kind, Tint::Plain),
            (reach, tint),
            (&address(route), Tint::Plain),
        ]);
        let notes = forwards.iter().map(|forward| {
            format!("port {} is at 127.0.0.1:{}", forward.remote_port, forward.local_port)
        });
        notes
            .chain(problem.clone())
            .for_each(|note| table.push(["", "", "", &note].map(|cell| (cell, Tint::Dim))));
        items.push(item);
    }
    out.result("endpoint_list", json!({"items": items}), || table.render(out))
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        let origin = ttypool_client::origin();
        match self {
            Self::Serve => Ok(ttypool_link::serve(&client.places).map(|()| 0)?),
            Self::List => list(&client, out),
            Self::Add(add) => {
                let (id, route, install) = add.route()?;
                let added = client.call(AddEndpoint { id: id.clone(), route, origin })?;
                let installed =
                    install.is_possible(out).then(|| install.run(&id, &added.route, false, out));
                match installed {
                    Some(Ok(Some(path))) => out.note(format!("ttypool is now at {path} on {id}")),
                    // The same command can then be given again.
                    Some(Err(error)) if install.is_agreed() => {
                        return Err(client
                            .call(RemoveEndpoint { id })
                            .err()
                            .unwrap_or(error)
                            .into());
                    }
                    Some(Err(error)) => out.note(error.with_next_step()),
                    _ => {}
                }
                out.note(format!("`ttypool endpoint test {}` dials it", added.id));
                out.result("endpoint_added", &added, || lines([&added.id]))
            }
            Self::Upgrade { id, install } => {
                let endpoint = client.call(ListEndpoints {})?.into_iter().find(|own| own.id == id);
                let endpoint = endpoint.ok_or_else(|| {
                    Error::new(Code::NotFound, format!("there is no other machine {:?}", &*id))
                        .hint("`ttypool endpoint list` shows them")
                })?;
                let path = install.run(&id, &endpoint.route, true, out)?;
                let Tested { version, .. } =
                    client.call(TestEndpoint { id: id.clone(), origin })?;
                let summary = format!(
                    "{id} {} ttypool {version}",
                    if path.is_some() { "now has" } else { "already has" }
                );
                let fields = json!({"id": id, "version": version, "installed": path.is_some()});
                out.result("endpoint_upgraded", fields, || lines([summary]))
            }
            Self::Remove { id } => {
                client.call(RemoveEndpoint { id: id.clone() })?;
                out.result("endpoint_removed", json!({"id": id}), || lines([&id]))
            }
            Self::Test { id } => {
                let Tested { version, terminals, round_trip_ms } =
                    client.call(TestEndpoint { id: id.clone(), origin })?;
                let fields = json!({"id": id, "state": Reach::Reachable, "version": version, "terminals": terminals, "round_trip_ms": round_trip_ms});
                let summary = format!(
                    "{id} is reachable: ttypool {version}, {}, {round_trip_ms} ms there and back",
                    counted(terminals, "terminal")
                );
                out.result("endpoint_test", fields, || lines([summary]))
            }
            Self::Forward { id, forward, remove } => {
                let endpoint = client.call(SetForward { id, forward, is_on: !remove })?;
                out.result("endpoint_forward", &endpoint, || {
                    lines((!remove).then(|| format!("127.0.0.1:{}", forward.local_port)))
                })
            }
        }
    }
}
