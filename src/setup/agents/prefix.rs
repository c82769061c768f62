//! Takes out the shell prefix that ostler 0.1.0 gave Claude Code, which runs nothing once its file is gone.

use std::env;
use std::path::Path;

use ostler_core::hosts::claude;
use ostler_core::model::failure::Result;
use ostler_os::process;

use super::{MARK, Plan};
use crate::setup::change::Change;
use crate::setup::document::Document;

const FILE_NAME: &str = "ostler-shell";
const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";

/// The file goes only when nothing may still call it.
pub fn retire(document: &mut Document, folder: &Path, plan: &mut Plan) -> Result<()> {
    let setting = |document: &Document| Some(document.get(&["env", VARIABLE])?.as_str()?.to_owned());
    if setting(document).is_some_and(|prefix| Path::new(&prefix).ends_with(FILE_NAME)) {
        document.remove(&["env", VARIABLE])?;
        if document.is_empty(&["env"]) {
            document.remove(&["env"])?;
        }
    }
    let script = Change::read(folder.join(FILE_NAME)).ok();
    let Some(mut script) = script.filter(|it| it.before.as_ref().is_some_and(|text| text.contains(MARK)))
    else {
        return Ok(());
    };
    let caller = if is_claude_running() {
        "a Claude Code that is running"
    } else if setting(document).or_else(|| env::var(VARIABLE).ok()).is_some_and(|it| !it.is_empty()) {
        "your own shell prefix"
    } else {
        script.after = None;
        plan.changes.push(script);
        return Ok(());
    };
    plan.notes.push(format!("{} stays, since {caller} may still call it.", script.path.display()));
    Ok(())
}

/// One that reads the same settings as we do, or that does not let us see.
fn is_claude_running() -> bool {
    process::all().iter().filter(|it| process::belongs_to_this_user(it.id)).any(|it| {
        // Its file may be named after its version, or be a script that Node runs.
        let is_claude = it.name.starts_with(claude::PROFILE.name)
            || (!it.is_ostler()
                && process::arguments(it.id).iter().take(2).any(|word| word.contains("claude")));
        let has_another =
            |name| process::variable(it.id, name).is_some_and(|value| Ok(value) != env::var(name));
        is_claude
            && !has_another(if env::var_os("CLAUDE_CONFIG_DIR").is_some() {
                "CLAUDE_CONFIG_DIR"
            } else {
                "HOME"
            })
    })
}
