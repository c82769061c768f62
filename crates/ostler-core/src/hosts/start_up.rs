//! The seam of a host that offers none: a file that its shell reads first, because the launcher has named
//! it in the host's environment. The file takes that name back, so no command sees it.

use super::profile::Profile;
use crate::text;

/// Where the user's own `ZDOTDIR` waits.
const OWN_FOLDER: &str = "OSTLER_ZDOTDIR";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    Bash,
    Zsh,
}

impl Shell {
    pub fn at(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next()?;
        [("bash", Self::Bash), ("zsh", Self::Zsh)].into_iter().find(|it| name.contains(it.0)).map(|it| it.1)
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Bash => "bash_env",
            Self::Zsh => ".zshenv",
        }
    }

    /// What makes it read the file in `folder`. There are none if the user has a `BASH_ENV` of their own,
    /// since bash expands that name by rules that a script cannot repeat.
    pub fn variables(
        self,
        folder: &str,
        own: impl Fn(&str) -> Option<String>,
    ) -> Vec<(&'static str, String)> {
        match self {
            Self::Bash if own("BASH_ENV").is_some() || folder.contains(['$', '`', '\\']) => Vec::new(),
            Self::Bash => vec![("BASH_ENV", format!("{folder}/{}", self.file_name()))],
            Self::Zsh => {
                let kept = own("ZDOTDIR").map(|it| (OWN_FOLDER, it));
                kept.into_iter().chain([("ZDOTDIR", folder.to_owned())]).collect()
            }
        }
    }

    pub fn script(self, host: &Profile, binary: &str) -> String {
        let hook = text::command_line(&[binary, "hook", host.name]);
        let is_command = format!(r#"[ -n "${{{}-}}" ]"#, host.marks.variables.last().unwrap_or(&"_"));
        let (ask, hand_over) = (question(&format!("{hook} --may-restart")), format!(r"\exec {hook} --"));
        match self {
            // Any other bash may be the script that starts the host.
            Self::Bash => format!(
                r#"if {is_command}; then
  \unset BASH_ENV
  if [ {ask} = -c ]; then {hand_over} "$0" -c "$BASH_EXECUTION_STRING"; fi
fi
"#
            ),
            Self::Zsh => format!(
                r#"if (( ${{+{OWN_FOLDER}}} )); then ZDOTDIR=${OWN_FOLDER}; \unset {OWN_FOLDER}; else \unset ZDOTDIR; fi
if {is_command}; then
  () {{ if [[ $1 == -(l|)c ]]; then {hand_over} "$ZSH_ARGZERO" $1 "$ZSH_EXECUTION_STRING"; fi }} {ask}
fi
if [ -r "${{ZDOTDIR:-$HOME}}/.zshenv" ]; then \. "${{ZDOTDIR:-$HOME}}/.zshenv"; fi
"#
            ),
        }
    }

    /// The option with which a shell that has these arguments can start over, having run nothing so far.
    /// A login bash has run the user's profile by now, and a login zsh has not.
    pub fn option_to_restart(self, arguments: &[String]) -> Option<&str> {
        let [_, option, _] = arguments else { return None };
        (option == "-c" || (option == "-lc" && self == Self::Zsh)).then_some(option)
    }
}

/// A word of bash or zsh that expands to the first line that this command prints. It is empty if the
/// program is missing, damaged or hung.
pub(super) fn question(command: &str) -> String {
    // Within `eval`, what another shell cannot parse is only one more failure.
    let ask = format!(r#"\read -t 2 answer < <(\exec {command}) && \wait; \echo "$answer""#);
    format!(r#""$(\eval {} 2>/dev/null)""#, text::command_line(&[ask]))
}
