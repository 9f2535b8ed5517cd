//! The actions that the search chooses from, and what it has learned of each.

use std::collections::HashMap;

use fastrand::Rng;
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::terminal::{Mode, Modes};

use super::hints;
use super::step::GeneratedStep;
use crate::scenario::input::Key;

/// Keys by how often apps bind them. Left out are the control keys that equal a named key, Ctrl-S,
/// which may stop the terminal's output, Ctrl-\, which asks for a core dump, and Ctrl-Z, which the
/// search presses together with a resume.
const KEY_WEIGHTS: [(f32, &str); 7] = [
    (6.0, "enter down"),
    (3.0, "tab up right left space"),
    (1.5, "esc backspace pagedown pageup home end shift+tab delete / : ? j k"),
    (1.0, "a b c d e f g h i l m n o p r s t u v w x y z 1 2 3"),
    (0.5, "0 4 5 6 7 8 9 G + - . , [ ] < > f1 f2 f3 f4 f5 f6 f7 f8 f9"),
    (
        0.3,
        "A B C D E F H I J K L M N O P R S T U V W X Y Z ! \" # $ % & ' ( ) * ; = @ \\ ^ _ ` { | } ~ \
        insert f11 f12 ctrl+a ctrl+b ctrl+e ctrl+f ctrl+g ctrl+k ctrl+l ctrl+n ctrl+o ctrl+p ctrl+r \
        ctrl+t ctrl+u ctrl+v ctrl+w ctrl+x ctrl+y ctrl+space",
    ),
    (QUIT_WEIGHT, "q Q f10 ctrl+c ctrl+d ctrl+q"),
];
/// A key that probably ends the app. The exit is checked too, but each costs a launch.
const QUIT_WEIGHT: f32 = 0.2;
/// A key that the screen or the user names is tried among the first.
const HINT_WEIGHT: f32 = 12.0;
/// Bounds the share of hints on a screen of prose or numbers, where most are false.
const MAX_TOTAL_HINT_WEIGHT: f32 = 100.0;
const TEXT_WEIGHT: f32 = 0.8;
const POINTER_WEIGHT: f32 = 1.5;
/// Words of one screen that are clicked, and that are typed.
const MAX_CLICK_COUNT: usize = 16;
const MAX_TYPED_WORD_COUNT: usize = 2;
/// Text that apps mishandle: wide and combining characters, emoji, numbers at limits, metacharacters.
const TEXTS: [&str; 8] = [
    "hello",
    "日本語",
    "e\u{301}ñß",
    "🙂👩\u{200d}💻",
    "0",
    "-1",
    "99999999999999999999",
    "[(*\\%s'\"",
];
const PASTES: [&str; 3] = ["two words", "one\ntwo\tthree\n", "漢字 🙂 é"];
/// Repetitions of the last paste that make it longer than a row.
const LONG_PASTE_REPEAT_COUNT: usize = 20;

pub type ActionId = u32;

/// What an action did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Changed,
    Exited,
}

struct Action {
    steps: Vec<GeneratedStep>,
    /// By [`Effect`].
    counts: [u32; 3],
}

pub struct ActionTable {
    actions: Vec<Action>,
    ids: HashMap<Vec<GeneratedStep>, ActionId>,
    /// Those that fit any screen, with their weights. They have the lowest ids.
    pub common: Vec<(ActionId, f32)>,
    excluded_keys: Vec<Key>,
}

impl ActionTable {
    pub fn new(included_keys: &[Key], excluded_keys: &[Key]) -> Self {
        let excluded_keys = excluded_keys.to_vec();
        let mut table =
            Self { actions: Vec::new(), ids: HashMap::new(), common: Vec::new(), excluded_keys };
        let mut weighted: Vec<_> =
            included_keys.iter().map(|&key| (vec![key.into()], HINT_WEIGHT)).collect();
        for (weight, names) in KEY_WEIGHTS {
            let keys = names
                .split_whitespace()
                .map(|name| name.parse::<Key>().expect("the name is valid"));
            weighted.extend(keys.map(|key| (vec![key.into()], weight)));
        }
        let long_paste = PASTES[PASTES.len() - 1].repeat(LONG_PASTE_REPEAT_COUNT);
        let pastes = PASTES.map(str::to_owned).into_iter().chain([long_paste]);
        weighted.extend(pastes.map(|text| (vec![GeneratedStep::Paste(text)], TEXT_WEIGHT)));
        weighted.extend(TEXTS.into_iter().flat_map(list_typing_actions));
        table.common = table.register(weighted);
        table
    }

