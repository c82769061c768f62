//! Reading a log while its keeper may be writing it, or dropping its middle.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use ostler_core::model::lease::Lease;
use ostler_core::output::render::Excerpt;
use ostler_core::storage::logs;

use super::{kept_bytes, marker};

/// How much of each end is rendered. Progress bars can shrink a great deal of output to a line.
const WINDOW: u64 = 1 << 20;
/// If bytes are still being moved after so many pauses, the keeper died moving them.
const MAX_PAUSES: u32 = 200;
const PAUSE: Duration = Duration::from_millis(2);

pub struct Reader {
    file: File,
    lease: String,
    /// Where the marker may be.
    places: Vec<u64>,
}

/// Where the middle was dropped, and how much of it.
#[derive(Default, Clone, Copy, PartialEq)]
struct Gap {
    at: u64,
    dropped: u64,
}

/// Bytes of the output, with offsets that count what was dropped too.
pub struct Piece {
    /// So many were dropped between the offset that was asked for and these bytes.
    pub skipped: u64,
    pub bytes: Vec<u8>,
    pub next: u64,
    /// Of the whole output so far.
    pub length: u64,
    pub dropped: u64,
    gap_at: u64,
}

impl Reader {
    pub fn open(path: &Path, lease: &Lease) -> io::Result<Self> {
        let places = logs::steps(lease.terms.log_limit).into_iter().map(kept_bytes).collect();
        Ok(Self { file: File::open(path)?, lease: lease.id.clone(), places })
    }

    fn bytes_at(&self, position: u64, count: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (&self.file, Vec::new());
        file.seek(SeekFrom::Start(position))?;
        file.take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Gives `None` while bytes are being moved.
    fn gap(&self) -> io::Result<Option<Gap>> {
        let blank = marker(&self.lease, None);
        for &at in &self.places {
            let found = String::from_utf8_lossy(&self.bytes_at(at, blank.len() as u64)?).into_owned();
            let dropped = found.split_whitespace().nth(2).and_then(|word| word.parse().ok());
            if found == marker(&self.lease, dropped) {
                return Ok(dropped.map(|dropped| Gap { at, dropped }));
            }
        }
        Ok(Some(Gap::default()))
    }

    /// Up to `most` bytes from an offset. It stops short at a gap.
    pub fn read(&self, from: u64, most: u64) -> io::Result<Piece> {
        for _ in 0..MAX_PAUSES {
            match self.gap()? {
                None => std::thread::sleep(PAUSE),
                Some(gap) => {
                    let piece = self.read_given(gap, from, most)?;
                    if self.gap()? == Some(gap) {
                        return Ok(piece);
                    }
                }
            }
        }
        self.read_given(self.gap()?.unwrap_or_default(), from, most)
    }

    fn read_given(&self, Gap { at: gap_at, dropped }: Gap, from: u64, most: u64) -> io::Result<Piece> {
        let marker_length = if dropped == 0 { 0 } else { marker(&self.lease, None).len() as u64 };
        let (start, position, most) = match from {
            _ if dropped == 0 => (from, from, most),
            _ if from < gap_at => (from, from, most.min(gap_at - from)),
            _ => {
                let start = from.max(gap_at + dropped);
                (start, start - dropped + marker_length, most)
            }
        };
        let bytes = self.bytes_at(position, most)?;
        let length = (self.file.metadata()?.len() + dropped).saturating_sub(marker_length);
        Ok(Piece { skipped: start - from, next: start + bytes.len() as u64, bytes, length, dropped, gap_at })
    }

    /// Both ends of the output from an offset on. The piece says where it ends, and has no bytes.
    pub fn excerpt(&self, from: u64) -> io::Result<(Excerpt, Piece)> {
        let mut first = self.read(from, WINDOW)?;
        let mut head = std::mem::take(&mut first.bytes);
        if first.next >= first.length && first.skipped == 0 {
            return Ok((Excerpt { head, after_gap: None }, first));
        }
        let resume = if first.skipped > 0 { from } else { first.next };
        let start = first.length.saturating_sub(WINDOW).max(resume).max(first.gap_at);
        let mut last = self.read(start, 2 * WINDOW)?;
        let tail = std::mem::take(&mut last.bytes);
        if first.skipped > 0 {
            head.clear();
        } else if start == resume && last.skipped == 0 {
            return Ok((Excerpt { head: [head, tail].concat(), after_gap: None }, last));
        }
        Ok((Excerpt { head, after_gap: Some(tail) }, last))
    }
}

#[cfg(test)]
mod tests {
    use ostler_core::model::lease::Resource;
    use ostler_os::clock;

    use super::*;
    use crate::state::home::Home;
    use crate::state::log::{Log, Pool};

    #[test]
    fn every_byte_is_read_at_its_offset_or_counted_as_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home {
            chosen: None,
            settings_file: "".into(),
            top: "".into(),
            state: folder.path().into(),
            is_outer: false,
        };
        std::fs::create_dir(home.logs()).unwrap();
        let mut lease = Lease::new(crate::new_id(), "s".into(), "", Resource::Hosted, clock::now());
        lease.terms.log_limit = Some(2000);
        let whole: Vec<u8> = (0..50_000u32).map(|n| (n % 251) as u8).collect();
        let (path, mut log) = (home.log(&lease.id), Log::new(Pool { home, total: 0 }, &lease));
        let mut written = 0;
        for chunk in whole.chunks(777) {
            log.append(chunk);
            written += chunk.len() as u64;
            assert!(path.metadata().unwrap().len() <= 2000);
            let (reader, mut offset, mut skipped) = (Reader::open(&path, &lease).unwrap(), 0, 0);
            while offset < written {
                let piece = reader.read(offset, 300).unwrap();
                assert_eq!(piece.bytes, whole[(offset + piece.skipped) as usize..piece.next as usize]);
                assert_eq!(piece.length, written);
                (offset, skipped) = (piece.next, skipped + piece.skipped);
            }
            let (excerpt, end) = reader.excerpt(0).unwrap();
            assert_eq!((end.dropped, end.next, excerpt.after_gap.is_some()), (skipped, written, skipped > 0));
        }
    }
}
