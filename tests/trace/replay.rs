//! Recording, and playing a recording back.

use acp_switchboard::recorder::{Peer, Recorder, Side};
use acp_switchboard::secrets::Secrets;
use acp_switchboard::trace::{Line, Recording, SideEffects, replay};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};

use crate::real_agents::path;

struct Client {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    /// The agent's requests and notifications.
    heard: Vec<Value>,
    cancels: bool,
}

impl Client {
    async fn send(&mut self, message: Value) {
        self.input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": method, "method": method, "params": params })).await;
        loop {
            let message: Value =
                serde_json::from_str(&self.output.next_line().await.unwrap().unwrap()).unwrap();
            match (message.get("method"), message.get("id")) {
                (None, _) => {
                    assert_eq!(message["id"], method);
                    return message;
                }
                (_, Some(_)) if self.cancels => {
                    self.send(json!({ "method": "session/cancel", "params": params })).await
                }
                (_, Some(id)) => self.send(json!({ "id": id, "result": {} })).await,
                _ => {}
            }
            self.heard.push(message);
        }
    }

    fn count(&self, method: &str) -> usize {
        self.heard.iter().filter(|message| message["method"] == method).count()
    }
}

fn lines(recording: &Recording, agent: Option<&str>) -> Vec<Line> {
    recording.lines(agent).unwrap().map(Result::unwrap).collect()
}

async fn play(effects: SideEffects, test: impl AsyncFnOnce(Client)) {
    let recording = Recording::read(&path("opencode-tools")).unwrap();
    let lines = lines(&recording, None);
    let ((input, agent_input), (output, agent_output)) =
        (tokio::io::duplex(256), tokio::io::duplex(256));
    let client =
        Client { input, output: BufReader::new(output).lines(), heard: Vec::new(), cancels: false };
    tokio::join!(replay(&lines, effects, agent_input, agent_output), test(client)).0.unwrap();
}

#[tokio::test]
async fn a_replay_answers_with_the_clients_ids_and_writes_no_file_unless_told_to() {
    for (effects, writes) in [(SideEffects::Skip, 0), (SideEffects::Repeat, 3)] {
        play(effects, async |mut client| {
            assert_eq!(
                client.call("initialize", json!({})).await["result"]["agentInfo"]["name"],
                "OpenCode"
            );
            let turn = client.call("session/prompt", json!({ "sessionId": "mine" })).await;
            assert_eq!(turn["result"]["stopReason"], "end_turn");
            assert!(client.heard.iter().all(|message| message["params"]["sessionId"] == "mine"));
            assert_eq!(
                (client.count("session/request_permission"), client.count("fs/write_text_file")),
                (5, writes)
            );
        })
        .await;
    }
}

#[tokio::test]
async fn a_replay_can_be_cancelled_and_answers_what_the_recording_lacks() {
    play(SideEffects::Skip, async |mut client| {
        let first = client.call("session/new", json!({})).await["result"].clone();
        assert_ne!(
            client.call("session/new", json!({})).await["result"]["sessionId"],
            first["sessionId"]
        );
        client.cancels = true;
        assert_eq!(
            client.call("session/prompt", first.clone()).await["result"]["stopReason"],
            "cancelled"
        );
        assert_eq!(client.call("session/prompt", first.clone()).await["error"]["code"], -32603);
        assert_eq!(client.call("session/fork", first).await["error"]["code"], -32601);
    })
    .await;
}

#[test]
fn a_recording_is_private_has_no_secrets_and_survives_a_torn_line() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("bug.jsonl");
    std::fs::write(&file, r#"{"t_ms":0,"from":"cli"#).unwrap();
    let recorder = Recorder::create(&file, Secrets::default()).unwrap();
    let server =
        json!({ "name": "db", "env": [{ "name": "DB_TOKEN", "value": "hunter2-hunter2" }] });
    let request = json!({ "id": 1, "method": "session/new", "params": { "mcpServers": [server] } })
        .to_string();
    recorder.tap(Peer::Editor).received(&request);
    let agent = recorder.tap(Peer::Agent { name: "local".into(), process: 7 });
    agent.sent(&request);
    agent.received("bad token hunter2-hunter2");
    agent.received(r#"{"id":1,"result":{}}"#);

    let written = std::fs::read_to_string(&file).unwrap();
    assert!(written.contains("bad token") && !written.contains("hunter2"), "{written}");
    let recording = Recording::read(&file).unwrap();
    let sides = |agent| lines(&recording, agent).iter().map(|line| line.from).collect::<Vec<_>>();
    assert_eq!(
        (sides(None), sides(Some("local"))),
        (vec![Side::Client], vec![Side::Client, Side::Agent])
    );
    assert_eq!(recording.torn_lines, [1]);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
}
