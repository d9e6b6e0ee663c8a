//! When a rate limit ends, by the agent's own words for it.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use regex::{Captures, Regex};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// A time of day has no seconds, so the limit may last until that minute has passed.
const ROUNDING: SignedDuration = SignedDuration::from_mins(1);
/// A time that is less far in the past means that two clocks differ, and not tomorrow.
const SKEW: SignedDuration = SignedDuration::from_mins(10);

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(&format!("(?i-u){source}")).ok()
}

/// As in `resets Oct 27, 9am (Europe/Paris)` and `Try again at Jan 2nd, 2027 3:05 PM`.
static AT_TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:resets?|try again)(?: at| on)? ",
        r"(?:(?<month>[a-z]{3})[a-z]* (?<day>\d{1,2})(?:st|nd|rd|th)?,? (?:(?<year>\d{4}),? )?(?:at )?)?",
        r"(?<hour>\d{1,2})(?::(?<minute>\d\d))? ?(?<half>[ap]m)(?: \((?<zone>[\w/+-]+)\))?",
    ))
});
/// As in `try again in 2 days 3 hours` and `Please retry in 34.5s`.
static AFTER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(r"(?:resets?|try again|retry) (?:in|after) ((?:\d[\d.]* ?[a-z]+[, ]*(?:and )?)+)")
});
static AMOUNT: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"([\d.]+) ?([a-z]+)"));

/// Reads a `message` that was shown at `shown_at`. `zone` finds a time zone by its name or, with no
/// name, gives the local one.
pub fn ends_at(
    message: &str,
    shown_at: Timestamp,
    zone: impl Fn(Option<&str>) -> Option<TimeZone>,
) -> Option<Timestamp> {
    if let Some(found) = AT_TIME.as_ref()?.captures(message) {
        let zone = zone(found.name("zone").map(|name| name.as_str()))?;
        return next_time(&found, shown_at, &zone)?.max(shown_at).checked_add(ROUNDING).ok();
    }
    let amounts = AFTER.as_ref()?.captures(message)?.get(1)?.as_str();
    let seconds: Option<f64> = AMOUNT.as_ref()?.captures_iter(amounts).map(seconds).sum();
    shown_at.checked_add(SignedDuration::try_from_secs_f64(seconds?).ok()?).ok()
}

fn seconds(amount: Captures<'_>) -> Option<f64> {
    let unit = match amount[2].to_lowercase().as_str() {
        "ms" => 0.001,
        "s" | "sec" | "second" | "seconds" => 1.0,
        "m" | "min" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hour" | "hours" => 3600.0,
        "d" | "day" | "days" => 86_400.0,
        _ => return None,
    };
    Some(amount[1].parse::<f64>().ok()? * unit)
}

fn next_time(found: &Captures<'_>, shown_at: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let number = |name| found.name(name)?.as_str().parse::<i8>().ok();
    let afternoon = if found["half"].eq_ignore_ascii_case("pm") { 12 } else { 0 };
    let hour = number("hour").filter(|hour| (1..=12).contains(hour))? % 12 + afternoon;
    let time = Time::new(hour, number("minute").unwrap_or(0), 0, 0).ok()?;
    let earliest = shown_at.checked_sub(SKEW).ok()?;
    let today = zone.to_datetime(earliest).date();
    let days = match found.name("month") {
        None => [Ok(today), today.checked_add(1.day())],
        Some(month) => {
            let month = MONTHS.iter().position(|own| own.eq_ignore_ascii_case(month.as_str()))?;
            let (year, day) =
                (found.name("year").and_then(|own| own.as_str().parse().ok()), number("day")?);
            [0, 1].map(|more| Date::new(year.unwrap_or(today.year() + more), month as i8 + 1, day))
        }
    };
    let at = |day: Date| zone.to_timestamp(day.to_datetime(time)).ok();
    days.into_iter().flatten().filter_map(at).find(|at| *at >= earliest)
}

#[cfg(test)]
mod tests {
    use jiff::tz::offset;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn end_of(message: &str) -> Option<String> {
        let zone = |name: Option<&str>| match name {
            None => Some(TimeZone::UTC),
            Some("Asia/Tokyo") => Some(TimeZone::fixed(offset(9))),
            Some(_) => None,
        };
        ends_at(message, "2026-12-31T15:00:20Z".parse().unwrap(), zone).map(|at| at.to_string())
    }

    #[test]
    fn each_agents_words_give_the_time() {
        let cases = [
            ("You've hit your limit · resets 8:40pm", "2026-12-31T20:41:00Z"),
            ("5-hour limit reached ∙ resets 12am", "2027-01-01T00:01:00Z"),
            ("You've hit your limit · resets 3am (Asia/Tokyo)", "2026-12-31T18:01:00Z"),
            ("resets 2pm", "2027-01-01T14:01:00Z"),
            ("resets 3pm", "2026-12-31T15:01:20Z"),
            ("Weekly limit reached ∙ resets Jan 2, 9am", "2027-01-02T09:01:00Z"),
            ("resets Jan 2 at 9am (Asia/Tokyo)", "2027-01-02T00:01:00Z"),
            ("You've hit your usage limit. Try again at 4:05 PM.", "2026-12-31T16:06:00Z"),
            ("or try again at Jan 2nd, 2027 12:05 PM.", "2027-01-02T12:06:00Z"),
            ("try again in 1 day 2 hours 3 minutes.", "2027-01-01T17:03:20Z"),
            ("Please try again in 1m30s. Visit the docs", "2026-12-31T15:01:50Z"),
        ];
        for (message, expected) in cases {
            assert_eq!(end_of(message).as_deref(), Some(expected), "{message}");
        }
    }

    #[test]
    fn words_that_name_no_sure_time_give_none() {
        let messages = [
            "429",
            "Try again later.",
            "resets 1am (Not/AZone)",
            "resets 13pm",
            "retry in 3 weeks",
        ];
        assert_eq!(messages.map(end_of), [const { None }; 5]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_limit_ends_before_it_was_shown(
            message in "resets (in [0-9.]{1,30}[dhms]|((Feb|Dec|Abc) [0-9]{1,2}, ([0-9]{4} )?)?[0-9]{1,2}(:[0-9]{2})?[ap]m)",
        ) {
            let shown_at: Timestamp = "2026-12-31T15:00:20Z".parse().unwrap();
            prop_assert!(end_of(&message).is_none_or(|at| at.parse::<Timestamp>().unwrap() >= shown_at));
        }
    }
}
