//! The agents installed on this machine, one folder for each version: `ID/VERSION`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Defaults, Distribution, Listing, packages, platform};
use crate::private;
use crate::setup::{discover, files};

/// Written last, so a folder without it is an install that did not finish.
const RECORD: &str = "acp-switchboard.json";

pub struct Store<'a> {
    root: &'a Path,
}

#[derive(Deserialize, Serialize)]
pub struct Installed {
    pub id: String,
    pub version: String,
    pub command: PathBuf,
    pub defaults: Defaults,
    /// The config files that were pointed at it. It is kept while one still is.
    configs: BTreeSet<PathBuf>,
}

impl<'a> Store<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root }
    }

    /// Keeps other `agents` commands out of the store and the config until it is dropped.
    pub fn lock(&self) -> Result<File> {
        let lock = || {
            fs::create_dir_all(self.root)?;
            let file = File::create(self.root.join(".lock"))?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| format!("cannot lock {}", self.root.display()))
    }

    /// The installed agent that `command` belongs to.
    pub fn owner(&self, command: &str) -> Option<Installed> {
        let mut parts = Path::new(command).strip_prefix(self.root).ok()?.iter();
        record(&self.root.join(parts.next()?).join(parts.next()?))
    }

    /// Installs the listed version for `config` to use, unless it is here already.
    pub fn install(
        &self,
        listing: &Listing,
        distribution: Distribution,
        config: &Path,
        timeout: Duration,
    ) -> Result<Installed> {
        let folder = self.root.join(&listing.id).join(&listing.version);
        let mut installed = match record(&folder).filter(|found| found.command.is_file()) {
            Some(installed) => installed,
            None => {
                let configs = record(&folder).map(|damaged| damaged.configs).unwrap_or_default();
                let command = fetch(listing, distribution, &folder, timeout).inspect_err(|_| {
                    let _ = self.delete(&folder);
                })?;
                let (id, version) = (listing.id.clone(), listing.version.clone());
                let defaults = distribution.defaults().clone();
                Installed { id, version, command, defaults, configs }
            }
        };
        installed.configs.insert(config.to_owned());
        files::write(&folder.join(RECORD), &serde_json::to_string_pretty(&installed)?)?;
        Ok(installed)
    }

    /// Deletes the versions of `id` that no config uses, other than those in `spare`.
    pub fn prune(&self, id: &str, spare: &[&str]) -> Result<()> {
        for folder in files::children(&self.root.join(id)) {
            let keep = record(&folder)
                .is_some_and(|found| spare.contains(&found.version.as_str()) || found.in_use());
            if !keep && folder.is_dir() {
                self.delete(&folder)?;
            }
        }
        Ok(())
    }

    fn delete(&self, folder: &Path) -> Result<()> {
        fs::remove_dir_all(folder)
            .with_context(|| format!("cannot delete {}", folder.display()))?;
        // This fails, as it should, while another version is there.
        let _ = folder.parent().map(fs::remove_dir);
        Ok(())
    }
}

impl Installed {
    /// Any mention counts, however the path is spelled, and so does a config that cannot be read.
    fn in_use(&self) -> bool {
        let place = format!("/{}/{}/", self.id, self.version);
        self.configs.iter().any(|config| match files::read(config) {
            Ok(text) => text
                .is_some_and(|text| text.replace(r"\\", "/").replace('\\', "/").contains(&place)),
            Err(_) => true,
        })
    }
}

/// The first way to install it for which this machine has the tools, else the first at all.
pub fn choose(listing: &Listing) -> Result<Distribution<'_>> {
    let ready = |distribution: &Distribution| match distribution {
        Distribution::Binary(_) => true,
        packaged => discover::program(packaged.kind()).is_some(),
    };
    (listing.distributions().find(ready).or_else(|| listing.distributions().next()))
        .with_context(|| format!("{} has no build for {}", listing.id, platform()))
}

/// Installs in place, since a Python environment cannot be moved.
fn fetch(
    listing: &Listing,
    distribution: Distribution,
    folder: &Path,
    timeout: Duration,
) -> Result<PathBuf> {
    // A level below the record, so that no archive can supply one.
    let content = folder.join("files");
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    // Archives keep their modes, whatever the umask, and some make their programs world-writable.
    private::create_folder(&content)?;
    match distribution {
        Distribution::Binary(binary) => binary.install(&content, timeout),
        Distribution::Npm(npm) => packages::install_npm(&npm.package, &listing.version, &content),
        Distribution::Uv(uv) => packages::install_uv(&uv.package, &listing.version, &content),
    }
}

fn record(folder: &Path) -> Option<Installed> {
    serde_json::from_str(&files::read(&folder.join(RECORD)).ok()??).ok()
}
