use std::fs;
use std::path::Path;

use super::testing::{encode_command, encode_list};
use super::*;
use crate::{Rule, Size};

/// A fill, and `label` twice over it in a clip of four columns: as text, and as a run.
fn list(label: &str, string_id: u32) -> Vec<u8> {
    let length = label.len() as u32;
    let run = [1, 0xff, 0x11, 0, 0, 0, 0, 0, string_id, 0, length].map(u32::to_le_bytes).concat();
    let commands = [
        encode_command(Opcode::DEF_STRING, &[string_id, length], label.as_bytes()),
        encode_command(Opcode::DEF_BLOB, &[1, run.len() as u32], &run),
        encode_command(Opcode::FILL_RECT, &[0, 0, 9, 2, 0, 0x33, 0, 0, 0, 0, 0], b""),
        encode_command(Opcode::PUSH_CLIP, &[0, 0, 4, 2], b""),
        encode_command(
            Opcode::DRAW_TEXT,
            &[1, 0, string_id, 0, length, 0xff0000, 0x22, 1, 0, 0, 0, 0, 0],
            b"",
        ),
        encode_command(Opcode::DRAW_TEXT_RUN, &[0, 1, 1, 0], b""),
        encode_command(Opcode::POP_CLIP, &[], b""),
    ];
    encode_list(&commands)
}

fn dump(directory: &Path, seq: u32, bytes: &[u8]) {
    let about = serde_json::json!({"frameSeq": seq, "route": "home", "hash32": hash32(bytes)});
    fs::write(directory.join(format!("1-seq{seq}.bin")), bytes).unwrap();
    fs::write(directory.join(format!("1-seq{seq}.json")), about.to_string()).unwrap();
}

#[test]
fn the_hash_is_fnv_1a() {
    assert_eq!(hash32(b"foobar").to_string(), "0xbf9cf968");
}

#[test]
fn commands_are_listed_with_their_text_and_colours() {
    let listing = Drawlist::parse(&list("hi\x1b", 5)).to_string();
    let expected = [
        "3 FILL_RECT x=0 y=0 w=9 h=2 fg=#000000 bg=#000033",
        "4 PUSH_CLIP x=0 y=0 w=4 h=2",
        "5  DRAW_TEXT x=1 y=0 \"hi\\e\" fg=#ff0000 bg=#000022 bold",
        "6  DRAW_TEXT_RUN x=0 y=1 \"hi\\e\" fg=#0000ff bg=#000011",
        "7 POP_CLIP",
    ];
    assert_eq!(listing.lines().skip(2).collect::<Vec<_>>(), expected);
}

#[test]
fn every_cut_is_broken_and_no_changed_byte_panics() {
    let whole = list("hello", 1);
    assert_eq!(Drawlist::parse(&whole).broken, None);
    for at in 0..whole.len() {
        assert!(Drawlist::parse(&whole[..at]).broken.is_some(), "{at}");
        for byte in [0, 4, 0x7f, 0xff] {
            let mut changed = whole.clone();
            changed[at] = byte;
            let list = Drawlist::parse(&changed);
            let result = Interpreter::new(Size::new(10, 2)).execute(&changed);
            assert!(list.broken.is_none() || result.is_err(), "{at}");
            assert!(!list.to_string().is_empty());
        }
    }
}

#[test]
fn a_dump_is_held_against_its_json_file() {
    let directory = tempfile::tempdir().unwrap();
    let list_faults = || {
        let findings = audit(directory.path()).unwrap().0.findings;
        assert!(findings.iter().all(|finding| finding.rule == Rule::InvalidDrawlist));
        Vec::from_iter(findings.into_iter().map(|finding| (finding.layer, finding.at.frame_seq)))
    };
    dump(directory.path(), 1, &list("hello", 1));
    assert_eq!(list_faults(), []);
    fs::write(directory.path().join("1-seq1.bin"), list("jello", 1)).unwrap();
    assert_eq!(list_faults(), [(Some(crate::Layer::Logger), Some(1))]);
    dump(directory.path(), 1, &list("hello", 1)[..100]);
    assert_eq!(list_faults(), [(Some(crate::Layer::Renderer), Some(1))]);
    fs::remove_file(directory.path().join("1-seq1.bin")).unwrap();
    assert_eq!(list_faults(), [(Some(crate::Layer::Logger), None)]);
}

#[test]
fn directories_differ_by_what_they_draw() {
    let [a, b] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    dump(a.path(), 1, &list("hello", 1));
    dump(b.path(), 8, &list("hello", 2));
    dump(b.path(), 9, &list("hello", 3));
    assert_eq!(compare(a.path(), b.path()).unwrap().findings, []);
    dump(b.path(), 10, &list("jello", 3));
    let finding = compare(a.path(), b.path()).unwrap().findings.remove(0);
    assert_eq!((finding.rule, finding.count), (Rule::Differs, 1));
    assert!(finding.detail.unwrap().contains("+   5 DRAW_TEXT x=1 y=0 \"jello\""));
}
