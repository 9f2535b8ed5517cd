//! Text that cannot be read on a common dark or light palette.

mod backdrop;

use std::cell::LazyCell;

use self::backdrop::find_backdrop;
use super::Check;
use crate::recording::{Event, Micros, Note};
use crate::screen::{Attrs, Cell, Color, Palette, Scheme, Screen, Style};
use crate::terminal::{Emulator, Mode, Notice};
use crate::timeline::{self, Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Location, Pos, Region, Repeated, Rule, Verdict, text};

/// Far below any guideline, so that muted text passes and only the unreadable is left.
const MIN_CONTRAST: f32 = 1.5;
/// For named white or black on the default background. Light palettes shade white to about 1.9:1.
const MIN_MONOCHROME_CONTRAST: f32 = 2.0;
/// A screen that is replaced sooner may be part of a fade.
const MIN_STABLE_TIME: Micros = 400_000;
const MAX_PAIRS: usize = 256;
/// Testing more styles than this costs as much as reading a screen.
const FEW_STYLES: usize = 512;
/// An RGB background on this many cells is a theme's. Fewer are a cursor or a colour swatch.
const MIN_THEMED_CELLS: usize = 8;

#[derive(Default)]
pub struct LowContrast {
    knows_background: bool,
    /// The time and location of a frame that has not been evaluated.
    pending_frame: Option<(Micros, Location)>,
    /// A screen that animates is sampled: when it last was, and the pairs that were unreadable.
    sample: (Micros, Vec<(Color, Color)>),
    /// The pairs that have been reported, or have been seen in a modal's backdrop.
    reported: Vec<(Color, Color)>,
    stable_screen: Option<Screen>,
    /// The last frame was of an interface, not plain output such as a stack trace.
    is_interface: bool,
    pairs: Repeated,
}

impl LowContrast {
    /// Unless the screen `is_stable`, only what was unreadable in the last sample too counts.
    fn evaluate_screen(&mut self, screen: &Screen, terminal: &Emulator, is_stable: bool) {
        let Some((_, at)) = self.pending_frame.clone() else { return };
        self.pending_frame.take_if(|_| is_stable);
        let sampled = std::mem::take(&mut self.sample.1);
        let previous = match is_stable {
            true => self.stable_screen.replace(screen.clone()),
            false => self.stable_screen.clone(),
        };
        let scheme = terminal.capabilities().palette;
        let other = if scheme == Scheme::Dark { Scheme::Light } else { Scheme::Dark };
        // An app that asked for the background, or set it, chose its colours for that one.
        let is_adapted = self.knows_background || screen.palette.bg != Palette::new(scheme).bg;
        let palettes = [(scheme, Palette::clone(&screen.palette)), (other, Palette::new(other))];
        let palettes = &palettes[..if is_adapted { 1 } else { 2 }];
        let styles = terminal.styles();
        if styles.len() <= FEW_STYLES
            && styles.iter().all(|style| find_low_contrast(style, palettes, true).is_none())
        {
            return;
        }
        let mut seen_pairs = foldhash::HashSet::default();
        let mut themed_cells =
            screen.cells().filter(|(_, cell)| matches!(cell.style.bg, Color::Rgb(_)));
        let is_themed = self.is_interface && themed_cells.nth(MIN_THEMED_CELLS - 1).is_some();
        let unreadable = list_unreadable_cells(screen, palettes, is_themed);
        let backdrop = LazyCell::new(|| find_backdrop(previous.as_ref()?, screen));
        for &(pos, (scheme, ratio)) in &unreadable {
            let pair = colors(screen.cell(pos));
            if !seen_pairs.insert(pair) || self.reported.contains(&pair) {
                continue;
            }
            if !is_stable && !sampled.contains(&pair) {
                self.sample.1.extend((self.sample.1.len() < MAX_PAIRS).then_some(pair));
                continue;
            }
            if self.reported.len() < MAX_PAIRS {
                self.reported.push(pair);
            }
            if let Some(backdrop) = &*backdrop
                && let mut cells = unreadable.iter().map(|&(pos, _)| pos)
                && cells.all(|pos| colors(screen.cell(pos)) != pair || backdrop.contains(pos))
            {
                continue;
            }
            self.pairs.hit(|| {
                let (sample, (fg, bg)) = (sample(screen, pos), pair);
                let minimum = get_min_contrast(&screen.cell(pos).style);
                let remedy = if fg == Color::Default || bg == Color::Default { "set both colours, or neither" } else { "change one of the colours" };
                let message = format!("\"{sample}\" is {fg} on {bg}, a contrast of {ratio:.2}:1 on a {scheme} terminal; the minimum is {minimum}:1, so {remedy}");
                let alike = screen.cells().filter(|&(pos, cell)| colors(cell) == pair && is_in_word(screen, pos));
                let region = alike.map(|(pos, _)| Region::from(pos)).reduce(Region::join);
                Finding::new(Rule::LowContrast, message).at(at.clone()).region(region).blame(Layer::View)
            });
        }
    }
}

