//! `completions`: the command line's grammar for a shell, which asks ostler for the targets at each Tab.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use ostler_core::model::lease::short_id;
use ostler_core::text::{self, printable};

use super::arguments::Cli;
use super::{Context, output, overview};

const MAX_DESCRIPTION_CHARS: usize = 60;

/// Bash splits a word at its colon, and replaces only what follows that.
const BASH: &str = r#"
_ostler_with_targets() {
    local line=${COMP_LINE:0:COMP_POINT} word target
    word=${line##*[[:space:]]}
    if [[ " COMMANDS " != *" ${COMP_WORDS[1]} "* || $COMP_CWORD -lt 2 || $word == -* || $3 =~ ^--(project|ttl|timeout|tail)$ ]]; then
        _ostler "$@"
        return
    fi
    COMPREPLY=()
    while IFS=$'\t' read -r target _; do
        [[ $target == "$word"* ]] || continue
        [[ $word == *:* && $COMP_WORDBREAKS == *:* ]] && target=${target#"${word%:*}:"}
        COMPREPLY+=("$target")
    done < <(ostler targets 2>/dev/null)
    ((${#COMPREPLY[@]})) || { compopt +o default +o bashdefault; } 2>/dev/null
}
complete -F _ostler_with_targets -o bashdefault -o default ostler
"#;

const ZSH: &str = r#"_ostler_targets() {
    local -a targets
    targets=(${${${(f)"$(ostler targets 2>/dev/null)"}//:/\\:}/$'\t'/:})
    _describe -t targets target targets
}

"#;

const FISH: &str =
    "complete -c ostler -n '__fish_ostler_using_subcommand COMMANDS' -f -a '(ostler targets 2>/dev/null)'\n";

const POWERSHELL: &str = r#"    if ('COMMANDS'.Split() -contains $commandElements[1].Value -and $wordToComplete -notlike '-*') {
        $completions = @(ostler targets 2>$null | ForEach-Object {
            $target, $about = $_ -split "`t"
            [CompletionResult]::new($target, $target, [CompletionResultType]::ParameterValue, $about)
        })
    }
"#;

const ELVISH: &str = r#"    if (and (> (count $words) 2) (has-value [COMMANDS] $words[1]) (not (str:has-prefix $words[-1] -))) {
        ostler targets | each {|line| str:split "\t" $line | take 1 }
        return
    }
"#;

pub fn script(shell: Shell) -> ExitCode {
    let (mut command, mut script) = (Cli::command(), Vec::new());
    clap_complete::generate(shell, &mut command, "ostler", &mut script);
    let takes_target = |it: &&clap::Command| it.get_positionals().any(|it| it.get_id() == "target");
    let names: Vec<&str> =
        command.get_subcommands().filter(takes_target).map(clap::Command::get_name).collect();
    let (script, ours) =
        (String::from_utf8_lossy(&script), |part: &str| part.replace("COMMANDS", &names.join(" ")));
    let before = |script: &str, line: &str, part| script.replacen(line, &(ours(part) + line), 1);
    let script = match shell {
        Shell::Bash => format!("{script}{}", ours(BASH)),
        Shell::Fish => format!("{script}{}", ours(FISH)),
        Shell::Zsh => {
            let complete = |line: &str| match line.contains(":target -- ") {
                true => line.replace(":_default'", ":_ostler_targets'"),
                false => line.to_owned(),
            };
            before(&script.split_inclusive('\n').map(complete).collect::<String>(), "_ostler() {", ZSH)
        }
        Shell::PowerShell => before(&script, "    $completions.Where{", POWERSHELL),
        Shell::Elvish => before(&script, "    var command = ", ELVISH),
        _ => script.into_owned(),
    };
    output::print(script.as_bytes());
    ExitCode::SUCCESS
}

/// One on each line, with a tab and a description. A label that a shell would read as code is left out.
pub fn targets(context: &Context) -> ExitCode {
    let (overview, mut lines) = (overview::look(context), String::new());
    let is_plain = |label: &&String| {
        label.starts_with(char::is_alphanumeric)
            && label.chars().all(|letter| letter.is_alphanumeric() || "-_./".contains(letter))
    };
    for lease in overview.leases.iter().chain(&overview.stopped) {
        let about = text::shorten(&printable(&lease.label), MAX_DESCRIPTION_CHARS);
        let ports = lease.ports.iter().map(|port| format!(":{port}"));
        let label = Some(&lease.label).filter(is_plain).cloned();
        for target in ports.chain(label).chain([short_id(&lease.id).to_owned()]) {
            lines += &format!("{target}\t{about} in {}\n", printable(&lease.session));
        }
    }
    output::print(lines.as_bytes());
    ExitCode::SUCCESS
}
