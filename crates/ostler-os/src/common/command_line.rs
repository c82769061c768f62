//! The words of a Windows command line. A program gets the whole line and splits it by its own
//! rules, so a command must get its part as it was typed, not quoted anew.

const QUOTE: u16 = b'"' as u16;
const BACKSLASH: u16 = b'\\' as u16;

#[derive(Debug, PartialEq)]
pub struct Word {
    pub start: usize,
    pub text: Vec<u16>,
}

fn is_blank(unit: u16) -> bool {
    unit == u16::from(b' ') || unit == u16::from(b'\t')
}

/// Splits as the C runtime and Rust do. The first word is a path, in which a backslash escapes nothing.
pub fn split(line: &[u16]) -> Vec<Word> {
    let (mut words, mut at) = (Vec::new(), 0);
    while at < line.len() {
        let (mut word, mut is_quoted) = (Word { start: at, text: Vec::new() }, false);
        let is_path = words.is_empty();
        while let Some(&unit) = line.get(at).filter(|unit| is_quoted || !is_blank(**unit)) {
            let backslashes = line[at..].iter().take_while(|it| !is_path && **it == BACKSLASH).count();
            if backslashes > 0 {
                at += backslashes;
                let escapes = line.get(at) == Some(&QUOTE);
                word.text.extend([BACKSLASH].repeat(if escapes { backslashes / 2 } else { backslashes }));
                if escapes && backslashes % 2 == 1 {
                    word.text.push(QUOTE);
                    at += 1;
                }
                continue;
            }
            at += 1;
            if unit != QUOTE {
                word.text.push(unit);
            } else if is_quoted && !is_path && line.get(at) == Some(&QUOTE) {
                word.text.push(QUOTE);
                at += 1;
            } else {
                is_quoted = !is_quoted;
            }
        }
        words.push(word);
        at += line[at..].iter().take_while(|unit| is_blank(**unit)).count();
    }
    words
}

/// What follows the first word.
pub fn after_program(line: &[u16]) -> &[u16] {
    split(line).get(1).map_or(&[], |second| &line[second.start..])
}

/// The end of the line that spells these arguments, if it does.
pub fn typed<'a>(line: &'a [u16], arguments: &[Vec<u16>]) -> Option<&'a [u16]> {
    let words = split(line);
    let last = &words[words.len().checked_sub(arguments.len())?..];
    let first = last.first().filter(|_| last.iter().map(|word| &word.text).eq(arguments))?;
    Some(&line[first.start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wide(text: &str) -> Vec<u16> {
        text.encode_utf16().collect()
    }

    #[test]
    fn words_are_those_of_the_c_runtime() {
        for (line, expected) in [
            (r#"p "a b c" d e"#, &["p", "a b c", "d", "e"][..]),
            (r#"p "ab\"c" "\\" d"#, &["p", r#"ab"c"#, r"\", "d"]),
            (r#"p a\\\b d"e f"g h"#, &["p", r"a\\\b", "de fg", "h"]),
            (r#"p a\\\"b c"#, &["p", r#"a\"b"#, "c"]),
            (r#"p a\\\\"b c" d"#, &["p", r"a\\b c", "d"]),
            (r#"p a"b"" c d"#, &["p", r#"ab" c d"#]),
            ("\"C:\\a b\\\"\t\"\"  ", &[r"C:\a b\", ""]),
        ] {
            let words: Vec<_> =
                split(&wide(line)).iter().map(|it| String::from_utf16_lossy(&it.text)).collect();
            assert_eq!(words, expected, "{line}");
        }
    }

    #[test]
    fn the_typed_end_keeps_its_own_quotes_and_spaces() {
        let line = wide(r#""C:\a b\ostler" exec -- cmd /c  echo "a"   b"#);
        let arguments = ["/c", "echo", "a", "b"].map(wide);
        assert_eq!(typed(&line, &arguments), Some(&wide(r#"/c  echo "a"   b"#)[..]));
        assert_eq!(typed(&line, &[wide("added"), wide("b")]), None);
        assert_eq!(typed(&line, &[]), None);
        assert!(after_program(&line).starts_with(&wide("exec --")));
    }
}
