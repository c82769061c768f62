//! What has to hold for any bytes that a command writes.

use ostler_core::output::render::{self, Cleaner, Excerpt};

pub fn check(bytes: &[u8]) {
    let text = render::clean(bytes);
    assert_is_plain(&text);
    assert_eq!(render::clean(text.as_bytes()), text, "clean text is left as it is");

    // The input also chooses where it is cut, and the budget.
    let choice = |at: usize| bytes.get(at).map_or(0, |byte| usize::from(*byte));
    let (mut patient, mut eager) = (Cleaner::default(), Cleaner::default());
    let (mut settled, mut followed) = (String::new(), String::new());
    for piece in bytes.chunks(1 + choice(0) % 16) {
        patient.feed(piece);
        eager.feed(piece);
        settled += &patient.take_settled();
        followed += &eager.take_lines();
    }
    assert_eq!(settled + &patient.finish(), text, "where the writes end makes no difference");
    assert_is_plain(&(followed + &eager.finish()));

    assert!(render::whole_length(bytes) <= bytes.len());
    let (head, tail) = bytes.split_at(bytes.len() * choice(1) / 256);
    for (head, after_gap) in [(bytes, None), (head, Some(tail.to_vec()))] {
        let rendered = render::render(&Excerpt { head: head.to_vec(), after_gap }, choice(2), "[left out]");
        assert_is_plain(&rendered.text);
        assert!(rendered.text.chars().count() <= choice(2));
        assert!(rendered.is_truncated || rendered.text == text);
    }

    let fenced = render::fenced(&text);
    assert!(fenced.lines().next().is_some_and(|fence| !text.contains(fence)));
}

fn assert_is_plain(text: &str) {
    assert!(text.chars().all(|it| !it.is_control() || it == '\n' || it == '\t'), "{text:?}");
}
