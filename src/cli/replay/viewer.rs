//! Where in the recording the viewer stands, and how keys move it.

use std::time::Duration;

use frameaudit_analyzers::screen::{CellSet, Screen};
use frameaudit_analyzers::{Finding, Location, Pos, Region, Size, text};

use super::keys::Operation;
use crate::render::reel::{FrameStore, Shot};
use crate::render::row_store::RowStore;

/// A finding's message takes at most this part of the terminal's rows.
const MESSAGE_SHARE: u16 = 4;
/// Playing cuts longer pauses to this.
const MAX_PAUSE: Duration = Duration::from_secs(1);

pub struct Viewer {
    pub reel: FrameStore,
    store: RowStore,
    pub findings: Vec<Finding>,
    index: usize,
    /// The finding that was stepped to, until the frame changes.
    pub finding: Option<usize>,
    pub terminal: Size,
    /// The recording's cell at the top left of the view.
    origin: Pos,
    pub marks_changed: bool,
    pub marks_rewritten: bool,
    pub shows_help: bool,
    pub is_playing: bool,
    /// The frame on show below its history rows, until the frame changes.
    pub history: Option<Screen>,
}

/// The frame on show, and what it did to its cells.
pub struct Marked {
    pub screen: Screen,
    pub changed: CellSet,
    pub rewritten: CellSet,
}

impl Viewer {
    /// The reel must have a shot at `index`.
    pub fn new(reel: FrameStore, store: RowStore, findings: Vec<Finding>, index: usize) -> Self {
        Self {
            reel,
            store,
            findings,
            index,
            finding: None,
            terminal: Size::default(),
            origin: Pos::default(),
            marks_changed: true,
            marks_rewritten: false,
            shows_help: false,
            is_playing: false,
            history: None,
        }
    }

    pub fn shot(&self) -> &Shot {
        &self.reel.shots[self.index]
    }

    pub fn get_size(&self) -> Size {
        self.history.as_ref().map_or(self.shot().size, Screen::size)
    }

    /// Shows `screen`, whose newest history rows are centred in the view.
    pub fn show_history(&mut self, screen: Screen) {
        self.origin.row = screen.history_row_count().saturating_sub(self.rows_above_status() / 2);
        (self.history, self.finding, self.is_playing) = (Some(screen), None, false);
    }

    pub fn marked(&self) -> Marked {
        let screen =
            self.history.clone().unwrap_or_else(|| self.reel.screen(self.index, &self.store));
        let mut touched = CellSet::new(screen.size());
        // All of a first frame is new, so marks would only hide it.
        let Some(before) = self.index.checked_sub(1).filter(|_| self.history.is_none()) else {
            return Marked { screen, changed: touched.clone(), rewritten: touched };
        };
        let changed = screen.diff(&self.reel.screen(before, &self.store));
        self.shot().touched.iter().for_each(|region| touched.insert_region(*region));
        Marked { rewritten: touched.without(&changed), screen, changed }
    }

    pub fn fit(&mut self, terminal: Size) {
        self.terminal = terminal;
        self.origin = self.view().first;
    }

    /// The lines of the finding that was stepped to.
    pub fn message(&self) -> Option<Vec<String>> {
        let (index, Size { cols, rows }) = (self.finding?, self.terminal);
        let Finding { rule, message, .. } = &self.findings[index];
        let words =
            format!("{}/{} {rule}: {}", index + 1, self.findings.len(), text::printable(message));
        let lines = textwrap::wrap(&words, usize::from(cols.saturating_sub(1))).into_iter();
        Some(lines.take(rows.div_ceil(MESSAGE_SHARE).into()).map(String::from).collect())
    }

    /// Below these come a line that says where we are, and then a finding or the keys.
    pub fn rows_above_status(&self) -> u16 {
        let below = 1 + self.message().map_or(1, |lines| lines.len() as u16);
        self.terminal.rows.saturating_sub(below).max(1)
    }

