//! `ttypool pair`.

use std::time::Duration;

use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use serde_json::{Value, json};
use ttypool_client::Client;
use ttypool_gateway::phone::{self, Address, Secret};
use ttypool_protocol::ops::{
    self, CreatePairing, Device, Grant, ListDevices, Locate, Revoke, Status,
};
use ttypool_protocol::{Code, Error};

use crate::output::{Outcome, Output, Tint, lines};
use crate::table::Table;

/// Let a phone or a browser see the pool and answer its questions
#[derive(clap::Subcommand)]
#[command(after_help = "\
Example:
  ttypool config set remote.listen 0.0.0.0:47822
  ttypool daemon restart
  ttypool pair create")]
pub enum Command {
    /// Show a QR code and a link, which pair one device, once
    #[command(
        after_help = "Examples:\n  ttypool pair create --name phone\n  ttypool pair create --read-only --terminal build"
    )]
    Create {
        /// What to call the device [default: what its browser says it is]
        #[arg(long)]
        name: Option<String>,
        /// It may watch, but neither type nor answer
        #[arg(long)]
        read_only: bool,
        /// It sees this terminal alone
        #[arg(long, value_name = "TARGET")]
        terminal: Option<String>,
        /// How long the link is good for, up to 10m
        #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = ttypool_config::duration::parse)]
        ttl: Duration,
    },
    /// List the paired devices
    #[command(after_help = "Example:\n  ttypool pair list")]
    List,
    /// Unpair a device, and cut its open connections
    #[command(after_help = "Examples:\n  ttypool pair revoke phone\n  ttypool pair revoke --all")]
    Revoke {
        /// The device's id, or its name if no other device has that name
        #[arg(required_unless_present = "all")]
        device: Option<String>,
        /// Every device, and every link not yet used
        #[arg(long, conflicts_with = "device")]
        all: bool,
    },
}

fn fields(devices: &[Device]) -> Value {
    let item = |Device { id, name, grant, paired_at, push }: &Device| {
        let terminal = grant.terminal.as_ref().map(|terminal| &terminal.target);
        json!({"id": id, "name": name, "read_only": grant.read_only, "terminal": terminal, "paired_at": paired_at, "push": push.is_some()})
    };
    json!({"items": devices.iter().map(item).collect::<Vec<_>>()})
}

fn table(devices: &[Device]) -> Table {
    let mut table = Table::default();
    table.heading(["ID", "NAME", "MAY", "TERMINALS", "PUSH", "PAIRED"]);
    for Device { id, name, grant, paired_at, push } in devices {
        let may = if grant.read_only { "watch" } else { "drive" };
        let terminals = grant.terminal.as_ref().map_or("all", |terminal| &terminal.target);
        let push = if push.is_some() { "on" } else { "off" };
        let paired = format!("{paired_at:.0}");
        table.push([id, name, may, terminals, push, &paired].map(|cell| (cell, Tint::Plain)));
    }
    table
}

fn qr_code(link: &str, out: &Output) -> String {
    let Ok(code) = QrCode::with_error_correction_level(link, EcLevel::L) else {
        return String::new();
    };
    // The code is drawn for light text on a dark background. Where colour is allowed, those colours
    // are set whatever the theme.
    let rows =
        code.render::<Dense1x2>().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
    let (on, off) = if out.has_color() { ("\x1b[38;5;231;48;5;16m", "\x1b[0m") } else { ("", "") };
    rows.lines().map(|row| format!("{on}{row}{off}\n")).collect()
}

fn served_page(client: &Client) -> Result<Address, Error> {
    phone::examine(&client.places, client.call(Status {})?.pid)?.ok_or_else(|| {
        Error::new(Code::Config, "the page for phones is off").hint(
            "run `ttypool config set remote.listen 0.0.0.0:47822`, then `ttypool daemon restart`",
        )
    })
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        match self {
            Self::Create { name, read_only, terminal, ttl } => {
                let Address { url, fingerprint, .. } = served_page(&client)?;
                let terminal = terminal
                    .map(|target| client.call(Locate { target, is_peek: true }))
                    .transpose()?;
                let code = Secret::random()?;
                let grant = Grant { read_only, terminal };
                let expires_at = client.call(CreatePairing {
                    code_hash: code.hash(),
                    name,
                    grant,
                    ttl_ms: ops::millis(ttl),
                })?;
                // A browser sends no fragment, so the code reaches no log and no link preview.
                let link = format!("{url}/pair#{}", code.0);
                let fields = json!({"url": link, "code": code.0, "expires_at": expires_at, "fingerprint": fingerprint});
                out.result("pairing", fields, || qr_code(&link, out) + &lines([&link]))?;
                out.note(format!(
                    "It pairs one device, within {}.",
                    ttypool_config::duration::format(ttl)
                ));
                if let Some(fingerprint) = fingerprint {
                    out.note("The browser will warn of a certificate that ttypool made. Its SHA-256 must be");
                    out.note(fingerprint);
                }
                Ok(0)
            }
            Self::List => {
                let devices = client.call(ListDevices {})?;
                out.result("pair_list", fields(&devices), || table(&devices).render(out))
            }
            Self::Revoke { device, .. } => {
                let revoked = client.call(Revoke { device })?;
                out.result("pair_revoked", fields(&revoked), || {
                    lines(revoked.iter().map(|device| &device.id))
                })
            }
        }
    }
}
