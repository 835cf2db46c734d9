//! Sets the five real agents up in HOME and serves the scripted model, for `scripts/zed`.
//!
//! usage: scripted-model SWITCHBOARD WIRE
//!
//! Once ready, it writes Zed's `agent_servers` setting to `~/agent-servers.json`: each agent by
//! itself, and the switchboard. What they say to Zed is copied to the file WIRE.
//! Each line of input, `AGENT 401|429|500|quota`, says how the model answers that agent from then on.

pub mod stage;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stage::Stage;
use stage::agents::Agent;
use stage::model::Outage;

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
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let (name, answer) = line.split_once(' ').expect("an agent and an answer");
        let agent = Agent::ALL.into_iter().find(|agent| agent.name() == name).expect("an agent");
        match answer {
            "401" => stage.model.fail(agent, Outage::BadKey),
            "429" => stage.model.fail(agent, Outage::RateLimit),
            "500" => stage.model.fail(agent, Outage::ServerError),
            "quota" => stage.model.fail(agent, Outage::Quota),
            _ => panic!("no such answer: {answer}"),
        }
    }
}
