//! The simulated clock, and the loop that gives each event to the part that it is for.

use std::collections::BTreeMap;
use std::fmt;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use ttypool_protocol::journal::Fact;

use crate::agent::{Agent, AgentTimer};
use crate::callers::Callers;
use crate::daemon::{Daemon, DaemonEvent};
use crate::keeper::{Keeper, KeeperWrite};
use crate::promises::{Broken, Promise, Record};
use crate::scenario::{Happening, Scenario};
use crate::store::Store;

/// The agent is ready by then, and the scenario begins.
const START: u64 = 1_000;
/// How often the person clears whatever is in the way, once the scenario is over.
const TIDY_INTERVAL: u64 = 3_000;
/// By this long after the scenario's end, every prompt must have ended.
const MAX_AFTERMATH: u64 = 3_600_000;
/// No run takes this many steps at one instant, unless it is going round in circles.
const MAX_STEPS_AT_ONCE: u32 = 1_000;

pub enum Event {
    Happening(Happening),
    Agent(AgentTimer),
    /// A hook that was late reaches the keeper.
    Journal(Fact),
    DoubledHook,
    /// A write reaches the keeper, even if the daemon that sent it has died since.
    Write(KeeperWrite),
    /// It is for the daemon with this number, and is lost with it.
    Daemon(u32, DaemonEvent),
    DaemonStarts,
    Tidy,
}

pub struct World {
    /// In milliseconds.
    pub now: u64,
    pub agent: Agent,
    pub keeper: Keeper,
    pub store: Store,
    /// `None` while there is none.
    pub daemon: Option<Daemon>,
    pub callers: Callers,
    pub record: Record,
    /// By their time, and then in the order in which they were planned.
    events: BTreeMap<(u64, u64), Event>,
    planned: u64,
    ticks: i64,
    delays: Option<Rng>,
    /// `None` unless the run is to be told.
    story: Option<Vec<String>>,
    broken: Option<Broken>,
    ends_by: u64,
}

impl World {
    pub fn run(scenario: &Scenario) -> Result<(), Broken> {
        let mut world = Self::new(scenario, None);
        world.run_to_end();
        world.broken.map_or(Ok(()), Err)
    }

    /// The run's story, line by line.
    pub fn tell(scenario: &Scenario) -> Vec<String> {
        let mut world = Self::new(scenario, Some(Vec::new()));
        world.run_to_end();
        world.story.unwrap_or_default()
    }

    fn new(scenario: &Scenario, story: Option<Vec<String>>) -> Self {
        let mut world = Self {
            now: 0,
            agent: Agent::new(scenario.agent),
            keeper: Keeper::default(),
            store: Store::default(),
            daemon: None,
            callers: Callers::default(),
            record: Record::new(scenario),
            events: BTreeMap::new(),
            planned: 0,
            ticks: 0,
            delays: (scenario.delays != 0).then(|| Rng::with_seed(scenario.delays)),
            story,
            broken: None,
            ends_by: 0,
        };
        world.start_agent();
        world.plan(0, Event::DaemonStarts);
        let mut at = START;
        for (gap, happening) in &scenario.happenings {
            at += gap;
            world.plan(at, Event::Happening(*happening));
        }
        world.plan(at + TIDY_INTERVAL, Event::Tidy);
        world.ends_by = at + MAX_AFTERMATH;
        world
    }

    fn run_to_end(&mut self) {
        let mut steps_at_once = 0;
        while self.broken.is_none()
            && let Some(((at, _), event)) = self.events.pop_first()
        {
            steps_at_once = if at == self.now { steps_at_once + 1 } else { 0 };
            self.now = at;
            if steps_at_once > MAX_STEPS_AT_ONCE {
                return self.fail(Promise::Ends, format_args!("the daemon goes round in circles"));
            }
            match event {
                Event::Happening(happening) => self.happen(happening),
                Event::Agent(timer) => self.agent_timer(timer),
                Event::Journal(fact) => self.journal_late_hook(fact),
                Event::DoubledHook => self.send_doubled_hook(),
                Event::Write(write) => self.keeper_write(write),
                Event::Daemon(number, event) => self.daemon_event(number, event),
                Event::DaemonStarts => self.start_daemon(),
                Event::Tidy if self.is_at_rest() => return self.check_endings(),
                Event::Tidy if self.now > self.ends_by => return self.fail_on_open_prompt(),
                Event::Tidy => {
                    self.tidy();
                    self.plan(TIDY_INTERVAL, Event::Tidy);
                }
            }
            self.wake_daemon();
        }
    }

    fn is_at_rest(&self) -> bool {
        self.agent.is_at_rest()
            && self.callers.are_all_answered()
            && self.daemon.as_ref().is_some_and(|own| own.session.prompts().open().is_empty())
    }

    /// Has `event` happen `after` that long.
    pub fn plan(&mut self, after: u64, event: Event) {
        self.planned += 1;
        self.events.insert((self.now + after, self.planned), event);
    }

    /// How long the next message between two processes takes. A busy machine makes a few slow.
    pub fn delay(&mut self) -> u64 {
        self.delays.as_mut().map_or(1, |rng| match rng.u8(0..20) {
            0 => rng.u64(1..120),
            _ => rng.u64(1..4),
        })
    }

    /// No two things that a real agent does in turn have the same time, so each call gives a later one.
    pub fn time(&mut self) -> Timestamp {
        self.ticks += 1;
        time_at(self.now) + SignedDuration::from_nanos(self.ticks)
    }

    /// Adds a line to the story.
    pub fn say(&mut self, line: fmt::Arguments<'_>) {
        if let Some(story) = &mut self.story
            && self.broken.is_none()
        {
            story.push(format!("{:>4}.{:03} s  {line}", self.now / 1000, self.now % 1000));
        }
    }

    /// Ends the run, since `promise` is broken.
    pub fn fail(&mut self, promise: Promise, how: fmt::Arguments<'_>) {
        if self.broken.is_none() {
            self.say(format_args!("BROKEN: {promise}, but {how}."));
            self.broken = Some(Broken { promise });
        }
    }
}

pub fn time_at(milliseconds: u64) -> Timestamp {
    Timestamp::from_millisecond(1_800_000_000_000 + milliseconds.cast_signed()).unwrap()
}
