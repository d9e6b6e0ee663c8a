//! Scores agent status against labelled recordings. Beside `DIR/PROGRAM/NAME.truth.json` is either
//! `NAME.jsonl` from `session report`, or `NAME.cast` and, if any fired, `NAME.hooks.jsonl`.

mod replay;
pub mod report;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ttypool_protocol::agent::Status;
use ttypool_status::Agents;

pub use self::replay::Label;
use self::replay::{Sample, TICK};
use crate::Result;

/// Near a change, the label on either side of it is right.
const TOLERANCE: f64 = 0.5;
const QUESTION_LIMIT: f64 = 1.0;
/// Scenarios whose labels are rough.
const LEFT_OUT: [&str; 3] = ["teams-", "early", "argv"];

#[derive(clap::Args)]
pub struct Options {
    directory: PathBuf,
    /// Print the screen at the start of each stretch that is wrong
    #[arg(long)]
    screens: bool,
    /// Give a row to each recording, in place of each program
    #[arg(long)]
    each: bool,
}

impl Options {
    pub fn for_each_in(directory: PathBuf) -> Self {
        Self { directory, screens: false, each: true }
    }
}

#[derive(Default)]
struct Score {
    recordings: usize,
    samples: usize,
    right: usize,
    falsely_idle: usize,
    questions: usize,
    questions_seen: usize,
    /// Each with the screen at its start.
    wrong_stretches: Vec<(String, String)>,
}

fn agrees(label: &Label, status: Option<Status>) -> bool {
    matches!(
        (label.state.as_str(), status),
        ("starting", None | Some(Status::Starting | Status::Unknown))
            | ("idle", Some(Status::Idle))
            | ("running", Some(Status::Running))
            | ("needs_input", Some(Status::NeedsInput))
            | ("died", Some(Status::UnresolvedStop))
            | ("exited", _)
    )
}

impl Score {
    fn total<'a>(scores: impl Iterator<Item = &'a Self>) -> Self {
        scores.fold(Self::default(), |sum, score| Self {
            recordings: sum.recordings + score.recordings,
            samples: sum.samples + score.samples,
            right: sum.right + score.right,
            falsely_idle: sum.falsely_idle + score.falsely_idle,
            questions: sum.questions + score.questions,
            questions_seen: sum.questions_seen + score.questions_seen,
            ..sum
        })
    }

    fn add(&mut self, name: &str, labels: &[Label], samples: &[Sample]) {
        let status = |sample: &Sample| sample.agent.as_ref().map(|agent| agent.status);
        let index_at = |t: f64| labels.partition_point(|label| label.t <= t).saturating_sub(1);
        let is_right = |sample: &Sample| {
            let near = &labels[index_at(sample.t - TOLERANCE)..=index_at(sample.t + TOLERANCE)];
            near.iter().any(|label| agrees(label, status(sample)))
        };
        self.recordings += 1;
        self.samples += samples.len();
        for stretch in samples.chunk_by(|a, b| (is_right(a), status(a)) == (is_right(b), status(b)))
        {
            let first = &stretch[0];
            if is_right(first) {
                self.right += stretch.len();
                continue;
            }
            let is_busy = |sample: &&Sample| {
                ["running", "needs_input"].contains(&&*labels[index_at(sample.t)].state)
            };
            if status(first) == Some(Status::Idle) {
                self.falsely_idle += stretch.iter().filter(is_busy).count();
            }
            let (said, label) =
                (status(first).map_or("nothing", Status::words), &labels[index_at(first.t)].state);
            let span = stretch.len() as f64 * TICK;
            let line =
                format!("{name}: {said} for {span:.2} s from {:.2} s, labelled {label}", first.t);
            self.wrong_stretches.push((line, first.screen.clone()));
        }
        for question in labels.iter().filter(|label| label.state == "needs_input") {
            let in_time =
                |sample: &&Sample| (-TOLERANCE..=QUESTION_LIMIT).contains(&(sample.t - question.t));
            self.questions += 1;
            self.questions_seen +=
                usize::from(samples.iter().filter(in_time).any(|s| agrees(question, status(s))));
        }
    }
}

fn sorted_entries(directory: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries =
        std::fs::read_dir(directory).map_err(|e| format!("{}: {e}", directory.display()))?;
    let named =
        |entry: std::fs::DirEntry| (entry.file_name().to_string_lossy().into_owned(), entry.path());
    Ok(entries.flatten().map(named).collect::<BTreeMap<_, _>>().into_iter().collect())
}

/// For each program or, with `is_each`, each recording: with hooks and without.
fn score(directory: &Path, is_each: bool) -> Result<BTreeMap<String, [Score; 2]>> {
    let (agents, mut scores) = (Agents::bundled(), BTreeMap::<String, [Score; 2]>::new());
    for (program, folder) in
        sorted_entries(directory)?.into_iter().filter(|(_, path)| path.is_dir())
    {
        for (file, path) in sorted_entries(&folder)? {
            let Some(name) = file.strip_suffix(".truth.json") else { continue };
            if LEFT_OUT.iter().any(|rough| name.starts_with(rough)) {
                continue;
            }
            let mut labels: Vec<Label> = serde_json::from_str(&replay::read(&path)?)?;
            // Background work wakes Claude Code, so its turn goes on though its input box is up.
            for label in
                labels.iter_mut().filter(|label| label.kind.as_deref() == Some("background"))
            {
                if program == "claude" {
                    label.state = "running".to_owned();
                }
            }
            let read = |extension: &str| replay::read(&folder.join(format!("{name}.{extension}")));
            let row = if is_each { format!("{program} {name}") } else { program.clone() };
            for (score, has_hooks) in scores.entry(row).or_default().iter_mut().zip([true, false]) {
                let samples = if let Ok(recording) = read("jsonl") {
                    let end = labels.last().map(|last| last.t);
                    report::replay(&agents, &report::parse(&recording)?, has_hooks, end)?
                } else {
                    let hooks = read("hooks.jsonl").ok().filter(|_| has_hooks).unwrap_or_default();
                    replay::replay(&agents, &program, &read("cast")?, &hooks, &labels)?
                };
                let manner = if has_hooks { "hooks" } else { "no hooks" };
                score.add(&format!("{program}/{name} ({manner})"), &labels, &samples);
            }
        }
    }
    Ok(scores)
}

