//! Any updates and patches, through the assembler and the fitter.
//!
//! An input is steps parted by NUL. See [`Thread::step`] for what each means.

#![no_main]

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Duration;

use acp_switchboard::editor::fit::{Abilities, Fitter};
use acp_switchboard::normalize::{Assembler, Ending, Out, Source};
use acp_switchboard::wire::json::{self, Object};
use acp_switchboard_fuzz::object_on_one_line;
use proxy_config::ToolProfile;
use serde_json::{Value, json};
use tokio::time::Instant;

const CWD: &str = "/workspace/demo";
const INTERVAL: Duration = Duration::from_millis(100);
const EDITORS: [&str; 2] = ["{}", r#"{"clientCapabilities":{"_meta":{"terminal_output":true}}}"#];
const KINDS: &str = "read edit delete move search execute think fetch switch_mode other";
const STATUSES: &str = "pending in_progress completed failed";

static PROFILES: LazyLock<Vec<ToolProfile>> = LazyLock::new(|| {
    let known =
        proxy_config::known_agents().into_iter().map(|agent| ToolProfile::builtin(agent.name));
    known.chain([ToolProfile::builtin("")]).collect()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut thread = Thread::new(&PROFILES[text.len() % PROFILES.len()]);
    text.split('\0').for_each(|step| thread.step(step));
    thread.step("crash");
    assert!(
        (0..=thread.source.leg).all(|leg| !thread.assembler.is_busy(leg)),
        "a card outlived its agent"
    );
});

struct Thread {
    assembler: Assembler,
    source: Source<'static>,
    /// Each with the ids of the cards that it shows.
    editors: [(Fitter, HashSet<String>); 2],
    asking: Vec<String>,
    now: Instant,
}

impl Thread {
    fn new(tools: &'static ToolProfile) -> Self {
        let editor = |hello| {
            let abilities = Abilities::from_initialize(&Object::parse(hello).unwrap());
            (Fitter::new(abilities, CWD.into()), HashSet::new())
        };
        Self {
            assembler: Assembler::new(CWD.into(), INTERVAL),
            source: Source { leg: 1, tools, repair: true },
            editors: EDITORS.map(editor),
            asking: Vec::new(),
            now: Instant::now(),
        }
    }

    fn step(&mut self, step: &str) {
        let object = Object::parse(step).filter(|_| !step.contains('\n'));
        match (step, object, step.split_once("=>")) {
            (_, Some(params), _) if params.get("toolCall").is_some() => self.ask(&params),
            (_, Some(update), _) => self.update(&update),
            ("allow" | "deny", ..) => self.answer(step == "allow"),
            ("finish", ..) => self.end(Ending::Finished),
            ("cancel", ..) => self.end(Ending::Cancelled),
            ("crash", ..) => {
                self.end(Ending::Failed);
                self.source.leg += 1;
            }
            ("wait", ..) => {
                let mut out = Out::new();
                self.now += INTERVAL;
                self.assembler.flush_due(self.now, &mut out);
                self.emit(out);
            }
            (_, _, Some((old, new))) => check_round_trip(old, new),
            (patch, ..) => self.update(&Object::parse(&patch_call(patch)).unwrap()),
        }
    }

    fn update(&mut self, update: &Object) {
        let mut out = Out::new();
        match update.raw("sessionUpdate") {
            Some(r#""tool_call""# | r#""tool_call_update""# | r#""plan""#) => {
                self.assembler.update(self.source, update, self.now, &mut out);
            }
            _ => return self.editors.iter_mut().for_each(|(fitter, _)| drop(fit(fitter, update))),
        }
        self.emit(out);
    }

    fn ask(&mut self, params: &Object) {
        let (call, mut out) = (params.object("toolCall").unwrap_or_default(), Out::new());
        for path in self.assembler.files_to_read(self.source, &call) {
            self.assembler.file_read(&path, params.str("disk").as_deref());
        }
        let asked = self.assembler.permission_request(self.source, &call, &mut out);
        self.emit(out);
        let params = params.with(&[("toolCall", Some(&asked.tool_call))]);
        for (fitter, cards) in &mut self.editors {
            let mut out = Out::new();
            let fitted = fitter.permission(&Object::parse(&params).unwrap(), &mut out);
            out.iter().for_each(|update| show(cards, update));
            object_on_one_line(&fitted);
            let call = Object::parse(&fitted).unwrap().object("toolCall").unwrap();
            assert!(cards.contains(&*call.str("toolCallId").unwrap()), "no card for {fitted}");
        }
        self.asking.push(asked.id);
    }

    fn answer(&mut self, allowed: bool) {
        let Some(id) = self.asking.pop() else { return };
        for (fitter, cards) in &mut self.editors {
            let mut out = Out::new();
            fitter.permission_answered(&id, &mut out);
            out.iter().for_each(|update| show(cards, update));
        }
        let mut out = Out::new();
        self.assembler.permission_answered(&id, allowed, &mut out);
        self.emit(out);
    }

    fn end(&mut self, ending: Ending) {
        while ending != Ending::Finished && !self.asking.is_empty() {
            self.answer(false);
        }
        let mut out = Out::new();
        self.assembler.end_turn(self.source.leg, ending, &mut out);
        self.emit(out);
        self.assembler.begin_turn();
    }

    fn emit(&mut self, out: Out) {
        for update in &out {
            object_on_one_line(update);
            for (fitter, cards) in &mut self.editors {
                let fitted = fit(fitter, &Object::parse(update).unwrap());
                fitted.iter().for_each(|update| show(cards, update));
            }
        }
    }
}

fn fit<'a>(fitter: &mut Fitter, update: &Object<'a>) -> Out<'a> {
    let mut out = Out::new();
    fitter.update(update, &mut out);
    out.iter().for_each(|update| drop(object_on_one_line(update)));
    out
}

