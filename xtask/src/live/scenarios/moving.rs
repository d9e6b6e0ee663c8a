//! A session moves over a real sshd and back, with the link cut and the daemon killed at each step.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::Value;
use ttypool_test_sshd::{Cutter, STEPS_OF_A_MOVE, Sshd};

use crate::live::handle::Live;
use crate::live::sandbox::Sandbox;
use crate::live::session::AGENT;
use crate::{Result, output};

const FIRST: &str = "The password is marzipan";

/// How many terminals of a machine have a session that has not left.
fn sessions_on(machine: &Sandbox) -> Result<usize> {
    let listed: Value =
        serde_json::from_str(&output(machine.command("ttypool").args(["ls", "--json"]))?)?;
    let items = listed["items"].as_array().into_iter().flatten();
    Ok(items.filter(|item| item["tags"]["moved-to"].is_null()).count())
}

pub fn run(live: &Live) -> Result<()> {
    let (near, far) = (&live.sandbox, &live.second_machine()?);
    let (here, there) = (near.root.path(), far.root.path().canonicalize()?);
    let sshd = Sshd::start(
        &there.join("ssh"),
        &there.join("home"),
        &[("TTYPOOL_HOME", &there.join("pool"))],
    )?;
    let cutter = Cutter(here.to_owned());
    let ssh = format!("/usr/bin/ssh -F {} \"$@\"", sshd.client_config().display());
    fs::write(here.join("bin/ssh"), format!("#!/bin/sh\n{}", cutter.script(&ssh)))?;
    fs::set_permissions(here.join("bin/ssh"), fs::Permissions::from_mode(0o755))?;
    let binary = format!("--remote-command={}", there.join("bin/ttypool").display());
    live.succeed(&["endpoint", "add", "ssh", "box", "--host=box", &binary])?;
    let setup = "echo .env > .gitignore; git add -A; git -c user.name=Pat -c user.email=pat@example.org commit -qm Begin
        git checkout -qb side; echo half > work; echo key > .env";
    output(near.command("sh").args(["-ec", setup]))?;
    live.open(&[])?;
    live.converse(FIRST)?;

    let ways = [
        ([AGENT, "box"], [near, far], FIRST, "Are you there?"),
        (["box:agent", "local"], [far, near], "Are you there?", "Are you back?"),
    ];
    for ((arguments, [old, new], earlier, prompt), steps) in ways.into_iter().zip(STEPS_OF_A_MOVE) {
        for step in steps {
            live.check(step);
            cutter.cut_at(step)?;
            let mut moving = near.command("ttypool");
            let mut moving =
                moving.args(["session", "move"]).args(arguments).stdout(Stdio::null()).spawn()?;
            live.until("the cut", || Ok(cutter.has_cut()))?;
            moving.kill().and_then(|()| moving.wait())?;
            live.kill_daemon()?;
            ensure!(sessions_on(new)? + sessions_on(old)? <= 1, "both machines have it");
            cutter.mend()?;
            live.succeed(&["endpoint", "test", "box"])?;
        }
        live.check("the end of a move");
        let moved = live.session("move", &arguments)?;
        let directory = moved.json["directory"].as_str().unwrap_or_default().to_owned();
        let target = live.past_trust(moved)?;
        ensure!(
            (sessions_on(old)?, sessions_on(new)?) == (0, 1),
            "it is not on the new machine alone"
        );
        let files = output(new.command("sh").current_dir(directory).args(["-c", "git status -s"]))?;
        ensure!(files == "?? work\n", "the checkout has {files:?}");
        ensure!(!far.project.join(".env").exists(), "an ignored file has travelled");
        live.remembers(&target, prompt, earlier)?;
    }
    // Its link would start the far daemon again.
    live.succeed(&["endpoint", "remove", "box"]).map(drop)
}
