//! One epic, as the object in the file.

use serde_json::{Value, json};
use ttypool_protocol::plan::{Epic, Lane, dollars};
use ttypool_protocol::{EpicId, RunId};

use crate::members::{self, Members};

/// The other names that people and other tools give these fields.
const BODY: [&str; 3] = ["body", "description", "details"];
const AFTER: [&str; 5] = ["after", "dependsOn", "dependencies", "deps", "blockedBy"];

/// Returns the first of the body's names that has any text. If there is a `body`, the others are
/// the user's own fields.
fn body_name(members: &Members) -> &'static str {
    BODY.into_iter().find(|name| matches!(members.word(name), Ok(Some(_)))).unwrap_or(BODY[0])
}

pub(crate) fn body(members: &Members) -> Result<String, String> {
    members.text(BODY[0])?;
    Ok(members.text(body_name(members))?.unwrap_or_default())
}

/// Collects the ids under every one of those names, since an epic that starts too early does more
/// harm than one that waits.
fn after_and_problem(members: &Members) -> Result<(Vec<EpicId>, Option<String>), String> {
    let mut ids = members.list(AFTER[0])?;
    let mut problem = None;
    for name in &AFTER[1..] {
        match members.list(name) {
            Ok(more) => ids.extend(more),
            // It may be a field of the user's own, so the epic still opens.
            Err(_) => {
                problem = Some(format!(
                    "{name} is not a list of ids, so the epic does not wait for it; put the ids in after, or rename the field"
                ))
            }
        }
    }
    ids.dedup();
    Ok((ids.into_iter().map(EpicId::from).collect(), problem))
}

/// For a new epic, which has no fields of the user's own.
pub(crate) fn after(members: &Members) -> Result<Vec<EpicId>, String> {
    after_and_problem(members).and_then(|(ids, problem)| problem.map_or(Ok(ids), Err))
}

/// Reads an epic. Also returns a problem that is not bad enough to make it unusable, if it has one.
pub fn read(members: &Members) -> Result<(Epic, Option<String>), String> {
    members.check_version()?;
    let owner = members.word("owner")?;
    let implied = if owner.is_some() { Lane::Assigned } else { Lane::Open };
    let status = members.word("status")?.map(|word| word.parse());
    let written = members.word("createdAt")?;
    let created_at = written.as_deref().and_then(members::time);
    let problem = match (written, created_at) {
        (Some(time), None) => {
            Some(format!("createdAt {time:?} is not a date; write it as 2026-05-23"))
        }
        _ => None,
    };
    let (after, problem_in_after) = after_and_problem(members)?;
    let budget = members.word("budgetUsd")?.map(|text| dollars(&text)).transpose();
    let epic = Epic {
        id: members.required("id")?.into(),
        title: members.required("title")?,
        status: status.unwrap_or(Ok(implied)).map_err(|cause| format!("the status {cause}"))?,
        owner,
        body: body(members)?,
        after,
        check: members.word("check")?,
        budget_usd: budget.map_err(|cause| format!("budgetUsd {cause}"))?.filter(|own| *own > 0.0),
        summary: members.word("summary")?,
        branch: members.word("branch")?,
        landed_commit: members.word("landedCommit")?,
        claim_id: members.word("claimId")?.map(RunId::from),
        created_at,
    };
    Ok((epic, problem_in_after.or(problem)))
}

/// Returns each field's name and value, and whether it is written even when it is empty.
fn fields(epic: &Epic) -> [(&'static str, Value, bool); 13] {
    [
        ("id", json!(epic.id), true),
        ("title", json!(epic.title), true),
        ("status", json!(epic.status), true),
        ("owner", json!(epic.owner), true),
        ("body", json!(epic.body), true),
        ("createdAt", json!(epic.created_at), false),
        ("after", json!(Some(&epic.after).filter(|after| !after.is_empty())), false),
        ("check", json!(epic.check), false),
        ("budgetUsd", json!(epic.budget_usd), false),
        ("summary", json!(epic.summary), false),
        ("branch", json!(epic.branch), false),
        ("landedCommit", json!(epic.landed_commit), false),
        ("claimId", json!(epic.claim_id), false),
    ]
}

/// Touches only the members in which `new` differs from `old`.
pub fn write(members: &mut Members, old: Option<&Epic>, new: &Epic) {
    let before = old.map(fields);
    for (index, (name, value, is_always)) in fields(new).into_iter().enumerate() {
        // A status that is not written follows from the owner, which may have changed.
        let is_implied = name == "status" && members.word(name) == Ok(None);
        match &before {
            Some(before) if before[index].1 == value && !is_implied => {}
            _ if name == BODY[0] => members.set(body_name(members), &value),
            _ if name == AFTER[0] => {
                for other in &AFTER[1..] {
                    if members.list(other).is_ok() {
                        members.remove(other);
                    }
                }
                if value.is_null() {
                    members.remove(name);
                } else {
                    members.set(name, &value);
                }
            }
            _ if value.is_null() && !is_always => members.remove(name),
            _ => members.set(name, &value),
        }
    }
}
