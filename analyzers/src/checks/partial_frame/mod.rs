//! A terminal can present a blank or half-drawn state between two complete screens.

mod blank_rows;
mod split_update;
#[cfg(test)]
mod tests;

use self::blank_rows::find_blank_rows;
use self::split_update::UpdateExtent;
use super::{Check, flicker};
use crate::recording::{Event, Micros, Note};
use crate::screen::{CellSet, Screen};
use crate::terminal::{Emulator, Mode, Notice};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Location, Pos, Region, Repeated, Rule, Verdict};

/// A screen with less text is a splash or a prompt, whose absence is no flash.
const MIN_SCREEN_CELLS: usize = 40;
/// One row that is cleared and drawn again is a status line.
const MIN_BLOCK_ROWS: usize = 2;
const MIN_BLOCK_CELLS: usize = 20;
/// Text that stays away for longer was hidden on purpose.
const MAX_BLOCK_GAP: Micros = 100_000;
/// A state within one burst is presented less often than a frame is, so it must be larger.
const MIN_ERASED_ROWS: usize = 3;
const MIN_ERASED_CELLS: usize = 40;
/// A PTY can deliver one write in parts of this size, with a delay between them on a loaded machine.
const MIN_SPLIT_BYTES: u64 = 2048;
/// Apps debounce a resize by up to a second, and then draw from scratch.
const RESIZE_DEBOUNCE: Micros = 1_100_000;

/// Rows that lost their text, and the screen that had it.
struct ErasedRows {
    before: Screen,
    rows: Vec<u16>,
    time: Micros,
    location: Location,
}

impl ErasedRows {
    /// The cells in which `screen` has the erased glyph again, if they are half of all and at
    /// least `min_cells`. With fewer, the rows were cleared for other content.
    fn find_restored_cells(&self, screen: &Screen, min_cells: usize) -> Option<CellSet> {
        let mut restored = CellSet::new(screen.size());
        let mut text_cell_count = 0;
        for &row in &self.rows {
            let pairs = (0..).zip(self.before.row(row).iter().zip(screen.row(row)));
            for (col, (old, new)) in pairs.filter(|(_, (old, _))| !old.glyph.is_blank()) {
                text_cell_count += 1;
                // To change the background, as a new theme does, an app must erase.
                if new.glyph == old.glyph && new.style.bg == old.style.bg {
                    restored.insert(Pos { col, row });
                }
            }
        }
        let count = restored.len();
        (count >= min_cells && count * 2 >= text_cell_count).then_some(restored)
    }
}

struct BlankScreen {
    finding: Finding,
    has_step_ended: bool,
}

/// What `frame_ending` read from the previous screen, for `frame`.
#[derive(Default)]
struct PendingFrame {
    intermediate: Option<ErasedRows>,
    last: Option<ErasedRows>,
    extent: Option<UpdateExtent>,
}

#[derive(Default)]
pub struct PartialFrame {
    /// The end of the debounce after a resize or a signal, unless input has followed.
    exempt_until: Micros,
    /// The app has sent a picture since the last input, so a screen without text is not empty.
    has_image: bool,
    /// When the open synchronized update began.
    update_start: Option<Micros>,
    pending: PendingFrame,
    blank_screen: Option<BlankScreen>,
    blank_block: Option<ErasedRows>,
    /// `blank_block` is the rest of a large redraw that erased first and arrived in parts.
    is_mid_redraw: bool,
    previous_update: Option<(UpdateExtent, Micros, Location)>,
    blank_screens: Repeated,
    blank_blocks: Repeated,
    early_erases: Repeated,
    split_updates: Repeated,
}

fn build_finding(message: String, location: Location, region: Option<Region>) -> Finding {
    Finding::new(Rule::PartialFrame, message).at(location).region(region).blame(Layer::Renderer)
}

/// Whether the screen has no text and one background.
fn is_uniform(screen: &Screen) -> bool {
    let first = screen.cell(Pos::default());
    first.glyph.is_blank() && screen.cells().all(|(_, cell)| cell == first)
}

