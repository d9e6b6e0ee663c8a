//! Which prompts join the queue, and when their senders are answered.

use ttypool_protocol::session::Verdict;

use super::*;

fn accepted(number: u64, is_behind: bool, is_repeat: bool) -> Result<Submission> {
    Ok(Submission::Accepted { number: PromptNumber(number), is_behind, is_repeat })
}

fn leave(t: &mut Terminal, number: u64, text: &str, is_at_question: bool) {
    let (number, text) = (PromptNumber(number), Fingerprint::of(text));
    t.apply(Input::SenderLeft { number, author: "script", text, is_at_question });
}

#[test]
fn an_id_is_one_prompts_unless_that_was_never_sent() {
    let mut t = Terminal::claude();
    assert_eq!(t.submit(prompt("a", "one")), accepted(1, false, false));
    assert_eq!(t.submit(prompt("b", "two")), accepted(2, true, false));
    assert_eq!(t.submit(prompt("b", "two")), accepted(2, true, false));
    assert_eq!(
        t.submit(prompt("b", "other")).unwrap_err().message,
        "the id \"b\" is another prompt's"
    );
    t.apply(Input::Withdraw(Selector::Key("b".into()), Ending::cancelled("user")));
    assert_eq!(
        (t.ending(1).as_str(), t.ending(2).as_str()),
        ("open", "NotSent: the prompt was cancelled by user")
    );
    assert_eq!(t.submit(prompt("b", "other")), accepted(3, true, false));
}

#[test]
fn the_same_text_is_the_same_prompt_only_after_its_sender_has_left_it_waiting() {
    let mut t = Terminal::claude();
    t.submit(prompt("a", "go")).unwrap();
    leave(&mut t, 1, "go", false);
    assert_eq!(t.session.may_repeat(&NewPrompt { has_own_key: true, ..prompt("b", "go") }), None);
    assert_eq!(
        t.session.may_repeat(&NewPrompt { author: Caller::person(), ..prompt("b", "go") }),
        None
    );
    assert_eq!(t.session.may_repeat(&prompt("b", "stop")), None);
    assert_eq!(t.submit(prompt("b", "go")), accepted(1, false, true));
    assert_eq!(t.prompt(1).key, "b");
    assert_eq!(t.submit(prompt("c", "go")), accepted(2, true, false));
}

#[test]
fn a_completed_prompt_is_repeated_only_for_two_minutes_after_a_question() {
    for (is_at_question, pause, is_told, is_repeat) in [
        (true, 119_999, false, true),
        (true, 120_000, false, false),
        (false, 10, false, false),
        (true, 10, true, false),
    ] {
        let mut t = Terminal::claude();
        t.begin_turn("go");
        leave(&mut t, 1, "go", is_at_question);
        let left_at = t.millis;
        t.end_turn("Done.");
        t.apply(Input::OutcomeTold(PromptNumber(if is_told { 1 } else { 9 })));
        assert_eq!(t.session.prompts().is_repeatable(PromptNumber(1)), !is_told);
        t.millis = left_at + pause;
        assert_eq!(
            t.submit(prompt("again", "go")),
            accepted(if is_repeat { 1 } else { 2 }, false, is_repeat)
        );
    }
}

#[test]
fn only_a_first_prompt_is_taken_at_a_question_and_its_sender_is_told_of_that() {
    let mut t = Terminal::claude();
    t.show(DIALOG);
    assert_eq!(t.submit(prompt("a", "go")), Ok(Submission::AtQuestion));
    let first = NewPrompt { start: Some(Start::Agent), ..prompt("a", "go") };
    assert_eq!(t.submit(first), accepted(1, false, false));
    t.run();
    assert_eq!(t.wait, Some(Wait::for_event("a question stands")));
    let verdict = t.with(|t, context| t.session.verdict(PromptNumber(1), Goal::Taken, context));
    assert_eq!(verdict, Some(Verdict::Question));
}

