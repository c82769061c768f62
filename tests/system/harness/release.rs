//! Earlier releases, built from git history.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::World;

pub const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/releases");

impl World {
    /// `ostler` is release 0.1.0 until [`Self::upgrade`], and `old/ostler` stays so.
    pub fn with_first_release(settings: &str) -> Self {
        let mut build = Command::new(format!("{RELEASES}/build.sh"));
        build.arg("0.1.0").env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
        let built = build.output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));

        let world = Self::with_settings(settings);
        world.ok("mkdir old new && mv bin/ostler new");
        let mut install = Command::new("install");
        install.arg(String::from_utf8(built.stdout).unwrap().trim_end()).arg(world.path("old/ostler"));
        assert!(install.status().unwrap().success());
        fs::hard_link(world.path("old/ostler"), world.path("bin/ostler")).unwrap();
        world
    }

    /// As a package manager does it: a new file under the old name.
    pub fn upgrade(&self) {
        fs::rename(self.path("new/ostler"), self.path("bin/ostler")).unwrap();
    }
}