impl PartialFrame {
    fn confirm_blank_screen(&mut self) {
        if let Some(BlankScreen { finding, .. }) = self.blank_screen.take() {
            self.blank_screens.hit(|| finding);
        }
    }

    /// Starts to follow the rows that a frame left blank, as a blank screen or a blank block.
    fn track_erased_rows(&mut self, erased: ErasedRows, terminal: &Emulator) {
        let screen = terminal.screen();
        if terminal.modes().has(Mode::AlternateScreen)
            && !self.has_image
            && is_uniform(screen)
            && let count @ MIN_SCREEN_CELLS.. = erased.before.count_text_cells()
        {
            let message = format!(
                "the whole screen went blank, from {count} cells of text to none; keep the old \
                 frame until the next is ready, and send the erase and the new text in one \
                 synchronized update (mode 2026)"
            );
            let finding =
                build_finding(message, erased.location, Some(Region::whole(screen.size())));
            self.blank_screen = Some(BlankScreen { finding, has_step_ended: false });
            self.blank_block = None;
        } else if erased.rows.len() >= MIN_BLOCK_ROWS {
            self.blank_block = Some(erased);
        }
    }

    fn evaluate_blank_block(&mut self, frame: &Frame, screen: &Screen) {
        self.blank_block.take_if(|erased| frame.time > erased.time + MAX_BLOCK_GAP);
        if let Some(erased) = &self.blank_block
            && let Some(restored) = erased.find_restored_cells(screen, MIN_BLOCK_CELLS)
        {
            let findings =
                if self.is_mid_redraw { &mut self.early_erases } else { &mut self.blank_blocks };
            findings.hit(|| {
                let message = format!(
                    "{} rows flashed: they were blank for {} ms, and then {} of their characters \
                     returned ({}); overwrite the rows in place, or send the erase and the new \
                     text in one synchronized update (mode 2026)",
                    erased.rows.len(),
                    frame.time.saturating_sub(erased.time) / 1000,
                    restored.len(),
                    screen.quote_text(&restored),
                );
                build_finding(message, erased.location.clone(), restored.bounds())
            });
            self.blank_block = None;
        }
    }

    fn evaluate_early_erase(&mut self, mut erased: ErasedRows, terminal: &Emulator) {
        let screen = terminal.screen();
        let row_count = erased.rows.len();
        // A row that stays blank is in its final state.
        let has_text = |row: &&u16| screen.row(**row).iter().any(|cell| !cell.glyph.is_blank());
        if erased.rows.iter().filter(has_text).count() >= MIN_ERASED_ROWS
            && let Some(restored) = erased.find_restored_cells(screen, MIN_ERASED_CELLS)
            && flicker::find_flickering_cells(
                &erased.before,
                &terminal.committed().0.blanked,
                terminal,
            )
            .is_none()
        {
            self.early_erases.hit(|| {
                let message = format!(
                    "{row_count} rows can flash: all were erased before the first was drawn \
                     again, outside a synchronized update, and {} of their characters returned \
                     unchanged; overwrite each row and end it with `CSI K`, or bracket the frame \
                     with mode 2026",
                    restored.len(),
                );
                build_finding(message, std::mem::take(&mut erased.location), restored.bounds())
            });
        }
    }

    fn evaluate_update(
        &mut self,
        extent: Option<UpdateExtent>,
        frame: &Frame,
        now: &PlaybackState,
    ) {
        let current = extent.map(|extent| (extent, frame.time, now.location()));
        if let Some((first, end, location)) = std::mem::replace(&mut self.previous_update, current)
            && let (Some(second), Some(start)) = (extent, self.update_start)
            && second.continues(&first, start.saturating_sub(end))
        {
            self.split_updates.hit(|| {
                let message = format!(
                    "one redraw came as two synchronized updates, so the terminal shows the new \
                     frame down to row {} and the old one below it; begin mode 2026 once before \
                     the frame's first write, and end it after the last",
                    first.region.last.row + 1,
                );
                build_finding(message, location, Some(first.region.join(second.region)))
            });
        }
    }
}

