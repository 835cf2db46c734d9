//! The inside of a card: diffs, output, and what they say of the outcome.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proxy_config::tools::{Action, Field, Meaning, Rules};
use smallvec::SmallVec;

use super::blocks::{self, Item};
use super::changes::{self, Change};
use super::files::{Before, Files};
use super::heading::Heading;
use super::mapper::Facts;
use super::peek::Json;
use super::text::Text;
use crate::wire::json::{self, Object};

/// The agent's latest content and result. They borrow from a message while it is being repaired,
/// so that a large final one is never copied.
#[derive(Default)]
pub struct Texts<'a> {
    /// An array of well-formed items.
    pub content: Text<'a>,
    /// Escaped text from outside `content`.
    result: Cow<'a, str>,
    /// `content` is from an earlier stage, or wraps the result.
    superseded: bool,
    is_data: bool,
    /// The result is from `rawOutput`. One from elsewhere may yet be sent properly, so it waits.
    is_official: bool,
    /// The result is what a terminal of the editor's showed.
    is_terminals: bool,
}

impl Texts<'_> {
    pub fn bytes(&self) -> usize {
        self.content.len() + self.result.len()
    }

    pub fn into_owned(self) -> Texts<'static> {
        Texts {
            content: self.content.into_owned(),
            result: self.result.into_owned().into(),
            ..self
        }
    }
}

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
    pub changes: Vec<Change>,
    pub exit_code: Option<i64>,
    pub has_subagent: bool,
    /// The changes are the agent's own diffs, which win over any that we derive.
    agents_changes: bool,
    /// What a result said that the file was.
    before: Before,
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
            self.take_items(Text::Borrowed(sent.0), (sent.0, &items), texts, rules, cwd);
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
            self.take_items(mended.clone(), (&mended, &items), texts, rules, cwd);
        }
        false
    }

    /// `items` are slices of `array`, which reads the same as `content`.
    fn take_items<'a>(
        &mut self,
        content: Text<'a>,
        (array, items): (&str, &[(Json, Item)]),
        texts: &mut Texts<'a>,
        rules: &Rules,
        cwd: &Path,
    ) {
        (self.makeup, texts.superseded) = (Makeup::default(), false);
        self.makeup.diffs = items.iter().any(|(_, item)| matches!(item, Item::Diff { .. }));
        texts.content = if self.makeup.diffs { content.into_owned() } else { content };
        let mut diffs = Vec::new();
        for (raw, item) in items {
            match *item {
                Item::Text(text) => {
                    let text =
                        if text.len() < 64 { blocks::unfenced(text).unwrap_or(text) } else { text };
                    self.makeup.visible |= !text.is_empty();
                    texts.superseded |= rules.says(text, Meaning::Report);
                    self.read_text(text, rules);
                }
                Item::Diff { path, old, new } => {
                    let part = |part| texts.content.part(array, part).into_owned();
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
        let spoils = diffs.iter().any(Change::is_corrupt) && !self.changes.is_empty();
        if !diffs.is_empty() && !spoils {
            self.replace_changes(diffs);
            (self.agents_changes, self.makeup.adopted) = (true, true);
        }
    }

    fn read_text(&mut self, text: &str, rules: &Rules) {
        self.reported_error |= rules.says(text, Meaning::Error);
        self.printed = !text.is_empty() && text != "\\n" && !rules.says(text, Meaning::NoOutput);
        if rules.says(text, Meaning::Created) {
            self.before = Before::Missing;
        }
    }

    fn replace_changes(&mut self, mut changes: Vec<Change>) {
        let known: BTreeMap<_, _> =
            self.changes.iter().rev().map(|known| ((&known.path, &*known.new), known)).collect();
        for change in changes.iter_mut().filter(|change| change.lacks_old_text()) {
            let before = known.get(&(&change.path, &*change.new)).map(|known| known.before.clone());
            change.learn(before.unwrap_or_default());
        }
        self.changes = changes;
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
        if matches!(action, Action::Write | Action::Edit | Action::Other) {
            let old = facts
                .field(Field::OldText, Json::escaped)
                .map(|old| Before::Text(old.to_owned().into()));
            let existed = facts.field(Field::Existed, |value| value.0.parse().ok());
            let existed =
                existed.map(|existed| if existed { Before::Present } else { Before::Missing });
            self.before = old.or(existed).unwrap_or(std::mem::take(&mut self.before));
        }
        if self.streamed || facts.content.is_some() && self.makeup.visible && !texts.superseded {
            return;
        }
        if let Some(result) = facts.result() {
            self.read_text(&result, facts.rules);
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
    pub fn derive_changes(&mut self, facts: &Facts, heading: &Heading, files: &Files, cwd: &Path) {
        if !self.agents_changes && matches!(heading.action(), Action::Write | Action::Edit) {
            let base = heading.target.cwd.as_deref().map_or(cwd, Path::new);
            let path = heading.path();
            let mut derived = changes::of_input(&facts.input, path, base, facts.rules);
            if derived.is_empty() && self.changes.iter().all(|c| c.before == Before::Present) {
                let patch = facts.field(Field::Patch, |text| text.escaped().map(|_| text));
                derived = patch.map(|text| changes::of_patch(text, path, base)).unwrap_or_default();
            }
            if derived.is_empty()
                && self.changes.is_empty()
                && facts.status.is_some_and(|s| s.is_final())
            {
                let written = |path: &String| {
                    files.last_write(path).map(|(old, new)| Change::new(path.clone(), old, new))
                };
                derived = heading.files.iter().filter_map(written).collect();
            }
            if !derived.is_empty() {
                self.replace_changes(derived);
            }
        }
        let is_alone = self.changes.len() == 1;
        for change in self.changes.iter_mut().filter(|change| change.lacks_old_text()) {
            change.learn(files.before(&change.path, &change.new));
            if is_alone {
                change.learn(self.before.clone());
            }
        }
    }

    pub fn drop_content(&mut self) {
        (self.changes, self.before, self.makeup) = Default::default();
    }

    /// Whether the agent said, other than by a status, that the call failed.
    pub fn shows_failure(&self) -> bool {
        // Exit 1 in silence is how a search says that it found nothing.
        self.reported_error
            || self.exit_code.is_some_and(|code| code != 0 && (code != 1 || self.printed))
    }

    /// The content to show, or `None` if that is the agent's own. `ended` lets a result in.
    pub fn render(
        &self,
        texts: &Texts,
        action: Action,
        failed: bool,
        ended: bool,
    ) -> Option<Rendered> {
        let has_result = (ended || texts.is_official) && !texts.result.is_empty() && !self.streamed;
        let is_edit = !self.changes.is_empty();
        let wants_result =
            has_result && (!self.makeup.visible || texts.superseded) && (!is_edit || failed);
        let restores_terminal = self.terminal.as_ref().filter(|_| !self.makeup.terminal);
        let has_changes_as_sent =
            !is_edit || self.makeup.adopted && self.changes.iter().all(Change::is_as_sent);
        if !wants_result && has_changes_as_sent && restores_terminal.is_none() {
            return None;
        }
        // Beside an error, a diff that the agent withdrew would look as if it had been applied.
        let withdrawn = failed && !self.makeup.diffs && (self.makeup.visible || wants_result);
        let changes: Vec<Cow<str>> =
            self.changes.iter().filter(|_| !withdrawn).filter_map(Change::render).collect();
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
