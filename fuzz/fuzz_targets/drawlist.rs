//! Any bytes as a drawlist: listed, and executed before and after a resize and a gap.

#![no_main]

use frameaudit_analyzers::Size;
use frameaudit_analyzers::drawlist::{Drawlist, Interpreter, RefusalKind};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let listing = Drawlist::parse(bytes);
    assert!(!listing.to_string().contains('\x1b'), "the listing could drive a terminal");

    let mut interpreter = Interpreter::new(Size::new(80, 24));
    let result = interpreter.execute(bytes);
    assert!(listing.broken.is_none() || result.is_err(), "only the listing refuses it");
    assert_wide_characters_are_whole(&mut interpreter);

    interpreter.resize(Size::new(7, 3));
    interpreter.skip_drawlist();
    let refusal = interpreter.execute(bytes).err();
    let is_malformed = refusal.is_some_and(|refusal| refusal.kind == RefusalKind::Malformed);
    assert!(!is_malformed || listing.broken.is_some(), "only the interpreter finds it malformed");
    assert_wide_characters_are_whole(&mut interpreter);
});

fn assert_wide_characters_are_whole(interpreter: &mut Interpreter) {
    let screen = interpreter.render().screen;
    for row in 0..screen.size().rows {
        let mut follows_wide = false;
        for width in screen.row(row).iter().map(|cell| cell.glyph.width()).chain([1]) {
            assert_eq!(width == 0, follows_wide, "row {row} has half of a wide character");
            follows_wide = width == 2;
        }
    }
}
