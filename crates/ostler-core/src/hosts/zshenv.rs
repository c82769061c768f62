//! The files that every zsh runs as it starts, and whether a shell that has run them can start over.

/// What rustup adds. That script only exports `PATH`.
const RUSTUP: &str = r#". "$HOME/.cargo/env""#;
/// All that Debian's file for the whole system does.
const DEFAULT_PATH: [&str; 4] = [
    r#"if [[ -z "$PATH" || "$PATH" == "/bin:/usr/bin" ]]"#,
    "then",
    r#"export PATH="/usr/local/bin:/usr/bin:/bin:/usr/games""#,
    "fi",
];

/// Whether all that the user's file does is inherited, so that a second shell can skip it.
pub fn only_exports(text: &str) -> bool {
    code(text).all(|line| line == RUSTUP || (line.starts_with("export ") && !line.contains([';', '&', '|'])))
}

/// The system's file cannot be skipped.
pub fn may_run_twice(text: &str) -> bool {
    code(text).next().is_none() || code(text).eq(DEFAULT_PATH)
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anything_but_an_export_would_be_lost_or_run_twice() {
        assert!(only_exports("# Rust\n. \"$HOME/.cargo/env\"\n\n  export A=p:$A\n"));
        for text in ["own=1", "export A=1; f() { :; }", "export A=1 && setopt x", ". ~/more"] {
            assert!(!only_exports(text), "{text}");
        }
        assert!(may_run_twice("# Nothing.\n") && !may_run_twice("export A=p:$A"));
    }
}