fn colors(cell: &Cell) -> (Color, Color) {
    (cell.style.fg, cell.style.bg)
}

/// The unreadable letters. Colours are tested first, as that is far cheaper than finding words.
fn list_unreadable_cells(
    screen: &Screen,
    palettes: &[(Scheme, Palette)],
    is_themed: bool,
) -> Vec<(Pos, (Scheme, f32))> {
    let (mut found, mut verdicts) = (Vec::new(), foldhash::HashMap::default());
    let mut previous = (None, None);
    for row in 0..screen.size().rows {
        for (col, cell) in (0..).zip(screen.row(row)) {
            let pair = u64::from(cell.style.fg.bits()) << 32 | u64::from(cell.style.bg.bits());
            if previous.0 != Some(pair) {
                let verdict = verdicts
                    .entry(pair)
                    .or_insert_with(|| find_low_contrast(&cell.style, palettes, is_themed));
                previous = (Some(pair), *verdict);
            }
            let pos = Pos { col, row };
            found.extend(previous.1.filter(|_| is_in_word(screen, pos)).map(|bad| (pos, bad)));
        }
    }
    found
}

/// A letter or digit beside another. A lone one may be a mark that is switched off, as the X in
/// Textual's check boxes is.
fn is_in_word(screen: &Screen, pos: Pos) -> bool {
    let is_letter = |cell: &Cell| {
        !cell.glyph.is_blank()
            && !cell.style.attrs.contains(Attrs::HIDDEN)
            && cell.glyph.base().is_alphanumeric()
    };
    let mut beside = [pos.col.wrapping_sub(1), pos.col + 1]
        .into_iter()
        .filter_map(|col| screen.row(pos.row).get(usize::from(col)));
    let cell = screen.cell(pos);
    is_letter(cell) && (cell.glyph.width() > 1 || beside.any(is_letter))
}

/// The text of one pair of colours from `start` on.
fn sample(screen: &Screen, start: Pos) -> String {
    let cells = screen.row(start.row)[start.col.into()..].iter().take(20);
    let alike = cells
        .take_while(|cell| cell.glyph.is_blank() || colors(cell) == colors(screen.cell(start)));
    let sample: String = alike.map(|cell| cell.glyph.as_str()).collect();
    text::printable(sample.trim_end_matches(|c: char| !c.is_alphanumeric())).into_owned()
}

fn is_monochrome_on_default(style: &Style) -> bool {
    style.bg == Color::Default && matches!(style.fg, Color::Indexed(0 | 7 | 15))
}

fn get_min_contrast(style: &Style) -> f32 {
    if is_monochrome_on_default(style) { MIN_MONOCHROME_CONTRAST } else { MIN_CONTRAST }
}

/// An app that `is_themed` paints RGB backgrounds on the same screen.
fn find_low_contrast(
    style: &Style,
    palettes: &[(Scheme, Palette)],
    is_themed: bool,
) -> Option<(Scheme, f32)> {
    let is_named = |color: Color| matches!(color, Color::Indexed(..16));
    // The user chooses how these look, and has chosen them to go together.
    let is_users = |color: Color| is_named(color) || color == Color::Default;
    // A theme's white or black was chosen for the theme's background, and this text lacks it.
    let lacks_background = is_themed && is_monochrome_on_default(style);
    if is_users(style.fg) && is_users(style.bg) && !lacks_background {
        return None;
    }
    let ratios = palettes.iter().map(|(scheme, palette)| {
        let (fg, bg) = palette.colors(style);
        (*scheme, fg.contrast(bg))
    });
    let unreadable: Vec<_> = ratios.filter(|(_, ratio)| *ratio < get_min_contrast(style)).collect();
    // Every palette has its own idea of "blue", so one palette alone proves nothing.
    let is_proof = lacks_background
        || unreadable.len() == palettes.len()
        || !(is_named(style.fg) || is_named(style.bg));
    unreadable.first().copied().filter(|_| is_proof)
}

