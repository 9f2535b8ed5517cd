//! `show` for drawlists: the commands of a dump, and the screens of a run's logged frames.

use std::path::Path;

use anyhow::{Context, Result, bail};
use frameaudit_analyzers::drawlist::{self, About, Dump};
use frameaudit_analyzers::frames::FrameMap;
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::source::Kind;
use frameaudit_analyzers::text;

use super::{At, Format};
use crate::render::playback::{self, When};

/// Of a directory of dumps, the one with that frameSeq, or the last.
pub fn describe(path: &Path, frame: Option<u64>, format: Format) -> Result<String> {
    let dumps = drawlist::dumps_in(path)?;
    let number = |dump: &Path| u64::try_from(About::read(dump).ok()?.frame_seq?).ok();
    let chosen = dumps.iter().rfind(|dump| frame.is_none() || number(dump) == frame);
    let dump = Dump::read(chosen.with_context(|| {
        let known = text::list(dumps.iter().filter_map(|dump| number(dump)));
        let expected = frame.map_or_default(|frame_seq| format!(" with frameSeq {frame_seq}"));
        format!("{} has no dump{expected}; its frameSeq values are: {known}", path.display())
    })?)?;
    match format {
        Format::Text | Format::Ansi => Ok(dump.to_string()),
        Format::Json => Ok(serde_json::to_string_pretty(&dump)? + "\n"),
        _ => bail!("--format {format} does not apply to a drawlist dump; use text or json"),
    }
}

/// The value of `--frame` that selects `frame_seq` in the run or the dumps at `path`.
pub fn find_frame_number(path: &Path, frame_seq: i64) -> Result<u64> {
    if Kind::detect(path)? == Kind::Dumps {
        return frame_seq.try_into().context("--frame-seq must not be negative");
    }
    let map = FrameMap::open(path)?;
    map.get_screen_number(map.find_by_frame_seq(frame_seq)?)
}

/// The intended screen of `frame_seq`, or else of the screen that `at` selects.
pub fn render_intended(path: &Path, frame_seq: Option<i64>, at: &At) -> Result<Screen> {
    let map = FrameMap::open(path)?;
    let index = match frame_seq {
        Some(frame_seq) => map.find_by_frame_seq(frame_seq)?,
        None => {
            // This refuses a step or a frame that the run does not have.
            let when = at.step.map(When::Step).or(at.frame.map(When::Frame));
            when.map(|when| playback::view_at(path, None, when, false)).transpose()?;
            map.find_by_screen(at.frame.unwrap_or(u64::MAX), at.step.unwrap_or(u32::MAX))?
        }
    };
    map.render_intended(index)
}
