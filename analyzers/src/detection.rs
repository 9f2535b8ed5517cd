//! Classifies an input by its content.

use std::fmt;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use crate::recording::{Manifest, file};
use crate::source::{HEAD_LENGTH, Kind, get_name, open, pipe};
use crate::{baseline, drawlist, text};

impl Kind {
    /// Classifies `path` by its content. Text of no other kind is a log, and binary data of no
    /// kind is an error that names its format.
    pub fn detect(path: &Path) -> Result<Self> {
        if pipe::is_pipe(path) {
            return pipe::detect_kind(path, Self::detect_content);
        }
        if path.join(file::MANIFEST).exists() {
            return Ok(if Manifest::read(path)?.runs.is_empty() { Self::Run } else { Self::Runs });
        }
        if drawlist::is_dump(path) {
            return Ok(Self::Dumps);
        }
        ensure!(
            !path.is_dir(),
            "{} holds neither a {} nor drawlist dumps",
            path.display(),
            file::MANIFEST
        );
        Self::detect_content(path, &read_head(path, &mut open(path)?)?)
    }

    /// `head` is the start of the decompressed content of `path`.
    fn detect_content(path: &Path, head: &[u8]) -> Result<Self> {
        if infer::image::is_png(head) {
            return Ok(Self::Png);
        }
        let mut decoded = Vec::new();
        text::decoded(head).read_to_end(&mut decoded)?;
        let content = String::from_utf8_lossy(&decoded);
        // Short signatures also match text, and a log may hold NUL bytes after its rotation.
        if let Some(format) = infer::get(head)
            && format.matcher_type() != infer::MatcherType::Text
            && content.contains(['\0', char::REPLACEMENT_CHARACTER])
        {
            let (name, media_type) = (get_name(path), format.mime_type());
            match format.extension() {
                "zst" | "xz" | "bz2" | "lz" | "lz4" | "Z" | "gz" => bail!(
                    "{name} is compressed as {media_type}; decompress it first, since only one \
                     layer of gzip is read"
                ),
                "zip" | "tar" | "7z" | "rar" => {
                    bail!("{name} is an archive ({media_type}); extract it first")
                }
                _ => bail!("{name} is a binary file ({media_type}), not a log or an asciicast"),
            }
        }
        let mut lines = content.split_inclusive('\n');
        // A snapshot's signature precedes its rows; after a JSON object it is a message in a log.
        let mut preamble = lines.clone().take_while(|line| !line.contains("{\""));
        if preamble.any(|line| line.trim().to_lowercase().starts_with(baseline::MAGIC)) {
            return Ok(Self::Snapshot);
        }
        let is_comment = |line: &&str| line.trim().is_empty() || line.trim().starts_with('#');
        let start: usize = lines.by_ref().take_while(is_comment).map(str::len).sum();
        let keys = read_keys(&content[start..]);
        let has_any = |names: &[&str]| keys.iter().any(|key| names.contains(&key.as_str()));
        let name = path.to_string_lossy().to_lowercase();
        // With sorted keys, the `version` of an asciicast v1 follows all of its `stdout`.
        let is_cast = has_any(&["version", "stdout"]) || name.trim_suffix(".gz").ends_with(".cast");
        if is_cast && !has_any(&["stage", "scope"]) {
            return Ok(Self::Cast);
        }
        ensure!(
            !content.trim_start_matches('\0').contains('\0') || content.contains("{\""),
            "{} is binary data or UTF-16 without a byte order mark, not a log or an asciicast",
            get_name(path)
        );
        Ok(Self::Log)
    }
}

fn read_head(path: &Path, reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let result = reader.take(HEAD_LENGTH).read_to_end(&mut head);
    result.with_context(|| format!("cannot read {}", get_name(path)))?;
    Ok(head)
}

/// The keys of the JSON object that `text` starts with, up to its end or its first error.
fn read_keys(text: &str) -> Vec<String> {
    struct KeyCollector<'a>(&'a mut Vec<String>);
    impl<'de> Visitor<'de> for KeyCollector<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key()? {
                self.0.push(key);
                map.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }
    let mut keys = Vec::new();
    // `text` may end inside the object. The reader of the detected kind reports syntax errors.
    let _ = serde_json::Deserializer::from_str(text).deserialize_map(KeyCollector(&mut keys));
    keys
}
