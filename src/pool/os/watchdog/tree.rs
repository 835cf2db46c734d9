//! Decides which processes are an agent's. No I/O.
//!
//! They are its process group and everything that descends from that. A program that detached
//! itself, such as tmux or a browser, is not. A command whose agent died under it is.

use std::collections::HashMap;

/// Every live process, by pid.
pub type Snapshot = HashMap<u32, Entry>;

#[derive(Clone, Copy)]
pub struct Entry {
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// Unix time. With the pid it identifies a process.
    pub started: u64,
}

/// A command starts soon after the agent last wrote. Seconds.
const COMMAND_DELAY: u64 = 60;

#[derive(Default)]
pub struct Tree {
    /// The agent's pid, which is also its group and session. Forgotten if it is reused.
    root: Option<u32>,
    members: HashMap<u32, Member>,
    /// The start of every process at the last look that found the agent alive.
    seen: HashMap<u32, u64>,
    /// Looks in a row that found no member.
    empty_looks: u8,
    /// When the agent last wrote, as Unix time.
    pub active: u64,
    /// From now on a member stays one, whatever becomes of its parent.
    pub ending: bool,
}

#[derive(Clone, Copy)]
struct Member {
    started: u64,
    /// It was started by the agent proper, so losing its parent is a crash and not a departure.
    held: bool,
}

impl Tree {
    /// `started` is unknown if the agent has already ended.
    pub fn plant(&mut self, root: u32, started: Option<u64>) {
        self.root = Some(root);
        self.members.extend(started.map(|started| (root, Member { started, held: true })));
    }

    /// The agent's pid, while it lives.
    pub fn agent(&self) -> Option<u32> {
        self.root.filter(|root| self.members.contains_key(root))
    }

    /// One empty look proves nothing: a process can fork and exit while the table is read.
    pub fn is_gone(&self) -> bool {
        self.empty_looks > 1
    }

    /// Each pid with its start.
    pub fn members(&self) -> impl Iterator<Item = (u32, u64)> {
        self.members.iter().map(|(pid, member)| (*pid, member.started))
    }

    /// `is_marked` tells whether a process inherited this agent's environment.
    pub fn update(&mut self, all: &Snapshot, mut is_marked: impl FnMut(u32) -> bool) {
        let mut before = std::mem::take(&mut self.members);
        before.retain(|pid, member| all.get(pid).is_some_and(|now| now.started == member.started));
        self.root = self.root.filter(|root| before.contains_key(root) || !all.contains_key(root));
        let crashed = self.root.is_none_or(|root| !before.contains_key(&root));
        self.ending |= crashed;

        let mut pending = Vec::new();
        for (&pid, process) in all {
            let kept = before.get(&pid).is_some_and(|member| member.held || self.ending);
            let cut_loose = crashed && self.was_cut_loose(pid, process, &mut is_marked);
            if kept || cut_loose || Some(process.group) == self.root {
                pending.push(pid);
            }
        }
        while let Some(pid) = pending.pop() {
            let Entry { parent, started, .. } = all[&pid];
            // Launchers and inner CLIs stay; the helper through which a daemon leaves does not.
            let of_agent = before.contains_key(&parent) && Some(all[&parent].group) == self.root;
            let held = of_agent || before.get(&pid).is_some_and(|member| member.held);
            if self.members.insert(pid, Member { started, held }).is_none() {
                pending.extend(
                    all.iter().filter(|(_, child)| child.parent == pid).map(|(pid, _)| pid),
                );
            }
        }
        self.empty_looks =
            if self.members.is_empty() { self.empty_looks.saturating_add(1) } else { 0 };
        if !crashed {
            self.seen = all.iter().map(|(pid, process)| (*pid, process.started)).collect();
        }
    }

    /// Whether this is a command that began after the last look, and so was never seen in the tree.
    fn was_cut_loose(
        &self,
        pid: u32,
        process: &Entry,
        is_marked: &mut impl FnMut(u32) -> bool,
    ) -> bool {
        if self.seen.get(&pid) == Some(&process.started) {
            return false;
        }
        // What tmux or a browser starts carries the marker too, but then so does its parent.
        Some(process.session) == self.root
            || process.session == pid
                && process.started <= self.active + COMMAND_DELAY
                && is_marked(pid)
                && !is_marked(process.parent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AGENT: [u32; 3] = [10, 2, 10];

    fn planted() -> Tree {
        let mut tree = Tree::default();
        tree.plant(10, Some(0));
        tree
    }

    /// Processes as pid, parent and session. Those from 10 to 99 are marked.
    fn snapshot(processes: &[[u32; 3]], started: u64) -> Snapshot {
        let entry = |&[pid, parent, session]: &[u32; 3]| {
            (pid, Entry { parent, group: session, session, started })
        };
        processes.iter().map(entry).collect()
    }

    fn look_at(tree: &mut Tree, all: &Snapshot) -> Vec<u32> {
        tree.update(all, |pid| (10..100).contains(&pid));
        let mut members: Vec<_> = tree.members().map(|(pid, _)| pid).collect();
        members.sort();
        members
    }

    fn look(tree: &mut Tree, processes: &[[u32; 3]]) -> Vec<u32> {
        look_at(tree, &snapshot(processes, 0))
    }

    #[test]
    fn descendants_belong_in_any_session_and_daemons_do_not() {
        let all = [AGENT, [11, 10, 11], [12, 11, 12], [13, 1, 10], [20, 1, 20], [100, 2, 100]];
        assert_eq!(look(&mut planted(), &all), [10, 11, 12, 13]);
    }

    #[test]
    fn a_daemon_that_was_seen_on_its_way_out_is_let_go() {
        let mut tree = planted();
        assert_eq!(look(&mut tree, &[AGENT, [11, 10, 10], [20, 11, 20]]), [10, 11, 20]);
        assert_eq!(look(&mut tree, &[AGENT, [20, 1, 20]]), [10]);
    }

    #[test]
    fn a_crash_gives_up_no_command_and_takes_no_daemon() {
        let mut tree = planted();
        look(&mut tree, &[AGENT, [100, 10, 100], [20, 1, 20]]);
        let (unseen, its_child, new_pane, stranger) =
            ([12, 1, 12], [101, 12, 12], [21, 20, 21], [102, 1, 102]);
        let all = [[100, 1, 100], [20, 1, 20], unseen, its_child, new_pane, stranger];
        assert_eq!(look(&mut tree, &all), [12, 100, 101]);
    }

    #[test]
    fn commands_stay_when_the_inner_process_dies() {
        let mut tree = planted();
        look(&mut tree, &[AGENT, [11, 10, 10]]);
        look(&mut tree, &[AGENT, [11, 10, 10], [12, 11, 12]]);
        assert_eq!(look(&mut tree, &[AGENT, [12, 1, 12]]), [10, 12]);
    }

    #[test]
    fn a_command_that_one_look_missed_is_found_by_the_next() {
        let mut tree = planted();
        look(&mut tree, &[]);
        assert!(!tree.is_gone());
        assert_eq!(look(&mut tree, &[[100, 1, 10]]), [100]);
    }

    #[test]
    fn a_reused_pid_brings_in_nobody() {
        let mut tree = planted();
        look(&mut tree, &[AGENT, [11, 10, 11]]);
        let later = snapshot(&[AGENT, [11, 1, 11], [12, 10, 10]], 1000);
        assert_eq!(look_at(&mut tree, &later), [0; 0]);
    }
}
