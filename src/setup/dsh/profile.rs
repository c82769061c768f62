//! One profile of DSH: what it holds, and the packages of ours that go in and out of it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ostler_core::model::failure::{Code, Doing, Result};
use serde::Deserialize;

use super::bundle::{Bundle, PACKAGE, STAND_IN};
use super::layout::Layout;
use super::program::{DESKTOP, Dsh};
use crate::state::files;

/// Their tools have the same names as ours, and DSH does not start with both.
const REPLACED_PACKAGES: [&str; 3] = ["dsh-resource-lease", "dsh-plugin-background-tasks", "dsh-rampart"];
const PRESET: &str = "background-shell";
/// The plugin makes it when a conversation takes the preset.
const PRESET_MARK: &str = "ostler-preset-used";

pub struct Profile {
    pub name: String,
    pub folder: PathBuf,
    manifest: Manifest,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    dependencies: BTreeMap<String, String>,
    dsh: serde_json::Value,
}

/// What the plugin wrote down when DSH last loaded it.
#[derive(Deserialize)]
pub struct LastStart {
    /// Some builds of DSH do not tell a plugin.
    pub version: Option<String>,
    pub is_tested: bool,
    pub problems: Vec<String>,
}

impl Manifest {
    fn read(folder: &Path) -> Result<Self> {
        let file = folder.join("package.json");
        let reading = format!("read {}", file.display());
        match files::read_text(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            text => serde_json::from_str(&text.doing(&reading)?).doing(&reading),
        }
    }
}

impl Profile {
    pub(super) fn read(root: &Path, name: &str) -> Result<Self> {
        if Path::new(name).file_name() != Some(OsStr::new(name)) || name == "node_modules" {
            return Err(Code::Usage.because(format!("{name:?} cannot be the name of a DSH profile")));
        }
        let folder = root.join(name);
        Ok(Self { name: name.to_owned(), manifest: Manifest::read(&folder)?, folder })
    }

    pub(super) fn exists(&self) -> bool {
        self.folder.join("package.json").exists()
    }

    pub fn is_desktop(&self) -> bool {
        self.name == DESKTOP
    }

    pub fn has_plugin(&self) -> bool {
        self.has(PACKAGE)
    }

    pub(super) fn is_current(&self, bundle: &Bundle) -> bool {
        let name = bundle.file_name();
        let loaded = self.manifest.dsh["profile"]["bundles"].as_array();
        self.manifest.dependencies.get(PACKAGE).is_some_and(|source| source.ends_with(&name))
            && loaded.is_some_and(|bundles| bundles.contains(&PACKAGE.into()))
            && self.folder.join(name).exists()
            && self.installed().exists()
            && !self.has(STAND_IN)
    }

    pub fn last_start(&self) -> Option<LastStart> {
        serde_json::from_slice(&files::read_bytes(&self.installed().join("last-start.json")).ok()?).ok()
    }

    /// DSH cannot resume a conversation whose preset is gone, nor begin any if that is the default.
    pub fn needs_stand_in(&self) -> bool {
        let settings = files::read_text(&self.folder.join("cordis.patch.yml")).unwrap_or_default();
        self.folder.join(PRESET_MARK).exists() || settings.contains(PRESET)
    }

    pub(super) fn refuse_replaced_packages(&self) -> Result<()> {
        let is_replaced = |package: &&String| {
            package.rsplit('/').next().is_some_and(|unscoped| REPLACED_PACKAGES.contains(&unscoped))
        };
        let Some(package) = self.manifest.dependencies.keys().find(is_replaced) else { return Ok(()) };
        let name = &self.name;
        Err(Code::Refused.because(format!(
            "profile {name} has {package}, which ostler replaces; \
             first run `dsh plugin --profile {name} remove {package}`"
        )))
    }

    pub(super) fn install(&self, dsh: &Dsh, bundle: &Bundle) -> Result<()> {
        self.add(dsh, bundle)?;
        if self.has(STAND_IN) { self.change(dsh, &["remove", STAND_IN]) } else { Ok(()) }
    }

    pub(super) fn remove(&self, dsh: &Dsh) -> Result<()> {
        if self.needs_stand_in() {
            self.add(dsh, &Bundle::stand_in()?)?;
        }
        self.change(dsh, &["remove", PACKAGE])
    }

    fn has(&self, package: &str) -> bool {
        self.manifest.dependencies.contains_key(package)
    }

    fn installed(&self) -> PathBuf {
        self.folder.join("node_modules").join(PACKAGE)
    }

    fn add(&self, dsh: &Dsh, bundle: &Bundle) -> Result<()> {
        let name = bundle.file_name();
        let tarball = self.folder.join(&name);
        fs::create_dir_all(&self.folder).doing(format!("create {}", self.folder.display()))?;
        fs::write(&tarball, &bundle.bytes).doing(format!("write {}", tarball.display()))?;
        // A relative path keeps the profile movable, and needs no quoting.
        self.change(dsh, &["add", &format!("file:{name}")])
    }

    /// A tarball stays for as long as the manifest names it, because pnpm reads it again at later installs.
    fn change(&self, dsh: &Dsh, args: &[&str]) -> Result<()> {
        let layout = Layout::note(&self.folder)?;
        let outcome = dsh.plugin(&self.name, args).and(layout.restore());
        let sources = Manifest::read(&self.folder)?.dependencies;
        for name in names_in(&self.folder)? {
            if Bundle::is_file_name(&name) && !sources.values().any(|source| source.ends_with(&name)) {
                let tarball = self.folder.join(name);
                fs::remove_file(&tarball).doing(format!("remove {}", tarball.display()))?;
            }
        }
        outcome
    }
}

pub(super) fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.doing(format!("read {}", folder.display()))?,
    };
    let mut names: Vec<_> =
        entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}
