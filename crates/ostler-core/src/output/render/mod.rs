//! Output made for a model: clean text, with its head and its end, within a budget.

mod cleaner;
mod screen;

pub use cleaner::Cleaner;

pub const DEFAULT_BUDGET: usize = 30_000;

/// The bytes of a log that are worth rendering. With a gap, the middle was left unread or was dropped.
#[derive(Debug, Default)]
pub struct Excerpt {
    pub head: Vec<u8>,
    pub after_gap: Option<Vec<u8>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Rendered {
    pub text: String,
    pub is_truncated: bool,
}

pub fn clean(bytes: &[u8]) -> String {
    let mut cleaner = Cleaner::default();
    cleaner.feed(bytes);
    cleaner.finish()
}

/// The length without a last character or escape sequence that the writer has yet to finish.
pub fn whole_length(bytes: &[u8]) -> usize {
    let near_end = bytes.len().saturating_sub(32);
    let is_open = |at: &usize| matches!(&bytes[at + 1..], [] | [b'[', ..] if !bytes[at + 1..].iter().any(u8::is_ascii_alphabetic));
    let escape = (near_end..bytes.len()).rfind(|at| bytes[*at] == 0x1b).filter(is_open);
    let is_cut = |at: &usize| {
        str::from_utf8(&bytes[*at..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    escape.or((bytes.len().saturating_sub(3)..bytes.len()).find(is_cut)).unwrap_or(bytes.len())
}

/// At most `budget` characters, among them `omission` where something is left out.
pub fn render(excerpt: &Excerpt, budget: usize, omission: &str) -> Rendered {
    let (head, tail) = match &excerpt.after_gap {
        None => (clean(&excerpt.head), None),
        Some(tail) => {
            (clean(&excerpt.head[..whole_length(&excerpt.head)]), Some(clean(from_a_boundary(tail))))
        }
    };
    if tail.is_none() && head.chars().nth(budget).is_none() {
        return Rendered { text: head, is_truncated: false };
    }
    let omission = format!("\n{omission}\n");
    let Some(room) = budget.checked_sub(omission.chars().count()) else {
        return Rendered {
            text: last_chars(tail.as_ref().unwrap_or(&head), budget).to_owned(),
            is_truncated: true,
        };
    };
    // Failures are told at the end, so the end gets more.
    let start: String = head.chars().take(room / 3).collect();
    let end = last_chars(tail.as_ref().unwrap_or(&head), room - start.chars().count());
    Rendered { text: format!("{start}{omission}{end}"), is_truncated: true }
}

/// A cut can fall inside a character or an escape sequence, and a new line is inside neither.
pub fn from_a_boundary(bytes: &[u8]) -> &[u8] {
    let new_line =
        bytes.iter().take(bytes.len().min(2048) / 2).position(|byte| matches!(byte, b'\n' | b'\r'));
    let character = || bytes.iter().take(3).take_while(|byte| **byte & 0xc0 == 0x80).count();
    &bytes[new_line.map_or_else(character, |at| at + 1)..]
}

pub fn last_chars(text: &str, count: usize) -> &str {
    &text[text.char_indices().rev().take(count).last().map_or(text.len(), |(at, _)| at)..]
}

pub fn last_lines(text: &str, count: usize) -> &str {
    &text[text.len() - text.split_inclusive('\n').rev().take(count).map(str::len).sum::<usize>()..]
}

/// In a Markdown fence that nothing in it can close.
pub fn fenced(output: &str) -> String {
    let fence = |mark: &str| {
        let longest = output.split(|other| !mark.contains(other)).map(str::len).max().unwrap_or(0);
        mark.repeat(longest.max(2) + 1)
    };
    let fence = std::cmp::min_by_key(fence("`"), fence("~"), String::len);
    format!("{fence}\n{}\n{fence}", output.strip_suffix('\n').unwrap_or(output))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    #[test]
    fn only_the_text_of_the_last_frame_stays() {
        for (written, left) in [
            (&b"\x1b[1;31mred\x1b[0m \x1b]8;;http://x\x07link\x1b]8;;\x1b\\\n"[..], "red link\n"),
            (b"10%\r50%\r100%\nnext", "100%\nnext"),
            (b"[    ] Starting db\r[ OK ]\n", "[ OK ] Starting db\n"),
            (b"Starting db\r\x1b[14C[FAILED]", "Starting db   [FAILED]"),
            (b"Starting db\n\x1b[A\x1b[15G[FAILED]\n", "Starting db   [FAILED]\n"),
            (b"db \x1b7...\x1b8up!\nweb \x1b[s...\x1b[uup!", "db up!\nweb up!"),
            (b"abcdef\x1b[3D\x1b[Kx\nabcdef\x1b[3D\x1b[1K\nabcdef\x08\x08\x08x", "abcx\n    ef\nabcxef"),
            ("abcde\r中文\na\tb\r\tc".as_bytes(), "中文e\na\tc"),
            (b"dos\r\nlines\r\n\r\nlast frame\r", "dos\nlines\n\nlast frame"),
            (b"building\r\x1b[Kdone\x1b[K\n", "done\n"),
            (b"old\x1b[2K\x1b[1Gnew|\x08/\n", "new/\n"),
            (b"top\na 1\nb 1\n\x1b[2Aa 2\nb 2\n\x1b[2A\x1b[2Ka 3\r\x1b[2Bend\n", "top\na 3\nb 2\nend\n"),
            (b"bad \xff\x9b\0\x07\tbyte \xe4\xb8", "bad \u{fffd}\u{fffd}\tbyte \u{fffd}"),
            (b"\x1b]never ends\nstill here\n", "\nstill here\n"),
        ] {
            assert_eq!(clean(written), left);
        }
    }

    #[test]
    fn a_move_of_the_cursor_adds_little_text_however_far_it_goes() {
        assert!(clean("\x1b[65000Cx".repeat(1000).as_bytes()).len() < 2000);
    }

    #[test]
    fn an_unfinished_character_or_sequence_is_held_back() {
        let lengths =
            [&b"a\xe4\xb8"[..], b"a\xe4\xb8\xad", b"a\x1b[3", b"a\x1b[3m", b"a\xff"].map(whole_length);
        assert_eq!(lengths, [1, 4, 1, 5, 2]);
    }

    #[test]
    fn a_long_text_keeps_its_head_and_its_end() {
        let excerpt =
            Excerpt { head: "头一二三四五六七八九十甲乙丙丁尾".into(), after_gap: None };
        assert_eq!(
            render(&excerpt, 9, "…"),
            Rendered { text: "头一\n…\n乙丙丁尾".into(), is_truncated: true }
        );
        assert!(!render(&excerpt, 16, "…").is_truncated);
    }

    #[test]
    fn output_cannot_close_its_fence() {
        let fenced = ["plain\n", "```", "~~~~ ```\n"].map(fenced);
        assert_eq!(fenced, ["```\nplain\n```", "~~~\n```\n~~~", "````\n~~~~ ```\n````"]);
    }

    fn output() -> impl Strategy<Value = Vec<u8>> {
        let known =
            ["\x1b[", "\x1b]", "2K", "3A", "9B", "J", "5D", "\r", "\n", "\x08", "中", "text", "\u{9b}"];
        let piece = prop_oneof![
            4 => prop::sample::select(known.to_vec()).prop_map(|text| text.as_bytes().to_vec()),
            1 => prop::collection::vec(any::<u8>(), 0..4),
        ];
        prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn where_the_writes_end_makes_no_difference(bytes in output(), size in 1..8usize) {
            let mut cleaner = Cleaner::default();
            bytes.chunks(size).for_each(|chunk| cleaner.feed(chunk));
            prop_assert_eq!(cleaner.finish(), clean(&bytes));
        }

        #[test]
        fn any_output_fits_and_has_no_controls(head in output(), after_gap in prop::option::of(output()), budget in 0..80usize) {
            let text = render(&Excerpt { head, after_gap }, budget, "[omitted]").text;
            prop_assert!(text.chars().count() <= budget);
            prop_assert!(text.chars().all(|it| !it.is_control() || it == '\n' || it == '\t'));
        }
    }
}
