//! Where the settings and the state are kept.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use etcetera::BaseStrategy;
use ostler_core::model::failure::{Code, Doing, Failure, Result};
use ostler_core::settings::{self, Settings};
use ostler_os::files;
use serde::{Deserialize, Serialize};

use crate::state::files::read_text;
use crate::state::folders;

pub const HOME_VARIABLE: &str = "OSTLER_HOME";
const NO_SUCH_FILE: [ErrorKind; 3] =
    [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::InvalidFilename];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Home {
    /// `OSTLER_HOME` as an absolute path, if it is set.
    pub chosen: Option<PathBuf>,
    pub settings_file: PathBuf,
    /// The state folder of the first machine or container that used this home.
    pub top: PathBuf,
    /// The state folder of this one.
    pub state: PathBuf,
    /// We run in a sandbox, and the folder is that of the place around it.
    pub is_outer: bool,
}

impl Home {
    pub fn locate() -> Result<Self> {
        let new = |chosen, settings_file, top: PathBuf| {
            Ok(folders::select(&Self { chosen, settings_file, state: top.clone(), top, is_outer: false }))
        };
        if let Some(chosen) = env::var_os(HOME_VARIABLE).filter(|value| !value.is_empty()) {
            let folder = std::path::absolute(chosen).doing(format_args!("resolve {HOME_VARIABLE}"))?;
            return new(Some(folder.clone()), folder.join("config.toml"), folder.join("state"));
        }
        let base =
            etcetera::choose_base_strategy().doing(format_args!("find a home; set {HOME_VARIABLE}"))?;
        // Windows has no folder for state, and its folder for data roams between machines.
        let top = base.state_dir().unwrap_or_else(|| base.cache_dir()).join("ostler");
        new(None, base.config_dir().join("ostler").join("config.toml"), top)
    }

    pub fn with_state(&self, state: PathBuf) -> Self {
        Self { state, is_outer: false, ..self.clone() }
    }

    /// Whether a process with these variables has the same state, by whatever path.
    pub fn is_located_by(&self, variable: impl Fn(&str) -> Option<String>) -> bool {
        let bases = [
            (HOME_VARIABLE, "state"),
            ("XDG_STATE_HOME", "ostler"),
            ("LOCALAPPDATA", "ostler"),
            ("HOME", ".local/state/ostler"),
        ];
        let top = bases.into_iter().find_map(|(name, rest)| {
            Some(Path::new(&variable(name).filter(|value| !value.is_empty())?).join(rest))
        });
        let resolve = |path: &Path| fs::canonicalize(path).ok();
        top.filter(|top| top.is_absolute())
            .and_then(|top| resolve(&top))
            .is_some_and(|top| Some(top) == resolve(&self.top))
    }

    /// The only variables that the daemon gets: those that lead it to this same home.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        match &self.chosen {
            Some(folder) => vec![(HOME_VARIABLE, folder.into())],
            None => ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"]
                .into_iter()
                .filter_map(|name| Some((name, env::var_os(name)?)))
                .collect(),
        }
    }

    pub fn socket(&self) -> PathBuf {
        self.state.join("socket")
    }

    pub fn ledger(&self) -> PathBuf {
        self.state.join("ledger.db")
    }

    pub fn records(&self) -> PathBuf {
        self.state.join("records")
    }

    /// The lists of the processes that the daemon has suspended.
    pub fn suspended(&self) -> PathBuf {
        self.state.join("suspended")
    }

    pub fn journal(&self) -> PathBuf {
        self.state.join("journal")
    }

    pub fn logs(&self) -> PathBuf {
        self.state.join("logs")
    }

    pub fn log(&self, lease: &str) -> PathBuf {
        self.logs().join(format!("{lease}.log"))
    }

    /// The daemon holds it for life, and writes in it who it is.
    pub fn daemon_lock(&self) -> PathBuf {
        self.state.join("daemon.lock")
    }

    /// A client holds it while it starts a daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.state.join("start.lock")
    }

    pub fn prepare(&self) -> Result<()> {
        files::create_private_dir(&self.state).doing(format_args!("use {}", self.state.display()))?;
        // On a full disk these may fail, and the daemon must start all the same.
        let _ = [self.records(), self.logs()].map(|folder| files::create_private_dir(&folder));
        Ok(())
    }

    /// Every good line applies, whatever is wrong with the others.
    pub fn settings(&self) -> (Settings, Option<Failure>) {
        let file = self.settings_file.display();
        let (settings, problems) = match read_text(&self.settings_file) {
            Ok(text) => settings::parse(&text),
            Err(error) if NO_SUCH_FILE.contains(&error.kind()) => Default::default(),
            Err(error) => {
                let settings = Settings { are_leases_in_doubt: true, ..Settings::default() };
                return (settings, Some(Code::BadSettings.because(format!("{file}: {error}"))));
            }
        };
        let lines: Vec<String> = problems
            .iter()
            .take(10)
            .map(|problem| format!("{file}:{}: {}", problem.line, problem.message))
            .collect();
        (settings, (!lines.is_empty()).then(|| Code::BadSettings.because(lines.join("\n"))))
    }
}
