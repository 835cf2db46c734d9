//! Shows a recording to a model of an editor twice: as it is, and through the switchboard.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use proxy_config::ToolProfile;
use serde::Serialize;
use serde_json::Value;
use tokio::time::Instant;

use super::cards::{Card, Cards, Fault};
use super::{Line, Side};
use crate::editor::fit::{Abilities, Fitter};
use crate::normalize::{Assembler, Ending, Out, Source};
use crate::wire::json::Object;

#[derive(Debug, Serialize)]
pub struct Judged {
    #[serde(flatten)]
    pub card: Card,
    /// What the user can read on it.
    pub output: String,
    pub faults: BTreeSet<Fault>,
}

/// The cards of every session, in order.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub direct: Vec<Judged>,
    pub repaired: Vec<Judged>,
}

impl Report {
    /// How many cards have any fault: directly, and through the switchboard.
    pub fn broken(&self) -> [usize; 2] {
        self.count(|faults| !faults.is_empty())
    }

    /// The same for each fault that occurs.
    pub fn by_fault(&self) -> BTreeMap<Fault, [usize; 2]> {
        let seen: BTreeSet<_> =
            self.direct.iter().chain(&self.repaired).flat_map(|card| &card.faults).collect();
        seen.into_iter()
            .map(|fault| (*fault, self.count(|faults| faults.contains(fault))))
            .collect()
    }

    fn count(&self, counts: impl Fn(&BTreeSet<Fault>) -> bool) -> [usize; 2] {
        [&self.direct, &self.repaired]
            .map(|cards| cards.iter().filter(|card| counts(&card.faults)).count())
    }
}

/// The `agentInfo.name` that the recorded agent gave.
pub fn agent_name(lines: &[&Line]) -> Option<String> {
    messages(lines, Side::Agent)
        .find_map(|message| message.object("result")?.object("agentInfo")?.decode("name"))
}

/// The version of the protocol that the recorded agent agreed to.
pub fn protocol_version(lines: &[&Line]) -> Option<u64> {
    messages(lines, Side::Agent)
        .find_map(|message| message.object("result")?.decode("protocolVersion"))
}

/// Whether the recorded editor draws `_meta` terminals, if it said what it can do.
pub fn has_meta_terminals(lines: &[&Line]) -> Option<bool> {
    let can = messages(lines, Side::Client)
        .find_map(|message| message.object("params")?.object("clientCapabilities"))?;
    Some(can.object("_meta").and_then(|meta| meta.decode("terminal_output")) == Some(true))
}

fn messages<'r>(lines: &[&'r Line], from: Side) -> impl Iterator<Item = Object<'r>> {
    lines
        .iter()
        .filter(move |line| line.from == from)
        .filter_map(|line| Object::parse(&line.message))
}

pub fn check(lines: &[&Line], tools: &ToolProfile, meta_terminals: bool) -> Report {
    let source = Source { leg: 0, tools, repair: true };
    let mut run = Run {
        source,
        meta_terminals,
        cwd: "/".into(),
        threads: IndexMap::new(),
        open: HashMap::new(),
    };
    for line in lines {
        if let Some(message) = Object::parse(&line.message) {
            run.take(line.from, &message);
        }
    }
    run.end_process();
    let judged = |cards: &Cards| -> Vec<Judged> {
        let all = cards.all.iter().zip(cards.faults());
        all.map(|(card, faults)| Judged {
            card: card.clone(),
            output: cards.visible_output(card),
            faults,
        })
        .collect()
    };
    Report {
        direct: run.threads.values().flat_map(|thread| judged(&thread.direct)).collect(),
        repaired: run.threads.values().flat_map(|thread| judged(&thread.repaired)).collect(),
    }
}

/// A request that has not been answered.
struct Request<'r> {
    method: Cow<'r, str>,
    params: Object<'r>,
    /// For a permission request, the call's id through the switchboard.
    call: String,
}

struct Run<'r> {
    source: Source<'r>,
    meta_terminals: bool,
    cwd: PathBuf,
    threads: IndexMap<&'r str, Thread>,
    /// By whether the agent sent it, and by id.
    open: HashMap<(bool, &'r str), Request<'r>>,
}

impl<'r> Run<'r> {
    fn take(&mut self, from: Side, message: &Object<'r>) {
        let (id, is_agent) = (message.get("id"), from == Side::Agent);
        let Some(method) = message.str("method") else {
            if let Some(request) = id.and_then(|id| self.open.remove(&(!is_agent, id))) {
                self.answer(&request, message);
            }
            return;
        };
        let params = message.object("params").unwrap_or_default();
        self.cwd = params.decode("cwd").filter(|_| !is_agent).unwrap_or(self.cwd.clone());
        let is_replay = self.open.values().any(|open| {
            open.method == "session/load" && open.params.get("sessionId") == params.get("sessionId")
        });
        let (source, mut call) = (self.source, String::new());
        match &*method {
            "initialize" => self.end_process(),
            "session/prompt" => self.thread(&params).begin_turn(),
            "session/cancel" => self.thread(&params).cancelled = true,
            "session/update" if !is_replay => self.thread(&params).update(source, &params),
            "session/request_permission" => call = self.thread(&params).permission(source, &params),
            "fs/write_text_file" => {
                let (path, text) = (
                    params.str("path").unwrap_or_default(),
                    params.str("content").unwrap_or_default(),
                );
                self.thread(&params).assembler.file_written(Path::new(&*path), &text);
            }
            _ => {}
        }
        self.open.extend(id.map(|id| ((is_agent, id), Request { method, params, call })));
    }

