//! Rows and lines as the page draws them, so that it needs no emulator and no table of widths.

use serde::Serialize;
use ttypool_protocol::text::{Color, Hue, Style, StyledText};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Span {
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fg: Option<SpanColor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bg: Option<SpanColor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attrs: Option<u16>,
    /// The width of text that is not ASCII, whose glyphs may come from a font of another width.
    #[serde(skip_serializing_if = "Option::is_none")]
    cells: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cursor: bool,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum SpanColor {
    Indexed(u8),
    Rgb([u8; 3]),
}

fn span_color(color: Color) -> Option<SpanColor> {
    color.hue().map(|hue| match hue {
        Hue::Basic(index) | Hue::Indexed(index) => SpanColor::Indexed(index),
        Hue::Rgb(red, green, blue) => SpanColor::Rgb([red, green, blue]),
    })
}

pub fn spans(content: &StyledText, cursor: Option<usize>) -> Vec<Span> {
    let mut pieces = Vec::<((Style, bool, bool), String)>::new();
    let mut column = 0;
    let missing = cursor.map_or(0, |cursor| (cursor + 1).saturating_sub(content.text.width()));
    let blanks = " ".repeat(missing);
    for (text, style) in content.spans(0..content.text.len()).chain([(&*blanks, Style::default())])
    {
        for character in text.chars() {
            let width = character.width().unwrap_or(0);
            let is_cursor = cursor.is_some_and(|cursor| (column..column + width).contains(&cursor));
            let kind = (style, character.is_ascii(), is_cursor);
            match pieces.last_mut() {
                Some((last, text)) if *last == kind || width == 0 => text.push(character),
                _ => pieces.push((kind, character.into())),
            }
            column += width;
        }
    }
    let span = |((style, is_ascii, cursor), text): ((Style, bool, bool), String)| Span {
        fg: span_color(style.fg),
        bg: span_color(style.bg),
        attrs: Some(style.attrs).filter(|attrs| *attrs != 0),
        cells: (!is_ascii).then(|| text.width()),
        cursor,
        text,
    };
    pieces.into_iter().map(span).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cursor_finds_its_cell_among_wide_characters_and_past_the_end() {
        let content = StyledText { text: "a日本e\u{301}".to_owned(), runs: Vec::new() };
        let shown = |cursor| -> Vec<_> {
            spans(&content, Some(cursor))
                .into_iter()
                .map(|span| (span.text, span.cells, span.cursor))
                .collect()
        };
        let span = |text: &str, cells, cursor| (text.to_owned(), cells, cursor);
        let a = span("a", None, false);
        let e = span("e\u{301}", None, false);
        assert_eq!(shown(4), [a.clone(), span("日", Some(2), false), span("本", Some(2), true), e]);
        assert_eq!(
            shown(7),
            [
                a,
                span("日本", Some(4), false),
                span("e\u{301} ", None, false),
                span(" ", None, true)
            ]
        );
    }
}
