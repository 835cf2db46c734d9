//! Reads ACP's content blocks, tool calls and plans as parts of the neutral model.

use super::model::{Attachment, Block, Body, Diff, PlanEntry, Status, ToolCall};
use super::text;
use crate::wire::json::{self, Object};

/// Appends to a text, which is kept to about `limit` bytes if there is one.
pub fn extend(text: &mut String, more: &str, limit: Option<usize>) {
    text.push_str(more);
    if let Some(limit) = limit.filter(|limit| text.len() / 2 > *limit) {
        text::shorten(text, limit);
        text.shrink_to_fit();
    }
}

fn objects<'a>(
    parent: &Object<'a>,
    key: &str,
) -> Option<impl Iterator<Item = Object<'a>> + use<'a>> {
    Some(parent.array(key)?.into_iter().filter_map(Object::parse))
}

fn owned(parent: &Object<'_>, key: &str) -> Option<String> {
    parent.str(key).map(Into::into)
}

pub fn plan(plan: &Object<'_>) -> Option<Vec<PlanEntry>> {
    let entries = objects(plan, "entries")?.map(|entry| {
        let status = entry.str("status").unwrap_or_default();
        let text = owned(&entry, "content").unwrap_or_default();
        PlanEntry { text, done: status == "completed", started: status == "in_progress" }
    });
    Some(entries.collect())
}

impl ToolCall {
    pub(super) fn patch(&mut self, update: &Object<'_>, brief: Option<usize>) {
        if let Some(title) = owned(update, "title") {
            self.title = title;
        }
        self.name = owned(update, "name").or(self.name.take());
        self.kind = owned(update, "kind").or(self.kind.take());
        self.status = match update.str("status").as_deref() {
            Some("completed") => Status::Completed,
            Some("failed") => Status::Failed,
            Some(_) => Status::Unfinished,
            None => self.status,
        };
        if let Some(input) = update.get("rawInput").filter(|_| brief.is_none()) {
            self.input = Some(input.into());
        }
        if let Some(locations) = objects(update, "locations") {
            self.paths = locations.filter_map(|location| owned(&location, "path")).collect();
        }
        let Some(content) = objects(update, "content") else { return };
        // The answer to a proposed plan replaces the plan, which the next agent still needs.
        let answered =
            self.kind.as_deref() == Some("switch_mode") && self.status != Status::Unfinished;
        if !answered {
            self.content.clear();
        }
        self.diffs.clear();
        let kept = self.content.len();
        for item in content {
            if let Some(block) = item.object("content") {
                let block = Block::read(&block).shortened(brief);
                if !self.content[..kept].contains(&block) {
                    self.content.push(block);
                }
            } else if let Some(path) = owned(&item, "path") {
                let side = |key| brief.is_none().then(|| owned(&item, key)).flatten();
                let (old, new) = (side("oldText"), side("newText").unwrap_or_default());
                self.diffs.push(Diff { path, old, new });
            }
        }
    }

    pub(super) fn patch_terminal(&mut self, meta: &Object<'_>, brief: Option<usize>) {
        let output =
            meta.object("terminal_output").or_else(|| meta.object("terminal_output_delta"));
        if let Some(data) = output.and_then(|output| output.str("data")) {
            extend(&mut self.terminal, &data, brief);
        }
        let exit_code = meta.object("terminal_exit").and_then(|exit| exit.decode("exit_code"));
        self.exit_code = exit_code.or(self.exit_code);
    }
}

impl Block {
    pub(super) fn list(blocks: &str) -> Vec<Self> {
        let blocks = json::array(blocks).unwrap_or_default().into_iter().filter_map(Object::parse);
        blocks.map(|block| Self::read(&block)).collect()
    }

    pub(super) fn read(block: &Object<'_>) -> Self {
        let kind = block.str("type").unwrap_or("attachment".into());
        let kind = match &*kind {
            "text" => return Self::Text(owned(block, "text").unwrap_or_default()),
            "resource" => "file",
            "resource_link" => "link",
            other => other,
        };
        let resource = block.object("resource");
        let source = resource.as_ref().unwrap_or(block);
        let encoded = owned(source, "data").or_else(|| owned(source, "blob"));
        Self::Attachment(Attachment {
            kind: kind.into(),
            name: owned(source, "name"),
            uri: owned(source, "uri"),
            media_type: owned(source, "mimeType"),
            body: encoded.map(Body::Base64).or_else(|| owned(source, "text").map(Body::Text)),
        })
    }

    fn shortened(mut self, limit: Option<usize>) -> Self {
        match &mut self {
            Self::Text(text) => extend(text, "", limit),
            Self::Attachment(attachment) if limit.is_some() => attachment.body = None,
            Self::Attachment(_) => {}
        }
        self
    }
}
