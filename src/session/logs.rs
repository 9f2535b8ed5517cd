//! The logs that an app writes during a run, and how they get into the run directory.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use frameaudit_analyzers::drawlist::archive::{self, ARCHIVE, ArchiveReader, SPOOL};
use frameaudit_analyzers::drawlist::extract_strings;
use frameaudit_analyzers::recording::{InheritedDetector, Secrets, file};
use frameaudit_analyzers::screen::Pattern;

use crate::os::Sweeper;
use crate::session::config::RunConfig;
use crate::session::drawlists::{DrawlistCollector, MAX_DUMPS};
use crate::session::environment::expand;
use crate::session::log_search::{Direction, LogSearcher, SearchResult};
use crate::target::directory::{resolve_inside, resolve_path};

const AUDIT_LOG: &str = "REZI_FRAME_AUDIT_LOG";
const APP_LOG: &str = "REZI_STARSHIP_DEBUG_LOG";
/// The variables that name a log.
pub const NAMING: [&str; 2] = [AUDIT_LOG, APP_LOG];
const DUMP_PREFIX: &str = "REZI_FRAME_AUDIT_DUMP_";
/// So much of an old log's end is kept, to tell whether the app went on from it or began anew.
const SEAM: u64 = 256;
/// Bounds the memory for redacting a log of plain text.
const PLAIN_TEXT_BATCH: usize = 1 << 20;

pub struct Logs {
    pub variables: BTreeMap<String, OsString>,
    logs: Vec<Log>,
    directory: PathBuf,
    /// Absent unless the app was asked for plain dumps.
    dumps: Option<PathBuf>,
    collector: Option<DrawlistCollector>,
    /// There from the first secret until the logs have been blanked.
    sweeper: Option<Sweeper>,
}

struct Log {
    /// Where the app writes it, and where the run directory keeps it.
    source: PathBuf,
    kept: PathBuf,
    /// Its length and its last bytes before the run.
    old_length: u64,
    old_end: Vec<u8>,
    searcher: LogSearcher,
    /// The bytes that it gained while a secret was typed.
    typed: Vec<Range<u64>>,
}

impl Logs {
    pub fn new(config: &RunConfig) -> Result<Self> {
        let (settings, directory) = (&config.launch, path::absolute(&config.directory)?);
        let mut variables = BTreeMap::new();
        let mut logs = Vec::new();
        let in_run = |name: &str| OsString::from(format!("${{RUN}}/{name}"));
        let kinds = [
            ("REZI_FRAME_AUDIT", AUDIT_LOG, &settings.audit_log, file::AUDIT_LOG),
            ("REZI_STARSHIP_DEBUG", APP_LOG, &settings.app_log, file::APP_LOG),
        ];
        for (switch, variable, named, name) in kinds {
            let given = settings.env.iter().rfind(|given| given.name == variable);
            let given =
                given.and_then(|given| given.value.clone().or_else(|| std::env::var_os(variable)));
            let place = match named {
                Some(named) if named.starts_with("${RUN}") => named.clone().into_os_string(),
                Some(named) => path::absolute(named)?.into_os_string(),
                None if settings.no_audit => continue,
                None => given.unwrap_or_else(|| in_run(name)),
            };
            let source =
                settings.cwd.as_deref().unwrap_or(Path::new("")).join(expand(&place, &directory));
            logs.push(Log::new(source, directory.join(name)));
            variables.extend([(switch.to_owned(), "1".into()), (variable.to_owned(), place)]);
        }
        if settings.window {
            let output = directory.join(file::WINDOW_OUTPUT);
            logs.push(Log::new(output.clone(), output));
        }
        let dumps = settings.dump.as_ref().map(|_| directory.join(file::DUMPS));
        dumps.iter().try_for_each(fs::create_dir_all)?;
        let given_names = settings.env.iter().map(|given| &given.name);
        let mut given_names = given_names.chain(settings.variant.iter().map(|(name, _)| name));
        let has_own_dumps = given_names.any(|name| name.starts_with(DUMP_PREFIX));
        let is_verified = variables.contains_key(AUDIT_LOG) && !settings.window && !has_own_dumps;
        // Rezi dumps nothing unless it is given a maximum count.
        let mut request_dumps = |name: &str, max_count: usize| {
            variables.insert(format!("{DUMP_PREFIX}DIR"), in_run(name));
            variables.insert(format!("{DUMP_PREFIX}MAX"), max_count.to_string().into());
        };
        let mut collector = None;
        match &settings.dump {
            Some(None) => request_dumps(file::DUMPS, MAX_DUMPS),
            None if !is_verified => {}
            // Verification needs the drawlists of every route.
            route => {
                request_dumps(SPOOL, i32::MAX as usize);
                collector = Some(DrawlistCollector::start(&directory, route.clone().flatten())?);
            }
        }
        Ok(Self { variables, logs, directory, dumps, collector, sweeper: None })
    }

