//! What a command really runs, once its wrappers are taken off.

use super::command_line;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Script {
    /// The words that run `text`, such as `bash -c`. Without any, `text` is a program and its quoted arguments.
    pub shell: Vec<String>,
    pub text: String,
}

impl Script {
    /// Looks inside a sandbox's wrapper and a `sh -c`.
    pub fn of(arguments: &[impl AsRef<str>]) -> Self {
        let words: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
        let program = words.first().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
        let after_separator = words.iter().position(|word| *word == "--").map(|at| &words[at + 1..]);
        let text = match (program.trim_end_matches(".exe"), words.as_slice(), after_separator) {
            ("bwrap" | "landlock-run" | "sandbox-exec", _, Some(inner @ [_, ..])) => return Self::of(inner),
            (
                "sh" | "bash" | "dash" | "zsh",
                [_, "-c" | "-lc" | "-fc", script] | [_, "--norc", "-c", script],
                _,
            ) => (*script).to_owned(),
            ("pwsh" | "powershell", [.., "-Command", script], _) => {
                // DSH puts statements in front that only set the encoding.
                let is_preamble = |statement: &&str| statement.contains("OutputEncoding = ");
                script.split_inclusive("; ").skip_while(is_preamble).collect()
            }
            _ => return Self { shell: Vec::new(), text: command_line(&words) },
        };
        Self { shell: words[..words.len() - 1].iter().map(|word| (*word).to_owned()).collect(), text }
    }

    /// The folders of its leading `cd … &&`, as they were typed, and what follows those.
    pub fn after_cd(&self) -> (Vec<String>, &str) {
        let (mut folders, mut rest) = (Vec::new(), self.text.as_str());
        while let Some((folder, next)) = first_cd(rest) {
            folders.push(folder);
            rest = next;
        }
        (folders, rest)
    }
}

fn first_cd(script: &str) -> Option<(String, &str)> {
    let (typed, rest) = script.trim_start().strip_prefix("cd ")?.split_once("&&")?;
    let mut words = shlex::split(typed).filter(|_| !typed.contains([';', '|', '&']))?;
    words.retain(|word| word != "--");
    let rest = rest.trim_start().trim_start_matches("\\\n").trim_start();
    Some((words.pop().filter(|_| words.is_empty() && !rest.is_empty())?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_found_inside_a_sandbox_and_a_shell() {
        let found = Script::of(&["/bin/bwrap", "--dev", "/dev", "--", "bash", "--norc", "-c", "a && b"]);
        assert_eq!((found.shell.join(" ").as_str(), found.text.as_str()), ("bash --norc -c", "a && b"));
        let plain = Script::of(&["git", "log", "--", "my file"]);
        assert_eq!((plain.shell.len(), plain.text.as_str()), (0, "git log -- 'my file'"));
    }

    #[test]
    fn only_a_cd_that_leads_to_something_is_taken_off() {
        let parts = |text: &str| {
            let script = Script::of(&["sh", "-c", text]);
            let (folders, rest) = script.after_cd();
            format!("{}>{rest}", folders.join(","))
        };
        assert_eq!(parts(" cd '/my shop' &&\n cd -- web&&vite && cd x"), "/my shop,web>vite && cd x");
        for whole in
            ["cd a; b && c", "cd a;b && c", "cd a || b && c", "cd a &&", "cdk a && b", "cd 'a&&b' && c"]
        {
            assert_eq!(parts(whole), format!(">{whole}"));
        }
    }
}
