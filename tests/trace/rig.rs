//! One thread's path from an agent to an editor, with no I/O.

use std::time::Duration;

use acp_switchboard::editor::fit::{Abilities, Fitter};
use acp_switchboard::normalize::{Assembler, Ending, Out, Source};
use acp_switchboard::trace::cards::{Card, Cards};
use acp_switchboard::wire::json::Object;
use proxy_config::ToolProfile;
use serde_json::{Value, json};
use tokio::time::Instant;

pub const CWD: &str = "/work/app";
pub const INTERVAL: Duration = Duration::from_millis(100);

pub struct Rig {
    pub assembler: Assembler,
    pub fitter: Fitter,
    pub tools: ToolProfile,
    pub leg: u32,
    pub repair: bool,
    pub now: Instant,
    /// What the assembler emitted.
    pub journal: Vec<String>,
    /// What the editor got.
    pub sent: Vec<Value>,
    pub cards: Cards,
}

impl Rig {
    pub fn new(capabilities: Value) -> Self {
        let hello = json!({ "clientCapabilities": capabilities }).to_string();
        let mut assembler = Assembler::new(CWD.into(), INTERVAL);
        assembler.begin_turn();
        Self {
            assembler,
            fitter: Fitter::new(Abilities::from_initialize(&object(&hello)), CWD.into()),
            tools: ToolProfile::builtin(""),
            leg: 1,
            repair: true,
            now: Instant::now(),
            journal: Vec::new(),
            sent: Vec::new(),
            cards: Cards::new(capabilities["_meta"]["terminal_output"] == true),
        }
    }

    pub fn zed() -> Self {
        Self::new(json!({ "_meta": { "terminal_output": true } }))
    }

    pub fn plain() -> Self {
        Self::new(json!({}))
    }

    pub fn both() -> [Self; 2] {
        [Self::zed(), Self::plain()]
    }

    pub fn profile(self, name: &str) -> Self {
        Self { tools: ToolProfile::builtin(name), ..self }
    }

    /// Sends a `tool_call`, for the id `t` unless `fields` has another.
    pub fn start(&mut self, fields: Value) -> &mut Self {
        self.take(&message("tool_call", fields).to_string())
    }

    pub fn update(&mut self, fields: Value) -> &mut Self {
        self.take(&message("tool_call_update", fields).to_string())
    }

    pub fn take(&mut self, update: &str) -> &mut Self {
        let (source, mut out) =
            (Source { leg: self.leg, tools: &self.tools, repair: self.repair }, Out::new());
        self.assembler.update(source, &object(update), self.now, &mut out);
        self.emit(out)
    }

    /// Asks permission, with `disk` as the files that exist. Returns the `toolCall` shown.
    pub fn ask(&mut self, mut tool_call: Value, disk: &[(&str, &str)]) -> Value {
        tool_call.as_object_mut().unwrap().entry("toolCallId").or_insert("t".into());
        let text = tool_call.to_string();
        let (source, mut out) =
            (Source { leg: self.leg, tools: &self.tools, repair: self.repair }, Out::new());
        for path in self.assembler.files_to_read(source, &object(&text)) {
            let found = disk.iter().find(|(name, _)| path == std::path::Path::new(name));
            self.assembler.file_read(&path, found.map(|(_, text)| *text));
        }
        let asked = self.assembler.permission_request(source, &object(&text), &mut out);
        self.emit(out);
        let (params, mut out) =
            (format!(r#"{{"toolCall":{},"options":[]}}"#, asked.tool_call), Out::new());
        let params: Value =
            serde_json::from_str(&self.fitter.permission(&object(&params), &mut out)).unwrap();
        self.deliver(out);
        self.cards.permission(&params["toolCall"]);
        params["toolCall"].clone()
    }

    pub fn answer(&mut self, id: &str, allowed: bool) -> &mut Self {
        let (mut fitted, mut out) = (Out::new(), Out::new());
        self.cards.permission_answered(id);
        self.fitter.permission_answered(id, &mut fitted);
        self.deliver(fitted);
        self.assembler.permission_answered(id, allowed, &mut out);
        self.emit(out)
    }

    pub fn end(&mut self, ending: Ending) -> &mut Self {
        let mut out = Out::new();
        self.assembler.end_turn(self.leg, ending, &mut out);
        self.emit(out)
    }

    pub fn wait(&mut self, time: Duration) -> &mut Self {
        self.now += time;
        let mut out = Out::new();
        if self.assembler.next_deadline().is_some_and(|deadline| deadline <= self.now) {
            self.assembler.flush_due(self.now, &mut out);
        }
        self.emit(out)
    }

    fn emit(&mut self, out: Out) -> &mut Self {
        for update in out {
            self.fit(&update);
            self.journal.push(update.into_owned());
        }
        self
    }

    /// Sends an update straight to the fitter, as a replay does.
    pub fn fit(&mut self, update: &str) {
        let mut out = Out::new();
        self.fitter.update(&object(update), &mut out);
        self.deliver(out);
    }

    fn deliver(&mut self, out: Out) {
        for update in out {
            let update = serde_json::from_str(&update).unwrap();
            self.cards.update(&update);
            self.sent.push(update);
        }
    }

    /// The only card, which must have no fault.
    #[track_caller]
    pub fn card(&self) -> &Card {
        assert_eq!(self.whole().len(), 1, "{:#?}", self.sent);
        &self.cards.all[0]
    }

    /// Every card, none of which may have a fault.
    #[track_caller]
    pub fn whole(&self) -> &[Card] {
        let faults = self.cards.faults();
        assert!(faults.iter().all(|faults| faults.is_empty()), "{faults:?}\n{}", json!(self.sent));
        &self.cards.all
    }

    /// What can be read on the first card.
    pub fn output(&self) -> String {
        self.cards.visible_output(&self.cards.all[0])
    }
}

pub fn object(text: &str) -> Object<'_> {
    Object::parse(text).unwrap()
}

pub fn message(variant: &str, fields: Value) -> Value {
    let mut message = json!({ "sessionUpdate": variant, "toolCallId": "t" });
    message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    message
}

/// Content that is one text.
pub fn text(text: &str) -> Value {
    json!([{ "type": "content", "content": { "type": "text", "text": text } }])
}

/// A card's diffs as `[path, old, new]`.
pub fn diffs(card: &Card) -> Value {
    card.diffs().map(|diff| json!([diff["path"], diff["oldText"], diff["newText"]])).collect()
}
