//! The daemon: one loop that orders every event. It feeds them to [`Lifecycle`], which has the rules, and
//! carries out what that decides.

mod actions;
mod agents;
mod branches;
pub mod control;
mod farewells;
pub mod guard;
pub mod ledger;
pub mod lock;
mod logs;
mod observer;
mod peers;
mod refusals;
mod replies;
mod requests;
mod store;
mod successor;
mod targets;
pub mod trees;
pub mod views;

use std::time::{Duration, SystemTime};

use ostler_core::lifecycle::{Input, Lifecycle};
use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::time::{Awake, earliest};
use ostler_core::settings::Settings;
use ostler_os::clock;
use ostler_os::signal::Notices;
use ostler_os::socket::Listener;
use ostler_os::wait::{Interest, Wait};
use ostler_os::watchlist::Watchlist;

use crate::state::home::Home;
use farewells::Farewells;
use guard::Guard;
use lock::Lock;
use observer::Observer;
use peers::Peers;
use replies::Replies;
use store::Store;
use trees::Trees;
use views::Views;

const TIDY_PERIOD: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));
/// While the ledger cannot be written, closed leases are forgotten once there are this many leases.
const MAX_IN_MEMORY: usize = 5_000;

struct Daemon {
    home: Home,
    settings: Settings,
    settings_stamp: Option<SystemTime>,
    notices: Notices,
    lifecycle: Lifecycle,
    guard: Guard,
    store: Store,
    /// It comes after the store, so that the ledger is closed before the next daemon can start.
    lock: Lock,
    peers: Peers,
    replies: Replies,
    farewells: Farewells,
    watchlist: Watchlist,
    tidied_at: Awake,
    last_busy: Awake,
    is_leaving: bool,
}

impl Daemon {
    fn new(home: Home, notices: Notices, lock: Lock, listener: Listener) -> Result<Self> {
        let (store, registry) = Store::open(&home, lock.follows_a_reboot)?;
        Ok(Self {
            guard: Guard::new(&home, lock.check()),
            home,
            settings: Settings::default(),
            settings_stamp: None,
            notices,
            lifecycle: Lifecycle::new(registry),
            store,
            lock,
            peers: Peers::new(listener).doing("watch the socket")?,
            replies: Replies::default(),
            farewells: Farewells::default(),
            watchlist: Watchlist::default(),
            tidied_at: Awake::ZERO,
            last_busy: clock::awake(),
            is_leaving: false,
        })
    }

    fn serve(mut self) {
        self.reload_settings();
        self.step(Input::Tidy);
        self.with_guard(Guard::recover);
        self.step(Input::Tick);
        self.commit();
        self.prune();
        while !self.is_leaving {
            self.wait();
            if !self.lock.is_held() {
                return successor::hand_over(
                    &self.home,
                    self.store,
                    self.lifecycle.registry(),
                    &mut self.notices,
                );
            }
            self.store.catch_up(self.lifecycle.registry_mut());
            self.is_leaving = !self.notices.take().is_empty();
            self.reload_settings();
            for peer in self.peers.ready(|peer| self.lifecycle.registry().is_keeper(peer)) {
                requests::hear(&mut self, peer);
            }
            self.keep_time();
            self.is_leaving |= self.has_been_idle();
            self.commit();
        }
    }

    fn wait(&self) {
        let mut wait = Wait::default();
        wait.on(&self.notices, Interest::Read, ());
        let deadlines = [
            self.peers.join(&mut wait),
            self.watchlist.join(&mut wait, ()),
            self.lifecycle.next_due(&self.settings),
            self.store.next_write(),
            self.store.next_masking(),
            self.guard.next_sample(self.lifecycle.registry()),
            Some(self.next_tidy()),
            (!self.is_busy()).then(|| self.last_busy + self.settings.idle_exit),
        ];
        wait.until(earliest(deadlines));
    }

    /// Gives the lifecycle an input, and carries out all that follows from it.
    fn step(&mut self, input: Input) {
        self.with_guard(Guard::hear_rescue);
        let mut next = Some(input);
        while let Some(input) = next {
            let observer = Observer::new(&self.home, &self.settings, &mut self.store);
            let actions = self.lifecycle.step(input, &observer, &self.settings);
            drop(observer);
            actions.into_iter().for_each(|action| actions::carry_out(self, action));
            next = (!self.lifecycle.is_settled()).then_some(Input::Settle);
        }
    }

    /// Hears of deaths and stores what has changed, until that changes nothing more. Then it replies.
    fn commit(&mut self) {
        self.step(Input::Settle);
        loop {
            self.watchlist.set(self.lifecycle.registry().watched().chain(self.farewells.hosts()));
            let dead = self.watchlist.take_dead();
            if !dead.is_empty() {
                self.farewells.hear_deaths(&dead);
                self.step(Input::Died(dead));
                continue;
            }
            let stored = self.save();
            if stored.is_empty() {
                break;
            }
            self.step(Input::Stored(stored));
        }
        for (caller, reply) in self.replies.take() {
            let body = self.views().render(reply);
            for warning in self.store.take_warnings() {
                self.peers.warn(caller, warning);
            }
            self.peers.reply(caller, body);
        }
        farewells::say_if_due(self);
    }

    /// Returns the leases that need not be kept in memory once they are closed.
    fn save(&mut self) -> Vec<String> {
        let registry = self.lifecycle.registry_mut();
        let changes = registry.take_changes();
        changes.sessions.iter().for_each(|id| self.guard.follow_session(registry, id));
        let may_wait = registry.are_recorded(&changes) && !self.is_leaving && !self.replies.need_ledger();
        let stored = self.store.save(registry, changes, may_wait);
        if self.store.is_healthy() || registry.leases().len() <= MAX_IN_MEMORY {
            return stored;
        }
        registry.closed().map(|lease| lease.id.clone()).collect()
    }

    fn keep_time(&mut self) {
        self.with_guard(Guard::sample_if_due);
        if self.lifecycle.next_due(&self.settings).is_some_and(|due| due <= clock::awake()) {
            self.step(Input::Tick);
        }
        self.store.continue_masking();
        self.store.make_room_for_logs(self.lifecycle.registry(), &self.settings);
        if self.next_tidy() <= clock::awake() {
            self.step(Input::Tidy);
            self.prune();
        }
    }

    fn next_tidy(&self) -> Awake {
        let of_hosts = self.lifecycle.hosts().all().filter_map(|host| host.keep_closed);
        self.tidied_at
            + of_hosts.fold(self.settings.keep_closed, Duration::min).clamp(TIDY_PERIOD.0, TIDY_PERIOD.1)
    }

    fn prune(&mut self) {
        self.tidied_at = clock::awake();
        self.store.prune(self.lifecycle.registry(), &self.settings);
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
        !self.peers.is_empty() || self.guard.is_busy() || self.lifecycle.registry().needs_daemon()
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

    fn with_guard<T>(&mut self, act: impl FnOnce(&mut Guard, &mut guard::Context) -> T) -> T {
        let Self { home, settings, lifecycle, peers, guard, .. } = self;
        act(guard, &mut guard::Context { home, settings, registry: lifecycle.registry_mut(), peers })
    }

    fn views(&mut self) -> Views<'_> {
        let Self { home, settings, lifecycle, store, .. } = self;
        Views { trees: Trees { home, settings, registry: lifecycle.registry() }, store }
    }
}
