//! Executes drawlists one after another, and yields the screen that they describe.

use std::hash::Hash;
use std::sync::Arc;

use anyhow::{Result, bail};
use foldhash::HashMap;

use super::blitter::blit_cell;
use super::command::{Area, Bitmap, Blitter, Command, CursorState, Span, Style};
use super::decode::{Refusal, RefusalKind, decode};
use super::grid::{Certainty, FIRST_CLUSTER, Grid, GridCell, Pen};
use super::resources::Resources;
use super::text::lay_out;
use crate::screen::{self, Attrs, Cell, CellSet, Color, Cursor, Glyph, Rgb, Screen, Underline};
use crate::{Pos, Size};

/// A real frame covers its screen some five times. This bounds the time for any drawlist.
const MAX_OVERDRAW: usize = 1024;
/// By attribute bit. Bit 2 is the underline.
const ATTRIBUTES: [Attrs; 8] = [
    Attrs::BOLD,
    Attrs::ITALIC,
    Attrs::empty(),
    Attrs::INVERSE,
    Attrs::DIM,
    Attrs::STRIKE,
    Attrs::OVERLINE,
    Attrs::BLINK,
];

/// What the drawlists so far describe.
#[derive(Clone, Debug, PartialEq)]
pub struct Rendering {
    /// In truecolor.
    pub screen: Screen,
    /// Cells that a correct engine and terminal may show differently.
    pub uncertain: CellSet,
    /// Some of those are uncertain because a resize or an unavailable drawlist left them unknown.
    pub has_unknown_cells: bool,
    /// The drawlists have hidden the cursor, or given both of its coordinates.
    pub defines_cursor: bool,
    /// The size of the background that was drawn directly after the last `CLEAR`.
    pub drawn_size: Option<Size>,
}

pub struct Interpreter {
    resources: Resources,
    painter: Painter,
    /// `screen` shows these cells, so that only changed rows are converted again.
    converted: Vec<GridCell>,
    screen: Screen,
}

impl Interpreter {
    /// The state of a new engine.
    pub fn new(size: Size) -> Self {
        let painter = Painter {
            grid: Grid::new(size, Certainty::Known),
            clips: Vec::new(),
            cursor: None,
            drawn_size: None,
            follows_clear: false,
            has_cleared: false,
            first_disputed_columns: vec![size.cols; size.rows.into()],
            clusters: Interner::default(),
            links: Interner::default(),
            painted_count: 0,
        };
        let screen = Screen::blank(size, Arc::new(screen::Palette::new(Default::default())));
        Self { resources: Resources::default(), painter, converted: Vec::new(), screen }
    }

    /// The engine clears its cells at an unknown time after a resize, so all become unknown.
    pub fn resize(&mut self, size: Size) {
        self.painter.grid = Grid::new(size, Certainty::Unknown);
        self.painter.first_disputed_columns = vec![size.cols; size.rows.into()];
        self.screen = Screen::blank(size, self.screen.palette.clone());
        self.converted.clear();
    }

    pub fn get_size(&self) -> Size {
        self.screen.size()
    }

    /// Whether the last drawlist had a `CLEAR`, so that its cells depend on no earlier one.
    pub fn has_cleared(&self) -> bool {
        self.painter.has_cleared
    }

    /// Accounts for a drawlist that the engine executed, but that is not available.
    pub fn skip_drawlist(&mut self) {
        self.resources = Resources::unknown();
        self.painter.grid.cells.fill(GridCell::blank(Certainty::Unknown));
        (self.painter.cursor, self.painter.drawn_size) = (None, None);
    }

    /// A refused drawlist counts as skipped.
    pub fn execute(&mut self, bytes: &[u8]) -> Result<(), Refusal> {
        let painter = &mut self.painter;
        (painter.clips, painter.painted_count) = (vec![painter.grid.get_bounds()], 0);
        painter.has_cleared = false;
        decode(bytes, &mut self.resources, |_, command| painter.paint(command))
            .inspect_err(|_| self.skip_drawlist())
    }

