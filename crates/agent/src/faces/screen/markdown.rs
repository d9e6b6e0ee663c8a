//! Draws Markdown as rows. A single line break is kept, because models mean it as one.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ttypool_protocol::screen::{Link, Row};
use ttypool_protocol::text::Style;
use ttypool_screen::cluster;

use super::canvas::{self, CYAN, Canvas, append, append_part, colored, with};

const RULE_COLUMNS: usize = 24;
/// Deeper lists and quotes are not indented further.
const MAX_DEPTH: usize = 8;

struct Renderer {
    canvas: Canvas,
    has_links: bool,
    line: Row,
    styles: Vec<Style>,
    /// What each open list item or quote puts before its next row.
    margins: Vec<String>,
    /// Each open list's next number.
    lists: Vec<Option<u64>>,
    /// Each open link's address, and where its text starts.
    links: Vec<(String, usize)>,
    table: Option<Vec<Vec<Row>>>,
}

/// Draws `markdown`. With `has_links`, a link can be clicked (OSC 8). Otherwise its address follows
/// it.
pub fn render(markdown: &str, width: usize, has_links: bool) -> Vec<Row> {
    let mut renderer = Renderer {
        canvas: Canvas::new(width),
        has_links,
        line: Row::default(),
        styles: Vec::new(),
        margins: vec!["  ".to_owned()],
        lists: Vec::new(),
        links: Vec::new(),
        table: None,
    };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, options).for_each(|event| renderer.take(event));
    renderer.flush();
    renderer.canvas.rows
}

impl Renderer {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(code) => {
                self.text(&code, Style { attrs: self.style().attrs, ..colored(CYAN) })
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.text(&text, self.style())
            }
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => {
                self.text(if is_done { "[x] " } else { "[ ] " }, self.style())
            }
            Event::Rule => {
                self.begin_block();
                self.text(&"─".repeat(RULE_COLUMNS), with(Style::DIM));
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str, style: Style) {
        for (index, part) in text.split('\n').enumerate() {
            if index > 0 {
                self.end_line();
            }
            let bytes = append(&mut self.line, part.trim_end_matches('\r'), style);
            if self.has_links
                && let Some((uri, _)) = self.links.last()
            {
                self.line.links.push(Link { bytes, uri: uri.clone() });
            }
        }
    }

    fn end_line(&mut self) {
        let margin = |margins: &[String]| {
            canvas::line(&margins[..margins.len().min(MAX_DEPTH)].concat(), with(Style::DIM))
        };
        let first = margin(&self.margins);
        for bullet in self.margins.iter_mut().filter(|margin| !margin.starts_with('│')) {
            *bullet = " ".repeat(cluster::width(bullet));
        }
        self.canvas.wrap(&first, &margin(&self.margins), &std::mem::take(&mut self.line));
    }

    fn flush(&mut self) {
        if !self.line.content.text.is_empty() {
            self.end_line();
        }
    }

    fn begin_block(&mut self) {
        self.flush();
        if self.lists.is_empty()
            && self.canvas.rows.last().is_some_and(|row| !row.text().is_empty())
        {
            self.canvas.rows.push(Row::default());
        }
    }

    fn start(&mut self, tag: Tag) {
        let mut style = self.style();
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::BlockQuote(_)
                | Tag::CodeBlock(_)
                | Tag::HtmlBlock
                | Tag::List(_)
                | Tag::Table(_)
        ) {
            self.begin_block();
        }
        match tag {
            Tag::Heading { .. } | Tag::Strong => style.attrs |= Style::BOLD,
            Tag::Emphasis => style.attrs |= Style::ITALIC,
            Tag::Strikethrough => style.attrs |= Style::STRIKE,
            Tag::CodeBlock(_) => style = colored(CYAN),
            Tag::BlockQuote(_) => self.margins.push("│ ".to_owned()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let number = number.map(|next| std::mem::replace(next, *next + 1));
                self.margins.push(number.map_or("- ".to_owned(), |number| format!("{number}. ")));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                style.attrs |= Style::UNDERLINE;
                self.links.push((dest_url.into_string(), self.line.content.text.len()));
            }
            Tag::Table(_) => self.table = Some(Vec::new()),
            Tag::TableHead | Tag::TableRow => {
                style.attrs |= if tag == Tag::TableHead { Style::BOLD } else { 0 };
                self.table.iter_mut().for_each(|rows| rows.push(Vec::new()));
            }
            _ => {}
        }
        self.styles.push(style);
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.flush();
                self.margins.pop();
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Link | TagEnd::Image => {
                let Some((uri, start)) = self.links.pop() else { return };
                if !self.has_links && self.line.content.text.get(start..) != Some(&uri) {
                    self.text(&format!(" {uri}"), with(Style::DIM));
                }
            }
            TagEnd::TableCell => {
                let row = self.table.as_mut().and_then(|rows| rows.last_mut());
                row.into_iter().for_each(|row| row.push(std::mem::take(&mut self.line)));
            }
            TagEnd::Table => self.draw_table(),
            _ => {}
        }
    }

    /// Draws the table that has just ended. A table that is too wide is not aligned, so that its
    /// rows wrap with no holes in them.
    fn draw_table(&mut self) {
        let rows = self.table.take().unwrap_or_default();
        let width = |cell: &Row| cluster::width(&cell.content.text);
        let widest = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(width).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        let fits = widths.iter().map(|width| width + 3).sum::<usize>() <= self.canvas.width;
        for row in &rows {
            for (column, (cell, widest)) in row.iter().zip(&widths).enumerate() {
                append_part(&mut self.line, cell, 0..cell.content.text.len());
                if column + 1 < widths.len() {
                    let padding = if fits { widest - width(cell) } else { 0 };
                    append(
                        &mut self.line,
                        &format!("{} │ ", " ".repeat(padding)),
                        with(Style::DIM),
                    );
                }
            }
            self.end_line();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_fits_and_holds_no_escape(
            text in "(word|日本| |\n|\r|\\*|`|> |- |1\\. |\\||-\\|-|\\[a\\]\\(|\\)|<b>|&#27;|\x1b|\u{9b}|\t){0,40}",
            width in 40..60usize,
        ) {
            for row in render(&text, width, width % 2 == 0) {
                prop_assert!(cluster::width(&row.content.text) <= width);
                prop_assert!(!row.content.text.contains(char::is_control));
            }
        }
    }
}
