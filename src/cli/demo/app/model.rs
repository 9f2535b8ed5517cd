//! The app's state, and the commands that change it.

use std::collections::HashSet;

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEventKind};
use frameaudit_analyzers::{Rule, Size};
use strum::VariantArray;

use super::Fault;
use super::catalog::{EVENTS, STARS};
use super::theme::THEMES;
use super::view;

#[derive(Clone, Copy, PartialEq, strum::Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Route {
    Overview,
    Stars,
    Events,
}

#[derive(Clone, Copy)]
pub enum Command {
    Go(Route),
    Move(isize),
    CycleTheme,
    Quit,
}

impl Command {
    pub fn of(event: &Event, model: &Model) -> Option<Self> {
        let step = |by| (model.route == Route::Stars).then_some(Self::Move(by));
        let go = |index: usize| Some(Self::Go(Route::VARIANTS[index % Route::VARIANTS.len()]));
        match event {
            Event::Key(key) => match key.code {
                KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => Some(Self::Quit),
                KeyCode::Char('q') => Some(Self::Quit),
                KeyCode::Char('t') => Some(Self::CycleTheme),
                KeyCode::Char('3') if model.fault.is(Rule::NoResponse) => None,
                KeyCode::Char(digit @ '1'..='3') => go(digit as usize - '1' as usize),
                KeyCode::Tab => go(model.route as usize + 1),
                KeyCode::Up | KeyCode::Char('k') => step(-1),
                KeyCode::Down | KeyCode::Char('j') => step(1),
                _ => None,
            },
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => step(-1),
                MouseEventKind::ScrollDown => step(1),
                MouseEventKind::Down(MouseButton::Left) => view::tabs()
                    .find(|(_, area)| area.contains(mouse.column.into(), mouse.row.into()))
                    .map(|(route, _)| Self::Go(route)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The command as the app log names it.
    pub fn name(self) -> String {
        match self {
            Self::Go(route) => format!("go-{route}"),
            Self::Move(_) => "move-selection".to_owned(),
            Self::CycleTheme => "cycle-theme".to_owned(),
            Self::Quit => "quit".to_owned(),
        }
    }
}

pub struct Model {
    pub fault: Fault,
    pub terminal: Size,
    /// The size that the view lays itself out for.
    pub viewport: Size,
    /// How often the terminal was resized, each of which may have spoilt what it shows.
    pub resizes: u64,
    pub route: Route,
    pub theme: usize,
    pub selected: usize,
    pub events: Vec<(&'static str, &'static str)>,
    pub status: String,
    /// How far the animation has come, if there is one.
    pub ticks: Option<u64>,
}

impl Model {
    pub fn new(terminal: Size, animate: bool, fault: Fault) -> Self {
        let events = match fault.is(Rule::Flaky) {
            true => HashSet::from(EVENTS).into_iter().collect(),
            false => EVENTS.to_vec(),
        };
        Self {
            fault,
            terminal,
            viewport: if fault.is(Rule::ViewportMismatch) { Size::default() } else { terminal },
            resizes: 0,
            route: Route::Overview,
            theme: 0,
            selected: 0,
            events,
            status: "Ready. The dome is open and the sky is clear.".to_owned(),
            ticks: animate.then_some(0),
        }
    }

    pub fn resize(&mut self, size: Size) {
        (self.terminal, self.viewport, self.resizes) = (size, size, self.resizes + 1);
    }

    pub fn apply(&mut self, command: Command) {
        match command {
            Command::Go(Route::Events) if self.fault.is(Rule::RouteNotRendered) => {}
            Command::Go(route) => {
                self.route = route;
                self.status = match route {
                    Route::Overview => "The sky is clear.".to_owned(),
                    Route::Stars => format!("{} stars listed.", STARS.len()),
                    Route::Events => format!("{} events tonight.", self.events.len()),
                };
            }
            Command::Move(by) => {
                let by = if self.fault.is(Rule::StepFailed) { 2 * by } else { by };
                self.selected = self.selected.saturating_add_signed(by).min(STARS.len() - 1);
                self.status = format!("Selected {}.", STARS[self.selected].name);
            }
            Command::CycleTheme => {
                self.theme = (self.theme + 1) % THEMES.len();
                self.status = format!("Theme: {}.", THEMES[self.theme].name);
            }
            Command::Quit => {}
        }
    }
}
