//! The values that a leg's options should have, and the next step towards them. No I/O.

use indexmap::IndexMap;
use proxy_config::{Mode, Profile, Rank};
use serde_json::{Value, json};

use super::offer::plain;
use super::{AgentOption, Offer};

/// Stored beside the values, under a key that is no agent's option.
const RELEASED_KEY: &str = "switchboard.released";

#[derive(Default)]
pub struct Options {
    /// What the agent has now, or had last time. `None` if it has never been seen.
    offer: Option<Offer>,
    /// The thread's own values. They never hold a pin, so that leaving a mode undoes its pins.
    values: IndexMap<String, Value>,
    /// The mode whose pins were applied last.
    applied: Option<String>,
    /// The pins of that mode which the agent has since changed, with their real values.
    released: IndexMap<String, Value>,
}

impl Options {
    pub fn new(offer: Option<Offer>, mut values: IndexMap<String, Value>) -> Self {
        let stored = values
            .shift_remove(RELEASED_KEY)
            .and_then(|stored| serde_json::from_value(stored).ok());
        let (applied, released) = stored.unwrap_or_default();
        Self { offer, values, applied, released }
    }

    /// What [`Self::new`] takes back.
    pub fn stored(&self) -> IndexMap<String, Value> {
        let mut stored = self.values.clone();
        if !self.released.is_empty() {
            stored.insert(RELEASED_KEY.to_owned(), json!([self.applied, self.released]));
        }
        stored
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.offer.as_ref()
    }

    /// Whether there are values to set, but no offer that says how.
    pub fn lacks_offer(&self) -> bool {
        self.offer.is_none() && !self.values.is_empty()
    }

    pub fn all(&self) -> &[AgentOption] {
        self.offer.as_ref().map_or(&[], |offer| &offer.options)
    }

    pub fn applied_mode(&self) -> Option<&str> {
        self.applied.as_deref()
    }

    /// The value that `id` should have in `mode`, if anything has decided one.
    fn wanted<'a>(&'a self, id: &str, mode: &'a Mode) -> Option<&'a Value> {
        self.released_value(id, mode).or(mode.options.get(id)).or(self.values.get(id))
    }

    fn released_value(&self, id: &str, mode: &Mode) -> Option<&Value> {
        self.released.get(id).filter(|_| self.applied.as_ref() == Some(&mode.id))
    }

    /// The value that the editor shows in `mode`.
    pub fn shown(&self, option: &AgentOption, mode: &Mode) -> Value {
        let wanted = self.wanted(&option.id, mode).and_then(|value| option.accept(value));
        wanted.unwrap_or_else(|| option.current.clone())
    }

    pub fn is_pinned(&self, id: &str, mode: &Mode) -> bool {
        mode.options.contains_key(id) && self.released_value(id, mode).is_none()
    }

    /// How much the agent may do unasked in `mode`, as far as that is known.
    pub fn rank(&self, mode: &Mode, profile: &Profile) -> Option<Rank> {
        let option = self.offer.as_ref().and_then(Offer::permission);
        let wanted = self.wanted(option.map_or("mode", |option| &option.id), mode);
        rank(profile, wanted.or(option.map(|option| &option.current))?)
    }

    /// Takes a value that the user or the agent chose in `mode`.
    pub fn choose(&mut self, id: &str, value: Value, mode: &Mode) {
        let option = self.offer.as_ref().and_then(|offer| offer.get(id));
        match mode.options.get(id).map(|pin| option.and_then(|option| option.accept(pin))) {
            None => drop(self.values.insert(id.to_owned(), value)),
            Some(Some(pin)) if pin == value => drop(self.released.shift_remove(id)),
            Some(_) => drop(self.released.insert(id.to_owned(), value)),
        }
    }

    /// The agent would not change `option`, so the editor shows its real value. A pin holds, and
    /// so does a value whose real one is unknown.
    pub fn give_up(&mut self, option: &AgentOption, mode: &Mode) {
        if !self.is_pinned(&option.id, mode) && option.current != "" {
            self.choose(&option.id, option.current.clone(), mode);
        }
    }

    /// Entering a mode brings all of its pins back.
    pub fn restore_pins(&mut self) {
        self.released.clear();
    }

    pub fn apply(&mut self, mode: &Mode) {
        if self.applied.as_ref() != Some(&mode.id) {
            self.applied = Some(mode.id.clone());
            self.restore_pins();
        }
    }