pub fn run(options: &Options) -> Result<()> {
    let scores = score(&options.directory, options.each)?;
    for (line, screen) in scores.values().flatten().flat_map(|score| &score.wrong_stretches) {
        println!("{line}");
        if options.screens {
            println!("{screen}\n");
        }
    }
    println!("\nEach cell is with hooks / without.\n");
    println!("| Program | Recordings | Time right | Questions seen within 1 s | Falsely idle |");
    println!("|---|---|---|---|---|");
    let all = [0, 1].map(|manner| Score::total(scores.values().map(|pair| &pair[manner])));
    for (program, pair) in scores.iter().map(|(row, pair)| (&**row, pair)).chain([("All", &all)]) {
        let both = |cell: fn(&Score) -> String| pair.each_ref().map(cell).join(" / ");
        let right = both(|s| format!("{:.1}%", 100.0 * s.right as f64 / s.samples as f64));
        let questions = both(|s| format!("{} of {}", s.questions_seen, s.questions));
        let idle = both(|s| format!("{:.2} s", s.falsely_idle as f64 * TICK));
        println!("| {program} | {} | {right} | {questions} | {idle} |", pair[0].recordings);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recordings() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings")
    }

    #[test]
    fn every_recorded_agent_is_read_right_with_hooks_and_without() {
        let scores = score(&recordings(), false).unwrap();
        assert_eq!(scores.len(), 15);
        for (score, target) in scores.values().flat_map(|pair| pair.iter().zip([98, 95])) {
            let wrong: Vec<_> = score.wrong_stretches.iter().map(|(line, _)| line).collect();
            assert!(score.right * 100 >= score.samples * target, "{wrong:#?}");
            assert_eq!(
                (score.falsely_idle, score.questions_seen),
                (0, score.questions),
                "{wrong:#?}"
            );
        }
    }

    #[test]
    fn a_redacted_report_gives_the_same_status_as_the_whole_one() {
        let agents = Agents::bundled();
        let redactor = ttypool_status::recording::Redactor::new(None);
        for name in ["cline/3.0.76", "kilo/7.7.7", "pi/0.80.3", "vibe/3.0.2"] {
            let file = recordings().join(format!("{name}.jsonl"));
            let whole = report::parse(&replay::read(&file).unwrap()).unwrap();
            let redacted =
                Vec::from_iter(whole.iter().filter_map(|own| redactor.line(own.clone())));
            assert!(!serde_json::json!(redacted).to_string().contains("Quince"));
            let [whole, redacted] = [whole, redacted].map(|lines| {
                let samples = report::replay(&agents, &lines, true, None).unwrap();
                let mut statuses =
                    Vec::from_iter(samples.into_iter().map(|s| Some(s.agent?.status)));
                statuses.dedup();
                statuses
            });
            assert!(whole.contains(&Some(Status::NeedsInput)), "{name}");
            assert_eq!(whole, redacted, "{name}");
        }
    }

    #[test]
    fn a_dialog_gives_its_question_and_options() {
        let dialogs = [
            (
                "claude/c-approve",
                "approval: Do you want to proceed? $ mkdir -p build && touch build/ok && sleep 3 1 Yes",
            ),
            (
                "claude/a-trust",
                "approval: Trust this folder? 1 No, exit 2 Yes, I trust this folder",
            ),
            (
                "codex/f-question-plan",
                "approval: Implement this plan? 1 Yes, implement this plan 2",
            ),
            (
                "copilot/question",
                "question: Which colour should the button be? 1 Red 2 Blue 3 Other",
            ),
            (
                "gemini/approve",
                "approval: Allow execution of [Shell]? $ touch made.txt && sleep 3 1 Allow once 2",
            ),
            ("kimi/question", "question: Which colour should the button be? 1 Red 2 Blue 3 Other"),
            (
                "opencode/question",
                "question: Which colour should the button be? 1 Red 2 Blue 3 Type",
            ),
            (
                "opencode/approve",
                "approval: Permission required $ touch made.txt && sleep 3 1 Allow once 2 Allow always 3 Reject",
            ),
            ("pi/approve", "approval: Run this command? $ touch made.txt && sleep 3 1 Yes 2 No"),
        ];
        for (name, expected) in dialogs {
            let read = |extension| {
                replay::read(&recordings().join(name).with_extension(extension)).unwrap()
            };
            let labels: Vec<Label> = serde_json::from_str(&read("truth.json")).unwrap();
            let program = name.split('/').next().unwrap();
            let samples =
                replay::replay(&Agents::bundled(), program, &read("cast"), "", &labels).unwrap();
            let in_words = |sample: Sample| {
                let question = sample.agent?.question?;
                let options: String =
                    question.options.iter().map(|o| format!(" {} {}", o.index, o.label)).collect();
                Some(format!("{}: {}{options}", question.kind.words(), question.text?))
            };
            let mut seen: Vec<_> = samples.into_iter().filter_map(in_words).collect();
            seen.dedup();
            assert!(seen.iter().any(|words| words.starts_with(expected)), "{name}: {seen:#?}");
        }
    }
}
