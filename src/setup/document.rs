//! A host's JSON settings, edited as text. Adding only inserts, and removing takes out exactly what
//! adding put in, so every byte of the user's stays.

use std::collections::BTreeSet;
use std::ops::Range;

use jsonc_parser::ast::{self, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};
use ostler_core::hosts::profile::HookFile;
use ostler_core::model::failure::{Code, Doing, Failure, Result};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// What people add to JSON, and no more.
const GRAMMAR: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A path in it is a list of keys, with numbers for the places in a list.
pub struct Document {
    name: String,
    mark: &'static str,
    text: String,
    /// Null while the text has only space and comments.
    pub value: Value,
}

/// One object or list.
struct Container<'a> {
    /// Where each member stands, with its key.
    members: Vec<Range<usize>>,
    /// From its opening bracket to its closing one, with comments.
    tokens: Vec<TokenAndRange<'a>>,
}

impl Document {
    pub fn parse(name: String, text: &str) -> Result<Self> {
        let (mark, text) = text.strip_prefix(BYTE_ORDER_MARK).map_or(("", text), |it| (BYTE_ORDER_MARK, it));
        let mut document = Self { name, mark, text: text.to_owned(), value: Value::Null };
        document.splice([])?;
        Ok(document)
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.mark, self.text)
    }

    pub fn get(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(&self.value, |value, step| match value {
            Value::Array(list) => list.get(step.parse::<usize>().ok()?),
            _ => value.get(step),
        })
    }

    /// Whether an object or list has nothing in it, not even a comment.
    pub fn is_empty(&self, path: &[&str]) -> bool {
        self.container(path).is_ok_and(|it| it.tokens.len() == 2)
    }

    /// Makes an empty object or list like `empty`, unless one is there.
    pub fn ensure(&mut self, path: &[&str], empty: Value) -> Result<()> {
        match (self.get(path), path.split_last()) {
            (Some(Value::Null), None) => self.splice([(0..0, "{}".to_owned())]),
            (None, Some((key, parent))) => self.add(parent, Some(key), &empty),
            (Some(found), Some((key, _)))
                if std::mem::discriminant(found) != std::mem::discriminant(&empty) =>
            {
                let kind = if empty.is_array() { "a list" } else { "an object" };
                Err(self.refusal(format_args!("\"{key}\" is not {kind}")))
            }
            _ => Ok(()),
        }
    }

    /// Gives an object's key a value, in its present place if it has one.
    pub fn set(&mut self, object: &[&str], key: &str, value: impl Into<Value>) -> Result<()> {
        let (path, value) = ([object, &[key]].concat(), value.into());
        match self.get(&path) {
            None => self.add(object, Some(key), &value),
            Some(found) if *found == value => Ok(()),
            Some(_) => self.splice([(span(&self.find(&path)?.0), value.to_string())]),
        }
    }

    /// Adds a last member, laid out like the one before it.
    pub fn add(&mut self, path: &[&str], key: Option<&str>, value: &impl Serialize) -> Result<()> {
        let Container { members, tokens } = self.container(path)?;
        let (last_token, margin) = (&tokens[tokens.len() - 2], self.break_before(tokens[0].start()));
        let follows_comment = matches!(last_token.token, Token::CommentLine(_));
        let lead = match members.last() {
            Some(last) if self.starts_line(last.start) => self.break_before(last.start),
            Some(_) if !follows_comment => String::new(),
            _ => format!("{margin}{}", self.indent()),
        };
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let member = format!("{lead}{key}{}", self.lay_out(value, &lead)?);

        let end = last_token.end()..last_token.end();
        let edits = match members.last() {
            None => vec![(end, member + &margin)],
            Some(last) if comma_from(&tokens, last.end).is_some() => vec![(end, member + ",")],
            Some(last) => vec![(end, member), (last.end..last.end, ",".to_owned())],
        };
        self.splice(edits)
    }

    /// With an empty path, it removes the outermost object.
    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        let value = span(&self.find(path)?.0);
        let Some((_, parent)) = path.split_last() else { return self.splice([(value, String::new())]) };
        let Container { members, tokens } = self.container(parent)?;
        let place = members.partition_point(|member| member.end < value.end);
        let mut cut = members[place].clone();
        let before = &tokens[tokens.partition_point(|token| token.start() < cut.start) - 1];

        let mut comma =
            comma_from(&tokens, cut.end).or_else(|| comma_from(&tokens, members[place.checked_sub(1)?].end));
        cut.end = comma.take_if(|comma| comma.start == cut.end).map_or(cut.end, |comma| comma.end);
        let margin = self.break_before(tokens[0].start());
        if members.len() == 1 && self.text[cut.end..].starts_with(&margin) {
            cut.end += margin.len();
        }
        // What follows must not end up inside a comment.
        if !matches!(before.token, Token::CommentLine(_)) || self.text[cut.end..].starts_with(['\r', '\n']) {
            cut.start = before.end();
        }
        let mut cuts: Vec<_> = comma.into_iter().chain([cut]).collect();
        cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
        self.splice(cuts.into_iter().map(|cut| (cut, String::new())))
    }

    /// Says so if the host itself cannot read the file.
    pub fn obstacle(&self, title: &str, file: &HookFile) -> Option<String> {
        let is_read_with = |allow_comments| {
            let grammar = ParseOptions { allow_comments, allow_trailing_commas: false, ..GRAMMAR };
            jsonc_parser::parse_to_value(&self.text, &grammar).is_ok()
        };
        let flaw = match () {
            _ if !file.reads_byte_order_mark && !self.mark.is_empty() => "a byte order mark",
            _ if !is_read_with(true) => "a trailing comma",
            _ if !file.reads_comments && !is_read_with(false) => "a comment",
            _ => return None,
        };
        Some(format!("{title} cannot read {} while it has {flaw}.", self.name))
    }

    /// Makes the edits, of which the last in the text comes first, and reads the result.
    fn splice(&mut self, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> Result<()> {
        for (range, text) in edits {
            self.text.replace_range(range, &text);
        }
        self.value = match self.tree()?.value {
            None => Value::Null,
            Some(Node::Object(top)) => {
                [&top].into_iter().chain(top.get_object("hooks")).try_for_each(|it| self.check_keys(it))?;
                Node::Object(top).into()
            }
            Some(_) => return Err(self.refusal("it is not a JSON object")),
        };
        Ok(())
    }

    /// Removing one of two equal keys would bring the other into force.
    fn check_keys(&self, object: &ast::Object) -> Result<()> {
        let mut seen = BTreeSet::new();
        let repeated = object.properties.iter().map(|it| it.name.as_str()).find(|key| !seen.insert(*key));
        repeated.map_or(Ok(()), |key| Err(self.refusal(format_args!("it has {key:?} twice"))))
    }

    fn tree(&self) -> Result<jsonc_parser::ParseResult<'_>> {
        let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
        jsonc_parser::parse_to_ast(&self.text, &collect, &GRAMMAR).map_err(|error| self.refusal(error))
    }

    /// The node at a path, and its tokens.
    fn find(&self, path: &[&str]) -> Result<(Node<'_>, Vec<TokenAndRange<'_>>)> {
        let tree = self.tree()?;
        let found = tree.value.and_then(|top| {
            path.iter().try_fold(top, |node, step| match node {
                Node::Object(it) => {
                    Some(it.properties.into_iter().rfind(|it| it.name.as_str() == *step)?.value)
                }
                Node::Array(it) => it.elements.into_iter().nth(step.parse().ok()?),
                _ => None,
            })
        });
        let node = found.ok_or_else(|| self.refusal(format_args!("it has no {}", path.join("."))))?;
        let mut tokens = tree.tokens.unwrap_or_default();
        tokens.retain(|token| span(&node).contains(&token.start()));
        Ok((node, tokens))
    }

    fn container(&self, path: &[&str]) -> Result<Container<'_>> {
        let (node, tokens) = self.find(path)?;
        let members = match node {
            Node::Object(object) => object.properties.iter().map(span).collect(),
            Node::Array(list) => list.elements.iter().map(span).collect(),
            _ => return Err(self.refusal(format_args!("{} is neither an object nor a list", path.join(".")))),
        };
        Ok(Container { members, tokens })
    }

    fn line_up_to(&self, place: usize) -> &str {
        self.text[..place].rsplit('\n').next().unwrap_or_default()
    }

    fn starts_line(&self, place: usize) -> bool {
        self.line_up_to(place).trim().is_empty()
    }

    /// A line break, and the indentation of the line that holds this place.
    fn break_before(&self, place: usize) -> String {
        let ending = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        format!("{ending}{}", indentation(self.line_up_to(place)))
    }

    fn indent(&self) -> &str {
        let keys = self.text.lines().filter(|line| line.trim_start().starts_with('"'));
        keys.map(indentation).find(|it| !it.is_empty()).unwrap_or("  ")
    }

    /// With `lead` for each line break, or on one line if that is empty.
    fn lay_out(&self, value: &impl Serialize, lead: &str) -> Result<String> {
        let mut bytes = Vec::new();
        let formatter =
            PrettyFormatter::with_indent(if lead.is_empty() { "" } else { self.indent() }.as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)).doing("write a setting")?;
        Ok(String::from_utf8_lossy(&bytes).replace('\n', lead))
    }

    fn refusal(&self, why: impl std::fmt::Display) -> Failure {
        Code::Refused.because(format!("{} is left as it is: {why}", self.name))
    }
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The comma that comes next, apart from comments.
fn comma_from(tokens: &[TokenAndRange], place: usize) -> Option<Range<usize>> {
    let is_comment = |token: &Token| matches!(token, Token::CommentLine(_) | Token::CommentBlock(_));
    let next = tokens.iter().find(|it| it.start() >= place && !is_comment(&it.token))?;
    (next.token == Token::Comma).then(|| span(next))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const GAPS: [&str; 10] =
        ["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n", "/* , */", " // é ]\n", "//\r\n  "];

    fn gap(random: &mut fastrand::Rng) -> String {
        (0..random.usize(..3)).map(|_| GAPS[random.usize(..GAPS.len())]).collect()
    }

    fn container(random: &mut fastrand::Rng, [open, close]: [char; 2], members: &[String]) -> String {
        let spaced: Vec<_> = members.iter().map(|it| format!("{}{it}{}", gap(random), gap(random))).collect();
        let comma = if !members.is_empty() && random.bool() { "," } else { "" };
        format!("{open}{}{comma}{}{close}", spaced.join(","), gap(random))
    }

    fn settings(random: &mut fastrand::Rng) -> String {
        let items = vec!["1.50".to_owned(); random.usize(..3)];
        let list = container(random, ['[', ']'], &items);
        let mut members = vec![format!("\"list\"{}:{list}", gap(random)), r#""é": "\u00e9""#.to_owned()];
        random.shuffle(&mut members);
        format!("{}{}{}", gap(random), container(random, ['{', '}'], &members), gap(random))
    }

    #[test]
    fn removing_what_was_added_gives_back_any_layout() {
        for seed in 0..2000 {
            let original = settings(&mut fastrand::Rng::with_seed(seed));
            let mut document = Document::parse("file".into(), &original).unwrap();
            let mut expected = document.value.clone();
            let length = expected["list"].as_array().unwrap().len();
            for item in [json!({"a": [1]}), json!(2)] {
                document.add(&["list"], None, &item).unwrap();
                expected["list"].as_array_mut().unwrap().push(item);
            }
            document.set(&[], "new", json!([3])).unwrap();
            expected["new"] = json!([3]);
            assert_eq!(document.value, expected, "{original:?}");

            for place in [length + seed as usize % 2, length] {
                document.remove(&["list", &place.to_string()]).unwrap();
            }
            document.remove(&["new"]).unwrap();
            assert_eq!(document.text(), original);
        }
    }

    #[test]
    fn removing_any_member_keeps_the_others_and_every_comment() {
        for seed in 0..2000 {
            let original = settings(&mut fastrand::Rng::with_seed(seed));
            let mut document = Document::parse("file".into(), &original).unwrap();
            let mut expected = document.value.clone();
            expected.as_object_mut().unwrap().remove("é");
            document.remove(&["é"]).unwrap();
            assert_eq!(document.value, expected, "{original:?}");
            assert_eq!(document.text().matches('/').count(), original.matches('/').count(), "{original:?}");
        }
    }
}
