//! The mock agent. It does what each prompt orders, as fast as it can.

use std::io::{self, BufRead, BufReader, StdinLock, Write};

use acp_switchboard::wire::json::Object;
use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::work::{Order, Step};

const BATCH: usize = 64 << 10;

struct Agent {
    input: BufReader<StdinLock<'static>>,
    output: Vec<u8>,
    /// Prompts that wait for the other lanes.
    turns: Vec<Turn>,
    /// The last work and size that was ordered, ready to be sent again.
    prepared: ((String, usize), Vec<Step>),
    /// Sessions and tool calls so far.
    count: usize,
}

struct Turn {
    id: String,
    session: String,
    order: Order,
}

pub fn serve(name: &str) -> Result<()> {
    let input = BufReader::with_capacity(BATCH, io::stdin().lock());
    let mut agent = Agent {
        input,
        output: Vec::new(),
        turns: Vec::new(),
        prepared: Default::default(),
        count: 0,
    };
    let mut line = String::new();
    while agent.input.read_line(&mut line)? > 0 {
        agent.handle(&Object::parse(&line).context("the agent got no JSON object")?, name)?;
        agent.flush()?;
        line.clear();
    }
    Ok(())
}

impl Agent {
    fn handle(&mut self, message: &Object, name: &str) -> Result<()> {
        let (Some(id), Some(method)) = (message.get("id"), message.str("method")) else {
            return Ok(());
        };
        let result = match &*method {
            "session/prompt" => return self.prompt(id, message),
            "initialize" => json!({
                "protocolVersion": 1,
                "agentInfo": {"name": name, "version": "1"},
                "agentCapabilities": {"promptCapabilities": {"image": true}, "sessionCapabilities": {"close": {}, "resume": {}}},
            }),
            "session/new" => {
                self.count += 1;
                json!({"sessionId": format!("session-{:08}-{:019}", std::process::id(), self.count)})
            }
            _ => json!({}),
        };
        self.respond(id, &result.to_string())
    }

    fn prompt(&mut self, id: &str, message: &Object) -> Result<()> {
        let params = message.object("params").context("no params")?;
        let last =
            params.array("prompt").and_then(|blocks| Object::parse(blocks.last()?)?.str("text"));
        let order = match &*last.context("the last block is not text")? {
            "hello" => Order::default(),
            order => serde_json::from_str(order)?,
        };
        if params.text().len() < order.at_least {
            return self.respond(id, r#"{"stopReason":"refusal"}"#);
        }
        let (session, lanes) = (params.str("sessionId").context("no session")?.into(), order.lanes);
        self.turns.push(Turn { id: id.into(), session, order });
        if self.turns.len() >= lanes {
            let turns = std::mem::take(&mut self.turns);
            self.stream(&turns)?;
            turns
                .iter()
                .try_for_each(|turn| self.respond(&turn.id, r#"{"stopReason":"end_turn"}"#))?;
        }
        Ok(())
    }

    fn stream(&mut self, turns: &[Turn]) -> Result<()> {
        let (order, mut place) = (&turns[0].order, 0);
        let (last, steps) = std::mem::take(&mut self.prepared);
        let work = (order.work.clone(), order.bytes);
        let steps = if work == last { steps } else { order.steps()? };
        for _ in 0..order.times {
            self.count += 1;
            for step in &steps {
                for turn in turns {
                    step.write(&mut self.output, &turn.session, self.count, turn.order.lane, place);
                    if step.answer.is_some() || self.output.len() >= BATCH {
                        self.flush()?;
                    }
                    if let Some(answer) = &step.answer {
                        let mut line = String::new();
                        self.input.read_line(&mut line)?;
                        let result =
                            Object::parse(&line).and_then(|response| response.raw("result"));
                        ensure!(
                            result == Some(answer),
                            "the agent got a wrong answer: {line:.200}"
                        );
                    }
                }
                place += usize::from(step.payload.is_some());
            }
        }
        self.prepared = (work, steps);
        Ok(())
    }

    fn respond(&mut self, id: &str, result: &str) -> Result<()> {
        Ok(writeln!(self.output, r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().write_all(&self.output)?;
        self.output.clear();
        Ok(())
    }
}
