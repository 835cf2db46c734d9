//! Tool calls from the agent's message to the editor's card, and recordings of them.

mod cli;
mod content;
mod editors;
mod headings;
mod lifecycle;
mod properties;
mod real_agents;
mod replay;
mod rig;
