//! The screens that a search has seen, the actions between them, and which screen to work on next.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use fastrand::Rng;

use super::actions::{ActionId, ActionTable};
use super::signature::Signature;

/// States are compared only within this many of the current one, so a step takes constant time.
const MAX_NEIGHBOR_COUNT: usize = 64;
/// Of the other states, this many of the newest and this many random ones are considered.
const DISTANT_SAMPLE_COUNT: usize = 12;
/// A state's score halves after this many trials in it, or at this many steps from the current one.
const HALVING_COUNT: f32 = 16.0;
/// A launch, in steps. It is a constant, since a measured time would make the steps depend on load.
const LAUNCH_COST: f32 = 200.0;
/// A longer path from the start is unlikely to lead to the same state again.
const MAX_DEPTH: u32 = 64;
/// The novelty of a state that only combines known rows, and the most that new rows give.
const MIN_NOVELTY: f32 = 0.08;
const MAX_NOVELTY: f32 = 1.0;
/// The factor on the score of a state that has led to a new one: what lies beyond comes first.
const EXPANDED_FACTOR: f32 = 0.4;
/// The factors on the weight of an action that has been tried in a state, since the app may have
/// state that the screen does not show.
const RETRY_FACTOR: f32 = 0.02;
const NO_EFFECT_RETRY_FACTOR: f32 = 0.002;

pub type StateId = usize;

struct State {
    /// The actions that fit only this screen.
    actions: Vec<(ActionId, f32)>,
    /// Where each tried action last led. None if it ended the app.
    transitions: BTreeMap<ActionId, Option<StateId>>,
    /// One action for each other state in `transitions`.
    exits: BTreeMap<StateId, ActionId>,
    parent: Option<(StateId, ActionId)>,
    /// The length of the path through `parent` from the first screen of a launch.
    depth: u32,
    novelty: f32,
    trial_count: u32,
    is_expanded: bool,
    is_probed: bool,
}

/// The way to a state.
pub struct Route {
    pub target: StateId,
    pub actions: VecDeque<ActionId>,
    pub needs_launch: bool,
}

#[derive(Default)]
pub struct StateGraph {
    states: Vec<State>,
    ids: HashMap<u64, StateId>,
    /// The templates and contents of all rows so far.
    known_rows: HashSet<u64>,
    /// For each row index, how many new rows have appeared there.
    row_counts: HashMap<usize, u32>,
}

impl StateGraph {
    pub fn get_state_count(&self) -> usize {
        self.states.len()
    }

    pub fn find_state(&self, signature: &Signature) -> Option<StateId> {
        self.ids.get(&signature.hash).copied()
    }

    pub fn add_state(&mut self, signature: &Signature, actions: Vec<(ActionId, f32)>) -> StateId {
        let mut novelty = 0.0;
        for (index, row) in signature.rows.iter().enumerate() {
            let is_new = [row.template, row.content].map(|hash| self.known_rows.insert(hash));
            if is_new.contains(&true) {
                // A row that keeps changing, such as a text field, says less each time.
                let count = self.row_counts.entry(index).or_default();
                novelty +=
                    if is_new[0] { 1.0 } else { 0.7 } / (1.0 + *count as f32 / HALVING_COUNT);
                *count += 1;
            }
        }
        self.ids.insert(signature.hash, self.states.len());
        self.states.push(State {
            actions,
            transitions: BTreeMap::new(),
            exits: BTreeMap::new(),
            parent: None,
            depth: u32::MAX,
            novelty: novelty.clamp(MIN_NOVELTY, MAX_NOVELTY),
            trial_count: 0,
            is_expanded: false,
            is_probed: false,
        });
        self.states.len() - 1
    }

    pub fn mark_initial(&mut self, id: StateId) {
        (self.states[id].parent, self.states[id].depth) = (None, 0);
    }

    /// Returns whether `id` has not been probed before.
    pub fn mark_probed(&mut self, id: StateId) -> bool {
        !std::mem::replace(&mut self.states[id].is_probed, true)
    }

    /// Lowers the score of a state that its route did not lead to.
    pub fn mark_unreached(&mut self, id: StateId) {
        self.states[id].novelty /= 2.0;
    }

