//! `resource_guard`, and the gate in front of `run_command`.

use std::time::Duration;

use ostler_core::guard::gate::{Action, Ruling, ToolCall};
use ostler_core::model::failure::{Code, Result};
use ostler_core::protocol::Request;
use ostler_core::protocol::view::Pressure;
use serde_json::json;

use super::children::Children;

pub async fn read(children: &Children) -> Result<String> {
    let pressure: Pressure = children.ask(Request::Status {}).await?;
    let mebibytes = |bytes: u64| (bytes as f64 / f64::from(1 << 20) * 10.0).round() / 10.0;
    let available_share = pressure.available_bytes as f64 / pressure.total_bytes as f64;
    let reading = json!({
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
        "win32": std::env::consts::FAMILY == "windows",
    });
    Ok(reading.to_string())
}

/// Waits out a delay. A fault of ours lets the call through.
pub async fn pass_gate(children: &Children, call: ToolCall) -> Result<()> {
    let Ruling { action, delay_ms, code, reason } =
        children.ask(Request::Gate(call)).await.unwrap_or_default();
    if action == Action::Deny {
        let [code, reason] = [code, reason].map(Option::unwrap_or_default);
        return Err(Code::Refused.because(format!("{code}: {reason}")));
    }
    tokio::time::sleep(Duration::from_millis(delay_ms)).await;
    Ok(())
}
