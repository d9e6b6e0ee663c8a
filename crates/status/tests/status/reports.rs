//! Agent Status Protocol v1 and OSC 7501.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use ttypool_protocol::agent::{Agent, Progress, QuestionKind, Status};
use ttypool_protocol::journal::Fact;

use crate::Terminal;

#[test]
fn a_session_goes_through_every_event() {
    let mut t = Terminal::default();
    assert_eq!(
        t.event("task.progress", json!({"progress": {"done": 1, "total": 0}})),
        Some(Status::Unknown)
    );
    assert_eq!(
        t.event("session.start", json!({"agent": {"name": "mine"}})),
        Some(Status::Starting)
    );
    assert_eq!(t.event("agent.compacting", json!({"session": {"id": "s"}})), Some(Status::Running));
    let began = t.now();
    assert_eq!(t.agent().text.as_deref(), Some("Compacting"));
    t.event("agent.compacted", json!({"artifact": {"url": "u"}}));
    assert_eq!(t.agent().since, began);
    assert_eq!(
        t.event(
            "agent.needs-input",
            json!({"state": {"text": "Go?", "interaction": {"kind": "novel"}}})
        ),
        Some(Status::NeedsInput)
    );
    assert_eq!(
        t.event("task.progress", json!({"progress": {"done": 9, "total": 7}})),
        Some(Status::NeedsInput)
    );
    let question = t.agent().question.clone().unwrap();
    assert_eq!(
        (question.kind, question.text.as_deref()),
        (QuestionKind::GenericInput, Some("Go?"))
    );
    assert_eq!(t.event("agent.input-resolved", json!({})), Some(Status::Running));
    assert_eq!(t.event("agent.idle", json!({})), Some(Status::Idle));
    let Agent { name, session_id, progress, artifact, question, .. } = t.agent().clone();
    assert_eq!((name.as_str(), session_id.as_deref(), question), ("mine", Some("s"), None));
    assert_eq!(
        (progress, artifact.unwrap().url),
        (Some(Progress { done: 7, total: 7 }), Some("u".into()))
    );
    assert_eq!(t.event("session.end", json!({})), None);
}

#[test]
fn a_question_keeps_its_id_only_while_it_stands() {
    let mut t = Terminal::default();
    let mut ask = |text: &str| {
        t.event(
            "agent.needs-input",
            json!({"state": {"interaction": {"kind": "approval", "text": text}}}),
        );
        t.agent().question.clone().unwrap().id
    };
    let [first, repeated, other, again] = ["a", "a", "b", "a"].map(&mut ask);
    assert!(first == repeated && first != other && again != first && again != other);
    let start = "x".repeat(5000);
    assert_ne!(ask(&format!("{start} one")), ask(&format!("{start} two")));
}

#[test]
fn a_stop_candidate_is_idle_only_after_two_quiet_seconds() {
    let mut t = Terminal::default();
    let candidate = json!({"state": {"stopCandidate": true}});
    assert_eq!(t.event("agent.idle", candidate.clone()), Some(Status::Running));
    t.event("agent.running", json!({}));
    assert_eq!(t.tracker.deadline(), None);
    t.event("agent.idle", candidate);
    t.seq += 18;
    assert_eq!(t.observe(Fact::Bell), Some(Status::Running));
    assert_eq!(t.observe(Fact::Bell), Some(Status::Idle));
}

#[test]
fn subagents_and_nested_agents_never_end_the_turn_or_take_the_session() {
    let mut t = Terminal::default();
    t.event("agent.running", json!({"agent": {"name": "outer"}, "session": {"id": "own"}}));
    for other in [json!({"id": "child", "parentId": "own"}), json!({"id": "nested"})] {
        for event in ["session.start", "agent.running", "agent.idle", "session.end"] {
            assert_eq!(
                t.event(event, json!({"agent": {"name": "inner"}, "session": other})),
                Some(Status::Running)
            );
            assert_eq!(
                (t.agent().name.as_str(), t.agent().session_id.as_deref()),
                ("outer", Some("own"))
            );
        }
    }
    let child = json!({"session": {"id": "child", "parentId": "own"}});
    assert_eq!(t.event("agent.needs-input", child.clone()), Some(Status::NeedsInput));
    t.event("agent.running", child);
    assert_eq!(t.event("agent.idle", json!({"session": {"id": "own"}})), Some(Status::Running));
}

