//! The steps that exploration generates, as typed values.

use frameaudit_analyzers::{Pos, Size};

use crate::scenario::input::Key;
use crate::scenario::{Step, words};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GeneratedStep {
    /// By the name that [`Key`] displays.
    Key(String),
    Type(String),
    Paste(String),
    Click(Pos),
    Scroll {
        is_down: bool,
    },
    Focus {
        is_gained: bool,
    },
    Resize(Size),
    /// Continues a stopped app, as `fg` does.
    Resume,
}

impl From<Key> for GeneratedStep {
    fn from(key: Key) -> Self {
        Self::Key(key.to_string())
    }
}

impl GeneratedStep {
    pub fn is_key(&self, names: &[&str]) -> bool {
        matches!(self, Self::Key(name) if names.contains(&name.as_str()))
    }

    /// Whether the app would receive one of `keys` from it.
    pub fn sends_any(&self, keys: &[Key]) -> bool {
        let is_listed = |key: Key| keys.iter().any(|listed| listed.physical() == key.physical());
        match self {
            Self::Key(name) => name.parse().is_ok_and(is_listed),
            Self::Type(text) | Self::Paste(text) => text.chars().map(Key::typing).any(is_listed),
            _ => false,
        }
    }

    /// It is parsed from its scenario line, so a reproducer does exactly what the search did.
    pub fn to_step(&self) -> Step {
        let (verb, argument) = match self {
            Self::Key(name) => ("key", name.clone()),
            Self::Type(text) => ("type", text.clone()),
            Self::Paste(text) => ("paste", text.clone()),
            Self::Click(position) => ("click", position.to_string()),
            Self::Scroll { is_down } => ("scroll", if *is_down { "down" } else { "up" }.into()),
            Self::Focus { is_gained } => ("focus", if *is_gained { "in" } else { "out" }.into()),
            Self::Resize(size) => ("resize", size.to_string()),
            Self::Resume => ("signal", "CONT".into()),
        };
        let separator = argument.starts_with("--").then(|| "--".to_owned());
        let line = [verb.to_owned()].into_iter().chain(separator).chain([argument]);
        words::join(&Vec::from_iter(line)).parse().expect("a generated step is valid")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{Input, Operation, Scenario};

    fn parse_input(step: &GeneratedStep) -> Input {
        let source = format!("{}\n", step.to_step().format_line());
        match Scenario::parse(&source, "a".as_ref(), &[]).unwrap().steps.remove(0).operation {
            Operation::Input(input) => input,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn any_text_and_any_key_read_back_from_a_scenario() {
        let alphabet: Vec<char> = "-- #'\"\\\n\tn1$日\u{301}👩\u{200d}".chars().collect();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String =
                (0..rng.usize(1..6)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
            let Input::Type(typed) = parse_input(&GeneratedStep::Type(text.clone())) else {
                panic!()
            };
            assert_eq!(typed.text().unwrap(), text);
        }
        for key in ('\x01'..='\x7f').chain(alphabet).map(Key::typing) {
            assert!(
                matches!(parse_input(&key.into()), Input::Keys { keys, .. } if keys == [key]),
                "{key}"
            );
        }
    }
}