    pub fn render(&mut self) -> Rendering {
        let (painter, size) = (&self.painter, self.screen.size());
        let (mut uncertain, mut has_unknown_cells) = (CellSet::new(size), false);
        let mut converted_rows = self.converted.chunks_exact(size.cols.into());
        for (row, cells) in (0..).zip(painter.grid.cells.chunks_exact(size.cols.into())) {
            if converted_rows.next() != Some(cells) {
                let targets = self.screen.row_mut(row).iter_mut();
                targets.zip(cells).for_each(|(target, cell)| *target = painter.convert(cell));
            }
            for (col, cell) in
                (0..).zip(cells).filter(|(_, cell)| cell.pen.certainty != Certainty::Known)
            {
                has_unknown_cells |= cell.pen.certainty == Certainty::Unknown;
                uncertain.insert(Pos { col, row });
            }
            uncertain.insert_span(row, painter.first_disputed_columns[usize::from(row)]..size.cols);
        }
        self.converted.clone_from(&painter.grid.cells);
        let clamp = |value: i32, length: u16| value.clamp(0, i32::from(length) - 1) as u16;
        let visible_cursor = painter.cursor.filter(|cursor| cursor.is_visible);
        self.screen.cursor = visible_cursor.map(|CursorState { x, y, shape, .. }| Cursor {
            pos: Pos::new(clamp(x, size.cols), clamp(y, size.rows)),
            shape,
        });
        let is_defined = |cursor: CursorState| !cursor.is_visible || cursor.x.min(cursor.y) >= 0;
        Rendering {
            screen: self.screen.clone(),
            uncertain,
            has_unknown_cells,
            defines_cursor: painter.cursor.is_some_and(is_defined),
            drawn_size: painter.drawn_size,
        }
    }
}

