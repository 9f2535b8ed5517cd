//! Builds drawlists for tests.

use super::Opcode;

/// A command with 32-bit `fields`, then `tail` padded with zeros.
pub fn encode_command(opcode: Opcode, fields: &[u32], tail: &[u8]) -> Vec<u8> {
    let size = 8 + 4 * fields.len() + tail.len().next_multiple_of(4);
    let head = [opcode.0.into(), size as u32];
    let mut bytes: Vec<u8> =
        head.iter().chain(fields).flat_map(|word| word.to_le_bytes()).collect();
    bytes.extend(tail);
    bytes.resize(size, 0);
    bytes
}

/// A drawlist of version 2.
pub fn encode_list(commands: &[Vec<u8>]) -> Vec<u8> {
    let length = commands.concat().len() as u32;
    let header = [2, 64, 64 + length, 64, length, commands.len() as u32].map(u32::to_le_bytes);
    [&b"ZRDL"[..], &header.concat(), &[0; 36], &commands.concat()].concat()
}

pub fn define_string(id: u32, text: &str) -> Vec<u8> {
    encode_command(Opcode::DEF_STRING, &[id, text.len() as u32], text.as_bytes())
}

/// Draws the first `length` bytes of string `id` in colour 0.
pub fn draw_string(x: u32, y: u32, id: u32, length: usize) -> Vec<u8> {
    encode_command(Opcode::DRAW_TEXT, &[x, y, id, 0, length as u32, 0, 0, 0, 0, 0, 0, 0, 0], b"")
}

pub fn fill_rect([x, y, w, h]: [u32; 4], bg: u32) -> Vec<u8> {
    encode_command(Opcode::FILL_RECT, &[x, y, w, h, 0, bg, 0, 0, 0, 0, 0], b"")
}
