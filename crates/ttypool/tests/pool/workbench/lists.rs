//! The picker, the manager and the forms.

use serde_json::json;

use crate::support::Pool;

#[test]
fn the_picker_finds_by_each_kind_of_fact_and_the_manager_by_more() {
    let pool = Pool::new();
    pool.start("alpha --tag kind=task --tag task=tests --tag run=fix-login", "echo PREVIEWED; cat");
    pool.start("beta --cols 77 --tag kind=other --cwd bin", "cat # zebra");
    pool.finish("gamma", "exit 2");
    let mut window = pool.workbench(90, 30);
    let queries = [
        ("alph", "alpha task=tests"),
        ("77x40", "beta"),
        ("kind=task", "alpha"),
        ("exited", "gamma"),
        ("login local", "alpha"),
        ("kind=o", "beta"),
        ("task", "alpha"),
        ("zebra", "beta"),
    ];
    for (query, found) in queries {
        window.command(&format!("f{query}"));
        window.until(|window| {
            [&format!("> {query} "), "1 of 3", found]
                .iter()
                .all(|text| window.text().contains(*text))
        });
    }
    window.command("fwork/bin");
    window.expect("No terminal matches");
    for query in ["zebra", "work/bin"] {
        window.command(&format!("m{query}"));
        window.until(|window| {
            [&format!("> {query} "), "kind=other"].iter().all(|text| window.text().contains(*text))
        });
    }
    window.press("\x15alpha");
    ["kind=task, run=fix-login, task=tests", "PREVIEWED"]
        .iter()
        .for_each(|text| window.expect(text));
    assert_eq!(pool.item("alpha")["cols"], 120);
    window.press("\x0by");
    window.expect("exited 129");
    window.press("\x18y");
    window.expect("of 2");
}

#[test]
fn an_edit_replaces_all_tags_keeps_a_comma_and_keeps_what_was_typed_at_a_mistake() {
    let pool = Pool::new();
    pool.start("t --tag 'list=a, b' --tag old=1", "cat");
    pool.start("taken", "cat");
    let mut window = pool.workbench(120, 40);
    window.press("flist\x05");
    window.expect(r#"list="a, b", old=1"#);
    window.press("aken\t\x7f\x7f\x7f\x7f\x7fnew=é, oops\r");
    window.expect(r#""oops" has no ="#);
    window.press("=1\r");
    window.expect(r#"the name "taken" is in use"#);
    window.press("\t2\r");
    window.expect_gone("Edit local:t");
    let mut item = pool.item("t");
    assert_eq!(
        (item["name"].take(), item["tags"].take()),
        (json!("taken2"), json!({"list": "a, b", "new": "é", "oops": "1"}))
    );
    window.expect("> list");
    window.press("\x05\t\x15\r");
    window.expect("No terminal matches");
    assert_eq!(pool.item("t")["tags"], json!({}));
}

#[test]
fn the_create_form_starts_commands_and_templates() {
    let pool = Pool::with_fake_agent();
    let mut window = pool.workbench(120, 40);
    window.press("t\tno-such-program\t\t\tjob\tkind=task\r");
    window.expect("\"no-such-program\" was not found");
    window.press("\x1b[Z\x1b[Z\x1b[Z\x1b[Z\x15echo made | tr a-z A-Z\r");
    window.expect("MADE");
    assert_eq!(
        (pool.item("job")["tags"].take(), pool.item("job")["opened_by"].take()),
        (json!({"kind": "task"}), json!("user"))
    );
    window.command("tc\t--model big\t\t\tbot\t\t\x1b[200~two\nlines\x1b[201~\r");
    window.expect("re: two");
    assert_eq!(
        (pool.logged("bot", "start"), pool.logged("bot", "prompt")),
        (json!([["--model", "big"]]), json!(["two\nlines"]))
    );
}

#[test]
fn names_titles_and_tags_stay_text() {
    let pool = Pool::new();
    pool.start("'a\x1b]2;owned\x07b' --tag 'k=\x1b[2J'", "cat");
    let mut window = pool.workbench(120, 40);
    window.press("m");
    ["a\\e]2;owned\\u{7}b", r#"k="\u001b[2J""#].iter().for_each(|text| window.expect(text));
    window.press("\r\x11:even\r");
    window.until(|window| window.screen.state().title == "ttypool workbench: a\\e]2;owned\\u{7}b");
}