    pub fn add_transition(&mut self, from: StateId, action: ActionId, to: Option<StateId>) {
        let source = &mut self.states[from];
        if let Some(Some(previous)) = source.transitions.insert(action, to)
            && source.exits.get(&previous) == Some(&action)
        {
            source.exits.remove(&previous);
        }
        let Some(to) = to.filter(|&to| to != from) else { return };
        source.exits.entry(to).or_insert(action);
        let (depth, target) = (source.depth.saturating_add(1), &mut self.states[to]);
        let is_discovery =
            target.trial_count == 0 && target.depth == u32::MAX && target.novelty > MIN_NOVELTY;
        if depth < target.depth {
            (target.parent, target.depth) = (Some((from, action)), depth);
        }
        self.states[from].is_expanded |= is_discovery;
    }

    /// Chooses the action to try in state `id`. None if every key is excluded.
    pub fn choose_action(
        &mut self,
        id: StateId,
        table: &ActionTable,
        rng: &mut Rng,
    ) -> Option<ActionId> {
        self.states[id].trial_count += 1;
        self.sample_action(id, table, rng)
    }

    /// As [`choose_action`](Self::choose_action), without counting a trial.
    pub fn sample_action(
        &self,
        id: StateId,
        table: &ActionTable,
        rng: &mut Rng,
    ) -> Option<ActionId> {
        let state = &self.states[id];
        let weigh = |&(action, weight): &(ActionId, f32)| {
            let factor = match state.transitions.get(&action) {
                None => 1.0,
                Some(Some(target)) if *target != id => RETRY_FACTOR,
                Some(Some(_)) => NO_EFFECT_RETRY_FACTOR,
                Some(None) => NO_EFFECT_RETRY_FACTOR * NO_EFFECT_RETRY_FACTOR,
            };
            (action, weight * factor * table.get_learned_factor(action))
        };
        let weighted: Vec<_> = state.actions.iter().chain(&table.common).map(weigh).collect();
        let mut remaining = rng.f32() * weighted.iter().map(|(_, weight)| weight).sum::<f32>();
        let chosen = weighted.iter().find(|(_, weight)| {
            remaining -= weight;
            remaining < 0.0
        });
        chosen.or(weighted.last()).map(|(action, _)| *action)
    }

    /// The route from `current` to a state that is novel, little tried and near.
    pub fn choose_route(&self, current: StateId, rng: &mut Rng) -> Route {
        // A breadth-first search. Each entry has its distance, and its predecessor's index and action.
        let mut reached = vec![(current, 0.0, None)];
        for index in 0..MAX_NEIGHBOR_COUNT {
            let Some(&(id, distance, _)) = reached.get(index) else { break };
            // The newest first, since the limit may cut off the rest.
            for (&next, &action) in self.states[id].exits.iter().rev() {
                if reached.len() < MAX_NEIGHBOR_COUNT && reached.iter().all(|entry| entry.0 != next)
                {
                    reached.push((next, distance + 1.0, Some((index, action))));
                }
            }
        }
        let count = self.states.len();
        let mut distant: Vec<StateId> =
            (count.saturating_sub(DISTANT_SAMPLE_COUNT)..count).collect();
        distant.extend((0..DISTANT_SAMPLE_COUNT).map(|_| rng.usize(..count)));
        distant.retain(|&id| self.states[id].depth <= MAX_DEPTH);
        let near = reached
            .iter()
            .enumerate()
            .map(|(index, &(id, distance, _))| (id, distance, Some(index)));
        let far =
            distant.into_iter().map(|id| (id, LAUNCH_COST + self.states[id].depth as f32, None));
        let scored =
            near.chain(far).map(|(id, cost, index)| (self.compute_score(id, cost), id, index));
        let (_, target, index) = scored
            .reduce(|best, next| if next.0 > best.0 { next } else { best })
            .expect("`current` is one");

        let mut actions = VecDeque::new();
        let mut link = index.map_or(self.states[target].parent, |index| reached[index].2);
        while let Some((previous, action)) = link {
            actions.push_front(action);
            link = if index.is_some() { reached[previous].2 } else { self.states[previous].parent };
        }
        Route { target, actions, needs_launch: index.is_none() }
    }

    fn compute_score(&self, id: StateId, cost: f32) -> f32 {
        let state = &self.states[id];
        // Trials that repeat an action count several times, so an exhausted state is left.
        let repeat_count = state.trial_count.saturating_sub(state.transitions.len() as u32);
        let effort = (state.trial_count + 4 * repeat_count) as f32;
        let factor = if state.is_expanded { EXPANDED_FACTOR } else { 1.0 };
        state.novelty * factor / (1.0 + effort / HALVING_COUNT) / (1.0 + cost / HALVING_COUNT)
    }
}
