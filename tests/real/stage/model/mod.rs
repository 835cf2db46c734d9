//! A scripted model behind the Anthropic, OpenAI Responses, OpenAI chat and Gemini APIs.
//!
//! Each agent has a base URL of its own, so the model knows who asks, and can fail for one alone.

mod api;
mod outage;
mod request;
pub mod script;
mod tools;

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::agents::Agent;
use api::{Api, Reply};
pub use outage::Outage;
pub use request::Request;

type Response = hyper::Response<Full<Bytes>>;

pub struct Model {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

struct State {
    project: PathBuf,
    log: File,
    /// Requests that are part of a conversation, as opposed to titles and other side requests.
    turns: Vec<(Agent, Request)>,
    outages: HashMap<Agent, Outage>,
    replies: usize,
}

impl Model {
    /// Serves on a free loopback port until the process ends, and logs each request to `log`.
    pub fn start(project: &Path, log: &Path) -> Self {
        super::write(log, "");
        let state = Arc::new(Mutex::new(State {
            project: project.to_owned(),
            log: File::create(log).unwrap(),
            turns: Vec::new(),
            outages: HashMap::new(),
            replies: 0,
        }));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let model = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        std::thread::spawn(move || {
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                loop {
                    let (stream, _) = listener.accept().await.unwrap();
                    let state = state.clone();
                    let service = service_fn(move |request| serve(state.clone(), request));
                    tokio::spawn(
                        http1::Builder::new().serve_connection(TokioIo::new(stream), service),
                    );
                }
            })
        });
        model
    }

    pub fn url(&self, agent: Agent) -> String {
        format!("http://{}/{}", self.address, agent.name())
    }

    /// From now on, every request from `agent` fails this way.
    pub fn fail(&self, agent: Agent, outage: Outage) {
        self.state.lock().outages.insert(agent, outage);
    }

    /// The first request in which `text` reached the model from `agent`.
    pub fn first_heard(&self, agent: Agent, text: &str) -> Option<Request> {
        let state = self.state.lock();
        let mut turns = state.turns.iter();
        turns
            .find(|(from, request)| *from == agent && request.body.contains(text))
            .map(|(_, request)| request.clone())
    }
}

async fn serve(
    state: Arc<Mutex<State>>,
    request: hyper::Request<Incoming>,
) -> hyper::Result<Response> {
    let path = request.uri().path().to_owned();
    let body = request.into_body().collect().await?.to_bytes();
    Ok(state.lock().answer(&path, &serde_json::from_slice(&body).unwrap_or_default()))
}

impl State {
    fn answer(&mut self, path: &str, body: &Value) -> Response {
        let line = format!("{}\n", json!({"path": path, "body": body}));
        self.log.write_all(line.as_bytes()).unwrap();
        let agent =
            Agent::ALL.into_iter().find(|agent| path.split('/').nth(1) == Some(agent.name()));
        let (Some(agent), Some(api)) = (agent, Api::of(path)) else {
            return respond(404, "application/json", json!({"error": {"message": "not scripted"}}));
        };

        let request = Request::read(body);
        let reply = if request.is_turn {
            let reply = script::next(&request).into_reply(agent, &self.project, &request);
            self.turns.push((agent, request));
            reply
        } else {
            Reply::Text(api::TITLE)
        };
        if let Some(outage) = self.outages.get(&agent) {
            let (status, error) = outage.response(api);
            return respond(status, "application/json", error);
        }
        self.replies += 1;
        if body["stream"] == true || path.ends_with("streamGenerateContent") {
            respond(200, "text/event-stream", api.stream(self.replies, &body["model"], &reply))
        } else {
            respond(200, "application/json", api.side_reply(&body["model"]))
        }
    }
}

fn respond(status: u16, content_type: &str, body: impl ToString) -> Response {
    hyper::Response::builder()
        .status(status)
        .header("content-type", content_type)
        // For the agents that have no setting to turn retries off.
        .header("retry-after-ms", "1")
        .body(body.to_string().into())
        .unwrap()
}
