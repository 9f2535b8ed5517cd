//! An Xvfb that only one run can use.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use frameaudit_analyzers::{Size, text};
use tempfile::NamedTempFile;

use super::link::{Bounded, Link, MAX_WAIT};
use crate::os::cancel::Cancel;
use crate::os::{self, Interest, Process, UnixStream};

const PACKAGES: &str =
    "`xvfb` (Debian, Ubuntu), `xorg-x11-server-Xvfb` (Fedora) or `xorg-server-xvfb` (Arch)";
const SCHEME: &[u8] = b"MIT-MAGIC-COOKIE-1";
/// Left to choose, Xvfb begins at :0, and replaces the socket of a desktop that it cannot see from
/// a container. Desktops, SSH and `xvfb-run` all use numbers below this.
const FIRST_DISPLAY: u16 = 1000;
const DISPLAYS: u16 = 50_000;
/// Another server may take a number between the check and Xvfb's start.
const ATTEMPTS: usize = 3;

pub struct Server {
    process: Process,
    number: u16,
    cookie: [u8; 16],
    authority: NamedTempFile,
    is_stopped: bool,
}

impl Server {
    pub fn start(size: Size, cancel: &Cancel) -> Result<Self> {
        let (cookie, mut authority) = (random()?, NamedTempFile::with_prefix("frameaudit-x-")?);
        authority.write_all(&authority_entry(&cookie))?;
        let mut stderr = tempfile::tempfile()?;
        for _ in 0..ATTEMPTS {
            let number = find_free_display()?;
            let (announcement, writer) = io::pipe()?;
            let mut command = Command::new("Xvfb");
            command.arg(format!(":{number}")).args(["-screen", "0", &format!("{size}x24")]);
            command.args(["-displayfd", "1", "-nolisten", "tcp", "-auth"]).arg(authority.path());
            // No screen saver, and no repeats of a key that is held across a slow frame.
            command.args(["-noreset", "-dpi", "96", "-s", "0", "-r"]);
            command.stdin(Stdio::null()).stdout(writer).stderr(stderr.try_clone()?);
            let process = Process::spawn(command, None, None).map_err(|error| {
                anyhow!("{error:#}. `--window` requires Xvfb; install {PACKAGES}")
            })?;
            if is_announced(announcement, cancel)? {
                return Ok(Self { process, number, cookie, authority, is_stopped: false });
            }
        }
        let mut message = String::new();
        stderr.rewind().and_then(|()| stderr.read_to_string(&mut message))?;
        bail!("Xvfb did not start: {}", text::excerpt(message.trim(), 400))
    }

    /// The variables that let an app in.
    pub fn admit(&self, command: &mut Command) {
        command.env("DISPLAY", format!(":{}", self.number));
        command.env("XAUTHORITY", self.authority.path());
    }

    pub fn connect(&self) -> Result<Link> {
        let stream = Bounded::new(UnixStream::connect(socket(self.number))?)?;
        let (scheme, cookie) = (SCHEME.to_vec(), self.cookie.to_vec());
        Ok(Link::connect_to_stream_with_auth_info(stream, 0, scheme, cookie)?)
    }

    /// Returns when it has gone.
    pub fn stop(&mut self) {
        // Killed, it would leave its socket behind. Asked to end, it would take its time.
        if !std::mem::replace(&mut self.is_stopped, true) {
            let _ = std::fs::remove_file(socket(self.number));
            self.process.kill();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Xvfb writes its display's number once it takes connections, and nothing if it fails.
fn is_announced(announcement: io::PipeReader, cancel: &Cancel) -> Result<bool> {
    let interests = [Interest::read(&announcement), Interest::read(cancel)];
    let [is_readable, _] = os::poll(interests, Instant::now() + MAX_WAIT)?;
    cancel.check()?;
    Ok(is_readable && BufReader::new(announcement).skip_until(b'\n')? > 0)
}

fn socket(number: u16) -> PathBuf {
    Path::new("/tmp/.X11-unix").join(format!("X{number}"))
}

fn find_free_display() -> Result<u16> {
    loop {
        let number = FIRST_DISPLAY + u16::from_ne_bytes(random()?) % DISPLAYS;
        if !socket(number).exists() {
            return Ok(number);
        }
    }
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    std::fs::File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// An Xauthority record for any host and display: a family, then four fields behind their lengths.
fn authority_entry(cookie: &[u8]) -> Vec<u8> {
    const ANY_FAMILY: [u8; 2] = [0xff; 2];
    let fields = [&[], &[], SCHEME, cookie];
    let sized = fields.map(|field| [&(field.len() as u16).to_be_bytes(), field].concat());
    [&ANY_FAMILY, &sized.concat()[..]].concat()
}
