//! Claude Code's wrapping of a command, and its status line.

use crate::guard::grade::Grade;
use crate::text;
use crate::view::LeaseView;

const MAX_PORTS: usize = 4;

/// What the model asked for, out of the script in which Claude Code evaluates it.
pub fn command_in(script: &str) -> Option<String> {
    let mut words = shlex::split(script)?;
    let eval = words.windows(2).rposition(|pair| pair == ["&&", "eval"])?;
    (eval + 2 < words.len()).then(|| words.swap_remove(eval + 2))
}

pub fn status_line(leases: &[LeaseView], grade: Grade, available_bytes: u64) -> String {
    let mut parts = Vec::new();
    if !leases.is_empty() {
        let memory = text::size(leases.iter().map(|lease| lease.memory_bytes).sum());
        parts.push(format!("{} running, {memory}", leases.len()));
    }
    let mut ports: Vec<u16> = leases.iter().flat_map(|lease| lease.ports.iter().copied()).collect();
    ports.sort_unstable();
    ports.dedup();
    if !ports.is_empty() {
        let shown: Vec<String> = ports.iter().take(MAX_PORTS).map(|port| format!(":{port}")).collect();
        parts.push(shown.join(" ") + if ports.len() > MAX_PORTS { " …" } else { "" });
    }
    let alarm = match grade {
        Grade::Normal => "",
        Grade::Warn => " (warn)",
        Grade::Critical => " (critical)",
    };
    parts.push(format!("{} available{alarm}", text::size(available_bytes)));
    format!("ostler: {}", parts.join(" · "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_found_behind_the_preamble() {
        let script = r#"source /s.sh || true && { 'eval' 'x=1'; } && eval 'echo "it'"'"'s" && eval y' < /dev/null && pwd -P >| /t"#;
        assert_eq!(command_in(script).as_deref(), Some(r#"echo "it's" && eval y"#));
        assert_eq!(command_in("make && eval"), None);
    }
}
