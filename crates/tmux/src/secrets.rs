//! Masking keys and tokens in a command line, by the names and shapes that they commonly have.

use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "***";
const NAME: &str =
    r"[\w-]*(?:key|token|secret|password|passwd|credential|authorization|cookie|headers)[\w-]*";
const VALUE: &str = r#"(?:'[^']+'|"[^"]+"|\\.|[^\s'"])+"#;
/// A shorter value would be found in all sorts of text.
const MIN_SECRET_BYTES: usize = 8;

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| compile(&format!("(?i)^{NAME}$")));
/// The groups of this pattern are the text around the secret, which stays.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        r#"(?i)(\b{NAME}\\?=|(?:^|\s)--{NAME}\s+|\bbearer\s+|"{NAME}"\s*:\s*){VALUE}|(://[^\s/:@]*:)[^\s/@]+(@)|\b(?:sk-|gh[pousr]_|github_pat_|xox[a-z]-|AKIA)[\w-]{{8,}}"#
    ))
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// Replaces whatever looks like a key, a token or a password with `***`.
pub fn mask(text: &str) -> String {
    SECRET.replace_all(text, format!("${{1}}${{2}}{MASK}${{3}}")).into_owned()
}

/// Returns the values in an environment that must be masked wherever they stand.
pub fn known(environment: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let is_secret = |(name, value): &(String, String)| {
        value.len() >= MIN_SECRET_BYTES && SECRET_NAME.is_match(name)
    };
    environment.filter(is_secret).map(|(_, value)| value).collect()
}

/// Masks each word of a command line, along with the `known` secrets and any word that follows a
/// flag such as `--token`.
pub fn mask_words(words: &[String], known: &[String]) -> Vec<String> {
    let is_secret_flag = |word: &String| word.starts_with("--") && SECRET_NAME.is_match(word);
    let masked = |(index, word): (usize, &String)| match index > 0
        && is_secret_flag(&words[index - 1])
    {
        true => MASK.to_owned(),
        false => mask(&known.iter().fold(word.clone(), |text, secret| text.replace(secret, MASK))),
    };
    words.iter().enumerate().map(masked).collect()
}
