//! A screen as plain text, ANSI and JSON.

use std::fmt::Write;
use std::ops::Range;

use serde_json::{Value, json};

use super::{Attrs, Cell, Color, Screen, Style, Underline};

/// Neighbouring cells of one style.
pub struct Run<'a> {
    pub cols: Range<u16>,
    pub cells: &'a [Cell],
    pub style: &'a Style,
}

impl Run<'_> {
    pub fn text(&self) -> String {
        self.cells.iter().map(|cell| cell.glyph.as_str()).collect()
    }
}

impl Screen {
    /// One row's text, right-trimmed.
    pub fn row_text(&self, row: u16) -> String {
        let cells = self.row(row);
        let end = cells.iter().rposition(|cell| !cell.glyph.is_blank()).map_or(0, |last| last + 1);
        let mut text = String::with_capacity(end);
        text.extend(cells[..end].iter().map(|cell| cell.glyph.as_str()));
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    /// Every row, right-trimmed, each ended by a newline.
    pub fn text(&self) -> String {
        (0..self.size().rows).map(|row| self.row_text(row) + "\n").collect()
    }

    /// A row in runs of one style. Spaces between words stay in the run of those words.
    pub fn runs(&self, row: u16) -> Vec<Run<'_>> {
        let cells = self.row(row);
        let mut runs = Vec::new();
        let mut start = 0;
        while let Some(first) = cells.get(start) {
            let fits = |cell: &&Cell| **cell == Cell::new(cell.glyph, &first.style);
            let fitting = cells[start..].iter().take_while(fits).count().max(1);
            let last_own =
                cells[start..start + fitting].iter().rposition(|cell| cell.style == first.style);
            let end = start + last_own.unwrap_or(0) + 1;
            runs.push(Run {
                cols: start as u16..end as u16,
                cells: &cells[start..end],
                style: &first.style,
            });
            start = end;
        }
        runs
    }

    /// The rows with SGR sequences. Links are left out, since their targets come from the app.
    pub fn ansi(&self) -> String {
        let mut out = String::new();
        for row in 0..self.size().rows {
            let runs = self.runs(row);
            for (index, run) in runs.iter().enumerate() {
                match *run.style == Style::default() {
                    true if index + 1 == runs.len() => out += run.text().trim_end_matches(' '),
                    true => out += &run.text(),
                    false => out += &format!("{}{}\x1b[0m", run.style.sgr(), run.text()),
                }
            }
            out.push('\n');
        }
        out
    }

    /// `history` and `rows` hold the text. The size and all positions count the rows of both.
    pub fn json(&self) -> Value {
        let get_texts = |rows: Range<u16>| rows.map(|row| self.row_text(row)).collect::<Vec<_>>();
        let rows = 0..self.size().rows;
        let styled = rows.clone().flat_map(|row| {
            let runs = self.runs(row).into_iter().filter(|run| *run.style != Style::default());
            runs.map(move |run| {
                let region = crate::Region::span(row, run.cols.clone());
                json!({ "region": region, "text": run.text(), "style": run.style.json() })
            })
        });
        json!({
            "size": self.size(),
            "hash": self.hash(),
            "cursor": self.cursor.map(|cursor| json!({ "cell": cursor.pos, "shape": cursor.shape })),
            "history": get_texts(0..self.history_row_count()),
            "rows": get_texts(self.history_row_count()..rows.end),
            "styles": styled.collect::<Vec<_>>(),
        })
    }
}

impl Style {
    /// The SGR sequence that sets exactly this style.
    pub fn sgr(&self) -> String {
        let mut out = "\x1b[0".to_owned();
        for (_, _, code) in Attrs::NAMED.iter().filter(|(attr, ..)| self.attrs.contains(*attr)) {
            let _ = write!(out, ";{code}");
        }
        let _ = match self.underline {
            Underline::None => Ok(()),
            Underline::Single => write!(out, ";4"),
            other => write!(out, ";4:{}", other as u8),
        };
        for (base, color) in [(30, self.fg), (40, self.bg), (50, self.underline_color)] {
            let _ = match color {
                Color::Default => Ok(()),
                Color::Indexed(index @ ..8) if base < 50 => write!(out, ";{}", base + index),
                Color::Indexed(index @ ..16) if base < 50 => write!(out, ";{}", base + 52 + index),
                Color::Indexed(index) => write!(out, ";{};5;{index}", base + 8),
                Color::Rgb(super::Rgb([r, g, b])) => write!(out, ";{};2;{r};{g};{b}", base + 8),
            };
        }
        out + "m"
    }

    /// Both colours, and whatever else is set.
    pub fn json(&self) -> Value {
        let mut value = json!({ "fg": self.fg, "bg": self.bg });
        for (_, name, _) in Attrs::NAMED.iter().filter(|(attr, ..)| self.attrs.contains(*attr)) {
            value[name] = true.into();
        }
        if self.underline != Underline::None {
            value["underline"] = json!(self.underline);
            value["underline_color"] = json!(self.underline_color);
        }
        if let Some(link) = &self.link {
            value["link"] = link.as_str().into();
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::screen;

    #[test]
    fn ansi_draws_the_same_cells() {
        let first =
            screen("20x2", "\x1b[1;91ma b \x1b[4:3;58:5:9;48;2;1;2;3m日 \x1b[m x\x1b[44m\x1b[K");
        let again = screen("20x2", first.ansi().trim_end());
        assert!(first.diff(&again).is_empty(), "{:?}", first.ansi());
    }

    #[test]
    fn words_of_one_style_are_one_run() {
        let screen = screen("12x1", "\x1b[31ma b c\x1b[m  d");
        let runs: Vec<_> = screen.runs(0).iter().map(|run| run.text()).collect();
        assert_eq!(runs, ["a b c", "  d    "]);
    }
}
