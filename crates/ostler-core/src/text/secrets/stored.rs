//! Masking what an older release has stored, or what its keepers still report.

use std::borrow::Cow;

use super::{find, mask, replace};
use crate::model::lease::{Lease, Stop};

/// Returns whether it had a credential.
pub fn mask_lease(lease: &mut Lease) -> bool {
    let mut has_changed = apply(&mut lease.label, mask);
    let mut stops: Vec<&mut Stop> = Vec::new();
    if let crate::model::lease::Resource::Command(command) = &mut lease.resource {
        has_changed |= apply(&mut command.text, mask);
        for spared in &mut command.spared {
            has_changed |= apply(&mut spared.label, mask);
        }
        stops.extend(command.stopped.iter_mut().chain(&mut command.partial_stops));
    }
    if let Some(hosted) = &mut lease.terms.hosted {
        has_changed |= apply(&mut hosted.reference, mask_reference);
    }
    stops.extend(lease.terms.stop.iter_mut().chain(lease.outcome.as_mut().map(|outcome| &mut outcome.stop)));
    for detail in stops.into_iter().filter_map(|stop| stop.detail.as_mut()) {
        has_changed |= apply(detail, |detail| replace(detail, &find_in_detail(detail)));
    }
    has_changed
}

fn apply(text: &mut String, mask: impl Fn(&str) -> Cow<'_, str>) -> bool {
    let Cow::Owned(masked) = mask(text) else { return false };
    *text = masked;
    true
}

/// A reminder's reference is a JSON list that has its label. Any other is a host's own id, and must stay.
pub fn mask_reference(reference: &str) -> Cow<'_, str> {
    let mut parts: Vec<String> = serde_json::from_str(reference).unwrap_or_default();
    if parts.iter_mut().fold(false, |has_changed, part| apply(part, mask) | has_changed) {
        return serde_json::Value::from(parts).to_string().into();
    }
    reference.into()
}

/// An explanation names its victim by a label that may end in the middle of a quote.
fn find_in_detail(detail: &str) -> Vec<bool> {
    let mut is_secret = vec![false; detail.len()];
    if let Some((start, end)) = detail.find('`').zip(detail.rfind("`: ")).filter(|(start, end)| start < end) {
        is_secret[start + 1..end].copy_from_slice(&find(&detail[start + 1..end]));
    }
    is_secret
}

/// Overwrites the credentials in leases that are stored as JSON among other bytes. No byte moves, so a
/// keeper can go on writing to the file. Returns whether there was any.
pub fn overwrite_in_json(bytes: &mut [u8]) -> bool {
    let mut has_changed = false;
    for at in 0..bytes.len() {
        let keys = [&b"\"label\":"[..], b"\"text\":", b"\"detail\":"];
        let Some(key) = keys.into_iter().find(|key| bytes[at] == b'"' && bytes[at..].starts_with(key)) else {
            continue;
        };
        let start = at + key.len();
        let Some(Ok(text)) =
            serde_json::Deserializer::from_slice(&bytes[start..]).into_iter::<String>().next()
        else {
            continue;
        };
        let is_secret = if key == keys[2] { find_in_detail(&text) } else { find(&text) };
        let is_as_we_write = || bytes[start..].starts_with(&serde_json::to_vec(&text).unwrap_or_default());
        if !is_secret.contains(&true) || !is_as_we_write() {
            continue;
        }
        let mut place = start + 1;
        for (offset, letter) in text.char_indices() {
            let length = serde_json::Value::from(letter.to_string()).to_string().len() - 2;
            if is_secret[offset] {
                has_changed |= letter != '*';
                bytes[place..place + length].fill(b'*');
            }
            place += length;
        }
    }
    has_changed
}

/// Overwrites the credentials in the log of a command that could not be run. Any other log has a line that
/// is not ours, or ends otherwise, and is left alone. Returns whether there was any.
pub fn overwrite_in_log(bytes: &mut [u8]) -> bool {
    const START: &str = "ostler: cannot run ";
    let Ok(log) = str::from_utf8(bytes) else { return false };
    let Some((remarks, rest)) = log.split_once(START) else { return false };
    let Some((program, error)) = rest.rsplit_once(": ") else { return false };
    let is_ours = remarks.split_inclusive('\n').all(|it| it.starts_with("ostler: ") && it.ends_with('\n'));
    if !is_ours || !error.contains("(os error ") || error.lines().count() > 1 {
        return false;
    }
    let (start, is_secret) = (remarks.len() + START.len(), find(program));
    bytes[start..].iter_mut().zip(&is_secret).filter(|(_, it)| **it).for_each(|(byte, _)| *byte = b'*');
    is_secret.contains(&true)
}