    /// The part of the recording that fits on the terminal.
    pub fn view(&self) -> Region {
        let whole = self.get_size();
        let cols = self.terminal.cols.min(whole.cols);
        let rows = self.rows_above_status().min(whole.rows);
        let first = Pos::new(
            self.origin.col.min(whole.cols - cols),
            self.origin.row.min(whole.rows - rows),
        );
        Region { first, last: Pos::new(first.col + cols - 1, first.row + rows - 1) }
    }

    /// While playing, how long the frame on show stays.
    pub fn pause_before_next(&self) -> Option<Duration> {
        let next = self.reel.shots.get(self.index + 1).filter(|_| self.is_playing)?;
        Some(Duration::from_micros(next.frame.time - self.shot().frame.time).min(MAX_PAUSE))
    }

    pub fn play_next(&mut self) {
        self.go_to(self.index + 1);
        self.is_playing = self.index + 1 < self.reel.shots.len();
    }

    pub fn act(&mut self, action: Operation) {
        let is_last = self.index + 1 == self.reel.shots.len();
        self.shows_help = action == Operation::Help && !self.shows_help;
        match action {
            Operation::Frames(count) => self.go_to(self.index.saturating_add_signed(count)),
            Operation::NextStep if !is_last => {
                self.go_to_step(self.reel.shots[self.index + 1].step)
            }
            Operation::PreviousStep if self.shot().step == 0 => self.go_to(0),
            Operation::PreviousStep => self.go_to_step(self.shot().step - 1),
            Operation::NextFinding => self.step_finding(1),
            Operation::PreviousFinding => self.step_finding(-1),
            Operation::Play if is_last => {
                self.go_to(0);
                self.is_playing = self.reel.shots.len() > 1;
            }
            Operation::Play => self.is_playing ^= true,
            Operation::Pan(right, down) => {
                let size = self.view().size();
                let moved = |from: u16, by: i16, length: u16| {
                    from.saturating_add_signed(by * length.div_ceil(4) as i16)
                };
                self.origin = Pos::new(
                    moved(self.origin.col, right, size.cols),
                    moved(self.origin.row, down, size.rows),
                );
            }
            Operation::SeekMarks => {
                let (view, changed) = (self.view(), self.marked().changed);
                let unseen = || changed.iter().filter(|&pos| !view.contains(pos));
                let is_ahead = |pos: &Pos| {
                    pos.row > view.last.row
                        || (pos.row >= view.first.row && pos.col > view.last.col)
                };
                if let Some(pos) = unseen().find(is_ahead).or_else(|| unseen().next()) {
                    self.bring_into_view(pos);
                }
            }
            Operation::MarkChanged => self.marks_changed ^= true,
            Operation::MarkRewritten => self.marks_rewritten ^= true,
            Operation::History => self.hide_history(),
            Operation::NextStep | Operation::Help | Operation::Quit => {}
        }
    }

    fn hide_history(&mut self) {
        if self.history.take().is_some() {
            self.origin.row = 0;
        }
    }

    fn go_to(&mut self, index: usize) {
        self.hide_history();
        self.index = index.min(self.reel.shots.len() - 1);
        (self.finding, self.is_playing) = (None, false);
    }

    fn go_to_step(&mut self, step: u32) {
        self.go_to(self.reel.locate(&Location::new(Some(step), None)).unwrap_or(0));
    }

    /// Goes round the findings in the order of the report.
    fn step_finding(&mut self, by: isize) {
        let count = self.findings.len() as isize;
        let from = self.finding.map_or(if by > 0 { -1 } else { 0 }, |index| index as isize);
        let Some(next) = (from + by).checked_rem_euclid(count) else { return };
        let at = self.findings[next as usize].at.clone();
        self.go_to(self.reel.locate(&at).unwrap_or(self.index));
        self.finding = Some(next as usize);
        if let Some(region) = at.region {
            self.bring_into_view(region.first);
        }
    }

    fn bring_into_view(&mut self, pos: Pos) {
        let view = self.view();
        let start = |at: u16, shown: std::ops::Range<u16>| match shown.contains(&at) {
            true => shown.start,
            false => at.saturating_sub(shown.len() as u16 / 4),
        };
        self.origin = Pos::new(start(pos.col, view.cols()), start(pos.row, view.rows()));
    }
}
