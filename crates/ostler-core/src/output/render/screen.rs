//! The last lines of a terminal, and what the cursor does to them.

use std::collections::VecDeque;

use unicode_width::UnicodeWidthChar;
use vte::{Params, Perform};

/// A longer line is passed on in pieces, so that memory stays constant.
const MAX_LINE_CELLS: usize = 64 << 10;
/// As far as a display of several progress bars reaches back.
const REWRITABLE_LINES: usize = 100;
/// The cursor stops here, or at the end of a longer line. So no sequence costs more than this.
const WIDTH: usize = 200;
const TAB_WIDTH: usize = 8;
/// A cell that the tab or the wide character before it covers.
const COVERED: char = '\0';

#[derive(Default)]
pub struct Screen {
    pub settled: String,
    /// The lines that may still be rewritten. The cursor's row may be one past them.
    lines: VecDeque<Vec<char>>,
    cursor: Cursor,
    saved: Option<Cursor>,
}

#[derive(Default, Clone, Copy)]
struct Cursor {
    row: usize,
    column: usize,
}

impl Screen {
    pub fn start_new_line(&mut self) {
        self.cursor = Cursor { row: self.cursor.row + 1, column: 0 };
        self.line();
        self.settle_down_to(REWRITABLE_LINES);
    }

    /// Settles all but so many of the lines above the cursor.
    pub fn settle_down_to(&mut self, rewritable: usize) {
        while self.cursor.row > rewritable {
            let line = self.lines.pop_front().unwrap_or_default();
            self.settle(line);
            self.settled.push('\n');
            self.cursor.row -= 1;
            self.saved =
                self.saved.and_then(|saved| Some(Cursor { row: saved.row.checked_sub(1)?, ..saved }));
        }
    }

    pub fn settle_everything(&mut self) {
        self.go_down(self.lines.len());
        self.settle_through_cursor();
    }

    fn settle_through_cursor(&mut self) {
        self.settle_down_to(0);
        let line = std::mem::take(self.line());
        self.settle(line);
        self.cursor.column = 0;
    }

    fn settle(&mut self, cells: Vec<char>) {
        self.settled.extend(cells.into_iter().filter(|cell| *cell != COVERED));
    }

    fn line(&mut self) -> &mut Vec<char> {
        if self.lines.len() <= self.cursor.row {
            self.lines.resize(self.cursor.row + 1, Vec::new());
        }
        &mut self.lines[self.cursor.row]
    }

    fn column(&mut self) -> usize {
        self.cursor.column.min(self.line().len().max(WIDTH))
    }

    fn go_down(&mut self, count: usize) {
        let row = self.cursor.row;
        self.cursor.row = (row + count).min(self.lines.len().saturating_sub(1)).max(row);
    }

    fn put(&mut self, cell: char) {
        if self.column() >= MAX_LINE_CELLS {
            self.settle_through_cursor();
        }
        let (column, line) = (self.column(), self.line());
        if line.len() <= column {
            line.resize(column + 1, ' ');
        }
        line[column] = cell;
        self.cursor.column = column + 1;
    }

    fn tab(&mut self) {
        let column = self.column();
        let stop = (column + 1).next_multiple_of(TAB_WIDTH);
        if stop <= self.line().len() {
            self.cursor.column = stop;
        } else {
            self.cursor.column = column.max(self.line().len());
            let covered = stop - self.cursor.column - 1;
            self.put('\t');
            (0..covered).for_each(|_| self.put(COVERED));
        }
    }

    fn erase_in_line(&mut self, part: usize) {
        let (column, line) = (self.column(), self.line());
        match part {
            0 => line.truncate(column),
            1 if column + 1 < line.len() => line[column.saturating_sub(WIDTH)..=column].fill(' '),
            _ => line.clear(),
        }
    }
}

impl Perform for Screen {
    fn print(&mut self, character: char) {
        // A control character has no width.
        let Some(width) = character.width().filter(|_| !character.is_control()) else { return };
        self.put(character);
        (1..width).for_each(|_| self.put(COVERED));
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\r' => self.cursor.column = 0,
            b'\t' => self.tab(),
            0x08 => self.cursor.column = self.column().saturating_sub(1),
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, action: u8) {
        match (intermediates, action) {
            ([], b'7') => self.saved = Some(self.cursor),
            ([], b'8') => self.cursor = self.saved.unwrap_or(self.cursor),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        let number = params.iter().flatten().next().map_or(0, |number| usize::from(*number));
        let count = number.max(1);
        match action {
            _ if !intermediates.is_empty() => return,
            'A' | 'F' => self.cursor.row = self.cursor.row.saturating_sub(count),
            'B' | 'E' => self.go_down(count),
            'C' => self.cursor.column = self.column() + count,
            'D' => self.cursor.column = self.column().saturating_sub(count),
            'G' => self.cursor.column = count - 1,
            'K' => self.erase_in_line(number),
            'J' if number == 0 => {
                self.erase_in_line(0);
                self.lines.truncate(self.cursor.row + 1);
            }
            's' => self.saved = Some(self.cursor),
            'u' => self.cursor = self.saved.unwrap_or(self.cursor),
            _ => {}
        }
        if matches!(action, 'E' | 'F') {
            self.cursor.column = 0;
        }
    }
}
