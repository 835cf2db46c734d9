//! What an agent does for a prompt. The editor works it out too, to know what must arrive.

use std::hash::{DefaultHasher, Hash, Hasher};

pub enum Step {
    Say(String),
    /// A command with streamed output.
    Run(String),
    /// An edit that needs permission.
    Edit(String),
}

/// Each prompt is one word, unique in the run.
pub fn steps(agent: &str, prompt: &str) -> Vec<Step> {
    let mut hasher = DefaultHasher::new();
    prompt.hash(&mut hasher);
    let mut random = fastrand::Rng::with_seed(hasher.finish());
    let step = |place| {
        let name = format!("{agent}-{prompt}-{place}");
        match random.u8(..20) {
            0 => Step::Run(name),
            1 => Step::Edit(name),
            _ => Step::Say(format!("{name} é{}\n", "…".repeat(random.usize(..40)))),
        }
    };
    (0..20).map(step).collect()
}

/// The text in order, with each tool call where it starts and where it completes.
pub fn story(steps: &[Step]) -> String {
    let told = steps.iter().map(|step| match step {
        Step::Say(words) => words.clone(),
        Step::Run(title) | Step::Edit(title) => format!("[{title}][completed]"),
    });
    told.collect()
}
