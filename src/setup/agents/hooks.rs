//! ostler's entries in the settings of Claude Code, Codex and Gemini CLI, which share one layout.

use ostler_core::hosts::hook::{TIME_LIMIT, WATCH_LIMIT};
use ostler_core::hosts::profile::{HookFile, Profile, WakeBy};
use ostler_core::model::failure::Result;
use ostler_core::text;
use serde_json::{Value, json};

use super::Goal;
use super::line::{self, COMMENT, WAKE};
use super::origin::Origin;
use crate::setup::document::Document;

const HOOKS: &str = "hooks";

/// One hook in the settings, whoever wrote it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub event: String,
    /// The number of its group, and its number in that.
    pub place: (usize, usize),
    pub line: String,
    pub timeout: Option<u64>,
    /// Only ostler's have these.
    options: Option<String>,
}

impl Entry {
    pub fn is_ours(&self) -> bool {
        self.options.is_some()
    }

    /// The host waits for its answer.
    pub fn is_plain(&self) -> bool {
        self.options.as_deref() == Some("")
    }
}

pub struct Hooks<'a> {
    pub host: &'a Profile,
    pub file: &'a HookFile,
    pub binary: &'a str,
    pub document: &'a mut Document,
}

impl Hooks<'_> {
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (event, groups) in self.document.value[HOOKS].as_object().into_iter().flatten() {
            for (group, list) in numbered(groups) {
                for (number, hook) in numbered(&list[HOOKS]) {
                    let line = hook["command"].as_str().unwrap_or_default().to_owned();
                    let options = line::options_in(&line, self.host, self.binary);
                    let timeout = hook["timeout"].as_u64();
                    entries.push(Entry {
                        event: event.clone(),
                        place: (group, number),
                        line,
                        timeout,
                        options,
                    });
                }
            }
        }
        entries
    }

    pub fn origin(&self) -> Origin {
        let ours = self.entries().into_iter().filter(Entry::is_ours);
        let mut origins = ours.map(|entry| Origin::split(&entry.line, COMMENT).1);
        origins.find(|origin| *origin != Origin::default()).unwrap_or_default()
    }

    pub fn install(&mut self, mut origin: Origin, must_keep_place: impl Fn(&Entry) -> bool) -> Result<()> {
        let wanted = self.wanted();
        let lists = wanted.iter().map(|(event, _)| vec![HOOKS, event]).chain([vec![HOOKS]]);
        let empty = lists.filter(|path| self.document.is_empty(path));
        origin.empty.extend(empty.map(|path| path[path.len() - 1].to_owned()));

        self.document.ensure(&[], json!({}))?;
        self.document.ensure(&[HOOKS], json!({}))?;
        let (entries, mut comment) = (self.entries(), origin.comment(COMMENT));
        let is = |entry: &Entry, (event, options): (&str, &str)| {
            entry.event == event && entry.options.as_deref() == Some(options)
        };
        for &(event, options) in &wanted {
            let line =
                line::write(self.host, self.file, self.binary, options) + &comment.take().unwrap_or_default();
            let hook = self.hook(event, options, &line);
            let Some(found) = entries.iter().find(|entry| is(entry, (event, options))) else {
                self.document.ensure(&[HOOKS, event], json!([]))?;
                self.document.add(&[HOOKS, event], None, &json!({ HOOKS: [hook] }))?;
                continue;
            };
            let path = [HOOKS, event, &found.place.0.to_string(), HOOKS, &found.place.1.to_string()];
            self.document.set(&path, "command", line)?;
            let has_limit = self.document.get(&path).is_some_and(|found| found.get("timeout").is_some());
            if let Some(limit) = hook.get("timeout").filter(|_| !has_limit) {
                self.document.set(&path, "timeout", limit.clone())?;
            }
        }
        self.remove(|entry| !wanted.iter().any(|hook| is(entry, *hook)), &origin, must_keep_place)
    }

    /// Removes the chosen ones of ours, and what held only them. A group of ours stays behind, empty,
    /// where a later hook must keep its place.
    pub fn remove(
        &mut self,
        is_chosen: impl Fn(&Entry) -> bool,
        origin: &Origin,
        must_keep_place: impl Fn(&Entry) -> bool,
    ) -> Result<()> {
        let (ours, theirs): (Vec<_>, Vec<_>) = self.entries().into_iter().partition(Entry::is_ours);
        for Entry { event, place: (group, number), .. } in ours.iter().rev().filter(|it| is_chosen(it)) {
            let path = [HOOKS, event, &group.to_string(), HOOKS, &number.to_string()];
            self.document.remove(&path)?;
            let holds_a_place =
                theirs.iter().any(|it| it.event == *event && it.place.0 > *group && must_keep_place(it));
            if holds_a_place || !self.document.is_empty(&path[..4]) {
                continue;
            }
            self.document.remove(&path[..3])?;
            for path in [&path[..2], &path[..1]] {
                if self.document.is_empty(path) && !origin.empty.contains(path[path.len() - 1]) {
                    self.document.remove(path)?;
                }
            }
        }
        Ok(())
    }

    /// Gives the obstacle, if there is one.
    pub fn edit_status_line(&mut self, goal: Goal) -> Result<Option<String>> {
        const KEY: &str = "statusLine";
        let line = line::write(self.host, self.file, self.binary, " --status-line");
        let is_ours = self.document.get(&[KEY]).map(|found| {
            line::options_in(found["command"].as_str().unwrap_or_default(), self.host, self.binary).is_some()
        });
        match (is_ours, goal) {
            (Some(true), Goal::Remove) => self.document.remove(&[KEY])?,
            (Some(true), Goal::Install { .. }) => self.document.set(&[KEY], "command", line)?,
            (None, Goal::Install { with_status_line: true }) => {
                self.document.set(&[], KEY, json!({ "type": "command", "command": line }))?;
            }
            (Some(false), Goal::Install { with_status_line: true }) => {
                let line = text::command_line(&[self.binary, "hook", self.host.name, "--status-line"]);
                return Ok(Some(format!(
                    "Your own status line stays. To add ostler's to it, have it run: {line}"
                )));
            }
            _ => {}
        }
        Ok(None)
    }

    /// Each hook's event and options.
    fn wanted(&self) -> Vec<(&'static str, &'static str)> {
        let plain = ["SessionStart"].iter().chain(self.file.events).chain(&["SessionEnd"]);
        plain.map(|event| (*event, "")).chain(self.host.wakes_by().map(|_| ("Stop", WAKE))).collect()
    }

    fn hook(&self, event: &str, options: &str, line: &str) -> Value {
        let mut hook = json!({ "type": "command", "command": line });
        if options == WAKE {
            let is_by_status = self.host.wakes_by() == Some(WakeBy::ExitStatus);
            hook[if is_by_status { "asyncRewake" } else { "async" }] = true.into();
        }
        // Hosts give the end hook less time than we would.
        if event != "SessionEnd" {
            let limit = if options == WAKE { WATCH_LIMIT } else { TIME_LIMIT };
            hook["timeout"] = json!(limit.as_millis() / self.file.timeout_unit.as_millis());
        }
        hook
    }
}

fn numbered(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}
