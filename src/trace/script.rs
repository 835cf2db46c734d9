//! Sorts a recording into what the agent did in answer to each request.

use std::collections::HashMap;

use super::Line;
use crate::recorder::Side;
use crate::wire::json::Object;

#[derive(Clone)]
pub struct Exchange<'r> {
    pub method: String,
    pub params: Object<'r>,
    /// The agent's messages, in order. The response is the one without a method.
    pub steps: Vec<Step<'r>>,
}

#[derive(Clone)]
pub struct Step<'r> {
    pub message: Object<'r>,
    /// The result that the recorded client gave, if this is a request.
    pub answer: Option<Object<'r>>,
}

pub fn exchanges(lines: &[Line]) -> Vec<Exchange<'_>> {
    let mut all: Vec<Exchange> = Vec::new();
    // Each side's unanswered requests, by id, with their places in `all`.
    let mut open: Vec<(&str, usize)> = Vec::new();
    let mut asked: HashMap<&str, (usize, usize)> = HashMap::new();
    let mut latest = None;
    for line in lines {
        let Some(message) = Object::parse(&line.message) else { continue };
        let (id, params) = (message.get("id"), message.object("params").unwrap_or_default());
        let owner = match (line.from, message.str("method"), id) {
            (Side::Client, Some(method), Some(id)) => {
                if method == "initialize" {
                    open.clear();
                }
                open.push((id, all.len()));
                all.push(Exchange { method: method.into(), params, steps: Vec::new() });
                continue;
            }
            (Side::Client, None, Some(id)) => {
                if let Some((exchange, step)) = asked.remove(id) {
                    all[exchange].steps[step].answer = message.object("result");
                }
                continue;
            }
            (Side::Client, ..) => continue,
            (Side::Agent, None, _) => {
                let answered = open.iter().position(|(asked, _)| Some(*asked) == id);
                answered.map(|index| open.remove(index).1).inspect(|owner| latest = Some(*owner))
            }
            (Side::Agent, Some(_), _) => {
                let mut waiting = open.iter().map(|(_, owner)| *owner);
                let session = params.get("sessionId");
                let same_session =
                    waiting.clone().find(|owner| all[*owner].params.get("sessionId") == session);
                same_session.or(latest).or(waiting.next())
            }
        };
        let Some(owner) = owner else { continue };
        if let Some(id) = id.filter(|_| message.get("method").is_some()) {
            asked.insert(id, (owner, all[owner].steps.len()));
        }
        all[owner].steps.push(Step { message, answer: None });
    }
    all
}
