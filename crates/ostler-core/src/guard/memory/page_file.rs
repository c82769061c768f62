//! How far Windows would enlarge its page file.
//!
//! It does so only once 90% of the commit limit is used, so the present limit looks short long before it is.

const GIB: u64 = 1 << 30;
/// A disk this full is about to be a trouble of its own.
const DISK_RESERVE: u64 = GIB;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PageFile {
    /// `None` if the system chooses.
    pub drive: Option<char>,
    /// `None` if the system chooses.
    most_bytes: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Volume {
    pub total_bytes: u64,
    pub free_bytes: u64,
}

impl PageFile {
    /// Reads the registry's `PagingFiles`. The present sizes of several files could not be told apart.
    pub fn only_one_in(setting: &str) -> Option<Self> {
        let [entry] = setting.split('\0').filter(|entry| !entry.is_empty()).collect::<Vec<_>>()[..] else {
            return None;
        };
        let most_mebibytes = match entry.split_whitespace().collect::<Vec<_>>()[..] {
            [_] => 0,
            [_, _, most] => most.parse::<u32>().ok()?,
            _ => return None,
        };
        let drive = entry.chars().next().filter(char::is_ascii_alphabetic);
        Some(Self { drive, most_bytes: (most_mebibytes > 0).then(|| u64::from(most_mebibytes) << 20) })
    }

    pub fn room_to_grow(self, memory_bytes: u64, commit_limit_bytes: u64, volume: Volume) -> u64 {
        let managed = (3 * memory_bytes).max(4 * GIB).min(volume.total_bytes / 8);
        let present = commit_limit_bytes.saturating_sub(memory_bytes);
        let allowed = self.most_bytes.unwrap_or(managed).saturating_sub(present);
        // The setting may name a file that comes only with the next boot.
        if present == 0 { 0 } else { allowed.min(volume.free_bytes.saturating_sub(DISK_RESERVE)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In GiB, with 16 of memory and a file of 2.
    fn room(setting: &str, total: u64, free: u64) -> Option<u64> {
        let volume = Volume { total_bytes: total * GIB, free_bytes: free * GIB };
        Some(PageFile::only_one_in(setting)?.room_to_grow(16 * GIB, 18 * GIB, volume) / GIB)
    }

    #[test]
    fn a_managed_file_grows_to_thrice_the_memory_or_an_eighth_of_its_volume_while_there_is_space() {
        for setting in ["?:\\pagefile.sys\0\0", "C:\\pagefile.sys 0 0\0\0"] {
            let rooms = [(1024, 500), (256, 100), (256, 4), (256, 0)].map(|it| room(setting, it.0, it.1));
            assert_eq!(rooms, [46, 30, 3, 0].map(Some));
        }
    }

    #[test]
    fn a_file_of_a_chosen_size_grows_to_that() {
        assert_eq!(room("D:\\pagefile.sys 2048 8192\0\0", 1024, 500), Some(6));
        assert_eq!(room("D:\\pagefile.sys 2048 2048\0\0", 1024, 500), Some(0));
        let drives =
            ["D:\\pagefile.sys", "?:\\pagefile.sys"].map(|it| PageFile::only_one_in(it).unwrap().drive);
        assert_eq!(drives, [Some('D'), None]);
    }

    #[test]
    fn no_file_or_several_are_not_counted_on() {
        for setting in ["\0", "C:\\pagefile.sys 0 0\0D:\\pagefile.sys 0 0\0\0", "C:\\pagefile.sys 1 x\0"] {
            assert_eq!(room(setting, 1024, 500), None, "{setting}");
        }
    }
}
