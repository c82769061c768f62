//! Spotting a loop that waits until `pgrep -f` finds nothing, where the shell's own command line matches.
//!
//! It only leads to a warning, so it reads the text and does without a parser.

use regex_lite::Regex;

use crate::guard::broad_kill::Selector;

/// `pgrep`, its arguments, and its redirections.
const CALL: &str = r#"\bpgrep((?:[ \t]+(?:"[^"]*"|'[^']*'|[^\s;&|<>)'"])+)+?)((?:[ \t]*(?:[ \t][\d&])?>&?[ \t]*[^\s;&|)]+)*)[ \t]*(?:[;\n)]|&&|\|\||$)"#;
/// What comes before a call that has to find nothing for the loop to end.
const CONDITION: &str = r#"\b(?:while|until\s+!|while\s+\[+\s+-n\s+"?\$\(|until\s+\[+\s+-z\s+"?\$\()\s*$"#;
const MAX_CALLS: usize = 8;

/// `script` is run as `sh -c SCRIPT`. The `pgrep` of other systems leaves its own ancestors out.
pub fn waits_for_itself(script: &str) -> bool {
    if !cfg!(target_os = "linux") || !script.contains("pgrep") {
        return false;
    }
    let [Ok(call), Ok(condition)] = [CALL, CONDITION].map(Regex::new) else { return false };
    call.captures_iter(script).take(MAX_CALLS).any(|found| {
        let (Some(whole), Some(arguments)) = (found.get(0), found.get(1)) else { return false };
        let (before, after) = (&script[..whole.start()], &script[whole.end()..]);
        let is_negated = whole.as_str().ends_with("||") || before.trim_end().ends_with("if !");
        let ends_a_loop = condition.is_match(before) || (is_negated && after.contains("break"));
        // What is in a here-document is most likely written to a file, and is on no command line when it runs.
        ends_a_loop
            && !before.contains("<<")
            && shlex::split(arguments.as_str()).is_some_and(|words| Selector::pgrep_finds(words, script))
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_endless_only_if_its_pattern_matches_its_own_text() {
        for script in [
            "while pgrep -f build.py >/dev/null; do sleep 1; done",
            "cd x && while pgrep -f \"cargo test\" > /dev/null 2>&1\ndo sleep 5; done",
            "until ! pgrep -af 'vite.*dev' 2>/dev/null; do sleep 1; done",
            "while [ -n \"$(pgrep -f train)\" ]; do sleep 1; done",
            "for i in $(seq 60); do pgrep -f train &>/dev/null || break; sleep 1; done",
            "while :; do if ! pgrep --full train; then break; fi; done",
        ] {
            assert!(waits_for_itself(script), "{script}");
        }
        for script in [
            "while pgrep -f '[b]uild.py' >/dev/null; do sleep 1; done",
            "while pgrep -f '^python train'; do sleep 1; done",
            "while pgrep -x make; do sleep 1; done",
            "while pgrep -P 12 -f make; do sleep 1; done",
            "while pgrep -f make | grep -qv $$; do sleep 1; done",
            "while pgrep -f \"$name\"; do sleep 1; done",
            "until pgrep -f server; do sleep 1; done",
            "pgrep -f server || echo stopped",
            "cat >wait.sh <<END\nwhile pgrep -f make; do sleep 1; done\nEND",
        ] {
            assert!(!waits_for_itself(script), "{script}");
        }
    }
}
