//! The settings that a host would go by if it were started here, beyond the file that `setup` changes.

use std::env;
use std::path::{Path, PathBuf};

use ostler_core::hosts::profile::{HookFile, Profile};
use serde_json::Value;

use crate::machine::project;
use crate::setup::change::Change;
use crate::setup::document::Document;

/// Each file with its settings, the one that wins first.
pub struct Surroundings(Vec<(PathBuf, Value)>);

impl Surroundings {
    pub fn read(format: &HookFile, own_file: &Path, own: &Value) -> Self {
        let here = env::current_dir().unwrap_or_default();
        let folders = [PathBuf::from(project::origin(&here).project), here];
        let of_project =
            format.project_files.iter().flat_map(|name| folders.iter().map(move |it| it.join(name)));
        let files =
            format.system_files.iter().map(PathBuf::from).chain(of_project).filter(|it| it != own_file);
        let layers = files.filter_map(|file| Some((file.clone(), settings_in(file)?)));
        Self(layers.chain([(own_file.to_owned(), own.clone())]).collect())
    }

    /// The value that counts, and the file that has it.
    pub fn get(&self, key: &str) -> Option<(&Value, &Path)> {
        let pointer = format!("/{}", key.replace('.', "/"));
        self.0.iter().find_map(|(file, settings)| Some((settings.pointer(&pointer)?, file.as_path())))
    }

    pub fn is(&self, key: &str, wanted: bool) -> bool {
        self.get(key).is_some_and(|(value, _)| *value == wanted)
    }

    /// Why the host would not run ostler's hooks here.
    pub fn obstacle(&self, host: &Profile, format: &HookFile, folder: &Path) -> Option<String> {
        let names_ours = |it: &Value| it.to_string().contains(&format!(" hook {}", host.name));
        let switches =
            [("disableAllHooks", true), ("allowManagedHooksOnly", true), ("hooksConfig.enabled", false)];
        let key = switches.into_iter().find(|(key, off)| self.is(key, *off)).map(|(key, _)| key);
        let key = key
            .or(Some("hooksConfig.disabled").filter(|key| self.get(key).is_some_and(|it| names_ours(it.0))));
        if let Some((key, (_, file))) = key.and_then(|key| Some((key, self.get(key)?))) {
            return Some(format!("The setting {key} in {} turns off ostler's hooks.", file.display()));
        }
        (format.asks_to_trust_folders && !self.trusts_this_folder(folder)).then(|| {
            format!(
                "{} runs no hooks in a folder that it does not trust, such as this one. Start `{}` in each of \
                 your projects, and trust it when asked.",
                host.title, host.name
            )
        })
    }

    fn trusts_this_folder(&self, folder: &Path) -> bool {
        if let Some(is_trusted) = env::var("GEMINI_CLI_TRUST_WORKSPACE").ok().and_then(|it| it.parse().ok()) {
            return is_trusted;
        }
        // A project cannot vouch for itself.
        let own = self.0.last().and_then(|(_, own)| own.pointer("/security/folderTrust/enabled"));
        let file = env::var_os("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
        let rules =
            settings_in(file.map_or(folder.join("trustedFolders.json"), PathBuf::from)).unwrap_or_default();
        let here = env::current_dir().unwrap_or_default();
        let applies = |(path, level): &(&String, &Value)| {
            let top = Path::new(path).ancestors().nth(usize::from(*level == "TRUST_PARENT"));
            top.and_then(|top| dunce::canonicalize(top).ok()).is_some_and(|top| here.starts_with(top))
        };
        let nearest =
            rules.as_object().into_iter().flatten().filter(applies).max_by_key(|(path, _)| path.len());
        own == Some(&Value::Bool(false)) || nearest.is_some_and(|(_, level)| level != "DO_NOT_TRUST")
    }
}

fn settings_in(file: PathBuf) -> Option<Value> {
    Some(Document::parse(String::new(), &Change::read(file).ok()?.before?).ok()?.value)
}
