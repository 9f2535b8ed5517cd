//! Chooses the font for each character.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use ab_glyph::{Font, FontRef, FontVec};
use anyhow::{Context, Result};
use frameaudit_analyzers::screen::Glyph;

use super::font_art::{self, Art};
use super::look::Face;
use super::shapes;

/// Read only when a character needs them, which keeps most pictures quick and the same anywhere.
static SYSTEM: LazyLock<Vec<FontRef>> = LazyLock::new(system_fonts);

/// The embedded fonts, those that a user gave, and the system's.
#[derive(Default)]
pub struct Fonts {
    given: Vec<FontVec>,
}

impl Fonts {
    /// A monospaced font among `files` draws all that it has; others fill in for the embedded one.
    pub fn new(files: &[PathBuf]) -> Result<Self> {
        let read = |path: &PathBuf| {
            let font = std::fs::read(path).map_err(anyhow::Error::from);
            font.and_then(|bytes| Ok(FontVec::try_from_vec(bytes)?)).with_context(|| {
                format!("cannot read {} as a TrueType or OpenType font", path.display())
            })
        };
        Ok(Self { given: files.iter().map(read).collect::<Result<_>>()? })
    }

    pub(super) fn art(&self, glyph: &Glyph, face: Face) -> Art {
        if let Some(shape) = shapes::character(glyph.base()) {
            return Art::Shape(shape);
        }
        let (text, cells) = (glyph.as_str(), glyph.width());
        let letter = |font: &FontRef| {
            Some(Art::Letter(font_art::imitate(face, font_art::outline(font, text, cells)?)))
        };
        let emoji = |font: &FontRef| font_art::bitmap(font, glyph.base()).map(Art::Png);
        let given =
            || self.given.iter().filter_map(|font| FontRef::try_from_slice(font.as_slice()).ok());
        let from_given = || given().find_map(|font| letter(&font).or_else(|| emoji(&font)));
        let system_emoji = || SYSTEM.iter().find_map(emoji);
        let system_letter = || SYSTEM.iter().find_map(letter);
        let mono = || font_art::outline(&embedded(face), text, cells).map(Art::Letter);
        let symbols = || letter(&parsed(dejavu::sans::regular()));

        let first_choice = given().filter(is_monospaced).find_map(|font| letter(&font));
        // The embedded fonts have some emoji in outline, but terminals show the wide ones in colour.
        let found = match cells {
            1 => first_choice
                .or_else(mono)
                .or_else(from_given)
                .or_else(symbols)
                .or_else(system_letter)
                .or_else(system_emoji),
            _ => from_given()
                .or_else(system_emoji)
                .or_else(system_letter)
                .or_else(mono)
                .or_else(symbols),
        };
        found.unwrap_or_else(|| Art::Letter(shapes::missing(cells)))
    }
}

fn embedded(face: Face) -> FontRef<'static> {
    parsed(match (face.bold, face.italic) {
        (false, false) => dejavu::sans_mono::regular(),
        (true, false) => dejavu::sans_mono::bold(),
        (false, true) => dejavu::sans_mono::oblique(),
        (true, true) => dejavu::sans_mono::bold_oblique(),
    })
}

fn parsed(embedded: &'static [u8]) -> FontRef<'static> {
    FontRef::try_from_slice(embedded).expect("the embedded fonts are valid")
}

fn is_monospaced(font: &FontRef) -> bool {
    let [narrow, wide] = ['i', 'W'].map(|c| font.glyph_id(c));
    narrow.0 != 0 && font.h_advance_unscaled(narrow) == font.h_advance_unscaled(wide)
}

/// The most fitting first.
fn system_fonts() -> Vec<FontRef<'static>> {
    let mut database = fontdb::Database::new();
    database.load_system_fonts();
    let mut known: Vec<_> = database.faces().cloned().collect();
    // It draws a placeholder for every character, and so would hide the fonts after it.
    known.retain(|face| !face.post_script_name.contains("LastResort"));
    known.sort_by_cached_key(|face| {
        let name = face.post_script_name.clone();
        let from_regular = face.weight.0.abs_diff(fontdb::Weight::NORMAL.0);
        let slanted = face.style != fontdb::Style::Normal;
        (slanted, from_regular, name.contains("Serif"), !face.monospaced, face.index, name)
    });
    let faces = known.iter().filter_map(|face| {
        // SAFETY: the file is mapped, so it must not change. Installers replace font files
        // and do not write into them, and fontdb has just mapped it to read its name.
        let (data, index) = unsafe { database.make_shared_face_data(face.id) }?;
        let data: &'static Arc<_> = Box::leak(Box::new(data));
        FontRef::try_from_slice_and_index((**data).as_ref(), index).ok()
    });
    faces.collect()
}
