//! An epic's budget.

use super::{Shop, assert_has};

/// Each turn costs a dollar for each 40,000 tokens of output, as a request in Claude Code's store.
const SPEND: &str = r#"spend() {
    mkdir -p ~/.claude/projects/p
    printf '{"type":"assistant","sessionId":"s%s","cwd":"%s","timestamp":"%s","message":{"id":"%s","model":"%s","usage":{"input_tokens":0,"output_tokens":%s}}}\n' \
        $id "$PWD" $(date -u +%FT%TZ) $id$turn ${2:-claude-opus-4-5} $(($1 * 40000)) >> ~/.claude/projects/p/$id.jsonl
}
"#;

#[test]
fn an_epic_over_its_budget_is_stopped_in_mid_turn_and_goes_on_once_the_person_raises_it() {
    let shop = Shop::new();
    shop.turns(&format!("{SPEND}case $turn in 1) spend 1; say continue;; 2) spend 2; echo work;; *) say completed;; esac"));
    let id = shop.person("epic create Cart --budget '$2.50'");
    shop.ok(&format!("epic run {id}"));
    shop.until(&id, "activity", "has used its budget of $2.50");
    assert_has(&shop.ok("inbox"), "it has cost $3.00");
    shop.refuses(&format!("epic edit {id} --budget 100"), 8, "only the user");
    shop.sh("sed -i 's/2.5/100/' .ttypool/epics.jsonl");
    shop.pool.kill_daemon();
    assert_eq!((shop.epic(&id)["budget_usd"].as_f64(), shop.prompts(&id).len()), (Some(2.5), 2));
    shop.person(&format!("epic edit {id} --budget 4"));
    shop.wait(&id, 0);
}

#[test]
fn a_model_with_no_price_stops_an_epic_that_has_a_budget() {
    let shop = Shop::new();
    shop.turns(&format!(
        "{SPEND}spend 1 new-model; [ $turn = 1 ] && say continue || say completed"
    ));
    let id = shop.create("Cart --budget 5");
    shop.ok(&format!("epic run {id}"));
    shop.until(&id, "activity", "the price of new-model is not known");
    shop.configure("[prices.new-model]\ninput = 1\noutput = 1");
    shop.person(&format!("epic edit {id} --title Basket"));
    shop.wait(&id, 0);
}
