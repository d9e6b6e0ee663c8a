//! What `gh` says of a pull request, and what that comes to.

use std::collections::BTreeMap;

use serde::Deserialize;
use ttypool_protocol::pull_request::{
    Feedback, FeedbackKind, PullRequest, PullRequestState, ReviewVerdict,
};
use ttypool_protocol::text::{brief, visible};

pub const FIELDS: &str = "state,isDraft,headRefOid,mergeCommit,statusCheckRollup,reviews";
const MAX_NAME_CHARS: usize = 80;
const MAX_TEXT_BYTES: usize = 8 << 10;

/// A pull request as the forge has it now.
pub struct Look {
    /// How it stands.
    pub pull_request: PullRequest,
    /// Its last commit.
    pub head: String,
    /// The commit that has brought it into its base, once it is merged.
    pub merge_commit: Option<String>,
    /// Its failed checks, and then its reviews.
    pub feedback: Vec<Feedback>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    state: String,
    #[serde(default)]
    is_draft: bool,
    head_ref_oid: Option<String>,
    merge_commit: Option<Commit>,
    status_check_rollup: Option<Vec<Check>>,
    reviews: Option<Vec<Review>>,
}

#[derive(Deserialize)]
struct Commit {
    oid: String,
}

/// The aliases are the names that a commit's status has for the same things.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    #[serde(alias = "context")]
    name: Option<String>,
    workflow_name: Option<String>,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(alias = "targetUrl")]
    details_url: Option<String>,
    started_at: Option<String>,
}

#[derive(Deserialize)]
struct Author {
    login: String,
}

#[derive(Deserialize)]
struct Review {
    id: String,
    author: Option<Author>,
    state: String,
    body: Option<String>,
}

#[derive(Deserialize)]
pub struct Comment {
    id: u64,
    user: Option<Author>,
    path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    body: String,
}

/// Splits `https://HOST/OWNER/NAME/pull/NUMBER` into its host, `OWNER/NAME` and number.
pub fn parts_of(url: &str) -> Option<(&str, &str, u64)> {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
    let (place, number) = rest.rsplit_once("/pull/")?;
    let (host, repository) = place.split_once('/')?;
    Some((host, repository, number.parse().ok()?))
}

fn name(text: &str) -> String {
    visible(&brief(text, MAX_NAME_CHARS)).into_owned()
}

fn login(author: Option<&Author>) -> String {
    name(author.map_or("someone", |author| &author.login))
}

/// The text may be typed into an agent, so nothing in it may be a key.
fn feedback(id: String, kind: FeedbackKind, heading: String, text: &str) -> Feedback {
    let kept = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
    let mut lines: Vec<_> =
        kept.trim().lines().map(|line| visible(&line.replace('\t', "    ")).into_owned()).collect();
    lines.extend((kept.len() < text.len()).then(|| "(The rest is cut.)".to_owned()));
    Feedback { id, kind, heading, text: lines.join("\n"), is_sent: false }
}

pub fn comment(Comment { id, user, path, line, original_line, body }: Comment) -> Feedback {
    let line = line.or(original_line).map(|line| format!(":{line}")).unwrap_or_default();
    let heading = format!("{} on {}{line}", login(user.as_ref()), visible(&brief(&path, 500)));
    feedback(format!("comment-{id}"), FeedbackKind::Comment, heading, &body)
}