    /// The actions that fit only `screen`, with their weights.
    pub fn list_for_screen(
        &mut self,
        screen: &Screen,
        modes: &Modes,
        rng: &mut Rng,
    ) -> Vec<(ActionId, f32)> {
        let rows = (0..screen.size().rows).map(|row| screen.row_text(row));
        let key_hints = rows.flat_map(|line| hints::find_key_hints(&line)).map(|hint| {
            (vec![hint.key.into()], if hint.is_quit { QUIT_WEIGHT } else { HINT_WEIGHT })
        });
        let is_suspend = |steps: &[GeneratedStep]| steps[0].is_key(&["ctrl+z"]);
        let mut actions =
            self.register(key_hints.filter(|(steps, _)| !is_suspend(steps)).collect());
        let max_weight = MAX_TOTAL_HINT_WEIGHT / actions.len() as f32;
        actions.iter_mut().for_each(|(_, weight)| *weight = weight.min(max_weight));

        let mut words = hints::find_words(screen);
        rng.shuffle(&mut words);
        let typed = words.iter().filter(|(_, word)| word.len() > 1).take(MAX_TYPED_WORD_COUNT);
        let mut others: Vec<_> = typed.flat_map(|(_, word)| list_typing_actions(word)).collect();
        let mut pointer_steps = Vec::new();
        if modes.mouse_tracking().is_some() {
            pointer_steps.extend(
                words.iter().take(MAX_CLICK_COUNT).map(|(at, _)| GeneratedStep::Click(*at)),
            );
            pointer_steps.extend([true, false].map(|is_down| GeneratedStep::Scroll { is_down }));
        }
        others.extend(pointer_steps.into_iter().map(|step| (vec![step], POINTER_WEIGHT)));
        if modes.has(Mode::FocusEvents) {
            others.push((
                [false, true].map(|is_gained| GeneratedStep::Focus { is_gained }).into(),
                TEXT_WEIGHT,
            ));
        }
        actions.extend(self.register(others));
        actions
    }

    /// Leaves out duplicates, and actions that would send an excluded key.
    fn register(&mut self, weighted: Vec<(Vec<GeneratedStep>, f32)>) -> Vec<(ActionId, f32)> {
        let mut registered: Vec<(ActionId, f32)> = Vec::new();
        for (steps, weight) in weighted {
            if steps.iter().any(|step| step.sends_any(&self.excluded_keys)) {
                continue;
            }
            let id = *self.ids.entry(steps).or_insert_with_key(|steps| {
                self.actions.push(Action { steps: steps.clone(), counts: [0; 3] });
                self.actions.len() as ActionId - 1
            });
            if registered.iter().all(|(other, _)| *other != id) {
                registered.push((id, weight));
            }
        }
        registered
    }

    /// Removes the actions that came from screens.
    pub fn retain_common(&mut self) {
        self.actions.truncate(self.common.len());
        self.ids.retain(|_, id| (*id as usize) < self.common.len());
    }

    pub fn get_steps(&self, id: ActionId) -> &[GeneratedStep] {
        &self.actions[id as usize].steps
    }

    pub fn record_effect(&mut self, id: ActionId, effect: Effect) {
        self.actions[id as usize].counts[effect as usize] += 1;
    }

    /// The factor on an action's weight: high if it has changed screens, low if it has ended the app.
    pub fn get_learned_factor(&self, id: ActionId) -> f32 {
        /// A key that has done nothing so far may be bound on the next screen.
        const MIN_FACTOR: f32 = 0.3;
        /// An exit costs as much as this many steps.
        const EXIT_COST: f32 = 30.0;
        let [unchanged, changed, exited] =
            self.actions[id as usize].counts.map(|count| count as f32);
        let survived = 1.0 + unchanged + changed;
        ((1.0 + changed) / survived).max(MIN_FACTOR) * survived
            / (survived + EXIT_COST * exited * exited)
    }
}

/// Typing `text`, and submitting it.
fn list_typing_actions(text: &str) -> [(Vec<GeneratedStep>, f32); 2] {
    let typing = GeneratedStep::Type(text.to_owned());
    let submitting = vec![typing.clone(), GeneratedStep::Key("enter".into())];
    [vec![typing], submitting].map(|steps| (steps, TEXT_WEIGHT / 2.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excluded_key_is_in_no_action_and_a_quit_key_becomes_rare() {
        let excluded = ["l", "enter"].map(|name| name.parse().unwrap());
        let mut table = ActionTable::new(&[], &excluded);
        let lines = table.common.iter().flat_map(|(id, _)| table.get_steps(*id));
        let lines: Vec<String> = lines.map(|step| step.to_step().to_string()).collect();
        assert!(lines.contains(&"key L".into()));
        assert!(
            !lines.iter().any(|line| ["key l", "key enter", "type hello"].contains(&&**line)
                || line.contains("\\n"))
        );

        table.record_effect(0, Effect::Exited);
        (0..100).for_each(|_| table.record_effect(1, Effect::None));
        assert!(table.get_learned_factor(0) < table.get_learned_factor(1) / 5.0);
    }
}
