//! Searching in copy mode. The cursor goes to the nearest match while the search is being typed.

use super::fetch::Goal;
use super::viewport::{TextPosition, Viewport};
use super::{Asking, CopyMode, SearchPattern};
use crate::commands::{Motion, Way};
use crate::overlays::Next;
use crate::overlays::field::Field;
use crate::state::Workbench;

/// A search that is being typed.
pub struct Search {
    pub field: Field,
    /// Where it began. Each new text is looked for from there, and cancelling returns there.
    origin: Viewport,
    earlier_pattern: Option<SearchPattern>,
    /// The text whose match the cursor is on.
    found: Option<String>,
    /// Only one text is looked for at a time, so that fast typing does not pile up searches.
    is_looking: bool,
}

fn starts(pattern: Option<&SearchPattern>, text: &str) -> Vec<usize> {
    pattern.iter().flat_map(|pattern| pattern.matches(text)).map(|bytes| bytes.start).collect()
}

/// Returns the next match in the cursor's line, or else the goal that finds one in another.
fn next_match(
    viewport: &Viewport,
    pattern: &SearchPattern,
    way: Way,
) -> Result<TextPosition, Goal> {
    let TextPosition { line, byte } = viewport.cursor;
    let mut starts = starts(Some(pattern), viewport.text(line)).into_iter();
    let in_line = match way {
        Way::Forward => starts.find(|start| *start > byte),
        Way::Backward => starts.rfind(|start| *start < byte),
    };
    in_line.map(|byte| TextPosition { line, byte }).ok_or_else(|| {
        let from = line.saturating_add_signed(way.sign().into());
        Goal::Match { pattern: pattern.as_str().to_owned(), from, way }
    })
}

impl CopyMode {
    pub(super) fn match_starts(&self, line: u64) -> Vec<usize> {
        starts(self.pattern.as_ref(), self.viewport.text(line))
    }

    /// Goes to the next match if that is in the cursor's line, and otherwise returns the goal.
    pub(super) fn go_to_match(&mut self, way: Way) -> Option<Goal> {
        let found = next_match(&self.viewport, self.pattern.as_ref()?, way);
        found.map(|position| self.viewport.put(position)).err()
    }

    pub(super) fn begin_search(&mut self, way: Way, field: Field) {
        self.search_way = way;
        self.asking = Some(Asking::Search(Box::new(Search {
            field,
            origin: self.viewport.clone(),
            earlier_pattern: self.pattern.clone(),
            found: None,
            is_looking: false,
        })));
    }

    /// Shows the nearest match of what has been typed so far. Keys do not wait for it.
    pub(super) fn preview_search(&mut self, workbench: &Workbench) {
        let Some(Asking::Search(search)) = &mut self.asking else { return };
        let text = search.field.text();
        self.pattern = SearchPattern::new(&text);
        let found =
            self.pattern.as_ref().map(|own| next_match(&search.origin, own, self.search_way));
        let goal = match found {
            _ if search.is_looking => return,
            Some(Err(goal)) => goal,
            near => {
                self.viewport.clone_from(&search.origin);
                search.found =
                    near.and_then(Result::ok).map(|at| self.viewport.put(at)).map(|()| text);
                return;
            }
        };
        search.is_looking = true;
        let asked = (self.target.clone(), search.origin.cursor);
        workbench.calls.work(self.finding(goal), move |workbench, fetched| {
            workbench.with_overlay(|copy: &mut Self, workbench| {
                let Some(Asking::Search(search)) = &mut copy.asking else { return Next::Stay };
                search.is_looking = false;
                if search.field.text() != text
                    || (copy.target.clone(), search.origin.cursor) != asked
                {
                    copy.preview_search(workbench);
                    return Next::Stay;
                }
                search.found = fetched.is_ok().then_some(text);
                copy.viewport.clone_from(&search.origin);
                fetched.into_iter().for_each(|fetched| copy.arrive(fetched));
                Next::Stay
            });
        });
    }

    /// Ends the typing of a search. With no text, the last one is made again.
    pub(super) fn accept_search(&mut self, search: Search, workbench: &mut Workbench) {
        let text = search.field.text();
        self.pattern = SearchPattern::new(&text).or(search.earlier_pattern);
        let count = std::mem::take(&mut self.count);
        if search.found != Some(text) || count > 1 {
            self.viewport = search.origin;
            self.repeat(Motion::Match(Way::Forward), count, workbench);
        }
    }

    pub(super) fn cancel_search(&mut self, search: Search) {
        self.viewport = search.origin;
        self.pattern = search.earlier_pattern;
        self.count = 0;
    }
}
