//! The files that a lease's processes write their output to, in place of its log.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use ostler_core::model::lease::{Lease, Policy, State};
use ostler_core::model::process::Process;
use ostler_core::model::time::Awake;
use ostler_core::output::render::{self, Cleaner};
use ostler_core::text;
use ostler_core::tree::snapshot::snapshot;
use ostler_os::files::{self, Identity};
use ostler_os::{clock, output_files};

use crate::cli::output::print;
use crate::machine::tree::Machine;
use crate::say;
use crate::state::home::Home;
use crate::state::records;

const MAX_FILES: usize = 8;
/// No more of a file is read at once.
const WINDOW: u64 = 1 << 20;
/// A search walks the whole tree, while a look at the files that are known costs next to nothing.
const SEARCH_PERIOD: Duration = Duration::from_secs(1);
const READ_PERIOD: Duration = Duration::from_millis(100);

pub struct OutputFile {
    path: PathBuf,
    file: File,
    identity: Identity,
}

/// The one that was written last comes last.
pub fn of(home: &Home, lease: &Lease) -> Vec<OutputFile> {
    // What runs in a shared program may be anybody's.
    if lease.state() == State::Closed || lease.terms.policy == Policy::System {
        return Vec::new();
    }
    let tops: Vec<_> = lease.anchor().iter().chain(lease.orphans()).copied().chain(lease.root()).collect();
    let tree = snapshot(&Machine::new(None, |it: &Process| records::claim(home, it)), lease, &tops, None);
    // A command may have inherited its host's own output, which is that of all its conversations.
    let hosts = lease.terms.holders().filter(|holder| lease.root() != Some(*holder));
    let of_hosts: Vec<_> =
        hosts.flat_map(output_files::of).filter_map(|(_, file)| files::identity_of(&file).ok()).collect();

    let mut found: Vec<OutputFile> = Vec::new();
    for (path, file) in tree.workload().flat_map(|process| output_files::of(process.id)) {
        let Ok(identity) = files::identity_of(&file) else { continue };
        if !of_hosts.contains(&identity) && found.iter().all(|other| other.identity != identity) {
            found.push(OutputFile { path, file, identity });
            found.sort_by_cached_key(|it| {
                (it.length() > 0, it.file.metadata().and_then(|it| it.modified()).ok())
            });
            found.drain(..found.len().saturating_sub(MAX_FILES));
        }
    }
    found
}

pub fn heading(name: &str) -> String {
    format!("==> {name} <==\n")
}

impl OutputFile {
    pub fn name(&self) -> String {
        text::printable(&text::label(&self.path.to_string_lossy()))
    }

    fn length(&self) -> u64 {
        self.file.metadata().map_or(0, |it| it.len())
    }

    fn bytes(&self, from: u64, to: u64) -> Vec<u8> {
        let (mut file, mut bytes) = (&self.file, Vec::new());
        let count = to.saturating_sub(from).min(WINDOW);
        let _ = file.seek(SeekFrom::Start(from)).and_then(|_| file.take(count).read_to_end(&mut bytes));
        bytes
    }

    /// Where its end begins, which has at most so many bytes and lines.
    fn start_of_end(&self, length: u64, most_bytes: u64, lines: Option<usize>) -> u64 {
        let from = length.saturating_sub(most_bytes.min(WINDOW));
        let bytes = self.bytes(from, length);
        let whole = if from > 0 { render::from_a_boundary(&bytes) } else { &bytes };
        let last = whole.split_inclusive(|byte| *byte == b'\n').rev().take(lines.unwrap_or(usize::MAX));
        length - last.map(|line| line.len() as u64).sum::<u64>()
    }

    /// At most so many characters and lines of its end, and whether there is more before them.
    pub fn end(&self, budget: usize, lines: Option<usize>) -> (String, bool) {
        // Colours and progress bars take many bytes for each character that is left.
        let (length, most_bytes) = (self.length(), (budget as u64).saturating_mul(16).max(16 << 10));
        let from = self.start_of_end(length, most_bytes, lines);
        let bytes = self.bytes(from, length);
        let text = render::clean(&bytes[..render::whole_length(&bytes)]);
        let end = render::last_chars(&text, budget);
        if end.len() == text.len() {
            return (text, from > 0);
        }
        let whole_lines = end.split_once('\n').map(|(_, rest)| rest).filter(|rest| !rest.is_empty());
        (whole_lines.unwrap_or(end).to_owned(), true)
    }
}