#[test]
fn death_is_an_unresolved_stop_only_in_the_middle_of_a_turn() {
    let stop = Some(Status::UnresolvedStop);
    for (event, at_exit, when_it_leaves) in [
        ("agent.running", stop, stop),
        ("agent.needs-input", stop, stop),
        ("agent.idle", Some(Status::Idle), None),
    ] {
        let (mut exits, mut leaves) = (Terminal::default(), Terminal::default());
        exits.event(event, json!({}));
        assert_eq!(exits.observe(Fact::Exit { code: 0, signal: None }), at_exit);
        leaves.event(event, json!({"agent": {"pid": 7}, "session": {"id": "old"}}));
        assert_eq!(leaves.tracker.watched_pids(), [7]);
        leaves.apply(ttypool_status::Observation::ProcessEnded(7));
        assert_eq!(leaves.observe(Fact::Bell), when_it_leaves);
        assert_eq!(
            leaves.event("session.start", json!({"session": {"id": "new"}})),
            Some(Status::Starting)
        );
    }
}

/// The reports are those of Codex 0.177.3 and Claude Code 2.1.358.
#[test]
fn osc_7501_is_read_as_real_agents_send_it() {
    let mut t = Terminal::default();
    let reports = [
        ("state=blocked:app=codex:kind=permission:id=startup/trust", Some(Status::NeedsInput)),
        ("state=clear:id=startup/trust", None),
        ("state=idle:app=claude-code", Some(Status::Idle)),
        ("state=working:app=claude-code", Some(Status::Running)),
        ("state=working:app=claude-code:id=a7b6:title=QXVkaXQgcHJpY2Vz", Some(Status::Running)),
        ("state=clear:id=a7b6", Some(Status::Running)),
        ("state=dancing", Some(Status::Running)),
        ("state=working:app=claude-code:progress=33:msg=V3JpdGluZyBkb2Nz", Some(Status::Running)),
    ];
    for (body, expected) in reports {
        assert_eq!(t.osc(body), expected, "{body}");
    }
    assert_eq!(
        (t.agent().text.as_deref(), t.agent().progress),
        (Some("Writing docs"), Some(Progress { done: 33, total: 100 }))
    );
    t.osc("state=blocked:app=claude-code:kind=permission:msg=b2s/Pw==");
    let question = t.agent().question.clone().unwrap();
    assert_eq!((question.kind, question.text.as_deref()), (QuestionKind::Approval, Some("ok??")));
    assert_eq!(
        (t.osc("state=done:app=claude-code"), t.osc("state=clear")),
        (Some(Status::Idle), None)
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn the_status_is_the_most_pressing_that_any_session_last_gave(
        steps in prop::collection::vec((0..4usize, 0..4usize, any::<bool>()), 1..40),
    ) {
        let events = [
            ("agent.running", Some(Status::Running)),
            ("agent.needs-input", Some(Status::NeedsInput)),
            ("agent.idle", Some(Status::Idle)),
            ("session.end", None),
        ];
        let (mut t, mut last) = (Terminal::default(), [None; 4]);
        for (session, event, daemon_restarts) in steps {
            last[session] = events[event].1;
            let session = json!({"id": session.to_string(), "parentId": (session > 1).then_some("0")});
            let status = t.event(events[event].0, json!({"session": session}));
            prop_assert_eq!(status, last.into_iter().flatten().max());
            prop_assert_eq!(t.tracker.agent().is_some_and(|a| a.question.is_some()), status == Some(Status::NeedsInput));
            prop_assert_eq!(t.tracker.evidence().iter().filter(|e| e.won).count(), status.iter().count());
            if daemon_restarts {
                t.tracker = serde_json::from_value(json!(t.tracker)).unwrap();
            }
        }
    }

    #[test]
    fn any_reports_keep_the_state_bounded(bodies in prop::collection::vec("state=(working|done|clear)?(:(id|msg|progress)=[0-9é=]{0,4}){0,3}", 0..200)) {
        let mut t = Terminal::default();
        for (index, body) in bodies.iter().enumerate() {
            t.osc(&format!("{body}:id={index}"));
        }
        prop_assert!(t.tracker.evidence().len() <= 64);
    }
}
