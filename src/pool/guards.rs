//! What a process is being used for, for as long as each guard lives.

use std::ops::Deref;
use std::sync::Arc;

use super::{Listener, Process};

/// Keeps a process from being stopped as idle.
pub struct Hold(Arc<Process>);

impl Hold {
    pub fn new(process: Arc<Process>) -> Self {
        process.usage.lock().holds += 1;
        process.holds_changed.notify_one();
        process.usage_changed();
        Self(process)
    }
}

impl Deref for Hold {
    type Target = Arc<Process>;

    fn deref(&self) -> &Arc<Process> {
        &self.0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.usage.lock().holds -= 1;
        self.holds_changed.notify_one();
        self.usage_changed();
    }
}

/// A turn, a login or a session being prepared: the process is not restarted under it.
pub struct Work(Arc<Process>);

impl Work {
    pub fn new(process: &Arc<Process>) -> Self {
        process.usage.lock().work += 1;
        process.usage_changed();
        Self(process.clone())
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.0.usage.lock().work -= 1;
        self.0.usage_changed();
    }
}

/// While it lives, messages for sessions that have no name yet are kept for `listener`.
pub struct Opening(Arc<Process>, Arc<dyn Listener>);

impl Opening {
    pub fn new(process: &Arc<Process>, listener: Arc<dyn Listener>) -> Self {
        process.usage.lock().opening.push(listener.clone());
        Self(process.clone(), listener)
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        let mut usage = self.0.usage.lock();
        usage.opening.retain(|listener| !Arc::ptr_eq(listener, &self.1));
        if usage.opening.is_empty() {
            (usage.early, usage.early_bytes) = (Vec::new(), 0);
        }
    }
}
