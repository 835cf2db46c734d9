//! Editors' settings, discovery and the registry.