    /// Searches a bounded part of this run's logs for a matching line that no earlier call took.
    /// Lines that start past `max_lengths`, one for each log, are left out.
    pub fn take_match(&mut self, pattern: &Pattern, max_lengths: Option<&[u64]>) -> SearchResult {
        let mut result = SearchResult::Exhausted;
        for direction in [Direction::Forward, Direction::Backward] {
            for (index, log) in self.logs.iter_mut().enumerate() {
                let end = max_lengths.map_or(u64::MAX, |lengths| lengths[index]);
                match log.search(pattern, end, direction) {
                    Ok(SearchResult::Found) => return SearchResult::Found,
                    Ok(SearchResult::Incomplete) => result = SearchResult::Incomplete,
                    Ok(SearchResult::Exhausted) | Err(_) => {}
                }
            }
        }
        result
    }

    /// From now on, what the app logs in the run directory is removed if it cannot be blanked.
    pub fn expect_secrets(&mut self) -> Result<()> {
        if self.sweeper.is_none() {
            let logs = self.logs.iter().filter(|log| !log.is_window_output());
            // A log that had lines before the run keeps those.
            let logs = logs.filter_map(|log| Some((log.resolve_in_run()?, log.old_length)));
            let stored = [SPOOL, ARCHIVE].into_iter().filter(|_| self.collector.is_some());
            let stored = stored.filter_map(|name| Some(resolve_path(&self.directory)?.join(name)));
            let dumps = stored.chain(self.resolve_dumps()).map(|path| (path, 0));
            self.sweeper = Some(Sweeper::start(logs.chain(dumps))?);
        }
        Ok(())
    }

    /// The directory of dumps, if the app was asked for them and it is inside the run directory.
    fn resolve_dumps(&self) -> Option<PathBuf> {
        let dumps = self.dumps.as_ref()?;
        resolve_inside(&self.directory, dumps).and(resolve_path(dumps))
    }

    /// The strings of each archived drawlist, unless they are those of the one before.
    fn read_archived_strings(&self) -> impl Iterator<Item = Vec<u8>> {
        let drawlists = ArchiveReader::open(&self.directory, &[]);
        let mut previous = Vec::new();
        let strings = drawlists.map(|drawlist| extract_strings(&drawlist.bytes));
        strings.filter(move |strings| std::mem::replace(&mut previous, strings.clone()) != *strings)
    }

    /// A drawlist can hold a secret in pieces that no search finds, so if the app showed one, or
    /// any drawlist has one, all of them are withheld.
    fn redact_archive(&self, secrets: &Secrets, has_shown_secret: bool) -> io::Result<()> {
        if self.collector.is_none() || !self.directory.join(ARCHIVE).exists() {
            return Ok(());
        }
        let has_secret = |strings: Vec<u8>| {
            let mut redacted = strings.clone();
            secrets.redact_bytes(&mut redacted);
            redacted != strings
        };
        let has_unknown_secret =
            secrets.is_empty() && self.logs.iter().any(|log| !log.typed.is_empty());
        let is_searched = !secrets.is_empty() || secrets.has_inherited();
        if has_shown_secret
            || has_unknown_secret
            || (is_searched && self.read_archived_strings().any(has_secret))
        {
            archive::withhold(&self.directory)?;
        }
        Ok(())
    }

    /// Notes what is logged meanwhile, since an app may log each key.
    pub fn while_typing_secret<T>(&mut self, typing: impl FnOnce() -> T) -> T {
        let starts = self.get_lengths();
        let typed = typing();
        self.mark_typed_since(starts);
        typed
    }

    pub fn get_lengths(&self) -> Vec<u64> {
        self.logs.iter().map(|log| length(&log.source)).collect()
    }

    /// Notes that a secret has been typed since the logs had the lengths `starts`.
    pub fn mark_typed_since(&mut self, starts: Vec<u64>) {
        let logs = self.logs.iter_mut().zip(starts);
        for (log, start) in logs.filter(|(log, _)| !log.is_window_output()) {
            log.typed.push(start..length(&log.source));
        }
    }

    /// `secrets`, with each inherited one declared that a log or a dump contains.
    fn declare_logged_secrets(&self, secrets: &Secrets) -> Secrets {
        let mut secrets = secrets.clone();
        if !secrets.has_inherited() {
            return secrets;
        }
        let logs = self.logs.iter().filter(|log| log.source.is_file());
        let dumps = self.resolve_dumps().into_iter().flat_map(fs::read_dir).flatten().flatten();
        let dumps = dumps.map(|entry| entry.path()).filter(|path| path.is_file());
        let readers = (logs.map(|log| log.read_from(log.start())))
            .chain(dumps.map(|path| File::open(path).map(BufReader::new)));
        for mut reader in readers.flatten() {
            let mut detector = InheritedDetector::default();
            while let Ok(bytes @ [_, ..]) = reader.fill_buf() {
                let length = bytes.len();
                detector.detect(&secrets, bytes).iter().for_each(|secret| _ = secrets.add(secret));
                reader.consume(length);
            }
        }
        secrets
    }

