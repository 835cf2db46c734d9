//! Finds a phrase in what was said and done.

use serde::Serialize;

use super::model::{Block, Part, Turn};
use super::text;

const CHARS_BEFORE: usize = 30;
const EXCERPT_CHARS: usize = 120;

/// A phrase that matches whatever its case and white space.
pub struct Query(String);

#[derive(Debug, Serialize)]
pub struct Hit {
    pub turn: usize,
    /// `user`, or the agent's name.
    pub speaker: String,
    pub excerpt: String,
}

impl Query {
    /// `None` if there is nothing to look for.
    pub fn new(phrase: &str) -> Option<Self> {
        let phrase: String = text::one_line(phrase).chars().flat_map(lower).collect();
        (!phrase.is_empty()).then_some(Self(phrase))
    }

    /// The first match in the prompt, and the first in each reply.
    pub fn hits(&self, turn: &Turn) -> Vec<Hit> {
        let prompt = ("user", turn.prompt.iter().find_map(|block| self.in_block(block)));
        let replies = turn.replies.iter().map(|reply| {
            let in_ending = || self.excerpt(&reply.ending.remark()?);
            (reply.speaker(), reply.parts.iter().find_map(|p| self.in_part(p)).or_else(in_ending))
        });
        let hits = [prompt].into_iter().chain(replies).filter_map(|(speaker, excerpt)| {
            Some(Hit { turn: turn.number, speaker: speaker.into(), excerpt: excerpt? })
        });
        hits.collect()
    }

    /// The match in `words`, with a little of what surrounds it.
    pub fn excerpt(&self, words: &str) -> Option<String> {
        let line = text::one_line(words);
        let lowered: String = line.chars().flat_map(lower).collect();
        let skipped =
            lowered[..lowered.find(&self.0)?].chars().count().saturating_sub(CHARS_BEFORE);
        let rest: String = line.chars().skip(skipped).take(EXCERPT_CHARS + 2).collect();
        let dots = if skipped > 0 { "…" } else { "" };
        Some(format!("{dots}{}", text::headline(&rest, EXCERPT_CHARS)))
    }

    fn in_block(&self, block: &Block) -> Option<String> {
        match block {
            Block::Text(words) => self.excerpt(words),
            Block::Attachment(file) => self.excerpt(&file.label()),
        }
    }

    fn in_part(&self, part: &Part) -> Option<String> {
        match part {
            Part::Message(block) => self.in_block(block),
            Part::Thought(words) | Part::Notice(words) => self.excerpt(words),
            Part::Plan(entries) => entries.iter().find_map(|entry| self.excerpt(&entry.text)),
            Part::Tool(call) => {
                let output = call.output();
                let diffs = call.diffs.iter();
                let edited =
                    diffs.flat_map(|diff| [&diff.path, &diff.new].into_iter().chain(&diff.old));
                let mut texts = [&call.title, &output].into_iter().chain(&call.paths).chain(edited);
                texts.find_map(|words| self.excerpt(words))
            }
        }
    }
}

/// One character for one, so that a position in the result is also one in the original.
fn lower(c: char) -> Option<char> {
    if c == 'ς' { Some('σ') } else { c.to_lowercase().next() }
}
