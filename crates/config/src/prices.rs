//! What a model's tokens cost: `[prices."MODEL"]`.

use toml_edit::Item;

use crate::value::normalize;

pub(crate) const SHAPE: &str =
    r#"write it as [prices."MODEL"], with input and output in dollars for a million tokens"#;

/// A model's price.
#[derive(Debug, Clone, PartialEq)]
pub struct Price {
    /// The model's name, in lower case.
    pub model: String,
    /// What most requests cost.
    pub usual: Rates,
    /// What a request costs whose input has more than that many tokens.
    pub long: Option<(u64, Rates)>,
}

/// Dollars for a million tokens of each kind. A kind with no rate has no known cost.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Rates {
    /// Input that was neither read from a cache nor written to one.
    pub input: Option<f64>,
    /// Output, with any reasoning.
    pub output: Option<f64>,
    /// Input that was read from a cache.
    pub cache_read: Option<f64>,
    /// Input that was written to a cache.
    pub cache_write: Option<f64>,
    /// Input that was written to a cache for an hour.
    pub cache_write_1h: Option<f64>,
}

fn number(key: &str, item: &Item) -> Result<f64, String> {
    let written = || item.as_str()?.trim().trim_start_matches('$').parse().ok();
    let number = item.as_float().or(item.as_integer().map(|whole| whole as f64)).or_else(written);
    number
        .filter(|own| own.is_finite() && *own >= 0.0)
        .ok_or_else(|| format!("{key} needs a number of 0 or more; {SHAPE}"))
}

/// Reads a table of rates, and returns its entry `other` too.
fn rates<'a>(item: &'a Item, other: &str) -> Result<(Rates, Option<&'a Item>), String> {
    let (mut rates, mut found) = (Rates::default(), None);
    for (key, item) in item.as_table_like().ok_or(SHAPE)?.iter() {
        let rate = match normalize(key).as_str() {
            "input" => &mut rates.input,
            "output" => &mut rates.output,
            "cache_read" => &mut rates.cache_read,
            "cache_write" => &mut rates.cache_write,
            "cache_write_1h" => &mut rates.cache_write_1h,
            name if name == other => {
                found = Some(item);
                continue;
            }
            _ => return Err(format!("{key} is not understood; {SHAPE}")),
        };
        *rate = Some(number(key, item)?);
    }
    if rates.input.and(rates.output).is_some() { Ok((rates, found)) } else { Err(SHAPE.to_owned()) }
}

pub(crate) fn read(model: &str, item: &Item) -> Result<Price, String> {
    let (usual, long) = rates(item, "long")?;
    let long = long.map(|item| {
        let (rates, above) = rates(item, "above")?;
        let above = above.ok_or("long needs above, the number of tokens past which it holds")?;
        Ok::<_, String>((number("above", above)? as u64, rates))
    });
    Ok(Price { model: model.trim().to_lowercase(), usual, long: long.transpose()? })
}
