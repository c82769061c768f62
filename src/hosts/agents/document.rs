//! A host's JSON settings, edited in place so that their order, comments and layout stay.

use std::collections::BTreeSet;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use ostler_core::agents::Agent;
use ostler_core::failure::{Code, Failure, Result};
use serde_json::Value;

use super::Change;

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

pub struct Document {
    name: String,
    original: Option<String>,
    original_value: Value,
    root: CstRootNode,
    pub top: CstObject,
}

impl Document {
    pub fn parse(file: &Change) -> Result<Self> {
        let name = file.path.display().to_string();
        let text = file.before.as_deref().unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK);
        let root = CstRootNode::parse(text, &GRAMMAR).map_err(|error| refusal(&name, error))?;
        let top = root.object_value_or_create().ok_or_else(|| refusal(&name, "it is not a JSON object"))?;
        let original_value = top.to_serde_value().unwrap_or_default();
        let document = Self { name, original: file.before.clone(), original_value, root, top };
        document.check_keys(&document.top)?;
        Ok(document)
    }

    pub fn value(&self) -> Value {
        self.top.to_serde_value().unwrap_or_default()
    }

    /// The object under a key at the top, made if there is none.
    pub fn object(&self, key: &str) -> Result<CstObject> {
        let found = self.top.object_value_or_create(key);
        let object = found.ok_or_else(|| refusal(&self.name, format_args!("\"{key}\" is not an object")))?;
        self.check_keys(&object).map(|()| object)
    }

    pub fn array(&self, object: &CstObject, key: &str) -> Result<CstArray> {
        object
            .array_value_or_create(key)
            .ok_or_else(|| refusal(&self.name, format_args!("\"{key}\" is not a list")))
    }

    /// Hosts take the last of two equal keys, and we would edit the first.
    fn check_keys(&self, object: &CstObject) -> Result<()> {
        let mut seen = BTreeSet::new();
        let mut keys = object.properties().into_iter().filter_map(|property| property.decoded_name());
        let repeated = keys.find(|key| !seen.insert(key.clone()));
        repeated.map_or(Ok(()), |key| Err(refusal(&self.name, format_args!("it has {key:?} twice"))))
    }

    /// Says so if the host itself cannot read the file.
    pub fn obstacle(&self, agent: Agent) -> Option<String> {
        let original = self.original.as_deref()?;
        let text = original.trim_start_matches(BYTE_ORDER_MARK);
        let is_read_with = |allow_comments| {
            let grammar = ParseOptions { allow_comments, allow_trailing_commas: false, ..GRAMMAR };
            jsonc_parser::parse_to_value(text, &grammar).is_ok()
        };
        let flaw = match agent {
            Agent::Codex | Agent::Gemini if text != original => "a byte order mark",
            _ if !is_read_with(true) => "a trailing comma",
            Agent::Claude | Agent::Codex if !is_read_with(false) => "a comment",
            _ => return None,
        };
        Some(format!("{} cannot read {} while it has {flaw}.", agent.title(), self.name))
    }

    /// `None` if there was no file, and none is needed.
    pub fn to_text(&self) -> Option<String> {
        if self.value() == self.original_value {
            return self.original.clone();
        }
        let has_mark = self.original.as_ref().is_some_and(|text| text.starts_with(BYTE_ORDER_MARK));
        Some(format!("{}{}", if has_mark { BYTE_ORDER_MARK } else { "" }, self.root))
    }
}

/// Removes an object or list that has nothing left in it, not even a comment.
pub fn remove_if_empty(parent: &CstObject, key: &str) {
    let is_blank = |node: &CstNode| node.is_token() || node.is_whitespace() || node.is_newline();
    let is_empty = |value: CstNode| value.children().iter().all(is_blank);
    parent
        .get(key)
        .filter(|property| property.value().is_some_and(is_empty))
        .into_iter()
        .for_each(|it| it.remove());
}

pub fn string_at(object: &CstObject, key: &str) -> Option<String> {
    object.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}

pub fn set_string(object: &CstObject, key: &str, value: &str) {
    match object.get(key) {
        Some(_) if string_at(object, key).as_deref() == Some(value) => {}
        Some(property) => property.set_value(value.into()),
        None => drop(object.append(key, value.into())),
    }
}

fn refusal(file: &str, why: impl std::fmt::Display) -> Failure {
    Code::Refused.because(format!("{file} is left as it is: {why}"))
}
