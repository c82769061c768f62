//! The file in which each session has its [notes on calls](ostler_core::hosts::calls).

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use ostler_core::hosts::calls::{self, Note};
use ostler_core::hosts::profile::Profile;
use ostler_os::files;

use super::caller::Caller;
use crate::state::files::{in_folder, remove_older};
use crate::state::home::Home;

/// A file that is larger starts over.
const MAX_BYTES: u64 = 32 << 10;
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

fn folder(home: &Home) -> PathBuf {
    home.state.join("calls")
}

/// If this fails, a command is only left inline.
pub fn note(caller: &Caller, note: Note) -> io::Result<()> {
    let path = folder(&caller.home).join(&caller.session);
    in_folder(&path, || files::private().append(true).open(&path)).and_then(|mut file| {
        if matches!(note, Note::Asked { .. }) && file.metadata()?.len() > MAX_BYTES {
            file.set_len(0)?;
        }
        file.write_all(note.line().as_bytes())
    })
}

pub fn notes(caller: &Caller) -> String {
    fs::read_to_string(folder(&caller.home).join(&caller.session)).unwrap_or_default()
}

pub fn remove_old(caller: &Caller) {
    remove_older(&folder(&caller.home), KEPT_FOR);
}

/// Whether commands got leases in the last session of this host that ran any.
pub fn were_leased(home: &Home, host: &Profile) -> Option<bool> {
    let mut sessions: Vec<_> = fs::read_dir(folder(home)).ok()?.flatten().collect();
    sessions.retain(|file| file.file_name().to_string_lossy().starts_with(host.name));
    sessions.sort_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok());
    sessions.iter().rev().find_map(|file| calls::were_leased(&fs::read_to_string(file.path()).ok()?))
}
