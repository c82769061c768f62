//! Measures the release binary beside its peers. Arguments name the groups to run.

// A benchmark that cannot go on has nothing better to do than to stop.
#![allow(clippy::unwrap_used)]

mod commands;
mod compare;
mod footprint;
mod growth;
mod output;
mod person;
mod pueue;
mod rescue;
mod seams;
mod stage;
mod stops;
mod timing;
mod turns;

const GROUPS: [(&str, fn()); 21] = [
    ("exec", commands::exec),
    ("hook", commands::hook),
    ("seam", seams::seam),
    ("status", commands::status),
    ("overview", commands::overview),
    ("scale", commands::scale),
    ("growth", growth::all),
    ("server", commands::server),
    ("result", commands::result),
    ("relay", output::relay),
    ("capture", output::capture),
    ("compare", compare::builds),
    ("reclaim", stops::reclaim),
    ("forks", stops::forks),
    ("cap", stops::cap),
    ("rescue", rescue::all),
    ("idle", footprint::idle),
    ("browsers", footprint::browsers),
    ("person", person::spinners),
    ("builds", person::builds),
    ("turns", turns::capped),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, measure) in GROUPS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n{name}");
            measure();
        }
    }
}