fn is_commit(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn look(url: &str, view: View) -> Look {
    let state = match view.state.as_str() {
        "MERGED" => PullRequestState::Merged,
        "CLOSED" => PullRequestState::Closed,
        _ if view.is_draft => PullRequestState::Draft,
        _ => PullRequestState::Open,
    };
    let number = super::number_in(url);
    let mut look = Look {
        pull_request: PullRequest { number, url: url.to_owned(), state, ..PullRequest::default() },
        head: view.head_ref_oid.filter(|id| is_commit(id)).unwrap_or_default(),
        merge_commit: view.merge_commit.map(|commit| commit.oid).filter(|id| is_commit(id)),
        feedback: Vec::new(),
    };
    look.add_checks(view.status_check_rollup.unwrap_or_default());
    look.add_reviews(view.reviews.unwrap_or_default());
    look
}

impl Look {
    fn add_checks(&mut self, mut checks: Vec<Check>) {
        // A check that was run again is listed twice, and the later run counts.
        checks.sort_by(|one, other| one.started_at.cmp(&other.started_at));
        let latest: BTreeMap<_, _> =
            checks.iter().map(|check| ((&check.workflow_name, &check.name), check)).collect();
        for check in latest.into_values() {
            match check.conclusion.as_deref().unwrap_or_default() {
                "SUCCESS" | "NEUTRAL" | "SKIPPED" => self.pull_request.checks_passed += 1,
                "" | "PENDING" | "EXPECTED" | "STALE" => self.pull_request.checks_pending += 1,
                _ => {
                    self.pull_request.checks_failed += 1;
                    let [workflow, own, started_at, url] =
                        [&check.workflow_name, &check.name, &check.started_at, &check.details_url]
                            .map(|field| field.as_deref().unwrap_or_default());
                    let id = format!("check-{}-{workflow}-{own}-{started_at}", self.head);
                    let heading = format!("the check {:?} has failed", name(own));
                    self.feedback.push(feedback(id, FeedbackKind::FailedCheck, heading, url));
                }
            }
        }
    }

    fn add_reviews(&mut self, reviews: Vec<Review>) {
        let mut verdicts = BTreeMap::new();
        for Review { id, author, state, body } in reviews {
            let (verdict, words) = match state.as_str() {
                "APPROVED" => (ReviewVerdict::Approved, "has approved it"),
                "CHANGES_REQUESTED" => (ReviewVerdict::ChangesRequested, "has asked for changes"),
                "COMMENTED" => (ReviewVerdict::Commented, "has commented"),
                _ => continue,
            };
            let login = login(author.as_ref());
            let heading = format!("{login} {words}");
            // A comment does not take back what its author has decided.
            let own = verdicts.entry(login).or_insert(verdict);
            if verdict != ReviewVerdict::Commented {
                *own = verdict;
            }
            let (id, text) = (format!("review-{id}"), body.unwrap_or_default());
            self.feedback.push(feedback(id, FeedbackKind::Review, heading, &text));
        }
        self.pull_request.review = verdicts.into_values().max();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn look_at(checks: Value, reviews: Value) -> Look {
        let view = json!({"state": "OPEN", "statusCheckRollup": checks, "reviews": reviews});
        look("https://example.org/a/b/pull/7", serde_json::from_value(view).unwrap())
    }

    #[test]
    fn only_the_latest_run_of_a_check_counts() {
        let run = |at: &str, conclusion: &str| json!({"name": "test", "startedAt": at, "conclusion": conclusion});
        let status = json!({"context": "lint", "state": "ERROR", "targetUrl": "https://ci/1"});
        let look = look_at(json!([run("2", "SUCCESS"), run("1", "FAILURE"), status]), json!(null));
        assert_eq!(look.pull_request.in_words(), "#7 1 check failed");
        let quoted = Vec::from_iter(look.feedback.iter().map(Feedback::quoted));
        assert_eq!(quoted, ["the check \"lint\" has failed\n> https://ci/1"]);
        assert_eq!(look_at(json!([run("1", "")]), json!([])).pull_request.checks_pending, 1);
    }

    #[test]
    fn each_reviewers_last_decision_counts() {
        let verdict = |reviews: &[(&str, &str)]| {
            let review = |(login, state): &(&str, &str)| json!({"id": "1", "author": {"login": login}, "state": state});
            look_at(json!([]), reviews.iter().map(review).collect()).pull_request.review
        };
        let (approved, opposed) = ("APPROVED", "CHANGES_REQUESTED");
        assert_eq!(verdict(&[("a", "PENDING"), ("a", "DISMISSED")]), None);
        assert_eq!(
            verdict(&[("a", opposed), ("a", approved), ("a", "COMMENTED")]),
            Some(ReviewVerdict::Approved)
        );
        assert_eq!(
            verdict(&[("a", opposed), ("b", approved)]),
            Some(ReviewVerdict::ChangesRequested)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_becomes_a_key_or_leaves_its_quote(text in "[a\r\n\t\x1b\x03\u{9b}>]{0,20}") {
            let review = json!([{"id": "1", "author": {"login": text}, "state": "COMMENTED", "body": text}]);
            let quoted = look_at(json!([]), review).feedback[0].quoted();
            prop_assert!(!quoted.contains(|c: char| c.is_control() && c != '\n'));
            prop_assert!(quoted.split('\n').skip(1).all(|line| line.starts_with("> ")));
        }
    }
}
