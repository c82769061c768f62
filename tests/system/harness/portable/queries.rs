//! Asking ostler, through its command line.

use super::{Value, World, wait_for};

impl World {
    /// The answer of an ostler command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.ostler(&format!("--json {arguments}")).exits(0).json()
    }

    /// The error of an ostler command that must fail with this exit code.
    #[track_caller]
    pub fn error(&self, arguments: &str, code: i32) -> Value {
        self.ostler(&format!("--json {arguments}")).exits(code).json()["error"].clone()
    }

    /// What `list` gives with these options.
    #[track_caller]
    pub fn leases(&self, options: &str) -> Vec<Value> {
        self.json(&format!("list {options}"))["leases"].as_array().unwrap().clone()
    }

    /// What `notices` gives with these options.
    #[track_caller]
    pub fn notices(&self, options: &str) -> Vec<Value> {
        self.json(&format!("notices {options}"))["notices"].as_array().unwrap().clone()
    }

    /// What `events` gives with these options.
    #[track_caller]
    pub fn events(&self, options: &str) -> Vec<Value> {
        self.json(&format!("events {options}"))["events"].as_array().unwrap().clone()
    }

    /// Waits for an event of this kind that names this pid, if one is given, and has these words anywhere.
    #[track_caller]
    pub fn event(&self, kind: &str, pid: Option<u32>, words: &str) -> Value {
        let is_wanted = |event: &Value| {
            let names = |pid| event["processes"].as_array().unwrap().iter().any(|it| it["pid"] == pid);
            event["kind"] == kind && pid.is_none_or(names) && event.to_string().contains(words)
        };
        let mut told = 0;
        wait_for(&format!("an event `{kind}` of {pid:?} with {words:?}"), || {
            let events = self.events("");
            events.iter().skip(told).take(50).for_each(|event| println!("{event}"));
            told = events.len();
            events.into_iter().find(is_wanted)
        })
    }

    /// That of the daemon, which is started if there is none.
    #[track_caller]
    pub fn daemon_pid(&self) -> u32 {
        self.json("status")["daemon_pid"].as_u64().unwrap() as u32
    }
}
