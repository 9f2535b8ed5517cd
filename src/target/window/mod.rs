//! An app in a window, on a virtual display of its own.
//!
//! A [`Server`] is the Xvfb, and a [`Desktop`] our connection to it, which shows the app's windows
//! and counts their frames. Input goes in through XTEST, and pixels come out as [`Captures`].

mod captures;
mod desktop;
mod devices;
mod frames;
mod grab;
mod input;
mod launch;
mod link;
mod output;
mod server;
mod settling;

use std::time::{Duration, Instant};

use anyhow::Context;
use frameaudit_analyzers::Pos;
use frameaudit_analyzers::pixels::evaluate_window;
use frameaudit_analyzers::recording::{Note, Settled};
use frameaudit_analyzers::snapshot::Capture;

use self::captures::Captures;
use self::desktop::Desktop;
use self::devices::Keyboard;
use self::input::Delivery;
pub use self::launch::with_variables;
use self::output::Output;
use self::server::Server;
use crate::os::cancel::Cancel;
use crate::os::{self, Interest, Process, Signal, Tree};
use crate::scenario::Input;
use crate::target::recorder::EventRecorder;
use crate::target::{Result, Target, fail_step};

/// Before a capture, an app in motion gets this long to finish a transition.
const LAST_MOTION: Duration = Duration::from_millis(250);
/// For an app to save its state when it is asked to end.
const GRACE: Duration = Duration::from_millis(500);

/// The app goes before the server, so that it does not die of losing its display.
pub struct Window {
    process: Process,
    /// None without the kernel's view.
    tree: Option<Tree>,
    desktop: Desktop,
    keyboard: Keyboard,
    output: Output,
    captures: Captures,
    cancel: Cancel,
    /// How it last settled.
    settled: Settled,
    last_look: Instant,
    /// The position and the end of the last `click` step.
    last_click: Option<(Pos, Instant)>,
    server: Server,
}

impl Window {
    fn is_blank(&mut self, recorder: &mut EventRecorder) -> Result<bool> {
        self.look(recorder)?;
        Ok(self.captures.image().is_some_and(|image| image.get_flat_color().is_some()))
    }

    /// Captures the pixels if they may have changed and are between frames. True if they have.
    fn look(&mut self, recorder: &mut EventRecorder) -> Result<bool> {
        if !self.can_look() {
            return Ok(false);
        }
        // Counted afterwards, since the pixels may be those of a frame that came meanwhile.
        let (pixels, drawn) = (self.desktop.capture()?, self.desktop.frames.begun());
        self.last_look = Instant::now();
        let has_changed = pixels.is_some_and(|pixels| self.captures.see(pixels, drawn));
        self.captures.sample(recorder)?;
        Ok(has_changed)
    }

    fn can_look(&self) -> bool {
        self.desktop.is_dirty && self.desktop.has_window() && self.desktop.frames.due().is_none()
    }

    /// Takes in what the display and the app have to say, waiting for it until `until` at most.
    fn exchange(&mut self, recorder: &mut EventRecorder, until: Instant) -> Result<()> {
        const LOST: &str = "the virtual display has gone";
        let drawn = self.desktop.frames.drawn();
        let has_news =
            self.desktop.take_events().context(LOST)? || self.desktop.frames.drawn() > drawn;
        let until = self.desktop.frames.due().map_or(until, |due| due.min(until));
        recorder.flush()?;
        let interests = [
            Interest::read(&self.desktop),
            Interest::read(&self.output.device),
            Interest::read(&self.cancel),
            Interest::read(&self.process).only_if(recorder.ending().is_none()),
        ];
        let [.., has_ended] = os::poll(interests, if has_news { Instant::now() } else { until })?;
        self.cancel.check()?;
        self.desktop.take_events().context(LOST)?;
        self.output.take(&recorder.secrets)?;
        if has_ended {
            self.output.flush(&recorder.secrets)?;
            self.captures.keep(recorder)?;
            recorder.note(Note::Said { text: self.output.last_lines() })?;
            recorder.note(Note::Exit(self.process.read_exit_status()))?;
        }
        Ok(())
    }

