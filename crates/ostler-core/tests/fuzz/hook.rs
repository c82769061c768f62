//! What has to hold for any input of a hook, and for any script that a model puts in it.

use ostler_core::guard::broad_kill;
use ostler_core::guard::gate;
use ostler_core::guard::grade::Grade;
use ostler_core::hosts::hook::{Input, Reply};
use ostler_core::hosts::{self, claude};
use serde_json::{Value, json};

/// Bytes that are no input count as the script of one, since most changes to a script break its JSON.
pub fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let as_script = json!({ "tool_name": "Bash", "tool_input": { "command": text } });
    let input: Input =
        serde_json::from_str(&text).or_else(|_| serde_json::from_str(&as_script.to_string())).unwrap();

    let call = input.tool_call("s");
    gate::rule(&call, Grade::Critical, &Default::default(), String::new);
    if let Some(script) = &call.command {
        assert!(script.len() <= broad_kill::MAX_SCRIPT_BYTES);
        broad_kill::kills(script);
        claude::command_in(script);
    }
    for agent in hosts::ALL {
        for reply in [Reply::Deny, Reply::Tell] {
            assert_grants_nothing(&input.answer(agent, reply(text.to_string())));
        }
    }
}

fn assert_grants_nothing(answer: &Value) {
    for (name, value) in answer.as_object().unwrap() {
        match name.as_str() {
            "hookSpecificOutput" => assert_grants_nothing(value),
            "decision" | "permissionDecision" => assert!(value == "deny" || value == "block"),
            "reason" | "permissionDecisionReason" | "additionalContext" | "hookEventName" => {}
            _ => panic!("an answer has {name}"),
        }
    }
}
