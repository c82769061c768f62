//! A pseudo-terminal with a script as its session's leader.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use super::{Running, World, wait_for};

/// Dropping it is closing the window.
pub struct Terminal {
    master: File,
    unread: String,
}

impl Terminal {
    pub fn open(world: &World, script: &str) -> (Self, Running) {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(openpt(flags).unwrap());
        unlockpt(&master).unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        let stream = || ioctl_tiocgptpeer(&master, flags).unwrap();
        // As a login gives it to its user.
        fchown(stream(), Some(world.path("").metadata().unwrap().uid()), None).unwrap();
        let mut command = world.session_leader(&["--ctty"], script);
        let running = Running::start(command.stdin(stream()).stdout(stream()).stderr(stream()));
        (Self { master, unread: String::new() }, running)
    }

    pub fn type_in(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for this text to be shown, after whatever was expected before.
    #[track_caller]
    pub fn expect(&mut self, text: &str) {
        let start = wait_for(&format!("{text:?} on the terminal"), || {
            let mut bytes = Vec::new();
            let _ = self.master.read_to_end(&mut bytes);
            print!("{}", String::from_utf8_lossy(&bytes));
            self.unread += &String::from_utf8_lossy(&bytes);
            self.unread.find(text)
        });
        self.unread.drain(..start + text.len());
    }
}