impl Observer for LowContrast {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        let is_stable = match event {
            Event::Output(_) => self
                .pending_frame
                .as_ref()
                .is_some_and(|(time, _)| now.time > time + MIN_STABLE_TIME),
            Event::Input(_) | Event::Note(Note::Stop) => true,
            _ => return,
        };
        if is_stable || now.time > self.sample.0 + MIN_STABLE_TIME {
            self.sample.0 = now.time;
            self.evaluate_screen(terminal.screen(), terminal, is_stable);
        }
    }

    fn notice(&mut self, notice: &Notice, _: &PlaybackState, _: &Emulator) {
        self.knows_background |= *notice == Notice::BackgroundAsked;
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        self.pending_frame = Some((frame.time, now.location()));
        self.is_interface = terminal.modes().has(Mode::AlternateScreen)
            || !terminal.modes().has(Mode::CursorVisible)
            || now.tty.is_some_and(|tty| !tty.canonical);
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.evaluate_screen(&timeline::screen(now, terminal), terminal, true);
    }
}

impl Check for LowContrast {
    fn report(&self, verdict: &mut Verdict) {
        self.pairs.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    #[test]
    fn text_must_be_readable_on_both_palettes_unless_the_app_asked() {
        let white = "\x1b[38;2;250;250;250mtext";
        assert_eq!(Script::new().out(white).rules(), [Rule::LowContrast]);
        assert_eq!(Script::new().out("\x1b]11;?\x07").out(white).rules(), []);
        assert_eq!(Script::new().out("\x1b[30;40mtext \x1b[38;5;232m---").rules(), []);
    }

    #[test]
    fn a_lone_mark_and_a_clash_with_one_palettes_blue_pass() {
        assert_eq!(Script::new().out("\x1b[38;5;232;48;5;233m[X]").rules(), []);
        assert_eq!(Script::new().out("\x1b[38;2;139;35;203;44mname").rules(), []);
        assert_eq!(Script::new().out("\x1b[30;48;5;233mname").rules(), [Rule::LowContrast]);
    }

    #[test]
    fn named_white_or_black_needs_a_background_in_a_themed_app() {
        let list_rules = |setup: &str, panel: &str, fg: u8| {
            let output =
                format!("{setup}\x1b[97;48;2;16;24;40m{panel}\r\n\x1b[{fg};49mApply?\x1b[m");
            Script::new().out(&output).rules()
        };
        let (full_screen, panel) = ("\x1b[?1049h", "Pipeline stages");
        for fg in [30, 37, 97] {
            assert_eq!(list_rules(full_screen, panel, fg), [Rule::LowContrast], "{fg}");
        }
        assert_eq!(list_rules(full_screen, panel, 34), []);
        assert_eq!(list_rules(full_screen, " ", 97), []);
        assert_eq!(list_rules("", panel, 97), []);
        assert_eq!(list_rules("\x1b[?1049h\x1b]11;?\x07", panel, 97), []);
    }

    #[test]
    fn a_backdrop_passes_and_an_unreadable_dialog_or_theme_does_not() {
        let format_text = |row, gray: u8, text| {
            format!("\x1b[{row}H\x1b[38;2;{gray};{gray};{gray};48;2;9;9;9m{text}\x1b[m")
        };
        let format_page = |body, hint| {
            format_text(1, body, "the body of the page") + &format_text(2, hint, "a hint")
        };
        let list_rules = |body, dialog| {
            let next = format_page(body, 30) + &format_text(5, dialog, "Quit the app now?");
            Script::new().out(&format_page(220, 120)).key("j").out(&next).key("k").rules()
        };
        assert_eq!(list_rules(70, 220), []);
        assert_eq!(list_rules(70, 20), [Rule::LowContrast]);
        assert_eq!(list_rules(150, 150), [Rule::LowContrast]);
    }

    #[test]
    fn the_finding_names_the_step_that_drew_the_text() {
        let script = Script::new().key("j").out("\x1b[38;5;233mto do\x1b[m done").key("k");
        let finding = script.verdict().findings.remove(0);
        assert_eq!(finding.at.step, Some(1));
        assert_eq!(finding.at.region.unwrap().to_string(), "1,1-5,1");
    }

    #[test]
    fn a_spinner_does_not_hide_text_that_stays_unreadable() {
        let shown_for = |ticks| {
            let tick = |script: Script, n| {
                script.wait(100).out(&format!("\r{n}")).note(crate::recording::Note::Pause)
            };
            (0..ticks)
                .fold(Script::new().out("\x1b[38;5;233;48;5;232mtext\x1b[m\r\n"), tick)
                .out("\x1b[2J")
                .rules()
        };
        assert_eq!([shown_for(2), shown_for(20)], [vec![], vec![Rule::LowContrast]]);
    }
}
