use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn titled(title: &str) -> Epic {
    Epic { title: title.to_owned(), ..Epic::default() }
}

const LINES: &str = r#"(\{"id":"[a-c]","title":"t","after":\["[a-d]"\]\}|\{|\}|<<<<<<< a\n=======\n>>>>>>> b|[ -;=-~]{0,9}|\r?\n|\n){0,20}"#;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_write_keeps_whatever_was_in_the_file(
        text in LINES,
        junk in prop::collection::vec(any::<u8>(), 0..9),
        title in "[a-z]\\PC{0,9}[a-z]",
    ) {
        let before = [text.as_bytes(), &junk].concat();
        let mut epic_file = EpicFile::parse(PathBuf::new(), &before, None);
        let added = epic_file.add(titled(&title), "request").unwrap();
        epic_file.add(titled(&title), "request").unwrap();
        let after = epic_file.bytes();
        prop_assert!(after.starts_with(&before));
        let again = EpicFile::parse(PathBuf::new(), &after, None);
        prop_assert_eq!(again.epics().collect::<Vec<_>>(), epic_file.epics().collect::<Vec<_>>());
        prop_assert_eq!(again.epics().last(), Some(&added));
        prop_assert_eq!(again.problems().len(), epic_file.problems().len());
    }

    #[test]
    fn what_was_read_before_makes_no_difference(start in LINES, old in LINES, new in LINES, end in LINES) {
        let start = start.replacen(r#""t","#, r#""t","createdAt":"soon","#, 1);
        let parse = |middle: &str, earlier| EpicFile::parse(PathBuf::new(), [&start, middle, &end].concat().as_bytes(), earlier);
        let earlier = parse(&old, None);
        let quick = parse(&new, Some(&earlier));
        let whole = parse(&new, None);
        prop_assert_eq!(quick.epics().collect::<Vec<_>>(), whole.epics().collect::<Vec<_>>());
        prop_assert_eq!((quick.problems(), quick.bytes()), (whole.problems(), whole.bytes()));
    }

    #[test]
    fn no_dependencies_that_are_accepted_make_a_cycle(edges in prop::collection::vec((0..6usize, 0..6usize), 0..20)) {
        let mut epic_file = EpicFile::parse(PathBuf::new(), b"", None);
        let ids: Vec<_> = (0..6).map(|n| epic_file.add(titled("t"), &n.to_string()).unwrap().id).collect();
        for (from, to) in edges {
            let old = epic_file.get(&ids[from]).unwrap().after.clone();
            let new = [old.clone(), vec![ids[to].clone()]].concat();
            let is_accepted = epic_file.dependencies(&ids[from], &new).is_ok();
            epic_file.edit(&ids[from], |epic| epic.after = new.clone()).unwrap();
            prop_assert_eq!(epic_file.unreachable().is_empty(), is_accepted);
            if !is_accepted {
                epic_file.edit(&ids[from], |epic| epic.after = old.clone()).unwrap();
            }
        }
    }
}

const OPEN: &str = r#"{"id":"a","title":"Cart","check":"make test"}"#;

/// The book that a command would read if the plan were now `text`.
fn with_plan(epic_file: &EpicFile, text: &str) -> EpicFile {
    EpicFile::parse(PathBuf::new(), text.as_bytes(), None).with_progress(epic_file.progress.clone())
}

fn claimed(branch: Option<&str>) -> EpicFile {
    let mut epic_file = EpicFile::parse(PathBuf::new(), OPEN.as_bytes(), None);
    let claim = |epic: &mut Epic| {
        epic.status = Lane::InProgress;
        epic.owner = Some("agent".into());
        epic.claim_id = Some("run".into());
        epic.branch = branch.map(str::to_owned);
    };
    epic_file.record("a", claim).unwrap();
    epic_file.freeze_terms("a").unwrap();
    epic_file
}

