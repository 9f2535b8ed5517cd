//! What changes on a screen by itself.

use super::history::{ChangeHistory, MAX_SAMPLING_TIME, WINDOW, get_sampling_end};
use super::widen::Change;
use crate::recording::Micros;
use crate::screen::{CellSet, Screen};
use crate::{Pos, Region};

/// An app that animates may answer a step some frames after it has settled.
const GRACE: Micros = 250_000;
/// A screen that flashes does so between very few scenes.
pub const MAX_SCENES: usize = 4;

/// Whether so many cells changing at once make another screen, rather than noise on this one.
pub fn is_large(cells: usize, screen: &Screen) -> bool {
    /// One of Starship's screens changes in up to 3.3% of its cells by itself, and its "Loading"
    /// screen differs in 24%.
    const SHARE: usize = 10;
    /// A clock is no new screen, however small the terminal.
    const AT_LEAST: usize = 40;
    cells >= AT_LEAST.max(screen.size().area() / SHARE)
}

/// Whether two screens are one scene: they differ by no more than noise could.
pub fn is_same_scene(a: &Screen, b: &Screen, ignored: &CellSet) -> bool {
    a.size() == b.size() && !is_large(a.diff(b).without(ignored).len(), a)
}

/// Follows a screen that gets no input. Times count from the start of the watch.
///
/// A change that happens once, such as "Loading" to "Ready", is the screen arriving and is no
/// noise. Readings, and changes that go on, are. A scene that flashes by is neither: masking it
/// would hide what it covers.
#[derive(Clone, Debug)]
pub struct NoiseSampler {
    /// The one that is showing is last.
    scenes: Vec<Scene>,
    /// Cells that are masked anyway. Their changes are no news, and make no new scene.
    pub ignored: CellSet,
    now: Micros,
    /// When something changed for the first time.
    last_first_change: Micros,
    /// The scenes of the last window that had not been seen before: when, and the cells they took.
    arrivals: Vec<(Micros, CellSet)>,
}

impl NoiseSampler {
    pub fn new(screen: Screen) -> Self {
        let ignored = CellSet::new(screen.size());
        Self {
            scenes: vec![Scene::new(screen, 0)],
            ignored,
            now: 0,
            last_first_change: 0,
            arrivals: Vec::new(),
        }
    }

    fn showing(&mut self) -> &mut Scene {
        self.scenes.last_mut().expect("there is always one")
    }

    pub fn see(&mut self, time: Micros, screen: &Screen) {
        let elapsed = time - std::mem::replace(&mut self.now, time);
        self.showing().shown_for += elapsed;
        self.showing().last_shown = time;
        self.arrivals.retain(|(at, _)| at + WINDOW >= time);
        match self
            .scenes
            .iter()
            .rposition(|scene| is_same_scene(&scene.screen, screen, &self.ignored))
        {
            Some(known) => {
                self.scenes[known].came_back |= known + 1 < self.scenes.len();
                self.scenes[known..].rotate_left(1);
                let showing = self.scenes.len() - 1;
                if self.scenes[showing].see(time, screen, &self.ignored) {
                    self.last_first_change = time;
                }
            }
            None => {
                let before = &self.scenes[self.scenes.len() - 1].screen;
                if before.size() == screen.size() {
                    let changed = before.diff(screen).without(&self.ignored);
                    self.arrivals.push((time, Change::of(&changed, before, screen).cells));
                }
                self.scenes.push(Scene::new(screen.clone(), time));
                self.scenes.drain(..self.scenes.len().saturating_sub(MAX_SCENES));
                self.last_first_change = time;
            }
        }
    }

    /// The scene that is showing, or, if scenes take turns, the one that is up for longest.
    fn main(&self) -> &Scene {
        let showing = self.scenes.last().expect("there is always one");
        let in_turn = self
            .scenes
            .iter()
            .filter(|scene| showing.came_back && scene.last_shown + WINDOW >= self.now);
        in_turn.max_by_key(|scene| scene.shown_for).unwrap_or(showing)
    }

    /// Whether watching on is unlikely to show more.
    pub fn is_done(&self) -> bool {
        let scene = self.main();
        let may_count_on = !scene.risen.without(&scene.readings).is_empty();
        self.now
            >= if may_count_on {
                MAX_SAMPLING_TIME
            } else {
                get_sampling_end(self.last_first_change)
            }
    }

    pub fn screen(&self) -> &Screen {
        &self.main().screen
    }

    /// How long ago that screen first appeared.
    pub fn duration(&self) -> Micros {
        self.now - self.main().since
    }

    /// Whether most of the screen is new again and again, as in a film.
    pub fn churns(&self) -> bool {
        self.arrivals.len() >= MAX_SCENES && self.duration() * MAX_SCENES as Micros <= WINDOW
    }

    /// The readings, and the cells that keep changing.
    pub fn restless(&self) -> CellSet {
        let scene = self.main();
        let mut cells = scene.readings.clone();
        for (_, repeated) in scene.repeats.iter().filter(|(time, ..)| *time > scene.since + GRACE) {
            cells.add(repeated);
        }
        cells
    }

    /// All that a baseline cannot count on, once the watch [is done](Self::is_done).
    pub fn noise(&self) -> CellSet {
        let scene = self.main();
        let mut cells = scene.readings.clone();
        cells.add(&scene.history.get_noise());
        if !scene.came_back {
            self.arrivals.iter().for_each(|(_, taken)| cells.add(taken));
        }
        cells
    }

    pub fn has_restless_cursor(&self) -> bool {
        self.main().cursor_moves.len() > 1
    }
}

