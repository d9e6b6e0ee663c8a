//! Answers to questions.

use ttypool_protocol::form::{FormOption, FormQuestion};
use ttypool_protocol::ops::Answer;

use super::*;

fn menu(pointer: usize, labels: &[&str]) -> String {
    let option = |(index, label): (usize, &&str)| {
        format!(" {} {}. {label}\n", if index == pointer { '❯' } else { ' ' }, index + 1)
    };
    format!(
        " Which one?\n{} Esc to cancel",
        labels.iter().enumerate().map(option).collect::<String>()
    )
}

fn toppings() -> FormQuestion {
    let option = |label: &str| FormOption { label: label.to_owned(), description: None };
    FormQuestion {
        text: "Which one?".to_owned(),
        options: ["Ham", "Egg"].map(option).into(),
        multiple: true,
    }
}

fn option(label: &str) -> Answer {
    Answer { option: Some(label.to_owned()), ..Answer::default() }
}

impl Terminal {
    /// Gives an answer. Each of the `screens` is drawn after one write, and after that none. With
    /// `dies`, the daemon does so after its first write.
    fn answer(
        &mut self,
        answer: &Answer,
        screens: &[&str],
        dies: bool,
    ) -> Result<Option<Answered>> {
        let mut answerer = Answerer::new(answer.clone(), "script", &"request".into())?
            .with_form(&[toppings()][..usize::from(self.session.tracker.has_open_form())]);
        let mut screens = screens.iter();
        for _ in 0..200 {
            match self.view(|view| answerer.step(view))? {
                AnswerAction::Announce(_) => {}
                AnswerAction::Wait(wait) => self.millis += wait.timeout.unwrap().as_millis() as u64,
                AnswerAction::Write(write) => {
                    let outcome = self.write(write);
                    self.with(|_, context| answerer.note_written(outcome, context))?;
                    screens.next().into_iter().for_each(|screen| self.show(screen));
                    if dies {
                        return Ok(None);
                    }
                }
                AnswerAction::Finish(answered) => return Ok(Some(answered)),
            }
        }
        panic!("the answer never ends");
    }

    fn asking(screen: &str) -> Self {
        let mut t = Self::claude();
        t.show(screen);
        t
    }
}

fn text(text: &str) -> Answer {
    Answer { text: Some(text.to_owned()), ..Answer::default() }
}

const LABELS: [&str; 3] = ["Keep it", "Delete it", "Type something"];

#[test]
fn the_pointer_is_moved_a_step_at_a_time_once_the_dialog_listens() {
    let mut t = Terminal::asking(&menu(2, &LABELS));
    let opened_at = t.millis;
    let screens = [&menu(1, &LABELS), &menu(0, &LABELS), "closed"];
    assert_eq!(t.answer(&option("keep"), &screens, false), Ok(Some(Answered::Taken)));
    assert_eq!(t.typed(), "\x1b[A\x1b[A\r");
    assert!((500..520).contains(&(t.millis - opened_at)));
}

#[test]
fn a_frozen_agent_with_an_unread_arrow_gets_no_enter() {
    let mut t = Terminal::asking(DIALOG);
    t.person_types("\x1b[B");
    assert!(t.session.needs_reader());
    t.snapshot.reader.waiting = Waiting::No;
    let error = t.answer(&option("Yes"), &[], false).unwrap_err();
    assert_eq!((error.code, t.typed.as_str()), (ttypool_protocol::Code::Conflict, ""));
}

#[test]
fn a_pointer_that_does_not_follow_gets_the_options_number_and_never_enter() {
    let mut t = Terminal::asking(&menu(0, &LABELS));
    t.answer(&option("2"), &[&menu(0, &LABELS), "closed"], false).unwrap();
    assert_eq!(t.typed(), "\x1b[B2");
}

#[test]
fn a_dialog_that_ignores_its_enter_gets_no_second_even_from_a_second_try() {
    let mut t = Terminal::asking(DIALOG);
    assert_eq!(t.answer(&option("Yes"), &[], false), Ok(Some(Answered::Ignored)));
    t.answer(&option("Yes"), &[], false).unwrap();
    assert_eq!(t.typed(), "\r");
}

