//! The bundled skill, and the examples in it.

use std::fs;

use serde_json::json;

use crate::each;
use crate::support::Pool;

const FILES: [&str; 3] = ["SKILL.md", "references/commands.md", "references/interactive.md"];

#[test]
fn every_example_in_the_skill_runs() {
    let pool = Pool::new();
    pool.script(
        "make",
        r#"case $1 in
        test) echo 'test login ... FAILED'; exit 1 ;;
        build) echo built ;;
        serve) echo 'Listening on 8080'; exec sleep 999 ;;
        configure) printf 'Project name: '; read name; test "$name" = shop ;;
    esac"#,
    );
    pool.ok("skill install");
    for file in FILES {
        let page = fs::read_to_string(pool.work.join(".agents/skills/ttypool-terminal").join(file))
            .unwrap();
        let blocks: Vec<_> =
            page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
        assert!(blocks.len() > 2, "{file}");
        pool.shell(&blocks.concat()).exits(0);
    }
    assert_eq!(each(&pool.json("ls --tag run=fix-login"), "exit_code"), json!([129, 1]));
    assert_eq!(pool.json("history commands scratch")["items"][0]["exit_code"], 0);
}

#[test]
fn install_copies_the_whole_skill_and_respects_edits() {
    let pool = Pool::new();
    fs::create_dir(pool.work.join("shop")).unwrap();
    pool.ok("skill install --project shop");
    pool.ok("skill install --project shop");
    let original = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.agents/skills/ttypool-terminal/");
    pool.shell(&format!("diff -r {original} shop/.claude/skills/ttypool-terminal")).exits(0);
    assert!(
        pool.work.join("shop/.agents/skills/ttypool-terminal").read_link().unwrap().is_relative()
    );

    let in_home = pool.work.join(".claude/skills/ttypool-terminal/SKILL.md");
    pool.ok("skill install --user");
    fs::write(&in_home, "mine").unwrap();
    pool.run("skill install --user").exits(5);
    assert_eq!(fs::read_to_string(&in_home).unwrap(), "mine");
    pool.ok("skill install --user --force");
    assert!(fs::read_to_string(&in_home).unwrap().starts_with("---\nname: ttypool-terminal"));
    pool.run("skill install --project nowhere").exits(2);
}
