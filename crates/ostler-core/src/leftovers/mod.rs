//! What agents left before ostler, or outside it.
