//! `agents`: list, find, install, update and remove agents.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use proxy_config::{Config, ConfigSource, Paths};

use super::table::table;
use crate::escape::escaped;
use crate::setup::config_file::ConfigFile;
use crate::setup::registry::store::{self, Installed, Store};
use crate::setup::registry::{Distribution, Listing, OFFICIAL, Registry};
use crate::setup::{agent_name, discover, files, starter};
use crate::transcript::text::headline;

const ABOUT_CHARS: usize = 60;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  acp-switchboard agents search google
  acp-switchboard agents add gemini
  acp-switchboard agents add claude-acp --name work
  acp-switchboard agents update
  acp-switchboard agents remove work")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    source: Source,
}

#[derive(clap::Args)]
struct Source {
    /// Read this registry instead of the official one
    #[arg(long, global = true, value_name = "URL|FILE")]
    #[arg(env = "ACP_SWITCHBOARD_REGISTRY", hide_env_values = true)]
    registry: Option<String>,
    /// Give up on a server that is silent for this long
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the agents in the config
    List,
    /// List the registry's agents, or those that mention every word
    Search { words: Vec<String> },
    /// Install an agent from the registry, and add it to the config
    Add {
        /// Its id in the registry
        id: String,
        /// Its name in the config
        #[arg(long)]
        name: Option<String>,
    },
    /// Move agents that were added from the registry to its current versions
    Update {
        /// Their names in the config; by default, all
        names: Vec<String>,
    },
    /// Remove an agent from the config, and delete its files if `add` installed them
    Remove { name: String },
}

struct Agents<'a> {
    paths: &'a Paths,
    config: PathBuf,
    store: Store<'a>,
    source: Source,
}

pub fn run(Args { action, source }: Args, globals: &super::Globals) -> Result<ExitCode> {
    let paths = &Paths::from_env()?;
    let config = globals.config_path()?;
    let agents = Agents { paths, config, store: Store::new(&paths.agents), source };
    match action {
        Action::List => agents.list(globals.config_source()?),
        Action::Search { words } => agents.search(&words),
        Action::Add { id, name } => agents.add(&id, name),
        Action::Update { names } => agents.update(names),
        Action::Remove { name } => agents.remove(&name),
    }?;
    Ok(ExitCode::SUCCESS)
}

