//! The editor's side. It checks that every message arrives whole, in order and in its own thread.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::time::{Duration, Instant};

use acp_switchboard::wire::json::{self, Object};
use anyhow::{Context, Result, bail, ensure};
use memchr::memmem::Finder;
use serde_json::{Value, json};

use crate::subject::Running;
use crate::work::{LANE_DIGITS, MARK, Order, STAMP_BYTES, Step};

/// Parsing every line would make the client the slowest part. Payloads are always compared.
const PARSE_ONE_IN: usize = 61;

pub struct Client {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// After the pipes, so that it is dropped once they are closed.
    pub running: Running,
    line: Vec<u8>,
    last_id: usize,
}

/// Prompts that are ready to send, and what they must bring.
pub struct Turns {
    prompts: String,
    expected: Expected,
}

struct Expected {
    mark: Finder<'static>,
    /// The stamped steps.
    steps: Vec<Step>,
    /// Stamped messages in each lane.
    total: usize,
    lanes: Vec<Lane>,
}

struct Lane {
    session: Finder<'static>,
    arrived: usize,
}

impl Client {
    /// Connects and initializes, with Zed's capabilities.
    pub fn new(mut running: Running) -> Result<Self> {
        let (input, output) = running.pipes()?;
        let output = BufReader::with_capacity(256 << 10, output);
        let mut client = Self { input, output, running, line: Vec::new(), last_id: 0 };
        let capabilities = json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true, "_meta": {"terminal_output": true}});
        client.call(
            "initialize",
            json!({"protocolVersion": 1, "clientCapabilities": capabilities}),
        )?;
        Ok(client)
    }

    pub fn new_thread(&mut self) -> Result<String> {
        let result =
            self.call("session/new", json!({"cwd": self.running.project(), "mcpServers": []}))?;
        Ok(result["sessionId"].as_str().context("no sessionId")?.to_owned())
    }

    /// New threads whose agent is known to be ready.
    pub fn warm_threads(&mut self, count: usize) -> Result<Vec<String>> {
        let threads: Vec<_> = (0..count).map(|_| self.new_thread()).collect::<Result<_>>()?;
        threads.iter().try_for_each(|thread| self.empty_turn(thread).map(drop))?;
        Ok(threads)
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.call_seeing(method, params, |_| ())
    }

    /// Shows `see` each line up to the response.
    pub fn call_seeing(
        &mut self,
        method: &str,
        params: Value,
        mut see: impl FnMut(&[u8]),
    ) -> Result<Value> {
        let request = self.request(method, params);
        self.input.write_all(request.as_bytes())?;
        let update = Finder::new(r#""method":"session/update""#);
        loop {
            self.read_line()?;
            see(&self.line);
            if update.find(&self.line).is_none()
                && let Some(result) = self.result()?
            {
                return Ok(serde_json::from_str(result)?);
            }
        }
    }

    pub fn empty_turn(&mut self, thread: &str) -> Result<Duration> {
        let prompt = json!({"sessionId": thread, "prompt": [{"type": "text", "text": "hello"}]});
        let request = self.request("session/prompt", prompt);
        let start = Instant::now();
        self.input.write_all(request.as_bytes())?;
        loop {
            self.read_line()?;
            let took = start.elapsed();
            if self.turn_ended()? {
                return Ok(took);
            }
        }
    }

    /// One turn in each thread, all at once. `attachment` comes before the order.
    pub fn prepare(
        &mut self,
        threads: &[String],
        order: &Order,
        attachment: Option<Value>,
    ) -> Result<Turns> {
        let (mut prompts, mut lanes) = (String::new(), Vec::new());
        for (lane, thread) in threads.iter().enumerate() {
            let text = json::encode(&Order { lane, lanes: threads.len(), ..order.clone() });
            let blocks: Vec<_> =
                attachment.iter().cloned().chain([json!({"type": "text", "text": text})]).collect();
            prompts +=
                &self.request("session/prompt", json!({"sessionId": thread, "prompt": blocks}));
            lanes.push(Lane { session: Finder::new(thread).into_owned(), arrived: 0 });
        }
        let mut steps = order.steps()?;
        steps.retain(|step| step.payload.is_some());
        let total = steps.len() * order.times;
        Ok(Turns { prompts, expected: Expected { mark: Finder::new(MARK), steps, total, lanes } })
    }

    /// Sends the prompts, does not read for `stall`, and then reads to the end of the turns.
    pub fn run(
        &mut self,
        Turns { prompts, mut expected }: Turns,
        stall: Duration,
    ) -> Result<Duration> {
        let start = Instant::now();
        self.input.write_all(prompts.as_bytes())?;
        std::thread::sleep(stall);
        let (mut open, mut read) = (expected.lanes.len(), 0);
        while open > 0 {
            self.read_line()?;
            read += 1;
            let checked = expected.check(&self.line);
            match checked
                .with_context(|| format!("{:.600}", String::from_utf8_lossy(&self.line)))?
            {
                Some(Step { answer: Some(answer), .. }) => {
                    let id = self.message()?.get("id").context("a request has no id")?;
                    let response =
                        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{answer}}}\n");
                    self.input.write_all(response.as_bytes())?;
                }
                Some(_) if read % PARSE_ONE_IN == 0 => drop(self.message()?),
                Some(_) => {}
                None => open -= usize::from(self.turn_ended()?),
            }
        }
        let took = start.elapsed();
        for Lane { arrived, .. } in expected.lanes {
            ensure!(arrived == expected.total, "{arrived} of {} messages arrived", expected.total);
        }
        Ok(took)
    }

    pub fn turn(&mut self, threads: &[String], order: &Order) -> Result<Duration> {
        let turns = self.prepare(threads, order, None)?;
        self.run(turns, Duration::ZERO)
    }

    fn request(&mut self, method: &str, params: Value) -> String {
        self.last_id += 1;
        format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
        )
    }

    fn read_line(&mut self) -> Result<()> {
        self.line.clear();
        while !self.line.ends_with(b"\n") {
            let buffer = self.output.fill_buf()?;
            ensure!(!buffer.is_empty(), "it ended or timed out: {}", self.running.stderr());
            let length = memchr::memchr(b'\n', buffer).map_or(buffer.len(), |end| end + 1);
            self.line.extend_from_slice(&buffer[..length]);
            self.output.consume(length);
        }
        Ok(())
    }

    fn message(&self) -> Result<Object<'_>> {
        let text = str::from_utf8(&self.line)?;
        Object::parse(text).with_context(|| format!("not a JSON object: {text:.600}"))
    }

    fn result(&self) -> Result<Option<&str>> {
        let message = self.message()?;
        match message.get("error") {
            Some(error) => bail!("a request failed: {error}"),
            None => Ok(message.raw("result")),
        }
    }

    fn turn_ended(&self) -> Result<bool> {
        let Some(result) = self.result()? else { return Ok(false) };
        ensure!(result.contains(r#""end_turn""#), "a turn ended with {result}");
        Ok(true)
    }
}

impl Expected {
    /// The step that `line` is, or `None` if it has no stamp.
    fn check(&mut self, line: &[u8]) -> Result<Option<&Step>> {
        let number = |digits: &[u8]| {
            digits.iter().fold(0, |number, digit| number * 10 + usize::from(digit & 15))
        };
        let mut stamped = false;
        // A repaired message may also quote an earlier stamp.
        for at in self.mark.find_iter(line) {
            stamped = true;
            let (stamp, rest) = line[at..].split_at_checked(STAMP_BYTES).context("a torn stamp")?;
            let (lane, place) = stamp[MARK.len()..].split_at(LANE_DIGITS);
            let lane = self.lanes.get_mut(number(lane)).context("an unknown lane")?;
            if number(place) == lane.arrived {
                let step = &self.steps[lane.arrived % self.steps.len()];
                let after =
                    rest.strip_prefix(step.payload.as_deref().unwrap_or_default().as_bytes());
                ensure!(
                    after.is_some_and(|after| after.starts_with(b"\"") && after.ends_with(b"}\n")),
                    "a damaged message"
                );
                ensure!(lane.session.find(line).is_some(), "a message in the wrong thread");
                lane.arrived += 1;
                return Ok(Some(step));
            }
        }
        ensure!(!stamped, "a message is lost, repeated or out of order");
        Ok(None)
    }
}
