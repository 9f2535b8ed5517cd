//! Draws the model as a drawlist.

use frameaudit_analyzers::Rule;
use serde_json::{Value, json};
use strum::VariantArray;
use unicode_width::UnicodeWidthStr;

use super::catalog::{CHART, CONDITIONS, STARS};
use super::drawlist::{Builder, Rect, Style};
use super::model::{Model, Route};
use super::theme::{THEMES, Theme};

const TITLE: &str = " ✦ Observatory ";
const HINTS: [(&str, &str); 4] =
    [("1-3", "route"), ("↑↓", "select"), ("t", "theme"), ("q", "quit")];
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
/// A side panel is this wide, and is left out where the main one would be narrower than it.
const SIDE_WIDTH: i32 = 26;
/// The `empty-table` fault keeps rows for a preview as soon as the body has them, so the table
/// is empty in a band of heights and fine on both sides of it.
const PREVIEW_ROWS: i32 = 18;

pub struct Drawn {
    pub drawlist: Builder,
    /// The fields of a `table.layout` record, if the table is mounted.
    pub table: Option<Value>,
}

pub fn draw(model: &Model) -> Drawn {
    let mut view = View { model, theme: &THEMES[model.theme], list: Builder::default() };
    let screen = Rect::whole(model.viewport);
    view.list.clear();
    view.list.fill(screen, view.on_background(view.theme.text));
    view.header(screen);
    view.footer(screen);

    let body = Rect { x: 1, y: 2, w: screen.w - 2, h: screen.h - 4 };
    let has_side = body.w > 2 * SIDE_WIDTH && model.route != Route::Events;
    let main = Rect { w: if has_side { body.w - SIDE_WIDTH - 1 } else { body.w }, ..body };
    let mut table = None;
    match model.route {
        Route::Overview => view.panel(main, "Orion", View::chart),
        Route::Stars => view.panel(main, "Brightest stars", |view, area| table = view.table(area)),
        Route::Events => view.panel(main, "Night log", View::events),
    }
    if has_side {
        if model.fault.is(Rule::ThemeNotApplied) && !model.fault.in_engine {
            view.theme = &THEMES[0];
        }
        let side = Rect { x: main.x + main.w + 1, w: SIDE_WIDTH, ..body };
        match model.route {
            Route::Stars => view.panel(side, "Details", View::details),
            _ => view.panel(side, "Conditions", View::conditions),
        }
    }
    view.list.hide_cursor();
    Drawn { drawlist: view.list, table }
}

/// Where each route's tab is.
pub fn tabs() -> impl Iterator<Item = (Route, Rect)> {
    Route::VARIANTS.iter().scan(width(TITLE) + 1, |x, &route| {
        let area = Rect { x: *x, y: 0, w: width(tab_label(route)), h: 1 };
        *x += area.w + 1;
        Some((route, area))
    })
}

fn tab_label(route: Route) -> &'static str {
    match route {
        Route::Overview => " 1 Overview ",
        Route::Stars => " 2 Stars ",
        Route::Events => " 3 Events ",
    }
}

fn width(text: &str) -> i32 {
    text.width() as i32
}

struct View<'a> {
    model: &'a Model,
    theme: &'a Theme,
    list: Builder,
}