/// A screen, and the small changes to it.
#[derive(Clone, Debug)]
struct Scene {
    screen: Screen,
    since: Micros,
    shown_for: Micros,
    last_shown: Micros,
    came_back: bool,
    /// Its times count from `since`.
    history: ChangeHistory,
    readings: CellSet,
    /// Numbers that were 0 before their first change, as a count is until its data has loaded.
    risen: CellSet,
    /// For each change of the last [`WINDOW`], the cells that had changed before.
    repeats: Vec<(Micros, CellSet)>,
    cursor_moves: Vec<Micros>,
}

impl Scene {
    fn new(screen: Screen, time: Micros) -> Self {
        let none = CellSet::new(screen.size());
        Self {
            screen,
            since: time,
            shown_for: 0,
            last_shown: time,
            came_back: false,
            history: ChangeHistory::new(none.size()),
            readings: none.clone(),
            risen: none,
            repeats: Vec::new(),
            cursor_moves: Vec::new(),
        }
    }

    /// Whether a cell changed that never had.
    fn see(&mut self, time: Micros, screen: &Screen, ignored: &CellSet) -> bool {
        let before = std::mem::replace(&mut self.screen, screen.clone());
        self.last_shown = time;
        self.history.advance_to(time - self.since);
        self.repeats.retain(|(at, ..)| at + WINDOW >= time);
        self.cursor_moves.retain(|at| at + WINDOW >= time);
        if before.cursor != screen.cursor {
            self.cursor_moves.push(time);
        }
        let changed = before.diff(screen).without(ignored);
        if changed.is_empty() {
            return false;
        }
        let change = Change::of(&changed, &before, screen);
        let has_first_change = changed.iter().any(|pos| !self.history.changed.contains(pos));
        if time > self.since + GRACE {
            for (row, cols) in change.readings.spans() {
                let was_zero =
                    before.crop(Region::span(row, cols.clone())).row_text(0).trim() == "0";
                let is_first =
                    !cols.clone().any(|col| self.history.changed.contains(Pos { col, row }));
                if was_zero && is_first { &mut self.risen } else { &mut self.readings }
                    .insert_span(row, cols);
            }
        }
        let repeated = change.cells.filter(|pos| self.history.changed.contains(pos));
        self.repeats.push((time, repeated));
        self.history.add_change(time - self.since, change.cells);
        has_first_change
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::screen;

    /// Watches the screens that `draw` gives for each tenth of a second.
    fn watched(draw: impl Fn(u64) -> String) -> (String, Vec<String>, u64) {
        let mut watch = NoiseSampler::new(screen("40x4", &draw(0)));
        for tenth in 1.. {
            watch.see(tenth * 100_000, &screen("40x4", &draw(tenth)));
            if watch.is_done() {
                break;
            }
        }
        let regions = watch.noise().regions().iter().map(ToString::to_string).collect();
        (watch.screen().row_text(0), regions, watch.duration() / 100_000)
    }

    #[test]
    fn a_still_screen_takes_one_window() {
        assert_eq!(watched(|_| "still".into()), ("still".into(), vec![], 17));
    }

    #[test]
    fn what_arrives_is_kept_and_the_clock_beside_it_is_noise() {
        let (row, noise, _) = watched(|t| {
            let state = if t < 6 {
                format!("Loading {}", ["-", "/"][t as usize % 2])
            } else {
                "Ready".into()
            };
            format!("{state}\r\nat 10:00:{:02} ok", t / 10)
        });
        assert_eq!((row.as_str(), noise), ("Ready", vec!["4,2-11,2".into()]));
    }

    #[test]
    fn a_slow_counter_is_noise_after_one_tick() {
        assert_eq!(watched(|t| format!("n {} ok", t / 15 % 2 + t / 30)).1, ["3,1-3,1"]);
        assert_eq!(watched(|t| format!("n {} ok", (t + 12) / 25)).1, ["3,1-3,1"]);
        assert_eq!(watched(|t| format!("n {} ok", 7 + u8::from(t > 12))).1, ["3,1-3,1"]);
    }

    #[test]
    fn a_count_that_loads_is_kept() {
        let (row, noise, _) = watched(|t| format!("Items: {}", if t < 10 { 0 } else { 42 }));
        assert_eq!((row.as_str(), noise), ("Items: 42", vec![]));
    }

    #[test]
    fn a_scene_that_flashes_by_is_neither_kept_nor_masked() {
        let (row, noise, _) = watched(|t| match t % 8 {
            0 | 1 => "L".repeat(100),
            _ => format!("tick {} of the crew", t / 8),
        });
        assert!(row.ends_with("of the crew"), "{row}");
        assert_eq!(noise, ["6,1-6,1"]);
    }

    #[test]
    fn what_is_masked_anyway_makes_no_new_scene() {
        let draw =
            |t: u64| screen("40x4", &format!("n {} x\r\n{}", 10 + t / 8, t.to_string().repeat(40)));
        let mut watch = NoiseSampler::new(draw(0));
        watch.ignored.insert_region("1,2-40,4".parse().unwrap());
        (1..=25).for_each(|t| watch.see(t * 100_000, &draw(t)));
        assert!(watch.is_done());
        assert_eq!(watch.noise().bounds().unwrap().to_string(), "3,1-4,1");
    }

    #[test]
    fn a_film_is_noise() {
        let film = |t| char::from(b'a' + t as u8 % 26).to_string().repeat(120);
        assert_eq!(watched(film).1, ["1,1-40,3"]);
    }

    #[test]
    fn an_animation_that_ends_leaves_no_noise() {
        let (row, noise, _) = watched(|t| "a b c d e f g h i j k l m"[..t.min(25) as usize].into());
        assert_eq!((row.len(), noise), (25, vec![]));
    }
}
