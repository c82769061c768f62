//! Many leases at little cost: a host's tabs, which need no process each.

use super::{Process, World, json};

impl World {
    /// Offers tabs labelled `tab-1` and up, and gives the daemon's replies, one a line.
    #[track_caller]
    pub fn offer_tabs(
        &self,
        session: &str,
        holder: &Process,
        numbers: impl Iterator<Item = usize>,
    ) -> String {
        let offer = |number| {
            let params = json!({"session": session, "kind": "browser-tab", "label": format!("tab-{number}")});
            format!("{}\n", json!({"id": number, "method": "offer", "params": params}))
        };
        let offers: Vec<String> = numbers.map(offer).collect();
        self.write("offers", offers.concat());
        let (count, pid) = (offers.len(), holder.pid);
        self.ok(&format!(
            "rm -f heard; {{ cat offers; await heard; }} | ostler bridge --session {session} --holder {pid} |
                {{ grep -m {count} '^{{\"jsonrpc\":\"2.0\",\"id\"'; echo >heard; }}"
        ))
        .stdout
    }
}
