//! Delivers a step's input as a terminal would, a piece at a time.

use std::time::{Duration, Instant};

use frameaudit_analyzers::Pos;
use frameaudit_analyzers::recording::{Event, Note, Settled};
use frameaudit_analyzers::screen::Match;
use frameaudit_analyzers::terminal::Mode;

use super::Pty;
use super::timeouts::Cause;
use crate::os::Signal;
use crate::scenario::input::mouse::{self, Gesture};
use crate::scenario::input::{Key, Modifiers, keyboard};
use crate::scenario::{Input, Spot, Typed};
use crate::target::Target;
use crate::target::recorder::EventRecorder;
use crate::target::{Result, fail_step, wait_until};

/// One step's input on its way.
pub struct Delivery<'a> {
    pub pty: &'a mut Pty,
    pub recorder: &'a mut EventRecorder,
    pub timeout: Duration,
}

impl Delivery<'_> {
    pub fn deliver(&mut self, input: &Input) -> Result<Settled> {
        match input {
            Input::Keys { keys, .. } => self
                .send_each(keys.iter().copied(), |this, key, _| this.send_key(key, Cause::Input)),
            Input::Type(typed) => self.send_text(typed, |this, text| {
                this.send_each(text.replace("\r\n", "\n").chars().map(Key::typing), Self::send_key)
            }),
            Input::Paste(typed) => self.send_text(typed, |this, text| {
                let bytes = keyboard::paste(text, this.recorder.terminal().modes());
                this.write(bytes.as_bytes(), Cause::Input)
            }),
            Input::Click { at, button, modifiers, count } => {
                let at = self.locate(at)?;
                // Two steps that click one cell are two clicks.
                if let Some((_, clicked)) = self.pty.last_click.filter(|(last, _)| *last == at) {
                    self.pty.idle(self.recorder, clicked + mouse::DOUBLE_CLICK_INTERVAL)?;
                }
                let click = [(Gesture::Press(*button), at), (Gesture::Release(*button), at)];
                let settled = self.send_gestures((0..*count).flat_map(|_| click), *modifiers);
                self.pty.last_click = Some((at, self.pty.last_settle_start));
                settled
            }
            Input::Drag { from, to, button, modifiers } => {
                self.check_position(*to)?;
                let path = mouse::path(*from, *to).map(|at| (Gesture::Drag(*button), at));
                let gestures = [(Gesture::Press(*button), *from)].into_iter().chain(path);
                self.send_gestures(gestures.chain([(Gesture::Release(*button), *to)]), *modifiers)
            }
            Input::Hover { at, modifiers } => {
                let at = self.locate(at)?;
                self.send_gestures([(Gesture::Hover, at)].into_iter(), *modifiers)
            }
            Input::Scroll { direction, count, .. }
                if let Some(arrows) = mouse::encode_alternate_scroll(
                    *direction,
                    self.recorder.terminal().modes(),
                ) =>
            {
                self.send_each(0..*count, |this, _, cause| this.write(arrows.as_bytes(), cause))
            }
            Input::Scroll { direction, at, modifiers, count } => {
                let size = self.recorder.terminal().size();
                let at = at.unwrap_or(Pos::new(size.cols / 2, size.rows / 2));
                let notch = mouse::list_wheel_gestures(*direction).map(|gesture| (gesture, at));
                self.send_gestures((0..*count).flat_map(|_| notch.clone()), *modifiers)
            }
            Input::Focus(_) if !self.recorder.terminal().modes().has(Mode::FocusEvents) => {
                fail_step("the app has not enabled focus events (mode 1004)")
            }
            Input::Focus(gained) => self.write(keyboard::focus(*gained).as_bytes(), Cause::Input),
            Input::Resize(size) => {
                self.recorder.record(&Event::Resize(*size))?;
                self.pty.connection.device.resize(*size)?;
                self.settle(Cause::Resize)
            }
            Input::Signal(name) => {
                let signal = Signal::from_name(&name.0)?;
                self.recorder.note(Note::Signal { number: signal.0 })?;
                self.pty.connection.send_signal(signal);
                self.settle(Cause::Input)
            }
        }
    }

    /// Sends each piece. All but the last are keystrokes, which the app need only take in.
    fn send_each<T>(
        &mut self,
        pieces: impl Iterator<Item = T>,
        send: impl Fn(&mut Self, T, Cause) -> Result<Settled>,
    ) -> Result<Settled> {
        let (mut pieces, mut settled) = (pieces.peekable(), Settled::Rest);
        while let Some(piece) = pieces.next() {
            if let Some(ending) = self.recorder.ending() {
                return fail_step(format!("the app {ending} before the whole input was sent"));
            }
            // To wait for each piece that is not read would take the bounded wait many times over.
            if settled == Settled::Unread {
                return fail_step(
                    "the app does not read its input; the rest of the step was not sent",
                );
            }
            settled = send(
                self,
                piece,
                if pieces.peek().is_some() { Cause::Keystroke } else { Cause::Input },
            )?;
        }
        Ok(settled)
    }

    fn send_text(
        &mut self,
        typed: &Typed,
        send: impl FnOnce(&mut Self, &str) -> Result<Settled>,
    ) -> Result<Settled> {
        self.pty.connection.pending_output.is_typing_secret = typed.is_secret();
        let settled = send(self, &typed.text()?);
        let flushed = self.pty.connection.flush_output(self.recorder);
        self.pty.connection.pending_output.is_typing_secret = false;
        flushed.and(settled)
    }

    fn send_key(&mut self, key: Key, cause: Cause) -> Result<Settled> {
        let release = |this: &mut Self| keyboard::release(key, this.recorder.terminal().modes());
        let terminal = self.recorder.terminal();
        let press = keyboard::press_in_terminal(key, terminal.modes(), terminal.get_profile().term);
        if release(self).is_none() {
            return self
                .write(press.as_bytes(), if press == "\x1b" { Cause::Escape } else { cause });
        }
        self.write(press.as_bytes(), if cause == Cause::Input { Cause::Press } else { cause })?;
        // The press may have ended the app, or made it drop the protocol.
        match release(self).filter(|_| self.recorder.ending().is_none()) {
            Some(release) => self.write(release.as_bytes(), cause),
            None => self.settle(cause),
        }
    }

    fn send_gestures(
        &mut self,
        gestures: impl Iterator<Item = (Gesture, Pos)>,
        modifiers: Modifiers,
    ) -> Result<Settled> {
        let mut gestures = gestures.enumerate().peekable();
        while let Some((index, (gesture, at))) = gestures.next() {
            self.check_position(at)?;
            let has_ended = self.recorder.ending().is_some();
            let modes = self.recorder.terminal().modes();
            if index > 0 && (has_ended || modes.mouse_tracking().is_none()) {
                // The press closed the app, or the part of it that takes the mouse.
                break;
            }
            let bytes = mouse::encode(gesture, at, modifiers, modes).or_else(fail_step)?;
            match gesture {
                _ if bytes.is_empty() => {}
                _ if gestures.peek().is_none() => return self.write(&bytes, Cause::Input),
                Gesture::Press(_) => _ = self.write(&bytes, Cause::Press)?,
                _ => _ = self.write(&bytes, Cause::Keystroke)?,
            }
        }
        self.settle(Cause::Input)
    }

    fn check_position(&mut self, at: Pos) -> Result<()> {
        let size = self.recorder.terminal().size();
        if size.contains(at) {
            Ok(())
        } else {
            fail_step(format!("cell {at} is outside the {size} screen"))
        }
    }

    /// The middle of the first match, once there is one.
    fn locate(&mut self, spot: &Spot) -> Result<Pos> {
        let locator = match spot {
            Spot::At(at) => return Ok(*at),
            Spot::Text(locator) => locator,
        };
        let mut center = Err(String::new());
        wait_until(self.pty, self.recorder, Instant::now() + self.timeout, |_, recorder| {
            center = locator.find_or_explain(&recorder.unblanked().screen()).and_then(|matches| {
                matches.iter().find_map(Match::get_center).ok_or("the match has no cell".to_owned())
            });
            Ok(center.is_ok())
        })?;
        center.or_else(fail_step)
    }

    fn write(&mut self, bytes: &[u8], cause: Cause) -> Result<Settled> {
        self.pty.connection.send_input(bytes, self.recorder)?;
        self.settle(cause)
    }

    fn settle(&mut self, cause: Cause) -> Result<Settled> {
        self.pty.settle(cause, self.recorder, self.timeout)
    }
}
