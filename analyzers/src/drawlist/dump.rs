//! A dumped drawlist: a `.bin` file, and a `.json` file that says what it should be.

use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::decode::MAGIC;
use super::{Drawlist, Hash32};
use crate::{Finding, Layer, Location, Repeated, Rule, Verdict, text};

/// A frame at 300x68 has about 100 KiB, and Rezi's own cap is 2 MiB.
pub(super) const MAX_BYTES: u64 = 16 << 20;

/// What the app says of a drawlist that it dumped.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all(deserialize = "camelCase"))]
pub struct About {
    pub ts: Option<String>,
    pub pid: Option<i64>,
    pub frame_seq: Option<i64>,
    pub route: Option<String>,
    #[serde(skip_serializing)]
    pub byte_len: Option<usize>,
    #[serde(skip_serializing)]
    pub hash32: Option<Hash32>,
}

impl About {
    /// Reads the `.json` file of the dump at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let json = text::read(&path.with_extension("json"))?;
        serde_json::from_str(&json).context("its .json file is invalid")
    }

    pub(crate) fn location(&self) -> Location {
        let (pid, frame_seq, route) = (self.pid, self.frame_seq, self.route.clone());
        Location { pid, frame_seq, route, ..Location::default() }
    }
}

/// It displays as a heading and its commands, and serializes as the same.
#[derive(Clone, Debug, Serialize)]
pub struct Dump {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(flatten)]
    pub about: About,
    #[serde(flatten)]
    pub list: Drawlist,
}

impl Dump {
    /// Reads a dump by the name of either of its files. Only the `.bin` file has to be there.
    pub fn read(path: &Path) -> Result<Self> {
        let path =
            if has_extension(path, "json") { path.with_extension("bin") } else { path.into() };
        let bytes = read_bytes(&path)?;
        Ok(Self {
            about: About::read(&path).unwrap_or_default(),
            list: Drawlist::parse(&bytes),
            path,
        })
    }

    pub(super) fn name(&self) -> String {
        file_name(&self.path)
    }

    /// How it differs from what its `.json` file says.
    fn altered(&self) -> Option<String> {
        let (Drawlist { bytes, hash32, .. }, about) = (&self.list, &self.about);
        let length = about.byte_len.filter(|expected| expected != bytes);
        let length = length.map(|expected| {
            format!("its length is {bytes} bytes, but its .json file has byteLen {expected}")
        });
        let hash = about.hash32.filter(|expected| expected != hash32);
        length.or(hash.map(|expected| {
            format!("its hash is {hash32}, but its .json file has hash32 {expected}")
        }))
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Drawlist { bytes, hash32, commands, .. } = &self.list;
        self.about.frame_seq.iter().try_for_each(|seq| write!(f, "frameSeq {seq}, "))?;
        self.about
            .route
            .iter()
            .try_for_each(|name| write!(f, "route {}, ", text::printable(name)))?;
        writeln!(f, "{}, {bytes} bytes, hash {hash32}", text::count(commands.len(), "command"))?;
        self.list.fmt(f)
    }
}

/// The content of a `.bin` file.
pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = text::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes);
    let length = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(length as u64 <= MAX_BYTES, "{} is past the limit of 16 MiB", path.display());
    Ok(bytes)
}

fn file_name(path: &Path) -> String {
    text::printable(&path.file_name().unwrap_or_default().to_string_lossy()).into()
}

fn has_extension(path: &Path, expected: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(expected))
}

/// Whether a file is either half of a dump, or a directory holds one.
pub(crate) fn is_dump(path: &Path) -> bool {
    if path.is_dir() {
        return dumps_in(path).is_ok_and(|dumps| !dumps.is_empty());
    }
    let mut magic = [0; MAGIC.len()];
    has_extension(path, "bin")
        || (has_extension(path, "json") && path.with_extension("bin").exists())
        || (path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == MAGIC)
}

