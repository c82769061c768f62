//! Turning what a program wrote for a terminal into the text that was left on it.

use vte::Parser;

use super::screen::Screen;

const MAX_SEQUENCE_BYTES: usize = 1 << 20;

/// Takes bytes in pieces that may end anywhere, even inside a character or an escape sequence.
pub struct Cleaner {
    decoder: encoding_rs::Decoder,
    parser: Parser,
    unparsed_bytes: usize,
    screen: Screen,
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
            if line.is_some() || self.unparsed_bytes > MAX_SEQUENCE_BYTES {
                (self.parser, self.unparsed_bytes) = (Parser::new(), 0);
            }
            if line.is_some() {
                self.screen.start_new_line();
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
        self.screen.settle_everything();
        self.take_settled()
    }
}
