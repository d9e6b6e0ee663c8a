//! The daemon as a systemd user unit or a launchd agent.

use std::path::{Path, PathBuf};
use std::process::Command;

use ttypool_config::Places;
use ttypool_protocol::{Error, Result};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

pub struct Service {
    pub path: PathBuf,
    pub text: String,
    pub enable: Vec<Vec<String>>,
    pub start: Vec<String>,
    pub disable: Vec<String>,
}

/// What both kinds of file say.
struct Job {
    name: String,
    binary: String,
    log: String,
    variables: Vec<(&'static str, String)>,
}

fn line(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

fn writable(text: &std::ffi::OsStr) -> Result<String> {
    text.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned).ok_or_else(
        || {
            Error::usage(format!("{text:?} cannot be written into a service's file"))
                .hint("use a path of plain UTF-8 text")
        },
    )
}

impl Service {
    pub fn of(manager: Option<Manager>, places: &Places) -> Result<Self> {
        let binary = ttypool_os::process::installed_executable()
            .map_err(|error| Error::failed("find this binary", error))?;
        let state = writable(places.state.as_os_str())?;
        let is_separate = *places == Places::in_directory(&places.state);
        let suffix =
            is_separate.then(|| format!("-{:08x}", ttypool_config::fnv1a(state.as_bytes()) as u32));
        // The daemon runs ssh, git and an endpoint's command.
        let variables = places
            .variables()
            .into_iter()
            .chain(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let job = Job {
            name: format!("ttypool{}", suffix.unwrap_or_default()),
            binary: writable(binary.as_os_str())?,
            log: writable(places.log().as_os_str())?,
            variables: variables
                .map(|(name, value)| Ok((name, writable(&value)?)))
                .collect::<Result<_>>()?,
        };
        let home = crate::skills::home()?;
        Ok(
            match manager.unwrap_or(if cfg!(target_os = "macos") {
                Manager::Launchd
            } else {
                Manager::Systemd
            }) {
                Manager::Systemd => job.for_systemd(&home),
                Manager::Launchd => job.for_launchd(&home),
            },
        )
    }
}

impl Job {
    fn for_systemd(&self, home: &Path) -> Service {
        let plain = |text: &str| text.replace('%', "%%");
        let quoted =
            |text: &str| format!("\"{}\"", plain(text).replace('\\', "\\\\").replace('"', "\\\""));
        let variables = self
            .variables
            .iter()
            .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))));
        let binary = quoted(&self.binary);
        let log = plain(&self.log);
        let variables = variables.collect::<String>();
        let text = format!(
            "[Unit]\nDescription=ttypool daemon\nStartLimitIntervalSec=0\n\n\
             [Service]\nType=exec\nExecStart={binary} daemon run\n{variables}StandardError=append:{log}\n\
             Restart=on-failure\nRestartSec=1\n# Another daemon holds the pool.\nRestartPreventExitStatus=5\n\
             # Terminals stay in this unit's cgroup, and must outlive the daemon.\n\
             KillMode=process\nOOMPolicy=continue\nTasksMax=infinity\n\n\
             [Install]\nWantedBy=default.target\n"
        );
        let config = std::env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute());
        let unit = format!("{}.service", self.name);
        let systemctl = |verb| line(&["systemctl", "--user", verb, &unit]);
        Service {
            path: config.unwrap_or_else(|| home.join(".config")).join("systemd/user").join(&unit),
            text,
            enable: vec![
                line(&["systemctl", "--user", "daemon-reload"]),
                systemctl("enable"),
                line(&["loginctl", "enable-linger"]),
            ],
            start: systemctl("start"),
            disable: systemctl("disable"),
        }
    }

    fn for_launchd(&self, home: &Path) -> Service {
        let string = |text: &str| {
            format!(
                "<string>{}</string>",
                text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
            )
        };
        let variables: String = self
            .variables
            .iter()
            .map(|(name, value)| format!("<key>{name}</key>{}", string(value)))
            .collect();
        let user = ttypool_os::files::user_id();
        let domain =
            |is_background| format!("{}/{user}", if is_background { "user" } else { "gui" });
        // Only the desktop's session can open the Keychain, where agents keep their logins. A Mac
        // that is used over SSH alone has no such session.
        let desktop = Command::new("launchctl").args(["print", &domain(false)]).output();
        let is_background = !desktop.is_ok_and(|desktop| desktop.status.success());
        let entries = [
            ("Label", string(&self.name)),
            (
                "ProgramArguments",
                format!("<array>{}</array>", [&self.binary, "daemon", "run"].map(string).concat()),
            ),
            ("EnvironmentVariables", format!("<dict>{variables}</dict>")),
            ("StandardErrorPath", string(&self.log)),
            ("RunAtLoad", "<true/>".to_owned()),
            ("KeepAlive", "<dict><key>SuccessfulExit</key><false/></dict>".to_owned()),
            ("AbandonProcessGroup", "<true/>".to_owned()),
            ("LimitLoadToSessionType", string(if is_background { "Background" } else { "Aqua" })),
        ];
        let entries = entries.map(|(key, value)| format!("  <key>{key}</key>{value}\n")).concat();
        let path = home.join(format!("Library/LaunchAgents/{}.plist", self.name));
        let was_background =
            std::fs::read_to_string(&path).is_ok_and(|old| old.contains(&string("Background")));
        let target = |is_background| format!("{}/{}", domain(is_background), self.name);
        Service {
            text: format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n{entries}</dict></plist>\n"
            ),
            enable: vec![line(&[
                "launchctl",
                "bootstrap",
                &domain(is_background),
                &path.to_string_lossy(),
            ])],
            start: line(&["launchctl", "kickstart", &target(is_background)]),
            disable: line(&["launchctl", "bootout", &target(was_background)]),
            path,
        }
    }
}
