//! A plan with epics in every lane, for the picture of the board.

use std::time::Duration;

use ttypool_mock_model::Step;
use ttypool_mock_model::TodoStatus::{Completed, InProgress, Pending};

use crate::live::handle::Live;
use crate::{Result, output};

const CHECK: &str = "node --test";

pub fn set(live: &Live) -> Result<()> {
    let begin = "git add -A; git -c user.name=Pat -c user.email=pat@example.org commit -qm Begin";
    output(live.sandbox.command("sh").args(["-ec", begin]))?;
    live.succeed(&["project", "add", "--name", "shop"])?;
    let create = |title: &str, more: &[&str]| -> Result<String> {
        let created = live.succeed(&[&["epic", "create", title], more].concat())?;
        Ok(created["item"]["id"].as_str().ok_or("it has no id")?.to_owned())
    };
    let (coupons, taxes) = (
        create("Take coupons", &["--check", CHECK])?,
        create("Add sales tax", &["--check", CHECK])?,
    );
    let body = "Cards only, for now. Show the coupon and the tax as lines of their own.";
    create(
        "Add checkout",
        &["--after", &coupons, "--after", &taxes, "--check", CHECK, "--body", body],
    )?;
    create("Send a receipt", &[])?;
    live.succeed(&[
        "epic",
        "assign",
        &create("Test the cart's edge cases", &[])?,
        "review",
        "--auto-resume",
    ])?;
    for title in ["List the products", "Add a cart"] {
        live.succeed(&["epic", "status", &create(title, &[])?, "completed"])?;
    }
    let todos = Step::todos(&[
        ("Read the cart", Completed),
        ("Apply a code", InProgress),
        ("Test it", Pending),
    ]);
    live.model.on("Take coupons", [todos, Step::reply("Done.").after(Duration::from_secs(3600))]);
    live.model.on("Add sales tax", [Step::shell("npm install tax-rates")]);
    live.succeed(&["epic", "run", &coupons, "--template", "codex"])?;
    live.until_model_has("Take coupons")?;
    live.succeed(&["epic", "run", &taxes, "--template", "claude-code"])?;
    live.ttypool(&["epic", "wait", &taxes, "--timeout=60s"])?.exits(3).map(drop)
}
