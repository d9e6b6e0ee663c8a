//! An agent sleeps and wakes with its memory while daemons are killed, and is then forked.

use std::io::Read;
use std::time::Instant;

use ttypool_mock_model::Step;
use ttypool_os::process;
use ttypool_os::pty::Pty;
use ttypool_protocol::screen::Size;

use crate::bench::peers::processes_of;
use crate::bench::{medians, pss, verdict};
use crate::live::handle::Live;
use crate::live::session::AGENT;
use crate::{Result, output};

const FIRST: &str = "The password is marzipan";
const SESSIONS: usize = 100;

fn put_to_sleep(live: &Live, name: &str) -> Result<()> {
    // An agent may go on drawing for a moment after its turn.
    live.until("it sleeps", || Ok(live.ttypool(&["session", "sleep", name])?.code == 0))
}

pub fn run(live: &Live) -> Result<()> {
    let commit =
        "git -c user.name=Pat -c user.email=pat@example.org commit -qm Begin --allow-empty";
    output(live.sandbox.command("sh").args(["-c", commit]))?;
    live.open(&[])?;
    live.converse(FIRST)?;

    live.check("sleep");
    let item = || {
        Ok::<_, Box<dyn std::error::Error>>(
            live.succeed(&["terminal", "show", AGENT])?["item"].take(),
        )
    };
    let pid = item()?["pid"].as_u64().ok_or("it has no process")?;
    put_to_sleep(live, AGENT)?;
    live.kill_daemon()?;
    ensure!(item()?["asleep"] == true, "it is {}", item()?);
    ensure!(!process::pids().contains(&pid.try_into()?), "its process lives");
    ensure!(live.screen(AGENT)?.contains("This is reply"), "its screen has gone");

    live.check("wake");
    live.remembers(AGENT, "What is it?", FIRST)?;

    live.check("a daemon dies during a wake");
    put_to_sleep(live, AGENT)?;
    live.model.on("Once more", [Step::reply("Marzipan.")]);
    live.ttypool(&["session", "send", AGENT, "Once more", "--id=again", "--timeout=200ms"])?;
    live.kill_daemon()?;
    live.session("send", &[AGENT, "Once more", "--id=again", "--wait"])?
        .completes_with("Marzipan.")?;
    live.expect_prompts_from(0, &[FIRST, "What is it?", "Once more"])?;

    live.check("fork");
    let fork = live.past_trust(live.session("fork", &[AGENT, "--name=fork", "--worktree"])?)?;
    live.session("wait", &[&fork])?;
    live.remembers(&fork, "Take the other way", FIRST)?;
    live.remembers(AGENT, "Keep to this way", FIRST)?;
    let told = live.model.record().last_prompt_request;
    ensure!(!told.contains("Take the other way"), "the original has the fork's turn");
    Ok(())
}

/// Resumes Claude Code with no pool, until it shows `last_reply`.
fn resume_on_bare_pty(live: &Live, id: &str, last_reply: &str) -> Result<std::process::Child> {
    let mut pty = Pty::open(Size { cols: 120, rows: 40 })?;
    let mut command = live.sandbox.command("claude");
    command.args(["--resume", id]);
    let child = pty.spawn(command, &Default::default())?;
    pty.release_slave();
    let (mut shown, mut buffer) = (Vec::new(), [0; 16 << 10]);
    while !String::from_utf8_lossy(&shown).contains(last_reply) {
        let count = pty.master().read(&mut buffer)?;
        shown.extend(&buffer[..count]);
    }
    Ok(child)
}

pub fn measure(live: &Live) -> Result<()> {
    let start = Instant::now();
    for name in (0..SESSIONS).map(|number| format!("s{number}")) {
        live.session("open", &[".", "--name", &name, "--template", live.agent])?.exits(0)?;
        live.model.on(FIRST, [Step::reply("Remembered")]);
        live.session("send", &[&name, FIRST, "--wait"])?.exits(0)?;
        put_to_sleep(live, &name)?;
    }
    println!("{SESSIONS} sessions took {:.0?}", start.elapsed());
    let root = live.sandbox.root.path().canonicalize()?;
    // A keeper gives back its memory after some seconds of quiet.
    std::thread::sleep(std::time::Duration::from_secs(12));
    let size = pss(&processes_of(&root.join("bin/ttypool"), &root.join("home")))?;
    println!(
        "| {SESSIONS} sessions asleep | {size:.1} MiB | {} |",
        verdict("100 MiB", size < 100.0)
    );

    let ids = live.succeed(&["ls"])?["items"].take();
    let started = std::cell::RefCell::new(Vec::<std::process::Child>::new());
    let settle = |_| {
        for mut child in started.take() {
            child.kill()?;
            child.wait()?;
        }
        let awake = live.succeed(&["ls"])?["items"].take();
        let awake = awake.as_array().into_iter().flatten().filter(|own| own["asleep"] == false);
        awake
            .into_iter()
            .try_for_each(|own| put_to_sleep(live, own["target"].as_str().unwrap_or_default()))
    };
    let wake = |round| live.session("wake", &[&format!("s{round}")])?.exits(0).map(drop);
    let resume = |round: usize| {
        let id = ids[SESSIONS - 1 - round]["agent"]["session_id"].as_str().ok_or("it has no id")?;
        resume_on_bare_pty(live, id, "Remembered").map(|child| started.borrow_mut().push(child))
    };
    let [ours, _, own, _] = medians(11, [&wake, &settle, &resume, &settle])?.map(|own| own * 1e3);
    let target = verdict("200 ms more", ours - own < 200.0);
    println!("| Waking | {ours:.0} ms | its own resume: {own:.0} ms | {target} |");
    Ok(())
}
