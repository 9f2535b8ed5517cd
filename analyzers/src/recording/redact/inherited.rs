//! Notices secrets that the app merely inherits, at a cost that every byte of output can bear.

use foldhash::HashMap;

use super::Secrets;
use super::matching::{PART_LENGTH, Secret};
use super::output::EscapeState;

/// The filter has 2^16 entries, so a few thousand windows leave it nearly empty.
const FILTER_BITS: u32 = 16;

/// Each window of up to [`PART_LENGTH`] bytes of the secrets, without whitespace.
pub struct InheritedSecrets {
    pub secrets: Vec<Secret>,
    /// False for the bytes of padding and borders.
    is_significant: [bool; 256],
    window_mask: u64,
    filter: Vec<bool>,
    secret_indices: HashMap<u64, Vec<usize>>,
}

impl InheritedSecrets {
    pub fn new(lines: &[&str]) -> Self {
        let remove_whitespace = |line: &&str| line.split_whitespace().collect::<String>();
        let compact: Vec<String> = lines.iter().map(remove_whitespace).collect();
        let window_length = compact.iter().map(String::len).fold(PART_LENGTH, usize::min).max(1);
        let mut inherited = Self {
            secrets: lines.iter().map(|line| Secret::new(line)).collect(),
            is_significant: std::array::from_fn(|byte| (byte as u8).is_ascii_alphanumeric()),
            window_mask: u64::MAX >> (64 - 8 * window_length),
            filter: vec![false; 1 << FILTER_BITS],
            secret_indices: HashMap::default(),
        };
        for (index, text) in compact.iter().enumerate() {
            text.bytes().for_each(|byte| inherited.is_significant[usize::from(byte)] = true);
            for bytes in text.as_bytes().windows(window_length) {
                let window = bytes.iter().fold(0, |window, &byte| window << 8 | u64::from(byte));
                inherited.filter[hash_window(window)] = true;
                inherited.secret_indices.entry(window).or_default().push(index);
            }
        }
        inherited
    }
}

/// Fibonacci hashing.
fn hash_window(window: u64) -> usize {
    (window.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS)) as usize
}

/// Follows one stream of bytes.
#[derive(Default)]
pub struct InheritedDetector {
    state: EscapeState,
    window: u64,
}

impl InheritedDetector {
    /// The inherited secrets of which `bytes` complete a part, and that are not declared.
    pub fn detect(&mut self, secrets: &Secrets, bytes: &[u8]) -> Vec<String> {
        self.find_secrets(secrets, bytes).map(|secret| secret.text.clone()).collect()
    }

    pub(super) fn find_secrets<'a>(
        &mut self,
        secrets: &'a Secrets,
        bytes: &[u8],
    ) -> impl Iterator<Item = &'a Secret> + use<'a> {
        let mut found = std::collections::BTreeSet::new();
        if let Some(inherited) = &secrets.inherited {
            let (mut state, mut window) = (self.state, self.window);
            for &byte in bytes {
                if state.advance(byte) && inherited.is_significant[usize::from(byte)] {
                    window = (window << 8 | u64::from(byte)) & inherited.window_mask;
                    if inherited.filter[hash_window(window)] {
                        found.extend(inherited.secret_indices.get(&window).into_iter().flatten());
                    }
                }
            }
            (self.state, self.window) = (state, window);
        }
        let get_secret = |&index: &usize| Some(&secrets.inherited.as_ref()?.secrets[index]);
        found.into_iter().filter_map(get_secret).filter(|secret| !secrets.is_declared(&secret.text))
    }
}
