//! Markdown that begins with fields between two `---` lines, as skills and agents do. Agents accept
//! fields that YAML would not, such as a bare colon in a value, so it is not read as YAML.

/// A Markdown file, split into its front matter and the rest.
pub struct Markdown<'a> {
    front: Vec<&'a str>,
    /// This is the text after the front matter, trimmed.
    pub body: String,
}

impl<'a> Markdown<'a> {
    /// Splits a file. If it has no front matter, all of it is the body.
    pub fn parse(file: &'a str) -> Self {
        let lines: Vec<_> = file.trim_start_matches('\u{feff}').trim_start().lines().collect();
        let mut fences = (0..lines.len()).filter(|at| lines[*at].trim_end() == "---");
        let (front, body) = match (fences.next(), fences.next()) {
            (Some(0), Some(end)) => (&lines[1..end], &lines[end + 1..]),
            _ => (&[][..], &lines[..]),
        };
        Self { front: front.to_vec(), body: body.join("\n").trim().to_owned() }
    }

    /// Returns the value of a field of the front matter, on one line and without any quotes around
    /// it.
    pub fn field(&self, name: &str) -> Option<String> {
        let value = self.front.iter().enumerate().find_map(|(at, line)| {
            let (_, value) = line
                .split_once(':')
                .filter(|(key, _)| key.trim_end().eq_ignore_ascii_case(name))?;
            let goes_on = |line: &&&str| line.is_empty() || line.starts_with([' ', '\t']);
            let first = value.trim().trim_start_matches(['>', '|', '-', '+']);
            let rest = self.front[at + 1..].iter().take_while(goes_on).copied();
            let words = [first].into_iter().chain(rest).flat_map(str::split_whitespace);
            Some(words.collect::<Vec<_>>().join(" "))
        })?;
        let within = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        let unquoted = (serde_json::from_str(&value).ok())
            .or_else(|| within('"').map(str::to_owned))
            .or_else(|| within('\'').map(|text| text.replace("''", "'")));
        Some(unquoted.unwrap_or(value))
    }
}