#[test]
fn a_dialog_that_takes_the_place_of_the_one_that_was_meant_gets_no_key() {
    let mut t = Terminal::asking(&menu(0, &LABELS));
    let error = t.answer(&option("Delete"), &[DIALOG], false).unwrap_err();
    assert_eq!(error.message, "the question in local:t went before it was answered");
    let stale = Answer { question: Some("q0".into()), ..option("Yes") };
    assert_eq!(
        t.answer(&stale, &[], false).unwrap_err().message,
        "question q0 is no longer open in local:t"
    );
    assert_eq!(t.typed(), "\x1b[B");
}

#[test]
fn a_text_goes_to_the_option_that_takes_one_and_is_typed_once_across_a_daemons_death() {
    let mut t = Terminal::asking(&menu(2, &LABELS));
    let answer = Answer { text: Some("use main".to_owned()), ..Answer::default() };
    t.answer(&answer, &[&menu(2, &["Keep it", "Delete it", "use main"])], true).unwrap();
    assert_eq!(t.answer(&answer, &["closed"], false), Ok(Some(Answered::Taken)));
    assert_eq!(t.typed(), "use main\r");
}

#[test]
fn an_option_that_takes_no_text_is_chosen_and_the_caller_is_told() {
    let mut t = Terminal::asking(DIALOG);
    let answer = Answer { text: Some("why".to_owned()), ..option("Yes") };
    let error = t.answer(&answer, &[DIALOG, "closed"], false).unwrap_err();
    assert_eq!(error.message, "the option has been chosen, but it took no text");
}

#[test]
fn keys_go_on_after_a_daemons_death_unless_the_person_has_answered() {
    let answer =
        Answer { keys: ["Down", "Space", "Enter"].map(str::to_owned).into(), ..Answer::default() };
    for person_answers in [false, true] {
        let mut t = Terminal::asking(DIALOG);
        t.answer(&answer, &[], true).unwrap();
        if person_answers {
            t.person_types("x");
        }
        assert_eq!(t.answer(&answer, &[], false).is_err(), person_answers);
        assert_eq!(t.typed(), if person_answers { "\x1b[B" } else { "\x1b[B \r" });
    }
}

#[test]
fn a_letter_gets_an_enter_only_from_a_program_that_merely_echoes_it() {
    for (after, typed) in [("Go on? [y/N] y", "y\r"), ("Go on? [y/N] y\ndone", "y")] {
        let mut t = Terminal::running("ask");
        t.show("Go on? [y/N] ");
        t.answer(&option("yes"), &[after], false).unwrap();
        assert_eq!(t.typed(), typed);
    }
}

#[test]
fn what_is_no_answer_is_refused_before_any_key() {
    let mut t = Terminal::asking(&menu(0, &["Keep it", "Keep all", "No"]));
    let mut refusal = |answer: Answer| t.answer(&answer, &[], false).unwrap_err().message;
    assert_eq!(
        refusal(Answer::default()),
        "an answer is an option or a text, or else keys, or else a form's answers"
    );
    assert_eq!(refusal(option("keep")), "\"keep\" fits more than one option");
    assert_eq!(refusal(option("all")), "\"all\" is none of the options");
    assert_eq!(refusal(option("4")), "\"4\" is none of the options");
    let text = Answer { text: Some("words".to_owned()), ..Answer::default() };
    assert_eq!(refusal(text), "this question is a menu, and Enter would choose from it");
    assert_eq!(t.typed(), "");
}

#[test]
fn options_side_by_side_are_reached_by_left_and_right() {
    use ttypool_protocol::text::{Color, Style};
    let mut t = Terminal::running("opencode");
    t.show("Permission required\nAllow once  Allow always  Reject\nenter confirm");
    let highlight = Style { bg: Color::indexed(3), ..Style::default() };
    t.snapshot.rows[1].content.paint(12..24, highlight);
    t.answer(&option("Reject"), &[], true).unwrap();
    assert_eq!(t.typed(), "\x1b[C");
}

#[test]
fn a_refusal_is_confirmed_but_no_other_dialog_that_follows_it() {
    let confirm =
        "Reject permission\n Tell Kilo what to do differently\n enter confirm  esc cancel";
    let next = format!("{confirm}\nGo on?\n❯ 1. Yes\n  2. No\nenter confirm");
    for (follows, typed) in [(confirm, "\r\r"), (&next, "\r")] {
        let mut t = Terminal::running("kilo");
        t.show("Run it?\n  1. Yes\n❯ 2. No\nenter confirm");
        t.answer(&option("No"), &[follows, "ctrl+p commands"], false).unwrap();
        assert_eq!(t.typed(), typed);
    }
}

