//! Joins the logged frames of a run with its stored drawlists, and executes them in order.

use std::iter::Peekable;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::drawlist::archive::{ArchiveReader, StoredDrawlist};
use crate::drawlist::{Interpreter, RefusalKind, Rendering, hash32};
use crate::log::{Epoch, Fate, Frame, Run};
use crate::verification::Unverified;
use crate::{Location, Size};

/// A logged frame that has a time.
pub struct Submission<'a> {
    pub run_index: usize,
    pub pid: Option<i64>,
    pub frame: &'a Frame,
    /// Microseconds since the start of the recording.
    pub time: i64,
    /// The terminal's size at that time.
    pub size: Size,
}

impl Submission<'_> {
    pub fn get_location(&self) -> Location {
        Location { pid: self.pid, ..self.frame.id.at(self.frame.line) }
    }

    /// When the engine had written all of it, if the log says that it did.
    pub fn get_completion_time(&self) -> Option<i64> {
        let latency = self.frame.latency_us.filter(|_| self.frame.fate == Fate::Completed)?;
        Some(self.time.saturating_add_unsigned(latency))
    }
}

/// The frames that a run submitted, and the files that hold their drawlists.
pub struct Submissions<'a> {
    pub directory: &'a Path,
    dumps: &'a [PathBuf],
    /// In the order of their times.
    pub frames: Vec<Submission<'a>>,
    /// The indices in `frames` for each pid and `frameSeq`. A restarted backend counts from 1 again.
    indices: HashMap<(Option<i64>, i64), Vec<usize>>,
}

impl<'a> Submissions<'a> {
    /// `start` is the wall-clock time of the recording's start, and `sizes` are the terminal's.
    pub fn new(
        directory: &'a Path,
        dumps: &'a [PathBuf],
        runs: &'a [Run],
        start: Epoch,
        sizes: &[(Epoch, Size)],
    ) -> Self {
        let mut frames = Vec::new();
        for (run_index, run) in runs.iter().enumerate() {
            frames.extend(run.frames.iter().filter_map(|frame| {
                let time = frame.time?;
                let size_index =
                    sizes.partition_point(|(since, _)| *since <= time).checked_sub(1)?;
                let size = sizes[size_index].1;
                Some(Submission { run_index, pid: run.pid, frame, time: time - start, size })
            }));
        }
        frames.sort_by_key(|submission| submission.time);
        let mut indices = HashMap::<_, Vec<usize>>::default();
        for (index, Submission { pid, frame, .. }) in frames.iter().enumerate() {
            indices.entry((*pid, frame.id.seq)).or_default().push(index);
        }
        Self { directory, dumps, frames, indices }
    }

    pub fn open_archive(&self) -> ArchiveReader {
        ArchiveReader::open(self.directory, self.dumps)
    }

    /// Each frame that may have reached the engine, with the screen after it.
    pub fn execute(&self) -> Execution<'_> {
        let last_indices = (0..).zip(&self.frames).map(|(index, frame)| (frame.run_index, index));
        Execution {
            submissions: self,
            drawlists: self.open_archive().peekable(),
            next_index: 0,
            last_indices: last_indices.collect(),
            interpreters: HashMap::default(),
            repeatable: None,
        }
    }
}

#[derive(Clone)]
pub struct ExecutedFrame {
    /// In [`Submissions::frames`].
    pub index: usize,
    pub rendering: Rendering,
    /// Why `rendering` has unknown cells, if it has any.
    pub gap: Option<Unverified>,
    /// Why the engine must refuse its drawlist.
    pub refusal: Option<String>,
}

pub struct Execution<'a> {
    submissions: &'a Submissions<'a>,
    drawlists: Peekable<ArchiveReader>,
    next_index: usize,
    /// By run: the index of its last frame, and its interpreter with the cause of its last gap.
    last_indices: HashMap<usize, usize>,
    interpreters: HashMap<usize, (Interpreter, Unverified)>,
    /// The previous drawlist and its result, if it began by clearing the screen.
    repeatable: Option<(Vec<u8>, ExecutedFrame)>,
}

