//! The daemon: one loop that orders every event, and owns the ledger and the deadlines.

mod admission;
mod commit;
mod deaths;
pub mod guard;
mod hosts;
mod ledger;
pub mod lifecycle;
pub mod lock;
mod logs;
mod peers;
mod pending;
mod recovery;
mod requests;
mod results;
mod store;
mod successor;
mod takeover;
mod trees;
mod views;

use std::collections::{BTreeMap, VecDeque};
use std::time::SystemTime;

use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::lease::Stop;
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::{Awake, Moment, earliest};
use ostler_core::settings::Settings;
use ostler_os::clock;
use ostler_os::signal::Notices;
use ostler_os::socket::Listener;
use ostler_os::wait::{Interest, Wait};
use ostler_os::watchlist::Watchlist;

use crate::state::home::Home;
use guard::Guard;
use peers::Peers;
use store::Store;

struct Daemon {
    home: Home,
    settings: Settings,
    settings_stamp: Option<SystemTime>,
    notices: Notices,
    registry: Registry,
    store: Store,
    peers: Peers,
    pending: Vec<pending::Pending>,
    watchlist: Watchlist,
    is_watchlist_stale: bool,
    /// By lease whose keeper has died, the processes that are known to be left of it.
    strays: BTreeMap<String, Vec<ProcessId>>,
    takeovers: BTreeMap<String, takeover::Takeover>,
    errands: BTreeMap<String, hosts::Errand>,
    recently_ended: VecDeque<deaths::EndedSession>,
    guard: Guard,
    next_tidy: Awake,
    last_busy: Awake,
    is_leaving: bool,
    /// It comes after the store, so that the ledger is closed before the next daemon can start.
    lock: lock::Lock,
}

impl Daemon {
    fn new(home: Home, notices: Notices, lock: lock::Lock, listener: Listener) -> Result<Self> {
        let (store, registry) = Store::open(&home, lock.follows_a_reboot)?;
        let mut daemon = Self {
            guard: Guard::new(&home),
            home,
            settings: Settings::default(),
            settings_stamp: None,
            notices,
            registry,
            store,
            peers: Peers::new(listener).doing("watch the socket")?,
            pending: Vec::new(),
            watchlist: Watchlist::default(),
            is_watchlist_stale: true,
            strays: BTreeMap::new(),
            takeovers: BTreeMap::new(),
            errands: BTreeMap::new(),
            recently_ended: VecDeque::new(),
            lock,
            next_tidy: Awake::ZERO,
            last_busy: clock::awake(),
            is_leaving: false,
        };
        daemon.reload_settings();
        Ok(daemon)
    }

    fn with_guard<T>(&mut self, act: impl FnOnce(&mut Guard, &mut guard::Context) -> T) -> T {
        let Self { home, settings, registry, peers, strays, guard, .. } = self;
        act(guard, &mut guard::Context { home, settings, registry, peers, strays })
    }

    fn serve(mut self) {
        self.recover();
        while !self.is_leaving {
            self.settle();
            self.wait();
            if !self.lock.is_held() {
                return successor::hand_over(&self.home, self.store, &self.registry, &mut self.notices);
            }
            self.store.catch_up(&mut self.registry);
            self.is_leaving = !self.notices.take().is_empty();
            self.reload_settings();
            self.hear_peers();
            self.keep_time();
            self.is_leaving |= self.has_been_idle();
        }
        self.settle();
    }

    /// Stores what has changed and acts on it, until that changes nothing more.
    fn settle(&mut self) {
        loop {
            self.commit();
            if !self.hear_deaths() && !self.answer_pending() {
                return;
            }
        }
    }

    fn wait(&self) {
        let mut wait = Wait::default();
        wait.on(&self.notices, Interest::Read, ());
        let deadlines = [
            self.peers.join(&mut wait),
            self.watchlist.join(&mut wait, ()),
            self.registry.next_deadline().filter(|_| !self.settings.are_leases_in_doubt),
            self.store.next_write(),
            self.store.next_masking(),
            self.takeovers.values().map(takeover::Takeover::due).min(),
            self.errands.values().map(hosts::Errand::due).min(),
            self.pending.iter().filter_map(pending::Pending::due).min(),
            self.guard.next_sample(&self.registry),
            Some(self.next_tidy),
            (!self.is_busy()).then(|| self.last_busy + self.settings.idle_exit),
        ];
        wait.until(earliest(deadlines));
    }

    fn keep_time(&mut self) {
        let now = clock::now();
        for id in self.expired(now) {
            self.registry.order_stop(&id, Stop::expired());
        }
        self.with_guard(Guard::sample_if_due);
        self.continue_takeovers();
        self.continue_errands();
        self.store.continue_masking();
        self.store.make_room_for_logs(&self.registry, &self.settings);
        if self.next_tidy <= now.awake {
            self.tidy();
        }
    }

    /// The leases that their TTL is to stop.
    fn expired(&self, now: Moment) -> Vec<String> {
        if self.settings.are_leases_in_doubt { Vec::new() } else { self.registry.due(now) }
    }

    /// A bad line is for the commands to report. Here it must not stop a reclaim.
    fn reload_settings(&mut self) {
        let stamp = std::fs::metadata(&self.home.settings_file).and_then(|file| file.modified()).ok();
        if std::mem::replace(&mut self.settings_stamp, stamp) != stamp {
            self.settings = self.home.settings().0;
            self.with_guard(Guard::adopt_settings);
        }
    }

    fn is_busy(&self) -> bool {
        !self.peers.is_empty()
            || !self.takeovers.is_empty()
            || !self.errands.is_empty()
            || self.guard.is_busy()
            || self.registry.sessions().any(|session| session.holder.is_some())
            || self.registry.next_deadline().is_some()
    }

    fn has_been_idle(&mut self) -> bool {
        let now = clock::awake();
        if self.peers.take_activity() || self.is_busy() {
            self.last_busy = now;
            return false;
        }
        now >= self.last_busy + self.settings.idle_exit
            && self.lock.change_socket(|socket| self.peers.close_unless_called(socket))
    }
}