impl View<'_> {
    fn on_background(&self, fg: u32) -> Style {
        Style { fg, bg: self.theme.background, bold: false }
    }

    fn on_panel(&self, fg: u32) -> Style {
        Style { fg, bg: self.theme.panel, bold: false }
    }

    fn selection(&self) -> Style {
        Style { fg: self.theme.background, bg: self.theme.accent, bold: true }
    }

    fn header(&mut self, screen: Rect) {
        let muted = self.on_background(self.theme.muted);
        if let Some(ticks) = self.model.ticks {
            let spinner = SPINNER[ticks as usize % SPINNER.len()];
            let clock = format!("{spinner} {:02}:{:02} ", ticks / 600, ticks / 10 % 60);
            self.list.text(screen.w - width(&clock), 0, &clock, muted);
        }
        self.list.text(0, 0, TITLE, self.on_background(self.theme.highlight).bold());
        for (route, area) in tabs() {
            let style = if route == self.model.route { self.selection() } else { muted };
            self.list.text(area.x, area.y, tab_label(route), style);
        }
    }

    fn footer(&mut self, screen: Rect) {
        let theme = self.theme;
        let muted = if self.model.fault.is(Rule::LowContrast) { theme.panel } else { theme.muted };
        self.list.push_clip(Rect { y: 1, h: screen.h - 1, ..screen });
        self.list.text(2, screen.h - 2, &self.model.status, self.on_background(theme.text));
        let mut x = 2;
        for (key, action) in HINTS {
            self.list.text(x, screen.h - 1, key, self.on_background(theme.accent).bold());
            x += width(key) + 1;
            self.list.text(x, screen.h - 1, action, self.on_background(muted));
            x += width(action) + 3;
        }
        self.list.pop_clip();
    }

    /// A titled box around `content`, if there is room for any.
    fn panel(&mut self, area: Rect, title: &str, content: impl FnOnce(&mut Self, Rect)) {
        let inner = Rect { x: area.x + 2, y: area.y + 1, w: area.w - 4, h: area.h - 2 };
        if inner.w < 1 || inner.h < 1 {
            return;
        }
        let (border, line) = (self.on_panel(self.theme.border), "─".repeat(area.w as usize - 2));
        self.list.fill(area, self.on_panel(self.theme.text));
        self.list.text(area.x, area.y, &format!("╭{line}╮"), border);
        self.list.text(area.x, area.y + area.h - 1, &format!("╰{line}╯"), border);
        for y in inner.rows() {
            self.list.text(area.x, y, "│", border);
            self.list.text(area.x + area.w - 1, y, "│", border);
        }
        if self.model.fault.is(Rule::BrokenBorder) && self.model.route == Route::Events {
            // `format!` pads by characters, and the first takes two columns.
            let row = format!("│{:<1$}│", " 夜 Tonight", area.w as usize - 2);
            self.list.text(area.x, inner.y, &row, border);
        }
        self.list.push_clip(Rect { y: area.y, h: inner.h + 1, ..inner });
        let heading = self.on_panel(self.theme.accent).bold();
        self.list.text(inner.x, area.y, &format!(" {title} "), heading);
        content(self, inner);
        self.list.pop_clip();
    }

    fn chart(&mut self, area: Rect) {
        for (across, down, name) in CHART {
            let x = area.x + area.w * i32::from(across) / 100;
            let y = area.y + area.h * i32::from(down) / 100;
            self.list.text(x, y, "✦", self.on_panel(self.theme.highlight));
            self.list.text(x + 2, y, name, self.on_panel(self.theme.muted));
        }
    }

    fn conditions(&mut self, area: Rect) {
        for ((name, percent), y) in CONDITIONS.into_iter().zip(area.rows().skip(1).step_by(3)) {
            let label = format!("{name:<0$}{percent:>3}%", area.w as usize - 4);
            self.list.text(area.x, y, &label, self.on_panel(self.theme.text));
            let filled = area.w * i32::from(percent) / 100;
            let (track, bar) = ("─".repeat(area.w as usize), "━".repeat(filled as usize));
            self.list.text(area.x, y + 1, &track, self.on_panel(self.theme.border));
            self.list.text(area.x, y + 1, &bar, self.on_panel(self.theme.accent));
        }
    }

    fn table(&mut self, area: Rect) -> Option<Value> {
        let fault = self.model.fault;
        let heading = format!(" {:<17}{:<18}{:>9}", "Star", "Constellation", "Magnitude");
        self.list.text(area.x, area.y, &heading, self.on_panel(self.theme.muted).bold());
        let mut body = Rect { y: area.y + 1, h: area.h - 1, ..area };
        if body.h == 0 {
            return None;
        }
        if fault.is(Rule::EmptyTable) && area.h >= PREVIEW_ROWS - 2 {
            body.h = (body.h - PREVIEW_ROWS).max(0);
        }
        let visible = STARS.len().min(body.h as usize);
        let start = (self.model.selected + 1).saturating_sub(visible.max(1));
        let decimals = if fault.is(Rule::SnapshotMismatch) { 1 } else { 2 };
        for ((index, star), y) in STARS.iter().enumerate().skip(start).zip(body.rows()) {
            let is_selected = index == self.model.selected;
            let style = if is_selected { self.selection() } else { self.on_panel(self.theme.text) };
            let (name, place, magnitude) = (star.name, star.constellation, star.magnitude);
            let row = format!(" {name:<17}{place:<18}{magnitude:>9.decimals$}");
            self.list.fill(Rect { y, h: 1, ..body }, style);
            self.list.text(body.x, y, &row, style);
        }
        Some(json!({
            "tableId": "stars-table", "x": area.x, "y": area.y, "w": area.w, "h": body.h + 1,
            "bodyY": body.y, "bodyH": body.h, "rowCount": STARS.len(), "headerHeight": 1,
            "rowHeight": 1, "startIndex": start, "endIndex": start + visible, "visibleRows": visible,
        }))
    }

    fn details(&mut self, area: Rect) {
        let star = &STARS[self.model.selected];
        self.list.text(area.x, area.y + 1, star.name, self.on_panel(self.theme.highlight).bold());
        let facts = [
            ("Constellation", star.constellation.to_owned()),
            ("Distance", format!("{} light years", star.light_years)),
            ("Rank", format!("{} of {}", self.model.selected + 1, STARS.len())),
        ];
        for ((label, value), y) in facts.iter().zip(area.rows().skip(3).step_by(3)) {
            self.list.text(area.x, y, label, self.on_panel(self.theme.muted));
            self.list.text(area.x, y + 1, value, self.on_panel(self.theme.text));
        }
    }

    fn events(&mut self, area: Rect) {
        let warns = self.model.fault.is(Rule::WidthHazard);
        for ((time, event), y) in self.model.events.iter().zip(area.rows().skip(1)) {
            let mark = if warns && event.starts_with("Wind") { "\u{26a0}\u{fe0f}" } else { "" };
            self.list.text(area.x + 1, y, time, self.on_panel(self.theme.muted));
            self.list.text(
                area.x + 8,
                y,
                &format!("{mark}{event}"),
                self.on_panel(self.theme.text),
            );
        }
    }
}
