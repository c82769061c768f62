//! Leftovers, laid out for a person in 80 columns.

use ostler_core::leftovers::{Leftover, Survey};
use ostler_core::text::{self, fit, printable, width};

use super::stop::Stopped;

const WIDTH: usize = 80;
const PORTS_WIDTH: usize = 12;

/// The trees with the same directory and evidence stand together.
pub fn listing(leftovers: &[Leftover], survey: &Survey, is_model: bool) -> String {
    let mut groups: Vec<Vec<&Leftover>> = Vec::new();
    for tree in leftovers.chunk_by(|_, next| next.parent_pid.is_some()) {
        let is_alike = |it: &Leftover| it.directory == tree[0].directory && it.evidence == tree[0].evidence;
        match groups.iter_mut().find(|group| is_alike(group[0])) {
            Some(group) => group.extend(tree),
            None => groups.push(tree.iter().collect()),
        }
    }
    let group = |group: &Vec<&Leftover>| {
        let directory = printable(group[0].directory.as_deref().unwrap_or("an unknown directory"));
        format!(
            "In {}\n{}\n{}",
            end_of(&directory, WIDTH - 3),
            wrap(&group[0].evidence),
            rows(group.iter().copied())
        )
    };
    let mut parts: Vec<String> = groups.iter().map(group).collect();
    if leftovers.is_empty() {
        parts.push("No leftovers.".to_owned());
    } else if !is_model {
        parts.push("`ostler leftovers --stop PID…` stops those that you name.".to_owned());
    }
    parts.extend(survey.hosts_in_the_way().into_iter().map(|(title, host)| {
        let host = printable(&host.in_words());
        wrap(&format!("What carries {title}'s marks is not listed where {host} may still have its session."))
    }));
    parts.join("\n\n")
}

pub fn stopped(Stopped { stopped, already_gone, remaining, failure }: &Stopped) -> String {
    let mut parts = Vec::new();
    if !stopped.is_empty() {
        parts.push(format!("Stopped, and gone:\n{}", rows(stopped)));
    }
    parts.extend(already_gone.iter().map(|pid| format!("There is no process {pid}.")));
    if !remaining.is_empty() {
        let why = failure.as_deref().map_or("these children were not named".to_owned(), printable);
        parts.push(format!("{}\n{}", wrap(&format!("Still running, since {why}:")), rows(remaining)));
    }
    parts.join("\n\n")
}

fn rows<'a>(leftovers: impl IntoIterator<Item = &'a Leftover>) -> String {
    let row = |pid: &str, host: &str, ports: &str, memory: &str, what: &str| {
        fit(&format!("{pid:>7}  {host:8}  {ports:PORTS_WIDTH$} {memory:>10}  {what}"), WIDTH)
    };
    let (mut lines, mut above) = (vec![row("PID", "HOST", "PORTS", "MEMORY", "WHAT")], Vec::new());
    for it in leftovers {
        above.truncate(above.iter().position(|pid| Some(*pid) == it.parent_pid).map_or(0, |place| place + 1));
        let branch = if above.is_empty() {
            String::new()
        } else {
            format!("{}└ ", " ".repeat(above.len().min(6) - 1))
        };
        above.push(it.pid);
        let ports = it.ports.iter().map(|port| format!(":{port}")).collect::<Vec<_>>().join(" ");
        let ports = if ports.is_empty() { "-".to_owned() } else { shorten_ports(&ports) };
        let what = branch + &printable(&it.label);
        lines.push(row(&it.pid.to_string(), it.host, &ports, &text::size(it.memory_bytes), &what));
    }
    lines.join("\n")
}

/// Half of a number would read as another port.
fn shorten_ports(ports: &str) -> String {
    match ports
        .get(..PORTS_WIDTH - 1)
        .filter(|_| ports.len() > PORTS_WIDTH)
        .and_then(|it| it.rsplit_once(' '))
    {
        Some((whole, _)) => format!("{whole} …"),
        None => ports.to_owned(),
    }
}

fn end_of(text: &str, columns: usize) -> String {
    let mut ends =
        text.char_indices().map(|(at, _)| format!("{}{}", if at == 0 { "" } else { "…" }, &text[at..]));
    ends.find(|it| width(it) <= columns).unwrap_or_default()
}

fn wrap(text: &str) -> String {
    textwrap::fill(text, textwrap::Options::new(WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation))
}
