//! The inside of a card: diffs, output, and what they say of the outcome.

mod render;
mod texts;

use std::path::Path;

use proxy_config::tools::{Action, Field, Meaning, Rules};
use smallvec::SmallVec;

pub use self::texts::Texts;
use super::blocks::{self, Item};
use super::changes::{self, Change};
use super::files::{Before, Files};
use super::heading::Heading;
use super::mapper::Facts;
use super::peek::Json;
use super::text::Text;
use crate::wire::json::{self, Object};

/// What `Texts::content` consists of.
#[derive(Clone, Copy, Default)]
struct Makeup {
    visible: bool,
    diffs: bool,
    /// The diffs are the call's changes.
    adopted: bool,
    terminal: bool,
}

#[derive(Default)]
pub struct Body {
    pub exit_code: Option<i64>,
    pub has_subagent: bool,
    /// The changes are the agent's own diffs, which win over any that we derive.
    agents_changes: bool,
    /// The agent's terminal item.
    terminal: Option<String>,
    /// Output went by in `_meta`.
    streamed: bool,
    /// Output in `_meta` began before the call had a place for it, and is gathered as its result.
    captures: bool,
    reported_error: bool,
    printed: bool,
    makeup: Makeup,
}

impl Body {
    /// Takes a message's content. False if it had to be mended or left out.
    pub fn take_content<'a>(
        &mut self,
        sent: Json<'a>,
        texts: &mut Texts<'a>,
        rules: &Rules,
        cwd: &Path,
    ) -> bool {
        let items: SmallVec<[_; 2]> = sent.items().map(|raw| (raw, Item::read(raw))).collect();
        let is_sound = |(raw, item): &(Json, Item)| match item {
            Item::Malformed => false,
            Item::Unknown(_) => blocks::mended(*raw).is_none(),
            _ => true,
        };
        if sent.is_array() && items.iter().all(is_sound) {
            self.take_items(&Text::Borrowed(sent.0), &items, texts, rules, cwd);
            return true;
        }
        let items =
            if sent.is_array() { items } else { SmallVec::from_slice(&[(sent, Item::read(sent))]) };
        let kept = items.iter().filter_map(|pair| {
            if is_sound(pair) { Some(pair.0.0.to_owned()) } else { blocks::mended(pair.0) }
        });
        let mended = Text::from(json::join(kept));
        let items: Vec<_> = Json(&mended).items().map(|raw| (raw, Item::read(raw))).collect();
        if !items.is_empty() {
            self.take_items(&mended, &items, texts, rules, cwd);
        }
        false
    }

    /// `items` are slices of `content`.
    fn take_items<'a>(
        &mut self,
        content: &Text<'a>,
        items: &[(Json, Item)],
        texts: &mut Texts<'a>,
        rules: &Rules,
        cwd: &Path,
    ) {
        (self.makeup, texts.superseded) = (Makeup::default(), false);
        texts.content = content.clone();
        let mut diffs = Vec::new();
        for (raw, item) in items {
            match *item {
                Item::Text(text) => {
                    let text =
                        if text.len() < 64 { blocks::unfenced(text).unwrap_or(text) } else { text };
                    self.makeup.visible |= !text.is_empty();
                    texts.superseded |= rules.says(text, Meaning::Report);
                    self.read_text(text, &mut texts.before, rules);
                }
                Item::Diff { path, old, new } => {
                    let part = |part| content.part(part);
                    let path = path.str().unwrap_or_default();
                    diffs.push(Change::of_diff(part(raw.0), &path, old.map(part), part(new), cwd));
                }
                Item::Terminal(_) => {
                    (self.terminal, self.makeup.terminal) = (Some(raw.0.into()), true)
                }
                Item::Unknown(kind) => self.has_subagent |= kind == "session",
                Item::Block(_) => self.makeup.visible = true,
                Item::Note(_) | Item::Malformed => {}
            }
        }
        self.makeup.diffs = !diffs.is_empty();
        let spoils = diffs.iter().any(Change::is_corrupt) && !texts.changes.is_empty();
        if !diffs.is_empty() && !spoils {
            texts.replace_changes(diffs);
            (self.agents_changes, self.makeup.adopted) = (true, true);
        }
    }

    fn read_text(&mut self, text: &str, before: &mut Before, rules: &Rules) {
        self.reported_error |= rules.says(text, Meaning::Error);
        self.printed = !text.is_empty() && text != "\\n" && !rules.says(text, Meaning::NoOutput);
        if rules.says(text, Meaning::Created) {
            *before = Before::Missing;
        }
    }

    /// Takes a piece of output. True if the card has no terminal, so that it moves into content.
    pub fn take_delta(&mut self, delta: &str, texts: &mut Texts, action: Action) -> bool {
        self.printed |= !delta.is_empty();
        self.captures |= !self.streamed && action != Action::Shell && self.terminal.is_none();
        if !self.captures {
            self.streamed |= !delta.is_empty();
            return false;
        }
        blocks::push_piece(texts.result.to_mut(), delta);
        true
    }

    pub fn shows_terminal(&self, id: &str) -> bool {
        let shown = self.terminal.as_ref().and_then(|item| Json(item).get("terminalId")?.str());
        shown.is_some_and(|shown| shown == id)
    }

    pub fn take_terminal_result(&mut self, result: &Object, texts: &mut Texts) {
        let exit = Json(result.get("exitStatus").unwrap_or(result.text()));
        self.exit_code =
            exit.get("exitCode").and_then(|code| code.0.parse().ok()).or(self.exit_code);
        if let Some(output) = result.get("output").and_then(|output| Json(output).escaped()) {
            (texts.result, texts.is_terminals) = (output.to_owned().into(), true);
            self.printed = !output.is_empty();
        }
    }

    pub fn take_result<'a>(
        &mut self,
        facts: &Facts<'_, 'a>,
        texts: &mut Texts<'a>,
        action: Action,
    ) {
        self.exit_code = facts.exit_code().or(self.exit_code);
        self.reported_error |= facts.reports_error();
        texts.superseded &= action == Action::Shell || facts.content.is_none();
        if matches!(action, Action::Write | Action::Edit | Action::Other)
            && (texts.changes.is_empty() || texts.changes.iter().any(Change::lacks_old_text))
        {
            let old = facts
                .field(Field::OldText, Json::escaped)
                .map(|old| Before::Text(Text::Borrowed(old)));
            let existed = facts.field(Field::Existed, |value| value.0.parse().ok());
            let existed =
                existed.map(|existed| if existed { Before::Present } else { Before::Missing });
            texts.before = old.or(existed).unwrap_or(std::mem::take(&mut texts.before));
        }
        if self.streamed || facts.content.is_some() && self.makeup.visible && !texts.superseded {
            return;
        }
        if let Some(result) = facts.result() {
            self.read_text(&result, &mut texts.before, facts.rules);
            let is_shown = || {
                blocks::contains(
                    &texts.content,
                    blocks::without_newline(&result).unwrap_or(&result),
                )
            };
            texts.superseded |= facts.raw_output.is_some() && self.makeup.visible && !is_shown();
            (texts.result, texts.is_data, texts.is_official) =
                (result, false, facts.raw_output.is_some());
        } else if action != Action::Shell
            && texts.result.is_empty()
            && let Some(data) = facts.structured_result()
        {
            (texts.result, texts.is_data) = (data.into(), true);
        } else if texts.superseded && facts.content.is_some() {
            self.printed = false;
        }
    }

    /// Finds the changes of an edit that shows none, and what each of them replaces.
    pub fn derive_changes<'a>(
        &self,
        facts: &Facts<'_, 'a>,
        texts: &mut Texts<'a>,
        heading: &Heading,
        files: &Files,
        cwd: &Path,
    ) {
        if !self.agents_changes && matches!(heading.action(), Action::Write | Action::Edit) {
            let base = heading.target.cwd.as_deref().map_or(cwd, Path::new);
            let path = heading.path();
            let mut derived = changes::of_input(&facts.input, path, base, facts.rules);
            if derived.is_empty() && texts.changes.iter().all(|c| c.before == Before::Present) {
                let patch = facts.field(Field::Patch, |text| text.escaped().map(|_| text));
                derived = patch.map(|text| changes::of_patch(text, path, base)).unwrap_or_default();
            }
            if derived.is_empty()
                && texts.changes.is_empty()
                && facts.status.is_some_and(|s| s.is_final())
            {
                let written = |path: &String| {
                    files.last_write(path).map(|(old, new)| Change::new(path.clone(), old, new))
                };
                derived = heading.files.iter().filter_map(written).collect();
            }
            if !derived.is_empty() {
                texts.replace_changes(derived);
            }
        }
        let is_alone = texts.changes.len() == 1;
        for change in texts.changes.iter_mut().filter(|change| change.lacks_old_text()) {
            change.learn(files.before(&change.path, &change.new));
            if is_alone {
                change.learn(texts.before.clone());
            }
        }
    }

    pub fn drop_content(&mut self) {
        self.makeup = Makeup::default();
    }

    /// Whether the agent said, other than by a status, that the call failed.
    pub fn shows_failure(&self) -> bool {
        // Exit 1 in silence is how a search says that it found nothing.
        self.reported_error
            || self.exit_code.is_some_and(|code| code != 0 && (code != 1 || self.printed))
    }
}