impl Execution<'_> {
    /// The stored bytes of the frame at `index`. Indices must not decrease from call to call.
    fn take_drawlist(&mut self, index: usize) -> Option<Vec<u8>> {
        loop {
            let &StoredDrawlist { pid, frame_seq, .. } = self.drawlists.peek()?;
            let indices = frame_seq.and_then(|seq| self.submissions.indices.get(&(pid, seq)));
            match indices.and_then(|indices| indices.iter().find(|&&other| other >= index)) {
                Some(&other) if other == index => return Some(self.drawlists.next()?.bytes),
                Some(_) => return None,
                None => _ = self.drawlists.next(),
            }
        }
    }

    /// The previous result, if the frame at `index` only repeats that frame, as most do.
    fn repeat_previous(&self, index: usize, bytes: Option<&[u8]>) -> Option<ExecutedFrame> {
        let (previous_bytes, previous) = self.repeatable.as_ref()?;
        let [old, new] = [previous.index, index].map(|index| {
            let Submission { run_index, size, frame, .. } = self.submissions.frames[index];
            (run_index, size, frame.hash)
        });
        (old == new && bytes == Some(previous_bytes))
            .then(|| ExecutedFrame { index, ..previous.clone() })
    }

    fn execute_frame(&mut self, index: usize, bytes: Option<Vec<u8>>) -> ExecutedFrame {
        let Submission { run_index, frame, size, .. } = self.submissions.frames[index];
        let (interpreter, gap) = self.interpreters.entry(run_index).or_insert_with(|| {
            let mut interpreter = Interpreter::new(size);
            if frame.id.seq > 1 {
                interpreter.skip_drawlist();
            }
            (interpreter, Unverified::MissingDrawlist)
        });
        if interpreter.get_size() != size {
            interpreter.resize(size);
            *gap = Unverified::Transition;
        }
        let bytes = bytes.filter(|bytes| frame.hash.is_none_or(|hash| hash == hash32(bytes)));
        let mut refusal = None;
        match bytes.as_ref().map(|bytes| interpreter.execute(bytes)) {
            Some(Ok(())) => {}
            // The engine learns of a resize late, and a newer one knows more opcodes.
            Some(Err(error))
                if error.kind != RefusalKind::Malformed && frame.fate != Fate::Failed =>
            {
                *gap = match error.kind {
                    RefusalKind::OutOfBounds => Unverified::OtherSize,
                    _ => Unverified::UnknownDrawlist,
                };
            }
            Some(Err(error)) => (*gap, refusal) = (Unverified::InvalidDrawlist, Some(error.reason)),
            None => {
                interpreter.skip_drawlist();
                *gap = Unverified::MissingDrawlist;
            }
        }
        let rendering = interpreter.render();
        let gap = rendering.has_unknown_cells.then_some(*gap);
        let executed = ExecutedFrame { index, rendering, gap, refusal };
        let is_repeatable = interpreter.has_cleared() && gap.is_none();
        self.repeatable = bytes.filter(|_| is_repeatable).map(|bytes| (bytes, executed.clone()));
        executed
    }
}

impl Iterator for Execution<'_> {
    type Item = ExecutedFrame;

    fn next(&mut self) -> Option<ExecutedFrame> {
        loop {
            let index = self.next_index;
            let submission = self.submissions.frames.get(index)?;
            self.next_index += 1;
            let bytes = self.take_drawlist(index);
            let executed = match submission.frame.fate {
                Fate::Coalesced | Fate::Lost => None,
                _ => self
                    .repeat_previous(index, bytes.as_deref())
                    .or_else(|| Some(self.execute_frame(index, bytes))),
            };
            if self.last_indices[&submission.run_index] == index {
                self.interpreters.remove(&submission.run_index);
            }
            if executed.is_some() {
                return executed;
            }
        }
    }
}
