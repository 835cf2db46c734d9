//! A script's step as a call to one agent's own tools.

use std::path::Path;

use serde_json::{Value, json};

use super::api::Reply;
use super::script::{PROPOSAL, Step};
use super::{Agent, Request};

impl Step {
    pub(super) fn into_reply(self, agent: Agent, project: &Path, request: &Request) -> Reply {
        use Agent::{Claude, Codex, Gemini, OpenCode, Qwen};

        let [read, create, edit, run] = match agent {
            Claude => ["Read", "Write", "Edit", "Bash"],
            Codex => ["exec_command", "apply_patch", "apply_patch", "exec_command"],
            Gemini => ["read_file", "write_file", "replace", "run_shell_command"],
            OpenCode => ["read", "write", "edit", "bash"],
            Qwen => ["read_file", "write_file", "edit", "run_shell_command"],
        };
        let [path_key, old_key, new_key] = match agent {
            OpenCode => ["filePath", "oldString", "newString"],
            _ => ["file_path", "old_string", "new_string"],
        };
        let (tool, input) = match (self, agent) {
            (Self::Say(text), _) => return Reply::Text(text),
            (Self::WritePlan, _) => {
                (create, json!({path_key: plan_file(request), "content": PROPOSAL}))
            }
            (Self::ProposePlan, _) => ("ExitPlanMode", json!({})),
            (Self::Read { file }, Codex) => (read, json!({"cmd": format!("cat {file}")})),
            (Self::Read { file }, _) => (read, json!({path_key: project.join(file)})),
            (Self::Create { file, line }, Codex) => {
                (create, patch(&format!("Add File: {file}\n+{line}")))
            }
            (Self::Create { file, line }, _) => {
                (create, json!({path_key: project.join(file), "content": format!("{line}\n")}))
            }
            (Self::Edit { file, old, new }, Codex) => {
                (edit, patch(&format!("Update File: {file}\n@@\n-{old}\n+{new}")))
            }
            (Self::Edit { file, old, new }, _) => {
                let mut input = json!({path_key: project.join(file), old_key: old, new_key: new});
                if agent == Gemini {
                    input["instruction"] = "Fix the typo".into();
                }
                (edit, input)
            }
            (Self::Run { command }, Codex) => {
                (run, json!({"cmd": command, "yield_time_ms": 30_000}))
            }
            (Self::Run { command }, _) => {
                (run, json!({"command": command, "description": "Run the script"}))
            }
        };
        match agent {
            // Codex offers one tool, which runs JavaScript that calls the others.
            Codex => Reply::Call {
                tool: "exec",
                input: format!("text(await tools.{tool}({input}));").into(),
            },
            _ => Reply::Call { tool, input },
        }
    }
}

/// Where Claude has told the model to write its plan.
fn plan_file(request: &Request) -> Option<&str> {
    request.body.split(' ').find(|word| word.contains("/.claude/plans/"))
}

fn patch(change: &str) -> Value {
    format!("*** Begin Patch\n*** {change}\n*** End Patch\n").into()
}
