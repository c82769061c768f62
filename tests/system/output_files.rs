//! output_files