fn text(epic_file: &EpicFile) -> String {
    String::from_utf8(epic_file.bytes()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_edit_of_the_plan_changes_a_claimed_epics_terms_or_completes_it(
        plans in prop::collection::vec(
            r#"(\{"id":"[aAb]","title":"t"(,"status":"(open|assigned|in-progress|completed)")?(,"owner":"(agent|other)")?(,"check":"true")?(,"after":"b")?\}\n){0,2}"#,
            1..8,
        ),
        reopened_at in 0..12usize,
    ) {
        let mut epic_file = claimed(Some("cc/a"));
        for (step, plan) in plans.iter().enumerate() {
            epic_file = with_plan(&epic_file, plan);
            epic_file.settle().unwrap();
            epic_file.record("a", |epic| epic.summary = Some(step.to_string())).unwrap();
            prop_assert_eq!(&text(&epic_file), plan);
            if step == reopened_at {
                epic_file.set_status("a", Lane::Open).unwrap();
            }
            let epic = epic_file.get("a").unwrap();
            prop_assert_eq!((epic.check.as_deref(), epic.after.len()), (Some("make test"), 0));
            prop_assert_ne!(epic.status, Lane::Completed);
        }
    }
}

#[test]
fn completed_reaches_the_plan_once_its_line_is_back_and_can_then_be_undone_by_hand() {
    let mut epic_file = with_plan(&claimed(None), "");
    epic_file.complete("a", false).unwrap();
    assert_eq!(text(&epic_file), "");
    epic_file = with_plan(&epic_file, OPEN);
    assert_eq!(
        (epic_file.get("a").unwrap().status, epic_file.is_settled()),
        (Lane::Completed, false)
    );
    epic_file.settle().unwrap();
    assert_eq!(text(&epic_file), OPEN.replace('}', ",\"status\":\"completed\"}"));
    assert!(epic_file.is_settled() && !epic_file.has_work_under_way());
    assert!(with_plan(&epic_file, "").get("a").is_none());
    let reopened = with_plan(&epic_file, &OPEN.replace("make test", "make all"));
    let epic = reopened.get("a").unwrap();
    assert_eq!((epic.status, &epic.owner), (Lane::Open, &None));
    assert_eq!(epic.check.as_deref(), Some("make all"));
}

#[test]
fn an_edit_through_another_name_of_a_field_changes_that_member() {
    let plan = "{\"id\":\"b\",\"title\":\"B\"}\n{\"id\":\"a\",\"title\":\"A\",\"Description\":\"old\",\"depends_on\":[\"b\"],\"status\":\"open\"}\n";
    let mut epic_file = EpicFile::parse(PathBuf::new(), plan.as_bytes(), None);
    epic_file.edit("a", |epic| (epic.body, epic.after) = ("new".into(), Vec::new())).unwrap();
    assert_eq!(text(&epic_file), plan.replace("old", "new").replace(",\"depends_on\":[\"b\"]", ""));
}

#[test]
fn a_field_of_the_users_own_that_is_named_like_dependencies_is_reported_and_kept() {
    let plan = r#"{"id":"a","title":"A","status":"open","deps":{"npm":["react"]},"after":["b"]}"#;
    let mut epic_file = EpicFile::parse(PathBuf::new(), plan.as_bytes(), None);
    assert!(epic_file.problems().concat().contains("deps is not a list of ids"));
    epic_file.edit("a", |epic| epic.after.clear()).unwrap();
    assert_eq!(text(&epic_file), plan.replace(r#","after":["b"]"#, ""));
}

#[test]
fn a_line_that_is_saved_in_the_middle_of_an_update_is_kept() {
    let root = tempfile::tempdir().unwrap();
    let project = Project { name: "shop".to_owned(), root: root.path().to_owned() };
    let add = |epic_file: &mut EpicFile| {
        if !path(&project).exists() {
            std::fs::write(path(&project), OPEN).unwrap();
        }
        epic_file.add(titled("Ours"), "request")
    };
    EpicFile::update(&project, None, add).unwrap();
    let epic_file = EpicFile::read(&project, None).unwrap();
    assert_eq!(epic_file.epics().map(|epic| &*epic.title).collect::<Vec<_>>(), ["Cart", "Ours"]);
}