impl Agents<'_> {
    fn list(&self, source: ConfigSource) -> Result<()> {
        let config = super::working_config(source)?;
        let rows = config.agents.values().map(|agent| {
            let from = self.store.owner(&agent.command);
            let from = from.map_or("-".to_owned(), |from| format!("{} {}", from.id, from.version));
            [agent.name.clone(), from, agent.command.clone()]
        });
        print_table(["NAME", "FROM THE REGISTRY", "COMMAND"], rows)
    }

    fn search(&self, words: &[String]) -> Result<()> {
        let registry = self.registry()?;
        let found = registry.search(words);
        ensure!(!found.is_empty(), "no agent in the registry matches `{}`", words.join(" "));
        let rows = found.into_iter().map(|agent| {
            let kind = store::choose(agent).map_or("not for this system", Distribution::kind);
            let about = headline(&format!("{}: {}", agent.name, agent.description), ABOUT_CHARS);
            [agent.id.clone(), agent.version.clone(), kind.to_owned(), about]
        });
        print_table(["ID", "VERSION", "INSTALLS AS", "ABOUT"], rows)
    }

    fn add(&self, id: &str, name: Option<String>) -> Result<()> {
        let registry = self.registry()?;
        let listing = registry.get(id)?;
        let name = name.unwrap_or_else(|| agent_name(&listing.id));
        let alone = format!("agents.{}.command = 'agent'", toml_edit::Key::new(&name));
        if Config::parse(&alone, &self.config).is_err() {
            bail!("{name:?} cannot name an agent; try `--name {}`", agent_name(&name));
        }
        let _lock = self.store.lock()?;
        let config = ConfigFile::open(&self.config)?;
        let old = self.installed(&config, &name).filter(|old| old.id == listing.id);
        // Zed deletes the versions that it has replaced, so a path can have nothing behind it.
        let gone = |command: &Path| command.is_absolute() && !command.exists();
        if old.is_none() && config.command(&name).is_some_and(|command| !gone(Path::new(command))) {
            bail!(
                "the config's `{name}` already has a command; choose another name with `--name`, \
                 or run `acp-switchboard agents remove {name}` first"
            );
        }
        self.install(listing, &name, old.as_ref())?;
        let mut out = anstream::stdout();
        writeln!(
            out,
            "Added {name} ({} {}) to {}",
            listing.id,
            listing.version,
            self.config.display()
        )?;
        Ok(writeln!(out, "Next: `acp-switchboard doctor {name}` checks it and its login.")?)
    }

    fn update(&self, mut names: Vec<String>) -> Result<()> {
        let _lock = self.store.lock()?;
        let config = ConfigFile::open(&self.config)?;
        if names.is_empty() {
            names = config.names();
            names.retain(|name| self.installed(&config, name).is_some());
        }
        if names.is_empty() {
            return Ok(writeln!(anstream::stdout(), "No agent was added from the registry")?);
        }
        let registry = self.registry()?;
        let update = |name: &str| {
            let old = self.installed(&config, name).context("`agents add` did not install it")?;
            let listing = registry.get(&old.id)?;
            if listing.version == old.version && old.command.is_file() {
                return Ok(format!("{name} is up to date at {}", old.version));
            }
            self.install(listing, name, Some(&old))?;
            anyhow::Ok(format!("Updated {name} from {} to {}", old.version, listing.version))
        };
        // One failure does not hold up the others.
        let outcomes: Vec<_> = names.iter().map(|name| (name, update(name))).collect();
        let mut failures = Vec::new();
        for (name, outcome) in outcomes {
            match outcome {
                Ok(line) => writeln!(anstream::stdout(), "{line}")?,
                Err(error) => failures.push(format!("{name} was not updated: {error:#}")),
            }
        }
        ensure!(failures.is_empty(), failures.join("\n"));
        Ok(())
    }

    fn remove(&self, name: &str) -> Result<()> {
        let _lock = self.store.lock()?;
        let mut config = ConfigFile::open(&self.config)?;
        let installed = self.installed(&config, name);
        config.remove(name)?;
        config.save()?;
        if let Some(installed) = installed {
            self.store.prune(&installed.id, &[])?;
        }
        let mut out = anstream::stdout();
        writeln!(out, "Removed {name} from {}", self.config.display())?;
        if config.names().is_empty() {
            writeln!(
                out,
                "The config now names no agent, so the known ones that are installed are used"
            )?;
        }
        Ok(())
    }

    fn install(&self, listing: &Listing, name: &str, old: Option<&Installed>) -> Result<()> {
        let Listing { id, version, license, .. } = listing;
        let distribution = store::choose(listing)?;
        let kind = match distribution {
            Distribution::Binary(binary) if !binary.has_checksum() => "binary with no checksum",
            other => other.kind(),
        };
        let license = escaped(license.as_deref().unwrap_or("not given"));
        writeln!(anstream::stderr(), "Installing {id} {version} ({kind}; licence: {license})")?;
        let new = (self.store.install(listing, distribution, &self.config, self.timeout()))
            .with_context(|| format!("cannot install {id} {version}"))?;

        // Read only now: the user may have edited it during the download.
        let mut config = match files::read(&self.config)? {
            Some(text) => ConfigFile::parse(&self.config, text)?,
            None => {
                let text = starter::starter(&discover::known(), &self.config).text;
                ConfigFile::parse(&self.config, text)?
            }
        };
        // A config with no agents means the installed ones, and one more must not hide them.
        if config.names().is_empty() {
            discover::known().iter().try_for_each(|found| config.agent(&found.name).map(drop))?;
        }
        config.point_at(name, &new, old)?;
        config.save()?;
        // Open threads still run the version before, and load its files as they go.
        self.store.prune(id, &[version, old.map_or(version, |old| &old.version)])
    }

    fn installed(&self, config: &ConfigFile, name: &str) -> Option<Installed> {
        self.store.owner(config.command(name)?)
    }

    fn registry(&self) -> Result<Registry> {
        let address = self.source.registry.as_deref().filter(|address| !address.is_empty());
        let (registry, failure) =
            Registry::load(address.unwrap_or(OFFICIAL), &self.paths.cache, self.timeout())?;
        if let Some(failure) = failure {
            writeln!(anstream::stderr(), "warning: {failure:#}; using the copy from last time")?;
        }
        Ok(registry)
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.source.timeout.into())
    }
}

fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let rows = rows.map(|row| row.map(|cell| escaped(&cell).into_owned()));
    Ok(writeln!(anstream::stdout(), "{}", table(header, rows))?)
}
