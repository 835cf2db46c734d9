//! The ACP registry: its list of agents, and installing them.

mod archive;
mod download;
pub mod packages;
pub mod store;

use std::env::consts::{ARCH, OS};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::files;

pub const OFFICIAL: &str = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json";

pub struct Registry {
    pub agents: Vec<Listing>,
}

#[derive(Debug, Deserialize)]
pub struct Listing {
    pub id: String,
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
    pub license: Option<String>,
    distribution: Distributions,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Distributions {
    binary: IndexMap<String, Binary>,
    npx: Option<Package>,
    uvx: Option<Package>,
}

#[derive(Clone, Copy)]
pub enum Distribution<'a> {
    Binary(&'a Binary),
    Npm(&'a Package),
    Uv(&'a Package),
}

#[derive(Debug, Deserialize)]
pub struct Binary {
    archive: String,
    sha256: Option<String>,
    pub cmd: String,
    #[serde(flatten)]
    defaults: Defaults,
}

#[derive(Debug, Deserialize)]
pub struct Package {
    pub package: String,
    #[serde(flatten)]
    defaults: Defaults,
}

/// The arguments and variables that the registry says to start an agent with.
#[derive(Clone, Debug, Default, Deserialize, serde::Serialize)]
#[serde(default)]
pub struct Defaults {
    pub args: Vec<String>,
    pub env: IndexMap<String, String>,
}

impl Registry {
    /// Reads the registry at a URL or in a file. If a URL fails, the result is the copy kept
    /// in `cache`, along with the failure.
    pub fn load(
        address: &str,
        cache: &Path,
        timeout: Duration,
    ) -> Result<(Self, Option<anyhow::Error>)> {
        if !address.contains("://") {
            return Ok((Self::read(&files::absolute(Path::new(address))?)?, None));
        }
        let copy = cache.join(format!("registry-{}.json", crate::digest::short(address, 6)));
        let fetch = || {
            let text = download::text(address, timeout)?;
            let registry = Self::parse(&text).context("its answer is not an ACP registry")?;
            anyhow::Ok((registry, text))
        };
        match fetch().with_context(|| format!("cannot read {}", download::public(address))) {
            Ok((registry, text)) => {
                // Without a copy, only working offline is lost.
                let _ = files::write(&copy, &text);
                Ok((registry, None))
            }
            Err(failure) => match Self::read(&copy) {
                Ok(registry) => Ok((registry, Some(failure))),
                Err(_) => Err(failure),
            },
        }
    }

    pub fn read(file: &Path) -> Result<Self> {
        let text = files::read(file)?.with_context(|| format!("no file {}", file.display()))?;
        Self::parse(&text).with_context(|| format!("{} is not an ACP registry", file.display()))
    }

    /// One malformed listing costs only itself.
    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Index {
            agents: Vec<Value>,
        }
        let Index { agents } = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let agents = agents.into_iter().filter_map(|agent| Listing::deserialize(agent).ok());
        Ok(Self { agents: agents.filter(Listing::names_are_safe).collect() })
    }

    /// The agents that mention every word.
    pub fn search(&self, words: &[String]) -> Vec<&Listing> {
        let matches = |agent: &&Listing| {
            let text = format!("{} {} {}", agent.id, agent.name, agent.description).to_lowercase();
            words.iter().all(|word| text.contains(&word.to_lowercase()))
        };
        self.agents.iter().filter(matches).collect()
    }

    /// The agent with this id, or the one that a config would call so: `claude` for `claude-acp`.
    pub fn get(&self, id: &str) -> Result<&Listing> {
        let exact = self.agents.iter().find(|agent| agent.id.eq_ignore_ascii_case(id));
        let named = || self.agents.iter().find(|agent| super::agent_name(&agent.id) == id);
        if let Some(agent) = exact.or_else(named) {
            return Ok(agent);
        }
        let near: Vec<_> = self.search(&[id.to_owned()]).iter().map(|a| a.id.as_str()).collect();
        if near.is_empty() {
            bail!("the registry has no agent `{id}`; `acp-switchboard agents search` lists them");
        }
        bail!("the registry has no agent `{id}`; did you mean {}?", near.join(" or "))
    }
}

impl Listing {
    /// The ways to install it on this machine, those that need least first.
    pub fn distributions(&self) -> impl Iterator<Item = Distribution<'_>> {
        let Distributions { binary, npx, uvx } = &self.distribution;
        let binary = binary.get(&platform()).map(Distribution::Binary);
        [binary, npx.as_ref().map(Distribution::Npm), uvx.as_ref().map(Distribution::Uv)]
            .into_iter()
            .flatten()
    }

    /// The id and the version become folder names and arguments.
    fn names_are_safe(&self) -> bool {
        [&self.id, &self.version].iter().all(|name| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c))
        })
    }
}

impl<'a> Distribution<'a> {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Binary(_) => "binary",
            Self::Npm(_) => "npm",
            Self::Uv(_) => "uv",
        }
    }

    pub fn defaults(self) -> &'a Defaults {
        match self {
            Self::Binary(binary) => &binary.defaults,
            Self::Npm(package) | Self::Uv(package) => &package.defaults,
        }
    }
}

/// This machine, as the registry names it.
fn platform() -> String {
    format!("{}-{ARCH}", if OS == "macos" { "darwin" } else { OS })
}