#[test]
fn a_question_that_only_the_screen_shows_is_given_time_to_be_drawn() {
    let mut t = Terminal::running("cline");
    t.show("Cline is asking a question\nWhich?\n> Red\n  Blue");
    assert!(t.with(|t, context| t.session.question_settles_in(context)).is_some());
    t.millis += 400;
    assert_eq!(t.with(|t, context| t.session.question_settles_in(context)), None);
}

#[test]
fn an_answer_is_given_once_its_last_key_is_typed_though_the_journal_lags() {
    let mut t = Terminal::asking(DIALOG);
    t.millis += 500;
    let mut answerer = Answerer::new(option("Yes"), "script", &"request".into()).unwrap();
    t.view(|view| answerer.step(view)).unwrap();
    assert!(matches!(t.view(|view| answerer.step(view)), Ok(AnswerAction::Write(_))));
    assert!(!answerer.is_given(&t.session));
    t.with(|_, context| answerer.note_written(WriteOutcome::Complete, context)).unwrap();
    assert!(answerer.is_given(&t.session));
}

#[test]
fn a_text_comes_with_its_enter_wherever_its_echo_would_change_the_question() {
    let first_write = |mut t: Terminal, answer: &str| {
        t.answer(&text(answer), &[], true).map(|_| t.typed()).unwrap_or_else(|error| error.message)
    };
    let asking = |screen: &str| {
        let mut t = Terminal::bash();
        t.start_command("ask");
        t.foreground(8, "ask");
        t.snapshot.reader = Reader { waiting: Waiting::OnlyForInput, pid: 8, is_shell: false };
        t.snapshot.state.modes.bracketed_paste = false;
        t.show(screen);
        t.millis += 1_000;
        t
    };
    let mut reads_lines = asking("$ ask\n:");
    reads_lines.snapshot.line_discipline.canonical = true;
    assert_eq!(first_write(reads_lines, "me"), "me\r");
    assert_eq!(first_write(asking("$ ask\n:"), "me"), "me");
    assert_eq!(first_write(asking("$ ask\nName: "), "me"), "me\r");
    assert_eq!(first_write(asking("$ ask\nName: "), "m\te"), "m\te");
    assert_eq!(first_write(Terminal::asking("Password:"), "me"), "me\r");
    assert_eq!(
        first_write(asking("$ ask\nName: "), "m\ne"),
        "the answer has more than one line, and the program reads one"
    );
}

#[test]
fn an_option_is_typed_whole_if_one_key_does_not_name_it() {
    let list: String = (1..=10).map(|number| format!("{number}. Item {number}\n")).collect();
    let list = format!("Which one?\n{list}Enter a number: ");
    for (screen, wanted, typed) in
        [("Go on? (yes/no) ", "yes", "yes\r"), (&list, "9", "9"), (&list, "10", "10\r")]
    {
        let mut t = Terminal::running("ask");
        t.show(screen);
        t.answer(&option(wanted), &["closed"], false).unwrap();
        assert_eq!(t.typed(), typed);
    }
}

#[test]
fn an_option_that_is_chosen_by_a_key_takes_no_text() {
    for screen in ["Go on? [y/N] ", "Which one?\n1. Yes\n2. No\nEnter a number: "] {
        let mut t = Terminal::running("ask");
        t.show(screen);
        let error = t.answer(&Answer { text: Some("why".to_owned()), ..option("Yes") }, &[], false);
        assert_eq!(error.unwrap_err().message, "the screen does not show how to choose option 1");
    }
}

#[test]
fn an_option_that_asks_for_its_text_gets_enter_after_that_only_if_it_shows() {
    let answer = Answer { text: Some("because".to_owned()), ..option("Yes") };
    let asks = |typed: &str| format!(" Why not, because?\n > {typed}\n Esc to cancel");
    for (shown, typed) in [("because", "\rbecause\r"), ("", "\rbecause")] {
        let mut t = Terminal::asking(DIALOG);
        t.snapshot.state.modes.bracketed_paste = false;
        t.answer(&answer, &[&asks("")], true).unwrap();
        let result = t.answer(&answer, &[&asks(shown), "closed"], false);
        assert_eq!((t.typed().as_str(), result.is_ok()), (typed, !shown.is_empty()));
    }
}

