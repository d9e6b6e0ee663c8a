//! What the person has set in the sidebar.

use std::collections::HashSet;

use crate::canvas::SidebarEntry;

#[derive(Default)]
pub struct Sidebar {
    /// Whether the person wants it shown. With `None`, the window's width decides.
    pub is_wanted: Option<bool>,
    /// The projects whose finished terminals are listed.
    pub with_finished: HashSet<String>,
    /// The projects that list only what is in sight or needs the person.
    pub folded: HashSet<String>,
    /// How many of the terminals that need the person are kept at the top. It is 0 while all fits.
    pub pinned_rows: usize,
    /// How many rows it is scrolled down.
    pub offset: usize,
    /// The focused and the selected entry that were last scrolled into sight.
    pub followed: [Option<SidebarEntry>; 2],
}

impl Sidebar {
    pub fn scroll_by(&mut self, rows: i32) {
        self.offset = self.offset.saturating_add_signed(rows as isize);
    }
}
