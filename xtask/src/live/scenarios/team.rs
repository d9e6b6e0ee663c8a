//! Claude Code forms a team of three through the tmux shim, and ends it.

use serde_json::{Value, json};
use ttypool_mock_model::{Step, Turn};

use crate::Result;
use crate::live::handle::{Live, PATIENCE};
use crate::live::session::{AGENT, YES};

const MATES: [&str; 3] = ["alice", "bob", "carol"];
const NEIGHBOUR: &str = "logs";
const LEADS_SHARE: f64 = 0.618;

pub fn run(live: &Live) -> Result<()> {
    live.host_teams()?;
    live.open(&[])?;
    live.succeed(&["pane", "focus", AGENT])?;
    live.succeed(&["pane", "split", "--name", NEIGHBOUR, "--size=20%", "--no-focus", "--", "cat"])?;
    let before = panes(live)?;

    live.check("form the team");
    script_the_work(live);
    live.send("form a team")?.completes_with("The team is at work.")?;

    live.check("layout");
    check_column(&before, &panes(live)?)?;

    live.check("each has its own status");
    live.wait_for_line("alice", "Alice has read it")?;
    live.wait_for_line("carol", "Carol goes on")?;
    live.session("wait", &["alice"])?.exits(0)?;
    for (name, status) in [("alice", "idle"), ("carol", "running")] {
        let item = live.succeed(&["terminal", "show", name])?["item"].take();
        ensure!(item["tags"]["team"] == AGENT, "{name} is tagged {}", item["tags"]);
        ensure!(item["agent"]["status"] == status, "{name} is {}", item["agent"]);
    }

    live.check("an approval in the lead");
    live.session("send", &["bob", "say where you are"])?.exits(0)?;
    live.wait_for_line(AGENT, "where.txt")?;
    let asked = live.session("wait", &[AGENT])?.exits(3)?;
    ensure!(asked["question"]["kind"] == "approval", "the question is {}", asked["question"]);
    live.answer(&asked, YES)?;
    live.wait_for_line("bob", "Bob has written it")?;
    let ran_in = std::fs::read_to_string(live.sandbox.project.join("where.txt"))?;
    let own = live.succeed(&["terminal", "show", "bob"])?["item"]["terminal_id"].take();
    ensure!(own == ran_in.trim(), "bob is {own}, and its command ran in {ran_in}");

    live.check("interrupt a teammate");
    let status = live.succeed(&["session", "interrupt", "carol"])?["status"].take();
    ensure!(status == "idle", "carol is {status}");

    live.check("end the team");
    script_the_end(live);
    live.send("end the team")?.completes_with("They have been told.")?;
    live.ttypool(&[&["terminal", "wait", "--timeout=40"], &MATES[..]].concat())?.exits(0)?;

    live.check("layout restored");
    live.until("the teammates' panes to close", || Ok(panes(live)?.len() == before.len()))?;
    let after = panes(live)?;
    ensure!(after == before, "the panes were {before:?}, and are {after:?}");
    let is_tidy =
        || Ok(!live.succeed(&["terminal", "list"])?.to_string().contains("unresolved-stop"));
    live.until("no teammate to be taken for dead", is_tidy)?;
    live.model.on("is anyone left", [Step::reply("Nobody.")]);
    live.send("is anyone left")?.completes_with("Nobody.")
}

fn script_the_work(live: &Live) {
    let spawn = |name: &str| {
        let prompt = format!("the job of {name}");
        let input = json!({
            "name": name, "description": name, "prompt": prompt, "subagent_type": "general-purpose",
        });
        ("Agent", input)
    };
    let story = "Carol goes on.\n\n".repeat(1000);
    let model = &live.model;
    model.on("form a team", [Step::calls(MATES.map(spawn)), Step::reply("The team is at work.")]);
    model.on("the job of alice", [Step::reply("Alice has read it.")]);
    model.on("the job of carol", [Step::reply_slowly(story, PATIENCE * 5)]);
    let locate = Step::shell("printenv TTYPOOL_TERMINAL_ID > where.txt");
    model.on("say where you are", [locate, Step::reply("Bob has written it.")]);
}

fn script_the_end(live: &Live) {
    let request = |name: &str| {
        let message = json!({"type": "shutdown_request", "reason": "done"});
        ("SendMessage", json!({"to": name, "message": message}))
    };
    let agree = |turn: &Turn| {
        let mut words = turn.prompt.split(|c: char| !c.is_alphanumeric() && !"-@".contains(c));
        let id = words.find(|word| word.starts_with("shutdown-") && word.contains('@'));
        let message = json!({"type": "shutdown_response", "request_id": id, "approve": true});
        Step::call("SendMessage", json!({"to": "team-lead", "message": message}))
    };
    live.model.on("shutdown_request", [Step::computed(agree)]);
    let told = Step::reply("They have been told.");
    live.model.on("end the team", [Step::calls(MATES.map(request)), told]);
}

/// In thousandths of the tab.
#[derive(Debug, PartialEq)]
struct Pane {
    target: String,
    left: i64,
    width: i64,
    height: i64,
    is_focused: bool,
}

fn panes(live: &Live) -> Result<Vec<Pane>> {
    let pane = |item: &Value| {
        let [left, width, height] = ["left", "width", "height"]
            .map(|side| (item[side].as_f64().unwrap_or(f64::NAN) * 1000.0).round() as i64);
        let target = item["target"].as_str().unwrap_or_default().to_owned();
        Pane { target, left, width, height, is_focused: item["focused"] == true }
    };
    let listed = live.succeed(&["pane", "list"])?;
    Ok(listed["items"].as_array().into_iter().flatten().map(pane).collect())
}

fn check_column(before: &[Pane], now: &[Pane]) -> Result<()> {
    let ([alone, neighbour], [lead, mates @ .., last]) = (before, now) else {
        return Err(format!("the panes were {before:?}, and are {now:?}").into());
    };
    let kept = (alone.width as f64 * LEADS_SHARE).round() as i64;
    ensure!(lead.width == kept && lead.is_focused, "the lead is {lead:?}");
    let is_stacked = |mate: &Pane| mate.left == kept && mate.height == 1000 / MATES.len() as i64;
    ensure!(mates.len() == MATES.len() && mates.iter().all(is_stacked), "the team is {mates:?}");
    ensure!(last == neighbour, "the neighbour has become {last:?}");
    Ok(())
}
