//! Reads the probes of a recording: each screen, its repaints, and the writes behind its cells.

use super::evaluation::Outcome;
use crate::recording::{Event, ExitStatus, Note};
use crate::screen::{Cell, CellSet, Screen};
use crate::terminal::{Emulator, Mode, Write};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Pos, Region};

const ENTER: [&[u8]; 3] = [b"\r", b"\n", b"\x1b[13u"];

/// The screen after a return to the first width.
pub struct Repaint {
    pub screen: Screen,
    /// The cells that the app wrote or erased for it.
    pub painted: CellSet,
    /// On the main screen, the first painted row. The rows above it are history.
    pub live_area_top: Option<u16>,
}

impl Repaint {
    fn new(screen: Screen, painted: CellSet, is_main_screen: bool) -> Self {
        let has_text = || painted.iter().any(|pos| !screen.cell(pos).glyph.is_blank());
        let top = painted
            .bounds()
            .filter(|_| is_main_screen && has_text())
            .map(|bounds| bounds.first.row);
        Self { screen, painted, live_area_top: top }
    }

    /// Whether it painted all that `screen` shows from row `top` down.
    pub fn covers_from(&self, top: u16, screen: &Screen) -> bool {
        screen
            .cells()
            .all(|(pos, cell)| pos.row < top || cell.is_empty() || self.painted.contains(pos))
    }

    pub fn covers_live_area(&self, screen: &Screen) -> bool {
        self.live_area_top.is_some_and(|top| self.covers_from(top, screen))
    }

    /// The live area, moved down by `offset` rows onto `before`. None if it does not fit.
    fn move_live_area(&self, offset: i16, before: &Screen) -> Option<Self> {
        let size = before.size();
        let is_empty = |row| self.screen.row(row).iter().all(Cell::is_empty);
        // A move down uses up the lowest empty rows. A toolbar below them stays at the bottom.
        let gap_length = offset.max(0).cast_unsigned();
        let gap = (self.live_area_top?..=size.rows.checked_sub(gap_length)?)
            .map(|start| start..start + gap_length)
            .rfind(|gap| gap.clone().all(is_empty))?;
        let move_row =
            |row: u16| if row < gap.start { row.checked_add_signed(offset) } else { Some(row) };
        let (mut screen, mut painted) = (before.clone(), CellSet::new(size));
        for pos in self.painted.iter().filter(|pos| !gap.contains(&pos.row)) {
            let row = move_row(pos.row)?;
            screen.row_mut(row)[usize::from(pos.col)] = self.screen.cell(pos).clone();
            painted.insert(Pos { row, ..pos });
        }
        screen.cursor = self.screen.cursor;
        if let Some(cursor) = &mut screen.cursor {
            cursor.pos.row = cursor.pos.row.checked_add_signed(offset)?;
        }
        Some(Self::new(screen, painted, true))
    }

    /// A resize can move an inline app's live area, by reflow or by scrolling. The cursor moves with
    /// it, by `-offset` rows, unless the app leaves the cursor wherever it last wrote.
    fn align(self, offset: i16, before: &Screen) -> Self {
        if offset == 0 || self.live_area_top.is_none() || self.screen.size() != before.size() {
            return self;
        }
        let count_differences = |repaint: &Self| {
            before.diff(&repaint.screen).iter().filter(|&pos| repaint.painted.contains(pos)).count()
        };
        let moved = self.move_live_area(offset, before);
        moved.filter(|moved| count_differences(moved) < count_differences(&self)).unwrap_or(self)
    }
}

/// One probe, as a recording shows it.
pub struct Probe {
    pub step: u32,
    pub before: Screen,
    /// The screen before the step's input.
    pub before_input: Option<Screen>,
    /// The row of the cursor on `before`, whether visible or not.
    cursor_row: u16,
    /// Each span of cells that one write produced, by its first cell, in reading order.
    writes: Vec<(Pos, Write)>,
    /// Rows that changed by themselves between the step's end and the probe.
    pub animated: CellSet,
    pub repaints: Vec<Repaint>,
    /// The serial number of the last write before the step's input.
    pub serial_before_step: u64,
    /// The row on which the step pressed Enter.
    pub enter_row: Option<u16>,
    /// How the app ended, if it did so during the probe.
    pub ending: Option<ExitStatus>,
}

impl Probe {
    pub fn get_write(&self, pos: Pos) -> &Write {
        let is_at_or_before = |(start, _): &(Pos, _)| (start.row, start.col) <= (pos.row, pos.col);
        &self.writes[self.writes.partition_point(is_at_or_before) - 1].1
    }

    /// The rows of the screen and of its repaint that hold `cells`, if there are any.
    pub fn format_rows(&self, cells: CellSet) -> Option<String> {
        (!cells.is_empty()).then(|| self.build_difference(cells).to_string())
    }
}

