//! What `resource_guard` answers.

use serde_json::{Value, json};

use crate::protocol::view::Pressure;

pub fn document(pressure: &Pressure) -> Value {
    let mebibytes = |bytes: u64| (bytes as f64 / f64::from(1 << 20) * 10.0).round() / 10.0;
    let available_share = pressure.available_bytes as f64 / pressure.total_bytes as f64;
    json!({
        "grade": pressure.grade,
        "rawGrade": pressure.raw_grade,
        "summary": pressure.summary,
        "totalMb": mebibytes(pressure.total_bytes),
        "availPhysMb": mebibytes(pressure.available_bytes),
        "availCommitMb": pressure.commit_available_bytes.map(mebibytes),
        "loadPercent": (100.0 - 100.0 * available_share).round() as u8,
        "deniedCalls": pressure.denied_calls,
        "delayedCalls": pressure.delayed_calls,
        "samples": pressure.samples,
        "frozenPids": pressure.frozen_pids,
        "win32": cfg!(windows),
    })
}
