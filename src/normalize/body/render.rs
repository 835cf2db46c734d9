//! Puts a card's content together from all that is known of it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use proxy_config::tools::Action;

use super::{Body, Texts};
use crate::normalize::blocks::{self, Item};
use crate::normalize::changes::Change;
use crate::normalize::peek::Json;
use crate::wire::json;

impl Body {
    /// The content to show, or `None` if that is the agent's own. `ended` lets a result in.
    pub fn render(
        &self,
        texts: &Texts,
        action: Action,
        failed: bool,
        ended: bool,
    ) -> Option<Rendered> {
        let has_result = (ended || texts.is_official) && !texts.result.is_empty() && !self.streamed;
        let is_edit = !texts.changes.is_empty();
        let wants_result =
            has_result && (!self.makeup.visible || texts.superseded) && (!is_edit || failed);
        let restores_terminal = self.terminal.as_ref().filter(|_| !self.makeup.terminal);
        let has_changes_as_sent =
            !is_edit || self.makeup.adopted && texts.changes.iter().all(Change::is_as_sent);
        if !wants_result && has_changes_as_sent && restores_terminal.is_none() {
            return None;
        }
        // Beside an error, a diff that the agent withdrew would look as if it had been applied.
        let withdrawn = failed && !self.makeup.diffs && (self.makeup.visible || wants_result);
        let changes: Vec<Cow<str>> =
            texts.changes.iter().filter(|_| !withdrawn).filter_map(Change::render).collect();
        let mut items: Vec<Cow<str>> =
            restores_terminal.iter().map(|item| item.as_str().into()).collect();
        let (mut changes_at, mut lost) = (None, false);
        let sent: Vec<Json> = Json(&texts.content).items().collect();
        let kept: BTreeSet<&str> = changes.iter().map(|change| &**change).collect();
        for raw in &sent {
            let is_kept = kept.contains(raw.0);
            match Item::read(*raw) {
                Item::Diff { .. } => lost |= !is_kept,
                Item::Text(_) if is_kept => {}
                Item::Text(text) if wants_result => {
                    lost |= !text.is_empty();
                    continue;
                }
                _ => {
                    items.push(raw.0.into());
                    continue;
                }
            }
            changes_at.get_or_insert(items.len());
        }
        let at = changes_at.unwrap_or(0);
        items.splice(at..at, changes);
        if wants_result {
            let is_verbatim =
                matches!(action, Action::Read | Action::List | Action::Find | Action::Search);
            let text: Cow<str> = match action {
                Action::Shell => Cow::Borrowed(&texts.result),
                _ if is_verbatim || texts.is_data => blocks::fenced(&texts.result).into(),
                _ => blocks::without_ansi(&texts.result),
            };
            let is_copy = texts.is_terminals && !texts.is_official;
            items.push(
                if is_copy {
                    blocks::marked_text(&text, "terminal", "true")
                } else {
                    blocks::text(&text)
                }
                .into(),
            );
        }
        let is_same = items.iter().map(|item| &**item).eq(sent.iter().map(|raw| raw.0));
        (!is_same).then(|| Rendered { content: json::join(items), lost })
    }
}

pub struct Rendered {
    pub content: String,
    /// Something of the agent's content is not in it.
    pub lost: bool,
}
