//! `audit --records`: the log itself, filtered, with the app log merged in by time.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::log::records::{Entry, Filter, Lister};
use frameaudit_analyzers::log::{self, Epoch, Options, Select};
use frameaudit_analyzers::{source, text};

use super::input::Source;
use super::tail::{self, Growth, Tail};
use crate::cli::output::Format;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Records")]
#[group(skip)]
pub struct Args {
    /// List the log's records, and the app log's, in place of a verdict
    #[arg(long)]
    records: bool,
    /// Only this stage or those under it, such as frame.submit; in the app log, this scope
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    stage: Vec<String>,
    /// Only the records of this route's frames
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    route: Vec<String>,
    /// Only the records of the frame with this frameSeq, from every layer
    #[arg(long, value_name = "N", value_delimiter = ',')]
    frame: Vec<i64>,
}

impl Args {
    pub fn is_asked(&self) -> bool {
        self.records || !self.stage.is_empty() || !self.route.is_empty() || !self.frame.is_empty()
    }
}

pub fn list(args: &super::Args, source: Source) -> Result<()> {
    ensure!(
        args.output.format != Format::Junit,
        "--format junit does not apply to --records; use table or json"
    );
    let Args { stage, route, frame, .. } = &args.listing;
    let (stages, routes, frames) = (stage.clone(), route.clone(), frame.clone());
    let mut filter = Filter { pid: args.pid, since: None, stages, routes, frames };
    if args.select() == Select::Latest {
        ensure!(!args.follow, "--latest-pid conflicts with --records --follow; use --pid");
        let options = Options { select: Select::Latest, ..Options::default() };
        let log = log::audit(source.file("--latest-pid")?, &options)?;
        log.ensure_latest_is_known(&source.to_string())?;
        if let Some(run) = log.runs.first() {
            filter = filter.of_latest(run);
        }
    }
    let mut printer = Printer::new(args);
    let listed = match args.follow {
        true => follow(args, &source, &filter, &mut printer),
        false => list_once(args, &source, &filter, &mut printer),
    };
    let result = listed.and_then(|()| printer.finish());
    // A reader that closes the pipe, such as `head`, is not an error.
    if printer.is_pipe_closed { Ok(()) } else { result }
}

fn list_once(
    args: &super::Args,
    source: &Source,
    filter: &Filter,
    printer: &mut Printer,
) -> Result<()> {
    if let Some(path) = &args.app_log {
        let read =
            Lister::new(filter).read(source::open(path)?, |entry| printer.of_app.push_back(entry));
        read.with_context(|| format!("cannot read {}", path.display()))?;
    }
    let mut lister = Lister::new(filter);
    let read = lister.read(source.open()?, |entry| printer.print(entry));
    read.with_context(|| format!("cannot read {source}"))?;
    match (lister.records, filter.pid) {
        (0, Some(pid)) => bail!("{source} has no records with pid {pid}"),
        (0, None) => bail!("{source} holds no records"),
        _ => lister.finish().for_each(|entry| printer.print(entry)),
    }
    printer.flush()
}

fn follow(
    args: &super::Args,
    source: &Source,
    filter: &Filter,
    printer: &mut Printer,
) -> Result<()> {
    let paths = [args.app_log.as_deref(), Some(source.file("--follow")?)];
    let mut logs = paths.map(|path| path.map(|path| (Tail::new(path), Lister::new(filter))));
    tail::until_interrupted(|| {
        for (log, is_app) in logs.iter_mut().zip([true, false]) {
            while let Some((tail, lister)) = log {
                match tail.look()? {
                    Growth::Lines(lines) => lister.read(&lines[..], |entry| match is_app {
                        true => printer.of_app.push_back(entry),
                        false => printer.print(entry),
                    })?,
                    Growth::Truncated => *lister = Lister::new(filter),
                    Growth::Nothing => break,
                }
            }
        }
        printer.flush()
    })
}

enum Form {
    Lines,
    /// Lines that leave out what the frame's earlier records have said.
    Path(HashMap<(u64, String), String>),
    Json,
    /// What is followed has no end, so it cannot be one JSON object.
    JsonLines,
}

