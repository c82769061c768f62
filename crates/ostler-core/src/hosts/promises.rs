//! Which of ostler's three promises hold for a host that is started by its own name, and how to get the rest.

use serde::Serialize;

use super::profile::Profile;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Promises {
    pub nothing_left_behind: bool,
    pub nothing_blocks: bool,
    pub machine_stays_usable: bool,
}

/// How much of what `setup` adds is at work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    Hooks,
    /// Its commands get no leases, and the host's sandbox ends all that they start.
    Sandbox,
    Commands,
}

impl Reach {
    pub fn promises(self) -> Promises {
        let has_leases = self == Self::Commands;
        Promises {
            nothing_left_behind: self >= Self::Sandbox,
            nothing_blocks: has_leases,
            machine_stays_usable: has_leases,
        }
    }

    pub fn in_words(self, host: &Profile) -> String {
        let (name, launcher) = (host.name, format!("`ostler run -- {}`", host.name));
        let hooks = "notices, the memory gate and the guard against broad kills";
        match self {
            Self::Commands => format!(
                "All three promises hold for plain `{name}`: nothing is left behind, no server blocks the \
                 conversation, and the machine stays usable."
            ),
            Self::Hooks if host.needs_launcher() && cfg!(unix) => format!(
                "Plain `{name}` gets only {hooks}. For the three promises, start it as {launcher}: then nothing is \
                 left behind, the machine stays usable, and a server moves to the background, unless the host runs \
                 it in its sandbox or on a terminal."
            ),
            Self::Hooks => format!(
                "Plain `{name}` gets only {hooks}. Under {launcher} nothing is left behind and the machine \
                 stays usable, but a server still blocks the conversation."
            ),
            Self::Sandbox => format!(
                "In its sandbox nothing is left behind, but a server blocks the conversation and no memory is \
                 watched. Under {launcher} the machine stays usable too."
            ),
            Self::Nothing if host.needs_launcher() && cfg!(unix) => format!(
                "No promise holds for plain `{name}`. Under {launcher} nothing is left behind and the machine \
                 stays usable; once the hooks run as well, a server outside its sandbox moves to the background."
            ),
            Self::Nothing => format!(
                "No promise holds for plain `{name}` until then. Under {launcher} nothing is left behind and the \
                 machine stays usable."
            ),
        }
    }
}
