//! What the agents do, well and badly.

use std::collections::BTreeSet;

use crate::ledger::{Kind, Leg, LegId, Mark};
use crate::run::{AGENTS, MODES, Run};
use crate::support::*;

/// The requests that an agent may hang on, fail or die in.
const ROUTINE: [&str; 6] = [
    "initialize",
    "session/new",
    "session/resume",
    "session/load",
    "session/set_config_option",
    "session/close",
];

/// A prompt at an agent.
#[derive(Clone)]
pub struct Attempt {
    request: Incoming,
    prompt: Mark,
    leg: LegId,
}

/// A permission request of an agent's.
pub struct Asked {
    turn: Incoming,
    call: &'static str,
    response: Pending,
    /// The only choice that it offered.
    option: String,
}

impl Run {
    fn running(&self) -> Vec<(&'static str, Peer)> {
        let processes = |agent| self.rig.processes(agent).into_iter().map(move |p| (agent, p));
        AGENTS.into_iter().flat_map(processes).filter(|(_, process)| process.is_running()).collect()
    }

    pub fn collect_for_agents(&mut self) {
        for agent in AGENTS {
            for request in self.rig.processes(agent).iter().flat_map(Peer::drain) {
                match request.method() {
                    "session/prompt" => self.receive_prompt(agent, request),
                    _ if request.id.is_null() => {}
                    // Only the answer is slow: nothing could guard against a close that late.
                    "session/close" => {
                        request.perform();
                        self.held.push(request);
                    }
                    _ => self.held.push(request),
                }
            }
        }
        self.attempts.retain(|attempt| attempt.request.peer.is_running());
        self.held.retain(|request| request.peer.is_running());
        for asked in self.asked.extract_if(.., |asked| asked.response.is_answered()) {
            let (response, own) = (asked.response.response(), asked.option);
            asked.turn.update(tool_update(asked.call, json!({"status": "completed"})));
            let choice = &response["result"]["outcome"]["optionId"];
            assert!(choice.is_null() || *choice == own, "{own} got another's answer: {response}");
        }
    }

    fn receive_prompt(&mut self, agent: &'static str, request: Incoming) {
        let text = each(&request.params["prompt"], "text").concat();
        let marks = Mark::all_in(&text);
        let last_prompt = marks.iter().rfind(|mark| mark.kind == Kind::Prompt);
        let mark = *last_prompt.expect("a prompt without the user's words");
        self.trail.push(format!("{agent} {mark:?}"));

        let session = text_of(&request.params["sessionId"]);
        assert!(!request.message.settings.is_empty(), "{agent} has not opened {session}");
        let id = (agent, session.to_owned());
        let leg = self.legs.entry(id.clone()).or_insert_with(|| Leg {
            thread: mark.thread,
            told: BTreeSet::new(),
            answered: BTreeSet::new(),
            summarized_before: None,
        });
        self.attempts.push(Attempt { request: request.clone(), prompt: mark, leg: id });

        let ledger = &mut self.ledgers[mark.thread];
        let earlier = ledger.finished.iter().filter(|finished| **finished < mark);
        leg.check_told(&text, &earlier.copied().collect::<Vec<_>>());
        let Some(prompt) = ledger.prompt(mark) else {
            let was_slow = self.slow_readers.contains(&request.peer.id);
            return assert!(was_slow, "{mark:?} was sent after its response");
        };
        let modes =
            MODES.iter().filter(|(id, owner, _)| *owner == agent && prompt.modes.contains(id));
        let modes: Vec<_> = modes.map(|(id, ..)| *id).collect();
        assert!(!modes.is_empty(), "{mark:?} reached {agent}, which nobody chose");
        assert!(prompt.reached.insert(agent), "{mark:?} was sent to {agent} twice");
        if request.message.settings["mode"] == "plan" {
            // An agent that will not undo a pin keeps its value, which the editor is then shown.
            assert!(
                modes.contains(&"plan") || self.setters_failed,
                "{mark:?} ran with a stale pin"
            );
        } else {
            assert_ne!(modes, ["plan"], "{mark:?} ran without its pin");
        }
    }

    fn any_attempt(&mut self) -> Option<Attempt> {
        self.random.choice(&self.attempts).cloned()
    }

    fn take_attempt(&mut self) -> Option<Attempt> {
        let index = self.random.choice(0..self.attempts.len())?;
        Some(self.attempts.remove(index))
    }

