//! Skills, agents and instructions.

use serde_json::json;

use super::{Shop, assert_has};
use crate::each;
use crate::support::Ran;

const SKILL: &str = "---\nname: ship\ndescription: Ship it\n---\nRun go.sh\n";

#[test]
fn skills_and_agents_are_mirrored_for_both_engines() {
    let shop = Shop::new();
    shop.write("ship/SKILL.md", format!("\u{feff}{SKILL}"));
    shop.sh("mkdir ../ship/bin; echo 'echo went' > ../ship/bin/go.sh; chmod +x ../ship/bin/go.sh");
    shop.ok("skill import ../ship");
    assert_eq!(each(&shop.json("skill list"), "description"), json!(["Ship it"]));
    assert_eq!(
        shop.sh("cat .claude/skills/ship/SKILL.md; .agents/skills/ship/bin/go.sh"),
        format!("{SKILL}went")
    );
    shop.refuses("skill import .git", 2, "has no SKILL.md");

    shop.write("shop/.ttypool/agents/review.md", "\u{feff}---\r\nName: review\r\ndescription: Use it: for \"reviews\"\r\n---\r\n\r\nSay \"\"\" and \\d.\r\nBe brief.\r\n");
    assert_eq!(
        shop.json("project sync")["written"],
        json!([".claude/agents/review.md", ".codex/agents/review.toml"])
    );
    let toml: toml_edit::DocumentMut = shop.read("shop/.codex/agents/review.toml").parse().unwrap();
    let fields: Vec<_> = toml.iter().map(|(key, value)| (key, value.as_str().unwrap())).collect();
    assert_eq!(
        fields,
        [
            ("name", "review"),
            ("description", "Use it: for \"reviews\""),
            ("developer_instructions", "Say \"\"\" and \\d.\nBe brief.")
        ]
    );
    assert_eq!(shop.ok("project sync"), "");

    Ran::of(shop.command("skill edit ship").env("EDITOR", "sed -i s/Run/Walk/").spawn().unwrap())
        .exits(0);
    assert_has(&shop.read("shop/.agents/skills/ship/SKILL.md"), "Walk go.sh");
    shop.refuses("skill import ../ship", 5, "differs");
    shop.sh("rm -r .ttypool/skills/ship; ttypool project sync; test ! -e .claude/skills/ship");
}

#[test]
fn a_sync_leaves_what_is_not_its_own_and_does_the_rest() {
    let shop = Shop::new();
    for name in ["edited", "gone", "theirs"] {
        shop.write(&format!("shop/.ttypool/skills/{name}/SKILL.md"), SKILL);
    }
    shop.write("shop/.ttypool/skills/theirs/more.md", "");
    shop.write("shop/.claude/skills/theirs/SKILL.md", "mine");
    shop.refuses("project sync", 5, ".claude/skills/theirs/SKILL.md is not ttypool's");
    assert!(
        shop.has("shop/.agents/skills/theirs/more.md")
            && !shop.has("shop/.claude/skills/theirs/more.md")
    );

    shop.write("secret", "key");
    shop.write("shop/.ttypool/agents/bare.md", "No front matter");
    shop.sh("echo mine | tee .claude/skills/edited/SKILL.md > .claude/skills/gone/SKILL.md; touch .agents/skills/gone/notes
         rm -r .ttypool/skills/gone; echo new >> .ttypool/skills/edited/SKILL.md; ln -s ~/secret .ttypool/skills/theirs/link");
    let synced = shop.run("--json project sync").exits(5);
    for clash in [
        "edited/SKILL.md has been edited",
        "gone/SKILL.md has no source",
        "bare.md: an agent needs",
        "link leads out of",
    ] {
        assert_has(&synced.stderr, clash);
    }
    assert_eq!(
        (&synced.json()["written"], &synced.json()["removed"]),
        (&json!([".agents/skills/edited/SKILL.md"]), &json!([".agents/skills/gone/SKILL.md"]))
    );
    assert_eq!(shop.sh("cat .claude/skills/*/SKILL.md; ls .agents/skills/gone .agents/skills/theirs | grep -v :"), "mine\nmine\nminenotes\n\nSKILL.md\nmore.md");
}

#[test]
fn instructions_are_listed_and_edited() {
    let shop = Shop::new();
    shop.write("shop/CLAUDE.md", "# Be brief\n");
    for name in ["agents.md", "web/tests"] {
        shop.pool
            .feed(
                &format!("project instructions --edit {name} --stdin --project shop"),
                b"Test it.\n",
            )
            .exits(0);
    }
    let listed = shop.json("project instructions");
    assert_eq!(
        each(&listed, "name"),
        json!(["CLAUDE.md", "AGENTS.md", ".claude/rules/web/tests.md"])
    );
    assert_eq!(each(&listed, "description"), json!(["Be brief", "Test it.", "Test it."]));
    shop.refuses("project instructions --edit ../../up --stdin", 2, "cannot be a name");
}

#[test]
fn a_skills_file_is_found_in_any_letter_case_and_what_is_no_skill_is_named() {
    let shop = Shop::new();
    let text = "---\nname: notes\ndescription: Writes notes.\n---\nWrite them.\n";
    shop.write("shop/.ttypool/skills/notes/skill.md", text);
    shop.write("shop/.ttypool/skills/loose.md", text);
    shop.write("elsewhere/Skill.MD", text);
    shop.ok("skill import ~/elsewhere/Skill.MD");
    let listed = shop.json("skill list");
    assert_eq!(crate::each(&listed, "name"), serde_json::json!(["elsewhere", "notes"]));
    super::assert_has(crate::text(&listed["warnings"][0]), "loose.md is not a skill");
    assert_eq!(shop.read("shop/.claude/skills/notes/SKILL.md"), text);

    shop.sh("echo Edited | ttypool skill edit notes --stdin");
    assert_eq!(shop.sh("cd .ttypool/skills/notes; ls; cat *"), "skill.md\nEdited");
    shop.refuses("skill edit notes --stdin", 2, "the new text is empty");
    assert_eq!(shop.read("shop/.ttypool/skills/notes/skill.md"), "Edited\n");
}

#[test]
fn a_sync_deletes_nothing_through_a_link_that_has_replaced_a_mirror() {
    let shop = Shop::new();
    shop.write("shop/.ttypool/skills/notes/SKILL.md", "Write them.\n");
    shop.ok("project sync");
    shop.sh("mv .ttypool/skills/notes notes; rm -r .claude/skills/notes; ln -s ../../notes .claude/skills");
    shop.ok("project sync");
    assert_eq!(shop.read("shop/notes/SKILL.md"), "Write them.\n");
}
