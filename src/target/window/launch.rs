//! From a command to a window with a first frame, or to the reason why there is none.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use frameaudit_analyzers::recording::{Manifest, Settled};

use super::Window;
use super::captures::Captures;
use super::desktop::Desktop;
use super::devices::Keyboard;
use super::output::Output;
use super::server::Server;
use super::settling::TRANSITION;
use crate::os::Process;
use crate::os::cancel::Cancel;
use crate::scenario::{LaunchConfig, Settle};
use crate::target::recorder::EventRecorder;
use crate::target::wait_until;

/// Software GL, X11 in each toolkit, and a log without colours.
const SET: [(&str, &str); 10] = [
    ("LIBGL_ALWAYS_SOFTWARE", "1"),
    ("__GLX_VENDOR_LIBRARY_NAME", "mesa"),
    ("XDG_SESSION_TYPE", "x11"),
    ("GDK_BACKEND", "x11"),
    ("QT_QPA_PLATFORM", "xcb"),
    ("SDL_VIDEODRIVER", "x11"),
    ("SDL_VIDEO_DRIVER", "x11"),
    ("XMODIFIERS", "@im=none"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];
/// What would lead the app to the user's desktop, or give it that desktop's scale.
const REMOVED: [&str; 10] = [
    "WAYLAND_DISPLAY",
    "WAYLAND_SOCKET",
    "DBUS_SESSION_BUS_ADDRESS",
    "GTK_IM_MODULE",
    "QT_IM_MODULE",
    "GDK_SCALE",
    "GDK_DPI_SCALE",
    "QT_SCALE_FACTOR",
    "QT_SCREEN_SCALE_FACTORS",
    "WINIT_X11_SCALE_FACTOR",
];

/// Adds a window's variables to the command and the manifest, but for those that the run names.
pub fn with_variables(
    mut command: Command,
    launch: &LaunchConfig,
    manifest: &mut Manifest,
) -> Command {
    if !launch.window {
        return command;
    }
    let is_free = |name: &str| {
        let varied = launch.variant.iter().map(|(name, _)| name);
        !launch.env.iter().map(|given| &given.name).chain(varied).any(|given| given == name)
    };
    for (name, value) in SET.into_iter().filter(|(name, _)| is_free(name)) {
        command.env(name, value);
        manifest.env.insert(name.into(), value.into());
        manifest.env_removed.retain(|removed| removed != name);
    }
    for name in REMOVED.into_iter().filter(|name| is_free(name) && std::env::var_os(name).is_some())
    {
        command.env_remove(name);
        manifest.env_removed.push(name.into());
    }
    command
}

impl Window {
    /// Returns once the app has drawn its window and settled.
    pub fn start(
        mut command: Command,
        launch: &LaunchConfig,
        cancel: &Cancel,
        timeout: Duration,
        recorder: &mut EventRecorder,
    ) -> Result<Self> {
        let server = Server::start(launch.size, cancel)?;
        let mut desktop = Desktop::new(&server, launch.size)?;
        let keyboard = Keyboard::new(&desktop)?;
        desktop.sync()?;
        server.admit(&mut command);
        let output = Output::attach(&mut command, &recorder.directory)?;
        let process = Process::spawn(command, None, None)?;
        let tree = process.open_tree(&output.device);
        let mut window = Self {
            tree: tree.filter(|_| launch.settle != Some(Settle::Quiet)),
            process,
            desktop,
            keyboard,
            output,
            captures: Captures::default(),
            cancel: cancel.clone(),
            settled: Settled::Rest,
            last_look: Instant::now(),
            last_click: None,
            server,
        };
        window.await_first_frame(timeout, recorder)?;
        // Many apps clear their window before they load what goes into it.
        wait_until(&mut window, recorder, Instant::now() + TRANSITION, |window, recorder| {
            Ok(!window.is_blank(recorder)?)
        })?;
        window.settle(0, TRANSITION, recorder)?;
        Ok(window)
    }

    /// A picture viewer has the server paint its window, and never draws.
    fn has_picture_as_background(&mut self) -> Result<bool> {
        let pixels = if self.can_look() { self.desktop.capture()? } else { None };
        let has_picture = pixels.is_some_and(|pixels| pixels.image().get_flat_color().is_none());
        self.desktop.is_dirty |= has_picture || self.desktop.frames.begun() > 0;
        Ok(has_picture)
    }

    fn await_first_frame(&mut self, timeout: Duration, recorder: &mut EventRecorder) -> Result<()> {
        let deadline = Instant::now() + timeout;
        while self.desktop.frames.drawn() == 0 && !self.has_picture_as_background()? {
            let lack = if self.desktop.has_window() {
                "drawing in its window"
            } else {
                "opening a window"
            };
            let cause = match recorder.ending() {
                Some(ending) => format!("the app {ending} without {lack}"),
                None if Instant::now() >= deadline => format!(
                    "the app ran for {} without {lack}; if it is slow to start, raise `--timeout`",
                    humantime::format_duration(timeout)
                ),
                None => {
                    self.exchange(recorder, deadline)?;
                    continue;
                }
            };
            self.output.flush(&recorder.secrets)?;
            bail!("{cause}{}", explanation(&self.output.last_lines()));
        }
        Ok(())
    }
}

fn explanation(last_lines: &str) -> String {
    if last_lines.is_empty() {
        return ". It printed nothing".into();
    }
    let advice = if last_lines.lines().any(tells_of_missing_gl) {
        ". It got no OpenGL: install Mesa's software renderer (Debian, Ubuntu: `libgl1 \
         libglx-mesa0 libgl1-mesa-dri`)"
    } else {
        ""
    };
    format!("{advice}. Its output ends:\n{last_lines}")
}

fn tells_of_missing_gl(line: &str) -> bool {
    let line = line.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    has(&["glx", "opengl", "libgl.", "libgl ", "egl:", "libegl", "swrast"])
        && has(&["fail", "error", "cannot", "could not", "couldn't", "unable", "no "])
}
