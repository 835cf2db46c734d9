//! Shows a recording to a model of an editor twice: as it is, and through the switchboard.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use proxy_config::ToolProfile;

use super::thread::Thread;
use super::{Detail, Line, Report, Survey};
use crate::normalize::{Ending, Source};
use crate::recorder::Side;
use crate::wire::RpcError;
use crate::wire::json::Object;

/// `survey` is of the same `lines`.
pub fn check(
    lines: impl Iterator<Item = io::Result<Line>>,
    survey: &Survey,
    tools: &ToolProfile,
    meta_terminals: bool,
    detail: Detail,
) -> io::Result<Report> {
    let mut run = Run {
        source: Source { leg: 0, tools, repair: true },
        survey,
        meta_terminals,
        detail,
        cwd: "/".into(),
        threads: IndexMap::new(),
        open: HashMap::new(),
    };
    for (number, line) in lines.enumerate() {
        let line = line?;
        if let Some(message) = Object::parse(&line.message) {
            run.take(number, line.from, &message);
        }
    }
    run.end_process();
    let report = run.threads.into_values().map(Thread::finish).reduce(|mut all, more| {
        all.direct.extend(more.direct);
        all.repaired.extend(more.repaired);
        all
    });
    Ok(report.unwrap_or_default())
}

/// A request that has not been answered.
struct Request {
    method: String,
    session: Option<String>,
    params: String,
    /// For a permission request, the call's id through the switchboard.
    call: String,
}

struct Run<'r> {
    source: Source<'r>,
    survey: &'r Survey,
    meta_terminals: bool,
    detail: Detail,
    cwd: PathBuf,
    threads: IndexMap<String, Thread>,
    /// By whether the agent sent it, and by id.
    open: HashMap<(bool, String), Request>,
}

impl Run<'_> {
    fn take(&mut self, number: usize, from: Side, message: &Object) {
        let (id, is_agent) = (message.get("id"), from == Side::Agent);
        let Some(method) = message.str("method") else {
            if let Some(request) = id.and_then(|id| self.open.remove(&(!is_agent, id.to_owned()))) {
                self.answer(&request, message);
            }
            return;
        };
        let params = message.object("params").unwrap_or_default();
        if let Some(cwd) = params.decode("cwd").filter(|_| !is_agent) {
            self.cwd = cwd;
        }
        let is_replay = self.open.values().any(|open| {
            open.method == "session/load" && open.session.as_deref() == params.get("sessionId")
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
        if let Some(last_line) = self.survey.last_line(&params).filter(|_| !is_replay) {
            self.thread(&params).judge_if_settled(number, last_line);
        }
        if let Some(id) = id {
            let session = params.get("sessionId").map(Into::into);
            let request =
                Request { method: method.into(), session, params: params.text().into(), call };
            self.open.insert((is_agent, id.to_owned()), request);
        }
    }

    fn answer(&mut self, Request { method, params, call, .. }: &Request, response: &Object) {
        let params = &Object::parse(params).unwrap_or_default();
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
                let code = response.object("error").and_then(|error| error.decode("code"));
                let is_missing = code == Some(RpcError::NOT_FOUND);
                if let Some(path) = params.str("path").filter(|_| is_missing || result.is_some()) {
                    self.thread(params)
                        .assembler
                        .file_read(Path::new(&*path), field("content").as_deref());
                }
            }
            "terminal/output" | "terminal/wait_for_exit" => {
                if let Some((id, result)) = params.str("terminalId").zip(result) {
                    self.thread(params).assembler.terminal_answered(leg, &id, &result);
                }
            }
            "terminal/create" => {
                self.thread(params).terminal_created(&field("terminalId").unwrap_or_default());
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

    fn thread(&mut self, params: &Object) -> &mut Thread {
        let new = || Thread::new(&self.cwd, self.meta_terminals, self.detail);
        self.threads.entry(params.get("sessionId").unwrap_or_default().into()).or_insert_with(new)
    }
}