    /// Like [`exchange`](Self::exchange), and captures some of the frames.
    fn follow(&mut self, recorder: &mut EventRecorder, until: Instant) -> Result<()> {
        let next_look = self.last_look + captures::INTERVAL;
        let is_behind = self.can_look() || self.captures.has_sample();
        self.exchange(recorder, if is_behind { until.min(next_look) } else { until })?;
        if Instant::now() >= next_look && (is_behind || self.can_look()) {
            self.look(recorder)?;
            self.last_look = Instant::now();
            self.captures.sample(recorder)?;
        }
        Ok(())
    }
}

impl Target for Window {
    fn prepare(
        &mut self,
        input: Option<&Input>,
        recorder: &mut EventRecorder,
        _: Duration,
    ) -> Result<Settled> {
        self.exchange(recorder, Instant::now())?;
        match (input, self.settled) {
            (None, Settled::Animating) => self.settle(0, LAST_MOTION, recorder),
            (None, _) => self.settle(0, settling::TRANSITION, recorder),
            // What the app drew meanwhile is not to be taken for its answer to this input.
            (Some(_), settled) => {
                self.look(recorder)?;
                Ok(self.captures.keep(recorder).map(|()| settled)?)
            }
        }
    }

    fn send(
        &mut self,
        input: &Input,
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<Settled> {
        // It may be putting one window in place of another.
        let deadline = Instant::now() + timeout;
        while !self.desktop.has_window() && !matches!(input, Input::Signal(_)) {
            match recorder.ending() {
                Some(ending) => {
                    return fail_step(format!("the app {ending} before this step"));
                }
                None if Instant::now() >= deadline => {
                    return fail_step("the app has closed its window");
                }
                None => self.exchange(recorder, deadline)?,
            }
        }
        Delivery { window: self, recorder, timeout }.deliver(input)
    }

    fn poll_events(&mut self, recorder: &mut EventRecorder, until: Instant) -> Result<()> {
        self.follow(recorder, until)
    }

    fn frames(&self, _: &EventRecorder) -> u64 {
        self.desktop.frames.drawn()
    }

    fn wait_for_exit(&mut self, recorder: &mut EventRecorder, timeout: Duration) -> Result<()> {
        let deadline = Instant::now() + timeout.min(settling::MAX_WORK);
        self.exchange(recorder, Instant::now())?;
        while !self.desktop.has_window() && recorder.ending().is_none() && Instant::now() < deadline
        {
            self.exchange(recorder, deadline)?;
        }
        self.look(recorder).map(drop)
    }

    fn conclude(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        self.output.flush(&recorder.secrets)?;
        self.captures.keep(recorder)?;
        let extent = self.desktop.clipped_dialog.unwrap_or(self.desktop.main_size);
        let verdict = recorder.checks.verdict();
        for finding in evaluate_window(self.captures.always_flat, extent, self.desktop.size) {
            if !verdict.has(finding.rule) {
                recorder.note(Note::Found { finding: Box::new(finding) })?;
            }
        }
        Ok(())
    }

    fn detail(&mut self, recorder: &mut EventRecorder) -> String {
        // The step's own failure matters more than one to write the log.
        let _ = self.output.flush(&recorder.secrets);
        self.output.last_lines()
    }

    fn capture(&mut self, recorder: &mut EventRecorder) -> Result<Capture> {
        self.look(recorder)?;
        let capture = self.captures.image().map(Capture::Pixels);
        capture.map_or_else(|| fail_step("the window closed before its first capture"), Ok)
    }

    fn record_capture(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        Ok(self.captures.keep(recorder)?)
    }

    fn stop(&mut self) {
        if self.desktop.has_window() {
            Signal::TERM.send_to_group(self.process.pid());
            self.process.wait(GRACE);
        }
        self.process.kill();
        self.server.stop();
    }
}