/// Prints the ends of a lease's files, and then what is added to them.
pub struct Tails<'a> {
    home: &'a Home,
    lease: &'a Lease,
    is_raw: bool,
    /// How much of each file to begin with.
    most_bytes: u64,
    lines: Option<usize>,
    tails: Vec<Tail>,
    next_search: Awake,
    /// Where the last bytes that were printed came from, unless that was the log.
    current: Option<Identity>,
    is_in_a_line: bool,
}

struct Tail {
    file: OutputFile,
    offset: u64,
    cleaner: Cleaner,
    is_named: bool,
}

impl<'a> Tails<'a> {
    pub fn new(home: &'a Home, lease: &'a Lease, is_raw: bool, budget: usize, lines: Option<usize>) -> Self {
        let most_bytes = if lines.is_some() { WINDOW } else { budget as u64 };
        let (tails, next_search) = (Vec::new(), Awake::ZERO);
        Self {
            home,
            lease,
            is_raw,
            most_bytes,
            lines,
            tails,
            next_search,
            current: None,
            is_in_a_line: false,
        }
    }

    /// Returns whether it knows of any file.
    pub fn search(&mut self) -> bool {
        let found = of(self.home, self.lease);
        let open: Vec<Identity> = found.iter().map(|file| file.identity).collect();
        for file in found {
            if self.tails.iter().all(|tail| tail.file.identity != file.identity) {
                let offset = file.start_of_end(file.length(), self.most_bytes, self.lines);
                self.tails.push(Tail { file, offset, cleaner: Cleaner::default(), is_named: false });
            }
        }
        // One that was closed stays for a while, since a script may open it again for each line.
        let is_closed = |tail: &Tail| !open.contains(&tail.file.identity);
        while let Some(place) =
            self.tails.iter().position(is_closed).filter(|_| self.tails.len() > 2 * MAX_FILES)
        {
            self.tails.remove(place);
        }
        self.next_search = clock::awake() + SEARCH_PERIOD;
        !self.tails.is_empty()
    }

    pub fn next_look(&self) -> Awake {
        if self.tails.is_empty() { self.next_search } else { clock::awake() + READ_PERIOD }
    }

    /// Prints what is new, and returns whether our own reader is still there.
    pub fn catch_up(&mut self) -> bool {
        if clock::awake() >= self.next_search {
            self.search();
        }
        (0..self.tails.len()).all(|place| self.print_news(place, false))
    }

    /// Also prints the lines that are not finished.
    pub fn finish(&mut self) {
        let _ = (0..self.tails.len()).all(|place| self.print_news(place, true));
    }

    /// Prints bytes of the lease's own log, under a heading if they follow those of a file.
    pub fn print_log(&mut self, bytes: &[u8]) -> bool {
        if !bytes.is_empty() && self.current.take().is_some() {
            self.announce("the lease's own log");
        }
        self.print(bytes)
    }

    fn print_news(&mut self, place: usize, is_last: bool) -> bool {
        let length = self.tails[place].file.length();
        if length < self.tails[place].offset {
            // It was emptied, as a rotation does.
            self.tails[place].offset = self.tails[place].file.start_of_end(length, WINDOW, None);
        }
        loop {
            let tail = &mut self.tails[place];
            let mut bytes = tail.file.bytes(tail.offset, length);
            tail.offset += bytes.len() as u64;
            let is_done = bytes.is_empty() || tail.offset >= length;
            if !self.is_raw {
                tail.cleaner.feed(&bytes);
                bytes = match is_last && is_done {
                    true => std::mem::take(&mut tail.cleaner).finish().into_bytes(),
                    false => tail.cleaner.take_lines().into_bytes(),
                };
            }
            let is_new = !std::mem::replace(&mut tail.is_named, true);
            if is_new || (!bytes.is_empty() && self.current != Some(tail.file.identity)) {
                let name = tail.file.name();
                self.current = Some(tail.file.identity);
                self.announce(&name);
            }
            let is_read = self.print(&bytes);
            if is_done || !is_read {
                return is_read;
            }
        }
    }

    fn announce(&mut self, name: &str) {
        if self.is_raw {
            return say(heading(name));
        }
        let line_feed = if self.is_in_a_line { "\n" } else { "" };
        self.print(format!("{line_feed}{}", heading(name)).as_bytes());
    }

    fn print(&mut self, bytes: &[u8]) -> bool {
        self.is_in_a_line = bytes.last().map_or(self.is_in_a_line, |byte| *byte != b'\n');
        print(bytes)
    }
}