/// Takes an update as a strict editor would.
fn show(cards: &mut HashSet<String>, text: &str) {
    object_on_one_line(text);
    let update = Object::parse(text).unwrap();
    let id = || update.str("toolCallId").unwrap_or_else(|| panic!("no id: {text}")).into_owned();
    match &*update.str("sessionUpdate").unwrap() {
        "tool_call" => {
            assert!(update.str("title").is_some_and(|title| !title.is_empty()), "no title: {text}");
            cards.insert(id());
        }
        "tool_call_update" => assert!(cards.contains(&id()), "no card for {text}"),
        _ => return,
    }
    for (key, known) in [("kind", KINDS), ("status", STATUSES)] {
        let is_known =
            |value| known.split(' ').any(|word| json::string(value) == Some(word.into()));
        assert!(update.get(key).is_none_or(is_known), "an unknown {key}: {text}");
    }
}

fn patch_call(patch: &str) -> String {
    let call = json!({
        "sessionUpdate": "tool_call",
        "toolCallId": "patch",
        "title": "apply_patch",
        "rawInput": { "patch": patch },
    });
    call.to_string()
}

/// Another library's unified diff of two texts must give those texts back.
fn check_round_trip(old: &str, new: &str) {
    if old == new {
        return;
    }
    let mut options = diffy::DiffOptions::new();
    options.set_context_len(1 << 20).set_original_filename("a/f").set_modified_filename("b/f");
    let patch = options.create_patch(old, new).to_string();
    let (call, mut out) = (patch_call(&patch), Out::new());
    let Thread { mut assembler, source, now, .. } = Thread::new(&PROFILES[PROFILES.len() - 1]);
    assembler.update(source, &Object::parse(&call).unwrap(), now, &mut out);
    let shown = &serde_json::from_str::<Value>(&out[0]).unwrap()["content"][0];
    let texts = (shown["oldText"].as_str(), shown["newText"].as_str());
    assert_eq!(texts, (Some(old), Some(new)), "from {patch:?}");
}
