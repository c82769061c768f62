//! Splitting text into commands and words, and remembering where each byte came from.

use std::ops::Range;

#[derive(Default)]
pub struct Word {
    /// Without its quotes and escapes.
    pub text: String,
    /// For each byte of `text`, its character's place in the whole text, with any escape before it.
    pub sources: Vec<Range<usize>>,
    pub quoted: Vec<bool>,
    /// It is the descriptor or the file of a redirection.
    pub redirects: bool,
}

#[derive(Default)]
pub struct Command {
    pub words: Vec<Word>,
    /// Its output is piped to the next one.
    pub feeds_next: bool,
}

impl Word {
    /// As the name of a program, without its folder.
    pub fn name(&self) -> &str {
        self.text.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe")
    }

    fn push(&mut self, letter: char, source: Range<usize>, is_quoted: bool) {
        self.text.push(letter);
        self.sources.resize(self.text.len(), source);
        self.quoted.resize(self.text.len(), is_quoted);
    }
}

fn is_separator(letter: char) -> bool {
    letter.is_whitespace() || ";&|()`<>".contains(letter)
}

/// Whether a word could have this only by quoting it.
pub fn is_syntax(letter: char) -> bool {
    is_separator(letter) || ['\'', '"'].contains(&letter)
}

pub fn split(text: &str) -> Vec<Command> {
    let (mut commands, mut command) = (Vec::new(), Command::default());
    let (mut word, mut quote) = (None::<Word>, None);
    let mut letters = text.char_indices().peekable();
    // An apostrophe in a comment opens nothing.
    let mut is_comment = false;
    let mut follows_arrow = false;
    while let Some((at, letter)) = letters.next() {
        if let Some(word) = &mut word {
            word.redirects |= std::mem::take(&mut follows_arrow);
        }
        let escaped = letters.next_if(|(_, next)| {
            letter == '\\' && quote.is_none_or(|quote| quote == '"' && "\"\\$`\n".contains(*next))
        });
        match (letter, escaped) {
            (_, Some((_, '\n'))) => {}
            (_, Some((next, letter))) => {
                word.get_or_insert_default().push(letter, at..next + letter.len_utf8(), true)
            }
            ('\n', _) if is_comment => {
                (is_comment, quote) = (false, None);
                command.words.extend(word.take());
                commands.push(std::mem::take(&mut command));
            }
            _ if quote == Some(letter) => quote = None,
            ('\'' | '"', _) if quote.is_none() => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && is_separator(letter) => {
                let is_arrow = "<>".contains(letter);
                follows_arrow = is_arrow || follows_arrow && letter == ' ';
                if let Some(word) = word.as_mut().filter(|it| is_arrow && it.text.len() == 1) {
                    word.redirects = true;
                }
                command.words.extend(word.take());
                if text[at..].starts_with("<<<") {
                    command.words.push(Word {
                        text: "<<<".into(),
                        sources: vec![at..at; 3],
                        quoted: vec![false; 3],
                        redirects: true,
                    });
                } else if "\n;&|()`".contains(letter) && !command.words.is_empty() {
                    command.feeds_next = letter == '|';
                    commands.push(std::mem::take(&mut command));
                }
            }
            _ => {
                is_comment |= letter == '#' && word.is_none();
                word.get_or_insert_default().push(letter, at..at + letter.len_utf8(), quote.is_some());
            }
        }
    }
    command.words.extend(word.map(|word| Word { redirects: word.redirects || follows_arrow, ..word }));
    commands.push(command);
    commands
}
