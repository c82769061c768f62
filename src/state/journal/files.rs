//! The journal's files. Each category of event has its own, so that a flood of one pushes out no other.
//!
//! A category has two files of JSON lines. Writers append to the newer with one write for each line, which
//! the system keeps whole. When it is full it takes the place of the older.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ostler_core::model::event::{Event, Kind};
use ostler_core::model::failure::{Doing, Failure};
use ostler_os::files;

const FULL_BYTES: u64 = 1 << 20;
/// Where a full file cannot be moved aside, it takes no more than this.
const MAX_BYTES: u64 = FULL_BYTES + (256 << 10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Category {
    /// Those that may end a process.
    Signals,
    /// Those that only suspend, resume or wake one.
    Pauses,
    Spared,
    Refused,
    Faults,
    /// Whatever one lease or session has caused beyond its share, such as the kills of a tree that keeps forking.
    Overflow,
}

impl Category {
    const ALL: [Self; 6] =
        [Self::Signals, Self::Pauses, Self::Spared, Self::Refused, Self::Faults, Self::Overflow];

    pub fn of(event: &Event) -> Self {
        match event.kind {
            Kind::Signal if event.may_end_a_process() => Self::Signals,
            Kind::Signal => Self::Pauses,
            Kind::Spared => Self::Spared,
            Kind::Refused => Self::Refused,
            Kind::Fault => Self::Faults,
        }
    }

    /// The newer comes first.
    fn files(self, folder: &Path) -> [PathBuf; 2] {
        let name = format!("{self:?}").to_lowercase();
        ["", ".old"].map(|age| folder.join(format!("{name}{age}.jsonl")))
    }
}

pub fn append(folder: &Path, category: Category, line: &str) -> io::Result<()> {
    let [newer, older] = category.files(folder);
    let mut file = open(folder, &newer)?;
    let is_full = |found: io::Result<fs::Metadata>| found.is_ok_and(|found| found.len() >= FULL_BYTES);
    if is_full(file.metadata()) {
        // Looked at again under the lock, since another writer may just have moved it.
        if files::try_lock(&file).is_ok() && is_full(fs::metadata(&newer)) {
            let _ = fs::rename(&newer, older);
        }
        file = open(folder, &newer)?;
    }
    // The line break in front ends a line that a full disk has cut short.
    let line = format!("\n{line}");
    if file.metadata()?.len() + line.len() as u64 > MAX_BYTES.min(files::size_limit()) {
        return Err(ErrorKind::FileTooLarge.into());
    }
    file.write_all(line.as_bytes())
}

/// It makes the journal's folder, but never brings back a state folder that was deleted.
fn open(folder: &Path, path: &Path) -> io::Result<File> {
    let open = || files::open_regular(files::private().append(true), path);
    open().or_else(|error| match error.kind() {
        ErrorKind::NotFound if folder.parent().is_some_and(Path::is_dir) => {
            files::create_private_dir(folder).and_then(|()| open())
        }
        _ => Err(error),
    })
}

/// The events from that time on, oldest first, and what kept any file from being read. A damaged line is
/// passed over.
pub fn read(folder: &Path, since: Timestamp) -> (Vec<Event>, Vec<Failure>) {
    let (mut contents, mut failures) = (Vec::new(), Vec::new());
    for path in Category::ALL.iter().flat_map(|category| category.files(folder)) {
        let mut bytes = Vec::new();
        let file = files::open_regular(File::options().read(true), &path);
        match file.and_then(|file| file.take(2 * MAX_BYTES).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            done => failures.extend(done.doing(format_args!("read {}", path.display())).err()),
        }
        contents.push(bytes);
    }
    // A file that was moved aside meanwhile has been read twice.
    let mut met = HashSet::new();
    // After a loss of power, a file may hold zeroes in place of what was last written.
    let lines = contents.iter().flat_map(|bytes| bytes.split(|byte| matches!(byte, b'\n' | 0)));
    let events = lines.filter(|line| met.insert(*line)).filter_map(|line| serde_json::from_slice(line).ok());
    let mut events: Vec<Event> = events.filter(|event: &Event| event.at >= since).collect();
    events.sort_by_key(|event| event.at);
    (events, failures)
}
