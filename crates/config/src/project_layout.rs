//! `.ttypool/layout.toml`: the tabs and commands with which a project opens.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use toml_edit::{Item, TableLike};
use ttypool_protocol::layout::{MAX_NAME_CHARS, MAX_PANES_IN_TAB, Shape, Side};
use ttypool_protocol::{Error, Result};

use crate::document::Source;
use crate::files::read_text_up_to;
use crate::value::normalize;
use crate::{typed, workbench};

/// Where a project keeps it, from the project's root.
pub const FILE: &str = ".ttypool/layout.toml";
const MAX_PANES: usize = 100;

/// A project's layout. It has at least one tab, and each tab has at least one pane.
#[derive(Debug, Default, PartialEq)]
pub struct ProjectLayout {
    /// The workspace that it opens in. The default is the project's name.
    pub workspace: Option<String>,
    /// The tabs, from left to right.
    pub tabs: Vec<Tab>,
}

/// One `[[tab]]`.
#[derive(Debug, Default, PartialEq)]
pub struct Tab {
    /// The tab's name, which may be empty.
    pub name: String,
    /// With a shape, each pane's `side` and `share` have no effect.
    pub shape: Option<Shape>,
    /// Each pane after the first divides the one before it.
    pub panes: Vec<Pane>,
}

/// One `[[tab.pane]]`.
#[derive(Debug, PartialEq)]
pub struct Pane {
    /// No other pane of the file has this name. The default is the numbers of its tab and itself.
    pub name: String,
    /// The program and its arguments. It is empty for the user's shell.
    pub command: Vec<String>,
    /// Where it starts, from the project's root.
    pub directory: PathBuf,
    /// The side of the pane before it on which it goes.
    pub side: Side,
    /// Its share of that pane.
    pub share: f64,
    /// An error about the pane starts with this, which is `FILE:LINE`.
    pub origin: String,
}

/// A table, with the place of its heading.
type Located<'a> = (&'a dyn TableLike, Option<Range<usize>>);

impl ProjectLayout {
    /// Reads the layout of the project at `root`, if it has one.
    pub fn load(root: &Path) -> Result<Option<Self>> {
        let path = root.join(FILE);
        read_text_up_to(&path, 1)?
            .map(|text| Source { path: &path, text: &text }.layout())
            .transpose()
            .map_err(|error| error.hint("correct the file, and open the layout again"))
    }

    /// Returns the panes of all tabs.
    pub fn panes(&self) -> impl Iterator<Item = &Pane> {
        self.tabs.iter().flat_map(|tab| &tab.panes)
    }
}

fn text(item: &Item) -> Result<String, String> {
    let value = item.as_value().filter(|value| !value.is_array() && !value.is_inline_table());
    value.map(workbench::text).ok_or_else(|| "it takes one text, in quotes".to_owned())
}

fn name(item: &Item) -> Result<String, String> {
    let name = text(item)?.trim().to_owned();
    let fits = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    fits.then_some(name).ok_or(format!("a name needs 1 to {MAX_NAME_CHARS} characters"))
}

fn command(item: &Item) -> Result<Vec<String>, String> {
    match item.as_str() {
        Some(line) => typed::command(line).ok_or("a quote is not closed"),
        None => crate::templates::command(item),
    }
    .map_err(str::to_owned)
}

fn side(item: &Item) -> Result<Side, String> {
    match normalize(&text(item)?).as_str() {
        "right" => Ok(Side::Right),
        "down" => Ok(Side::Down),
        _ => Err("it takes right or down".to_owned()),
    }
}

/// The tables of `[[heading]]`, or of a list of inline tables.
fn tables<'a>(item: &'a Item, heading: &str) -> Result<Vec<Located<'a>>, String> {
    let inline = |value: &'a toml_edit::Value| {
        value.as_inline_table().map(|table| (table as &dyn TableLike, table.span()))
    };
    match item {
        Item::ArrayOfTables(all) => {
            Some(all.iter().map(|table| (table as &dyn TableLike, table.span())).collect())
        }
        _ => item.as_array().and_then(|all| all.iter().map(inline).collect()),
    }
    .ok_or(format!("write each as [[{heading}]], with two brackets"))
}

