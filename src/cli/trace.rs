//! `trace`: check or replay a recording.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use proxy_config::{Catalog, Config, Profile};
use serde::Serialize;

use super::table::table;
use crate::escape::escaped;
use crate::trace::cards::Fault;
use crate::trace::{self, Counts, Detail, Judged, Recording, Report, SideEffects, Survey, check};
use crate::transcript::text::headline;
use crate::wire::stdio;

const CELL_CHARS: usize = 40;
const LISTED_CALLS: usize = 100;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  acp-switchboard --record bug.jsonl -- my-agent --acp    (as your editor's agent)
  acp-switchboard trace check bug.jsonl
  acp-switchboard trace replay bug.jsonl --agent my-agent")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show what is wrong with an agent's tool calls, and what the switchboard repairs
    Check(Check),
    /// Play a recording as an ACP agent on stdio
    Replay {
        file: PathBuf,
        /// Play this agent's side, not what the editor saw
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        /// Also ask the editor to write the recorded files and run the recorded commands
        #[arg(long)]
        side_effects: bool,
    },
}

#[derive(clap::Args)]
struct Check {
    file: PathBuf,
    /// Check only this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Use this profile, not the one that the agent's name suggests
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Judge the cards as this editor shows them [default: as recorded, else zed]
    #[arg(long)]
    editor: Option<Editor>,
    /// Exit with 1 if any of the agent's own cards is broken
    #[arg(long)]
    strict: bool,
    /// Print the counts and every card as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Editor {
    /// Shows a command's output only in a terminal
    Zed,
    /// Has no terminal of that kind, as JetBrains has none
    Plain,
}

pub fn run(args: Args, globals: &super::Globals) -> Result<ExitCode> {
    match args.action {
        Action::Check(check) => check.run(globals),
        Action::Replay { file, agent, side_effects } => {
            let recording = read(&file)?;
            let lines: Vec<_> = recording.lines(agent.as_deref())?.collect::<io::Result<_>>()?;
            let effects = if side_effects { SideEffects::Repeat } else { SideEffects::Skip };
            super::block_on(async {
                let (input, output) = stdio::open()?;
                trace::replay(&lines, effects, input, output).await?;
                Ok(ExitCode::SUCCESS)
            })
        }
    }
}

fn read(file: &Path) -> Result<Recording> {
    let recording = Recording::read(file).with_context(|| file.display().to_string())?;
    for line in &recording.torn_lines {
        writeln!(anstream::stderr(), "warning: line {line} is not whole JSON, and is left out")?;
    }
    Ok(recording)
}

/// What `--json` prints of one agent.
#[derive(Serialize)]
struct Checked {
    agent: String,
    profile: String,
    calls: usize,
    broken: Counts,
    faults: BTreeMap<Fault, Counts>,
    cards: Report,
}

impl Check {
    fn run(self, globals: &super::Globals) -> Result<ExitCode> {
        let recording = read(&self.file)?;
        // With no file there is no profile to find, and no agent need be installed.
        let has_config = globals.config.is_some() || globals.config_path()?.exists();
        let config =
            has_config.then(|| super::working_config(globals.config_source()?)).transpose()?;
        let agents = match (self.agent.as_deref(), recording.agents()) {
            (None, all) if !all.is_empty() => all.into_iter().map(Some).collect(),
            (one, _) => vec![one],
        };
        let detail = if self.json { Detail::Whole } else { Detail::Headings };
        let (mut checked, mut any_broken) = (Vec::new(), false);
        for agent in agents {
            let survey = Survey::of(recording.lines(agent)?)?;
            if let Some(version @ 2..) = survey.protocol_version {
                bail!(
                    "this recording is of ACP version {version}, and only version 1 can be checked"
                );
            }
            let info_name = survey.agent_name.as_deref();
            let profile = self.profile(config.as_deref(), agent, info_name)?;
            let chosen = self.editor.map(|editor| editor == Editor::Zed);
            let is_zed = chosen.or(survey.meta_terminals).unwrap_or(true);
            let report = check(recording.lines(agent)?, &survey, &profile.tools, is_zed, detail)?;
            let name = agent.or(info_name).unwrap_or("agent");
            any_broken |= report.broken().direct > 0;
            if self.json {
                checked.push(Checked {
                    agent: name.to_owned(),
                    profile: profile.name.clone(),
                    calls: report.direct.len(),
                    broken: report.broken(),
                    faults: report.by_fault(),
                    cards: report,
                });
            } else {
                print(name, &profile.name, &report)?;
            }
        }
        if self.json {
            super::print_json(&checked)?;
        }
        Ok(if self.strict && any_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// The one asked for, else the one that the agent's name or its `agentInfo.name` shows.
    fn profile(
        &self,
        config: Option<&Config>,
        agent: Option<&str>,
        info_name: Option<&str>,
    ) -> Result<Arc<Profile>> {
        let none = IndexMap::new();
        let catalog = Catalog(config.map_or(&none, |config| &config.profiles));
        if let Some(wanted) = &self.profile {
            return catalog.by_name(wanted).with_context(|| {
                let known: Vec<_> = catalog.names().collect();
                format!("no profile is named `{wanted}`; there are {}", known.join(", "))
            });
        }
        let configured = || config?.agents.get(agent?)?.profile.clone();
        let named = configured().or_else(|| catalog.by_name(agent?));
        Ok(named.or_else(|| catalog.by_info_name(info_name?)).unwrap_or_else(|| catalog.general()))
    }
}

fn print(agent: &str, profile: &str, report: &Report) -> Result<()> {
    let mut out = anstream::stdout().lock();
    let (Counts { direct, repaired }, calls) = (report.broken(), report.direct.len());
    let agent = escaped(agent);
    writeln!(
        out,
        "{agent} (profile {profile}): {direct} of {calls} cards broken; through the switchboard, {repaired}"
    )?;
    if direct + repaired == 0 {
        return Ok(());
    }
    let counts = report.by_fault().into_iter().map(|(fault, Counts { direct, repaired })| {
        [fault.describe().into(), direct.to_string(), repaired.to_string()]
    });
    writeln!(out, "\n{}", table(["FAULT", "DIRECT", "SWITCHBOARD"], counts))?;

    let short = |text: &str| headline(text, CELL_CHARS);
    let faults = |card: &Judged| {
        card.faults.iter().map(|fault| fault.describe()).collect::<Vec<_>>().join("\n")
    };
    let pairs = report.direct.iter().zip(&report.repaired);
    let mut broken = pairs.filter(|(old, new)| !old.faults.is_empty() || !new.faults.is_empty());
    let rows = broken.by_ref().take(LISTED_CALLS).map(|(old, new)| {
        let left = if new.faults.is_empty() { "repaired".into() } else { faults(new) };
        [short(&old.id), short(&old.title), faults(old), short(&new.title), left]
    });
    writeln!(out, "\n{}", table(["CALL", "AGENT'S TITLE", "WRONG", "SHOWN AS", "RESULT"], rows))?;
    if let more @ 1.. = broken.count() {
        writeln!(out, "… and {more} more; --json lists them all")?;
    }
    Ok(writeln!(out)?)
}
