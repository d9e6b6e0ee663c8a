//! Durations as people write them: `500ms`, `30s`, `1.5h`, `1h30m`, `7d`, or bare seconds.

use std::time::Duration;

const UNITS: [(&str, u64); 5] =
    [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
const MAX_DAYS: u64 = 36_500;

/// Reads a duration of up to 100 years. The error lists the spellings that are accepted.
pub fn parse(text: &str) -> Result<Duration, String> {
    let invalid =
        || format!("{text:?} is not a duration; write 500ms, 30s, 30m, 2h, 7d or bare seconds");
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let lower = text.trim().to_ascii_lowercase();
    let spelled = if lower.chars().all(is_numeric) { lower + "s" } else { lower };
    let mut rest = spelled.as_str();
    let mut millis = 0.0;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c)).ok_or_else(invalid)?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit.trim()).ok_or_else(invalid)?;
        millis += number.parse::<f64>().map_err(|_| invalid())? * *scale as f64;
        rest = tail;
    }
    if millis > (MAX_DAYS * UNITS[0].1) as f64 {
        return Err(format!("{text:?} is too long a duration; the most is {MAX_DAYS}d"));
    }
    Ok(Duration::from_millis(millis.round() as u64))
}

/// Writes a duration in the largest unit that loses nothing, such as `90s`.
pub fn format(duration: Duration) -> String {
    let millis = duration.as_millis() as u64;
    let fits = |(_, scale): &&(&str, u64)| millis >= *scale && millis.is_multiple_of(*scale);
    let (name, scale) = UNITS.iter().find(fits).unwrap_or(&("s", 1));
    format!("{}{name}", millis / scale)
}

/// Writes a duration in the largest unit that fits, rounded down. The smallest unit is the second.
pub fn format_roughly(duration: Duration) -> String {
    let millis = duration.as_millis() as u64;
    let (name, scale) = UNITS[..4].iter().find(|(_, scale)| millis >= *scale).unwrap_or(&UNITS[3]);
    format!("{}{name}", millis / scale)
}

/// Returns the time from now until `at`, as [`format_roughly`] gives it.
pub fn until(at: jiff::Timestamp) -> String {
    format_roughly(at.duration_since(ttypool_protocol::now()).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn reads_each_spelling() {
        let cases = [("500ms", 500), ("30", 30_000), ("0.5", 500), ("1h30m", 5_400_000)];
        for (text, millis) in cases.into_iter().chain([(" 2 H ", 7_200_000), ("7d", 604_800_000)]) {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_no_duration() {
        for text in ["", "s", "-1s", "5x", "1h30", "1..2s", "1e9", "nan", "99999999999999999999d"] {
            assert!(parse(text).unwrap_err().contains(text), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn reads_back_what_it_formats(count in 0..30_000u64, unit in 0..5usize) {
            let duration = Duration::from_millis(count * UNITS[unit].1);
            prop_assert_eq!(parse(&format(duration)), Ok(duration));
        }

        #[test]
        fn any_text_is_bounded_or_refused(text in "[0-9a-z. é-]{0,24}") {
            prop_assert!(parse(&text).unwrap_or_default().as_secs() <= MAX_DAYS * 86_400);
        }
    }
}