    fn answer(&mut self, Request { method, params, call }: &Request<'r>, response: &Object) {
        let (leg, result) = (self.source.leg, response.object("result"));
        let field = |key| result.as_ref()?.str(key);
        match &**method {
            "session/prompt" => {
                let thread = self.thread(params);
                let ending = match field("stopReason") {
                    reason if thread.cancelled || reason.as_deref() == Some("cancelled") => {
                        Ending::Cancelled
                    }
                    Some(_) => Ending::Finished,
                    None => Ending::Failed,
                };
                thread.show(|assembler, out| assembler.end_turn(leg, ending, out));
            }
            "session/request_permission" => {
                let chosen = result.and_then(|result| result.object("outcome")?.get("optionId"));
                let options = params.array("options").unwrap_or_default();
                let option = options
                    .into_iter()
                    .filter_map(Object::parse)
                    .find(|option| option.get("optionId") == chosen);
                let allowed = option
                    .and_then(|option| option.str("kind"))
                    .is_some_and(|kind| kind.starts_with("allow"));
                self.thread(params).permission_answered(params, call, allowed);
            }
            "fs/read_text_file"
                if params.get("line").is_none() && params.get("limit").is_none() =>
            {
                let is_missing =
                    response.object("error").and_then(|error| error.get("code")) == Some("-32002");
                if let Some(path) = params.str("path").filter(|_| is_missing || result.is_some()) {
                    self.thread(params)
                        .assembler
                        .file_read(Path::new(&*path), field("content").as_deref());
                }
            }
            "terminal/create" => {
                let (thread, id) = (self.thread(params), field("terminalId").unwrap_or_default());
                thread.fitter.terminal_created(&id);
                thread.direct.terminal_created(&id);
                thread.repaired.terminal_created(&id);
            }
            _ => {}
        }
    }

    fn end_process(&mut self) {
        for thread in self.threads.values_mut() {
            thread.show(|assembler, out| assembler.end_turn(self.source.leg, Ending::Failed, out));
        }
        self.open.clear();
        self.source.leg += 1;
    }

    fn thread(&mut self, params: &Object<'r>) -> &mut Thread {
        let new = || Thread::new(&self.cwd, self.meta_terminals);
        self.threads.entry(params.get("sessionId").unwrap_or_default()).or_insert_with(new)
    }
}

struct Thread {
    assembler: Assembler,
    fitter: Fitter,
    direct: Cards,
    repaired: Cards,
    cancelled: bool,
}

impl Thread {
    fn new(cwd: &Path, meta_terminals: bool) -> Self {
        let hello = format!(
            r#"{{"clientCapabilities":{{"_meta":{{"terminal_output":{meta_terminals}}}}}}}"#
        );
        let abilities = Abilities::from_initialize(&Object::parse(&hello).unwrap_or_default());
        Self {
            assembler: Assembler::new(cwd.into(), Duration::ZERO),
            fitter: Fitter::new(abilities, cwd.into()),
            direct: Cards::new(meta_terminals),
            repaired: Cards::new(meta_terminals),
            cancelled: false,
        }
    }

    fn begin_turn(&mut self) {
        self.assembler.begin_turn();
        self.cancelled = false;
    }

    fn update(&mut self, source: Source, params: &Object) {
        let update = params.object("update").unwrap_or_default();
        if matches!(
            update.str("sessionUpdate").as_deref(),
            Some("tool_call" | "tool_call_update" | "plan")
        ) {
            self.direct.update(&value(update.text()));
            self.show(|assembler, out| assembler.update(source, &update, Instant::now(), out));
        }
    }

    fn permission(&mut self, source: Source, params: &Object) -> String {
        let tool_call = params.object("toolCall").unwrap_or_default();
        self.direct.permission(&value(tool_call.text()));
        let asked = self.show(|assembler, out| {
            assembler.permission_request(source, &tool_call, Instant::now(), out)
        });
        let params = params.with(&[("toolCall", Some(&asked.tool_call))]);
        let fitted = self
            .fit(|fitter, out| fitter.permission(&Object::parse(&params).unwrap_or_default(), out));
        self.repaired.permission(&value(&fitted)["toolCall"]);
        asked.id
    }

    fn permission_answered(&mut self, params: &Object, id: &str, allowed: bool) {
        let agent_id = params.object("toolCall").and_then(|call| call.str("toolCallId"));
        self.direct.permission_answered(&agent_id.unwrap_or_default());
        self.repaired.permission_answered(id);
        self.fit(|fitter, out| fitter.permission_answered(id, out));
        self.show(|assembler, out| assembler.permission_answered(id, allowed, out));
    }

    /// Runs a step of the assembler, and takes what it emits all the way to the editor.
    fn show<'a, T>(&mut self, step: impl FnOnce(&mut Assembler, &mut Out<'a>) -> T) -> T {
        let mut out = Out::new();
        let result = step(&mut self.assembler, &mut out);
        for update in out.iter().filter_map(|update| Object::parse(update)) {
            self.fit(|fitter, out| fitter.update(&update, out));
        }
        result
    }

    fn fit<'a, T>(&mut self, step: impl FnOnce(&mut Fitter, &mut Out<'a>) -> T) -> T {
        let mut out = Out::new();
        let result = step(&mut self.fitter, &mut out);
        out.iter().for_each(|update| self.repaired.update(&value(update)));
        result
    }
}

fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}