struct Interner<T> {
    values: Vec<T>,
    indices: HashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), indices: HashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn intern(&mut self, value: T) -> u32 {
        *self.indices.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

struct Painter {
    grid: Grid,
    /// The grid's bounds, then each open clip intersected with those before it.
    clips: Vec<Area>,
    cursor: Option<CursorState>,
    drawn_size: Option<Size>,
    follows_clear: bool,
    has_cleared: bool,
    /// A cluster of disputed width may overwrite the cells after it on the terminal. The engine
    /// does not know that, so they can stay wrong until the next resize.
    first_disputed_columns: Vec<u16>,
    clusters: Interner<String>,
    links: Interner<Arc<String>>,
    painted_count: usize,
}

impl Painter {
    fn paint(&mut self, command: &Command) -> Result<()> {
        let (bounds, clip) = (self.grid.get_bounds(), self.clips[self.clips.len() - 1]);
        let follows_clear = std::mem::take(&mut self.follows_clear);
        match *command {
            Command::Clear => {
                self.fill(bounds, GridCell::blank(Certainty::Known))?;
                (self.follows_clear, self.has_cleared, self.drawn_size) = (true, true, None);
            }
            Command::Fill { area, ref style } => {
                if follows_clear && (area.x, area.y) == (0, 0) {
                    let [cols, rows] = [area.w, area.h].map(|side| u16::try_from(side).ok());
                    let size = cols.zip(rows).map(|(cols, rows)| Size::new(cols, rows));
                    self.drawn_size = size.filter(|size| size.area() > 0);
                }
                let pen = self.create_pen(style);
                self.fill(area.intersect(clip), GridCell::narrow(' ', pen))?;
            }
            Command::Text { x, y, ref spans } => self.draw_text(x, y, spans.as_deref(), clip)?,
            Command::PushClip(area) => self.clips.push(area.intersect(clip)),
            Command::PopClip => _ = self.clips.pop(),
            Command::SetCursor(cursor) => self.cursor = Some(cursor),
            Command::Canvas { area, bitmap, blitter } => {
                self.validate_bounds(area)?;
                self.draw_bitmap(area, bitmap, blitter, clip)?;
            }
            // The terminal decides between a graphics protocol and cells.
            Command::Image { area, .. } => {
                self.fill(area.intersect(clip), GridCell::blank(Certainty::TerminalDependent))?;
            }
            Command::Blit { source, x, y } => {
                self.validate_bounds(source)?;
                self.validate_bounds(Area { x, y, ..source })?;
                self.count_painted(source)?;
                self.grid.copy(source, x, y, clip);
                let columns = &mut self.first_disputed_columns;
                if columns.iter().any(|&col| col < self.grid.size.cols) {
                    let rows = columns.iter_mut().skip(y as usize).take(source.h as usize);
                    rows.for_each(|col| *col = (*col).min(x as u16));
                }
            }
            Command::Define { .. } | Command::Free { .. } => self.follows_clear = follows_clear,
        }
        Ok(())
    }

    fn count_painted(&mut self, area: Area) -> Result<()> {
        self.painted_count += area.w as usize * area.h as usize;
        if self.painted_count > MAX_OVERDRAW * self.grid.cells.len() {
            let reason = format!("it covers the screen over {MAX_OVERDRAW} times");
            bail!(RefusalKind::Unsupported.with_reason(reason));
        }
        Ok(())
    }

    fn validate_bounds(&self, area: Area) -> Result<()> {
        if area.intersect(self.grid.get_bounds()) != area {
            let (Area { x, y, w, h }, size) = (area, self.grid.size);
            let reason = format!("x={x} y={y} w={w} h={h} is not inside the {size} screen");
            bail!(RefusalKind::OutOfBounds.with_reason(reason));
        }
        Ok(())
    }

    fn fill(&mut self, area: Area, cell: GridCell) -> Result<()> {
        self.count_painted(area)?;
        self.grid.fill(area, cell);
        Ok(())
    }

    fn create_pen(&mut self, style: &Style) -> Pen {
        let &Style { fg, bg, attribute_bits, underline_variant, underline_color, link } = style;
        let link = link.map(|uri| Arc::new(String::from_utf8_lossy(uri).into_owned()));
        Pen {
            fg,
            bg,
            underline_color,
            link: link.map_or(0, |uri| 1 + self.links.intern(uri)),
            attribute_bits,
            underline_variant,
            certainty: Certainty::Known,
        }
    }

    fn draw_text(&mut self, mut x: i32, y: i32, spans: Option<&[Span]>, clip: Area) -> Result<()> {
        if !clip.contains(clip.x, y) {
            return Ok(());
        }
        // A first fill that leaves text outside it is a widget's background, not the screen's.
        let is_outside = |size: &mut Size| x >= size.cols.into() || y >= size.rows.into();
        self.drawn_size.take_if(|size| clip.contains(x, y) && is_outside(size));
        let Some(spans) = spans.filter(|spans| spans.iter().all(|span| span.text.is_some())) else {
            let rest_of_row = Area { x: x.max(0), y, w: i32::MAX, h: 1 };
            return self.fill(rest_of_row.intersect(clip), GridCell::blank(Certainty::Unknown));
        };
        for Span { text, style } in spans {
            let pen = self.create_pen(style);
            x = lay_out(text.unwrap_or_default(), x, |x, cluster| {
                if cluster.is_disputed && x < clip.x + clip.w {
                    // A mark without a base joins the cell before it.
                    let col = (x.max(clip.x) - i32::from(cluster.text.is_empty())).max(0) as u16;
                    let first = &mut self.first_disputed_columns[y as usize];
                    *first = (*first).min(col);
                }
                let mut chars = cluster.text.chars();
                let glyph = match (chars.next(), chars.next()) {
                    (Some(only), None) => only.into(),
                    (Some(_), _) if clip.contains(x, y) => {
                        FIRST_CLUSTER + self.clusters.intern(cluster.text.to_owned())
                    }
                    _ => return,
                };
                let width = 1 + u8::from(cluster.is_wide);
                self.grid.put(x, y, GridCell { glyph, width, pen }, clip);
            });
        }
        Ok(())
    }

    fn draw_bitmap(
        &mut self,
        area: Area,
        bitmap: Bitmap,
        blitter: Blitter,
        clip: Area,
    ) -> Result<()> {
        let visible = area.intersect(clip);
        if bitmap.bytes.is_none() {
            return self.fill(visible, GridCell::blank(Certainty::Unknown));
        }
        self.count_painted(visible)?;
        for y in visible.y..visible.y + visible.h {
            for x in visible.x..visible.x + visible.w {
                let under = self.grid.get_cell(x, y);
                let certainty = match (blitter, under.pen.certainty) {
                    (Blitter::Auto, Certainty::Known) => Certainty::TerminalDependent,
                    (_, certainty) => certainty,
                };
                let offset = (x - area.x, y - area.y);
                let cell = match blit_cell(blitter, bitmap, area, offset, under.pen.bg) {
                    Some((glyph, fg, bg)) => {
                        GridCell::narrow(glyph, Pen { fg, bg, certainty, ..Pen::default() })
                    }
                    None if blitter == Blitter::Auto => {
                        GridCell::narrow(' ', Pen { certainty, ..under.pen })
                    }
                    None => continue,
                };
                self.grid.put(x, y, cell, clip);
            }
        }
        Ok(())
    }

    fn convert(&self, &GridCell { glyph, width, pen }: &GridCell) -> Cell {
        use strum::VariantArray;
        let glyph = match char::from_u32(glyph) {
            _ if width == 0 => Glyph::CONTINUATION,
            Some(c) => Glyph::of(c, width == 2),
            None => Glyph::new(&self.clusters.values[(glyph - FIRST_CLUSTER) as usize], width == 2),
        };
        let to_color = |rgb| Color::Rgb(Rgb::from_u32(rgb));
        let is_set = |bit: usize| pen.attribute_bits >> bit & 1 == 1;
        let mut style = screen::Style {
            fg: to_color(pen.fg),
            bg: to_color(pen.bg),
            attrs: (0..8).filter(|&bit| is_set(bit)).map(|bit| ATTRIBUTES[bit]).collect(),
            link: pen.link.checked_sub(1).map(|index| self.links.values[index as usize].clone()),
            ..screen::Style::default()
        };
        if is_set(2) {
            let variant = Underline::VARIANTS.get(usize::from(pen.underline_variant.max(1)));
            style.underline = variant.copied().unwrap_or(Underline::Single);
            if pen.underline_color != 0 {
                style.underline_color = to_color(pen.underline_color);
            }
        }
        Cell::new(glyph, &style)
    }
}
