//! `top` or a shell in a window of a private tmux server, which is a real terminal emulator.

use crate::harness::*;

const TMUX: &str = "LANG=C.UTF-8 tmux -S tmux.socket -f /dev/null";

pub struct Pane<'a>(&'a World);

impl<'a> Pane<'a> {
    /// It is 80 by 24. Once `top` has ended, `code` has its exit code and `modes` the terminal's modes.
    pub fn with_top(world: &'a World) -> Self {
        world.write("pane.sh", "mark top ostler top; code=$?; stty -a >modes; echo $code >code; idle shell");
        let pane = Self(world);
        pane.tmux("new-session -d -x 80 -y 24 sh pane.sh");
        pane.line_with("STATE");
        pane
    }

    pub fn with_shell(world: &'a World, shell: &str) -> Self {
        let pane = Self(world);
        // The server stays for the next shell.
        pane.tmux(&format!("start-server ';' set -s exit-empty off ';' new-session -d -x 120 -y 24 {shell}"));
        wait_until("a prompt", || !pane.screen().trim().is_empty());
        pane
    }

    #[track_caller]
    pub fn tmux(&self, arguments: &str) -> String {
        self.0.ok(&format!("{TMUX} {arguments}")).stdout
    }

    /// Keys by tmux's names for them, such as `Down` or `x`.
    pub fn press(&self, keys: &str) {
        self.tmux(&format!("send-keys {keys}"));
    }

    pub fn screen(&self) -> String {
        self.tmux("capture-pane -p")
    }

    /// Waits for a line that has all of these parts, which `…` separates.
    #[track_caller]
    pub fn line_with(&self, parts: &str) -> String {
        let mut shown = String::new();
        wait_for(&format!("{parts:?} on the screen"), || {
            let screen = self.screen();
            if screen != shown {
                println!("{screen}");
                shown = screen;
            }
            shown.lines().find(|line| parts.split('…').all(|part| line.contains(part))).map(str::to_owned)
        })
    }
}
