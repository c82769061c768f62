//! found_leftovers
