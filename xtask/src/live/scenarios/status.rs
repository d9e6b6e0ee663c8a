//! Four turns at a person's pace, recorded and labelled for `cargo xtask accuracy`. The labels come
//! from the keys and from the model's words on the screen, and never from a rule.

use std::path::Path;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use ttypool_mock_model::Step;
use ttypool_protocol::journal::{Entry, Fact};
use ttypool_status::recording::{Line, RecordedScreen};

use crate::Result;
use crate::accuracy::{Label, report};
use crate::live::handle::Live;
use crate::live::install::Package;
use crate::live::session::{AGENT, YES};

/// Each state lasts at least this long, so that a wrong status is not within the tolerance.
const PAUSE: Duration = Duration::from_secs(3);
/// It is longer than an agent with no sign of work counts as running.
const THINKING: Duration = Duration::from_secs(6);
const PROMPTS: [&str; 4] = ["think first", "make a file", "tell a story", "one more"];

/// How the recording shows that a state has begun.
enum Cue {
    /// It is the last key that was sent in this span.
    Key(Timestamp, Timestamp),
    /// The screen has come to show this text.
    Text(&'static str),
    /// The screen has come to offer a way to say yes.
    Choice,
}

type Cues = Vec<(Cue, &'static str)>;

pub fn run(live: &Live) -> Result<()> {
    live.set_up()?;
    live.open(&[])?;
    live.check("record");
    let file = live.sandbox.root.path().join("report.jsonl");
    let mut report = live.sandbox.command("ttypool");
    report.args(["session", "report", AGENT, "--keep-text", "--for=10m", "-o"]).arg(&file);
    let mut recorder = report.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut cues = Cues::new();
    let driven = live
        .until("the recording has begun", || Ok(file.metadata().is_ok_and(|own| own.len() > 0)))
        .and_then(|()| drive(live, &mut cues));
    // What the agent does after a failed step has no label.
    let end = driven.is_ok().then(Timestamp::now);
    recorder.kill()?;
    recorder.wait()?;
    // What went wrong in a run that has failed must be scored too.
    let saved = live.setup.recordings.as_ref().map(|dir| save(live, &file, &cues, end, dir));
    driven.and(saved.unwrap_or(Ok(())))
}

fn drive(live: &Live, cues: &mut Cues) -> Result<()> {
    let [think, make, tell, more] = PROMPTS;
    let type_keys = |cues: &mut Cues, state, keys: &dyn Fn() -> Result<()>| {
        sleep(PAUSE);
        let began = Timestamp::now();
        keys().map(|()| cues.push((Cue::Key(began, Timestamp::now()), state)))
    };
    let end_with = |cues: &mut Cues, word| {
        cues.push((Cue::Text(word), "idle"));
        live.until("the reply is on the screen", || Ok(live.screen(AGENT)?.contains(word)))
    };

    live.check("a slow reply");
    let reply = format!("{}Quince.", "Some words.\n\n".repeat(8));
    live.model.on(think, [Step::reply_slowly(reply, PAUSE).after(THINKING)]);
    type_keys(cues, "running", &|| live.begin(think))?;
    end_with(cues, "Quince")?;

    live.check("approval");
    let command = live.needing_approval("touch made.txt && sleep 3");
    live.model.on(make, [Step::shell(command).after(PAUSE), Step::reply("Medlar.")]);
    type_keys(cues, "running", &|| live.begin(make))?;
    let is_made = || live.sandbox.project.join("made.txt").exists();
    let waited = live.session("wait", &[AGENT])?;
    if waited.code == 0 && is_made() {
        live.skip("this release asks about no command");
    } else {
        cues.push((Cue::Choice, "needs_input"));
        waited.exits(3)?;

        live.check("prompt at a dialog");
        sleep(PAUSE / 3);
        let refused = live.send("yes, 1, go ahead")?.exits(3)?;
        ensure!(refused["prompt"]["delivery"] == "not-sent", "the prompt is {}", refused["prompt"]);
        ensure!(!is_made(), "the prompt approved the command");

        live.check("approve");
        type_keys(cues, "running", &|| live.answer(&refused, YES).map(drop))?;
    }
    end_with(cues, "Medlar")?;

    live.check("interrupt");
    // Gemini stops a model that repeats itself.
    let story: String = (1..=600).map(|part| format!("Part {}.\n\n", part * 7919)).collect();
    live.model.on(tell, [Step::reply_slowly(story, 40 * PAUSE)]);
    type_keys(cues, "running", &|| live.begin(tell))?;
    type_keys(cues, "idle", &|| live.succeed(&["session", "interrupt", AGENT]).map(drop))?;

    live.check("prompt after an interrupt");
    live.model.on(more, [Step::reply("Damson.").after(PAUSE)]);
    type_keys(cues, "running", &|| live.begin(more))?;
    end_with(cues, "Damson")?;
    sleep(PAUSE);

    live.check("each prompt once");
    live.expect_prompts_from(0, &PROMPTS)
}

/// The time of each screen, with its text in lower case.
fn screens(lines: &[Line]) -> Vec<(Timestamp, String)> {
    let mut screen = RecordedScreen::default();
    let shown = |line: &Line| {
        let Line::Screen { at, size, rows } = line else { return None };
        screen.apply(*size, rows.clone());
        Some((*at, screen.0.iter().map(|row| row.text().to_lowercase() + "\n").collect()))
    };
    lines.iter().filter_map(shown).collect()
}

/// The labels end before the first cue that the recording lacks.
fn label(lines: &[Line], cues: &Cues, end: Option<Timestamp>) -> Result<Vec<Label>> {
    let (start, screens) = (report::start(lines)?, screens(lines));
    let keys = lines.iter().filter_map(|line| match line {
        Line::Entry(Entry { at, fact: Fact::Write { .. }, .. }) => Some(*at),
        _ => None,
    });
    let mut changes = vec![(start, "idle")];
    let mut latest = start;
    for (cue, state) in cues {
        let (before, after) = screens.split_at(screens.partition_point(|(at, _)| *at <= latest));
        let first_with = |holds: &dyn Fn(&str) -> bool| {
            after.iter().find(|(_, text)| holds(text)).map(|(at, _)| *at)
        };
        let found = match cue {
            Cue::Key(from, to) => keys.clone().rfind(|at| (from..=to).contains(&at)),
            Cue::Text(word) => first_with(&|text| text.contains(&word.to_lowercase())),
            Cue::Choice => {
                let earlier = before.last().map_or("", |(_, text)| text);
                let has_more =
                    |text: &str, word| text.matches(word).count() > earlier.matches(word).count();
                first_with(&|text| {
                    ["yes", "allow", "approve"].iter().any(|word| has_more(text, *word))
                })
            }
        };
        let Some(at) = found else { break };
        changes.push((at, state));
        latest = at;
    }
    ensure!(end.is_none() || changes.len() > cues.len(), "the recording lacks a key or a text");
    changes.push((end.unwrap_or(latest + PAUSE), "exited"));
    let seconds = |at: Timestamp| at.duration_since(start).as_millis() as f64 / 1000.0;
    let label = |(at, state): (_, &str)| Label { t: seconds(at), state: state.into(), kind: None };
    Ok(changes.into_iter().map(label).collect())
}

fn save(live: &Live, file: &Path, cues: &Cues, end: Option<Timestamp>, dir: &Path) -> Result<()> {
    let recording = std::fs::read_to_string(file)?;
    let labels = label(&report::parse(&recording)?, cues, end)?;
    let pinned = || Package::of(live.agent).map_or("built-in".to_owned(), |own| own.pinned);
    let (dir, name) = (dir.join(live.agent), live.setup.release.clone().unwrap_or_else(pinned));
    std::fs::create_dir_all(&dir)?;
    let compressed = zstd::encode_all(recording.as_bytes(), 19)?;
    std::fs::write(dir.join(format!("{name}.jsonl.zst")), compressed)?;
    Ok(std::fs::write(dir.join(format!("{name}.truth.json")), serde_json::to_string(&labels)?)?)
}
