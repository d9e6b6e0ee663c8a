//! Other machines, through a real OpenSSH server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::Value;
use ttypool_test_sshd::Sshd;

use super::peers::{Multiplexer, Tmux, Ttypool};
use super::workloads::Kind;
use super::{Bench, CALLS, LINES, medians, verdict};
use crate::{Result, output};

const ENDPOINTS: usize = 20;
const FLOOD_BYTES: usize = 50_000_000;

fn words(command: &Command) -> String {
    let all = [command.get_program()].into_iter().chain(command.get_args());
    all.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

impl Bench {
    pub(super) fn remote(&self) -> Result<()> {
        let directory = tempfile::tempdir()?;
        let sshd = Sshd::start(directory.path(), directory.path(), &[])?;
        let fars =
            (0..ENDPOINTS).map(|_| Ttypool::start(&self.ttypool)).collect::<Result<Vec<_>>>()?;
        let (near, tmux) = (Ttypool::start(&self.ttypool)?, Tmux::start(&self.tmux, LINES as u32)?);
        let config = sshd.client_config();
        for (index, far) in fars.iter().enumerate() {
            let remote =
                format!("TTYPOOL_HOME={} {}", far.home().display(), self.ttypool.display());
            let mut add = near.command(&[
                "endpoint",
                "add",
                "exec",
                &format!("e{index}"),
                "--remote-command",
                "",
                "--",
            ]);
            output(add.args(["ssh", "-F"]).arg(&config).args(["box", &remote]))?;
            near.run(&["endpoint", "test", &format!("e{index}")])?;
        }
        let file = self.file(Kind::Plain.generate(|_, lines| lines == LINES))?;
        fars[0].print_and_hold("t", &file)?;
        tmux.print_and_hold("t", &file)?;
        let shared = [
            "ControlMaster=auto",
            "ControlPersist=5",
            &format!("ControlPath={}/shared", directory.path().display()),
        ]
        .map(|option| format!("-o{option}"));
        let capture = words(&tmux.command(&["capture-pane", "-p", "-J", "-S", "-160", "-t", "t"]));
        let over_ssh = || {
            output(Command::new("ssh").arg("-F").arg(&config).args(&shared).args(["box", &capture]))
                .map(drop)
        };
        let ask = |line: &str| near.run(&line.split(' ').collect::<Vec<_>>()).map(drop);
        let [ours, theirs] = medians(CALLS, [&|_| ask("terminal capture e0:t"), &|_| over_ssh()])?
            .map(|seconds| seconds * 1000.0);
        println!(
            "\n| Other machines | ttypool | Against | Ratio | Target |\n|---|---|---|---|---|"
        );
        println!(
            "| capture, against `ssh HOST tmux capture-pane` | {ours:.2} ms | {theirs:.2} ms | {:.2} | {} |",
            ours / theirs,
            verdict("1", ours < theirs)
        );

        for delay in [0, 20] {
            sshd.delay(delay);
            let [all, one] =
                medians(CALLS / 5, [&|_| ask("ls --all-endpoints"), &|_| ask("ls --endpoint e0")])?
                    .map(|seconds| seconds * 1000.0);
            let target = verdict("2", all <= 2.0 * one);
            println!(
                "| list of {ENDPOINTS} at {delay} ms away, against the slowest | {all:.2} ms | {one:.2} ms | {:.2} | {target} |",
                all / one
            );
        }
        sshd.delay(0);
        let (watched, printed) =
            (self.watch_flood(&near, &fars[0])? as f64 / 1e6, FLOOD_BYTES as f64 / 1e6);
        println!(
            "| a phone's share of a remote flood | {watched:.2} MB | {printed} MB | {:.3} | none |",
            watched / printed
        );
        Ok(())
    }

    /// The bytes that a phone gets while it watches.
    fn watch_flood(&self, near: &Ttypool, far: &Ttypool) -> Result<u64> {
        near.run(&["config", "set", "remote.listen", "127.0.0.1:0"])?;
        near.run(&["config", "set", "remote.tls", "false"])?;
        near.run(&["daemon", "restart"])?;
        // Only the person may pair, so the command gets a terminal for its input.
        let terminal = std::fs::File::options().read(true).write(true).open("/dev/ptmx")?;
        let mut pair = near.command(&["pair", "create", "--json"]);
        let pairing: Value = serde_json::from_slice(&pair.stdin(terminal).output()?.stdout)?;
        let host = pairing["url"]
            .as_str()
            .and_then(|url| url.split('/').nth(2))
            .ok_or("pair create gave no link")?;
        let post = |path: &str, cookie: &str, body: String| -> Result<_> {
            let (mut stream, length) = (TcpStream::connect(host)?, body.len());
            write!(
                stream,
                "POST {path} HTTP/1.0\r\nHost: {host}\r\nOrigin: http://{host}\r\nCookie: {cookie}\r\nContent-Length: {length}\r\n\r\n{body}"
            )?;
            Ok(BufReader::new(stream))
        };
        let mut head =
            post("/pair", "", pairing.to_string())?.lines().map_while(std::io::Result::ok);
        let cookie = head
            .find_map(|line| Some(line.strip_prefix("set-cookie: ")?.to_owned()))
            .ok_or("pairing failed")?;
        let file = self.file(Kind::Plain.generate(|bytes, _| bytes >= FLOOD_BYTES))?;
        output(
            far.command(&["new", "--name", "flood", "--", "sh", "-c", "read _; cat \"$0\""])
                .arg(file),
        )?;
        let mut feed = post("/api/screen", &cookie, r#"{"target":"e0:flood"}"#.to_owned())?;
        feed.by_ref()
            .lines()
            .map_while(std::io::Result::ok)
            .find(|line| line.contains("rows"))
            .ok_or("no screen came")?;
        far.run(&["terminal", "send", "flood", "--enter"])?;
        Ok(std::io::copy(&mut feed, &mut std::io::sink())?)
    }
}