impl Observer for PartialFrame {
    fn event(&mut self, event: &Event, now: &PlaybackState, _: &Emulator) {
        match event {
            Event::Input(_) | Event::Resize(_) | Event::Note(Note::Signal { .. }) => {
                if self.blank_screen.as_ref().is_some_and(|blank| blank.has_step_ended) {
                    self.confirm_blank_screen();
                }
                (self.blank_block, self.previous_update, self.has_image) = (None, None, false);
                self.exempt_until = match event {
                    Event::Input(_) => 0,
                    _ => now.time + RESIZE_DEBOUNCE,
                };
            }
            Event::Note(Note::StepEnd(_)) => {
                self.blank_screen.iter_mut().for_each(|blank| blank.has_step_ended = true)
            }
            // Clearing the screen is a common first step of quitting.
            Event::Note(Note::Exit(_)) if !now.is_stopped => self.blank_screen = None,
            _ => {}
        }
    }

    fn notice(&mut self, notice: &Notice, now: &PlaybackState, _: &Emulator) {
        match notice {
            Notice::UpdateBegan => self.update_start = Some(now.time),
            Notice::UpdateEnded => self.update_start = None,
            Notice::Image => (self.has_image, self.blank_screen) = (true, None),
            _ => {}
        }
    }

    fn frame_ending(&mut self, now: &PlaybackState, terminal: &Emulator) {
        if now.fresh || now.last_output < self.exempt_until {
            (self.blank_block, self.previous_update) = (None, None);
            return;
        }
        let (before, damage) = (terminal.screen(), terminal.pending());
        let blank = find_blank_rows(before, damage.operations.as_slice());
        // Keeping a screen costs a copy of each row that then changes.
        let keep_rows = |rows| ErasedRows {
            before: before.clone(),
            rows,
            time: now.last_output,
            location: now.location_in_frame(),
        };
        let is_synchronized = self.update_start.is_some();
        let has_early_erase =
            !is_synchronized && !damage.moved && blank.intermediate.len() >= MIN_ERASED_ROWS;
        self.pending = PendingFrame {
            intermediate: has_early_erase.then(|| keep_rows(blank.intermediate)),
            last: (!damage.moved && !blank.last.is_empty()).then(|| keep_rows(blank.last)),
            extent: is_synchronized.then(|| UpdateExtent::measure(damage, before)).flatten(),
        };
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let PendingFrame { intermediate, last, extent } = std::mem::take(&mut self.pending);
        let (screen, (damage, _)) = (terminal.screen(), terminal.committed());
        if !terminal.modes().has(Mode::AlternateScreen) {
            self.blank_screen = None;
        } else if self.blank_screen.is_some() && !is_uniform(screen) {
            self.confirm_blank_screen();
        }
        if damage.is_empty() {
            return;
        }
        self.evaluate_blank_block(frame, screen);
        self.evaluate_update(extent, frame, now);
        let is_mid_redraw = intermediate.is_some() && frame.bytes >= MIN_SPLIT_BYTES;
        if let Some(erased) = intermediate {
            self.evaluate_early_erase(erased, terminal);
        }
        if let Some(erased) = last {
            self.is_mid_redraw = is_mid_redraw;
            self.track_erased_rows(erased, terminal);
        }
    }
}

impl Check for PartialFrame {
    fn report(&self, verdict: &mut Verdict) {
        let mut blank_screens = self.blank_screens.clone();
        if let Some(BlankScreen { finding, has_step_ended: true }) = &self.blank_screen {
            blank_screens.hit(|| finding.clone());
        }
        for findings in [&blank_screens, &self.blank_blocks, &self.split_updates] {
            findings.report(verdict);
        }
        // `flicker`, which reports first, is the same fault with the same remedy.
        if !verdict.has(Rule::Flicker) {
            self.early_erases.report(verdict);
        }
    }
}
