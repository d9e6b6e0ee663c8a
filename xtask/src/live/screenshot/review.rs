//! An agent that has finished a turn in a worktree, for the picture of a review.

use ttypool_mock_model::Step;

use crate::live::handle::Live;
use crate::live::session::YES;
use crate::{Result, output};

pub const COMMENT: &str = "An unknown code should be an error, and not a full price.";

const PROMPT: &str = "Let the total take a coupon";
const EDITS: &str = r#"
sed -i -e '1i import { discount } from "./coupons.js";\n' -e 's/total(items)/total(items, coupon)/' \
    -e 's/return sum;/return sum - discount(sum, coupon);/' cart.js
printf '%s\n' 'const codes = { WINTER: 0.1, FRIEND: 0.25 };' '' 'export function discount(sum, code) {' \
    '  return sum * (codes[code] ?? 0);' '}' > coupons.js"#;

pub fn set(live: &Live) -> Result<()> {
    let begin = "git add -A; git -c user.name=Pat -c user.email=pat@example.org commit -qm Cart --allow-empty";
    output(live.sandbox.command("sh").args(["-ec", begin]))?;
    live.model.on(PROMPT, [Step::shell(EDITS), Step::reply("It takes one now.")]);
    let open =
        [".", "--name=coupons", "--worktree=coupons", "--template=agent", "--prompt", PROMPT];
    live.session("open", &open)?.exits(0)?;
    let mut ended = live.session("wait", &["coupons"])?;
    while ended.code == 3 {
        live.answer(&ended.json, YES)?;
        ended = live.session("wait", &["coupons"])?;
    }
    ended.exits(0)?;
    live.succeed(&["pane", "focus", "coupons", "--tab"]).map(drop)
}
