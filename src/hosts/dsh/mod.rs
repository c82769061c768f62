//! Installs the plugin into profiles of DeepSeek Harness, through DSH's own `plugin` command.

mod bundle;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use ostler_core::failure::{Code, Doing, Result};
use serde::{Deserialize, Serialize};

use bundle::{Bundle, PACKAGE};

const STOCK_PROFILES: [&str; 2] = ["headless", "web"];
/// Their tools have the same names as ours, and DSH does not start with both.
const REPLACED_PACKAGES: [&str; 3] = ["dsh-resource-lease", "dsh-plugin-background-tasks", "dsh-rampart"];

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
    pub steps: Vec<Step>,
}

impl Setup {
    /// Without `names`, it is about the stock profiles and any other that has the plugin.
    pub fn plan(names: &[String], remove: bool) -> Result<Self> {
        let bundle = Bundle::new(&super::binary::stable_path()?)?;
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
        Ok(Self { steps: steps.collect::<Result<_>>()?, bundle })
    }

    pub fn perform(&self, Step { profile, action }: &Step) -> Result<()> {
        match action {
            Action::Install | Action::Update => profile.install(&self.bundle),
            Action::Remove => profile.remove(),
            Action::None => Ok(()),
        }
    }
}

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

impl Profile {
    fn read(root: &Path, name: &str) -> Result<Self> {
        if Path::new(name).file_name() != Some(OsStr::new(name)) || name == "node_modules" {
            return Err(Code::Usage.because(format!("{name:?} cannot be the name of a DSH profile")));
        }
        let folder = root.join(name);
        let file = folder.join("package.json");
        let reading = format!("read {}", file.display());
        let manifest = match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Manifest::default(),
            text => {
                serde_json::from_str(text.doing(&reading)?.trim_start_matches('\u{feff}')).doing(&reading)?
            }
        };
        Ok(Self { name: name.to_owned(), folder, manifest })
    }

    fn has_plugin(&self) -> bool {
        self.manifest.dependencies.contains_key(PACKAGE)
    }

    fn loads(&self, package: &str) -> bool {
        self.manifest.dsh["profile"]["bundles"]
            .as_array()
            .is_some_and(|bundles| bundles.contains(&package.into()))
    }

    fn is_current(&self, bundle: &Bundle) -> bool {
        let name = bundle.file_name();
        self.manifest.dependencies.get(PACKAGE).is_some_and(|source| source.ends_with(&name))
            && self.loads(PACKAGE)
            && self.folder.join(name).exists()
            && self.folder.join("node_modules").join(PACKAGE).exists()
    }

    fn refuse_replaced_packages(&self) -> Result<()> {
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

    /// The tarball stays in the profile, because pnpm reads it again at later installs.
    fn install(&self, bundle: &Bundle) -> Result<()> {
        let name = bundle.file_name();
        let tarball = self.folder.join(&name);
        fs::create_dir_all(&self.folder).doing(format!("create {}", self.folder.display()))?;
        fs::write(&tarball, &bundle.bytes).doing(format!("write {}", tarball.display()))?;
        // pnpm runs in the profile. A relative path keeps it movable, and needs no quoting.
        self.run_dsh_plugin(&["add", &format!("file:{name}"), "--offline"])?;
        self.remove_tarballs_but(Some(&name))
    }

    fn remove(&self) -> Result<()> {
        self.run_dsh_plugin(&["remove", PACKAGE, "--config.offline=true"])?;
        self.remove_tarballs_but(None)
    }

    fn remove_tarballs_but(&self, kept: Option<&str>) -> Result<()> {
        for name in names_in(&self.folder)? {
            if Bundle::is_file_name(&name) && Some(name.as_str()) != kept {
                let tarball = self.folder.join(name);
                fs::remove_file(&tarball).doing(format!("remove {}", tarball.display()))?;
            }
        }
        Ok(())
    }

    fn run_dsh_plugin(&self, args: &[&str]) -> Result<()> {
        // npm installs a batch file on Windows, which is not looked for without its extension.
        let output = Command::new(if cfg!(windows) { "dsh.cmd" } else { "dsh" })
            .args(["plugin", &format!("--profile={}", self.name)])
            .args(args)
            .stdin(Stdio::null())
            .output()
            .doing("run dsh, which has to be on PATH")?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let command = format!("dsh plugin --profile {} {}", self.name, args.join(" "));
        Err(Code::System.because(format!("`{command}` failed:\n{}", said.trim())))
    }
}

fn usual_profiles(root: &Path) -> Result<Vec<Profile>> {
    let mut profiles =
        STOCK_PROFILES.iter().map(|name| Profile::read(root, name)).collect::<Result<Vec<_>>>()?;
    let others = names_in(root)?.into_iter().filter(|name| !STOCK_PROFILES.contains(&name.as_str()));
    // Whatever cannot be read there is no profile that DSH could start.
    profiles.extend(others.filter_map(|name| Profile::read(root, &name).ok()).filter(Profile::has_plugin));
    Ok(profiles)
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.doing(format!("read {}", folder.display()))?,
    };
    let mut names: Vec<_> =
        entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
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