    /// Leaves in the run directory what the logs gained, without the secrets.
    pub fn collect(&mut self, secrets: &Secrets, has_shown_secret: bool) -> Result<()> {
        let archived = self.collector.as_mut().map_or(Ok(()), DrawlistCollector::finish);
        let secrets = &self.declare_logged_secrets(secrets);
        let archived = self.redact_archive(secrets, has_shown_secret).and(archived);
        for log in &self.logs {
            log.collect(secrets).with_context(|| {
                format!("cannot copy {} into the run directory", log.source.display())
            })?;
        }
        // A blanked dump would fail its hash, so one that shows a secret is not kept at all.
        let dumps = self.resolve_dumps().filter(|_| !secrets.is_empty());
        for entry in dumps.into_iter().flat_map(fs::read_dir).flatten() {
            let path = entry?.path();
            let Ok(bytes) = fs::read(&path) else { continue };
            let mut blanked = bytes.clone();
            secrets.redact_bytes(&mut blanked);
            if blanked != bytes {
                ["bin", "json"]
                    .iter()
                    .for_each(|kind| _ = fs::remove_file(path.with_extension(kind)));
            }
        }
        if let Some(sweeper) = self.sweeper.take() {
            sweeper.call_off();
        }
        archived.with_context(|| format!("cannot write {}", self.directory.join(ARCHIVE).display()))
    }
}

impl Log {
    fn new(source: PathBuf, kept: PathBuf) -> Self {
        let old_length = length(&source);
        let old_end = end_before(&source, old_length).unwrap_or_default();
        Self {
            source,
            kept,
            old_length,
            old_end,
            searcher: LogSearcher::default(),
            typed: Vec::new(),
        }
    }

    /// The resolved `source`, if it is inside the run directory. No other log may be modified.
    fn resolve_in_run(&self) -> Option<PathBuf> {
        resolve_inside(self.kept.parent()?, &self.source).and(resolve_path(&self.source))
    }

    /// That one is muted as it is taken.
    fn is_window_output(&self) -> bool {
        self.kept.ends_with(file::WINDOW_OUTPUT)
    }

    /// Where this run's records begin.
    fn start(&self) -> u64 {
        let went_on =
            end_before(&self.source, self.old_length).is_ok_and(|end| end == self.old_end);
        if went_on { self.old_length } else { 0 }
    }

    fn read_from(&self, offset: u64) -> io::Result<BufReader<File>> {
        let mut file = File::open(&self.source)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(BufReader::new(file))
    }

    fn search(
        &mut self,
        pattern: &Pattern,
        end: u64,
        direction: Direction,
    ) -> io::Result<SearchResult> {
        let start = self.start();
        self.searcher.search(&mut File::open(&self.source)?, start..end, pattern, direction)
    }

    fn collect(&self, secrets: &Secrets) -> io::Result<()> {
        let has_secrets = !secrets.is_empty() || !self.typed.is_empty();
        if !self.source.is_file() || (self.source == self.kept && !has_secrets) {
            return Ok(());
        }
        let directory = self.kept.parent().unwrap_or(Path::new(""));
        let mut copy = BufWriter::new(tempfile::NamedTempFile::new_in(directory)?);
        let (start, source_in_run) = (self.start(), self.resolve_in_run());
        let mut offset = start;
        let (mut reader, mut line) = (self.read_from(offset)?, Vec::new());
        // Lines of plain text are redacted together, since a secret may wrap from one to the next.
        let mut plain_text = Vec::new();
        loop {
            let length = reader.read_until(b'\n', &mut line)?;
            let typing = self.typed.iter().any(|typed| typed.contains(&offset));
            offset += length as u64;
            let is_plain = length > 0 && !typing && !line.contains(&b'{');
            if is_plain {
                plain_text.append(&mut line);
            }
            if !is_plain || plain_text.len() > PLAIN_TEXT_BATCH {
                secrets.redact_bytes(&mut plain_text);
                copy.write_all(&plain_text)?;
                plain_text.clear();
            }
            if length == 0 {
                break;
            } else if !is_plain {
                secrets.redact_record(&mut line, typing);
                copy.write_all(&line)?;
                line.clear();
            }
        }
        copy.into_inner()?.persist(&self.kept)?;
        // Under another name in the run directory, it would still hold the secrets.
        let is_copy = |source: &PathBuf| Some(source) != resolve_path(&self.kept).as_ref();
        if let Some(source) = source_in_run.filter(is_copy).filter(|_| has_secrets) {
            // Replaced and not overwritten, since it may be a hard link to a file outside.
            let mut redacted =
                tempfile::NamedTempFile::new_in(source.parent().unwrap_or(directory))?;
            io::copy(&mut File::open(&source)?.take(start), &mut redacted)?;
            io::copy(&mut File::open(&self.kept)?, &mut redacted)?;
            redacted.persist(source)?;
        }
        Ok(())
    }
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

fn end_before(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let mut end = vec![0; offset.min(SEAM) as usize];
    if !end.is_empty() {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset.saturating_sub(SEAM)))?;
        file.read_exact(&mut end)?;
    }
    Ok(end)
}
