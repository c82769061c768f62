//! Turning what a program wrote for a terminal into the text that was left on it.

use std::collections::VecDeque;

use vte::{Params, Parser, Perform};

/// A longer line is passed on in pieces, so that memory stays constant.
const MAX_LINE_BYTES: usize = 64 << 10;
/// As far as a display of several progress bars reaches back.
const REWRITABLE_LINES: usize = 100;

/// Takes bytes in pieces that may end anywhere, even inside a character or an escape sequence.
pub struct Cleaner {
    decoder: encoding_rs::Decoder,
    parser: Parser,
    unparsed_bytes: usize,
    screen: Screen,
}

#[derive(Default)]
struct Screen {
    settled: String,
    /// The lines that may still be rewritten. The cursor is on `row`, which may be one past them.
    lines: VecDeque<String>,
    row: usize,
    /// The cursor is at the start of its line, so the next text is a new frame.
    has_returned: bool,
}

impl Default for Cleaner {
    fn default() -> Self {
        let decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        Self { decoder, parser: Parser::new(), unparsed_bytes: 0, screen: Screen::default() }
    }
}

impl Cleaner {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.decode(bytes, false);
    }

    fn decode(&mut self, bytes: &[u8], is_last: bool) {
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let _ = self.decoder.decode_to_string(bytes, &mut text, is_last);
        for piece in text.split_inclusive('\n') {
            let line = piece.strip_suffix('\n');
            self.parser.advance(&mut self.screen, line.unwrap_or(piece).as_bytes());
            self.unparsed_bytes += piece.len();
            // A sequence that never ends, as in binary data, must not swallow all that follows.
            if line.is_some() || self.unparsed_bytes > 16 * MAX_LINE_BYTES {
                (self.parser, self.unparsed_bytes) = (Parser::new(), 0);
            }
            if line.is_some() {
                self.screen.go_down();
            }
        }
    }

    /// The text that can no longer change.
    pub fn take_settled(&mut self) -> String {
        std::mem::take(&mut self.screen.settled)
    }

    /// Every whole line, for a reader that cannot wait to see whether one is rewritten.
    pub fn take_lines(&mut self) -> String {
        self.screen.settle_down_to(0);
        self.take_settled()
    }

    pub fn finish(mut self) -> String {
        self.decode(&[], true);
        self.screen.row = self.screen.row.max(self.screen.lines.len().saturating_sub(1));
        let mut text = self.take_lines();
        text.extend(self.screen.lines.pop_front());
        text
    }
}

impl Screen {
    fn line(&mut self) -> &mut String {
        if self.lines.len() <= self.row {
            self.lines.resize(self.row + 1, String::new());
        }
        &mut self.lines[self.row]
    }

    fn go_down(&mut self) {
        self.row += 1;
        self.has_returned = true;
        self.line();
        self.settle_down_to(REWRITABLE_LINES);
    }

    fn settle_down_to(&mut self, rewritable: usize) {
        while self.row > rewritable {
            self.settled.extend(self.lines.pop_front());
            self.settled.push('\n');
            self.row -= 1;
        }
    }
}

impl Perform for Screen {
    fn print(&mut self, character: char) {
        if character.is_control() && character != '\t' {
            return;
        }
        if std::mem::take(&mut self.has_returned) {
            self.line().clear();
        }
        if self.line().len() >= MAX_LINE_BYTES {
            self.settle_down_to(0);
            let piece = std::mem::take(self.line());
            self.settled.push_str(&piece);
        }
        self.line().push(character);
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\r' => self.has_returned = true,
            b'\t' => self.print('\t'),
            0x08 => drop(self.line().pop()),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: char) {
        let number = params.iter().flatten().next().map_or(0, |number| usize::from(*number));
        let count = number.max(1);
        match action {
            'A' | 'F' => (self.row, self.has_returned) = (self.row.saturating_sub(count), true),
            'B' | 'E' => self.row = (self.row + count).min(self.lines.len().saturating_sub(1)).max(self.row),
            'G' if count == 1 => self.has_returned = true,
            'D' if count >= self.line().chars().take(count + 1).count() => self.has_returned = true,
            'D' => (0..count).for_each(|_| self.execute(0x08)),
            'K' | 'J' => {
                if self.has_returned || (action == 'K' && number > 0) {
                    self.line().clear();
                }
                if action == 'J' && number == 0 {
                    self.lines.truncate(self.row + 1);
                }
            }
            _ => {}
        }
    }
}
