//! What a request costs.

use std::sync::LazyLock;

use ttypool_config::prices::Price;

use crate::transcript::Tokens;

static BUNDLED: LazyLock<Vec<Price>> = LazyLock::new(|| {
    ttypool_config::parse("prices.toml", include_str!("../prices.toml")).unwrap_or_default().prices
});

/// Takes away a date such as `-20251101` or `-2026-04-23`, which names one release of a model.
fn without_date(model: &str) -> &str {
    let is_date = |rest: &str| {
        rest.bytes().filter(u8::is_ascii_digit).count() == 6
            && rest.bytes().all(|own| own == b'-' || own.is_ascii_digit())
    };
    model.split_once("-20").filter(|(_, rest)| is_date(rest)).map_or(model, |(name, _)| name)
}

pub fn find<'a>(model: &str, users: &'a [Price]) -> Option<&'a Price> {
    let model = model.to_lowercase();
    let named = |all: &'a [Price]| {
        [&model, without_date(&model)]
            .into_iter()
            .find_map(|name| all.iter().find(|own| own.model == name))
    };
    named(users).or_else(|| named(&BUNDLED))
}

/// Returns dollars, or `None` if some of the tokens are of a kind that has no rate.
pub fn cost(price: &Price, tokens: Tokens) -> Option<f64> {
    let long = price.long.filter(|(above, _)| tokens.all_input() > *above);
    let rates = long.map_or(price.usual, |(_, rates)| rates);
    let parts = [
        (tokens.input, rates.input),
        (tokens.output, rates.output),
        (tokens.cache_read, rates.cache_read),
        (tokens.cache_write - tokens.cache_write_1h, rates.cache_write),
        (tokens.cache_write_1h, rates.cache_write_1h),
    ];
    parts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, rate)| Some(f64::from(count) * rate? / 1e6))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_found_by_a_dated_name_and_never_by_a_similar_one() {
        let found = |model| find(model, &[]).map(|price| price.model.as_str());
        let models =
            ["claude-opus-4-5-20251101", "GPT-5.5-2026-04-23", "claude-opus-4-5-1", "gpt-5.5-2"];
        assert_eq!(models.map(found), [Some("claude-opus-4-5"), Some("gpt-5.5"), None, None]);
    }

    #[test]
    fn each_kind_of_token_has_its_rate_and_a_long_request_has_others() {
        let text = "[prices.m]\ninput = 1\noutput = 2\ncache_write = 4\ncache_write_1h = 8\nlong = { above = 3e6, input = 10, output = 20 }";
        let price = &ttypool_config::parse("", text).unwrap().prices[0];
        let million = 1_000_000;
        let usual = Tokens {
            input: million,
            output: million,
            cache_read: 0,
            cache_write: 2 * million,
            cache_write_1h: million,
        };
        let long = Tokens { input: 4 * million, output: million, ..Tokens::default() };
        let cached = Tokens { cache_read: 1, ..Tokens::default() };
        assert_eq!(
            [usual, long, cached].map(|tokens| cost(price, tokens)),
            [Some(15.0), Some(60.0), None]
        );
    }
}
