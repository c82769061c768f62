//! Control groups: finding ours, and reading and writing their files.

pub mod cap;
mod systemd;
mod tree;
pub mod weight;

use std::path::{Component, Path, PathBuf};

use procfs::process::MountInfo;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Version {
    V1,
    V2,
}

/// Where a process is in the hierarchy that has the memory controller.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Location {
    pub version: Version,
    pub folder: PathBuf,
    /// The highest cgroup that we can see. In a container it is not the machine's root.
    pub mount: PathBuf,
}

impl Location {
    pub fn own(root: &Path) -> Option<Self> {
        Self::of(root, "self")
    }

    /// The kernel gives another process's cgroup as we see it, so it is found under our mounts.
    pub fn of(root: &Path, pid: impl std::fmt::Display) -> Option<Self> {
        let (version, path) = membership(&text(&root.join(format!("proc/{pid}/cgroup"))))?;
        // A later mount hides an earlier one.
        text(&root.join("proc/self/mountinfo")).lines().rev().find_map(|line| {
            let info = MountInfo::from_line(line).ok().filter(|info| match version {
                Version::V1 => info.fs_type == "cgroup" && info.super_options.contains_key("memory"),
                Version::V2 => info.fs_type == "cgroup2",
            })?;
            // A cgroup outside our cgroup namespace has `..` in its path, and no folder.
            let below = path.strip_prefix(&info.root).ok()?;
            let is_visible = !below.components().any(|part| part == Component::ParentDir);
            let mount = root.join(info.mount_point.strip_prefix("/").ok()?);
            let folder = mount.components().chain(below.components()).collect();
            is_visible.then_some(Self { version, folder, mount })
        })
    }

    /// The cgroup, its parent, and so on.
    pub fn lineage(&self) -> impl Iterator<Item = &Path> {
        self.folder.ancestors().take_while(|folder| folder.starts_with(&self.mount))
    }
}

/// Reads `/proc/PID/cgroup`. Where both versions are mounted, v1 has the controllers that it names.
fn membership(list: &str) -> Option<(Version, PathBuf)> {
    let entries = || list.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let v1 = entries().find(|(controllers, _)| controllers.split(',').any(|name| name == "memory"));
    let v2 = || entries().find(|(controllers, _)| controllers.is_empty());
    v1.map(|(_, path)| (Version::V1, path.into())).or_else(|| Some((Version::V2, v2()?.1.into())))
}

/// Empty if the file cannot be read: which files exist depends on the kernel and the controllers.
pub fn text(file: &Path) -> String {
    String::from_utf8_lossy(&super::table::read_whole(file).unwrap_or_default()).into_owned()
}

/// `None` also for `max`.
pub fn number(file: &Path) -> Option<u64> {
    text(file).trim().parse().ok()
}

/// The last number on the line whose first word is `name`.
pub fn field(table: &str, name: &str) -> Option<u64> {
    let values = table.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix([' ', '\t']))?;
    values.split_whitespace().rev().find_map(|word| word.parse().ok())
}
