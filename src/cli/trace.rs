use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use comfy_table::{Table, presets};
use indexmap::IndexMap;
use proxy_config::{ConfigSource, Paths, Profile, ToolProfile};
use serde_json::json;

use crate::logging::printable;
use crate::trace::check::{self, Judged, Report};
use crate::trace::{self, Recording, SideEffects};
use crate::wire::stdio;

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
            let lines = recording.lines(agent.as_deref())?;
            let effects = if side_effects { SideEffects::Repeat } else { SideEffects::Skip };
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(
                async {
                    let (input, output) = stdio::open()?;
                    trace::replay(&lines, effects, input, output).await
                },
            )?;
            Ok(ExitCode::SUCCESS)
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

impl Check {
    fn run(self, globals: &super::Globals) -> Result<ExitCode> {
        let recording = read(&self.file)?;
        let profiles = Profiles::load(globals)?;
        let agents = match (self.agent.as_deref(), recording.agents()) {
            (None, all) if !all.is_empty() => all.into_iter().map(Some).collect(),
            (one, _) => vec![one],
        };
        let (mut reports, mut any_broken) = (Vec::new(), false);
        for agent in agents {
            let lines = recording.lines(agent)?;
            if let Some(version @ 2..) = check::protocol_version(&lines) {
                bail!(
                    "this recording is of ACP version {version}, and only version 1 can be checked"
                );
            }
            let info_name = check::agent_name(&lines);
            let profile = profiles.choose(self.profile.as_deref(), agent, info_name.as_deref())?;
            let is_zed = self
                .editor
                .map(|editor| editor == Editor::Zed)
                .or(check::has_meta_terminals(&lines));
            let report = check::check(&lines, &profile.tools, is_zed.unwrap_or(true));
            let name = agent.or(info_name.as_deref()).unwrap_or("agent");
            any_broken |= report.broken()[0] > 0;
            if self.json {
                let pair = |[direct, repaired]: [usize; 2]| json!({ "direct": direct, "repaired": repaired });
                let faults: IndexMap<_, _> =
                    report.by_fault().into_iter().map(|(fault, n)| (fault, pair(n))).collect();
                reports.push(json!({
                    "agent": name, "profile": profile.name, "calls": report.direct.len(),
                    "broken": pair(report.broken()), "faults": faults, "cards": report,
                }));
            } else {
                print(name, &profile.name, &report)?;
            }
        }
        if self.json {
            writeln!(anstream::stdout(), "{}", serde_json::to_string_pretty(&reports)?)?;
        }
        Ok(if self.strict && any_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

/// The profiles that a recorded agent could have, by name, and by the names of configured agents.
struct Profiles {
    by_name: IndexMap<String, Arc<Profile>>,
    by_agent: IndexMap<String, Arc<Profile>>,
}

impl Profiles {
    fn load(globals: &super::Globals) -> Result<Self> {
        let path = super::install::config_path(globals, &Paths::from_env()?)?;
        let builtin = ToolProfile::builtin_names().chain(["general"]).filter_map(Profile::builtin);
        let by_name = builtin.map(|profile| (profile.name.clone(), profile)).collect();
        let mut profiles = Self { by_name, by_agent: IndexMap::new() };
        if path.exists() || globals.config.is_some() {
            let loaded = ConfigSource::file(path, true).current();
            if let Some(problem) = loaded.problem {
                return Err(Arc::unwrap_or_clone(problem).into());
            }
            if let Some(config) = loaded.config {
                profiles.by_name.extend(config.profiles.clone());
                let agents = config
                    .agents
                    .values()
                    .filter_map(|agent| Some((agent.name.clone(), agent.profile.clone()?)));
                profiles.by_agent.extend(agents);
            }
        }
        Ok(profiles)
    }

    fn choose(
        &self,
        wanted: Option<&str>,
        agent: Option<&str>,
        info_name: Option<&str>,
    ) -> Result<&Profile> {
        let is_shown = |profile: &&Arc<Profile>| {
            let names = profile.recognize.info_names.iter().chain(&profile.recognize.packages);
            names
                .chain(&profile.command)
                .any(|name| info_name.is_some_and(|info| name.eq_ignore_ascii_case(info)))
        };
        let named = agent.and_then(|agent| self.by_agent.get(agent).or(self.by_name.get(agent)));
        let chosen = match wanted {
            Some(name) => self.by_name.get(name),
            None => named.or(self.by_name.values().find(is_shown)).or(self.by_name.get("general")),
        };
        chosen.map(Arc::as_ref).with_context(|| {
            let known: Vec<_> = self.by_name.keys().map(String::as_str).collect();
            format!(
                "no profile is named `{}`; there are {}",
                wanted.unwrap_or_default(),
                known.join(", ")
            )
        })
    }
}

fn print(agent: &str, profile: &str, report: &Report) -> Result<()> {
    let mut out = anstream::stdout().lock();
    let ([direct, repaired], calls) = (report.broken(), report.direct.len());
    let agent = printable(agent);
    writeln!(
        out,
        "{agent} (profile {profile}): {direct} of {calls} cards broken; through the switchboard, {repaired}"
    )?;
    if direct + repaired == 0 {
        return Ok(());
    }
    let counts = report.by_fault().into_iter().map(|(fault, [direct, repaired])| {
        [fault.describe().into(), direct.to_string(), repaired.to_string()]
    });
    writeln!(out, "\n{}", table(["FAULT", "DIRECT", "SWITCHBOARD"], counts))?;

    let short = |text: &str| match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", printable(&text[..end])),
        None => printable(text).into_owned(),
    };
    let faults = |card: &Judged| {
        card.faults.iter().map(|fault| fault.describe()).collect::<Vec<_>>().join("\n")
    };
    let pairs = report.direct.iter().zip(&report.repaired);
    let rows = pairs.filter(|(old, new)| !old.faults.is_empty() || !new.faults.is_empty()).map(
        |(old, new)| {
            let left = if new.faults.is_empty() { "repaired".into() } else { faults(new) };
            [short(&old.card.id), short(&old.card.title), faults(old), short(&new.card.title), left]
        },
    );
    Ok(writeln!(
        out,
        "\n{}\n",
        table(["CALL", "AGENT'S TITLE", "WRONG", "SHOWN AS", "RESULT"], rows)
    )?)
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}
