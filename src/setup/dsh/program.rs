//! The `dsh` command, which alone changes a profile's packages.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use ostler_core::model::failure::{Code, Doing, Result};

/// The profile of the desktop app.
pub const DESKTOP: &str = "desktop";

pub struct Dsh(PathBuf);

impl Dsh {
    pub fn on_path() -> Result<Self> {
        which::which("dsh").map(Self).doing("run dsh, which has to be on PATH")
    }

    /// Only the `dsh` that the desktop app installs may manage its profile. The others refuse, apart
    /// from 0.1.0, which does not know the rule.
    pub fn managing(profile: &str) -> Result<Self> {
        if profile != DESKTOP {
            return Self::on_path();
        }
        let is_the_apps = |dsh: &Self| {
            dsh.version().is_some_and(|version| !version.starts_with("0.1.0"))
                && dsh
                    .run(&["plugin", "--profile", DESKTOP])
                    .is_ok_and(|(_, said)| !said.contains("exclusively"))
        };
        which::which_all("dsh").into_iter().flatten().map(Self).find(is_the_apps).ok_or_else(|| {
            Code::Refused.because(
                "only the `dsh` command that the desktop app installs can change its profile; \
                 put that on PATH, quit the app, and run this again",
            )
        })
    }

    pub fn version(&self) -> Option<String> {
        let (has_succeeded, said) = self.run(&["--version"]).ok()?;
        said.lines().next().filter(|_| has_succeeded).map(str::to_owned)
    }

    /// The arguments are pnpm's, which runs in the profile.
    pub fn plugin(&self, profile: &str, args: &[&str]) -> Result<()> {
        // A profile's other packages may have to be fetched, as after a clone. Ours never has to.
        let args = [&["plugin", "--profile", profile], args, &["--config.prefer-offline=true"]].concat();
        match self.run(&args)? {
            (true, _) => Ok(()),
            (false, said) => Err(Code::System.because(format!("`dsh {}` failed:\n{said}", args.join(" ")))),
        }
    }

    fn run(&self, args: &[&str]) -> Result<(bool, String)> {
        let output = Command::new(&self.0).args(args).stdin(Stdio::null()).output();
        let output = output.doing(format!("run {}", self.0.display()))?;
        let said = [output.stdout, output.stderr].concat();
        Ok((output.status.success(), String::from_utf8_lossy(&said).trim().to_owned()))
    }
}
