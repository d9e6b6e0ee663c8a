//! What the sidebar, the tabs and the picker say of each terminal.

use crate::support::Pool;

#[test]
fn a_shell_shows_its_directory_and_command_and_a_split_starts_where_its_inner_shell_is() {
    let pool = Pool::new();
    pool.shell("mkdir -p shop/inner").exits(0);
    let mut window = pool.workbench_with("", &[("SHELL", "/bin/bash")], 120, 40);
    window.press("ccd shop\r");
    ["1 shop $  ", "○ bash-1"].iter().for_each(|text| window.expect(text));
    window.press("sleep 1000\r");
    ["1 shop $ sleep 1000", "► bash-1"].iter().for_each(|text| window.expect(text));
    window.command("c");
    window.expect_focus("bash-2");
    window.press("bash\r");
    window.press("cd inner\r");
    window.expect("2 inner $  ");
    window.command("v");
    window.expect_focus("bash-3");
    assert_eq!(pool.item("bash-3")["cwd"], pool.work.join("shop/inner").to_str().unwrap());
    window.press("cd .. && exec bash\r");
    window.expect("2 shop $  ");
    pool.start("bash-10", "cat");
    window.expect("► bash-10");
    for (query, name) in [("sleep", "bash-1"), ("bash-2", "bash-2"), ("bash-1", "bash-1")] {
        window.command(&format!("f{query}\r"));
        window.expect_focus(name);
    }
}

#[test]
fn an_agent_has_a_title_and_is_found_by_it_by_a_prompt_and_by_its_branch() {
    let pool = Pool::with_fake_agent();
    pool.shell("mkdir -p shop/.git; echo 'ref: refs/heads/cc/cart' > shop/.git/HEAD").exits(0);
    let target =
        pool.session(0, "open shop --template claude")["target"].as_str().unwrap().to_owned();
    for prompt in ["Fix the\nlogin page", "now the invoices"] {
        pool.session(0, &format!("send {target} '{prompt}' --wait"));
    }
    assert_eq!(pool.item(&target)["agent"]["title"], "Fix the login page");
    pool.ok(&format!("pane focus {target}"));
    pool.tabs("other");
    let mut window = pool.workbench(120, 40);
    window.expect("1 Fix the login page");
    for query in ["login", "invoices", "cc/cart"] {
        window.command(&format!("f{query}"));
        window.expect(&format!("> {query}"));
        window.expect("Picker · 1 of 2");
    }
}

#[test]
fn a_sidebar_of_fifty_counts_what_is_hidden_keeps_what_waits_in_sight_and_folds() {
    let pool = Pool::with_session("");
    pool.session(3, "send a ask --wait");
    for number in 10..60 {
        pool.ok(&format!("new --name t{number} --tag project=zone{} -- cat", number / 35));
    }
    let mut window = pool.workbench(120, 24);
    ["Needs you · 1", "! a", "► t10", "↓ 33 more"].iter().for_each(|text| window.expect(text));
    window.press("ft59\r");
    ["↑ 32 more", "▌► t59", "! a"].iter().for_each(|text| window.expect(text));
    window.command("s ");
    ["+ 25", "↑ 8 more"].iter().for_each(|text| window.expect(text));
    window.press("k q");
    window.expect("needs input · approval");
    window.click("zone0");
    window.expect("► t10");
}

#[test]
fn tabs_that_do_not_fit_are_counted_with_a_flag_for_one_that_waits() {
    let pool = Pool::new();
    pool.start("ringing", r"printf '\a'; cat");
    pool.ok("pane focus ringing");
    pool.tabs("number-2 number-3 number-4 number-5 number-6 number-7 number-8");
    let mut window = pool.workbench(80, 24);
    window.until(|window| window.tab_bar().contains("‹4! 5 number-5"));
}