struct Printer {
    out: BufWriter<Stdout>,
    form: Form,
    /// Records of the app log that wait for their time.
    of_app: VecDeque<Entry>,
    printed: u64,
    failure: io::Result<()>,
    is_pipe_closed: bool,
}

impl Printer {
    fn new(args: &super::Args) -> Self {
        let form = match args.output.format {
            Format::Json if args.follow => Form::JsonLines,
            Format::Json => Form::Json,
            _ if args.listing.frame.len() == 1 => Form::Path(HashMap::new()),
            _ => Form::Lines,
        };
        let out = BufWriter::new(io::stdout());
        Self {
            out,
            form,
            of_app: VecDeque::new(),
            printed: 0,
            failure: Ok(()),
            is_pipe_closed: false,
        }
    }

    fn print(&mut self, entry: Entry) {
        self.print_app_until(entry.time.unwrap_or(Epoch::MIN));
        self.write(&entry, "audit");
    }

    fn print_app_until(&mut self, time: Epoch) {
        while let Some(entry) = self.of_app.pop_front_if(|entry| entry.time <= Some(time)) {
            self.write(&entry, "app");
        }
    }

    fn write(&mut self, entry: &Entry, log: &str) {
        if self.failure.is_err() {
            return;
        }
        let json = || {
            let traced = serde_json::json!({
                "log": log, "line": entry.line, "frame_seq": entry.frame, "route": entry.route,
            });
            let record = entry.text.replace(char::is_control, " ");
            format!("{},\"record\":{record}}}", traced.to_string().trim_end_matches('}'))
        };
        let text = match &mut self.form {
            Form::Json if self.printed == 0 => format!("{JSON_START}\n{}", json()),
            Form::Json => format!(",\n{}", json()),
            Form::JsonLines => json() + "\n",
            Form::Lines => line(entry, log, |_, _| true),
            Form::Path(said) => line(entry, log, |key, value| {
                let before = said.insert((entry.run, key.into()), value.into());
                key == "hash32" || before.as_deref() != Some(value)
            }),
        };
        self.printed += 1;
        self.failure = self.out.write_all(text.as_bytes());
    }

    fn flush(&mut self) -> Result<()> {
        self.print_app_until(Epoch::MAX);
        let result = std::mem::replace(&mut self.failure, Ok(())).and_then(|()| self.out.flush());
        self.is_pipe_closed =
            result.as_ref().is_err_and(|error| error.kind() == ErrorKind::BrokenPipe);
        Ok(result?)
    }

    fn finish(&mut self) -> Result<()> {
        self.failure = match (&self.form, self.printed) {
            (Form::Json, 0) => writeln!(self.out, "{JSON_START}]}}"),
            (Form::Json, _) => writeln!(self.out, "\n]}}"),
            (_, 0) => writeln!(io::stderr(), "frameaudit: no record matches"),
            _ => Ok(()),
        };
        self.flush()
    }
}

const JSON_START: &str = r#"{"schema":1,"records":["#;

/// `LINE TIME SCOPE STAGE key=value...`, with the fields that are `shown`.
fn line(entry: &Entry, log: &str, mut shown: impl FnMut(&str, &str) -> bool) -> String {
    /// These are in the columns, or say nothing to a reader.
    const LEFT_OUT: [&str; 8] = ["ts", "tUs", "tMs", "layer", "scope", "stage", "head16", "tail16"];
    let time = entry.time.map_or_default(log::iso);
    let time = time.split_once('T').map_or("", |(_, time)| time.trim_end_matches('Z'));
    let scope = entry.scope.as_deref().unwrap_or(if log == "app" { "(app log)" } else { "" });
    let mut line = format!("{:6} {time:12} {scope:14} {:24}", entry.line, entry.stage);
    for (key, value) in entry.fields() {
        if !LEFT_OUT.contains(&&*key) && shown(&key, &value) {
            line += &format!(" {key}={value}");
        }
    }
    format!("{}\n", text::printable(line.trim_end()))
}
