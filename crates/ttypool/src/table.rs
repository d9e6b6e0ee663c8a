//! Columns for people. Whatever is in a cell is shown as text.

use ttypool_screen::cluster;

use crate::output::{Output, Tint, visible};

const GAP: usize = 2;
const MIN_WIDTH: usize = 8;
const MIN_LAST_WIDTH: usize = 16;

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<(String, Tint)>>,
}

impl Table {
    pub fn push<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = (T, Tint)>) {
        let shown = |(text, tint): (T, Tint)| (visible(text.as_ref()).into_owned(), tint);
        self.rows.push(cells.into_iter().map(shown).collect());
    }

    pub fn heading<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.push(names.into_iter().map(|name| (name, Tint::Dim)));
    }

    pub fn field(&mut self, name: &str, value: impl AsRef<str>) {
        self.push([(name, Tint::Dim), (value.as_ref(), Tint::Plain)]);
    }

    pub fn render(&self, out: &Output) -> String {
        self.render_within(out, None)
    }

    /// Cuts the last column short, and then the widest, so that a row fits in the window if it can. The
    /// first column stays whole, since it names what the row is about.
    pub fn render_to_fit(&self, out: &Output) -> String {
        self.render_within(out, ttypool_os::tty::window_size().map(|size| size.cols.into()))
    }

    fn render_within(&self, out: &Output, cols: Option<usize>) -> String {
        let column_width = |index: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(index));
            cells.map(|(text, _)| cluster::width(text) + GAP).max()
        };
        let mut widths: Vec<usize> = (0..).map_while(column_width).collect();
        if let (Some(cols), [first, middle @ .., last]) = (cols, &mut widths[..]) {
            let room = cols.saturating_sub(*first + (*last - GAP).min(MIN_LAST_WIDTH));
            while middle.iter().sum::<usize>() > room
                && let Some(widest) = middle.iter_mut().filter(|own| **own > MIN_WIDTH + GAP).max()
            {
                *widest -= 1;
            }
        }
        let mut page = String::new();
        for row in &self.rows {
            let Some(((last, last_tint), others)) = row.split_last() else { continue };
            for ((text, tint), width) in others.iter().zip(&widths) {
                let text = cluster::shortened(text, width - GAP);
                page += &out.tinted(*tint, &text);
                page += &" ".repeat(width - cluster::width(&text));
            }
            let used: usize = widths[..others.len()].iter().sum();
            let room =
                cols.map_or(usize::MAX, |cols| cols.saturating_sub(used).max(MIN_LAST_WIDTH));
            page += &out.tinted(*last_tint, &cluster::shortened(last, room));
            page.truncate(page.trim_end_matches(' ').len());
            page.push('\n');
        }
        page
    }
}
