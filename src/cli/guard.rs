//! `status` and `gate`.

use std::process::ExitCode;
use std::time::Duration;

use ostler_core::guard::gate::{Action, Ruling, ToolCall};
use ostler_core::model::failure::Result;
use ostler_core::protocol::Request;
use ostler_core::protocol::view::Status;

use super::output::Output;
use super::{Context, FAILURE, tables};
use crate::adapters::gate;
use crate::warn;

/// Use of the processors is a difference, and a daemon that was idle has nothing to take it from.
const MEASURING_TIME: Duration = Duration::from_millis(250);

pub fn status(context: &Context) -> Result<ExitCode> {
    let mut status: Status = context.ask(&Request::Status {})?;
    if status.pressure.cpu_percent.is_none() {
        std::thread::sleep(MEASURING_TIME);
        status = context.ask(&Request::Status {})?;
    }
    Ok(context.output.show(&status, || tables::status(&status)))
}

/// A fault of ours lets the call through.
pub fn gate(call: ToolCall, output: Output) -> ExitCode {
    let answer = Context::load(output).and_then(|context| context.ask(&gate::request(call)));
    let ruling: Ruling =
        answer.inspect_err(|failure| warn(format_args!("{failure}; allowed"))).unwrap_or_default();
    std::thread::sleep(Duration::from_millis(ruling.delay_ms));
    output.show(&ruling, || match ruling.action {
        Action::Allow => "allow".to_owned(),
        Action::Delay => format!("delay: waited {} ms", ruling.delay_ms),
        Action::Deny => {
            let [code, reason] = [&ruling.code, &ruling.reason].map(|it| it.as_deref().unwrap_or_default());
            format!("deny ({code}): {reason}")
        }
    });
    if ruling.action == Action::Deny { FAILURE.into() } else { ExitCode::SUCCESS }
}