#[test]
fn a_second_try_does_not_go_on_in_another_question() {
    let mut t = Terminal::asking(&menu(2, &LABELS));
    t.answer(&text("use main"), &[DIALOG], true).unwrap();
    assert_eq!(
        t.answer(&text("use main"), &[], false).unwrap_err().message,
        "a part of the answer was typed into local:t, and then its question changed"
    );
}

#[test]
fn a_second_try_goes_on_though_its_own_key_changes_a_label_late() {
    let keys = Answer { keys: ["Space", "Enter"].map(str::to_owned).into(), ..Answer::default() };
    let mut t = Terminal::asking(&menu(0, &["[ ] One", "[ ] Two"]));
    t.answer(&keys, &[], true).unwrap();
    let mut answerer = Answerer::new(keys, "script", &"request".into()).unwrap();
    t.view(|view| answerer.step(view)).unwrap();
    t.show(&menu(0, &["Ticked one", "[ ] Two"]));
    assert!(t.view(|view| answerer.step(view)).is_ok());
}

#[test]
fn the_time_that_an_answer_takes_follows_what_the_screen_shows() {
    let keys = Answer { keys: ["Down", "Enter"].map(str::to_owned).into(), ..Answer::default() };
    let other = menu(0, &LABELS);
    let ticked = DIALOG.replace("Yes", "Yes, ticked");
    for (answer, screens, millis) in [
        (&option("Yes"), vec!["closed"], 0),
        (&option("Yes"), vec![&other], 0),
        (&option("Yes"), vec![&ticked], 1_000),
        (&option("Yes"), vec![], 3_000),
        (&keys, vec![DIALOG, "closed"], 300),
    ] {
        let mut t = Terminal::asking(DIALOG);
        t.millis = 60_000;
        t.answer(answer, &screens, false).unwrap();
        assert_eq!((t.millis - 60_000) / 10 * 10, millis);
    }
}

#[test]
fn a_program_that_prints_more_than_the_echo_gets_no_enter() {
    let mut t = Terminal::running("ask");
    t.show("\nGo on? [y/N] ");
    t.answer(&option("yes"), &["working\nGo on? [y/N] y"], false).unwrap();
    assert_eq!(t.typed(), "y");
}

impl Terminal {
    fn asking_for_toppings() -> Self {
        let mut t = Self::claude();
        t.begin_turn("order");
        let input = json!({"questions": [{"question": "Which one?"}]});
        t.hook("PreToolUse", json!({"tool_name": "AskUserQuestion", "tool_input": input}));
        t.show(&menu(0, &["[ ] Ham", "[ ] Egg"]));
        t.typed();
        t
    }
}

#[test]
fn a_form_is_submitted_only_if_its_last_page_has_the_choices_and_is_taken_only_on_the_agents_word()
{
    let form = menu(0, &["[ ] Ham", "[ ] Egg"]);
    let keys = "\x1b[B \x1b[B\x1b[B\r";
    for (summary, is_submitted) in [("Egg", true), ("Ham", false)] {
        let mut t = Terminal::asking_for_toppings();
        let review = format!(" {summary}\n ❯ 1. Submit answers\n   2. Cancel");
        let answered = t.answer(&option("Egg"), &[&form, &form, &form, &form, &review], false);
        assert_eq!(answered.ok(), is_submitted.then_some(Some(Answered::Ignored)));
        assert_eq!(t.typed(), format!("{keys}{}", if is_submitted { "\r" } else { "" }));
    }
}

#[test]
fn no_key_of_a_form_follows_its_going_or_is_pressed_again_by_a_second_try() {
    let mut t = Terminal::asking_for_toppings();
    assert!(t.answer(&option("Egg"), &["something else"], false).is_err());
    assert_eq!(t.typed(), "\x1b[B");

    let mut t = Terminal::asking_for_toppings();
    t.answer(&option("Ham"), &[], true).unwrap();
    assert!(t.answer(&option("Ham"), &[], false).unwrap_err().message.contains("a part of"));
    assert_eq!(t.typed(), " ");
}