/// The `.bin` files that a directory has or should have, in the order in which they were written.
/// Any other path stands for itself.
pub fn dumps_in(directory: &Path) -> Result<Vec<PathBuf>> {
    if !directory.is_dir() {
        return Ok(vec![directory.into()]);
    }
    let entries = fs::read_dir(directory).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot read {}", directory.display()))?;
    let dump_of = |path: PathBuf| {
        let describes_one = || About::read(&path).is_ok_and(|about| about.hash32.is_some());
        match path.with_extension("bin") {
            // macOS leaves a `._NAME` beside each file that it copies to another system.
            _ if path.file_name()?.as_encoded_bytes().starts_with(b"._") => None,
            _ if has_extension(&path, "bin") => Some(path),
            lost if has_extension(&path, "json") && !lost.exists() && describes_one() => Some(lost),
            _ => None,
        }
    };
    let mut dumps: Vec<_> = entries.iter().filter_map(|entry| dump_of(entry.path())).collect();
    // Names begin with the millisecond. Within one, a shorter frame number is the smaller.
    dumps.sort_by_cached_key(|path| {
        let name = file_name(path);
        name.split('-').map(|part| (part.len(), part.to_owned())).collect::<Vec<_>>()
    });
    Ok(dumps)
}

/// Verifies a dump or a directory of them, and says how many there are.
pub fn audit(path: &Path) -> Result<(Verdict, usize)> {
    if !path.is_dir() {
        text::open(path)?;
    }
    let dumps = dumps_in(path)?;
    Ok((verify(&dumps, |_| None), dumps.len()))
}

/// Holds each dump against its hashes and walks its commands. `submitted` gives the hash that the
/// log has for a dump's frame, and on which line.
pub(crate) fn verify(
    dumps: &[PathBuf],
    submitted: impl Fn(&About) -> Option<(Hash32, u64)>,
) -> Verdict {
    let mut faults: [Repeated; 4] = Default::default();
    let [unreadable, altered, broken, unlogged] = &mut faults;
    let mut unhashed = Vec::new();
    for path in dumps {
        let finding = |why: &str, at: Location| {
            let message = format!("{}: {why}", file_name(path));
            let more = format!("frameaudit show {}", text::quote_path(path));
            let finding = Finding::new(Rule::InvalidDrawlist, message).at(at).blame(Layer::Logger);
            Finding { more: path.exists().then_some(more), ..finding }
        };
        let dump = match Dump::read(path) {
            Ok(dump) => dump,
            Err(error) => {
                unreadable.hit(|| finding(&error.root_cause().to_string(), Location::default()));
                continue;
            }
        };
        let (at, hash) = (dump.about.location(), dump.list.hash32);
        if let Some(why) = dump.altered() {
            let also = dump.list.broken.clone();
            altered.hit(|| Finding { detail: also, ..finding(&why, at) });
        } else if let Some(why) = &dump.list.broken
            // An engine that is newer than the model may have accepted it.
            && !(dump.list.is_unsupported && submitted(&dump.about).is_some())
        {
            let layer = dump.about.hash32.map(|_| Layer::Renderer);
            broken.hit(|| Finding { layer, ..finding(why, at) });
        } else if let Some((logged, line)) = submitted(&dump.about).filter(|(h, _)| *h != hash) {
            let why = format!("its hash is {hash}, but the log has hash32 {logged}");
            unlogged.hit(|| finding(&why, Location { line: Some(line), ..at }));
        } else if dump.about.hash32.is_none() {
            match About::read(&dump.path) {
                Err(error) if dump.path.with_extension("json").exists() => {
                    unreadable.hit(|| finding(&format!("{error:#}"), at));
                }
                _ => unhashed.push(dump.name()),
            }
        }
    }
    let mut verdict = Verdict::default();
    faults.iter().for_each(|fault| fault.report(&mut verdict));
    if !unhashed.is_empty() {
        let reason = format!("no .json file has a hash32 for {}", text::list(unhashed));
        verdict.undecided(Rule::InvalidDrawlist, reason, Location::default());
    }
    verdict
}
