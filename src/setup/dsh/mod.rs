//! Installs the plugin into profiles of DeepSeek Harness, through DSH's own `plugin` command.

pub mod bundle;
mod layout;
mod profile;
mod program;

use std::env;
use std::path::{self, Path, PathBuf};

use ostler_core::model::failure::{Doing, Result};
use serde::Serialize;

use bundle::{Bundle, STAND_IN};
pub use profile::Profile;
pub use program::Dsh;

const STOCK_PROFILES: [&str; 2] = ["headless", "web"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Install,
    Update,
    Remove,
    None,
}

/// What is to be done to one profile.
pub struct Step {
    pub profile: Profile,
    pub action: Action,
}

pub struct Setup {
    bundle: Bundle,
    has_names: bool,
    pub steps: Vec<Step>,
}

impl Setup {
    /// Without `names`, it is about the stock profiles, the desktop app's, and any other that has the plugin.
    pub fn plan(names: &[String], remove: bool) -> Result<Self> {
        let bundle = Bundle::plugin(&super::binary::stable_path()?)?;
        let root = home()?.join("profiles");
        let profiles = match names {
            [] => usual_profiles(&root)?,
            _ => names.iter().map(|name| Profile::read(&root, name)).collect::<Result<_>>()?,
        };
        let steps = profiles.into_iter().map(|profile| {
            let action = match (remove, profile.has_plugin()) {
                (true, true) => Action::Remove,
                (true, false) => Action::None,
                (false, true) if profile.is_current(&bundle) => Action::None,
                (false, true) => Action::Update,
                (false, false) => Action::Install,
            };
            if !remove {
                profile.refuse_replaced_packages()?;
            }
            Ok(Step { profile, action })
        });
        Ok(Self { steps: steps.collect::<Result<_>>()?, bundle, has_names: !names.is_empty() })
    }

    /// Gives notes for the user. A profile that nobody named and no `dsh` here can manage is left out.
    pub fn perform(&mut self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for Step { profile, action } in std::mem::take(&mut self.steps) {
            let name = &profile.name;
            match (action != Action::None).then(|| Dsh::managing(name)) {
                None => {}
                Some(Err(failure)) if profile.is_desktop() && !self.has_names => {
                    notes.push(format!("The desktop app is unchanged: {failure}."));
                    continue;
                }
                Some(dsh) if action == Action::Remove => {
                    profile.remove(&dsh?)?;
                    notes.extend(profile.needs_stand_in().then(|| stand_in_note(name)));
                }
                Some(dsh) => profile.install(&dsh?, &self.bundle)?,
            }
            self.steps.push(Step { profile, action });
        }
        Ok(notes)
    }
}

fn stand_in_note(profile: &str) -> String {
    format!(
        "Conversations of profile {profile} use the preset background-shell, so {STAND_IN} now gives that \
         name to the standard preset. `dsh plugin --profile {profile} remove {STAND_IN}` takes it out."
    )
}

fn usual_profiles(root: &Path) -> Result<Vec<Profile>> {
    let mut profiles =
        STOCK_PROFILES.iter().map(|name| Profile::read(root, name)).collect::<Result<Vec<_>>>()?;
    let others = profile::names_in(root)?.into_iter().filter(|name| !STOCK_PROFILES.contains(&name.as_str()));
    let is_wanted = |profile: &Profile| profile.has_plugin() || (profile.is_desktop() && profile.exists());
    // Whatever cannot be read there is no profile that DSH could start.
    profiles.extend(others.filter_map(|name| Profile::read(root, &name).ok()).filter(is_wanted));
    Ok(profiles)
}

/// The folder that DSH itself would use.
fn home() -> Result<PathBuf> {
    let chosen = env::var_os("DSH_HOME").filter(|value| !value.to_string_lossy().trim().is_empty());
    let folder = PathBuf::from(chosen.unwrap_or_else(|| "~/.dsh".into()));
    match folder.strip_prefix("~") {
        Ok(rest) => Ok(etcetera::home_dir().doing("find the home folder")?.join(rest)),
        Err(_) => path::absolute(folder).doing("find DSH_HOME"),
    }
}
