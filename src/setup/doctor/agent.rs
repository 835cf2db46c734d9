//! Starts one agent, and makes a report of what it answers.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use indexmap::IndexMap;
use proxy_config::{Agent, Config};
use serde::Serialize;
use serde_json::Value;

use super::Problem;
use super::probe::{Answers, probe};
use crate::leg::{AgentOption, Offer};
use crate::pool::Unanswered;
use crate::pool::launcher::{Child, Launcher};
use crate::private;
use crate::secrets::Secrets;
use crate::wire::RpcError;

#[derive(Default, Serialize)]
pub struct AgentReport {
    pub name: String,
    /// With secrets masked. `None` if it could not be started.
    pub command: Option<String>,
    /// What the agent calls itself.
    pub title: Option<String>,
    pub version: Option<String>,
    /// From the start of the process to an open session.
    pub startup_ms: Option<u128>,
    pub capabilities: Vec<String>,
    pub login: Login,
    login_methods: Vec<String>,
    /// The values of each option that a mode can pin.
    pub options: IndexMap<String, Vec<Value>>,
    pub notes: Vec<String>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Login {
    LoggedIn,
    LoggedOut,
    /// It opened a session, and reports no account. Some agents ask only at the first prompt.
    NotAsked,
    #[default]
    Unknown,
}

pub async fn check_agent(
    launcher: &dyn Launcher,
    config: &Config,
    agent: &Arc<Agent>,
    cwd: Option<&Path>,
    secrets: &Secrets,
) -> std::io::Result<AgentReport> {
    let mut report = AgentReport { name: agent.name.clone(), ..AgentReport::default() };
    // Not the current folder: a project may forbid this agent, or hold hooks that it would run.
    let empty = private::temporary_folder()?;
    let cwd = cwd.unwrap_or(empty.path());
    if let Some(project) = config.project(cwd)
        && !config.modes.values().any(|mode| mode.agent == agent.name && project.allows(&mode.id))
    {
        report.notes.push(format!("not started: the project {} does not allow it", project.path));
        return Ok(report);
    }
    let started = Instant::now();
    let launched = match launcher.launch(agent.clone(), cwd).await {
        Ok(launched) => launched,
        Err(error) => {
            report.problems.push(Problem::new(error, how_to_install(agent)));
            return Ok(report);
        }
    };
    let child = launched.child.clone();
    report.command = Some(child.command());

    let mut answers = Answers::default();
    let outcome = probe(launched, agent, cwd, &config.limits, &mut answers).await;
    report.startup_ms = answers.ready.map(|ready| (ready - started).as_millis());
    report.describe(&answers);
    let step = if answers.hello.is_none() { "initialize" } else { "session/new" };
    match outcome {
        Ok(()) => report.check_pins(config, &answers.offer.unwrap_or_default()),
        Err(Unanswered::Refused(error)) if error.code == RpcError::AUTH_REQUIRED => {
            report.login = Login::LoggedOut;
        }
        Err(failure) => {
            let mut problem = explain(&failure, step, config, &*child).await;
            problem.problem = secrets.redact(&problem.problem).into_owned();
            report.problems.push(problem);
        }
    }
    if report.login == Login::LoggedOut {
        let fix = format!("run `acp-switchboard login {}`, or give it a key in `env`", agent.name);
        report.problems.push(Problem::new("it is not logged in", fix));
    }
    Ok(report)
}

fn how_to_install(agent: &Agent) -> String {
    let profile = agent.profile.as_ref().map(|profile| profile.name.as_str());
    let known = proxy_config::known_agents().into_iter().find(|known| Some(known.name) == profile);
    let correct = format!("correct `command` in `[agents.{}]`", agent.name);
    match known.and_then(|known| known.registry_id) {
        Some(id) => {
            format!("run `acp-switchboard agents add {id} --name {}`, or {correct}", agent.name)
        }
        None => format!("install it, or {correct}"),
    }
}

async fn explain(failure: &Unanswered, step: &str, config: &Config, child: &dyn Child) -> Problem {
    let by_hand = format!("run `{}` in a terminal, and check that it speaks ACP", child.command());
    let (mut problem, fix) = match failure {
        Unanswered::Silent => (
            format!("it did not answer {step} within {:?}", config.limits.startup_timeout),
            format!("{by_hand}; if it is only slow, raise `limits.startup_timeout`"),
        ),
        Unanswered::Ended => {
            (format!("it ended ({}) before it answered {step}", child.exited().await), by_hand)
        }
        Unanswered::Refused(error) => {
            let data = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
            (format!("it refused {step}: {}{data}", error.message), by_hand)
        }
    };
    let stderr = child.stderr_tail();
    if !stderr.trim().is_empty() {
        problem += &format!("; its stderr ends:\n{}", stderr.trim_end());
    }
    Problem { problem, fix }
}

impl AgentReport {
    fn describe(&mut self, answers: &Answers) {
        let Some(hello) = &answers.hello else { return };
        let hello: Value = serde_json::from_str(hello.object().text()).unwrap_or_default();
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let info = &hello["agentInfo"];
        self.title = text(&info["title"]).or_else(|| text(&info["name"]));
        self.version = text(&info["version"]);
        self.capabilities = capabilities(&hello["agentCapabilities"]);
        self.login_methods = items(&hello["authMethods"]).filter_map(|m| text(&m["id"])).collect();
        if hello["protocolVersion"] != 1 {
            let problem = format!("it speaks ACP version {}, not 1", hello["protocolVersion"]);
            self.problems.push(Problem::new(problem, "use a release of it that speaks version 1"));
        }
        let Some(offer) = &answers.offer else { return };
        self.options =
            offer.options.iter().map(|option| (option.id.clone(), values(option))).collect();
        self.login = match answers.login_state.as_deref() {
            Some("authenticated") => Login::LoggedIn,
            Some("unauthenticated") => Login::LoggedOut,
            _ => Login::NotAsked,
        };
    }

    /// A note and not a problem: what an agent offers can depend on the model and the folder.
    fn check_pins(&mut self, config: &Config, offer: &Offer) {
        for mode in config.modes.values().filter(|mode| mode.agent == self.name) {
            for (option, value) in &mode.options {
                let offered: Vec<_> = match offer.get(option) {
                    Some(option) if option.accept(value).is_some() => continue,
                    Some(option) => values(option).iter().map(Value::to_string).collect(),
                    None => self.options.keys().cloned().collect(),
                };
                self.notes.push(format!(
                    "the mode {} pins {option} = {value}, but the agent offers [{}]",
                    mode.id,
                    offered.join(", ")
                ));
            }
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn capabilities(all: &Value) -> Vec<String> {
    let mut names = Vec::new();
    if all["loadSession"] == true {
        names.push("load".to_owned());
    }
    let groups =
        [("sessionCapabilities", ""), ("promptCapabilities", ""), ("mcpCapabilities", "mcp:")];
    for (group, prefix) in groups {
        let members = all[group].as_object().into_iter().flatten();
        let on = members.filter(|(name, v)| *name != "_meta" && (**v == true || v.is_object()));
        names.extend(on.map(|(name, _)| format!("{prefix}{name}")));
    }
    names
}

fn values(option: &AgentOption) -> Vec<Value> {
    match option.current {
        Value::Bool(_) => vec![true.into(), false.into()],
        _ => option.choices.iter().map(|(value, _)| value.as_str().into()).collect(),
    }
}
