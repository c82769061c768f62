//! The DSH plugin as a package that `dsh plugin add` takes.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};
use ostler_core::hosts::dsh;
use ostler_core::model::failure::{Doing, Result};
use serde_json::Value;

pub const PACKAGE: &str = "dsh-ostler";
/// It keeps the name of our preset known once the plugin is removed.
pub const STAND_IN: &str = "dsh-ostler-preset";

static SOURCE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/plugins/dsh");

/// Contents by path within the package.
type Files = BTreeMap<&'static Path, Vec<u8>>;

/// A tarball, since DSH links to a folder, and a plugin cannot import its peers through a link.
pub struct Bundle {
    pub bytes: Vec<u8>,
}

impl Bundle {
    pub fn plugin(binary: &Path) -> Result<Self> {
        let mut files = sources();
        files.retain(|path, _| !path.starts_with("stand-in"));
        let (parts, mut files): (Files, Files) =
            files.into_iter().partition(|(path, _)| path.starts_with("client"));
        let client = files.entry(Path::new("client.js")).or_default();
        *client = join_client(parts.values().chain([&*client]));
        let binary = serde_json::to_string(binary).doing("record the path of ostler")?;
        files.insert(Path::new("binary.js"), format!("export const BINARY = {binary};\n").into_bytes());
        files.insert(Path::new("definitions.js"), definitions().into_bytes());
        Self::pack(files)
    }

    pub fn stand_in() -> Result<Self> {
        let mut files = sources();
        files.retain(|path, _| path.starts_with("stand-in") || *path == Path::new("core/host.js"));
        let manifest = files.remove(Path::new("stand-in/package.json")).unwrap_or_default();
        files.insert(Path::new("package.json"), manifest);
        Self::pack(files)
    }

    fn pack(mut files: Files) -> Result<Self> {
        let manifest = files.entry(Path::new("package.json")).or_default();
        let mut fields: Value = serde_json::from_slice(manifest).doing("read the plugin's manifest")?;
        fields["version"] = env!("CARGO_PKG_VERSION").into();
        *manifest = format!("{fields:#}\n").into_bytes();

        let mut archive = tar::Builder::new(Vec::new());
        for (path, contents) in files {
            let mut header = tar::Header::new_ustar();
            header.set_size(contents.len() as u64);
            header.set_mode(0o644);
            archive
                .append_data(&mut header, Path::new("package").join(path), contents.as_slice())
                .doing("pack the plugin")?;
        }
        Ok(Self { bytes: archive.into_inner().doing("pack the plugin")? })
    }

    /// Differs with the contents, since pnpm takes a path that it has seen for the same package.
    pub fn file_name(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.bytes.hash(&mut hasher);
        format!("{PACKAGE}-{:016x}.tar", hasher.finish())
    }

    pub fn is_file_name(name: &str) -> bool {
        let hash = name.strip_prefix(PACKAGE).and_then(|rest| rest.strip_prefix('-')?.strip_suffix(".tar"));
        hash.is_some_and(|hash| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok())
    }
}

/// The module that `definitions.d.ts` describes.
pub fn definitions() -> String {
    let definitions = dsh::definitions();
    let exports = definitions.as_object().into_iter().flatten();
    exports.map(|(name, value)| format!("export const {name} = {value:#};\n")).collect()
}

fn sources() -> Files {
    let mut files = Files::new();
    collect(&SOURCE, &mut files);
    files
}

fn collect(folder: &Dir<'static>, files: &mut Files) {
    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(inner) => collect(inner, files),
            DirEntry::File(file) if file.path().extension().is_some_and(|end| end == "ts") => {}
            DirEntry::File(file) => drop(files.insert(file.path(), file.contents().to_vec())),
        }
    }
}

/// DSH serves one script per package. Each source gets a scope of its own, and sees `parts`.
fn join_client<'a>(scripts: impl Iterator<Item = &'a Vec<u8>>) -> Vec<u8> {
    let blocks: String =
        scripts.map(|script| format!("{{\n{}}}\n", String::from_utf8_lossy(script))).collect();
    format!("'use strict';\n{{\nconst parts = [];\n{blocks}}}\n").into_bytes()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use ostler_core::hosts::words::PHRASES;

    use super::*;

    /// The type checker then finds any phrase that the plugin asks for and ostler does not have.
    #[test]
    fn the_plugins_types_name_exactly_the_phrases_that_it_gets() {
        let types = SOURCE.get_file("definitions.d.ts").unwrap().contents_utf8().unwrap();
        let named: BTreeSet<&str> =
            types.lines().filter_map(|line| line.strip_prefix("  | '")?.split('\'').next()).collect();
        assert_eq!(named, PHRASES.iter().map(|(name, _)| *name).collect());
    }
}