    /// Takes what a new or restored session offers. With `keep_shown`, a prompt was sent under
    /// the remembered defaults, so these win over the session's own.
    pub fn opened(&mut self, offer: Offer, keep_shown: bool) {
        for option in &offer.options {
            let shown =
                self.offer.as_ref().filter(|_| keep_shown).and_then(|old| old.get(&option.id));
            let shown = shown.map(|shown| &shown.current).filter(|shown| {
                option.accept(shown).is_some() || offer.permission() == Some(option)
            });
            self.values
                .entry(option.id.clone())
                .or_insert_with(|| shown.unwrap_or(&option.current).clone());
        }
        self.offer = Some(offer);
    }

    /// Forgets the agent's values of these options, so that they are set before the next prompt.
    pub fn doubt(&mut self, which: impl Fn(&AgentOption) -> bool) {
        let options = self.offer.iter_mut().flat_map(|offer| &mut offer.options);
        for option in options.filter(|option| which(option)) {
            let own =
                self.values.entry(option.id.clone()).or_insert_with(|| option.current.clone());
            option.current = own.as_bool().map_or_else(|| "".into(), |value| (!value).into());
        }
    }

    /// Changes the offer. Values that change with it count as chosen if `chosen_in` names a mode.
    pub fn edit(&mut self, chosen_in: Option<&Mode>, change: impl FnOnce(&mut Offer)) {
        let old = self.offer.take().unwrap_or_default();
        let mut new = old.clone();
        change(&mut new);
        self.offer = Some(new.clone());
        for option in new.options {
            match (old.get(&option.id), chosen_in) {
                (Some(old), Some(mode)) if old.current != option.current => {
                    self.choose(&option.id, option.current, mode)
                }
                (Some(_), _) => {}
                (None, _) => drop(self.values.entry(option.id).or_insert(option.current)),
            }
        }
    }

    /// Whether a prompt in `mode` can be sent as things are.
    pub fn is_settled(&self, mode: &Mode) -> bool {
        let holds = |option: &AgentOption| {
            self.wanted(&option.id, mode).is_none_or(|value| *value == option.current)
        };
        self.applied.as_ref() == Some(&mode.id)
            && self.all().iter().all(holds)
            && mode.options.keys().all(|id| self.all().iter().any(|option| option.id == *id))
    }

    /// The next option to set for `mode`. The model goes first, as the other options depend on it.
    pub fn next_change(&self, mode: &Mode) -> Option<(AgentOption, Value)> {
        let offer = self.offer.as_ref()?;
        offer.model().into_iter().chain(&offer.options).find_map(|option| {
            let value = option.accept(self.wanted(&option.id, mode)?)?;
            (value != option.current).then(|| (option.clone(), value))
        })
    }

    /// Once nothing is left to set: why a prompt cannot run in `mode`. A value that is no longer
    /// offered is reported once, and then the editor shows the real one. `before` is the offer
    /// before our own changes, whose side effects are fine unless they widen permissions.
    pub fn verify(&mut self, mode: &Mode, before: &Offer, profile: &Profile) -> Result<(), String> {
        let offer = self.offer.clone().unwrap_or_default();
        for (id, pin) in mode.options.iter().filter(|(id, _)| self.is_pinned(id, mode)) {
            let pinned = format!("the mode `{}` pins `{id}` to `{}`", mode.id, plain(pin));
            match offer.get(id) {
                Some(option) if option.accept(pin).is_some() => {}
                Some(option) => {
                    return Err(format!(
                        "{pinned}, but it offers only: {}",
                        option.values().join(", ")
                    ));
                }
                None => {
                    let ids: Vec<_> =
                        offer.options.iter().map(|option| option.id.as_str()).collect();
                    return Err(format!("{pinned}, but its options are: {}", ids.join(", ")));
                }
            }
        }
        let mut gone = Vec::new();
        if offer.permission().is_none()
            && let Some(wanted) = self.values.shift_remove("mode")
        {
            gone.push(format!("it no longer offers the mode `{}`", plain(&wanted)));
        }
        for option in &offer.options {
            let Some(wanted) =
                self.wanted(&option.id, mode).filter(|value| option.accept(value).is_none())
            else {
                continue;
            };
            let by_us = before.get(&option.id).is_none_or(|old| old.accept(wanted).is_some());
            let ranks = rank(profile, &option.current).zip(rank(profile, wanted));
            let may_widen = offer.permission() == Some(option)
                && ranks.is_none_or(|(now, wanted)| now > wanted);
            if !by_us || may_widen {
                let now = option.name_of(&option.current);
                gone.push(format!(
                    "it no longer offers `{}` for {}, which is now {now}",
                    plain(wanted),
                    option.name
                ));
            }
            self.choose(&option.id, option.current.clone(), mode);
        }
        if gone.is_empty() { Ok(()) } else { Err(gone.join("; ")) }
    }
}

fn rank(profile: &Profile, value: &Value) -> Option<Rank> {
    profile.permissions.get(value.as_str()?).copied()
}