#[test]
fn each_goal_is_reached_in_its_own_time() {
    let mut t = Terminal::claude();
    t.begin_turn("first");
    t.send("second");
    let mut verdicts = |number| {
        [Goal::Queued, Goal::Taken, Goal::Ended]
            .map(|goal| t.with(|t, context| t.session.verdict(PromptNumber(number), goal, context)))
    };
    assert_eq!(verdicts(1), [Some(Verdict::Done), Some(Verdict::Done), None]);
    assert_eq!(verdicts(2), [Some(Verdict::Done), None, None]);
}

#[test]
fn a_release_withdraws_all_prompts_but_the_persons() {
    let mut t = Terminal::claude();
    t.submit(prompt("a", "one")).unwrap();
    t.submit(NewPrompt { author: Caller::person(), ..prompt("b", "two") }).unwrap();
    t.submit(prompt("c", "three")).unwrap();
    t.apply(Input::Withdraw(Selector::NotThePersons, Ending::cancelled("user")));
    t.run();
    assert_eq!([1, 2, 3].map(|number| t.ending(number) == "open"), [false, true, false]);
    assert_eq!(t.typed(), "two");
}

#[test]
fn a_full_queue_and_an_ended_program_refuse_a_prompt() {
    let mut t = Terminal::claude();
    (0..100).for_each(|number| _ = t.submit(prompt(&number.to_string(), "go")).unwrap());
    assert_eq!(
        t.submit(prompt("more", "go")).unwrap_err().message,
        "local:t has 100 prompts queued"
    );
    t.journal(Fact::Lost);
    assert_eq!(t.submit(prompt("more", "go")).unwrap_err().message, "local:t is not running");
}

#[test]
fn an_id_stays_that_of_a_prompt_which_has_ended() {
    let mut t = Terminal::claude();
    t.begin_turn("go");
    t.end_turn("Done.");
    assert_eq!(t.submit(prompt("key 1", "go")), accepted(1, false, false));
}

#[test]
fn a_second_try_of_a_prompt_that_goes_first_is_behind_nothing() {
    let mut t = Terminal::claude();
    for _ in 0..2 {
        assert_eq!(t.submit(prompt("a", "go")), accepted(1, false, false));
    }
}

#[test]
fn a_prompt_is_behind_a_turn_that_runs_but_not_behind_one_that_has_ended() {
    let mut t = Terminal::claude();
    t.hook("UserPromptSubmit", json!({"prompt": "theirs"}));
    assert_eq!(t.submit(prompt("a", "go")), accepted(1, true, false));
    let mut t = Terminal::claude();
    t.begin_turn("first");
    t.stop_hook("Done.");
    t.show_box("", "theirs");
    t.person_types("\r");
    assert_eq!(t.submit(prompt("b", "go")), accepted(2, false, false));
}

#[test]
fn a_prompt_is_refused_if_the_keeper_does_not_answer() {
    let mut t = Terminal::claude();
    let keeper = Err(ttypool_protocol::Error::usage("no answer"));
    let earlier = EarlierPrompts::default();
    let refused =
        t.with(|t, context| t.session.submit(prompt("a", "go"), earlier, keeper, context));
    assert_eq!(refused.unwrap_err().message, "no answer; the prompt was not sent");
}

#[test]
fn a_sender_waits_while_its_prompt_may_yet_be_refused() {
    let mut t = Terminal::claude();
    t.submit(prompt("a", "go")).unwrap();
    assert_eq!(
        t.with(|t, context| t.session.verdict(PromptNumber(1), Goal::Queued, context)),
        None
    );
}

#[test]
fn an_ending_is_done_if_it_has_reached_the_goal_and_no_question_stands() {
    use ttypool_protocol::agent::Outcome::{Completed, Failed};
    use ttypool_protocol::session::Delivery::{Taken, Typed};
    for (delivery, outcome, goal, is_asking, verdict) in [
        (Taken, Failed, Goal::Taken, true, Verdict::Done),
        (Typed, Failed, Goal::Taken, false, Verdict::Incomplete),
        (Taken, Failed, Goal::Ended, false, Verdict::Incomplete),
        (Taken, Completed, Goal::Ended, false, Verdict::Done),
        (Taken, Completed, Goal::Ended, true, Verdict::Question),
    ] {
        let ending = Ending { delivery, outcome: Some(outcome), ..Ending::unknown() };
        assert_eq!(ending.verdict(goal, is_asking), verdict);
    }
}
