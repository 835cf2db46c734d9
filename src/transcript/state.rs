//! What a journal adds up to, without the conversation itself.

use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::Value;

use super::model::Block;
use super::reader::Lines;
use super::record::{self, Entry, Outcome, Record, UPDATE_START, VERSION};
use super::{StoreError, text};

const TITLE_CHARS: usize = 80;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub cwd: PathBuf,
    pub title: Option<String>,
    pub title_by_user: bool,
    pub mode: Option<String>,
    pub turns: usize,
    /// The agent of the latest attempt.
    pub last_agent: Option<String>,
    pub legs: IndexMap<String, LegState>,
    /// Each agent's latest cost, and its currency.
    pub costs: IndexMap<String, (f64, String)>,
    /// When the latest prompt came, or else when the thread was made.
    pub(super) active_at: Timestamp,
    pub(super) steps: Steps,
    other_folders: Vec<PathBuf>,
    first_words: Option<String>,
    /// Set during an attempt: whether its agent has been sent everything.
    caught_up: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LegState {
    /// Empty if only options were recorded.
    pub session_id: String,
    pub options: IndexMap<String, Value>,
    /// The agent's session has kept a turn, so there is something to restore.
    pub prompted: bool,
    /// The step at which this session began.
    pub(super) since: u64,
    /// It has seen every step up to this one.
    pub(super) seen: u64,
}

/// Prompts and attempts are the steps of a thread, numbered together from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Steps {
    last: u64,
    /// The latest prompt.
    pub prompt: u64,
    /// The latest step that an agent can miss.
    missable: u64,
    missable_before_prompt: u64,
}

impl State {
    /// The title, or else the first line of the first prompt.
    pub fn display_title(&self) -> Option<&str> {
        self.title.as_deref().or(self.first_words.as_deref())
    }

    /// Every folder that the thread has been open in.
    pub fn folders(&self) -> Vec<PathBuf> {
        [&self.cwd].into_iter().chain(&self.other_folders).cloned().collect()
    }

    pub(super) fn new(cwd: PathBuf, at: Timestamp) -> Self {
        Self { cwd, active_at: at, ..Self::default() }
    }

    /// Applies every line, and collects the tool call ids if they are wanted.
    pub(super) fn read(
        &mut self,
        lines: &mut Lines,
        mut tool_ids: Option<&mut ToolIds>,
    ) -> Result<(), StoreError> {
        let tool_call = memchr::memmem::Finder::new(r#""tool_call""#);
        while let Some(line) = lines.next()? {
            // Updates are most of a journal, and few of them need parsing here.
            if line.starts_with(UPDATE_START)
                && (tool_ids.is_none() || tool_call.find(line.as_bytes()).is_none())
            {
                continue;
            }
            let applied = record::decode(line, |entry| {
                match entry {
                    Entry::Header { version, .. } if version > VERSION => {
                        return Err(StoreError::NewerVersion { found: version });
                    }
                    Entry::Header { cwd, at, .. } => (self.cwd, self.active_at) = (cwd.into(), at),
                    Entry::Record { record, at } => self.apply(&record, at),
                    Entry::Update { update, .. } => {
                        if let (Some(ids), Some(id)) = (&mut tool_ids, update.str("toolCallId")) {
                            ids.push(&id);
                        }
                    }
                }
                Ok(())
            });
            applied.transpose()?;
        }
        Ok(())
    }

    pub(super) fn apply(&mut self, record: &Record<'_>, at: Timestamp) {
        match *record {
            Record::Mode { id } => self.mode = Some(id.into()),
            Record::Folder { path } => self.other_folders.push(path.into()),
            Record::Leg { agent, session_id } => {
                let leg = self.legs.entry(agent.into()).or_default();
                *leg = LegState {
                    session_id: session_id.into(),
                    options: std::mem::take(&mut leg.options),
                    since: self.steps.last,
                    ..LegState::default()
                };
            }
            Record::Options { agent, values } => {
                self.legs.entry(agent.into()).or_default().options.clone_from(values);
            }
            Record::Cost { agent, amount, currency } => {
                self.costs.insert(agent.into(), (amount, currency.into()));
            }
            Record::Title { text, by_user } if by_user || !self.title_by_user => {
                self.title = (!text.trim().is_empty()).then(|| text.into());
                self.title_by_user = by_user && self.title.is_some();
            }
            Record::Title { .. } => {}
            Record::Prompt { blocks } => {
                self.turns += 1;
                self.active_at = at;
                self.caught_up = None;
                self.steps.missable_before_prompt = self.steps.missable;
                self.steps.prompt = self.steps.advance();
                if self.first_words.is_none() {
                    self.first_words = first_words(blocks);
                }
            }
            Record::Attempt { agent, caught_up, .. } => {
                self.caught_up = Some(caught_up || !self.has_missed(agent));
                self.steps.advance();
                if self.last_agent.as_deref() != Some(agent) {
                    self.last_agent = Some(agent.into());
                }
            }
            Record::End { outcome, heard } => self.end(outcome, heard),
        }
    }

    fn end(&mut self, outcome: Outcome<'_>, heard: bool) {
        match (self.caught_up.take(), &self.last_agent) {
            (Some(caught_up), Some(agent)) if heard => {
                if let Some(leg) = self.legs.get_mut(agent) {
                    leg.prompted = true;
                    leg.seen = if caught_up { self.steps.last } else { leg.seen };
                }
            }
            _ if self.steps.last == self.steps.prompt && matches!(outcome, Outcome::Stopped(_)) => {
                self.steps.missable = self.steps.missable_before_prompt;
            }
            _ => {}
        }
    }

    pub(super) fn has_missed(&self, agent: &str) -> bool {
        let Steps { last, prompt, missable_before_prompt, .. } = self.steps;
        let needed = if last > prompt { last } else { missable_before_prompt };
        self.legs.get(agent).map_or(0, |leg| leg.seen) < needed
    }

    pub(super) fn in_attempt(&self) -> bool {
        self.caught_up.is_some()
    }
}

impl Steps {
    fn advance(&mut self) -> u64 {
        self.last += 1;
        self.missable = self.last;
        self.last
    }
}

fn first_words(blocks: &str) -> Option<String> {
    Block::list(blocks).iter().find_map(|block| {
        let Block::Text(words) = block else { return None };
        let line = words.lines().find(|line| !line.trim().is_empty())?;
        Some(text::headline(line, TITLE_CHARS))
    })
}

/// Tool call ids, packed into one string because a long thread has very many.
#[derive(Default)]
pub(super) struct ToolIds(String);

impl ToolIds {
    fn push(&mut self, id: &str) {
        self.0.extend([id, "\0"]);
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\0')
    }
}