fn collect_writes(terminal: &Emulator) -> Vec<(Pos, Write)> {
    let mut writes: Vec<(Pos, Write)> = Vec::new();
    for pos in Region::whole(terminal.size()).cells() {
        let write = terminal.last_write(pos);
        if writes.last().is_none_or(|(_, previous)| previous != write) {
            writes.push((pos, write.clone()));
        }
    }
    writes
}

/// The reason, the step and the differing rows.
pub type InconclusiveProbe = (&'static str, u32, Option<String>);

#[derive(Default)]
pub struct ProbeReader {
    /// The suspects and the last probe. The others are dropped, since each holds four screens.
    pub probes: Vec<Probe>,
    /// The inconclusive ones of the dropped probes.
    pub inconclusive: Vec<InconclusiveProbe>,
    is_probing: bool,
    /// The serial number of the last write before the terminal was made wider.
    widened_at: Option<u64>,
    /// The same, before it returned to its width.
    narrowed_at: u64,
    serial_before_step: u64,
    before_input: Option<Screen>,
    enter_row: Option<u16>,
    animated: Option<CellSet>,
    /// A `wait` ended in mid-frame, and that frame is no animation.
    is_awaited: bool,
    /// The recording has the app's exit or its stop, so it is not truncated.
    pub is_complete: bool,
}

impl ProbeReader {
    fn drop_last_probe_unless_suspect(&mut self) {
        let Some(probe) = self.probes.pop() else { return };
        match probe.evaluate() {
            Outcome::Clean => {}
            Outcome::Inconclusive(reason, cells) => {
                let rows = cells.and_then(|cells| probe.format_rows(cells));
                self.inconclusive.push((reason, probe.step, rows));
            }
            Outcome::Suspect(_) => self.probes.push(probe),
        }
    }

    fn take_repaint(&mut self, terminal: &Emulator) {
        let (Some(widened_at), Some(probe)) = (self.widened_at.take(), self.probes.last_mut())
        else {
            return;
        };
        let is_main_screen = !terminal.modes().has(Mode::AlternateScreen);
        let read_repaint = |serial| {
            let (size, screen) = (terminal.size(), terminal.screen().clone());
            let mut painted = CellSet::new(size);
            painted.extend(
                Region::whole(size).cells().filter(|&pos| terminal.last_write(pos).serial > serial),
            );
            Repaint::new(screen, painted, is_main_screen)
        };
        // If an inline app draws its whole live area at each width, a copy of the wider one may
        // remain above it. That copy is no repaint of the history that it displaced.
        let repaint = Some(read_repaint(self.narrowed_at))
            .filter(|last| last.covers_live_area(&last.screen))
            .unwrap_or_else(|| read_repaint(widened_at));
        let offset = probe.cursor_row.cast_signed() - terminal.position().row.cast_signed();
        probe.repaints.push(repaint.align(offset, &probe.before));
    }
}

impl Observer for ProbeReader {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Step(step) if step.is_input() => {
                (self.serial_before_step, self.animated) = (terminal.write_serial(), None);
                (self.enter_row, self.before_input) = (None, Some(terminal.screen().clone()));
            }
            Event::Input(bytes) if ENTER.iter().any(|key| bytes.starts_with(key)) => {
                self.enter_row = terminal.visible_cursor().map(|cursor| cursor.pos.row)
            }
            Event::Note(Note::StepEnd(_)) => {
                self.animated = Some(CellSet::new(terminal.size()));
                self.is_awaited = !terminal.pending().is_empty();
            }
            Event::Note(Note::ProbeStart) => {
                let size = terminal.size();
                self.drop_last_probe_unless_suspect();
                self.is_probing = true;
                self.probes.push(Probe {
                    step: now.step,
                    before: terminal.screen().clone(),
                    before_input: self.before_input.clone(),
                    cursor_row: terminal.position().row,
                    writes: collect_writes(terminal),
                    animated: self.animated.take().unwrap_or_else(|| CellSet::new(size)),
                    repaints: Vec::new(),
                    serial_before_step: self.serial_before_step,
                    enter_row: self.enter_row,
                    ending: None,
                });
            }
            Event::Resize(size) if self.is_probing && size.cols > terminal.size().cols => {
                self.take_repaint(terminal);
                self.widened_at = Some(terminal.write_serial());
            }
            Event::Resize(_) => self.narrowed_at = terminal.write_serial(),
            Event::Note(Note::ProbeEnd) => {
                self.take_repaint(terminal);
                self.is_probing = false;
            }
            Event::Note(Note::Exit(ending)) => {
                self.is_complete = true;
                if let Some(probe) = self.probes.last_mut().filter(|_| self.is_probing) {
                    probe.ending = Some(ending.clone());
                }
            }
            Event::Note(Note::Stop) => self.is_complete = true,
            _ => {}
        }
    }

    fn frame(&mut self, _: &Frame, _: &PlaybackState, terminal: &Emulator) {
        if !std::mem::take(&mut self.is_awaited)
            && let Some(animated) = &mut self.animated
        {
            animated.add(terminal.committed().1);
        }
    }
}
