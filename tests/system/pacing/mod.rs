//! Commands that take turns for memory.
