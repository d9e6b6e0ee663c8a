//! Giving back the memory of cells that hold nothing, which is most of what an idle terminal has.

use alacritty_terminal::grid::Row;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::{Grid, Term};

use super::{Listener, Screen, Scrollback, line};

/// The alternate screen is blank whenever it is entered, so it needs no cells until then.
pub(super) fn leave_alternate_screen(term: &mut Term<Listener>) {
    replace_cells(term.grid_mut(), 1, 1);
    term.swap_alt();
}

pub(super) fn enter_alternate_screen(term: &mut Term<Listener>, rows: usize, cols: usize) {
    term.swap_alt();
    replace_cells(term.grid_mut(), rows, cols);
    term.grid_mut().reset_region(..);
}

fn replace_cells(grid: &mut Grid<Cell>, rows: usize, cols: usize) {
    let old = std::mem::replace(grid, Grid::new(rows, cols, 0));
    (grid.cursor, grid.saved_cursor) = (old.cursor, old.saved_cursor);
}

impl<S: Scrollback> Screen<S> {
    /// Frees the blank cells at the end of each row, until there is more output.
    pub fn rest(&mut self) {
        self.is_resting = true;
        // What reads the cursor's row takes its cells by column.
        let cursor_row = self.cursor_row();
        for index in (0..self.height()).filter(|index| *index != cursor_row) {
            let row = &mut self.term.grid_mut()[line(index)];
            let used = row[..].iter().rposition(|cell| *cell != Cell::default());
            // One blank stays, so that the last cell in use is not taken for the row's last.
            let length = used.map_or(1, |last| last + 2);
            if length < row.len() {
                *row = Row::from_vec(row[..][..length].to_vec(), length);
            }
        }
    }

    /// Gives each row its full width again. It comes before any change to the grid.
    pub(super) fn wake(&mut self) {
        if std::mem::take(&mut self.is_resting) {
            let cols = self.cols();
            (0..self.height()).for_each(|index| self.term.grid_mut()[line(index)].grow(cols));
        }
    }
}
