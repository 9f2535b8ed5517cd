//! Delivers a step's input so that an app that looks at its keys once a frame sees all of it.

use std::time::{Duration, Instant};

use frameaudit_analyzers::recording::{Event, Note, Settled};
use frameaudit_analyzers::{Pos, Size};

use super::Window;
use super::devices::Move;
use super::settling::TRANSITION;
use crate::scenario::input::mouse;
use crate::scenario::input::{Key, Modifiers};
use crate::scenario::{Input, Spot};
use crate::target::Target;
use crate::target::recorder::EventRecorder;
use crate::target::{Result, fail_step};

/// An app that was in motion before the step will not be still after it.
const MOTION_GOES_ON: Duration = Duration::from_millis(30);

/// In pixels. GTK, Qt and Tk join clicks up to 5 apart, and SDL up to 32.
const DOUBLE_CLICK_DISTANCE: u16 = 32;

/// One step's input on its way.
pub struct Delivery<'a> {
    pub window: &'a mut Window,
    pub recorder: &'a mut EventRecorder,
    pub timeout: Duration,
}

impl Delivery<'_> {
    pub fn deliver(&mut self, input: &Input) -> Result<Settled> {
        match input {
            Input::Keys { keys, hold } => {
                let mut settled = Settled::Rest;
                for &key in keys {
                    self.record(key)?;
                    self.key(key, hold.unwrap_or_default())?;
                    settled = self.settle()?;
                }
                return Ok(settled);
            }
            Input::Type(typed) if typed.is_secret() => {
                self.record("*")?;
                self.window.output.mute(true, &self.recorder.secrets)?;
                let settled = self.text(&typed.text()?).and_then(|()| self.settle());
                self.window.output.mute(false, &self.recorder.secrets)?;
                return settled;
            }
            Input::Type(typed) => {
                self.record(typed.text()?)?;
                self.text(&typed.text()?)?;
            }
            Input::Click { at: Spot::At(at), button, modifiers, count } => {
                let is_near = |last: Pos| {
                    last.col.abs_diff(at.col).max(last.row.abs_diff(at.row))
                        <= DOUBLE_CLICK_DISTANCE
                };
                if let Some((_, clicked)) =
                    self.window.last_click.filter(|(last, _)| is_near(*last))
                {
                    self.window.idle(self.recorder, clicked + mouse::DOUBLE_CLICK_INTERVAL)?;
                }
                let click = [true, false].map(|is_down| vec![Move::button(*button, is_down)]);
                self.mouse(*at, *modifiers, (0..*count).flat_map(|_| click.clone()))?;
                self.window.last_click = Some((*at, Instant::now()));
            }
            Input::Drag { from, to, button, modifiers } => {
                within(*to, self.window.desktop.size, "display")?;
                let [press, release] = [true, false].map(|is_down| Move::button(*button, is_down));
                let moves = [press].into_iter().chain(mouse::path(*from, *to).map(Move::To));
                self.mouse(*from, *modifiers, moves.chain([release]).map(|step| vec![step]))?;
            }
            Input::Hover { at: Spot::At(at), modifiers } => {
                self.mouse(*at, *modifiers, [].into_iter())?
            }
            Input::Scroll { direction, at, modifiers, count } => {
                let Size { cols, rows } = self.window.desktop.extent()?;
                let at = at.unwrap_or(Pos::new(cols / 2, rows / 2));
                self.mouse(at, *modifiers, (0..*count).map(|_| Move::wheel(*direction).into()))?;
            }
            Input::Resize(size) => {
                let display = self.window.desktop.size;
                if self.window.desktop.on_screen(*size) != *size {
                    return fail_step(format!("the display is only {display}; raise `--size`"));
                }
                self.record(format_args!("resize {size}"))?;
                self.window.desktop.resize(*size)?;
                self.make(&[])?;
            }
            Input::Signal(name) => {
                let signal = crate::os::Signal::from_name(&name.0)?;
                self.recorder.note(Note::Signal { number: signal.0 })?;
                signal.send_to_group(self.window.process.pid());
            }
            Input::Click { .. } | Input::Hover { .. } | Input::Paste(_) | Input::Focus(_) => {
                return fail_step("this step is for terminals only");
            }
        }
        self.settle()
    }

    fn record(&mut self, input: impl ToString) -> Result<()> {
        Ok(self.recorder.record(&Event::Input(input.to_string().into_bytes().into()))?)
    }

    fn make(&mut self, moves: &[Move]) -> Result<()> {
        self.window.make(moves, self.recorder, self.timeout)
    }

    /// One frame more than the input needed, for an app that draws before it updates.
    fn settle(&mut self) -> Result<Settled> {
        let is_moving = self.window.settled == Settled::Animating;
        self.window.settle(1, if is_moving { MOTION_GOES_ON } else { TRANSITION }, self.recorder)
    }

    fn text(&mut self, text: &str) -> Result<()> {
        let text = text.replace("\r\n", "\n");
        text.chars().try_for_each(|c| self.key(Key::typing(c), Duration::ZERO))
    }

    fn key(&mut self, key: Key, hold: Duration) -> Result<()> {
        if let Some(ending) = self.recorder.ending() {
            return fail_step(format!("the app {ending} before it had all of this input"));
        }
        let chord = self.window.keyboard.chord(key, &self.window.desktop)?;
        let until = Instant::now() + hold;
        self.holding(&chord, &[], |this| {
            crate::target::Target::idle(this.window, this.recorder, until)
        })
    }

    /// The pointer arrives a frame before the first stage, so that the app knows what is under it.
    fn mouse(
        &mut self,
        at: Pos,
        modifiers: Modifiers,
        mut stages: impl Iterator<Item = Vec<Move>>,
    ) -> Result<()> {
        within(at, self.window.desktop.extent()?, "window")?;
        self.record(format_args!("mouse {at}"))?;
        let keys = self.window.keyboard.modifiers(modifiers, &self.window.desktop)?;
        self.holding(&keys, &[Move::To(at)], |this| stages.try_for_each(|moves| this.make(&moves)))
    }

    /// Presses the keys along with `also`, and releases them whatever comes of `meanwhile`.
    fn holding(
        &mut self,
        keys: &[u8],
        also: &[Move],
        meanwhile: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let presses = keys.iter().map(|&code| Move::Key(code, true)).chain(also.iter().copied());
        let releases: Vec<_> = keys.iter().rev().map(|&code| Move::Key(code, false)).collect();
        match self.make(&Vec::from_iter(presses)).and_then(|()| meanwhile(self)) {
            Ok(()) if releases.is_empty() => Ok(()),
            Ok(()) => self.make(&releases),
            Err(error) => {
                let buttons = (1..=3).map(|number| Move::Button(number, false));
                buttons.chain(releases).try_for_each(|step| step.make(&self.window.desktop))?;
                Err(error)
            }
        }
    }
}

fn within(at: Pos, size: Size, name: &str) -> Result<()> {
    if size.contains(at) { Ok(()) } else { fail_step(format!("{at} is outside the {size} {name}")) }
}
