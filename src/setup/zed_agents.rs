//! The agents that Zed has downloaded for itself.

use std::env;
use std::path::{Path, PathBuf};

use proxy_config::known_agents;

use super::discover::{Found, program};
use super::editors::{Server, ZedFolders};
use super::registry::{Defaults, Distribution, Listing, Registry, packages};
use super::{agent_name, files};

/// Newest first. A name may come twice.
pub fn installed() -> Vec<Found> {
    let Ok(ZedFolders { data, .. }) = ZedFolders::find() else { return Vec::new() };
    let root = data.join("external_agents");
    let registry = root.join("registry");
    // Zed's settings hold no command. Its copy of the registry does.
    let listings = Registry::read(&registry.join("registry.json")).map(|r| r.agents);
    let listed = listings.iter().flatten().filter_map(|listing| {
        let (command, defaults) = listed_command(listing, &registry)?;
        Some((agent_name(&listing.id), command, defaults.clone()))
    });
    // Before it had the registry, Zed kept its built-in agents in `NAME/VERSION`.
    let folders = [root.clone(), registry.clone()].map(|folder| files::children(&folder)).concat();
    let folders: Vec<_> = folders.iter().flat_map(|folder| files::children(folder)).collect();
    let places: Vec<_> =
        folders.into_iter().flat_map(|f| [f.join("node_modules/.bin"), f]).collect();
    let known = known_agents().into_iter().filter_map(|agent| {
        let command = which::which_in(agent.command, env::join_paths(&places).ok(), &root).ok()?;
        Some((agent.name.to_owned(), command, Defaults { args: agent.args, ..Defaults::default() }))
    });
    let found = listed.chain(known).filter_map(|(name, command, Defaults { args, env })| {
        let is_script = command.iter().any(|part| part == "node_modules");
        Some(Found {
            name,
            server: Server { command: Some(files::to_text(&command).ok()?), args, env },
            origin: "installed by Zed".to_owned(),
            needs_folder: if is_script { zeds_node(&data) } else { None },
        })
    });
    found.collect()
}

fn listed_command<'a>(listing: &'a Listing, registry: &Path) -> Option<(PathBuf, &'a Defaults)> {
    listing.distributions().find_map(|distribution| {
        let command = match distribution {
            Distribution::Binary(binary) => files::children(&registry.join(&listing.id))
                .iter()
                .find_map(|version| binary.command_in(version).ok().filter(|c| c.is_file())),
            Distribution::Npm(package) => {
                let folder = registry.join("npx").join(&listing.id);
                packages::npm_command(&package.package, &folder).ok()
            }
            Distribution::Uv(_) => None,
        };
        Some((command?, distribution.defaults()))
    })
}

/// Where the user has no Node.js, Zed runs its agents with one that it downloaded.
fn zeds_node(data: &Path) -> Option<PathBuf> {
    if program("node").is_some() {
        return None;
    }
    let versions = files::children(&data.join("node"));
    let places = env::join_paths(versions.into_iter().flat_map(|v| [v.join("bin"), v])).ok();
    which::which_in("node", places, data).ok()?.parent().map(Path::to_owned)
}
