//! Fits updates to what one editor can parse and show.