impl Source<'_> {
    /// Gives `read` each key of a table, and names the line of one that it refuses.
    fn each_key<'a>(
        &self,
        table: &'a dyn TableLike,
        mut read: impl FnMut(&str, &'a Item) -> Result<(), String>,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        table.iter().try_for_each(|(key, item)| {
            let normal = normalize(key);
            let is_new = seen.insert(normal.clone());
            let read = if is_new { read(&normal, item) } else { Err("it is set twice".to_owned()) };
            let span = table.key(key).and_then(toml_edit::Key::span);
            read.map_err(|cause| self.error(span, key, &cause))
        })
    }

    fn layout(&self) -> Result<ProjectLayout> {
        let document = self.document()?;
        let mut layout = ProjectLayout::default();
        let mut tabs = Vec::new();
        self.each_key(document.as_table(), |key, item| {
            match key {
                "version" if text(item)? == "1" => {}
                "version" => return Err("only version 1 is known; upgrade ttypool".to_owned()),
                "workspace" => layout.workspace = Some(name(item)?),
                "tab" => tabs = tables(item, "tab")?,
                _ => return Err("unknown key; the file has version, workspace and tab".to_owned()),
            }
            Ok(())
        })?;
        let mut names = HashSet::new();
        for (number, tab) in (1..).zip(tabs) {
            layout.tabs.push(self.tab(tab, number, &mut names)?);
        }
        if layout.tabs.is_empty() {
            return Err(self.error(None, "tab", "there is none; add a [[tab]]"));
        }
        Ok(layout)
    }

    fn tab(
        &self,
        (table, span): Located<'_>,
        number: usize,
        names: &mut HashSet<String>,
    ) -> Result<Tab> {
        let mut tab = Tab::default();
        let mut panes = Vec::new();
        self.each_key(table, |key, item| {
            match key {
                "name" => tab.name = name(item)?,
                "shape" => tab.shape = Some(text(item)?.parse()?),
                "pane" => panes = tables(item, "tab.pane")?,
                _ => return Err("unknown key; a tab has name, shape and pane".to_owned()),
            }
            Ok(())
        })?;
        let shell = toml_edit::Table::new();
        if panes.is_empty() {
            panes.push((&shell, span));
        }
        for (index, (table, span)) in panes.into_iter().enumerate() {
            let refuse = |cause: String| -> Error { self.error(span.clone(), "pane", &cause) };
            if index >= MAX_PANES_IN_TAB || names.len() >= MAX_PANES {
                let limits = format!("{MAX_PANES_IN_TAB} panes, and the file {MAX_PANES}");
                return Err(refuse(format!("a tab may have {limits}")));
            }
            let pane = self.pane((table, span.clone()), format!("{number}.{}", index + 1))?;
            if !names.insert(pane.name.clone()) {
                return Err(refuse(format!("another pane is named {:?} too", pane.name)));
            }
            tab.panes.push(pane);
        }
        Ok(tab)
    }

    fn pane(&self, (table, span): Located<'_>, default_name: String) -> Result<Pane> {
        let mut pane = Pane {
            name: default_name,
            command: Vec::new(),
            directory: PathBuf::new(),
            side: Side::Right,
            share: 0.5,
            origin: format!("{}:{}", self.path.display(), self.line_at(span).0),
        };
        self.each_key(table, |key, item| {
            match key {
                "name" => pane.name = name(item)?,
                "command" => pane.command = command(item)?,
                "directory" => pane.directory = typed::expand_home(text(item)?),
                "split" => pane.side = side(item)?,
                "size" => pane.share = typed::share(&text(item)?)?,
                _ => {
                    let keys = "name, command, directory, split and size";
                    return Err(format!("unknown key; a pane has {keys}"));
                }
            }
            Ok(())
        })?;
        Ok(pane)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<ProjectLayout> {
        Source { path: Path::new("layout.toml"), text }.layout()
    }

    #[test]
    fn a_file_as_people_save_it_gives_what_a_clean_one_does() {
        let clean = "[[tab]]\nshape = 'main-left'\n[[tab.pane]]\n[[tab.pane]]\nsplit = 'down'\nsize = '30%'\ncommand = 'a b'";
        let saved = "\u{feff}[[Tab]]\r\nShape = 'Main_Vertical'\r\n[[Tab.Pane]]\r\n[[Tab.Pane]]\r\nSPLIT = 'Down'\r\nsize = 0.3\r\ncommand = ['a', 'b']\r\n\r\n";
        let layout = read(clean).unwrap();
        assert_eq!(layout.panes().map(|pane| &*pane.name).collect::<Vec<_>>(), ["1.1", "1.2"]);
        assert_eq!(read(saved).unwrap(), layout);
    }

    #[test]
    fn a_mistake_names_its_line() {
        let many = "[[tab]]\n".to_owned() + &"[[tab.pane]]\n".repeat(40);
        for (text, message) in [
            ("", "layout.toml:1: tab: there is none"),
            ("\n[tab]", "layout.toml:2: tab: write each as [[tab]]"),
            ("version = 2", "layout.toml:1: version: only version 1"),
            ("[[tab]]\nshape = 'round'", "layout.toml:2: shape: \"round\" is not a known shape"),
            ("[[tab]]\nname = 'a'\nName = 'b'", "layout.toml:3: Name: it is set twice"),
            ("[[tab]]\n[[tab.pane]]\ncomand = 'x'", "layout.toml:3: comand: unknown key"),
            ("[[tab]]\npane = [{name = 'a'},\n{name = 'a'}]", "layout.toml:3: pane: another pane"),
            (&many, "layout.toml:34: pane: a tab may have 32 panes"),
        ] {
            let error = read(text).unwrap_err().message;
            assert!(error.starts_with(message), "{error}");
        }
    }
}
