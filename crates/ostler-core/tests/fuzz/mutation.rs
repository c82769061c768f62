//! Spoiling JSON so that most of it is still understood.

use serde_json::{Value, json};

/// Replaces one of the values in `document` with an extreme of its type, or of another.
pub fn spoil(document: &mut Value, which: usize, how: usize) {
    let mut leaves = Vec::new();
    collect(document, &mut leaves);
    let count = leaves.len();
    let Some(leaf) = leaves.into_iter().nth(which % count.max(1)) else { return };
    let choices = match leaf {
        _ if how.is_multiple_of(8) => json!([null, [], {}, -1, 0.5, "text"]),
        Value::Number(_) => json!([0, 1, 999_999_999, i32::MAX, u32::MAX, i64::MAX, u64::MAX - 1, u64::MAX]),
        Value::Bool(value) => json!([!*value]),
        Value::String(text) if text.ends_with('Z') => {
            json!(["9999-12-30T00:00:00Z", "-009999-01-03T00:00:00Z"])
        }
        _ => json!(["", "s", "outer", "default", "pinned", "../..", "\u{1b}[2J\n\0", "İ中".repeat(300)]),
    };
    *leaf = choices[how / 8 % choices.as_array().map_or(1, Vec::len)].clone();
}

fn collect<'a>(value: &'a mut Value, leaves: &mut Vec<&'a mut Value>) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| collect(field, leaves)),
        Value::Array(items) => items.iter_mut().for_each(|item| collect(item, leaves)),
        leaf => leaves.push(leaf),
    }
}
