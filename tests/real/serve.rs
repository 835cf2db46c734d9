//! Sets the five real agents up in HOME and serves the scripted model, for `scripts/zed`.
//!
//! usage: scripted-model SWITCHBOARD WIRE
//!
//! Once ready, it writes Zed's `agent_servers` setting to `~/agent-servers.json`: each agent by
//! itself, and the switchboard. What they say to Zed is copied to the file WIRE.

pub mod stage;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stage::Stage;
use stage::agents::Agent;

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [switchboard, wire] = &args[..] else { panic!("usage: scripted-model SWITCHBOARD WIRE") };
    let stage = Stage::new(stage::isolated_home());

    let entry = |program: &str, args: &[&str], env: Value| {
        let tapped = [&["-c", r#""$@" | tee -a "$0""#, wire, program], args].concat();
        json!({"type": "custom", "command": "/bin/sh", "args": tapped, "env": env})
    };
    let mut servers = BTreeMap::from([("switchboard", entry(switchboard, &[], json!({})))]);
    for agent in Agent::ALL {
        let launch = stage.launch(agent);
        servers.insert(agent.name(), entry(&launch.command, &launch.args, json!(launch.env)));
    }
    stage::write(&stage.home.join("agent-servers.json"), &json!(servers).to_string());
    loop {
        std::thread::park();
    }
}
