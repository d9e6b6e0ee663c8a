//! Writes and reads a set of tags as one line of `KEY=VALUE` pairs with commas between. A key or
//! value that would be misread is put in double quotes, as in JSON.

use ttypool_protocol::terminal::Tags;

fn quoted(text: &str) -> String {
    let is_odd = |c: char| c == ',' || c.is_control() || ('␀'..='␟').contains(&c);
    if text.contains(is_odd) || text.starts_with('"') || text.trim() != text {
        let escape = |c: char| {
            if c == ',' || !is_odd(c) { c.to_string() } else { format!("\\u{:04x}", u32::from(c)) }
        };
        serde_json::Value::from(text).to_string().chars().map(escape).collect()
    } else {
        text.to_owned()
    }
}

pub fn write(tags: &Tags) -> String {
    tags.iter()
        .map(|(key, value)| format!("{}={}", quoted(key), quoted(value)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Takes a key or a value off the start of `rest`.
fn word(rest: &mut &str, ends: &[char]) -> Result<String, String> {
    *rest = rest.trim_start();
    let (word, length) = if rest.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let string = strings.next().and_then(Result::ok);
        (
            string
                .ok_or_else(|| format!("the quotes in {rest} are not closed, or hold a bad \\"))?,
            strings.byte_offset(),
        )
    } else {
        let length = rest.find(ends).unwrap_or(rest.len());
        (rest[..length].trim_end().to_owned(), length)
    };
    *rest = rest[length..].trim_start();
    Ok(word)
}

pub fn read(mut rest: &str) -> Result<Tags, String> {
    let mut tags = Tags::new();
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        if rest.is_empty() {
            return Ok(tags);
        }
        let key = word(&mut rest, &['=', ','])?;
        rest = rest
            .strip_prefix('=')
            .ok_or_else(|| format!("{key:?} has no =; a value with a comma needs \"quotes\""))?;
        let value = word(&mut rest, &[','])?;
        if !rest.is_empty() && !rest.starts_with(',') {
            return Err(format!("a comma must follow the value of {key:?}"));
        }
        if tags.insert(key.clone(), value).is_some() {
            return Err(format!("the tag {key:?} is given twice"));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::overlays::field::Field;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_tags_come_back_from_a_field_as_they_were(
            tags in prop::collection::btree_map("[a,\" \\\\é\n]{1,5}", "[a=,\" \\\\é\n\x1b\u{85}␊]{0,8}", 0..5),
        ) {
            prop_assert_eq!(read(&Field::new(&write(&tags)).text()), Ok(tags));
        }

        #[test]
        fn any_line_is_read_or_refused(line in "[a=,\" \\\\é]{0,16}") {
            if let Ok(tags) = read(&line) {
                prop_assert_eq!(read(&write(&tags)), Ok(tags));
            }
        }
    }
}
