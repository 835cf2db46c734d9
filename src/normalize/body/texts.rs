//! The parts of a call that may be large.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::normalize::changes::Change;
use crate::normalize::files::Before;
use crate::normalize::text::Text;

/// The agent's latest content, changes and result. They borrow from a message while it is being
/// repaired, so that a large final one is never copied.
#[derive(Default)]
pub struct Texts<'a> {
    /// An array of well-formed items.
    pub content: Text<'a>,
    pub changes: Vec<Change<'a>>,
    /// What a result said that the file was.
    pub(super) before: Before<'a>,
    /// Escaped text from outside `content`.
    pub(super) result: Cow<'a, str>,
    /// `content` is from an earlier stage, or wraps the result.
    pub(super) superseded: bool,
    pub(super) is_data: bool,
    /// The result is from `rawOutput`. One from elsewhere may yet be sent properly, so it waits.
    pub(super) is_official: bool,
    /// The result is what a terminal of the editor's showed.
    pub(super) is_terminals: bool,
}

impl<'a> Texts<'a> {
    pub fn bytes(&self) -> usize {
        let changes: usize = self.changes.iter().map(Change::bytes).sum();
        self.content.len() + changes + self.before.bytes() + self.result.len()
    }

    pub fn into_owned(self) -> Texts<'static> {
        let content = self.content.clone().into_owned();
        let own = |text: Text| text.into_part_of(&self.content, &content);
        Texts {
            changes: self.changes.into_iter().map(|change| change.into_owned(own)).collect(),
            before: self.before.map(Text::into_owned),
            result: self.result.into_owned().into(),
            content,
            ..self
        }
    }

    pub(super) fn replace_changes(&mut self, mut changes: Vec<Change<'a>>) {
        let known: BTreeMap<_, _> =
            self.changes.iter().rev().map(|known| ((&known.path, &*known.new), known)).collect();
        for change in changes.iter_mut().filter(|change| change.lacks_old_text()) {
            let before = known.get(&(&change.path, &*change.new)).map(|known| known.before.clone());
            change.learn(before.unwrap_or_default());
        }
        self.changes = changes;
    }
}