    fn say(&mut self, attempt: &Attempt) {
        let word = self.mark(attempt.prompt.thread, Kind::Word);
        // Now and then enough to fill every queue on the way.
        let padding = " ".repeat(if self.random.usize(..20) == 0 { 40_000 } else { 0 });
        attempt.request.update(chunk(&(word.text() + &padding)));
        if let Some(prompt) = self.ledgers[word.thread].prompt(attempt.prompt) {
            prompt.owed.push(word);
        }
    }

    pub fn speak(&mut self) {
        if let Some(attempt) = self.any_attempt() {
            (0..self.random.usize(1..4)).for_each(|_| self.say(&attempt));
        }
    }

    /// Starts, ends or asks about one of a few ids, in any order.
    pub fn use_tool(&mut self) {
        let Some(Attempt { request, prompt, .. }) = self.any_attempt() else { return };
        let mark = self.mark(prompt.thread, Kind::Tool).text();
        let id = self.pick(&["a", "b", "c"]).unwrap();
        let title = json!({"title": format!("Look at {mark}")});
        match self.random.usize(..4) {
            0 | 1 => request.update(tool(id, title)),
            2 => request.update(tool_update(id, json!({"status": "completed"}))),
            _ => {
                let params = json!({
                    "sessionId": request.params["sessionId"],
                    "toolCall": merged(json!({"toolCallId": id}), title),
                    "options": [{"optionId": mark, "name": "Allow", "kind": "allow_once"}],
                });
                let response = request.peer.request("session/request_permission", params);
                self.asked.push(Asked { turn: request, call: id, response, option: mark });
            }
        }
    }

    /// Also an attempt that was given up long ago, whose reply is then late.
    pub fn finish_attempt(&mut self) {
        if let Some(attempt) = self.take_attempt() {
            self.say(&attempt);
            self.legs.get_mut(&attempt.leg).unwrap().answered.insert(attempt.prompt);
            attempt.request.reply(json!({"stopReason": "end_turn"}));
        }
    }

    pub fn fail_attempt(&mut self) {
        let Some(attempt) = self.take_attempt() else { return };
        let failures =
            [out_of_quota(), error(529, "Overloaded"), error(-32603, "Odd"), logged_out()];
        attempt.request.refuse(self.pick(&failures).unwrap());
    }

    pub fn crash(&mut self) {
        let Some((_, process)) = self.pick(&self.running()) else { return };
        if self.random.bool() {
            process.write(r#"{"jsonrpc":"2.0","id":"#);
        }
        process.exit(1);
        self.attempts.retain(|attempt| attempt.request.peer.id != process.id);
        self.held.retain(|request| request.peer.id != process.id);
    }

    pub fn make_noise(&mut self) {
        let Some((_, process)) = self.pick(&self.running()) else { return };
        let noises: [&[u8]; 6] = [
            b"Loading...\n",
            b"{\"level\":\"info\",\"id\":1}\n",
            b"\xff\xfe\n",
            b"\x1b[1 q",
            b"{\"jsonrpc\":\"2.0\",\"id\":99999,\"result\":{}}\n",
            b"{\"jsonrpc\":\"2.0\",\"method\":\"session/update\",\"params\":{}}\n",
        ];
        process.write(self.pick(&noises).unwrap());
    }

    pub fn stop_reading(&mut self) {
        if let Some((_, process)) = self.pick(&self.running()) {
            process.set_reading(false);
            self.slow_readers.insert(process.id);
        }
    }

    pub fn change_temper(&mut self) {
        let (agent, method) = (self.pick(&AGENTS).unwrap(), self.pick(&ROUTINE).unwrap());
        let reaction = match self.random.usize(..6) {
            0 | 1 => Reaction::Hold,
            2 => Reaction::Fail(error(-32603, "Odd")),
            3 => Reaction::Exit(1, "Fatal"),
            _ => return self.calm_agents(),
        };
        self.setters_failed |= method == "session/set_config_option";
        self.rig.script(agent, |script| script.on(method, reaction));
    }

    pub fn calm_agents(&mut self) {
        self.running().iter().for_each(|(_, process)| process.set_reading(true));
        for agent in AGENTS {
            self.rig.script(agent, |script| ROUTINE.iter().for_each(|method| script.mend(method)));
        }
    }

    pub fn answer_held(&mut self) {
        if !self.held.is_empty() {
            match self.held.remove(0) {
                request if request.method() == "session/close" => request.reply(json!({})),
                request => request.proceed(),
            }
        }
    }
}
